package motionsync

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/quota"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/motion"
)

// Each viewer gets the entities that this node moves at paces of its own. Its nearest
// have the first claim on its share of the budget, and the others go as slowly as they must.

const (
	// nearViews is how many count as nearest. The next midViews stay midLead paces ahead of the rest.
	nearViews, midViews, midLead = 14, 28, 2
	// sampleCost is what a sample takes on the wire, with its share of a full datagram's headers.
	sampleCost  = sampling.SampleSize + headerShare
	headerShare = 4
	// An entity needs restingNeed samples a second at rest, and at least movingNeed otherwise.
	restingNeed, movingNeed = 0.3, 4.5
	// catchUp is about how long a viewer takes to shed the delay of a slow pace.
	catchUp = time.Second
	// maxAtOnce is the most entities sampled for one link at one time, which keeps
	// within what a link may send.
	maxAtOnce = 256
)

// view is one entity as one peer is sent it.
type view struct {
	*mover
	sender   sampling.Sender
	pace     sampling.Pace
	distance float64
	isMoving bool
}

func (v *view) interval() time.Duration { return v.pace.EntityInterval(v.ceiling) }

// audience is a peer as a viewer of entities.
type audience struct {
	zones   wire.Presence // as of when they last changed
	views   []*view       // nearest first
	viewOf  map[*mover]*view
	isAware bool // of where the viewer is

	// allowance is for the whole link, so entities get what the avatar leaves unused.
	allowance quota.Rate
	meter     quota.Meter
	gap       time.Duration // the least between datagrams of their own
	moversAt  time.Duration // when they were last sampled

	// need is the samples a second that a moving entity takes where its pace is no limit.
	// It is measured from fastSent, of fastViews such entities.
	need                float64
	fastSent, fastViews int
}

func (a *audience) setAllowance(perSecond int, now time.Duration) {
	next := quota.Rate{PerSecond: perSecond, Burst: perSecond/4 + wire.MaxDatagram}
	a.meter.ChangeRate(a.allowance, next, now)
	a.allowance = next
}

func (a *audience) forget(m *mover) {
	if v := a.viewOf[m]; v != nil {
		delete(a.viewOf, m)
		a.views = slices.DeleteFunc(a.views, func(other *view) bool { return other == v })
	}
}

// followZones takes in the peer's memberships, and reports whether they have changed.
func (f *flow) followZones() bool {
	if slices.Equal(f.zones.Zones, f.Zones) {
		return false
	}
	// Until it held a zone, it had no use for the samples of what was spawned there.
	for _, v := range f.views {
		was, is := f.zones.In(v.zone), f.In(v.zone)
		if was != nil && is != nil && is.Firm && !was.Firm {
			v.sender = sampling.Sender{}
		}
	}
	f.zones = f.Presence
	return true
}

// rankViews brings a peer's views up to date, some time after it last did.
func (s *Sync) rankViews(f *flow, elapsed time.Duration) {
	if f.viewOf == nil {
		f.viewOf = map[*mover]*view{}
	}
	f.views = slices.DeleteFunc(f.views, func(v *view) bool {
		if v.isSeenBy(f.Peer) {
			return false
		}
		delete(f.viewOf, v.mover)
		return true
	})
	for _, m := range s.movers.Values() {
		if m.driven && m.isSeenBy(f.Peer) && f.viewOf[m] == nil {
			f.viewOf[m] = &view{mover: m}
			f.views = append(f.views, f.viewOf[m])
		}
	}
	now := s.st.Now.Local
	f.isAware = f.sampledAt != 0 && now-f.sampledAt <= outOfSight
	for i, v := range f.views {
		v.isMoving = now-v.at < stoppedAfter && v.Vel != motion.Vec{}
		v.distance = closest(v.public.Latest, f.Avatar.Latest)
		if i >= nearViews {
			v.distance /= loyalty
		}
	}
	slices.SortStableFunc(f.views, func(a, b *view) int { return cmp.Compare(a.distance, b.distance) })
	if f.fastViews > 0 && elapsed > 0 {
		measured := float64(f.fastSent) / float64(f.fastViews) / elapsed.Seconds()
		f.need += (measured - f.need) * min(elapsed.Seconds(), 1)
	}
	f.need = max(f.need, movingNeed)
	f.fastSent = 0
}

// closest returns how near two subjects are, now or once a faster pace could have taken effect.
func closest(a, b motion.State) float64 {
	after := func(d time.Duration) float64 {
		return a.Pos.Add(a.Vel.Scale(d.Seconds())).Dist(b.Pos.Add(b.Vel.Scale(d.Seconds())))
	}
	return min(after(reshare), after(catchUp))
}

// cost returns the bytes a second that a view takes at a pace.
func (a *audience) cost(v *view, pace sampling.Pace) allowance {
	need := a.need
	if !v.isMoving {
		need = restingNeed
	}
	return allowance(float64(sampleSize(v.key, v.Parent)+headerShare) * min(need, 1/pace.EntityInterval(v.ceiling).Seconds()))
}

// datagramsCost returns the bytes a second that sending entities every gap takes in
// headers, beyond those that the link's own pace has paid for.
func datagramsCost(l load, gap time.Duration) allowance {
	paid := 1 / beatInterval.Seconds()
	if l.flow.sees {
		paid = l.samplesAt(l.pace)
	}
	return allowance(max(1/gap.Seconds()-paid, 0) * float64(l.flow.datagramCost(0)))
}

