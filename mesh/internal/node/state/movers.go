package state

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/motion"
)

// Mover is an entity that has been moved. Lengths are metres.
type Mover struct {
	ID string
	// Latest is its newest state in the world. If it is riding, Offset is that in the frame of Parent.
	Latest, Offset motion.State
	Parent         string
	// Shown is how to draw it in this frame. Its State is in the world, whatever its Parent.
	Shown sampling.Shown
	// IsEnding says that it has been despawned, and has yet to be shown arriving where that happened.
	IsEnding bool
}

// Avatar is how to draw a peer's player in this frame. Lengths are metres.
type Avatar struct {
	IsShown bool
	// Shown has its State in the world, whatever its Parent.
	Shown sampling.Shown
	// Profile is the one that it had at the time shown.
	Profile string
	// Latest is its newest sample, in the world, and LatestTime when that was taken.
	Latest     motion.State
	LatestTime time.Duration
}
