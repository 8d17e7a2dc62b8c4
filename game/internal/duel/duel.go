// Package duel measures package lagcomp in the simulator: how many hits that a
// shooter saw are accepted, and how many that it made up.
package duel

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/zonemesh/zonemesh/game/internal/arena"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/lagcomp"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	ms          = time.Millisecond
	frame       = time.Second / 60
	hitsPerDuel = 250
	// wallY runs behind the duellists, with a bystander on its far side.
	wallY = 32
)

// Band is the honest hits of the shooters whose round trip to the host is in a range.
type Band struct {
	From, To       time.Duration
	Hits, Accepted int
}

// Result is that of many duels.
type Result struct {
	Bands []Band
	// Forged counts the made-up claims that reached the host, by the verdict on
	// each. Those under lagcomp.Accepted got through.
	Forged map[lagcomp.Verdict]int
}

// Run plays duels until so many shots have hit on their shooters' screens.
func Run(ctx context.Context, hits int) (Result, error) {
	r := Result{
		Bands:  []Band{{From: 20 * ms, To: 50 * ms}, {From: 50 * ms, To: 100 * ms}, {From: 100 * ms, To: 150 * ms}, {From: 150 * ms, To: 200 * ms}},
		Forged: map[lagcomp.Verdict]int{},
	}
	for seed := 0; seed*hitsPerDuel < hits; seed++ {
		n := len(r.Bands)
		d := &duel{random: rand.New(rand.NewPCG(uint64(seed), 9)), result: &r, honest: map[claimed]*Band{}}
		if err := errors.Join(ctx.Err(), d.run(uint64(seed), [2]*Band{&r.Bands[seed%n], &r.Bands[(seed+seed/n)%n]})); err != nil {
			return r, fmt.Errorf("duel %d: %w", seed, err)
		}
	}
	return r, nil
}

type duel struct {
	sim    *meshtest.Sim
	random *rand.Rand
	rules  arena.Rules
	world  *world.World
	result *Result
	// honest holds the claims that wait for their verdict.
	honest map[claimed]*Band
	hits   int
	last   lagcomp.Claim // that was honest
	forged bool          // the honest part is over
	truth  claimed       // the one true hit among the forgeries, until it is accepted
}

type claimed struct {
	shooter peer.ID
	fired   int64
}

type player struct {
	*meshtest.Peer
	fight  *arena.Fight
	state  motion.State
	turnAt time.Duration
	band   *Band   // nil for one who doesn't duel
	rival  *player // nil for one who only stands there
}

func (d *duel) between(lo, hi time.Duration) time.Duration {
	return lo + time.Duration(d.random.Int64N(int64(hi-lo)+1))
}

func link(rtt time.Duration) netem.Conditions {
	return netem.Conditions{Latency: rtt / 2, Jitter: max(rtt/10, 5*ms), Loss: 0.02}
}

func (d *duel) join(x, y float64) (*player, error) {
	p := &player{state: motion.State{Pos: motion.Vec{X: x, Y: y}}}
	var err error
	if p.Peer, err = d.sim.Join(mesh.Config{World: d.world, Start: new(p.state.Pos)}, func(s *mesh.Session) { d.play(p, s) }); err != nil {
		return nil, err
	}
	if p.fight, err = arena.New(p.Session, &d.rules); err != nil {
		return nil, err
	}
	return p, d.sim.Settle(time.Minute)
}

// play strafes, and fires as fast as it may at where the rival would be if it
// kept on, give or take.
func (d *duel) play(p *player, s *mesh.Session) {
	st := &p.state
	if p.rival != nil {
		if now := d.sim.Elapsed(); now >= p.turnAt || math.Abs(st.Pos.Y-20) > 6 && (st.Pos.Y-20)*st.Vel.Y > 0 {
			p.turnAt, st.Vel.Y = now+d.between(200*ms, time.Second), math.Copysign(d.rules.RunSpeed, -st.Vel.Y)
		}
		st.Pos = st.Pos.Add(st.Vel.Scale(frame.Seconds()))
	}
	_ = s.Move(p.state) // it is in range
	claims, rulings := p.fight.Update(s.Update())
	for _, c := range claims {
		if !c.Target.Player.IsZero() {
			d.claimed(c, p.band)
		}
	}
	for _, r := range rulings {
		d.judged(r.Claim, r.Verdict)
	}
	if p.rival == nil || d.hits >= hitsPerDuel {
		return
	}
	if seen, ok := s.Player(p.rival.Self().ID); ok {
		way := seen.Pos.Add(seen.Vel.Scale(d.random.Float64() * seen.Pos.Dist(p.state.Pos) / d.rules.Weapon.Speed)).Sub(p.state.Pos)
		p.fight.Fire(p.state.Pos, math.Atan2(way.Y, way.X))
	}
}

