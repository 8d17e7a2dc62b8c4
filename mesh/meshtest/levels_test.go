package meshtest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// levelsOf returns a generator of the bank's world. Each letter of a set-up adds a zone, so the players' has another index on each level.
func levelsOf(edits ...func(*world.Spec, *Options)) func(string) (*world.World, error) {
	return func(setup string) (*world.World, error) {
		if setup == "broken" {
			return nil, errors.New("no such level")
		}
		spec := storySpec()
		for _, edit := range append([]func(*world.Spec, *Options){safes}, edits...) {
			edit(&spec, nil)
		}
		for i := range setup {
			spec.Zones = append(spec.Zones, world.Zone{Name: fmt.Sprint("a", i), Area: zone.Rect(1000*float64(i+1), 0, 10, 10)})
		}
		spec.Spawns = append(spec.Spawns[:0:0], hall)
		return world.New(spec)
	}
}

var levelled = mesh.Config{Setup: "1", Generate: levelsOf()}

func (a *actor) isOn(setup string) bool {
	return a.Running() && a.Lobby().Setup == setup && a.Synced("hall") && a.OwnEntity().Synced
}

// descend has a leader take some others to a level.
func (s *story) descend(setup string, leader *actor, others ...*actor) {
	s.t.Helper()
	must(s.t, leader.NextLevel(setup))
	for _, a := range append(others, leader) {
		s.within(time.Minute, a.name+" to be on "+setup, func() bool { return a.isOn(setup) })
	}
}

func TestTheLeaderTakesThePartyToTheNextLevel(t *testing.T) {
	for name, cfg := range map[string]func(*mesh.Config){
		"with no store":       func(*mesh.Config) {},
		"with a shared store": func(c *mesh.Config) { c.Store = sharedStore() },
		"with their own":      func(c *mesh.Config) { c.Generate, c.PlayerStore = levelsOf(ownStores), &Store{} },
	} {
		t.Run(name, func(t *testing.T) {
			s, config := newBank(t), levelled
			cfg(&config)
			party := s.customers(config, "ada", "bo", "cy")
			ada, bo, cy := party[0], party[1], party[2]
			bo.pays("safe", "Remit", 7, bo.OwnEntity().ID)
			bo.does("gate", "Open", "")
			must(t, ada.SetLeader(cy.Self()))
			must(t, bo.SetProfile("blue"))
			s.settle()
			if err := ada.NextLevel("22"); !errors.Is(err, mesh.ErrNotLeader) {
				t.Errorf("a former leader gets %v", err)
			}

			before, id, began := bo.Now(), bo.Self().ID, s.Elapsed()
			bo.each = func() {
				if now := bo.Now(); now.Before(before) || bo.Err() != nil || bo.Room() != "TEST" {
					t.Errorf("bo is in %q at %v, after %v: %v", bo.Room(), now, before, bo.Err())
				}
				before = bo.Now()
			}
			s.descend("22", cy, ada, bo)
			if took := s.Elapsed() - began; took > 1500*ms {
				t.Errorf("it took %v", took)
			}
			s.settle()
			s.expect("gate", "open", no, party...)
			s.expectCoins(bo, map[string]int64{bo.OwnEntity().ID: 7, "safe": 20})
			shown, _ := ada.Player(id)
			if !cy.Leads() || ada.Lobby().Leader.Name != "cy" || shown.Profile != "blue" || ada.World().Index("a1") == zone.None {
				t.Errorf("%q leads, and ada sees %+v", ada.Lobby().Leader.Name, shown)
			}
			if changes := events[mesh.LevelChanged](bo); len(changes) != 1 || changes[0].Setup != "22" || len(events[mesh.Ready](bo)) != 2 {
				t.Errorf("bo was told of %v, and was ready %d times", changes, len(events[mesh.Ready](bo)))
			}
			bo.pays(bo.OwnEntity().ID, "Remit", 2, "box")
			s.settle()
			s.expectCoins(bo, map[string]int64{bo.OwnEntity().ID: 5, "box": 2})
		})
	}
}

