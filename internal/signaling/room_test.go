package signaling_test

import (
	"slices"
	"testing"

	"golang.org/x/text/unicode/norm"

	"github.com/zonemesh/zonemesh/internal/signaling"
)

// A peer reconnects with the name in its ticket, and a save is looked for by it.
func TestEveryLetterNamesOneRoomHoweverItIsTypedOrSpelled(t *testing.T) {
	for letter := range rune(0x20000) {
		name := "a" + string(letter)
		for _, typed := range []string{name, norm.NFC.String(name), norm.NFD.String(name)} {
			spelled := signaling.CanonicalRoom(typed)
			if signaling.NormalRoom(spelled) != signaling.NormalRoom(name) {
				t.Fatalf("%+q and %+q are two rooms", name, spelled)
			}
			if !slices.Contains(signaling.Spellings(signaling.CanonicalRoom(name), name), spelled) {
				t.Fatalf("%+q doesn't find the save of %+q", name, spelled)
			}
		}
	}
}
