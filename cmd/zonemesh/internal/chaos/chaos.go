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
	"math/rand/v2"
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
	Restored  int
	Simulated time.Duration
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
	}
}

type run struct {
	sim     *meshtest.Sim
	random  *rand.Rand
	log     *slog.Logger
	world   *world.World
	players []*player
	// stores is those that players may be given, and is empty in a quarter of the runs.
	stores []*meshtest.Store
	// gentle runs have only the faults that can't split a zone.
	gentle  bool
	playing bool
	ledgers map[string]*ledger
	tally   Tally
	errs    []error
}

// Run plays one seed. The logger may be nil.
func Run(seed uint64, log *slog.Logger) (tally Tally, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	r := &run{random: rand.New(rand.NewPCG(seed, 1)), log: cmp.Or(log, slog.New(slog.DiscardHandler)), playing: true, ledgers: map[string]*ledger{}}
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
	r.tally.Applied, r.tally.Exempt = r.sim.Survival()
	if err == nil {
		err = errors.Join(r.checkAntiEntropy(), errors.Join(r.errs...))
	}
	r.tally.Peers, r.tally.Simulated = len(r.players), r.sim.Elapsed()
	r.tally.Trace = r.sim.Trace()
	r.note("end", "trace", r.tally.Trace)
	return r.tally, err
}

func (r *run) note(what string, details ...any) {
	r.log.Info(what, append([]any{"at", r.sim.Elapsed()}, details...)...)
}

func (r *run) fail(format string, args ...any) { r.errs = append(r.errs, fmt.Errorf(format, args...)) }

func (r *run) within(d time.Duration) time.Duration { return time.Duration(r.random.Int64N(int64(d))) }

func pick[T comparable](r *run, from ...T) T { return from[r.random.IntN(len(from))] }
