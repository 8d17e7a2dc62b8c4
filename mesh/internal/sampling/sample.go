package sampling

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/zonemesh/zonemesh/motion"
)

// SampleSize is the length of every encoded sample.
const SampleSize = 32

// The top three bits of a sample's first byte: its version and type.
const (
	kindPlayer = 1
	kindEntity = 2
)

const (
	yawSteps   = 1 << 16 / (2 * math.Pi)
	pitchSteps = math.MaxInt8 / (math.Pi / 2)
	timeBits   = 24
)

// ErrNotSample is returned for bytes that are too few or of another kind.
var ErrNotSample = errors.New("not a motion sample")

// Sample is one state on the wire. It decodes without any other.
//
//	offset  size  field (big-endian)
//	     0     1  kind (3 bits), Pace (3), Teleports (2)
//	     1     2  Zone
//	     3     2  Seq
//	     5     3  Time: milliseconds, modulo 2^24
//	     8    12  Pos: 3 x int32 cm
//	    20     6  Vel: 3 x int16 cm/s
//	    26     2  Yaw: int16, a full turn in 65,536 steps
//	    28     1  Pitch: int8, a quarter turn in 127 steps
//	    29     1  Pose
//	    30     2  Tag
type Sample struct {
	motion.State
	// Entity tells a moving entity's sample from a player's.
	Entity bool
	// Pace says how often the sender's ceiling was halved for this receiver.
	Pace Pace
	// Teleports counts the subject's teleports, modulo 4. A count, unlike a
	// flag, survives the loss of the sample that first carried it.
	Teleports uint8
	// Zone is the index of the zone that the subject is in.
	Zone uint16
	// Seq numbers the messages of one link. It wraps.
	Seq uint16
	// Time is the room time at which State held.
	Time time.Duration
	// Tag is a player's replica digest, or names the entity.
	Tag uint16
	// Parent is the entity, or the [Avatar], in whose frame State is. It travels ahead of the 32 bytes.
	Parent string
}

// Append appends the sample's 32 bytes to b. A state that fails
// [motion.State.Validate] appends nothing and returns that error.
func (s *Sample) Append(b []byte) ([]byte, error) {
	if err := s.Validate(); err != nil {
		return b, err
	}
	kind := byte(kindPlayer)
	if s.Entity {
		kind = kindEntity
	}
	be, ms := binary.BigEndian, s.Time.Milliseconds()
	b = append(b, kind<<5|byte(s.Pace&7)<<2|s.Teleports&3)
	b = be.AppendUint16(b, s.Zone)
	b = be.AppendUint16(b, s.Seq)
	b = append(b, byte(ms>>16), byte(ms>>8), byte(ms))
	for _, m := range [...]float64{s.Pos.X, s.Pos.Y, s.Pos.Z} {
		b = be.AppendUint32(b, uint32(round(m*100)))
	}
	for _, m := range [...]float64{s.Vel.X, s.Vel.Y, s.Vel.Z} {
		b = be.AppendUint16(b, uint16(round(m*100)))
	}
	b = be.AppendUint16(b, uint16(round(turn(0, s.Yaw)*yawSteps)))
	b = append(b, byte(round(s.Pitch*pitchSteps)), s.Pose)
	return be.AppendUint16(b, s.Tag), nil
}

// Decode reads the first 32 bytes of b. Of the times that the 24 bits could
// mean, 4.7 hours apart, it takes the one nearest to now. Whatever it accepts
// passes [motion.State.Validate].
func (s *Sample) Decode(b []byte, now time.Duration) error {
	if len(b) < SampleSize || (b[0]>>5 != kindPlayer && b[0]>>5 != kindEntity) {
		return ErrNotSample
	}
	be := binary.BigEndian
	pos := func(at int) float64 { return float64(max(int32(be.Uint32(b[at:])), -math.MaxInt32)) / 100 }
	vel := func(at int) float64 { return float64(max(int16(be.Uint16(b[at:])), -math.MaxInt16)) / 100 }
	nowMS := now.Milliseconds()
	ahead := int32((be.Uint32(b[4:])-uint32(nowMS))<<(32-timeBits)) >> (32 - timeBits)
	*s = Sample{
		State: motion.State{
			Pos:   motion.Vec{X: pos(8), Y: pos(12), Z: pos(16)},
			Vel:   motion.Vec{X: vel(20), Y: vel(22), Z: vel(24)},
			Yaw:   float64(int16(be.Uint16(b[26:]))) / yawSteps,
			Pitch: float64(max(int8(b[28]), -math.MaxInt8)) / pitchSteps,
			Pose:  b[29],
		},
		Entity:    b[0]>>5 == kindEntity,
		Pace:      Pace(b[0] >> 2 & 7),
		Teleports: b[0] & 3,
		Zone:      be.Uint16(b[1:]),
		Seq:       be.Uint16(b[3:]),
		Time:      time.Duration(nowMS+int64(ahead)) * time.Millisecond,
		Tag:       be.Uint16(b[30:]),
	}
	return nil
}

func round(f float64) int64 { return int64(math.Round(f)) }
