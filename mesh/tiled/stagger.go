package tiled

import (
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/zonemesh/zonemesh/motion"
)

// stagger lays out hexagons in rows, of which every other one is shifted right by half a cell.
// A diamond is a hexagon whose upright sides have no length. Where the columns are shifted
// instead, X and Y swap on the way in and out.
type stagger struct {
	shiftsColumns bool
	shiftsEven    bool
	size          motion.Vec // of a cell, in pixels
	side          float64    // the length of its upright sides
}

func newStagger(doc *mapFile) (*stagger, error) {
	s := &stagger{shiftsColumns: doc.StaggerAxis == "x", shiftsEven: doc.StaggerIndex == "even"}
	if doc.Orientation == "hexagonal" {
		s.side = doc.HexSideLength
	}
	// Tiled keeps every corner on a whole pixel.
	tile := s.turn(motion.Vec{X: doc.TileWidth, Y: doc.TileHeight})
	s.size = motion.Vec{X: 2 * math.Floor(tile.X/2), Y: 2*math.Floor((tile.Y-s.side)/2) + s.side}
	switch {
	case !slices.Contains([]string{"", "x", "y"}, doc.StaggerAxis):
		return nil, fmt.Errorf("the stagger axis %.20q is neither x nor y", doc.StaggerAxis)
	case !slices.Contains([]string{"", "odd", "even"}, doc.StaggerIndex):
		return nil, fmt.Errorf("the stagger index %.20q is neither odd nor even", doc.StaggerIndex)
	case !(s.side >= 0 && s.side <= tile.Y):
		return nil, fmt.Errorf("a hexagon's side of %v pixels doesn't fit a tile of %v", s.side, tile.Y)
	case s.size.X == 0 || s.size.Y == 0:
		return nil, fmt.Errorf("the tiles of a %s map must be at least 2 pixels each way", doc.Orientation)
	}
	return s, nil
}

func (s *stagger) turn(p motion.Vec) motion.Vec {
	if s.shiftsColumns {
		p.X, p.Y = p.Y, p.X
	}
	return p
}

func (s *stagger) turnCell(cell image.Point) image.Point {
	if s.shiftsColumns {
		cell.X, cell.Y = cell.Y, cell.X
	}
	return cell
}

// tip is the height of a cell's pointed end, which reaches into the next row.
func (s *stagger) tip() float64 { return (s.size.Y - s.side) / 2 }

func (s *stagger) rowHeight() float64 { return s.tip() + s.side }

func (s *stagger) shift(row int) float64 {
	if isEven := row%2 == 0; isEven == s.shiftsEven {
		return s.size.X / 2
	}
	return 0
}

func (s *stagger) centre(cell image.Point) motion.Vec {
	cell = s.turnCell(cell)
	corner := motion.Vec{X: float64(cell.X)*s.size.X + s.shift(cell.Y), Y: float64(cell.Y) * s.rowHeight()}
	return s.turn(corner.Add(s.size.Scale(0.5)))
}

func (s *stagger) cellAt(p motion.Vec) image.Point {
	p = s.turn(p)
	row := floor(p.Y / s.rowHeight())
	_, across := math.Modf(math.Abs(p.X-s.shift(row)) / s.size.X)
	edge := float64(row)*s.rowHeight() + s.tip()*math.Abs(2*across-1)
	if isBesideTheTip := p.Y < edge; isBesideTheTip {
		row--
	}
	return s.turnCell(image.Pt(floor((p.X-s.shift(row))/s.size.X), row))
}

func (s *stagger) outline(cell image.Point) []motion.Vec {
	x, y, side := s.size.X/2, s.size.Y/2, s.side/2
	corners := slices.Compact([]motion.Vec{{Y: -y}, {X: x, Y: -side}, {X: x, Y: side}, {Y: y}, {X: -x, Y: side}, {X: -x, Y: -side}})
	for i, c := range corners {
		corners[i] = s.centre(cell).Add(s.turn(c))
	}
	return corners
}

// bounds returns the size of the rectangle around so many columns and rows.
func (s *stagger) bounds(cells image.Point) motion.Vec {
	cells = s.turnCell(cells)
	size := motion.Vec{X: float64(cells.X) * s.size.X, Y: float64(cells.Y)*s.rowHeight() + s.tip()}
	if cells.Y > 1 {
		size.X += s.size.X / 2
	}
	return s.turn(size)
}

// seam returns where the straight lines meet that run through the middle of the
// zigzag borders to the left of a cell's column and above its row.
func (s *stagger) seam(cell image.Point) motion.Vec {
	cell = s.turnCell(cell)
	return s.turn(motion.Vec{X: (float64(cell.X) + 0.25) * s.size.X, Y: float64(cell.Y)*s.rowHeight() + s.tip()/2})
}
