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
// A commit is exempt only if a fault could really have lost it. That is so when
//   - a host was at work in its zone without it, and a fault had separated that
//     host from every peer and store that held it; or
//   - every peer that held it has gone, and no store has it.

// storeFreshness is how old a load may be and still serve a takeover.
const storeFreshness = time.Second

// takeover is a peer's latest bid to host a zone.
type takeover struct {
	beganAt time.Duration
	// gaveUpAt is when it went on without every answer.
	gaveUpAt time.Duration
}

// appliedInput is one whose sender was told so.
type appliedInput struct {
	history *history
	id      entity.InputID
}

// withinReach reports whether host could have had a commit, for all that faults did.
func (s *Sim) withinReach(host *Peer, z zone.Index, h *history, c *commit) bool {
	bid := host.takeovers[z]
	since := max(bid.beganAt, c.at)
	for _, holder := range s.peers {
		// Another may have got it only after answering the host's pull.
		holds := holder == c.writer && holder.holdings.has(h, c) || holder.holdings.hasHad(h, c, bid.beganAt)
		switch {
		case !holds || !holder.isRunning():
		case holder == host:
			return true
		case s.cutOffSince(host, holder, since) || s.hiddenSince(host, holder, z, since):
		case bid.gaveUpAt >= since && s.unreliable(host, holder):
		default:
			return true
		}
	}
	return host.store.servesSince(bid.beganAt) && host.store.holdings.hasHad(h, c, bid.beganAt-storeFreshness-2*s.Network.Latency)
}

// demandedOf exempts the commits that a working host lacks and can't reach. It
// returns the newest that the host lacks without such an excuse, or nil.
func (s *Sim) demandedOf(host *Peer, z zone.Index, h *history, base *commit) (demanded *commit) {
	for c := range h.missedBy(base) {
		if c.exempt || c.record.Expired(s.Now()+s.skew+time.Second) {
			continue
		}
		if !s.withinReach(host, z, h, c) {
			c.exempt = true
		} else if demanded == nil {
			demanded = c
		}
	}
	return demanded
}

// checkSurvival judges a commit that p has written, before it is added to its history.
func (p *Peer) checkSurvival(z zone.Index, h *history, c *commit) {
	if c.parent == h.winner {
		return
	}
	h.forked = true
	if missed := p.sim.demandedOf(p, z, h, c.parent); missed != nil {
		p.sim.violate("%s overwrote a commit to %q that was there to be had, with no fault to excuse it (%s wrote it at %v)",
			p.Name(), h.id, missed.writer.Name(), missed.at)
	}
	c.exempt = !c.beats(h.winner)
}

// lacksDemanded says which commit a zone's working host should have and doesn't, or returns nil.
func (p *Peer) lacksDemanded(z zone.Index) (err error) {
	if !p.isWriting(z) {
		return nil
	}
	for _, h := range p.sim.written[zoneKey{p.roomKey(), z}] {
		if missed := p.sim.demandedOf(p, z, h, p.holdings.current(h)); missed != nil {
			err = fmt.Errorf("%s hosts without the commit to %q that %s wrote at %v", p.Name(), h.id, missed.writer.Name(), missed.at)
		}
	}
	return err
}

// isHeld reports whether any running peer or any store has a commit.
func (s *Sim) isHeld(h *history, c *commit) bool {
	return slices.ContainsFunc(s.peers, func(p *Peer) bool {
		return p.isRunning() && p.holdings.has(h, c) || p.store != nil && p.store.holdings.has(h, c)
	})
}

// mustSurvive reports whether the survival of a commit is demanded.
func (s *Sim) mustSurvive(h *history, c *commit) bool {
	return !c.exempt && (s.isHeld(h, c) || c.record.Expired(s.Now()))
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
