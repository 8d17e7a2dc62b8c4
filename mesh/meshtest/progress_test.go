package meshtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// overSeeds tells a story on Wi-Fi with twenty seeds.
func overSeeds(t *testing.T, tell func(s *story, random *rand.Rand), edits ...func(*world.Spec, *Options)) {
	t.Helper()
	seeds := 20
	if testing.Short() {
		seeds = 2
	}
	for n := range seeds {
		t.Run(fmt.Sprint("seed ", n), func(t *testing.T) {
			s := newStory(t, slices.Concat([]func(*world.Spec, *Options){seed(n), network(netem.WiFi())}, edits)...)
			tell(s, rand.New(rand.NewPCG(uint64(n), 1)))
		})
	}
}

func upTo(d time.Duration, random *rand.Rand) time.Duration {
	return time.Duration(random.Int64N(int64(d)))
}

func (a *actor) value(id string) int64 { return a.Entity(id).Int("value") }

func (s *story) expectAtLeast(id string, least int64, actors ...*actor) {
	s.t.Helper()
	for _, a := range actors {
		if got := a.value(id); got < least || got != actors[0].value(id) {
			s.t.Errorf("%s shows %s at %d, want %d or more, and the same for all", a.name, id, got, least)
		}
	}
}

func (s *story) quartet() []*actor {
	ada, bo, cy := s.trio()
	return []*actor{ada, bo, cy, s.enter("di", hall)}
}

// splitOff returns one of the actors, who may be the host, and the others.
func splitOff(all []*actor, random *rand.Rand) (one *actor, rest []*actor) {
	i := random.IntN(len(all))
	return all[i], slices.Delete(slices.Clone(all), i, i+1)
}

func TestAPlayerWhoWasCutOffUndoesNobody(t *testing.T) {
	overSeeds(t, func(s *story, random *rand.Rand) {
		all := s.quartet()
		all[0].does("count", "Set", "5")
		s.settle()
		loner, rest := splitOff(all, random)
		loner.Unplug(true)
		for i := range 100 {
			rest[i%3].does("count", "Add", "1")
		}
		loner.does("count", "Add", "1")
		s.Run(upTo(30*time.Second, random))
		loner.Unplug(false)
		s.settle()
		s.expectAtLeast("count", 105, all...)
	})
}

// A record takes no input behind its sender's newest, so a new one could shut the replays out.
func TestAPlayerWhoPlaysOnThroughAnOutageLosesNoInput(t *testing.T) {
	overSeeds(t, func(s *story, random *rand.Rand) {
		all := s.quartet()
		s.settle()
		loner, _ := splitOff(all, random)
		s.After(time.Second, func() { loner.Unplug(true) })
		s.After(4*time.Second+upTo(3*time.Second, random), func() { loner.Unplug(false) })
		const rounds = 300
		for range rounds {
			for _, a := range all {
				a.send("count", "Add", "1")
			}
			s.Run(40 * ms)
		}
		s.settle()
		s.expect("count", "value", entity.Int(int64(rounds*len(all))), all...)
	})
}

func TestAnIdlePlayersTimersAndDeparturesUndoNobody(t *testing.T) {
	overSeeds(t, func(s *story, random *rand.Rand) {
		all := s.quartet()
		loner, rest := splitOff(all, random)
		rest[0].does("bench", "Sit", "")
		rest[0].does("plate", "Enter", "")
		rest[1].does("chest", "Fuse", "")
		s.Run(200 * ms)
		loner.Unplug(true)
		for range 5 {
			rest[1].does("chest", "Drop", "")
		}
		rest[1].does("plate", "Enter", "")
		s.Run(12 * time.Second)
		loner.Unplug(false)
		s.settle()
		s.expect("chest", "dropped", entity.Int(6), all...)
		s.expect("plate", "inside", entity.Int(2), all...)
		s.expect("bench", "sitter", entity.Text(rest[0].Self().ID.String()), all...)
	})
}

func TestACutSocketHidesNobodysProgress(t *testing.T) {
	for name, hide := range map[string]func(s *story, ada *actor){
		"cut socket": func(_ *story, ada *actor) { ada.CutSocket() },
		"restart": func(s *story, _ *actor) {
			s.StopSignaler()
			s.StartSignaler()
		},
	} {
		t.Run(name, func(t *testing.T) {
			overSeeds(t, func(s *story, random *rand.Rand) {
				ada, bo := s.enter("ada", cellar), s.enter("bo", hall)
				ada.does("barrels", "Set", "500")
				s.Run(2 * entity.InputLife) // or the input would run again, and hide a loss
				hide(s, ada)
				s.Run(upTo(50*ms, random))
				bo.body.Warp(cellar)
				bo.does("barrels", "Add", "1")
				s.settle()
				s.expectAtLeast("barrels", 500, ada, bo)
			})
		})
	}
}

