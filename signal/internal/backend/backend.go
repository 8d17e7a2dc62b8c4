// Package backend is what lets several instances of the signaler serve one
// population. An instance keeps its own connections in a directory.Directory,
// and goes through a Backend for everything that concerns the others.
package backend

import (
	"context"
	"iter"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Backend is safe for concurrent use. An error never means that nothing was
// written, so every operation can be repeated.
type Backend interface {
	// Attach is called once, before anything else.
	Attach(Sink)
	// UpdateRoom sweeps a room, lets change alter it, and stores the result,
	// atomically. Change may be called several times, is told this instance's
	// name, and reports whether there is anything to store.
	UpdateRoom(ctx context.Context, k directory.Key, change func(r *directory.Room, instance string) bool) error
	// Publish sets or, with Absent, deletes one connection's entry in a zone.
	Publish(ctx context.Context, s directory.Seat, c signaling.Change) error
	// List returns a zone's entries on other instances, as of after the call
	// began. Nil means that there are no other instances.
	List(ctx context.Context, k directory.Key, zone uint16) (*directory.Snapshot, error)
	// Watch has a zone's changes go to the Sink until stop is called.
	Watch(k directory.Key, zone uint16) (stop func())
	// Forward passes a relay towards a peer on another instance. Like any
	// relay, it may be lost.
	Forward(ctx context.Context, from directory.Seat, r *signaling.Relay)
	// Supersede tells another instance that a peer's connection there has a successor.
	Supersede(instance string, by directory.Seat)
}

// Checker is a Backend that can fail.
type Checker interface {
	// Check says why it couldn't serve one more peer, or returns nil. It doesn't block.
	Check() error
}

// Splitter is a Backend that stores a large room in pieces.
type Splitter interface {
	// UpdatePlace is UpdateRoom for a change to one peer's place. The room that change
	// sees has that place, if there is one, and may only count the others.
	UpdatePlace(ctx context.Context, k directory.Key, id peer.ID, change func(r *directory.Room, instance string) bool) error
}

// LobbyKeeper is a Backend that can list rooms, and tell instances of each other's changes to them.
type LobbyKeeper interface {
	Lobbies() Lobbies
}

// Lobbies is that side of it.
type Lobbies interface {
	// PublicRooms returns those that pass a filter, in the order of their names. They may be a
	// moment out of date. A loop over them holds a lock, and must not call the backend.
	PublicRooms(ctx context.Context, f directory.Filter) (iter.Seq[signaling.Summary], error)
	// Propose has a rendezvous consider a proposal, atomically, and returns its room.
	Propose(ctx context.Context, p directory.Proposal) (room string, err error)
	// WatchRoom has a room's status go to the Sink, whenever another instance changes it, until stop is called.
	WatchRoom(k directory.Key) (stop func())
	// Probe asks another instance to end a connection, unless that answers a ping.
	Probe(instance string, s directory.Seat)
	// Reclaim looks for a player among the places that a room only counts. It frees one that is
	// being kept, if there is one, and else returns those that are connected.
	Reclaim(ctx context.Context, k directory.Key, player string) (freed bool, connected map[peer.ID]directory.Place, err error)
}

// Sink is the instance, as its Backend sees it.
type Sink interface {
	Sync(k directory.Key, zone uint16, s *directory.Snapshot)
	Deliver(k directory.Key, r *signaling.Relay)
	Supersede(by directory.Seat)
	Announce(k directory.Key, s *directory.Status)
	Probe(s directory.Seat)
	// Reset says that other instances have taken this one for dead. Its
	// connections must end, so that their peers announce everything again.
	Reset()
}

// Drainer is a Backend that wants to know before its Handler hangs up on everyone.
type Drainer interface {
	// Drain returns within a few seconds.
	Drain()
}
