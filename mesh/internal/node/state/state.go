// Package state is what the parts of a node have in common: tables of plain
// data, a queue of events, and one alarm.
//
// Any part may read all of it. Each field names the one part that changes it.
// To make another part act, a part posts an event.
package state

import (
	"cmp"
	"crypto/ed25519"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// State is one node's.
type State struct {
	World *world.World
	Store Store
	// Key is the node's own.
	Key ed25519.PrivateKey
	// LevelName tells a generated world from the room's others, in the names of saves. It is "" for any other world.
	LevelName string
	// LevelBegan is the room time at which the room came from another level, or zero.
	LevelBegan time.Duration

	// Changed by the node.
	HoldInputs bool // in a zone that is provisional
	Closing    bool // it is delivering what it still can, and will then leave

	// Changed by clock.
	Now Time
	// RoomLag is how far room time seems to be behind after a suspend, until it is next measured.
	RoomLag time.Duration

	// Changed by interest.
	Zones ordered.Map[zone.Index, *Zone] // those that the node is a member of
	// Location is the zone that the avatar stands in, or zone.None for a
	// spectator. Occupied is the same, except that it is zone.None while that
	// zone is full.
	Location, Occupied zone.Index

	// Changed by directory.
	Self      peer.Info
	Signaler  Signaler
	Listings  map[zone.Index]*Listing
	ownEntity string

	// Changed by moderation.
	Lobby Lobby

	// Changed by replica.
	Cache []*Replica // of zones that the node has left, longest ago first
	// Kept is the zones that a keeper saves for others, and isn't a member of.
	Kept ordered.Map[zone.Index, *Zone]

	// Changed by inputs.
	InputZones []zone.Index // those that inputs are on their way to
	HasInputs  bool         // any is still without a result
	// HasReplays says that some of those have been applied before.
	HasReplays bool

	// Changed by escrow.
	EscrowZones []zone.Index // those that parcels are on their way from or to

	// Changed by holding.
	Portables     ordered.Map[string, *Portable]
	PortableByKey map[wire.PortableKey]*Portable
	Departures    []Departure  // as of this frame, in the zones that the node hosts
	HoldingZones  []zone.Index // those of the portables that it moves

	// Changed by budget, but for the fields that say otherwise.
	Upload Upload

	// Changed by relay.
	RelayLoad int // bytes a second that go to other peers' tunnels

	// Changed by motionsync.
	Capabilities wire.Capabilities // this node's
	Movers       map[string]*Mover

	// Changed by links.
	Peers ordered.Map[peer.ID, *Peer] // those with an open link
	// Unreachable holds the peers whose last link fell silent, or whose last
	// attempt at one failed.
	Unreachable map[peer.ID]bool
	// Linking holds the peers whose offer or answer has come, and whose link has yet to open.
	Linking map[peer.ID]bool

	// Any part adds to the rest. The node resets the alarm and the wanted links
	// before each review, so a part states them afresh each time.
	Queue
	Alarm       Alarm
	WantedLinks []peer.ID
	Drops       stats.Drops
}

// New returns the state of a node that is in no zone and has no link. Until the
// clock is set, room time reads as local time.
func New(w *world.World, self peer.Info, now time.Duration) *State {
	return &State{
		World:         w,
		Capabilities:  wire.Supported,
		Now:           Time{Local: now, Room: now},
		Zones:         ordered.New[zone.Index, *Zone](cmp.Compare),
		Kept:          ordered.New[zone.Index, *Zone](cmp.Compare),
		Location:      zone.None,
		Occupied:      zone.None,
		Self:          self,
		Listings:      map[zone.Index]*Listing{},
		PortableByKey: map[wire.PortableKey]*Portable{},
		Movers:        map[string]*Mover{},
		Portables:     ordered.New[string, *Portable](cmp.Compare),
		Peers:         ordered.New[peer.ID, *Peer](peer.ID.Compare),
		Unreachable:   map[peer.ID]bool{},
		Linking:       map[peer.ID]bool{},
	}
}

// BeginReview forgets what the parts stated in the last review.
func (s *State) BeginReview() {
	s.Alarm.Clear()
	s.WantedLinks = s.WantedLinks[:0]
}

// WantLink asks, until the next review, for a link to a peer that needn't share
// a zone with this node.
func (s *State) WantLink(id peer.ID) { s.WantedLinks = append(s.WantedLinks, id) }

// Drop counts one thing that was dropped.
func (s *State) Drop(r stats.Reason) { s.Drops.Add(r, 1) }

// Bound is a count, and the limit that it must never pass.
type Bound struct {
	What         string
	Count, Limit int
}
