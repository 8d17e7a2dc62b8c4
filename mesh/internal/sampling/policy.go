// Package sampling turns a stream of positions into 32-byte samples and back
// into smooth movement. A [Sender] decides when a state is worth a [Sample], and
// a [Track] replays what arrives, slightly in the past, out of a [History].
//
// The package is pure: callers pass the time in, as a duration since any fixed
// instant. Lengths are metres.
package sampling

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/zonemesh/zonemesh/motion"
)

// IdleRefresh is how often a subject at rest is sampled. It is fixed because
// the same samples prove that a peer is alive.
const IdleRefresh = time.Second

// slowest is the longest interval that a crowd thins samples to.
const slowest = 800 * time.Millisecond

// entityRest is how often an entity that has long been at rest is sampled.
const entityRest = 4 * time.Second

// Policy is how one subject is sampled and shown on one link.
type Policy struct {
	motion.Policy
	// Relaxed spends fewer samples than the first release's defaults, which both
	// ends must agree to: it refreshes less often, reaches further, rides out a lost
	// sample, and predicts a turn of the head.
	Relaxed bool
	// Model is nil unless both ends have one.
	Model *Model
}

// modelFor returns none for a rider, since the walls aren't in its parent's frame.
func (p *Policy) modelFor(parent string) *Model {
	if parent != "" {
		return nil
	}
	return p.Model
}

// MayRelax reports whether a game has left to the library all that relaxing changes.
func MayRelax(p *motion.Policy) bool { return p.Refresh == 0 && p.Horizon == 0 && !p.NoExtrapolation }

const (
	// Relaxed refreshes come relaxedSwing before and after relaxedRefresh by turns.
	relaxedRefresh, relaxedSwing = 250 * time.Millisecond, 75 * time.Millisecond
	// relaxedHorizon covers one of each, so it outlasts a lost sample.
	relaxedHorizon = 2*relaxedRefresh + 50*time.Millisecond
)

// ErrPolicy is wrapped by the error for a [motion.Policy] that can't work.
var ErrPolicy = errors.New("invalid motion policy")

// These give a game's policy its defaults.

func refresh(p *Policy) time.Duration {
	if p.Relaxed {
		return relaxedRefresh
	}
	return cmp.Or(p.Refresh, 200*time.Millisecond)
}

func horizon(p *Policy) time.Duration {
	if p.Relaxed {
		return relaxedHorizon
	}
	return cmp.Or(p.Horizon, 250*time.Millisecond)
}

func tolerance(p *Policy) float64 { return cmp.Or(p.Tolerance, 0.12) }

// swing makes refreshes alternately a little early and a little late. SCTP
// acknowledges two packets with one if they are less than 200 ms apart, so at
// the default refresh this saves one acknowledgement in four.
func swing(p *Policy, late bool) time.Duration {
	by := min(refresh(p)/12, horizon(p)-refresh(p))
	if p.Relaxed {
		by = relaxedSwing
	}
	if late {
		return by
	}
	return -by
}

// reach is how far a receiver may extrapolate.
func reach(p *Policy) time.Duration {
	if p.NoExtrapolation {
		return 0
	}
	return horizon(p)
}

// Validate says what is wrong with p, or returns nil.
func Validate(game *motion.Policy) error {
	p := &Policy{Policy: *game}
	switch {
	case p.Refresh < 0:
		return fmt.Errorf("%w: Refresh %v is negative", ErrPolicy, p.Refresh)
	case p.Horizon < 0 || p.Horizon > time.Second:
		return fmt.Errorf("%w: Horizon %v is not between 0 and 1s", ErrPolicy, p.Horizon)
	case p.Tolerance < 0 || math.IsNaN(p.Tolerance):
		return fmt.Errorf("%w: Tolerance %v is not a distance", ErrPolicy, p.Tolerance)
	case refresh(p) > horizon(p):
		return fmt.Errorf("%w: Refresh %v outlasts Horizon %v, so players would freeze between samples; shorten Refresh or lengthen Horizon",
			ErrPolicy, refresh(p), horizon(p))
	case game.Physics != nil:
		return validatePhysics(game.Physics)
	}
	return nil
}

// cushion is how long a receiver waits beyond the samples' travel time.
func cushion(p *Policy, ceiling time.Duration, pace Pace) time.Duration {
	const frame = 20 * time.Millisecond // a sample leaves on the frame after it falls due
	interval := pace.Interval(ceiling)
	switch {
	case p.NoExtrapolation:
		return max(interval, refresh(p)+swing(p, true)) + frame
	case pace > 0:
		return interval
	}
	// A change of course waits up to one interval for its sample, and usually
	// not at all. Covering the rest would cost more delay than it saves error.
	return interval * 45 / 100
}

// Pace thins the samples for one receiver: each step doubles the shortest
// gap between them.
type Pace uint8

// Interval returns the shortest gap between samples in a zone whose own
// shortest gap is ceiling.
func (p Pace) Interval(ceiling time.Duration) time.Duration { return min(ceiling<<p, slowest) }

// EntityInterval is Interval for an entity, which goes on doubling where the receiver
// knows of that. It waits no longer than for a player, and extrapolates over the rest.
func (p Pace) EntityInterval(ceiling time.Duration) time.Duration { return ceiling << p }

// MaxPace is the greatest that a sample can carry.
const MaxPace Pace = 7

// Slowest reports whether a further step would change nothing.
func (p Pace) Slowest(ceiling time.Duration) bool {
	return p >= MaxPace || p.Interval(ceiling) == slowest
}
