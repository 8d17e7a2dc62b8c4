package sampling

import (
	"math"
	"time"

	"github.com/zonemesh/zonemesh/motion"
)

const (
	// easing is the time constant with which a correction fades on screen.
	easing = 50 * time.Millisecond
	// outlier is how far a sample's travel time may stray before the sample
	// is stale, or its sender's clock has stepped.
	outlier = time.Second
	// The shown clock runs at most this much slower or faster than the real one while
	// the delay changes. Only a change of a tenth of a second or more gets near either.
	maxSlowdown, maxSpeedup = 0.25, 0.6
	// So many samples in a row that come quicker by newPath show that a queue has drained.
	newPath, newPathAfter = 150 * time.Millisecond, 3
)

// Shown is a subject as it should be drawn.
type Shown struct {
	// State is in the frame of the Parent, if it has one.
	motion.State
	Parent string
	// HasTeleported says that it has since it was last shown, or that it never was.
	HasTeleported bool
	// Time is the instant that is being shown, on the sender's clock.
	Time time.Duration
	// Held says that samples have run out and the subject stands frozen.
	Held bool
}

// Track plays one subject's samples back, late by a delay that follows their
// jitter. It compares the sender's clock with the receiver's only through
// arrival times, so the two needn't agree. The zero value is empty.
type Track struct {
	// IsGentle fades a large correction at a steady speed. That suits a thing, and whoever carries one.
	IsGentle bool

	teleports uint8

	transit, jitter time.Duration // mean and mean deviation of arrival minus send time
	measured        int
	arrived         time.Duration // of the last sample taken
	staleSince      time.Duration // of a run of stale samples, if stale
	stale           bool
	quicker         int // samples in a row that came by a new path
	cushion, reach  time.Duration
	spin            spin
	lag             time.Duration // local time minus shown time

	showing bool
	shownAt time.Duration // local time of the last Show
	base    moment        // what history said then
	revised bool          // history has changed since
	offset  motion.Vec    // what is left of past corrections
	twist   float64       // the same for yaw

	// It is kilobytes long. Last, it leaves what each frame reads in one stretch of memory.
	History
}

// Add takes a sample that arrived now from a zone whose shortest gap between
// samples is ceiling. It reports false for one that is out of date.
func (t *Track) Add(now time.Duration, s *Sample, p *Policy, ceiling time.Duration) bool {
	if t.size > 0 && s.Time <= t.newest().at && t.newest().at-s.Time < outlier {
		return false
	}
	transit := now - s.Time
	switch stray := transit - t.transit; {
	case t.size == 0:
	case stray < -outlier:
		t.restart()
	case stray > outlier:
		// A backlog drains in a burst. Lateness that lasts is a new path or clock.
		if !t.stale {
			t.stale, t.staleSince = true, now
		}
		if now-t.staleSince < outlier {
			return false
		}
		t.restart()
	}
	if !t.add(s.Time, s.State, s.Parent, s.Teleports != t.teleports) {
		return false
	}
	t.measure(transit)
	t.stale = false
	t.revised = true
	t.arrived = now
	t.teleports = s.Teleports
	t.cushion, t.reach = cushion(p, ceiling, s.Pace), reach(p)
	t.model = p.Model
	// A thing that moves in its carrier's hands won't go on for long, however slowly it is sampled.
	if s.Entity && s.Parent != Avatar && t.reach > 0 {
		t.reach += max(s.Pace.EntityInterval(ceiling)-slowest, 0)
	}
	t.spin = spin{}
	if p.Relaxed && t.size > 1 {
		if before, last := t.nth(t.size-2), t.newest(); before.stretch == last.stretch {
			t.spin = spinBetween(&before.State, &last.State, last.at-before.at)
		}
	}
	if !t.showing {
		t.lag = t.target()
	}
	return true
}

func (t *Track) restart() {
	t.size = 0
	t.measured, t.jitter = 0, 0
	t.showing = false
}

func (t *Track) measure(transit time.Duration) {
	t.quicker++
	if transit > t.transit-newPath {
		t.quicker = 0
	}
	if t.quicker == newPathAfter {
		t.quicker, t.measured, t.jitter = 0, 0, 0
	}
	t.measured = min(t.measured+1, 16)
	n := time.Duration(t.measured)
	if n > 1 {
		t.jitter += ((transit - t.transit).Abs() - t.jitter) / n
	}
	t.transit += (transit - t.transit) / n
}

func (t *Track) target() time.Duration { return t.transit + 2*t.jitter + t.cushion }

