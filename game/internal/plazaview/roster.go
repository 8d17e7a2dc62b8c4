package plazaview

import (
	"cmp"
	"fmt"
	"image"
	"slices"

	"github.com/zonemesh/zonemesh/game/internal/paint"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Roster is the list of players, on which the leader has buttons.
type Roster struct {
	IsOpen   bool
	firstRow int
}

var rosterSize = image.Pt(440, 340)

const rosterTop, rosterRowHeight, rosterRows = 52, 32, 8

// order is what one of the roster's buttons does.
type order func() error

// rosterRow is a player who is in the room, or is banned from it.
type rosterRow struct {
	peer.Info
	isBanned bool
}

func (v *View) rosterRows() []rosterRow {
	rows := []rosterRow{{Info: v.session.Self()}}
	for who := range v.session.Roster() {
		rows = append(rows, rosterRow{Info: who})
	}
	for _, ban := range v.session.Lobby().Bans {
		rows = append(rows, rosterRow{Info: peer.Info{Player: ban.Player, Name: ban.Name}, isBanned: true})
	}
	return rows
}

func (v *View) shownRosterRows() []rosterRow {
	rows := v.rosterRows()
	rows = rows[min(v.Roster.firstRow, len(rows)):]
	return rows[:min(len(rows), rosterRows)]
}

func (v *View) rosterButtons() []button[order] {
	s := v.session
	if !s.Leads() {
		return nil
	}
	lock := button[order]{Rectangle: image.Rect(310, 12, 424, 40), label: "Lock the room", action: func() error { return s.SetLocked(true) }}
	if s.Lobby().Locked {
		lock.label, lock.action = "Unlock", func() error { return s.SetLocked(false) }
	}
	buttons := []button[order]{lock}
	for i, row := range v.shownRosterRows() {
		add := func(column int, label string, action order) {
			corner := image.Pt(250+60*column, rosterTop+i*rosterRowHeight+3)
			buttons = append(buttons, button[order]{Rectangle: image.Rect(0, 0, 54, 26).Add(corner), label: label, action: action})
		}
		switch {
		case row.isBanned:
			add(0, "Unban", func() error { return s.Unban(mesh.Ban{Player: row.Player}) })
		case row.Player != s.Self().Player:
			add(0, "Lead", func() error { return s.SetLeader(row.Info) })
			add(1, "Kick", func() error { return s.Kick(row.Info, "") })
			add(2, "Ban", func() error { return s.Ban(row.Info, "") })
		}
	}
	return buttons
}

// UpdateRoster takes a frame's clicks while the roster is open.
func (v *View) UpdateRoster() {
	scroll(&v.Roster.firstRow, len(v.rosterRows()), rosterRows)
	give := clicked(newSheet(v.Art, rosterSize), v.rosterButtons())
	if give == nil {
		return
	}
	if err := give(); err != nil {
		v.notify(err.Error(), paint.Alarm)
	}
}

func (v *View) drawRoster() {
	s, lobby := newSheet(v.Art, rosterSize), v.session.Lobby()
	s.drawBack()
	title := "Players in " + v.session.Room()
	if lobby.Locked {
		title += " (locked)"
	}
	s.write(title, s.Large, image.Rect(16, 12, 300, 40), paint.Gold)
	for i, row := range v.shownRosterRows() {
		top := rosterTop + i*rosterRowHeight
		s.fill(image.Rect(10, top+1, 430, top+rosterRowHeight-1), wellColour)
		s.write(cmp.Or(row.Name, "(no name)"), s.Large, image.Rect(16, top, 170, top+rosterRowHeight), paint.Paper)
		s.write(v.titleOf(row), s.Small, image.Rect(176, top, 246, top+rosterRowHeight), paint.Dim)
	}
	drawButtons(s, v.rosterButtons(), s.Small)
	hint := "Tab closes this."
	if more := len(v.rosterRows()) - rosterRows; more > 0 {
		hint = fmt.Sprintf("Scroll for %d more. %s", more, hint)
	}
	s.drawStatus(316, hint, "")
}

func (v *View) titleOf(row rosterRow) string {
	switch {
	case row.isBanned:
		return "banned"
	case row.ID == v.session.Lobby().Leader.ID:
		return "leader"
	case row.ID == v.session.Self().ID:
		return "you"
	case slices.Contains([]peer.Role{peer.Owner, peer.Dedicated}, row.Role):
		return row.Role.String()
	}
	return ""
}
