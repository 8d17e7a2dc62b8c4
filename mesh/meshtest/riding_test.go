package meshtest

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/motion"
)

var onDeck = motion.State{Pos: motion.Vec{X: 1, Y: 0.5}}

// goRound has whoever has authority over a platform take it round a circle at 4 m/s.
func goRound(a *actor, id string) {
	e := a.Entity(id)
	if a.HasAuthority(id) {
		e.Yaw += frameTime
		e.Vel = motion.Vec{X: 4 * math.Cos(e.Yaw), Y: 4 * math.Sin(e.Yaw)}
		e.Pos = e.Pos.Add(e.Vel.Scale(frameTime))
		must(a.story.t, a.MoveEntity(id, e.State))
	}
}

// rider adds an actor who stands on an entity once that is known.
func (s *story) rider(name, parent string) *actor {
	s.t.Helper()
	return s.scripted(mesh.Config{Name: name}, func(session *mesh.Session) {
		if session.Entity(parent).Synced {
			must(s.t, session.Ride(parent, onDeck))
		}
	})
}

// slide returns how far a viewer draws a rider from its place on a parent.
func slide(viewer *actor, p mesh.Player, parent string) float64 {
	return p.RelativeTo(viewer.Entity(parent).State).Pos.Dist(onDeck.Pos)
}

func TestARiderAtRestIsDrawnInItsPlaceThroughLossAndAChangeOfHost(t *testing.T) {
	s := newStory(t, roundTrip100(0.05))
	ada, bo, cy := s.trio()
	di := s.rider("di", "gate")
	s.Run(time.Second) // for her step aboard
	var furthest float64
	for _, a := range []*actor{ada, bo, cy} {
		a.each = func() {
			if p, _ := a.Player(di.Self().ID); p.Parent == "gate" {
				furthest = max(furthest, slide(a, p, "gate"))
			} else {
				t.Fatalf("%s shows her on %q", a.name, p.Parent)
			}
			goRound(a, "gate")
		}
	}
	s.Run(10 * time.Second)
	ada.Crash()
	s.Run(10 * time.Second)
	t.Logf("she slides by up to %.3f m", furthest)
	if furthest > 0.02 || cy.Entity("gate").Vel.Len() < 3.9 {
		t.Fail()
	}
	p, _ := cy.Player(di.Self().ID)
	if past, isKnown := cy.PlayerAt(p.ID, p.Time); !isKnown || past.Pos.Dist(p.Pos) > 0.2 || p.Latest.Dist(p.Pos) > 0.2 {
		t.Errorf("she is drawn at %v, and is said to have been at %v and to be at %v", p.Pos, past.Pos, p.Latest)
	}
}

func TestAPeerThatKnowsNothingOfRidingSeesARiderInTheWorld(t *testing.T) {
	s := newStory(t)
	s.intercept(func(from, _ *sim.Peer, m wire.Message) bool {
		if profile, is := m.(*wire.Profile); is && from.Name() == "old" {
			profile.Capabilities &^= wire.Rides
		}
		return true
	})
	ada, old := s.enter("ada", hall), s.enter("old", hall)
	di := s.rider("di", "gate")
	ada.each = func() { goRound(ada, "gate") }
	s.Run(5 * time.Second)
	if p, isShown := old.Player(di.Self().ID); !isShown || p.Parent != "" || slide(old, p, "gate") > 0.6 || p.Vel.Len() < 3.9 {
		t.Errorf("she is shown as %+v, and the platform at %v", p, old.Entity("gate").Pos)
	}
}

func TestRidersCrossABorderWithAVehicleThatAPlayerDrives(t *testing.T) {
	s := newStory(t, withPortables, roundTrip100(0))
	ada, bo, cy := s.enter("ada", hallDoor), s.enter("bo", hall), s.enter("cy", yard)
	di := s.rider("di", "crate")
	must(t, ada.RideEntity("bomb", "crate", onDeck))
	bo.result(bo.grab("crate"))
	var furthest float64
	ada.each = func() {
		p, _ := ada.Player(di.Self().ID)
		furthest = max(furthest, slide(ada, p, "crate"), slide(ada, mesh.Player{State: ada.Entity("bomb").State}, "crate"))
	}
	bo.each = func() {
		cart := bo.Entity("crate")
		cart.Pos.X, cart.Vel.X = cart.Pos.X+8*frameTime, 8
		must(t, bo.MoveEntity("crate", cart.State))
	}
	s.Run(2 * time.Second)
	furthest = 0 // the bomb has been put aboard
	s.Run(5 * time.Second)
	p, isShown := cy.Player(di.Self().ID)
	if bomb := cy.Entity("bomb"); furthest > 0.02 || !isShown || p.Zone != "yard" || slide(cy, p, "crate") > 0.02 || bomb.Zone != "yard" || bomb.Parent != "crate" {
		t.Errorf("they slid by %.3f m; she is in %q, and the bomb in %q on %q", furthest, p.Zone, bomb.Zone, bomb.Parent)
	}
}

