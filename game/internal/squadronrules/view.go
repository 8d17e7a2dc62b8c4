package squadronrules

import (
	"encoding/binary"
	"image"
	"iter"
	"slices"

	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// Kind is that of a Thing.
type Kind uint8

// The kinds.
const (
	Ship Kind = iota
	Shot
	Beam
	Mine
	Bomb
	Charge
	Blast
)

// sensorRange is how near a ship must come to another team's mine or charge to see it.
const sensorRange = 2500

// Thing is what a viewer is told of a ship or a weapon.
type Thing struct {
	ID      uint32
	Kind    Kind
	Team    int
	Pos     image.Point
	Heading Heading
	// Hull is a ship's, Length a beam's, and Age the ticks since a bomb was laid
	// or a beam or blast began.
	Hull, Length, Age int
	// Flagship is told only to its own player, until the round is over. So is
	// Reloading, which has the bit 1<<Command for each that can't be used yet.
	Flagship  bool
	Reloading int
}

// Position implements match.State.
func (t Thing) Position() motion.Vec { return vec(t.Pos) }

// AppendBinary is how it is sent, with what changes most first. The ID goes apart.
func (t Thing) AppendBinary(b []byte) ([]byte, error) {
	return binary.Append(b, binary.LittleEndian, []int32{
		int32(t.Pos.X), int32(t.Pos.Y), int32(t.Heading), int32(t.Age), int32(t.Kind), int32(t.Team),
		int32(t.Hull), int32(t.Length), flag(t.Flagship), int32(t.Reloading),
	})
}

// UnmarshalBinary leaves it to the caller to check the team.
func (t *Thing) UnmarshalBinary(data []byte) error {
	var w [10]int32
	_, err := binary.Decode(data, binary.LittleEndian, w[:])
	*t = Thing{
		Pos: image.Pt(int(w[0]), int(w[1])), Heading: Heading(w[2] & 3), Age: int(w[3]), Kind: Kind(w[4]), Team: int(uint8(w[5])),
		Hull: int(w[6]), Length: int(w[7]), Flagship: w[8] != 0, Reloading: int(w[9]),
	}
	return err
}

// thing is what anyone may know of a ship.
func (s *ship) thing() Thing {
	return Thing{ID: s.id, Team: s.squadron.team, Pos: s.State().Pos, Heading: s.State().Heading, Hull: s.hull}
}

// View implements match.Game.
func (b *Battle) View(id peer.ID) iter.Seq2[uint32, Thing] {
	return func(yield func(uint32, Thing) bool) {
		for _, t := range b.visibleTo(id) {
			if !yield(t.ID, t) {
				return
			}
		}
	}
}

// visibleTo is the filter: all secrets are kept here.
func (b *Battle) visibleTo(id peer.ID) (things []Thing) {
	own, over := b.squadronOf(id), b.report.Over()
	for _, s := range b.ships {
		t := s.thing()
		t.Flagship = s == s.squadron.flagship && (s.squadron == own || over)
		if t.Flagship {
			for command, ready := range s.ready {
				t.Reloading |= int(flag(b.now < ready)) << command
			}
		}
		things = append(things, t)
	}
	if over {
		for _, q := range b.squadrons {
			if q != nil && q.Fate != Flying {
				wreck := q.flagship.thing()
				wreck.Flagship, wreck.Hull = true, 0
				things = append(things, wreck)
			}
		}
		return things
	}
	for _, h := range b.hazards {
		senses := func(s *ship) bool { return s.squadron == own && within(s.State().Pos, h.origin, sensorRange) }
		if (h.kind == Mine || h.kind == Charge) && h.owner.squadron != own && !slices.ContainsFunc(b.ships, senses) {
			continue
		}
		t := Thing{ID: h.id, Kind: h.kind, Team: h.owner.squadron.team, Pos: h.at(b.now), Heading: h.heading}
		if h.kind == Beam || h.kind == Bomb || h.kind == Blast {
			t.Age, t.Length = b.now-h.born, h.length
		}
		things = append(things, t)
	}
	return things
}
