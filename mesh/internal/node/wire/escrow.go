package wire

import (
	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/zone"
)

// Offer asks a zone's host for its verdict on a parcel. With Release, it says that the
// source has taken that verdict in. Either is repeated until it is answered.
//
//	u16 Zone, u64 ID, flags (Release, whether it has a Traveller), uvarint Clock,
//	unless Release: uvarint MadeAt, name Source, name Target, bytes Parcel, and the record Traveller
type Offer struct {
	Zone    zone.Index
	ID      uint64
	Release bool
	// Clock is that of a confirmed snapshot in which the escrow is open, or for a release its SettledAt.
	Clock                  uint64
	MadeAt                 uint64
	Source, Target, Parcel string
	// Traveller is the stub of a portable that is itself the parcel.
	Traveller *entity.Record
}

func (*Offer) kind() kind { return kindOffer }

func (m *Offer) write(w *writer) {
	w.zone(m.Zone)
	w.u64(m.ID)
	w.flags(m.Release, m.Traveller != nil)
	w.uvarint(m.Clock)
	if !m.Release {
		w.uvarint(m.MadeAt)
		w.bytes(m.Source)
		w.bytes(m.Target)
		w.bytes(m.Parcel)
	}
	if m.Traveller != nil {
		w.record(m.Traveller)
	}
}

func (m *Offer) read(r *reader) {
	m.Zone, m.ID = r.zone(), r.u64()
	var hasTraveller bool
	r.flags(&m.Release, &hasTraveller)
	m.Clock = r.uvarint(ledger.MaxCounter)
	if !m.Release {
		m.MadeAt = r.uvarint(ledger.MaxCounter)
		m.Source, m.Target, m.Parcel = r.name(), r.name(), r.bytes(entity.MaxArg)
	}
	if hasTraveller {
		m.Traveller = r.record()
	}
}

// Verdict answers an Offer.
//
//	u64 ID, u8 Says, uvarint Fence
type Verdict struct {
	ID   uint64
	Says VerdictKind
	// Fence is the least Clock that the target takes.
	Fence uint64
}

// VerdictKind is what a Verdict says.
type VerdictKind uint8

// The kinds. The first three are sent only once they are confirmed.
const (
	ParcelTaken VerdictKind = iota + 1
	ParcelRefused
	ParcelReleased
	OfferStale // the source must show that the escrow is still open
)

func (*Verdict) kind() kind { return kindVerdict }

func (m *Verdict) write(w *writer) {
	w.u64(m.ID)
	w.u8(uint8(m.Says))
	w.uvarint(m.Fence)
}

func (m *Verdict) read(r *reader) {
	m.ID, m.Says, m.Fence = r.u64(), VerdictKind(r.u8()), r.uvarint(ledger.MaxCounter)
	if m.Says < ParcelTaken || m.Says > OfferStale {
		r.fail(ErrMalformed)
	}
}
