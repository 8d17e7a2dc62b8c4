package wire

import (
	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Entries is a run of a ledger's entries. Each is encoded against the snapshot before it:
//
//	a head, count x (name ID, bytes Edits as in a [Patch], and if those are empty, the record)
//
// A head is
//
//	version, uvarint Clock, uvarint Fence, uvarint Horizon, time At, uvarint NextBet,
//	flags (whether each of these follows: Voters, Escrows, Arrivals, Replies), and a list edit for each
type Entries []string

// EntriesAfter returns those that lead from a snapshot through the ones that follow it.
func EntriesAfter(base *ledger.Snapshot, tail []*ledger.Snapshot) (entries Entries) {
	for _, next := range tail {
		var w writer
		w.head(&base.Head, &next.Head)
		w.count(len(next.Written))
		for _, rec := range next.Written {
			w.change(base.Get(rec.ID), rec)
		}
		entries, base = append(entries, string(w)), next
	}
	return entries
}

func (w *writer) change(was, rec *entity.Record) {
	w.bytes(rec.ID)
	if was != nil {
		if edits, ok := Diff(was, rec); ok {
			w.bytes(edits)
			return
		}
	}
	w.bytes("")
	w.record(rec)
}

// Apply returns the snapshots that the entries make of a base.
func (entries Entries) Apply(base *ledger.Snapshot) (tail []*ledger.Snapshot, err error) {
	for _, entry := range entries {
		r := &reader{rest: []byte(entry)}
		head := r.head(&base.Head)
		var written []*entity.Record
		r.each(ledger.MaxWritten, func() { written = append(written, r.change(base)) })
		if r.err != nil {
			return nil, r.err
		}
		next := base.Next(head, written)
		if next.Sum != head.Sum || head.Stamp.Counter <= base.Stamp.Counter || head.Compare(base.Version) <= 0 {
			return nil, ErrMalformed
		}
		tail, base = append(tail, next), next
	}
	return tail, nil
}

func (r *reader) change(base *ledger.Snapshot) *entity.Record {
	p := Patch{ID: r.name(), Edits: r.bytes(entity.MaxRecord)}
	if p.Edits == "" {
		return r.record()
	}
	was := base.Get(p.ID)
	if was == nil {
		r.fail(ErrMalformed)
		return nil
	}
	rec, err := p.Apply(was)
	if err != nil {
		r.fail(err)
	}
	return rec
}

func (w *writer) head(base, h *ledger.Head) {
	w.version(h.Version)
	w.uvarint(h.Clock)
	w.uvarint(h.Fence)
	w.uvarint(h.Horizon)
	w.time(h.At)
	w.uvarint(h.NextBet)
	var lists writer
	hasVoters := voterList.diff(&lists, base.Voters, h.Voters)
	hasEscrows := escrowList.diff(&lists, base.Escrows, h.Escrows)
	hasArrivals := arrivalList.diff(&lists, base.Arrivals, h.Arrivals)
	hasReplies := replyList.diff(&lists, base.Replies, h.Replies)
	w.flags(hasVoters, hasEscrows, hasArrivals, hasReplies)
	*w = append(*w, lists...)
}

func (r *reader) head(base *ledger.Head) ledger.Head {
	h := *base
	h.Version, h.Clock, h.Fence = r.version(), r.uvarint(ledger.MaxCounter), r.uvarint(ledger.MaxCounter)
	h.Horizon, h.At, h.NextBet = r.uvarint(ledger.MaxCounter), r.time(), r.uvarint(ledger.MaxCounter)
	var hasVoters, hasEscrows, hasArrivals, hasReplies bool
	r.flags(&hasVoters, &hasEscrows, &hasArrivals, &hasReplies)
	if hasVoters {
		h.Voters = voterList.apply(r, base.Voters)
	}
	if hasEscrows {
		h.Escrows = escrowList.apply(r, base.Escrows)
	}
	if hasArrivals {
		h.Arrivals = arrivalList.apply(r, base.Arrivals)
	}
	if hasReplies {
		h.Replies = replyList.apply(r, base.Replies)
	}
	if h.Check() != nil {
		r.fail(ErrOversized)
	}
	return h
}

var voterList = list[peer.ID]{limit: ledger.MaxVoters, write: (*writer).peer, read: (*reader).peer}

// An escrow is
//
//	u64 ID, name Source, name Target, name Zone, text Room, bytes Parcel, uvarint MadeAt, uvarint SettledAt
//
// and its change is SettledAt, which empties the parcel.
var escrowList = list[ledger.Escrow]{
	limit: ledger.MaxEscrows,
	write: func(w *writer, e ledger.Escrow) {
		w.u64(e.ID)
		w.bytes(e.Source)
		w.bytes(e.Target)
		w.bytes(e.Zone)
		w.bytes(e.Room)
		w.bytes(e.Parcel)
		w.uvarint(e.MadeAt)
		w.uvarint(e.SettledAt)
	},
	read: func(r *reader) ledger.Escrow {
		return ledger.Escrow{
			ID: r.u64(), Source: r.name(), Target: r.name(), Zone: r.name(), Room: r.text(peer.MaxName),
			Parcel: r.bytes(entity.MaxArg), MadeAt: r.uvarint(ledger.MaxCounter), SettledAt: r.uvarint(ledger.MaxCounter),
		}
	},
	sameKey:     func(from, to ledger.Escrow) bool { return from.Settled(to.SettledAt) == to },
	writeChange: func(w *writer, _, to ledger.Escrow) { w.uvarint(to.SettledAt) },
	readChange:  func(r *reader, from ledger.Escrow) ledger.Escrow { return from.Settled(r.uvarint(ledger.MaxCounter)) },
}

// An arrival is
//
//	u64 ID, flags (Refused), uvarint Clock, time ReleasedAt
//
// and its change is the last two.
var arrivalList = list[ledger.Arrival]{
	limit: ledger.MaxArrivals,
	write: func(w *writer, a ledger.Arrival) {
		w.u64(a.ID)
		w.flags(a.Refused)
		w.release(a)
	},
	read: func(r *reader) (a ledger.Arrival) {
		a.ID = r.u64()
		r.flags(&a.Refused)
		return r.release(a)
	},
	sameKey:     func(from, to ledger.Arrival) bool { return from.ID == to.ID && from.Refused == to.Refused },
	writeChange: func(w *writer, _, to ledger.Arrival) { w.release(to) },
	readChange:  (*reader).release,
}

func (w *writer) release(a ledger.Arrival) {
	w.uvarint(a.Clock)
	w.time(a.ReleasedAt)
}

func (r *reader) release(a ledger.Arrival) ledger.Arrival {
	a.Clock, a.ReleasedAt = r.uvarint(ledger.MaxCounter), r.time()
	return a
}

// A reply is
//
//	u64 Origin, uvarint Seq, bytes Data, time At
var replyList = list[ledger.Reply]{
	limit: ledger.MaxReplies,
	write: func(w *writer, reply ledger.Reply) {
		w.u64(reply.Input.Origin)
		w.uvarint(uint64(reply.Input.Seq))
		w.bytes(reply.Data)
		w.time(reply.At)
	},
	read: func(r *reader) ledger.Reply {
		return ledger.Reply{Input: entity.InputID{Origin: r.u64(), Seq: r.uvarint32()}, Data: r.bytes(entity.MaxReply), At: r.time()}
	},
}
