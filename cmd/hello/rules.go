package main

import (
	"math"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

// Lengths are in pixels. The door runs down the middle of the window, at X = 0.
const (
	pixelsPerMetre = 32
	walkingSpeed   = 160 // a second
	playerRadius   = 10
	doorWidth      = 8
	frameSeconds   = 1.0 / 60
)

func newWorld() (*world.World, error) {
	return world.New(world.Spec{
		UnitsPerMetre: pixelsPerMetre,
		Entities:      []world.Entity{{ID: "door", Class: "door"}},
	})
}

// controls is what the player wants in one frame.
type controls struct {
	direction   motion.Vec
	togglesDoor bool
}

// player is the one at this machine.
type player struct {
	state motion.State
}

func newPlayer() *player {
	return &player{state: motion.State{Pos: motion.Vec{X: -100}}}
}

// frame is one frame of the game, whoever is at the controls.
func (p *player) frame(session *mesh.Session, c controls) error {
	p.walk(c.direction, isDoorOpen(session))
	if err := session.Move(p.state); err != nil {
		return err
	}
	if c.togglesDoor {
		if _, err := session.Input("door", "Toggle", nil); err != nil {
			return err
		}
	}
	session.Update()
	return nil
}

func isDoorOpen(session *mesh.Session) bool {
	return session.Entity("door").Bool("open")
}

func (p *player) walk(direction motion.Vec, isDoorOpen bool) {
	velocity := direction.Scale(walkingSpeed)
	next := p.state.Pos.Add(velocity.Scale(frameSeconds))
	if !isDoorOpen && walksIntoDoor(p.state.Pos, next) {
		p.state.Vel = motion.Vec{}
		return
	}
	p.state = motion.State{Pos: next, Vel: velocity}
}

// walksIntoDoor lets a player walk out of a door that has shut on them.
func walksIntoDoor(from, to motion.Vec) bool {
	touchesDoor := math.Abs(to.X) < playerRadius+doorWidth/2
	getsCloser := math.Abs(to.X) < math.Abs(from.X)
	return touchesDoor && getsCloser
}
