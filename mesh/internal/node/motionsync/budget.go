package motionsync

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/internal/sctp"
	"github.com/zonemesh/zonemesh/motion"
)

const (
	// reshare is how often the budget is shared out again.
	reshare = 250 * time.Millisecond
	// The nearest few get the full rate before anyone else gets more than the
	// least. They are more than the vital eight, because to keep paces
	// from flapping, a peer that has a faster one counts as nearer by loyalty.
	vital, nearest = 8, 14
	loyalty        = 0.8
	// Beyond the nearest, a peer's distance is also averaged, over this many
	// sharings, unless it leaps by more metres than anyone runs in that time.
	settling, leap = 20, 100
	// Only so many, and the host, get more than the usual rate, whatever the budget.
	favoured, usual = 32, 100 * time.Millisecond
)

// load is what one link costs at each pace.
type load struct {
	flow          *flow
	subjects      int
	ceiling       time.Duration
	pace, fastest sampling.Pace
	distance      float64
}

// isJudge reports whether the link is to the host of a fast zone.
func (l load) isJudge() bool { return l.distance < 0 }

func (l load) canSpeedUp() bool { return l.pace > l.fastest }

// cost returns the bytes a second that the link takes if every subject needs
// every sample it may have. Budgeting for the worst case means that paces don't
// change when players start and stop.
func (l load) cost(pace sampling.Pace) float64 {
	interval, payload := pace.Interval(l.ceiling), l.subjects*sampling.SampleSize
	if l.subjects == 0 {
		interval, payload = beatInterval, wire.BeatSize
	}
	if !l.flow.Direct {
		payload += wire.TunnelCost
	}
	_, bytes := sctp.Cost(payload)
	if sctp.Overlaps(interval, l.flow.RoundTrip()) {
		bytes += sctp.GuardCost
	}
	return float64(bytes) / interval.Seconds()
}

// ackCost returns the bytes a second that acknowledging the peer's samples takes.
func (l load) ackCost(now time.Duration) float64 {
	interval := beatInterval
	if now-l.flow.sampledAt < 2*beatInterval {
		interval = l.flow.theirPace.Interval(l.ceiling)
	}
	if interval < sctp.AckDelay {
		interval *= 2 // one covers two
	}
	return sctp.AckCost / interval.Seconds()
}

// share sets each link's pace so that the sum stays within the budget: a fast
// zone's host and the nearest few at the full rate, then everyone a step faster
// at a time, nearest first. No link goes below the slowest pace, whatever that costs.
func (s *Sync) share() {
	now := s.st.Now.Local
	if s.sharedAt != 0 && now-s.sharedAt < reshare {
		return
	}
	s.sharedAt = now
	spare := allowance(s.cfg.Budget - s.st.RelayLoad)
	loads := s.loads[:0]
	for _, f := range s.flows.Values() {
		l := s.slowestLoad(f)
		spare -= allowance(l.cost(l.pace) + l.ackCost(now))
		loads = append(loads, l)
	}
	s.loads = loads
	rank(loads)
	limitUnfavoured(loads)

	if loads[0].isJudge() {
		spare.spend(loads[:1], 0)
	}
	headroom := allowance(s.cfg.Budget / 20)
	spare.spend(loads[:min(vital, len(loads))], 0)
	spare.spend(loads[:min(nearest, len(loads))], headroom)
	spare.spend(loads, headroom)
	for _, l := range loads {
		l.flow.pace = l.pace
	}
}

// slowestLoad returns a link's load at the slowest pace.
func (s *Sync) slowestLoad(f *flow) load {
	l := load{flow: f, ceiling: s.ceiling(s.st.Occupied), distance: s.distance(f)}
	if s.driving > 0 {
		n, ceiling := s.moverLoad(f)
		l.subjects = n
		l.ceiling = min(l.ceiling, ceiling)
	}
	if f.sees {
		l.subjects++
	}
	for !l.pace.Slowest(l.ceiling) {
		l.pace++
	}
	if math.Abs(l.distance-f.usualDistance) < leap {
		f.usualDistance += (l.distance - f.usualDistance) / settling
	} else {
		f.usualDistance = l.distance
	}
	if f.pace > 0 {
		l.distance /= loyalty
	}
	return l
}

// rank sorts the nearest by their distance now, and the rest by their usual one.
func rank(loads []load) {
	byDistance := func(a, b load) int { return cmp.Compare(a.distance, b.distance) }
	slices.SortStableFunc(loads, byDistance)
	rest := loads[min(nearest, len(loads)):]
	for i := range rest {
		f := rest[i].flow
		rest[i].distance = f.usualDistance / math.Pow(loyalty, float64(f.pace))
	}
	slices.SortStableFunc(rest, byDistance)
}

// limitUnfavoured holds all but the first few links to the usual rate.
func limitUnfavoured(loads []load) {
	places := favoured
	for i := range loads {
		l := &loads[i]
		if l.isJudge() {
			continue
		}
		if places > 0 {
			places--
			continue
		}
		for l.fastest.Interval(l.ceiling) < usual {
			l.fastest++
		}
	}
}

// allowance is bytes a second that are yet to be given to a link.
type allowance float64

// spend takes some links a step faster at a time, until all are at their fastest
// or one can't be paid for. A link that would be faster than it has been must
// leave the headroom, or every ripple in the cost would move it up and down.
func (spare *allowance) spend(loads []load, headroom allowance) {
	for slices.ContainsFunc(loads, load.canSpeedUp) {
		for i := range loads {
			l := &loads[i]
			if !l.canSpeedUp() {
				continue
			}
			extra := allowance(l.cost(l.pace-1) - l.cost(l.pace))
			needed := extra
			if l.pace <= l.flow.pace {
				needed += headroom
			}
			if extra > 0 && needed > *spare {
				return
			}
			*spare -= extra
			l.pace--
		}
	}
}

// distance ranks a link for the budget.
func (s *Sync) distance(f *flow) float64 {
	if !f.sees {
		return 2 * motion.MaxCoordinate
	}
	if s.st.Host(s.st.Occupied) == f.ID && s.st.World.Zone(s.st.Occupied).Rate > 10 {
		return -1 // a zone asks for more samples so that its host can judge by them
	}
	theirs, known := f.Track.Latest()
	if !known || s.st.Now.Local-f.sampledAt > outOfSight {
		return motion.MaxCoordinate
	}
	// Where it will be when a faster pace has taken effect.
	ahead := min(s.st.Now.Local-f.sampledAt, beatInterval) + reshare
	return theirs.Pos.Add(theirs.Vel.Scale(ahead.Seconds())).Dist(s.player.Pos.Add(s.player.Vel.Scale(reshare.Seconds())))
}
