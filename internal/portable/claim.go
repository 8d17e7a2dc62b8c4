package portable

import (
	"errors"

	"github.com/zonemesh/zonemesh/mesh/peer"
)

// A claim is an input that every portable has, whatever its class. These are their names.
const (
	Grab  = "~grab"  // to hold it
	Drop  = "~drop"  // to let go, and keep moving it
	Touch = "~touch" // to move it without holding it
	Rest  = "~rest"  // to hand it back to the host
)

// IsClaim reports whether an input's name is one of those.
func IsClaim(name string) bool { return name == Grab || name == Drop || name == Touch || name == Rest }

// Claim is the argument of each.
type Claim struct {
	// Grabs and Turn are those that its sender saw.
	Grabs, Turn uint16
	// Place is where its sender has the entity.
	Place Place
}

// Why a claim is refused.
var (
	ErrHeld     = errors.New("another player holds it")
	errTooLate  = errors.New("another player got to it first")
	errNotYours = errors.New("this peer no longer has it")
)

// Grant returns s after a peer's claim, or says why that is refused.
func (s State) Grant(name string, c Claim, from peer.ID) (State, error) {
	isOwn := s.Authority == from
	switch {
	case !s.Holder.IsZero() && s.Holder != from:
		return s, ErrHeld
	case name == Grab && c.Grabs != s.Grabs && !isOwn, name == Touch && c.Turn != s.Turn && !isOwn && !s.Authority.IsZero():
		return s, errTooLate
	case (name == Drop || name == Rest) && !isOwn:
		return s, errNotYours
	}
	switch name {
	case Grab:
		s = s.movedBy(from)
		s.Holder = from
		s.Grabs++
	case Touch:
		s = s.movedBy(from)
	case Drop:
		s.Holder, s.Place = peer.ID{}, c.Place
	case Rest:
		s = s.Freed()
		s.Place = c.Place
	}
	return s, nil
}

// Freed returns s with no holder, and back with the host.
func (s State) Freed() State {
	s.Holder = peer.ID{}
	return s.movedBy(peer.ID{})
}

func (s State) movedBy(authority peer.ID) State {
	if authority != s.Authority {
		s.Authority = authority
		s.Turn++
	}
	return s
}
