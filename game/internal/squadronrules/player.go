package squadronrules

import (
	"image"
	"slices"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/match"
)

// Player is one viewer's side of a battle.
type Player struct {
	*match.Client[Craft, Command, Thing]
	Session *mesh.Session
	// Brain, if set, gives the orders.
	Brain *Brain
	// Things is what to draw in this frame, with the flagship where it is predicted.
	Things []Thing

	level  *Level
	notice string
	report Report
}

// NewPlayer returns one for a session that was made from the level's Config.
func (l *Level) NewPlayer(s *mesh.Session) *Player {
	client, _ := match.NewClient(s, l.Rules()) // the rules are fixed, and suit that world
	return &Player{Client: client, Session: s, level: l, report: Report{Teams: make([]Standing, len(l.Teams))}}
}

// Frame is all of a frame but the keys and the drawing.
func (p *Player) Frame() {
	p.Update(p.Session.Update())
	if p.Status() != p.notice {
		p.notice = p.Status()
		if r, ok := p.level.readReport(p.notice); ok {
			p.report = r
		}
	}
	craft, predicted, steering := p.Avatar()
	p.Things = p.Things[:0]
	for seen := range p.Client.Things() {
		t, pos := seen.State, seen.Pos
		t.ID, t.Team = seen.ID, t.Team%len(p.level.Teams)
		if t.Flagship && steering && t.Team == p.Team() {
			pos, t.Heading = predicted, craft.Heading
		}
		t.Pos = image.Pt(int(pos.X), int(pos.Y))
		p.Things = append(p.Things, t)
	}
	if p.Brain != nil && steering {
		p.Command(p.Brain.Think(p.Team(), craft, p.Things))
	}
}

// Command gives the flagship a command, unless too many are waiting.
func (p *Player) Command(c Command) {
	_ = p.Client.Command(c) // a key that is pressed faster than ticks pass is lost
}

// Team returns the player's, or Nobody.
func (p *Player) Team() int {
	return slices.IndexFunc(p.report.Teams, func(t Standing) bool { return t.Peer == p.Session.Self().ID })
}

// Report returns how the round stands. Its Round is 0 until a referee has been heard from.
func (p *Player) Report() Report {
	r := p.report
	if p.HostLost() && !r.Over() {
		r.Reason, r.Winner = RefereeLost, Nobody
	}
	return r
}
