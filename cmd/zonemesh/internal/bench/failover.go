package bench

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

func failover(ctx context.Context) (m Metrics, err error) {
	w, err := world.New(world.Spec{Entities: []world.Entity{{ID: "gate", Class: "door"}}})
	if err != nil {
		return nil, err
	}
	for _, kind := range []struct {
		name string
		end  func(*meshtest.Peer)
		bar  float64
	}{{"crash", (*meshtest.Peer).Crash, 1800}, {"leave", func(p *meshtest.Peer) { p.Close() }, 600}} {
		times, err := loseHosts(ctx, w, kind.end, anyRoundTrip)
		if err != nil {
			return nil, err
		}
		m.add(kind.name+"_ms", quantile(times, 1)).atMost(kind.bar)
		m.add(kind.name+"_median_ms", quantile(times, 0.5))
	}
	times, err := loseHosts(ctx, w, (*meshtest.Peer).Crash, func(uint64, *rand.Rand) netem.Conditions { return netem.Conditions{Latency: 30 * ms} })
	if err != nil {
		return nil, err
	}
	m.add("crash_rtt60_ms", quantile(times, 1)).atMost(1000)
	takeovers, err := falseTakeovers(ctx, w)
	m.add("false_takeovers", float64(takeovers)).atMost(0)
	return m, err
}

// anyRoundTrip is one of up to 200 ms. One seed in four has all of that.
func anyRoundTrip(seed uint64, random *rand.Rand) netem.Conditions {
	network := netem.Conditions{Latency: 100 * ms}
	if seed%4 > 0 {
		network.Latency = time.Duration(5+random.IntN(85)) * ms
		network.Jitter = min(network.Latency/2, 100*ms-network.Latency)
	}
	return network
}

func loseHosts(ctx context.Context, w *world.World, end func(*meshtest.Peer), network func(uint64, *rand.Rand) netem.Conditions) (times []float64, err error) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 6))
		took, err := loseHost(w, meshtest.Options{Seed: seed, Network: network(seed, random)}, random, end)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, fmt.Errorf("seed %d: %w", seed, err)
		}
		times = append(times, millis(took))
	}
	return times, nil
}

// falseTakeovers counts how often another peer takes over from a host that never
// goes, in an hour. Three peers stand still at 20% loss and a round trip of 60 ms.
// The two guests each send an input a second, and the host's process stalls for
// 300 ms every 10 s.
func falseTakeovers(ctx context.Context, w *world.World) (takeovers int, err error) {
	sim := meshtest.New(meshtest.Options{Seed: 1, Network: netem.Conditions{Latency: 30 * ms}, Frame: time.Second / 30})
	var peers []*meshtest.Peer
	for i := range 3 {
		p, err := sim.Join(mesh.Config{World: w}, func(s *mesh.Session) {
			for _, ev := range s.Update() {
				if changed, is := ev.(mesh.HostChanged); is && i > 0 && changed.Host.ID == s.Self().ID {
					takeovers++
				}
			}
		})
		if err = cmp.Or(err, sim.Settle(time.Minute)); err != nil {
			return 0, err
		}
		peers = append(peers, p)
	}
	sim.SetNetwork(netem.Conditions{Latency: 30 * ms, Loss: 0.2})
	random := rand.New(rand.NewPCG(1, 7))
	someTime := func() time.Duration { return time.Duration(random.Int64N(int64(time.Second))) }
	for second := 0; second < 3600 && err == nil; second++ {
		for _, guest := range peers[1:] {
			sim.After(someTime(), func() {
				_, inputErr := guest.Input("gate", "Toggle", nil)
				err = cmp.Or(err, inputErr)
			})
		}
		if second%10 == 0 {
			at := someTime()
			sim.After(at, peers[0].Pause)
			sim.After(at+300*ms, peers[0].Resume)
		}
		sim.Run(time.Second)
		err = cmp.Or(err, ctx.Err())
	}
	return takeovers, cmp.Or(err, sim.Err())
}

// loseHost returns how long an input that is sent as the host goes takes to show
// its effect to its sender. Chance picks two to six peers, and whether they move.
func loseHost(w *world.World, o meshtest.Options, random *rand.Rand, end func(*meshtest.Peer)) (time.Duration, error) {
	sim := meshtest.New(o)
	route := []path{still(motion.Vec{}), circling(motion.Vec{}, 0)}[random.IntN(2)]
	var peers []*meshtest.Peer
	for range 2 + random.IntN(5) {
		p, err := sim.Join(mesh.Config{World: w}, func(s *mesh.Session) {
			_ = s.Move(route(sim.Elapsed().Seconds())) // no path leaves a sample's range
			s.Update()
		})
		if err == nil {
			err = sim.Settle(time.Minute)
		}
		if err != nil {
			return 0, err
		}
		peers = append(peers, p)
	}
	sim.Run(time.Duration(random.Int64N(int64(time.Second))))
	host, sender, began := peers[0], peers[1+random.IntN(len(peers)-1)], sim.Elapsed()
	if !host.Hosts(world.DefaultZone) {
		return 0, fmt.Errorf("the first of %d peers doesn't host", len(peers))
	}
	end(host)
	if _, err := sender.Input("gate", "Open", nil); err != nil {
		return 0, err
	}
	err := sim.Until(time.Minute, func() bool { return sender.Entity("gate").Bool("open") })
	return sim.Elapsed() - began, err
}
