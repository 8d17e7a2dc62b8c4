// Package portable is what the record of a portable entity has beyond any other's: who holds it,
// who moves it, where it was left, and how far it has travelled. Package entity needn't export any of it.
package portable

import (
	"errors"
	"math"

	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// State is immutable once a record has it.
type State struct {
	// Holder has grabbed it. Authority moves it: the holder, or whoever threw or touched it. If that is zero, the host does.
	Holder, Authority peer.ID
	// Grabs counts the grabs so far, and Turn the changes of Authority. Both wrap.
	Grabs, Turn uint16
	Place       Place

	// Each zone that the entity has been in has a record of it, and the one with the greatest Hop is the latest.
	// Hop rises by one as it leaves a zone, and by one as it arrives.
	Hop uint32
	// Onward names the zone that it has left for. Such a record is a stub: it is Gone, but has all that the entity left with.
	Onward string

	// Of is only in a store. It is the entity's ID, where the record is filed under another.
	Of string
}

// Place is where an entity was left, in the game's units. It has no velocity.
type Place struct {
	motion.State
	// Parent is an entity that it was riding, and Offset its place on that.
	Parent string
	Offset motion.State
}

// MaxHop is far beyond any that play reaches.
const MaxHop = 1 << 31

// HasLeft reports whether s is that of a stub. It may be nil.
func (s *State) HasLeft() bool { return s != nil && s.Onward != "" }

// Hops returns the Hop of s, which may be nil.
func (s *State) Hops() uint32 {
	if s == nil {
		return 0
	}
	return s.Hop
}

// Check says why a state that came from elsewhere can't be one that a host wrote.
func (s *State) Check() error {
	switch {
	case s.Hop > MaxHop || s.HasLeft() != (s.Hop%2 == 1):
		return errors.New("has a count of hops that doesn't match its journey")
	case !s.Holder.IsZero() && s.Holder != s.Authority:
		return errors.New("has a holder who doesn't move it")
	case errors.Join(peer.CheckText(s.Onward, peer.MaxName), peer.CheckText(s.Of, peer.MaxName)) != nil:
		return errors.New("has a name that isn't one")
	}
	return s.Place.Check()
}

// Check says why p can't be a place.
func (p Place) Check() error {
	isFinite := func(s motion.State) bool {
		return s.Pos.Finite() && !math.IsNaN(s.Yaw-s.Yaw) && !math.IsNaN(s.Pitch-s.Pitch)
	}
	if !isFinite(p.State) || !isFinite(p.Offset) || peer.CheckText(p.Parent, peer.MaxName) != nil {
		return errors.New("has no finite place")
	}
	return nil
}

// Scale returns p with its lengths multiplied by k.
func (p Place) Scale(k float64) Place {
	p.State, p.Offset = p.State.Scale(k), p.Offset.Scale(k)
	return p
}
