package meshtest

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/entity/storetest"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

func TestTheSimulatedStoreConforms(t *testing.T) {
	store := &Store{}
	storetest.Run(t, storetest.Subject{
		Open: func(*testing.T) entity.Store { return store },
		LoseReply: func(save func(context.Context) error) error {
			store.SetFault(StoreForgets)
			defer store.SetFault(StoreWorks)
			return save(t.Context())
		},
	})
}

func savedClasses(spec *world.Spec, _ *Options) {
	for _, c := range spec.Classes {
		c.Saved = true
	}
}

// keeper enters with a store.
func (s *story) keeper(name string, role peer.Role, store entity.Store, at motion.Vec) *actor {
	s.t.Helper()
	a := s.arrive(Account{Role: role}, mesh.Config{Name: name, Store: store}, at)
	s.within(time.Minute, name+"'s being ready", func() bool { return len(events[mesh.Ready](a)) > 0 })
	return a
}

// visit is an owner alone in a new simulation, some time after the last.
func visit(t *testing.T, store entity.Store, day int, edits ...func(*world.Spec, *Options)) (*story, *actor) {
	t.Helper()
	s := newStory(t, append([]func(*world.Spec, *Options){savedClasses, seed(day)}, edits...)...)
	s.SkewSignaler(time.Duration(day) * 24 * time.Hour)
	return s, s.keeper("ada", peer.Owner, store, hall)
}

func TestTheNextVisitStartsFromWhatWasSaved(t *testing.T) {
	store := &Store{}
	s, ada := visit(t, store, 0)
	guest := s.enter("guest", hall)
	for _, input := range [][3]string{{"gate", "Open"}, {"bench", "Sit"}, {"chest", "Drop"}, {"chest", "Drop"}, {"chest", "Drop", "1h"}} {
		guest.does(input[0], input[1], input[2])
	}
	guest.does(guest.loot()[0].ID, "Take", "")
	ada.does("barrels", "Add", "7")
	s.settle()
	lying := len(ada.loot())
	if saved := events[mesh.Saved](ada); ada.Unsaved() != 0 || len(saved) == 0 || saved[len(saved)-1].Unsaved != 0 || lying != 2 {
		t.Fatalf("%d unsaved after %v, with %d pieces of loot", ada.Unsaved(), saved, lying)
	}
	ada.Crash()

	s, ada = visit(t, store, 0, seed(2))
	s.expect("gate", "open", yes, ada)
	s.expect("bench", "sitter", entity.Text(""), ada)
	if len(ada.loot()) != lying || ada.Unsaved() > 0 {
		t.Errorf("the loot is %v, and %d records are unsaved", ada.loot(), ada.Unsaved())
	}
	ada.does("barrels", "Add", "1")
	s.expect("barrels", "value", entity.Int(8), ada)
}

func TestAnOwnerBringsTheSavedStateToAGuestWhoHosts(t *testing.T) {
	store := &Store{}
	_, ada := visit(t, store, 0)
	ada.does("count", "Set", "500")
	ada.Close()

	s := newStory(t)
	s.SkewSignaler(time.Hour)
	guest := s.enter("guest", hall)
	ada = s.keeper("ada", peer.Owner, store, hall)
	s.expect("count", "value", entity.Int(500), ada)
	ada.does("count", "Add", "")
	s.expect("count", "value", entity.Int(501), ada, guest)
	s.expectHost("hall", guest, ada)
}

func TestANewHostFindsALastCommitThatOnlyTheStoreHas(t *testing.T) {
	overSeeds(t, func(s *story, _ *rand.Rand) {
		store := &Store{}
		ada := s.keeper("ada", peer.Owner, store, hall)
		bo := s.keeper("bo", peer.Owner, store, hall)
		s.settle()
		s.intercept(func(_, _ *sim.Peer, m wire.Message) bool {
			strip(m)
			return true
		})
		ada.does("count", "Add", "")
		s.within(time.Second, "the save", func() bool { return len(events[mesh.Saved](ada)) > 0 })
		ada.Crash()
		bo.does("count", "Add", "")
		s.expect("count", "value", entity.Int(2), bo)
	})
}

func TestWithTheStoreDownPlayGoesOnAndTheGameIsTold(t *testing.T) {
	for _, fault := range []StoreFault{StoreDown, StoreForgets, StoreReadOnly} {
		store := &Store{}
		s, ada := visit(t, store, 0)
		store.SetFault(fault)
		ada.does("gate", "Open", "")
		ada.does("barrels", "Add", "")
		s.Run(time.Minute)
		if told := events[mesh.StoreChanged](ada); len(told) != 1 || told[0].Err == nil || ada.Store() == nil || ada.Unsaved() != 2 || !ada.Entity("gate").Unsaved {
			t.Errorf("fault %d: told %v, with %d unsaved", fault, told, ada.Unsaved())
		}
		store.SetFault(StoreWorks)
		s.within(10*time.Second, "all being saved", func() bool { return ada.Unsaved() == 0 })
		if told := events[mesh.StoreChanged](ada); len(told) != 2 || ada.Store() != nil || ada.Entity("gate").Unsaved {
			t.Errorf("fault %d: afterwards told %v", fault, told)
		}
		ada.Crash()
		s, ada = visit(t, store, 1)
		s.expect("gate", "open", yes, ada)
	}
}

