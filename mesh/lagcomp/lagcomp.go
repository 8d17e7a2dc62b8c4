// Package lagcomp has fair hits without a server. A shooter sees others a little in
// the past, and claims what it hit on its own screen. The zone's host rewinds to
// that moment, by latencies that it has measured itself, and checks the claim.
//
// Every peer makes a [Fight] with the same [Rules]. What a hit does is up to the game.
// Lengths are in the world's units. docs/combat.md is the guide.
package lagcomp

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// Rules must be the same on every peer.
type Rules struct {
	// Zone is where the fight is. Give it a rate of 30 if it is mainly between players.
	Zone string
	// Weapons has up to 256. A shot names one by its index.
	Weapons []Weapon
	// MaxSpeed is the fastest that a player moves along the ground, vehicles included. One who outruns it hits nothing.
	MaxSpeed float64

	// PlayerShape and EntityShape return what there is to hit, or nil. Either may be nil.
	PlayerShape func(id peer.ID, state motion.State) Shape
	EntityShape func(mesh.Entity) Shape
	// Blocked reports whether a wall stops a shot between two points. Nil means that there are none.
	Blocked func(shot Shot, from, to motion.Vec) bool
	// Veto returns "" if a shot may hit a target, and otherwise a verdict of the game's own,
	// such as "same-team". The shot then passes through. Nil allows everything.
	Veto func(shot Shot, target Target) Verdict

	// MaxRewind is the furthest that the host looks back from a claim's arrival, up to a second. Zero means 300 ms.
	// More is fairer to a shooter on a slow line, and less to a target that has just reached cover.
	MaxRewind time.Duration
}

// Weapon fires rays or projectiles. Each shot hits at most one target.
type Weapon struct {
	// Speed is per second. Zero makes a ray, which arrives at once.
	Speed float64
	// Range is how far a shot goes, not counting its fall. A projectile must get there within 5 s.
	Range float64
	// Gravity is a projectile's acceleration.
	Gravity motion.Vec
	// Cooldown is the least time between two shots. Less than 16 ms counts as that.
	Cooldown time.Duration
	// Height is how far above the shooter's position a shot may start, such as the height of the eyes.
	Height float64
}

// Target is a player or an entity. The other field is zero, and both are for a shot that has hit nobody.
type Target struct {
	Player peer.ID
	Entity string
}

// Shot is one that has been fired.
type Shot struct {
	Shooter peer.ID
	Weapon  int
	// Fired is a room time, to the millisecond.
	Fired time.Time
	// Direction has the length 1.
	Origin, Direction motion.Vec
}

// Claim is a shooter's word that a shot has hit. It says nothing of lag, which is for the host to measure.
type Claim struct {
	Shot
	Target Target
	// Distance is how much of its range the shot had covered.
	Distance float64
	// Point is where in the target's [Shape] the shot was, which tells a head from a leg.
	Point motion.Vec
}

// Ruling is what the host made of a claim. If that is accepted, its Point has been moved to the nearest that the host finds possible.
type Ruling struct {
	Claim
	Verdict Verdict
}

// Verdict is Accepted, or the first check that a claim failed.
type Verdict string

// The verdicts, in the order of the checks. A game's own come after Absent.
const (
	Malformed Verdict = "malformed"
	Flood     Verdict = "flood"    // the shooter has made 64 claims in the last second
	Absent    Verdict = "absent"   // the shooter or the target isn't in the zone
	Repeated  Verdict = "repeated" // this shot has hit already, or one within its weapon's cooldown has
	Future    Verdict = "future"
	TooOld    Verdict = "too-old"   // it lies before the rewind, or before this peer became host
	Elsewhere Verdict = "elsewhere" // the shooter can't have been at the origin
	Missed    Verdict = "missed"
	Wall      Verdict = "wall"
	Accepted  Verdict = "accepted"
)

const (
	maxWeapons    = 256
	maxRange      = 1e7
	maxFlight     = 5 * time.Second
	leastCooldown = 16 * time.Millisecond
	defaultRewind = 300 * time.Millisecond
	longestRewind = time.Second
)

func (r *Rules) check() error {
	switch {
	case len(r.Weapons) == 0 || len(r.Weapons) > maxWeapons:
		return fmt.Errorf("there are %d weapons; give from 1 to %d", len(r.Weapons), maxWeapons)
	case !isPositive(r.MaxSpeed):
		return errors.New("MaxSpeed must be above 0")
	case r.PlayerShape == nil && r.EntityShape == nil:
		return errors.New("nothing can be hit without a PlayerShape or an EntityShape")
	case r.MaxRewind < 0 || r.MaxRewind > longestRewind:
		return fmt.Errorf("MaxRewind is %v; the limit is %v", r.MaxRewind, longestRewind)
	}
	for i, w := range r.Weapons {
		if err := w.check(); err != nil {
			return fmt.Errorf("weapon %d: %w", i, err)
		}
	}
	return nil
}

func isPositive(x float64) bool { return x > 0 && !math.IsInf(x, 0) }

func (w Weapon) check() error {
	switch {
	case !isPositive(w.Range) || w.Range > maxRange:
		return fmt.Errorf("its Range must be above 0, and at most %g", maxRange)
	case !(motion.Vec{X: w.Speed, Y: w.Gravity.Len(), Z: w.Height}).Finite() || w.Speed < 0 || w.Height < 0:
		return errors.New("its Speed and Height must be 0 or more, and its Gravity a number")
	case !w.isRay() && w.Range/w.Speed > maxFlight.Seconds():
		return fmt.Errorf("its shots fly for %.1f s; the limit is %v", w.Range/w.Speed, maxFlight)
	}
	return nil
}

func (w Weapon) isRay() bool { return w.Speed == 0 }

func (w Weapon) cooldown() time.Duration { return max(w.Cooldown, leastCooldown) }

// flight returns how long a shot takes for a distance.
func (w Weapon) flight(distance float64) time.Duration {
	if w.isRay() {
		return 0
	}
	return time.Duration(distance / w.Speed * float64(time.Second))
}

// position returns where a shot is after a distance.
func (r *Rules) position(s Shot, distance float64) motion.Vec {
	w := r.Weapons[s.Weapon]
	seconds := w.flight(distance).Seconds()
	fall := w.Gravity.Scale(seconds * seconds / 2)
	return s.Origin.Add(s.Direction.Scale(distance)).Add(fall)
}

// isBlocked reports whether a shot meets a wall between two distances. An arc is taken in straight pieces.
func (r *Rules) isBlocked(s Shot, from, to float64) bool {
	if r.Blocked == nil {
		return false
	}
	const piece = 50 * time.Millisecond
	pieces := 1
	if w := r.Weapons[s.Weapon]; w.Gravity != (motion.Vec{}) {
		pieces += int(w.flight(to-from) / piece)
	}
	length := (to - from) / float64(pieces)
	for i := range pieces {
		start := from + float64(i)*length
		if r.Blocked(s, r.position(s, start), r.position(s, start+length)) {
			return true
		}
	}
	return false
}
