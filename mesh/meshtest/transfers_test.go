package meshtest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/mesh/world"
)

func TestAParcelArrivesOrComesBack(t *testing.T) {
	s := newBank(t)
	bo := s.customers(mesh.Config{}, "ada", "bo")[1]
	must(t, bo.Watch("cellar", true))
	bo.pays("safe", "Remit", 4, "vault", "vault", "box") // the vault has room for one
	s.settle()
	s.expectCoins(bo, map[string]int64{"safe": 12, "vault": 49, "box": 4})
	for target, reason := range map[string]string{"gate": "no Receive handler", "nowhere": "no Confirmed entity"} {
		if r := bo.result(bo.pay("safe", "Remit", 1, target)); r.Status != mesh.Refused || !strings.Contains(r.Reason, reason) {
			t.Errorf("a parcel for %s gave %+v", target, r)
		}
	}
	if audit := s.Audit(); audit.Transfers != 2 {
		t.Errorf("the audit is %+v", audit)
	}
}

func TestARefundBringsBackWhatWasDespawned(t *testing.T) {
	s := newBank(t)
	ada := s.customers(mesh.Config{}, "ada")[0]
	heap, err := entity.As[string](ada.pays("safe", "Drop", 10).Reply)
	must(t, err)
	ada.pays(heap, "Empty", 0, "vault")
	s.settle()
	if e := ada.Entity(heap); !e.Exists || e.Int("coins") != 10 {
		t.Fatalf("the heap is %+v", e)
	}
	ada.pays(heap, "Empty", 0, "box")
	ada.pays("safe", "Remit", 1, heap)
	s.settle()
	s.expectCoins(ada, map[string]int64{"safe": 10, "box": 10})
}

// Each step of a transfer is a few round trips after the last, so this kills a host at every one of them.
func TestWhoeverHostsNextCarriesATransferOn(t *testing.T) {
	longRun(t)
	for _, victim := range []int{0, 3} {
		for after := time.Duration(0); after < 900*ms; after += 60 * ms {
			t.Run(fmt.Sprint(victim, " ", after), func(t *testing.T) {
				s := newBank(t)
				all := s.customers(mesh.Config{}, "ada", "bo", "cy")
				for _, name := range []string{"di", "ed", "flo"} {
					all = append(all, s.customer(name, mesh.Config{}, cellar))
					s.settle()
				}
				id := all[1].pay("safe", "Remit", 5, "vault")
				s.Run(after)
				all[victim].Crash()
				if r := all[1].result(id); r.Status != mesh.Applied {
					t.Fatalf("the result is %+v", r)
				}
				s.settle()
				s.expectCoins(all[1], map[string]int64{"safe": 15})
				s.expectCoins(all[4], map[string]int64{"vault": 50})
			})
		}
	}
}

func TestAParcelWhoseVerdictIsLostForMinutesArrivesOnce(t *testing.T) {
	overSeeds(t, func(s *story, _ *rand.Rand) {
		s.Conserve(coinRule)
		ada := s.customers(mesh.Config{}, "ada")[0]
		bo := s.customer("bo", mesh.Config{}, cellar)
		s.intercept(func(_, _ *sim.Peer, m wire.Message) bool {
			_, isVerdict := m.(*wire.Verdict)
			return !isVerdict
		})
		ada.pays("safe", "Remit", 2, "vault")
		for range 4 {
			s.Run(30 * time.Second)
			bo.pays("vault", "Share", 0, "vault") // which is when a ledger forgets things
		}
		s.net.Tamper = nil
		s.Run(5 * time.Second)
		s.expectCoins(ada, map[string]int64{"safe": 18})
		s.expectCoins(bo, map[string]int64{"vault": 47})
	}, safes)
}

func TestAnOfferThatComesAfterItsParcelIsForgottenIsTurnedAway(t *testing.T) {
	overSeeds(t, func(s *story, _ *rand.Rand) {
		ada := s.customers(mesh.Config{}, "ada")[0]
		bo := s.customer("bo", mesh.Config{}, cellar)
		var first *wire.Offer
		isReplayed := false
		s.intercept(func(_, _ *sim.Peer, m wire.Message) bool {
			switch offer, is := m.(*wire.Offer); {
			case is && first == nil:
				first = new(*offer)
			case is && !isReplayed && offer.ID != first.ID:
				*offer, isReplayed = *first, true
			}
			return true
		})
		ada.pays("safe", "Remit", 2, "vault")
		s.Run(time.Minute)
		bo.pays("vault", "Share", 0, "vault")
		ada.pays("safe", "Remit", 1, "vault")
		s.settle()
		s.expectCoins(bo, map[string]int64{"vault": 48})
		if !isReplayed {
			s.t.Error("the first offer wasn't sent again")
		}
	}, safes)
}

