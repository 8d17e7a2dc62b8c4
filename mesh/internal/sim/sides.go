package sim

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/zone"
)

// This file works out, from the injected faults alone, when a host is on the
// lesser side of a zone. What it writes then must not displace what the main side
// holds. Where the faults leave that unclear, nothing is demanded.

const (
	// mateAfter is how long two members must have had a working link for each to
	// count towards the other's majority.
	mateAfter = 2 * time.Second
	// giveUpAfter is how long a fellow must be unlisted to be taken for dead.
	giveUpAfter = 20 * time.Second
	// clockTolerance is how far two hosts' clocks may differ before a skewed
	// signaler is to blame for the order of their commits.
	clockTolerance = 300 * time.Millisecond
)

// visit is a peer's stay in one zone.
type visit struct {
	enteredAt time.Duration
	// afterRestart says that the signaler was down then, or had just come back.
	afterRestart bool
	// listedAt is when each peer had last been listed, by then.
	listedAt map[*Peer]time.Duration
	// mates are the other members, each with the time since when it has been in touch.
	mates map[*Peer]time.Duration
	// acquaintances are all who have been linked members, in a zone with a ledger.
	acquaintances map[*Peer]bool
	// outvotedBy are the mates from whom a fault has cut it off, with fewer on its side.
	outvotedBy []*Peer
	outvotedAt time.Duration
}

// isCut reports whether a fault stops packets between two peers at this moment.
func (s *Sim) isCut(p, q *Peer) bool {
	return s.route(p, q).cut || s.route(q, p).cut || p.paused || q.paused || p.offline() || q.offline()
}

// isApart reports whether not even a tunnel could join two peers.
func (s *Sim) isApart(p, q *Peer) bool {
	canCarry := func(via *Peer) bool {
		return via != p && via != q && via.isRunning() && !s.isCut(p, via) && !s.isCut(via, q)
	}
	return s.isCut(p, q) && !slices.ContainsFunc(s.peers, canCarry)
}

func (p *Peer) entered(z zone.Index) {
	s := p.sim
	p.visits[z] = &visit{
		enteredAt:     s.now,
		afterRestart:  s.directory == nil || s.directory.Uptime(s.Now()+s.skew) < signaling.ReturnTime/2,
		listedAt:      map[*Peer]time.Duration{},
		mates:         map[*Peer]time.Duration{},
		acquaintances: map[*Peer]bool{},
	}
	if len(s.written) > 0 {
		// It matters only for those who hold a commit by now.
		for _, q := range s.peers {
			p.visits[z].listedAt[q] = q.listedAt
		}
	}
	key := zoneKey{p.roomKey(), z}
	isOpenElsewhere := func(q *Peer) bool { return q != p && q.isRunning() && q.st.Open(z) != nil }
	if s.rooted[key] && !slices.ContainsFunc(s.peers, isOpenElsewhere) {
		delete(s.rooted, key)
	}
}

// auditSide notes who is with p in a zone, and whether a fault has left it in a minority.
func (p *Peer) auditSide(z zone.Index) {
	s, v := p.sim, p.visits[z]
	var lost []*Peer
	withIt := 1
	for _, q := range s.peers {
		since, isMate := v.mates[q]
		switch _, isLinked := workingSince(p, q); {
		case q == p:
		case !q.isRunning() || !q.isMember(z) || q.roomKey() != p.roomKey():
			delete(v.mates, q)
		case s.isApart(p, q):
			if isMate && s.now >= since+mateAfter {
				lost = append(lost, q)
			}
			delete(v.mates, q)
		case !isLinked || s.cutOffSince(p, q, s.now) || !p.hasMember(q, z):
			withIt++
			delete(v.mates, q)
		default:
			withIt++
			if !isMate {
				v.mates[q] = s.now
			}
		}
	}
	if len(v.outvotedBy) == 0 {
		v.outvotedBy, v.outvotedAt = lost, s.now
	}
	stillCut := 0
	for _, q := range v.outvotedBy {
		if s.isApart(p, q) {
			stillCut++
		}
	}
	isOutvoted := stillCut > withIt || stillCut == withIt && p.offline()
	// Once the fault has ended, it stays outvoted for as long as it knows that itself.
	if !isOutvoted && (v.outvotedAt == s.now || p.st.Zones.Get(z).Firm) {
		v.outvotedBy = nil
	}
}

