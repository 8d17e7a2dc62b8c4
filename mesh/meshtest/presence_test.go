package meshtest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

func TestTheSameSeedGivesTheSameTrace(t *testing.T) {
	trace := func(n int) string {
		s := newStory(t, seed(n), network(netem.Awful()))
		ada, bo, cy := s.trio()
		bo.body.GoTo(yard)
		cy.send("bell", "Press", "")
		s.Run(2 * time.Second)
		ada.Crash()
		s.Run(30 * time.Second)
		return s.Trace() + fmt.Sprint(len(bo.events), cy.Stats())
	}
	if first, again, other := trace(7), trace(7), trace(8); first != again || first == other {
		t.Errorf("seed 7 gave\n%s\nthen\n%s\nand seed 8\n%s", first, again, other)
	}
}

func TestOnlyMembersOfAZoneGetItsMotionAndEntities(t *testing.T) {
	s := newStory(t)
	ada, watcher, far, farther := s.enter("ada", hall), s.enter("watcher", yardDoor), s.enter("far", yard), s.enter("farther", cellar)
	ada.does("gate", "Open", "")
	s.Run(time.Second)
	s.expect("gate", "open", yes, watcher)
	s.expect("gate", "open", no, far, farther)
	// The watcher is in the hall's mesh, but its avatar is in the yard.
	if !watcher.sees(ada) || ada.sees(watcher) || ada.Stats().Received.Motion != 0 {
		t.Errorf("watcher sees ada: %t; ada sees watcher: %t", watcher.sees(ada), ada.sees(watcher))
	}
	for a, want := range map[*actor]uint64{ada: 1, watcher: 2, far: 1, farther: 0} {
		if got := a.Stats().Opened; got != want {
			t.Errorf("%s has opened %d links, want %d", a.name, got, want)
		}
	}

	must(t, farther.Watch("hall", true))
	s.settle()
	s.expect("gate", "open", yes, farther)
	must(t, farther.Watch("hall", false))
	s.Run(6 * time.Second)
	if left := events[mesh.PlayerLeft](farther); len(left) != 1 || left[0].Reason != mesh.OutOfInterest || len(farther.Stats().Links) != 0 {
		t.Errorf("after watching: %+v", left)
	}
}

func TestPacingOnABorderChangesNothing(t *testing.T) {
	s := newStory(t)
	ada, bo := s.enter("ada", motion.Vec{X: 39.5, Y: 20}), s.enter("bo", yardDoor)
	for i := range 20 {
		ada.body.GoTo(motion.Vec{X: 39.2 + 1.6*float64(i%2), Y: 20})
		s.Run(time.Second)
	}
	if changes := events[mesh.ZoneChanged](ada); len(changes) != 1 || bo.Stats().Opened != 1 {
		t.Errorf("ada's zones: %+v", changes)
	}
}

func TestAnIncompatibleWorldIsTurnedAwayAndDisturbsNobody(t *testing.T) {
	s := newStory(t)
	ada := s.enter("ada", hall)
	spec := storySpec()
	spec.Entities[0].Attributes = entity.Attributes{"open": yes}
	other, err := world.New(spec)
	must(t, err)
	bo := s.arrive(Account{}, mesh.Config{Name: "bo", World: other}, hall)
	s.settle()
	if failed := events[mesh.Failed](bo); len(failed) != 1 || !errors.Is(failed[0].Err, mesh.ErrWorldMismatch) || ada.Stats().Opened != 0 {
		t.Errorf("bo's events: %v", bo.events)
	}
}

func TestARoomByCodeWithAPasswordAndACapacity(t *testing.T) {
	s := newStory(t)
	ada := s.arrive(Account{}, mesh.Config{Create: true, Password: "sesame", Capacity: 2}, hall)
	s.settle()
	code := strings.ToLower(ada.Room()[:3]) + " " + ada.Room()[3:]
	for _, c := range []struct {
		cfg  mesh.Config
		want error
	}{
		{mesh.Config{Room: "nowhere", JoinOnly: true}, mesh.ErrNoRoom},
		{mesh.Config{Room: code, Create: true}, mesh.ErrRoomExists},
		{mesh.Config{Room: code}, mesh.ErrWrongPassword},
		{mesh.Config{Room: code, Password: "sesame", JoinOnly: true}, nil},
		{mesh.Config{Room: code, Password: "sesame"}, mesh.ErrRoomFull},
	} {
		bo := s.arrive(Account{}, c.cfg, hall)
		// A cut socket costs nobody their place.
		ada.CutSocket()
		s.Run(3 * time.Second)
		if !errors.Is(bo.Err(), c.want) || bo.sees(ada) != (c.want == nil) || ada.Directory() != nil {
			t.Errorf("joining %q: %v, want %v", c.cfg.Room, bo.Err(), c.want)
		}
	}
}

