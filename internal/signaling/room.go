package signaling

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Mode says what a Hello does about a room that does or doesn't exist.
type Mode string

// The modes.
const (
	JoinOrCreate Mode = ""
	JoinOnly     Mode = "join"
	Create       Mode = "create" // under a new code, if the Hello names no room
	Quick        Mode = "quick"  // the fullest public room that fits, or a new one
)

const (
	// DefaultPeers is the capacity of a room that asks for none. An instance of the first release keeps that many in one Firestore document.
	DefaultPeers = 4096
	// MaxPeers is the most that a room may ask for.
	MaxPeers = 16_384
)

// CanonicalRoom returns a room's name as a ticket spells it. Case and spaces don't
// count, so a code can be typed as it was heard.
func CanonicalRoom(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToUpper(r)
	}, name)
}

// NormalRoom returns the name by which the signaler and a store know a room. It is the
// same whether an accent was typed as part of its letter or after it.
func NormalRoom(name string) string { return norm.NFC.String(CanonicalRoom(norm.NFD.String(name))) }

// Spellings returns the names under which the first release may have saved a room
// that it was given one of these names for. The first is the normal one.
func Spellings(names ...string) []string {
	normal := NormalRoom(names[0])
	spellings := []string{normal}
	for _, name := range names {
		for _, typed := range []string{name, norm.NFC.String(name), norm.NFD.String(name)} {
			spelling := CanonicalRoom(typed)
			if NormalRoom(name) == normal && !slices.Contains(spellings, spelling) {
				spellings = append(spellings, spelling)
			}
		}
	}
	return spellings
}

// CodeLength is the characters in a room's code, and so the bytes that NewCode needs.
const CodeLength = 6

// alphabet has no vowels, which could spell words, and no two characters that look or
// sound alike: there is no 0, 1, 5 or 8, and of B, C, D, G, P, T, V and Z only C.
const alphabet = "CFHJKLMQRWX34679"

// IsCode reports whether a room's normal name is one that NewCode could have made.
func IsCode(name string) bool { return len(name) == CodeLength && strings.Trim(name, alphabet) == "" }

// NewCode makes a code from random bytes.
func NewCode(random [CodeLength]byte) string {
	for i, b := range random {
		random[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(random[:])
}
