package main

import (
	"io"
	"log"
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
)

const (
	testSeed       = 7
	lastFloor      = 4
	chestsPerFloor = 2
)

// delver is a bot in the simulator.
type delver struct {
	*game
	peer *meshtest.Peer
}

func join(t *testing.T, sim *meshtest.Sim, name, code string) delver {
	t.Helper()
	g := &game{log: log.New(io.Discard, "", 0)}
	cfg := config(code, testSeed)
	cfg.Name = name
	peer, err := sim.JoinAs(meshtest.Account{Player: name}, cfg, func(*mesh.Session) {
		if err := g.frame(g.autopilot(lastFloor)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	g.session = peer.Session
	return delver{game: g, peer: peer}
}

func (d delver) isOn(depth int) bool { return d.floor != nil && d.floor.depth == depth }

func (d delver) loot() []string { return loot.Get(d.session.OwnEntity()) }

func await(t *testing.T, sim *meshtest.Sim, what string, isDone func() bool) {
	t.Helper()
	if err := sim.Until(2*time.Minute, isDone); err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

func TestAPartyKeepsItsLootThroughACrashOnTheStairsAndIsFoundByItsFirstCode(t *testing.T) {
	sim := meshtest.New(meshtest.Options{Seed: 1, Network: netem.Cellular()})
	ada := join(t, sim, "ada", "")
	await(t, sim, "a room", func() bool { return ada.isOn(1) })
	code := ada.session.Room()
	bo, cy, di := join(t, sim, "bo", code), join(t, sim, "cy", code), join(t, sim, "di", code)

	await(t, sim, "cy to leave the first floor", func() bool { return !cy.leftAt.IsZero() })
	cy.peer.Crash()
	await(t, sim, "the second floor", func() bool { return ada.isOn(2) })
	cy = join(t, sim, "cy", code)
	await(t, sim, "the third floor", func() bool { return ada.isOn(3) })
	ed := join(t, sim, "ed", code)

	await(t, sim, "the last floor", func() bool { return ada.isOn(lastFloor) })
	sim.Run(15 * time.Second)
	if err := sim.Settle(time.Minute); err != nil {
		t.Fatal(err)
	}
	all := ada.loot()
	if len(all) != lastFloor*chestsPerFloor || !ada.session.Leads() {
		t.Fatalf("ada has %q, and the leader is %q", all, ada.session.Lobby().Leader.Name)
	}
	for d, want := range map[delver][]string{bo: all, cy: all, di: all, ed: all[2*chestsPerFloor:]} {
		if !d.isOn(lastFloor) || !slices.Equal(d.loot(), want) {
			t.Errorf("%s is on %q with %q, and should have %q", d.session.Self().Name, d.session.Lobby().Setup, d.loot(), want)
		}
	}
}

func TestEveryFloorCanBeWalked(t *testing.T) {
	for seed := range uint64(200) {
		f, err := newFloor(setup{seed: seed, depth: 1}.String())
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range f.entities {
			if f.wayTo(e.Pos, f.stairs).Len() == 0 || f.wayTo(f.entrance, e.Pos).Len() == 0 {
				t.Errorf("with seed %d, %s is walled in", seed, e.ID)
			}
		}
	}
}
