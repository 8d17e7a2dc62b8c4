package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// This file demands that what is confirmed lasts: each confirmed entry of a ledger is built on all that were before.
//
// Where one store has confirmed both, nothing excuses a breach. Otherwise it is excused if each peer
// that held the losing side's changes has gone, or was out of the signaler's reach for long enough to be taken for dead.

// bookKey names a ledger. A private one has no room, and its entity's ID for a zone.
type bookKey struct{ game, room, zone string }

// book is the tree of a ledger's entries.
type book struct {
	key   bookKey
	world *world.World
	zone  zone.Index
	// visit is the level on which it was last opened.
	visit   roomKey
	entries map[entity.Stamp]*entry
	// confirmed is the one that all peers will come to hold.
	confirmed *entry
	byInput   map[entity.InputID][]*entry
	refused   map[entity.InputID]*Peer // by sender
	// escrowedAt is when each escrow was made.
	escrowedAt map[uint64]time.Duration
	// held is what the confirmed records hold beyond the world's defaults, or nil until that has been counted.
	held Goods
}

type entry struct {
	*ledger.Snapshot
	parent *entry
	depth  int
	// writer is nil for the empty ledger, and for one that a store had before the simulation began.
	writer      *Peer
	input       entity.InputID
	at          time.Duration
	isConfirmed bool
	confirmedBy *Peer
	store       *watchedStore // that took it
	// isJudged says that it has been lost, and its loss judged.
	isJudged bool
}

func (e *entry) descendsFrom(ancestor *entry) bool {
	for e.depth > ancestor.depth {
		e = e.parent
	}
	return e == ancestor
}

func (b *book) define(r *entity.Record) *entity.Def {
	if d := b.world.Entity(r.ID); d != nil {
		return d
	}
	return &entity.Def{ID: r.ID, Class: b.world.Class(r.Birth.Class), Zone: b.world.Zone(b.zone).Name, Pos: r.Birth.Pos}
}

func (p *Peer) bookKey(z zone.Index) bookKey {
	room := p.st.Room()
	if p.st.IsPrivate(z) {
		return bookKey{game: room.Game, zone: p.st.OwnEntity()}
	}
	return bookKey{room.Game, p.st.Whereabouts(z), p.st.World.Zone(z).Name}
}

func (p *Peer) book(z zone.Index) *book {
	key := p.bookKey(z)
	b := p.sim.books[key]
	if b == nil || !p.reopen(b) {
		empty := &entry{Snapshot: &ledger.Snapshot{}, isConfirmed: true}
		b = &book{
			key: key, world: p.st.World, zone: z, visit: p.roomKey(),
			entries:    map[entity.Stamp]*entry{{}: empty},
			confirmed:  empty,
			byInput:    map[entity.InputID][]*entry{},
			refused:    map[entity.InputID]*Peer{},
			escrowedAt: map[uint64]time.Duration{},
		}
		p.sim.books[key] = b
	}
	return b
}

func (p *Peer) entryAdded(e state.EntryAdded) {
	s, b := p.sim, p.book(e.Zone)
	parent := b.entries[e.Base.Stamp]
	if parent == nil || b.entries[e.Entry.Stamp] != nil {
		s.violate("%s added an entry to the ledger of %q on one that no host wrote, or under a stamp that was taken", p.Name(), b.key.zone)
		return
	}
	if p.receiving && len(e.Entry.Written) > 0 {
		s.violate("%s wrote %q while taking a message, not in Update", p.Name(), e.Entry.Written[0].ID)
	}
	added := &entry{Snapshot: e.Entry, parent: parent, depth: parent.depth + 1, writer: p, input: e.Input, at: s.now}
	b.entries[e.Entry.Stamp] = added
	for _, escrow := range e.Entry.Escrows {
		if e.Base.Escrow(escrow.ID) == nil {
			b.escrowedAt[escrow.ID] = s.now
		}
	}
	for _, r := range e.Entry.Written {
		if b.define(r).Class.Confirmed {
			p.checkHolder(e.Zone, e.Base.Get(r.ID), r, e.Input)
		} else if r.Portable.HasLeft() {
			p.noteDeparture(e.Zone, r)
		}
	}
	if e.Input == (entity.InputID{}) {
		return
	}
	if slices.ContainsFunc(b.byInput[e.Input], added.descendsFrom) {
		s.violate("%s applied an input to %q that is in the ledger's history already", p.Name(), e.Entry.Written[0].ID)
	}
	b.byInput[e.Input] = append(b.byInput[e.Input], added)
}

