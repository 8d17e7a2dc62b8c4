package match

import (
	"iter"
	"time"

	"github.com/zonemesh/zonemesh/motion"
)

// Thing is a thing as it is to be drawn.
type Thing[T State] struct {
	ID    uint32
	State T
	// Pos is smoothed. To smooth anything else, go Alpha of the way from State to Next.
	Pos   motion.Vec
	Next  T
	Alpha float64
}

// playback says which moment is shown.
type playback struct {
	timing
	// transit is from a snapshot's tick to its arrival, smoothed, and with any
	// difference between the two clocks.
	transit    time.Duration
	hasStarted bool
	shown      time.Duration // as room time; it never goes back
}

func (p *playback) arrived(at tick, now time.Duration) {
	transit := now - p.timeOf(at)
	if !p.hasStarted {
		p.transit, p.hasStarted = transit, true
	}
	p.transit += (transit - p.transit) / 32
}

func (p *playback) advance(now time.Duration) {
	if p.hasStarted {
		p.shown = max(p.shown, now-p.transit-p.delay())
	}
}

// span returns the snapshots on either side of what is shown, or else the nearest two, and
// how far between them that is. The share is over 1 while extrapolating.
func (p *playback) span(r ring, coast time.Duration) (from, to *snapshot, share float64) {
	next := min(1, len(r)-1)
	for next < len(r)-1 && p.timeOf(r[next].at) <= p.shown {
		next++
	}
	from, to = &r[max(next-1, 0)], &r[next]
	shown := min(p.shown, p.timeOf(to.at)+max(coast, 0))
	gap := p.timeOf(max(to.at-from.at, 1))
	return from, to, max(float64(shown-p.timeOf(from.at))/float64(gap), 0)
}

// Things yields the viewer's view as it was a moment ago, in the order of the IDs.
func (c *Client[A, C, T]) Things() iter.Seq[Thing[T]] {
	return func(yield func(Thing[T]) bool) {
		if len(c.inbox.ring) == 0 {
			return
		}
		from, to, share := c.playback.span(c.inbox.ring, c.rules.Horizon)
		current := from
		if share >= 1 {
			current = to
		}
		for _, it := range current.things() {
			before, wasThere := stateIn[T](from, it.id)
			after, stays := stateIn[T](to, it.id)
			switch {
			case !wasThere && !stays:
				continue
			case !wasThere:
				before = after
			case !stays:
				after = before
			}
			seen := Thing[T]{ID: uint32(it.id - firstID), State: before, Next: after, Alpha: share}
			seen.Pos = between(before.Position(), after.Position(), share, c.rules.SnapDistance)
			if share >= 1 {
				seen.State, seen.Alpha = after, 0
			}
			if !yield(seen) {
				return
			}
		}
	}
}

func isJump(distance, snap float64) bool { return snap > 0 && distance > snap }

// between goes a share of the way from a to b, or past it. A jump isn't smoothed.
func between(a, b motion.Vec, share, snap float64) motion.Vec {
	switch {
	case !isJump(a.Dist(b), snap):
		return a.Add(b.Sub(a).Scale(share))
	case share < 1:
		return a
	}
	return b
}
