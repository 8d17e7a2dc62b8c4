package entity

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/effects"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// ErrGone refuses an input to an entity that has been despawned.
var ErrGone = errors.New("the entity is gone")

// Input is a request to an entity, from a peer or from another entity.
//
// Deprecated: Only the library commits records. A game or a store has no use for this.
type Input struct {
	ID        InputID
	Name, Arg string
	// Sender is zero for an output, and Source is empty for a peer's input.
	Sender peer.Info
	Source string
	Depth  uint8
}

// Host is what a commit needs to know of the peer that makes it.
//
// Deprecated: Only the library commits records. A game or a store has no use for this.
type Host interface {
	// Self returns the writer's ID.
	Self() peer.ID
	// Now returns the room time.
	Now() time.Duration
	// Class returns the world's class of that name, or nil.
	Class(name string) *Class
	// Position returns where an entity is now.
	Position(d *Def) motion.Vec
	// Reserve reports whether a spawned entity can take this ID. If not,
	// another is derived.
	Reserve(id string) bool
}

// mayShareReceipts reports whether outputs may. A host says so with a method that
// [Host] doesn't list, since an interface that was released can't grow.
func mayShareReceipts(h Host) bool {
	sharer, ok := h.(interface{ MayShareReceipts() bool })
	return ok && sharer.MayShareReceipts()
}

// Commit is what one input wrote.
//
// Deprecated: Only the library commits records. A game or a store has no use for this.
type Commit struct {
	Record  *Record
	Spawned []*Record
}

// Apply runs an input that r, the entity's current record, has not seen (see
// [Record.Recall]). It leaves r as it was. An error is a refusal.
//
// Deprecated: Only the library commits records. A game or a store has no use for this.
func (d *Def) Apply(r *Record, in Input, h Host) (Commit, error) {
	if in.Name == effects.Arrival || in.Name == effects.Refund {
		return d.receive(r, in, h)
	}
	if r.Gone {
		return Commit{}, ErrGone
	}
	handle, err := d.handler(in, h)
	if err := cmp.Or(err, d.checkSender(in)); err != nil {
		return Commit{}, err
	}
	tx := d.begin(r, in, h)
	if in.Source == d.ID {
		// A timer leaves the record in the commit that runs it, so it needs no receipt.
		tx.record.settle(in.ID.Origin)
	} else {
		tx.record.remember(in.ID, tx.now, h)
	}
	return tx.run(handle)
}

// Release unties a peer that has left, through the class's Left handler. If
// that fails, the commit only unties, and the error says why.
//
// Deprecated: Only the library commits records. A game or a store has no use for this.
func (d *Def) Release(r *Record, p peer.ID, h Host) (Commit, error) {
	in := Input{ID: InputFrom(p, 0), Sender: peer.Info{ID: p}}
	in.ID.Origin += r.Stamp.Counter // a peer can leave more than once
	untied := func() *Tx {
		tx := d.begin(r, in, h)
		tx.Untie(p)
		return tx
	}
	var err error
	if d.Class.Left != nil && !r.Gone {
		var c Commit
		if c, err = untied().run(d.Class.Left); err == nil {
			return c, nil
		}
	}
	return Commit{Record: untied().record}, err
}

// Settle returns the successor of r without the pending output id, which has
// been answered or has expired.
//
// Deprecated: Only the library commits records. A game or a store has no use for this.
func (r *Record) Settle(id uint64, h Host) *Record {
	next := r.successor(h.Now().Truncate(time.Millisecond), h.Self())
	next.settle(id)
	return next
}

// Overrule returns r again, under a stamp that beats another's.
//
// Deprecated: Only the library commits records. A game or a store has no use for this.
func (r *Record) Overrule(other Stamp, h Host) *Record {
	beaten := *r
	beaten.Stamp.Counter = max(r.Stamp.Counter, other.Counter)
	return beaten.successor(h.Now().Truncate(time.Millisecond), h.Self())
}

func (r *Record) settle(id uint64) {
	r.Pending = slices.DeleteFunc(r.Pending, func(o Output) bool { return o.ID == id })
}

func (d *Def) begin(r *Record, in Input, h Host) *Tx {
	return (&handling{host: h, in: in, now: h.Now().Truncate(time.Millisecond)}).join(d, r)
}

// join adds an entity to those that the handler changes.
func (h *handling) join(d *Def, r *Record) *Tx {
	tx := &Tx{Values: d.Values(r.successor(h.now, h.host.Self())), before: r, handling: h}
	tx.reader = tx
	h.group = append(h.group, tx)
	return tx
}

func (tx *Tx) run(handle Handler) (c Commit, err error) {
	defer func() {
		if p := recover(); p != nil {
			c, err = Commit{}, fmt.Errorf("the handler panicked: %v", p)
		}
		// A handler that keeps its Tx must not be able to alter a stamped record.
		for _, member := range tx.group {
			member.record = &Record{}
		}
	}()
	refusal := handle(tx)
	err = cmp.Or(tx.err, refusal)
	var records []*Record
	for _, member := range tx.group {
		member.buryIfGone()
		err = cmp.Or(err, member.record.checkLimits())
		records = append(records, member.record)
	}
	if err != nil {
		return Commit{}, err
	}
	// An interface that was released can't grow, so [Host] doesn't list this.
	if host, ok := tx.host.(interface{ TakeEffects(effects.Of[*Record]) }); ok {
		host.TakeEffects(effects.Of[*Record]{Group: records[1:], Transfers: tx.transfers, Reply: tx.reply})
	}
	return Commit{records[0], tx.spawned}, nil
}

// buryIfGone makes a tombstone of an entity that was despawned. Its receipts stay, so that a
// retry of this input is still answered "applied".
func (tx *Tx) buryIfGone() {
	r := tx.record
	if !r.Gone {
		return
	}
	r.Attributes = slices.DeleteFunc(r.Attributes, tx.isLeftOutOfTombstone)
	r.Fired, r.Tied = nil, nil
	r.Pending = slices.DeleteFunc(r.Pending, func(o Output) bool { return o.Target == r.ID })
}

// maxKeptInTombstone is the size, in bytes, of an unchanged value that a tombstone keeps.
const maxKeptInTombstone = 64

// isLeftOutOfTombstone reports whether a tombstone can go without an attribute. It keeps
// the others so that every peer sees how the entity ended.
func (tx *Tx) isLeftOutOfTombstone(a Attribute) bool {
	return len(a.Value.data) > maxKeptInTombstone && a.Value == tx.def.Values(tx.before).Get(a.Name)
}
