package tiled

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"math"

	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// Grid converts between positions in the world, the pixels at which Tiled draws them, and cells.
// A layer has its own, since it may be offset. All the grids of one [Map] agree on pixels.
type Grid struct {
	// Orientation is "orthogonal", "isometric", "staggered", "hexagonal" or "oblique".
	Orientation string

	// A file places objects on a plane, which the projection turns into pixels and the scale into the world's units.
	projection matrix
	scale      motion.Vec
	tile       motion.Vec // in pixels
	cell       motion.Vec // on the plane
	stagger    *stagger   // nil if the cells are in straight rows and columns
	// origin is where the plane's is in the world, and zero the pixel of the world's.
	origin, zero motion.Vec
	// indent is how many pixels from the left of the map's picture the plane's origin is.
	indent float64
}

// matrix is a linear map of the plane, by what it makes of each axis.
type matrix struct{ x, y motion.Vec }

var identity = matrix{x: motion.Vec{X: 1}, y: motion.Vec{Y: 1}}

func isometric(tile motion.Vec) matrix {
	slope := tile.X / tile.Y / 2
	return matrix{x: motion.Vec{X: slope, Y: 0.5}, y: motion.Vec{X: -slope, Y: 0.5}}
}

func (m matrix) apply(p motion.Vec) motion.Vec { return m.x.Scale(p.X).Add(m.y.Scale(p.Y)) }

func (m matrix) determinant() float64 { return m.x.X*m.y.Y - m.x.Y*m.y.X }

func (m matrix) undo(p motion.Vec) motion.Vec {
	d := m.determinant()
	return motion.Vec{X: (p.X*m.y.Y - p.Y*m.y.X) / d, Y: (p.Y*m.x.X - p.X*m.x.Y) / d}
}

func times(a, b motion.Vec) motion.Vec { return motion.Vec{X: a.X * b.X, Y: a.Y * b.Y} }
func over(a, b motion.Vec) motion.Vec  { return motion.Vec{X: a.X / b.X, Y: a.Y / b.Y} }

func vec(p image.Point) motion.Vec { return motion.Vec{X: float64(p.X), Y: float64(p.Y)} }

func newGrid(doc *mapFile, metresPerTile float64, inPixels bool) (Grid, error) {
	tile := motion.Vec{X: doc.TileWidth, Y: doc.TileHeight}
	g := Grid{Orientation: cmp.Or(doc.Orientation, "orthogonal"), projection: identity, tile: tile, cell: tile}
	if hasSize := tile.X > 0 && tile.Y > 0; !hasSize {
		return g, errors.New("the map has no tile size")
	}
	if metresPerTile <= 0 {
		return g, fmt.Errorf("the map: metres_per_tile is %v; it must be above 0", metresPerTile)
	}
	var err error
	switch g.Orientation {
	case "orthogonal":
	case "isometric":
		// Objects count in tile heights along both axes, from the top corner of the diamond.
		g.cell = motion.Vec{X: tile.Y, Y: tile.Y}
		g.projection = isometric(tile)
		g.indent = float64(doc.Height) * tile.X / 2
		g.zero.X = g.indent
	case "oblique":
		g.projection = matrix{x: motion.Vec{X: 1, Y: doc.SkewY / tile.X}, y: motion.Vec{X: doc.SkewX / tile.Y, Y: 1}}
		if !(math.Abs(g.projection.determinant()) > 0) {
			err = errors.New("the map's skew flattens it to a line")
		}
	case "staggered", "hexagonal":
		g.stagger, err = newStagger(doc)
	default:
		err = fmt.Errorf("the orientation %.20q is none of orthogonal, isometric, staggered, hexagonal and oblique", doc.Orientation)
	}
	g.scale = motion.Vec{X: metresPerTile / g.cell.X, Y: metresPerTile / g.cell.Y}
	if inPixels {
		g.scale = motion.Vec{X: 1, Y: 1}
	}
	return g, err
}

// ToPixels returns where a position is drawn. Z is ignored.
func (g Grid) ToPixels(p motion.Vec) motion.Vec {
	return g.zero.Add(g.projection.apply(over(p, g.scale)))
}

