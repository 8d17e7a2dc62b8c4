package wire

import (
	"math"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// A list edit is a run of steps. Each is a uvarint, whose low two bits are an
// operation, and whose others count the items to keep ahead of it.
const (
	opEnd    = iota // keep the rest too
	opInsert        // an item follows
	opChange        // a change to the next item follows
	opDrop          // leave out the next item
	opBits   = 2
)

// list is how one of a record's lists is encoded and edited.
type list[T comparable] struct {
	limit int
	write func(*writer, T)
	read  func(*reader) T
	// sameKey reports whether one item is a change of the other. Without it, no item changes.
	sameKey     func(a, b T) bool
	writeChange func(w *writer, from, to T)
	readChange  func(r *reader, from T) T
}

func (l *list[T]) writeAll(w *writer, items []T) {
	w.count(len(items))
	for _, item := range items {
		l.write(w, item)
	}
}

func (l *list[T]) readAll(r *reader) (items []T) {
	r.each(l.limit, func() { items = append(items, l.read(r)) })
	return items
}

// diff writes a list edit, unless the lists are equal, and reports whether it did.
// Commits keep a list in its order, so one pass finds a short edit.
func (l *list[T]) diff(w *writer, base, next []T) bool {
	if slices.Equal(base, next) {
		return false
	}
	kept := 0
	step := func(op int) {
		w.count(kept<<opBits | op)
		kept = 0
	}
	for _, item := range next {
		at := slices.IndexFunc(base, func(old T) bool { return old == item || l.sameKey != nil && l.sameKey(old, item) })
		if at < 0 {
			step(opInsert)
			l.write(w, item)
			continue
		}
		for range at {
			step(opDrop)
		}
		if base[at] == item {
			kept++
		} else {
			step(opChange)
			l.writeChange(w, base[at], item)
		}
		base = base[at+1:]
	}
	for range base {
		step(opDrop)
	}
	w.count(opEnd)
	return true
}

func (l *list[T]) apply(r *reader, base []T) []T {
	next := make([]T, 0, len(base)+1)
	for r.err == nil {
		step := int(r.uvarint(math.MaxUint16))
		kept, op := step>>opBits, step&(1<<opBits-1)
		if op == opEnd {
			kept = len(base)
		}
		needsItem := op == opChange || op == opDrop
		isPastEnd := kept > len(base) || (needsItem && kept == len(base))
		changesKeylessItem := op == opChange && l.sameKey == nil
		if isPastEnd || changesKeylessItem {
			r.fail(ErrMalformed)
			break
		}
		next, base = append(next, base[:kept]...), base[kept:]
		switch op {
		case opInsert:
			next = append(next, l.read(r))
		case opChange:
			next, base = append(next, l.readChange(r, base[0])), base[1:]
		case opDrop:
			base = base[1:]
		}
		if len(next) > l.limit {
			r.fail(ErrOversized)
		}
		if op == opEnd {
			break
		}
	}
	return next
}

// The change of an attribute is its value.
var attributeList = list[entity.Attribute]{
	limit: entity.MaxAttributes,
	write: func(w *writer, a entity.Attribute) {
		w.bytes(a.Name)
		w.value(a.Value)
	},
	read:        func(r *reader) entity.Attribute { return entity.Attribute{Name: r.name(), Value: r.value()} },
	sameKey:     func(a, b entity.Attribute) bool { return a.Name == b.Name },
	writeChange: func(w *writer, _, to entity.Attribute) { w.value(to.Value) },
	readChange: func(r *reader, from entity.Attribute) entity.Attribute {
		return entity.Attribute{Name: from.Name, Value: r.value()}
	},
}

// The change of a receipt is
//
//	uvarint rise of Seq, uvarint Earlier XOR what that rise alone makes of it, uvarint rise of At in ms
var receiptList = list[entity.Receipt]{
	limit: entity.MaxReceipts,
	write: func(w *writer, c entity.Receipt) {
		w.u64(c.Origin)
		w.uvarint(uint64(c.Seq))
		w.uvarint(c.Earlier)
		w.time(c.At)
	},
	read: func(r *reader) entity.Receipt {
		id := entity.InputID{Origin: r.u64(), Seq: r.uvarint32()}
		return entity.Receipt{InputID: id, Earlier: r.uvarint(math.MaxUint64), At: r.time()}
	},
	sameKey: func(from, to entity.Receipt) bool {
		return from.Origin == to.Origin && from.Seq <= to.Seq && from.At <= to.At
	},
	writeChange: func(w *writer, from, to entity.Receipt) {
		rise := to.Seq - from.Seq
		w.uvarint(uint64(rise))
		w.uvarint(to.Earlier ^ earlierAfter(from, rise))
		w.time(to.At.Truncate(time.Millisecond) - from.At.Truncate(time.Millisecond))
	},
	readChange: func(r *reader, from entity.Receipt) entity.Receipt {
		to := from
		rise := r.uvarint32()
		to.Seq += rise
		to.Earlier = earlierAfter(from, rise) ^ r.uvarint(math.MaxUint64)
		to.At += time.Duration(r.uvarint(maxMillis-uint64(from.At.Milliseconds()))) * time.Millisecond
		return to
	},
}

// earlierAfter returns a receipt's Earlier once one more input has been applied.
func earlierAfter(c entity.Receipt, rise uint32) uint64 {
	if rise == 0 {
		return c.Earlier
	}
	return (c.Earlier<<1 | 1) << (rise - 1)
}

// The change of an output is its Due.
var outputList = list[entity.Output]{
	limit: entity.MaxPending,
	write: func(w *writer, o entity.Output) {
		w.u64(o.ID)
		w.bytes(o.Target)
		w.bytes(o.Input)
		w.bytes(o.Arg)
		w.time(o.Due)
		w.u8(o.Depth)
	},
	read: func(r *reader) entity.Output {
		return entity.Output{ID: r.u64(), Target: r.name(), Input: r.name(), Arg: r.bytes(entity.MaxArg), Due: r.time(), Depth: r.depth()}
	},
	sameKey: func(from, to entity.Output) bool {
		from.Due = to.Due
		return from == to
	},
	writeChange: func(w *writer, _, to entity.Output) { w.time(to.Due) },
	readChange: func(r *reader, o entity.Output) entity.Output {
		o.Due = r.time()
		return o
	},
}

var markList = list[entity.Mark]{
	limit: entity.MaxConnections,
	write: func(w *writer, m entity.Mark) {
		w.u32(m.Connection)
		w.uvarint(uint64(m.Count))
	},
	read: func(r *reader) entity.Mark { return entity.Mark{Connection: r.u32(), Count: r.uvarint32()} },
}

var peerList = list[peer.ID]{limit: entity.MaxTied, write: (*writer).peer, read: (*reader).peer}
