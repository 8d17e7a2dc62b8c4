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

// These tests look at what other screens show, frame by frame, at a round trip of 100 ms.

const frameTime = 1.0 / 60

func roundTrip100(loss float64) func(*world.Spec, *Options) {
	return network(netem.Conditions{Latency: 50 * ms, Jitter: 5 * ms, Loss: loss})
}

// scripted adds an actor whose every frame is the test's to write: move, and then Update.
func (s *story) scripted(cfg mesh.Config, move func(*mesh.Session)) *actor {
	s.t.Helper()
	a := &actor{story: s, name: cfg.Name}
	cfg.World, cfg.Start = s.world, &hall
	var err error
	a.Peer, err = s.Join(cfg, func(session *mesh.Session) {
		move(session)
		a.events = append(a.events, session.Update()...)
		if a.each != nil {
			a.each()
		}
	})
	must(s.t, err)
	s.settle()
	return a
}

// jumper runs along a floor at the hall's Y, and jumps 1.6 m at random times. Y is down.
type jumper struct {
	motion.State
	random   *rand.Rand
	landings int
}

const jumpGravity, jumpSpeed = 20.0, 8.0

func newJumper() *jumper {
	return &jumper{State: motion.State{Pos: hall}, random: rand.New(rand.NewPCG(1, 2))}
}

func (j *jumper) move(s *mesh.Session) {
	switch isInTheAir := j.Pos.Y < hall.Y; {
	case isInTheAir:
		j.Vel.Y += jumpGravity * frameTime
	case j.random.IntN(20) == 0:
		j.Vel = motion.Vec{X: math.Copysign(4, hall.X-j.Pos.X), Y: -jumpSpeed}
	}
	j.Pos = j.Pos.Add(j.Vel.Scale(frameTime))
	if j.Pos.Y > hall.Y {
		j.Pos.Y, j.Vel.Y = hall.Y, 0
		j.landings++
	}
	_ = s.Move(j.State) // it is in range
}

// worst has a viewer note the greatest of some measure of a player, and the greatest delay.
func worst(viewer, player *actor, measure func(mesh.Player) float64) (greatest *float64, delay *time.Duration) {
	greatest, delay = new(0.0), new(time.Duration(0))
	viewer.each = func() {
		if p, isShown := viewer.Player(player.Self().ID); isShown {
			*greatest = max(*greatest, measure(p))
			*delay = max(*delay, viewer.story.Now().Sub(p.Time))
		}
	}
	return greatest, delay
}

func TestAJumpLandsOnTheFloor(t *testing.T) {
	for loss, limit := range map[float64]float64{0: 0.1, 0.05: 0.25} {
		s, j := newStory(t, roundTrip100(loss)), newJumper()
		ada, bo := s.scripted(mesh.Config{Name: "ada"}, j.move), s.enter("bo", hall)
		depth, delay := worst(bo, ada, func(p mesh.Player) float64 { return p.Pos.Y - hall.Y })
		s.Run(2 * time.Minute)
		t.Logf("at a loss of %v, %d landings are shown up to %.2f m deep and %v late", loss, j.landings, *depth, *delay)
		if *depth > limit || *delay > 200*ms || j.landings < 100 {
			t.Fail()
		}
	}
}

// dasher walks about, and now and then dashes at 12 m/s until it meets a wall.
type dasher struct {
	motion.State
	random *rand.Rand
	stops  int
}

var wall = hall.X + 3

func (d *dasher) step() motion.State {
	switch {
	case d.Vel.X == 0 && d.random.IntN(20) == 0:
		d.Vel.X = -4
	case d.Vel.X < 0 && d.random.IntN(20) == 0:
		d.Vel.X = 12
	}
	d.Pos.X += d.Vel.X * frameTime
	if d.Pos.X > wall {
		d.Pos.X, d.Vel.X = wall, 0
		d.stops++
	}
	return d.State
}

