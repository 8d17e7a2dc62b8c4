package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/zone"
)

// This file demands that commits survive: the winning record of an entity must
// descend from each of them.
//
// A commit is exempt only if a fault has really lost it. That is so when
//   - a host wrote without it, a fault had separated that host from every peer and
//     store that held it, and that host wasn't on the lesser side;
//   - it was itself written without a greater one, for the same reason; or
//   - every peer that held it has gone, and no store has it.

// storeFreshness is how old a load may be and still serve a takeover.
const storeFreshness = time.Second

// appliedInput is one whose sender was told so.
type appliedInput struct {
	history *history
	id      entity.InputID
}

// withinReach reports whether host could have had a commit, for all that faults did.
func (s *Sim) withinReach(host *Peer, z zone.Index, h *history, c *commit) bool {
	beganAt := host.takeovers[z]
	since := max(beganAt, c.at)
	for _, holder := range s.peers {
		// Another may have got it only after answering the host's pull.
		holds := holder == c.writer && holder.holdings.has(h, c) || holder.holdings.hasHad(h, c, beganAt)
		switch {
		case !holds || !holder.isRunning() || holder.st.Closing:
		case holder == host:
			return true
		case s.cutOffSince(host, holder, since) || s.hiddenSince(host, holder, z, since):
		default:
			return true
		}
	}
	return host.store.servesSince(beganAt) && host.store.holdings.hasHad(h, c, beganAt-storeFreshness-2*s.Network.Latency)
}

// demandedOf excuses a working host from the commits that it lacks and can't
// reach. It returns the newest that it lacks without such an excuse, or nil.
func (s *Sim) demandedOf(host *Peer, z zone.Index, h *history, base *commit) (demanded *commit) {
	for c := range h.missedBy(base) {
		wasOnLesserSide, isExcused := c.excused[host]
		switch {
		case c.exempt, s.hasExpired(c), isExcused && !wasOnLesserSide:
		// No merge could bring a commit that the base beats. Whoever wrote the base has been judged.
		case isExcused || base.beats(c) || !s.withinReach(host, z, h, c):
			if c.excused == nil {
				c.excused = map[*Peer]bool{}
			}
			c.excused[host] = host.isOnLesserSide(z, h, c)
		case demanded == nil:
			demanded = c
		}
	}
	return demanded
}

func (s *Sim) hasExpired(c *commit) bool { return c.record.Expired(s.Now() + s.skew + time.Second) }

// checkSurvival judges a commit that p has written, before it is added to its history.
func (p *Peer) checkSurvival(z zone.Index, h *history, next *commit) {
	s := p.sim
	if next.parent == h.winner {
		return
	}
	h.forked = true
	if missed := s.demandedOf(p, z, h, next.parent); missed != nil {
		s.violate("%s overwrote a commit to %q that was there to be had, with no fault to excuse it (%s wrote it at %v)",
			p.Name(), h.id, missed.writerName(), missed.at)
	}
	if !next.beats(h.winner) {
		next.exempt = true
		if w := h.winner; w.writer != nil && w.writer.isOutvotedBy(p, z) && next.outranks(w) {
			s.violate("%s's commit to %q lost to that of %s, who was cut off from the main side", p.Name(), h.id, w.writer.Name())
		}
		return
	}
	for c := range h.missedBy(next.parent) {
		if why := s.mustYield(p, z, h, c, next); why != "" && !c.exempt && !s.hasExpired(c) {
			s.violate("%s displaced %s's commit to %q of %v, though %s", p.Name(), c.writerName(), h.id, c.at, why)
		}
		c.exempt = true
	}
}

func (c *commit) writerName() string {
	if c.writer == nil {
		return "a store"
	}
	return c.writer.Name()
}

// lacksDemanded says which commit a zone's working host should have and doesn't, or returns nil.
func (p *Peer) lacksDemanded(z zone.Index) (err error) {
	if !p.isWriting(z) {
		return nil
	}
	for _, h := range p.sim.written[zoneKey{p.roomKey(), z}] {
		if missed := p.sim.demandedOf(p, z, h, p.holdings.current(h)); missed != nil {
			err = fmt.Errorf("%s hosts without the commit to %q that %s wrote at %v", p.Name(), h.id, missed.writerName(), missed.at)
		}
	}
	return err
}

// isHeld reports whether any running peer or any store has a commit.
func (s *Sim) isHeld(h *history, c *commit) bool {
	return slices.ContainsFunc(s.peers, func(p *Peer) bool {
		return p.isRunning() && p.holdings.has(h, c) || p.store.hasAnywhere(h, c)
	})
}

// mustSurvive reports whether the survival of a commit is demanded.
func (s *Sim) mustSurvive(h *history, c *commit) bool {
	if !c.exempt && c.record.Expired(s.Now()) {
		return true // it lasted for as long as it was meant to
	}
	for host := range c.excused {
		if host.isRunning() && host.isWritingTo(h) && !host.holdings.has(h, c) {
			return false // it may yet be displaced
		}
	}
	return !c.exempt && s.isHeld(h, c)
}

// Survival returns how many inputs were reported applied, and how many of those are exempt.
func (s *Sim) Survival() (applied, exempt int) {
	for _, in := range s.applied {
		demanded := slices.ContainsFunc(in.history.byInput[in.id], func(c *commit) bool { return s.mustSurvive(in.history, c) })
		if !demanded {
			exempt++
		}
	}
	return len(s.applied), exempt
}

func (p *Peer) isWritingTo(h *history) bool { return p.isWriting(h.zone) }
