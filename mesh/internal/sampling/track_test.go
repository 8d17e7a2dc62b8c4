package sampling_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/motion"
)

func TestHistoryRebuildsCornersCurvesAndJumps(t *testing.T) {
	corner := func(t float64) motion.State {
		if t < 0.33 {
			return straight(t)
		}
		return motion.State{Pos: motion.Vec{X: 4 * 0.33, Y: 4 * (t - 0.33)}, Vel: motion.Vec{Y: 4}}
	}
	jump := func(t float64) motion.State {
		return motion.State{Pos: motion.Vec{Z: 5*t - 4.9*t*t}, Vel: motion.Vec{Z: 5 - 9.8*t}}
	}
	noVelocity := func(t float64) motion.State { return motion.State{Pos: straight(t).Pos} }
	for name, p := range map[string]path{"corner": corner, "stop": stopsAt(0.47), "circle": circling, "jump": jump, "no velocity": noVelocity} {
		var h sampling.History
		for at := time.Duration(0); at <= time.Second; at += 200 * ms {
			h.Add(at, p(at.Seconds()), false)
		}
		for at := time.Duration(0); at <= time.Second; at += 5 * ms {
			if got, ok := h.At(at, 0); !ok || got.Pos.Dist(p(at.Seconds()).Pos) > 0.005 {
				t.Fatalf("%s at %v: %v, want %v", name, at, got.Pos, p(at.Seconds()).Pos)
			}
		}
	}
}

func TestHistoryIsBoundedAndTurnsTheShortWay(t *testing.T) {
	var h sampling.History
	for i := range 100 {
		h.Add(time.Duration(i)*time.Second, motion.State{Yaw: 3 - 6*float64(i%2)}, false)
	}
	if _, ok := h.At(35*time.Second, 0); ok || h.Add(99*time.Second, motion.State{}, false) {
		t.Error("it should hold only the newest 64, and refuse a time that isn't new")
	}
	if s, ok := h.At(36500*ms, 0); !ok || math.Abs(s.Yaw) < 3.14 {
		t.Errorf("between 3 and -3 the yaw is %v", s.Yaw)
	}
}

// feed plays a path into a track at 10 Hz, and shows every frame.
func feed(p path, until time.Duration, transit func(sent time.Duration) (time.Duration, bool), each func(now time.Duration, s sampling.Shown)) {
	var track sampling.Track
	var policy sampling.Policy
	arrivals := map[time.Duration][]sampling.Sample{}
	for sent := time.Duration(0); sent < until; sent += 100 * ms {
		if delay, arrives := transit(sent); arrives {
			at := (sent + delay).Truncate(ms)
			arrivals[at] = append(arrivals[at], sampling.Sample{State: p(sent.Seconds()), Time: sent})
		}
	}
	for now := time.Duration(0); now < until; now += ms {
		for _, s := range arrivals[now] {
			track.Add(now, &s, &policy, 100*ms)
		}
		if now%(16*ms) == 0 {
			if shown, ok := track.Show(now); ok {
				each(now, shown)
			}
		}
	}
}

func TestTheDelayFollowsJitter(t *testing.T) {
	for jitter, want := range map[time.Duration]time.Duration{ms: 145 * ms, 80 * ms: 185 * ms} {
		random := rand.New(rand.NewPCG(1, 2))
		var delay time.Duration
		feed(straight, 20*time.Second,
			func(time.Duration) (time.Duration, bool) {
				return 100*ms - jitter/2 + time.Duration(random.Int64N(int64(jitter))), true
			},
			func(now time.Duration, s sampling.Shown) { delay = now - s.Time })
		if (delay - want).Abs() > 15*ms {
			t.Errorf("with a spread of %v the delay is %v, want about %v", jitter, delay, want)
		}
	}
}

func TestPastTheHorizonASubjectIsHeldAndThenEasedBack(t *testing.T) {
	var last sampling.Shown
	heldFor, longest := time.Duration(0), 0.0
	feed(straight, 6*time.Second,
		func(sent time.Duration) (time.Duration, bool) {
			return 50 * ms, sent <= 2*time.Second || sent >= 3*time.Second
		},
		func(now time.Duration, s sampling.Shown) {
			if s.Held {
				heldFor += 16 * ms
				if math.Abs(s.Pos.X-4*2.25) > 1e-6 {
					t.Fatalf("at %v it is held at %v, not 250 ms past its last sample", now, s.Pos)
				}
			}
			last, longest = s, max(longest, s.Pos.Dist(last.Pos))
		})
	// It is 2.8 m behind when samples return.
	if heldFor < 650*ms || heldFor > 750*ms || longest > 1 || last.Pos.Dist(straight(last.Time.Seconds()).Pos) > 0.001 {
		t.Errorf("held for %v, with a longest step of %.2f m, ending at %+v", heldFor, longest, last)
	}
}

func TestABacklogIsDiscardedButALastingChangeOfClockIsFollowed(t *testing.T) {
	var track sampling.Track
	var policy sampling.Policy
	add := func(now, sent time.Duration) bool {
		return track.Add(now, &sampling.Sample{Time: sent}, &policy, 100*ms)
	}
	if !add(10*time.Second, today) || add(10*time.Second, today) || add(15*time.Second, today+time.Second) || !add(15*time.Second, today+5*time.Second) {
		t.Error("it should take fresh samples, and neither a repeat nor one that is four seconds late")
	}
	if !add(16*time.Second, today+time.Hour) {
		t.Error("it should follow a clock that steps forward at once")
	}
	if add(17*time.Second, today) || !add(18100*ms, today+1100*ms) {
		t.Error("it should follow a clock that steps back after a second")
	}
}
