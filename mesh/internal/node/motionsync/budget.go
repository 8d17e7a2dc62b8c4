package motionsync

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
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
	// entityShare is the most that entities take of what the vital ones leave, while
	// players want it too. However little that is, a viewer gets leastForViewer bytes a second.
	entityShare, leastForViewer = 0.8, 5 * sampleCost
	// Only so many, and the host, get more than the usual rate, whatever the budget.
	favoured, usual = 32, 100 * time.Millisecond
)

// load is what one link costs at each pace.
type load struct {
	flow          *flow
	ceiling       time.Duration
	pace, fastest sampling.Pace
	distance      float64
	need          float64   // samples a second, if the pace allows them
	wanted        allowance // for its entities
}

// isJudge reports whether the link is to the host of a fast zone.
func (l load) isJudge() bool { return l.distance < 0 }

func (l load) canSpeedUp() bool { return l.pace > l.fastest }

// samplesAt returns the samples a second that the player takes at a pace.
func (l load) samplesAt(pace sampling.Pace) float64 {
	return min(l.need, 1/pace.Interval(l.ceiling).Seconds())
}

// cost returns the bytes a second that the player takes on the link, or its beats do.
func (l load) cost(pace sampling.Pace) float64 {
	perSecond, payload := l.samplesAt(pace), sampling.SampleSize
	if !l.flow.sees {
		perSecond, payload = 1/beatInterval.Seconds(), wire.BeatSize
	}
	if !l.flow.Direct {
		payload += wire.TunnelCost
	}
	_, bytes := sctp.Cost(payload)
	gap := time.Duration(float64(time.Second) / perSecond)
	if sctp.Overlaps(gap, l.flow.RoundTrip()) {
		bytes += sctp.GuardCost
	}
	return (float64(bytes) + sctp.RecoveryCost(l.flow.LossOut, gap, l.flow.RoundTrip())) * perSecond
}

// share sets each link's pace so that the sum stays within the budget: a fast zone's
// host and the nearest few at the full rate, then everyone a step faster at a time, nearest
// first, beside the entities. No link goes below the slowest pace, whatever that costs.
func (s *Sync) share() {
	now, upload := s.st.Now.Local, &s.st.Upload
	if s.sharedAt != 0 && now-s.sharedAt < reshare {
		return
	}
	elapsed := now - s.rankedAt
	s.sharedAt, s.rankedAt = now, now
	whole := allowance(upload.LeftForMotion() - s.st.RelayLoad)
	spare := whole - allowance(upload.Rates[state.ForMotionAcks])
	s.need.update(elapsed)
	loads := s.loads[:0]
	for _, f := range s.flows.Values() {
		if s.driving > 0 {
			s.rankViews(f, elapsed)
		}
		l := s.slowestLoad(f)
		spare -= allowance(l.cost(l.pace))
		loads = append(loads, l)
	}
	s.loads = loads
	near := min(countNearest(loads), len(loads))
	rank(loads, near)
	limitUnfavoured(loads)
	upload.VitalMotion = int(whole - spare + vitalCost(loads))

	if loads[0].isJudge() {
		spare.spend(loads[:1], 0)
	}
	spare.spend(loads[:min(vital, len(loads))], 0)
	reserved := min(wantedForAllViews(loads), max(spare, 0)*entityShare)
	spare -= reserved
	headroom := allowance(upload.Limit() / 20)
	spare.spend(loads[:near], headroom)
	spare.spend(loads, headroom)
	for _, l := range loads {
		l.flow.pace = l.pace
	}
	s.shareAmongViewers(loads, max(spare, 0)+reserved)
}

// vitalCost returns what the nearest few take at the usual refresh, beyond the slowest pace.
func vitalCost(loads []load) (sum allowance) {
	for _, l := range loads[:min(vital, len(loads))] {
		sum += allowance(l.cost(min(l.pace, 1)) - l.cost(l.pace))
	}
	return sum
}

func wantedForAllViews(loads []load) (sum allowance) {
	for i := range loads {
		loads[i].wanted = wantedForViews(loads[i])
		sum += loads[i].wanted
	}
	return sum
}

// shareAmongViewers gives each the same part of what its entities would take.
func (s *Sync) shareAmongViewers(loads []load, pool allowance) {
	s.st.Upload.StarvesEntities = false
	wanted := wantedForAllViews(loads)
	for _, l := range loads {
		if l.wanted > 0 {
			paceViews(l, max(pool*l.wanted/wanted, leastForViewer), s.st.Now.Local)
			s.st.Upload.StarvesEntities = s.st.Upload.StarvesEntities || l.flow.isStarved()
		}
	}
}

// slowestLoad returns a link's load at the slowest pace.
func (s *Sync) slowestLoad(f *flow) load {
	l := load{flow: f, ceiling: s.ceiling(s.st.Occupied), distance: s.distance(f), need: math.Inf(1)}
	if policy := s.policy(f.Peer, l.ceiling); policy.Relaxed && !s.rate(f, policy, 0, l.ceiling).NeedsCeiling(policy) {
		l.need = max(s.need.perSecond, leastNeed)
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

// countNearest returns how many get the full rate ahead of the rest. A player who needs
// fewer samples than a zone allows can give it to more of them, for the same bytes.
func countNearest(loads []load) int {
	var needed, allowed float64
	for _, l := range loads {
		needed += l.samplesAt(0)
		allowed += 1 / l.ceiling.Seconds()
	}
	return int(nearest * allowed / needed)
}

// rank sorts the nearest by their distance now, and the rest by their usual one.
func rank(loads []load, near int) {
	byDistance := func(a, b load) int { return cmp.Compare(a.distance, b.distance) }
	slices.SortStableFunc(loads, byDistance)
	rest := loads[near:]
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
	theirs := f.Avatar.Latest
	if f.sampledAt == 0 || s.st.Now.Local-f.sampledAt > outOfSight {
		return motion.MaxCoordinate
	}
	theirs.Pos = theirs.Pos.Add(theirs.Vel.Scale(min(s.st.Now.Local-f.sampledAt, beatInterval).Seconds()))
	return closest(theirs, s.ownPlace)
}
