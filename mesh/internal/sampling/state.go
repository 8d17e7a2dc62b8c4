package sampling

import (
	"math"
	"time"

	"github.com/zonemesh/zonemesh/motion"
)

// restingSpeed rounds to zero on the wire.
const restingSpeed = 0.005

func resting(s motion.State) bool { return within(s.Vel, restingSpeed) }

func within(v motion.Vec, limit float64) bool {
	return max(math.Abs(v.X), math.Abs(v.Y), math.Abs(v.Z)) <= limit
}

// after predicts s a while on.
func after(s motion.State, d time.Duration) motion.State {
	s.Pos = s.Pos.Add(s.Vel.Scale(d.Seconds()))
	return s
}

// turn returns the shortest signed angle from a to b.
func turn(a, b float64) float64 {
	if d := b - a; math.Abs(d) <= math.Pi {
		return d
	}
	return math.Remainder(b-a, 2*math.Pi)
}