func (p *Peer) hasMember(q *Peer, z zone.Index) bool {
	link := p.st.Peers.Get(q.ID)
	return link != nil && link.IsMember(z)
}

// isOutvotedBy reports whether p has every reason to know that q may be playing on without it.
func (p *Peer) isOutvotedBy(q *Peer, z zone.Index) bool {
	v := p.visits[z]
	if v == nil || !q.isRunning() || !slices.Contains(v.outvotedBy, q) {
		return false
	}
	mayHaveGivenUp := p.sim.now >= v.outvotedAt+giveUpAfter-time.Second && (q.unlistedSince(v.outvotedAt) || !q.isMember(z))
	return !mayHaveGivenUp
}

// shouldAwait reports whether p is so new to a zone that it must allow for a
// holder whom the directory has lately lost, or whom it can't reach.
func (p *Peer) shouldAwait(holder *Peer, z zone.Index, h *history, c *commit) bool {
	v := p.visits[z]
	isLeaving := !holder.isRunning() || holder.st.Closing // and takes its caches with it
	if p.sim.now >= v.enteredAt+signaling.ReturnTime || isLeaving {
		return false
	}
	const registering = 3 * time.Second
	listedAt := v.listedAt[holder]
	wasListedLately := listedAt > v.enteredAt-signaling.ReturnTime/2
	wasListedHere := holder.holdings.hasHad(h, c, listedAt-registering)
	return wasListedHere && (v.afterRestart || wasListedLately)
}

// outranks reports whether c was written with all that it takes to beat a commit
// of a lesser side, by its writer's own account.
func (c *commit) outranks(other *commit) bool {
	if c.writer == nil || stamps.IsProvisional(c.record.Stamp) || c.root < other.root {
		return false
	}
	followsClock := c.parent == nil || c.record.Stamp.Counter != c.parent.record.Stamp.Counter+1
	clocksAgree := (c.clockError - other.clockError).Abs() < clockTolerance
	return stamps.IsProvisional(other.record.Stamp) || followsClock && clocksAgree
}

// mustYield says why a host that can't reach a commit may still not displace it
// with next, or returns "".
func (s *Sim) mustYield(host *Peer, z zone.Index, h *history, c, next *commit) string {
	if next.isUnrooted && stamps.IsRooted(c.record.Stamp) {
		return "no store that roots the room had answered"
	}
	if !c.outranks(next) || c.isExcusedForAnotherThan(host) {
		return ""
	}
	for _, holder := range s.peers {
		switch {
		case holder == host || !holder.holdings.has(h, c):
		case host.isOutvotedBy(holder, z):
			return "it was cut off from the main side"
		case host.shouldAwait(holder, z, h, c):
			return "it had only just entered"
		}
	}
	return ""
}

// isOnLesserSide reports whether a host is outvoted in a zone, or may be missing a holder.
func (p *Peer) isOnLesserSide(z zone.Index, h *history, c *commit) bool {
	return slices.ContainsFunc(p.sim.peers, func(holder *Peer) bool {
		return holder != p && holder.holdings.has(h, c) && (p.isOutvotedBy(holder, z) || p.shouldAwait(holder, z, h, c))
	})
}

// checkRelease demands that a host on the lesser side doesn't take the others for gone.
func (p *Peer) checkRelease(z zone.Index, before, after *entity.Record) {
	for _, id := range before.Tied {
		q := p.sim.byID[id]
		if q != nil && !slices.Contains(after.Tied, id) && p.isOutvotedBy(q, z) && q.hasStayedSince(z, p.visits[z].outvotedAt) {
			p.sim.violate("%s ran Left on %q for %s, who is on the main side", p.Name(), after.ID, q.Name())
		}
	}
}

// hasStayedSince reports whether p has been in a zone without a break since a time.
func (p *Peer) hasStayedSince(z zone.Index, then time.Duration) bool {
	return p.isMember(z) && p.visits[z].enteredAt <= then
}
