package meshtest

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

var (
	crateStart = motion.Vec{X: 11, Y: 20}
	inArms     = motion.State{Pos: motion.Vec{X: 0.5}}
)

// withPortables adds a crate, which is a portable counter, and a few more.
func withPortables(spec *world.Spec, _ *Options) {
	fused := entity.Attributes{"blasts": entity.Int(0)}
	inputs := map[string]entity.Handler{
		"Light": func(tx *entity.Tx) error {
			tx.After(3*time.Second, "Blast", nil)
			return nil
		},
		"Blast": func(tx *entity.Tx) error {
			tx.Set("blasts", entity.Int(tx.Int("blasts")+1))
			return nil
		},
		"Smash": func(tx *entity.Tx) error {
			tx.Despawn()
			return nil
		},
	}
	spec.Classes = append(spec.Classes,
		&entity.Class{Name: "bomb", Portable: true, Attributes: fused, Inputs: inputs},
		&entity.Class{Name: "relic", Portable: true, Confirmed: true, Attributes: fused, Inputs: inputs},
		&entity.Class{Name: "anvil", Portable: true, Grab: func(tx *entity.Tx) error {
			if tx.Sender().Name != "smith" || tx.Holder() != tx.Sender().ID {
				return errors.New("it is too heavy")
			}
			return nil
		}},
		&entity.Class{Name: "dispenser", Inputs: map[string]entity.Handler{"Make": func(tx *entity.Tx) error {
			tx.Spawn(entity.Spawn{Class: "bomb", Pos: crateStart})
			return nil
		}}},
	)
	spec.Entities = append(spec.Entities,
		world.Entity{ID: "crate", Class: "counter", Pos: crateStart, Portable: true},
		world.Entity{ID: "bomb", Class: "bomb", Pos: crateStart},
		world.Entity{ID: "relic", Class: "relic", Pos: crateStart},
		world.Entity{ID: "anvil", Class: "anvil", Pos: crateStart},
		world.Entity{ID: "dispenser", Class: "dispenser", Pos: hall},
		world.Entity{ID: "lever", Class: "button", Pos: hall, Connections: []entity.Connection{{Output: "OnPressed", Target: "crate", Input: "Add"}}},
	)
}

func (a *actor) grab(id string) mesh.InputID {
	a.story.t.Helper()
	n, err := a.Grab(id)
	must(a.story.t, err)
	return n
}

// pickUp grabs a portable, waits to get it, and carries it.
func (a *actor) pickUp(id string) {
	a.story.t.Helper()
	if r := a.result(a.grab(id)); r.Status != mesh.Applied {
		a.story.t.Fatalf("%s's grab of %s was %s: %s", a.name, id, r.Status, r.Reason)
	}
	must(a.story.t, a.Carry(id, inArms))
}

func (a *actor) walkTo(goal motion.Vec) {
	a.story.t.Helper()
	a.body.GoTo(goal)
	a.story.within(time.Minute, a.name+" arrives", func() bool { return !a.body.Walking() })
}

// count returns how often an actor's Entities yields one.
func (a *actor) count(id string) (n int) {
	for e := range a.Entities() {
		if e.ID == id {
			n++
		}
	}
	return n
}

// expectPortable checks that each of the actors shows one, once. The holder may be nil.
func (s *story) expectPortable(id, zone string, at motion.Vec, holder *actor, actors ...*actor) {
	s.t.Helper()
	want := ""
	if holder != nil {
		want = holder.name
	}
	for _, a := range actors {
		if e := a.Entity(id); e.Zone != zone || e.Pos.Dist(at) > 0.03 || e.Holder.Name != want || a.count(id) != 1 || !e.Synced {
			s.t.Errorf("%s shows %s %d times, in %s at %.2f, held by %q; want it in %s at %.2f, held by %q",
				a.name, id, a.count(id), e.Zone, e.Pos, e.Holder.Name, zone, at, want)
		}
	}
}

