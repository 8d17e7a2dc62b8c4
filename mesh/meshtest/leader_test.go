package meshtest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

func makerOwns(_ *world.Spec, o *Options) { o.MakerOwns = true }

// knock has a player of that name try to join, and waits for the answer.
func (s *story) knock(name string, cfg mesh.Config, at motion.Vec) *actor {
	s.t.Helper()
	cfg.Name = name
	a := s.arrive(Account{Player: name}, cfg, at)
	s.within(time.Minute, name+"'s answer", func() bool { return len(events[mesh.Ready](a))+len(events[mesh.Failed](a)) > 0 })
	return a
}

// player is knock for one who must get in.
func (s *story) player(name string, at motion.Vec) *actor {
	s.t.Helper()
	a := s.knock(name, mesh.Config{}, at)
	must(s.t, a.Err())
	s.Run(time.Second)
	return a
}

func (s *story) expectRefusal(name string, cfg mesh.Config, want error) {
	s.t.Helper()
	if err := s.knock(name, cfg, hall).Err(); !errors.Is(err, want) {
		s.t.Errorf("%s is met with %v, want %v", name, err, want)
	}
}

func (s *story) awaitLeader(limit time.Duration, want *actor, actors ...*actor) {
	s.t.Helper()
	s.within(limit, want.name+" leading", func() bool {
		return !slices.ContainsFunc(actors, func(a *actor) bool { return a.Lobby().Leader != want.Self() })
	})
}

func (a *actor) isLinkedTo(other *actor) bool {
	return slices.ContainsFunc(a.Stats().Links, func(l stats.Link) bool { return l.Peer.ID == other.Self().ID })
}

func (a *actor) awaitFailedOrder(saying string) error {
	a.story.t.Helper()
	before := len(events[mesh.OrderFailed](a))
	a.story.within(11*time.Second, "the order's failure", func() bool { return len(events[mesh.OrderFailed](a)) > before })
	err := events[mesh.OrderFailed](a)[before].Err
	if !strings.Contains(err.Error(), saying) {
		a.story.t.Errorf("the order fails with %q, which doesn't say %q", err, saying)
	}
	return err
}

func TestEveryoneKnowsTheLeaderAndTheLeaderKnowsEveryone(t *testing.T) {
	s := newStory(t, makerOwns)
	ada, bo, cy := s.player("ada", hall), s.player("bo", hall), s.player("cy", cellar)
	for _, a := range []*actor{ada, bo, cy} {
		if got := events[mesh.LeaderChanged](a); len(got) != 1 || got[0].Leader != ada.Self() || a.Leads() != (a == ada) {
			t.Errorf("%s is told %+v", a.name, got)
		}
	}
	if got := slices.Collect(ada.Roster()); !slices.Equal(got, []peer.Info{bo.Self(), cy.Self()}) {
		t.Errorf("ada knows %+v", got)
	}
	if got := slices.Collect(cy.Roster()); !slices.Equal(got, []peer.Info{ada.Self()}) {
		t.Errorf("cy, alone in the cellar, knows %+v", got)
	}
}

func TestAGuestsKickDoesNothing(t *testing.T) {
	s := newStory(t, makerOwns)
	ada, bo, cy := s.player("ada", hall), s.player("bo", hall), s.player("cy", hall)
	if err := bo.Kick(cy.Self(), ""); !errors.Is(err, mesh.ErrNotLeader) {
		t.Errorf("bo's kick: %v", err)
	}
	// A changed client asks the signaler all the same, and tells its peers what it likes.
	bo.machine.Signal(&signaling.Message{Order: &signaling.Order{Verb: signaling.Ban, Player: "cy"}})
	var room lobby.Room
	bo.machine.Session.Peek(func(n *node.Node) { room = lobby.RoomOf(n.State().Signaler.Claims) })
	ban := lobby.Notice{At: s.Now().UnixMilli(), Player: "cy", Verdict: lobby.Banned}
	elsewhere := room
	elsewhere.Born++
	for _, forged := range []*lobby.Signed{ban.Sign(ticket.NewIssuer("bo's own"), room), ban.Sign(ticket.NewIssuer("simulated"), elsewhere)} {
		bo.inject(ada, control(&wire.Notice{Signed: *forged}))
		bo.machine.Signal(&signaling.Message{Notice: forged})
	}
	s.Run(5 * time.Second)
	if !cy.Running() || !ada.sees(cy) || len(ada.Lobby().Bans) > 0 {
		t.Errorf("cy is at %v, and the bans are %v", cy.Err(), ada.Lobby().Bans)
	}
}

