package wire

import (
	"slices"
	"strings"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// Input asks a zone's host to run an input. A peer's own input carries only its
// number: the receiver takes the origin from the link.
//
//	u16 Zone, uvarint Run, flags (First, Retry, FirmOnly), time Expires,
//	name Entity, name Name, bytes Arg, uvarint Seq,
//	and if Seq is 0: u64 Origin, name Source, u8 Depth
type Input struct {
	Zone zone.Index
	// Run numbers a pass through the sender's unanswered inputs, and First
	// marks its start. A host takes a run whole or not at all, which keeps
	// inputs in order.
	Run   uint32
	First bool
	// Retry says that an earlier run carried this input too.
	Retry bool
	// FirmOnly has a provisional host turn the run away.
	FirmOnly bool
	Expires  time.Duration
	Entity   string
	entity.Input
}

// IsOutput reports whether an entity sent it, and not a peer's game.
func (m *Input) IsOutput() bool { return m.ID.Seq == 0 }

func (*Input) kind() kind { return kindInput }

func (m *Input) write(w *writer) {
	w.zone(m.Zone)
	w.uvarint(uint64(m.Run))
	w.flags(m.First, m.Retry, m.FirmOnly)
	w.time(m.Expires)
	w.bytes(m.Entity)
	w.bytes(m.Name)
	w.bytes(m.Arg)
	w.inputID(m.ID)
	if m.IsOutput() {
		w.bytes(m.Source)
		w.u8(m.Depth)
	}
}

func (m *Input) read(r *reader) {
	m.Zone, m.Run = r.zone(), r.uvarint32()
	r.flags(&m.First, &m.Retry, &m.FirmOnly)
	m.Expires = r.time()
	m.Entity = r.name()
	m.Name = r.name()
	m.Arg = r.bytes(entity.MaxArg)
	m.ID = r.inputID()
	if m.IsOutput() {
		m.Source, m.Depth = r.name(), r.depth()
	}
}

func (w *writer) inputID(id entity.InputID) {
	w.uvarint(uint64(id.Seq))
	if id.Seq == 0 {
		w.u64(id.Origin)
	}
}

func (r *reader) inputID() (id entity.InputID) {
	id.Seq = r.uvarint32()
	if id.Seq == 0 {
		id.Origin = r.u64()
	}
	return id
}

func (r *reader) depth() uint8 {
	depth := r.u8()
	if depth > entity.MaxDepth {
		r.fail(ErrOversized)
	}
	return depth
}

// Status is how an input ended.
type Status uint8

// The statuses.
const (
	Applied Status = iota + 1
	Refused
	Unknown
	// Pending is no end. An input to a Confirmed entity ends when its sender finds it in the confirmed ledger.
	Pending
	// replied is how Applied is sent with a reply.
	replied
	// Moved is no end either. The entity is a portable that isn't in the zone, or is leaving it.
	Moved
)

// Result answers an Input. It follows the records that the input wrote.
//
//	u16 Zone, uvarint Run, uvarint Seq, and if that is 0 u64 Origin,
//	u8 Status, and text Reason or, for a peer with [TakesReplies], bytes Reply
type Result struct {
	Zone   zone.Index
	Run    uint32
	ID     entity.InputID
	Status Status
	Reason string
	Reply  string
}

func (*Result) kind() kind { return kindResult }

func (m *Result) write(w *writer) {
	w.zone(m.Zone)
	m.writeOutcome(w)
}

func (m *Result) writeOutcome(w *writer) {
	w.uvarint(uint64(m.Run))
	w.inputID(m.ID)
	if m.Reply != "" {
		w.u8(uint8(replied))
		w.bytes(m.Reply)
		return
	}
	w.u8(uint8(m.Status))
	w.bytes(m.Reason)
}

func (m *Result) read(r *reader) {
	m.Zone = r.zone()
	m.readOutcome(r)
}

func (m *Result) readOutcome(r *reader) {
	m.Run, m.ID, m.Status = r.uvarint32(), r.inputID(), Status(r.u8())
	switch {
	case m.Status < Applied || m.Status > Moved:
		r.fail(ErrMalformed)
	case m.Status == replied:
		m.Status, m.Reply = Applied, r.bytes(entity.MaxReply)
	default:
		m.Reason = r.text(MaxReason)
	}
}

// Reason makes any text fit for a Result: one printable line, cut to length.
func Reason(text string) string {
	text = strings.ToValidUTF8(text[:min(len(text), MaxReason)], "")
	return strings.Map(func(r rune) rune {
		if peer.CheckText(string(r), MaxReason) != nil {
			return ' '
		}
		return r
	}, text)
}

// fullReasons name the limits of a record that time makes room under. Hosts of
// the first release use the same words.
var fullReasons = [...]string{" pending outputs; the limit is ", " recent senders and outputs; the limit is ", " outputs in 30 s; the limit is "}

// SaysFull reports whether the reason for a refusal is that the entity has no room just now.
func SaysFull(reason string) bool {
	return slices.ContainsFunc(fullReasons[:], func(words string) bool { return strings.Contains(reason, words) })
}

// NotHost says that the rest of a run will not be answered.
//
//	u16 Zone, uvarint Run
type NotHost struct {
	Zone zone.Index
	Run  uint32
}

func (*NotHost) kind() kind { return kindNotHost }

func (m *NotHost) write(w *writer) {
	w.zone(m.Zone)
	w.uvarint(uint64(m.Run))
}

func (m *NotHost) read(r *reader) { m.Zone, m.Run = r.zone(), r.uvarint32() }
