package world_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// spec is one world, in units of which u make a metre.
func spec(u float64) world.Spec {
	return world.Spec{
		UnitsPerMetre: u,
		Zones:         []world.Zone{{Name: "hall", Area: zone.Rect(0, 0, 40*u, 40*u)}, {Name: "yard", Area: zone.Rect(40*u, 0, 40*u, 40*u)}},
		Classes:       []*entity.Class{{Name: "lamp", Attributes: entity.Attributes{"watts": entity.Float(60)}}},
		Entities: []world.Entity{
			{ID: "gate", Class: "door", Pos: motion.Vec{X: 40 * u, Y: 20.125 * u}},
			{ID: "bell", Class: "button", Pos: motion.Vec{X: 0, Y: 40 * u}, Connections: []entity.Connection{{Output: "OnPressed", Target: "gate", Input: "Open"}}},
		},
	}
}

func build(t *testing.T, s world.Spec) *world.World {
	t.Helper()
	w, err := world.New(s)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestAnEntityOnABorderIsInExactlyOneZone(t *testing.T) {
	if w := build(t, spec(1)); w.Entity("gate").Zone != "yard" || w.Entity("bell").Zone != "hall" {
		t.Errorf("the gate is in %q and the bell in %q", w.Entity("gate").Zone, w.Entity("bell").Zone)
	}
}

func TestTheHashCoversWhatPeersMustAgreeOnAndNothingElse(t *testing.T) {
	// Peers of different releases compare hashes, so this one must never change.
	const want = "0aa2d58ab1583b36fa9c02b16fc20e8d"
	for name, c := range map[string]struct {
		edit func(*world.Spec)
		same bool
	}{
		"nothing":            {func(*world.Spec) {}, true},
		"units":              {func(s *world.Spec) { *s = spec(48) }, true},
		"order":              {func(s *world.Spec) { slices.Reverse(s.Zones); slices.Reverse(s.Entities) }, true},
		"a polygon's start":  {func(s *world.Spec) { s.Zones[0].Area = zone.Rect(40, 0, -40, 40) }, true},
		"a stated default":   {func(s *world.Spec) { s.Entities[0].Attributes = entity.Attributes{"open": entity.Bool(false)} }, true},
		"size, spawn, sight": {func(s *world.Spec) { s.Entities[0].Size.X, s.Spawns, s.Margin = 3, []motion.Vec{{}}, 30 }, true},
		"a border":           {func(s *world.Spec) { s.Zones[1].Area = zone.Rect(40, 0, 41, 40) }, false},
		"a rate":             {func(s *world.Spec) { s.Zones[0].Rate = 30 }, false},
		"a position":         {func(s *world.Spec) { s.Entities[0].Pos.Y += 0.02 }, false},
		"an attribute":       {func(s *world.Spec) { s.Entities[0].Attributes = entity.Attributes{"open": entity.Bool(true)} }, false},
		"a delay":            {func(s *world.Spec) { s.Entities[1].Connections[0].Delay = time.Second }, false},
		"a class's default":  {func(s *world.Spec) { s.Classes[0].Attributes["watts"] = entity.Float(40) }, false},
	} {
		s := spec(1)
		c.edit(&s)
		if (build(t, s).Hash() == want) != c.same {
			t.Errorf("changing %s gives %s", name, build(t, s).Hash())
		}
	}
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	s := spec(1)
	s.Classes = append(s.Classes, &entity.Class{Name: "broken", Inputs: map[string]entity.Handler{"Do": nil}})
	s.Zones = append(s.Zones, world.Zone{Name: "porch", Area: zone.Rect(30, 30, 5, 5), Rate: 60}, world.Zone{Name: "hall"})
	s.Entities = append(s.Entities,
		world.Entity{ID: "gate", Class: "door"},
		world.Entity{ID: "far", Class: "door", Pos: motion.Vec{X: 500}, Attributes: entity.Attributes{"open": entity.Int(1)}},
		world.Entity{ID: "~x", Class: "dragon", Zone: "moon"},
		world.Entity{ID: "wires", Class: "button", Connections: []entity.Connection{
			{Output: "OnPressed", Target: "nobody", Input: "Open"},
			{Output: "OnPressed", Target: "gate", Input: "Ajar"},
			{Output: "OnPush", Target: "gate", Input: "Open"},
		}})
	_, err := world.New(s)
	if err == nil {
		t.Fatal("no error")
	}
	want := []string{
		`class "broken": input "Do" has no handler`,
		`zone "hall": another zone has the same name`,
		`zone "porch": the rate is 60`,
		`zone "hall": overlaps zone "porch"`,
		`entity "gate": another entity has the same name`,
		`entity "far": its centre (500, 0) is outside every zone`,
		`entity "far": attribute "open" takes bool, not int`,
		`entity "~x": the name starts with "~"`,
		`entity "~x": there is no zone "moon"`,
		`entity "~x": there is no class "dragon"`,
		`entity "wires": OnPressed: the target "nobody" is not an entity`,
		`entity "wires": OnPressed: target "gate": class door has no input "Ajar"`,
		`entity "wires": OnPush: class button has no output "OnPush"`,
	}
	if got := strings.Split(err.Error(), "\n"); !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got:\n%v", err)
	}
}
