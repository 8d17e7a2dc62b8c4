package tiled

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// This file is the geometry of objects.

// roundCorners is how many corners stand in for an ellipse, or for both ends of a capsule.
const roundCorners = 32

// figure is an object that has had its template applied.
type figure struct {
	*object
	// alignment is where on its tile its origin is, or "" if it has no tile.
	alignment string
}

// corners returns an object's outline in the world, or nil if it has none that makes sense.
func (l *loader) corners(o figure, owner string, g Grid) []motion.Vec {
	if l.left.items < 0 {
		return nil
	}
	corners, err := o.outline()
	// Tiled rotates an object as it is drawn, about its origin.
	origin := g.projection.apply(motion.Vec{X: o.X, Y: o.Y})
	sin, cos := math.Sincos(o.radians())
	for i, c := range corners {
		if !o.isUpright() {
			c = g.projection.apply(c)
		}
		drawn := motion.Vec{X: origin.X + c.X*cos - c.Y*sin, Y: origin.Y + c.X*sin + c.Y*cos}
		corners[i] = g.shifted(drawn).origin
		if !corners[i].Finite() {
			err = fmt.Errorf("%v is not a position", corners[i])
		}
	}
	l.afford(len(corners) / 4)
	if err != nil {
		l.note(fmt.Errorf("%s: %w", owner, err))
		return nil
	}
	return corners
}

func (o *object) radians() float64 { return orZero(o.Rotation) * math.Pi / 180 }

// isUpright reports whether it is a picture or a text, which faces the viewer and doesn't lie on the ground.
func (o figure) isUpright() bool { return o.alignment != "" || o.Text.Text != "" }

// areaOf is zero for a line, a point, and a rectangle without a size.
func areaOf(o figure, corners []motion.Vec) zone.Shape {
	shape := zone.Polygon(corners...)
	if lo, hi := shape.Bounds(); len(corners) == 0 || lo == hi || o.Polyline != nil {
		return zone.Shape{}
	}
	return shape
}

// footprint returns the ground that a picture stands on, on an isometric map: a square that
// is drawn as wide as the picture, with its nearest corner at the middle of the picture's bottom.
func footprint(picture zone.Shape, g Grid) []motion.Vec {
	lo, hi := picture.Bounds()
	nearest := g.FromPixels(motion.Vec{X: (lo.X + hi.X) / 2, Y: hi.Y})
	side := g.cellSize().X * (hi.X - lo.X) / g.tile.X
	return zone.Rect(nearest.X-side, nearest.Y-side, side, side).Corners()
}

// outline returns an object's corners from its origin, before rotation.
func (o figure) outline() ([]motion.Vec, error) {
	if line := cmp.Or(o.Polygon, o.Polyline); line != nil {
		return line.parse()
	}
	w, h := orZero(o.Width), orZero(o.Height)
	switch {
	case bool(o.Ellipse) || bool(o.Capsule) && w == h:
		return ellipse(w, h), nil
	case bool(o.Capsule):
		return capsule(w, h), nil
	case o.alignment != "":
		return zone.Rect(-w*anchor(o.alignment, "left", "right"), -h*anchor(o.alignment, "top", "bottom"), w, h).Corners(), nil
	}
	return zone.Rect(0, 0, w, h).Corners(), nil
}

func ellipse(w, h float64) []motion.Vec {
	var corners []motion.Vec
	for i := range roundCorners {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / roundCorners)
		corners = append(corners, motion.Vec{X: w / 2 * (1 + cos), Y: h / 2 * (1 + sin)})
	}
	return corners
}

// capsule returns a rectangle whose shorter sides are half circles.
func capsule(w, h float64) []motion.Vec {
	centre := motion.Vec{X: w / 2, Y: h / 2}
	w, h = math.Abs(w), math.Abs(h)
	radius := min(w, h) / 2
	// The axis runs from the middle to the centre of one end, whose arc starts at an angle.
	axis, start := motion.Vec{X: w/2 - radius}, -math.Pi/2
	if h > w {
		axis, start = motion.Vec{Y: h/2 - radius}, 0
	}
	var corners []motion.Vec
	for _, end := range []float64{1, -1} {
		for i := range roundCorners/2 + 1 {
			sin, cos := math.Sincos(start + 2*math.Pi*float64(i)/roundCorners)
			corner := axis.Add(motion.Vec{X: cos, Y: sin}.Scale(radius))
			corners = append(corners, centre.Add(corner.Scale(end)))
		}
	}
	return corners
}

// anchor returns how far along one axis of a tile object its origin lies.
func anchor(alignment, start, end string) float64 {
	switch {
	case strings.Contains(alignment, start):
		return 0
	case strings.Contains(alignment, end):
		return 1
	}
	return 0.5
}

func (p *points) parse() ([]motion.Vec, error) {
	if strings.Count(p.Text, " ") > maxItems || strings.Count(p.Text, ",") > maxItems {
		return nil, fmt.Errorf("has over %d corners", maxItems)
	}
	corners := slices.Clone(p.corners)
	for pair := range slices.Chunk(strings.Fields(strings.ReplaceAll(p.Text, ",", " ")), 2) {
		x, errX := strconv.ParseFloat(pair[0], 64)
		y, errY := strconv.ParseFloat(pair[len(pair)-1], 64)
		if len(pair) != 2 || errX != nil || errY != nil {
			return nil, fmt.Errorf("%.40q is not a point", strings.Join(pair, ","))
		}
		corners = append(corners, motion.Vec{X: x, Y: y})
	}
	if len(corners) == 0 {
		corners = []motion.Vec{{}}
	}
	return corners, nil
}
