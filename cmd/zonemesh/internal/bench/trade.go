package bench

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/chaos"
	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/market"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/world"
)

const traders, tradeSeeds = 12, 200

// tradeNetwork takes 40-80 ms each way.
var tradeNetwork = netem.Conditions{Latency: 60 * ms, Jitter: 20 * ms}

func trade(ctx context.Context) (Metrics, error) { return tradeOver(ctx, tradeSeeds) }

func tradeOver(ctx context.Context, seeds int) (m Metrics, err error) {
	var total chaos.Tally
	for seed := range uint64(seeds) {
		game := chaos.Market{Seed: seed, Players: traders, Keeping: chaos.Shared, Network: tradeNetwork, Lasts: measured, ActsEvery: 2 * time.Second}
		tally, err := game.Play(nil)
		hasMiscounted := tally.Duplicated+tally.Destroyed > 0 // which the figures say
		if err != nil && !hasMiscounted || ctx.Err() != nil {
			return nil, fmt.Errorf("seed %d: %w", seed, cmp.Or(ctx.Err(), err))
		}
		total = total.Add(tally)
	}
	m.add("duplicated", float64(total.Duplicated)).atMost(0)
	m.add("destroyed", float64(total.Destroyed)).atMost(0)
	m.add("exempt", float64(total.ExemptMarkets)).atMost(0)
	m.add("transfers", float64(total.Transfers)).atLeast(10_000 * float64(seeds) / tradeSeeds)
	shown, results, err := timeTrades()
	if err != nil {
		return nil, err
	}
	m.add("shown_p95_ms", quantile(shown, 0.95))
	m.add("result_p95_ms", quantile(results, 0.95)).atMost(400)
	return m, nil
}

// timeTrades has all the players stand in one zone, with no store, and move items between its chests.
// It returns how long each move that was applied took to show to its sender, and to have its result.
func timeTrades() (shown, results []float64, err error) {
	w, err := market.World(world.Players{})
	if err != nil {
		return nil, nil, err
	}
	sim := meshtest.New(meshtest.Options{Seed: 1, Network: tradeNetwork})
	sim.Conserve(market.Rule())
	trader := market.Trader{Random: rand.New(rand.NewPCG(1, 9))}
	// One move is under way at a time, so that the first change to show is its own.
	var sender *mesh.Session
	var sentAt, shownAt time.Duration
	frame := func(s *mesh.Session) {
		for _, ev := range s.Update() {
			result, isResult := ev.(mesh.InputResult)
			_, isChange := ev.(mesh.AttributeChanged)
			switch {
			case s != sender:
			case isChange:
				shownAt = cmp.Or(shownAt, sim.Elapsed())
			case isResult && result.Status == mesh.Applied && shownAt != 0:
				shown, results = append(shown, millis(shownAt-sentAt)), append(results, millis(sim.Elapsed()-sentAt))
			}
		}
	}
	var players []*meshtest.Peer
	for range traders {
		p, err := sim.Join(mesh.Config{World: w, Start: new(market.Centre(market.Zones - 1))}, frame)
		if err = cmp.Or(err, sim.Settle(time.Minute)); err != nil {
			return nil, nil, err
		}
		players = append(players, p)
	}
	for i := 0; len(results) < 200 && i < 1000; i++ {
		sender, sentAt, shownAt = players[i%traders].Session, sim.Elapsed(), 0
		if _, err := trader.HandOver(sender, market.Zones-1); err != nil {
			return nil, nil, err
		}
		sim.Run(time.Second)
	}
	if len(results) < 200 {
		return nil, nil, fmt.Errorf("only %d moves were applied", len(results))
	}
	return shown, results, sim.Err()
}
