package sampling

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/motion"
)

// Model predicts by a game's [motion.Physics]. A nil Model predicts straight lines.
type Model struct {
	gravity motion.Vec
	falling uint8
	walls   *wallTree
}

const (
	// modelStep is the longest stretch of a curve that is taken for straight.
	modelStep = 20 * time.Millisecond
	// modelReach bounds the work, however far apart two samples say that they are.
	modelReach = 2 * time.Second
	// skin is how far inside a wall a position may be and still count as touching it. A sample is rounded by half as much.
	skin = 0.01
)

// NewModel returns nil for no physics. They must be valid.
func NewModel(p *motion.Physics, unitsPerMetre float64) *Model {
	if p == nil {
		return nil
	}
	var walls []box
	for _, w := range p.Walls {
		b := box{lo: axesOf(w.Min.Scale(1 / unitsPerMetre)), hi: axesOf(w.Max.Scale(1 / unitsPerMetre))}
		if w.Min.Z == w.Max.Z {
			b.lo[2], b.hi[2] = math.Inf(-1), math.Inf(1)
		}
		walls = append(walls, b)
	}
	return &Model{gravity: p.Gravity.Scale(1 / unitsPerMetre), falling: p.Falling, walls: newWallTree(walls, 0)}
}

func validatePhysics(p *motion.Physics) error {
	isUnsound := func(w motion.Box) bool {
		return !w.Min.Finite() || !w.Max.Finite() || w.Min.X >= w.Max.X || w.Min.Y >= w.Max.Y || w.Min.Z > w.Max.Z
	}
	switch i := slices.IndexFunc(p.Walls, isUnsound); {
	case !p.Gravity.Finite():
		return fmt.Errorf("%w: Gravity is %v", ErrPolicy, p.Gravity)
	case len(p.Walls) > motion.MaxWalls:
		return fmt.Errorf("%w: there are %d Walls, and the limit is %d; join those that touch", ErrPolicy, len(p.Walls), motion.MaxWalls)
	case i >= 0:
		return fmt.Errorf("%w: Walls[%d] is %v; its Min must be less than its Max", ErrPolicy, i, p.Walls[i])
	}
	return nil
}

// pull returns the acceleration of a subject.
func (m *Model) pull(s motion.State) motion.Vec {
	if m == nil {
		return motion.Vec{}
	}
	movesAlongIt := math.Abs(s.Vel.Dot(m.gravity)) > restingSpeed*m.gravity.Len()
	if s.Pose&m.falling != 0 || m.falling == 0 && movesAlongIt {
		return m.gravity
	}
	return motion.Vec{}
}

// advance predicts s a while on.
func (m *Model) advance(s motion.State, d time.Duration) motion.State {
	pull := m.pull(s)
	if m == nil || pull == (motion.Vec{}) && resting(s) {
		return after(s, d)
	}
	beyond := max(d-modelReach, 0)
	for d -= beyond; d > 0; d -= modelStep {
		seconds := min(d, modelStep).Seconds()
		pos, vel := axesOf(s.Pos), axesOf(s.Vel.Add(pull.Scale(seconds)))
		for axis, way := range axesOf(s.Vel.Add(pull.Scale(seconds / 2)).Scale(seconds)) {
			free := m.walls.clear(pos, axis, way)
			pos[axis] += free
			if free != way {
				vel[axis] = 0
			}
		}
		s.Pos, s.Vel = pos.vec(), vel.vec()
	}
	return after(s, beyond)
}

type axes [3]float64

func axesOf(v motion.Vec) axes { return axes{v.X, v.Y, v.Z} }
func (a axes) vec() motion.Vec { return motion.Vec{X: a[0], Y: a[1], Z: a[2]} }

type box struct{ lo, hi axes }

// wallTree is a bounding volume hierarchy. A leaf is one wall, and nil is none.
type wallTree struct {
	box
	left, right *wallTree
}

func newWallTree(walls []box, axis int) *wallTree {
	switch len(walls) {
	case 0:
		return nil
	case 1:
		return &wallTree{box: walls[0]}
	}
	slices.SortFunc(walls, func(a, b box) int { return cmp.Compare(a.lo[axis], b.lo[axis]) })
	half := len(walls) / 2
	t := &wallTree{left: newWallTree(walls[:half], 1-axis), right: newWallTree(walls[half:], 1-axis)}
	for i := range t.lo {
		t.lo[i], t.hi[i] = min(t.left.lo[i], t.right.lo[i]), max(t.left.hi[i], t.right.hi[i])
	}
	return t
}

// clear returns how much of a way along one axis is free. A wall that pos is inside of doesn't stop it.
func (t *wallTree) clear(pos axes, axis int, way float64) float64 {
	if t == nil || way == 0 || !t.isInTheWay(pos, axis, way) {
		return way
	}
	if t.left != nil {
		return t.right.clear(pos, axis, t.left.clear(pos, axis, way))
	}
	switch {
	case way > 0 && pos[axis] <= t.lo[axis]+skin:
		return max(t.lo[axis]-pos[axis], 0)
	case way < 0 && pos[axis] >= t.hi[axis]-skin:
		return min(t.hi[axis]-pos[axis], 0)
	}
	return way
}

func (b *box) isInTheWay(pos axes, axis int, way float64) bool {
	for i, at := range pos {
		if i != axis && (at <= b.lo[i]+skin || at >= b.hi[i]-skin) {
			return false
		}
	}
	return pos[axis]+max(way, 0) > b.lo[axis] && pos[axis]+min(way, 0) < b.hi[axis]
}
