// Package replay lets the benchmarks run one simulated peer again by itself, with no
// exported name. In a simulation the peers evict each other from the processor's
// caches, so each takes longer than it would on a machine of its own.
package replay

import "time"

// Record begins to keep all that reaches a *meshtest.Peer, which must have just joined.
// Package meshtest sets it. A peer can't be replayed after a fault or a change of level.
var Record func(peer any) Tape

// Tape is one peer's recording.
type Tape interface {
	// Load returns a new session at the start of the tape.
	Load() (Player, error)
}

// Player gives a session its turns from a tape.
type Player interface {
	// Session returns the *mesh.Session.
	Session() any
	// PlayUntil goes on to a time of the simulation. Frame must do what the game's loop did.
	PlayUntil(end time.Duration, frame func())
	// Err is for the end of the tape. It reports whether the session sent anything but what the recorded one did.
	Err() error
}
