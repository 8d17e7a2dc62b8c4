package meshtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
)

func TestAConfirmedChangeShowsAtOnceAndItsResultWaits(t *testing.T) {
	for name, cfg := range map[string]mesh.Config{"a majority": {}, "a store": {Store: sharedStore()}} {
		t.Run(name, func(t *testing.T) {
			s := newBank(t)
			all := s.customers(cfg, "ada", "bo", "cy")
			bo := all[1]
			id := bo.pay("safe", "Share", 3, "box", "tin")
			s.within(100*ms, "the effect", func() bool { return bo.Entity("safe").Int("coins") == 14 })
			s.expectCoins(bo, map[string]int64{"box": 3, "tin": 3})
			if !bo.Entity("box").Unconfirmed || bo.hasResult(id) {
				t.Error("it is confirmed already")
			}
			result := bo.result(id)
			left, err := entity.As[int](result.Reply)
			if result.Status != mesh.Applied || left != 14 || err != nil || bo.Entity("box").Unconfirmed {
				t.Errorf("the result is %+v (%v)", result, err)
			}
		})
	}
}

func TestAGroupChangesAllItsEntitiesOrNone(t *testing.T) {
	nine := []string{"box", "tin"}
	s := newBank(t, func(spec *world.Spec, _ *Options) {
		for i := range entity.MaxGroup - 2 {
			nine = append(nine, fmt.Sprint("jar", i))
			spec.Entities = append(spec.Entities, world.Entity{ID: nine[len(nine)-1], Class: "safe", Pos: hall})
		}
	})
	bo := s.customers(mesh.Config{}, "ada", "bo")[1]
	for _, c := range []struct {
		coins  int64
		to     []string
		reason string
	}{
		{11, []string{"box", "tin"}, "there aren't enough"},
		{1, []string{"box", "vault"}, `no entity "vault" in zone "hall"`},
		{1, []string{"box", "gate"}, "class door isn't Confirmed"},
		{1, nine, "at most 8 entities"},
	} {
		if r := bo.result(bo.pay("safe", "Share", c.coins, c.to...)); r.Status != mesh.Refused || !strings.Contains(r.Reason, c.reason) {
			t.Errorf("sharing with %v gave %+v", c.to, r)
		}
		s.expectCoins(bo, map[string]int64{"safe": 20, "box": 0})
	}
	if r := bo.result(bo.send("safe", "Sparkle", "")); !strings.Contains(r.Reason, "only one of them is Confirmed") {
		t.Errorf("spawning an ordinary entity gave %+v", r)
	}
	bo.pays("safe", "Share", 1, nine[1:]...)
	s.expectCoins(bo, map[string]int64{"safe": 13, "tin": 1, "jar5": 1})
}

func TestAMinorityConfirmsNothing(t *testing.T) {
	s := newBank(t)
	all := s.customers(mesh.Config{}, "ada", "bo", "cy", "di", "ed")
	ada, cy := all[0], all[2]
	s.Partition(machines(all[:2]...), machines(all[2:]...))
	early := ada.pay("safe", "Share", 20, "box")
	s.Run(time.Second)
	s.expectCoins(all[1], map[string]int64{"box": 20})
	cy.pays("safe", "Share", 20, "tin")
	if r := ada.result(early); r.Status != mesh.Unknown {
		t.Errorf("what was sent before the loss was known gave %+v", r)
	}
	if r := ada.result(ada.pay("box", "Share", 1, "safe")); r.Status != mesh.Refused || !strings.Contains(r.Reason, "majority") {
		t.Errorf("what was sent after gave %+v", r)
	}
	s.Heal()
	s.settle()
	s.expectCoins(ada, map[string]int64{"safe": 0, "box": 0, "tin": 20})
	if len(events[mesh.RolledBack](ada)) == 0 {
		t.Error("the minority wasn't told of the rollback")
	}
}

