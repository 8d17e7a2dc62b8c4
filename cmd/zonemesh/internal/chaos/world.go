package chaos

import (
	"errors"
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// inputs holds what players send to each class.
var inputs = map[string][]string{
	"door":    {"Open", "Close", "Toggle", "Lock", "Unlock"},
	"button":  {"Press"},
	"counter": {"Add"},
	"seat":    {"Sit", "Sit", "Stand"},
	"trigger": {"Enter", "Enter", "Leave", "Disable", "Enable"},
	"chest":   {"Drop", "Fuse", "Jam", "Break"},
	"loot":    {"Take"},
}

func classes() []*entity.Class {
	drop := func(tx *entity.Tx) error {
		tx.Set("dropped", entity.Int(tx.Int("dropped")+1))
		tx.Spawn(entity.Spawn{Class: "loot", Pos: tx.Pos(), Lifetime: time.Duration(tx.Int("dropped")%3) * 7 * time.Second})
		return nil
	}
	return []*entity.Class{{
		Name:       "chest",
		Saved:      true,
		Attributes: entity.Attributes{"dropped": entity.Int(0)},
		Inputs: map[string]entity.Handler{
			"Drop": drop,
			"Fuse": func(tx *entity.Tx) error {
				tx.After(2*time.Second, "Drop", nil)
				return nil
			},
			"Jam": func(tx *entity.Tx) error { return errors.Join(drop(tx), errors.New("it is jammed")) },
			"Break": func(tx *entity.Tx) error {
				tx.Set("dropped", entity.Int(-1))
				panic("it breaks")
			},
		},
	}, {
		Name:  "loot",
		Saved: true,
		Inputs: map[string]entity.Handler{"Take": func(tx *entity.Tx) error {
			tx.Despawn()
			return nil
		}},
	}}
}

// newWorld makes a row of zones, some touching and some far apart.
func (r *run) newWorld() (*world.World, error) {
	spec := world.Spec{UnitsPerMetre: pick(r, 1.0, 16), Classes: classes()}
	zones, x, side := 1+r.random.IntN(4), 0.0, 30*spec.UnitsPerMetre
	for z := range zones {
		name := func(class string, z int) string { return fmt.Sprintf("%s%d", class, z) }
		spec.Zones = append(spec.Zones, world.Zone{
			Name: name("zone", z), Area: zone.Rect(x, 0, side, side), Rate: pick(r, 10, 10, 30), Dedicated: r.random.IntN(12) == 0,
		})
		connect := func(output, class, input string) entity.Connection {
			return entity.Connection{
				Output: output, Target: name(class, r.random.IntN(zones)), Input: input,
				Delay: pick(r, 0, 0, time.Second, 3*time.Second), Times: pick(r, 0, 0, 2),
			}
		}
		for _, e := range []world.Entity{
			{ID: "door", Class: "door", Connections: []entity.Connection{connect("OnOpen", "tally", "Add")}},
			{ID: "button", Class: "button", Connections: []entity.Connection{connect("OnPressed", "door", "Toggle"), connect("OnPressed", "chest", "Drop")}},
			{ID: "trigger", Class: "trigger", Connections: []entity.Connection{connect("OnLeave", "tally", "Add")}},
			{ID: "tally", Class: "counter"},
			{ID: "ledger", Class: "counter"},
			{ID: "seat", Class: "seat"},
			{ID: "chest", Class: "chest"},
		} {
			e.Pos = motion.Vec{X: x + side/2, Y: side / 2}
			if e.ID == "ledger" {
				r.counters[name(e.ID, z)] = &books{}
			}
			e.ID = name(e.ID, z)
			spec.Entities = append(spec.Entities, e)
		}
		x += side * pick(r, 1.0, 1, 3)
	}
	if r.random.IntN(4) == 0 {
		spec.Zones = append(spec.Zones, world.Zone{Name: "everywhere"})
		spec.Entities = append(spec.Entities, world.Entity{ID: "score", Class: "counter", Zone: "everywhere"})
		r.counters["score"] = &books{}
	}
	for i := range spec.Zones {
		spec.Zones[i].Signed = r.isSigned
	}
	return world.New(spec)
}
