package plazarules

import (
	"encoding/json"
	"slices"

	"github.com/zonemesh/zonemesh/game/internal/arena"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/lagcomp"
	"github.com/zonemesh/zonemesh/motion"
)

const (
	// Tick is the seconds that one Frame covers.
	Tick = 1.0 / 60
	// Looks is how many there are to choose from.
	Looks = 8
)

// Profile is what a player shows everyone, late joiners included.
type Profile struct {
	Look int `json:"look"`
	// Selected is an entity. Selecting it gives no right to change it.
	Selected string `json:"selected,omitempty"`
	// Carrying is one of Items, or "".
	Carrying string `json:"carrying,omitempty"`
}

// ReadProfile makes what it can of another player's.
func ReadProfile(text string) (p Profile) {
	_ = json.Unmarshal([]byte(text), &p) // what is unreadable is plain
	p.Look = int(uint(p.Look) % Looks)
	if !slices.Contains(Items, p.Carrying) {
		p.Carrying = ""
	}
	return p
}

// Controls is what a player asks for in one frame.
type Controls struct {
	Steer        motion.Vec
	Jump, Crouch bool
}

// Player is one session's game, whether a person or a bot plays it.
type Player struct {
	motion.State
	Profile
	Level   *Level
	Session *mesh.Session
	// Fight is nil if the level has no arena.
	Fight *arena.Fight

	// Chest is the one that the player has open, or "".
	Chest string

	// Refusal is why the last thing that the player tried came to nothing. The
	// game clears it once it has been shown.
	Refusal string

	body
	hands
	footing
	published Profile
	inside    map[string]bool         // triggers
	onApplied map[mesh.InputID]func() // for each input that has had no result
}

// NewPlayer returns one who stands where the session started.
func (l *Level) NewPlayer(s *mesh.Session, at motion.Vec, look int) *Player {
	p := &Player{
		State: motion.State{Pos: at, Yaw: 1.57}, Profile: Profile{Look: look}, Level: l, Session: s,
		inside: map[string]bool{}, onApplied: map[mesh.InputID]func(){},
	}
	p.safe = at
	if l.Combat != nil {
		p.Fight, _ = arena.New(s, l.Combat) // the rules are fixed, and the zone is the arena's
	}
	return p
}

// Frame is one turn of the game loop. It returns the session's events.
func (p *Player) Frame(c Controls) []mesh.Event {
	s := p.Session
	p.move(c)
	p.lift()
	if p.Profile != p.published {
		data, _ := json.Marshal(p.Profile) // it is plain data, and far under the limit
		p.published, _ = p.Profile, s.SetProfile(string(data))
	}
	events := s.Update()
	p.noteHeld()
	p.followDeck()
	if p.Fight != nil {
		p.Fight.Update(events)
	}
	for _, ev := range events {
		if r, ok := ev.(mesh.InputResult); ok {
			p.answered(r)
		}
	}
	for e := range s.Entities() {
		p.simulate(e)
		switch e.Class {
		case "trigger":
			p.tread(e)
		case "ball":
			p.kick(e)
		}
	}
	return events
}

// Referee is Frame for a peer that only hosts. It returns its rulings.
func (p *Player) Referee() (rulings []lagcomp.Ruling) {
	events := p.Session.Update()
	if p.Fight != nil {
		_, rulings = p.Fight.Update(events)
	}
	for e := range p.Session.Entities() {
		p.simulate(e)
	}
	return rulings
}

// simulate moves an entity one tick on, if that is up to this peer.
func (p *Player) simulate(e mesh.Entity) {
	switch s := p.Session; {
	case e.Class == "creature" && s.Hosts(e.Zone):
		herd(s, e)
	case e.Class == "ferry" && s.HasAuthority(e.ID):
		sail(s, e)
	case IsLoose(e) && e.Holder.ID.IsZero() && s.HasAuthority(e.ID):
		p.tumble(e)
	}
}

func (p *Player) answered(r mesh.InputResult) {
	then, ours := p.onApplied[r.ID]
	switch delete(p.onApplied, r.ID); {
	case ours && r.Status != mesh.Applied:
		p.Refusal = r.Reason
	case then != nil:
		then()
	}
}

// input sends one, and has then called if it is applied. That may be nil.
func (p *Player) input(id, name, arg string, then func()) {
	if n, err := p.Session.Input(id, name, []byte(arg)); err != nil {
		p.Refusal = err.Error()
	} else {
		p.onApplied[n] = then
	}
}

func (p *Player) tread(trigger mesh.Entity) {
	if on := around(trigger.Pos, trigger.Size, 0.1).holds(p.Pos) && p.Pos.Z == 0 && p.Pose&Dead == 0; on != p.inside[trigger.ID] {
		p.inside[trigger.ID] = on
		p.input(trigger.ID, map[bool]string{true: "Enter", false: "Leave"}[on], "", nil)
	}
}
