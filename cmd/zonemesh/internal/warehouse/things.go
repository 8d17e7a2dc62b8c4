package warehouse

import (
	"math"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/motion"
)

// This file is how a worker moves what it has authority over.

const (
	friction, raftSpeed = 8, 2
	// A thing that comes within knockDistance of another hands it half of its velocity.
	knockDistance = 0.5
	// longestLever is the furthest that a thing is held in the worker's frame, which turns with the raft.
	longestLever = 3
)

// carry pulls the thing that the worker holds to its hand, and now and then adds to its count.
func (w *Worker) carry(s *mesh.Session) {
	if w.held == "" {
		return
	}
	if !w.isCarrying {
		thing, body := s.Entity(w.held), w.inWorld(s)
		if thing.Pos.Dist(body.Pos) > longestLever {
			w.reelIn(s, thing, body.Pos)
			return
		}
		// Until it is near, it mustn't swing round as the worker turns.
		thing.Pos = thing.Pos.Add(body.Vel.Scale(w.Frame.Seconds()))
		w.offset = thing.RelativeTo(body)
		w.isCarrying = w.offset.Pos.Len() < reach
	}
	way := inHand.Sub(w.offset.Pos)
	w.offset.Vel = way.Scale(min(pullSpeed/max(way.Len(), 1e-9), 1/w.Frame.Seconds()))
	w.offset.Pos = w.offset.Pos.Add(w.offset.Vel.Scale(w.Frame.Seconds()))
	_ = s.Carry(w.held, w.offset)
	if w.OnInput != nil && w.Random.Float64() < w.Frame.Seconds() {
		if result, err := s.Input(w.held, "Add", nil); err == nil {
			w.OnInput(w.held, result)
		}
	}
}

// reelIn is for a grab that was granted after the thing had flown on. It moves in the world's frame.
func (w *Worker) reelIn(s *mesh.Session, thing mesh.Entity, to motion.Vec) {
	way := to.Sub(thing.Pos)
	thing.Vel = way.Scale(pullSpeed / way.Len())
	thing.Pos = thing.Pos.Add(thing.Vel.Scale(w.Frame.Seconds()))
	_ = s.MoveEntity(w.held, thing.State)
}

func (w *Worker) inWorld(s *mesh.Session) motion.State {
	if w.rideFor > 0 {
		return w.body.On(s.Entity(Raft).State)
	}
	return w.body
}

func (w *Worker) simulate(s *mesh.Session) {
	for e := range s.Entities() {
		switch {
		case !e.Portable || !e.Holder.ID.IsZero() || e.Parent != "" || !s.HasAuthority(e.ID):
		case e.ID == Raft:
			w.sail(s, e)
		case e.ID == w.thrown:
			// The view has yet to show that.
		case e.Vel != motion.Vec{}:
			w.slide(s, e)
		}
	}
}

// sail keeps the raft going from end to end. It turns round on the spot, with its riders.
func (w *Worker) sail(s *mesh.Session, raft mesh.Entity) {
	seconds := w.Frame.Seconds()
	course := math.Round(math.Abs(raft.Yaw)/math.Pi) * math.Pi
	if raft.Pos.X > Zones*zoneSize-4 {
		course = math.Pi
	} else if raft.Pos.X < 4 {
		course = 0
	}
	turn := course - math.Abs(raft.Yaw)
	raft.Vel = motion.Vec{}
	switch {
	case w.IsBecalmed:
	case math.Abs(turn) > 0.01:
		raft.Yaw = math.Abs(raft.Yaw) + min(max(turn, -seconds), seconds)
	default:
		raft.Vel.X = raftSpeed * math.Cos(course)
	}
	raft.Pos = raft.Pos.Add(raft.Vel.Scale(seconds))
	_ = s.MoveEntity(Raft, raft.State)
}

// slide slows a thing down, and bounces it off the outer walls.
func (w *Worker) slide(s *mesh.Session, e mesh.Entity) {
	seconds := w.Frame.Seconds()
	e.Vel = e.Vel.Scale(max(1-friction*seconds/e.Vel.Len(), 0))
	if e.Pos.X < 0.5 && e.Vel.X < 0 || e.Pos.X > Zones*zoneSize-0.5 && e.Vel.X > 0 {
		e.Vel.X = -e.Vel.X
	}
	if e.Pos.Y < 0.5 && e.Vel.Y < 0 || e.Pos.Y > zoneSize-0.5 && e.Vel.Y > 0 {
		e.Vel.Y = -e.Vel.Y
	}
	for other := range s.Entities() {
		isLying := IsThing(other) && other.Holder.ID.IsZero() && other.Parent == "" && other.Vel == motion.Vec{}
		if isLying && other.ID != e.ID && e.Vel.Len() > 2 && other.Pos.Dist(e.Pos) < knockDistance && s.Touch(other.ID) == nil {
			e.Vel = e.Vel.Scale(0.5)
			other.Vel = e.Vel
			_ = s.MoveEntity(other.ID, other.State)
		}
	}
	e.Pos = e.Pos.Add(e.Vel.Scale(seconds))
	_ = s.MoveEntity(e.ID, e.State)
}
