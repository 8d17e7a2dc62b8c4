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
	glance    = 6 * angleStep // on a relaxed link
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

// An impact, a teleport or a change of parent can't wait for its slot: meanwhile the receiver
// carries its subject on through the floor. It borrows the time, and the gaps after it repay that.
const (
	// minGap is the least between two samples, and echoGap that before such a one is sent again.
	// The receiver's delay covers one echo, so a single loss does no harm.
	minGap, echoGap = 5 * time.Millisecond, 25 * time.Millisecond
	// maxLead and maxEchoLead are in intervals. Each gap is longer by up to an interval over repayment.
	maxLead, maxEchoLead, repayment = 5, 3, 3
)

// minPose is the least time that a receiver is given each pose for.
const minPose = 60 * time.Millisecond

// Rate is what a link allows and needs at present.
type Rate struct {
	// Interval is the shortest gap between samples.
	Interval time.Duration
	// Lossy raises the refresh to that ceiling, since at the usual refresh one
	// lost sample outlasts the horizon.
	Lossy bool
	// Loss is the share of samples that the receiver misses.
	Loss float64
	// MayRest says that the samples prove nothing else, so those at rest may be rare.
	MayRest bool
	// IsThinned says that the link is short of bandwidth, so an impact waits for its slot.
	IsThinned bool
}

// HeavyLoss is the share from which a relaxed link loses two samples in a row too often.
const HeavyLoss = 0.12

// lossyInterval is the shortest gap on such a link. Each loss costs SCTP several packets, so a sample
// costs it twice the usual, and the relaxed horizon outlasts two lost ones even at this gap.
const lossyInterval = 150 * time.Millisecond

// Under returns the rate that a policy makes of r.
func (r Rate) Under(p *Policy) Rate {
	if p.Relaxed && r.NeedsCeiling(p) {
		r.Interval = max(r.Interval, lossyInterval)
	}
	return r
}

// NeedsCeiling reports whether a moving subject is sampled as often as the interval allows.
func (r Rate) NeedsCeiling(p *Policy) bool { return r.Lossy && (!p.Relaxed || r.Loss >= HeavyLoss) }

// Sender decides when one subject is worth a sample to one receiver. The zero
// value has sent nothing, so its first sample is due at once.
type Sender struct {
	started  bool
	last     Subject
	lastAt   time.Duration
	next     time.Duration // no sample before this
	interval time.Duration // by which that was set
	lead     time.Duration // how far it has run ahead of the rate
	echoes   int           // still to send, of an urgent sample
	posedAt  time.Duration // when the pose last changed
	spin     spin          // as the receiver predicts it
	repeats  int
	rests    int  // samples in a row at rest
	long     bool // which way the next refresh swings
}

// IsOpen reports whether the rate allows a sample now.
func (d *Sender) IsOpen(now time.Duration, r Rate) bool { return !d.started || now >= d.opensAt(r) }

// opensAt counts a rate that has risen at once.
func (d *Sender) opensAt(r Rate) time.Duration { return min(d.next, d.next-d.interval+r.Interval) }

// IsUrgent reports whether s should be sent now, even ahead of its slot.
func (d *Sender) IsUrgent(now time.Duration, s *Subject, p *Policy, r Rate) bool {
	age := now - d.lastAt
	isEchoDue := d.echoes > 0 && age >= echoGap && d.lead < maxEchoLead*r.Interval
	if !d.started || isEchoDue {
		return true
	}
	return age >= minGap && d.lead < maxLead*r.Interval && d.hasJolted(age, s, p, r)
}

func (d *Sender) hasJolted(age time.Duration, s *Subject, p *Policy, r Rate) bool {
	if s.Teleports != d.last.Teleports || s.Parent != d.last.Parent {
		return true
	}
	return s.impacts != d.last.impacts && !r.IsThinned && s.Vel.Dist(d.predict(age, p).Vel) > speedStep
}

// predict returns what the receiver makes of the last sample, at an age.
func (d *Sender) predict(age time.Duration, p *Policy) motion.State {
	return p.modelFor(d.last.Parent).advance(d.last.State, age)
}

// Next returns what to send of a subject. Poses that came and went between two samples take
// turns, so that the shortest is seen. If they come faster than that for long, some are skipped.
func (d *Sender) Next(now time.Duration, s Subject) Subject {
	unsent := int(s.poses - d.last.poses)
	switch {
	case !d.started || unsent == 0 || unsent > len(s.recentPoses) || s.Teleports != d.last.Teleports:
	case now < d.posedAt+min(minPose, d.interval*3/4):
		s.poses, s.Pose = d.last.poses, d.last.Pose
	default:
		s.poses = d.last.poses + 1
		s.Pose = *s.poseAt(s.poses)
	}
	return s
}

