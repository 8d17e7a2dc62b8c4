package motion

import "math"

// Vec is a position or a velocity. X runs right, Y down and Z up; a flat game
// leaves Z at zero.
type Vec struct{ X, Y, Z float64 }

// Add returns v + w.
func (v Vec) Add(w Vec) Vec { return Vec{v.X + w.X, v.Y + w.Y, v.Z + w.Z} }

// Sub returns v - w.
func (v Vec) Sub(w Vec) Vec { return Vec{v.X - w.X, v.Y - w.Y, v.Z - w.Z} }

// Scale returns v times k.
func (v Vec) Scale(k float64) Vec { return Vec{v.X * k, v.Y * k, v.Z * k} }

// Dot returns the dot product of v and w.
func (v Vec) Dot(w Vec) float64 { return v.X*w.X + v.Y*w.Y + v.Z*w.Z }

// Len returns the length of v.
func (v Vec) Len() float64 { return math.Sqrt(v.Dot(v)) }

// Dist returns the distance from v to w.
func (v Vec) Dist(w Vec) float64 { return v.Sub(w).Len() }

// Finite reports whether no component is NaN or infinite.
func (v Vec) Finite() bool { return v.within(math.MaxFloat64) }

// within is false for NaN, as every comparison with it is.
func (v Vec) within(limit float64) bool {
	return math.Abs(v.X) <= limit && math.Abs(v.Y) <= limit && math.Abs(v.Z) <= limit
}

// turned returns v turned about Z.
func (v Vec) turned(yaw float64) Vec {
	sin, cos := math.Sincos(yaw)
	return Vec{v.X*cos - v.Y*sin, v.X*sin + v.Y*cos, v.Z}
}
