package meshtest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/node/replica"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

func TestInputsCountOnceAndInOrderThroughLossAndReordering(t *testing.T) {
	for name, c := range map[string]netem.Conditions{
		"loss":       {Latency: 40 * ms, Loss: 0.2, Burst: 2},
		"reordering": {Latency: 60 * ms, Jitter: 55 * ms, Reorder: 0.3, Duplicate: 0.2},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, network(c))
			ada, bo, cy := s.trio()
			cy.send("count", "Set", "1000")
			for range 150 { // more than fit in flight
				cy.send("count", "Add", "")
			}
			s.settle()
			s.expect("count", "value", entity.Int(1150), ada, bo, cy)
			for i, r := range events[mesh.InputResult](cy) {
				if r.Status != mesh.Applied || int(r.ID) != i+1 {
					t.Fatalf("result %d is %+v", i+1, r)
				}
			}
		})
	}
}

func TestALateJoinerHasTheCurrentStateBeforeSynced(t *testing.T) {
	s := newStory(t, network(netem.Cellular()))
	ada := s.enter("ada", hall)
	ada.does("gate", "Open", "")
	ada.does("chest", "Drop", "")
	bo := s.enter("bo", hall)
	var order []string
	for _, ev := range bo.events {
		switch ev := ev.(type) {
		case mesh.AttributeChanged:
			order = append(order, ev.Entity)
		case mesh.Spawned:
			order = append(order, ev.Entity.Class)
		case mesh.Synced, mesh.Ready:
			order = append(order, fmt.Sprintf("%T", ev))
		}
	}
	if want := []string{"chest", "gate", "loot", "mesh.Synced", "mesh.Ready"}; !slices.Equal(order, want) {
		t.Errorf("bo's events are %q, want %q", order, want)
	}
}

func TestALateJoinerGetsAZoneTooLargeForOneMessage(t *testing.T) {
	s := newStory(t)
	ada := s.enter("ada", hall)
	for range state.MaxSpawned / 512 {
		for range 512 {
			ada.send("chest", "Drop", "")
		}
		s.settle()
	}
	if r := ada.result(ada.send("chest", "Drop", "")); r.Status != mesh.Refused || !strings.Contains(r.Reason, "limit of 2048") {
		t.Errorf("one spawn too many: %+v", r)
	}
	bo := s.arrive(Account{}, mesh.Config{Name: "bo"}, hall)
	s.within(5*time.Second, "bo is ready", func() bool { return bo.Synced("hall") })
	if got := len(bo.loot()); got != state.MaxSpawned {
		t.Errorf("bo is ready with %d of %d", got, state.MaxSpawned)
	}
}

// heavy makes each piece of loot a kilobyte.
func heavy(spec *world.Spec, _ *Options) {
	spec.Classes[1].Attributes["note"] = entity.Text("")
	spec.Classes[0].Inputs["Drop"] = func(tx *entity.Tx) error {
		for range 32 {
			tx.Spawn(entity.Spawn{Class: "loot", Attributes: entity.Attributes{"note": entity.Text(strings.Repeat("x", 1000))}})
		}
		return nil
	}
}

func TestATransferThatOutlastsRepairsAndTheLingerStillFinishes(t *testing.T) {
	for _, cached := range []bool{false, true} {
		s := newStory(t, heavy, network(netem.Conditions{Latency: 250 * ms}))
		ada := s.enter("ada", hall)
		for range 50 {
			ada.does("chest", "Drop", "")
		}
		if cached {
			ada.body.Warp(cellar)
			s.Run(time.Second)
		}
		bo := s.arrive(Account{}, mesh.Config{Name: "bo"}, hall)
		s.Run(time.Minute) // 1.8 MB, within the default budget
		if got, stats := len(bo.loot()), bo.Stats(); got != 1600 || stats.Opened != 1 || stats.Received.Control > 2*1600*1100 {
			t.Errorf("from a cache (%t), bo got %d of 1600 in %d bytes over %d links", cached, got, stats.Received.Control, stats.Opened)
		}
	}
}

