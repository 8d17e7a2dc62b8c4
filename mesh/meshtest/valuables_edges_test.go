package meshtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// withSafe changes the class of the safes.
func withSafe(edit func(*entity.Class)) func(*world.Spec, *Options) {
	return func(spec *world.Spec, _ *Options) { edit(spec.Classes[len(spec.Classes)-1]) }
}

// sparks lets a safe spawn an empty one with a lifetime, and has any of them tick.
var sparks = withSafe(func(c *entity.Class) {
	c.Inputs["Spark"] = func(tx *entity.Tx) error {
		lifetime, err := time.ParseDuration(string(tx.Arg()))
		tx.Reply(entity.Data(tx.Spawn(entity.Spawn{Class: "safe", Lifetime: lifetime})))
		return err
	}
	c.Inputs["Tick"] = func(tx *entity.Tx) error {
		tx.After(100*ms, "Tick", nil)
		return nil
	}
})

// spawnedBy returns the entity that an input's reply names.
func (a *actor) spawnedBy(input mesh.InputID) string {
	a.story.t.Helper()
	id, err := entity.As[string](a.result(input).Reply)
	must(a.story.t, err)
	return id
}

func movedToYard(id string) func(*world.Spec, *Options) {
	return func(spec *world.Spec, _ *Options) {
		spec.Entities[slices.IndexFunc(spec.Entities, func(e world.Entity) bool { return e.ID == id })].Pos = yard
	}
}

func TestConfirmedEntitiesExpireAmongTheirTimers(t *testing.T) {
	for lifetime := 1000 * ms; lifetime < 1100*ms; lifetime += 2 * ms {
		s := newBank(t, sparks)
		ada := s.customers(mesh.Config{}, "ada")[0]
		var inputs []mesh.InputID
		for range 5 {
			inputs = append(inputs, ada.send("safe", "Spark", lifetime.String()))
		}
		for _, input := range inputs {
			ada.send(ada.spawnedBy(input), "Tick", "")
		}
		s.Run(2 * time.Second)
		if gone := len(events[mesh.Despawned](ada)); gone != 5 {
			t.Errorf("with a lifetime of %v, %d have gone", lifetime, gone)
		}
	}
}

func TestASaveFromAClockThatWasAheadCutsNoLifetimeShort(t *testing.T) {
	file := &Store{}
	_, ada := visit(t, file, 3, safes, sparks)
	ada.pays("safe", "Share", 1, "box")
	_, ada = visit(t, file, 1, safes, sparks)
	if !ada.Entity(ada.spawnedBy(ada.send("safe", "Spark", "5m"))).Exists {
		t.Error("it is gone at once")
	}
}

func TestTwoWhoQuitTogetherLeaveTheirZoneWithAThird(t *testing.T) {
	s := newBank(t)
	ada := s.customers(mesh.Config{}, "ada")[0]
	bo, cy := s.customer("bo", mesh.Config{}, cellar), s.customer("cy", mesh.Config{}, cellar)
	bo.pays("vault", "Remit", 7, ada.OwnEntity().ID)
	s.settle()
	bo.Close()
	cy.Close()
	s.Run(time.Second)
	must(t, ada.Watch("cellar", true))
	s.settle()
	s.expectCoins(ada, map[string]int64{"vault": 38, ada.OwnEntity().ID: 7})
}

func TestASaveThatComesLateWinsInEveryZone(t *testing.T) {
	file := &Store{}
	newBank(t).keeper("keeper", peer.Dedicated, file, hall).pays("safe", "Share", 1, "box")

	s := newStory(t, safes, func(_ *world.Spec, o *Options) { o.Start = time.Unix(0, int64(sim.Epoch)).Add(time.Hour) })
	bo := s.customers(mesh.Config{}, "bo", "cy")[0]
	bo.pays("safe", "Remit", 19, bo.OwnEntity().ID)
	s.settle()
	s.keeper("keeper", peer.Dedicated, file, cellar)
	s.settle()
	s.expectCoins(bo, map[string]int64{"safe": 19, "box": 1, bo.OwnEntity().ID: 0})
	bo.pays("safe", "Remit", 2, bo.OwnEntity().ID)
	s.settle()
	s.expectCoins(bo, map[string]int64{"safe": 17, bo.OwnEntity().ID: 2})
}

func TestAZoneThatTheMapHasEmptiedKeepsItsSpawnsAndJudgesItsParcels(t *testing.T) {
	file := &Store{}
	_, ada := visit(t, file, 0, safes)
	heap := ada.spawnedBy(ada.pay("vault", "Drop", 10))
	ada.pays("safe", "Remit", 3, "vault")
	ada.Crash()

	s, ada := visit(t, file, 1, safes, movedToYard("vault"))
	must(t, ada.Watch("cellar", true))
	s.Run(10 * time.Second)
	s.expectCoins(ada, map[string]int64{heap: 10, "safe": 20})
}

