package meshtest

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// savedAt returns a store in which the hall's count and the cellar's barrels have
// a value, saved some days after the simulations' usual start.
func savedAt(t testing.TB, value int64, day int) *Store {
	t.Helper()
	store := &Store{}
	for _, id := range []string{"count", "barrels"} {
		save(t, store, id, value, sim.Epoch+time.Duration(day)*24*time.Hour)
	}
	return store
}

var testRoom = entity.Room{Name: "TEST"}

func save(t testing.TB, store *Store, id string, value int64, at time.Duration) {
	t.Helper()
	must(t, store.Save(t.Context(), testRoom, []entity.Filed{{Record: &entity.Record{
		ID:         id,
		Stamp:      entity.Stamp{Counter: uint64(at.Milliseconds()), Writer: peer.ID{7}},
		Attributes: []entity.Attribute{{Name: "value", Value: entity.Int(value)}},
	}}}))
}

// expectSaved has the owner visit alone a day later.
func (s *story) expectSaved(store entity.Store, id string, least int64) {
	s.t.Helper()
	next := newStory(s.t, func(_ *world.Spec, o *Options) { o.Start = s.Now().Add(24 * time.Hour) })
	ada := next.keeper("ada", peer.Owner, store, hall)
	must(s.t, ada.Watch("cellar", true))
	next.settle()
	next.expectAtLeast(id, least, ada)
}

func TestAGuestWithASlowLinkDoesntReplaceTheSave(t *testing.T) {
	overSeeds(t, func(s *story, _ *rand.Rand) {
		store := savedAt(s.t, 1000, -1)
		ada := s.keeper("ada", peer.Owner, store, hall)
		bo := s.arrive(Account{}, mesh.Config{Name: "bo", JoinOnly: true}, hall)
		s.Cut(ada.Peer, bo.Peer)
		s.After(10*time.Second, s.Heal)
		s.within(time.Minute, "being synced", func() bool { return bo.Synced("hall") })
		bo.does("count", "Add", "1")
		s.Run(10 * time.Second)
		s.settle()
		s.expectAtLeast("count", 1000, ada, bo)
		s.expectSaved(store, "count", 1000)
	})
}

func TestAGuestAloneDoesntReplaceTheSave(t *testing.T) {
	overSeeds(t, func(s *story, random *rand.Rand) {
		store := savedAt(s.t, 1000, -1)
		bo := s.enter("bo", hall)
		for range 50 {
			bo.does("count", "Add", "1")
			s.Run(upTo(time.Second, random))
		}
		bo.does("gate", "Open", "")
		ada := s.keeper("ada", peer.Owner, store, hall)
		s.settle()
		s.expectAtLeast("count", 1000, ada, bo)
		s.expect("gate", "open", yes, ada, bo) // the save had nothing to say of it
		s.expectSaved(store, "count", 1000)
	})
}

func TestAStoreThatIsDownAtFirstKeepsItsSave(t *testing.T) {
	overSeeds(t, func(s *story, _ *rand.Rand) {
		store := savedAt(s.t, 1000, -1)
		store.SetFault(StoreDown)
		s.After(8*time.Second, func() { store.SetFault(StoreWorks) })
		ada := s.keeper("ada", peer.Owner, store, hall)
		ada.does("count", "Add", "1")
		s.Run(20 * time.Second)
		s.expectAtLeast("count", 1000, ada)
		s.expectSaved(store, "count", 1000)
	})
}

func TestAGuestsOldCopyDoesntReplaceTheSave(t *testing.T) {
	overSeeds(t, func(s *story, _ *rand.Rand) {
		store, oldCopy := savedAt(s.t, 500, -1), savedAt(s.t, 5, -9)
		bo := s.keeper("bo", peer.Guest, oldCopy, cellar)
		bo.does("barrels", "Add", "1")
		ada := s.keeper("ada", peer.Owner, store, hall)
		ada.body.Warp(cellar)
		s.settle()
		s.expectAtLeast("barrels", 500, ada, bo)
		s.expectSaved(store, "barrels", 500)
	})
}

func TestASaveFromAClockThatWasAheadOpensAndIsSavedOver(t *testing.T) {
	store := savedAt(t, 1000, 30)
	for day := range 3 {
		s := newStory(t, func(_ *world.Spec, o *Options) { o.Start = time.Unix(0, int64(sim.Epoch)).AddDate(0, 0, day) })
		ada := s.keeper("ada", peer.Owner, store, hall)
		bo := s.enter("bo", hall)
		bo.does("count", "Add", "1")
		s.settle()
		s.expect("count", "value", entity.Int(int64(1001+day)), ada, bo)
	}
}

func TestTheOwnerSavesZonesThatOnlyGuestsEnter(t *testing.T) {
	for _, ownerFirst := range []bool{true, false} {
		overSeeds(t, func(s *story, _ *rand.Rand) {
			store := savedAt(s.t, 500, -1)
			var ada *actor
			if ownerFirst {
				ada = s.keeper("ada", peer.Owner, store, hall)
			}
			bo, cy := s.enter("bo", cellar), s.enter("cy", cellar)
			if !ownerFirst {
				ada = s.keeper("ada", peer.Owner, store, hall)
				s.Run(2 * time.Second)
			}
			s.expectAtLeast("barrels", 500, bo, cy)
			cy.does("barrels", "Add", "1")
			bo.Crash()
			cy.does("barrels", "Add", "1")
			s.Run(2 * time.Second)
			if ada.Synced("cellar") || len(events[mesh.PlayerJoined](ada)) > 0 {
				s.t.Error("the owner's game has been shown the cellar")
			}
			cy.Crash()
			ada.Crash()
			s.expectSaved(store, "barrels", 502)
		})
	}
}
