package main

import (
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/motion"
)

// join adds a player who keeps walking in one direction, and lets them settle in.
func join(t *testing.T, sim *meshtest.Sim, direction motion.Vec) (*player, *meshtest.Peer) {
	t.Helper()
	w, err := newWorld()
	if err != nil {
		t.Fatal(err)
	}
	p := newPlayer()
	peer, err := sim.Join(mesh.Config{World: w}, func(session *mesh.Session) {
		if err := p.frame(session, controls{direction: direction}); err != nil {
			t.Error(err)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	sim.Run(3 * time.Second)
	return p, peer
}

func TestTheDoorOpensThoughItsHostCrashes(t *testing.T) {
	sim := meshtest.New(meshtest.Options{Seed: 1, Network: netem.Cellular()})
	_, host := join(t, sim, motion.Vec{})
	walker, walkerPeer := join(t, sim, motion.Vec{X: 1})
	porter, porterPeer := join(t, sim, motion.Vec{})
	if walker.state.Pos.X > 0 {
		t.Fatal("the walker went through the shut door")
	}

	host.Crash()
	if err := porter.frame(porterPeer.Session, controls{togglesDoor: true}); err != nil {
		t.Fatal(err)
	}

	isWalkerThrough := func() bool {
		seen, isInSight := porterPeer.Player(walkerPeer.Self().ID)
		return isInSight && seen.Pos.X > 100
	}
	if err := sim.Until(10*time.Second, isWalkerThrough); err != nil {
		t.Fatal(err)
	}
	if err := sim.Err(); err != nil {
		t.Fatal(err)
	}
}
