// Package presence tells a node's linked peers who it is and which zones it is
// in, and takes down what they say of themselves.
package presence

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/zone"
)

// farFuture is how far ahead of room time a seniority may be.
const farFuture = 24 * time.Hour

// Presence is what one node says of itself.
type Presence struct {
	st        *state.State
	profile   string
	announced wire.Presence
}

// New returns the presence of a node that is nowhere.
func New(st *state.State) *Presence {
	return &Presence{st: st, announced: wire.Presence{Occupied: zone.None}}
}

// SetProfile changes this node's profile.
func (pr *Presence) SetProfile(data string) {
	if data != pr.profile {
		pr.profile = data
		pr.st.Multicast(pr.st.Peers.Values(), pr.ownProfile())
	}
}

func (pr *Presence) ownProfile() *wire.Profile {
	return &wire.Profile{Name: pr.st.Self.Name, Data: pr.profile, Capabilities: pr.st.Capabilities}
}

func (pr *Presence) own() *wire.Presence {
	m := &wire.Presence{Occupied: pr.st.Occupied}
	for _, z := range pr.publicZones() {
		m.Zones = append(m.Zones, pr.membership(z))
	}
	return m
}

// publicZones leaves out a private one, which has the last index.
func (pr *Presence) publicZones() []*state.Zone {
	zones := pr.st.Zones.Values()
	if last := len(zones) - 1; last >= 0 && pr.st.IsPrivate(zones[last].Index) {
		return zones[:last]
	}
	return zones
}

func (pr *Presence) membership(z *state.Zone) wire.Membership {
	return wire.Membership{
		Zone:      z.Index,
		Seniority: z.Seniority,
		Standing:  wire.Standing{Firm: z.Firm, Hosting: z.Host == pr.st.Self.ID, Delayed: z.Delayed, Root: z.Root, Strained: pr.st.Upload.Strained},
	}
}

// Handle takes an event.
func (pr *Presence) Handle(e state.Event) {
	switch e := e.(type) {
	case state.LinkOpened:
		pr.st.Send(e.Peer.ID, pr.ownProfile())
		pr.st.Send(e.Peer.ID, pr.own())
	case state.Received:
		if from := pr.st.Peers.Get(e.From.ID); from != nil {
			pr.receive(from, e.Message)
		}
	case state.RepairStarted:
		// Digests also differ when two peers disagree on which zones they share.
		pr.st.Send(e.Peer.ID, pr.own())
		pr.st.Send(e.Peer.ID, &wire.Recheck{})
	}
}

func (pr *Presence) receive(from *state.Peer, m wire.Message) {
	switch m := m.(type) {
	case *wire.Profile:
		from.Name, from.Profile = m.Name, m.Data
		from.Capabilities = m.Capabilities
	case *wire.Recheck:
		pr.st.Send(from.ID, pr.own())
	case *wire.Presence:
		if reason, bad := pr.reject(m); bad {
			pr.st.Drop(reason)
			return
		}
		if !from.HasPresence || from.Outdated || pr.differsInOwnZones(&from.Presence, m) {
			pr.st.ReviewNow()
		}
		from.Presence = *m
		from.HasPresence = true
		pr.st.Post(state.PresenceChanged{Peer: from})
	}
}

// differsInOwnZones reports whether two presences do in a zone that the node is in
// or keeps. In a large world most news is of other zones, and needs no review.
func (pr *Presence) differsInOwnZones(before, after *wire.Presence) bool {
	differsIn := func(z zone.Index) bool {
		was, is := before.In(z), after.In(z)
		if was == nil || is == nil {
			return was != is
		}
		return *was != *is || (before.Occupied == z) != (after.Occupied == z)
	}
	return slices.ContainsFunc(pr.st.Zones.Keys(), differsIn) || slices.ContainsFunc(pr.st.Kept.Keys(), differsIn)
}

// reject reports whether a presence can't be true, and why.
func (pr *Presence) reject(m *wire.Presence) (reason stats.Reason, bad bool) {
	horizon := uint64((pr.st.Now.Room + farFuture).Milliseconds())
	for _, z := range m.Zones {
		switch {
		case pr.st.World.Zone(z.Zone).Name == "" || pr.st.IsPrivate(z.Zone):
			return stats.Malformed, true
		case z.Seniority > horizon:
			return stats.FarFuture, true
		}
	}
	return reason, false
}

// Review tells everyone if this node's presence has changed.
func (pr *Presence) Review() {
	if !pr.isAnnounced() {
		pr.announced = *pr.own()
		pr.st.Multicast(pr.st.Peers.Values(), &pr.announced)
	}
}

func (pr *Presence) isAnnounced() bool {
	same := func(m wire.Membership, z *state.Zone) bool { return m == pr.membership(z) }
	return pr.announced.Occupied == pr.st.Occupied && slices.EqualFunc(pr.announced.Zones, pr.publicZones(), same)
}