func TestOfTwoWhoGrabAtOnceOneHasItAndTheOtherIsTold(t *testing.T) {
	for _, id := range []string{"crate", "relic"} {
		s := newStory(t, withPortables)
		ada, bo, cy := s.trio()
		cy.body.Warp(motion.Vec{X: 12, Y: 21})
		grabs := map[*actor]mesh.InputID{}
		for _, a := range []*actor{bo, cy} {
			grabs[a] = a.grab(id)
			if a.Entity(id).Holder.Name != a.name || !a.HasAuthority(id) {
				t.Errorf("%s's grab doesn't show at once", a.name)
			}
			must(t, a.Carry(id, inArms))
		}
		winner, loser := bo, cy
		if cy.result(grabs[cy]).Status == mesh.Applied {
			winner, loser = cy, bo
		}
		if r := loser.result(grabs[loser]); r.Status != mesh.Refused || r.Input != "Grab" || r.Reason != "another player holds it" {
			t.Errorf("the loser is told %+v", r)
		}
		s.Run(time.Second)
		s.expectPortable(id, "hall", inArms.On(winner.body.State()).Pos, winner, ada, bo, cy)
		if changes := events[mesh.HolderChanged](loser); changes[len(changes)-1].Holder.Name != winner.name {
			t.Errorf("the loser's events are %v", changes)
		}
		for what, err := range map[error]error{mesh.ErrNotHolder: loser.Drop(id), mesh.ErrNoAuthority: ada.MoveEntity(id, motion.State{})} {
			if !errors.Is(err, what) {
				t.Errorf("got %v, want %v", err, what)
			}
		}
	}
}

func TestAHandlerRefusesAGrabAndTheThingGoesBack(t *testing.T) {
	s := newStory(t, withPortables)
	ada, bo, smith := s.enter("ada", hall), s.enter("bo", hall), s.enter("smith", hall)
	grab := bo.grab("anvil")
	must(t, bo.Carry("anvil", motion.State{Pos: motion.Vec{Y: 2}}))
	if r := bo.result(grab); r.Status != mesh.Refused || r.Reason != "it is too heavy" {
		t.Errorf("the result is %+v", r)
	}
	s.Run(time.Second)
	s.expectPortable("anvil", "hall", crateStart, nil, ada, bo, smith)
	smith.pickUp("anvil")
}

// roll has whoever has authority over a ball slow it down. It reports how far that has moved it.
func roll(a *actor, id string) (moved float64) {
	e := a.Entity(id)
	if !a.HasAuthority(id) || !e.Holder.ID.IsZero() || e.Vel == (motion.Vec{}) {
		return 0
	}
	e.Vel = e.Vel.Scale(max(1-4*frameTime/e.Vel.Len(), 0))
	e.Pos = e.Pos.Add(e.Vel.Scale(frameTime))
	must(a.story.t, a.MoveEntity(id, e.State))
	return e.Vel.Len() * frameTime
}

func (a *actor) throw(id string, velocity motion.Vec) {
	a.story.t.Helper()
	must(a.story.t, a.MoveEntity(id, motion.State{Pos: a.Entity(id).Pos, Vel: velocity}))
	must(a.story.t, a.Drop(id))
}

func TestAThrowerMovesWhatItThrewAndWhatThatHitsUntilTheyRest(t *testing.T) {
	s := newStory(t, withPortables)
	ada, bo, cy := s.enter("ada", hallDoor), s.enter("bo", hall), s.enter("cy", yardDoor)
	bo.pickUp("bomb")
	s.Run(time.Second)
	var byHost float64
	ada.each = func() { byHost += roll(ada, "bomb") + roll(ada, "crate") }
	bo.each = func() {
		roll(bo, "bomb")
		roll(bo, "crate")
	}
	bo.throw("bomb", motion.Vec{X: 17})
	must(t, bo.Touch("crate"))
	must(t, bo.MoveEntity("crate", motion.State{Pos: crateStart, Vel: motion.Vec{Y: 4}}))
	s.Run(6 * time.Second)
	s.settle()
	if byHost > 0 || bo.HasAuthority("bomb") || !cy.HasAuthority("bomb") || !ada.HasAuthority("crate") {
		t.Errorf("the host moved them by %.2f m, or they haven't gone back to their hosts", byHost)
	}
	s.expectPortable("crate", "hall", motion.Vec{X: 11, Y: 21.97}, nil, ada, bo, cy)
	s.expectPortable("bomb", "yard", motion.Vec{X: 46.48, Y: 20}, nil, ada, cy)
}

