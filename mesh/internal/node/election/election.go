// Package election decides who hosts each zone. Every peer ranks the members by
// the same rule, from what they say in their presence, so it takes no votes.
package election

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// stallTimeout is how long the game may go without calling Update and still
// host. Handlers run in Update, so without it inputs would only queue.
const stallTimeout = time.Second

const (
	// handoverTimeout is how long a firm host that has been outranked is followed
	// all the same, for it to finish and step down.
	handoverTimeout = 2 * time.Second
	// clockSlack is how far, in ms, a peer of the first release may honestly date
	// its seniority before its admission.
	clockSlack = 60_000
)

// Election ranks the members of a node's zones.
type Election struct {
	st *state.State

	willing   bool
	running   bool          // the game is calling Update
	updatedAt time.Duration // when it last did
	highest   uint64        // of the seniorities seen
	// abstainUntil is how long it stands only where nobody else does, having been blamed.
	abstainUntil time.Duration
	outrankedAt  map[zone.Index]time.Duration // when the host was
	candidates   []candidate                  // scratch
}

// New returns the election of a node that is willing to host, once its game runs.
func New(st *state.State) *Election {
	return &Election{st: st, willing: true, outrankedAt: map[zone.Index]time.Duration{}}
}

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
	isWilling := el.willing || el.st.IsPrivate(z) && !el.st.Closing
	return isWilling && el.running && el.st.MayHost(z, el.st.Self.Role)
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
	case state.Blamed:
		el.abstainUntil = e.Until
		el.demote()
		el.st.ReviewNow()
	case state.ZoneLeft:
		delete(el.outrankedAt, e.Zone.Index)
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
		el.gather(z)
		el.yieldIfStrained(z)
		el.stand(z)
		host := el.choose(z)
		heir := el.best(z, func(c candidate) bool { return c.Peer != host }).Peer
		if host != z.Host || heir != z.Heir {
			z.Host, z.Heir = host, heir
			el.st.ReviewNow()
		}
		el.noteReferee(z)
	}
}

func (el *Election) noteReferee(z *state.Zone) {
	self := el.st.Self.ID
	switch {
	case !el.st.World.Zone(z.Index).Dedicated:
	case z.Host == self && z.Writing() && z.Firm, z.Host != self && !z.Host.IsZero():
		z.Referee = z.Host
	case z.Referee == self && !el.willing:
		z.Referee = peer.ID{}
	}
}

// gather lists the other candidates for a zone.
func (el *Election) gather(z *state.Zone) {
	el.candidates = el.candidates[:0]
	for _, p := range el.st.Peers.Values() {
		// A peer that was suspected must say again where it stands. Its first sign
		// of life would otherwise overtake the news that it has stepped down.
		m := p.In(z.Index)
		if m == nil || m.Seniority == 0 || p.Outdated || !el.st.MayHost(z.Index, p.Role) {
			continue
		}
		isBarred := !el.st.Reached(p.BarredUntil, "election: bar ends")
		el.candidates = append(el.candidates, candidate{
			Peer:      p.ID,
			Barred:    isBarred,
			Dedicated: p.Role == peer.Dedicated,
			Occupant:  p.Occupied == z.Index,
			Seniority: max(m.Seniority, mostSenior(p)),
			Firm:      m.Firm || !p.KnowsStanding(),
			Hosting:   m.Hosting && !isBarred,
			// One of the first release would send whole records, and can't say how it fares.
			Strained: m.Strained || !p.Capabilities.Has(wire.SharesUpload),
		})
	}
}

// mostSenior returns the best seniority that a peer can honestly have.
func mostSenior(p *state.Peer) uint64 {
	if p.KnowsStanding() {
		return p.AdmittedAt
	}
	return max(p.AdmittedAt, clockSlack) - clockSlack
}

// yieldIfStrained has a node whose line is too thin give up its seniority, if a member
// with a better line would then rank first. It stands again at once, junior to all, so
// it doesn't take the zone back, and the hand-over is as orderly as any other.
func (el *Election) yieldIfStrained(z *state.Zone) {
	st := el.st
	if !st.Upload.Strained || z.Seniority == 0 || !z.Firm || z.Host != st.Self.ID {
		return
	}
	junior := el.self(z)
	junior.Seniority = math.MaxUint64
	// A successor that is strained too passes the zone on in its turn.
	canKeepUp := func(c candidate) bool { return c.Firm && !c.Strained && c.outranks(junior, z.Index) }
	if slices.ContainsFunc(el.candidates, canKeepUp) {
		z.Seniority = 0
	}
}

// stand adds this node to the candidates, if it can host.
func (el *Election) stand(z *state.Zone) {
	st := el.st
	if len(el.candidates) > 0 && !st.Reached(el.abstainUntil, "election: bar ends") {
		z.Seniority = 0
		return
	}
	if !z.Synced || !el.Willing(z.Index) {
		return
	}
	if admittedAt := uint64(max(st.Signaler.Claims.Since, 1)); z.Seniority < admittedAt {
		// Room time as a floor makes it junior to peers that it has never met, too.
		el.highest = max(el.highest+1, uint64(max(st.Now.Room.Milliseconds(), 0)), admittedAt)
		z.Seniority = el.highest
	}
	el.candidates = append(el.candidates, el.self(z))
}

func (el *Election) self(z *state.Zone) candidate {
	st := el.st
	return candidate{
		Peer:      st.Self.ID,
		Dedicated: st.Self.Role == peer.Dedicated,
		Occupant:  st.Occupied == z.Index,
		Seniority: z.Seniority,
		Firm:      z.Firm,
		Hosting:   z.Host == st.Self.ID,
	}
}

// best returns the first in rank of some candidates, or the zero candidate.
func (el *Election) best(z *state.Zone, among func(candidate) bool) (best candidate) {
	for _, c := range el.candidates {
		if among(c) && (best.Peer.IsZero() || c.outranks(best, z.Index)) {
			best = c
		}
	}
	return best
}

// choose returns the host: the first in rank, except that a firm host who is at
// work gives way only to a firm candidate, and is followed until it has.
func (el *Election) choose(z *state.Zone) peer.ID {
	incumbent := el.incumbent(z)
	first := el.best(z, func(c candidate) bool { return c.Firm || incumbent.IsZero() }).Peer
	if incumbent.IsZero() || incumbent == first || incumbent == el.st.Self.ID {
		delete(el.outrankedAt, z.Index)
		return first
	}
	if el.outrankedAt[z.Index] == 0 {
		el.outrankedAt[z.Index] = el.st.Now.Local
	}
	if el.st.Reached(el.outrankedAt[z.Index]+handoverTimeout, "election: handover timeout") {
		return first
	}
	return incumbent
}

// incumbent returns a firm host who is at work, or nobody. Of several, it is the
// one that this node follows already.
func (el *Election) incumbent(z *state.Zone) peer.ID {
	isAtWork := func(c candidate) bool { return c.Firm && c.Hosting }
	followed := el.best(z, func(c candidate) bool { return isAtWork(c) && c.Peer == z.Host })
	return cmp.Or(followed.Peer, el.best(z, isAtWork).Peer)
}