// FromPixels returns the position that is drawn at a pixel, such as the one under the mouse.
func (g Grid) FromPixels(pixel motion.Vec) motion.Vec { return g.span(pixel.Sub(g.zero)) }

// CellAt returns the cell that holds a position. It may lie outside the map.
func (g Grid) CellAt(p motion.Vec) image.Point {
	onPlane := over(p.Sub(g.origin), g.scale)
	if g.stagger != nil {
		return g.stagger.cellAt(onPlane)
	}
	return image.Pt(floor(onPlane.X/g.cell.X), floor(onPlane.Y/g.cell.Y))
}

func floor(x float64) int { return int(math.Floor(x)) }

// Centre returns the position of a cell's middle.
func (g Grid) Centre(cell image.Point) motion.Vec {
	if g.stagger != nil {
		return g.fromPlane(g.stagger.centre(cell))
	}
	return g.fromPlane(times(vec(cell).Add(motion.Vec{X: 0.5, Y: 0.5}), g.cell))
}

// Area returns a cell's outline in the world: a rectangle, a diamond or a hexagon.
func (g Grid) Area(cell image.Point) zone.Shape {
	if g.stagger != nil {
		return g.shape(g.stagger.outline(cell))
	}
	return g.extent(image.Rectangle{Min: cell, Max: cell.Add(image.Pt(1, 1))})
}

// Foot returns the pixel at which to draw the bottom left of a cell's tile, before its [Tileset.Offset].
func (g Grid) Foot(cell image.Point) motion.Vec {
	if g.Orientation == "oblique" {
		return g.ToPixels(g.fromPlane(times(vec(cell.Add(image.Pt(0, 1))), g.cell)))
	}
	size := g.tile
	if g.stagger != nil {
		size = g.stagger.turn(g.stagger.size)
	}
	return g.ToPixels(g.Centre(cell)).Add(motion.Vec{X: -size.X / 2, Y: size.Y / 2})
}

func (g Grid) fromPlane(p motion.Vec) motion.Vec { return g.origin.Add(times(p, g.scale)) }

// span returns the step in the world that is drawn as so many pixels.
func (g Grid) span(pixels motion.Vec) motion.Vec { return times(g.projection.undo(pixels), g.scale) }

func (g Grid) shape(onPlane []motion.Vec) zone.Shape {
	corners := make([]motion.Vec, len(onPlane))
	for i, c := range onPlane {
		corners[i] = g.fromPlane(c)
	}
	return zone.Polygon(corners...)
}

// drawn returns the outline of some positions, in pixels.
func (g Grid) drawn(positions []motion.Vec) zone.Shape {
	corners := make([]motion.Vec, len(positions))
	for i, p := range positions {
		corners[i] = g.ToPixels(p)
	}
	return zone.Polygon(corners...)
}

func (g Grid) cellSize() motion.Vec { return times(g.cell, g.scale) }

// size returns that of the rectangle around a map.
func (g Grid) size(columns, rows int) motion.Vec {
	cells := image.Pt(columns, rows)
	if g.stagger != nil {
		return times(g.stagger.bounds(cells), g.scale)
	}
	return times(vec(cells), g.cellSize())
}

// extent returns the area of a block of cells. Blocks that fit together get areas that do.
func (g Grid) extent(cells image.Rectangle) zone.Shape {
	lo, hi := times(vec(cells.Min), g.cell), times(vec(cells.Max), g.cell)
	if g.stagger != nil {
		lo, hi = g.stagger.seam(cells.Min), g.stagger.seam(cells.Max)
	}
	return g.shape(zone.Rect(lo.X, lo.Y, hi.X-lo.X, hi.Y-lo.Y).Corners())
}

// shifted returns the grid of a layer that has an offset.
func (g Grid) shifted(pixels motion.Vec) Grid {
	g.origin = g.origin.Add(g.span(pixels))
	return g
}

// placed returns the grid of a map that a .world puts at a pixel. The world's origin is pixel (0, 0).
func (g Grid) placed(pixel motion.Vec) Grid {
	g.origin = g.span(pixel.Add(g.zero))
	g.zero = motion.Vec{}
	return g
}
