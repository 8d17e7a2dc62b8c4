package holding

import (
	"math"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/portable"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// This file is what a host does for the portables of its zones.

const (
	// restTime is how long a portable must be still to be at rest.
	restTime = 500 * time.Millisecond
	// checkpointInterval is how often the place of one that keeps moving is written.
	checkpointInterval = 5 * time.Second
	// Moves of less than stillDistance metres, and turns of less than stillAngle, don't count.
	stillDistance, stillAngle = 0.02, 0.02
	// borderSlack is how many metres past its zone a portable may be while it moves.
	borderSlack = 1
)

// stillness is how long a portable has been in one place.
type stillness struct {
	anchor     portable.Place
	stillSince time.Duration
	// unwrittenSince is when it left the place that its record has, or zero.
	unwrittenSince time.Duration
}

func (s *stillness) observe(at portable.Place, st *state.State) {
	if s.stillSince == 0 || !isSamePlace(at, s.anchor, st) {
		s.anchor, s.stillSince = at, st.Now.Local
	}
}

func (s *stillness) isAtRest(now time.Duration) bool { return now >= s.stillSince+restTime }

// isSamePlace compares riders by their places on their parent.
func isSamePlace(p, q portable.Place, st *state.State) bool {
	a, b := p.State, q.State
	if p.Parent != "" {
		a, b = p.Offset, q.Offset
	}
	angle := max(math.Abs(math.Remainder(a.Yaw-b.Yaw, 2*math.Pi)), math.Abs(a.Pitch-b.Pitch))
	return p.Parent == q.Parent && a.Pose == b.Pose && angle < stillAngle && a.Pos.Dist(b.Pos) < stillDistance*st.World.UnitsPerMetre()
}

// placeOf returns where a portable is now. One that a player carries is placed in the world.
func (h *Holding) placeOf(it *item) portable.Place {
	m := h.st.Movers[it.Def.ID]
	if m == nil {
		return it.State().Place
	}
	place := portable.Place{State: m.Latest}
	if m.Parent != "" && m.Parent != sampling.Avatar {
		place.Parent, place.Offset = m.Parent, m.Offset
	}
	place.Vel, place.Offset.Vel = motion.Vec{}, motion.Vec{}
	return place.Scale(h.st.World.UnitsPerMetre())
}

// Update is the game's frame. It writes what has changed, and lists the departures that are due.
func (h *Holding) Update() {
	st := h.st
	st.Departures = append(st.Departures[:0], h.strays...)
	for _, it := range h.items.Values() {
		z := st.Zones.Get(it.Zone)
		if !z.Writing() || !it.Exists() {
			continue
		}
		place := h.placeOf(it)
		it.observe(place, st)
		if to := h.destination(it); to != it.Zone {
			st.Departures = append(st.Departures, state.Departure{Entity: it.Def.ID, From: it.Zone, To: to, Place: place})
		}
		// A provisional host may be the one who is lost.
		isAbandoned := z.Firm && !it.State().Authority.IsZero() && it.Granted.Peer != it.State().Authority
		if (h.isPlaceDue(it, place) || isAbandoned) && h.mayAmend(z, it) {
			h.amend(z, it, isAbandoned)
		}
	}
}

func (h *Holding) isPlaceDue(it *item, place portable.Place) bool {
	now := h.st.Now.Local
	if isSamePlace(place, it.State().Place, h.st) {
		it.unwrittenSince = 0
		return false
	}
	if it.unwrittenSince == 0 {
		it.unwrittenSince = now
	}
	return it.isAtRest(now) || now >= it.unwrittenSince+checkpointInterval
}

// HasPlacesToWrite reports whether a portable has stopped somewhere that this host has yet to write.
func (h *Holding) HasPlacesToWrite() bool {
	for _, it := range h.items.Values() {
		m := h.st.Movers[it.Def.ID]
		hasStopped := m != nil && m.Latest.Vel == motion.Vec{} && it.Holder.IsZero()
		z := h.st.Zones.Get(it.Zone)
		isOwnToWrite := z.Writing() && it.Exists() && !z.Replica.IsInTransit(it.Def.ID)
		if hasStopped && isOwnToWrite && !isSamePlace(h.placeOf(it), it.State().Place, h.st) {
			return true
		}
	}
	return false
}

func (h *Holding) mayAmend(z *state.Zone, it *item) bool {
	return z.Writing() && !z.Contested && !z.Replica.IsInTransit(it.Def.ID) && (!it.Def.Class.Confirmed || z.MayAddEntry())
}

// amend writes a portable's place, and may free it.
func (h *Holding) amend(z *state.Zone, it *item, frees bool) {
	next, place := it.State(), h.placeOf(it)
	if !frees && isSamePlace(place, next.Place, h.st) {
		return
	}
	if frees {
		next = next.Freed()
	}
	next.Place, it.unwrittenSince = place, 0
	_, record := z.Replica.Lookup(it.Def.ID)
	amended := *record
	amended.Portable = &next
	h.st.Post(state.Amend{Zone: z.Index, Record: &amended})
}

// destination returns the zone that a portable belongs in: its carrier's, its parent's, or the one that it is in.
func (h *Holding) destination(it *item) zone.Index {
	to := zone.None
	switch m := h.st.Movers[it.Def.ID]; {
	case it.IsOnItsWay():
		return it.Onward
	case h.isPinnedByMap(it):
	case h.st.IsPrivate(it.Zone): // its stub would go with the player to other rooms, and set out again in each
	case m != nil && m.Parent == sampling.Avatar:
		to = h.zoneOfCarrier(it)
	case m != nil && m.Parent != "":
		to = h.st.Locate(m.Parent)
	default:
		to = h.zoneAt(it, h.placeOf(it).Pos)
	}
	if h.st.World.Zone(to).Area.IsZero() {
		return it.Zone
	}
	return to
}

// isPinnedByMap reports whether a placed portable is in a room-wide zone, or has yet to be moved from where the map has it.
func (h *Holding) isPinnedByMap(it *item) bool {
	isUnmoved := h.st.Movers[it.Def.ID] == nil && it.State().Place.Pos == it.Def.Pos
	return !entity.Spawned(it.Def.ID) && (isUnmoved || h.st.World.Zone(it.Zone).Area.IsZero())
}

func (h *Holding) zoneOfCarrier(it *item) zone.Index {
	if it.Assumed.Peer == h.st.Self.ID {
		return h.st.Occupied
	}
	if carrier := h.st.Peers.Get(it.Assumed.Peer); carrier != nil {
		return carrier.Occupied
	}
	return zone.None
}

// zoneAt lags as a player's zone does, so that what rolls along a border doesn't cross it again and again.
func (h *Holding) zoneAt(it *item, pos motion.Vec) zone.Index {
	w := h.st.World
	area := w.Zone(it.Zone).Area
	outside := area.Distance(pos) / w.UnitsPerMetre()
	liesOutside := outside > stillDistance && it.isAtRest(h.st.Now.Local) && it.Holder.IsZero()
	if area.IsZero() || outside > borderSlack || liesOutside {
		return w.Locate(pos)
	}
	return it.Zone
}
