package peer

import (
	"errors"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// MaxName is the most bytes in the name of a peer, room, game, zone, entity,
// class, attribute, input or topic.
const MaxName = 64

// CheckText says why s can't be shown as one line of at most limit bytes, or
// returns nil. It refuses what could steer a terminal or reorder the text
// around it: control characters, line separators and direction overrides.
func CheckText(s string, limit int) error {
	if len(s) > limit {
		return fmt.Errorf("is %d bytes long; the limit is %d", len(s), limit)
	}
	if !utf8.ValidString(s) {
		return errors.New("is not valid UTF-8")
	}
	for _, r := range s {
		isSeparatorOrOverride := r >= '\u2028' && r <= '\u202e'
		isIsolate := r >= '\u2066' && r <= '\u2069'
		if unicode.IsControl(r) || isSeparatorOrOverride || isIsolate {
			return fmt.Errorf("holds the control character %U", r)
		}
	}
	return nil
}

// CheckName is CheckText for a name, which also can't be empty.
func CheckName(s string) error {
	if s == "" {
		return errors.New("is empty")
	}
	return CheckText(s, MaxName)
}
