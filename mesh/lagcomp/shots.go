package lagcomp

import (
	"iter"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/motion"
)

// This file flies shots through the world as this peer shows it.

const (
	// maxShown limits the shots of other players that are shown at once.
	maxShown = 1024
	// afterglow is how long a ray is shown.
	afterglow = 100 * time.Millisecond
)

type flying struct {
	Shot
	// began is when it left on this screen, where its shooter is shown late.
	began    time.Time
	distance float64
	hasEnded bool
}

type shownBody struct {
	body
	target Target
}

// Shots yields everyone's that are to be drawn, and where each has got to. A ray stays for 100 ms.
func (f *Fight) Shots() iter.Seq2[Shot, motion.Vec] {
	return func(yield func(Shot, motion.Vec) bool) {
		for _, s := range f.flying {
			if !yield(s.Shot, f.rules.position(s.Shot, s.distance)) {
				return
			}
		}
	}
}

// show launches another player's shot, unless it is a duplicate or has waited out a stall.
func (f *Fight) show(shot Shot) {
	isSame := func(s *flying) bool { return s.Shot == shot }
	isStale := f.now.Sub(shot.Fired) > longestRewind
	if !isStale && len(f.flying) < maxShown && !slices.ContainsFunc(f.flying, isSame) {
		f.flying = append(f.flying, &flying{Shot: shot, began: f.now})
	}
}

// launch starts the player's own. A ray is traced at once, through the frame that was aimed in.
func (f *Fight) launch(shot Shot) {
	s := &flying{Shot: shot, began: shot.Fired}
	f.flying = append(f.flying, s)
	if f.rules.Weapons[s.Weapon].isRay() {
		f.fly(s, f.shownBodies())
	}
}

func (f *Fight) flyShots() {
	if len(f.flying) == 0 {
		return
	}
	bodies := f.shownBodies()
	for _, s := range f.flying {
		if !s.hasEnded {
			f.fly(s, bodies)
		}
	}
	f.flying = slices.DeleteFunc(f.flying, func(s *flying) bool {
		isGlowing := f.rules.Weapons[s.Weapon].isRay() && f.now.Sub(s.began) < afterglow
		return s.hasEnded && !isGlowing
	})
}

func (f *Fight) shownBodies() []shownBody {
	var bodies []shownBody
	add := func(t Target, state motion.State, shape Shape) {
		if shape != nil {
			bodies = append(bodies, shownBody{body{state, shape}, t})
		}
	}
	if shapeOf := f.rules.PlayerShape; shapeOf != nil {
		for p := range f.session.Players() {
			add(Target{Player: p.ID}, p.State, shapeOf(p.ID, p.State))
		}
		self := f.session.Self().ID
		if own, isKnown := f.session.PlayerAt(self, f.now); isKnown {
			add(Target{Player: self}, own, shapeOf(self, own))
		}
	}
	if shapeOf := f.rules.EntityShape; shapeOf != nil {
		for e := range f.session.Entities() {
			add(Target{Entity: e.ID}, e.State, shapeOf(e))
		}
	}
	return bodies
}

// fly moves a shot on to the present, and claims the player's own if it has hit.
func (f *Fight) fly(s *flying, bodies []shownBody) {
	w := f.rules.Weapons[s.Weapon]
	from, to := s.distance, w.Range
	if !w.isRay() {
		to = min(w.Speed*f.now.Sub(s.began).Seconds(), w.Range)
	}
	target, met, isHit := f.firstInTheWay(s.Shot, from, to, bodies)
	if isHit {
		to = min(from+met.deepest*(to-from), w.Range)
	}
	end := Claim{Shot: s.Shot, Target: target, Distance: to, Point: met.point}
	isWalled := f.rules.isBlocked(s.Shot, from, to)
	if isWalled {
		end = Claim{Shot: s.Shot, Distance: f.distanceToWall(s.Shot, from, to)}
	}
	s.distance, s.hasEnded = end.Distance, isHit || isWalled || to == w.Range
	if !s.hasEnded || s.Shooter != f.session.Self().ID {
		return
	}
	f.claims = append(f.claims, end)
	if end.Target != (Target{}) {
		f.Claim(end)
	}
}

func (f *Fight) firstInTheWay(s Shot, from, to float64, bodies []shownBody) (target Target, first contact, isHit bool) {
	start, end := f.rules.position(s, from), f.rules.position(s, to)
	for _, b := range bodies {
		if b.target.Player == s.Shooter {
			continue
		}
		c, isMet := b.sweep(start, end, 0, f.grain())
		if isMet && (!isHit || c.entry < first.entry) && f.veto(s, b.target) == "" {
			target, first, isHit = b.target, c, true
		}
	}
	return target, first, isHit
}

// distanceToWall bisects a stretch that is known to be blocked.
func (f *Fight) distanceToWall(s Shot, free, blocked float64) float64 {
	const halvings = 12
	for range halvings {
		middle := (free + blocked) / 2
		if f.rules.isBlocked(s, free, middle) {
			blocked = middle
		} else {
			free = middle
		}
	}
	return free
}
