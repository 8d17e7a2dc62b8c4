package plazaview

import (
	"image"
	"math"
	"unicode/utf8"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/inpututil"

	"github.com/zonemesh/zonemesh/game/internal/paint"
	"github.com/zonemesh/zonemesh/game/internal/plazarules"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// Choice is what the player asks of the menu.
type Choice uint8

// The choices.
const (
	Nothing Choice = iota
	Play
	Create
	Join
	Quit
	// These are only the lobby's.
	Quick
	CreatePublic
)

// Limits on what is typed, in bytes.
const maxTypedName, maxTypedCode, maxTypedPassword = 24, 64, 128

// Menu is the start screen.
type Menu struct {
	Name, Code string
	Look       int
	// Status is what is going on, and Trouble what has gone wrong.
	Status, Trouble string

	onCode bool // typing goes to the code, and not the name
}

// The places on the menu's sheet.
var (
	menuSize    = image.Pt(400, 430)
	nameField   = image.Rect(30, 112, 370, 144)
	firstLook   = image.Rect(30, 174, 70, 218)
	codeField   = image.Rect(30, 326, 200, 358)
	menuButtons = []button[Choice]{
		{Rectangle: image.Rect(30, 232, 370, 268), label: "Play", isDefault: true, action: Play},
		{Rectangle: image.Rect(30, 280, 280, 314), label: "Create a room", action: Create},
		{Rectangle: image.Rect(290, 280, 370, 314), label: "Quit", action: Quit},
		{Rectangle: image.Rect(210, 326, 370, 358), label: "Join by code", action: Join},
	}
)

func lookBox(n int) image.Rectangle { return firstLook.Add(image.Pt(43*n, 0)) }

// Type adds this frame's typing to a line of at most so many bytes.
func Type(text *string, limit int) {
	for _, r := range ebiten.AppendInputChars(nil) {
		if longer := *text + string(r); peer.CheckText(longer, limit) == nil {
			*text = longer
		}
	}
	if held := inpututil.KeyPressDuration(ebiten.KeyBackspace); held == 1 || held > 25 && held%3 == 0 {
		_, size := utf8.DecodeLastRuneInString(*text)
		*text = (*text)[:len(*text)-size]
	}
}

// Update takes a frame's keys and clicks.
func (m *Menu) Update(a *Art) Choice {
	pressed := inpututil.IsKeyJustPressed
	m.onCode = m.onCode != pressed(ebiten.KeyTab)
	if m.onCode {
		Type(&m.Code, maxTypedCode)
	} else {
		Type(&m.Name, maxTypedName)
	}
	switch {
	case pressed(ebiten.KeyEnter) && m.onCode && m.Code != "":
		return Join
	case pressed(ebiten.KeyEnter) || pressed(ebiten.KeyEscape):
		return Play
	case pressed(ebiten.KeyArrowRight):
		m.Look = (m.Look + 1) % plazarules.Looks
	case pressed(ebiten.KeyArrowLeft):
		m.Look = (m.Look + plazarules.Looks - 1) % plazarules.Looks
	case inpututil.IsMouseButtonJustPressed(ebiten.MouseButtonLeft):
		return m.click(newSheet(a, menuSize))
	}
	return Nothing
}

func (m *Menu) click(s sheet) Choice {
	m.onCode = s.isClicked(codeField) || m.onCode && !s.isClicked(nameField)
	for n := range plazarules.Looks {
		if s.isClicked(lookBox(n)) {
			m.Look = n
		}
	}
	return clicked(s, menuButtons)
}

// Draw draws the menu over whatever is on the screen.
func (m *Menu) Draw(a *Art) {
	s := newSheet(a, menuSize)
	s.drawBack()
	a.Text("plaza", a.Huge, s.at(200, 14), paint.Top, paint.Gold)
	a.Text("a small world with no game server", a.Small, s.at(200, 62), paint.Top, paint.Dim)
	a.Text("Your name", a.Small, s.at(30, 93), paint.TopLeft, paint.Dim)
	s.drawField(nameField, m.Name, "name", !m.onCode)
	a.Text("Your look", a.Small, s.at(30, 155), paint.TopLeft, paint.Dim)
	for n := range plazarules.Looks {
		colour := buttonColour
		if n == m.Look {
			colour = paint.Gold
		}
		centre := s.fill(lookBox(n), colour)
		a.person(n, motion.State{Yaw: math.Pi / 2}, centre.Add(paint.XY(0, 16)), 32, white(1))
	}
	s.drawField(codeField, m.Code, "room code", m.onCode)
	drawButtons(s, menuButtons, a.Large)
	s.drawStatus(370, m.Status, m.Trouble)
}