func TestALateJoinerSeesEveryOneOfAThousandMovedEntities(t *testing.T) {
	s := newStory(t)
	ada := s.enter("ada", hall)
	for range 1000 {
		ada.send("chest", "Drop", "")
	}
	s.settle()
	for _, e := range ada.loot() {
		must(t, ada.MoveEntity(e.ID, motion.State{Pos: hallDoor}))
	}
	bo := s.enter("bo", hall)
	s.Run(3 * time.Second)
	if unmoved := slices.DeleteFunc(bo.loot(), func(e mesh.Entity) bool { return e.Pos == hallDoor }); len(unmoved) > 0 {
		t.Errorf("bo sees %d where they were dropped", len(unmoved))
	}
}

func TestABusyConnectionDoesNotLockPlayersOutOfItsTarget(t *testing.T) {
	s := newStory(t)
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	for range 560 {
		ada.send("bell", "Press", "")
		s.Run(50 * ms)
	}
	bo.does("count", "Add", "1000")
	s.expect("count", "value", entity.Int(1560), bo)
}

// loseOneCommit keeps the host's next commit from reaching a member.
func loseOneCommit(s *story, host, member *actor, also func(wire.Message) bool) {
	lost := false
	s.intercept(func(_, to *sim.Peer, m wire.Message) bool {
		if to == member.machine && !lost {
			lost = strip(m)
		}
		return also(m)
	})
	host.does("gate", "Open", "")
	s.Run(500 * ms)
	s.expect("gate", "open", no, member)
}

func TestALostCommitIsRepairedAndThenRepairsStop(t *testing.T) {
	s := newStory(t)
	ada, bo, cy := s.trio()
	loseOneCommit(s, ada, bo, func(wire.Message) bool { return true })
	s.within(3500*ms, "the repair", func() bool { return bo.Entity("gate").Bool("open") })
	s.Run(time.Second)
	repairs := func() uint64 { return ada.Stats().Repairs + bo.Stats().Repairs + cy.Stats().Repairs }
	before := repairs()
	s.Run(time.Minute)
	if before == 0 || repairs() != before {
		t.Errorf("there were %d repairs, and a minute later %d", before, repairs())
	}
}

func TestARoomAtRestSendsNoControlMessage(t *testing.T) {
	s := newStory(t)
	ada, _, _ := s.trio()
	ada.does("gate", "Open", "")
	ada.body.GoTo(motion.Vec{X: 20, Y: 35})
	s.Run(time.Second)
	s.intercept(func(from, _ *sim.Peer, m wire.Message) bool {
		t.Errorf("%s sent a %T", from.Name(), m)
		return true
	})
	s.Run(time.Minute)
}

func TestARefusedInputChangesNothingAndSaysWhy(t *testing.T) {
	s := newStory(t)
	ada := s.enter("ada", hall)
	bo := s.arrive(Account{Player: "account-7", Role: peer.Owner}, mesh.Config{Name: "bo"}, hall)
	s.settle()
	for input, reason := range map[string]string{"Jam": "it is  jammed", "Break": "the handler panicked: it breaks", "Who": "bo account-7 owner "} {
		if r := bo.result(bo.send("chest", input, "")); r.Status != mesh.Refused || r.Reason != reason {
			t.Errorf("%s: %+v, want the reason %q", input, r, reason)
		}
	}
	if changes := events[mesh.AttributeChanged](ada); len(changes) > 0 {
		t.Errorf("the host saw %v", changes)
	}
	bo.does("chest", "Drop", "") // and it still works
}

func TestAHandlerThatCallsTheSessionIsRefusedAndDoesNotDeadlock(t *testing.T) {
	var ada *actor
	s := newStory(t, func(spec *world.Spec, _ *Options) {
		spec.Classes[0].Inputs["Meddle"] = func(*entity.Tx) error {
			ada.PlayerAt(ada.Self().ID, time.Time{})
			ada.SetHosting(false)
			_, err := ada.Input("gate", "Open", nil)
			return err
		}
	})
	ada = s.enter("ada", hall)
	if r := ada.result(ada.send("chest", "Meddle", "")); !strings.Contains(r.Reason, "can't call the session") {
		t.Errorf("the result is %+v", r)
	}
}

