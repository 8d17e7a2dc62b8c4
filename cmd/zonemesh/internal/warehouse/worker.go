package warehouse

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/motion"
)

// Lengths are metres, and times seconds.
const (
	walkingSpeed, turningSpeed = 4, 6
	// reach is how near a thing must be to be grabbed, and pullSpeed how fast it then comes to hand.
	reach, pullSpeed = 1.2, 4
	throwingSpeed    = 9
)

var inHand = motion.Vec{X: 0.6}

// Worker is one player. Errors of the session are ignored: they follow from another having been quicker.
type Worker struct {
	Random *rand.Rand
	Frame  time.Duration
	// IsIdle has it put down what it holds and stand still, and IsBecalmed has it leave the raft where it is.
	IsIdle, IsBecalmed bool
	// OnGrab and OnInput, if set, are told of each that it sends.
	OnGrab  func(thing string, result mesh.InputID)
	OnInput func(thing string, result mesh.InputID)

	body motion.State
	// wanted is the thing that it is walking to, and held the one that it takes to its goal.
	wanted, held string
	goal         motion.Vec
	// offset is that of what it holds, once it is carrying that.
	offset     motion.State
	isCarrying bool
	thrown     string // or put down, in this frame
	// rideFor is how much longer it stays on the raft. Meanwhile body is in the raft's frame.
	rideFor time.Duration
}

// Place puts the worker somewhere to start.
func (w *Worker) Place(at motion.Vec) { w.body.Pos, w.goal = at, at }

// Held returns the thing that it takes itself to hold, or "".
func (w *Worker) Held() string { return w.held }

// Board has it stand at a place in the raft's frame for a while.
func (w *Worker) Board(at motion.State, duration time.Duration) {
	w.body, w.rideFor = at, duration
	w.body.Vel = motion.Vec{}
}

// Step is one frame. It returns what Update does.
func (w *Worker) Step(s *mesh.Session) []mesh.Event {
	w.noteHeld(s)
	if w.IsIdle && w.held != "" {
		_ = s.Drop(w.held)
		w.held, w.thrown = "", w.held
	}
	if w.rideFor <= 0 {
		w.decide(s)
	}
	if w.rideFor > 0 {
		w.ride(s)
	} else {
		w.walk()
		_ = s.Move(w.body)
	}
	w.carry(s)
	w.simulate(s)
	w.thrown = ""
	return s.Update()
}

// noteHeld goes by the view: a grab may have been refused, and one that was rolled back may have been applied again.
func (w *Worker) noteHeld(s *mesh.Session) {
	if s.Entity(w.held).Holder.ID == s.Self().ID {
		return
	}
	w.held = ""
	for e := range s.Entities() {
		if e.Holder.ID == s.Self().ID {
			w.held, w.isCarrying = e.ID, false
		}
	}
}

func (w *Worker) ride(s *mesh.Session) {
	raft := s.Entity(Raft)
	w.rideFor -= w.Frame
	if w.rideFor <= 0 || !raft.Synced || s.Ride(Raft, w.body) != nil {
		w.body, w.rideFor = w.body.On(raft.State), 0
		_ = s.Move(w.body)
	}
}

func (w *Worker) decide(s *mesh.Session) {
	if w.IsIdle {
		w.goal, w.wanted = w.body.Pos, ""
		return
	}
	if thing := s.Entity(w.wanted); thing.Synced {
		w.goal = thing.Pos
	} else {
		w.wanted = ""
	}
	switch raft := s.Entity(Raft); {
	case raft.Synced && raft.Pos.Dist(w.body.Pos) < 2 && w.Random.Float64() < w.Frame.Seconds():
		w.useRaft(s, raft)
	case w.goal.Dist(w.body.Pos) > reach:
	case w.wanted != "":
		w.grab(s)
	case w.held != "":
		w.letGo(s)
	default:
		w.choose(s)
	}
}

// choose picks one of the nearest things, or the one that another worker is about to reach.
func (w *Worker) choose(s *mesh.Session) {
	things := slices.DeleteFunc(slices.Collect(s.Entities()), func(e mesh.Entity) bool { return !IsThing(e) })
	slices.SortStableFunc(things, func(a, b mesh.Entity) int { return int(100 * (a.Pos.Dist(w.body.Pos) - b.Pos.Dist(w.body.Pos))) })
	if len(things) == 0 {
		w.goal = w.somewhere()
		return
	}
	w.wanted = things[w.Random.IntN(min(len(things), 4))].ID
	for other := range s.Players() {
		isContested := func(e mesh.Entity) bool {
			theirWay := e.Pos.Sub(other.Pos)
			isAhead := theirWay.Dot(other.Vel) > 0.98*theirWay.Len()*walkingSpeed
			return isAhead && e.Holder.ID.IsZero() && math.Abs(theirWay.Len()-e.Pos.Dist(w.body.Pos)) < 1
		}
		if i := slices.IndexFunc(things, isContested); i >= 0 {
			w.wanted = things[i].ID
		}
	}
	if w.Random.IntN(20) == 0 {
		_, _ = s.Input(dispenser, "Make", nil)
	}
}

func (w *Worker) somewhere() motion.Vec {
	x := min(max(w.body.Pos.X+(w.Random.Float64()*2-1)*zoneSize, 1), Zones*zoneSize-1)
	return motion.Vec{X: x, Y: 1 + w.Random.Float64()*(zoneSize-2)}
}

func (w *Worker) grab(s *mesh.Session) {
	if result, err := s.Grab(w.wanted); err == nil {
		if w.OnGrab != nil {
			w.OnGrab(w.wanted, result)
		}
		if s.HasAuthority(w.wanted) && s.Entity(w.wanted).Holder.ID == s.Self().ID {
			w.held, w.isCarrying = w.wanted, false
		}
	}
	w.wanted, w.goal = "", w.somewhere()
}

func (w *Worker) letGo(s *mesh.Session) {
	thing := s.Entity(w.held)
	thing.Vel = motion.Vec{}
	if w.Random.IntN(3) > 0 {
		thing.Vel = motion.State{Vel: motion.Vec{X: throwingSpeed}}.On(motion.State{Yaw: w.body.Yaw}).Vel
	}
	_ = s.MoveEntity(w.held, thing.State)
	_ = s.Drop(w.held)
	w.held, w.thrown = "", w.held
}

func (w *Worker) useRaft(s *mesh.Session, raft mesh.Entity) {
	if w.held == "" || w.Random.IntN(2) == 0 {
		w.Board(w.body.RelativeTo(raft.State), time.Duration(w.Random.Int64N(int64(5*time.Second))))
		return
	}
	aboard := s.Entity(w.held).RelativeTo(raft.State)
	aboard.Vel = motion.Vec{}
	_ = s.RideEntity(w.held, Raft, aboard)
	_ = s.Drop(w.held)
	w.held, w.thrown = "", w.held
}

func (w *Worker) walk() {
	seconds, way := w.Frame.Seconds(), w.goal.Sub(w.body.Pos)
	w.body.Vel = motion.Vec{}
	if way.Len() < reach/2 {
		return
	}
	turn := math.Remainder(math.Atan2(way.Y, way.X)-w.body.Yaw, 2*math.Pi)
	w.body.Yaw += min(max(turn, -turningSpeed*seconds), turningSpeed*seconds)
	w.body.Vel = way.Scale(walkingSpeed / way.Len())
	w.body.Pos = w.body.Pos.Add(w.body.Vel.Scale(seconds))
}
