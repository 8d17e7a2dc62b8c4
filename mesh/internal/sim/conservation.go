package sim

import (
	"maps"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
)

// This file demands that, in what is confirmed, each of a game's items is in exactly one place.
// An escrow is such a place until its target has taken the parcel.

// Goods counts items by the game's names for them.
type Goods map[string]int

func (g Goods) add(other Goods, sign int) {
	for name, count := range other {
		g[name] += sign * count
	}
}

// Rule says what is where.
type Rule struct {
	InEntity func(*entity.Def, *entity.Record) Goods
	InParcel func(parcel string) Goods
}

// Audit is what has become of the confirmed entities.
type Audit struct {
	// Inputs and Transfers count those that were confirmed.
	Inputs, Transfers int
	// Crossings counts the borders that portables have crossed.
	Crossings int
	// Duplicated and Destroyed are the most items that there have been too many, and too few.
	Duplicated, Destroyed int
	// IsExempt says that a fault has really lost something confirmed, so that the counts end there.
	IsExempt bool
}

func (a *Audit) count(e *entry) {
	if e.input.Seq != 0 {
		a.Inputs++
	}
	for _, arrival := range e.Arrivals {
		switch {
		case arrival.Refused || e.parent.Arrival(arrival.ID) != nil || len(e.Written) == 0:
		case e.isHop():
			a.Crossings++
		default:
			a.Transfers++
		}
	}
}

// Audit returns the figures so far.
func (s *Sim) Audit() Audit {
	audit := s.audit
	for _, b := range s.books {
		audit.IsExempt = audit.IsExempt || s.hasGoneWithItsHolders(b)
	}
	return audit
}

// Conserve has a rule checked from now on.
func (s *Sim) Conserve(rule Rule) {
	s.rule = &rule
	for _, b := range s.books {
		b.held = nil
	}
	s.balance = s.countGoods()
}

// keepingBalance makes a change that brings items from outside the simulation.
func (s *Sim) keepingBalance(change func()) {
	if s.rule == nil {
		change()
		return
	}
	s.balance.add(s.countGoods(), -1)
	change()
	s.balance.add(s.countGoods(), 1)
}

// countGoods returns how many there are beyond the world's defaults.
func (s *Sim) countGoods() Goods {
	total := Goods{}
	for _, b := range s.books {
		total.add(s.heldIn(b), 1)
		for _, e := range b.confirmed.Escrows {
			if e.IsOpen() && !s.isTaken(b, e) {
				total.add(s.goodsIn(b, e), 1)
			}
		}
	}
	return total
}

func (s *Sim) heldIn(b *book) Goods {
	if b.held != nil {
		return b.held
	}
	b.held = Goods{}
	for _, r := range b.confirmed.Records {
		if s.surplus[r] == nil {
			s.surplus[r] = s.surplusOf(b, r)
		}
		b.held.add(s.surplus[r], 1)
	}
	return b.held
}

func (s *Sim) surplusOf(b *book, r *entity.Record) Goods {
	surplus := Goods{}
	d := b.define(r)
	if !d.Class.Confirmed {
		return surplus // it is only passing through the ledger
	}
	if d == b.world.Entity(r.ID) && b.world.Index(d.Zone) == b.zone || entity.IsOfPlayer(r.ID) {
		surplus.add(s.rule.InEntity(d, nil), -1)
	}
	if !r.Gone {
		surplus.add(s.rule.InEntity(d, r), 1)
	}
	maps.DeleteFunc(surplus, func(_ string, count int) bool { return count == 0 })
	return surplus
}

func (s *Sim) isTaken(source *book, e ledger.Escrow) bool {
	key := bookKey{source.key.game, source.key.room, e.Zone}
	switch {
	case source.world.Players().OwnStore && entity.IsOfPlayer(e.Target):
		key.room, key.zone = "", e.Target
	case source.key.room == "" && source.world.IsPlayerZone(source.world.Index(e.Zone)):
		key = source.key
	case e.Room != "":
		key.room = e.Room
	case source.world.IsPlayerZone(source.world.Index(e.Zone)):
		key.room = signaling.NormalRoom(source.visit.room)
	}
	target := s.books[key]
	if target == nil {
		return false
	}
	if e.IsJourney() {
		return hasArrived(source, target, e)
	}
	arrival := target.confirmed.Arrival(e.ID)
	return arrival != nil && !arrival.Refused
}

// checkBalance reports each new record of items too many, or too few.
func (s *Sim) checkBalance() {
	if s.rule == nil || s.audit.IsExempt {
		return
	}
	difference := s.countGoods()
	difference.add(s.balance, -1)
	maps.DeleteFunc(difference, func(_ string, count int) bool { return count == 0 })
	var duplicated, destroyed int
	for _, count := range difference {
		duplicated += max(count, 0)
		destroyed += max(-count, 0)
	}
	if duplicated > s.audit.Duplicated || destroyed > s.audit.Destroyed {
		s.audit = s.Audit()
		if s.audit.IsExempt {
			return
		}
		name := slices.Sorted(maps.Keys(difference))[0]
		s.violate("%d items are duplicated and %d destroyed in what is confirmed, such as %q (%+d)", duplicated, destroyed, name, difference[name])
	}
	s.audit.Duplicated, s.audit.Destroyed = max(s.audit.Duplicated, duplicated), max(s.audit.Destroyed, destroyed)
}