func TestAJoinerIsToldTheLevelOnlyIfItMayEnter(t *testing.T) {
	s, cfg := newBank(t), levelled
	cfg.Password = "sesame"
	party := s.customers(cfg, "ada", "bo")
	ada := party[0]
	must(t, ada.Ban(party[1].Self(), ""))
	s.descend("22", ada)
	s.descend("333", ada)

	var built []string
	late := mesh.Config{JoinOnly: true, Password: "sesame", Generate: func(setup string) (*world.World, error) {
		built = append(built, setup)
		return levelled.Generate(setup)
	}}
	if cy := s.customer("cy", late, hall); !cy.isOn("333") || len(built) != 1 || events[mesh.LevelChanged](cy) != nil {
		t.Errorf("cy built %q, and is on %q", built, cy.Lobby().Setup)
	}
	if di := s.customer("di", cfg, hall); !di.isOn("333") {
		t.Errorf("di, who would have made the room, is on %q", di.Lobby().Setup)
	}
	if room, err := s.FindRoom(mesh.Config{Room: "test", Password: "sesame"}); err != nil || room.Setup != "333" {
		t.Errorf("it is found as %+v: %v", room, err)
	}
	for name, c := range map[string]struct {
		cfg  mesh.Config
		want error
	}{
		"bo":       {late, mesh.ErrBanned},
		"stranger": {mesh.Config{JoinOnly: true, Generate: late.Generate}, mesh.ErrWrongPassword},
		"outdated": {mesh.Config{JoinOnly: true, Password: "sesame", Version: "0", Generate: late.Generate}, mesh.ErrVersionMismatch},
		"fixed":    {mesh.Config{Password: "sesame", World: ada.World()}, mesh.ErrWorldMismatch},
		"fickle":   {mesh.Config{Password: "sesame", Generate: func(string) (*world.World, error) { return s.world, nil }}, mesh.ErrWorldMismatch},
		"failing":  {mesh.Config{JoinOnly: true, Password: "sesame", Generate: func(string) (*world.World, error) { return nil, nil }}, mesh.ErrConfig},
	} {
		a := s.arrive(Account{Player: name}, c.cfg, hall)
		s.Run(2 * time.Second)
		if failures := events[mesh.Failed](a); len(failures) != 1 || !errors.Is(failures[0].Err, c.want) || len(built) != 1 {
			t.Errorf("%s got %v, and %q have been built", name, failures, built)
		}
	}
}

func TestALevelThatCannotBeBuiltIsRefusedAtOnce(t *testing.T) {
	s := newBank(t)
	cfg := levelled
	cfg.Generate = func(setup string) (*world.World, error) {
		if setup == "other players" {
			return levelsOf(ownStores)(setup)
		}
		return levelled.Generate(setup)
	}
	ada := s.customer("ada", cfg, hall)
	for setup, says := range map[string]string{"broken": "no such level", "other players": "the same Players", strings.Repeat("x", 1025): "the limit is 1024"} {
		if err := ada.NextLevel(setup); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%.20q gives %v", setup, err)
		}
	}
	s.settle()
	if !ada.isOn("1") {
		t.Errorf("she is on %q", ada.Lobby().Setup)
	}
}

func TestAStragglerConfirmsNothingAloneAndThenFollows(t *testing.T) {
	s := newBank(t)
	party := s.customers(levelled, "ada", "bo", "cy")
	ada, bo, cy := party[0], party[1], party[2]
	ada.pays("safe", "Remit", 7, ada.OwnEntity().ID)
	must(t, ada.SetLeader(bo.Self()))
	s.settle()

	// She hosts. Her links work, and she hears nothing more from the signaler.
	ada.machine.SilenceSocket()
	s.descend("22", bo, cy)
	if r := ada.result(ada.pay(ada.OwnEntity().ID, "Share", 3, bo.OwnEntity().ID)); r.Status == mesh.Applied && ada.Lobby().Setup == "1" {
		t.Error("she has given coins away on the level that the others have left")
	}
	s.within(2*time.Minute, "ada to follow", func() bool { return ada.isOn("22") })
	s.settle()
	s.expectCoins(cy, map[string]int64{ada.OwnEntity().ID: 7, bo.OwnEntity().ID: 0})
}

func TestTheFirstToArriveWaitsForWhatTheOthersConfirmedLast(t *testing.T) {
	s := newBank(t)
	party := s.customers(levelled, "ada", "bo", "cy")
	ada, bo, cy := party[0], party[1], party[2]
	ada.pays("safe", "Remit", 7, ada.OwnEntity().ID, cy.OwnEntity().ID)
	s.settle()
	s.Partition(machines(cy), machines(ada, bo))
	ada.pays(ada.OwnEntity().ID, "Share", 7, bo.OwnEntity().ID)

	must(t, ada.NextLevel("22"))
	ada.Stall(true)
	bo.Stall(true)
	s.within(time.Minute, "cy to arrive", func() bool { return cy.isOn("22") })
	early := cy.pay(cy.OwnEntity().ID, "Share", 1, ada.OwnEntity().ID)
	s.Run(3 * time.Second)
	if cy.hasResult(early) {
		t.Errorf("alone, and a change behind, cy was told %+v", cy.result(early))
	}
	s.Heal()
	s.settle()
	s.expectCoins(cy, map[string]int64{bo.OwnEntity().ID: 7})
}

