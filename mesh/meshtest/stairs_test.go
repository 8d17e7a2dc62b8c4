package meshtest

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// These stories are of what else happens during a change of level.

func TestANewcomerWhoIsFirstOnALevelWaitsForThePartysEntities(t *testing.T) {
	for name, c := range map[string]struct{ latency, loading time.Duration }{
		"the party is further away": {latency: 100 * ms},
		"it is slow to load":        {loading: time.Second},
		"it is very slow":           {loading: 12 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			s, far := newBank(t), levelled
			far.Network = netem.Conditions{Latency: c.latency}
			party := s.customers(far, "ada", "bo", "cy")
			ada := party[0]
			packs := []string{ada.OwnEntity().ID, party[1].OwnEntity().ID, party[2].OwnEntity().ID}
			ada.pays("safe", "Remit", 4, packs...)
			s.settle()
			must(t, ada.NextLevel("22"))
			for _, a := range party {
				a.Stall(c.loading > 0)
			}
			s.After(c.loading, s.Heal)
			s.Run(100 * ms)
			di := s.customer("di", levelled, hall)
			di.pay("safe", "Remit", 5, di.OwnEntity().ID)
			di.send(di.OwnEntity().ID, "Ring", "")
			s.Run(c.loading + 30*time.Second)
			s.expectCoins(ada, map[string]int64{packs[0]: 4, packs[1]: 4, packs[2]: 4, di.OwnEntity().ID: 5})
		})
	}
}

func TestAStragglerWhosePlaceWasTakenWaitsForAnother(t *testing.T) {
	s, cfg := newBank(t), levelled
	cfg.Capacity = 3
	party := s.customers(cfg, "ada", "bo", "cy")
	cy := party[2]
	cy.Stall(true)
	s.descend("22", party[0], party[1])
	s.Run(17 * time.Second)
	di := s.customer("di", cfg, hall)
	cy.Stall(false)
	s.Run(10 * time.Second)
	if !errors.Is(cy.Directory(), mesh.ErrRoomFull) || cy.Err() != nil {
		t.Errorf("cy has the outage %v, and the error %v", cy.Directory(), cy.Err())
	}
	di.Close()
	s.within(time.Minute, "cy to follow", func() bool { return cy.isOn("22") })
	if news := events[mesh.DirectoryChanged](cy); news[len(news)-1].Err != nil {
		t.Errorf("cy was told %v", news)
	}
}

func TestAnOutageEndsOnTheNextLevel(t *testing.T) {
	s := newBank(t)
	party := s.customers(levelled, "ada", "bo", "cy")
	cy := party[2]
	cy.Unplug(true)
	s.within(2*time.Minute, "the outage", func() bool { return cy.Directory() != nil })
	s.descend("22", party[0], party[1])
	cy.Unplug(false)
	s.within(time.Minute, "cy to follow", func() bool { return cy.isOn("22") })
	if news := events[mesh.DirectoryChanged](cy); news[len(news)-1].Err != nil {
		t.Errorf("cy was told %v", news)
	}
}

func TestAFullStartDoesNotEndTheSessionOfOneOfTheParty(t *testing.T) {
	s, cfg := newBank(t), levelled
	cfg.Generate = levelsOf(func(spec *world.Spec, _ *Options) { spec.Zones[0].Capacity = 2 })
	ada, bo := s.customer("ada", cfg, hall), s.customer("bo", cfg, hall)
	cy := s.customer("cy", cfg, cellar)
	s.settle()
	cy.Stall(true)
	s.descend("22", ada, bo)
	cy.body = bot.New(hall)
	cy.Stall(false)
	s.within(time.Minute, "cy to be told", func() bool { return events[mesh.ZoneFull](cy) != nil })
	cy.body = bot.New(cellar)
	s.within(time.Minute, "cy to be ready elsewhere", func() bool { return len(events[mesh.Ready](cy)) == 2 })
}

