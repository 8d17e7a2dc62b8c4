package plazaview

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/game/internal/paint"
)

const inset, line = 10, 21

func (v *View) drawStatus() {
	s, now := v.session, v.session.Now()
	if zone := s.Zone(); s.Synced(zone) {
		v.Label(zone, v.Large, paint.XY(inset, inset), paint.TopLeft, paint.Paper)
		v.Label(fmt.Sprintf("room %s  ·  hosted by %s", s.Room(), cmp.Or(s.Host(zone).Name, "nobody")), v.Small, paint.XY(inset, inset+26), paint.TopLeft, paint.Dim)
	} else {
		v.Label("Catching up…", v.Large, paint.XY(inset, inset), paint.TopLeft, paint.Paper)
	}

	banner := paint.XY(v.Size.X/2, inset)
	if v.isCutOff() {
		v.Plate("You are cut off. Play goes on, but what you change may be undone.", v.Small, banner, paint.Top, paint.Ink, paint.Alarm)
		banner.Y += line + 2
	}
	if s.Directory() != nil {
		v.Plate("The signaler is out of reach. Play goes on, but nobody can join.", v.Small, banner, paint.Top, paint.Ink, paint.Gold)
		banner.Y += line + 2
	}
	if v.player.Fight != nil {
		switch f, _ := v.player.Fight.Fighter(s.Self().ID); {
		case v.player.Fighting() && now.Before(f.Protected):
			v.Label(fmt.Sprintf("Protected, and unarmed, for %.0f s", f.Protected.Sub(now).Seconds()), v.Small, banner, paint.Top, paint.Paper)
		case now.Before(f.Tagged):
			v.Label(fmt.Sprintf("In a fight: no portal for %.0f s", f.Tagged.Sub(now).Seconds()), v.Small, banner, paint.Top, paint.Alarm)
		}
	}

	if v.Saving {
		text, colour := "saved", paint.Dim
		if s.Store() != nil {
			text, colour = fmt.Sprintf("can't save: %d waiting", s.Unsaved()), paint.Alarm
		} else if s.Unsaved() > 0 {
			text, colour = fmt.Sprintf("%d unsaved", s.Unsaved()), paint.RGB(0x8fc1ff)
		}
		width := v.Label(text, v.Small, paint.XY(v.Size.X-inset, inset), paint.TopRight, colour)
		v.icon(diskIcon, paint.XY(v.Size.X-inset-width-12, inset+10), 24, 1)
	}
}

func (v *View) drawKeys() {
	click := [2]string{"Click", "go"}
	if v.player.Fighting() {
		click[1] = "fire"
	}
	keys := [][2]string{
		{"WASD", "walk"}, click, {"Space", "jump"}, {"C", "crouch"}, {"E", "use"}, {"Q", "drop"}, {"F", "throw"},
		{"I", "pack"}, {"T", "trade"}, {"Right click", "select"}, {"Enter", "chat"}, {"Tab", "players"}, {"N", "net"}, {"Esc", "menu"},
	}
	at := paint.XY(inset, v.Size.Y-12)
	v.Rect(paint.XY(0, v.Size.Y-24), paint.XY(v.Size.X, 24), paint.Faded(paint.Ink, 0.85))
	if v.Typing != nil {
		lines := paint.Wrap("Say: "+*v.Typing+"|", int(v.Size.X/8)+10)
		v.Text(lines[len(lines)-1], v.Small, at, paint.Left, paint.Paper)
		keys = nil
	}
	for _, k := range keys {
		at.X += v.Text(k[0], v.Small, at, paint.Left, paint.Gold) + 5
		at.X += v.Text(k[1], v.Small, at, paint.Left, paint.Paper) + 11
	}
	at = paint.XY(inset, v.Size.Y-30)
	for _, n := range slices.Backward(v.notices) {
		v.Label(n.text, v.Small, at, paint.BottomLeft, paint.Faded(n.colour, (noticeLife-time.Since(n.at)).Seconds()))
		at.Y -= line
	}
}
