package signaling

import (
	"bytes"

	"github.com/zonemesh/zonemesh/internal/lobby"
)

// Level is one of the worlds that a room goes through. The room keeps its name, its lobby and
// its places. Its peers leave one mesh and make another, and a ticket is good for one level only.
type Level struct {
	// Number counts the changes so far.
	Number uint32 `json:"number"`
	// Setup is what the world is built from.
	Setup []byte `json:"setup,omitempty"`
	// Began is the room time of the change, in milliseconds.
	Began int64 `json:"began,omitempty"`
	// IsUnknown is for a Hello whose peer has built no world yet, and is only asking.
	IsUnknown bool `json:"unknown,omitempty"`
}

// Equal reports whether two levels are known to be the same.
func (l Level) Equal(other Level) bool {
	return !l.IsUnknown && !other.IsUnknown && l.Number == other.Number && bytes.Equal(l.Setup, other.Setup)
}

// Check says, in words that follow "the room", what is wrong with a level, which may be nil.
func (l *Level) Check() error {
	if l == nil {
		return nil
	}
	return lobby.Settings{Setup: l.Setup}.Check()
}

// MovedTo is the answer to a peer that isn't on its room's level.
func MovedTo(l Level) *Refusal {
	return &Refusal{Code: Moved, Reason: "the room has gone on to another level, which this program can't build", Level: &l}
}
