// Package guestkey keeps the key by which a guest is the same player each time.
//
// A key is stored as a line of 64 hexadecimal digits: its Ed25519 seed.
package guestkey

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync"
)

// maxKeys limits the copies of one game that run at once as different guests.
const maxKeys = 256

// held is the key that this process has taken for each game. It keeps them until it ends.
var held = struct {
	sync.Mutex
	keys map[string]ed25519.PrivateKey
}{keys: map[string]ed25519.PrivateKey{}}

// FirstFree returns the first of a game's keys that no other process has taken, and makes it if need be.
func FirstFree(game string) (ed25519.PrivateKey, error) {
	held.Lock()
	defer held.Unlock()
	if key := held.keys[game]; key != nil {
		return key, nil
	}
	for number := 1; number <= maxKeys; number++ {
		key, err := take(game, number)
		if errors.Is(err, errTaken) {
			continue
		}
		if err == nil {
			held.keys[game] = key
		}
		return key, err
	}
	return nil, fmt.Errorf("all %d of the game's keys are in use", maxKeys)
}

var errTaken = errors.New("another process has the key")

func newLine() string {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	return hex.EncodeToString(seed) + "\n"
}

// words splits a key's text, which an editor may have given a byte order mark.
func words(text string) []string { return strings.Fields(strings.TrimPrefix(text, "\ufeff")) }

// parse takes the first word as the key.
func parse(text string) (ed25519.PrivateKey, error) {
	if found := words(text); len(found) > 0 {
		if seed, err := hex.DecodeString(found[0]); err == nil && len(seed) == ed25519.SeedSize {
			return ed25519.NewKeyFromSeed(seed), nil
		}
	}
	return nil, fmt.Errorf("it doesn't start with a key, which is %d hexadecimal digits in UTF-8; restore it, or delete it to be a new player", 2*ed25519.SeedSize)
}