func TestAParcelThatHasWaitedLongIsStillTaken(t *testing.T) {
	s := newBank(t)
	ada := s.customers(mesh.Config{}, "ada")[0]
	bo := s.customer("bo", mesh.Config{}, cellar)
	turnedAway, isHeld := 0, true
	s.intercept(func(_, _ *sim.Peer, m wire.Message) bool {
		if verdict, is := m.(*wire.Verdict); is && verdict.Says == wire.OfferStale {
			turnedAway++
		}
		offer, isOffer := m.(*wire.Offer)
		return !isOffer || !isHeld || offer.Source != "safe"
	})
	ada.pays("safe", "Remit", 2, "vault")
	s.Run(time.Second)
	bo.pays("vault", "Remit", 1, "vault")
	s.Run(10 * time.Second)
	bo.pays("vault", "Share", 0, "vault")
	isHeld = false
	s.Run(3 * time.Second)
	s.expectCoins(bo, map[string]int64{"vault": 47})
	if turnedAway == 0 {
		t.Error("the offer wasn't behind the fence")
	}
}

func TestAPlayerFindsTheirOwnEntityInAnotherZoneAndAfterEveryoneHasLeft(t *testing.T) {
	for _, zones := range []int{1, 8} {
		store := sharedStore()
		spread := func(spec *world.Spec, _ *Options) { spec.Players.Zones = zones }
		s, cfg := newBank(t, spread), mesh.Config{Store: store}
		all := s.customers(cfg, "ada", "bo")
		all[1].pays("safe", "Remit", 7, all[1].OwnEntity().ID)
		s.settle()
		all[1].Close()
		all[0].pays("safe", "Remit", 1, entity.OfPlayer("bo")) // while he is away
		s.settle()
		bo := s.customer("bo", cfg, cellar)
		s.expectCoins(bo, map[string]int64{bo.OwnEntity().ID: 8})
		if r := bo.result(bo.pay(all[0].OwnEntity().ID, "Remit", 0, "vault")); !strings.Contains(r.Reason, "from that player alone") {
			t.Errorf("an input to another's gave %+v", r)
		}

		later := newBank(t, spread, func(_ *world.Spec, o *Options) { o.Start = s.Now().Add(time.Hour) })
		bo = later.customer("bo", cfg, yard)
		later.expectCoins(bo, map[string]int64{bo.OwnEntity().ID: 8})
	}
}

func TestWithNoStoreAPlayersEntityLastsAsLongAsTheRoom(t *testing.T) {
	s := newBank(t)
	bo := s.customers(mesh.Config{}, "ada", "cy", "bo")[2]
	bo.pays("safe", "Remit", 7, bo.OwnEntity().ID)
	s.settle()
	bo.Crash()
	bo = s.customer("bo", mesh.Config{}, cellar)
	s.expectCoins(bo, map[string]int64{bo.OwnEntity().ID: 7})
}

func TestAnEntityInAPlayersOwnStoreFollowsThemAndFencesASecondWindow(t *testing.T) {
	s, own := newBank(t, ownStores), &Store{}
	host := s.customer("ada", mesh.Config{Room: "first"}, hall)
	first := s.customer("bo", mesh.Config{Room: "first", PlayerStore: own}, hall)
	purse := first.OwnEntity().ID
	first.pays("safe", "Remit", 1, purse)
	s.settle()
	if host.Entity(purse).Exists {
		t.Error("another player sees it")
	}
	if _, err := host.Input(host.OwnEntity().ID, "Ring", nil); err == nil || !strings.Contains(err.Error(), "PlayerStore") {
		t.Errorf("a player without a store got %v", err)
	}

	second := s.customer("bo", mesh.Config{Room: "second", PlayerStore: own, NoHost: true}, hall)
	s.customer("cy", mesh.Config{Room: "second"}, hall)
	s.expectCoins(second, map[string]int64{purse: 1})
	ids := []mesh.InputID{first.pay(purse, "Remit", 1, "box"), second.pay(purse, "Remit", 1, "box")}
	statuses := map[mesh.Status]int{}
	statuses[first.result(ids[0]).Status]++
	statuses[second.result(ids[1]).Status]++
	s.settle()
	if spent := first.Entity("box").Int("coins") + second.Entity("box").Int("coins"); spent != 1 || statuses[mesh.Applied] != 1 || statuses[mesh.Refused] != 1 {
		t.Errorf("the coin was spent %d times, and the results are %v", spent, statuses)
	}
}

func TestAParcelFromAPlayersOwnStoreWaitsForTheRoomThatItWasSentTo(t *testing.T) {
	s, own, shared := newBank(t, ownStores), &Store{}, sharedStore()
	enter := func(room string) *actor {
		a := s.customer("bo", mesh.Config{Room: room, Store: shared, PlayerStore: own}, cellar)
		s.settle()
		return a
	}
	bo := enter("first")
	bo.pays("vault", "Remit", 3, bo.OwnEntity().ID)
	s.settle()
	shared.SetFault(StoreDown)
	bo.pays(bo.OwnEntity().ID, "Remit", 3, "vault")
	bo.Crash()
	s.Run(time.Second)
	shared.SetFault(StoreWorks)

	bo = enter("second")
	s.expectCoins(bo, map[string]int64{"vault": 45, bo.OwnEntity().ID: 0})
	bo.Close()
	bo = enter("first")
	s.Run(5 * time.Second)
	s.expectCoins(bo, map[string]int64{"vault": 45, bo.OwnEntity().ID: 0})
}
