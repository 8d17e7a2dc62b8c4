package state

import (
	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
)

// Lobby is what the node knows of its room as a whole. It outlives an outage.
type Lobby struct {
	// Room is the one that the notices are of.
	Room lobby.Room
	// Version rises with each change.
	Version uint64
	// Leadership is the signaler's last word. It is replaced, and never changed.
	Leadership signaling.Leadership
	Notices    lobby.Board
	// Signed holds each notice as it came, by the player that it is about.
	Signed map[string]*lobby.Signed
}
