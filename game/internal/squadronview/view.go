// Package squadronview draws squadron.
package squadronview

import (
	"image"
	"image/color"
	"math"

	"github.com/zonemesh/zonemesh/game/internal/paint"
	"github.com/zonemesh/zonemesh/game/internal/squadronrules"
	"github.com/zonemesh/zonemesh/motion"
)

var (
	space, floor, grid, barrier, edge = paint.RGB(0x0b0e14), paint.RGB(0x131926), paint.RGB(0x1a2233), paint.RGB(0x34415e), paint.RGB(0x5a6d99)

	// looks is in the order of squadronrules.Looks. An outline is the right half
	// of a ship, from nose to tail, as (ahead, aside) in tenths of its radius.
	looks = []struct {
		colour  color.NRGBA
		outline []image.Point
	}{
		{paint.RGB(0xff5d5d), []image.Point{{13, 0}, {-10, 10}, {-5, 0}}},
		{paint.RGB(0x56b4ff), []image.Point{{5, 0}, {4, 4}, {13, 6}, {0, 11}, {-10, 5}, {-10, 0}}},
		{paint.RGB(0x6fdc8c), []image.Point{{13, 0}, {2, 3}, {5, 11}, {-10, 9}, {-6, 0}}},
		{paint.RGB(0xf2c14e), []image.Point{{13, 0}, {-3, 10}, {-11, 0}}},
		{paint.RGB(0xb08cff), []image.Point{{11, 0}, {0, 12}, {-3, 2}, {-13, 0}}},
		{paint.RGB(0xff9a4d), []image.Point{{13, 0}, {3, 5}, {-2, 11}, {-2, 3}, {-11, 5}, {-11, 0}}},
		{paint.RGB(0xe8ecf4), []image.Point{{12, 0}, {4, 3}, {-8, 12}, {-3, 3}, {-10, 0}}},
		{paint.RGB(0xff8fd0), []image.Point{{13, 0}, {3, 3}, {2, 11}, {-3, 4}, {-11, 7}, {-6, 0}}},
	}
)

// The arena lies between two bars of text.
const topBar, bottomBar = 46, 30

// View is one player's picture.
type View struct {
	*paint.Canvas
	level  *squadronrules.Level
	player *squadronrules.Player

	corner motion.Vec
	scale  float64 // pixels to a unit
}

// New returns a view.
func New(l *squadronrules.Level, p *squadronrules.Player) (*View, error) {
	canvas, err := paint.New()
	return &View{Canvas: canvas, level: l, player: p}, err
}

func (v *View) length(p image.Point) motion.Vec {
	return paint.XY(float64(p.X), float64(p.Y)).Scale(v.scale)
}

func (v *View) place(p image.Point) motion.Vec { return v.corner.Add(v.length(p)) }

func (v *View) colour(team int) color.NRGBA { return looks[v.level.Teams[team].Look].colour }

// Draw draws a frame, after Begin.
func (v *View) Draw() {
	room := v.Size.Sub(paint.XY(16, topBar+bottomBar+8))
	v.scale = max(min(room.X/float64(v.level.Size.X), room.Y/float64(v.level.Size.Y)), 1e-4)
	size := v.length(v.level.Size)
	v.corner = paint.XY(8, topBar+4).Add(room.Sub(size).Scale(0.5))

	v.Screen.Fill(space)
	v.Rect(v.corner, size, floor)
	for x := 0; x < v.level.Size.X; x += 2 * squadronrules.Tile {
		v.Rect(v.place(image.Pt(x, 0)), paint.XY(1, size.Y), grid)
	}
	for y := 0; y < v.level.Size.Y; y += 2 * squadronrules.Tile {
		v.Rect(v.place(image.Pt(0, y)), paint.XY(size.X, 1), grid)
	}
	v.Frame(v.corner, size, 1, edge)
	for _, b := range v.level.Barriers {
		v.Rect(v.place(b.Min), v.length(b.Size()), barrier)
		v.Frame(v.place(b.Min), v.length(b.Size()), 1, edge)
	}
	for _, t := range v.player.Things {
		v.weapon(t)
	}
	for _, t := range v.player.Things {
		if t.Kind == squadronrules.Ship {
			v.ship(t)
		}
	}
	v.panels()
}

func (v *View) ship(t squadronrules.Thing) {
	at, colour, radius := v.place(t.Pos), v.colour(t.Team), squadronrules.Radius*v.scale
	if t.Flagship {
		v.Disc(at, 2.2*radius, paint.Faded(paint.Paper, 0.22))
	}
	if t.Hull <= 0 {
		colour = paint.Faded(colour, 0.45)
	}
	ahead := v.length(t.Heading.Unit()).Scale(squadronrules.Radius / 9)
	aside := paint.XY(-ahead.Y, ahead.X)
	outline := looks[v.level.Teams[t.Team].Look].outline
	corners := make([]motion.Vec, 2*len(outline))
	for i, p := range outline {
		spine := at.Add(ahead.Scale(float64(p.X)))
		corners[i], corners[len(corners)-1-i] = spine.Add(aside.Scale(float64(p.Y))), spine.Sub(aside.Scale(float64(p.Y)))
	}
	v.Polygon(corners, colour)
	if t.Hull > 0 && t.Hull < v.level.Hull {
		v.Bar(at.Add(paint.XY(-1.3*radius, 1.7*radius)), paint.XY(2.6*radius, 4), float64(t.Hull)/float64(v.level.Hull), colour)
	}
	if r := v.player.Report(); t.Flagship && r.Over() {
		v.Label(r.Teams[t.Team].Name, v.Tiny, at.Sub(paint.XY(0, 2.4*radius)), paint.Bottom, v.colour(t.Team))
	}
}

func (v *View) weapon(t squadronrules.Thing) {
	at, colour, tile := v.place(t.Pos), v.colour(t.Team), squadronrules.Tile*v.scale
	way, fading := v.length(t.Heading.Unit()), paint.Faded(colour, 1-float64(t.Age)/16)
	switch t.Kind {
	case squadronrules.Ship:
	case squadronrules.Shot:
		v.Line(at.Sub(way.Scale(500)), at, 3, colour)
	case squadronrules.Beam:
		v.Line(at, at.Add(way.Scale(float64(t.Length))), 0.3*tile, fading)
	case squadronrules.Mine:
		v.Disc(at, 0.28*tile, colour)
		v.Disc(at, 0.15*tile, floor)
	case squadronrules.Charge:
		v.Frame(at.Sub(paint.XY(0.25*tile, 0.25*tile)), paint.XY(0.5*tile, 0.5*tile), 3, colour)
	case squadronrules.Bomb:
		v.Disc(at, squadronrules.BlastRadius*v.scale, paint.Faded(colour, 0.08))
		v.Disc(at, (0.26+0.07*math.Sin(float64(t.Age*t.Age)/250))*tile, colour)
	case squadronrules.Blast:
		v.Disc(at, squadronrules.BlastRadius*v.scale, paint.Faded(fading, 0.7))
	}
}
