package plazarules

import (
	"cmp"
	"fmt"
	"math"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/motion"
)

// Reach is how far from its edge a thing can be used.
const Reach = 1.2

// Action is something that a player could do just now.
type Action struct {
	// Label says what, such as "open the door".
	Label string
	Do    func()
}

// Nearest returns what can be done with the nearest thing within reach.
func (p *Player) Nearest() (nearest Action, ok bool) {
	if p.IsDriving() {
		return Action{"stop driving", p.Drop}, true
	}
	least := float64(Reach)
	offer := func(centre, size motion.Vec, a func() Action) {
		if gap := around(centre, size, 0).gap(p.Pos); gap <= least && p.Pose&Dead == 0 {
			if action := a(); action.Do != nil {
				nearest, least, ok = action, gap, true
			}
		}
	}
	for e := range p.Session.Entities() {
		offer(Where(e), e.Size, func() Action { return p.actionOn(e) })
	}
	for _, portal := range p.Level.portals {
		offer(portal.Pos, portal.Size, func() Action { return Action{"go " + portal.Name, func() { p.travel(portal.Properties.Text("to")) }} })
	}
	return nearest, ok
}

// Use does that, if there is anything.
func (p *Player) Use() {
	if a, ok := p.Nearest(); ok {
		a.Do()
	}
}

func (p *Player) actionOn(e mesh.Entity) Action {
	sends := func(label, input string, then func()) Action {
		return Action{label, func() { p.input(e.ID, input, "", then) }}
	}
	switch kind := cmp.Or(e.Text("kind"), e.Text("item")); {
	case e.Class == "door" && e.Bool("open"):
		return sends("shut the door", "Close", nil)
	case e.Class == "door":
		return sends("open the door", "Open", nil)
	case e.Class == "button":
		return sends("press the button", "Press", nil)
	case IsLoose(e) && p.Held == "" && e.Holder.ID.IsZero():
		return Action{"pick up the " + e.Class, func() { p.grab(e) }}
	case e.Class == "cart" && p.Held == "" && e.Holder.ID.IsZero():
		return Action{"drive the cart", func() { p.grab(e) }}
	case e.Class == "chest":
		return Action{"open the chest", func() { p.Chest = e.ID }}
	case e.Class == "creature":
		return sends("pet the "+e.ID, "Pet", nil)
	case e.Class == "jukebox":
		return sends("play the next track", "Next", nil)
	case e.Class == "seat" && p.seat == "" && e.Text("sitter") == "":
		return sends("sit down", "Sit", func() {
			p.stand()
			p.Pos, p.Yaw, p.route, p.seat, p.Pose = e.Pos, math.Pi/2, nil, e.ID, Sitting
		})
	case (e.Class == "item" || e.Class == "source") && p.Carrying == "":
		return sends("take the "+kind, "Take", func() {
			p.Drop() // whatever an earlier try has brought meanwhile
			p.Carrying = kind
		})
	}
	return Action{}
}

func (p *Player) travel(to string) {
	switch exit := p.Level.Object(to); {
	case exit == nil:
		p.Refusal = "the portal leads nowhere"
	case p.Fight != nil && !p.Fight.MayTeleport():
		p.Refusal = "you can't leave so soon after a fight"
	default:
		p.warp(exit.Pos)
	}
}

// Drop puts down what the player carries, clear of any lava.
func (p *Player) Drop() {
	p.letGo(motion.Vec{X: 2})
	if ground := p.Level.grounds[p.Session.Zone()]; p.Carrying != "" && ground != "" {
		p.input(ground, "Drop", fmt.Sprint(p.Carrying, " ", p.safe.X, " ", p.safe.Y), nil)
		p.Carrying = ""
	}
}

// Point selects what stands at a place. Pointing at bare floor moves the selected
// piece of furniture there, if the host agrees, and otherwise selects nothing.
func (p *Player) Point(at motion.Vec) {
	for e := range p.Session.Entities() {
		if around(Where(e), e.Size, 0).gap(at) < 0.2 && (e.Size != motion.Vec{} || e.Class == "item") {
			if p.Selected == e.ID {
				e.ID = ""
			}
			p.Selected = e.ID
			return
		}
	}
	w := p.Level.World
	switch e := p.Session.Entity(p.Selected); {
	case e.Class != "furniture":
		p.Selected = ""
	case within(p.Level.solids, at) || w.Locate(at) != w.Index(e.Zone):
		p.Refusal = "it can't go there"
	default:
		p.input(e.ID, "Move", fmt.Sprint(math.Round(2*at.X)/2, " ", math.Round(2*at.Y)/2), nil)
	}
}

// Fighting reports whether the player stands where players fight.
func (p *Player) Fighting() bool { return p.Fight != nil && p.Session.Zone() == p.Fight.Zone() }

// Fire shoots towards a place, if the player may.
func (p *Player) Fire(at motion.Vec) {
	way := at.Sub(p.Pos)
	if yaw := math.Atan2(way.Y, way.X); p.Fighting() && p.Pose&Dead == 0 && p.Fight.Fire(p.Pos, yaw) {
		p.Yaw = yaw
	}
}