func TestAnHeirWhoEnteredDuringAnOutageTakesOverAsFastAsAny(t *testing.T) {
	overSeeds(t, func(s *story, _ *rand.Rand) {
		ada, bo := s.enter("ada", hallDoor), s.enter("bo", yard)
		s.StopSignaler()
		bo.body.Warp(hall)
		s.Run(6 * time.Second)
		ada.Crash()
		bo.send("gate", "Open", "")
		s.within(1200*ms, "the input's effect", func() bool { return bo.Entity("gate").Bool("open") })
	})
}

func TestAHostThatAnswersNothingIsReplaced(t *testing.T) {
	longRun(t)
	for _, members := range []int{2, 3, 6} {
		t.Run(fmt.Sprint(members, " members"), func(t *testing.T) {
			overSeeds(t, func(s *story, _ *rand.Rand) {
				eve := s.enter("eve", hall)
				var sender *actor
				for i := range members - 1 {
					sender = s.enter(fmt.Sprint("p", i), hall)
				}
				s.forged = true
				s.intercept(func(_, to *sim.Peer, m wire.Message) bool {
					_, isPresence := m.(*wire.Presence)
					return to != eve.machine || isPresence
				})
				sender.send("count", "Add", "")
				s.within(5*time.Second, "the input's effect", func() bool { return sender.value("count") == 1 })
				for range 60 {
					sender.does("count", "Add", "")
					s.Run(time.Second)
				}
			})
		})
	}
}

func TestANewcomerCantClaimToBeSenior(t *testing.T) {
	s := newStory(t)
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	eve := s.enter("eve", hall)
	s.forged = true
	s.intercept(func(from, _ *sim.Peer, m wire.Message) bool {
		if m, is := m.(*wire.Presence); is && from == eve.machine {
			m.Zones[0].Seniority = 1
		}
		return true
	})
	eve.SetHosting(false)
	s.Run(3 * time.Second)
	s.expectHost("hall", ada, ada, bo)
}

func TestHoldersWithNothingDontHideTheOneWithTheState(t *testing.T) {
	overSeeds(t, func(s *story, _ *rand.Rand) {
		ada := s.enter("ada", cellar)
		ada.does("barrels", "Set", "500")
		ada.body.Warp(yard)
		s.Run(10 * time.Second)
		// Three pass through who can't reach her, and leave caches that are newer.
		for i := range 3 {
			passer := s.arrive(Account{}, mesh.Config{Name: fmt.Sprint("p", i)}, cellar)
			s.Cut(ada.Peer, passer.Peer)
			s.within(time.Minute, "being ready", func() bool { return passer.Synced("cellar") })
			passer.does("hatch", "Unlock", "")
			passer.body.Warp(hall)
			s.Run(10 * time.Second)
		}
		bo := s.arrive(Account{}, mesh.Config{Name: "bo"}, cellar)
		s.within(20*time.Second, "the state", func() bool { return bo.value("barrels") == 500 })
	})
}

func TestTwoContentsUnderOneStampConverge(t *testing.T) {
	for _, hosted := range []bool{true, false} {
		s := newStory(t)
		ada, bo, cy := s.trio()
		s.forged = true
		s.intercept(func(_, to *sim.Peer, m wire.Message) bool {
			if records := recordsIn(m); len(records) > 0 && to == cy.machine {
				records[0].Attributes[0].Value = entity.Int(8)
			}
			return true
		})
		ada.does("count", "Set", "7")
		for _, a := range []*actor{ada, bo, cy} {
			a.SetHosting(hosted)
		}
		s.Run(100 * ms)
		s.net.Tamper = nil
		s.Run(10 * time.Second)
		s.expect("count", "value", entity.Int(ada.value("count")), bo, cy)
	}
}

func TestAnOutputFindsAnEntityThatWasSpawnedInAnotherZone(t *testing.T) {
	s := newStory(t, func(spec *world.Spec, _ *Options) {
		spec.Classes = append(spec.Classes, &entity.Class{Name: "wand", Inputs: map[string]entity.Handler{
			"Zap": func(tx *entity.Tx) error {
				tx.Send(string(tx.Arg()), "Take", nil)
				return nil
			},
		}})
		spec.Entities = append(spec.Entities, world.Entity{ID: "wand", Class: "wand", Pos: cellar})
	})
	ada, bo := s.enter("ada", hall), s.enter("bo", cellar)
	ada.does("chest", "Drop", "")
	bo.does("wand", "Zap", ada.loot()[0].ID)
	s.within(2*time.Second, "the loot's going", func() bool { return len(ada.loot()) == 0 })
}
