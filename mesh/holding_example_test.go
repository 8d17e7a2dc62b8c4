package mesh_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// docs/portables.md quotes this file.

var crate = &entity.Class{Name: "crate", Portable: true}

func pickUp(s *mesh.Session, id string) error {
	if _, err := s.Grab(id); err != nil {
		return err
	}
	return s.Carry(id, motion.State{Pos: motion.Vec{X: 0.6}}) // ahead of the player
}

func throw(s *mesh.Session, id string, velocity motion.Vec) error {
	if err := s.MoveEntity(id, motion.State{Pos: s.Entity(id).Pos, Vel: velocity}); err != nil {
		return err
	}
	return s.Drop(id)
}

// slide runs in every frame, and moves whatever this peer has thrown.
func slide(s *mesh.Session) error {
	const frameSeconds, friction = 1.0 / 60, 0.98
	for e := range s.Entities() {
		isLoose := e.Portable && e.Holder.ID.IsZero() && e.Vel != motion.Vec{}
		if !isLoose || !s.HasAuthority(e.ID) {
			continue
		}
		e.Pos = e.Pos.Add(e.Vel.Scale(frameSeconds))
		e.Vel = e.Vel.Scale(friction)
		if e.Vel.Len() < 0.1 {
			e.Vel = motion.Vec{}
		}
		if err := s.MoveEntity(e.ID, e.State); err != nil {
			return err
		}
	}
	return nil
}

// engine is what a game needs of its physics engine.
type engine interface {
	// Simulate makes a body dynamic, starting from a state. Follow makes it kinematic, and puts it there.
	Simulate(id string, from motion.State)
	Follow(id string, at motion.State)
	IsSimulated(id string) bool
	State(id string) motion.State
	// Step returns the kinematic bodies that a dynamic one has hit.
	Step() (hit []string)
}

func stepPhysics(s *mesh.Session, physics engine) error {
	var own []string
	for e := range s.Entities() {
		switch {
		case !e.Portable:
		case !s.HasAuthority(e.ID) || !e.Holder.ID.IsZero():
			physics.Follow(e.ID, e.State)
		default:
			if !physics.IsSimulated(e.ID) {
				physics.Simulate(e.ID, e.State)
			}
			own = append(own, e.ID)
		}
	}
	for _, id := range physics.Step() {
		if err := s.Touch(id); err != nil {
			return err
		}
	}
	for _, id := range own {
		if err := s.MoveEntity(id, physics.State(id)); err != nil && !errors.Is(err, mesh.ErrNoAuthority) {
			return err
		}
	}
	return nil
}

// ice is an engine in which things slide, and never meet.
type ice map[string]motion.State

func (i ice) Simulate(id string, from motion.State) { i[id] = from }
func (i ice) Follow(id string, _ motion.State)      { delete(i, id) }
func (i ice) State(id string) motion.State          { return i[id] }

func (i ice) IsSimulated(id string) bool {
	_, isSimulated := i[id]
	return isSimulated
}

func (i ice) Step() []string {
	const frame, friction = 1.0 / 60, 5
	for id, body := range i {
		if speed := body.Vel.Len(); speed > 0 {
			body.Vel = body.Vel.Scale(max(1-friction*frame/speed, 0))
		}
		body.Pos = body.Pos.Add(body.Vel.Scale(frame))
		i[id] = body
	}
	return nil
}

func ExampleSession_Grab() {
	w, err := world.New(world.Spec{
		Classes:  []*entity.Class{crate},
		Zones:    []world.Zone{{Name: "hall", Area: zone.Rect(0, 0, 10, 10)}, {Name: "yard", Area: zone.Rect(10, 0, 10, 10)}},
		Entities: []world.Entity{{ID: "box", Class: "crate", Pos: motion.Vec{X: 6, Y: 5}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	sim := meshtest.New(meshtest.Options{})
	join := func(name string) *meshtest.Peer {
		physics := ice{}
		p, err := sim.Join(mesh.Config{Name: name, World: w}, func(s *mesh.Session) {
			s.Update()
			if err := stepPhysics(s, physics); err != nil {
				log.Fatal(err)
			}
		})
		if err != nil {
			log.Fatal(err)
		}
		if err := sim.Settle(time.Minute); err != nil {
			log.Fatal(err)
		}
		return p
	}
	ada, bo := join("ada"), join("bo")

	if err := pickUp(bo.Session, "box"); err != nil {
		log.Fatal(err)
	}
	sim.Run(time.Second)
	fmt.Println(ada.Entity("box").Holder.Name, "holds it in the", ada.Entity("box").Zone)
	if err := throw(bo.Session, "box", motion.Vec{X: 9}); err != nil {
		log.Fatal(err)
	}
	sim.Run(5 * time.Second)
	fmt.Printf("it lies in the %s at %.1f\n", ada.Entity("box").Zone, ada.Entity("box").Pos.X)
	// Output:
	// bo holds it in the hall
	// it lies in the yard at 13.6
}

// A thrower keeps moving what it has thrown, here with no physics engine.
func ExampleSession_Drop() {
	w, err := world.New(world.Spec{Classes: []*entity.Class{crate}, Entities: []world.Entity{{ID: "box", Class: "crate"}}})
	if err != nil {
		log.Fatal(err)
	}
	sim := meshtest.New(meshtest.Options{})
	ada, err := sim.Join(mesh.Config{World: w}, func(s *mesh.Session) {
		s.Update()
		if err := slide(s); err != nil {
			log.Fatal(err)
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	sim.Run(time.Second)
	if err := pickUp(ada.Session, "box"); err != nil {
		log.Fatal(err)
	}
	sim.Run(time.Second)
	if err := throw(ada.Session, "box", motion.Vec{X: 6}); err != nil {
		log.Fatal(err)
	}
	sim.Run(5 * time.Second)
	fmt.Printf("it lies at %.1f\n", ada.Entity("box").Pos.X)
	// Output: it lies at 5.5
}
