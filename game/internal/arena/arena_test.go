package arena

import (
	"math"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/lagcomp"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

const ms = time.Millisecond

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func xy(x, y float64) motion.Vec { return motion.Vec{X: x, Y: y} }

// ring is an island with a pier to its west, and a wall along y = 30.
type ring struct {
	*meshtest.Sim
	t        *testing.T
	rules    *Rules
	world    *world.World
	verdicts []lagcomp.Verdict
	// The host and the shooter are on one team, and the target 8 m east of the shooter.
	host, target, shooter *player
}

type player struct {
	*meshtest.Peer
	*Fight
	body *bot.Bot
}

func (p *player) fighter(of *player) Fighter {
	f, _ := p.Fighter(of.Self().ID)
	return f
}

func newRing(t *testing.T, network netem.Conditions) *ring {
	t.Helper()
	r := &ring{Sim: meshtest.New(meshtest.Options{Seed: 1, Network: network}), t: t, rules: &Rules{
		Arena: "arena", Teams: 2, Health: 100, Damage: 40, PlayerShare: 0.25, Radius: 0.4, RunSpeed: 5, Weapon: lagcomp.Weapon{Speed: 20, Range: 20, Cooldown: 250 * ms},
		Blocked: func(from, to motion.Vec) bool { return (from.Y < 30) != (to.Y < 30) },
	}}
	var err error
	r.world, err = world.New(world.Spec{
		Zones:    []world.Zone{{Name: "island", Area: zone.Rect(0, 0, 60, 60), Rate: 30}, {Name: "pier", Area: zone.Rect(-10, 0, 10, 60)}},
		Entities: []world.Entity{{ID: "arena", Class: "arena", Pos: xy(1, 1)}}, Classes: r.rules.Classes(),
	})
	must(t, err)
	t.Cleanup(func() { must(t, r.Err()) })
	r.host, r.target, r.shooter = r.join(xy(3, 10)), r.join(xy(11, 20)), r.join(xy(3, 20))
	r.Run(Protection)
	return r
}

func (r *ring) join(at motion.Vec) *player {
	r.t.Helper()
	p := &player{body: bot.New(at)}
	var err error
	p.Peer, err = r.Join(mesh.Config{World: r.world, Start: &at}, func(s *mesh.Session) {
		_, rulings := p.Update(p.body.Step(s))
		for _, ruling := range rulings {
			r.verdicts = append(r.verdicts, ruling.Verdict)
		}
	})
	must(r.t, err)
	p.Fight, err = New(p.Session, r.rules)
	must(r.t, err)
	must(r.t, r.Until(10*time.Second, func() bool { return p.fighter(p).Health > 0 }))
	return p
}

// claim has the shooter claim a perfect hit, whatever its own game would say, and returns the verdict.
func (r *ring) claim() lagcomp.Verdict {
	origin := r.shooter.body.State().Pos
	way := r.target.body.State().Pos.Sub(origin)
	flight := time.Duration(way.Len() / r.rules.Weapon.Speed * float64(time.Second))
	shot := lagcomp.Shot{Fired: r.shooter.Now().Add(-flight), Origin: origin, Direction: way.Scale(1 / way.Len())}
	r.verdicts = nil
	r.shooter.Hits.Claim(lagcomp.Claim{Shot: shot, Target: lagcomp.Target{Player: r.target.Self().ID}, Distance: way.Len()})
	must(r.t, r.Until(2*time.Second, func() bool { return len(r.verdicts) > 0 }))
	return r.verdicts[0]
}

func (r *ring) place(p *player, at motion.Vec) {
	p.body.Warp(at)
	r.Run(2 * time.Second)
}

var steady = netem.Conditions{Latency: 30 * ms}

func TestTheHostEnforcesTeamsAndProtection(t *testing.T) {
	r := newRing(t, steady)
	enemy := r.target
	r.target = r.host
	if got := r.claim(); got != SameTeam {
		t.Errorf("a teammate is %q", got)
	}
	newcomer := r.join(xy(11, 22))
	r.Run(Protection - 2*time.Second)
	r.target = newcomer
	if got := r.claim(); got != Protected {
		t.Errorf("a newcomer is %q", got)
	}
	r.shooter, r.target = newcomer, r.shooter
	if got := r.claim(); got != Protected {
		t.Errorf("a newcomer's shot is %q", got)
	}
	r.Run(2 * time.Second)
	if got := r.claim(); got != lagcomp.Accepted || r.host.fighter(enemy).Health != 100 {
		t.Errorf("later it is %q", got)
	}
}

// shoot fires at where the target is shown, and lets the shot land.
func (r *ring) shoot() {
	r.t.Helper()
	from := r.shooter.body.State().Pos
	way := r.target.body.State().Pos.Sub(from)
	if !r.shooter.Fire(from, math.Atan2(way.Y, way.X)) {
		r.t.Fatal("the shooter can't fire")
	}
	r.Run(time.Second)
}

func TestAHitTakesAShareOfItsDamageAndTagsBoth(t *testing.T) {
	r := newRing(t, netem.Cellular())
	r.shoot()
	for _, p := range []*player{r.host, r.shooter, r.target} {
		if health := p.fighter(r.target).Health; health != 90 || p.MayTeleport() != (p == r.host) {
			t.Errorf("one sees the health %d, and may teleport: %t", health, p.MayTeleport())
		}
	}
	r.Run(Tagging - 2*time.Second)
	if r.shooter.MayTeleport() {
		t.Error("the tag has worn off early")
	}
	r.Run(2 * time.Second)
	if !r.shooter.MayTeleport() || !r.target.MayTeleport() {
		t.Error("the tag hasn't worn off")
	}
}

func TestTheDeadArriveAnewAndCannotAttackWhileProtected(t *testing.T) {
	r := newRing(t, steady)
	for range 10 {
		r.shoot()
	}
	if r.target.fighter(r.target).Health != 0 || r.target.Fire(xy(11, 20), math.Pi) {
		t.Fatalf("after ten hits: %+v", r.target.fighter(r.target))
	}
	r.Run(Respawn)
	if r.target.fighter(r.target).Health != 100 || r.target.Fire(xy(11, 20), math.Pi) || !r.target.MayTeleport() {
		t.Errorf("back again: %+v", r.target.fighter(r.target))
	}
}

func TestHealthSurvivesSteppingOverTheBorderButNotALongAbsence(t *testing.T) {
	r := newRing(t, steady)
	r.shoot()
	for _, stay := range []time.Duration{10 * time.Second, Memory} {
		r.place(r.target, xy(-5, 20))
		r.Run(stay)
		r.place(r.target, xy(11, 20))
		if f := r.shooter.fighter(r.target); (f.Health == 100) != (stay == Memory) || r.shooter.Enemy(r.target.Self().ID) == (stay == Memory) {
			t.Errorf("back after %v: %+v", stay, f)
		}
	}
	// The fighter of one who has gone for good is the next newcomer's.
	r.target.Close()
	r.Run(Memory + time.Second)
	r.join(xy(20, 20))
	if len(r.host.fighters) != 3 {
		t.Errorf("there are %d fighters", len(r.host.fighters))
	}
}

func TestOnlyTheHostCanWound(t *testing.T) {
	r := newRing(t, steady)
	_, err := r.shooter.Input(r.shooter.fighter(r.target).entity, "Hit", nil)
	must(t, err)
	r.Run(time.Second)
	if r.host.fighter(r.target).Health != 100 {
		t.Error("a player's own input did")
	}
}

func TestAFightGoesOnWhenTheHostDiesOrStalls(t *testing.T) {
	for name, fault := range map[string]func(*meshtest.Peer){
		"dies": (*meshtest.Peer).Crash, "stalls": func(p *meshtest.Peer) { p.Stall(true) }, "pauses": (*meshtest.Peer).Pause,
	} {
		r := newRing(t, netem.Conditions{Latency: 60 * ms, Jitter: 20 * ms, Loss: 0.02})
		r.shoot()
		r.shoot()
		fault(r.host.Peer)
		r.shoot() // this one goes unjudged
		r.Run(2 * time.Second)
		r.shoot()
		r.Heal()
		r.Run(3 * time.Second)
		if r.shooter.fighter(r.target).Health != 70 || r.target.fighter(r.target).Health != 70 {
			t.Errorf("the host %s, and after the verdicts %v the health is %d", name, r.verdicts, r.target.fighter(r.target).Health)
		}
	}
}
