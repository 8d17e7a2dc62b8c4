//go:build !js

package guestkey

import (
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// maxFile is how much of a file is read.
const maxFile = 4096

// locks are never released. The system does that when the process ends, however it ends.
var locks []*flock.Flock

func take(game string, number int) (ed25519.PrivateKey, error) {
	config, err := os.UserConfigDir()
	if err != nil {
		return nil, err
	}
	// A game's name may hold anything, and some file systems ignore case.
	sum := sha256.Sum256([]byte(game))
	path := filepath.Join(config, "zonemesh", "guests", fmt.Sprintf("%x-%d", sum[:8], number))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	isLocked, err := lock.TryLock()
	switch {
	case err != nil:
		return nil, err
	case !isLocked:
		return nil, errTaken
	}
	key, err := InFile(path + ".key")
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	locks = append(locks, lock)
	return key, nil
}

// InFile returns the key in a file, and makes it if the file is missing or empty. Each
// process that finds none appends one, and all then take the first.
func InFile(path string) (ed25519.PrivateKey, error) {
	text, err := read(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(words(text)) == 0 {
		if err = appendKey(path); err == nil {
			text, err = read(path)
		}
	}
	if err != nil {
		return nil, err
	}
	key, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

func read(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(f, maxFile))
	return string(text), errors.Join(err, f.Close())
}

func appendKey(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(newLine())
	return errors.Join(err, f.Sync(), f.Close())
}