func TestAPortableCrossesABorderWithItsIDAttributesAndTimers(t *testing.T) {
	for _, kind := range []string{"bomb", "relic", "spawned"} {
		s := newStory(t, withPortables)
		ada, bo, cy, di := s.enter("ada", hall), s.enter("bo", hall), s.enter("cy", yard), s.enter("di", yardDoor)
		id := kind
		if kind == "spawned" {
			ada.does("dispenser", "Make", "")
			s.settle()
			id = events[mesh.Spawned](bo)[0].Entity.ID
		}
		bo.does(id, "Blast", "")
		bo.pickUp(id)
		bo.walkTo(hallDoor)
		bo.does(id, "Light", "")
		for _, a := range []*actor{bo, di} {
			a.each = func() {
				if e := a.Entity(id); a.count(id) != 1 || e.Holder.Name != "bo" {
					t.Fatalf("%s shows %s %d times on its way, held by %q", a.name, kind, a.count(id), e.Holder.Name)
				}
			}
		}
		bo.walkTo(motion.Vec{X: 50, Y: 20})
		bo.each, di.each = nil, nil
		must(t, bo.Drop(id))
		s.settle()
		late, early := s.enter("late", yardDoor), s.enter("early", hall)
		s.expectPortable(id, "yard", motion.Vec{X: 50.5, Y: 20}, nil, bo, cy, di, late)
		s.expect(id, "blasts", entity.Int(2), bo, cy, di, late)
		if ada.count(id)+early.count(id) > 0 || kind != "spawned" && early.Entity(id).Zone != "yard" {
			t.Errorf("%s is still in the hall, or a newcomer there takes it to be in the %s", kind, early.Entity(id).Zone)
		}
		if spawns, ends := len(events[mesh.Spawned](di)), len(events[mesh.Despawned](di)); spawns > 1 || ends > 0 {
			t.Errorf("one who is in both zones saw %s appear %d times, and go %d times", kind, spawns, ends)
		}
	}
}

func TestInputsAndOutputsFollowAPortableAndRunOnceEach(t *testing.T) {
	s := newStory(t, withPortables)
	ada, bo, cy, di := s.enter("ada", hall), s.enter("bo", hall), s.enter("cy", yard), s.enter("di", cellar)
	bo.pickUp("crate")
	bo.body.Warp(hallDoor)
	sent := 0
	for _, goal := range []motion.Vec{yardDoor, hallDoor, yardDoor} {
		bo.body.GoTo(goal)
		for bo.body.Walking() {
			for _, a := range []*actor{ada, bo, cy, di} {
				a.send("crate", "Add", "")
			}
			ada.send("lever", "Press", "")
			sent += 5
			s.Run(70 * ms)
		}
	}
	s.Run(3 * time.Second)
	s.settle()
	s.expect("crate", "value", entity.Int(int64(sent)), bo, cy)
	for _, a := range []*actor{ada, bo, cy, di} {
		if i := slices.IndexFunc(events[mesh.InputResult](a), func(r mesh.InputResult) bool { return r.Status != mesh.Applied }); i >= 0 {
			t.Errorf("%s got %+v", a.name, events[mesh.InputResult](a)[i])
		}
	}
	if journeys := s.Audit().Crossings; journeys != 3 {
		t.Errorf("it crossed %d times", journeys)
	}
}

