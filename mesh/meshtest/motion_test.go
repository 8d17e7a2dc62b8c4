package meshtest

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// openField is one unbounded zone that asks for a rate.
func openField(rate int) func(*world.Spec, *Options) {
	return func(spec *world.Spec, _ *Options) {
		*spec = world.Spec{Zones: []world.Zone{{Name: "field", Rate: rate}}}
	}
}

// watchSpeed has a viewer note the slowest and fastest that it shows a player
// moving from frame to frame.
func watchSpeed(viewer, player *actor) (slowest, fastest *float64) {
	slowest, fastest = new(math.Inf(1)), new(0.0)
	var last *motion.Vec
	viewer.each = func() {
		p, _ := viewer.Player(player.Self().ID)
		if last != nil {
			speed := p.Pos.Dist(*last) * 60
			*slowest, *fastest = min(*slowest, speed), max(*fastest, speed)
		}
		last = &p.Pos
	}
	return slowest, fastest
}

func TestAPlayerAtRestIsShownToTheCentimetreInTheGamesOwnUnits(t *testing.T) {
	s := newStory(t, network(netem.Awful()), func(spec *world.Spec, _ *Options) {
		*spec = world.Spec{UnitsPerMetre: 32, Zones: []world.Zone{{Name: "level", Area: zone.Rect(0, 0, 2000, 2000)}}}
	})
	ada, bo := s.enter("ada", motion.Vec{X: 100, Y: 100}), s.enter("bo", motion.Vec{})
	goal := motion.Vec{X: 333.3, Y: 217.7}
	ada.body.GoTo(goal)
	s.Run(time.Second)
	if p, _ := bo.Player(ada.Self().ID); math.Abs(p.Vel.Len()-4*32) > 1 {
		t.Errorf("she is shown at %.1f pixels a second", p.Vel.Len())
	}
	s.Run(4 * time.Second)
	if p, _ := bo.Player(ada.Self().ID); p.Pos.Dist(goal) > 0.32 || p.Held {
		t.Errorf("she is shown at %v, and is at %v", p.Pos, goal)
	}
}

func TestAnInvalidStateNeverReachesTheWireAndTheGameIsTold(t *testing.T) {
	s := newStory(t)
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	bad := []motion.State{
		{Pos: motion.Vec{X: math.NaN()}}, {Pos: motion.Vec{Z: 3e7}}, {Vel: motion.Vec{Y: math.Inf(-1)}},
		{Vel: motion.Vec{X: 400}}, {Yaw: math.Inf(1)}, {Pitch: 2},
	}
	ada.Stall(true)
	for _, state := range bad {
		if err := ada.Move(state); !errors.Is(err, motion.ErrInvalid) {
			t.Errorf("moving to %+v: %v", state, err)
		}
		s.Run(1100 * ms)
	}
	if p, _ := bo.Player(ada.Self().ID); p.Pos != hall || p.Held || ada.Stats().Drops.Of(stats.InvalidMotion) != uint64(len(bad)) {
		t.Errorf("bo sees %+v, and ada counts %+v", p, ada.Stats().Drops)
	}
}

func TestATeleportSnapsEvenIfItsFirstSampleIsLost(t *testing.T) {
	s := newStory(t)
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	there := hall.Add(motion.Vec{X: 3})
	bo.each = func() {
		if p, _ := bo.Player(ada.Self().ID); p.Pos != hall && p.Pos != there {
			t.Errorf("she is shown on the way, at %v", p.Pos)
		}
	}
	s.Cut(ada.Peer, bo.Peer)
	ada.body.Warp(there)
	s.Run(50 * ms)
	s.Heal()
	s.within(400*ms, "she is shown there", func() bool {
		p, _ := bo.Player(ada.Self().ID)
		return p.Pos == there
	})
}

func TestTheSequenceWrapsUnnoticedAndSurvivesALongSilence(t *testing.T) {
	longRun(t)
	t.Parallel()
	s := newStory(t, openField(30))
	ada, bo := s.arrive(Account{}, mesh.Config{Motion: motion.Policy{Refresh: 30 * ms}}, hall), s.enter("bo", hall)
	ada.body.GoTo(motion.Vec{X: 1e6})
	s.Run(5 * time.Second)
	slowest, fastest := watchSpeed(bo, ada)
	s.within(2*time.Hour, "a wrap", func() bool {
		s.Run(time.Minute)
		return ada.Stats().Sent.Motion/sampling.SampleSize > 1<<16+5000
	})
	if *slowest < 3 || *fastest > 5 || bo.Stats().Drops.Of(stats.Stale) > 0 {
		t.Errorf("4 m/s was shown as %.2f to %.2f, with %d stale samples", *slowest, *fastest, bo.Stats().Drops.Of(stats.Stale))
	}

	s.Cut(ada.Peer, bo.Peer)
	s.Run(7 * time.Second)
	if p, _ := bo.Player(ada.Self().ID); !p.Held {
		t.Error("in the silence she should be held")
	}
	s.Heal()
	s.Run(time.Second)
	if p, _ := bo.Player(ada.Self().ID); p.Held || p.Pos.Dist(ada.body.State().Pos) > 1 {
		t.Errorf("afterwards she is shown at %v, and is at %v", p.Pos, ada.body.State().Pos)
	}
}

