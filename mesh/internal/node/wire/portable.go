package wire

import (
	"hash/fnv"

	"github.com/zonemesh/zonemesh/internal/portable"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// PortableKey names a portable in a frame, whichever zone it is in: the low 48 bits of its ID's FNV-1a.
type PortableKey uint64

// KeyOf returns a portable's, which is never zero.
func KeyOf(id string) PortableKey {
	h := fnv.New64a()
	h.Write([]byte(id))
	return PortableKey(max(h.Sum64()&(1<<48-1), 1))
}

// A portable's state is
//
//	flags (whether it has an Authority, and whether that is its Holder), peer Authority,
//	u16 Grabs, u16 Turn, uvarint Hop, text Onward, place
func (w *writer) portable(s *portable.State) {
	w.flags(!s.Authority.IsZero(), !s.Holder.IsZero())
	if !s.Authority.IsZero() {
		w.peer(s.Authority)
	}
	w.u16(s.Grabs)
	w.u16(s.Turn)
	w.uvarint(uint64(s.Hop))
	w.bytes(s.Onward)
	w.place(s.Place)
}

func (r *reader) portable() *portable.State {
	s := &portable.State{}
	var hasAuthority, isHeld bool
	r.flags(&hasAuthority, &isHeld)
	if hasAuthority {
		s.Authority = r.peer()
	}
	if isHeld {
		s.Holder = s.Authority
	}
	s.Grabs, s.Turn = r.u16(), r.u16()
	s.Hop, s.Onward = r.uvarint32(), r.text(peer.MaxName)
	s.Place = r.place()
	return s
}

// A place is
//
//	a stance, text Parent, and unless that is empty, a stance on the parent
//
// and a stance is
//
//	3 x f64 Pos, f64 Yaw, f64 Pitch, u8 Pose
func (w *writer) place(p portable.Place) {
	w.stance(p.State)
	w.bytes(p.Parent)
	if p.Parent != "" {
		w.stance(p.Offset)
	}
}

func (r *reader) place() portable.Place {
	p := portable.Place{State: r.stance(), Parent: r.text(peer.MaxName)}
	if p.Parent != "" {
		p.Offset = r.stance()
	}
	return p
}

func (w *writer) stance(s motion.State) {
	for _, f := range [...]float64{s.Pos.X, s.Pos.Y, s.Pos.Z, s.Yaw, s.Pitch} {
		w.float(f)
	}
	w.u8(s.Pose)
}

func (r *reader) stance() motion.State {
	return motion.State{Pos: motion.Vec{X: r.float(), Y: r.float(), Z: r.float()}, Yaw: r.float(), Pitch: r.float(), Pose: r.u8()}
}

// EncodeClaim returns the argument of a claim:
//
//	u16 Grabs, u16 Turn, place
func EncodeClaim(c portable.Claim) string {
	var w writer
	w.u16(c.Grabs)
	w.u16(c.Turn)
	w.place(c.Place)
	return string(w)
}

// DecodeClaim undoes EncodeClaim.
func DecodeClaim(arg string) (portable.Claim, error) {
	r := reader{rest: []byte(arg)}
	c := portable.Claim{Grabs: r.u16(), Turn: r.u16(), Place: r.place()}
	if c.Place.Check() != nil {
		r.fail(ErrMalformed)
	}
	return c, r.err
}

// Places has samples of a zone's entities that mustn't be lost: where they all are,
// for a newcomer, or with IsFinal where one was as it was despawned.
//
//	u16 Zone, flags (IsFinal), bytes Frames
type Places struct {
	Zone    zone.Index
	IsFinal bool
	Frames  string
}

func (*Places) kind() kind { return kindPlaces }

func (m *Places) write(w *writer) {
	w.zone(m.Zone)
	w.flags(m.IsFinal)
	w.bytes(m.Frames)
}

func (m *Places) read(r *reader) {
	m.Zone = r.zone()
	r.flags(&m.IsFinal)
	m.Frames = r.bytes(MaxReliable)
}
