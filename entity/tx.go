package entity

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/effects"
	"github.com/zonemesh/zonemesh/internal/outputid"
	"github.com/zonemesh/zonemesh/internal/spawnid"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// Tx is a handler's whole world: one input, the entity that it is for, and the rest of the zone to read.
// Its writes take effect together, or not at all. A call that breaks a rule or a limit refuses
// the input, whatever the handler returns.
type Tx struct {
	// Values reads the attributes, this handler's writes included.
	Values
	before *Record
	*handling
	_ [0]func() // it was released as a type that can't be compared
}

// handling is one run of a handler, which the entities of a group share.
type handling struct {
	host Host
	in   Input
	now  time.Duration
	// group starts with the entity that the input is for.
	group     []*Tx
	spawned   []*Record
	transfers []effects.Transfer
	reply     string
	derived   uint32 // IDs derived so far
	rearmed   bool   // the input is a timer, and has set itself again
	err       error
}

// ID returns the entity's ID.
func (tx *Tx) ID() string { return tx.def.ID }

// Pos returns where the entity is: where it was last moved, or else
// where it was placed.
func (tx *Tx) Pos() motion.Vec { return tx.host.Position(tx.def) }

// Now returns the room time.
func (tx *Tx) Now() time.Time { return time.Unix(0, int64(tx.now)) }

// Arg returns the input's argument. Another player may have chosen it.
func (tx *Tx) Arg() []byte { return []byte(tx.in.Arg) }

// Sender returns the peer that sent the input. It is zero for an output or a
// timer, since a role carried along a chain could be forged.
func (tx *Tx) Sender() peer.Info { return tx.in.Sender }

// FromHost reports whether the sender is the host that runs the handler. It suits
// an input that only the host's own game should send, such as a verdict.
func (tx *Tx) FromHost() bool { return tx.in.Sender.ID == tx.host.Self() }

// Source returns the entity whose output, timer or parcel this input is, or "". A
// source in the entity's own zone can't be forged by a peer's input.
func (tx *Tx) Source() string { return tx.in.Source }

func (tx *Tx) fail(err error) { tx.err = cmp.Or(tx.err, err) }

// Set writes an attribute, which keeps the kind of its default.
func (tx *Tx) Set(name string, v Value) {
	if err := tx.def.Class.CheckAttribute(name, v); err != nil {
		tx.fail(err)
		return
	}
	tx.record.set(name, v)
}

// Reply gives the sender an answer with the input's result: [Data] of up to [MaxReply] bytes.
// Unless the class is Confirmed, a change of host can lose the reply to an input that was applied.
func (tx *Tx) Reply(v Value) {
	switch err := v.check(); {
	case v.kind != KindData:
		tx.fail(fmt.Errorf("a reply is data, and not %v; make it with entity.Data", v.kind))
	case err != nil:
		tx.fail(fmt.Errorf("the reply %w", err))
	case len(v.data) > MaxReply:
		tx.fail(fmt.Errorf("the reply is %d bytes long; the limit is %d", len(v.data), MaxReply))
	default:
		tx.reply = v.data
	}
}

// Entity returns the attributes of another entity of the zone, as they were before this
// input. It reports false for one that is elsewhere, despawned or unknown.
func (tx *Tx) Entity(id string) (Values, bool) {
	// An interface that was released can't grow, so [Host] doesn't list this.
	zone, canRead := tx.host.(interface {
		Lookup(id string) (*Def, *Record)
	})
	if !canRead {
		return Values{}, false
	}
	d, r := zone.Lookup(id)
	if d == nil || r.Gone || r.Expired(tx.now) {
		return Values{}, false
	}
	return Values{def: d, record: r, reader: tx}, true
}

// Fire sends an input along each of the entity's connections from the output.
// Those that have no argument of their own pass arg on.
func (tx *Tx) Fire(output string, arg []byte) {
	tx.fail(tx.def.Class.CheckOutput(output))
	for _, c := range tx.def.Connections {
		if c.Output == output && tx.spend(c) {
			tx.queue(c.Target, c.Input, cmp.Or(c.Arg, string(arg)), c.Delay, tx.in.Depth+1)
		}
	}
}

// spend counts a firing of c, and reports whether it had one left.
func (tx *Tx) spend(c Connection) bool {
	if c.Times == 0 {
		return true
	}
	key := crc32.ChecksumIEEE(fmt.Appendf(nil, "%q%q%q%q%d", c.Output, c.Target, c.Input, c.Arg, c.Delay.Milliseconds()))
	i := slices.IndexFunc(tx.record.Fired, func(m Mark) bool { return m.Connection == key })
	if i < 0 {
		i, tx.record.Fired = len(tx.record.Fired), append(tx.record.Fired, Mark{Connection: key})
	}
	if int64(tx.record.Fired[i].Count) >= int64(c.Times) {
		return false
	}
	tx.record.Fired[i].Count++
	return true
}

// Send sends an input to any entity, as an output does but without a
// connection. The two entities don't change together: the target may refuse,
// and the input is lost if no host can pass it on within [InputLife]. While
// the target has no room for it, it waits.
func (tx *Tx) Send(target, input string, arg []byte) {
	tx.queue(target, input, string(arg), 0, tx.in.Depth+1)
}

// After sends the entity one of its own inputs after a delay. The timer is
// part of the record, so it survives a change of host; in a zone that has no
// host it waits for one. A timer with a delay starts a new chain.
func (tx *Tx) After(delay time.Duration, input string, arg []byte) {
	tx.fail(tx.def.Class.CheckInput(input))
	depth := tx.in.Depth + 1
	if delay >= time.Millisecond {
		depth = 0
	}
	tx.queue(tx.def.ID, input, string(arg), delay, depth)
}

