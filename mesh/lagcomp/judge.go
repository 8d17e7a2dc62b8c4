package lagcomp

import (
	"math"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/motion"
)

// This file is the host's side.

const (
	// deliberation is how long a claim waits for the samples that it outran.
	deliberation = 50 * time.Millisecond
	// clockError is how far apart two peers' room times may be.
	clockError = 60 * time.Millisecond
	// searchStep is the grain of the search through the past.
	searchStep = 8 * time.Millisecond
	// stride is the time over which a shooter's speed is taken.
	stride = 400 * time.Millisecond
	// toleranceMetres is what is forgiven, for smoothing and rounding.
	toleranceMetres = 0.1
	// maxHitch limits what is allowed for a frame of the host's own that came late.
	maxHitch = 500 * time.Millisecond
	// maxClaims limits one shooter's in the last second.
	maxClaims = 64
)

// bench is what a peer keeps while it hosts.
type bench struct {
	since  time.Time
	docket []pending // of the last second, in order
	hits   []Shot    // that were accepted, and could be claimed again
	trails map[Target]trail
}

type pending struct {
	Claim
	// It came at most a hitch before the frame in which it arrived.
	arrived  time.Time
	hitch    time.Duration
	isJudged bool
}

func (f *Fight) keepBench() {
	switch {
	case !f.session.Hosts(f.rules.Zone):
		f.bench = nil
	case f.bench == nil:
		f.bench = &bench{since: f.now.Truncate(time.Millisecond), trails: map[Target]trail{}}
	}
}

// admit puts a claim on the docket, unless it is a copy.
func (f *Fight) admit(c Claim, isSound bool) {
	earlier := 0
	for _, p := range f.bench.docket {
		if p.Claim == c {
			return
		}
		if p.Shooter == c.Shooter {
			earlier++
		}
	}
	switch {
	case earlier == maxClaims:
		f.rulings = append(f.rulings, Ruling{Claim: c, Verdict: Flood})
		f.bench.docket = append(f.bench.docket, pending{Claim: c, arrived: f.now, isJudged: true}) // the rest get no ruling
	case earlier > maxClaims:
	case !isSound:
		f.rulings = append(f.rulings, Ruling{Claim: c, Verdict: Malformed})
		f.bench.docket = append(f.bench.docket, pending{Claim: c, arrived: f.now, isJudged: true})
	default:
		f.bench.docket = append(f.bench.docket, pending{Claim: c, arrived: f.now, hitch: f.hitch})
	}
}

func (f *Fight) judgeDue() {
	b := f.bench
	for i := range b.docket {
		p := &b.docket[i]
		if p.isJudged || f.now.Sub(p.arrived) < deliberation {
			continue
		}
		p.isJudged = true
		ruling := f.judge(*p)
		if ruling.Verdict == Accepted {
			b.hits = append(b.hits, p.Shot)
		}
		f.rulings = append(f.rulings, ruling)
	}
	b.docket = slices.DeleteFunc(b.docket, func(p pending) bool { return f.now.Sub(p.arrived) > time.Second })
	b.hits = slices.DeleteFunc(b.hits, func(s Shot) bool {
		return f.now.Sub(s.Fired)-maxFlight-2*longestRewind > f.rules.Weapons[s.Weapon].cooldown()
	})
}

func (f *Fight) judge(p pending) Ruling {
	c := p.Claim
	if verdict := f.vetShot(p); verdict != "" {
		return Ruling{c, verdict}
	}
	point, isHit := f.findHit(p)
	switch {
	case !isHit:
		return Ruling{c, Missed}
	case f.startsBehindAWall(c.Shot) || f.rules.isBlocked(c.Shot, 0, c.Distance):
		return Ruling{c, Wall}
	}
	c.Point = point
	return Ruling{c, Accepted}
}

