package sampling

import (
	"math"
	"time"

	"github.com/zonemesh/zonemesh/motion"
)

// Changes smaller than these wait for the refresh.
const (
	speedStep = 0.1           // m/s
	angleStep = math.Pi / 180 // rad
	restStep  = 0.01          // m, at rest, where nothing hides an error
)

// stopRepeats is how often a stop is sent again: one lost stop would leave
// the receiver wrong until the idle refresh.
const stopRepeats = 2

// A zone with a shorter interval than this asks for it to be fought in, so there
// a swerve is repeated too: until the refresh, one that was lost has the receiver
// show its subject running the wrong way.
const (
	usualInterval = 100 * time.Millisecond
	swerve        = 2 // m/s
)

// Subject is a moving thing as its sender knows it.
type Subject struct {
	motion.State
	// Teleports rises by one with each jump that must not be smoothed.
	Teleports uint8
}

// Rate is what a link allows and needs at present.
type Rate struct {
	// Interval is the shortest gap between samples.
	Interval time.Duration
	// Lossy raises the refresh to that ceiling, since at the usual refresh one
	// lost sample outlasts the horizon.
	Lossy bool
}

// Sender decides when one subject is worth a sample to one receiver. The zero
// value has sent nothing, so its first sample is due at once.
type Sender struct {
	started bool
	last    Subject
	lastAt  time.Duration
	next    time.Duration // no sample before this
	repeats int
	long    bool // which way the next refresh swings
}

// Due reports whether s should be sent now.
func (d *Sender) Due(now time.Duration, s *Subject, p *motion.Policy, r Rate) bool {
	if !d.started {
		return true
	}
	if now < d.next {
		return false
	}
	refresh, tolerance := refresh(p)+swing(p, d.long), tolerance(p)
	if resting(s.State) {
		refresh, tolerance = IdleRefresh, restStep
	} else if r.Lossy {
		return true
	}
	// A frame that comes a hair early shouldn't put the refresh off to the next.
	const early = time.Millisecond
	age := now - d.lastAt
	return d.repeats > 0 || age >= refresh-early ||
		s.Teleports != d.last.Teleports || s.Pose != d.last.Pose ||
		resting(s.State) != resting(d.last.State) || s.Vel.Dist(d.last.Vel) > speedStep ||
		math.Abs(turn(d.last.Yaw, s.Yaw)) > angleStep || math.Abs(s.Pitch-d.last.Pitch) > angleStep ||
		s.Pos.Dist(after(d.last.State, age).Pos) > tolerance
}

// Sent records that s left now.
func (d *Sender) Sent(now time.Duration, s *Subject, r Rate) {
	switch {
	case !resting(s.State) && r.Interval >= usualInterval:
		d.repeats = 0
	case !resting(s.State) && s.Vel.Dist(d.last.Vel) > swerve:
		d.repeats = stopRepeats
	case !resting(s.State):
		d.repeats = max(d.repeats-1, 0)
	case !d.started || !resting(d.last.State) || s.Pose != d.last.Pose || s.Pos.Dist(d.last.Pos) > restStep:
		d.repeats = stopRepeats
	case d.repeats > 0:
		d.repeats--
	}
	// Count from the slot, not from the frame that served it, or frame times
	// would round the rate down. The mean still never passes the ceiling.
	slot := now - r.Interval/10
	if d.started {
		slot = max(slot, min(d.next, now))
	}
	d.long = !d.long
	d.started, d.last, d.lastAt, d.next = true, *s, now, slot+r.Interval
}