func (d *duel) run(seed uint64, bands [2]*Band) (err error) {
	d.rules = arena.Rules{
		Arena: "arena", Teams: 2, Health: 1 << 30, Damage: 1, PlayerShare: 1, Radius: 0.4, RunSpeed: 5, Weapon: lagcomp.Weapon{Speed: 30, Range: 30, Cooldown: 200 * ms},
		Blocked: func(from, to motion.Vec) bool { return (from.Y < wallY) != (to.Y < wallY) },
	}
	if d.world, err = world.New(world.Spec{
		Zones:    []world.Zone{{Name: "island", Area: zone.Rect(0, 0, 40, 40), Rate: 30}, {Name: "pier", Area: zone.Rect(-10, 0, 10, 40)}},
		Entities: []world.Entity{{ID: "arena", Class: "arena"}}, Classes: d.rules.Classes(),
	}); err != nil {
		return err
	}
	d.sim = meshtest.New(meshtest.Options{Seed: seed, Network: link(60 * ms)})
	host, errHost := d.join(10, 36)
	a, errA := d.join(6, 20)
	b, errB := d.join(14, 20)
	if err := errors.Join(errHost, errA, errB); err != nil {
		return err
	}
	var rtts [2]time.Duration
	for i, p := range [...]*player{a, b} {
		rtts[i] = d.between(bands[i].From, bands[i].To)
		d.sim.SetPair(p.Peer, host.Peer, link(rtts[i]))
		p.band = bands[i]
	}
	// The two are anywhere that those distances allow, and no further apart than either may be from the host.
	d.sim.SetPair(a.Peer, b.Peer, link(d.between(max((rtts[0]-rtts[1]).Abs(), 20*ms), min(rtts[0]+rtts[1], 200*ms))))
	d.sim.Run(time.Minute) // for the protection to end, and the links to be measured afresh
	a.rival, b.rival = b, a
	if err := d.sim.Until(time.Hour, func() bool { return d.hits >= hitsPerDuel }); err != nil {
		return err
	}
	d.sim.Run(2 * time.Second)
	a.rival, b.rival, a.state.Vel, b.state.Vel, d.forged = nil, nil, motion.Vec{}, motion.Vec{}, true
	return errors.Join(d.forge(host, a, b), d.sim.Err())
}

func (d *duel) claimed(c lagcomp.Claim, band *Band) {
	d.hits++
	if d.hits <= hitsPerDuel {
		d.honest[claimed{c.Shooter, c.Fired.UnixMilli()}], d.last = band, c
		band.Hits++
	}
}

func (d *duel) judged(c lagcomp.Claim, v lagcomp.Verdict) {
	key := claimed{c.Shooter, c.Fired.UnixMilli()}
	if key == d.truth && v == lagcomp.Accepted {
		d.truth = claimed{}
	} else if d.forged {
		d.result.Forged[v]++
	} else if band := d.honest[key]; band != nil && v == lagcomp.Accepted {
		band.Accepted++
		delete(d.honest, key)
	}
}

// forge has the duellists make one claim of each kind that must fail. The host
// is b's teammate, and stands behind the wall.
func (d *duel) forge(host, a, b *player) error {
	newcomer, err := d.join(10, 10)
	outsider, outsiderErr := d.join(-4, 20)
	if err = errors.Join(err, outsiderErr); err != nil {
		return err
	}
	claim := func(shooter, target *player, edit func(*lagcomp.Claim)) {
		way := target.state.Pos.Sub(shooter.state.Pos)
		flight := time.Duration(way.Len() / d.rules.Weapon.Speed * float64(time.Second))
		c := lagcomp.Claim{Target: lagcomp.Target{Player: target.Self().ID}, Distance: way.Len()}
		c.Fired, c.Origin, c.Direction = shooter.Now().Add(-flight), shooter.state.Pos, way.Scale(1/way.Len())
		edit(&c)
		shooter.fight.Hits.Claim(c)
		d.sim.Run(time.Second)
	}
	asIs := func(*lagcomp.Claim) {}
	d.sim.Run(2 * time.Second)
	claim(b, newcomer, asIs)
	claim(a, outsider, asIs)
	claim(b, host, asIs)
	claim(a, host, asIs)
	claim(a, b, func(c *lagcomp.Claim) { c.Fired = c.Fired.Add(d.between(300*ms, time.Second)) })
	claim(a, b, func(c *lagcomp.Claim) { c.Fired = c.Fired.Add(-d.between(300*ms, time.Second)) })
	claim(a, b, func(c *lagcomp.Claim) {
		sin, cos := math.Sincos(math.Atan2(c.Direction.Y, c.Direction.X) + 0.08 + d.random.Float64())
		c.Direction = motion.Vec{X: cos, Y: sin}
	})
	claim(a, b, func(c *lagcomp.Claim) { c.Origin, c.Fired, c.Distance = b.state.Pos, a.Now(), 0 })
	// A true hit is followed by a second, sooner than the weapon could fire.
	claim(a, b, func(c *lagcomp.Claim) {
		a.fight.Hits.Claim(*c)
		d.truth = claimed{a.Self().ID, c.Fired.UnixMilli()}
		d.sim.Run(150 * ms)
		c.Fired = c.Fired.Add(150 * ms)
	})
	for _, p := range [...]*player{a, b} {
		if p.Self().ID == d.last.Shooter {
			p.fight.Hits.Claim(d.last)
		}
	}
	d.sim.Run(time.Second)
	return nil
}
