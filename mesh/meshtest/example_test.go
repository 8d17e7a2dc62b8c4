package meshtest_test

import (
	"fmt"
	"log"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// An input outlives the host that it was sent to.
func Example() {
	w, err := world.New(world.Spec{Entities: []world.Entity{{ID: "gate", Class: "door"}}})
	if err != nil {
		log.Fatal(err)
	}
	sim := meshtest.New(meshtest.Options{Seed: 1, Network: netem.Cellular()})
	join := func(name string) *meshtest.Peer {
		p, err := sim.Join(mesh.Config{Name: name, World: w}, nil)
		if err != nil {
			log.Fatal(err)
		}
		if err := sim.Settle(time.Minute); err != nil {
			log.Fatal(err)
		}
		return p
	}
	ada := join("ada")
	bo := join("bo")
	fmt.Println(bo.Host(bo.Zone()).Name, "hosts")

	ada.Crash()
	if _, err := bo.Input("gate", "Open", nil); err != nil {
		log.Fatal(err)
	}
	isOpen := func() bool { return bo.Entity("gate").Bool("open") }
	if err := sim.Until(10*time.Second, isOpen); err != nil {
		log.Fatal(err)
	}
	fmt.Println(bo.Host(bo.Zone()).Name, "hosts, and the gate opened:", isOpen())
	// Output:
	// ada hosts
	// bo hosts, and the gate opened: true
}