func TestAKickClearsEveryScreenAndThePlayerMayComeBack(t *testing.T) {
	overSeeds(t, func(s *story, _ *rand.Rand) {
		s.SetNetwork(netem.Cellular())
		ada, eve, bo := s.player("ada", cellar), s.player("eve", hall), s.player("bo", hall)
		window := s.player("eve", hall)
		s.settle()
		eve.does("count", "Add", "5")
		s.settle()
		must(s.t, ada.Kick(eve.Self(), "stop ringing the bell"))
		s.within(3*time.Second, "eve being gone", func() bool {
			return len(events[mesh.PlayerLeft](bo)) == 2 && len(events[mesh.Removed](eve))+len(events[mesh.Removed](window)) == 2
		})
		if got := events[mesh.Removed](eve)[0]; got != (mesh.Removed{Reason: mesh.Kicked, Message: "stop ringing the bell"}) || !errors.Is(eve.Err(), mesh.ErrKicked) {
			s.t.Errorf("eve is told %+v, and is at %v", got, eve.Err())
		}
		for _, left := range events[mesh.PlayerLeft](bo) {
			if left.Reason != mesh.Kicked {
				s.t.Errorf("bo is told that eve has %s", left.Reason)
			}
		}
		s.within(3*time.Second, "bo hosting firmly", func() bool { return bo.Hosts("hall") && bo.Standing("hall") == mesh.Firm })
		back := s.player("eve", hall)
		s.settle()
		s.expectAtLeast("count", 5, bo, back)
		if !bo.sees(back) {
			s.t.Error("bo doesn't see her again")
		}
	}, makerOwns)
}

func TestABanHoldsForThePlayerUntilItIsLifted(t *testing.T) {
	s := newStory(t, makerOwns)
	ada, eve := s.player("ada", hall), s.player("eve", hall)
	pest := eve.Self()
	eve.Close()
	must(t, ada.Ban(pest, "spam"))
	must(t, ada.Kick(pest, "which lifts no ban"))
	s.Run(time.Second)
	s.expectRefusal("eve", mesh.Config{}, mesh.ErrBanned)
	if got := s.player("bo", hall).Lobby().Bans; !slices.Equal(got, []mesh.Ban{{Player: "eve", Name: "eve", Message: "spam"}}) {
		t.Errorf("a newcomer holds %+v", got)
	}
	must(t, ada.Unban(ada.Lobby().Bans[0]))
	s.Run(time.Second)
	back := s.player("eve", hall)
	if !ada.sees(back) || len(ada.Lobby().Bans) != 0 || len(events[mesh.LobbyChanged](ada)) != 2 {
		t.Errorf("the bans are %v, after %d changes", ada.Lobby().Bans, len(events[mesh.LobbyChanged](ada)))
	}
}

// Her accomplice ignores notices too, like a peer of the first release, and so will carry and introduce her.
func TestABannedClientThatIgnoresTheNoticeGetsNoLink(t *testing.T) {
	overSeeds(t, func(s *story, random *rand.Rand) {
		ada, bo, cy := s.player("ada", hall), s.player("bo", hall), s.player("cy", cellar)
		eve, accomplice := s.player("eve", hall), s.player("accomplice", hall)
		eve.machine.IgnoresNotices, accomplice.machine.IgnoresNotices = true, true
		if random.IntN(2) == 0 {
			s.Cut(eve.Peer, bo.Peer) // so that theirs is a tunnel
			s.Run(20 * time.Second)
		}
		must(s.t, ada.Ban(eve.Self(), ""))
		// In a tunnel the notice does reach her, so she takes it to be about someone else.
		eve.machine.Session.Peek(func(n *node.Node) { n.State().Self.Player = "someone else" })
		s.within(3*time.Second, "eve being gone", func() bool { return !ada.sees(eve) && !bo.sees(eve) })
		late := s.player("late", hall)
		honest := []*actor{ada, bo, cy, late}
		for _, a := range honest {
			a.each = func() {
				if a.isLinkedTo(eve) {
					s.t.Fatalf("%s has a link to eve", a.name)
				}
			}
		}
		s.Run(20 * time.Second)
		s.StopSignaler()
		cy.body.Warp(hall)
		s.Run(40 * time.Second)
		s.StartSignaler()
		s.Run(30 * time.Second)
		if refused := ada.Stats().Drops.Of(stats.Forged); refused == 0 || !eve.sees(accomplice) {
			s.t.Errorf("she can't have been trying: ada has refused her %d times", refused)
		}
		if len(late.Lobby().Bans) != 1 || !errors.Is(errors.Join(eve.Err(), eve.Directory()), mesh.ErrBanned) {
			s.t.Errorf("after a restart the bans are %v, and eve's signaler says %v", late.Lobby().Bans, eve.Directory())
		}
	}, makerOwns)
}

