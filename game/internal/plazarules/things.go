package plazarules

import (
	"math"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/motion"
)

// This file is the crates and the ball. Whoever has authority over one simulates it: its
// thrower until it rests, and then its host. Errors are ignored where that may have just changed.

// material is how a loose thing moves.
type material struct {
	// friction is in m/s², and bounce the share of its speed that it keeps.
	friction, bounce float64
}

var materials = map[string]material{"crate": {friction: 14, bounce: 0.2}, "ball": {friction: 2.5, bounce: 0.65}}

const (
	throwSpeed, throwLift = 9, 2.5
	kickSpeed             = 7
	// liftSpeed is how fast a thing comes up to be carried.
	liftSpeed = 8
	// touching is how near two things are when one knocks the other.
	touching = 0.7
)

var overhead = motion.Vec{Z: 1.2}

func portableClasses() []*entity.Class {
	return []*entity.Class{
		{Name: "crate", Portable: true},
		{Name: "ball", Portable: true},
		{Name: "cart", Portable: true},
		{Name: "ferry", Portable: true, Attributes: entity.Attributes{"crossing": entity.Float(10)}},
	}
}

// IsLoose reports whether an entity can be picked up and thrown.
func IsLoose(e mesh.Entity) bool { return e.Portable && materials[e.Class] != material{} }

// hands is what a player holds.
type hands struct {
	// Held is a loose thing or a cart, or "".
	Held   string
	offset motion.State
}

func (p *Player) grab(e mesh.Entity) {
	result, err := p.Session.Grab(e.ID)
	if err != nil {
		p.Refusal = err.Error()
		return
	}
	p.onApplied[result] = nil
	p.Held, p.offset = e.ID, motion.State{Pos: e.RelativeTo(p.State).Pos}
}

// noteHeld lets go of what the host has refused, or taken away.
func (p *Player) noteHeld() {
	if p.Session.Entity(p.Held).Holder.ID != p.Session.Self().ID {
		p.Held = ""
	}
}

func (p *Player) lift() {
	if !IsLoose(p.Session.Entity(p.Held)) {
		return
	}
	way := overhead.Sub(p.offset.Pos)
	p.offset.Pos = p.offset.Pos.Add(way.Scale(min(liftSpeed*Tick/max(way.Len(), 1e-9), 1)))
	_ = p.Session.Carry(p.Held, p.offset)
}

// Throw throws what the player holds the way that they face.
func (p *Player) Throw() { p.letGo(motion.Vec{X: throwSpeed, Z: throwLift}) }

// letGo gives a loose thing a velocity in the player's frame. A cart stops where it is.
func (p *Player) letGo(velocity motion.Vec) {
	if p.Held == "" {
		return
	}
	e := p.Session.Entity(p.Held)
	e.Vel = motion.Vec{}
	if IsLoose(e) {
		e.Vel = motion.State{Vel: velocity}.On(motion.State{Yaw: p.Yaw, Vel: p.Session.Entity(p.deck).Vel}).Vel
	}
	_ = p.Session.MoveEntity(p.Held, e.State)
	_ = p.Session.Drop(p.Held)
	p.Held = ""
}

// kick sends on a ball that the player walks into.
func (p *Player) kick(ball mesh.Entity) {
	way := ball.Pos.Sub(p.Pos)
	isWalkingIn := way.Len() < touching && p.Vel.Dot(way) > 0 && ball.Vel.Dot(way) < p.Vel.Dot(way)
	if isWalkingIn && ball.Holder.ID.IsZero() && p.Session.Touch(ball.ID) == nil {
		way.Z = 0
		ball.Vel = way.Scale(kickSpeed / max(way.Len(), 1e-9))
		_ = p.Session.MoveEntity(ball.ID, ball.State)
	}
}

// tumble moves a loose thing one tick on. One that stops on a deck rides it.
func (p *Player) tumble(e mesh.Entity) {
	if isStill := e.Vel == (motion.Vec{}) && e.Pos.Z <= 0; isStill || e.Parent != "" {
		return
	}
	m, ground := materials[e.Class], p.terrain()
	e.Vel.Z -= gravity * Tick
	if e.Pos.Z+e.Vel.Z*Tick <= 0 {
		e.Pos.Z = 0
		e.Vel = land(e.Vel, m)
	}
	if !ground.allows(e.Pos, e.Pos.Add(motion.Vec{X: e.Vel.X * Tick})) {
		e.Vel.X *= -m.bounce
	}
	if !ground.allows(e.Pos, e.Pos.Add(motion.Vec{X: e.Vel.X * Tick, Y: e.Vel.Y * Tick})) {
		e.Vel.Y *= -m.bounce
	}
	e.Vel = p.knock(e)
	e.Pos = e.Pos.Add(e.Vel.Scale(Tick))
	if deck, isAboard := ground.deckAt(e.Pos); isAboard && e.Pos.Z == 0 && e.Vel.Len() < 1 {
		_ = p.Session.RideEntity(e.ID, deck.ID, motion.State{Pos: e.RelativeTo(deck.State).Pos})
		return
	}
	_ = p.Session.MoveEntity(e.ID, e.State)
}

// land returns the velocity of a thing that is on the floor.
func land(v motion.Vec, m material) motion.Vec {
	const leastBounce = 1 // m/s
	rise := -v.Z * m.bounce
	if rise < leastBounce {
		rise = 0
	}
	speed := math.Hypot(v.X, v.Y)
	v = v.Scale(max(speed-m.friction*Tick, 0) / max(speed, 1e-9))
	v.Z = rise
	return v
}

// knock shares a thing's velocity with any that it runs into, which this player then moves too. It returns what is left.
func (p *Player) knock(e mesh.Entity) motion.Vec {
	for other := range p.Session.Entities() {
		way := other.Pos.Sub(e.Pos)
		isInTheWay := IsLoose(other) && other.ID != e.ID && way.Len() < touching && e.Vel.Sub(other.Vel).Dot(way) > way.Len()
		if isInTheWay && other.Holder.ID.IsZero() && p.Session.Touch(other.ID) == nil {
			other.Vel = motion.Vec{X: e.Vel.X, Y: e.Vel.Y}.Scale(0.6)
			_ = p.Session.MoveEntity(other.ID, other.State)
			return e.Vel.Sub(other.Vel)
		}
	}
	return e.Vel
}
