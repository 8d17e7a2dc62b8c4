package interest

import (
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/parttest"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

func TestWhichZonesANodeIsIn(t *testing.T) {
	both := []zone.Index{parttest.Hall, parttest.Yard}
	for name, c := range map[string]struct {
		x          float64
		spectator  bool
		inputZones []zone.Index
		full       []zone.Index
		zones      []zone.Index
		occupied   zone.Index
	}{
		"far from a border":    {x: 5, zones: []zone.Index{parttest.Hall}, occupied: parttest.Hall},
		"near a border":        {x: 35, zones: both, occupied: parttest.Hall},
		"a spectator":          {x: 35, spectator: true, zones: both, occupied: zone.None},
		"sending to a far one": {x: 5, inputZones: []zone.Index{parttest.Yard}, zones: both, occupied: parttest.Hall},
		"in one that is full":  {x: 35, full: []zone.Index{parttest.Hall}, zones: []zone.Index{parttest.Yard}, occupied: zone.None},
	} {
		r := parttest.New(t)
		in := New(r.State, c.spectator)
		r.Part = in
		r.InputZones = c.inputZones
		for _, z := range c.full {
			r.Listings[z] = &state.Listing{Full: true}
		}
		in.Move(motion.Vec{X: c.x, Y: 20}, true)
		r.Review()
		if !slices.Equal(r.Zones.Keys(), c.zones) || r.Occupied != c.occupied {
			t.Errorf("%s: it is in %v and occupies %v; want %v and %v", name, r.Zones.Keys(), r.Occupied, c.zones, c.occupied)
		}
		if asked := parttest.Posted[state.Subscribe](r); len(asked) != len(c.zones)+len(c.full) {
			t.Errorf("%s: it subscribed to %v", name, asked)
		}
	}
}

func TestAHostStaysForAPendingOutputButNotForEver(t *testing.T) {
	r := parttest.New(t)
	in := New(r.State, false)
	r.Part = in
	in.Move(motion.Vec{X: 5, Y: 20}, true)
	r.Review()
	hall := r.Zones.Get(parttest.Hall)
	hall.StayUntil = r.Now.Local + time.Minute
	hall.Replica.Put(&entity.Record{ID: "bell", Pending: []entity.Output{{Target: "count", Due: r.Now.Room}}})

	in.Move(motion.Vec{X: 75, Y: 20}, true)
	r.Wait(time.Minute - 1)
	if left := parttest.Posted[state.ZoneLeft](r); len(left) > 0 {
		t.Fatal("it left with an output pending")
	}
	r.Wait(1)
	if left := parttest.Only(r, parttest.Posted[state.ZoneLeft](r)); left.Zone != hall {
		t.Errorf("it left zone %v", left.Zone.Index)
	}
}
