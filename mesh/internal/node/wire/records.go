package wire

import (
	"encoding/binary"
	"math"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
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
//	u16 Zone, uvarint Round, flags (Mutual, Keep), u64 mask of the buckets whose digest
//	isn't 0 (bit i for bucket i), u32 for each of those
type Pull struct {
	Zone  zone.Index
	Round uint32
	// Mutual asks the receiver to pull in return if the replicas differ.
	Mutual bool
	// Keep asks a keeper to answer from its store, and to save the zone from now on.
	Keep    bool
	Digests [Buckets]uint32
}

func (*Pull) kind() kind { return kindPull }

func (m *Pull) write(w *writer) {
	w.zone(m.Zone)
	w.uvarint(uint64(m.Round))
	w.flags(m.Mutual, m.Keep)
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
}

func (m *Pull) read(r *reader) {
	m.Zone, m.Round = r.zone(), r.uvarint32()
	r.flags(&m.Mutual, &m.Keep)
	mask := r.u64()
	for i := range m.Digests {
		if mask>>i&1 == 1 {
			m.Digests[i] = r.u32()
		}
	}
}

// Pulled ends the answer to a Pull.
//
//	u16 Zone, uvarint Round, flags (Hosting, Partial), with Root in bits 3 and 4
type Pulled struct {
	Zone  zone.Index
	Round uint32
	// Hosting says that the sender is the zone's working host, so that its
	// replica is the whole state.
	Hosting bool
	// Partial says that the answer came from a cache of a zone that was not firm
	// when it was left, and so may lack what an older cache has.
	Partial bool
	// Root is what the sender's own store makes of the answer.
	Root stamps.Root
}

func (*Pulled) kind() kind { return kindPulled }

func (m *Pulled) write(w *writer) {
	w.zone(m.Zone)
	w.uvarint(uint64(m.Round))
	w.rootedFlags(m.Root, m.Hosting, m.Partial, false)
}

func (m *Pulled) read(r *reader) {
	m.Zone, m.Round = r.zone(), r.uvarint32()
	m.Root = r.rootedFlags(&m.Hosting, &m.Partial, new(bool))
}

// Records carries records for the receiver to merge by stamp.
//
//	u16 Zone, count, count x record
type Records struct {
	Zone    zone.Index
	Records []*entity.Record
}

func (*Records) kind() kind { return kindRecords }

func (m *Records) write(w *writer) {
	w.zone(m.Zone)
	w.count(len(m.Records))
	for _, rec := range m.Records {
		w.record(rec)
	}
}

func (m *Records) read(r *reader) {
	m.Zone = r.zone()
	r.each(MaxRecords, func() { m.Records = append(m.Records, r.record()) })
}

// AppendRecord appends a record. Two that encode alike are the same.
func AppendRecord(b []byte, rec *entity.Record) []byte {
	w := writer(b)
	w.record(rec)
	return w
}

// A record is
//
//	name ID, uvarint Counter, peer Writer, flags (spawned, Gone),
//	if spawned: name Class, 3 x f64 Pos, time Expires,
//	count x (name, value),
//	count x (u64 Origin, uvarint Seq, uvarint Earlier, time At),
//	count x (u64 ID, name Target, name Input, bytes Arg, time Due, u8 Depth),
//	count x (u32 Connection, uvarint Count),
//	count x peer
func (w *writer) record(rec *entity.Record) {
	w.bytes(rec.ID)
	w.uvarint(rec.Stamp.Counter)
	w.peer(rec.Stamp.Writer)
	w.flags(rec.Birth != nil, rec.Gone)
	if b := rec.Birth; b != nil {
		w.bytes(b.Class)
		w.float(b.Pos.X)
		w.float(b.Pos.Y)
		w.float(b.Pos.Z)
		w.time(b.Expires)
	}
	w.count(len(rec.Attributes))
	for _, a := range rec.Attributes {
		w.bytes(a.Name)
		w.value(a.Value)
	}
	w.count(len(rec.Receipts))
	for _, c := range rec.Receipts {
		w.u64(c.Origin)
		w.uvarint(uint64(c.Seq))
		w.uvarint(c.Earlier)
		w.time(c.At)
	}
	w.count(len(rec.Pending))
	for _, o := range rec.Pending {
		w.u64(o.ID)
		w.bytes(o.Target)
		w.bytes(o.Input)
		w.bytes(o.Arg)
		w.time(o.Due)
		w.u8(o.Depth)
	}
	w.count(len(rec.Fired))
	for _, m := range rec.Fired {
		w.u32(m.Connection)
		w.uvarint(uint64(m.Count))
	}
	w.count(len(rec.Tied))
	for _, p := range rec.Tied {
		w.peer(p)
	}
}

func (r *reader) record() *entity.Record {
	rec := &entity.Record{ID: r.name(), Stamp: entity.Stamp{Counter: r.uvarint(math.MaxUint64), Writer: r.peer()}}
	var spawned bool
	if r.flags(&spawned, &rec.Gone); spawned {
		rec.Birth = &entity.Birth{Class: r.name(), Pos: motion.Vec{X: r.float(), Y: r.float(), Z: r.float()}, Expires: r.time()}
	}
	r.each(entity.MaxAttributes, func() {
		rec.Attributes = append(rec.Attributes, entity.Attribute{Name: r.name(), Value: r.value()})
	})
	r.each(entity.MaxReceipts, func() {
		id := entity.InputID{Origin: r.u64(), Seq: r.uvarint32()}
		rec.Receipts = append(rec.Receipts, entity.Receipt{InputID: id, Earlier: r.uvarint(math.MaxUint64), At: r.time()})
	})
	r.each(entity.MaxPending, func() {
		rec.Pending = append(rec.Pending, entity.Output{
			ID: r.u64(), Target: r.name(), Input: r.name(), Arg: r.bytes(entity.MaxArg), Due: r.time(), Depth: r.depth(),
		})
	})
	r.each(entity.MaxConnections, func() {
		rec.Fired = append(rec.Fired, entity.Mark{Connection: r.u32(), Count: r.uvarint32()})
	})
	r.each(entity.MaxTied, func() { rec.Tied = append(rec.Tied, r.peer()) })
	return rec
}

// A value is a u8 kind, then flags (bool), a zigzag varint (int), an f64
// (float) or bytes (text and bytes).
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
	case entity.KindBytes:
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
	}
	r.fail(ErrMalformed)
	return entity.Value{}
}
