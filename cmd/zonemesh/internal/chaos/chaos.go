// Package chaos runs randomised games with randomised faults in the simulator.
//
// One seed picks the world, the network, the peers, what they do and what
// befalls them. The invariants are checked all along. Then every fault is
// healed, and the room must come to rest with nothing miscounted.
package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/world"
)

const (
	frame = time.Second / 20
	// windDown outlasts the longest chain of delayed outputs, and each one's expiry.
	windDown    = 20 * time.Second
	settleLimit = 90 * time.Second
	// quiet is how long the room must then go without a repair.
	quiet = 5 * time.Second
)

// Tally says how much a run exercised.
type Tally struct {
	Peers, Faults, Inputs int
	// Applied is the inputs that were reported so, and Exempt those of them
	// whose survival the checker didn't demand.
	Applied, Exempt int
	// Counted is the inputs that were shown to count exactly once.
	Counted int
	// Restored is how often a later visit was shown to find a saved entity.
	Restored int
	// Markets counts the games of trade, and ExemptMarkets those in which a fault
	// lost something confirmed that only a store could have kept.
	Markets, ExemptMarkets int
	// Transfers is the parcels that were taken there.
	Transfers, Duplicated, Destroyed int
	// Warehouses counts the games with portables, and ExemptWarehouses is as ExemptMarkets. Crossings is the borders that were crossed there.
	Warehouses, ExemptWarehouses, Grabs, Crossings int
	Simulated                                      time.Duration
	// Trace is that of a single run. A change that only moves code leaves it equal.
	Trace string
}

// Add returns t + u.
func (t Tally) Add(u Tally) Tally {
	return Tally{
		Peers:     t.Peers + u.Peers,
		Faults:    t.Faults + u.Faults,
		Inputs:    t.Inputs + u.Inputs,
		Applied:   t.Applied + u.Applied,
		Exempt:    t.Exempt + u.Exempt,
		Counted:   t.Counted + u.Counted,
		Restored:  t.Restored + u.Restored,
		Simulated: t.Simulated + u.Simulated,

		Markets:       t.Markets + u.Markets,
		ExemptMarkets: t.ExemptMarkets + u.ExemptMarkets,
		Transfers:     t.Transfers + u.Transfers,
		Duplicated:    t.Duplicated + u.Duplicated,
		Destroyed:     t.Destroyed + u.Destroyed,

		Warehouses:       t.Warehouses + u.Warehouses,
		ExemptWarehouses: t.ExemptWarehouses + u.ExemptWarehouses,
		Grabs:            t.Grabs + u.Grabs,
		Crossings:        t.Crossings + u.Crossings,
	}
}

type run struct {
	sim     *meshtest.Sim
	random  *rand.Rand
	log     *slog.Logger
	world   *world.World
	players []*player
	// newcomer has someone join.
	newcomer func()
	// stores is those that players may be given, and is empty in a quarter of the runs.
	stores []*meshtest.Store
	// isSigned says that every zone is.
	isSigned bool
	// gentle runs have only the faults that can't split a zone.
	gentle  bool
	playing bool
	// thinUntil is when the last thin line ends. Healing doesn't cut those short.
	thinUntil time.Duration
	counters  map[string]*books
	tally     Tally
	errs      []error
}

func newRun(seed, stream uint64, log *slog.Logger) *run {
	return &run{
		random:   rand.New(rand.NewPCG(seed, stream)),
		log:      cmp.Or(log, slog.New(slog.DiscardHandler)),
		playing:  true,
		isSigned: seed%16 == 0,
		counters: map[string]*books{},
	}
}

var games = map[string]func(seed uint64, log *slog.Logger) (Tally, error){"carry": Carry, "doors": Doors, "trade": Trade}

// HasGame reports whether there is one of that name.
func HasGame(name string) bool { return games[name] != nil }

// Run plays one seed of each game, or of the one named. The logger may be nil.
func Run(seed uint64, only string, log *slog.Logger) (total Tally, err error) {
	for _, name := range slices.Sorted(maps.Keys(games)) {
		if only != "" && only != name {
			continue
		}
		tally, err := games[name](seed, log)
		trace := total.Trace + tally.Trace
		total = total.Add(tally)
		total.Trace = trace
		if err != nil {
			return total, fmt.Errorf("%s: %w", name, err)
		}
	}
	return total, nil
}

// Trade plays a market of the seed's choosing.
func Trade(seed uint64, log *slog.Logger) (Tally, error) { return randomMarket(seed).Play(log) }

// failOnPanic makes a panic the failure of its seed alone. It must be deferred.
func failOnPanic(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
	}
}

// Doors plays with doors, counters, seats and other entities that aren't Confirmed.
func Doors(seed uint64, log *slog.Logger) (tally Tally, err error) {
	defer failOnPanic(&err)
	r := newRun(seed, 1, log)
	r.newcomer = r.join
	r.gentle = r.random.IntN(3) == 0
	network := pick(r, netem.LAN(), netem.WiFi(), netem.Cellular(), netem.Awful())
	r.sim = meshtest.New(meshtest.Options{Seed: seed, Network: network, MakerOwns: true, Frame: frame, Logger: log})
	if r.world, err = r.newWorld(); err != nil {
		return Tally{}, err
	}
	for range pick(r, 0, 1, 1, 2) {
		store := &meshtest.Store{}
		store.SetShared(r.random.IntN(2) == 0)
		r.stores = append(r.stores, store)
	}
	r.note("start", "gentle", r.gentle, "stores", len(r.stores), "network", network)

	for range 1 + r.random.IntN(6) {
		r.sim.After(r.within(3*time.Second), r.join)
	}
	for end := 20*time.Second + r.within(30*time.Second); r.sim.Elapsed() < end; {
		r.sim.Run(r.within(4 * time.Second))
		r.fault()
	}
	r.note("heal")
	r.playing = false
	r.sim.Heal()
	for _, store := range r.stores {
		store.SetFault(meshtest.StoreWorks)
	}
	r.sim.Run(windDown)
	if err = r.sim.Settle(settleLimit); err == nil {
		// It has settled through loss. Without any, it must stay so.
		r.sim.SetNetwork(netem.Conditions{Latency: network.Latency, Jitter: network.Jitter})
		err = errors.Join(r.checkFirm(), r.checkQuiet(), r.checkViews(), r.checkSaves())
	}
	audit := r.sim.Audit()
	r.tally.Applied, r.tally.Exempt = audit.AppliedInputs, audit.ExemptInputs
	if err == nil {
		err = errors.Join(r.checkAntiEntropy(), errors.Join(r.errs...))
	}
	r.tally.Peers, r.tally.Simulated = len(r.players), r.sim.Elapsed()
	r.tally.Trace = r.sim.Trace()
	r.note("end", "trace", r.tally.Trace)
	return r.tally, err
}

func (r *run) running() []*player {
	return slices.DeleteFunc(slices.Clone(r.players), func(p *player) bool { return !p.Running() })
}

func (r *run) note(what string, details ...any) {
	r.log.Info(what, append([]any{"at", r.sim.Elapsed()}, details...)...)
}

func (r *run) fail(format string, args ...any) { r.errs = append(r.errs, fmt.Errorf(format, args...)) }

func (r *run) within(d time.Duration) time.Duration { return time.Duration(r.random.Int64N(int64(d))) }

func pick[T comparable](r *run, from ...T) T { return from[r.random.IntN(len(from))] }