func TestNeitherHalfOfATieConfirms(t *testing.T) {
	s := newBank(t)
	all := s.customers(mesh.Config{}, "ada", "bo", "cy", "di")
	s.Partition(machines(all[:2]...), machines(all[2:]...))
	s.Run(40 * time.Second)
	for _, a := range all {
		if r := a.result(a.pay("safe", "Share", 20, "box")); r.Status == mesh.Applied {
			t.Errorf("%s's half has confirmed", a.name)
		}
	}
	s.Heal()
	s.settle()
	all[3].pays("safe", "Share", 20, "tin")
}

func TestALoneSurvivorConfirmsInTheEndAndWithAStoreAtOnce(t *testing.T) {
	for _, c := range []struct {
		name        string
		cfg         mesh.Config
		end         func(*actor)
		least, most time.Duration
	}{
		{"a crash", mesh.Config{}, (*actor).Crash, 20 * time.Second, 30 * time.Second},
		{"a goodbye", mesh.Config{}, func(a *actor) { a.Close() }, 0, time.Second},
		{"a crash, with a store", mesh.Config{Store: sharedStore()}, (*actor).Crash, 0, 3 * time.Second},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newBank(t)
			all := s.customers(c.cfg, "ada", "bo")
			all[0].pays("safe", "Share", 5, "box")
			s.Run(time.Second)
			c.end(all[0])
			began, bo := s.Elapsed(), all[1]
			for bo.result(bo.pay("box", "Share", 5, "tin")).Status != mesh.Applied && s.Elapsed() < began+time.Minute {
				continue
			}
			if took := s.Elapsed() - began; took < c.least || took > c.most {
				t.Errorf("it took %v", took)
			}
			s.expectCoins(bo, map[string]int64{"safe": 15, "tin": 5})
		})
	}
}

func TestTheNextHostFinishesWhatAMajorityHadAcceptedAndItsReplyArrives(t *testing.T) {
	s := newBank(t)
	all := s.customers(mesh.Config{}, "ada", "bo", "cy")
	ada, cy := all[0], all[2]
	s.intercept(func(_, to *sim.Peer, m wire.Message) bool {
		_, isVote := m.(*wire.Vote)
		return !isVote || to != ada.machine
	})
	id := cy.pay("safe", "Share", 3, "box")
	s.Run(200 * ms)
	ada.Crash()
	result := cy.result(id)
	if left, _ := entity.As[int](result.Reply); result.Status != mesh.Applied || left != 17 {
		t.Errorf("the result is %+v", result)
	}
	s.expectCoins(cy, map[string]int64{"safe": 17, "box": 3})
}

// The heir has heard nothing of an entry that the other three accepted, and that its sender was told would last.
func TestATakeoverFindsWhatWasConfirmedWithoutIt(t *testing.T) {
	overSeeds(t, func(s *story, _ *rand.Rand) {
		all := s.customers(mesh.Config{}, "ada", "bo", "cy", "di", "ed")
		ada, bo := all[0], all[1]
		s.intercept(func(from, to *sim.Peer, m wire.Message) bool {
			propose, is := m.(*wire.Propose)
			return !is || from != ada.machine || to != bo.machine && len(propose.Entries) > 0
		})
		ada.pays("safe", "Share", 3, "box")
		ada.Crash()
		s.settle()
		s.expectCoins(bo, map[string]int64{"safe": 17, "box": 3})
	}, safes)
}