func TestOneAccountInTwoWindowsIsTwoPeers(t *testing.T) {
	s := newStory(t)
	account := Account{Player: "ada", Role: peer.Player}
	left, right := s.arrive(account, mesh.Config{Name: "left"}, hall), s.arrive(account, mesh.Config{Name: "right"}, hall)
	bo := s.enter("bo", hall)
	left.send("count", "Add", "")
	right.send("count", "Add", "") // under the same number
	s.settle()
	s.expect("count", "value", entity.Int(2), bo)
	if p := slices.Collect(bo.Players()); len(p) != 2 || p[0].Player != "ada" || p[1].Player != "ada" {
		t.Errorf("bo sees %+v", p)
	}
	left.Close()
	s.settle()
	right.does("count", "Add", "")
	if !bo.sees(right) || bo.sees(left) {
		t.Error("closing one window should leave the other alone")
	}
}

func TestARestartedPlayerLeavesNoGhost(t *testing.T) {
	for reason, end := range map[mesh.LeaveReason]func(*actor){mesh.Quit: func(a *actor) { a.Close() }, mesh.TimedOut: (*actor).Crash} {
		s := newStory(t)
		bo, account := s.enter("bo", hall), Account{Player: "ada", Role: peer.Player}
		before := s.arrive(account, mesh.Config{Name: "ada"}, hall)
		s.settle()
		end(before)
		after := s.arrive(account, mesh.Config{Name: "ada"}, hall)
		s.Run(2 * time.Minute)
		left := events[mesh.PlayerLeft](bo)
		if len(left) != 1 || left[0].ID != before.Self().ID || left[0].Reason != reason || !bo.sees(after) || len(bo.Stats().Links) != 1 {
			t.Errorf("bo saw these leave: %+v; want one, %s", left, reason)
		}
	}
}

func TestALatePacketFromAPeerThatHasLeftIsIgnored(t *testing.T) {
	s := newStory(t)
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	// What is sent now is still on its way when the goodbye arrives.
	s.SetPair(ada.Peer, bo.Peer, netem.Conditions{Latency: 900 * ms})
	bo.body.GoTo(hallDoor)
	must(t, bo.SendUnreliable(mesh.ToZone("hall"), "late", nil))
	s.Run(300 * ms)
	s.SetPair(ada.Peer, bo.Peer, netem.Conditions{Latency: 10 * ms})
	bo.Close()
	s.within(100*ms, "the goodbye", func() bool { return !ada.sees(bo) })
	before := len(ada.events)
	s.Run(20 * time.Second)
	if len(ada.events) != before {
		t.Errorf("afterwards ada saw %+v", ada.events[before:])
	}
}

func TestALaptopSleepsForTwoMinutes(t *testing.T) {
	s := newStory(t)
	ada, bo, cy := s.trio()
	id := ada.Self().ID
	ada.does("count", "Add", "")
	s.settle()
	ada.Sleep()
	for range 5 {
		cy.does("count", "Add", "")
	}
	s.Run(2 * time.Minute)
	ada.Resume()
	// The old host acts at once, on what it knew and by a clock that stood still.
	ada.does("count", "Add", "100")
	s.settle()
	s.expect("count", "value", entity.Int(106), ada, bo, cy)
	s.expectHost("hall", bo, ada, bo, cy)
	if _, seen := cy.Player(id); !seen || !ada.sees(bo) || ada.Now().Sub(s.Now()).Abs() > 50*ms {
		t.Errorf("ada is seen under her old ID: %t; her clock is off by %v", seen, ada.Now().Sub(s.Now()))
	}
}