// Jitter returns the mean deviation of the samples' travel times.
func (t *Track) Jitter() time.Duration { return t.jitter }

// Latest returns the newest sample's subject, unsmoothed, if there is one.
func (t *Track) Latest() (Subject, bool) {
	if t.size == 0 {
		return Subject{}, false
	}
	return Subject{State: t.newest().State, Parent: *t.parentOf(t.newest()), Teleports: t.teleports}, true
}

// SentAt returns when, on the sender's clock, something left that arrived at a local time.
func (t *Track) SentAt(arrived time.Duration) time.Duration { return arrived - t.transit }

// teleportSlack is how far from a teleport's sample something may have left, and be of the same frame.
// A sender of the first release holds that sample back for up to an interval.
const teleportSlack = usualInterval + 20*time.Millisecond

// ShownWith returns the instant with which to show something that the sender has said, and that arrived
// at a local time. That is when it left, or the time of a teleport that went with it.
func (t *Track) ShownWith(arrived time.Duration) time.Duration {
	sentAt := t.SentAt(arrived)
	for i := t.size - 1; i > 0 && t.nth(i).at > sentAt-teleportSlack-2*t.jitter; i-- {
		if m := t.nth(i); m.teleports != t.nth(i-1).teleports && m.at < sentAt+teleportSlack+2*t.jitter {
			return m.at
		}
	}
	return sentAt
}

// LatestTime returns when the newest sample was taken, on the sender's clock.
// There must be one.
func (t *Track) LatestTime() time.Duration { return t.newest().at }

// Past is [History.At] with the policy's horizon, and the parent that the subject had.
func (t *Track) Past(at time.Duration) (Subject, bool) {
	if t.size == 0 || at < t.nth(0).at {
		return Subject{}, false
	}
	m := t.lookUp(at, t.reach)
	return Subject{State: m.State, Parent: *t.parentOf(&m)}, true
}

// predict is [History.lookUp], with the head turning on as it was.
func (t *Track) predict(at time.Duration) moment {
	m := t.lookUp(at, t.reach)
	if ahead := at - t.newest().at; ahead > 0 && t.spin != (spin{}) {
		m.State = t.spin.apply(m.State, ahead)
	}
	return m
}

// Show returns what to draw now, or false before the first sample. Call it
// once a frame: it also advances the easing and the delay.
func (t *Track) Show(now time.Duration) (Shown, bool) {
	if t.size == 0 {
		return Shown{}, false
	}
	if t.showing {
		t.advance(now - t.shownAt)
	}
	at := now - t.lag
	m := t.predict(at)
	hasTeleported := !t.showing || m.teleports != t.base.teleports
	if !t.showing || m.stretch != t.base.stretch {
		t.offset, t.twist = motion.Vec{}, 0
	}
	t.showing = true
	t.revised = false
	t.shownAt, t.base = now, m

	shown := Shown{State: m.State, Parent: *t.parentOf(&m), HasTeleported: hasTeleported, Time: at}
	shown.Pos = shown.Pos.Add(t.offset)
	shown.Yaw = turn(0, shown.Yaw+t.twist)
	if last := t.newest(); resting(last.State) {
		shown.Held = now-t.arrived > 3*IdleRefresh
	} else {
		shown.Held = at-last.at > t.reach
	}
	return shown, true
}

func (t *Track) advance(dt time.Duration) {
	if t.revised {
		m := t.predict(t.shownAt - t.lag)
		t.offset = t.offset.Add(t.base.Pos.Sub(m.Pos))
		t.twist += turn(m.Yaw, t.base.Yaw)
	}
	if within(t.offset, 1e-4) && math.Abs(t.twist) < 1e-4 {
		t.offset, t.twist = motion.Vec{}, 0
	} else {
		fade := math.Exp(-dt.Seconds() / easing.Seconds())
		t.offset = t.offset.Scale(t.fading(fade, t.offset.Len(), blendSpeed*dt.Seconds()))
		t.twist *= t.fading(fade, math.Abs(t.twist), gentleSpin*dt.Seconds())
	}
	// Close the gap to the target delay over about half a second.
	step := float64(t.target()-t.lag) * min(2*dt.Seconds(), 1)
	t.lag += time.Duration(min(max(step, -maxSpeedup*float64(dt)), maxSlowdown*float64(dt)))
}

// fading returns the share of a correction that is left after a frame, in which a gentle track takes at most one step of it.
func (t *Track) fading(fade, correction, step float64) float64 {
	if t.IsGentle && correction > 0 && correction < blendReach {
		return max(fade, 1-step/correction)
	}
	return fade
}