func TestAHostIsNotDeposedForAStoreThatIsDown(t *testing.T) {
	s, store := newBank(t), sharedStore()
	all := s.customers(mesh.Config{Store: store}, "ada", "bo", "cy")
	bo := all[1]
	store.SetFault(StoreDown)
	if r := bo.result(bo.pay("safe", "Share", 1, "box")); r.Status != mesh.Unknown || all[0].Store() == nil {
		t.Errorf("the result is %+v, and the host's store says %v", r, all[0].Store())
	}
	if r := bo.result(bo.pay("safe", "Share", 1, "tin")); r.Status != mesh.Refused || !strings.Contains(r.Reason, "store is failing") {
		t.Errorf("the next is %+v", r)
	}
	bo.does("gate", "Open", "")
	s.expectHost("hall", all[0], all...)
	store.SetFault(StoreWorks)
	s.Run(5 * time.Second)
	s.settle()
	s.expectCoins(bo, map[string]int64{"safe": 19, "box": 1, "tin": 0})
	if bo.Entity("box").Unconfirmed || all[0].Store() != nil {
		t.Errorf("it isn't confirmed, or the store still says %v", all[0].Store())
	}
}

func TestItemsWaitWhileTheOwnerIsAwayWithTheSave(t *testing.T) {
	s, file := newBank(t, makerOwns), &Store{}
	bo := s.customer("bo", mesh.Config{Owner: "ada"}, hall)
	expectWaiting := func() {
		t.Helper()
		s.Run(10 * time.Second)
		if r := bo.result(bo.pay("safe", "Share", 1, "tin")); r.Status != mesh.Refused || !strings.Contains(r.Reason, "room's save is out of reach") {
			t.Fatalf("the result is %+v", r)
		}
	}
	expectWaiting()
	ada := s.customer("ada", mesh.Config{Store: file}, yard)
	bo.pays("safe", "Share", 5, "box")
	ada.Close()
	expectWaiting()
	bo.Crash()

	ada = s.customer("ada", mesh.Config{Store: file}, hall)
	s.expectCoins(ada, map[string]int64{"safe": 15, "box": 5, "tin": 0})
}

// The owner has shared her Firestore save with nobody.
func TestAGuestWhoMayNotWriteHostsThroughTheOwner(t *testing.T) {
	s, store := newBank(t, makerOwns), sharedStore()
	s.customer("ada", mesh.Config{Store: store}, cellar)
	bo := s.customer("bo", mesh.Config{Store: readOnly{store}}, hall)
	bo.pays("safe", "Share", 5, "box")
	s.expectHost("hall", bo, bo)
}

func TestAStoreThatComesLaterIsGivenAllThatWasConfirmed(t *testing.T) {
	s, file := newBank(t), &Store{}
	bo := s.customers(mesh.Config{}, "bo", "cy")[0]
	bo.pays("safe", "Share", 5, "box")
	s.keeper("keeper", peer.Dedicated, file, cellar)
	s.settle()

	later, ada := visit(t, file, 1, safes)
	later.expectCoins(ada, map[string]int64{"safe": 15, "box": 5})
}

func TestWhoeverQuitsLeavesTheirZonesWithThoseWhoStay(t *testing.T) {
	s := newBank(t)
	ada := s.customers(mesh.Config{}, "ada")[0]
	bo := s.customer("bo", mesh.Config{}, cellar)
	bo.pays("vault", "Remit", 7, bo.OwnEntity().ID)
	s.settle()
	bo.Close()
	s.Run(time.Second)
	ada.pays("vault", "Remit", 1, "box")
	s.expectCoins(ada, map[string]int64{"vault": 37})
}

func TestOutputsAndTimersPassBetweenConfirmedAndOrdinaryEntities(t *testing.T) {
	s, store := newBank(t), sharedStore()
	all := s.customers(mesh.Config{Store: store}, "ada", "bo", "cy")
	bo := all[1]
	store.SetFault(StoreDown)
	bo.does("alarm", "Press", "")
	s.Run(2 * time.Second)
	s.expect("safe", "rung", entity.Int(1), bo)
	s.expect("count", "value", entity.Int(0), bo) // nothing leaves the ledger unconfirmed
	store.SetFault(StoreWorks)
	bo.does("safe", "RingLater", "")
	all[0].Crash()
	s.Run(10 * time.Second)
	s.expect("safe", "rung", entity.Int(2), all[1:]...)
	s.expect("count", "value", entity.Int(2), all[1:]...)
}

