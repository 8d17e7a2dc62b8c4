package meshtest

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/motion"
)

func (a *actor) link(to *actor) stats.Link {
	for _, l := range a.Stats().Links {
		if l.Peer.ID == to.Self().ID {
			return l
		}
	}
	return stats.Link{}
}

// stranger adds an actor to the hall who has no path to some others.
func (s *story) stranger(name string, to ...*actor) *actor {
	a := s.arrive(Account{}, mesh.Config{Name: name}, hall)
	for _, other := range to {
		s.Cut(a.Peer, other.Peer)
	}
	return a
}

// triangle is ada, who hosts, and cy, who reaches her only through bo.
func (s *story) triangle() (ada, bo, cy *actor) {
	s.t.Helper()
	ada, bo = s.enter("ada", hall), s.enter("bo", hall)
	cy = s.stranger("cy", ada)
	s.settle()
	if l := cy.link(ada); l.Path != stats.ViaPeer || l.Via != bo.Self().ID {
		s.t.Fatalf("cy's link to ada is %+v", l)
	}
	return ada, bo, cy
}

func TestTwoWhoReachOnlyAThirdSeeEachOtherAndAgreeOnOneHost(t *testing.T) {
	longRun(t)
	for n := range 8 { // so that either end is the one that offers
		s := newStory(t, seed(n), network(netem.WiFi()))
		ada, bo, cy := s.triangle()
		s.expectHost("hall", ada, ada, bo, cy)
		cy.does("gate", "Open", "")
		cy.body.GoTo(motion.Vec{X: 14, Y: 22})
		s.Run(3 * time.Second)
		if p, _ := ada.Player(cy.Self().ID); p.Pos.Dist(cy.body.State().Pos) > 0.02 {
			t.Errorf("seed %d: ada sees cy at %v", n, p.Pos)
		}
		s.Run(3 * time.Minute)
		s.expect("gate", "open", yes, ada, bo, cy)
		if hosts, left := events[mesh.HostChanged](cy), events[mesh.PlayerLeft](cy); len(hosts) != 1 || len(left) > 0 {
			t.Errorf("seed %d: cy saw the hosts %v, and %v leave", n, hosts, left)
		}
	}
}

func TestACarrierCannotReadATunnel(t *testing.T) {
	s := newStory(t)
	ada, bo, cy := s.triangle()
	var seen []byte
	s.net.Tamper = func(_, to *sim.Peer, _ sim.Channel, b []byte) []byte {
		if to == bo.machine {
			seen = append(seen, b...)
		}
		return b
	}
	must(t, cy.Send(mesh.ToPeer(ada.Self().ID), "secret", []byte("for ada, reliably")))
	must(t, cy.SendUnreliable(mesh.ToPeer(ada.Self().ID), "secret", []byte("for ada, unreliably")))
	must(t, cy.Send(mesh.ToPeer(bo.Self().ID), "control", []byte("for bo")))
	s.Run(time.Second)
	if got := events[mesh.Message](ada); len(got) != 2 || bytes.Contains(seen, []byte("for ada")) || !bytes.Contains(seen, []byte("for bo")) {
		t.Errorf("ada got %v, and bo saw %q", got, seen)
	}
}

func TestACarrierCannotAlterRepeatOrReflectATunnelsMessages(t *testing.T) {
	s := newStory(t)
	ada, bo, cy := s.triangle()
	var passed [2][][]byte // by channel
	var fromAda []byte
	s.net.Tamper = func(from, to *sim.Peer, c sim.Channel, b []byte) []byte {
		m, _ := wire.Decode(b)
		carried, _ := m.(*wire.Carried)
		switch {
		case from == bo.machine && to == ada.machine && (c == sim.Control && carried != nil || c == sim.Motion && b[0] == byte(wire.FrameCarried)):
			passed[c] = append(passed[c], b)
		case from == ada.machine && c == sim.Control && carried != nil:
			fromAda = wire.Append(nil, &wire.Carried{Peer: cy.Self().ID, Op: carried.Op, Body: carried.Body})
		}
		return b
	}
	must(t, cy.Send(mesh.ToPeer(ada.Self().ID), "pay", []byte("1 gold")))
	must(t, cy.SendUnreliable(mesh.ToPeer(ada.Self().ID), "pay", []byte("2 gold")))
	s.Run(time.Second)
	s.net.Tamper = nil

	injected := uint64(1)
	bo.machine.Inject(ada.machine, sim.Control, fromAda)
	for c, messages := range passed {
		for _, b := range messages {
			altered := bytes.Clone(b)
			altered[len(b)-17] ^= 1 // the last byte before the tag
			bo.machine.Inject(ada.machine, sim.Channel(c), b)
			bo.machine.Inject(ada.machine, sim.Channel(c), altered)
			injected += 2
		}
	}
	s.Run(time.Second)
	drops := ada.Stats().Drops
	if got := events[mesh.Message](ada); len(got) != 2 || injected < 5 || drops.Of(stats.Forged)+drops.Of(stats.Stale) != injected {
		t.Errorf("ada got %v, and of %d injected messages counts %+v", got, injected, drops)
	}
	cy.does("gate", "Open", "")
}

