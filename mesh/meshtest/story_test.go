package meshtest

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

const ms = time.Millisecond

// Places in the world of the stories. The hall and the yard touch at x = 40;
// the cellar is far from both.
var (
	hall     = motion.Vec{X: 10, Y: 20}
	hallDoor = motion.Vec{X: 35, Y: 20} // watches the yard
	yardDoor = motion.Vec{X: 45, Y: 20} // watches the hall
	yard     = motion.Vec{X: 70, Y: 20}
	cellar   = motion.Vec{X: 220, Y: 20}
)

func storySpec() world.Spec {
	chest := &entity.Class{
		Name:       "chest",
		Attributes: entity.Attributes{"dropped": entity.Int(0)},
		Inputs: map[string]entity.Handler{
			"Drop": func(tx *entity.Tx) error {
				lifetime, _ := time.ParseDuration(string(tx.Arg()))
				tx.Set("dropped", entity.Int(tx.Int("dropped")+1))
				tx.Spawn(entity.Spawn{Class: "loot", Pos: tx.Pos(), Lifetime: lifetime, Attributes: entity.Attributes{"gold": entity.Int(5)}})
				return nil
			},
			"Fuse": func(tx *entity.Tx) error {
				tx.After(3*time.Second, "Drop", nil)
				return nil
			},
			"Jam": func(tx *entity.Tx) error {
				tx.Set("dropped", entity.Int(99))
				return errors.New("it is\x1b jammed")
			},
			"Break": func(tx *entity.Tx) error {
				tx.Set("dropped", entity.Int(99))
				panic("it breaks")
			},
			"Who": func(tx *entity.Tx) error {
				return errors.New(tx.Sender().Name + " " + tx.Sender().Player + " " + tx.Sender().Role.String() + " " + tx.Source())
			},
		},
	}
	loot := &entity.Class{
		Name:       "loot",
		Attributes: entity.Attributes{"gold": entity.Int(0)},
		Inputs: map[string]entity.Handler{"Take": func(tx *entity.Tx) error {
			tx.Despawn()
			return nil
		}},
	}
	return world.Spec{
		Classes: []*entity.Class{chest, loot},
		Zones: []world.Zone{
			{Name: "hall", Area: zone.Rect(0, 0, 40, 40)},
			{Name: "yard", Area: zone.Rect(40, 0, 40, 40)},
			{Name: "cellar", Area: zone.Rect(200, 0, 40, 40)},
		},
		Entities: []world.Entity{
			{ID: "gate", Class: "door", Pos: hall},
			{ID: "count", Class: "counter", Pos: hall},
			{ID: "chest", Class: "chest", Pos: hall},
			{ID: "bench", Class: "seat", Pos: hall},
			{ID: "plate", Class: "trigger", Pos: hall},
			{ID: "bell", Class: "button", Pos: hall, Connections: []entity.Connection{
				{Output: "OnPressed", Target: "count", Input: "Add"},
				{Output: "OnPressed", Target: "barrels", Input: "Add", Arg: "10", Delay: 3 * time.Second},
			}},
			{ID: "shed", Class: "door", Pos: yard},
			{ID: "barrels", Class: "counter", Pos: cellar},
			{ID: "hatch", Class: "door", Pos: cellar, Attributes: entity.Attributes{"locked": entity.Bool(true)}},
		},
	}
}

