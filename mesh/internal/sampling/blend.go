package sampling

import (
	"math"
	"time"

	"github.com/zonemesh/zonemesh/motion"
)

const (
	// A gap closes with the time constant blendTime, and no faster than blendSpeed, in m/s.
	blendTime  = 100 * time.Millisecond
	blendSpeed = 6
	// A gap of more metres than blendReach isn't worth closing, nor one after a pause in drawing.
	blendReach = 12
	blendPause = 250 * time.Millisecond
	// For settleTime after a hand-over, what a velocity doesn't account for is drawn at no more than settleSpeed.
	// The new sender's first corrections would otherwise come on top of the gap.
	settleTime  = 1500 * time.Millisecond
	settleSpeed = 10
	// holdBack is the most of a moving subject's step that closing a gap may take back.
	holdBack = 0.75
)

// Blend hides a hand-over. Another sender, or another parent, shows a subject at another delay,
// so there is a gap between where it was drawn and where it should be now. The zero value has drawn nothing.
type Blend struct {
	hasDrawn  bool
	drawnAt   time.Duration
	target    motion.State // as of then
	gap       motion.Vec
	twist     float64
	settlesAt time.Duration
}

// Snap forgets what has been drawn.
func (b *Blend) Snap() { *b = Blend{} }

// Start has a subject drawn at a place, with no gap.
func (b *Blend) Start(now time.Duration, at motion.State) {
	*b = Blend{hasDrawn: true, drawnAt: now, target: at}
}

// Settle is for a hand-over that leaves no gap, but may be followed by corrections.
func (b *Blend) Settle(now time.Duration) { b.settlesAt = now + settleTime }

// Draw returns where to draw a subject that should be at a target. IsHandOver says that the target
// doesn't follow on from the last.
func (b *Blend) Draw(now time.Duration, target motion.State, parent string, isHandOver bool) motion.State {
	switch elapsed := now - b.drawnAt; {
	case !b.hasDrawn || elapsed > blendPause:
		b.gap, b.twist = motion.Vec{}, 0
	case isHandOver:
		b.open(target, elapsed)
		b.Settle(now)
	case now < b.settlesAt && (parent == "" || parent == Avatar): // a rider must move as its parent does
		b.settle(target, elapsed, parent == Avatar)
	case b.gap != motion.Vec{} || b.twist != 0:
		b.close(elapsed)
	}
	b.hasDrawn, b.drawnAt, b.target = true, now, target
	target.Pos = target.Pos.Add(b.gap)
	target.Yaw = turn(0, target.Yaw+b.twist)
	return target
}

func (b *Blend) open(target motion.State, elapsed time.Duration) {
	b.gap = b.gap.Add(b.target.Pos).Add(target.Vel.Scale(elapsed.Seconds())).Sub(target.Pos)
	b.twist = turn(target.Yaw, b.target.Yaw+b.twist)
	if b.gap.Len() > blendReach {
		b.gap, b.twist = motion.Vec{}, 0
	}
}

// settle closes the gap in the first moments. What moves by itself doesn't turn back for that: it slows down.
func (b *Blend) settle(target motion.State, elapsed time.Duration, isCarried bool) {
	last := b.target.Pos.Add(b.gap)
	b.close(elapsed)
	step := target.Pos.Add(b.gap).Sub(last)
	if !resting(target) && !isCarried {
		heading := target.Vel.Scale(1 / target.Vel.Len())
		advance := target.Pos.Sub(b.target.Pos).Dot(heading)
		least := min(advance, (1-holdBack)*advance)
		step = step.Add(heading.Scale(max(least-step.Dot(heading), 0)))
	}
	jump := step.Sub(target.Vel.Scale(elapsed.Seconds()))
	if limit := settleSpeed * elapsed.Seconds(); jump.Len() > limit && jump.Len() < blendReach {
		step = step.Sub(jump.Scale(1 - limit/jump.Len()))
	}
	b.gap = last.Add(step).Sub(target.Pos)
}

func (b *Blend) close(elapsed time.Duration) {
	share := 1 - math.Exp(-elapsed.Seconds()/blendTime.Seconds())
	b.twist -= b.twist * share
	if math.Abs(b.twist) < 1e-3 {
		b.twist = 0
	}
	if within(b.gap, 1e-3) {
		b.gap = motion.Vec{}
		return
	}
	b.gap = b.gap.Scale(1 - min(share, blendSpeed*elapsed.Seconds()/b.gap.Len()))
}
