package wire

import (
	"math"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/zone"
)

// The messages that confirm a ledger's entries. They are of protocol 2.
//
//	stamp, ballot   uvarint Counter, peer Writer
//	version         flags (Stored), unless Stored uvarint Bet and uvarint Change, stamp, u64 Sum

// maxEntries limits those in one message: a full tail, and the few that a host adds for its own ends.
const maxEntries = 2 * ledger.MaxTail

// Prepare asks a peer to follow no lesser ballot, and to answer with its tail.
//
//	u16 Zone, ballot, version Confirmed
type Prepare struct {
	Zone      zone.Index
	Ballot    ledger.Ballot
	Confirmed ledger.Version
}

func (*Prepare) kind() kind { return kindPrepare }

func (m *Prepare) write(w *writer) {
	w.zone(m.Zone)
	w.stamp(m.Ballot)
	w.version(m.Confirmed)
}

func (m *Prepare) read(r *reader) { m.Zone, m.Ballot, m.Confirmed = r.zone(), r.stamp(), r.version() }

// Propose carries a host's new entries, and says how far the ledger is confirmed.
//
//	u16 Zone, ballot, flags (First), version Confirmed, version Base, count x bytes
type Propose struct {
	Zone   zone.Index
	Ballot ledger.Ballot
	// First says that Entries is the host's whole tail, which replaces the receiver's.
	First           bool
	Confirmed, Base ledger.Version
	Entries         Entries
}

func (*Propose) kind() kind { return kindPropose }

func (m *Propose) write(w *writer) {
	w.zone(m.Zone)
	w.stamp(m.Ballot)
	w.flags(m.First)
	w.version(m.Confirmed)
	w.version(m.Base)
	w.entries(m.Entries)
}

func (m *Propose) read(r *reader) {
	m.Zone, m.Ballot = r.zone(), r.stamp()
	r.flags(&m.First)
	m.Confirmed, m.Base, m.Entries = r.version(), r.version(), r.entries()
}

// Vote tells a host what the sender holds of a ledger.
//
//	u16 Zone, u8 Says, ballot Promised, ballot Accepted, version Confirmed, version Tip, count x bytes
type Vote struct {
	Zone               zone.Index
	Says               VoteKind
	Promised, Accepted ledger.Ballot
	Confirmed, Tip     ledger.Version
	// Tail comes with a promise.
	Tail Entries
}

// VoteKind is what a Vote says.
type VoteKind uint8

// The kinds.
const (
	Promises     VoteKind = iota + 1 // it answers a Prepare
	Accepts                          // it answers a Propose
	IsOutOfStep                      // the host must begin again with the sender
	HoldsNothing                     // the sender has forgotten the zone
)

func (*Vote) kind() kind { return kindVote }

func (m *Vote) write(w *writer) {
	w.zone(m.Zone)
	w.u8(uint8(m.Says))
	w.stamp(m.Promised)
	w.stamp(m.Accepted)
	w.version(m.Confirmed)
	w.version(m.Tip)
	w.entries(m.Tail)
}

func (m *Vote) read(r *reader) {
	m.Zone, m.Says = r.zone(), VoteKind(r.u8())
	m.Promised, m.Accepted = r.stamp(), r.stamp()
	m.Confirmed, m.Tip, m.Tail = r.version(), r.version(), r.entries()
	if m.Says < Promises || m.Says > HoldsNothing {
		r.fail(ErrMalformed)
	}
}

// Deposited answers a deposit; see [Copy].
//
//	u16 Zone, stamp, u8 Outcome, version Found, text Reason
type Deposited struct {
	Zone    zone.Index
	Stamp   entity.Stamp
	Outcome Outcome
	// Found is what the store has, after a conflict. If that is the better one, its Copy has come first.
	Found  ledger.Version
	Reason string
}

// Outcome is how a deposit ended.
type Outcome uint8

// The outcomes.
const (
	Stored Outcome = iota + 1
	Conflict
	Failed // it may have been stored
	ReadOnly
)

func (*Deposited) kind() kind { return kindDeposited }

func (m *Deposited) write(w *writer) {
	w.zone(m.Zone)
	w.stamp(m.Stamp)
	w.u8(uint8(m.Outcome))
	w.version(m.Found)
	w.bytes(m.Reason)
}

func (m *Deposited) read(r *reader) {
	m.Zone = r.zone()
	m.Stamp = r.stamp()
	m.Outcome = Outcome(r.u8())
	m.Found = r.version()
	m.Reason = r.text(MaxReason)
	if m.Outcome < Stored || m.Outcome > ReadOnly {
		r.fail(ErrMalformed)
	}
}

func (w *writer) stamp(s entity.Stamp) {
	w.uvarint(s.Counter)
	w.peer(s.Writer)
}

func (r *reader) stamp() entity.Stamp {
	return entity.Stamp{Counter: r.uvarint(ledger.MaxCounter), Writer: r.peer()}
}

func (w *writer) version(v ledger.Version) {
	w.flags(v.Stored)
	if !v.Stored {
		w.uvarint(v.Bet)
		w.uvarint(v.Change)
	}
	w.stamp(v.Stamp)
	w.u64(v.Sum)
}

func (r *reader) version() (v ledger.Version) {
	r.flags(&v.Stored)
	if !v.Stored {
		v.Bet, v.Change = r.uvarint(ledger.MaxCounter), r.uvarint(ledger.MaxCounter)
	}
	v.Stamp, v.Sum = r.stamp(), r.u64()
	return v
}

func (w *writer) entries(entries Entries) {
	w.count(len(entries))
	for _, e := range entries {
		w.bytes(e)
	}
}

func (r *reader) entries() (entries Entries) {
	r.each(maxEntries, func() { entries = append(entries, r.bytes(math.MaxInt32)) })
	return entries
}
