package match

import (
	"iter"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// These tests have frames and ticks out of step, and peers that stall.

type ruledYard struct {
	*yard
	rules cartRules
}

func (g ruledYard) Join(p peer.Info) { g.carts[p.ID] = g.rules.NewAvatar(cart{}) }

func newRuledYard(r cartRules) ruledYard {
	return ruledYard{&yard{carts: map[peer.ID]*Avatar[cart, uint16]{}, log: map[peer.ID][]obeyed{}}, r}
}

type rig struct {
	*meshtest.Sim
	ruledYard
	cfg    mesh.Config
	hp, cp *meshtest.Peer
	host   *Host[cart, uint16, litter]
	c      *Client[cart, uint16, litter]
	each   func()
}

var nearby = netem.Conditions{Latency: 30 * ms}

func newRig(t *testing.T, r cartRules, fps int) *rig {
	w, err := world.New(world.Spec{Zones: []world.Zone{{Name: "z", Area: zone.Rect(0, 0, 1, 1)}}})
	must(t, err)
	g := &rig{Sim: meshtest.New(meshtest.Options{Seed: 1, Network: nearby, Frame: time.Second / time.Duration(fps)}), ruledYard: newRuledYard(r), each: func() {}}
	g.cfg = mesh.Config{World: w, Spectator: true}
	g.hp, err = g.Sim.Join(g.cfg, func(s *mesh.Session) { _ = g.host.Update(s.Update()) })
	must(t, err)
	g.host, err = NewHost(g.hp.Session, r, g.ruledYard)
	must(t, err)
	g.cp, err = g.Sim.Join(g.cfg, func(s *mesh.Session) { g.each(); g.c.Update(s.Update()) })
	must(t, err)
	g.c, err = NewClient(g.cp.Session, r)
	must(t, err)
	g.Run(10 * time.Second)
	return g
}

func (g *rig) obeyed() []obeyed { return g.log[g.cp.Self().ID] }
func (g *rig) behind() time.Duration {
	return time.Duration((float64(g.ticks) - (&driver{Client: g.c}).clock()) * float64(g.c.tickLength))
}

func TestABacklogOfCommandsDrains(t *testing.T) {
	for _, fault := range []string{"host hitch", "outages"} {
		g := newRig(t, carting, 60)
		n := uint16(0)
		g.each = func() { n++; _ = g.c.Command(n) }
		lag := func() (host, own int) {
			a, _, _ := g.c.Avatar()
			return int(n) - int(g.obeyed()[len(g.obeyed())-1].command), int(n) - int(a.Speed)
		}
		g.Run(3 * time.Second)
		h0, o0 := lag()
		if fault == "host hitch" {
			g.hp.Stall(true)
			g.Run(900 * ms)
			g.hp.Stall(false)
		} else {
			for range 3 {
				g.SetPair(g.hp, g.cp, netem.Conditions{Loss: 1})
				g.Run(200 * ms)
				g.SetPair(g.hp, g.cp, nearby)
				g.Run(2 * time.Second)
			}
		}
		g.Run(time.Minute)
		if h, o := lag(); h > h0+3 {
			t.Errorf("%s: a minute later commands are %d ticks late at the host (before: %d), %d on the own screen (before: %d)", fault, h, h0, o, o0)
		}
	}
}

func TestAClientComesBackFromMinutesInAHiddenTab(t *testing.T) {
	for _, c := range []struct {
		tick, snap int
		hide       time.Duration
	}{{120, 10, 6 * time.Minute}} {
		g := newRig(t, cartRules{Zone: "z", Step: roll, TickRate: c.tick, SnapshotRate: c.snap}, 60)
		g.cp.Stall(true)
		g.Run(c.hide)
		g.cp.Stall(false)
		g.Run(30 * time.Second)
		if g.c.HostLost() || g.behind().Abs() > time.Second {
			t.Errorf("%+v: 30 s later HostLost is %v, and the newest snapshot is %v ahead of the host", c, g.c.HostLost(), g.c.timeOf(g.c.inbox.newest().at-g.host.now))
		}
	}
}

func TestAStalledClientIsSoonAsFarBehindAsBefore(t *testing.T) {
	for _, snap := range []int{0, 10} {
		g := newRig(t, cartRules{Zone: "z", Step: roll, SnapshotRate: snap}, 60)
		usual := g.behind()
		g.cp.Stall(true)
		g.Run(5 * time.Second)
		g.cp.Stall(false)
		var got []time.Duration
		for range 8 {
			g.Run(500 * ms)
			got = append(got, g.behind().Round(ms))
		}
		if got[1] > usual+50*ms {
			t.Errorf("SnapshotRate %d: usually %v behind; every half second after: %v", snap, usual, got)
		}
	}
}

func TestMergeKeepsAPressThatIsShorterThanATick(t *testing.T) {
	for _, c := range [][2]int{{144, 60}, {60, 20}, {60, 60}} {
		g := newRig(t, cartRules{Zone: "z", Step: roll, RepeatCommand: true, TickRate: c[1], Merge: func(a, b uint16) uint16 { return max(a, b) }}, c[0])
		frames, taps := 0, uint16(0)
		g.each = func() {
			frames++
			if frames%31 == 0 && taps < 100 {
				taps++
				_ = g.c.Command(taps)
			} else {
				_ = g.c.Command(0)
			}
		}
		g.Run(time.Minute)
		got := map[uint16]bool{}
		for _, o := range g.obeyed() {
			got[o.command] = true
		}
		if len(got) != int(taps) {
			t.Errorf("%d fps, %d ticks: %d of %d one-frame presses arrived", c[0], c[1], len(got), taps)
		}
	}
}

func TestManyCommandsShareAPacket(t *testing.T) {
	g := newRig(t, cartRules{Zone: "z", Step: roll, TickRate: 120, CommandRate: 5}, 60)
	for i := range 30 {
		for j := range 30 {
			must(t, g.c.Command(uint16(1+i*30+j)))
		}
		g.Run(time.Second)
	}
	if len(g.obeyed()) != 900 {
		t.Errorf("%d of 900 obeyed", len(g.obeyed()))
	}
}

func TestCommandsOutlastAShortOutage(t *testing.T) {
	g := newRig(t, carting, 60)
	g.SetPair(g.hp, g.cp, netem.Conditions{Loss: 1})
	for i := range 24 {
		must(t, g.c.Command(uint16(1+i)))
	}
	g.Run(450 * ms)
	g.SetPair(g.hp, g.cp, nearby)
	g.Run(3 * time.Second)
	if len(g.obeyed()) != 24 {
		t.Errorf("%d of 24 obeyed", len(g.obeyed()))
	}
}

func TestASecondClientOfASessionGetsTheNotice(t *testing.T) {
	g := newRig(t, carting, 60)
	g.c, _ = NewClient(g.cp.Session, carting)
	start := g.Elapsed()
	must(t, g.Until(10*time.Second, func() bool { _, _, ok := g.c.Avatar(); return ok }))
	took := g.Elapsed() - start
	g.Run(20 * time.Second)
	if g.c.Status() != "open" {
		t.Errorf("the notice is %q; the first snapshot took %v", g.c.Status(), took)
	}
}

func TestAStrayMessageDoesNotMakeAHost(t *testing.T) {
	g := newRig(t, carting, 60)
	var late *Client[cart, uint16, litter]
	p, err := g.Sim.Join(g.cfg, func(s *mesh.Session) {
		events := s.Update()
		if late != nil {
			late.Update(events)
		}
	})
	must(t, err)
	g.Run(5 * time.Second)
	must(t, g.cp.SendUnreliable(mesh.ToPeer(p.Self().ID), g.c.snapshotTopic, nil))
	late, _ = NewClient(p.Session, carting)
	g.Run(time.Minute)
	if _, _, ok := late.Avatar(); !ok {
		t.Errorf("no avatar after a minute; HostLost is %v, and the host has %d viewers", late.HostLost(), len(g.host.viewers))
	}
}

func TestMatchesInTwoZonesStayApart(t *testing.T) {
	w, err := world.New(world.Spec{Zones: []world.Zone{{Name: "a", Area: zone.Rect(0, 0, 1, 1), Dedicated: true}, {Name: "b", Area: zone.Rect(500, 0, 1, 1), Dedicated: true}}})
	must(t, err)
	sim, cfg := meshtest.New(meshtest.Options{Seed: 1, Network: nearby}), mesh.Config{World: w, Spectator: true}
	ra, rb := cartRules{Zone: "a", Step: roll}, cartRules{Zone: "b", Step: roll}
	a, b := newRuledYard(ra), newRuledYard(rb)
	a.notice, b.notice, a.ticks = "a", "b", 1_000_000
	var ha, hb *Host[cart, uint16, litter]
	ref, err := sim.JoinAs(meshtest.Account{Role: peer.Dedicated}, cfg, func(s *mesh.Session) { e := s.Update(); _ = ha.Update(e); _ = hb.Update(e) })
	must(t, err)
	ha, _ = NewHost(ref.Session, ra, a)
	hb, _ = NewHost(ref.Session, rb, b)
	d := &driver{}
	p, err := sim.Join(cfg, func(s *mesh.Session) { d.Update(s.Update()) })
	must(t, err)
	d.Client, _ = NewClient(p.Session, rb)
	for _, z := range []string{"a", "b"} {
		must(t, ref.Watch(z, true))
		must(t, p.Watch(z, true))
	}
	sim.Run(10 * time.Second)
	must(t, d.Command(7))
	sim.Run(time.Second)
	if len(a.carts) != 0 || d.clock() > 1e5 {
		t.Errorf("b's client joined a: %v, steers there: %v, and is shown a's things: %v", len(a.carts) != 0, len(a.log) != 0, d.clock() > 1e5)
	}
}

func TestSetWithinAdvanceIsForTheTickBeingStepped(t *testing.T) {
	a := carting.NewAvatar(cart{X: 1000})
	for range 9 {
		a.Advance(nil)
	}
	a.Command(1, 3)
	a.Advance(func(_ cart, c uint16, _ int) {
		if c == 1 {
			s := a.State()
			s.X -= 5 // recoil
			a.Set(s)
		}
	})
	if a.State().X < 900 {
		t.Errorf("a recoil of 5 from 1000 ends at %v", a.State())
	}
}

// duel shows a target that gains 1 a tick. A command says where it was shown.
type duel struct {
	ruledYard
	target *Avatar[cart, uint16]
	errs   []float64
}

func (d *duel) View(peer.ID) iter.Seq2[uint32, litter] {
	return func(yield func(uint32, litter) bool) { yield(0, litter{d.target.State().X}) }
}

func (d *duel) Tick() {
	d.target.Advance(nil)
	for _, s := range d.carts {
		s.Advance(func(_ cart, c uint16, ago int) {
			if c != 0 {
				d.errs = append(d.errs, float64(d.target.Past(ago+s.ViewLag()).X)-float64(c)/10)
			}
		})
	}
}

func TestViewLagLeadsToWhatWasShown(t *testing.T) {
	for _, c := range []struct{ frames, ticks int }{{60, 60}, {30, 60}, {144, 60}, {60, 20}, {144, 10}, {30, 128}} {
		r := cartRules{Zone: "z", Step: roll, TickRate: c.ticks}
		g := newRig(t, r, c.frames)
		d := &duel{ruledYard: g.ruledYard, target: r.NewAvatar(cart{Speed: 1})}
		g.host.game = d
		g.Run(3 * time.Second)
		frames := 0
		g.each = func() {
			frames++
			if frames%23 == 0 {
				must(t, g.c.Command(uint16(math.Round(10*(&driver{Client: g.c}).clock()))))
			}
		}
		g.Run(20 * time.Second)
		if worst := max(slices.Max(d.errs), -slices.Min(d.errs)); worst > 1 {
			t.Errorf("%+v: it is off by up to %.1f ticks", c, worst)
		}
	}
}
