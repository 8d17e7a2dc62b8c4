package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/market"
	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// A seed's second game is the market, under the same kinds of fault. The simulator counts the
// items at every change that is confirmed. In the end a player must see each of them once.

// Keeping is where a market's room is saved.
type Keeping string

// The ways.
const (
	Unsaved    Keeping = "no store"
	Shared     Keeping = "a shared store"
	OwnersFile Keeping = "the owner's file"
)

// Market describes one game.
type Market struct {
	Seed    uint64
	Players int
	Keeping Keeping
	Packs   world.Players
	Network netem.Conditions
	Lasts   time.Duration
	// ActsEvery is the mean time between a player's inputs.
	ActsEvery time.Duration
}

func randomMarket(seed uint64) Market {
	r := &run{random: rand.New(rand.NewPCG(seed, 2))}
	return Market{
		Seed:      seed,
		Players:   2 + r.random.IntN(4),
		Keeping:   pick(r, Unsaved, Unsaved, Shared, OwnersFile),
		Packs:     pick(r, world.Players{}, world.Players{}, world.Players{Zones: 2}, world.Players{OwnStore: true}),
		Network:   pick(r, netem.LAN(), netem.WiFi(), netem.Cellular(), netem.Awful()),
		Lasts:     15*time.Second + r.within(20*time.Second),
		ActsEvery: time.Second,
	}
}

// trading is a run of the market.
type trading struct {
	*run
	Market
	accounts []string
	// ownStores holds each account's, if packs are kept so.
	ownStores map[string]*meshtest.Store
}

// Play plays the market. The logger may be nil.
func (m Market) Play(log *slog.Logger) (tally Tally, err error) {
	defer failOnPanic(&err)
	t := &trading{Market: m, run: newRun(m.Seed, 3, log), ownStores: map[string]*meshtest.Store{}}
	t.newcomer = t.join
	t.sim = meshtest.New(meshtest.Options{Seed: m.Seed, Network: m.Network, MakerOwns: true, Frame: frame, Logger: log})
	if t.world, err = market.World(m.Packs); err != nil {
		return Tally{}, err
	}
	t.sim.Conserve(market.Rule())
	t.setUp()
	t.note("market", "keeping", m.Keeping, "packs", m.Packs, "players", m.Players, "network", m.Network)
	for end := t.sim.Elapsed() + m.Lasts; t.sim.Elapsed() < end; {
		t.sim.Run(t.within(4 * time.Second))
		t.fault()
	}
	t.drawOut()
	err = errors.Join(t.finish(), t.sim.Err(), errors.Join(t.errs...))
	audit := t.sim.Audit()
	t.tally.Peers, t.tally.Simulated, t.tally.Trace = len(t.players), t.sim.Elapsed(), t.sim.Trace()
	t.tally.Markets, t.tally.Transfers = 1, audit.Transfers
	t.tally.Duplicated, t.tally.Destroyed = audit.Duplicated, audit.Destroyed
	if audit.ItemsExempt {
		t.tally.ExemptMarkets = 1
	}
	return t.tally, err
}

func (t *trading) setUp() {
	if t.Keeping != Unsaved {
		t.stores = []*meshtest.Store{{}}
		t.stores[0].SetShared(t.Keeping == Shared)
	}
	for i := range t.Players {
		t.accounts = append(t.accounts, fmt.Sprint("player", i))
		t.ownStores[t.accounts[i]] = &meshtest.Store{}
	}
	t.joinAs(t.accounts[0]) // who makes the room
	t.sim.Run(time.Second)
	for _, account := range t.accounts[1:] {
		t.sim.After(t.within(3*time.Second), func() { t.joinAs(account) })
	}
}

// drawOut sometimes leaves the faults as they are, for longer than any receipt or time-out lasts.
func (t *trading) drawOut() {
	t.playing = false
	if t.random.IntN(4) == 0 {
		t.sim.Run(entity.ReceiptLife + 5*time.Second)
	}
}

func (t *trading) isPlaying(account string) bool {
	return slices.ContainsFunc(t.players, func(p *player) bool { return p.account == account && p.Running() })
}

// join brings back a player who has gone, or now and then opens a second window.
func (t *trading) join() {
	absent := slices.DeleteFunc(slices.Clone(t.accounts), t.isPlaying)
	switch {
	case len(absent) > 0:
		t.joinAs(absent[0])
	case len(t.players) < 2*t.Players && t.random.IntN(3) == 0:
		t.joinAs(pick(t.run, t.accounts...))
	}
}

func (t *trading) config(account string) mesh.Config {
	cfg := mesh.Config{World: t.world}
	if t.Keeping != Unsaved {
		cfg.Owner = t.accounts[0]
	}
	if t.Keeping == Shared || t.Keeping == OwnersFile && account == t.accounts[0] {
		cfg.Store = t.stores[0]
	}
	if t.Packs.OwnStore {
		cfg.PlayerStore = t.ownStores[account]
	}
	return cfg
}

