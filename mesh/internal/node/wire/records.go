package wire

import (
	"encoding/binary"
	"math"

	"github.com/fxamacker/cbor/v2"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// Buckets is the number of parts in which two replicas are compared.
const Buckets = 64

// MaxRecords limits the records in one message.
const MaxRecords = 2048

// Pull asks for a zone's records, except in the buckets where the two replicas
// already agree. The answer is any number of Records, then a Pulled.
//
//	u16 Zone, uvarint Round, flags (Mutual, Keep, MayDefer, whether Ledger follows), u64 mask of the buckets whose
//	digest isn't 0 (bit i for bucket i), u32 for each of those, version Ledger, and unless it is zero, peer FedBy
type Pull struct {
	Zone  zone.Index
	Round uint32
	// Mutual asks the receiver to pull in return if the replicas differ.
	Mutual bool
	// Keep asks a keeper to answer from its store, and to save the zone from now on.
	Keep bool
	// MayDefer lets a receiver who is busy with another's download turn this one away.
	MayDefer bool
	Digests  [Buckets]uint32
	// Ledger is the sender's confirmed version. A receiver with a better one answers with a [Copy] too.
	Ledger ledger.Version
	// FedBy is a host whose records the sender has or is being sent. A receiver who
	// knows that it holds nothing else needn't send any.
	FedBy peer.ID
}

func (*Pull) kind() kind { return kindPull }

func (m *Pull) write(w *writer) {
	w.zone(m.Zone)
	w.uvarint(uint64(m.Round))
	hasLedger := m.Ledger != ledger.Version{}
	w.flags(m.Mutual, m.Keep, m.MayDefer, hasLedger)
	var mask uint64
	var digests writer
	for i, d := range m.Digests {
		if d != 0 {
			mask |= 1 << i
			digests.u32(d)
		}
	}
	w.u64(mask)
	*w = append(*w, digests...)
	if hasLedger {
		w.version(m.Ledger)
	}
	if !m.FedBy.IsZero() {
		w.peer(m.FedBy)
	}
}

func (m *Pull) read(r *reader) {
	m.Zone, m.Round = r.zone(), r.uvarint32()
	var hasLedger bool
	r.flags(&m.Mutual, &m.Keep, &m.MayDefer, &hasLedger)
	mask := r.u64()
	for i := range m.Digests {
		if mask>>i&1 == 1 {
			m.Digests[i] = r.u32()
		}
	}
	if hasLedger {
		m.Ledger = r.version()
	}
	if len(r.rest) > 0 {
		m.FedBy = r.peer()
	}
}

// Pulled ends the answer to a Pull.
//
//	u16 Zone, uvarint Round, flags (Hosting, Partial, Deferred), with Root in bits 3 and 4
type Pulled struct {
	Zone  zone.Index
	Round uint32
	// Hosting says that the sender is the zone's working host, so that its
	// replica is the whole state.
	Hosting bool
	// Partial says that the answer came from a cache of a zone that was not firm
	// when it was left, and so may lack what an older cache has.
	Partial bool
	// Deferred says that this is no answer: the pull is to be made elsewhere, or later.
	Deferred bool
	// Root is what the sender's own store makes of the answer.
	Root stamps.Root
}

func (*Pulled) kind() kind { return kindPulled }

func (m *Pulled) write(w *writer) {
	w.zone(m.Zone)
	w.uvarint(uint64(m.Round))
	w.flags(m.Hosting, m.Partial, m.Deferred, m.Root == stamps.Kept, m.Root == stamps.Rooted)
}

func (m *Pulled) read(r *reader) {
	m.Zone, m.Round = r.zone(), r.uvarint32()
	var kept, rooted bool
	r.flags(&m.Hosting, &m.Partial, &m.Deferred, &kept, &rooted)
	m.Root = rootOf(kept, rooted)
}

// Records carries records for the receiver to merge by stamp.
//
//	u16 Zone, count, count x record, and under a type of its own count x Seal
type Records struct {
	Zone    zone.Index
	Records []*entity.Record
	Seals   []*Seal
}

func (m *Records) kind() kind {
	if len(m.Seals) > 0 {
		return kindSealedRecords
	}
	return kindRecords
}

func (m *Records) write(w *writer) {
	w.zone(m.Zone)
	w.records(m.Records)
	w.seals(m.Seals)
}

func (m *Records) read(r *reader) {
	m.Zone = r.zone()
	m.Records = r.records()
	if m.Seals != nil {
		m.Seals = r.seals()
	}
}

func (w *writer) records(records []*entity.Record) {
	w.count(len(records))
	for _, rec := range records {
		w.record(rec)
	}
}

func (r *reader) records() (records []*entity.Record) {
	r.each(MaxRecords, func() { records = append(records, r.record()) })
	return records
}

// AppendRecord appends a record. Two that encode alike are the same.
func AppendRecord(b []byte, rec *entity.Record) []byte {
	w := writer(b)
	w.record(rec)
	return w
}

// A record is
//
//	name ID, uvarint Counter, peer Writer, flags (spawned, Gone, portable),
//	if spawned: name Class, 3 x f64 Pos, time Expires,
//	count x (name, value),
//	count x (u64 Origin, uvarint Seq, uvarint Earlier, time At),
//	count x (u64 ID, name Target, name Input, bytes Arg, time Due, u8 Depth),
//	count x (u32 Connection, uvarint Count),
//	count x peer,
//	if portable: its state as that
func (w *writer) record(rec *entity.Record) {
	w.bytes(rec.ID)
	w.uvarint(rec.Stamp.Counter)
	w.peer(rec.Stamp.Writer)
	w.flags(rec.Birth != nil, rec.Gone, rec.Portable != nil)
	if b := rec.Birth; b != nil {
		w.bytes(b.Class)
		w.float(b.Pos.X)
		w.float(b.Pos.Y)
		w.float(b.Pos.Z)
		w.time(b.Expires)
	}
	attributeList.writeAll(w, rec.Attributes)
	receiptList.writeAll(w, rec.Receipts)
	outputList.writeAll(w, rec.Pending)
	markList.writeAll(w, rec.Fired)
	peerList.writeAll(w, rec.Tied)
	if rec.Portable != nil {
		w.portable(rec.Portable)
	}
}

func (r *reader) record() *entity.Record {
	rec := &entity.Record{ID: r.name(), Stamp: entity.Stamp{Counter: r.uvarint(math.MaxUint64), Writer: r.peer()}}
	var spawned, isPortable bool
	r.flags(&spawned, &rec.Gone, &isPortable)
	if spawned {
		rec.Birth = &entity.Birth{Class: r.name(), Pos: motion.Vec{X: r.float(), Y: r.float(), Z: r.float()}, Expires: r.time()}
	}
	rec.Attributes = attributeList.readAll(r)
	rec.Receipts = receiptList.readAll(r)
	rec.Pending = outputList.readAll(r)
	rec.Fired = markList.readAll(r)
	rec.Tied = peerList.readAll(r)
	if isPortable {
		rec.Portable = r.portable()
	}
	return rec
}

// A value is a u8 kind, then flags (bool), a zigzag varint (int), an f64
// (float) or bytes (text, bytes and data).
func (w *writer) value(v entity.Value) {
	switch w.u8(uint8(v.Kind())); v.Kind() {
	case entity.KindBool:
		w.flags(v.Bool())
	case entity.KindInt:
		*w = binary.AppendVarint(*w, v.Int())
	case entity.KindFloat:
		w.float(v.Float())
	case entity.KindText:
		w.bytes(v.Text())
	case entity.KindBytes, entity.KindData:
		w.bytes(string(v.Bytes()))
	}
}

func (r *reader) value() entity.Value {
	switch entity.Kind(r.u8()) {
	case entity.KindBool:
		return entity.Bool(r.u8()&1 == 1)
	case entity.KindInt:
		n := r.uvarint(math.MaxUint64)
		return entity.Int(int64(n>>1) ^ -int64(n&1))
	case entity.KindFloat:
		return entity.Float(r.float())
	case entity.KindText:
		return entity.Text(r.bytes(entity.MaxValue))
	case entity.KindBytes:
		return entity.Bytes([]byte(r.bytes(entity.MaxValue)))
	case entity.KindData:
		encoded := r.bytes(entity.MaxData)
		if v := entity.Data(cbor.RawMessage(encoded)); encoded != "" && string(v.Bytes()) == encoded {
			return v
		}
	}
	r.fail(ErrMalformed)
	return entity.Value{}
}