func TestALevelThatThePlayersEntitiesDoNotFitIsRefused(t *testing.T) {
	s, cfg := newBank(t), levelled
	otherKind := func(spec *world.Spec, _ *Options) {
		spec.Classes[len(spec.Classes)-1].Attributes["rung"] = entity.Bool(false)
	}
	cfg.Generate = func(setup string) (*world.World, error) {
		if setup == "22" {
			return levelsOf(otherKind)(setup)
		}
		return levelled.Generate(setup)
	}
	ada := s.customers(cfg, "ada")[0]
	ada.does(ada.OwnEntity().ID, "Ring", "")
	if err := ada.NextLevel("22"); !errors.Is(err, mesh.ErrConfig) {
		t.Errorf("it gives %v", err)
	}
	s.descend("333", ada)
}

func TestAQuickMatchMakesARoomOnlyOnItsOwnSetup(t *testing.T) {
	s, cfg := newBank(t), levelled
	cfg.QuickMatch, cfg.Capacity = true, 2
	ada, bo := s.customer("ada", cfg, hall), s.customer("bo", cfg, hall)
	s.descend("22", ada, bo)
	cfg.Setup = "mine"
	if cy := s.customer("cy", cfg, hall); cy.Room() == ada.Room() || cy.Lobby().Setup != "mine" {
		t.Errorf("cy is in %s, on %q", cy.Room(), cy.Lobby().Setup)
	}
}

func TestTwoLevelsWithOneNumberBecomeOne(t *testing.T) {
	s := newBank(t)
	party := s.customers(levelled, "ada", "bo", "cy")
	ada, bo, cy := party[0], party[1], party[2]
	ada.Unplug(true)
	s.within(time.Minute, "bo to lead", bo.Leads)
	s.descend("22", bo, cy)
	s.StopSignaler()
	bo.Pause()
	cy.Pause()
	s.Run(time.Second)
	s.StartSignaler()
	ada.Unplug(false)
	s.within(time.Minute, "ada to restore the room", func() bool {
		_, err := s.FindRoom(mesh.Config{Room: "test"})
		return err == nil
	})
	s.Run(200 * ms)
	s.descend("333", ada)
	bo.Resume()
	cy.Resume()
	s.within(time.Minute, "the others to follow", func() bool { return bo.isOn("333") && cy.isOn("333") })
}

func TestAnOrderDuringTheChangeIsCarriedOut(t *testing.T) {
	s := newBank(t)
	party := s.customers(levelled, "ada", "bo", "cy")
	ada := party[0]
	must(t, ada.NextLevel("22"))
	ada.Stall(true)
	s.Run(100 * ms)
	must(t, ada.Ban(party[2].Self(), ""))
	ada.Stall(false)
	s.within(time.Minute, "the ban", func() bool { return len(ada.Lobby().Bans) == 1 })
}

func TestAskingInEveryFrameBuildsOneWorld(t *testing.T) {
	s, cfg := newBank(t), levelled
	built := 0
	cfg.Generate = func(setup string) (*world.World, error) {
		built++
		return levelled.Generate(setup)
	}
	ada := s.customers(cfg, "ada")[0]
	s.StopSignaler()
	built = 0
	ada.each = func() { must(t, ada.NextLevel(fmt.Sprint(s.Elapsed()))) }
	s.Run(2 * time.Second)
	if built != 1 {
		t.Errorf("it built %d", built)
	}
}

func TestARoomsNameLeavesSpaceForItsLevels(t *testing.T) {
	s, cfg := newBank(t), levelled
	cfg.Room = strings.Repeat("r", 47)
	ada := s.customers(cfg, "ada")[0]
	ada.pays("safe", "Remit", 4, ada.OwnEntity().ID)
	s.settle()
	ada.pays(ada.OwnEntity().ID, "Remit", 2, "box")
	cfg.Room += "r"
	if _, err := s.Join(cfg, nil); !errors.Is(err, mesh.ErrConfig) {
		t.Errorf("a longer name gives %v", err)
	}
}
