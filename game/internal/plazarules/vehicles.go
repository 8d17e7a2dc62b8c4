package plazarules

import (
	"math"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/motion"
)

// This file is the cart, which whoever holds it drives, and the ferry, which its host sails. Anyone can stand on either.

const (
	cartSpeed, cartAcceleration, cartTurning = 6, 8, 2.5
	ferrySpeed                               = 1.5
	// ferryLeg is the time from one of its departures to the next.
	ferryLeg = 11 * time.Second
)

var driversSeat = motion.Vec{X: 0.7}

// IsDeck reports whether an entity carries those who stand on it.
func IsDeck(e mesh.Entity) bool { return e.Portable && (e.Class == "cart" || e.Class == "ferry") }

func isOnDeck(deck mesh.Entity, at motion.Vec) bool {
	return around(motion.Vec{}, deck.Size, 0).holds(motion.State{Pos: at}.RelativeTo(deck.State).Pos)
}

// footing is what a player stands on.
type footing struct {
	deck   string // or "" for the ground
	aboard motion.State
}

// IsDriving reports whether the player holds a cart.
func (p *Player) IsDriving() bool { return IsDeck(p.Session.Entity(p.Held)) }

// drive turns the cart towards where the player steers, and puts the player in its seat.
func (p *Player) drive(steer motion.Vec) {
	cart := p.Session.Entity(p.Held)
	speed, wanted := cart.Vel.Len(), 0.0
	if steer != (motion.Vec{}) {
		turn := math.Remainder(math.Atan2(steer.Y, steer.X)-cart.Yaw, 2*math.Pi)
		cart.Yaw += min(max(turn, -cartTurning*Tick), cartTurning*Tick)
		wanted = cartSpeed * max(math.Cos(turn), 0)
	}
	speed += min(max(wanted-speed, -cartAcceleration*Tick), cartAcceleration*Tick)
	cart.Vel = motion.State{Vel: motion.Vec{X: speed}}.On(motion.State{Yaw: cart.Yaw}).Vel
	nose := motion.State{Pos: driversSeat}.On(cart.State).Pos
	if ground := (terrain{boxes: p.terrain().boxes}); !ground.allows(nose, nose.Add(cart.Vel.Scale(Tick))) || !ground.allows(cart.Pos, cart.Pos.Add(cart.Vel.Scale(Tick))) {
		cart.Vel = motion.Vec{}
	}
	cart.Pos = cart.Pos.Add(cart.Vel.Scale(Tick))
	_ = p.Session.MoveEntity(cart.ID, cart.State) // it holds the cart, by this frame's view
	p.Vel, p.route = motion.Vec{}, nil
	p.footing = footing{deck: cart.ID, aboard: motion.State{Pos: driversSeat, Pose: Sitting}}
}

// findFooting works out what a player who has walked now stands on.
func (p *Player) findFooting() {
	deck, isAboard := p.terrain().deckAt(p.Pos)
	p.footing = footing{}
	if isAboard {
		deck.Vel = motion.Vec{} // the player's own velocity is that over the deck already
		p.footing = footing{deck: deck.ID, aboard: p.RelativeTo(deck.State)}
	}
}

// followDeck takes a rider along with what it stands on, as that is drawn in this frame.
func (p *Player) followDeck() {
	if deck := p.Session.Entity(p.deck); deck.Synced {
		at := p.aboard.On(deck.State)
		p.Pos, p.Yaw = at.Pos, at.Yaw
	}
}

// sail moves a ferry one tick. Its goal follows from room time, so the next host carries on towards the same one.
func sail(s *mesh.Session, ferry mesh.Entity) {
	goal := s.World().Entity(ferry.ID).Pos
	if s.Now().UnixNano()/int64(ferryLeg)%2 == 1 {
		goal.X += ferry.Float("crossing")
	}
	state := motion.State{Pos: goal}
	if way := goal.Sub(ferry.Pos); way.Len() > ferrySpeed*Tick {
		state.Vel = way.Scale(ferrySpeed / way.Len())
		state.Pos = ferry.Pos.Add(state.Vel.Scale(Tick))
	}
	_ = s.MoveEntity(ferry.ID, state) // the host may have changed since this frame's view
}