// ledgerConfirmed checks a snapshot that p has come to hold as confirmed.
func (p *Peer) ledgerConfirmed(e state.LedgerConfirmed) {
	s, b := p.sim, p.book(e.Zone)
	known := b.entries[e.Snapshot.Stamp]
	isUnknown := known == nil || (known.writer == nil && known.Version != e.Snapshot.Version)
	switch {
	case e.Snapshot.Stamp.Counter == 0 && len(e.Snapshot.Records) == 0:
		s.adoptEmptySave(b)
	case e.Snapshot.Stored && isUnknown:
		s.adoptSave(b, e.Snapshot)
	case known == nil:
		s.violate("%s holds a ledger of %q that no host wrote", p.Name(), b.key.zone)
	case !s.hasSameRecords(known.Snapshot, e.Snapshot):
		s.violate("%s holds a ledger of %q that differs from the one written under its stamp", p.Name(), b.key.zone)
	case !known.isConfirmed && (!e.IsOwn || known.Stored):
		s.violate("%s takes an entry of the ledger of %q for confirmed, which neither a host nor a store has done", p.Name(), b.key.zone)
	default:
		p.confirmEntry(b, known)
	}
}

// hasSameRecords allows for a store that has forgotten what has expired.
func (s *Sim) hasSameRecords(written, held *ledger.Snapshot) bool {
	isMissing := func(r *entity.Record) bool {
		other := held.Get(r.ID)
		return other != r && (other == nil || !sameRecord(r, other)) && !r.Expired(s.Now()+s.skew+time.Second)
	}
	return written.Version == held.Version && len(written.Records) == len(held.Records) || !slices.ContainsFunc(written.Records, isMissing)
}

// adoptSave takes a store's word for a ledger from outside the simulation. No host could have known of it.
func (s *Sim) adoptSave(b *book, saved *ledger.Snapshot) {
	root := &entry{Snapshot: saved, at: s.now, isConfirmed: true}
	b.entries[saved.Stamp] = root
	if saved.Compare(b.confirmed.Version) <= 0 {
		return
	}
	s.audit.IsExempt = s.audit.IsExempt || b.confirmed.writer != nil
	s.keepingBalance(func() { b.confirmed, b.held = root, nil })
}

// adoptEmptySave takes a store's word that an earlier room left a zone as the map has it.
func (s *Sim) adoptEmptySave(b *book) {
	if !b.confirmed.Stored {
		s.audit.IsExempt = s.audit.IsExempt || b.confirmed.Change != 0
		b.confirmed, b.held = b.entries[entity.Stamp{}], nil
	}
}

// confirmEntry judges an entry that p, or its store, is the first to confirm.
func (p *Peer) confirmEntry(b *book, e *entry) {
	s := p.sim
	if e.isConfirmed {
		return
	}
	wins := e.Compare(b.confirmed.Version) > 0
	switch {
	case e.descendsFrom(b.confirmed):
	case e.store != nil && b.confirmed.store != nil && e.store.isSameAs(b.confirmed.store):
		s.violate("%s's store confirmed two histories of the ledger of %q", p.Name(), b.key.zone)
	case s.hasGoneWithItsHolders(b):
		wins, s.audit.IsExempt = true, true
	case wins:
		s.checkLoss(p, b, b.confirmed, e)
	default:
		s.checkLoss(p, b, e, b.confirmed)
	}
	for fresh := e; !fresh.isConfirmed; fresh = fresh.parent {
		fresh.isConfirmed, fresh.confirmedBy, fresh.store = true, p, e.store
		s.audit.count(fresh)
		if sender := b.refused[fresh.input]; sender != nil && !s.mayHaveTurnedAway(sender, fresh) {
			s.violate("%s confirmed an input to %q that its sender was told was refused", p.Name(), fresh.Written[0].ID)
		}
	}
	if wins {
		last := b.confirmed
		b.confirmed, b.held = e, nil
		s.checkBalance()
		s.checkCopies(b, last)
	}
}

// mayHaveTurnedAway is true if a sender had lost the entry's writer, who may still have got the input afterwards.
func (s *Sim) mayHaveTurnedAway(sender *Peer, e *entry) bool {
	return s.audit.IsExempt || sender.refusedAt[e.input] <= e.at && s.cutOffSince(sender, e.writer, e.at-entity.InputLife)
}

// branch returns the entries that lead to e and not to another, oldest first.
func (e *entry) branch(other *entry) (entries []*entry) {
	for ; e != nil && !other.descendsFrom(e); e = e.parent {
		entries = append(entries, e)
	}
	slices.Reverse(entries)
	return entries
}

// isChange reports whether an entry does more than change the voters.
func (e *entry) isChange() bool {
	if e.parent == nil {
		return e.Stored
	}
	hasOtherEscrows := !slices.Equal(e.Escrows, e.parent.Escrows)
	hasUnstoredChange := e.Change != e.parent.Change && !e.Stored
	hasNewArrival := slices.ContainsFunc(e.Arrivals, func(a ledger.Arrival) bool { return e.parent.Arrival(a.ID) == nil })
	return len(e.Written) > 0 || hasOtherEscrows || hasUnstoredChange || hasNewArrival
}

