package chaos

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/warehouse"
	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/motion"
)

// A seed's third game is the warehouse. The simulator checks that each thing has one holder and one
// confirmed copy. In the end, whatever was lost on the way, all must see each thing once and in the same place.

const (
	things = 6
	// riderSlack is how many metres from its place on its parent a rider at rest may be drawn.
	riderSlack = 0.02
	// placeSlack is how far apart two screens, or a screen and the save, may have a thing that lies still.
	placeSlack = 0.05
)

// carrying is a run of the warehouse.
type carrying struct {
	*run
	keeping Keeping
	workers map[*player]*warehouse.Worker
	counts  map[string]*books
}

// Carry plays with portables.
func Carry(seed uint64, log *slog.Logger) (tally Tally, err error) {
	defer failOnPanic(&err)
	c := &carrying{run: newRun(seed, 4, log), workers: map[*player]*warehouse.Worker{}, counts: map[string]*books{}}
	c.newcomer = func() { c.join(false) }
	c.keeping, c.gentle = pick(c.run, Unsaved, Unsaved, Shared, OwnersFile), c.random.IntN(4) == 0
	network := pick(c.run, netem.LAN(), netem.WiFi(), netem.Cellular(), netem.Awful())
	c.sim = meshtest.New(meshtest.Options{Seed: seed, Network: network, MakerOwns: true, Frame: frame, Logger: log})
	if c.world, err = warehouse.World(things); err != nil {
		return Tally{}, err
	}
	c.sim.Conserve(warehouse.Rule())
	if c.keeping != Unsaved {
		c.stores = []*meshtest.Store{{}}
		c.stores[0].SetShared(c.keeping == Shared)
	}
	c.note("warehouse", "keeping", c.keeping, "gentle", c.gentle, "network", network)
	c.join(true)
	for range 1 + c.random.IntN(3) {
		c.sim.After(time.Second+c.within(3*time.Second), c.newcomer)
	}
	for end := 15*time.Second + c.within(20*time.Second); c.sim.Elapsed() < end; {
		c.sim.Run(time.Second + c.within(4*time.Second))
		c.fault()
	}
	err = errors.Join(c.finish(network), c.sim.Err(), errors.Join(c.errs...))
	audit := c.sim.Audit()
	c.tally.Peers, c.tally.Simulated, c.tally.Trace = len(c.players), c.sim.Elapsed(), c.sim.Trace()
	c.tally.Warehouses, c.tally.Crossings = 1, audit.Crossings
	if audit.ItemsExempt {
		c.tally.ExemptWarehouses = 1
	}
	return c.tally, err
}

const owner = "owner"

func (c *carrying) hasOwner() bool {
	return slices.ContainsFunc(c.running(), func(p *player) bool { return p.account == owner })
}

func (c *carrying) config(account string) mesh.Config {
	cfg := mesh.Config{World: c.world}
	if c.keeping != Unsaved {
		cfg.Owner = owner
	}
	if c.keeping == Shared || c.keeping == OwnersFile && account == owner {
		cfg.Store = c.stores[0]
	}
	return cfg
}

// join brings the owner back now and then.
func (c *carrying) join(isOwner bool) {
	start := c.somewhere()
	p := c.newPlayer(start)
	p.account = p.name
	if isOwner || !c.hasOwner() && c.random.IntN(2) == 0 {
		p.account = owner
	}
	cfg := c.config(p.account)
	cfg.Name, cfg.Start = p.name, &start
	p.store, _ = cfg.Store.(*meshtest.Store)
	adds := map[mesh.InputID]*books{}
	worker := &warehouse.Worker{Random: rand.New(rand.NewPCG(c.random.Uint64(), 0)), Frame: frame, IsIdle: !c.playing}
	worker.Place(start)
	worker.OnGrab = func(string, mesh.InputID) { c.tally.Grabs++ }
	worker.OnInput = func(thing string, result mesh.InputID) {
		if c.counts[thing] == nil {
			c.counts[thing] = &books{}
		}
		adds[result] = c.counts[thing]
		c.counts[thing].sent++
		c.tally.Inputs++
	}
	var err error
	p.Peer, err = c.sim.JoinAs(meshtest.Account{Player: p.account}, cfg, func(s *mesh.Session) {
		events := worker.Step(s)
		p.take(events)
		for _, ev := range events {
			if result, is := ev.(mesh.InputResult); is && adds[result.ID] != nil && result.Status == mesh.Applied {
				adds[result.ID].applied++
			}
		}
	})
	if err != nil {
		panic(err) // the settings are constant
	}
	p.Drift((c.random.Float64() - 0.5) / 1000)
	c.players, c.workers[p] = append(c.players, p), worker
	c.note("join", "who", p.name, "peer", p.Self().ID, "account", p.account)
}

// finish heals the faults, and has everyone look at every zone.
func (c *carrying) finish(network netem.Conditions) error {
	c.note("heal")
	c.playing = false
	c.sim.Heal()
	c.sim.SetNetwork(netem.Conditions{Latency: network.Latency, Jitter: network.Jitter})
	for _, store := range c.stores {
		store.SetFault(meshtest.StoreWorks)
	}
	// A newcomer reads the store, which may have what one who was cut off wrote as they went.
	c.join(true)
	c.sim.Run(time.Second)
	for _, p := range c.running() {
		c.workers[p].IsIdle = true
		if err := watchAll(p.Session); err != nil {
			return err
		}
	}
	for _, worker := range c.workers {
		worker.IsBecalmed = true
	}
	if _, err := c.awaitStocktaking(c.sim, c.running()); err != nil {
		return err
	}
	if err := c.checkRider(); err != nil {
		return err
	}
	stock, err := c.awaitStocktaking(c.sim, c.running())
	if err != nil || c.sim.Audit().ItemsExempt {
		return err
	}
	return errors.Join(c.checkCounts(stock), c.checkSavedStock(stock))
}