func TestPeersPassABanOnWhileTheSignalerIsDown(t *testing.T) {
	overSeeds(t, func(s *story, _ *rand.Rand) {
		ada, bo, eve := s.player("ada", hall), s.player("bo", hall), s.player("eve", hall)
		eve.machine.IgnoresNotices = true // so bo can hear of it from nobody but ada
		bo.Unplug(true)
		bo.CutSocket()
		must(s.t, ada.Ban(eve.Self(), "spam"))
		s.Run(500 * ms)
		s.StopSignaler()
		bo.Unplug(false)
		s.within(5*time.Second, "word getting round", func() bool { return len(bo.Lobby().Bans) == 1 && !bo.isLinkedTo(eve) })
	}, makerOwns)
}

func TestPeersTellOneWhoMissedHerBanWhileTheSignalerIsDown(t *testing.T) {
	overSeeds(t, func(s *story, _ *rand.Rand) {
		ada, bo, eve := s.player("ada", hall), s.player("bo", hall), s.player("eve", hall)
		bo.Unplug(true)
		eve.Unplug(true)
		must(s.t, ada.Ban(eve.Self(), "spam"))
		s.Run(500 * ms)
		s.StopSignaler()
		bo.Unplug(false)
		eve.Unplug(false)
		s.within(5*time.Second, "word getting round", func() bool { return !bo.sees(eve) && len(events[mesh.Removed](eve)) == 1 })
		if got := events[mesh.Removed](eve)[0]; got != (mesh.Removed{Reason: mesh.Banned, Message: "spam"}) {
			s.t.Errorf("eve is told %+v", got)
		}
	}, makerOwns)
}

func TestOneWhoWasKickedWhileAsleepIsToldOnWaking(t *testing.T) {
	s := newStory(t, makerOwns)
	ada, eve := s.player("ada", hall), s.player("eve", cellar)
	pest := eve.Self()
	eve.Sleep()
	must(t, ada.Kick(pest, "idle"))
	s.Run(time.Minute)
	eve.Resume()
	s.within(30*time.Second, "her being told", func() bool { return len(events[mesh.Removed](eve)) == 1 })
}

func TestALeaderWhoCrashesIsReplacedAndTheOwnerLeadsAgain(t *testing.T) {
	overSeeds(t, func(s *story, random *rand.Rand) {
		ada, bo, cy := s.player("ada", hall), s.player("bo", cellar), s.player("cy", hall)
		s.Run(upTo(3*time.Second, random))
		ada.Unplug(random.IntN(2) == 0)
		ada.Crash()
		s.awaitLeader(8*time.Second, bo, bo, cy)
		must(s.t, bo.SetLeader(cy.Self()))
		s.awaitLeader(time.Second, cy, bo, cy)
		back := s.player("ada", hall)
		s.awaitLeader(time.Second, back, back, bo, cy)
		if got := len(events[mesh.LeaderChanged](cy)); got != 4 {
			s.t.Errorf("cy has been told of %d leaders", got)
		}
	}, makerOwns)
}

