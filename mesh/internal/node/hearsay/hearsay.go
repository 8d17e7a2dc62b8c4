// Package hearsay stands in for the directory while the signaler is down: a
// node asks its neighbours whom they know in its zones. Like the directory's,
// their word only suggests whom to dial.
//
// It reaches one link beyond the node's own, which is enough for a player on
// foot: each new link is a new neighbour to ask.
package hearsay

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	// patience is how long the signaler may be gone before neighbours are asked.
	patience = time.Second
	// interval is how often one neighbour, in turn, is asked about every zone.
	interval = time.Second
	// life is how long an introduction is acted on.
	life = 10 * time.Second
)

// answers limits how often one neighbour's Seeks are answered.
var answers = wire.Quota{PerSecond: 8, Burst: 32, Overhead: 1}

// Port is what Hearsay needs of its node.
type Port interface {
	// Neighbours returns the peers that have a direct link and aren't suspected.
	// The next call may overwrite the slice.
	Neighbours() []peer.ID
	// Sees reports whether a linked peer is a member of a zone.
	Sees(p peer.ID, z zone.Index) bool
	// Listed reports whether the directory has listed a zone since the node entered it.
	Listed(zone.Index) bool
	Send(to peer.ID, m wire.Message)
	// Introduced notes that a neighbour can carry relays to a peer.
	Introduced(id, by peer.ID)
	Drop(stats.Reason)
}

// Hearsay is what one node has asked and been told.
type Hearsay struct {
	wire.Alarm
	port Port
	now  *wire.Time
	self peer.ID

	downSince time.Duration // zero while the signaler is up
	unlisted  []zone.Index
	asked     map[peer.ID]bool // about those
	turn      int
	turnAt    time.Duration
	heard     ordered.Map[peer.ID, time.Duration] // until when
	answered  map[peer.ID]*wire.Meter
}

// New returns a Hearsay that has heard nothing.
func New(port Port, now *wire.Time, self peer.ID) *Hearsay {
	return &Hearsay{
		port: port, now: now, self: self, asked: map[peer.ID]bool{}, answered: map[peer.ID]*wire.Meter{},
		heard: ordered.New[peer.ID, time.Duration](peer.ID.Compare),
	}
}

// Peers returns who has lately been introduced.
func (h *Hearsay) Peers() []peer.ID { return h.heard.Keys() }

// Unlinked forgets a peer whose link has closed.
func (h *Hearsay) Unlinked(id peer.ID) {
	delete(h.asked, id)
	delete(h.answered, id)
	h.heard.Delete(id)
}

// Review sends the questions that are due, given the node's zones.
func (h *Hearsay) Review(up bool, zones []zone.Index) {
	now := h.now.Local
	for _, id := range slices.Clone(h.heard.Keys()) {
		if h.Reached(now, h.heard.Get(id)) {
			h.heard.Delete(id)
		}
	}
	if up {
		h.downSince, h.unlisted = 0, nil
		return
	}
	if h.downSince == 0 {
		h.downSince = now
	}
	if !h.Reached(now, h.downSince+patience) {
		return
	}
	// Everyone is asked about a zone that the node has only just come to.
	if unlisted := slices.DeleteFunc(slices.Clone(zones), h.port.Listed); !slices.Equal(unlisted, h.unlisted) {
		h.unlisted = unlisted
		clear(h.asked)
	}
	neighbours := h.port.Neighbours()
	for _, id := range neighbours {
		if len(h.unlisted) > 0 && !h.asked[id] {
			h.asked[id] = true
			h.port.Send(id, &wire.Seek{Zones: h.unlisted})
		}
	}
	if len(neighbours) > 0 && h.Reached(now, h.turnAt) {
		h.turn, h.turnAt = (h.turn+1)%len(neighbours), now+interval
		h.WakeBy(h.turnAt)
		h.port.Send(neighbours[h.turn], &wire.Seek{Zones: zones})
	}
}

// Sought answers a neighbour's Seek.
func (h *Hearsay) Sought(by peer.ID, m *wire.Seek) {
	if h.answered[by] == nil {
		h.answered[by] = &wire.Meter{}
	}
	if !h.answered[by].Take(answers, h.now.Local, 0) {
		h.port.Drop(stats.Flood)
		return
	}
	var known []peer.ID
	for _, id := range h.port.Neighbours() {
		if id != by && len(known) < signaling.MaxMembers && slices.ContainsFunc(m.Zones, func(z zone.Index) bool { return h.port.Sees(id, z) }) {
			known = append(known, id)
		}
	}
	if len(known) > 0 {
		h.port.Send(by, &wire.Introduce{Peers: known})
	}
}

// Told takes a neighbour's answer. While the directory is there, it is ignored.
func (h *Hearsay) Told(by peer.ID, m *wire.Introduce) {
	for _, id := range m.Peers {
		switch {
		case h.downSince == 0 || id == h.self || id == by || id.IsZero():
		case h.heard.Get(id) == 0 && h.heard.Len() == signaling.MaxMembers:
			h.port.Drop(stats.Full)
		default:
			h.heard.Set(id, h.now.Local+life)
			h.port.Introduced(id, by)
			h.WakeBy(h.now.Local)
		}
	}
}
