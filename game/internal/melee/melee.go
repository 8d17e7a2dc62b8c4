// Package melee measures package match in the simulator, on a round of squadron
// for eight.
package melee

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/zonemesh/zonemesh/game/internal/squadronrules"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/match"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Result is the mean of a player, per second.
type Result struct {
	// Up and Down are bytes of payload. Saved is how many more would come down
	// if every snapshot were a full one.
	Up, Down, WireUp, WireDown, Saved float64
	Corrections                       float64
	// Flying is the share of the time that a player had a ship.
	Flying float64
}

// Run has eight bots fight. Their ships can't be destroyed, since a round with
// fewer left would cost less.
func Run(warmUp, measured time.Duration) (r Result, err error) {
	level, err := squadronrules.Load("melee")
	if err != nil {
		return r, err
	}
	level.Hull = 1 << 12
	sim := meshtest.New(meshtest.Options{Seed: 1, Network: netem.Conditions{Latency: 60 * time.Millisecond, Jitter: 20 * time.Millisecond}})
	var host *match.Host[squadronrules.Craft, squadronrules.Command, squadronrules.Thing]
	var hostErr error
	referee, err := sim.JoinAs(meshtest.Account{Role: peer.Dedicated}, level.Config(), func(s *mesh.Session) {
		hostErr = cmp.Or(hostErr, host.Update(s.Update()))
	})
	if err != nil {
		return r, err
	}
	host, err = match.NewHost(referee.Session, level.Rules(), squadronrules.NewBattle(level, 1, rand.IntN))
	if err != nil {
		return r, err
	}
	players := make([]*squadronrules.Player, len(level.Teams))
	for i := range players {
		p, err := sim.JoinAs(meshtest.Account{Player: fmt.Sprint(i)}, level.Config(), func(*mesh.Session) { players[i].Frame() })
		if err != nil {
			return r, err
		}
		players[i] = level.NewPlayer(p.Session)
		players[i].Brain = squadronrules.NewBrain(level, uint64(i))
	}
	err = sim.Settle(time.Minute)
	sim.Run(warmUp)

	count := func(weight float64) {
		for _, p := range players {
			s := p.Session.Stats()
			r.Up, r.Down = r.Up+weight*float64(s.Sent.Payload()), r.Down+weight*float64(s.Received.Payload())
			r.WireUp, r.WireDown = r.WireUp+weight*float64(s.Sent.Wire), r.WireDown+weight*float64(s.Received.Wire)
			r.Corrections += weight * float64(p.Stats().Corrections)
		}
	}
	weight, snapshots, flying := 1/measured.Seconds()/float64(len(players)), int(measured/(2*squadronrules.Tick)), 0
	count(-weight)
	for range snapshots {
		sim.Run(2 * squadronrules.Tick)
		for _, p := range players {
			sizes := p.Stats()
			r.Saved += weight * float64(sizes.FullBytes-sizes.SnapshotBytes)
			if _, _, steering := p.Avatar(); steering {
				flying++
			}
		}
	}
	count(weight)
	r.Flying = float64(flying) / float64(snapshots*len(players))
	return r, errors.Join(err, hostErr, sim.Err())
}