func TestNeitherACutSocketNorARestartChangesTheLeader(t *testing.T) {
	overSeeds(t, func(s *story, _ *rand.Rand) {
		ada, bo, cy := s.player("ada", hall), s.player("bo", hall), s.player("cy", hall)
		ada.Close()
		s.awaitLeader(time.Second, bo, bo, cy)
		bo.CutSocket()
		must(s.t, bo.SetTags(map[string]string{"stage": "2"}))
		s.Run(20 * time.Second)
		s.StopSignaler()
		s.Run(20 * time.Second)
		s.StartSignaler()
		s.Run(20 * time.Second)
		if got := events[mesh.LeaderChanged](cy); len(got) != 2 || !bo.Leads() {
			s.t.Errorf("cy has been told %+v", got)
		}
		if got := s.player("late", hall).Lobby().Tags["stage"]; got != "2" {
			s.t.Errorf("the order that was given on a cut socket has left the stage at %q", got)
		}
	}, makerOwns)
}

func TestALockKeepsOutStrangersButNotThoseWhoWereIn(t *testing.T) {
	overSeeds(t, func(s *story, _ *rand.Rand) {
		ada, bo, eve := s.player("ada", hall), s.player("bo", hall), s.player("eve", hall)
		must(s.t, ada.SetLocked(true))
		must(s.t, ada.Kick(eve.Self(), ""))
		s.Run(time.Second)
		s.expectRefusal("cy", mesh.Config{}, mesh.ErrLocked)
		s.expectRefusal("eve", mesh.Config{}, mesh.ErrLocked)
		bo.Crash()
		s.Run(time.Minute)
		if !s.player("bo", hall).Lobby().Locked {
			s.t.Error("bo isn't told of the lock")
		}
		s.StopSignaler()
		s.StartSignaler()
		s.Run(5 * time.Second)
		s.expectRefusal("cy", mesh.Config{}, mesh.ErrLocked)
		must(s.t, ada.SetLocked(false))
		s.Run(time.Second)
		s.player("cy", hall)
	}, makerOwns)
}

func TestAnOrderThatCannotBeCarriedOutSaysWhy(t *testing.T) {
	s := newStory(t, makerOwns)
	ada, bo := s.player("ada", hall), s.player("bo", hall)
	keeper := s.arrive(Account{Player: "keeper", Role: peer.Dedicated}, mesh.Config{Name: "keeper"}, hall)
	must(t, ada.SetLeader(bo.Self()))
	s.awaitLeader(time.Second, bo, bo, keeper)
	for says, who := range map[string]peer.Info{"owner": ada.Self(), "own player": bo.Self(), "dedicated": keeper.Self()} {
		must(t, bo.Ban(who, ""))
		_ = bo.awaitFailedOrder(says)
	}
	must(t, bo.SetLeader(peer.Info{ID: peer.ID{1}}))
	_ = bo.awaitFailedOrder("not in the room")
	if err := bo.Kick(peer.Info{Player: "eve"}, "\x1b[2J"); err == nil || !strings.Contains(err.Error(), "control character") {
		t.Errorf("a message with an escape code: %v", err)
	}
	for i := range lobby.MaxRemovals + 1 {
		must(t, bo.Ban(peer.Info{Player: fmt.Sprint("pest-", i)}, ""))
		s.Run(10 * ms)
	}
	_ = bo.awaitFailedOrder("256 bans")
	s.StopSignaler()
	must(t, bo.SetLocked(true))
	if err := bo.awaitFailedOrder("no answer"); !errors.Is(err, mesh.ErrUnreachable) {
		t.Errorf("with the signaler down: %v", err)
	}
}

func TestInALargeRoomTheLongestThereLeads(t *testing.T) {
	longRun(t)
	s := newStory(t, makerOwns)
	var all []*actor
	for i := range signaling.MaxRoster + 3 {
		all = append(all, s.arrive(Account{}, mesh.Config{Name: fmt.Sprint(i), Spectator: true}, motion.Vec{X: 1000}))
		s.Run(200 * ms)
	}
	last := s.knock("last", mesh.Config{}, hall)
	must(t, all[0].SetLocked(true))
	s.Run(time.Second)
	last.Crash()
	must(t, s.knock("last", mesh.Config{}, hall).Err())
	for _, a := range all[:signaling.MaxRoster] {
		a.Close()
	}
	rest := all[signaling.MaxRoster:]
	s.awaitLeader(time.Second, rest[0], rest...)
	must(t, rest[0].SetLeader(rest[2].Self()))
	s.awaitLeader(time.Second, rest[2], rest...)
}
