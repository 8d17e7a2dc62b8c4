// Package election decides who hosts each zone. Every peer ranks the members by
// the same rule, from what they say in their presence, so it takes no votes.
package election

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// stallTimeout is how long the game may go without calling Update and still
// host. Handlers run in Update, so without it inputs would only queue.
const stallTimeout = time.Second

// Election ranks the members of a node's zones.
type Election struct {
	st *state.State

	willing   bool
	running   bool          // the game is calling Update
	updatedAt time.Duration // when it last did
	highest   uint64        // of the seniorities seen
}

// New returns the election of a node that is willing to host, once its game runs.
func New(st *state.State) *Election { return &Election{st: st, willing: true} }

// SetWilling says whether this node offers to host.
func (el *Election) SetWilling(willing bool) {
	el.willing = willing
	if !willing {
		el.demote()
	}
	el.st.ReviewNow()
}

// Updated notes that the game has called Update.
func (el *Election) Updated() {
	el.updatedAt = el.st.Now.Local
	if !el.running {
		el.running = true
		el.st.ReviewNow()
	}
}

// Willing reports whether this node offers to host a zone, and may.
func (el *Election) Willing(z zone.Index) bool {
	return el.willing && el.running && el.mayHost(el.st.Self.Role, z)
}

func (el *Election) mayHost(role peer.Role, z zone.Index) bool {
	return role == peer.Dedicated || !el.st.World.Zone(z).Dedicated
}

// Handle takes an event.
func (el *Election) Handle(e state.Event) {
	switch e := e.(type) {
	case state.PresenceChanged:
		for _, m := range e.Peer.Zones {
			el.highest = max(el.highest, m.Seniority)
		}
	case state.Isolated:
		// Most likely it is this node that is cut off, and the rest have replaced it.
		el.demote()
	case state.Close:
		el.SetWilling(false)
	case state.Woke:
		el.running = false
		el.demote()
	}
}

// demote gives up all seniority. What is taken next is junior to everyone's.
func (el *Election) demote() {
	for _, z := range el.st.Zones.Values() {
		z.Seniority = 0
	}
	el.st.Post(state.Demoted{})
}

// Review makes this node a candidate wherever it can host, and ranks afresh.
func (el *Election) Review() {
	if el.running && el.st.Reached(el.updatedAt+stallTimeout, "election: game stalled") {
		el.running = false
		el.demote()
	}
	for _, z := range el.st.Zones.Values() {
		if z.Seniority == 0 && z.Synced && el.Willing(z.Index) {
			el.becomeCandidate(z)
		}
		if host := el.rankFirst(z); host != z.Host {
			z.Host = host
			el.st.ReviewNow()
		}
	}
}

func (el *Election) becomeCandidate(z *state.Zone) {
	// Room time as a floor makes it junior to peers that it has never met, too.
	el.highest = max(el.highest+1, uint64(max(el.st.Now.Room.Milliseconds(), 0)))
	z.Seniority = el.highest
}

// rankFirst returns the best candidate for a zone, or nobody.
func (el *Election) rankFirst(z *state.Zone) peer.ID {
	var best candidate
	consider := func(who *peer.Info, occupied zone.Index, seniority uint64) {
		if seniority == 0 || !el.mayHost(who.Role, z.Index) {
			return
		}
		c := candidate{Peer: who.ID, Dedicated: who.Role == peer.Dedicated, Occupant: occupied == z.Index, Seniority: seniority}
		if best.Peer.IsZero() || c.outranks(best, z.Index) {
			best = c
		}
	}
	consider(&el.st.Self, el.st.Occupied, z.Seniority)
	for _, p := range el.st.Peers.Values() {
		// A peer that was suspected must say again where it stands. Its first sign
		// of life would otherwise overtake the news that it has stepped down.
		if m := p.In(z.Index); m != nil && !p.Outdated {
			consider(&p.Info, p.Occupied, m.Seniority)
		}
	}
	return best.Peer
}