// wantedForViews returns the bytes a second that a link's entities take at full rate.
func wantedForViews(l load) (sum allowance) {
	f := l.flow
	if len(f.views) == 0 {
		return 0
	}
	for _, v := range f.views {
		sum += f.cost(v, 0)
	}
	return sum + datagramsCost(l, f.views[0].ceiling)
}

// slowestPace returns the last that a peer knows how to show.
func slowestPace(f *flow, v *view) (pace sampling.Pace) {
	if f.Capabilities.Has(wire.SharesUpload) {
		return sampling.MaxPace
	}
	for !pace.Slowest(v.ceiling) {
		pace++
	}
	return pace
}

// paceViews fits a link's entities into its share.
func paceViews(l load, share allowance, now time.Duration) {
	f := l.flow
	f.setAllowance(max(int(allowance(l.cost(l.pace))+share), 1), now)
	f.gap = beatInterval
	for _, v := range f.views {
		v.pace = slowestPace(f, v)
		share -= f.cost(v, v.pace)
	}
	near, mid := 0, 0
	if f.isAware {
		near, mid = min(nearViews, len(f.views)), min(nearViews+midViews, len(f.views))
	}
	for pace := int(sampling.MaxPace) - 1; pace >= 0; pace-- {
		share.speedUp(l, f.views[:near], pace)
	}
	for pace := int(sampling.MaxPace) + midLead - 1; pace >= 0; pace-- {
		if !share.speedUp(l, f.views[near:mid], max(pace-midLead, 0)) || !share.speedUp(l, f.views[mid:], pace) {
			break
		}
	}
	f.fastViews = 0
	for _, v := range f.views {
		if f.isFast(v) {
			f.fastViews++
		}
	}
}

func (a *audience) isFast(v *view) bool { return v.isMoving && v.pace == 0 }

// speedUp brings views to a pace, nearest first, and reports whether it could pay for all.
func (spare *allowance) speedUp(l load, views []*view, to int) bool {
	f, pace := l.flow, sampling.Pace(to)
	for _, v := range views {
		if v.pace <= pace {
			continue
		}
		gap := min(f.gap, pace.EntityInterval(v.ceiling))
		extra := f.cost(v, pace) - f.cost(v, v.pace)
		if gap != f.gap {
			extra += datagramsCost(l, gap) - datagramsCost(l, f.gap)
		}
		if extra > max(*spare, 0) {
			return false
		}
		*spare -= extra
		v.pace, f.gap = pace, gap
	}
	return true
}

// isStarved reports whether the nearest entity that moves gets fewer samples than it needs.
func (a *audience) isStarved() bool {
	i := slices.IndexFunc(a.views, func(v *view) bool { return v.isMoving })
	return i >= 0 && i < nearViews && a.views[i].pace > 0 && a.views[i].interval() > 2*usual
}

// dueView is a view that is worth a sample now.
type dueView struct {
	*view
	subject sampling.Subject
	rate    sampling.Rate
	overdue float64
}

// burstRate has the links take turns when many entities start at once. Each has saved up a quarter of a
// second's allowance, and all of that together would fill a line's queue, and be taken for a line that is too thin.
func (s *Sync) burstRate() quota.Rate {
	return quota.Rate{PerSecond: 2 * s.st.Upload.Budget, Burst: s.st.Upload.Budget / 8}
}

// addMovers adds the entities that are due, as far as the allowance goes, the most overdue
// first. They join a datagram that is going out anyway, and otherwise get one in each gap,
// or at once if they are urgent.
func (s *Sync) addMovers(out *outgoing) {
	now, f := s.st.Now.Local, out.flow
	room := min(f.meter.Available(f.allowance, now)/sampleCost, maxAtOnce)
	isInGap := out.isEmpty() && now-f.moversAt < f.gap*9/10
	mustWait := isInGap && now >= s.urgentUntil
	if room <= 0 || mustWait || s.burst.Available(s.burstRate(), now) <= 0 {
		return
	}
	due := s.due[:0]
	for _, v := range f.views {
		mayBeUrgent := now < v.urgentUntil
		if isInGap && !mayBeUrgent {
			continue
		}
		policy := s.policy(f.Peer, v.ceiling)
		rate := s.rate(f, policy, v.pace, v.interval())
		rate.MayRest = v.granted.Peer == s.st.Self.ID // until then a viewer may not have kept it
		if !mayBeUrgent && !v.sender.IsOpen(now, rate) {
			continue
		}
		subject := v.sender.Next(now, s.subjectFor(f, v.current(now)))
		if v.sender.IsUrgent(now, &subject, policy, rate) || !isInGap && v.sender.Due(now, &subject, policy, rate) {
			due = append(due, dueView{view: v, subject: subject, rate: rate, overdue: v.sender.Overdue(now, &subject, rate)})
		}
	}
	s.due = due
	if len(due) > room {
		slices.SortStableFunc(due, func(a, b dueView) int { return cmp.Compare(b.overdue, a.overdue) })
		due = due[:room]
	}
	s.burst.Spend(s.burstRate(), now, len(due)*sampleCost)
	for i := range due {
		v := &due[i]
		out.addSample(&v.subject, v.address, v.pace, true)
		v.sender.Sent(now, &v.subject, s.policy(f.Peer, v.ceiling), v.rate)
		if f.isFast(v.view) {
			f.fastSent++
		}
		if !isInGap {
			f.moversAt = now
		}
	}
}
