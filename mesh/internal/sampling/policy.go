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

// ErrPolicy is wrapped by the error for a [motion.Policy] that can't work.
var ErrPolicy = errors.New("invalid motion policy")

// These give a game's policy its defaults.

func refresh(p *motion.Policy) time.Duration { return cmp.Or(p.Refresh, 200*time.Millisecond) }
func tolerance(p *motion.Policy) float64     { return cmp.Or(p.Tolerance, 0.12) }
func horizon(p *motion.Policy) time.Duration { return cmp.Or(p.Horizon, 250*time.Millisecond) }

// swing makes refreshes alternately a little early and a little late. SCTP
// acknowledges two packets with one if they are less than 200 ms apart, so at
// the default refresh this saves one acknowledgement in four.
func swing(p *motion.Policy, late bool) time.Duration {
	by := min(refresh(p)/12, horizon(p)-refresh(p))
	if late {
		return by
	}
	return -by
}

// reach is how far a receiver may extrapolate.
func reach(p *motion.Policy) time.Duration {
	if p.NoExtrapolation {
		return 0
	}
	return horizon(p)
}

// Validate says what is wrong with p, or returns nil.
func Validate(p *motion.Policy) error {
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
	}
	return nil
}

// cushion is how long a receiver waits beyond the samples' travel time.
func cushion(p *motion.Policy, ceiling time.Duration, pace Pace) time.Duration {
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

// Slowest reports whether a further step would change nothing.
func (p Pace) Slowest(ceiling time.Duration) bool { return p >= 7 || p.Interval(ceiling) == slowest }
