package entity

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// Every later release must read the types below. They are apart from Record so that
// it can change while they don't. Times are Unix milliseconds.
const (
	firstFormat = 1
	// latestFormat is for a record that the first release would misread: one with a version or with data, or of a portable.
	latestFormat = 2
)

type savedRecord struct {
	Format     int              `json:"format"`
	ID         string           `json:"id"`
	Counter    uint64           `json:"counter"`
	Writer     peer.ID          `json:"writer"`
	Birth      *savedBirth      `json:"birth,omitempty"`
	Gone       bool             `json:"gone,omitempty"`
	Attributes []savedAttribute `json:"attributes,omitempty"`
	Receipts   []savedReceipt   `json:"receipts,omitempty"`
	Pending    []savedOutput    `json:"pending,omitempty"`
	Fired      [][2]uint32      `json:"fired,omitempty"`
	Tied       []peer.ID        `json:"tied,omitempty"`

	Version     int              `json:"version,omitempty"`
	Unconverted []savedAttribute `json:"unconverted,omitempty"`
	Portable    *savedPortable   `json:"portable,omitempty"`
	Seal        string           `json:"seal,omitempty"`
}

type savedBirth struct {
	Class   string     `json:"class"`
	Pos     [3]float64 `json:"pos"`
	Expires int64      `json:"expires,omitempty"`
}

// savedAttribute has its value as [Parse] reads it. Data is in JSON, or failing that its encoding is in Value, in hexadecimal.
type savedAttribute struct {
	Name  string          `json:"name"`
	Kind  string          `json:"kind"`
	Value *string         `json:"value,omitempty"`
	JSON  json.RawMessage `json:"json,omitempty"`
}

type savedReceipt struct {
	Origin  uint64 `json:"origin"`
	Seq     uint32 `json:"seq"`
	Earlier uint64 `json:"earlier"`
	At      int64  `json:"at"`
}

type savedOutput struct {
	ID     uint64 `json:"id"`
	Target string `json:"target"`
	Input  string `json:"input"`
	Arg    []byte `json:"arg,omitempty"`
	Due    int64  `json:"due"`
	Depth  uint8  `json:"depth"`
}

// MarshalBinary returns the record in the format for stores: JSON that names
// its version, and that every later release reads.
func (r *Record) MarshalBinary() ([]byte, error) {
	s := savedRecord{Format: r.format(), Version: r.Version, ID: r.ID, Counter: r.Stamp.Counter, Writer: r.Stamp.Writer, Gone: r.Gone, Tied: r.Tied}
	if b := r.Birth; b != nil {
		s.Birth = &savedBirth{b.Class, [3]float64{b.Pos.X, b.Pos.Y, b.Pos.Z}, b.Expires.Milliseconds()}
	}
	s.Attributes, s.Unconverted = saveAttributes(r.Attributes), saveAttributes(r.Unconverted)
	s.Portable, s.Seal = savePortable(r.Portable), r.Seal
	for _, c := range r.Receipts {
		s.Receipts = append(s.Receipts, savedReceipt{c.Origin, c.Seq, c.Earlier, c.At.Milliseconds()})
	}
	for _, o := range r.Pending {
		s.Pending = append(s.Pending, savedOutput{o.ID, o.Target, o.Input, []byte(o.Arg), o.Due.Milliseconds(), o.Depth})
	}
	for _, m := range r.Fired {
		s.Fired = append(s.Fired, [2]uint32{m.Connection, m.Count})
	}
	return json.Marshal(s)
}

func (r *Record) format() int {
	isData := func(a Attribute) bool { return a.Value.kind == KindData }
	if r.Version != 0 || r.Portable != nil || slices.ContainsFunc(r.Attributes, isData) {
		return latestFormat
	}
	return firstFormat
}

func saveAttributes(attributes []Attribute) (saved []savedAttribute) {
	for _, a := range attributes {
		s := savedAttribute{Name: a.Name, Kind: a.Value.kind.String()}
		switch a.Value.kind {
		case KindText:
			s.Value = new(a.Value.data)
		case KindData:
			if text, isJSON := a.Value.dataAsJSON(); isJSON {
				s.JSON = json.RawMessage(text)
			} else {
				s.Value = new(hex.EncodeToString(a.Value.Bytes()))
			}
		default:
			s.Value = new(a.Value.String())
		}
		saved = append(saved, s)
	}
	return saved
}

