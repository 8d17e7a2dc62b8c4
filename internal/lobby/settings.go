// Package lobby is what a room's maker and its leader decide: how the room is
// listed, and who is kept out. The signaler signs each decision as a notice.
// Peers hold the notices, pass them on, and bring them back to a signaler that
// has lost them.
package lobby

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Limits. Lengths are in bytes.
const (
	MaxTags     = 16
	MaxTagKey   = 32
	MaxTagValue = 64
	MaxSetup    = 1024
	MaxReason   = 200
	// MaxRemovals is how many players a room has a notice about. Past that, the oldest
	// that isn't a ban is forgotten.
	MaxRemovals = 256
)

// Settings are a room's. The zero value is a private, unlocked one.
type Settings struct {
	// Public and Setup are fixed by its maker.
	Public bool   `json:"public,omitempty"`
	Setup  []byte `json:"setup,omitempty"`

	Tags   Tags `json:"tags,omitempty"`
	Locked bool `json:"locked,omitempty"`
	// Chosen is the peer to whom the lead was last handed.
	Chosen peer.ID `json:"chosen,omitzero"`
}

// IsZero reports whether nothing is set.
func (s Settings) IsZero() bool {
	return !s.Public && !s.Locked && len(s.Setup) == 0 && len(s.Tags) == 0 && s.Chosen.IsZero()
}

// Check says what is wrong with the settings, in words that follow "the room", or returns nil.
func (s Settings) Check() error {
	if len(s.Setup) > MaxSetup {
		return fmt.Errorf("has a set-up of %d bytes; the limit is %d", len(s.Setup), MaxSetup)
	}
	return s.Tags.Check()
}

// Tags describe a room to those who look for one. They are replaced, and never changed.
type Tags map[string]string

// Check says what is wrong with the tags, in words that follow "the room", or returns nil.
func (t Tags) Check() error {
	if len(t) > MaxTags {
		return fmt.Errorf("has %d tags; the limit is %d", len(t), MaxTags)
	}
	for _, key := range slices.Sorted(maps.Keys(t)) {
		if key == "" {
			return errors.New("has a tag without a key")
		}
		if err := checkTagText(key, MaxTagKey); err != nil {
			return fmt.Errorf("has a tag whose key, %.40q, %w", key, err)
		}
		if err := checkTagText(t[key], MaxTagValue); err != nil {
			return fmt.Errorf("has a tag %q whose value %w", key, err)
		}
	}
	return nil
}

// checkTagText covers the normal form too, which for a few letters is the longer.
func checkTagText(text string, limit int) error {
	if err := peer.CheckText(text, limit); err != nil {
		return err
	}
	return peer.CheckText(norm.NFC.String(text), limit)
}

// Normal returns a copy in which it makes no difference how an accent was typed.
func (t Tags) Normal() Tags {
	if len(t) == 0 {
		return nil
	}
	normal := Tags{}
	for _, key := range slices.Sorted(maps.Keys(t)) {
		normal[norm.NFC.String(key)] = norm.NFC.String(t[key])
	}
	return normal
}

// Include reports whether each of the wanted tags is among these, with the same value.
func (t Tags) Include(wanted Tags) bool {
	for key, value := range wanted {
		if have, has := t[key]; !has || have != value {
			return false
		}
	}
	return true
}
