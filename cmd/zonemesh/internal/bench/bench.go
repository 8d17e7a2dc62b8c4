// Package bench measures zonemesh with its default settings, on the public API
// alone. Most scenarios run in the simulator, where byte counts are exact and a
// seed gives one result. The rest run on real pion.
//
// Unless a scenario says otherwise, a figure is the mean per player, outbound,
// over 30 s after 4 s of warm-up with all links up. Cost never comes without
// quality: every scenario with motion also says how well players were shown.
package bench

import (
	"context"
	"math"
	"slices"
	"time"
)

const (
	ms       = time.Millisecond
	warmUp   = 4 * time.Second
	measured = 30 * time.Second

	sampleSize = 32 // bytes
)

// Scenario is one benchmark.
type Scenario struct {
	Name, About string
	// Real says that it runs on real sockets and in real time.
	Real bool
	// Long says that it takes so long that it runs only when it is named.
	Long bool
	Run  func(context.Context) (Metrics, error)
}

// Scenarios returns them all.
func Scenarios() []Scenario {
	return slices.Concat(
		[]Scenario{{Name: "sparse", About: "12 peers, 2 in each of 6 zones; constant velocity; 40-80 ms; 20% loss", Run: sparse}},
		rooms(),
		[]Scenario{
			{Name: "play", About: "8 peers at 4 m/s that stop or turn every 0.3-2 s; 40-80 ms; 2% loss", Run: play},
			{Name: "world-200", About: "7x7 zones, 4 roaming peers in each", Run: smallWorld},
			{Name: "world-2000", About: "22x22 zones, 4 roaming peers in each, against world-200", Run: largeWorld},
			{Name: "world-10x200", About: "ten rooms of world-200 in one simulation, the control for processor time", Run: smallWorlds},
			{Name: "world-10000", About: "50x50 zones, 4 roaming peers in each, against world-200", Long: true, Run: hugeWorld},
			{Name: "crowd-64", About: "64 peers in one zone, all turning", Run: crowd},
			{Name: "crowd-64-play", About: "64 peers in one zone, who move as in play; 2% loss", Run: playingCrowd},
			{Name: "busy-8", About: "8 peers, who each add to a counter once a second; a tenth of the time to one of 12 kB", Run: busy8},
			{Name: "busy-64", About: "the same with 64", Run: busy64},
			{Name: "score", About: "8 peers whose hits send 200 points a second to one score, for 2 minutes", Run: score},
			{Name: "horde", About: "8 peers over a zone of 64 m, and 200 monsters that wander; wifi", Run: horde},
			{Name: "download", About: "16 peers join a zone of 2,000 records at once", Run: download},
			{Name: "thin", About: "16 peers who play and each send 3 inputs a second; the first host has 256 kbit/s; 2 minutes", Run: thin},
			{Name: "coop", About: "8 peers who play and look around, 40 monsters, 20 inputs a second, saves; wifi at 1 Mbit/s", Run: coop},
			{Name: "coop-signed", About: "coop in a signed zone, whose referee is one of the 8", Run: coopSigned},
			{Name: "coop-x10", About: "coop with ten times the monsters, and with ten times the inputs", Run: coopTimesTen},
			{Name: "crossing", About: "a runner at 8 m/s through 10 peopled zones, then pacing on a border", Run: crossing},
			{Name: "failover", About: "an input sent as the host is killed, or leaves; RTT up to 200 ms; worst of 200 seeds", Run: failover},
			{Name: "trade", About: "12 players pass 100 items between packs and chests in 3 zones, with a shared store, under faults; 200 seeds", Run: trade},
			{Name: "carry", About: "8 players grab, throw and carry 30 things over the borders of 3 zones, for 2 minutes; 40-80 ms; 2% loss", Run: carry},
			{Name: "duel", About: "two strafing players, 20-200 ms from the host, with jitter and 2% loss; 10,000 hits, and forged claims", Run: duel},
			{Name: "match-8", About: "a host-run match of 8 with a ship each, who all fly and fire; 60 Hz ticks, 30 Hz packets; 40-80 ms", Run: match8},
			{Name: "wire", About: "two peers on real pion, counted at the socket; RTT 30, 120 and 250 ms", Real: true, Run: wire},
			{Name: "join", About: "from Join to the first sample, as the 8th peer on real pion; RTT 60 ms", Real: true, Run: join},
			{Name: "signaler", About: "5,000 sockets on loopback, memory backend; offers of 1 kB", Real: true, Run: signaler},
		})
}

// Metric is one figure. Names that end in _bps are bytes a second.
type Metric struct {
	Name  string
	Value float64
	// Least and Most are its bar. They are infinite where it has none.
	Least, Most float64
	// Baseline says what it compares with, in words and figures.
	Baseline string
	// Timed says that it depends on the machine, so that no test may assert it.
	Timed bool
}

// Barred reports whether the metric has a bar.
func (m *Metric) Barred() bool { return !math.IsInf(m.Least, 0) || !math.IsInf(m.Most, 0) }

// Met reports whether the metric is within its bar, if it has one.
func (m *Metric) Met() bool { return m.Value >= m.Least && m.Value <= m.Most }

func (m *Metric) atMost(bar float64) *Metric {
	m.Most = bar
	return m
}

func (m *Metric) atLeast(bar float64) *Metric {
	m.Least = bar
	return m
}

// Metrics is a scenario's result.
type Metrics []*Metric

func (ms *Metrics) add(name string, value float64) *Metric {
	*ms = append(*ms, &Metric{Name: name, Value: value, Least: math.Inf(-1), Most: math.Inf(1)})
	return (*ms)[len(*ms)-1]
}

// Get returns the metric of that name, or nil.
func (ms Metrics) Get(name string) *Metric {
	if i := slices.IndexFunc(ms, func(m *Metric) bool { return m.Name == name }); i >= 0 {
		return ms[i]
	}
	return nil
}

// quantile returns the value below which a share of the values lie.
func quantile(values []float64, share float64) float64 {
	slices.Sort(values)
	return values[max(int(math.Ceil(share*float64(len(values))))-1, 0)]
}

func millis(d time.Duration) float64 { return float64(d) / float64(ms) }