func TestAnInputThatCannotBeRightFailsAtOnce(t *testing.T) {
	s := newStory(t)
	ada := s.arrive(Account{}, mesh.Config{Name: "ada", NoHost: true}, hall)
	if _, err := ada.Input("gate", "Open", nil); !errors.Is(err, mesh.ErrNotJoined) {
		t.Errorf("before joining: %v", err)
	}
	s.settle()
	for says, in := range map[string][3]string{
		`no entity "gaet"`:               {"gaet", "Open", ""},
		`no input "open" (it has Close,`: {"gate", "open", ""},
		"the limit is 1024":              {"gate", "Open", strings.Repeat("x", 1025)},
	} {
		if _, err := ada.Input(in[0], in[1], []byte(in[2])); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%v doesn't say %q", err, says)
		}
	}
	for range 1024 {
		ada.send("count", "Add", "")
	}
	if _, err := ada.Input("count", "Add", nil); !errors.Is(err, mesh.ErrBusy) {
		t.Errorf("one input too many: %v", err)
	}
	ada.Close()
	if results := ada.Update(); len(results) != 1024 {
		t.Errorf("closing gave %d results", len(results))
	}
}

func TestAnEmptyZoneIsRecoveredFromACacheAndResetsWhenEveryHolderIsGone(t *testing.T) {
	s := newStory(t)
	ada := s.enter("ada", hall)
	ada.does("gate", "Open", "")
	ada.body.Warp(cellar)
	s.Run(time.Minute)

	bo := s.enter("bo", hall)
	s.expect("gate", "open", yes, bo)
	s.Run(10 * time.Second)
	if links := bo.Stats().Links; len(links) != 0 {
		t.Errorf("bo is still linked to the holder: %+v", links)
	}
	bo.Close()
	ada.Crash()
	s.expect("gate", "open", no, s.enter("cy", hall))
}

func TestTheNewestCachesAreFoundAmongMany(t *testing.T) {
	s := newStory(t)
	for i := range 6 {
		a := s.enter(fmt.Sprint("visitor", i), hall)
		a.does("count", "Add", "")
		a.body.Warp(cellar)
		s.Run(time.Second)
	}
	s.expect("count", "value", entity.Int(6), s.enter("ada", hall))
}

func TestTheCacheForgetsItsOldestZone(t *testing.T) {
	s := newStory(t, func(spec *world.Spec, _ *Options) {
		*spec = world.Spec{}
		for i := range replica.MaxCached + 2 {
			spec.Zones = append(spec.Zones, world.Zone{Name: fmt.Sprint("z", i), Area: zone.Rect(float64(100*i), 0, 10, 10)})
			spec.Entities = append(spec.Entities, world.Entity{ID: fmt.Sprint("d", i), Class: "door", Pos: motion.Vec{X: float64(100*i + 5), Y: 5}})
		}
	})
	at := func(i int) motion.Vec { return s.world.Entity(fmt.Sprint("d", i)).Pos }
	ada := s.enter("ada", at(0))
	for i := range replica.MaxCached + 2 {
		ada.body.Warp(at(i))
		ada.does(fmt.Sprint("d", i), "Open", "")
		s.Run(3 * time.Second)
	}
	s.expect("d0", "open", no, s.enter("bo", at(0)))
	s.expect("d1", "open", yes, s.enter("cy", at(1)))
}

func TestAnInputReachesADistantZoneAndTheSenderThenLeavesIt(t *testing.T) {
	s := newStory(t)
	ada, bo := s.enter("ada", hall), s.enter("bo", cellar)
	if r := ada.result(ada.send("hatch", "Open", "")); r.Status != mesh.Refused || r.Reason != "the door is locked" {
		t.Errorf("opening a locked door: %+v", r)
	}
	ada.does("hatch", "Unlock", "")
	s.Run(10 * time.Second)
	s.expect("hatch", "locked", no, bo)
	if zones := slices.Collect(ada.Zones()); !slices.Equal(zones, []string{"hall"}) || len(ada.Stats().Links) != 0 {
		t.Errorf("ada is in %q with %d links", zones, len(ada.Stats().Links))
	}
}