func TestMotionStaysSmoothWhenClocksDriftAndTheSignalersStepsBack(t *testing.T) {
	s := newStory(t, openField(10), network(netem.Conditions{Latency: 40 * ms, Jitter: 10 * ms}))
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	ada.Drift(0.001)
	bo.Drift(-0.001)
	ada.body.GoTo(motion.Vec{X: 1e6})
	s.Run(3 * time.Second)
	slowest, fastest := watchSpeed(bo, ada)
	s.Run(5 * time.Minute)
	if apart := ada.Now().Sub(bo.Now()).Abs(); apart > 100*ms {
		t.Errorf("drift has put their room times %v apart", apart)
	}
	s.SkewSignaler(-5 * time.Second)
	s.Run(5 * time.Minute)
	if off := ada.Now().Sub(s.Now().Add(-5 * time.Second)).Abs(); off > 100*ms {
		t.Errorf("room time is %v off the signaler's", off)
	}
	if *slowest < 3.2 || *fastest > 4.8 {
		t.Errorf("4 m/s was shown as %.2f to %.2f", *slowest, *fastest)
	}
}

func TestInACrowdPacesKeepToTheBudgetAndDoNotFlap(t *testing.T) {
	longRun(t)
	s := newStory(t, openField(10))
	const budget = 36_000
	// All stand in a ring around the viewer, so they are equally far, and fidget.
	viewer := s.arrive(Account{}, mesh.Config{UploadBudget: budget}, motion.Vec{})
	for i := range 30 {
		sin, cos := math.Sincos(float64(i))
		home := motion.Vec{X: 20 * cos, Y: 20 * sin}
		a := s.arrive(Account{}, mesh.Config{}, home)
		a.each = func() { a.body.GoTo(home.Scale(1 + 0.03*math.Sin(s.Elapsed().Seconds()*2+float64(i)))) }
	}
	viewer.each = func() {
		viewer.body.GoTo(motion.Vec{X: math.Sin(5 * s.Elapsed().Seconds()), Y: math.Cos(5 * s.Elapsed().Seconds())}.Scale(0.5))
	}
	s.settle()
	s.Run(5 * time.Second)
	before, changes := viewer.Stats(), 0
	for last := before; s.Elapsed() < time.Minute; s.Run(100 * ms) {
		now := viewer.Stats()
		for i, l := range now.Links {
			if l.Interval != last.Links[i].Interval {
				changes++
			}
		}
		last = now
	}
	if rate := float64(viewer.Stats().Sent.Sub(before.Sent).Wire) / 55; rate > budget || rate < budget*0.8 || changes > 3 {
		t.Errorf("it uploads %.0f B/s, and paces changed %d times", rate, changes)
	}
}

func TestPlayerAtRewindsOthersAndOneself(t *testing.T) {
	s := newStory(t, openField(10))
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	ada.body.GoTo(motion.Vec{X: 1000, Y: 20})
	s.Run(30 * time.Second)
	then, there := ada.Now(), ada.body.State().Pos
	s.Run(1500 * ms)
	for _, viewer := range []*actor{ada, bo} {
		if state, ok := viewer.PlayerAt(ada.Self().ID, then); !ok || state.Pos.Dist(there) > 0.1 {
			t.Errorf("%s has her at %v (%t); she was at %v", viewer.name, state.Pos, ok, there)
		}
		if _, ok := viewer.PlayerAt(ada.Self().ID, then.Add(-time.Minute)); ok {
			t.Errorf("%s claims to remember a minute back", viewer.name)
		}
	}
}

func TestWithoutExtrapolationAPlayerIsNeverShownPastAStop(t *testing.T) {
	for _, never := range []bool{false, true} {
		s := newStory(t, openField(10), network(netem.Conditions{Latency: 40 * ms, Loss: 0.3}))
		cfg := mesh.Config{Motion: motion.Policy{NoExtrapolation: never}}
		ada, bo := s.arrive(Account{}, cfg, motion.Vec{}), s.arrive(Account{}, cfg, motion.Vec{})
		s.settle()
		overshoot := 0.0
		for i := range 40 {
			wall := float64(3 * (i + 1))
			ada.body.GoTo(motion.Vec{X: wall})
			bo.each = func() {
				p, _ := bo.Player(ada.Self().ID)
				overshoot = max(overshoot, p.Pos.X-wall)
			}
			s.Run(3 * time.Second)
		}
		// At most 4 m/s for the horizon of 550 ms; and with the option, a rounding.
		if never && overshoot > 0.02 || !never && (overshoot < 0.1 || overshoot > 2.21) {
			t.Errorf("with NoExtrapolation %t she went %.2f m through the wall", never, overshoot)
		}
	}
}
