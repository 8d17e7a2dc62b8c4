package plazaview

import (
	"image"
	"image/color"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/inpututil"
	"github.com/hajimehoshi/ebiten/v2/text/v2"

	"github.com/zonemesh/zonemesh/game/internal/paint"
	"github.com/zonemesh/zonemesh/motion"
)

// The colours of a sheet.
var (
	sheetColour  = paint.RGB(0x262a33)
	wellColour   = paint.RGB(0x14161c)
	buttonColour = paint.RGB(0x3a404d)
	hoverColour  = paint.RGB(0x4d5566)
)

// sheet is a panel in the middle of the screen. Places on it are in pixels from its corner.
type sheet struct {
	*Art
	size, corner image.Point
}

func newSheet(a *Art, size image.Point) sheet {
	return sheet{Art: a, size: size, corner: image.Pt(int(a.Size.X), int(a.Size.Y)).Sub(size).Div(2)}
}

// button is one that does something of type T.
type button[T any] struct {
	image.Rectangle
	label     string
	isDefault bool
	action    T
}

func (s sheet) at(x, y int) motion.Vec { return paint.XY(float64(s.corner.X+x), float64(s.corner.Y+y)) }

func (s sheet) cursor() image.Point { return image.Pt(ebiten.CursorPosition()).Sub(s.corner) }

func (s sheet) isClicked(r image.Rectangle) bool {
	return inpututil.IsMouseButtonJustPressed(ebiten.MouseButtonLeft) && s.cursor().In(r)
}

func (s sheet) drawBack() {
	s.Rect(motion.Vec{}, s.Size, paint.Faded(paint.Ink, 0.35))
	s.fill(image.Rectangle{Max: s.size}, sheetColour)
}

// fill returns the rectangle's centre.
func (s sheet) fill(r image.Rectangle, colour color.NRGBA) motion.Vec {
	s.Rect(s.at(r.Min.X, r.Min.Y), paint.XY(float64(r.Dx()), float64(r.Dy())), colour)
	return s.at((r.Min.X+r.Max.X)/2, (r.Min.Y+r.Max.Y)/2)
}

// write puts a line at the left of a rectangle, and cuts it short if it is too wide.
func (s sheet) write(line string, face text.Face, r image.Rectangle, colour color.NRGBA) {
	isTooWide := func() bool {
		width, _ := text.Measure(line, face, 0)
		return width > float64(r.Dx())
	}
	for letters := []rune(line); len(letters) > 0 && isTooWide(); {
		letters = letters[:len(letters)-1]
		line = string(letters) + "…"
	}
	s.Text(line, face, s.at(r.Min.X, (r.Min.Y+r.Max.Y)/2), paint.Left, colour)
}

func (s sheet) drawField(r image.Rectangle, content, hint string, isActive bool) {
	s.fill(r, wellColour)
	colour := paint.Paper
	if isActive {
		content += "|"
		s.Frame(s.at(r.Min.X, r.Min.Y), paint.XY(float64(r.Dx()), float64(r.Dy())), 1, paint.Gold)
	} else if content == "" {
		content, colour = hint, paint.Faded(paint.Dim, 0.6)
	}
	s.write(content, s.Large, r.Inset(10), colour)
}

// drawStatus writes what has gone wrong, or else what is going on, in up to three lines from some height.
func (s sheet) drawStatus(y int, status, trouble string) {
	colour := paint.Dim
	if trouble != "" {
		status, colour = trouble, paint.Alarm
	}
	lines := paint.Wrap(status, s.size.X/7)
	for i, line := range lines[:min(len(lines), 3)] {
		s.Text(line, s.Small, s.at(s.size.X/2, y+17*i), paint.Top, colour)
	}
}

func drawButtons[T any](s sheet, buttons []button[T], face text.Face) {
	for _, b := range buttons {
		plate, colour := buttonColour, paint.Paper
		if b.isDefault {
			plate, colour = paint.Gold, paint.Ink
		} else if s.cursor().In(b.Rectangle) {
			plate = hoverColour
		}
		s.Text(b.label, face, s.fill(b.Rectangle, plate), paint.Centre, colour)
	}
}

// clicked returns the action of the button that this frame's click is on, or the zero T.
func clicked[T any](s sheet, buttons []button[T]) (action T) {
	for _, b := range buttons {
		if s.isClicked(b.Rectangle) {
			return b.action
		}
	}
	return action
}

// scroll moves the first row of a list by the wheel and the arrow keys.
func scroll(first *int, rows, shown int) {
	_, wheel := ebiten.Wheel()
	switch {
	case wheel < 0 || inpututil.IsKeyJustPressed(ebiten.KeyArrowDown):
		*first++
	case wheel > 0 || inpututil.IsKeyJustPressed(ebiten.KeyArrowUp):
		*first--
	}
	*first = max(min(*first, rows-shown), 0)
}
