// Package warehouse is the game with which chaos and bench try portables. Workers grab things,
// carry and throw them over the borders of three zones, and ride a raft that its host sails through all three.
package warehouse

import (
	"fmt"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// The zones are squares in a row. From the middle of one, a peer watches no other.
const (
	Zones    = 3
	zoneSize = 16
	margin   = 6
)

// The entities that aren't things to carry.
const (
	Raft      = "raft"
	dispenser = "dispenser"
)

// Every thing has a count, which anyone can add to. A relic is Confirmed, and holds some gold.
const (
	Count = "count"
	Relic = "relic"
	crate = "crate"
)

func add(tx *entity.Tx) error {
	tx.Set(Count, entity.Int(tx.Int(Count)+1))
	return nil
}

func classes() []*entity.Class {
	inputs := map[string]entity.Handler{"Add": add}
	dispense := func(tx *entity.Tx) error {
		tx.Spawn(entity.Spawn{Class: crate, Pos: tx.Pos()})
		return nil
	}
	return []*entity.Class{
		{Name: crate, Portable: true, Attributes: entity.Attributes{Count: entity.Int(0)}, Inputs: inputs},
		{Name: Relic, Portable: true, Confirmed: true, Attributes: entity.Attributes{Count: entity.Int(0), "gold": entity.Int(1)}, Inputs: inputs},
		{Name: Raft, Portable: true},
		{Name: dispenser, Inputs: map[string]entity.Handler{"Make": dispense}},
	}
}

// World returns one with some things, of which every fifth is a relic.
func World(things int) (*world.World, error) {
	spec := world.Spec{
		Margin:  margin,
		Classes: classes(),
		Entities: []world.Entity{
			{ID: Raft, Class: Raft, Pos: motion.Vec{X: zoneSize / 2, Y: zoneSize / 2}},
			{ID: dispenser, Class: dispenser, Pos: motion.Vec{X: zoneSize - 2, Y: 2}},
		},
	}
	for i := range Zones {
		spec.Zones = append(spec.Zones, world.Zone{Name: fmt.Sprint("bay", i), Area: zone.Rect(float64(i*zoneSize), 0, zoneSize, zoneSize)})
	}
	for i := range things {
		class := crate
		if i%5 == 4 {
			class = Relic
		}
		at := motion.Vec{X: (float64(i) + 0.25) * Zones * zoneSize / float64(things), Y: 3 + float64(i%4)*3}
		spec.Entities = append(spec.Entities, world.Entity{ID: fmt.Sprint(class, i), Class: class, Pos: at})
	}
	return world.New(spec)
}

// IsThing reports whether an entity is one to carry.
func IsThing(e mesh.Entity) bool { return e.Portable && e.ID != Raft }

// Rule counts the relics' gold.
func Rule() meshtest.Items {
	return meshtest.Items{InEntity: func(e mesh.Entity) map[string]int { return map[string]int{"gold of " + e.ID: int(e.Int("gold"))} }}
}
