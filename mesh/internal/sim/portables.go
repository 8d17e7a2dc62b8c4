package sim

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// This file demands that a portable has one holder along a history, and one live copy in what is confirmed.

// holderSilence is the least for which a host may take a portable from its holder.
const holderSilence = time.Second

func holderOf(r *entity.Record) peer.ID {
	if r == nil || r.Portable == nil {
		return peer.ID{}
	}
	return r.Portable.Holder
}

// checkHolder judges a record that p has written over another. Only its holder lets a portable go, for as long as the host hears it.
func (p *Peer) checkHolder(z zone.Index, before, after *entity.Record, in entity.InputID) {
	was, is := holderOf(before), holderOf(after)
	hasCrossed := after.Portable.Hops() > 0
	if before != nil {
		hasCrossed = before.Portable.Hops() != after.Portable.Hops()
	}
	if was == is || hasCrossed {
		return
	}
	isSender := func(id peer.ID) bool { return in == entity.InputFrom(id, in.Seq) }
	holder := p.st.Peers.Get(was)
	isHeard := holder != nil && !holder.Suspected && holder.IsMember(z) && p.st.Silence(holder) < holderSilence
	isTakenFromHost := was == p.ID && !is.IsZero()
	switch {
	case !is.IsZero() && !isSender(is):
		p.sim.violate("%s gave %q to a peer who hadn't grabbed it", p.Name(), after.ID)
	case !isSender(was) && (isHeard || isTakenFromHost):
		p.sim.violate("%s took %q from %s, who was still holding it", p.Name(), after.ID, p.sim.byID[was].Name())
	}
}

// departureKey names one of a portable's crossings. Rival hosts may each begin it, from their own state.
type departureKey struct {
	entityKey
	crossing uint32
}

func (p *Peer) departureKey(passage *entity.Record) departureKey {
	return departureKey{entityKey{p.roomKey(), passage.ID}, (passage.Portable.Hops() + 1) / 2}
}

// noteDeparture remembers which commit p has made a stub of.
func (p *Peer) noteDeparture(z zone.Index, stub *entity.Record) {
	if left := p.holdings.current(p.historyOf(z, stub)); left != nil {
		key := p.departureKey(stub)
		p.sim.departures[key] = append(p.sim.departures[key], left)
	}
}

// departureOf returns the commit whose state a passage should have. Receipts tell rivals apart.
func (p *Peer) departureOf(passage *entity.Record) *commit {
	rivals := p.sim.departures[p.departureKey(passage)]
	for i, c := range slices.Backward(rivals) {
		if i == 0 || slices.Equal(c.record.Receipts, passage.Receipts) {
			return c
		}
	}
	return nil
}

// checkCopies is for the portables that the entries up to a book's newly confirmed one have written.
func (s *Sim) checkCopies(b *book, since *entry) {
	if !b.world.HasPortables() {
		return
	}
	for _, e := range b.confirmed.branch(since) {
		for _, id := range travellersIn(e) {
			if copies := s.countCopies(b, id); copies != 1 && !s.Audit().IsExempt {
				s.violate("%q has %d live copies in what is confirmed", id, copies)
			}
		}
	}
}

// travellersIn returns the portables that an entry has sent, taken, or ended a journey of.
func travellersIn(e *entry) (ids []string) {
	for _, r := range e.Written {
		if r.Portable.Hops() > 0 && (r.Birth == nil || r.Birth.Expires == 0) {
			ids = append(ids, r.ID)
		}
	}
	if e.parent == nil {
		return ids
	}
	for _, escrow := range e.parent.Escrows {
		next, r := e.Escrow(escrow.ID), e.Get(escrow.Source)
		if escrow.IsJourney() && (next == nil || !next.IsOpen()) && r != nil && (r.Birth == nil || r.Birth.Expires == 0) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// countCopies counts a journey as one until its target has the portable. A tombstone counts too, as what became of it.
func (s *Sim) countCopies(in *book, id string) (copies int) {
	for _, b := range s.books {
		r := b.confirmed.Get(id)
		isCarrying := func(e ledger.Escrow) bool { return e.IsJourney() && e.Source == id && !s.isTaken(b, e) }
		switch {
		case b.key.game != in.key.game || b.key.room != in.key.room || r == nil:
		case !r.Portable.HasLeft() || slices.ContainsFunc(b.confirmed.Escrows, isCarrying):
			copies++
		}
	}
	return copies
}

// hasArrived reports whether a journey's target has confirmed that, or a later part of the portable's travels.
func hasArrived(source, target *book, e ledger.Escrow) bool {
	stub, there := source.confirmed.Get(e.Source), target.confirmed.Get(e.Source)
	return stub != nil && there != nil && there.Portable.Hops() > stub.Portable.Hops()
}

// goodsIn returns those of an open escrow.
func (s *Sim) goodsIn(b *book, e ledger.Escrow) Goods {
	if !e.IsJourney() {
		return s.rule.InParcel(e.Parcel)
	}
	stub := b.confirmed.Get(e.Source)
	if stub == nil || !b.define(stub).Class.Confirmed {
		return nil
	}
	return s.rule.InEntity(b.define(stub), stub)
}

// isHop reports whether an entry has a portable leave or arrive.
func (e *entry) isHop() bool {
	return slices.ContainsFunc(e.Written, func(r *entity.Record) bool {
		was := e.parent.Get(r.ID)
		return r.Portable.Hops() > 0 && (was == nil || was.Portable.Hops() != r.Portable.Hops())
	})
}