func TestCyclesAndDeepChainsOfRidersAreRefused(t *testing.T) {
	s := newStory(t, withPortables)
	ada := s.scripted(mesh.Config{Name: "ada"}, func(*mesh.Session) {})
	chain := []string{"gate", "count", "chest", "bench", "plate"}
	for i := range mesh.MaxRidingDepth {
		must(t, ada.RideEntity(chain[i+1], chain[i], onDeck))
	}
	ada.pickUp("crate")
	must(t, ada.Ride("chest", onDeck))
	for what, err := range map[string]error{
		"itself":           ada.RideEntity("bell", "bell", onDeck),
		"its own rider":    ada.RideEntity("gate", "chest", onDeck),
		"what she carries": ada.Ride("crate", onDeck),
		"a fifth":          ada.RideEntity("bell", "plate", onDeck),
		"under four":       ada.RideEntity("gate", "bell", onDeck),
		"nothing":          ada.Ride("", onDeck),
		"what is far off":  ada.Ride("hatch", onDeck),
	} {
		if !errors.Is(err, mesh.ErrCannotRide) {
			t.Errorf("riding %s gives %v", what, err)
		}
	}
}

func TestRidersStayWhereTheyWereWhenTheirParentIsDespawned(t *testing.T) {
	s := newStory(t, withPortables)
	ada := s.enter("ada", hall)
	di := s.scripted(mesh.Config{Name: "di"}, func(*mesh.Session) {})
	must(t, di.Ride("bomb", onDeck))
	must(t, ada.RideEntity("crate", "bomb", onDeck))
	s.Run(time.Second)
	ada.does("bomb", "Smash", "")
	s.Run(2 * time.Second)
	want := crateStart.Add(onDeck.Pos)
	s.expectPortable("crate", "hall", want, nil, ada, di)
	if p, _ := ada.Player(di.Self().ID); p.Pos.Dist(want) > 0.02 || p.Parent != "" || p.Held {
		t.Errorf("she is shown as %+v", p)
	}
}

func TestPhysicsSavesSamplesAndShowsAJumpNoWorse(t *testing.T) {
	floor := motion.Box{Min: motion.Vec{X: -100, Y: hall.Y}, Max: motion.Vec{X: 100, Y: hall.Y + 1}}
	physics := &motion.Physics{Gravity: motion.Vec{Y: jumpGravity}, Walls: []motion.Box{floor}}
	var bytes, offs [2]float64
	for i, policy := range []motion.Policy{{}, {Physics: physics}} {
		s, j := newStory(t, roundTrip100(0)), newJumper()
		ada := s.scripted(mesh.Config{Name: "ada", Motion: policy}, j.move)
		bo := s.arrive(Account{}, mesh.Config{Name: "bo", Motion: policy}, hall)
		frames := 0.0
		depth, _ := worst(bo, ada, func(p mesh.Player) float64 {
			truth, _ := ada.PlayerAt(p.ID, p.Time)
			offs[i], frames = offs[i]+p.Pos.Dist(truth.Pos), frames+1
			return p.Pos.Y - hall.Y
		})
		s.Run(time.Minute)
		bytes[i], offs[i] = float64(ada.Stats().Links[0].Sent.Motion), offs[i]/frames
		if *depth > 0.1 {
			t.Errorf("it lands %.2f m deep", *depth)
		}
	}
	figures := fmt.Sprintf("samples take %.0f B/s without physics and %.0f with; the mean errors are %.3f and %.3f m", bytes[0]/60, bytes[1]/60, offs[0], offs[1])
	t.Log(figures)
	if bytes[1] > 0.8*bytes[0] || offs[1] > offs[0]+0.005 {
		t.Fail()
	}
}

func TestWallsThatCannotWorkAreRefused(t *testing.T) {
	s := newStory(t)
	physics := &motion.Physics{Walls: []motion.Box{{Min: motion.Vec{X: 2}, Max: motion.Vec{X: 1, Y: 1}}}}
	if _, err := s.Join(mesh.Config{Motion: motion.Policy{Physics: physics}}, nil); !errors.Is(err, mesh.ErrConfig) {
		t.Errorf("got %v", err)
	}
}
