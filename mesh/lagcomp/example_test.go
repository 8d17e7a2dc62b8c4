package lagcomp_test

import (
	"fmt"
	"log"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/lagcomp"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

const pistol = 0

var duelRules = lagcomp.Rules{
	Zone:        "yard",
	MaxSpeed:    6,
	Weapons:     []lagcomp.Weapon{pistol: {Range: 30, Cooldown: time.Second}},
	PlayerShape: func(peer.ID, motion.State) lagcomp.Shape { return lagcomp.Circle(0.5) },
}

// stand adds a player who stays in one place, and prints the rulings that they make as host.
func stand(sim *meshtest.Sim, w *world.World, name string, at motion.Vec) (*lagcomp.Fight, error) {
	var fight *lagcomp.Fight
	p, err := sim.Join(mesh.Config{World: w, Start: &at}, func(s *mesh.Session) {
		_, rulings := fight.Update(s.Update())
		for _, ruling := range rulings {
			fmt.Println(name, "rules:", ruling.Verdict)
		}
	})
	if err != nil {
		return nil, err
	}
	fight, err = lagcomp.New(p.Session, duelRules)
	if err != nil {
		return nil, err
	}
	sim.Run(3 * time.Second)
	return fight, nil
}

// One player shoots at another, who is the zone's host and so judges the hit.
func Example() {
	w, err := world.New(world.Spec{Zones: []world.Zone{{Name: "yard", Area: zone.Rect(0, 0, 30, 30)}}})
	if err != nil {
		log.Fatal(err)
	}
	sim := meshtest.New(meshtest.Options{Network: netem.Conditions{Latency: 50 * time.Millisecond}})
	target := motion.Vec{X: 5, Y: 5}
	shooter := motion.Vec{X: 20, Y: 5}
	if _, err := stand(sim, w, "ada", target); err != nil {
		log.Fatal(err)
	}
	fight, err := stand(sim, w, "bo", shooter)
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println("bo fires:", fight.Fire(pistol, shooter, target.Sub(shooter)))
	sim.Run(time.Second)
	// Output:
	// bo fires: true
	// ada rules: accepted
}