func TestADashStopsAtTheWall(t *testing.T) {
	s := newStory(t, roundTrip100(0))
	d := &dasher{State: motion.State{Pos: hall}, random: rand.New(rand.NewPCG(3, 4))}
	ball := &dasher{State: motion.State{Pos: hall}, random: rand.New(rand.NewPCG(5, 6))}
	ada := s.scripted(mesh.Config{Name: "ada"}, func(session *mesh.Session) {
		_ = session.Move(d.step())                  // it is in range
		_ = session.MoveEntity("gate", ball.step()) // it fails until she hosts
	})
	bo := s.enter("bo", hall)
	depth, delay := worst(bo, ada, func(p mesh.Player) float64 { return max(p.Pos.X, bo.Entity("gate").Pos.X) - wall })
	s.Run(time.Minute)
	t.Logf("%d stops are shown up to %.2f m into the wall and %v late", d.stops+ball.stops, *depth, *delay)
	if *depth > 0.15 || *delay > 200*ms || min(d.stops, ball.stops) < 50 {
		t.Fail()
	}
}

func TestAPoseOfAFewFramesIsAlwaysSeen(t *testing.T) {
	for frames := 1; frames <= 5; frames++ {
		s, j := newStory(t, roundTrip100(0)), newJumper()
		var script []uint8
		ada := s.scripted(mesh.Config{Name: "ada"}, func(session *mesh.Session) {
			j.Pose = 0
			if len(script) > 0 {
				j.Pose, script = script[0], script[1:]
			}
			j.move(session)
		})
		bo := s.enter("bo", hall)
		var struck, seen []uint8
		bo.each = func() {
			if p, _ := bo.Player(ada.Self().ID); p.Pose != 0 && !slices.Contains(seen, p.Pose) {
				seen = append(seen, p.Pose)
			}
		}
		for pose := uint8(1); pose <= 40; pose += 2 {
			// A wind-up, and straight after it a blow.
			script = slices.Concat(slices.Repeat([]uint8{pose}, frames), slices.Repeat([]uint8{pose + 1}, frames))
			struck = append(struck, pose, pose+1)
			s.Run(time.Second + time.Duration(pose)*7*ms)
		}
		if !slices.Equal(seen, struck) {
			t.Errorf("of %d poses that last %d frames, %d are seen", len(struck), frames, len(seen))
		}
	}
}

// walk has whoever hosts move an entity on from where it is shown, as a game does.
func walk(a *actor, id string, velocity motion.Vec) {
	if e := a.Entity(id); a.Hosts(e.Zone) {
		e.Pos, e.Vel = e.Pos.Add(velocity.Scale(frameTime)), velocity
		must(a.story.t, a.MoveEntity(id, e.State))
	}
}

func TestALateJoinerHasEveryEntityInItsPlaceOnceItIsSynced(t *testing.T) {
	for n := range 10 {
		s := newStory(t, roundTrip100(0.2), seed(n))
		ada := s.enter("ada", hall)
		ada.does("chest", "Drop", "")
		far, loot := motion.Vec{X: 10, Y: 60}, ada.loot()[0].ID
		must(t, ada.MoveEntity("gate", motion.State{Pos: far}))
		must(t, ada.MoveEntity(loot, motion.State{Pos: far}))
		s.Run(10 * time.Second)
		bo := s.arrive(Account{}, mesh.Config{Name: "bo"}, hall)
		s.within(time.Minute, "bo is synced", func() bool { return bo.Synced("hall") })
		for _, id := range []string{"gate", loot} {
			if off := bo.Entity(id).Pos.Dist(far); off > 0.01 {
				t.Errorf("seed %d: %s is shown %.1f m off", n, id, off)
			}
		}
	}
}