func TestAStoreThatIsDownAtFirstIsWaitedForAndThenMergedLate(t *testing.T) {
	store := &Store{}
	_, ada := visit(t, store, 0)
	ada.does("gate", "Open", "")
	ada.Close()
	for outage, wait := range map[time.Duration]entity.Value{2 * time.Second: yes, time.Minute: no} {
		s := newStory(t)
		store.SetFault(StoreDown)
		s.After(outage, func() { store.SetFault(StoreWorks) })
		ada = s.keeper("ada", peer.Owner, store, hall)
		s.expect("gate", "open", wait, ada)
		if s.Elapsed() > 6*time.Second {
			t.Errorf("joining took %v", s.Elapsed())
		}
		s.within(outage+10*time.Second, "the saved gate", func() bool { return ada.Entity("gate").Bool("open") })
	}
}

func TestAGuestWhoMayOnlyReadIsNotTroubled(t *testing.T) {
	s, store := newStory(t), &Store{}
	store.SetFault(StoreReadOnly)
	guest := s.keeper("guest", peer.Guest, store, hall)
	guest.does("gate", "Open", "")
	s.settle()
	guest.does("gate", "Close", "")
	guest.Close()
	if guest.Unsaved() > 0 || len(events[mesh.StoreChanged](guest))+len(events[mesh.Saved](guest)) > 0 || errors.Is(guest.Err(), mesh.ErrUnsaved) {
		t.Errorf("%d unsaved, the events %v, and %v", guest.Unsaved(), guest.events, guest.Err())
	}
}

func TestClosingSaysWhatCouldNotBeSaved(t *testing.T) {
	store := &Store{}
	_, ada := visit(t, store, 0)
	store.SetFault(StoreDown)
	ada.does("gate", "Open", "")
	ada.Close()
	if !errors.Is(ada.Err(), mesh.ErrUnsaved) || !errors.Is(ada.Err(), mesh.ErrClosed) || !errors.Is(ada.Err(), errStore) {
		t.Errorf("the session ended with: %v", ada.Err())
	}
}

// counting counts the calls to a store.
type counting struct {
	Store
	saves, records int
}

func (c *counting) Save(ctx context.Context, room entity.Room, batch []entity.Filed) error {
	c.saves, c.records = c.saves+1, c.records+len(batch)
	return c.Store.Save(ctx, room, batch)
}

func TestWritesAreBatchedAndRetriesBackOff(t *testing.T) {
	store := &counting{}
	s, ada := visit(t, store, 0)
	ada.each = func() { ada.send("count", "Add", ""); ada.send("gate", "Toggle", "") }
	s.Run(10 * time.Second)
	if store.saves < 9 || store.saves > 11 || store.records > 2*store.saves {
		t.Errorf("1,200 changes in 10 s took %d saves of %d records", store.saves, store.records)
	}
	store.saves = 0
	store.SetFault(StoreDown)
	s.Run(time.Minute)
	if store.saves < 7 || store.saves > 20 {
		t.Errorf("a minute's outage took %d tries", store.saves)
	}
}

func TestAfterAMapEditSurvivorsKeepTheirStateAndTheRemovedWaitUnused(t *testing.T) {
	store := &Store{}
	_, ada := visit(t, store, 0)
	for _, input := range [][2]string{{"gate", "Open"}, {"count", "Add"}, {"shed", "Open"}, {"chest", "Drop"}} {
		ada.does(input[0], input[1], "")
	}
	ada.Close()

	s, ada := visit(t, store, 1, func(spec *world.Spec, _ *Options) {
		spec.Entities = slices.DeleteFunc(spec.Entities, func(e world.Entity) bool { return e.ID == "gate" })
		spec.Entities[slices.IndexFunc(spec.Entities, func(e world.Entity) bool { return e.ID == "shed" })].Pos = hall
		spec.Zones = append(spec.Zones, world.Zone{Name: "a zone that renumbers the rest"})
		spec.Classes[1].Attributes = entity.Attributes{"gold": entity.Text("now a text"), "weight": entity.Int(3)}
	})
	s.expect("count", "value", entity.Int(1), ada)
	s.expect("shed", "open", yes, ada)
	if loot := ada.loot(); ada.Entity("gate").Exists || len(loot) != 1 || loot[0].Text("gold") != "now a text" || loot[0].Int("weight") != 3 {
		t.Errorf("the gate is %+v, and the loot %+v", ada.Entity("gate"), loot)
	}
	ada.Close()

	s, ada = visit(t, store, 2)
	s.expect("gate", "open", yes, ada)
	s.expect(ada.loot()[0].ID, "gold", entity.Int(5), ada)
}