func TestWhatIsDespawnedWithItsContentsComesBackWithOnlyTheRefund(t *testing.T) {
	s := newBank(t, withSafe(func(c *entity.Class) {
		c.Inputs["Pick"] = func(tx *entity.Tx) error {
			tx.Transfer("vault", entity.Data(tx.Int("coins")))
			tx.Despawn()
			return nil
		}
	}))
	ada := s.customers(mesh.Config{}, "ada")[0]
	heap := ada.spawnedBy(ada.pay("safe", "Drop", 10))
	ada.does(heap, "Pick", "")
	ada.does("safe", "Pick", "")
	s.settle()
	s.expectCoins(ada, map[string]int64{heap: 10, "safe": 10})
}

func TestALeftHandlerThatCantBeCommittedRunsOnce(t *testing.T) {
	runs := 0
	s := newBank(t, withSafe(func(c *entity.Class) {
		c.Inputs["Sit"] = func(tx *entity.Tx) error {
			tx.Tie(tx.Sender().ID)
			return nil
		}
		c.Left = func(tx *entity.Tx) error {
			runs++
			tx.Transfer("nowhere", entity.Data(0))
			return nil
		}
	}))
	bo := s.customers(mesh.Config{}, "ada", "bo")[1]
	bo.does("safe", "Sit", "")
	bo.Close()
	s.Run(5 * time.Second)
	if runs != 1 {
		t.Errorf("it ran %d times", runs)
	}
}

func TestAnOutputOutlastsTheOutageThatKeptItFromBeingConfirmed(t *testing.T) {
	s, store := newBank(t), sharedStore()
	bo := s.customers(mesh.Config{Store: store}, "ada", "bo")[1]
	store.SetFault(StoreDown)
	bo.send("safe", "Ring", "")
	s.Run(entity.InputLife + 2*time.Second)
	store.SetFault(StoreWorks)
	s.Run(10 * time.Second)
	s.expect("count", "value", entity.Int(1), bo)
}

func TestAParcelFindsItsWayIntoAPlayersOwnStore(t *testing.T) {
	for n := range 4 {
		s := newBank(t, ownStores, seed(n))
		ada := s.customers(mesh.Config{}, "ada")[0]
		s.customer("bo", mesh.Config{}, hall) // a second window, with no store
		bo := s.customer("bo", mesh.Config{PlayerStore: &Store{}}, hall)
		ada.pays("safe", "Remit", 5, bo.OwnEntity().ID)
		s.settle()
		bag := bo.spawnedBy(bo.pay(bo.OwnEntity().ID, "Drop", 1))
		bo.pays(bo.OwnEntity().ID, "Remit", 3, bag)
		s.settle()
		s.expectCoins(bo, map[string]int64{bo.OwnEntity().ID: 1, bag: 4})
		if r := ada.result(ada.pay("safe", "Remit", 1, entity.OfPlayer("cy"))); !strings.Contains(r.Reason, "isn't here") {
			t.Errorf("a parcel for a player who is away gave %+v", r)
		}
	}
}

func TestAMadeUpFenceDoesNotSpoilTheSave(t *testing.T) {
	file, isForged := &Store{}, false
	s, ada := visit(t, file, 0, safes)
	s.customer("bo", mesh.Config{}, cellar)
	s.intercept(func(_, _ *sim.Peer, m wire.Message) bool {
		if verdict, is := m.(*wire.Verdict); is && !isForged {
			verdict.Says, verdict.Fence, isForged = wire.OfferStale, ledger.MaxCounter, true
		}
		return true
	})
	ada.pays("safe", "Remit", 1, "vault")
	s.settle()
	_, ada = visit(t, file, 1, safes)
	ada.pays("safe", "Share", 1, "box")
	if !isForged {
		t.Error("no verdict was sent")
	}
}

// The peers may lose anything to such lies, but none may panic.
func TestGarbledLedgerMessagesCauseNoPanic(t *testing.T) {
	for n := range 6 {
		t.Run(fmt.Sprint("seed ", n), func(t *testing.T) {
			s, random, garbled := newStory(t, safes, makerOwns, seed(n)), rand.New(rand.NewPCG(uint64(n), 1)), 0
			s.forged = true
			all := []*actor{s.customer("ada", []mesh.Config{{}, {Store: &Store{}}}[n%2], yard)}
			all = append(all, s.customer("bo", mesh.Config{}, hall), s.customer("cy", mesh.Config{}, hall))
			s.net.Tamper = func(_, _ *sim.Peer, c sim.Channel, b []byte) []byte {
				const firstLedgerType = 25
				if c == sim.Control && b[0] >= firstLedgerType && random.IntN(5) == 0 {
					b = slices.Clone(b)
					b[random.IntN(len(b))] ^= 1 << random.IntN(8)
					garbled++
				}
				return b
			}
			ids, inputs := []string{"safe", "box", "vault", all[1].OwnEntity().ID}, []string{"Share", "Remit", "Drop", "Ring"}
			for range 100 {
				all[random.IntN(3)].pay(ids[random.IntN(4)], inputs[random.IntN(4)], 1, ids[random.IntN(4)])
				s.Run(150 * ms)
			}
			if garbled < 10 {
				t.Errorf("only %d messages were garbled", garbled)
			}
		})
	}
}