func TestASignalerThatRestartsOnTheStairsGetsTheRoomBack(t *testing.T) {
	for n := range 6 {
		s, cfg := newBank(t, seed(n)), levelled
		cfg.Password = "sesame"
		party := s.customers(cfg, "ada", "bo", "cy", "di")
		ada, bo, cy := party[0], party[1], party[2]
		must(t, ada.Ban(party[3].Self(), ""))
		s.settle()
		cy.Pause()
		cy.CutSocket()
		must(t, ada.NextLevel("22"))
		s.within(time.Minute, "the change", func() bool { return events[mesh.LevelChanged](bo) != nil })
		s.StopSignaler()
		s.Run(3 * time.Second)
		s.StartSignaler()
		cy.Resume() // she may be the first back, with the old level
		s.within(2*time.Minute, "everyone to arrive", func() bool { return ada.isOn("22") && bo.isOn("22") && cy.isOn("22") })
		s.settle()
		if !ada.Leads() || len(cy.Lobby().Bans) != 1 || !ada.sees(cy) {
			t.Errorf("seed %d: the lobby is %+v", n, cy.Lobby())
		}
	}
}

func TestALevelIsSavedByItsSetUp(t *testing.T) {
	s, cfg := newBank(t), levelled
	cfg.Store = sharedStore()
	ada := s.customer("ada", cfg, hall)
	ada.pays("safe", "Remit", 7, ada.OwnEntity().ID)
	s.settle()
	ada.does("gate", "Open", "") // and is not yet saved
	s.descend("22", ada)
	s.expect("gate", "open", no, ada)
	s.descend("1", ada)
	s.settle()
	s.expect("gate", "open", yes, ada)
	s.expectCoins(ada, map[string]int64{ada.OwnEntity().ID: 7, "safe": 13})
}

func TestAQuickMatchJoinsAPartyOnAnyLevel(t *testing.T) {
	s, cfg := newBank(t), levelled
	cfg.QuickMatch = true
	ada := s.customer("ada", cfg, hall)
	s.descend("22", ada)
	cfg.Setup = "another seed"
	if bo := s.customer("bo", cfg, hall); bo.Room() != ada.Room() || !bo.isOn("22") {
		t.Errorf("bo is in %s on %q, and ada in %s", bo.Room(), bo.Lobby().Setup, ada.Room())
	}
}

// Coins pass between packs without a pause, through changes of level and a crash.
func TestNoCoinIsDoubledOrLostOnTheWayDown(t *testing.T) {
	longRun(t)
	for n := range 6 {
		s := newBank(t, seed(n), network(netem.Cellular()))
		party := s.customers(levelled, "ada", "bo", "cy", "di", "ed")
		var packs []string
		for _, a := range party {
			packs = append(packs, a.OwnEntity().ID)
		}
		party[0].pays("safe", "Remit", 4, packs...)
		s.settle()
		random := rand.New(rand.NewPCG(uint64(n), 0))
		for _, a := range party {
			a.each = func() {
				if a.OwnEntity().Synced && !a.Pending(a.OwnEntity().ID) {
					a.pay(a.OwnEntity().ID, "Share", 1, packs[random.IntN(len(packs))])
				}
			}
		}
		for depth := 2; depth <= 4; depth++ {
			s.Run(time.Duration(random.IntN(1500)) * ms)
			if depth == 3 {
				s.After(time.Duration(random.IntN(400))*ms, party[4].Crash)
			}
			s.descend(strings.Repeat("x", depth), party[0])
		}
		for _, a := range party {
			a.each = nil
		}
		s.settle()
		var sum int64
		for _, id := range packs {
			sum += party[1].Entity(id).Int("coins")
		}
		if sum != 20 || party[1].Entity(entity.OfPlayer("ada")).Unconfirmed {
			t.Errorf("seed %d: the packs have %d coins", n, sum)
		}
	}
}
