package bench

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/motion"
)

// replayed is about how many players of a world are run again by themselves.
// More recordings would slow the simulation that they are made in.
const replayed = 32

// worldOf measures n by n zones of 64 m. Each has four players who roam it and
// a quarter of the way into its neighbours. Those of the outermost ring, who
// have fewer neighbours, aren't counted.
// There may be several such rooms, which share nothing but the simulator.
func worldOf(ctx context.Context, n, rooms int) (m Metrics, err error) {
	const side = 64
	f, random := newField(internet(0.01), grid(n, n, side)), rand.New(rand.NewPCG(1, 4))
	f.config.Capacity = 4 * n * n
	var recordings []recording
	counted, recordEvery := 0, max(4*(n-2)*(n-2)*rooms/replayed, 1)
	for i := range 4 * n * n * rooms {
		column, row := i/4%n, i/4/n%n
		f.config.Room = fmt.Sprint(i / 4 / n / n)
		p := f.add(roaming(motion.Vec{X: float64(column) + 0.5, Y: float64(row) + 0.5}.Scale(side), 1.5*side, random))
		p.counted = min(column, row) > 0 && max(column, row) < n-1
		if !p.counted || f.err != nil {
			continue
		}
		if counted%recordEvery == 0 {
			recordings = append(recordings, record(p))
		}
		counted++
	}
	// Roaming players never all settle at once, but by now the first links are up.
	f.run(ctx, 3*time.Second, nil)
	runtime.GC() // so as not to pay for an earlier scenario's garbage
	c, err := f.measure(ctx, nil)
	if err != nil {
		return nil, err
	}
	alone, err := costAlone(recordings, f.Elapsed()-measured, f.Elapsed())
	m.add("peers", float64(len(f.players)))
	m.add("payload_bps", c.payload)
	m.add("wire_bps", c.wire)
	m.add("links", c.links)
	m.add("directory_messages_per_s", c.signals)
	m.add("lone_node_cpu_us_per_s", alone.processor).Timed = true
	m.add("lone_node_allocated_kb", alone.allocated/1000).Timed = true
	// This one includes the waits for memory that all the other peers have evicted.
	m.add("node_cpu_us_per_peer_s", processorPerSecond(c.each)).Timed = true
	// This one is wall time, with the simulator's work and the checker's.
	m.add("cpu_us_per_peer_s", float64(c.took.Microseconds())/float64(len(f.players))/measured.Seconds()).Timed = true
	f.report(&m)
	m.Get("delay_ms").atMost(usualDelay)
	return m, err
}

func smallWorld(ctx context.Context) (Metrics, error) { return worldOf(ctx, 7, 1) }

// smallWorlds is the control for processor time within a simulation. It has as many peers as the
// large world, and so misses the processor's caches as often, but each peer's
// room is the small one.
func smallWorlds(ctx context.Context) (Metrics, error) { return worldOf(ctx, 7, 10) }

func largeWorld(ctx context.Context) (Metrics, error) {
	return against(ctx, 22, map[string]float64{
		"payload_bps":              1.15,
		"links":                    1.15,
		"directory_messages_per_s": 1.15,
		"lone_node_cpu_us_per_s":   1.5,
		"lone_node_allocated_kb":   1.5,
	})
}

func hugeWorld(ctx context.Context) (Metrics, error) { return against(ctx, 50, flatBytesAndLinks) }

var flatBytesAndLinks = map[string]float64{"payload_bps": 1.15, "wire_bps": 1.15, "links": 1.15, "directory_messages_per_s": 1.15}

// against measures a world, whose metrics must be within some factors of those of 7 by 7.
func against(ctx context.Context, n int, factors map[string]float64) (Metrics, error) {
	small, err := smallWorld(ctx)
	if err != nil {
		return nil, err
	}
	m, err := worldOf(ctx, n, 1)
	for name, factor := range factors {
		base := small.Get(name).Value
		m.Get(name).atLeast(base / factor).atMost(base * factor).Baseline = fmt.Sprintf("world-200 %.4g", base)
	}
	return m, err
}

func crossing(ctx context.Context) (m Metrics, err error) {
	const (
		zones, side = 10, 40.0
		pace        = 8.0 // m/s
		// sight is what the default margin is meant for, at this pace: it is
		// the margin less a second of running.
		sight = 16 - pace
		// The runner sets off once everyone has joined, and ends on the last border.
		start   = 5.0
		arrival = start + ((zones-1)*side-5)/pace
	)
	f, random := newField(internet(0.02), grid(zones, 1, side)), rand.New(rand.NewPCG(1, 5))
	leg := 0
	runner := f.add(legs(motion.Vec{X: 5, Y: side / 2}, func(motion.Vec) (motion.Vec, float64) {
		switch leg++; leg {
		case 1:
			return motion.Vec{}, start
		case 2: // to 3 m past the border
			return motion.Vec{X: pace}, arrival - start + 3/pace
		}
		return motion.Vec{X: pace * float64(1-2*(leg%2))}, 6 / pace
	}))
	// Of each zone's four, one stands in the runner's way just inside either border.
	for i := range 4 * zones {
		x := []float64{1.5, side - 1.5, side * random.Float64(), side * random.Float64()}[i%4]
		f.add(still(motion.Vec{X: float64(i/4)*side + x, Y: side/2 + float64(i%4/2)*8*(random.Float64()-0.5)}))
	}
	f.run(ctx, start*time.Second, nil)

	var popins, sightings float64
	closest := math.Inf(1)
	f.seen = func(viewer *player, ev mesh.Event) {
		if joined, ok := ev.(mesh.PlayerJoined); ok {
			distance := joined.Pos.Dist(viewer.path(f.Elapsed().Seconds()).Pos)
			sightings, closest = sightings+1, min(closest, distance)
			if distance < sight {
				popins++
			}
		}
	}
	f.measuring = true
	f.run(ctx, time.Duration((arrival-start+2)*float64(time.Second)), nil)
	if f.err != nil {
		return nil, f.err
	}
	opened := runner.Stats().Opened
	f.run(ctx, measured, nil)
	m.add("popins", popins).atMost(0)
	m.add("sightings", sightings).atLeast(4 * (zones - 1))
	m.add("closest_first_sight_m", closest)
	m.add("links_reopened", float64(runner.Stats().Opened-opened)).atMost(0)
	f.report(&m)
	return m, f.err
}
