package lagcomp

import (
	"math"

	"github.com/zonemesh/zonemesh/motion"
)

// Shape is a signed distance function. It returns how far a point is from the
// surface, or less, and is negative inside. The least of several is their union.
//
// The point is relative to the target: its position is the origin, X is the way
// that it faces, and Z is up. A game that is seen from the side leaves Yaw at zero.
type Shape func(point motion.Vec) float64

// Circle is for a flat game. It ignores Z.
func Circle(radius float64) Shape {
	return func(p motion.Vec) float64 { return math.Hypot(p.X, p.Y) - radius }
}

// Capsule is all that lies within a radius of the line from a to b. If they are the same, that is a sphere.
func Capsule(a, b motion.Vec, radius float64) Shape {
	return func(p motion.Vec) float64 { return p.Dist(nearestOnLine(a, b, p)) - radius }
}

func nearestOnLine(a, b, p motion.Vec) motion.Vec {
	axis := b.Sub(a)
	squared := axis.Dot(axis)
	if squared == 0 {
		return a
	}
	return a.Add(axis.Scale(min(max(p.Sub(a).Dot(axis)/squared, 0), 1)))
}

// Box has two opposite corners, and turns with its target.
func Box(a, b motion.Vec) Shape {
	centre, half := a.Add(b).Scale(0.5), absolute(b.Sub(a)).Scale(0.5)
	return func(p motion.Vec) float64 {
		beyond := absolute(p.Sub(centre)).Sub(half)
		outside := motion.Vec{X: max(beyond.X, 0), Y: max(beyond.Y, 0), Z: max(beyond.Z, 0)}
		return outside.Len() + min(max(beyond.X, beyond.Y, beyond.Z), 0)
	}
}

func absolute(v motion.Vec) motion.Vec {
	return motion.Vec{X: math.Abs(v.X), Y: math.Abs(v.Y), Z: math.Abs(v.Z)}
}

// body is a shape in the world.
type body struct {
	motion.State
	shape Shape
}

func (b body) local(point motion.Vec) motion.Vec {
	way := point.Sub(b.Pos)
	sin, cos := math.Sincos(b.Yaw)
	return motion.Vec{X: way.X*cos + way.Y*sin, Y: way.Y*cos - way.X*sin, Z: way.Z}
}

// contact is where a line passes through a body.
type contact struct {
	// entry and deepest are shares of the line.
	entry, deepest float64
	// point is the deepest one, relative to the body, and gap its signed distance.
	point motion.Vec
	gap   float64
}

// sweep follows a line until it comes within a margin of the body, and then for as long as it goes deeper.
// It takes no step shorter than the grain.
func (b body) sweep(from, to motion.Vec, margin, grain float64) (contact, bool) {
	from, to = b.local(from), b.local(to)
	length := max(from.Dist(to), grain)
	probe := func(share float64) contact {
		point := from.Add(to.Sub(from).Scale(share))
		return contact{entry: share, deepest: share, point: point, gap: b.shape(point)}
	}
	c := probe(0)
	for c.gap > margin && c.entry < 1 {
		c = probe(min(c.entry+max(c.gap-margin, grain)/length, 1))
	}
	if isInside := c.gap <= margin; !isInside {
		return contact{}, false
	}
	for c.deepest < 1 {
		next := probe(min(c.deepest+grain/length, 1))
		if isDeeper := next.gap < c.gap; !isDeeper {
			break
		}
		next.entry = c.entry
		c = next
	}
	return c, true
}
