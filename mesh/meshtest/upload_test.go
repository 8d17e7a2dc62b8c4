package meshtest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

// These are about what moves, and about fitting it to the budget and to the line.

func monsterID(i int) string { return fmt.Sprint("monster", i) }

func withMonsters(n int) func(*world.Spec, *Options) {
	return func(spec *world.Spec, _ *Options) {
		for i := range n {
			spec.Entities = append(spec.Entities, world.Entity{ID: monsterID(i), Class: "counter", Pos: hall})
		}
	}
}

// circle goes round a point at 2 m/s.
func circle(centre motion.Vec, seconds float64) motion.State {
	const radius = 2
	sin, cos := math.Sincos(seconds)
	return motion.State{Pos: centre.Add(motion.Vec{X: cos, Y: sin}.Scale(radius)), Vel: motion.Vec{X: -sin, Y: cos}.Scale(radius)}
}

// herd has an actor move monsters all over the hall, none of which ever stops.
func (a *actor) herd(n int) {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = monsterID(i)
	}
	before := a.each
	a.each = func() {
		if before != nil {
			before()
		}
		for i, id := range ids {
			centre := motion.Vec{X: float64(3 + i%32), Y: float64(3 + i*7%33)}
			_ = a.MoveEntity(id, circle(centre, a.story.Elapsed().Seconds()+float64(i))) // it may have handed over
		}
	}
}

// stroll has actors walk about the hall, away from the yard.
func stroll(actors ...*actor) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, a := range actors {
		a.each = func() {
			if random.IntN(60) == 0 {
				a.body.GoTo(motion.Vec{X: 2 + 18*random.Float64(), Y: 2 + 36*random.Float64()})
			}
		}
	}
}

func (a *actor) delayOf(other *actor) time.Duration {
	p, _ := a.Player(other.Self().ID)
	return a.Now().Sub(p.Time)
}

func TestMonstersDoNotFreezeForOneViewer(t *testing.T) {
	longRun(t)
	for monsters, c := range map[int]netem.Conditions{100: netem.WiFi(), 300: netem.WiFi(), 1024: {}} {
		s := newStory(t, withMonsters(monsters), network(c))
		ada, bo := s.enter("ada", hall), s.enter("bo", hall)
		ada.herd(monsters)
		s.Run(3 * time.Second)
		frozen, shown := 0, 0
		for range 70 {
			s.Run(110 * ms)
			for i := range monsters {
				shown++
				if bo.Entity(monsterID(i)).Vel == (motion.Vec{}) {
					frozen++
				}
			}
		}
		if share := float64(frozen) / float64(shown); share >= 0.05 {
			t.Errorf("%d monsters stand frozen %.0f%% of the time", monsters, 100*share)
		}
	}
}

func TestMonstersDoNotMakeTheirHostsAvatarLate(t *testing.T) {
	s := newStory(t, withMonsters(50))
	all := s.party(8)
	stroll(all...)
	all[0].herd(50)
	s.Run(10 * time.Second)
	for _, a := range all[1:] {
		if delay := a.delayOf(all[0]); delay >= 250*ms {
			t.Errorf("%s shows the host %v late", a.name, delay)
		}
	}
}

func TestAHostOfManyMonstersKeepsWithinItsBudget(t *testing.T) {
	longRun(t)
	for _, c := range []struct{ monsters, players int }{{100, 16}, {500, 8}} {
		s := newStory(t, withMonsters(c.monsters))
		all := s.party(c.players)
		stroll(all...)
		all[0].herd(c.monsters)
		s.Run(3 * time.Second)
		if rate := all[0].uploadDuring(func() { s.Run(8 * time.Second) }); rate > 44_000 {
			t.Errorf("with %+v the host uploads %.0f B/s", c, rate)
		}
	}
}

