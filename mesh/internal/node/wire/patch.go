package wire

import (
	"math"

	"github.com/zonemesh/zonemesh/entity"
)

// Patch turns the record that its receiver is thought to hold into a later one.
//
//	name ID, u32 Checksum, bytes Edits
type Patch struct {
	ID string
	// Checksum is that of the later record. It tells the receiver that it has that
	// record already, or that it has applied the edits to the wrong base.
	Checksum uint32
	// Edits are
	//
	//	uvarint rise of the Counter,
	//	flags (Gone, and whether each of these follows: Writer, Attributes, Receipts, Pending, Fired, Tied, Portable),
	//	the writer, a list edit for each list, and a portable's whole state
	Edits string
}

// Diff returns the edits from one record of an entity to a later one. It reports
// false if there are none that would do, and the record must go whole.
func Diff(base, next *entity.Record) (edits string, ok bool) {
	hasPortable := !isEqual(base.Portable, next.Portable)
	losesPortable := hasPortable && next.Portable == nil
	if next.Stamp.Counter < base.Stamp.Counter || !isEqual(base.Birth, next.Birth) || losesPortable {
		return "", false
	}
	hasWriter := next.Stamp.Writer != base.Stamp.Writer
	var lists writer
	hasAttributes := attributeList.diff(&lists, base.Attributes, next.Attributes)
	hasReceipts := receiptList.diff(&lists, base.Receipts, next.Receipts)
	hasPending := outputList.diff(&lists, base.Pending, next.Pending)
	hasFired := markList.diff(&lists, base.Fired, next.Fired)
	hasTied := peerList.diff(&lists, base.Tied, next.Tied)

	var w writer
	w.uvarint(next.Stamp.Counter - base.Stamp.Counter)
	w.flags(next.Gone, hasWriter, hasAttributes, hasReceipts, hasPending, hasFired, hasTied, hasPortable)
	if hasWriter {
		w.peer(next.Stamp.Writer)
	}
	w = append(w, lists...)
	if hasPortable {
		w.portable(next.Portable)
	}
	return string(w), len(w) <= entity.MaxRecord
}

func isEqual[T comparable](a, b *T) bool {
	if a == nil || b == nil {
		return a == b
	}
	return *a == *b
}

// Apply returns what the edits make of a record, which it leaves as it was. Only
// the checksum can tell whether that was the right base.
func (p *Patch) Apply(base *entity.Record) (*entity.Record, error) {
	r := &reader{rest: []byte(p.Edits)}
	next := *base
	next.Stamp.Counter += r.uvarint(math.MaxUint64)
	var hasWriter, hasAttributes, hasReceipts, hasPending, hasFired, hasTied, hasPortable bool
	r.flags(&next.Gone, &hasWriter, &hasAttributes, &hasReceipts, &hasPending, &hasFired, &hasTied, &hasPortable)
	if hasWriter {
		next.Stamp.Writer = r.peer()
	}
	if hasAttributes {
		next.Attributes = attributeList.apply(r, base.Attributes)
	}
	if hasReceipts {
		next.Receipts = receiptList.apply(r, base.Receipts)
	}
	if hasPending {
		next.Pending = outputList.apply(r, base.Pending)
	}
	if hasFired {
		next.Fired = markList.apply(r, base.Fired)
	}
	if hasTied {
		next.Tied = peerList.apply(r, base.Tied)
	}
	if hasPortable {
		next.Portable = r.portable()
	}
	return &next, r.err
}