func TestAMonsterChasesAPlayerIntoTheNextZone(t *testing.T) {
	s := newStory(t, withPortables, roundTrip100(0))
	ada, bo, cy := s.enter("ada", hall), s.enter("bo", hallDoor), s.enter("cy", yard)
	var back, longest float64
	for _, a := range []*actor{ada, bo, cy} {
		last := math.NaN()
		a.each = func() {
			e := a.Entity("bomb")
			if a.count("bomb") == 1 {
				if !math.IsNaN(last) {
					back, longest = max(back, last-e.Pos.X), max(longest, e.Pos.X-last)
				}
				last = e.Pos.X
			}
			if a.HasAuthority("bomb") {
				e.Pos.X, e.Vel.X = e.Pos.X+4*frameTime, 4
				must(t, a.MoveEntity("bomb", e.State))
			}
		}
	}
	s.Run(12 * time.Second)
	if e := bo.Entity("bomb"); e.Zone != "yard" || !cy.HasAuthority("bomb") || e.Pos.X < 56 || back > 0.011 || longest > 0.25 {
		t.Errorf("it is in the %s at %.1f, with steps of up to %.2f m back and %.2f m on", e.Zone, e.Pos.X, back, longest)
	}
}

func TestACrateIsFreeWhereItFellSoonAfterItsHolderCrashes(t *testing.T) {
	for _, c := range []struct {
		name           string
		isHost, isPair bool
		id             string
	}{
		{name: "a member", id: "crate"},
		{name: "the host", id: "crate", isHost: true},
		{name: "one of two", id: "crate", isPair: true},
		{name: "the host of two", id: "crate", isHost: true, isPair: true},
		{name: "a member, with a relic", id: "relic"},
	} {
		s := newStory(t, withPortables, roundTrip100(0))
		others := []*actor{s.enter("ada", hall), s.enter("bo", hall)}
		if !c.isPair {
			others = append(others, s.enter("cy", hall))
		}
		i := 1
		if c.isHost {
			i = 0
		}
		holder := others[i]
		others = slices.Delete(others, i, i+1)
		holder.pickUp(c.id)
		holder.walkTo(motion.Vec{X: 20, Y: 20})
		s.Run(3 * time.Second)
		holder.Unplug(true)
		holder.Crash()
		began := s.Elapsed()
		s.within(2*time.Second, "it is free after the crash of "+c.name, func() bool {
			return !slices.ContainsFunc(others, func(a *actor) bool { return !a.Entity(c.id).Holder.ID.IsZero() })
		})
		t.Logf("after the crash of %s it is free in %v", c.name, s.Elapsed()-began)
		s.Run(300 * ms)
		s.expectPortable(c.id, "hall", motion.Vec{X: 20.5, Y: 20}, nil, others...)
		others[len(others)-1].pickUp(c.id)
	}
}

func TestAHolderKeepsACrateThroughLoss(t *testing.T) {
	longRun(t)
	s := newStory(t, withPortables, roundTrip100(0.2))
	ada, bo, cy := s.trio()
	ada.pickUp("bomb")
	bo.pickUp("crate")
	s.Run(10 * time.Minute)
	if changes := events[mesh.HolderChanged](cy); len(changes) != 2 {
		t.Errorf("the holders changed thus: %v", changes)
	}
}