func TestASaveFromBeforeAClassWasConfirmedOpensAndIsMigrated(t *testing.T) {
	file := &Store{}
	s, ada := visit(t, file, 0)
	ada.does("chest", "Drop", "")
	s.settle()

	confirm := func(spec *world.Spec, _ *Options) {
		for _, class := range spec.Classes {
			class.Confirmed = true
		}
		spec.Classes[1].Version = 1
		spec.Classes[1].Migrate = func(_ int, saved entity.Attributes) error {
			saved["gold"] = entity.Int(100 * saved["gold"].Int())
			return nil
		}
	}
	for day := 1; day <= 2; day++ {
		s, ada = visit(t, file, day, confirm)
		guest := s.enter("guest", hall)
		s.expect("chest", "dropped", entity.Int(int64(day)), ada, guest)
		gold := int64(0)
		for _, loot := range guest.loot() {
			gold += loot.Int("gold")
		}
		if want := int64(500 + 5*(day-1)); gold != want {
			t.Errorf("on day %d there is %d gold, want %d", day, gold, want)
		}
		guest.does("chest", "Drop", "")
	}
}

func TestAConfirmedEntityKeepsItsStateWhenTheMapMovesIt(t *testing.T) {
	file := &Store{}
	_, ada := visit(t, file, 0, safes)
	ada.pays("safe", "Share", 5, "box")
	ada.pays("vault", "Share", 0, "vault")
	moveBox := func(spec *world.Spec, _ *Options) {
		spec.Entities[slices.IndexFunc(spec.Entities, func(e world.Entity) bool { return e.ID == "box" })].Pos = cellar
	}
	s, ada := visit(t, file, 1, safes, moveBox)
	ada.pays("box", "Share", 2, "vault")
	s.expectCoins(ada, map[string]int64{"safe": 15, "box": 3, "vault": 47})
}

func TestALedgerIsNotPlayedWithoutARecordThatCantBeRead(t *testing.T) {
	file := &Store{}
	later := func(spec *world.Spec, _ *Options) { spec.Classes[len(spec.Classes)-1].Version = 2 }
	_, ada := visit(t, file, 0, safes, later)
	ada.pays("safe", "Share", 5, "box")

	_, ada = visit(t, file, 1, safes)
	if r := ada.result(ada.pay("safe", "Share", 20, "tin")); r.Status == mesh.Applied || !errors.Is(ada.Store(), entity.ErrLaterFormat) {
		t.Errorf("the result is %+v, and the store says %v", r, ada.Store())
	}
	s, ada := visit(t, file, 2, safes, later)
	s.expectCoins(ada, map[string]int64{"safe": 15, "box": 5, "tin": 0})
}

func TestALargeLedgerReachesANewcomerWholeBeforeItIsReady(t *testing.T) {
	s := newBank(t, func(spec *world.Spec, _ *Options) {
		class := spec.Classes[len(spec.Classes)-1]
		class.Attributes["notes"] = entity.Data("")
		class.Inputs["Fill"] = func(tx *entity.Tx) error {
			tx.Spawn(entity.Spawn{Class: "safe", Attributes: entity.Attributes{"notes": entity.Data(strings.Repeat("x", 8000))}})
			return nil
		}
	})
	ada, spawned := s.customers(mesh.Config{}, "ada")[0], 0
	result := ada.result(ada.send("safe", "Fill", ""))
	for ; result.Status == mesh.Applied; spawned++ {
		result = ada.result(ada.send("safe", "Fill", ""))
	}
	if !strings.Contains(result.Reason, "limit of 1048576 bytes") {
		t.Fatalf("after %d the result is %+v", spawned, result)
	}
	bo := s.customer("bo", mesh.Config{}, hall)
	if seen := len(events[mesh.Spawned](bo)); seen != spawned || spawned < 100 {
		t.Errorf("the newcomer has %d of %d", seen, spawned)
	}
	bo.pays("safe", "Share", 0, "safe")
}

