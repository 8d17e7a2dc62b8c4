package plazarules

import (
	"math"
	"slices"

	"github.com/zonemesh/zonemesh/motion"
)

// The bits of a pose.
const (
	Crouching uint8 = 1 << iota
	Sitting
	Dead
)

const (
	// Speed is in metres a second, and halved in a crouch.
	Speed = 5
	// A jump lasts 0.7 s, which at a run is 3.5 m.
	leap, gravity = 4.2, 12
	// mourning is the ticks that the dead lie there.
	mourning = 120
)

// body is what a player's motion remembers.
type body struct {
	route []motion.Vec
	// InTheWay is the shut door that the last step ran into, or "".
	InTheWay string
	seat     string
	safe     motion.Vec // where it last stood clear of lava
	deadFor  int        // ticks
	leapt    bool       // since the last frame, by a portal or a respawn
}

// obstacles adds the furniture to those of the level.
func (p *Player) obstacles() []box {
	boxes := slices.Clip(p.Level.solids)
	for e := range p.Session.Entities() {
		if e.Class == "furniture" || e.Class == "source" || e.Class == "jukebox" {
			boxes = append(boxes, around(Where(e), e.Size, Radius/2))
		}
	}
	return boxes
}

// WalkTo sets out for a goal, round lava and up to any shut door. It reports
// whether there is a way there.
func (p *Player) WalkTo(goal motion.Vec) bool {
	boxes := slices.Clone(p.obstacles())
	for _, b := range p.Level.lava {
		boxes = append(boxes, b.grown(Radius))
	}
	p.route = findRoute(boxes, p.Ground(), goal)
	return p.route != nil
}

// Goal returns where the player is walking to, if anywhere.
func (p *Player) Goal() (motion.Vec, bool) {
	if len(p.route) == 0 {
		return motion.Vec{}, false
	}
	return p.route[len(p.route)-1], true
}

// Ground returns the point under the player.
func (p *Player) Ground() motion.Vec { return motion.Vec{X: p.Pos.X, Y: p.Pos.Y} }

func (p *Player) warp(to motion.Vec) {
	p.Pos, p.Vel, p.route, p.safe, p.leapt = to, motion.Vec{}, nil, to, true
}

// move takes the player one tick on, and tells the session.
func (p *Player) move(c Controls) {
	var health, team int
	fighting := p.Fight != nil && p.Session.Zone() == p.Fight.Zone()
	if fighting {
		f, known := p.Fight.Fighter(p.Session.Self().ID)
		health, team, fighting = f.Health, f.Team, known
	}
	switch slain := fighting && health <= 0; {
	case p.Pose&Dead == 0 && (slain || p.Pos.Z == 0 && p.deck == "" && within(p.Level.lava, p.Pos)):
		p.Drop()
		p.Pose, p.Vel, p.Pos.Z, p.route, p.deadFor = Dead, motion.Vec{}, 0, nil, 0
		p.footing = footing{}
	case p.IsDriving():
		p.drive(c.Steer)
	case p.Pose&Dead == 0:
		p.walk(c)
		p.findFooting()
	case p.deadFor < mourning || slain:
		p.deadFor++
	default:
		p.Pose = 0
		p.warp(p.Level.respawn(p.Session.Zone(), team))
	}
	if !p.leapt && p.deck != "" && p.Session.Ride(p.deck, p.aboard) == nil {
		return
	}
	p.footing = footing{}
	tell := p.Session.Move
	if p.leapt {
		tell, p.leapt = p.Session.Teleport, false
	}
	_ = tell(p.State) // walking can't leave a sample's range
}

func (p *Player) walk(c Controls) {
	speed, from := float64(Speed), p.Ground()
	p.Pose &^= Crouching
	if c.Crouch {
		p.Pose, speed = p.Pose|Crouching, speed/2
	}
	var step motion.Vec
	switch {
	case c.Steer != motion.Vec{}:
		p.route, step = nil, c.Steer.Scale(speed*Tick/c.Steer.Len())
	case len(p.route) > 0:
		if step = p.route[0].Sub(from); step.Len() > speed*Tick {
			step = step.Scale(speed * Tick / step.Len())
		}
	}
	if step != (motion.Vec{}) || c.Jump {
		p.stand()
	}
	to := from
	p.InTheWay = ""
	if step != (motion.Vec{}) {
		p.Yaw, to = math.Atan2(step.Y, step.X), p.slide(from, step)
	}
	if len(p.route) > 0 && to.Dist(p.route[0]) < 1e-6 {
		p.route = p.route[1:]
	} else if p.InTheWay == "" && to == from {
		p.route = nil // stuck
	}

	rise := p.Vel.Z - gravity*Tick
	if p.Pos.Z == 0 && c.Jump {
		rise = leap
	}
	to.Z = p.Pos.Z + rise*Tick
	if to.Z <= 0 {
		to.Z, rise = 0, 0
		if !slices.ContainsFunc(p.Level.lava, func(b box) bool { return b.gap(to) < Radius }) {
			p.safe = to
		}
	}
	p.Pos, p.Vel = to, to.Sub(from).Scale(1/Tick)
	p.Vel.Z = rise
}

// slide takes a step, or as much of it as runs along what is in the way.
func (p *Player) slide(from, step motion.Vec) motion.Vec {
	for e := range p.Session.Entities() {
		if b := around(e.Pos, e.Size, Radius); e.Class == "door" && !e.Bool("open") && b.holds(from.Add(step)) && !b.holds(from) {
			p.InTheWay = e.ID
		}
	}
	if p.InTheWay != "" && p.route != nil {
		return from // a route waits at a door
	}
	ground := p.terrain()
	for _, part := range [...]motion.Vec{{X: step.X}, {Y: step.Y}} {
		if to := from.Add(part); ground.allows(from, to) {
			from = to
		}
	}
	return from
}

func (p *Player) stand() {
	if p.seat != "" {
		p.input(p.seat, "Stand", "", nil)
		p.seat, p.Pose = "", p.Pose&^Sitting
	}
}
