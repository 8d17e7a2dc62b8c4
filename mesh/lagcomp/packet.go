package lagcomp

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// Both are unreliable. A claim that had to wait for a retransmission would be
// too old, so it is sent in a few frames running instead.
const shotTopic, claimTopic = "~shot", "~claim"

// header is a claim, or with no target a shot, in big-endian order. The ID of
// a target that is an entity follows it. The shooter is whoever it came from.
type header struct {
	// Zone is an index, so that a session can have a fight in each of several.
	Zone              uint16
	Weapon            uint8
	Fired             int64 // ms
	Origin, Direction motion.Vec
	Distance          float64
	Point             motion.Vec
	Player            peer.ID
}

func (f *Fight) encode(c Claim) []byte {
	h := header{
		Zone:      f.zoneIndex,
		Weapon:    uint8(c.Weapon),
		Fired:     c.Fired.UnixMilli(),
		Origin:    c.Origin,
		Direction: c.Direction,
		Distance:  c.Distance,
		Point:     c.Point,
		Player:    c.Target.Player,
	}
	data, _ := binary.Append(nil, binary.BigEndian, h) // its size is fixed
	return append(data, c.Target.Entity...)
}

func (f *Fight) isForAnotherZone(data []byte) bool {
	return len(data) >= 2 && binary.BigEndian.Uint16(data) != f.zoneIndex
}

// decode returns a claim that has only its shooter, unless it is sound.
func (f *Fight) decode(from peer.ID, data []byte) (c Claim, isSound bool) {
	unsound := Claim{Shot: Shot{Shooter: from}}
	var h header
	n, err := binary.Decode(data, binary.BigEndian, &h)
	if err != nil || int(h.Weapon) >= len(f.rules.Weapons) {
		return unsound, false
	}
	c = Claim{
		Shot:     Shot{Shooter: from, Weapon: int(h.Weapon), Fired: time.UnixMilli(h.Fired), Origin: h.Origin, Direction: h.Direction},
		Target:   Target{Player: h.Player, Entity: string(data[n:])},
		Distance: h.Distance,
		Point:    h.Point,
	}
	isAimed := c.Origin.Finite() && c.Point.Finite() && math.Abs(c.Direction.Len()-1) < 1e-6
	isInRange := c.Distance >= 0 && c.Distance <= f.rules.Weapons[c.Weapon].Range
	hasOneTarget := c.Target.Entity == "" || c.Target.Player.IsZero() && peer.CheckName(c.Target.Entity) == nil
	if !isAimed || !isInRange || !hasOneTarget || c.Target.Player == from {
		return unsound, false
	}
	return c, true
}
