package match_test

import (
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/match"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// These tests play two games on the public API, with a player for their host.

const ms = time.Millisecond

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// seat is one player's machine.
type seat[A match.State, C comparable, T match.State] struct {
	*meshtest.Peer
	*match.Client[A, C, T]
	each func()
}

// gather has the first of some players host a game.
func gather[A match.State, C comparable, T match.State](t *testing.T, sim *meshtest.Sim, rules match.Rules[A, C, T], game match.Game[A, C, T], players int) (seats []*seat[A, C, T]) {
	w, err := world.New(world.Spec{Zones: []world.Zone{{Name: rules.Zone, Area: zone.Rect(0, 0, 1, 1)}}})
	must(t, err)
	for i := range players {
		s := &seat[A, C, T]{each: func() {}}
		var host *match.Host[A, C, T]
		s.Peer, err = sim.Join(mesh.Config{World: w, Spectator: true}, func(session *mesh.Session) {
			events := session.Update()
			if host != nil {
				must(t, host.Update(events))
			}
			s.Update(events)
			s.each()
		})
		must(t, err)
		if i == 0 {
			host, err = match.NewHost(s.Session, rules, game)
			must(t, err)
		}
		s.Client, err = match.NewClient(s.Session, rules)
		must(t, err)
		sim.Run(10 * time.Second)
		seats = append(seats, s)
	}
	return seats
}

// soldier is seen from the side, and jumps.
type soldier struct{ X, Z, Rise float64 }

func (s soldier) Position() motion.Vec { return motion.Vec{X: s.X, Z: s.Z} }

// keys are held. The trigger fires a ray into the screen, at a point.
type keys struct {
	Run        int8
	Jump, Fire bool
	AimX, AimZ float32
}

const shooterRate = 120

var shooting = match.Rules[soldier, keys, soldier]{Zone: "range", RepeatCommand: true, TickRate: shooterRate, SnapshotRate: 20, CommandRate: 60, SnapDistance: 5, Step: march}

func march(s soldier, k keys) soldier {
	s.X += float64(min(max(k.Run, -1), 1)) * 6 / shooterRate
	if k.Jump && s.Z == 0 {
		s.Rise = 6
	}
	s.Rise -= 15.0 / shooterRate
	s.Z = max(s.Z+s.Rise/shooterRate, 0)
	if s.Z == 0 {
		s.Rise = 0
	}
	return s
}

// firingRange has everyone shoot at the first soldier.
type firingRange struct {
	order    []peer.ID
	soldiers map[peer.ID]*match.Avatar[soldier, keys]
	reload   int
	// hits counts those with the target rewound, and naiveHits those without.
	shots, hits, naiveHits int
}

func (g *firingRange) Join(p peer.Info) {
	g.order = append(g.order, p.ID)
	g.soldiers[p.ID] = shooting.NewAvatar(soldier{})
}
func (g *firingRange) Leave(peer.ID)                                  {}
func (g *firingRange) Status(peer.ID) string                          { return "" }
func (g *firingRange) Avatar(id peer.ID) *match.Avatar[soldier, keys] { return g.soldiers[id] }

func (g *firingRange) View(peer.ID) iter.Seq2[uint32, soldier] {
	return maps.All(map[uint32]soldier{math.MaxUint32: g.soldiers[g.order[0]].State()})
}

func (g *firingRange) Tick() {
	g.reload--
	for _, id := range g.order {
		shooter, target := g.soldiers[id], g.soldiers[g.order[0]]
		shooter.Advance(func(_ soldier, k keys, ago int) {
			if !k.Fire || g.reload > 0 {
				return
			}
			g.reload = shooterRate / 4
			g.shots++
			isOn := func(s soldier) bool { return math.Hypot(s.X-float64(k.AimX), s.Z-float64(k.AimZ)) < 0.2 }
			if isOn(target.Past(ago + shooter.ViewLag())) {
				g.hits++
			}
			if isOn(target.State()) {
				g.naiveHits++
			}
		})
	}
}

func openRange(t *testing.T, network netem.Conditions) (*meshtest.Sim, *firingRange, []*seat[soldier, keys, soldier]) {
	sim := meshtest.New(meshtest.Options{Seed: 1, Network: network})
	game := &firingRange{soldiers: map[peer.ID]*match.Avatar[soldier, keys]{}}
	return sim, game, gather(t, sim, shooting, game, 2)
}

func TestAShooterHitsAJumperWhereItWasShown(t *testing.T) {
	sim, game, seats := openRange(t, netem.Conditions{Latency: 50 * ms, Jitter: 5 * ms})
	random := rand.New(rand.NewPCG(1, 1))
	dodge := func(k *keys) {
		if random.IntN(30) == 0 {
			k.Run, k.Jump = int8(2*random.IntN(2)-1), random.IntN(2) == 0
		}
	}
	var targets, shooters keys
	frames := 0
	seats[0].each = func() {
		dodge(&targets)
		must(t, seats[0].Command(targets))
	}
	seats[1].each = func() {
		dodge(&shooters)
		frames++
		for seen := range seats[1].Things() {
			shooters.AimX, shooters.AimZ, shooters.Fire = float32(seen.Pos.X), float32(seen.Pos.Z), frames%20 == 0
		}
		must(t, seats[1].Command(shooters))
	}
	sim.Run(time.Minute)
	t.Logf("of %d shots, %d hit, and %d would have without the rewind", game.shots, game.hits, game.naiveHits)
	if game.shots < 175 || game.hits < game.shots*99/100 || game.naiveHits > game.shots/5 {
		t.Error("those aren't the shares of fair hits")
	}
	for i, s := range seats {
		if n := s.Client.Stats().Corrections; n > 0 {
			t.Errorf("player %d had %d corrections", i, n)
		}
	}
}

func TestHeldKeysOutlastARespawnAndAreLetGoOfDuringAnOutage(t *testing.T) {
	sim, game, seats := openRange(t, netem.WiFi())
	runner, id := seats[1], seats[1].Self().ID
	isRunning := func() bool {
		before := game.soldiers[id].State().X
		sim.Run(100 * ms)
		return game.soldiers[id].State().X > before
	}
	must(t, runner.Command(keys{Run: 1}))
	sim.Run(time.Second)
	game.soldiers[id] = shooting.NewAvatar(soldier{X: -100})
	if !isRunning() {
		t.Error("a new avatar stands still")
	}
	sim.SetPair(seats[0].Peer, runner.Peer, netem.Conditions{Loss: 1})
	sim.Run(time.Second)
	if isRunning() {
		t.Error("it runs on with nobody at the keys")
	}
	sim.SetPair(seats[0].Peer, runner.Peer, netem.WiFi())
	sim.Run(time.Second)
	if !isRunning() {
		t.Error("it doesn't run again")
	}
	must(t, runner.Command(keys{}))
	sim.Run(time.Second)
	if predicted, _, _ := runner.Avatar(); predicted != game.soldiers[id].State() {
		t.Errorf("it is shown at %v, and is at %v", predicted, game.soldiers[id].State())
	}
}

// piece is a footballer or the ball, on a pitch of one dimension.
type piece struct{ X, Speed int32 }

func (p piece) Position() motion.Vec { return motion.Vec{X: float64(p.X)} }

var football = match.Rules[piece, int8, piece]{Zone: "pitch", TickRate: 20, SnapshotRate: 10, MaxBackdate: -1, SnapDistance: 200, Step: func(p piece, speed int8) piece {
	if speed != 0 {
		p.Speed = int32(speed)
	}
	return piece{p.X + p.Speed, p.Speed}
}}

type pitch struct {
	players map[peer.ID]*match.Avatar[piece, int8]
	ball    piece
	score   string
}

func (g *pitch) Join(p peer.Info)                             { g.players[p.ID] = football.NewAvatar(piece{X: -300}) }
func (g *pitch) Leave(id peer.ID)                             { delete(g.players, id) }
func (g *pitch) Status(peer.ID) string                        { return g.score }
func (g *pitch) Avatar(id peer.ID) *match.Avatar[piece, int8] { return g.players[id] }
func (g *pitch) View(peer.ID) iter.Seq2[uint32, piece]        { return maps.All(map[uint32]piece{0: g.ball}) }

func (g *pitch) Tick() {
	g.ball.X += g.ball.Speed
	isGoal := g.ball.X > 1000
	if isGoal {
		g.ball, g.score = piece{}, "1-0"
	}
	for _, p := range g.players {
		p.Advance(nil)
		switch {
		case isGoal:
			p.Set(piece{X: -300})
		case p.State().X >= g.ball.X:
			g.ball.Speed = 50
		}
	}
}

func TestABallIsKickedIntoAGoalAndEveryoneIsPutBack(t *testing.T) {
	sim := meshtest.New(meshtest.Options{Seed: 1, Network: netem.Cellular()})
	game := &pitch{players: map[peer.ID]*match.Avatar[piece, int8]{}}
	seats := gather(t, sim, football, game, 3)
	var shown []float64
	seats[2].each = func() {
		for ball := range seats[2].Things() {
			shown = append(shown, ball.Pos.X)
		}
	}
	must(t, seats[1].Command(20))
	sim.Run(5 * time.Second)
	for i, s := range seats {
		if own, _, _ := s.Avatar(); own != (piece{X: -300}) || s.Status() != "1-0" {
			t.Errorf("player %d is at %v, with the score %q", i, own, s.Status())
		}
	}
	rolling, jumps := 0, 0
	for i := 1; i < len(shown); i++ {
		switch step := shown[i] - shown[i-1]; {
		case step < 0:
			jumps++
		case step > 0 && step < 18:
			rolling++
		}
	}
	if rolling < 50 || jumps != 1 {
		t.Errorf("the ball rolled for %d frames, and jumped back in %d", rolling, jumps)
	}
	game.score = ""
	sim.Run(time.Second)
	if got := seats[0].Status() + seats[1].Status(); got != "" {
		t.Errorf("the notices are still %q", got)
	}
}

func TestACommandThatIsBackdatedDoesNotUndoASet(t *testing.T) {
	rules := football
	rules.MaxBackdate = 200 * ms
	a := rules.NewAvatar(piece{})
	for range 9 {
		a.Advance(nil)
	}
	a.Command(5, 3)
	a.Set(piece{X: 100})
	a.Advance(nil)
	a.Command(1, 4)
	a.Advance(nil)
	if got := a.State(); got != (piece{X: 102, Speed: 1}) || a.Past(3).X != 10 {
		t.Errorf("it is at %v, after %v", got, a.Past(3))
	}
}
