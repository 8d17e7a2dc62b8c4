package plazaview

import (
	"image/color"
	"math"
	"time"

	"github.com/zonemesh/zonemesh/game/internal/paint"
	"github.com/zonemesh/zonemesh/game/internal/plazarules"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

const (
	fadeIn     = 0.5 // seconds
	bubbleLife = 5 * time.Second
	height     = 40 // pixels
)

// avatar is this player or another, as it is to be drawn.
type avatar struct {
	peer.Info
	motion.State
	plazarules.Profile
	*figure
	zone   string
	broken bool // its link has fallen silent
}

func (v *View) avatars() (all []avatar) {
	for p := range v.session.Players() {
		p.Vel = p.Vel.Sub(v.session.Entity(p.Parent).Vel) // a rider's legs go by its speed over the deck
		all = append(all, avatar{p.Info, p.State, plazarules.ReadProfile(p.Profile), v.figures[p.ID], p.Zone, v.network.silent(p.ID)})
	}
	self := v.session.Self()
	return append(all, avatar{self, v.player.State, v.player.Profile, v.figures[self.ID], v.session.Zone(), false})
}

func (a avatar) opacity() float64 { return min(time.Since(a.arrived).Seconds()/fadeIn, 1) }

func teamColour(team int) color.NRGBA {
	return [...]color.NRGBA{paint.RGB(0x4aa3ff), paint.RGB(0xff5470)}[team&1]
}

func (v *View) people() (things []thing) {
	for _, a := range v.avatars() {
		things = append(things, thing{a.Pos.Y, func() { v.drawAvatar(a) }})
	}
	return things
}

func (v *View) drawAvatar(a avatar) {
	feet, tint := v.pixel(a.Pos).Add(paint.XY(0, 12)), white(a.opacity())
	if a.Pose&plazarules.Dead != 0 {
		v.icon(graveIcon, feet.Sub(paint.XY(0, 16)), zoom, a.opacity())
		return
	}
	if a.broken {
		tint = paint.Faded(paint.RGB(0x808080), 0.7)
	} else if time.Since(a.hurt) < 200*time.Millisecond {
		tint = paint.RGB(0xff5050)
	}
	under := v.pixel(paint.XY(a.Pos.X, a.Pos.Y)).Add(paint.XY(0, 10))
	if fight := v.player.Fight; fight != nil && a.zone == fight.Zone() {
		f, _ := fight.Fighter(a.ID)
		v.Oval(under, paint.XY(16, 7), teamColour(f.Team))
		if v.session.Now().Before(f.Protected) {
			v.Disc(feet.Sub(paint.XY(0, 18)), 25, white(0.35))
		}
	}
	v.Oval(under, paint.XY(11, 4.5), paint.Faded(shadow, a.opacity()))
	v.person(a.Look, a.State, feet, height, tint)
	if a.Carrying != "" {
		v.icon(itemIcons[a.Carrying], feet.Add(paint.XY(math.Copysign(13, math.Cos(a.Yaw)), -12)), 24, a.opacity())
	}
}

func (v *View) drawLabels() {
	for _, a := range v.avatars() {
		at, colour, name := v.pixel(a.Pos).Sub(paint.XY(0, height-12)), paint.Paper, a.Name
		if fight := v.player.Fight; fight != nil && a.zone == fight.Zone() {
			f, _ := fight.Fighter(a.ID)
			at.Y -= 7
			v.Bar(at.Add(paint.XY(-16, 2)), paint.XY(32, 4), float64(f.Health)/float64(v.level.Combat.Health), teamColour(f.Team))
		}
		if a.ID == v.session.Self().ID {
			colour = paint.Gold
		}
		if a.Role == peer.Guest {
			name += " · guest"
		}
		width := v.Label(name, v.Tiny, at, paint.Bottom, paint.Faded(colour, a.opacity()))
		if a.Role == peer.Owner {
			v.icon(crownIcon, at.Add(paint.XY(-width/2-9, -9)), 16, a.opacity())
		}
		if a.broken {
			v.icon(brokenIcon, at.Sub(paint.XY(0, 32)), zoom, 1)
		} else if time.Since(a.spoke) < bubbleLife {
			lines := paint.Wrap(a.said, 32)
			for i, line := range lines[:min(len(lines), 3)] {
				v.Plate(line, v.Small, at.Sub(paint.XY(0, float64(21+19*(min(len(lines), 3)-1-i)))), paint.Bottom, paint.Ink, paint.Paper)
			}
		}
	}
	if action, ok := v.player.Nearest(); ok && v.Typing == nil {
		v.Label("E: "+action.Label, v.Small, v.pixel(v.player.Ground()).Add(paint.XY(0, 22)), paint.Top, paint.Paper)
	}
}

// drawSelections frames what each player has selected, in the colour of their coat.
func (v *View) drawSelections() {
	stacked := map[string]float64{}
	for _, a := range v.avatars() {
		if e := v.session.Entity(a.Selected); e.Exists && e.Synced {
			size, colour := paint.XY(max(e.Size.X, 0.8), max(e.Size.Y, 0.8)).Scale(zoom).Add(paint.XY(8, 8)), paint.RGB(coats[a.Look])
			corner := v.pixel(plazarules.Where(e)).Sub(size.Scale(0.5))
			v.Frame(corner, size, 2, colour)
			v.Plate(a.Name, v.Tiny, corner.Add(paint.XY(0, size.Y+stacked[e.ID])), paint.TopLeft, paint.Ink, colour)
			stacked[e.ID] += 17
		}
	}
}
