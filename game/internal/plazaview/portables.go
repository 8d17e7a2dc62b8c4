package plazaview

import (
	"github.com/zonemesh/zonemesh/game/internal/paint"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/motion"
)

const darkWood, wood, paleWood = 0x4a3326, 0xa9743f, 0xd2a566

func (v *View) drawLoose(e mesh.Entity) {
	at := v.pixel(e.Pos)
	v.Oval(v.pixel(paint.XY(e.Pos.X, e.Pos.Y)).Add(paint.XY(0, 10)), paint.XY(12, 4.5), shadow)
	if e.Class == "ball" {
		v.Disc(at, 11, paint.Ink)
		v.Disc(at, 9, paint.Paper)
		v.Disc(at.Add(paint.XY(-2, -2)), 4, paint.Alarm)
		return
	}
	corner, size := at.Sub(paint.XY(12, 12)), paint.XY(24, 24)
	v.Rect(corner, size, paint.RGB(paleWood))
	v.Line(corner, corner.Add(size), 3, paint.RGB(wood))
	v.Frame(corner, size, 2, paint.RGB(darkWood))
}

// drawDeck draws a cart or a ferry, turned as it is.
func (v *View) drawDeck(e mesh.Entity) {
	part := func(centre, size motion.Vec, colour uint32) {
		var corners []motion.Vec
		for _, side := range [...]motion.Vec{{X: -1, Y: -1}, {X: 1, Y: -1}, {X: 1, Y: 1}, {X: -1, Y: 1}} {
			corner := motion.State{Pos: centre.Add(paint.XY(side.X*size.X/2, side.Y*size.Y/2))}
			corners = append(corners, v.pixel(corner.On(e.State).Pos).Add(paint.XY(0, 8)))
		}
		v.Polygon(corners, paint.RGB(colour))
	}
	if e.Class == "cart" {
		for _, axle := range [...]float64{-0.3, 0.3} {
			part(paint.XY(axle*e.Size.X, 0), paint.XY(0.55, e.Size.Y+0.35), 0x2b2230)
		}
	}
	part(motion.Vec{}, e.Size, darkWood)
	const plank = 0.5
	for y := plank/2 - e.Size.Y/2; y < e.Size.Y/2 && y < 20*plank; y += plank {
		part(paint.XY(0, y), paint.XY(e.Size.X-0.12, plank-0.08), wood)
	}
	if e.Class == "cart" {
		part(paint.XY(0.7, 0), paint.XY(0.5, e.Size.Y-0.2), 0xb5482a)
	}
}