func TestAHiddenTabStaysConnectedStopsHostingAndIsBounded(t *testing.T) {
	s := newStory(t)
	ada, bo, cy := s.trio()
	mine := ada.send("gate", "Open", "")
	ada.Stall(true)
	s.within(1100*ms, "a new host", func() bool { return bo.Hosts("hall") })
	for range 100 {
		for range 200 {
			must(t, cy.Send(mesh.ToZone("hall"), "noise", make([]byte, 100)))
		}
		cy.send("count", "Add", "")
		s.Run(3 * time.Second)
	}
	if p, _ := cy.Player(ada.Self().ID); p.Name != "ada" || p.Held || len(events[mesh.PlayerLeft](cy)) > 0 {
		t.Errorf("cy sees %+v", p)
	}

	ada.events = nil
	ada.Stall(false)
	s.Run(20 * ms)
	messages, dropped := len(events[mesh.Message](ada)), ada.Stats().Drops.Of(stats.Overflow)
	if len(events[mesh.Resync](ada)) != 1 || messages > 4096 || messages+int(dropped) != 20000 {
		t.Errorf("ada got %d messages and dropped %d, with %d resyncs", messages, dropped, len(events[mesh.Resync](ada)))
	}
	if r := ada.result(mine); r.Status != mesh.Applied {
		t.Errorf("her own input: %+v", r)
	}
	s.expect("count", "value", entity.Int(100), ada)
	s.settle()
	s.expectHost("hall", bo, ada, bo, cy)
}

func TestACutSocketIsResumedQuietlyAndAnOutageIsReported(t *testing.T) {
	s := newStory(t)
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	for range 10 {
		ada.CutSocket()
		s.Run(time.Minute)
	}
	if changes := events[mesh.DirectoryChanged](ada); len(changes) > 0 {
		t.Errorf("routine cuts gave %+v", changes)
	}
	s.StopSignaler()
	s.Run(time.Minute)
	bo.does("gate", "Open", "")
	s.StartSignaler()
	s.Run(6 * time.Second)
	cy := s.enter("cy", hall)
	changes := events[mesh.DirectoryChanged](ada)
	if len(changes) != 2 || !errors.Is(changes[0].Err, mesh.ErrUnreachable) || changes[1].Err != nil || !cy.sees(ada) || ada.Stats().Opened != 2 {
		t.Errorf("the outage gave %+v, and ada has opened %d links", changes, ada.Stats().Opened)
	}
}

func TestALinkThatNeverOpensSaysSoAndIsRetried(t *testing.T) {
	s := newStory(t)
	ada := s.enter("ada", hall)
	bo := s.arrive(Account{}, mesh.Config{Name: "bo"}, hall)
	s.Cut(ada.Peer, bo.Peer)
	s.Run(time.Minute)
	failures := events[mesh.LinkFailed](bo)
	if len(failures) < 3 || len(failures) > 12 || failures[0].Stage != "ice" || failures[0].Peer != ada.Self().ID {
		t.Errorf("in a minute bo was told: %+v", failures)
	}
	s.Heal()
	s.within(15*time.Second, "a link", func() bool { return bo.sees(ada) })
}

func TestProfilesReachLateJoinersAndMessagesTheirTargets(t *testing.T) {
	s := newStory(t)
	ada, bo, cy := s.trio()
	must(t, bo.SetProfile("red hat"))
	if err := bo.SetProfile(string(make([]byte, mesh.MaxProfile+1))); !errors.Is(err, mesh.ErrTooLarge) {
		t.Errorf("too large a profile: %v", err)
	}
	far := s.enter("far", cellar)
	if p, _ := s.enter("di", hall).Player(bo.Self().ID); p.Profile != "red hat" || len(events[mesh.ProfileChanged](cy)) != 1 {
		t.Errorf("a late joiner sees the profile %q", p.Profile)
	}

	must(t, bo.Send(mesh.ToZone("hall"), "zone", []byte("1")))
	must(t, bo.Send(mesh.ToPeer(cy.Self().ID), "peer", []byte("2")))
	must(t, bo.SendUnreliable(mesh.ToHost("hall"), "host", []byte("3")))
	must(t, ada.Send(mesh.ToHost("hall"), "self", []byte("4")))
	for _, to := range []mesh.Target{mesh.ToPeer(far.Self().ID), mesh.ToHost("cellar"), {}} {
		if err := bo.Send(to, "lost", nil); !errors.Is(err, mesh.ErrNoPeer) {
			t.Errorf("sending to %+v: %v", to, err)
		}
	}
	s.Run(time.Second)
	for a, want := range map[*actor]string{ada: "[ada:self:4:true bo:zone:1:true bo:host:3:false]", bo: "[]", cy: "[bo:zone:1:true bo:peer:2:true]", far: "[]"} {
		got := []string{}
		for _, m := range events[mesh.Message](a) {
			got = append(got, fmt.Sprintf("%s:%s:%s:%t", m.From.Name, m.Topic, m.Data, m.Reliable))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s got %s, want %s", a.name, got, want)
		}
	}
}

