package sim

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/zone"
)

// This file says when an injected fault kept two peers apart. It goes by the
// simulated network, and not by what the nodes believe.

const (
	// relinking is the longest that two peers stay apart after a fault has
	// ended: a link has to time out, back off and open again.
	relinking = 30 * time.Second
	// catchingUp is how long they stay apart once they have a working link, or
	// are both back in the directory.
	catchingUp = 5 * time.Second
	// slowLatency is the one-way delay from which a timeout may pass with nothing lost.
	slowLatency = 400 * time.Millisecond
)

// longAgo is the time of a fault that never happened.
const longAgo = -time.Hour

// unreliable reports whether the network between two peers can by itself make one
// of them time out on the other.
func (s *Sim) unreliable(p, q *Peer) bool {
	for _, c := range s.segments(p, q) {
		if c.Loss > 0 {
			return true
		}
	}
	return s.latency(p, q) >= slowLatency
}

// congested reports whether a line's treatment of a packet counts as a fault.
func congested(queueing time.Duration, passed bool) bool { return !passed || queueing >= slowLatency }

// lastFault returns the latest time at which a fault stopped packets between two peers.
func (s *Sim) lastFault(p, q *Peer) time.Duration {
	if s.isCut(p, q) {
		return s.now
	}
	out, back := s.route(p, q), s.route(q, p)
	return max(p.disturbedAt, q.disturbedAt, out.disturbedAt, back.disturbedAt)
}

// workingSince returns since when two peers have had a direct link with a path.
func workingSince(p, q *Peer) (since time.Duration, working bool) {
	for _, e := range p.ends {
		if e.open && e.other.owner == q && e.other.listening() && e.hasPath() {
			return max(e.pathAt, e.other.pathAt), true
		}
	}
	return 0, false
}

// cutOffSince reports whether a fault has kept packets from passing between two
// peers at any moment since a time.
func (s *Sim) cutOffSince(p, q *Peer, then time.Duration) bool {
	fault := s.lastFault(p, q)
	until := fault + relinking
	if since, working := workingSince(p, q); working {
		until = min(until, max(fault, since)+catchingUp)
	}
	return until > then
}

// unlistedSince reports whether p has been out of the directory at any moment since a time.
func (p *Peer) unlistedSince(then time.Duration) bool {
	return !p.listed() || p.readmittedAt+catchingUp > then
}

// hiddenSince reports whether an outage of the directory could have kept p from
// learning that q holds a zone, at any moment since a time.
func (s *Sim) hiddenSince(p, q *Peer, z zone.Index, then time.Duration) bool {
	since, working := workingSince(p, q)
	if working && since+catchingUp <= then && q.isMember(z) {
		return false // q has said so itself
	}
	return p.unlistedSince(then) || q.unlistedSince(then) || max(p.stalledUntil, q.stalledUntil) >= then
}

// syncTimedOut notes that p has gone on without the answers of a zone's other holders.
func (p *Peer) syncTimedOut(z *state.Zone) {
	for _, q := range p.sim.peers {
		if q != p && q.isRunning() && q.st.Held(z.Index) != nil && !z.HasAnswer(q.ID) {
			p.sim.timedOut(p, q)
		}
	}
}

// timedOut notes that p has given up on hearing from q. That separates them as
// a fault does, if a fault or the network is to blame.
func (s *Sim) timedOut(p, q *Peer) {
	blameless := s.unreliable(p, q) || s.cutOffSince(p, q, s.now) || p.unlistedSince(s.now) || q.unlistedSince(s.now)
	if blameless || p.atLinkLimit() || q.atLinkLimit() {
		s.route(p, q).disturbedAt = s.now
	}
}

func (p *Peer) atLinkLimit() bool { return len(p.ends) >= p.Session.Settings().Node.MaxLinks }