func TestADelayedCrossZoneOutputArrivesOnceWheneverItsHostDies(t *testing.T) {
	longRun(t)
	// From before the output is due until after it has been answered.
	for dies := 2500 * ms; dies < 5500*ms; dies += 37 * ms {
		s := newStory(t)
		ada, bo, keeper := s.enter("ada", hall), s.enter("bo", hall), s.enter("keeper", cellar)
		bo.does("bell", "Press", "")
		s.Run(dies)
		ada.Crash()
		s.Run(15 * time.Second)
		s.expect("barrels", "value", entity.Int(10), keeper)
		s.expect("count", "value", entity.Int(1), bo)
	}
}

func TestAPeerSeesItsOutputsThroughBeforeLeavingAnEmptyZone(t *testing.T) {
	s := newStory(t)
	ada := s.enter("ada", hall)
	ada.does("bell", "Press", "")
	ada.body.Warp(yard)
	s.Run(100 * ms)
	ada.Stall(true) // even if it stops hosting for a moment
	s.Run(1200 * ms)
	ada.Stall(false)
	s.Run(10 * time.Second)
	if zones := slices.Collect(ada.Zones()); !slices.Equal(zones, []string{"yard"}) {
		t.Errorf("ada is still in %q", zones)
	}
	s.expect("barrels", "value", entity.Int(10), s.enter("bo", cellar))
}

func TestALoopOfOutputsStopsAtDepthSixteen(t *testing.T) {
	s := newStory(t, func(spec *world.Spec, _ *Options) {
		press := func(target string) entity.Connection {
			return entity.Connection{Output: "OnPressed", Target: target, Input: "Press"}
		}
		spec.Entities = append(spec.Entities,
			world.Entity{ID: "ping", Class: "button", Pos: hall, Connections: []entity.Connection{press("pong"), {Output: "OnPressed", Target: "count", Input: "Add"}}},
			world.Entity{ID: "pong", Class: "button", Pos: cellar, Connections: []entity.Connection{press("ping")}})
	})
	ada, _ := s.enter("ada", hall), s.enter("bo", cellar)
	ada.does("ping", "Press", "")
	s.Run(time.Minute)
	// Ping runs at depths 0, 2, ... 16, and the last of those fires nothing.
	s.expect("count", "value", entity.Int(8), ada)
}

func TestATimerSurvivesItsHostAndWaitsOutAnEmptyZone(t *testing.T) {
	s := newStory(t)
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	bo.does("chest", "Fuse", "")
	ada.Crash()
	s.Run(4 * time.Second)
	s.expect("chest", "dropped", entity.Int(1), bo)

	bo.does("chest", "Fuse", "")
	bo.body.Warp(cellar)
	s.Run(time.Minute)
	s.expect("chest", "dropped", entity.Int(2), s.enter("cy", hall))
}

func TestASpawnedEntityStaysWhenItsCreatorLeaves(t *testing.T) {
	s := newStory(t)
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	ada.does("chest", "Drop", "")
	ada.Close()
	s.settle()
	cy := s.enter("cy", hall)
	for _, a := range []*actor{bo, cy} {
		if loot := a.loot(); len(loot) != 1 || loot[0].Int("gold") != 5 || loot[0].Pos != hall {
			t.Errorf("%s sees the loot %+v", a.name, loot)
		}
	}
}

func TestDespawnedLootStaysGoneAgainstAnOldCache(t *testing.T) {
	s := newStory(t)
	ada, bo, cy := s.trio()
	ada.does("chest", "Drop", "")
	s.settle()
	id := ada.loot()[0].ID
	ada.body.Warp(cellar) // with the loot in her cache
	s.Run(10 * time.Second)

	first, second := bo.send(id, "Take", ""), cy.send(id, "Take", "")
	if a, b := bo.result(first), cy.result(second); a.Status != mesh.Applied || b.Status != mesh.Refused {
		t.Errorf("two took the loot: %+v and %+v", a, b)
	}
	ada.body.Warp(hall)
	s.settle()
	for _, a := range []*actor{ada, bo, cy} {
		if len(a.loot()) != 0 || a.Entity(id).Exists {
			t.Errorf("%s sees the loot", a.name)
		}
	}
	if spawned := events[mesh.Spawned](bo); len(spawned) != 1 || len(events[mesh.Despawned](bo)) != 1 {
		t.Errorf("bo saw it appear %d times", len(spawned))
	}
}