func TestAGameThatOutrunsItsLinkIsToldAndLosesNothing(t *testing.T) {
	s := newStory(t)
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	accepted := 0
	for ; ; accepted++ {
		if err := ada.Send(mesh.ToZone("hall"), "bulk", make([]byte, 100_000)); errors.Is(err, mesh.ErrBusy) {
			break
		} else if err != nil || accepted > 20 {
			t.Fatalf("message %d: %v", accepted, err)
		}
	}
	s.Run(5 * time.Second)
	if got := len(events[mesh.Message](bo)); got != accepted || bo.Stats().Opened != 1 {
		t.Errorf("%d of %d messages arrived", got, accepted)
	}
}

func TestAFullZoneTurnsPeersAwayUntilThereIsRoom(t *testing.T) {
	s := newStory(t, func(spec *world.Spec, _ *Options) { spec.Zones[0].Capacity = 2 })
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	if late := s.enter("late", hall); !errors.Is(late.Err(), mesh.ErrZoneFull) {
		t.Errorf("joining in a full zone: %v", late.Err())
	}
	cy := s.enter("cy", yard)
	cy.body.Warp(hall)
	s.Run(10 * time.Second)
	if full := events[mesh.ZoneFull](cy); len(full) != 1 || full[0].Zone != "hall" || cy.Zone() != "" || ada.sees(cy) || cy.Hosts("hall") {
		t.Errorf("cy was told %+v, and is in %q", full, cy.Zone())
	}
	bo.Close()
	s.within(5*time.Second, "cy gets in", func() bool { return cy.Zone() == "hall" && ada.sees(cy) })
}

func TestTheLinkLimitHoldsAndIsReported(t *testing.T) {
	s := newStory(t)
	s.trio()
	di := s.arrive(Account{}, mesh.Config{Name: "di", MaxLinks: 2}, hall)
	s.Run(20 * time.Second)
	failures := events[mesh.LinkFailed](di)
	if len(di.Stats().Links) != 2 || len(failures) == 0 || failures[0].Stage != "limit" {
		t.Errorf("di has %d links, and was told %+v", len(di.Stats().Links), failures)
	}
}

func TestStatsDescribeEachLink(t *testing.T) {
	s := newStory(t, network(netem.Conditions{Latency: 50 * ms, Jitter: 20 * ms, Loss: 0.1}))
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	var lossIn, lossOut float64
	const rounds = 200
	for i := range rounds {
		bo.body.GoTo(motion.Vec{X: 10, Y: float64(2 + 30*(i/5%2))})
		s.Run(time.Second)
		lossIn, lossOut = lossIn+ada.Stats().Links[0].LossIn/rounds, lossOut+bo.Stats().Links[0].LossOut/rounds
	}
	must(t, bo.Send(mesh.ToZone("hall"), "t", make([]byte, 50)))
	s.Run(2 * time.Second)
	l := ada.Stats().Links[0]
	if l.Peer.Name != "bo" || l.Path != stats.Direct || (l.RTT-100*ms).Abs() > 25*ms || (l.Jitter-10*ms).Abs() > 5*ms || l.Received.Game != 54 {
		t.Errorf("the link is %+v", l)
	}
	if math.Abs(lossIn-0.1) > 0.03 || math.Abs(lossOut-0.1) > 0.04 {
		t.Errorf("10%% loss was measured as %.3f by the receiver and %.3f by the sender", lossIn, lossOut)
	}
}