func (t *trading) joinAs(account string) *player {
	start := t.somewhere()
	p := t.newPlayer(start)
	p.account = account
	cfg := t.config(account)
	cfg.Name, cfg.Start = p.name, &start
	p.store, _ = cmp.Or(cfg.Store, entity.Store(cfg.PlayerStore)).(*meshtest.Store)
	var err error
	if p.Peer, err = t.sim.JoinAs(meshtest.Account{Player: account}, cfg, func(s *mesh.Session) { t.frame(p, s) }); err != nil {
		panic(err) // the settings are constant
	}
	p.Drift((t.random.Float64() - 0.5) / 1000)
	t.players = append(t.players, p)
	t.note("join", "who", p.name, "peer", p.Self().ID, "account", account)
	return p
}

func (t *trading) frame(p *player, s *mesh.Session) {
	p.take(p.body.Step(s))
	if !t.playing || t.within(t.ActsEvery) >= frame {
		return
	}
	switch t.random.IntN(16) {
	case 0:
		p.body.GoTo(t.somewhere())
	case 1:
		p.body.Warp(t.somewhere())
	}
	// It fails for loot that has just gone.
	if id, _ := (market.Trader{Random: t.random, Others: t.accounts}).Act(s); id != 0 {
		t.tally.Inputs++
	}
}

// finish heals the faults, and has everyone come back and look at every zone.
func (t *trading) finish() error {
	t.note("heal")
	t.sim.Heal()
	for _, store := range slices.AppendSeq(slices.Clone(t.stores), maps.Values(t.ownStores)) {
		store.SetFault(meshtest.StoreWorks)
	}
	for _, account := range t.accounts {
		if !t.isPlaying(account) {
			t.joinAs(account)
		}
	}
	t.sim.Run(time.Second)
	var errs []error
	for _, p := range t.running() {
		errs = append(errs, watchAll(p.Session))
	}
	errs = append(errs, t.sim.Settle(settleLimit))
	t.sim.Run(entity.InputLife) // for the timers and outputs that had no host
	census, err := t.awaitCensus(t.sim, t.sessions())
	if err = errors.Join(append(errs, err)...); err != nil || t.Keeping == Unsaved || t.sim.Audit().ItemsExempt {
		return err
	}
	return t.checkSave(census)
}

func (t *trading) sessions() (sessions []*mesh.Session) {
	for _, p := range t.running() {
		sessions = append(sessions, p.Session)
	}
	return sessions
}

func watchAll(s *mesh.Session) (err error) {
	for _, z := range s.World().Zones() {
		err = errors.Join(err, s.Watch(z.Name, true))
	}
	return err
}

// awaitCensus runs a simulation until every parcel has arrived.
func (t *trading) awaitCensus(sim *meshtest.Sim, sessions []*mesh.Session) (market.Census, error) {
	for end := sim.Elapsed() + settleLimit; ; sim.Run(time.Second) {
		if err := sim.Settle(settleLimit); err != nil {
			return nil, err
		}
		census, err := t.census(sessions)
		switch {
		case err == nil || sim.Audit().ItemsExempt:
			return census, nil
		case sim.Elapsed() > end:
			return nil, err
		}
	}
}

// census counts what the sessions show. All of them must agree, and show each item once.
func (t *trading) census(sessions []*mesh.Session) (market.Census, error) {
	entities := map[string]mesh.Entity{}
	for _, s := range sessions {
		for e := range s.Entities() {
			if other, isKnown := entities[e.ID]; isKnown && other.Get("items") != e.Get("items") {
				return nil, fmt.Errorf("%s shows %s otherwise than another player does", s.Self().Name, e.ID)
			}
			entities[e.ID] = e
		}
	}
	census := market.Census{}
	for _, id := range slices.Sorted(maps.Keys(entities)) {
		census.Add(entities[id])
	}
	return census, census.Check()
}

// checkSave has everyone come back to the stores alone, in another simulation, and find each item where it was.
func (t *trading) checkSave(want market.Census) error {
	sim := meshtest.New(meshtest.Options{Start: t.sim.Now().Add(time.Hour), MakerOwns: true, Frame: frame})
	accounts := t.accounts[:1]
	if t.Packs.OwnStore {
		accounts = t.accounts
	}
	var sessions []*mesh.Session
	for _, account := range accounts {
		p, err := sim.JoinAs(meshtest.Account{Player: account}, t.config(account), nil)
		if err = errors.Join(err, watchAll(p.Session)); err != nil {
			return err
		}
		sessions = append(sessions, p.Session)
	}
	found, err := t.awaitCensus(sim, sessions)
	if err != nil {
		return err
	}
	for item := range market.Items {
		if !slices.Equal(found[item], want[item]) {
			return fmt.Errorf("the save has item %d in %v, and the players last saw it in %v", item, found[item], want[item])
		}
	}
	return nil
}
