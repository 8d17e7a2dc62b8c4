package plazaview

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"strings"
	"time"

	"github.com/zonemesh/zonemesh/game/internal/paint"
	"github.com/zonemesh/zonemesh/game/internal/plazarules"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/motion"
)

// thing is drawn in the order of its y, so that the nearer hides the further.
type thing struct {
	y    float64
	draw func()
}

// flat is the y of what lies on the ground.
const flat = -1e6

var (
	floors = []uint32{0xb9ad94, 0x7fa36b, 0xa07c5c, 0x8d9ea8}
	shadow = paint.Faded(paint.Ink, 0.25)
)

func (v *View) box(centre, size motion.Vec, colour uint32) {
	v.Rect(v.pixel(centre.Sub(size.Scale(0.5))), size.Scale(zoom), paint.RGB(colour))
}

// drawBareZones gives a map without tiles a floor and a grid to walk over.
func (v *View) drawBareZones() {
	for _, l := range v.level.Layers {
		if !l.Bounds.Empty() {
			return
		}
	}
	for i, z := range v.level.World.Zones() {
		corners, colour := z.Area.Corners(), paint.RGB(floors[int(i)%len(floors)])
		for j, c := range corners {
			corners[j] = v.pixel(c)
		}
		if len(corners) > 0 {
			v.Polygon(corners, colour)
		} else if i == 0 {
			v.Screen.Fill(colour)
		}
	}
	const cell = 2
	corner := v.Place(0, 0)
	first := v.pixel(paint.XY(math.Floor(corner.X/cell)*cell, math.Floor(corner.Y/cell)*cell))
	for x := first.X; x < v.Size.X; x += cell * zoom {
		v.Rect(paint.XY(x, 0), paint.XY(1, v.Size.Y), paint.Faded(paint.Ink, 0.08))
	}
	for y := first.Y; y < v.Size.Y; y += cell * zoom {
		v.Rect(paint.XY(0, y), paint.XY(v.Size.X, 1), paint.Faded(paint.Ink, 0.08))
	}
}

// drawLayers draws those whose property "above" is as given. plaza looks straight down, so it has no use for the art of other grids.
func (v *View) drawLayers(above bool) {
	const overhang, maxCells = 3, 400 // cells that a large tile may reach; and across the screen
	for _, l := range v.level.Layers {
		if !l.Visible || l.Bounds.Empty() || l.Grid.Orientation != "orthogonal" || l.Properties.Bool("above") != above {
			continue
		}
		cell := l.Grid.Centre(image.Pt(1, 1)).Sub(l.Grid.Centre(image.Point{}))
		lo, hi := v.Place(0, 0).Sub(l.Offset), v.Place(int(v.Size.X), int(v.Size.Y)).Sub(l.Offset)
		x0, y0 := max(int(math.Floor(lo.X/cell.X))-overhang, l.Bounds.Min.X), max(int(math.Floor(lo.Y/cell.Y)), l.Bounds.Min.Y)
		for y := y0; y < min(int(hi.Y/cell.Y)+overhang, l.Bounds.Max.Y, y0+maxCells); y++ {
			for x := x0; x < min(int(hi.X/cell.X)+1, l.Bounds.Max.X, x0+maxCells); x++ {
				if t := l.At(x, y); t.Set != nil {
					_, part := t.Image(0)
					size := paint.XY(float64(part.Dx())*v.level.Pixel.X, float64(part.Dy())*v.level.Pixel.Y)
					foot := paint.XY(float64(x)*cell.X+float64(t.Set.Offset.X)*v.level.Pixel.X, float64(y+1)*cell.Y+float64(t.Set.Offset.Y)*v.level.Pixel.Y)
					v.tile(t, v.pixel(l.Offset.Add(foot).Add(paint.XY(size.X/2, -size.Y/2))), size.Scale(zoom), l.Opacity)
				}
			}
		}
	}
}

// scenery is the objects that aren't entities.
func (v *View) scenery() (things []thing) {
	for i := range v.level.Objects {
		switch o := &v.level.Objects[i]; {
		case !o.Visible || o.Entity != "":
		case o.Tile.Set != nil:
			things = append(things, thing{flat, func() { v.tile(o.Tile, v.pixel(o.Pos), o.Size.Scale(zoom), 1) }})
		case strings.EqualFold(o.Class, "wall"):
			things = append(things, thing{flat, func() { v.box(o.Pos, o.Size, 0x4a4640) }})
		}
	}
	if goal, walking := v.player.Goal(); walking {
		things = append(things, thing{flat, func() { v.Oval(v.pixel(goal), paint.XY(7, 4), white(0.7)) }})
	}
	return things
}

func (v *View) entities() (things []thing) {
	for e := range v.session.Entities() {
		y := plazarules.Where(e).Y - 0.1
		if e.Class == "trigger" || e.Class == "door" {
			y = flat
		}
		if plazarules.IsDeck(e) {
			y = flat + 1
		}
		things = append(things, thing{y, func() { v.drawEntity(e) }})
	}
	return things
}

