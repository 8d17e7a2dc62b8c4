package main

import (
	"fmt"
	"image/color"
	"strings"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/ebitenutil"
	"github.com/hajimehoshi/ebiten/v2/vector"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/motion"
)

const (
	pixelsPerMetre            = 32
	screenWidth, screenHeight = floorWidth * pixelsPerMetre, floorHeight*pixelsPerMetre + 28
)

var (
	rock      = color.RGBA{24, 22, 30, 255}
	flagstone = color.RGBA{72, 68, 82, 255}
	gold      = color.RGBA{240, 190, 60, 255}
	wood      = color.RGBA{110, 84, 52, 255}
	blood     = color.RGBA{215, 70, 70, 255}
	friend    = color.RGBA{90, 165, 255, 255}
)

var headings = map[ebiten.Key]motion.Vec{
	ebiten.KeyLeft:  {X: -1},
	ebiten.KeyRight: {X: 1},
	ebiten.KeyUp:    {Y: -1},
	ebiten.KeyDown:  {Y: 1},
}

// window is an [ebiten.Game].
type window struct{ *game }

func (w window) Update() error {
	c := controls{strike: ebiten.IsKeyPressed(ebiten.KeySpace)}
	for key, heading := range headings {
		if ebiten.IsKeyPressed(key) {
			c.heading = c.heading.Add(heading)
		}
	}
	return w.frame(c)
}

func (window) Layout(int, int) (int, int) { return screenWidth, screenHeight }

func (w window) Draw(screen *ebiten.Image) {
	screen.Fill(rock)
	if w.floor == nil {
		ebitenutil.DebugPrintAt(screen, "Down the stairs...", screenWidth/2-54, screenHeight/2)
		return
	}
	for cell := range w.floor.isOpen {
		drawSquare(screen, centreOf(cell), 0.96, flagstone)
	}
	drawSquare(screen, w.floor.stairs, 0.96, color.Black)
	drawLabel(screen, w.floor.stairs, "stairs")
	for e := range w.session.Entities() {
		w.drawEntity(screen, e)
	}
	for p := range w.session.Players() {
		drawBody(screen, p.Pos, friend)
		drawLabel(screen, p.Pos, p.Name)
	}
	drawBody(screen, w.me.Pos, color.White)
	if w.session.Now().Sub(w.struckAt) < swingTime/2 {
		x, y := onScreen(w.me.Pos)
		vector.StrokeCircle(screen, x, y, swordRange*pixelsPerMetre, 2, color.White, true)
	}
	w.drawStatus(screen)
}

func (w window) drawEntity(screen *ebiten.Image, e mesh.Entity) {
	switch {
	case w.holdsMyShare(e):
		drawSquare(screen, e.Pos, 0.6, gold)
	case e.Class == chest.Name:
		drawSquare(screen, e.Pos, 0.6, wood)
	case e.Class == monster.Name:
		drawBody(screen, e.Pos, blood)
		drawLabel(screen, e.Pos, fmt.Sprint(e.Int("health")))
	}
}

func (w window) drawStatus(screen *ebiten.Image) {
	s := w.session
	status := fmt.Sprintf("Room %s   Floor %d   Health %d   Pack: %s", s.Room(), w.floor.depth, w.health, strings.Join(loot.Get(s.OwnEntity()), ", "))
	ebitenutil.DebugPrintAt(screen, status, 8, screenHeight-36)
	ebitenutil.DebugPrintAt(screen, "Arrows walk, and space strikes. Gather on the stairs to go down.", 8, screenHeight-20)
}

func onScreen(p motion.Vec) (x, y float32) {
	return float32(p.X * pixelsPerMetre), float32(p.Y * pixelsPerMetre)
}

func drawSquare(screen *ebiten.Image, centre motion.Vec, metres float32, c color.Color) {
	x, y := onScreen(centre)
	side := metres * pixelsPerMetre
	vector.FillRect(screen, x-side/2, y-side/2, side, side, c, false)
}

func drawBody(screen *ebiten.Image, at motion.Vec, c color.Color) {
	x, y := onScreen(at)
	vector.FillCircle(screen, x, y, bodyRadius*pixelsPerMetre, c, true)
}

func drawLabel(screen *ebiten.Image, under motion.Vec, text string) {
	const letterWidth = 6
	x, y := onScreen(under)
	ebitenutil.DebugPrintAt(screen, text, int(x)-letterWidth*len(text)/2, int(y)-pixelsPerMetre)
}