// vetShot returns "" if the shot can have been fired as it is claimed.
func (f *Fight) vetShot(c pending) Verdict {
	if verdict := f.veto(c.Shot, c.Target); verdict != "" {
		return verdict
	}
	age := c.arrived.Sub(c.Fired.Add(f.rules.Weapons[c.Weapon].flight(c.Distance)))
	oldest := min(f.latencies.to[c.Shooter]+resending, f.rules.MaxRewind) + clockError + c.hitch
	mayBeLastHosts := c.Fired.Before(f.bench.since)
	switch {
	case f.isRepeat(c.Shot):
		return Repeated
	case age < -clockError:
		return Future
	case age > oldest || mayBeLastHosts:
		return TooOld
	case !f.couldHaveFired(c.Shot):
		return Elsewhere
	}
	return ""
}

func (f *Fight) isRepeat(s Shot) bool {
	return slices.ContainsFunc(f.bench.hits, func(hit Shot) bool {
		return hit.Shooter == s.Shooter && hit.Weapon == s.Weapon && s.Fired.Sub(hit.Fired).Abs() < f.rules.Weapons[s.Weapon].cooldown()
	})
}

// couldHaveFired holds the origin to the shooter's own samples, and those to the top speed.
func (f *Fight) couldHaveFired(s Shot) bool {
	reach := func(speed float64, ago time.Duration) float64 {
		return speed*(ago+f.coasting()).Seconds() + toleranceMetres*f.metre
	}
	isWithinRun := func(from motion.State, ago time.Duration) bool {
		return math.Hypot(s.Origin.X-from.Pos.X, s.Origin.Y-from.Pos.Y) <= reach(f.rules.MaxSpeed, ago)
	}
	then, isKnown := f.playerAt(s.Shooter, s.Fired)
	before, wasKnown := f.playerAt(s.Shooter, s.Fired.Add(-stride))
	if !isKnown || !wasKnown || !isWithinRun(then, 0) || !isWithinRun(before, stride) {
		return false
	}
	above := s.Origin.Z - then.Pos.Z
	slack := reach(f.rules.MaxSpeed+math.Abs(then.Vel.Z), 0)
	return above >= -slack && above <= f.rules.Weapons[s.Weapon].Height+slack
}

// startsBehindAWall keeps a shooter from using the slack in its position to reach through one.
// One who is rounding a corner has the origin in sight a moment before or after.
func (f *Fight) startsBehindAWall(s Shot) bool {
	if f.rules.Blocked == nil {
		return false
	}
	isInSight := func(after time.Duration) bool {
		shooter, isKnown := f.playerAt(s.Shooter, s.Fired.Add(after))
		shooter.Pos.Z = s.Origin.Z
		return isKnown && !f.rules.Blocked(s, shooter.Pos, s.Origin)
	}
	return !slices.ContainsFunc([]time.Duration{0, deliberation, -deliberation}, isInSight)
}

// findHit looks for a moment at which the shooter can have seen the target where the shot was.
// The search starts from the claim's arrival, and not from any time that the shooter has named.
func (f *Fight) findHit(c pending) (point motion.Vec, isHit bool) {
	shot := f.rules.position(c.Shot, c.Distance)
	tolerance := toleranceMetres * f.metre
	for ago := f.rewind(c.Shooter, c.Target) + c.hitch; ago >= 0; ago -= searchStep {
		was, isKnown := f.bodyAt(c.Target, c.arrived.Add(-ago))
		if !isKnown {
			continue
		}
		// To carry the target on is to move the shot back.
		coasted := shot.Sub(was.Vel.Scale(f.coasting().Seconds()))
		met, isMet := was.sweep(shot, coasted, tolerance, f.grain())
		if !isMet {
			continue
		}
		found := nearestOnLine(was.local(shot), was.local(coasted), c.Point)
		if was.shape(found) > tolerance {
			found = met.point
		}
		if !isHit || found.Dist(c.Point) < point.Dist(c.Point) {
			point, isHit = found, true
		}
	}
	return point, isHit
}
