package bench

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// mover is a session whose player follows a path, by its own room time.
type mover struct {
	*mesh.Session
	path  path
	began time.Time
	// ahead is its room time less the true time, as of its last frame.
	ahead time.Duration
}

// at returns where the player truly is.
func (m *mover) at(now time.Time) motion.Vec {
	return m.path(now.Add(m.ahead).Sub(m.began).Seconds()).Pos
}

func (m *mover) frame(now time.Time) []mesh.Event {
	if room := m.Now(); !room.IsZero() {
		m.ahead = room.Sub(now)
		_ = m.Move(m.path(room.Sub(m.began).Seconds())) // no path leaves a sample's range
	}
	return m.Update()
}

// histogram counts values by whole units, with the last for all beyond.
type histogram [10_000]int

func (h *histogram) add(value float64) { h[min(max(int(value), 0), len(h)-1)]++ }

// quantile is rounded up. It is NaN, which meets no bar, if there were no values.
func (h *histogram) quantile(share float64) float64 {
	total := 0
	for _, n := range h {
		total += n
	}
	below := 0
	for value, n := range h {
		below += n
		if total > 0 && float64(below) >= share*float64(total) {
			return float64(value + 1)
		}
	}
	return math.NaN()
}

// nearest is how many players count as near to a viewer.
const nearest = 8

// quality compares what viewers were shown with the truth.
type quality struct {
	// errors are in millimetres, against where a player was at the time shown, and
	// behind in centimetres, against where it is now.
	errors, behind histogram
	delays         histogram // in milliseconds
	shown, held    int
	delay          time.Duration
	nearShown      int
	nearDelay      time.Duration
	sightings      []sighting // scratch
}

type sighting struct {
	distance float64
	delay    time.Duration
}

// observe takes one viewer's frame.
func (q *quality) observe(viewer *mover, movers map[peer.ID]*mover, now time.Time) {
	here := viewer.at(now)
	q.sightings = q.sightings[:0]
	for p := range viewer.Players() {
		m := movers[p.ID]
		there, delay := m.at(now), now.Add(m.ahead).Sub(p.Time)
		q.errors.add(1000 * p.Pos.Dist(m.path(p.Time.Sub(m.began).Seconds()).Pos))
		q.behind.add(100 * p.Pos.Dist(there))
		q.delays.add(millis(delay))
		q.delay += delay
		q.shown++
		if p.Held {
			q.held++
		}
		q.sightings = append(q.sightings, sighting{distance: there.Dist(here), delay: delay})
	}
	if len(q.sightings) > nearest {
		slices.SortFunc(q.sightings, func(a, b sighting) int { return cmp.Compare(a.distance, b.distance) })
	}
	for _, s := range q.sightings[:min(nearest, len(q.sightings))] {
		q.nearShown++
		q.nearDelay += s.delay
	}
}

// report gives NaN, which meets no bar, if nobody was shown.
func (q *quality) report(metrics *Metrics) {
	shown := float64(q.shown)
	metrics.add("behind_p95_cm", q.behind.quantile(0.95))
	metrics.add("error_p95_cm", q.errors.quantile(0.95)/10)
	metrics.add("error_p999_cm", q.errors.quantile(0.999)/10)
	metrics.add("delay_ms", millis(q.delay)/shown)
	metrics.add("near_delay_ms", millis(q.nearDelay)/float64(q.nearShown))
	metrics.add("far_delay_ms", q.delays.quantile(0.9))
	metrics.add("held_share", float64(q.held)/shown)
}
