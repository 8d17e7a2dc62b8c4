package match

import (
	"encoding/binary"
	"math"
)

// item is a thing as it is sent.
type item struct {
	id   uint64
	data string
}

// words is an item's data, filled up with zeros.
type words [maxState / 4]int32

func wordsOf(data string) (w words) {
	for i := range len(data) {
		w[i/4] |= int32(data[i]) << (8 * (i % 4))
	}
	return w
}

func (w *words) data(length int) string {
	data := make([]byte, length)
	for i := range data {
		data[i] = byte(w[i/4] >> (8 * (i % 4)))
	}
	return string(data)
}

// What has become of an item. A mask is added to the last.
const (
	gone = iota
	resized
	changed
)

// appendDelta codes a list of items against another. Both are sorted by ID, and
// with an empty base the result is a full snapshot. For each that differs:
//
//	uvarint  its ID less the last one's
//	uvarint  0 if it has gone, and then nothing more
//	         1 if it is new or has another length, and then a byte for the length and a uvarint mask
//	         2 + a mask, otherwise
//	varint   the difference, for each word in the mask
func appendDelta(b []byte, base, items []item) []byte {
	var last uint64
	appendID := func(id uint64) {
		b = binary.AppendUvarint(b, id-last)
		last = id
	}
	for len(base)+len(items) > 0 {
		if hasGone := len(items) == 0 || len(base) > 0 && base[0].id < items[0].id; hasGone {
			appendID(base[0].id)
			b, base = append(b, gone), base[1:]
			continue
		}
		next, old := items[0], item{}
		items = items[1:]
		isKnown := len(base) > 0 && base[0].id == next.id
		if isKnown {
			old, base = base[0], base[1:]
		}
		if !isKnown || old != next {
			appendID(next.id)
			b = appendChange(b, old.data, next.data)
		}
	}
	return b
}

func appendChange(b []byte, old, next string) []byte {
	from, to := wordsOf(old), wordsOf(next)
	var mask uint64
	for i := range to {
		if to[i] != from[i] {
			mask |= 1 << i
		}
	}
	if len(old) == len(next) {
		b = binary.AppendUvarint(b, changed+mask)
	} else {
		b = binary.AppendUvarint(append(b, resized, byte(len(next))), mask)
	}
	for i := range to {
		if to[i] != from[i] {
			b = binary.AppendVarint(b, int64(to[i]-from[i]))
		}
	}
	return b
}

// reader remembers that something was missing or out of range, and from then on reads zeros.
type reader struct {
	rest     []byte
	isBroken bool
}

func (r *reader) hasMore() bool { return len(r.rest) > 0 && !r.isBroken }

func (r *reader) uvarint(limit uint64) uint64 {
	v, n := binary.Uvarint(r.rest)
	r.isBroken = r.isBroken || n <= 0 || v > limit
	if r.isBroken {
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

func (r *reader) take(n int) []byte {
	r.isBroken = r.isBroken || n > len(r.rest)
	if r.isBroken {
		return make([]byte, n)
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// readDelta reverses appendDelta.
func readDelta(b []byte, base []item) (items []item, isSound bool) {
	r := &reader{rest: b}
	items = make([]item, 0, len(base))
	for id, isFirst := uint64(0), true; r.hasMore(); isFirst = false {
		gap := r.uvarint(maxID - id)
		if gap == 0 && !isFirst || len(items) > maxItems {
			return nil, false
		}
		id += gap
		for len(base) > 0 && base[0].id < id {
			items, base = append(items, base[0]), base[1:]
		}
		var old item
		if len(base) > 0 && base[0].id == id {
			old, base = base[0], base[1:]
		}
		if data, stays := r.change(old.data); stays {
			items = append(items, item{id, data})
		}
	}
	items = append(items, base...)
	return items, !r.isBroken && len(items) <= maxItems
}

func (r *reader) change(old string) (data string, stays bool) {
	const fullMask = 1<<len(words{}) - 1
	var mask uint64
	length := len(old)
	switch kind := r.uvarint(changed + fullMask); kind {
	case gone:
		return "", false
	case resized:
		length = min(int(r.take(1)[0]), maxState)
		mask = r.uvarint(fullMask)
	default:
		mask = kind - changed
	}
	w := wordsOf(old)
	for i := range w {
		if mask&(1<<i) != 0 {
			zigzag := r.uvarint(math.MaxUint32)
			w[i] += int32(zigzag>>1) ^ -int32(zigzag&1)
		}
	}
	return w.data(length), true
}
