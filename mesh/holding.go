package mesh

import (
	"fmt"

	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/motionsync"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// Grab takes hold of a portable in one of this peer's zones. Unless another is shown holding it, this peer is its
// [Entity.Holder] at once, and can move it with [Session.Carry] or [Session.MoveEntity].
//
// The host has the last word. Unless Grab fails, an [InputResult] for the input "Grab" follows. If that is
// [Refused], because another was quicker or the class's Grab handler said no, the entity slides back.
func (s *Session) Grab(entity string) (InputID, error) {
	seq, err := s.core.Grab(entity)
	s.showClaims(entity)
	return InputID(seq), err
}

// Carry fixes a portable that this peer holds to its player. The offset is in the player's frame; see
// [motion.State.On]. Every screen then draws the two together, until the entity is moved otherwise or dropped.
func (s *Session) Carry(entity string, offset motion.State) error {
	return s.core.Do(func(n *node.Node) error { return n.Carry(entity, offset) })
}

// Drop lets go of a portable. This peer keeps its authority until the entity has been still for half a
// second. To throw it, give it a velocity with [Session.MoveEntity], drop it, and go on moving it.
func (s *Session) Drop(entity string) error {
	defer s.showClaims(entity)
	return s.core.Do(func(n *node.Node) error { return n.Drop(entity) })
}

// Touch takes authority over a portable without holding it, as when something that this peer moves knocks it over. That
// lasts until it has been still for half a second, or another touches it. It does nothing to one that is held, or that this peer moves already.
func (s *Session) Touch(entity string) error {
	defer s.showClaims(entity)
	return s.core.Do(func(n *node.Node) error { return n.Touch(entity) })
}

// showClaims doesn't wait for the next Update, so that a grab shows in the frame that made it.
func (s *Session) showClaims(entity string) {
	s.core.Read(func(n *node.Node) { s.view.showClaims(n.State(), entity) })
}

// HasAuthority reports whether this peer is the one to move an entity. That is the host of its
// zone, unless it is a portable that someone holds, has thrown or has touched.
func (s *Session) HasAuthority(entity string) bool {
	e := s.Entity(entity)
	if e.Portable {
		shown := s.view.entities[entity]
		return shown != nil && shown.hasAuthority
	}
	return e.Exists && s.Hosts(e.Zone)
}

// MaxRidingDepth limits a chain of riders. A crate that a player carries in a cart on a ferry is 3 deep.
const MaxRidingDepth = motionsync.MaxDepth

// Ride is [Session.Move] for a player who stands on an entity, or sits in it. The state is in that parent's frame; see
// [motion.State.On]. The player moves with it, on every screen, until the next Move, or until the parent is gone.
func (s *Session) Ride(parent string, state motion.State) error {
	if err := checkParent(parent); err != nil {
		return err
	}
	return s.core.Do(func(n *node.Node) error { return n.Move(state, parent, false) })
}

// RideEntity is [Session.MoveEntity] for an entity that lies on another. A portable that is left there
// is saved there, and changes zones when its parent does.
func (s *Session) RideEntity(entity, parent string, state motion.State) error {
	if err := checkParent(parent); err != nil {
		return err
	}
	return s.core.Do(func(n *node.Node) error { return n.MoveEntity(entity, state, parent, false) })
}

func checkParent(parent string) error {
	if err := peer.CheckName(parent); err != nil {
		return fmt.Errorf("%w: the parent's ID %w", ErrCannotRide, err)
	}
	return nil
}
