// Package picture draws a world's zones, entities and connections over its map, as Tiled would show that.
package picture

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	// The picture's longer side is from leastSide to mostSide pixels, with a border around that.
	leastSide, mostSide = 1200, 4096
	border              = 60
	// maxLabels is how many zones, or entities, can be named before the names would hide the picture.
	maxLabels = 500
)

var (
	paper      = color.NRGBA{R: 0x1d, G: 0x20, B: 0x26, A: 0xff}
	ink        = color.NRGBA{R: 0xff, G: 0xff, B: 0xff, A: 0xff}
	wire       = color.NRGBA{R: 0xff, G: 0xd2, B: 0x4a, A: 0xff}
	zoneColors = []color.NRGBA{
		{R: 0x56, G: 0xb4, B: 0xe9, A: 0xff},
		{R: 0x5f, G: 0xd3, B: 0x8d, A: 0xff},
		{R: 0xf0, G: 0x8c, B: 0xc0, A: 0xff},
		{R: 0xff, G: 0x9d, B: 0x57, A: 0xff},
		{R: 0xb3, G: 0x9d, B: 0xff, A: 0xff},
	}
)

func faded(c color.NRGBA, alpha uint8) color.NRGBA {
	c.A = alpha
	return c
}

// scene is a map on its way to a canvas.
type scene struct {
	*canvas
	*tiled.Map
	// The map's pixel at corner is at the top left, inside the border. Zoom is the picture's pixels for one of the map's.
	corner motion.Vec
	zoom   float64
}

// Draw returns the picture of a map, which may have nothing but a World. It warns of the art that it can't read.
func Draw(m *tiled.Map) (picture image.Image, warnings []string, err error) {
	s := &scene{Map: m}
	lo, hi := s.bounds()
	longest := max(hi.X-lo.X, hi.Y-lo.Y, 1)
	if math.IsInf(longest, 0) || math.IsNaN(longest) {
		return nil, nil, fmt.Errorf("the map reaches from pixel %v to %v, which can't be drawn", lo, hi)
	}
	s.corner, s.zoom = lo, min(max(longest, leastSide), mostSide)/longest
	size := hi.Sub(lo).Scale(s.zoom)
	if s.canvas, err = newCanvas(int(size.X)+2*border, int(size.Y)+2*border); err != nil {
		return nil, nil, err
	}

	s.cover(paper)
	warnings = DrawTiles(s.image, m, s.fromPixels(motion.Vec{}), s.zoom)
	s.cover(faded(paper, 0x70))
	s.drawZones()
	entities := slices.Collect(m.World.Entities())
	s.drawConnections(entities)
	s.drawEntities(entities)
	return s.image, warnings, nil
}

func (s *scene) cover(c color.NRGBA) {
	draw.Draw(s.image, s.image.Bounds(), image.NewUniform(c), image.Point{}, draw.Over)
}

// toPixels returns where the map draws a position.
func (s *scene) toPixels(p motion.Vec) motion.Vec {
	if hasGrid := s.Grid.Orientation != ""; hasGrid {
		return s.Grid.ToPixels(p)
	}
	return p
}

func (s *scene) fromPixels(pixel motion.Vec) motion.Vec {
	return pixel.Sub(s.corner).Scale(s.zoom).Add(motion.Vec{X: border, Y: border})
}

func (s *scene) at(p motion.Vec) motion.Vec { return s.fromPixels(s.toPixels(p)) }

// bounds returns the map's pixels that have anything on them.
func (s *scene) bounds() (lo, hi motion.Vec) {
	positions := []motion.Vec{s.World.Spawn(0)}
	for _, m := range s.Maps {
		positions = append(positions, m.Area.Corners()...)
	}
	if s.Maps == nil {
		positions = append(positions, s.Area.Corners()...)
	}
	for _, z := range s.World.Zones() {
		positions = append(positions, z.Area.Corners()...)
	}
	for e := range s.World.Entities() {
		positions = append(positions, e.Pos)
	}
	for i, p := range positions {
		positions[i] = s.toPixels(p)
	}
	return zone.Polygon(positions...).Bounds()
}

func (s *scene) outline(area zone.Shape) []motion.Vec {
	corners := area.Corners()
	for i, c := range corners {
		corners[i] = s.at(c)
	}
	return corners
}

func (s *scene) drawZones() {
	var labels []func()
	for index, z := range s.World.Zones() {
		if z.Area.IsZero() {
			continue
		}
		c, corners := zoneColors[int(index)%len(zoneColors)], s.outline(z.Area)
		s.fill(corners, faded(c, 0x28))
		s.stroke(corners, 2, c)
		lo, hi := zone.Polygon(corners...).Bounds()
		place := motion.Vec{X: (lo.X + hi.X) / 2, Y: lo.Y + min(0.15*(hi.Y-lo.Y), 40)}
		labels = append(labels, func() { s.label(z.Name, place, c) })
	}
	if len(labels) <= maxLabels {
		for _, label := range labels {
			label()
		}
	}
}

func (s *scene) drawConnections(entities []*entity.Def) {
	for _, e := range entities {
		inputs := map[string][]string{}
		var targets []string
		for _, c := range e.Connections {
			if inputs[c.Target] == nil {
				targets = append(targets, c.Target)
			}
			inputs[c.Target] = append(inputs[c.Target], c.Output+" → "+c.Input)
		}
		for _, target := range targets {
			from, to := s.at(e.Pos), s.at(s.World.Entity(target).Pos)
			s.arrow(from, to, wire)
			if hasRoom := from.Dist(to) > 120; hasRoom && len(entities) <= maxLabels {
				for i, text := range inputs[target] {
					s.label(text, from.Add(to).Scale(0.5).Add(motion.Vec{Y: float64(i) * lineHeight}), wire)
				}
			}
		}
	}
}

func (s *scene) drawEntities(entities []*entity.Def) {
	for _, e := range entities {
		corner := e.Pos.Sub(e.Size.Scale(0.5))
		s.stroke(s.outline(zone.Rect(corner.X, corner.Y, e.Size.X, e.Size.Y)), 1, ink)
		s.dot(s.at(e.Pos), 4, ink)
		if len(entities) <= maxLabels {
			s.label(fmt.Sprintf("%s (%s)", e.ID, e.Class.Name), s.at(e.Pos).Add(motion.Vec{Y: lineHeight}), ink)
		}
	}
}