// UnmarshalBinary reads what MarshalBinary wrote. Its error wraps
// [ErrLaterFormat] or [ErrDamaged].
func (r *Record) UnmarshalBinary(data []byte) error {
	var s savedRecord
	err := json.Unmarshal(data, &s) // it reads what it can, and so the format
	if s.Format > latestFormat {
		return fmt.Errorf("%w (the record has format %d, and this one reads %d)", ErrLaterFormat, s.Format, latestFormat)
	}
	d := restorer{problem: err}
	d.need(s.Format >= firstFormat, "it names no format")
	d.need(s.Counter != 0, "it has no counter")
	read := d.record(&s)
	if problem := cmp.Or(d.problem, read.checkLimits()); problem != nil {
		return fmt.Errorf("%w: %.200s", ErrDamaged, problem.Error())
	}
	*r = read
	return nil
}

// restorer holds a saved record to the rules of one from the wire, where it
// is about to go. It keeps the first problem.
type restorer struct{ problem error }

func (d *restorer) need(ok bool, otherwise string) {
	if !ok && d.problem == nil {
		d.problem = errors.New(otherwise)
	}
}

func (d *restorer) note(what, name string, err error) {
	if err != nil && d.problem == nil {
		d.problem = fmt.Errorf("the %s %.70q: %w", what, name, err)
	}
}

func (d *restorer) name(s string) string {
	d.note("name", s, peer.CheckName(s))
	return s
}

func (d *restorer) time(millis int64) time.Duration {
	d.need(millis >= 0 && millis <= 1<<43, "a time is out of range")
	return time.Duration(millis) * time.Millisecond
}

func (d *restorer) attributes(saved []savedAttribute) (attributes []Attribute) {
	d.need(len(saved) <= MaxAttributes, "it has too many attributes")
	for _, a := range saved {
		v, err := a.value()
		d.note("attribute", a.Name, cmp.Or(err, v.check()))
		attributes = append(attributes, Attribute{d.name(a.Name), v})
	}
	return attributes
}

func (a savedAttribute) value() (Value, error) {
	text := *cmp.Or(a.Value, new(""))
	for kind := KindBool; kind <= KindBytes; kind++ {
		if kind.String() == a.Kind {
			return Parse(kind, text)
		}
	}
	switch {
	case a.Kind != KindData.String():
		return Value{}, fmt.Errorf("%.20q is not a kind", a.Kind)
	case a.Value == nil:
		return parseData(string(a.JSON))
	}
	encoded, err := hex.DecodeString(text)
	return Value{kind: KindData, data: string(encoded)}, err
}

func (d *restorer) record(s *savedRecord) Record {
	r := Record{ID: d.name(s.ID), Stamp: Stamp{s.Counter, s.Writer}, Gone: s.Gone, Seal: s.Seal}
	r.Tied = append(r.Tied, s.Tied...)
	if b := s.Birth; b != nil {
		r.Birth = &Birth{d.name(b.Class), motion.Vec{X: b.Pos[0], Y: b.Pos[1], Z: b.Pos[2]}, d.time(b.Expires)}
	}
	d.need(s.Version >= 0, "its version is negative")
	r.Version, r.Portable = s.Version, d.portable(s.ID, s.Portable)
	r.Attributes, r.Unconverted = d.attributes(s.Attributes), d.attributes(s.Unconverted)
	for _, c := range s.Receipts {
		r.Receipts = append(r.Receipts, Receipt{InputID{c.Origin, c.Seq}, c.Earlier, d.time(c.At)})
	}
	for _, o := range s.Pending {
		d.need(len(o.Arg) <= MaxArg && o.Depth <= MaxDepth, "a pending output is over a limit")
		r.Pending = append(r.Pending, Output{o.ID, d.name(o.Target), d.name(o.Input), string(o.Arg), d.time(o.Due), o.Depth})
	}
	for _, m := range s.Fired {
		r.Fired = append(r.Fired, Mark{m[0], m[1]})
	}
	return r
}
