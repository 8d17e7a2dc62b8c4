package arena

import (
	"math"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/lagcomp"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// Fight is one peer's part.
type Fight struct {
	// Hits has the shots.
	Hits *lagcomp.Fight

	rules    *Rules
	session  *mesh.Session
	zone     string
	now      time.Time
	fighters map[peer.ID]Fighter

	roster
}

// New returns a session's fight. The session's world must have the arena.
func New(s *mesh.Session, r *Rules) (*Fight, error) {
	f := &Fight{rules: r, session: s, zone: s.World().Entity(r.Arena).Zone, fighters: map[peer.ID]Fighter{}}
	shape := lagcomp.Circle(r.Radius)
	var err error
	f.Hits, err = lagcomp.New(s, lagcomp.Rules{
		Zone:        f.zone,
		Weapons:     []lagcomp.Weapon{r.Weapon},
		MaxSpeed:    r.RunSpeed,
		PlayerShape: func(peer.ID, motion.State) lagcomp.Shape { return shape },
		Blocked:     func(_ lagcomp.Shot, from, to motion.Vec) bool { return r.Blocked != nil && r.Blocked(from, to) },
		Veto:        func(s lagcomp.Shot, t lagcomp.Target) lagcomp.Verdict { return f.veto(s.Shooter, t.Player) },
	})
	return f, err
}

// Zone returns the one that is fought in.
func (f *Fight) Zone() string { return f.zone }

// Fighter returns a player's standing, if the arena remembers one.
func (f *Fight) Fighter(id peer.ID) (Fighter, bool) {
	fighter, ok := f.fighters[id]
	return fighter, ok
}

// MayTeleport reports whether this peer's player may: not while tagged, even
// from just over the border.
func (f *Fight) MayTeleport() bool { return !f.now.Before(f.fighters[f.session.Self().ID].Tagged) }

// Update is as [lagcomp.Fight.Update], and has dealt the damage.
func (f *Fight) Update(events []mesh.Event) ([]lagcomp.Claim, []lagcomp.Ruling) {
	f.now = f.session.Now()
	if len(events) > 0 {
		f.readFighters()
	}
	for _, event := range events {
		if result, isResult := event.(mesh.InputResult); isResult {
			f.answered(result)
		}
	}
	ended, rulings := f.Hits.Update(events)
	for _, r := range rulings {
		if r.Verdict == lagcomp.Accepted {
			// If either fails, the host has just changed, and the shot is a miss.
			_, _ = f.session.Input(f.fighters[r.Target.Player].entity, "Hit", nil)
			_, _ = f.session.Input(f.fighters[r.Shooter].entity, "Tag", nil)
		}
	}
	if f.session.Hosts(f.zone) {
		f.keepRoll()
	}
	return ended, rulings
}

// readFighters keeps the last that was seen once the zone is out of sight.
func (f *Fight) readFighters() {
	if !f.session.Synced(f.zone) {
		return
	}
	clear(f.fighters)
	for e := range f.session.Entities() {
		var id peer.ID
		if e.Class != "fighter" || e.Zone != f.zone || id.UnmarshalText([]byte(e.Text("peer"))) != nil {
			continue
		}
		// A partition can give a player two. Everyone takes the first.
		if _, has := f.fighters[id]; !has {
			f.fighters[id] = fighterOf(e.ID, e.Values)
		}
	}
}

// present reports whether a player stands in the zone.
func (f *Fight) present(id peer.ID) bool {
	if id == f.session.Self().ID {
		return f.session.Zone() == f.zone
	}
	p, ok := f.session.Player(id)
	return ok && p.Zone == f.zone
}

func (f *Fight) isProtected(fighter Fighter) bool { return f.now.Before(fighter.Protected) }

func (f *Fight) veto(shooter, target peer.ID) lagcomp.Verdict {
	switch a, b := f.fighters[shooter], f.fighters[target]; {
	case a.Health <= 0 || b.Health <= 0:
		return Dead
	case f.rules.Teams > 0 && a.Team == b.Team:
		return SameTeam
	case f.isProtected(a) || f.isProtected(b):
		return Protected
	}
	return ""
}

// Enemy reports whether this peer's player could hit another just now.
func (f *Fight) Enemy(id peer.ID) bool {
	self := f.session.Self().ID
	return f.present(self) && f.present(id) && f.veto(self, id) == ""
}

// Fire shoots from where the player is, and reports whether it could.
func (f *Fight) Fire(origin motion.Vec, yaw float64) bool {
	if own := f.fighters[f.session.Self().ID]; own.Health <= 0 || f.isProtected(own) {
		return false
	}
	sin, cos := math.Sincos(yaw)
	return f.Hits.Fire(0, origin, motion.Vec{X: cos, Y: sin})
}