func TestAnOrdinaryHandlerCanReplyButNotMakeAGroup(t *testing.T) {
	s := newStory(t, func(spec *world.Spec, _ *Options) {
		spec.Classes[0].Inputs["Ask"] = func(tx *entity.Tx) error {
			tx.Reply(entity.Data(string(tx.Arg())))
			return nil
		}
		spec.Classes[0].Inputs["Join"] = func(tx *entity.Tx) error {
			_, err := tx.With("gate")
			return err
		}
	})
	ada, bo, _ := s.trio()
	for _, a := range []*actor{ada, bo} {
		if r := a.result(a.send("chest", "Ask", "hello")); r.Reply != entity.Data("hello") {
			t.Errorf("%s's result is %+v", a.name, r)
		}
	}
	if r := bo.result(bo.send("chest", "Ask", strings.Repeat("x", entity.MaxReply))); !strings.Contains(r.Reason, "the limit is 256") {
		t.Errorf("a long reply gave %+v", r)
	}
	if r := bo.result(bo.send("chest", "Join", "")); !strings.Contains(r.Reason, "isn't Confirmed") {
		t.Errorf("a group gave %+v", r)
	}
}

func TestAGamesRuleCatchesAHandlerThatMintsCoins(t *testing.T) {
	s := newBank(t, func(spec *world.Spec, _ *Options) {
		spec.Classes[len(spec.Classes)-1].Inputs["Mint"] = func(tx *entity.Tx) error { return addCoins(tx, 3) }
	})
	s.forged = true
	s.customers(mesh.Config{}, "ada")[0].does("box", "Mint", "")
	if err := s.Err(); err == nil || !strings.Contains(err.Error(), `"coin" (+3)`) || s.Audit().Duplicated != 3 {
		t.Errorf("the audit is %+v: %v", s.Audit(), err)
	}
}

func TestAStoreMustSuitTheWorld(t *testing.T) {
	s := newBank(t)
	type plain struct{ entity.Store }
	for reason, cfg := range map[string]mesh.Config{"entity.ConfirmingStore": {Store: plain{&Store{}}}, "OwnStore": {PlayerStore: &Store{}}} {
		cfg.World = s.world
		if _, err := s.Join(cfg, nil); !errors.Is(err, mesh.ErrConfig) || !strings.Contains(err.Error(), reason) {
			t.Errorf("the error is %v, want one about %s", err, reason)
		}
	}
}

// readOnly is a guest's view of a store.
type readOnly struct{ *Store }

func (readOnly) Save(context.Context, entity.Room, []entity.Filed) error { return entity.ErrReadOnly }

func (readOnly) Replace(context.Context, entity.Room, entity.Stamp, []entity.Filed) error {
	return entity.ErrReadOnly
}

func TestPlayersAreToldWhileTheOwnerIsAwayWithTheSave(t *testing.T) {
	s, file := newBank(t), &Store{}
	ada := s.customers(mesh.Config{Store: file}, "ada")[0]
	bo := s.customers(mesh.Config{}, "bo", "cy")[0]
	if ada.Lobby().SaveAway || bo.Lobby().SaveAway || len(events[mesh.LobbyChanged](bo)) > 0 {
		t.Fatal("the save is said to be away while she is there")
	}
	ada.CutSocket()
	s.Run(10 * time.Second)
	if told := events[mesh.LobbyChanged](bo); len(told) > 0 {
		t.Fatal("a cut socket was taken for her leaving")
	}
	ada.Close()
	s.within(4*time.Second, "the save is away", func() bool { return bo.Lobby().SaveAway })
	s.customers(mesh.Config{Store: file}, "ada")
	if told := events[mesh.LobbyChanged](bo); bo.Lobby().SaveAway || len(told) != 2 {
		t.Errorf("once she is back the lobby is %+v, after %d changes", bo.Lobby(), len(told))
	}
	bo.pays("safe", "Share", 1, "box")
}