func TestAPortableIsLoadedOnceWhereItWasLeft(t *testing.T) {
	for _, id := range []string{"bomb", "relic"} {
		for _, how := range []string{"dropped", "held as the owner quits", "held by a guest"} {
			store, owner := &Store{}, Account{Player: "ada"}
			owns := func(_ *world.Spec, o *Options) { o.MakerOwns = true }
			s := newStory(t, withPortables, owns)
			ada := s.arrive(owner, mesh.Config{Name: "ada", Store: store}, hall)
			s.settle()
			bo := s.enter("bo", hall)
			carrier := map[bool]*actor{true: bo, false: ada}[how == "held by a guest"]
			carrier.does(id, "Blast", "")
			carrier.pickUp(id)
			carrier.walkTo(yard)
			if how == "dropped" {
				must(t, carrier.Drop(id))
			}
			s.Run(200 * ms)
			bo.Close()
			s.Run(time.Second)
			ada.Close()
			s.Run(10 * time.Second)

			later := newStory(t, withPortables, owns, func(_ *world.Spec, o *Options) { o.Start = s.Now().Add(time.Hour) })
			ada = later.arrive(owner, mesh.Config{Name: "ada", Store: store}, hall)
			later.settle()
			if ada.count(id) > 0 {
				t.Errorf("the %s that was %s is in the hall again", id, how)
			}
			ada.walkTo(yardDoor)
			later.settle()
			later.expectPortable(id, "yard", motion.Vec{X: 70.5, Y: 20}, nil, ada)
			later.expect(id, "blasts", entity.Int(1), ada)
			if t.Failed() {
				t.Fatalf("so it is with the %s that was %s", id, how)
			}
		}
	}
}

func TestAPortableThatIsSpawnedInAnotherZoneGoesThere(t *testing.T) {
	put := func(tx *entity.Tx) error {
		tx.Reply(entity.Data(tx.Spawn(entity.Spawn{Class: "relic", Pos: yard})))
		return nil
	}
	for _, maker := range []string{"catapult", entity.OfPlayer("ada")} {
		s := newStory(t, withPortables, func(spec *world.Spec, _ *Options) {
			spec.Classes = append(spec.Classes, &entity.Class{Name: "maker", Confirmed: true, Inputs: map[string]entity.Handler{"Put": put}})
			spec.Entities = append(spec.Entities, world.Entity{ID: "catapult", Class: "maker", Pos: hall})
			spec.Players = world.Players{Class: "maker"}
		})
		ada := s.arrive(Account{Player: "ada"}, mesh.Config{Name: "ada"}, hall)
		s.settle()
		cy := s.enter("cy", yard)
		id, err := entity.As[string](ada.result(ada.send(maker, "Put", "")).Reply)
		must(t, err)
		s.Run(10 * time.Second)
		s.expectPortable(id, "yard", yard, nil, cy)
	}
}

func TestAGrabHandlerRunsOnceForEachHolder(t *testing.T) {
	s := newStory(t, withPortables, func(spec *world.Spec, _ *Options) {
		count := func(tx *entity.Tx) error {
			tx.Set("grabs", entity.Int(tx.Int("grabs")+1))
			return nil
		}
		spec.Classes = append(spec.Classes, &entity.Class{Name: "flag", Portable: true, Attributes: entity.Attributes{"grabs": entity.Int(0)}, Grab: count})
		spec.Entities = append(spec.Entities, world.Entity{ID: "flag", Class: "flag", Pos: hall})
	})
	ada := s.enter("ada", hall)
	ada.pickUp("flag")
	ada.pickUp("flag")
	s.expect("flag", "grabs", entity.Int(1), ada)
}

func TestNobodyHoldsWhatHasBeenDespawned(t *testing.T) {
	s := newStory(t, withPortables)
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	ada.pickUp("bomb")
	ada.does("bomb", "Smash", "")
	s.Run(time.Second)
	if e := bo.Entity("bomb"); e.Exists || !e.Holder.ID.IsZero() {
		t.Errorf("the bomb is %+v", e)
	}
}

func TestAHostWhoIsKickedWithACrateInHandWritesNothingMore(t *testing.T) {
	s := newStory(t, withPortables)
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	ada.SetHosting(false)
	s.settle()
	bo.pickUp("crate")
	must(t, ada.Kick(bo.Self(), ""))
	s.within(3*time.Second, "the crate is free", func() bool { return ada.Entity("crate").Holder.ID.IsZero() })
}
