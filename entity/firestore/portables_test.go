//go:build integration

package firestore

import (
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

func (e emulator) portables(t *testing.T) {
	start, end := motion.Vec{X: 18, Y: 5}, motion.Vec{X: 23, Y: 6}
	w, err := world.New(world.Spec{
		Zones:   []world.Zone{{Name: "west", Area: zone.Rect(0, 0, 20, 20)}, {Name: "east", Area: zone.Rect(20, 0, 20, 20)}},
		Classes: []*entity.Class{{Name: "relic", Portable: true, Confirmed: true}},
		Entities: []world.Entity{
			{ID: "crate", Class: "counter", Pos: start, Portable: true},
			{ID: "relic", Class: "relic", Pos: start},
		},
	})
	must(t, err)
	things := []string{"crate", "relic"}
	cfg := mesh.Config{Room: "depot", World: w, Store: e.as(t, "ada"), Start: &start}

	first := e.evening(t)
	ada := first.enter("ada", cfg)
	_, err = ada.Input("crate", "Add", []byte("3"))
	must(t, err)
	for _, id := range things {
		must(t, ada.MoveEntity(id, motion.State{Pos: end}))
	}
	first.Run(10 * time.Second)
	ada.Close()
	first.Run(10 * time.Second)

	ada = e.evening(t).enter("ada", cfg)
	for _, id := range things {
		copies := slices.DeleteFunc(slices.Collect(ada.Entities()), func(found mesh.Entity) bool { return found.ID != id })
		if len(copies) != 1 || copies[0].Zone != "east" || copies[0].Pos.Dist(end) > 0.03 {
			t.Errorf("%s is loaded as %+v", id, copies)
		}
	}
	if value := ada.Entity("crate").Int("value"); value != 3 || ada.Store() != nil {
		t.Errorf("the crate counts %d, and the store says %v", value, ada.Store())
	}
}
