package wire

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// writer appends the primitive types.
type writer []byte

func (w *writer) u8(n uint8)        { *w = append(*w, n) }
func (w *writer) u16(n uint16)      { *w = binary.BigEndian.AppendUint16(*w, n) }
func (w *writer) u32(n uint32)      { *w = binary.BigEndian.AppendUint32(*w, n) }
func (w *writer) u64(n uint64)      { *w = binary.BigEndian.AppendUint64(*w, n) }
func (w *writer) uvarint(n uint64)  { *w = binary.AppendUvarint(*w, n) }
func (w *writer) count(n int)       { w.uvarint(uint64(n)) }
func (w *writer) float(f float64)   { w.u64(math.Float64bits(f)) }
func (w *writer) zone(z zone.Index) { w.u16(uint16(z)) }
func (w *writer) peer(p peer.ID)    { *w = append(*w, p[:]...) }
func (w *writer) time(t time.Duration) {
	w.uvarint(uint64(max(t.Milliseconds(), 0)))
}

func (w *writer) bytes(s string) {
	w.count(len(s))
	*w = append(*w, s...)
}

// flags packs its arguments from the lowest bit up.
func (w *writer) flags(bits ...bool) {
	var b uint8
	for i, set := range bits {
		if set {
			b |= 1 << i
		}
	}
	w.u8(b)
}

// reader takes the primitive types. After the first fault it returns zeros and
// keeps the error, so a decoder checks once, at its end.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail(err error) {
	r.rest = nil
	if r.err == nil {
		r.err = err
	}
}

var zeros [len(peer.ID{})]byte

// take returns the next n bytes, for an n up to that of a peer ID.
func (r *reader) take(n int) []byte {
	if len(r.rest) < n {
		r.fail(ErrMalformed)
		return zeros[:n]
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

func (r *reader) u8() uint8        { return r.take(1)[0] }
func (r *reader) u16() uint16      { return binary.BigEndian.Uint16(r.take(2)) }
func (r *reader) u32() uint32      { return binary.BigEndian.Uint32(r.take(4)) }
func (r *reader) u64() uint64      { return binary.BigEndian.Uint64(r.take(8)) }
func (r *reader) float() float64   { return math.Float64frombits(r.u64()) }
func (r *reader) zone() zone.Index { return zone.Index(r.u16()) }
func (r *reader) peer() peer.ID    { return peer.ID(r.take(len(zeros))) }

func (r *reader) uvarint(limit uint64) uint64 {
	n, size := binary.Uvarint(r.rest)
	switch {
	case size <= 0:
		r.fail(ErrMalformed)
	case n > limit:
		r.fail(ErrOversized)
	default:
		r.rest = r.rest[size:]
		return n
	}
	return 0
}

func (r *reader) uvarint32() uint32 { return uint32(r.uvarint(math.MaxUint32)) }

// maxMillis is in the year 2248, and leaves a Duration room for any delay on top.
const maxMillis = 1 << 43

func (r *reader) time() time.Duration { return time.Duration(r.uvarint(maxMillis)) * time.Millisecond }

// count reads how many items follow. Each takes at least a byte, so a count
// can't make the decoder do more work than the message's length warrants.
func (r *reader) count(limit int) int {
	n := int(r.uvarint(uint64(limit)))
	if n > len(r.rest) {
		r.fail(ErrMalformed)
		return 0
	}
	return n
}

func (r *reader) bytes(limit int) string { return string(r.take(r.count(limit))) }

// text reads one line that is safe to print.
func (r *reader) text(limit int) string {
	s := r.bytes(limit)
	if peer.CheckText(s, limit) != nil {
		r.fail(ErrMalformed)
	}
	return s
}

func (r *reader) name() string {
	s := r.text(peer.MaxName)
	if s == "" {
		r.fail(ErrMalformed)
	}
	return s
}

// flags ignores the bits that it isn't asked for.
func (r *reader) flags(bits ...*bool) {
	b := r.u8()
	for i, bit := range bits {
		*bit = b>>i&1 == 1
	}
}

// each reads a count and calls item that many times, or until a fault.
func (r *reader) each(limit int, item func()) {
	for n := r.count(limit); n > 0 && r.err == nil; n-- {
		item()
	}
}

func (w *writer) zones(zones []zone.Index) {
	w.count(len(zones))
	for _, z := range zones {
		w.zone(z)
	}
}

func (r *reader) zones() (zones []zone.Index) {
	r.each(signaling.MaxZones, func() { zones = append(zones, r.zone()) })
	return zones
}
