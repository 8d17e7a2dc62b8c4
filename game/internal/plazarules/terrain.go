package plazarules

import (
	"slices"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/motion"
)

// terrain is where a player or a loose thing can be in this frame.
type terrain struct {
	boxes []box
	decks []mesh.Entity
}

func (p *Player) terrain() terrain {
	t := terrain{boxes: p.obstacles()}
	for e := range p.Session.Entities() {
		if e.Class == "door" && !e.Bool("open") {
			t.boxes = append(t.boxes, around(e.Pos, e.Size, Radius))
		}
		if IsDeck(e) {
			t.decks = append(t.decks, e)
		}
	}
	return t
}

func (t terrain) deckAt(at motion.Vec) (deck mesh.Entity, isThere bool) {
	for _, deck := range t.decks {
		if isOnDeck(deck, at) {
			return deck, true
		}
	}
	return mesh.Entity{}, false
}

// allows reports whether a step is free. A deck is, even over water. What shuts or is put down on someone lets them out.
func (t terrain) allows(from, to motion.Vec) bool {
	_, wasAboard := t.deckAt(from)
	if _, isAboard := t.deckAt(to); isAboard {
		return true
	}
	return !slices.ContainsFunc(t.boxes, func(b box) bool { return b.holds(to) && (wasAboard || !b.holds(from)) })
}

// Physics returns what the library may know of how things move here.
func (l *Level) Physics() *motion.Physics {
	const far = motion.MaxCoordinate
	floor := motion.Box{Min: motion.Vec{X: -far, Y: -far, Z: -1}, Max: motion.Vec{X: far, Y: far}}
	physics := &motion.Physics{Gravity: motion.Vec{Z: -gravity}, Walls: []motion.Box{floor}}
	for _, wall := range l.walls[:min(len(l.walls), motion.MaxWalls-1)] {
		wall = wall.grown(Radius)
		physics.Walls = append(physics.Walls, motion.Box{Min: wall.lo, Max: wall.hi})
	}
	return physics
}
