package meshtest

import (
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

var insideYard = motion.Vec{X: 50, Y: 20}

// visitWithPortables has a room's owner arrive, an hour after an earlier visit if there was one.
func visitWithPortables(t *testing.T, earlier *story, store entity.Store, editMap func(*world.Spec)) (*story, *actor) {
	t.Helper()
	s := newStory(t, withPortables, func(spec *world.Spec, o *Options) {
		o.MakerOwns = true
		if earlier != nil {
			o.Start = earlier.Now().Add(time.Hour)
			editMap(spec)
		}
	})
	ada := s.arrive(Account{Player: "ada"}, mesh.Config{Name: "ada", Store: store}, hallDoor)
	s.Run(5 * time.Second)
	return s, ada
}

func (a *actor) carryTo(id string, goal motion.Vec) {
	a.story.t.Helper()
	a.pickUp(id)
	a.walkTo(goal)
	a.story.Run(2 * time.Second)
	must(a.story.t, a.Drop(id))
	a.story.Run(2 * time.Second)
}

func (a *actor) saveAndQuit() {
	a.Close()
	a.story.Run(10 * time.Second)
}

func renameYard(spec *world.Spec) { spec.Zones[1].Name = "garden" }

func TestAPortableComesBackFromAZoneThatTheMapHasLost(t *testing.T) {
	mergeYard := func(spec *world.Spec) {
		spec.Zones[0].Area = zone.Rect(0, 0, 80, 40)
		spec.Zones = slices.Delete(spec.Zones, 1, 2)
	}
	for endsIn, editMap := range map[string]func(*world.Spec){"garden": renameYard, "hall": mergeYard} {
		for _, id := range []string{"bomb", "relic"} {
			store := &Store{}
			s, ada := visitWithPortables(t, nil, store, nil)
			ada.does(id, "Blast", "")
			ada.carryTo(id, insideYard)
			ada.saveAndQuit()

			s, ada = visitWithPortables(t, s, store, editMap)
			s.Run(5 * time.Second)
			if e := ada.Entity(id); e.Zone != endsIn || e.Int("blasts") != 1 || ada.count(id) != 1 {
				t.Errorf("%s is %+v, want it in %s", id, e, endsIn)
			}
			ada.pickUp(id)
		}
	}
}

// A guest's store has the stub, and no ledger.
func TestAStubThatLeadsNowhereIsRevivedFromAGuestsSave(t *testing.T) {
	guests := &Store{}
	s, ada := visitWithPortables(t, nil, &Store{}, nil)
	bo := s.arrive(Account{Player: "bo"}, mesh.Config{Name: "bo", Store: guests}, hallDoor)
	s.Run(5 * time.Second)
	ada.carryTo("bomb", insideYard)
	bo.saveAndQuit()

	later := newStory(t, withPortables, func(spec *world.Spec, o *Options) {
		o.MakerOwns, o.Start = true, s.Now().Add(time.Hour)
		renameYard(spec)
	})
	bo = later.arrive(Account{Player: "bo"}, mesh.Config{Name: "bo", Store: guests}, hallDoor)
	later.Run(10 * time.Second)
	bo.pickUp("bomb")
}

func TestOfTwoCopiesThatSwapZonesTheLaterIsLeft(t *testing.T) {
	store := &Store{}
	s, ada := visitWithPortables(t, nil, store, nil)
	ada.carryTo("bomb", insideYard)
	ada.carryTo("bomb", hall)
	ada.does("bomb", "Blast", "")
	ada.saveAndQuit()

	s, ada = visitWithPortables(t, s, store, func(spec *world.Spec) {
		spec.Entities[slices.IndexFunc(spec.Entities, func(e world.Entity) bool { return e.ID == "bomb" })].Pos = cellar
	})
	s.forged = true // the edit has made a second copy
	must(t, ada.Watch("cellar", true))
	s.Run(10 * time.Second)
	if e := ada.Entity("bomb"); e.Zone != "hall" || e.Int("blasts") != 1 {
		t.Errorf("the bomb is %+v", e)
	}
	ada.pickUp("bomb")
}

func TestADropOutlastsAStoreThatFailsInMidCrossing(t *testing.T) {
	store := &Store{}
	s, ada := visitWithPortables(t, nil, store, nil)
	ada.pickUp("bomb")
	s.Run(time.Second)
	store.SetFault(StoreDown)
	ada.walkTo(insideYard)
	s.Run(2 * time.Second)
	must(t, ada.Drop("bomb"))
	s.Run(30 * time.Second)
	store.SetFault(StoreWorks)
	s.Run(time.Minute)
	s.expectPortable("bomb", "yard", inArms.On(ada.body.State()).Pos, nil, ada)
}
