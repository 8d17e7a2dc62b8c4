package entity

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zonemesh/zonemesh/internal/portable"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// Stamp orders the records of one entity. The world's defaults have the zero
// Stamp. Only the order means anything: a write that was made provisionally has a
// stamp that is meant to lose, whose fields are not a time and a peer.
type Stamp struct {
	// Counter is the previous counter plus one, or the room time in
	// milliseconds if that is more. So of two writes that didn't see each
	// other, the later wins.
	Counter uint64
	Writer  peer.ID
}

// Compare returns -1, 0 or 1 as s loses to, equals or beats o.
func (s Stamp) Compare(o Stamp) int {
	return cmp.Or(cmp.Compare(s.Counter, o.Counter), s.Writer.Compare(o.Writer))
}

// Record is all of an entity's replicated state. It is immutable once
// stamped, and shared freely. Times in it are room times: whole milliseconds
// since the Unix epoch.
type Record struct {
	ID    string
	Stamp Stamp
	// Birth is nil for an entity of the world.
	Birth *Birth
	// Gone marks a tombstone.
	Gone bool
	// Attributes holds those that were ever written, sorted by name.
	Attributes []Attribute
	Receipts   []Receipt
	Pending    []Output
	Fired      []Mark
	Tied       []peer.ID
	// Portable is nil until a portable entity has been moved. Only the library reads it.
	Portable *portable.State

	// These are only in a store. Version is that of the class, and Unconverted holds values of an
	// earlier save that the class couldn't take. Seal shows that the referee of a signed zone wrote it.
	Version     int
	Unconverted []Attribute
	Seal        string
}

// Attribute is a named value.
type Attribute struct {
	Name  string
	Value Value
}

// Birth stands in for the world's definition of a spawned entity.
type Birth struct {
	Class string
	Pos   motion.Vec
	// Expires is when every peer forgets the record. Zero means never.
	Expires time.Duration
}

// Output is an input that an entity has fired and has had no answer to. One
// whose target is the entity itself is a timer.
type Output struct {
	// ID derives from the cause, so a second run of the cause repeats it.
	ID                 uint64
	Target, Input, Arg string
	Due                time.Duration
	// Depth counts the outputs of its chain up to and including this one.
	Depth uint8
}

// Mark counts the firings of a connection that has a limit. The connection is
// named by a hash of its content, which outlives edits to the rest of the map.
type Mark struct {
	Connection uint32
	Count      uint32
}

// SpawnPrefix starts the ID of every spawned entity, and of no other.
const SpawnPrefix = "~"

// Spawned reports whether id is that of a spawned entity.
func Spawned(id string) bool { return strings.HasPrefix(id, SpawnPrefix) }

// Expired reports whether the record should be forgotten at room time now.
func (r *Record) Expired(now time.Duration) bool {
	return r.Birth != nil && r.Birth.Expires != 0 && now >= r.Birth.Expires
}

// Size is a little more than the record takes on the wire.
func (r *Record) Size() int {
	n := 160 + len(r.ID) + 32*len(r.Receipts) + 9*len(r.Fired) + len(peer.ID{})*len(r.Tied)
	if r.Portable != nil {
		n += 128 + 2*peer.MaxName // wherever it goes, so that a move never makes it too large
	}
	for _, a := range r.Attributes {
		n += 12 + len(a.Name) + len(a.Value.data)
	}
	for _, o := range r.Pending {
		n += 24 + len(o.Target) + len(o.Input) + len(o.Arg)
	}
	return n
}

// Check says why r, which came from elsewhere, can't be a record of d.
//
// Deprecated: Only the library commits records. A game or a store has no use for this.
func (d *Def) Check(r *Record) error {
	switch {
	case r.Stamp.Counter == 0:
		return errors.New("has no stamp")
	case (r.Birth != nil) != Spawned(r.ID):
		return errors.New("has a birth that doesn't match its ID")
	case r.Birth != nil && !r.Birth.Pos.Finite():
		return errors.New("has no finite position")
	}
	for i, a := range r.Attributes {
		if i > 0 && a.Name <= r.Attributes[i-1].Name {
			return errors.New("has its attributes out of order")
		}
		if err := d.Class.CheckAttribute(a.Name, a.Value); err != nil {
			return err
		}
	}
	return cmp.Or(d.checkPortable(r), r.checkLimits())
}

func (r *Record) checkLimits() error {
	for _, l := range [...]struct {
		what        string
		have, limit int
	}{
		{"pending outputs", len(r.Pending), MaxPending},
		{"recent senders and outputs", len(r.Receipts), MaxReceipts},
		{"outputs in 30 s", r.outputReceipts(), MaxOutputs},
		{"tied peers", len(r.Tied), MaxTied},
		{"counted connections", len(r.Fired), MaxConnections},
		{"bytes", r.Size(), MaxRecord},
	} {
		if l.have > l.limit {
			return fmt.Errorf("entity %q would have %d %s; the limit is %d", r.ID, l.have, l.what, l.limit)
		}
	}
	return nil
}

// successor returns an unshared copy of r under the next stamp, less the
// receipts that have served their time.
func (r *Record) successor(now time.Duration, writer peer.ID) *Record {
	next := *r
	next.Stamp = Stamp{max(r.Stamp.Counter+1, uint64(max(now.Milliseconds(), 0))), writer}
	next.Attributes = slices.Clone(r.Attributes)
	next.Pending = slices.Clone(r.Pending)
	next.Fired = slices.Clone(r.Fired)
	next.Tied = slices.Clone(r.Tied)
	next.Receipts = slices.DeleteFunc(slices.Clone(r.Receipts), func(c Receipt) bool { return now-c.At > ReceiptLife })
	return &next
}

func (r *Record) find(attribute string) (int, bool) {
	return slices.BinarySearchFunc(r.Attributes, attribute, func(a Attribute, name string) int { return strings.Compare(a.Name, name) })
}

func (r *Record) set(attribute string, v Value) {
	if i, ok := r.find(attribute); ok {
		r.Attributes[i].Value = v
	} else {
		r.Attributes = slices.Insert(r.Attributes, i, Attribute{attribute, v})
	}
}
