package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

// internet is 40 to 80 ms one way.
func internet(loss float64) netem.Conditions {
	return netem.Conditions{Latency: 60 * ms, Jitter: 20 * ms, Loss: loss}
}

// usualDelay is the bar, in milliseconds, on how late players are shown on that
// network. Without it, showing them later could pass for saving bytes.
const usualDelay = 130

// field is a simulation of players who follow paths.
type field struct {
	*meshtest.Sim
	world *world.World
	spec  world.Spec
	// These are for the next player.
	config  mesh.Config
	account meshtest.Account
	players []*player
	movers  map[peer.ID]*mover
	err     error

	measuring bool
	quality
	// seen, if set, is given each event, and then framed each player's frame.
	seen   func(*player, mesh.Event)
	framed func(*player)
}

type player struct {
	mover
	machine *meshtest.Peer
	counted bool
	// These count sightings of the monsters near it.
	monstersShown, monstersHeld int
}

func newField(network netem.Conditions, spec world.Spec) *field {
	f := &field{Sim: meshtest.New(meshtest.Options{Seed: 1, Network: network, Timed: true}), movers: map[peer.ID]*mover{}}
	f.spec = spec
	f.world, f.err = world.New(spec)
	return f
}

// referee makes the world one zone, whose dedicated host is the next player.
func (f *field) referee(z world.Zone) {
	f.spec.Zones = []world.Zone{z}
	f.world, f.err = world.New(f.spec)
	f.account.Role = peer.Dedicated
}

func (f *field) add(route path) *player {
	p := &player{mover: mover{path: route, began: f.Now().Add(-f.Elapsed())}, counted: true}
	if f.err != nil {
		return p
	}
	f.config.World, f.config.Start = f.world, new(route(0).Pos)
	joined, err := f.JoinAs(f.account, f.config, func(*mesh.Session) {
		for _, ev := range p.frame(f.Now()) {
			if f.seen != nil {
				f.seen(p, ev)
			}
		}
		if f.measuring && p.counted {
			f.observe(&p.mover, f.movers, f.Now())
		}
		if f.framed != nil {
			f.framed(p)
		}
	})
	f.account = meshtest.Account{}
	f.err = err
	if err == nil {
		p.machine, p.Session = joined, joined.Session
		f.players = append(f.players, p)
		f.movers[p.Self().ID] = &p.mover
	}
	return p
}

// run lets time pass, and calls each, unless it is nil, every tenth of a second.
func (f *field) run(ctx context.Context, d time.Duration, each func()) {
	for end := f.Elapsed() + d; f.Elapsed() < end && f.err == nil; f.err = ctx.Err() {
		f.Run(100 * ms)
		if each != nil {
			each()
		}
	}
}

// cost is per counted player and second.
type cost struct {
	payload, control, wire, worstWire, links, signals float64
	// took is the real time that simulating it took.
	took time.Duration
	// each is what each counted player did in all that time.
	each []effort
}

type effort struct {
	sent    stats.Traffic
	repairs uint64
	// processor is the session's own time.
	processor time.Duration
}

// measure warms up and then measures, once the caller has got the links up.
func (f *field) measure(ctx context.Context, each func()) (cost, error) {
	f.run(ctx, warmUp, nil)
	return f.measureFor(ctx, measured, each)
}

func (f *field) measureFor(ctx context.Context, length time.Duration, each func()) (cost, error) {
	var counted []*player
	var before []stats.Session
	var busy []time.Duration
	for _, p := range f.players {
		if p.counted && f.err == nil {
			counted = append(counted, p)
			before = append(before, p.Stats())
			busy = append(busy, p.machine.Busy())
		}
	}
	var c cost
	began, processorBefore := time.Now(), processorTime()
	f.measuring = true
	f.run(ctx, length, each)
	f.measuring, c.took = false, time.Since(began)
	// A stopwatch runs on while the process waits for a processor, and leaves out
	// the garbage collector's threads. This corrects for both.
	processorShare := float64(processorTime()-processorBefore) / float64(c.took)
	for i, p := range counted {
		after, n, seconds := p.Stats(), float64(len(counted)), length.Seconds()
		sent := after.Sent.Sub(before[i].Sent)
		c.payload += float64(sent.Payload()) / seconds / n
		c.control += float64(sent.Control) / seconds / n
		c.wire += float64(sent.Wire) / seconds / n
		c.worstWire = max(c.worstWire, float64(sent.Wire)/seconds)
		c.links += float64(len(before[i].Links)+len(after.Links)) / 2 / n
		c.signals += float64(after.Signals-before[i].Signals) / seconds / n
		c.each = append(c.each, effort{
			sent:      sent,
			repairs:   after.Repairs - before[i].Repairs,
			processor: time.Duration(float64(p.machine.Busy()-busy[i]) * processorShare),
		})
	}
	if f.err == nil {
		f.err = f.Err()
	}
	return c, f.err
}

// processorPerSecond returns the mean of the sessions' own time, in microseconds.
func processorPerSecond(efforts []effort) float64 {
	var sum time.Duration
	for _, e := range efforts {
		sum += e.processor
	}
	return float64(sum.Microseconds()) / float64(len(efforts)) / measured.Seconds()
}

// settle waits for all links and one host.
func (f *field) settle() {
	if f.err == nil {
		f.err = f.Settle(time.Minute)
	}
}

// settled is measure for players who keep to their zones.
func (f *field) settled(ctx context.Context, each func()) (cost, error) {
	f.settle()
	return f.measure(ctx, each)
}

// plain measures the same paths done the plain way: everyone sends to everyone
// at 10 Hz. That is one zone, and a pose that never stops changing.
func plain(ctx context.Context, network netem.Conditions, paths []path) (float64, error) {
	f := newField(network, world.Spec{})
	for _, route := range paths {
		f.add(func(t float64) motion.State {
			s := route(t)
			s.Pose = uint8(int(t * 60))
			return s
		})
	}
	c, err := f.settled(ctx, nil)
	return c.payload, err
}

// compare measures paths in a world, beside the plain way and the figure that
// the prototype Mind Wave published for the same scenario.
func compare(ctx context.Context, network netem.Conditions, spec world.Spec, paths []path, prototype, bar float64) (Metrics, error) {
	f := newField(network, spec)
	for _, route := range paths {
		f.add(route)
	}
	c, err := f.settled(ctx, nil)
	if err != nil {
		return nil, err
	}
	baseline, err := plain(ctx, network, paths)
	var m Metrics
	m.add("payload_bps", c.payload).atMost(bar).Baseline = fmt.Sprintf("prototype %.0f", prototype)
	m.add("plain_bps", baseline).Baseline = "all to all at 10 Hz"
	m.add("control_bps", c.control).atMost(c.payload * 0.05)
	m.add("wire_bps", c.wire)
	f.report(&m)
	m.Get("delay_ms").atMost(usualDelay)
	return m, err
}