// checkLoss is for two confirmed entries, of which neither was built on the other.
func (s *Sim) checkLoss(confirmer *Peer, b *book, loser, winner *entry) {
	lostBranch, wonBranch := loser.branch(winner), winner.branch(loser)
	i := slices.IndexFunc(lostBranch, (*entry).isChange)
	if i < 0 || lostBranch[i].isJudged {
		return
	}
	lost := lostBranch[i]
	lost.isJudged = true
	if len(wonBranch) == 0 || wonBranch[0].writer == nil {
		s.audit.IsExempt = true // it was played without a save that has come since
		return
	}
	first := wonBranch[0]
	host := cmp.Or(first.confirmedBy, confirmer)
	for _, holder := range s.peers {
		if holder.holdsEntry(b, lost) && !holder.wasUnknownHeir(holder.zoneOf(b), first.at) && !holder.mayBeTakenForDead(host, host.zoneOf(b), min(first.at, lost.at)) {
			s.violate("%s's entry of %v in the ledger of %q displaces the one of %v, which was confirmed, and which %s holds",
				host.Name(), first.at, b.key.zone, lost.at, holder.Name())
			return
		}
	}
	s.audit.IsExempt = true
}

// hasGoneWithItsHolders reports whether no store and no running peer has a ledger's last change.
func (s *Sim) hasGoneWithItsHolders(b *book) bool {
	last := b.confirmed
	for last.parent != nil && !last.isChange() {
		last = last.parent
	}
	isHeld := slices.ContainsFunc(s.peers, func(p *Peer) bool { return p.holdsEntry(b, last) })
	return last.isChange() && !b.confirmed.Stored && !isHeld && !s.isLeftBehind(b)
}

// holdsEntry reports whether p is running, and has an entry or one that was built on it.
func (p *Peer) holdsEntry(b *book, e *entry) bool {
	z := p.zoneOf(b)
	if !p.isRunning() || p.st.Closing || p.bookKey(z) != b.key {
		return false
	}
	held := p.st.Held(z)
	if held == nil {
		return false
	}
	tip := b.entries[held.Ledger.Tip().Stamp]
	return tip != nil && tip.descendsFrom(e)
}

// absence is a time in which a running signaler didn't list a peer.
type absence struct{ from, until time.Duration }

// isRegistered is listed, for a peer that has also had its welcome.
func (p *Peer) isRegistered() bool { return p.listed() && p.st.Signaler.Connected }

func (p *Peer) auditAbsence() {
	now := p.sim.now
	for z, registeredAt := range p.inherited {
		if registeredAt == 0 && p.isRegistered() {
			p.inherited[z] = now
		}
	}
	if p.isRegistered() || p.sim.directory == nil {
		p.isAbsent = false
		return
	}
	if !p.isAbsent {
		p.isAbsent, p.absences = true, append(p.absences, absence{from: now})
	}
	p.absences[len(p.absences)-1].until = now
}

// wasUnknownHeir reports whether p has a zone only from a peer that quit, and had yet to be listed for it at a time.
// All who had held it were gone by then.
func (p *Peer) wasUnknownHeir(z zone.Index, then time.Duration) bool {
	registeredAt, isHeir := p.inherited[z]
	return isHeir && (registeredAt == 0 || then < registeredAt+catchingUp)
}

// auditAcquaintance notes with whom p has had a link in a zone.
func (p *Peer) auditAcquaintance(z zone.Index) {
	for _, q := range p.st.Members(z) {
		p.visits[z].acquaintances[p.sim.byID[q.ID]] = true
	}
}

// mayBeTakenForDead reports whether p has been out of the directory, since a time, for as long as a host waits.
// One that has never met p in the zone waits only for a cut socket to be back.
func (p *Peer) mayBeTakenForDead(host *Peer, z zone.Index, since time.Duration) bool {
	const slack = time.Second
	wait := signaling.ReturnTime
	if v := host.visits[z]; v != nil && v.acquaintances[p] {
		wait = giveUpAfter
	}
	return slices.ContainsFunc(p.absences, func(a absence) bool { return a.until >= since-slack && a.until-a.from >= wait-slack })
}

// bookOf returns the ledger that has had an input of p's, or whose entity that is for; otherwise nil.
func (p *Peer) bookOf(id string, in entity.InputID) *book {
	if d := p.st.World.Entity(id); d != nil && d.Class.Confirmed && !d.Portable {
		return p.book(p.st.World.Index(d.Zone))
	}
	var found *book
	for _, b := range p.sim.books {
		if slices.ContainsFunc(b.byInput[in], func(e *entry) bool { return e.isConfirmed }) {
			return b
		}
		if len(b.byInput[in]) > 0 && (found == nil || b.zone < found.zone) {
			found = b
		}
	}
	return found
}

// checkConfirmedResult checks the result of an input to a Confirmed entity.
func (p *Peer) checkConfirmedResult(b *book, in entity.InputID, result state.InputEnded) {
	i := slices.IndexFunc(b.byInput[in], func(e *entry) bool { return e.isConfirmed })
	switch {
	case result.Status == wire.Applied && i < 0:
		p.sim.violate("%s was told that %s on %q was applied, before it was confirmed", p.Name(), result.Input, result.Entity)
	case result.Status == wire.Refused && i >= 0 && !p.sim.audit.IsExempt:
		p.sim.violate("%s was told that %s on %q was refused, but it is confirmed", p.Name(), result.Input, result.Entity)
	case result.Status == wire.Refused:
		b.refused[in], p.refusedAt[in] = p, p.sim.now
	}
}