// checkRider has a player stand on the raft as it sails, and the others look at it.
func (c *carrying) checkRider() error {
	// A line that is too thin for its zone carries no samples to judge.
	c.sim.Run(max(c.thinUntil-c.sim.Elapsed(), 0))
	rider := c.running()[0]
	offset := motion.Vec{X: 1.5, Y: -1}
	c.workers[rider].Board(motion.State{Pos: offset}, time.Hour)
	for _, worker := range c.workers {
		worker.IsBecalmed = false
	}
	c.sim.Run(5 * time.Second) // it may have been put aboard from far off
	for range 10 {
		c.sim.Run(3 * frame)
		for _, p := range c.running()[1:] {
			shown, _ := p.Player(rider.Self().ID)
			if off := shown.RelativeTo(p.Entity(warehouse.Raft).State).Pos.Dist(offset); off > riderSlack {
				return fmt.Errorf("%s draws %s %.3f m from its place on the raft", p.name, rider.name, off)
			}
		}
	}
	for _, worker := range c.workers {
		worker.IsBecalmed = true
	}
	return nil
}

// stock is the portables that a player sees.
type stock map[string]mesh.Entity

func (c *carrying) awaitStocktaking(sim *meshtest.Sim, players []*player) (stock, error) {
	sim.Run(time.Second)
	for end := sim.Elapsed() + settleLimit; ; sim.Run(time.Second) {
		if err := sim.Settle(settleLimit); err != nil {
			return nil, err
		}
		found, err := c.takeStock(players)
		if err == nil || sim.Elapsed() > end {
			return found, err
		}
	}
}

func (c *carrying) takeStock(players []*player) (first stock, err error) {
	for _, p := range players {
		own := stock{}
		for e := range p.Entities() {
			if _, isTwice := own[e.ID]; isTwice {
				return nil, fmt.Errorf("%s shows %s twice", p.name, e.ID)
			}
			if e.Portable {
				own[e.ID] = e
			}
		}
		if first == nil {
			first = own
		}
		if err := errors.Join(c.checkStock(own), own.differsFrom(first)); err != nil {
			return nil, fmt.Errorf("as %s has it, %w", p.name, err)
		}
	}
	return first, nil
}

func (c *carrying) checkStock(found stock) error {
	for d := range c.world.Entities() {
		if _, isFound := found[d.ID]; d.Portable && !isFound {
			return fmt.Errorf("%s is nowhere", d.ID)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(found)) {
		e := found[id]
		belongsIn := c.world.Zone(c.world.Locate(e.Pos)).Name
		isOnBorder := c.world.Zone(c.world.Index(e.Zone)).Area.Distance(e.Pos) < placeSlack
		switch {
		case !e.Holder.ID.IsZero():
			return fmt.Errorf("%s is still held by %s", id, e.Holder.Name)
		case e.Parent != "" && e.Zone != found[e.Parent].Zone, e.Parent == "" && belongsIn != "" && !isOnBorder:
			return fmt.Errorf("%s is at %.2f on %q, and in zone %s", id, e.Pos, e.Parent, e.Zone)
		}
	}
	return nil
}

func (s stock) differsFrom(other stock) error {
	if len(s) != len(other) {
		return fmt.Errorf("the portables are %v, and not %v", slices.Sorted(maps.Keys(s)), slices.Sorted(maps.Keys(other)))
	}
	for _, id := range slices.Sorted(maps.Keys(s)) {
		a, b := s[id], other[id]
		apart := a.RelativeTo(s[a.Parent].State).Pos.Dist(b.RelativeTo(other[b.Parent].State).Pos)
		if a.Zone != b.Zone || a.Parent != b.Parent || apart > placeSlack {
			return fmt.Errorf("%s is in %s at %.2f on %q, and not in %s at %.2f on %q", id, a.Zone, a.Pos, a.Parent, b.Zone, b.Pos, b.Parent)
		}
		if a.Get(warehouse.Count) != b.Get(warehouse.Count) {
			return fmt.Errorf("%s has the count %v, and not %v", id, a.Get(warehouse.Count), b.Get(warehouse.Count))
		}
	}
	return nil
}

// checkCounts demands that no input has run twice, on either side of a border, and that a relic has all that were applied.
func (c *carrying) checkCounts(found stock) error {
	for _, id := range slices.Sorted(maps.Keys(c.counts)) {
		e, b := found[id], c.counts[id]
		if count := e.Int(warehouse.Count); count > b.sent || e.Class == warehouse.Relic && count < b.applied {
			return fmt.Errorf("%s has the count %d, of %d inputs that were sent and %d applied", id, count, b.sent, b.applied)
		}
	}
	return nil
}

// checkSavedStock has everyone quit, and the owner come back to the store alone.
func (c *carrying) checkSavedStock(want stock) error {
	if c.keeping == Unsaved {
		return nil
	}
	for _, p := range c.running() {
		p.Close()
	}
	c.sim.Run(entity.InputLife)
	sim := meshtest.New(meshtest.Options{Start: c.sim.Now().Add(time.Hour), MakerOwns: true, Frame: frame})
	back, err := sim.JoinAs(meshtest.Account{Player: owner}, c.config(owner), nil)
	if err != nil {
		return err
	}
	if err := watchAll(back.Session); err != nil {
		return err
	}
	found, err := c.awaitStocktaking(sim, []*player{{Peer: back, name: "the save"}})
	if err == nil {
		err = found.differsFrom(want)
	}
	if err != nil {
		return fmt.Errorf("in the save: %w", err)
	}
	return nil
}
