package lagcomp

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// The tests play a shooter in three dimensions, with a jump, a crouch, and a ball that the host moves.

const (
	ms    = time.Millisecond
	frame = time.Second / 60

	rifle, bow, mortar = 0, 1, 2
	eyes, crouching    = 1.6, 1
	wallY, wallHeight  = 30, 3
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func xy(x, y float64) motion.Vec { return motion.Vec{X: x, Y: y} }
func up(z float64) motion.Vec    { return motion.Vec{Z: z} }

func shooterRules() Rules {
	return Rules{
		Zone:     "field",
		MaxSpeed: 5,
		Weapons: []Weapon{
			rifle:  {Range: 40, Cooldown: 100 * ms, Height: eyes},
			bow:    {Speed: 20, Range: 20, Cooldown: 250 * ms, Height: eyes},
			mortar: {Speed: 20, Range: 90, Gravity: up(-10), Cooldown: time.Second, Height: eyes},
		},
		PlayerShape: func(_ peer.ID, s motion.State) Shape {
			if s.Pose == crouching {
				return Capsule(up(0.4), up(0.6), 0.4)
			}
			return Capsule(up(0.4), up(1.4), 0.4)
		},
		EntityShape: func(mesh.Entity) Shape { return Capsule(up(0), up(0), 0.3) },
		Blocked: func(_ Shot, from, to motion.Vec) bool {
			share := (wallY - from.Y) / (to.Y - from.Y)
			return share >= 0 && share <= 1 && from.Z+share*(to.Z-from.Z) < wallHeight
		},
	}
}

// field has a pier to its west, and a wall across it. The target starts 8 m east of the shooter.
type field struct {
	*meshtest.Sim
	t                     *testing.T
	world                 *world.World
	host, target, shooter *player
	seen                  int
	rulings               []Ruling
	lastEnd               motion.Vec
}

type player struct {
	*meshtest.Peer
	*Fight
	state motion.State
	// parent, if set, is what the state is relative to.
	parent string
	each   func()
}

func newField(t *testing.T, network netem.Conditions, rate int) *field {
	t.Helper()
	f := &field{Sim: meshtest.New(meshtest.Options{Seed: 1, Network: network}), t: t}
	var err error
	f.world, err = world.New(world.Spec{
		Zones:    []world.Zone{{Name: "field", Area: zone.Rect(0, 0, 60, 60), Rate: rate}, {Name: "pier", Area: zone.Rect(-10, 0, 10, 60)}},
		Classes:  []*entity.Class{{Name: "ball"}},
		Entities: []world.Entity{{ID: "ball", Class: "ball", Pos: xy(20, 5)}},
	})
	must(t, err)
	t.Cleanup(func() { must(t, f.Err()) })
	f.host, f.target, f.shooter = f.join(xy(3, 10)), f.join(xy(11, 20)), f.join(xy(3, 20))
	f.Run(10 * time.Second)
	return f
}

func (f *field) join(at motion.Vec) *player {
	p := &player{state: motion.State{Pos: at}, each: func() {}}
	var err error
	p.Peer, err = f.Join(mesh.Config{World: f.world, Start: &at}, func(s *mesh.Session) {
		p.state.Pos = p.state.Pos.Add(p.state.Vel.Scale(frame.Seconds()))
		if p.parent == "" {
			_ = s.Move(p.state) // it may have ended
		} else {
			must(f.t, s.Ride(p.parent, p.state))
		}
		ended, rulings := p.Update(s.Update())
		for _, c := range ended {
			f.lastEnd = p.Position(c)
			if c.Target != (Target{}) {
				f.seen++
			}
		}
		f.rulings = append(f.rulings, rulings...)
		p.each()
	})
	must(f.t, err)
	p.Fight, err = New(p.Session, shooterRules())
	must(f.t, err)
	must(f.t, f.Settle(time.Minute))
	return p
}

func (p *player) eyes() motion.Vec { return p.state.Pos.Add(up(eyes)) }

func (f *field) place(p *player, at motion.Vec) {
	p.state.Pos = at
	f.Run(2 * time.Second)
}

// arrowAt returns the claim of an arrow that has just reached the target at a point.
func (f *field) arrowAt(point motion.Vec) Claim {
	way := point.Sub(f.shooter.eyes())
	fired := f.shooter.Now().Add(-f.shooter.rules.Weapons[bow].flight(way.Len()))
	shot := Shot{Weapon: bow, Fired: fired, Origin: f.shooter.eyes(), Direction: way.Scale(1 / way.Len())}
	return Claim{Shot: shot, Target: Target{Player: f.target.Self().ID}, Distance: way.Len()}
}

func (f *field) honest() Claim { return f.arrowAt(f.target.state.Pos.Add(up(1.5))) }

// verdict waits for the next, and returns "" if there is none.
func (f *field) verdict() Verdict {
	f.rulings = nil
	if f.Until(6*time.Second, func() bool { return len(f.rulings) > 0 }) != nil {
		return ""
	}
	return f.rulings[0].Verdict
}

func (f *field) try(c Claim) Verdict {
	f.shooter.Claim(c)
	return f.verdict()
}

var steady = netem.Conditions{Latency: 30 * ms}

// Each claim is the honest one but for one thing. Undoing that has it accepted, so no other check would have stopped it.
func TestEachCheckAloneStopsAClaim(t *testing.T) {
	type spoiler struct {
		want       Verdict
		edit       func(*Claim)
		make, undo func(*field)
	}
	move := func(who func(*field) *player, to motion.Vec) func(*field) {
		return func(f *field) { f.place(who(f), to) }
	}
	target, shooter := func(f *field) *player { return f.target }, func(f *field) *player { return f.shooter }
	for name, c := range map[string]spoiler{
		"the target is over the border": {want: Absent, make: move(target, xy(-3, 20)), undo: move(target, xy(6, 20))},
		"the shooter is":                {want: Absent, make: move(shooter, xy(-3, 20)), undo: move(shooter, xy(3, 20))},
		"no such entity":                {want: Absent, edit: func(c *Claim) { c.Target = Target{Entity: "ghost"} }},
		"the game forbids it": {
			want: "truce",
			make: func(f *field) { f.host.rules.Veto = func(Shot, Target) Verdict { return "truce" } },
			undo: func(f *field) { f.host.rules.Veto = nil },
		},
		"sooner than the weapon fires": {want: Repeated, make: func(f *field) { f.try(f.honest()) }},
		"the future":                   {want: Future, edit: func(c *Claim) { c.Fired = c.Fired.Add(150 * ms) }},
		"the past":                     {want: TooOld, edit: func(c *Claim) { c.Fired = c.Fired.Add(-150 * ms) }},
		"from nearer than the shooter is": {want: Elsewhere, edit: func(c *Claim) {
			c.Origin, c.Fired, c.Distance = c.Origin.Add(c.Direction), c.Fired.Add(50*ms), c.Distance-1
		}},
		"from above the shooter's head": {want: Elsewhere, edit: func(c *Claim) { c.Origin.Z++ }},
		"from where it has just leapt to": {want: Elsewhere, make: func(f *field) {
			f.shooter.state.Pos = xy(9, 20)
			f.Run(200 * ms)
		}},
		"wide":                 {want: Missed, edit: func(c *Claim) { c.Direction = xy(math.Cos(0.08), math.Sin(0.08)) }},
		"short":                {want: Missed, edit: func(c *Claim) { c.Fired, c.Distance = c.Fired.Add(40*ms), c.Distance-0.8 }},
		"at a ball that's far": {want: Missed, edit: func(c *Claim) { c.Target = Target{Entity: "ball"} }},
		"over one who crouches": {
			want: Missed,
			make: func(f *field) { f.target.state.Pose = crouching; f.Run(time.Second) },
			undo: func(f *field) { f.target.state.Pose = 0 },
		},
		"through a wall":    {want: Wall, make: move(target, xy(5, 33)), undo: func(f *field) { f.host.rules.Blocked = nil }},
		"out of range":      {want: Malformed, make: move(target, xy(25, 20)), undo: move(target, xy(22, 20))},
		"at no number":      {want: Malformed, edit: func(c *Claim) { c.Direction.X = math.NaN() }},
		"with a longer aim": {want: Malformed, edit: func(c *Claim) { c.Direction, c.Distance = c.Direction.Scale(2), c.Distance/2 }},
		"with no weapon":    {want: Malformed, edit: func(c *Claim) { c.Weapon = 3 }},
		"at nobody":         {want: Malformed, edit: func(c *Claim) { c.Target = Target{} }},
	} {
		t.Run(name, func(t *testing.T) {
			f := newField(t, steady, 30)
			if c.make != nil {
				c.make(f)
			}
			claim := f.honest()
			if c.edit != nil {
				c.edit(&claim)
			}
			if got := f.try(claim); got != c.want {
				t.Errorf("the verdict is %q, want %q", got, c.want)
			}
			if c.undo != nil {
				c.undo(f)
			}
			f.Run(time.Second)
			if got := f.try(f.honest()); got != Accepted {
				t.Errorf("without it, the verdict is %q", got)
			}
		})
	}
}

// hop has a player strafe and jump.
func (p *player) hop(random *rand.Rand) {
	s := &p.state
	if isLeaving := (s.Pos.Y-20)*s.Vel.Y > 25; isLeaving || random.IntN(30) == 0 {
		s.Vel.Y = math.Copysign(5, -s.Vel.Y)
	}
	s.Vel.Z -= 15 * frame.Seconds()
	if s.Pos.Z <= 0 {
		s.Pos.Z, s.Vel.Z = 0, 0
	}
	if s.Pos.Z == 0 && random.IntN(20) == 0 {
		s.Vel.Z = 6
	}
}

func (f *field) expectAccepted(least float64) {
	f.t.Helper()
	verdicts := map[Verdict]int{}
	for _, r := range f.rulings {
		verdicts[r.Verdict]++
	}
	f.t.Logf("%d hits were seen, with the verdicts %v", f.seen, verdicts)
	if f.seen < 300 || float64(verdicts[Accepted]) < least*float64(f.seen) {
		f.t.Error("too few were accepted")
	}
}

var lossy = netem.Conditions{Latency: 50 * ms, Jitter: 10 * ms, Loss: 0.02}

func TestARayHitsAJumperWhereTheShooterSawIt(t *testing.T) {
	f, random := newField(t, lossy, 30), rand.New(rand.NewPCG(1, 1))
	f.target.each = func() { f.target.hop(random) }
	f.shooter.each = func() {
		f.shooter.hop(random)
		shown, _ := f.shooter.Player(f.target.Self().ID)
		aim := shown.Pos.Add(motion.Vec{Y: random.Float64() - 0.5, Z: 2 * random.Float64()})
		f.shooter.Fire(rifle, f.shooter.eyes(), aim.Sub(f.shooter.eyes()))
	}
	f.Run(2 * time.Minute)
	f.shooter.each = func() { f.shooter.hop(random) }
	f.Run(time.Second)
	f.expectAccepted(0.995)
}

func TestARayHitsABallThatTheHostMoves(t *testing.T) {
	f, random := newField(t, lossy, 10), rand.New(rand.NewPCG(1, 1))
	f.host.each = func() {
		sin, cos := math.Sincos(2 * f.Elapsed().Seconds())
		must(t, f.host.MoveEntity("ball", motion.State{Pos: motion.Vec{X: 20, Y: 8 + 4*sin, Z: 5 + 4*cos}, Vel: motion.Vec{Y: 8 * cos, Z: -8 * sin}}))
	}
	f.Run(2 * time.Second)
	f.shooter.each = func() {
		aim := f.shooter.Entity("ball").Pos.Add(up(0.7 * (random.Float64() - 0.5)))
		f.shooter.Fire(rifle, f.shooter.eyes(), aim.Sub(f.shooter.eyes()))
	}
	f.Run(time.Minute)
	f.shooter.each = func() {}
	f.Run(time.Second)
	f.expectAccepted(0.995)

	f.shooter.Fire(rifle, f.shooter.eyes(), up(1))
	if got := f.verdict(); got != "" {
		t.Errorf("a shot at nothing is %q", got)
	}
	then := f.shooter.Entity("ball").Pos.Sub(f.shooter.eyes())
	f.Run(400 * ms)
	stale := Shot{Weapon: rifle, Fired: f.shooter.Now(), Origin: f.shooter.eyes(), Direction: then.Scale(1 / then.Len())}
	if got := f.try(Claim{Shot: stale, Target: Target{Entity: "ball"}, Distance: then.Len()}); got != Missed {
		t.Errorf("a shot at where it was is %q", got)
	}
}

func TestARulingTellsAHeadFromALeg(t *testing.T) {
	f, random := newField(t, steady, 30), rand.New(rand.NewPCG(1, 1))
	lie := f.arrowAt(f.target.state.Pos.Add(up(0.3)))
	lie.Point = up(1.7)
	if f.try(lie) != Accepted || f.rulings[0].Point.Z > 0.35 {
		t.Errorf("a leg that is claimed for a head gives %+v", f.rulings)
	}
	f.target.each = func() { f.target.hop(random) }
	for i := range 40 {
		f.Run(300 * ms)
		height := []float64{0.3, 1.7}[i%2]
		shown, _ := f.shooter.Player(f.target.Self().ID)
		f.shooter.Fire(rifle, f.shooter.eyes(), shown.Pos.Add(up(height)).Sub(f.shooter.eyes()))
		if f.verdict() != Accepted || math.Abs(f.rulings[0].Point.Z-height) > 0.15 {
			t.Errorf("a shot at %v m gives %+v", height, f.rulings)
		}
	}
}

func TestASlowShotArcsOverAWall(t *testing.T) {
	f := newField(t, steady, 30)
	const elevation = 1.2 // radians: it is in the air for 3.7 s
	f.place(f.target, xy(3, 20+20*20/10*math.Sin(2*elevation)))
	f.shooter.Fire(mortar, f.shooter.eyes(), motion.Vec{Y: math.Cos(elevation), Z: math.Sin(elevation)})
	f.shooter.state.Vel.X = 5
	f.Run(2 * time.Second)
	shown := 0
	for _, at := range f.host.Shots() {
		if at.Z > 15 {
			shown++
		}
	}
	if got := f.verdict(); got != Accepted || shown != 1 {
		t.Errorf("the verdict is %q, and the host showed %d shots in the air", got, shown)
	}
}

func TestARayIsShownAsFarAsTheWall(t *testing.T) {
	f := newField(t, steady, 30)
	f.place(f.target, xy(3, 35))
	f.shooter.Fire(rifle, f.shooter.eyes(), xy(0, 1))
	var end motion.Vec
	for _, at := range f.shooter.Shots() {
		end = at
	}
	if got := f.verdict(); got != "" || math.Abs(end.Y-wallY) > 0.02 || f.lastEnd != end {
		t.Errorf("it ends at %v, with the verdict %q", end, got)
	}
}

func TestAShotHitsOnceThoughTheHostChanges(t *testing.T) {
	f := newField(t, netem.LAN(), 30)
	c := f.honest()
	f.try(c)
	f.host.Close()
	must(t, f.Until(time.Second, func() bool { return f.shooter.Host("field").ID == f.target.Self().ID }))
	if got := f.try(c); got != TooOld {
		t.Errorf("the new host finds it %q", got)
	}
}

func TestFakedLagBuysNoExtraRewind(t *testing.T) {
	f := newField(t, netem.Conditions{Latency: 10 * ms}, 30)
	// pastHit has the target run by, and claims a hit on the back of where it was a while ago.
	pastHit := func(ago, backdated time.Duration) Verdict {
		f.target.state.Vel.Y = 0
		f.place(f.target, xy(11, 14))
		f.target.state.Vel.Y = 5
		f.Run(1500 * ms)
		c := f.arrowAt(f.target.state.Pos.Add(motion.Vec{Y: -5*ago.Seconds() - 0.4 - toleranceMetres, Z: 1}))
		c.Fired = c.Fired.Add(-backdated)
		verdict := f.try(c)
		f.target.state.Vel.Y = 0
		return verdict
	}
	rewind := func() time.Duration { return f.host.rewind(f.shooter.Self().ID, Target{Player: f.target.Self().ID}) }
	usual := rewind()
	got := [...]Verdict{pastHit(50*ms, 0), pastHit(150*ms, 0), pastHit(150*ms, 60*ms)}
	if got != [...]Verdict{Accepted, Missed, Missed} || usual > 150*ms {
		t.Errorf("with a rewind of %v, the verdicts are %v", usual, got)
	}

	must(t, f.shooter.SetNetwork(netem.Conditions{Latency: 400 * ms, Jitter: 100 * ms}))
	f.Run(time.Second)
	if rewind() > usual+20*ms {
		t.Errorf("a second of lag has raised the rewind from %v to %v", usual, rewind())
	}
	must(t, f.shooter.SetNetwork(netem.Conditions{Latency: 200 * ms}))
	f.Run(time.Minute)
	if got := pastHit(200*ms, 0); rewind() != defaultRewind || got != Missed {
		t.Errorf("with lasting lag the rewind is %v, and the verdict %q", rewind(), got)
	}
}

func TestAFloodOfClaimsIsCutShort(t *testing.T) {
	f := newField(t, steady, 30)
	for i := range 100 {
		c := f.honest()
		c.Distance += float64(i) * 1e-6
		f.shooter.Claim(c)
		if i%20 == 0 {
			f.Run(frame)
		}
	}
	f.Run(500 * ms)
	verdicts := map[Verdict]int{}
	for _, r := range f.rulings {
		verdicts[r.Verdict]++
	}
	if len(f.host.bench.docket) != maxClaims+1 || verdicts[Flood] == 0 || verdicts[Accepted] != 1 {
		t.Errorf("%d claims are on the docket, with the verdicts %v", len(f.host.bench.docket), verdicts)
	}
}

func TestAShotCannotStartOnTheFarSideOfAWall(t *testing.T) {
	f := newField(t, steady, 30)
	f.target.state.Pos = xy(3, 40)
	f.place(f.shooter, xy(3, wallY-0.3))
	f.shooter.Fire(rifle, motion.Vec{X: 3, Y: wallY + 0.01, Z: 1}, xy(0, 1))
	if got := f.verdict(); got != Wall {
		t.Errorf("the verdict is %q", got)
	}
}

// aim has the shooter fire at the target's chest whenever it can.
func (f *field) aim(from func() motion.Vec) {
	f.shooter.each = func() {
		shown, _ := f.shooter.Player(f.target.Self().ID)
		f.shooter.Fire(rifle, from(), shown.Pos.Add(up(1)).Sub(from()))
	}
}

func TestAHostsOwnHitchesCostNoHits(t *testing.T) {
	f := newField(t, steady, 30)
	f.aim(f.shooter.eyes)
	for range 40 {
		f.host.Stall(true)
		f.Run(250 * ms)
		f.host.Stall(false)
		f.Run(750 * ms)
	}
	f.expectAccepted(0.99)
}

func TestARiderOnAVehicleThatTurnsCanBeHit(t *testing.T) {
	f := newField(t, netem.Conditions{Latency: 70 * ms}, 30)
	f.host.each = func() {
		sin, cos := math.Sincos(2.5 * f.Elapsed().Seconds())
		must(t, f.host.MoveEntity("ball", motion.State{Pos: xy(20+4*cos, 10+4*sin), Vel: xy(-10*sin, 10*cos)}))
	}
	f.target.parent, f.target.state.Pos = "ball", xy(3, 0)
	f.Run(3 * time.Second)
	f.aim(f.shooter.eyes)
	f.Run(40 * time.Second)
	f.expectAccepted(0.95)
}

func TestShapes(t *testing.T) {
	plank := body{motion.State{Pos: xy(10, 0), Yaw: math.Pi / 2}, Box(motion.Vec{X: -2, Y: -0.1, Z: -1}, motion.Vec{X: 2, Y: 0.1, Z: 1})}
	for y, want := range map[float64]bool{1.9: true, 2.1: false} {
		if _, isMet := plank.sweep(xy(0, y), xy(20, y), 0, 0.01); isMet != want {
			t.Errorf("a line at %v meets a turned plank: %v", y, isMet)
		}
	}
	if got := Circle(1)(motion.Vec{X: 3, Z: 99}); got != 2 {
		t.Errorf("a circle is %v away", got)
	}
}

func TestRulesThatCannotWorkAreRefused(t *testing.T) {
	s := newField(t, steady, 30).host.Session
	for name, spoil := range map[string]func(*Rules){
		"zone":     func(r *Rules) { r.Zone = "moon" },
		"weapons":  func(r *Rules) { r.Weapons = nil },
		"range":    func(r *Rules) { r.Weapons[rifle].Range = math.Inf(1) },
		"flight":   func(r *Rules) { r.Weapons[bow].Speed = 1 },
		"speed":    func(r *Rules) { r.MaxSpeed = 0 },
		"shapes":   func(r *Rules) { r.PlayerShape, r.EntityShape = nil, nil },
		"a rewind": func(r *Rules) { r.MaxRewind = time.Minute },
	} {
		rules := shooterRules()
		spoil(&rules)
		if _, err := New(s, rules); !errors.Is(err, mesh.ErrConfig) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	fight := &Fight{rules: shooterRules()}
	f.Add(fight.encode(Claim{Shot: Shot{Direction: xy(1, 0)}, Target: Target{Entity: "ball"}, Distance: 3}))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, isSound := fight.decode(peer.ID{1}, data)
		if again, _ := fight.decode(peer.ID{1}, fight.encode(c)); isSound && again != c {
			t.Errorf("%+v comes back as %+v", c, again)
		}
	})
}
