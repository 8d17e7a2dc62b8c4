package plazaview

import (
	"cmp"
	"fmt"
	"image"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/inpututil"

	"github.com/zonemesh/zonemesh/game/internal/paint"
	"github.com/zonemesh/zonemesh/mesh"
)

// TitleTag is the tag by which a room is shown in the list.
const TitleTag = "title"

// Lobby is the start screen with a list of rooms. It shares the plain one's name, look, code and status.
type Lobby struct {
	*Menu
	Password string
	// Rooms is the list, or nil until that has come. ListTrouble is why it can't be had.
	Rooms       []mesh.RoomInfo
	ListTrouble string
	// CanResume says that there is a game behind the menu.
	CanResume bool

	focus    int // which of the fields typing goes to
	firstRow int
}

// The places on the lobby's sheet.
var (
	lobbySize   = image.Pt(600, 400)
	lobbyFields = [...]image.Rectangle{image.Rect(20, 58, 220, 90), image.Rect(20, 220, 130, 252), image.Rect(20, 262, 220, 294)}
	roomList    = image.Rect(240, 58, 580, 338)
)

// The indexes of the fields.
const (
	nameFocus = iota
	codeFocus
	passwordFocus
)

const rowHeight, roomRows = 40, 7

func (l *Lobby) buttons() []button[Choice] {
	buttons := []button[Choice]{
		{Rectangle: image.Rect(20, 100, 220, 134), label: "Quick match", isDefault: true, action: Quick},
		{Rectangle: image.Rect(20, 142, 220, 174), label: "New public room", action: CreatePublic},
		{Rectangle: image.Rect(20, 180, 220, 212), label: "New private room", action: Create},
		{Rectangle: image.Rect(136, 220, 220, 252), label: "Join", action: Join},
		{Rectangle: image.Rect(136, 304, 220, 338), label: "Quit", action: Quit},
	}
	if l.CanResume {
		buttons = append(buttons, button[Choice]{Rectangle: image.Rect(20, 304, 130, 338), label: "Resume", action: Play})
	}
	return buttons
}

func (l *Lobby) shownRooms() []mesh.RoomInfo {
	rest := l.Rooms[min(l.firstRow, len(l.Rooms)):]
	return rest[:min(len(rest), roomRows)]
}

func roomRow(i int) image.Rectangle {
	return image.Rect(roomList.Min.X, 0, roomList.Max.X, rowHeight).Add(image.Pt(0, roomList.Min.Y+i*rowHeight))
}

// Update takes a frame's keys and clicks. A click on a room is a Join, with its code.
func (l *Lobby) Update(a *Art) Choice {
	s, pressed := newSheet(a, lobbySize), inpututil.IsKeyJustPressed
	l.takeTyping(s)
	scroll(&l.firstRow, len(l.Rooms), roomRows)
	for i, room := range l.shownRooms() {
		if s.isClicked(roomRow(i)) {
			return l.pick(room)
		}
	}
	switch {
	case pressed(ebiten.KeyEnter) && l.focus != nameFocus:
		return Join
	case pressed(ebiten.KeyEnter):
		return Quick
	case pressed(ebiten.KeyEscape) && l.CanResume:
		return Play
	}
	return clicked(s, l.buttons())
}

func (l *Lobby) takeTyping(s sheet) {
	if inpututil.IsKeyJustPressed(ebiten.KeyTab) {
		l.focus = (l.focus + 1) % len(lobbyFields)
	}
	for i, field := range lobbyFields {
		if s.isClicked(field) {
			l.focus = i
		}
	}
	switch l.focus {
	case nameFocus:
		Type(&l.Name, maxTypedName)
	case codeFocus:
		Type(&l.Code, maxTypedCode)
	case passwordFocus:
		Type(&l.Password, maxTypedPassword)
	}
}

func (l *Lobby) pick(room mesh.RoomInfo) Choice {
	l.Code = room.Room
	if !room.HasPassword {
		l.Password = ""
	} else if l.Password == "" {
		l.focus, l.Trouble = passwordFocus, "Type that room's password, and press Enter."
		return Nothing
	}
	return Join
}

// Draw draws the lobby over whatever is on the screen.
func (l *Lobby) Draw(a *Art) {
	s := newSheet(a, lobbySize)
	s.drawBack()
	a.Text("plaza", a.Huge, s.at(20, 4), paint.TopLeft, paint.Gold)
	s.drawField(lobbyFields[nameFocus], l.Name, "your name", l.focus == nameFocus)
	s.drawField(lobbyFields[codeFocus], l.Code, "room code", l.focus == codeFocus)
	s.drawField(lobbyFields[passwordFocus], l.Password, "password, if any", l.focus == passwordFocus)
	drawButtons(s, l.buttons(), a.Large)
	l.drawList(s)
	s.drawStatus(346, l.Status, cmp.Or(l.Trouble, l.ListTrouble))
}

func (l *Lobby) drawList(s sheet) {
	heading := "Public rooms"
	if len(l.Rooms) > roomRows {
		heading = fmt.Sprintf("Public rooms %d to %d of %d; scroll for more", l.firstRow+1, l.firstRow+len(l.shownRooms()), len(l.Rooms))
	}
	s.Text(heading, s.Small, s.at(roomList.Min.X, 36), paint.TopLeft, paint.Dim)
	centre := s.fill(roomList, wellColour)
	switch {
	case len(l.Rooms) > 0:
	case l.ListTrouble != "":
		s.Text("The list can't be had.", s.Small, centre, paint.Centre, paint.Dim)
	case l.Rooms == nil:
		s.Text("Asking…", s.Small, centre, paint.Centre, paint.Dim)
	default:
		s.Text("None yet. A quick match makes one.", s.Small, centre, paint.Centre, paint.Dim)
	}
	for i, room := range l.shownRooms() {
		row := roomRow(i)
		if s.cursor().In(row) {
			s.fill(row, buttonColour)
		}
		left, top := row.Min.X+10, row.Min.Y
		s.write(cmp.Or(room.Tags[TitleTag], room.Room), s.Large, image.Rect(left, top+2, row.Max.X-90, top+22), paint.Paper)
		s.write(describe(room), s.Tiny, image.Rect(left, top+22, row.Max.X-90, top+38), paint.Dim)
		s.Text(fmt.Sprintf("%d/%d", room.Players, room.Capacity), s.Small, s.at(row.Max.X-10, top+rowHeight/2), paint.XY(1, 0.5), paint.Gold)
	}
}

func describe(room mesh.RoomInfo) string {
	switch {
	case room.Locked:
		return room.Room + "  ·  locked"
	case room.Players >= room.Capacity:
		return room.Room + "  ·  full"
	case room.HasPassword:
		return room.Room + "  ·  password"
	}
	return room.Room
}
