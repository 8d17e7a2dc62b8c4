package meshtest

import (
	"fmt"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

func TestAFastZoneFavoursItsHostAndTheNearest32(t *testing.T) {
	longRun(t)
	s := newStory(t, func(spec *world.Spec, o *Options) { spec.Zones[0].Rate, o.Frame = 30, 50*ms })
	host := s.enter("host", motion.Vec{X: 20, Y: 39})
	rich := s.arrive(Account{}, mesh.Config{Name: "rich", UploadBudget: 1 << 20}, motion.Vec{X: 1, Y: 1})
	poor := s.arrive(Account{}, mesh.Config{Name: "poor", UploadBudget: 20_000}, motion.Vec{X: 1, Y: 1})
	others := []*actor{poor}
	for i := range 34 {
		others = append(others, s.arrive(Account{}, mesh.Config{Name: fmt.Sprint(i)}, motion.Vec{X: 1, Y: 2 + float64(i)}))
	}
	ada, bo := s.enter("ada", cellar), s.enter("bo", cellar)
	s.Run(5 * time.Second)
	const fast = time.Second / 30
	for i, other := range others {
		if got := rich.link(other).Interval; (got == fast) != (i < 32) {
			t.Errorf("the player who is %d from the nearest gets a sample every %v", i, got)
		}
	}
	if rich.link(host).Interval != fast || poor.link(host).Interval != fast || poor.link(others[20]).Interval == fast || ada.link(bo).Interval != 100*ms {
		t.Errorf("the host gets %v and %v, and another zone %v", rich.link(host).Interval, poor.link(host).Interval, ada.link(bo).Interval)
	}
}

func TestUnderADedicatedHostAMadeUpRecordCountsForNothing(t *testing.T) {
	for _, dedicated := range []bool{true, false} {
		s := newStory(t, func(spec *world.Spec, _ *Options) { spec.Zones[0].Dedicated = dedicated })
		s.forged = true
		host := s.arrive(Account{Role: peer.Dedicated}, mesh.Config{Name: "host"}, hall)
		bo, cheat := s.enter("bo", hall), s.enter("cheat", hall)
		bo.does("count", "Add", "")
		stamp := entity.Stamp{Counter: uint64(s.Now().Add(time.Hour).UnixMilli()), Writer: host.Self().ID}
		lie := wire.Append(nil, &wire.Records{Zone: s.world.Index("hall"), Records: []*entity.Record{
			{ID: "count", Stamp: stamp, Attributes: []entity.Attribute{{Name: "value", Value: entity.Int(99)}}},
			{ID: "~gift", Stamp: stamp, Birth: &entity.Birth{Class: "loot"}},
		}})
		cheat.machine.Inject(host.machine, sim.Control, lie)
		cheat.machine.Inject(bo.machine, sim.Control, lie)
		s.Run(5 * time.Second)
		for _, a := range []*actor{host, bo} {
			if believed := len(events[mesh.Spawned](a)) > 0 || a.Entity("count").Int("value") != 1; believed == dedicated {
				t.Errorf("in a zone that is dedicated (%t), %s counts %d", dedicated, a.name, a.Entity("count").Int("value"))
			}
		}
	}
}

func TestADedicatedHostThatHasNotSeenTheSaveDoesNotOverruleIt(t *testing.T) {
	dedicatedHall := func(spec *world.Spec, _ *Options) { spec.Zones[0].Dedicated = true }
	t.Run("it has no store", func(t *testing.T) {
		s, store := newStory(t, savedClasses, dedicatedHall), savedAt(t, 1000, -1)
		host := s.keeper("host", peer.Dedicated, nil, hall)
		s.settle()
		guest := s.keeper("guest", peer.Guest, store, hall)
		guest.does("count", "Add", "1")
		s.Run(5 * time.Second)
		s.expect("count", "value", entity.Int(1), host, guest)
		s.expectSaved(store, "count", 1000)
	})
	t.Run("its store is failing", func(t *testing.T) {
		s, store := newStory(t, savedClasses, dedicatedHall), savedAt(t, 1000, -1)
		store.SetFault(StoreDown)
		host := s.keeper("host", peer.Dedicated, store, hall)
		s.Run(10 * time.Second)
		owner := s.keeper("owner", peer.Owner, savedAt(t, 1000, -1), hall)
		s.Run(10 * time.Second)
		store.SetFault(StoreWorks)
		s.Run(20 * time.Second)
		s.expect("count", "value", entity.Int(1000), host, owner)
	})
}