// Due reports whether s should be sent now.
func (d *Sender) Due(now time.Duration, s *Subject, p *Policy, r Rate) bool {
	if d.IsUrgent(now, s, p, r) {
		return true
	}
	if !d.IsOpen(now, r) {
		return false
	}
	refresh, tolerance := refresh(p)+swing(p, d.long), tolerance(p)
	if resting(s.State) {
		refresh, tolerance = IdleRefresh, restStep
		if r.MayRest && d.rests > stopRepeats+1 {
			refresh = entityRest
		}
	} else if r.NeedsCeiling(p) {
		return true
	}
	// A frame that comes a hair early shouldn't put the refresh off to the next.
	const early = time.Millisecond
	age := now - d.lastAt
	hasChanged := s.Teleports != d.last.Teleports || s.Parent != d.last.Parent || s.Pose != d.last.Pose || s.poses != d.last.poses
	return d.repeats > 0 || age >= refresh-early || hasChanged || d.hasTurned(age, s, p) || d.hasStrayed(age, s, p, tolerance)
}

// hasStrayed reports whether the receiver shows the subject in the wrong place, or at the wrong velocity.
func (d *Sender) hasStrayed(age time.Duration, s *Subject, p *Policy, tolerance float64) bool {
	shown := d.predict(age, p)
	// A game applies gravity once a frame, and a model all the time.
	speedTolerance := speedStep + p.modelFor(d.last.Parent).pull(d.last.State).Len()*modelStep.Seconds()
	return resting(s.State) != resting(shown) || s.Vel.Dist(shown.Vel) > speedTolerance || s.Pos.Dist(shown.Pos) > tolerance
}

// hasTurned reports whether the receiver shows the subject facing too far the wrong way.
func (d *Sender) hasTurned(age time.Duration, s *Subject, p *Policy) bool {
	shown, limit := d.last.State, angleStep
	if p.Relaxed {
		shown = d.spin.apply(shown, age)
		if age < refresh(p)+swing(p, d.long) {
			limit = glance
		}
	}
	return math.Abs(turn(shown.Yaw, s.Yaw)) > limit || math.Abs(s.Pitch-shown.Pitch) > limit
}

// Overdue returns how badly s needs a sample: the time since the last, in intervals. A first
// sample counts as a little late, so that a crowd of those can't hold up what moves, and
// one that only repeats a rest as less than on time.
func (d *Sender) Overdue(now time.Duration, s *Subject, r Rate) float64 {
	switch age := now - d.lastAt; {
	case !d.started:
		return 1.5
	case resting(s.State) && *s == d.last:
		return float64(age) / float64(age+entityRest)
	default:
		return float64(age) / float64(r.Interval)
	}
}

// Sent records that s left now.
func (d *Sender) Sent(now time.Duration, s *Subject, p *Policy, r Rate) {
	d.planRepeats(now, s, p, r)
	d.takeSlot(now, r)
	d.spin = spin{}
	if d.started && s.Teleports == d.last.Teleports && s.Parent == d.last.Parent {
		d.spin = spinBetween(&d.last.State, &s.State, now-d.lastAt)
	}
	if s.Pose != d.last.Pose {
		d.posedAt = now
	}
	d.long = !d.long
	d.started, d.last, d.lastAt = true, *s, now
}

func (d *Sender) planRepeats(now time.Duration, s *Subject, p *Policy, r Rate) {
	age := now - d.lastAt
	swerves := d.started && s.Vel.Dist(d.predict(age, p).Vel) > swerve
	hasSettled := !d.started || !resting(d.last.State) || s.Pose != d.last.Pose || s.Pos.Dist(d.last.Pos) > restStep
	switch {
	case resting(s.State) && hasSettled:
		d.repeats = stopRepeats
	case resting(s.State):
		d.repeats = max(d.repeats-1, 0)
	case swerves && p.Relaxed && r.Interval <= usualInterval:
		d.repeats = 1 // if it is lost, the refresh is a long time to run the wrong way
	case r.Interval >= usualInterval:
		d.repeats = 0
	case s.Vel.Dist(d.last.Vel) > swerve:
		d.repeats = stopRepeats
	default:
		d.repeats = max(d.repeats-1, 0)
	}
	d.rests++
	if !resting(s.State) || d.repeats == stopRepeats {
		d.rests = 0
	}
	switch {
	case !d.started || r.IsThinned || !d.hasJolted(age, s, p, r):
		d.echoes = max(d.echoes-1, 0)
	case r.Loss > 0:
		d.echoes = 2
	default:
		d.echoes = 1
	}
}

// takeSlot counts from the slot, not from the frame that served it, or frame times
// would round the rate down. The mean still never passes the ceiling.
func (d *Sender) takeSlot(now time.Duration, r Rate) {
	slot := now - r.Interval/10
	if d.started {
		slot = max(slot, min(d.next, now))
		d.lead = max(d.lead+d.opensAt(r)-slot, 0)
	}
	repaid := min(d.lead, r.Interval/repayment)
	d.lead -= repaid
	d.interval, d.next = r.Interval, slot+r.Interval+repaid
}
