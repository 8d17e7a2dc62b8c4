package main

import (
	"image/color"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/inpututil"
	"github.com/hajimehoshi/ebiten/v2/vector"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/motion"
)

const (
	screenWidth  = 640
	screenHeight = 480
)

var (
	brown = color.RGBA{R: 200, G: 120, B: 40, A: 255}
	blue  = color.RGBA{R: 80, G: 160, B: 255, A: 255}
)

// window is the game as Ebitengine runs it.
type window struct {
	session *mesh.Session
	player  *player
}

func (w *window) Update() error {
	return w.player.frame(w.session, readKeyboard())
}

func readKeyboard() controls {
	c := controls{togglesDoor: inpututil.IsKeyJustPressed(ebiten.KeySpace)}
	if ebiten.IsKeyPressed(ebiten.KeyLeft) {
		c.direction.X--
	}
	if ebiten.IsKeyPressed(ebiten.KeyRight) {
		c.direction.X++
	}
	if ebiten.IsKeyPressed(ebiten.KeyUp) {
		c.direction.Y--
	}
	if ebiten.IsKeyPressed(ebiten.KeyDown) {
		c.direction.Y++
	}
	return c
}

func (w *window) Draw(screen *ebiten.Image) {
	if !isDoorOpen(w.session) {
		vector.FillRect(screen, (screenWidth-doorWidth)/2, 0, doorWidth, screenHeight, brown, false)
	}
	for other := range w.session.Players() {
		drawPlayer(screen, other.Pos, blue)
	}
	drawPlayer(screen, w.player.state.Pos, color.White)
}

func drawPlayer(screen *ebiten.Image, at motion.Vec, colour color.Color) {
	x := float32(screenWidth/2 + at.X)
	y := float32(screenHeight/2 + at.Y)
	vector.FillCircle(screen, x, y, playerRadius, colour, true)
}

func (w *window) Layout(int, int) (width, height int) {
	return screenWidth, screenHeight
}