func (v *View) drawEntity(e mesh.Entity) {
	var tile tiled.Tile
	if o := v.level.Object(e.ID); o != nil {
		tile = o.Tile
	}
	at, size := v.pixel(plazarules.Where(e)), paint.XY(max(e.Size.X, 0.5), max(e.Size.Y, 0.5))
	switch {
	case e.Class == "door":
		v.drawDoor(e, size)
	case plazarules.IsLoose(e):
		v.drawLoose(e)
	case plazarules.IsDeck(e):
		v.drawDeck(e)
	case e.Class == "item":
		v.Oval(at.Add(paint.XY(0, 9)), paint.XY(8, 3), shadow)
		v.icon(itemIcons[e.Text("kind")], at.Add(paint.XY(0, 2*math.Sin(4*time.Since(v.began).Seconds()))), zoom, 1)
	case e.Class == "chest":
		v.drawChest(e)
	case e.Class == "counter":
		v.Label(fmt.Sprintf("%s: %d", e.ID, e.Int("value")), v.Small, at, paint.Centre, paint.Gold)
	case e.Class == "pair":
		for i, side := range [...]string{"left", "right"} {
			lamp := at.Add(paint.XY(float64(i)*zoom*4-zoom*1.5, -1.45*zoom))
			v.Disc(lamp, 7, paint.Ink)
			v.Disc(lamp, 5, map[bool]color.NRGBA{true: paint.Good, false: paint.RGB(0x55505c)}[e.Int(side) > 0])
		}
	case tile.Set != nil:
		tile.FlipX = tile.FlipX != (math.Cos(e.Yaw) < 0)
		if e.Int("inside") > 0 {
			v.Rect(at.Sub(size.Scale(zoom/2+3)), size.Scale(zoom+6), paint.Good)
		}
		v.tile(tile, at, size.Scale(zoom), 1)
	case e.Class == "button":
		v.Disc(at, size.X*zoom/2, paint.Ink)
		v.Disc(at, size.X*zoom/2-3, paint.Alarm)
	case e.Size != motion.Vec{}:
		v.Rect(at.Sub(size.Scale(zoom/2)), size.Scale(zoom), shadow)
	}
}

// drawDoor draws two leaves that slide apart along the door's longer side.
func (v *View) drawDoor(e mesh.Entity, size motion.Vec) {
	colour := uint32(0xd9a441)
	if e.Bool("locked") {
		colour = 0xb5482a
	}
	along := paint.XY(size.X, 0)
	if size.Y > size.X {
		along = paint.XY(0, size.Y)
	}
	share := 0.5 - 0.44*v.swing[e.ID]
	leaf := size.Sub(along).Add(along.Scale(share))
	v.Rect(v.pixel(e.Pos.Sub(size.Scale(0.5))), size.Scale(zoom), paint.Faded(paint.Ink, 0.15))
	for _, side := range [...]float64{-1, 1} {
		centre := e.Pos.Add(along.Scale(side * (1 - share) / 2))
		v.box(centre, leaf, 0x2b2230)
		v.box(centre, leaf.Sub(paint.XY(0.125, 0.125)), colour)
	}
}

func (v *View) drawShots() {
	if v.player.Fight == nil {
		return
	}
	for shot, at := range v.player.Fight.Hits.Shots() {
		fighter, _ := v.player.Fight.Fighter(shot.Shooter)
		head := v.pixel(paint.XY(at.X, at.Y)).Sub(paint.XY(0, 6))
		v.Line(head.Sub(shot.Direction.Scale(18)), head, 4, paint.Faded(teamColour(fighter.Team), 0.5))
		v.Disc(head, 6, teamColour(fighter.Team))
		v.Disc(head, 3, paint.Paper)
	}
}

// drawCaptions writes the signs, and what the entities are up to.
func (v *View) drawCaptions() {
	for i := range v.level.Objects {
		if o := &v.level.Objects[i]; o.Text != "" && o.Visible {
			v.Plate(o.Text, v.Tiny, v.pixel(o.Pos), paint.Centre, paint.RGB(0x4a3326), paint.RGB(0xe2c08d))
		}
	}
	now := v.session.Now()
	for e := range v.session.Entities() {
		at := v.pixel(plazarules.Where(e))
		switch {
		case e.Class == "creature" && plazarules.Petted(e, now):
			v.icon(heartIcon, at.Sub(paint.XY(0, 24)), zoom, 1)
		case e.Class == "jukebox":
			n, position := plazarules.Playing(e.Values, now)
			track := plazarules.Tracks[n]
			beat, rise := math.Modf(float64(position) / float64(track.Beat))
			v.icon(noteIcon, at.Add(paint.XY(22*(2*math.Mod(beat, 2)-1), -20*rise)), 24, 1-rise)
			width := v.Label(fmt.Sprintf("%s  0:%02d", track.Title, int(position.Seconds())), v.Tiny, at.Add(paint.XY(34, -4)), paint.Left, paint.Paper)
			v.Bar(at.Add(paint.XY(35, 6)), paint.XY(width-2, 3), float64(position)/float64(track.Length), paint.Gold)
		}
		if e.Unsaved && e.Size != (motion.Vec{}) && !e.Portable {
			v.icon(diskIcon, at.Add(paint.XY(18, -16)), 16, 1)
		}
	}
}
