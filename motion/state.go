package motion

import (
	"errors"
	"fmt"
	"math"
)

// The range of a sample, along each axis.
const (
	MaxCoordinate = math.MaxInt32 / 100.0 // metres from the origin
	MaxSpeed      = math.MaxInt16 / 100.0 // metres a second
)

// ErrInvalid is wrapped by the error for a state that no sample can carry.
var ErrInvalid = errors.New("invalid motion state")

// State is where something is and how it moves, at one instant.
type State struct {
	Pos Vec
	// Vel is per second. Receivers predict with it: a game that leaves it at
	// zero while moving costs more samples and looks less smooth.
	Vel Vec
	// Yaw is in radians, from +X towards +Y. It arrives wrapped to ±π.
	Yaw float64
	// Pitch is in radians, from -π/2 (down) to π/2 (up).
	Pitch float64
	// Pose is eight bits for the game to define: crouching, an animation.
	Pose uint8
}

// Validate says why s, in metres, doesn't fit a sample, or returns nil.
func (s State) Validate() error {
	switch {
	case !s.Pos.within(MaxCoordinate):
		return fmt.Errorf("%w: position %v is not within %.0f m of the origin", ErrInvalid, s.Pos, MaxCoordinate)
	case !s.Vel.within(MaxSpeed):
		return fmt.Errorf("%w: velocity %v is not within %.2f m/s on each axis", ErrInvalid, s.Vel, MaxSpeed)
	case math.IsNaN(s.Yaw) || math.IsInf(s.Yaw, 0):
		return fmt.Errorf("%w: yaw is %v", ErrInvalid, s.Yaw)
	case math.IsNaN(s.Pitch) || math.Abs(s.Pitch) > math.Pi/2+1e-6:
		return fmt.Errorf("%w: pitch %v is not within ±π/2 radians", ErrInvalid, s.Pitch)
	}
	return nil
}

// Scale returns s with its lengths multiplied by k, as for a change of units.
func (s State) Scale(k float64) State {
	s.Pos, s.Vel = s.Pos.Scale(k), s.Vel.Scale(k)
	return s
}

// On takes s as a rider's state in its parent's frame, and returns it in the world. The frame has
// its origin at the parent's Pos, and its X along the parent's Yaw. It doesn't tilt.
func (s State) On(parent State) State {
	s.Pos = parent.Pos.Add(s.Pos.turned(parent.Yaw))
	s.Vel = parent.Vel.Add(s.Vel.turned(parent.Yaw))
	s.Yaw = math.Remainder(s.Yaw+parent.Yaw, 2*math.Pi)
	return s
}

// RelativeTo undoes [State.On]: it returns a state of the world in a parent's frame.
func (s State) RelativeTo(parent State) State {
	s.Pos = s.Pos.Sub(parent.Pos).turned(-parent.Yaw)
	s.Vel = s.Vel.Sub(parent.Vel).turned(-parent.Yaw)
	s.Yaw = math.Remainder(s.Yaw-parent.Yaw, 2*math.Pi)
	return s
}