// story is a simulation that a test tells step by step. Whatever the test is
// about, it fails if an invariant is broken on the way.
type story struct {
	*Sim
	t     testing.TB
	world *world.World
	// forged is set by a story in which a peer lies, which the checker would hold against the library.
	forged bool
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newStory starts on a network with a round trip of 60 ms and no loss.
func newStory(t testing.TB, edits ...func(*world.Spec, *Options)) *story {
	t.Helper()
	spec, o := storySpec(), Options{Seed: 1, Network: netem.Conditions{Latency: 30 * ms}}
	for _, edit := range edits {
		edit(&spec, &o)
	}
	w, err := world.New(spec)
	must(t, err)
	s := &story{Sim: New(o), t: t, world: w}
	t.Cleanup(func() {
		if err := s.Err(); err != nil && !s.forged {
			t.Error(err)
		}
	})
	return s
}

func network(c netem.Conditions) func(*world.Spec, *Options) {
	return func(_ *world.Spec, o *Options) { o.Network = c }
}

func seed(n int) func(*world.Spec, *Options) {
	return func(_ *world.Spec, o *Options) { o.Seed = uint64(n) }
}

type actor struct {
	*Peer
	story  *story
	name   string
	body   *bot.Bot
	events []mesh.Event
	// each, if set, runs in every frame after Update.
	each func()
}

// arrive adds an actor and lets no time pass.
func (s *story) arrive(account Account, cfg mesh.Config, at motion.Vec) *actor {
	s.t.Helper()
	a := &actor{story: s, name: cfg.Name, body: bot.New(at)}
	cfg.Start = &at
	if cfg.World == nil && cfg.Generate == nil {
		cfg.World = s.world
	}
	var err error
	a.Peer, err = s.JoinAs(account, cfg, func(session *mesh.Session) {
		a.events = append(a.events, a.body.Step(session)...)
		if a.each != nil {
			a.each()
		}
	})
	must(s.t, err)
	return a
}

// enter adds an actor and waits for the room to settle, so that each is junior
// to those before.
func (s *story) enter(name string, at motion.Vec) *actor {
	s.t.Helper()
	a := s.arrive(Account{}, mesh.Config{Name: name}, at)
	s.settle()
	return a
}

// trio is three in the hall, of whom the first hosts and the second is next.
func (s *story) trio() (ada, bo, cy *actor) {
	s.t.Helper()
	return s.enter("ada", hall), s.enter("bo", hall), s.enter("cy", hall)
}

func (s *story) settle() {
	s.t.Helper()
	must(s.t, s.Settle(time.Minute))
}

func (s *story) within(limit time.Duration, what string, so func() bool) {
	s.t.Helper()
	if s.Until(limit, so) != nil {
		s.t.Fatalf("not within %v: %s", limit, what)
	}
}

// expect checks that each of the actors shows an attribute's value.
func (s *story) expect(id, attribute string, want entity.Value, actors ...*actor) {
	s.t.Helper()
	for _, a := range actors {
		if got := a.Entity(id).Get(attribute); got != want {
			s.t.Errorf("%s shows %s.%s = %v, want %v", a.name, id, attribute, got, want)
		}
	}
}

func (s *story) expectHost(zone string, want *actor, actors ...*actor) {
	s.t.Helper()
	for _, a := range actors {
		if got := a.Host(zone); got.ID != want.Self().ID {
			s.t.Errorf("%s takes %q for the host of %s, want %s", a.name, got.Name, zone, want.name)
		}
	}
}

// intercept shows f each control message as it is sent. It may change the
// message, or drop it by returning false.
func (s *story) intercept(f func(from, to *sim.Peer, m wire.Message) bool) {
	s.net.Tamper = func(from, to *sim.Peer, c sim.Channel, b []byte) []byte {
		m, err := wire.Decode(b)
		switch {
		case c != sim.Control || err != nil:
			return b
		case f(from, to, m):
			return wire.Append(nil, m)
		}
		return nil
	}
}

// recordsIn returns the whole records that a message carries.
func recordsIn(m wire.Message) []*entity.Record {
	switch m := m.(type) {
	case *wire.Records:
		return m.Records
	case *wire.Commits:
		return m.Records
	}
	return nil
}

// strip takes the records and patches out of a message, and reports whether it had any.
func strip(m wire.Message) (had bool) {
	switch m := m.(type) {
	case *wire.Records:
		had, m.Records = len(m.Records) > 0, nil
	case *wire.Commits:
		had = len(m.Records)+len(m.Patches) > 0
		m.Records, m.Patches = nil, nil
	}
	return had
}

func (a *actor) send(id, input, arg string) mesh.InputID {
	a.story.t.Helper()
	n, err := a.Input(id, input, []byte(arg))
	must(a.story.t, err)
	return n
}

// result waits for an input's.
func (a *actor) result(id mesh.InputID) (result mesh.InputResult) {
	a.story.t.Helper()
	checked := 0
	a.story.within(11*time.Second, "a result", func() bool {
		for ; checked < len(a.events); checked++ {
			if r, ok := a.events[checked].(mesh.InputResult); ok && r.ID == id {
				result = r
			}
		}
		return result.ID == id
	})
	return result
}

// does sends an input and waits for it to be applied.
func (a *actor) does(id, input, arg string) {
	a.story.t.Helper()
	if r := a.result(a.send(id, input, arg)); r.Status != mesh.Applied {
		a.story.t.Fatalf("%s's %s on %s was %s: %s", a.name, input, id, r.Status, r.Reason)
	}
}

func (a *actor) sees(other *actor) bool {
	_, ok := a.Player(other.Self().ID)
	return ok
}

func (a *actor) loot() []mesh.Entity {
	return slices.DeleteFunc(slices.Collect(a.Entities()), func(e mesh.Entity) bool { return e.Class != "loot" })
}

// events returns an actor's events of one type.
func events[E mesh.Event](a *actor) (found []E) {
	for _, ev := range a.events {
		if e, ok := ev.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

var (
	yes = entity.Bool(true)
	no  = entity.Bool(false)
)

// longRun leaves a test out of short runs, which are the race detector's.
// A simulation runs on one goroutine, so its length gives the detector nothing more to find.
func longRun(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("a long simulation")
	}
}