func (tx *Tx) queue(target, input, arg string, delay time.Duration, depth uint8) {
	switch {
	case peer.CheckName(target) != nil || peer.CheckName(input) != nil:
		tx.fail(fmt.Errorf("%.70q and %.70q are not the names of an entity and an input", target, input))
	case len(arg) > MaxArg:
		tx.fail(fmt.Errorf("the argument for %s is %d bytes long; the limit is %d", input, len(arg), MaxArg))
	case delay > MaxDelay:
		tx.fail(fmt.Errorf("the delay %v for %s is over the limit of %v", delay, input, MaxDelay))
	case depth <= MaxDepth: // or else the chain ends here
		due := tx.now + max(delay, 0).Truncate(time.Millisecond)
		id := tx.outputID(target, input, delay)
		tx.record.Pending = append(tx.record.Pending, Output{ID: id, Target: target, Input: input, Arg: arg, Due: due, Depth: depth})
	}
}

// outputID returns the ID of the next output. Those that can share a receipt get the same stream.
func (tx *Tx) outputID(target, input string, delay time.Duration) uint64 {
	cause := tx.in.ID
	isDeparture := cause.Seq == 0 && tx.in.Source == ""
	if isDeparture || !mayShareReceipts(tx.host) {
		return tx.derive()
	}
	tx.derived++
	if setsItself := tx.in.Source == tx.def.ID && target == tx.def.ID && input == tx.in.Name; setsItself && !tx.rearmed {
		tx.rearmed = true
		return outputid.OfTimer(cause.Origin)
	}
	way := fmt.Appendf(nil, "%d %d %q %q", tx.derived, delay.Milliseconds(), tx.def.Zone, target)
	if cause.Seq == 0 {
		return outputid.OfOutput(cause.Origin, way)
	}
	return outputid.OfInput(cause.Origin, cause.Seq, way)
}

// derive returns the next of the IDs that this input gives rise to.
func (tx *Tx) derive() uint64 {
	tx.derived++
	b := binary.BigEndian.AppendUint64(nil, tx.in.ID.Origin)
	b = binary.BigEndian.AppendUint32(b, tx.in.ID.Seq)
	b = binary.BigEndian.AppendUint32(b, tx.derived)
	sum := sha256.Sum256(append(b, tx.def.ID...))
	return binary.BigEndian.Uint64(sum[:])
}

// Spawn describes an entity for a handler to make.
type Spawn struct {
	Class string
	// Pos is in the game's units. The entity belongs to its maker's zone
	// wherever it stands, unless its class is Portable.
	Pos motion.Vec
	// Attributes overrides the class's defaults.
	Attributes Attributes
	// Lifetime, unless zero, is when the entity and its tombstone are
	// forgotten. Without one, the tombstone counts against the zone's limit
	// for as long as the room lasts.
	Lifetime time.Duration
}

// Spawn makes an entity and returns its ID, which derives from the input: a
// second run makes the same entity, not another.
func (tx *Tx) Spawn(s Spawn) string {
	class := tx.host.Class(s.Class)
	switch {
	case class == nil:
		tx.fail(fmt.Errorf("the world has no class %.70q to spawn", s.Class))
	case class.Confirmed != tx.def.Class.Confirmed:
		tx.fail(fmt.Errorf("a %s can't spawn a %s, since only one of them is Confirmed; Send an input to an entity that can", tx.def.Class.Name, s.Class))
	case !s.Pos.Finite():
		tx.fail(fmt.Errorf("can't spawn a %s at %v", s.Class, s.Pos))
	case s.Lifetime < 0 || s.Lifetime > MaxDelay:
		tx.fail(fmt.Errorf("the lifetime %v of a %s is not between 0 and %v", s.Lifetime, s.Class, MaxDelay))
	case len(tx.spawned) == MaxSpawns:
		tx.fail(fmt.Errorf("one input can spawn at most %d entities", MaxSpawns))
	}
	if tx.err != nil {
		return ""
	}
	r := (&Record{Birth: &Birth{Class: s.Class, Pos: s.Pos}}).successor(tx.now, tx.record.Stamp.Writer)
	for r.ID == "" || !tx.host.Reserve(r.ID) {
		// A second run that gives another lifetime makes another entity. Or else a
		// record that has expired could, in a store, hide one that hasn't.
		r.ID = spawnid.New(tx.derive()+uint64(s.Lifetime), tx.def.Zone)
	}
	if s.Lifetime > 0 {
		r.Birth.Expires = tx.now + max(s.Lifetime.Truncate(time.Millisecond), time.Millisecond)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Attributes)) {
		tx.fail(class.CheckAttribute(name, s.Attributes[name]))
		r.set(name, s.Attributes[name])
	}
	tx.fail(r.checkLimits())
	tx.spawned = append(tx.spawned, r)
	return r.ID
}

// Despawn removes the entity when the handler returns. Its timers die with
// it; outputs that it has fired are still sent.
func (tx *Tx) Despawn() {
	if IsOfPlayer(tx.def.ID) {
		tx.fail(errors.New("a player's own entity can't be despawned"))
	}
	tx.record.Gone = true
}

// Tie has the class's Left handler run once p is no longer a member of the
// zone, whichever peer hosts by then.
func (tx *Tx) Tie(p peer.ID) {
	if !p.IsZero() && !tx.Tied(p) {
		tx.record.Tied = append(tx.record.Tied, p)
	}
}

// Untie undoes Tie.
func (tx *Tx) Untie(p peer.ID) {
	tx.record.Tied = slices.DeleteFunc(tx.record.Tied, func(q peer.ID) bool { return q == p })
}

// Tied reports whether p is tied to the entity.
func (tx *Tx) Tied(p peer.ID) bool { return slices.Contains(tx.record.Tied, p) }