func TestLootAndItsTombstoneAreForgottenAtItsExpiry(t *testing.T) {
	s := newStory(t)
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	ada.does("chest", "Drop", "5s")
	ada.does("chest", "Drop", "5s")
	ada.does(ada.loot()[0].ID, "Take", "")
	s.Run(4 * time.Second)
	if n := len(bo.loot()); n != 1 {
		t.Fatalf("bo sees %d pieces", n)
	}
	s.Run(2 * time.Second)
	records := 0
	s.intercept(func(_, _ *sim.Peer, m wire.Message) bool {
		if m, ok := m.(*wire.Records); ok {
			records = max(records, len(m.Records))
		}
		return true
	})
	s.enter("cy", hall)
	if len(bo.loot()) != 0 || records != 1 {
		t.Errorf("bo sees %d pieces, and a newcomer is sent %d records, want just the chest's", len(bo.loot()), records)
	}
}

func TestASeatAndATriggerAreFreedWhenTheirPeerIsGoneEvenIfItHosted(t *testing.T) {
	s := newStory(t)
	ada, bo, cy := s.trio()
	ada.does("bench", "Sit", "")
	ada.does("plate", "Enter", "")
	cy.does("plate", "Enter", "")
	if r := bo.result(bo.send("bench", "Sit", "")); r.Reason != "the seat is taken" {
		t.Errorf("sitting on a taken seat: %+v", r)
	}
	ada.Crash()
	s.settle()
	s.expect("bench", "sitter", entity.Text(""), bo, cy)
	s.expect("plate", "inside", entity.Int(1), bo, cy)
	cy.body.Warp(cellar)
	s.Run(3 * time.Second)
	s.expect("plate", "inside", entity.Int(0), bo)
}

func TestAMonsterIsSmoothedAndTheNextHostCarriesOnFromTheLastSample(t *testing.T) {
	s := newStory(t)
	ada, bo, cy := s.trio()
	if err := bo.MoveEntity("chest", motion.State{}); !errors.Is(err, mesh.ErrNotHost) || !errors.Is(err, mesh.ErrNoAuthority) {
		t.Errorf("moving it without hosting: %v", err)
	}
	east := motion.Vec{X: 2}
	for _, a := range []*actor{ada, bo} {
		a.each = func() {
			if a.Hosts("hall") {
				must(t, a.MoveEntity("chest", motion.State{Pos: a.Entity("chest").Pos.Add(east.Scale(1.0 / 60)), Vel: east}))
			}
		}
	}
	s.Run(time.Second)
	last, longest := cy.Entity("chest").Pos, 0.0
	cy.each = func() {
		now := cy.Entity("chest").Pos
		last, longest = now, max(longest, now.Dist(last))
	}
	s.Run(2 * time.Second)
	ada.Close()
	s.Run(2 * time.Second)
	if gone := last.X - hall.X; gone < 9 || gone > 10 || longest > 0.15 {
		t.Errorf("in 5 s at 2 m/s it went %.2f m, with a longest step of %.2f m", gone, longest)
	}

	bo.each = nil
	s.Run(time.Second)
	cy.does("chest", "Drop", "")
	if at, chest := cy.loot()[0].Pos, s.enter("di", hall).Entity("chest").Pos; at.Dist(chest) > 0.05 || at.X < 19 {
		t.Errorf("it dropped loot at %v, and a late joiner sees it at %v", at, chest)
	}
}

func TestARoomWideZoneIsSharedFromAnywhere(t *testing.T) {
	s := newStory(t, func(spec *world.Spec, _ *Options) {
		spec.Zones = append(spec.Zones, world.Zone{Name: "room"})
		spec.Entities = append(spec.Entities, world.Entity{ID: "score", Class: "counter", Zone: "room"})
	})
	ada, bo := s.enter("ada", hall), s.enter("bo", cellar)
	ada.does("score", "Add", "2")
	bo.does("score", "Add", "3")
	s.Run(30 * time.Second)
	s.expect("score", "value", entity.Int(5), ada, bo)
	if ada.sees(bo) || ada.Stats().Received.Motion != 0 || ada.Stats().Opened != 1 || ada.Stats().Drops != (stats.Drops{}) {
		t.Errorf("their link should last, and carry beats but no motion: %+v", ada.Stats())
	}
}