func TestATunnelGivesWayToADirectLinkAndLosesNothing(t *testing.T) {
	for n := range 12 {
		s := newStory(t, seed(n), network(netem.Cellular()))
		ada, _, cy := s.triangle()
		sent, pair := 0, []*actor{ada, cy}
		s.Heal()
		for direct := 0; direct < 50; sent++ {
			for i, a := range pair {
				must(t, a.Send(mesh.ToPeer(pair[1-i].Self().ID), "count", []byte(strconv.Itoa(sent))))
			}
			s.Run(20 * ms)
			if ada.link(cy).Path == stats.Direct {
				direct++
			} else if sent > 4000 {
				t.Fatalf("seed %d: the link is still %+v", n, ada.link(cy))
			}
		}
		s.Run(3 * time.Second)
		for _, a := range pair {
			got := events[mesh.Message](a)
			for i, m := range got {
				if string(m.Data) != strconv.Itoa(i) {
					t.Fatalf("seed %d: %s's message %d is %s", n, a.name, i, m.Data)
				}
			}
			if len(got) != sent || len(events[mesh.PlayerLeft](a)) > 0 {
				t.Errorf("seed %d: %s got %d of %d, and saw %v leave", n, a.name, len(got), sent, events[mesh.PlayerLeft](a))
			}
		}
	}
}

func TestATunnelCarriesTheLargestMessages(t *testing.T) {
	s := newStory(t)
	ada, _, cy := s.triangle()
	topic, data := strings.Repeat("t", 64), bytes.Repeat([]byte("0123456"), mesh.MaxMessage)
	must(t, cy.Send(mesh.ToPeer(ada.Self().ID), topic, data[:mesh.MaxMessage]))
	must(t, cy.SendUnreliable(mesh.ToPeer(ada.Self().ID), topic, data[:mesh.MaxUnreliableMessage]))
	s.within(15*time.Second, "both messages", func() bool { return len(events[mesh.Message](ada)) == 2 })
	if got := events[mesh.Message](ada); !bytes.Equal(got[1].Data, data[:mesh.MaxMessage]) {
		t.Error("the message arrived changed")
	}
}

func TestATunnelFindsAnotherCarrierWhenItsOwnIsLost(t *testing.T) {
	for name, lose := range map[string]func(*actor){"leaves": (*actor).Close, "crashes": (*actor).Crash} {
		s := newStory(t)
		ada, bo, cy := s.triangle()
		di := s.enter("di", hall)
		lose(bo)
		s.within(12*time.Second, "a tunnel through di after bo "+name, func() bool { return cy.link(ada).Via == di.Self().ID })
		s.settle()
		cy.does("gate", "Open", "")
		s.expectHost("hall", ada, ada, cy, di)
	}
}

func TestACarrierStaysWithinItsBudget(t *testing.T) {
	const budget = 20_000
	s := newStory(t)
	hub := s.arrive(Account{}, mesh.Config{Name: "hub", UploadBudget: budget}, hall)
	var spokes []*actor
	for i := range 5 {
		spokes = append(spokes, s.stranger(fmt.Sprint("spoke-", i), spokes...))
	}
	s.Run(20 * time.Second)
	tunnels := 0
	for _, a := range spokes {
		tunnels += len(a.Stats().Links) - 1
		// Each sends all that it may, to everyone.
		a.each = func() { must(t, a.SendUnreliable(mesh.ToZone("hall"), "noise", make([]byte, 500))) }
	}
	s.Run(2 * time.Second)
	before := hub.Stats().Sent
	s.Run(10 * time.Second)
	if carried := hub.Stats().Sent.Sub(before).Carried / 10; tunnels != 2*2 || carried < 1000 || carried > budget/2 {
		t.Errorf("the hub carries %d B/s for %d tunnel ends", carried, tunnels)
	}
	if slices.ContainsFunc(spokes, func(a *actor) bool { return !a.sees(hub) }) {
		t.Error("the hub's own motion was crowded out")
	}
}

func TestWithTheSignalerDownAWalkerMeetsStrangers(t *testing.T) {
	for n := range 6 {
		s := newStory(t, seed(n), network(netem.WiFi()))
		ada, _, cy := s.enter("ada", hall), s.enter("bo", hallDoor), s.enter("cy", yard)
		cy.does("shed", "Open", "")
		if ada.link(cy).Path != "" {
			t.Fatal("they are linked already")
		}
		s.StopSignaler()
		ada.body.GoTo(yard)
		s.within(8*time.Second, "a meeting before ada is at the border", func() bool { return ada.sees(cy) })
		s.Run(10 * time.Second)
		ada.does("shed", "Close", "")
		s.Run(time.Second)
		if !cy.sees(ada) || ada.link(cy).Path != stats.Direct || ada.Directory() == nil {
			t.Errorf("seed %d: the link is %+v, and the directory says %v", n, ada.link(cy), ada.Directory())
		}
		s.expect("shed", "open", no, ada, cy)

		s.StartSignaler()
		di := s.enter("di", yard)
		if !di.sees(ada) || !di.sees(cy) {
			t.Errorf("seed %d: the newcomer has the links %+v", n, di.Stats().Links)
		}
	}
}

func TestAPeerWhoseAddressChangesKeepsItsLinks(t *testing.T) {
	for n := range 12 {
		s := newStory(t, seed(n), network(netem.WiFi()))
		ada, bo, cy := s.trio()
		mover := []*actor{ada, cy}[n%2]
		mover.ChangeAddress()
		must(t, mover.Send(mesh.ToPeer(bo.Self().ID), "hello", nil))
		s.within(7*time.Second, "what was sent meanwhile", func() bool { return len(events[mesh.Message](bo)) == 1 })
		s.settle()
		mover.does("count", "Add", "")
		s.expect("count", "value", entity.Int(1), mover)
		if got := mover.Stats(); got.Opened != 2 || got.Restarts != 2 || len(events[mesh.PlayerLeft](bo)) > 0 {
			t.Errorf("seed %d: %d links and %d restarts, and bo saw %v leave", n, got.Opened, got.Restarts, events[mesh.PlayerLeft](bo))
		}
	}
}
