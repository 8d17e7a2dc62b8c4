// Package holding keeps the table of portables, and says who moves each.
//
// A peer claims one with an input, and acts on its claim at once. The host settles races, frees
// what a lost peer had, writes down where things are, and sends them on when they cross a border.
package holding

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// Holding is one node's part in that.
type Holding struct {
	st    *state.State
	items ordered.Map[string, *item]
	// listed is what the table was last made from, and strays the copies that were found to belong elsewhere.
	listed, scratch []zoneVersion
	strays          []state.Departure
	probes          map[peer.ID]*probe
}

// item is an entry of the table, with what only this part needs.
type item struct {
	state.Portable
	intent
	stillness
	// absentSince is when the peer who moves it was first found outside its zone, or zero.
	absentSince time.Duration
}

type zoneVersion struct {
	replica        *state.Replica
	version        uint64
	confirmed, tip *ledger.Snapshot
	isSynced       bool
}

// New returns that of a node that is in no zone.
func New(st *state.State) *Holding {
	return &Holding{st: st, items: ordered.New[string, *item](cmp.Compare), probes: map[peer.ID]*probe{}}
}

// Handle takes an event.
func (h *Holding) Handle(e state.Event) {
	if !h.st.World.HasPortables() {
		return
	}
	switch e := e.(type) {
	case state.Committed, state.Merged, state.Forgot:
		h.st.ReviewNow()
	case state.ClaimEnded:
		if it := h.items.Get(e.Entity); it != nil {
			it.unanswered = max(it.unanswered-1, 0)
			h.st.ReviewNow()
		}
	case state.LinkClosed:
		delete(h.probes, e.Peer.ID)
	}
}

// Review brings the table up to date, and hands back what has come to rest.
func (h *Holding) Review() {
	if !h.st.World.HasPortables() {
		return
	}
	if h.haveZonesChanged() {
		h.list()
	}
	for _, p := range h.st.Peers.Values() {
		p.HasAuthority, p.NeedsHeartbeat = false, false
	}
	for _, it := range h.items.Values() {
		h.assign(it)
		h.repeatLostDrop(it)
		h.returnIfAtRest(it)
	}
	h.stayForPortables()
}

func (h *Holding) haveZonesChanged() bool {
	versions := h.scratch[:0]
	for _, z := range h.st.Zones.Values() {
		versions = append(versions, zoneVersion{z.Replica, z.Replica.Version(), z.Replica.Ledger.Confirmed, z.Replica.Ledger.Tip(), z.Synced})
	}
	h.listed, h.scratch = versions, h.listed
	return !slices.Equal(h.listed, h.scratch)
}

// list makes the table afresh.
func (h *Holding) list() {
	h.strays = h.strays[:0]
	isListed := make(map[string]bool, h.items.Len())
	for _, z := range h.st.Zones.Values() {
		for _, id := range z.Replica.Portables() {
			if own := z.Replica.Trail(id); own.Def != nil && (own.HasNowhereToGo() || z.Replica.HasYetToLeave(own.Record)) {
				h.strays = append(h.strays, state.Departure{Entity: id, From: own.Zone, To: own.Onward})
			}
			latest, isKnown := h.st.Trace(id)
			switch {
			case !isKnown:
			case latest.Zone != z.Index:
				h.noteIfStray(z.Replica.Trail(id), latest)
			case h.isInSight(latest):
				isListed[id] = true
				h.itemFor(id).Trail = latest
			}
		}
	}
	for _, it := range h.items.Values() {
		if !isListed[it.Def.ID] {
			h.items.Delete(it.Def.ID)
			h.st.Portables.Delete(it.Def.ID)
			delete(h.st.PortableByKey, it.Key)
		}
	}
}

func (h *Holding) itemFor(id string) *item {
	it := h.items.Get(id)
	if it == nil {
		it = &item{Portable: state.Portable{Key: wire.KeyOf(id)}}
		h.items.Set(id, it)
		h.st.Portables.Set(id, &it.Portable)
		h.st.PortableByKey[it.Key] = &it.Portable
	}
	return it
}

// isInSight keeps a portable from flickering between two zones of the node's, or out of its mover's hands.
func (h *Holding) isInSight(t state.Trail) bool {
	if !t.IsOnItsWay() || h.st.Synced(t.Onward) {
		return true
	}
	it := h.items.Get(t.Def.ID)
	hasBeenShown := it != nil && (it.LyingAt != nil || h.st.Movers[t.Def.ID] != nil)
	return hasBeenShown && (h.st.Zones.Get(t.Onward) != nil || it.Assumed.Peer == h.st.Self.ID)
}

// noteIfStray is for a zone's copy of a portable that has a later one elsewhere. That takes a
// zone whose state was lost, or a save that has only some zones. The copy is sent after the other, which absorbs it.
func (h *Holding) noteIfStray(own, latest state.Trail) {
	if own.Def != nil && own.Exists() && !own.IsOnItsWay() && latest.Onward != own.Zone {
		h.strays = append(h.strays, state.Departure{Entity: own.Def.ID, From: own.Zone, To: latest.Zone, Place: own.State().Place})
	}
}

// stayForPortables keeps the node in the zones of what it moves, and of what has come to another of its zones and is yet to be let in.
func (h *Holding) stayForPortables() {
	var zones []zone.Index
	for _, it := range h.items.Values() {
		switch {
		case h.hasOwnAuthority(it):
			zones = append(zones, it.Zone, it.Destination())
		case it.Exists() && it.Zone != h.st.Occupied && h.destination(it) == h.st.Occupied, h.st.Zones.Get(it.Onward) != nil:
			zones = append(zones, it.Zone)
		}
	}
	slices.Sort(zones)
	if zones = slices.Compact(zones); !slices.Equal(zones, h.st.HoldingZones) {
		h.st.HoldingZones = zones
		h.st.ReviewNow()
	}
}
