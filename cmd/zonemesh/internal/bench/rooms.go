package bench

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// grid is columns by rows of square zones.
func grid(columns, rows int, side float64) world.Spec {
	var spec world.Spec
	for i := range columns * rows {
		area := zone.Rect(float64(i%columns)*side, float64(i/columns)*side, side, side)
		spec.Zones = append(spec.Zones, world.Zone{Name: fmt.Sprintf("zone-%d", i), Area: area})
	}
	return spec
}

func sparse(ctx context.Context) (Metrics, error) {
	const side = 1000
	var paths []path
	for i := range 12 {
		middle := motion.Vec{X: (float64(i/2) + 0.5) * side, Y: side / 2}
		paths = append(paths, straight(middle, heading(float64(i)).Scale(speed)))
	}
	m, err := compare(ctx, internet(0.2), grid(6, 1, side), paths, 815, 400)
	if err == nil {
		m.Get("held_share").atMost(0.03).Baseline = "about 0.12 at a fixed 5 Hz"
	}
	return m, err
}

func rooms() (scenarios []Scenario) {
	for _, r := range []struct {
		peers          int
		doing, about   string
		prototype, bar float64
	}{
		{8, "idle", "still", 819, 245}, {8, "walk", "walking straight", 1715, 1180}, {8, "turn", "turning all the time", 2835, 2350},
		{16, "idle", "still", 1755, 520}, {16, "walk", "walking straight", 3675, 2500}, {16, "turn", "turning all the time", 6075, 4900},
	} {
		var paths []path
		for i := range r.peers {
			at := heading(float64(i)).Scale(10)
			paths = append(paths, map[string]path{"idle": still(at), "walk": straight(at, at.Scale(0.1*speed)), "turn": circling(at, float64(i))}[r.doing])
		}
		scenarios = append(scenarios, Scenario{
			Name: fmt.Sprintf("room%d-%s", r.peers, r.doing), About: fmt.Sprintf("%d peers in one zone, %s; 40-80 ms", r.peers, r.about),
			Run: func(ctx context.Context) (Metrics, error) {
				return compare(ctx, internet(0), world.Spec{}, paths, r.prototype, r.bar)
			},
		})
	}
	return scenarios
}

func play(ctx context.Context) (Metrics, error) {
	m, err := playWithLoss(ctx, 0.02)
	if err == nil {
		m.Get("error_p95_cm").atMost(5)
		m.Get("delay_ms").atMost(usualDelay)
		m.Get("held_share").atMost(0.005)
	}
	return m, err
}

func playWithLoss(ctx context.Context, loss float64) (m Metrics, err error) {
	f, random := newField(internet(loss), world.Spec{}), rand.New(rand.NewPCG(1, 2))
	for range 8 {
		f.add(playing(motion.Vec{}, random))
	}
	c, err := f.settled(ctx, nil)
	m.add("payload_bps", c.payload)
	m.add("wire_bps", c.wire)
	f.report(&m)
	return m, err
}

// crowdDelay is the bar on how late the nearest are shown when not all can have the full rate.
const crowdDelay = 160

func playingCrowd(ctx context.Context) (m Metrics, err error) {
	f, random := newField(internet(0.02), world.Spec{}), rand.New(rand.NewPCG(1, 6))
	for range 64 {
		f.add(playing(motion.Vec{X: 40 * random.Float64(), Y: 40 * random.Float64()}, random))
	}
	c, err := f.settled(ctx, nil)
	m.add("worst_wire_bps", c.worstWire).atMost(48_000)
	m.add("wire_bps", c.wire)
	f.report(&m)
	m.Get("near_delay_ms").atMost(crowdDelay)
	m.Get("error_p95_cm").atMost(20).Baseline = "the first release 31"
	return m, err
}

func crowd(ctx context.Context) (Metrics, error) {
	m, err := crowdOf(ctx, 64)
	if err == nil {
		m.Get("worst_wire_bps").atMost(48_000).Baseline = "133000 with all at 10 Hz"
		// Who is nearest changes all the time, and a pace takes a moment to follow.
		m.Get("nearest8_full_rate_share").atLeast(0.99)
		m.Get("near_delay_ms").atMost(250).Baseline = "the first release 396"
	}
	return m, err
}

// crowdOf puts players in a square of 40 m.
func crowdOf(ctx context.Context, n int) (m Metrics, err error) {
	f, random := newField(internet(0), world.Spec{}), rand.New(rand.NewPCG(1, 3))
	for range n {
		f.add(circling(motion.Vec{X: 40 * random.Float64(), Y: 40 * random.Float64()}, 7*random.Float64()))
	}
	var near, full, changes float64
	paces := map[[2]peer.ID]time.Duration{}
	c, err := f.settled(ctx, func() {
		t := f.Elapsed().Seconds()
		for _, p := range f.players {
			here, links := p.path(t).Pos, p.Stats().Links
			distance := map[peer.ID]float64{}
			for _, l := range links {
				distance[l.Peer.ID] = f.movers[l.Peer.ID].path(t).Pos.Dist(here)
			}
			slices.SortFunc(links, func(a, b stats.Link) int { return cmp.Compare(distance[a.Peer.ID], distance[b.Peer.ID]) })
			for i, l := range links {
				pair := [2]peer.ID{p.Self().ID, l.Peer.ID}
				if was := paces[pair]; was != 0 && was != l.Interval {
					changes++
				}
				paces[pair] = l.Interval
				if i < 8 {
					near++
					if l.Interval == 100*ms {
						full++
					}
				}
			}
		}
	})
	m.add("worst_wire_bps", c.worstWire)
	m.add("wire_bps", c.wire)
	m.add("payload_bps", c.payload)
	m.add("nearest8_full_rate_share", full/near)
	m.add("pace_changes_per_link_minute", changes/float64(len(paces))/measured.Minutes())
	f.report(&m)
	return m, err
}
