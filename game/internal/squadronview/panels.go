package squadronview

import (
	"fmt"
	"slices"

	"github.com/zonemesh/zonemesh/game/internal/paint"
	"github.com/zonemesh/zonemesh/game/internal/squadronrules"
)

var hints = []struct {
	key, does string
	command   squadronrules.Command
}{
	{"Arrows", "turn", 0}, {"S", "stop", 0}, {"R", "reverse", 0}, {"W", "warp", squadronrules.Warp},
	{"Space", "shot", squadronrules.Shoot}, {"F", "laser", squadronrules.Laser}, {"Z", "mine", squadronrules.LayMine},
	{"X", "time bomb", squadronrules.LayBomb}, {"C", "charge", squadronrules.LayCharge}, {"V", "trigger", 0}, {"Esc", "quit", 0},
}

// clip keeps a player's name from running into the next.
func clip(s string, letters int) string {
	if runes := []rune(s); len(runes) > letters {
		return string(runes[:max(letters-1, 0)]) + "…"
	}
	return s
}

func (v *View) panels() {
	r, mine := v.player.Report(), v.player.Team()
	column, joined := (v.Size.X-16)/float64(len(r.Teams)), 0
	for team, t := range r.Teams {
		at, name, colour := paint.XY(8+column*float64(team), 6), t.Name, v.colour(team)
		if t.Peer.IsZero() {
			name, colour = v.level.Teams[team].Name, paint.Faded(colour, 0.4)
		} else {
			joined++
			if team == mine {
				name = "you: " + name
			}
		}
		v.Text(clip(name, int(column/10)), v.Large, at, paint.TopLeft, colour)
		v.Text(clip(r.Status(team), int(column/6)), v.Tiny, at.Add(paint.XY(0, 22)), paint.TopLeft, paint.Dim)
	}
	v.keys()
	say := func(s string) { v.Label(s, v.Small, paint.XY(v.Size.X/2, topBar+14), paint.Top, paint.Paper) }
	switch {
	case r.Over():
		v.result(r)
	case r.Round == 0:
		say("Waiting for a referee…")
	case mine == squadronrules.Nobody:
		say("Every team is taken, so you are watching.")
	case r.Teams[mine].Fate != squadronrules.Flying:
		say("Your flagship is lost. You are watching the rest.")
	case joined < 2:
		say("Waiting for an opponent. Yours is the ship in the halo, which only you can see.")
	}
}

func (v *View) keys() {
	reloading := 0
	if i := slices.IndexFunc(v.player.Things, func(t squadronrules.Thing) bool { return t.Flagship }); i >= 0 {
		reloading = v.player.Things[i].Reloading
	}
	if craft, _, _ := v.player.Avatar(); craft.Recharge > 0 {
		reloading |= 1 << squadronrules.Warp
	}
	at := paint.XY(10, v.Size.Y-bottomBar/2)
	for _, h := range hints {
		opacity := 1.0
		if h.command != 0 && reloading&(1<<h.command) != 0 {
			opacity = 0.3
		}
		at.X += v.Text(h.key, v.Small, at, paint.Left, paint.Faded(paint.Gold, opacity)) + 5
		at.X += v.Text(h.does, v.Small, at, paint.Left, paint.Faded(paint.Paper, opacity)) + 16
	}
}

// result is see-through, since the flagships that it reveals may lie behind it.
func (v *View) result(r squadronrules.Report) {
	var teams []int
	for team, t := range r.Teams {
		if !t.Peer.IsZero() {
			teams = append(teams, team)
		}
	}
	size := paint.XY(520, 92+22*float64(len(teams)))
	corner := v.Size.Sub(size).Scale(0.5)
	v.Rect(corner, size, paint.Faded(paint.Ink, 0.8))
	v.Text(clip(r.Verdict(), 56), v.Large, corner.Add(paint.XY(size.X/2, 16)), paint.Top, paint.Gold)
	for row, team := range teams {
		at := corner.Add(paint.XY(24, 52+22*float64(row)))
		v.Text(clip(r.Teams[team].Name, 16), v.Small, at, paint.TopLeft, v.colour(team))
		v.Text(clip(r.Status(team), 26), v.Small, at.Add(paint.XY(130, 0)), paint.TopLeft, paint.Dim)
		v.Text(r.Teams[team].Score(), v.Small, at.Add(paint.XY(size.X-48, 0)), paint.TopRight, paint.Paper)
	}
	next := fmt.Sprintf("The flagships are named on the map. Round %d starts soon.", r.Round+1)
	if v.player.HostLost() {
		next = "With the referee gone, no other round follows."
	}
	v.Text(next, v.Tiny, corner.Add(paint.XY(size.X/2, size.Y-14)), paint.Bottom, paint.Dim)
}