func TestAHostOnAThinLineHandsOverForGoodAndLosesNoInput(t *testing.T) {
	longRun(t)
	const bits = 256_000
	for _, buffer := range []time.Duration{50 * ms, time.Second} {
		s := newStory(t)
		all := s.party(16)
		stroll(all...)
		must(t, all[0].SetNetwork(netem.Conditions{Uplink: bits, Buffer: buffer}))
		s.takeTurns(all, 48, 10*time.Second, "count", "Add", "")
		rate := all[0].uploadDuring(func() { s.takeTurns(all, 48, 10*time.Second, "count", "Add", "") })
		must(t, all[0].SetNetwork(netem.Conditions{}))
		s.Run(30 * time.Second)
		if applied := countResults(all)[mesh.Applied]; rate > bits/8 || applied != 960 || all[1].value("count") != 960 {
			t.Errorf("with a buffer of %v it offers %.0f B/s; %d of 960 were applied, and %d count", buffer, rate, applied, all[1].value("count"))
		}
		if all[0].Hosts("hall") || len(events[mesh.HostChanged](all[15])) != 2 {
			t.Errorf("with a buffer of %v the hosts were %v", buffer, events[mesh.HostChanged](all[15]))
		}
	}
}

func TestAHostWithNobodyToHandOverToFitsItsLine(t *testing.T) {
	longRun(t)
	const bits = 256_000
	s := newStory(t, withMonsters(100))
	all := s.party(8)
	for _, a := range all[1:] {
		a.SetHosting(false)
	}
	stroll(all...)
	all[0].herd(100)
	must(t, all[0].SetNetwork(netem.Conditions{Uplink: bits, Buffer: time.Second}))
	s.takeTurns(all, 20, 10*time.Second, "count", "Add", "")
	rate := all[0].uploadDuring(func() { s.takeTurns(all, 20, 40*time.Second, "count", "Add", "") })
	s.Run(time.Second)
	if share := rate * 8 / bits; share > 1.02 || share < 0.6 || all[1].value("count") != 1000 {
		t.Errorf("it offers %.2f of its line, and %d of 1000 count", share, all[1].value("count"))
	}
	if delay := all[1].delayOf(all[0]); delay > 400*ms {
		t.Errorf("its avatar is %v late", delay)
	}
}

func TestPlayersAreSoonOnTimeAgainAfterALongDelay(t *testing.T) {
	s := newStory(t)
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	stroll(ada)
	s.Run(3 * time.Second)
	usual := bo.delayOf(ada)
	for _, latency := range slices.Concat([]time.Duration{250 * ms, 500 * ms, 750 * ms}, slices.Repeat([]time.Duration{time.Second}, 10)) {
		s.SetNetwork(netem.Conditions{Latency: latency})
		s.Run(time.Second)
	}
	s.SetNetwork(netem.Conditions{Latency: 30 * ms})
	s.Run(5 * time.Second)
	if delay := bo.delayOf(ada); delay > usual+30*ms {
		t.Errorf("5 s later she is shown %v late, and before it was %v", delay, usual)
	}
}

func TestLookingAroundGentlyCostsLittleAndStillShows(t *testing.T) {
	walk := func(sweep float64) (rate, worstError float64) {
		s := newStory(t, openField(10))
		start := s.Now()
		at := func(when time.Time) motion.State {
			seconds := when.Sub(start).Seconds()
			return motion.State{Pos: motion.Vec{X: seconds}, Vel: motion.Vec{X: 1}, Yaw: sweep * math.Sin(seconds), Pitch: sweep / 3 * math.Sin(0.7*seconds)}
		}
		walker, err := s.Join(mesh.Config{World: s.world}, func(session *mesh.Session) {
			if now := session.Now(); !now.IsZero() {
				must(t, session.Move(at(now)))
			}
			session.Update()
		})
		must(t, err)
		bo := s.enter("bo", motion.Vec{})
		s.Run(2 * time.Second)
		bo.each = func() {
			p, _ := bo.Player(walker.Self().ID)
			worstError = max(worstError, math.Abs(p.Yaw-at(p.Time).Yaw))
		}
		return (&actor{Peer: walker, story: s}).uploadDuring(func() { s.Run(20 * time.Second) }), worstError * 180 / math.Pi
	}
	straight, _ := walk(0)
	if looking, degrees := walk(0.5); looking > 1.1*straight || degrees > 6 {
		t.Errorf("walking costs %.0f B/s, and looking around %.0f, shown up to %.1f° off", straight, looking, degrees)
	}
}