func TestAProjectileIsShownToArriveBeforeItIsDespawned(t *testing.T) {
	for _, ending := range []string{"an input", "its lifetime"} {
		s := newStory(t, roundTrip100(0))
		ada, bo := s.enter("ada", hall), s.enter("bo", hall)
		ada.does("chest", "Drop", "2s")
		shot, impact := ada.loot()[0].ID, hall
		ada.each = func() {
			if !ada.Entity(shot).Exists || ada.Pending(shot) {
				return
			}
			walk(ada, shot, motion.Vec{X: 12})
			impact = ada.Entity(shot).Pos.Add(motion.Vec{X: 12 * frameTime})
			if ending == "an input" && impact.X > 25 {
				ada.send(shot, "Take", "")
			}
		}
		var last motion.Vec
		bo.each = func() {
			if e := bo.Entity(shot); e.Exists {
				last = e.Pos
			}
		}
		s.Run(3 * time.Second)
		gone := events[mesh.Despawned](bo)
		if len(gone) != 1 || gone[0].Entity.Pos.Dist(impact) > 0.02 || last.Dist(impact) > 12*frameTime {
			t.Errorf("ended by %s, it is last drawn %.2f m from the impact, and the events are %v", ending, last.Dist(impact), gone)
		}
	}
}

func TestAMonsterNeverStepsBackWhenItsHostGoes(t *testing.T) {
	for how, leave := range map[string]func(*actor){"dies": (*actor).Crash, "quits": (*actor).Close} {
		for n := range 8 {
			s := newStory(t, roundTrip100(0), seed(n))
			ada, bo, cy := s.trio()
			var back float64
			for _, a := range []*actor{ada, bo, cy} {
				last := hall.X
				a.each = func() {
					x := a.Entity("gate").Pos.X
					back, last = max(back, last-x), x
					walk(a, "gate", motion.Vec{X: 4})
				}
			}
			s.Run(time.Second + time.Duration(n)*40*ms)
			back = 0
			leave(ada)
			s.Run(5 * time.Second)
			if gap := bo.Entity("gate").Pos.Dist(cy.Entity("gate").Pos); back > 0.011 || gap > 0.8 || cy.Entity("gate").Pos.X < 25 {
				t.Errorf("seed %d: when its host %s, it steps back %.2f m, and ends %.2f m apart on two screens", n, how, back, gap)
			}
		}
	}
}

func TestAMonsterStaysWhereItIsWhileItsOnlyHostIsLoading(t *testing.T) {
	s := newStory(t, roundTrip100(0))
	ada, far := s.enter("ada", hall), motion.Vec{X: 30, Y: 30}
	must(t, ada.MoveEntity("gate", motion.State{Pos: far}))
	s.Run(time.Second)
	ada.Stall(true)
	s.Run(3 * time.Second)
	bo := s.arrive(Account{}, mesh.Config{Name: "bo"}, hall)
	bo.each = func() { walk(bo, "gate", motion.Vec{}) }
	s.within(10*time.Second, "bo hosts", func() bool { return bo.Hosts("hall") })
	ada.Stall(false)
	s.settle()
	for _, a := range []*actor{ada, bo} {
		if got := a.Entity("gate").Pos; got.Dist(far) > 0.01 {
			t.Errorf("%s shows it at %v", a.name, got)
		}
	}
}

func TestAProfileAndATeleportAreShownInTheSameFrame(t *testing.T) {
	s, j := newStory(t, roundTrip100(0)), newJumper()
	lives, shownLives := 0, 0
	ada := s.scripted(mesh.Config{Name: "ada", Profile: "0"}, func(session *mesh.Session) {
		if lives == shownLives {
			j.move(session)
			return
		}
		shownLives, j.Pos.Z = lives, float64(100*lives)
		steps := []func() error{
			func() error { return session.SetProfile(fmt.Sprint(lives)) },
			func() error { return session.Teleport(j.State) },
		}
		must(t, steps[lives%2]())
		must(t, steps[1-lives%2]())
	})
	bo, disagreements := s.enter("bo", hall), 0
	bo.each = func() {
		if p, _ := bo.Player(ada.Self().ID); p.Profile != fmt.Sprint(math.Round(p.Pos.Z/100)) {
			disagreements++
		}
	}
	for lives < 40 {
		lives++
		s.Run(time.Second + time.Duration(lives)*3*ms)
	}
	if changes := len(events[mesh.ProfileChanged](bo)); disagreements > 0 || changes != lives {
		t.Errorf("over %d respawns they disagree in %d frames, and %d changes are reported", lives, disagreements, changes)
	}
}
