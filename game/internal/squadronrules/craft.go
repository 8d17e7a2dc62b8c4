package squadronrules

import (
	"encoding/binary"
	"image"
	"time"

	"github.com/zonemesh/zonemesh/mesh/match"
	"github.com/zonemesh/zonemesh/motion"
)

// Command is an order to a ship.
type Command uint8

// The commands. The first four turn a ship, and set it flying.
const (
	Up Command = iota + 1
	Right
	Down
	Left
	Stop
	Reverse
	Warp
	Shoot
	Laser
	LayMine
	LayBomb
	LayCharge
	Trigger
)

// Heading is from 0 for up, clockwise to 3.
type Heading uint8

// Unit returns a step of length 1.
func (h Heading) Unit() image.Point { return [4]image.Point{{0, -1}, {1, 0}, {0, 1}, {-1, 0}}[h%4] }

func (h Heading) turn() Command { return Up + Command(h%4) }

const (
	// Radius is half a ship's width.
	Radius = 400
	speed  = 90

	warpLength, warpRecharge = 4 * Tile, 180
)

// Craft is how a ship flies: the part of it that is predicted, and rewound.
type Craft struct {
	Pos     image.Point
	Heading Heading
	Moving  bool
	// Recharge is the ticks until it can warp.
	Recharge int
}

// Position implements match.State.
func (c Craft) Position() motion.Vec { return vec(c.Pos) }

func vec(p image.Point) motion.Vec { return motion.Vec{X: float64(p.X), Y: float64(p.Y)} }

// AppendBinary is how it is sent.
func (c Craft) AppendBinary(b []byte) ([]byte, error) {
	return binary.Append(b, binary.LittleEndian, []int32{int32(c.Pos.X), int32(c.Pos.Y), int32(c.Heading), flag(c.Moving), int32(c.Recharge)})
}

// UnmarshalBinary makes a valid craft of any words.
func (c *Craft) UnmarshalBinary(data []byte) error {
	var w [5]int32
	_, err := binary.Decode(data, binary.LittleEndian, w[:])
	*c = Craft{Pos: image.Pt(int(w[0]), int(w[1])), Heading: Heading(w[2] & 3), Moving: w[3] != 0, Recharge: int(w[4])}
	return err
}

func flag(b bool) int32 {
	if b {
		return 1
	}
	return 0
}

// Tick is the time step.
const Tick = time.Second / 60

// Rules is what the referee and the players share.
type Rules = match.Rules[Craft, Command, Thing]

// Rules returns the level's. Ships fly on until told otherwise, so coasting is the better guess.
func (l *Level) Rules() Rules {
	return Rules{Zone: Zone, Step: l.Step, SnapDistance: 3 * Tile, Horizon: 500 * time.Millisecond}
}

// Step returns a craft one tick later.
func (l *Level) Step(c Craft, command Command) Craft {
	c.Recharge = max(c.Recharge-1, 0)
	switch {
	case command >= Up && command <= Left:
		c.Heading, c.Moving = Heading(command-Up), true
	case command == Stop:
		c.Moving = false
	case command == Reverse:
		c.Heading, c.Moving = (c.Heading+2)%4, true
	case command == Warp && c.Recharge == 0:
		// It passes through barriers, and falls short rather than end in one.
		for length := warpLength; length > 0 && c.Recharge == 0; length -= Tile / 10 {
			if to := c.Pos.Add(c.Heading.Unit().Mul(length)); l.free(to) {
				c.Pos, c.Recharge = to, warpRecharge
			}
		}
	}
	if c.Moving {
		length := l.clearance(c.Pos, c.Heading, Radius, speed)
		c.Pos, c.Moving = c.Pos.Add(c.Heading.Unit().Mul(length)), length == speed
	}
	return c
}

// free reports whether a ship fits somewhere.
func (l *Level) free(at image.Point) bool {
	hull := image.Rectangle{at, at}.Inset(-Radius)
	for _, b := range l.Barriers {
		if hull.Min.X < b.Max.X && b.Min.X < hull.Max.X && hull.Min.Y < b.Max.Y && b.Min.Y < hull.Max.Y {
			return false
		}
	}
	return hull.In(image.Rectangle{Max: l.Size})
}

// relative returns how far a point lies ahead of another, and how far to its right.
func relative(from image.Point, h Heading, to image.Point) (ahead, aside int) {
	way, unit := to.Sub(from), h.Unit()
	return way.X*unit.X + way.Y*unit.Y, way.Y*unit.X - way.X*unit.Y
}

// clearance returns how far, up to a limit, something of that radius can go.
func (l *Level) clearance(from image.Point, h Heading, radius, limit int) int {
	near, _ := relative(from, h, image.Point{})
	far, _ := relative(from, h, l.Size)
	limit = min(limit, max(near, far)-radius)
	for _, b := range l.Barriers {
		ahead1, aside1 := relative(from, h, b.Min)
		ahead2, aside2 := relative(from, h, b.Max)
		if gap := min(ahead1, ahead2) - radius; gap >= 0 && min(aside1, aside2) < radius && max(aside1, aside2) > -radius {
			limit = min(limit, gap)
		}
	}
	return max(limit, 0)
}
