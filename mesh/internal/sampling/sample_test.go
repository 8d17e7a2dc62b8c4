package sampling_test

import (
	"bytes"
	"errors"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/motion"
)

const (
	ms    = time.Millisecond
	today = 1_800_000_000 * time.Second
)

func vectors(limit float64) *rapid.Generator[motion.Vec] {
	return rapid.Custom(func(t *rapid.T) motion.Vec {
		axis := rapid.Float64Range(-limit, limit)
		return motion.Vec{X: axis.Draw(t, "x"), Y: axis.Draw(t, "y"), Z: axis.Draw(t, "z")}
	})
}

func TestASampleSurvivesTheWireToItsPrecision(t *testing.T) {
	samples := rapid.Custom(func(t *rapid.T) sampling.Sample {
		return sampling.Sample{
			State: motion.State{
				Pos: vectors(motion.MaxCoordinate).Draw(t, "pos"), Vel: vectors(motion.MaxSpeed).Draw(t, "vel"),
				Yaw: rapid.Float64Range(-100, 100).Draw(t, "yaw"), Pitch: rapid.Float64Range(-math.Pi/2, math.Pi/2).Draw(t, "pitch"),
				Pose: rapid.Byte().Draw(t, "pose"),
			},
			Entity: rapid.Bool().Draw(t, "entity"), Pace: sampling.Pace(rapid.ByteMax(7).Draw(t, "pace")), Teleports: rapid.ByteMax(3).Draw(t, "teleports"),
			Zone: rapid.Uint16().Draw(t, "zone"), Seq: rapid.Uint16().Draw(t, "seq"), Tag: rapid.Uint16().Draw(t, "tag"),
			Time: today + time.Duration(rapid.IntRange(-8_000_000, 8_000_000).Draw(t, "time"))*ms,
		}
	})
	for seed := range 500 {
		sent := samples.Example(seed)
		b, err := sent.Append(nil)
		var got sampling.Sample
		if err = errors.Join(err, got.Decode(b, today)); err != nil || len(b) != sampling.SampleSize {
			t.Fatalf("%+v: %d bytes, %v", sent, len(b), err)
		}
		if got.Pos.Dist(sent.Pos) > 0.0087 || got.Vel.Dist(sent.Vel) > 0.0087 ||
			math.Abs(math.Remainder(got.Yaw-sent.Yaw, 2*math.Pi)) > 0.00005 || math.Abs(got.Pitch-sent.Pitch) > 0.0062 {
			t.Fatalf("sent %+v, got %+v", sent, got)
		}
		got.Pos, got.Vel, got.Yaw, got.Pitch = sent.Pos, sent.Vel, sent.Yaw, sent.Pitch
		if got != sent {
			t.Fatalf("sent %+v, got %+v", sent, got)
		}
	}
}

func TestAnInvalidStateAppendsNothing(t *testing.T) {
	for _, s := range []motion.State{
		{Pos: motion.Vec{Y: math.NaN()}}, {Pos: motion.Vec{X: -motion.MaxCoordinate - 1}}, {Vel: motion.Vec{Z: motion.MaxSpeed + 1}},
		{Vel: motion.Vec{X: math.Inf(1)}}, {Yaw: math.NaN()}, {Pitch: math.NaN()}, {Pitch: -1.6},
	} {
		if b, err := (&sampling.Sample{State: s}).Append([]byte{7}); !errors.Is(err, motion.ErrInvalid) || len(b) != 1 {
			t.Errorf("%+v: %x, %v", s, b, err)
		}
	}
}

func TestTheCodecDoesNotAllocate(t *testing.T) {
	s, buffer := sampling.Sample{State: motion.State{Yaw: 9}, Time: today}, make([]byte, 0, sampling.SampleSize)
	if n := testing.AllocsPerRun(100, func() {
		b, _ := s.Append(buffer)
		_ = s.Decode(b, today)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkSampleRoundTrip(b *testing.B) {
	s, buffer := sampling.Sample{State: motion.State{Pos: motion.Vec{X: 1, Y: 2}, Yaw: 1}, Time: today}, make([]byte, 0, sampling.SampleSize)
	b.ReportAllocs()
	for b.Loop() {
		encoded, _ := s.Append(buffer)
		_ = s.Decode(encoded, today)
	}
}

// FuzzSample also plays what it decodes, since a track must stay finite on any input.
func FuzzSample(f *testing.F) {
	f.Add(bytes.Repeat([]byte{0x20}, 96))
	f.Add(append([]byte{0x5f}, bytes.Repeat([]byte{0x80, 0, 0, 0}, 24)...))
	f.Fuzz(func(t *testing.T, b []byte) {
		var track sampling.Track
		policy := sampling.Policy{Relaxed: true}
		for now := time.Hour; len(b) >= sampling.SampleSize; b, now = b[sampling.SampleSize:], now+time.Duration(b[3])*10*ms {
			var s, again sampling.Sample
			if s.Decode(b, today) != nil {
				continue
			}
			encoded, err := s.Append(nil)
			if err = errors.Join(err, again.Decode(encoded, today)); err != nil || again != s {
				t.Fatalf("%+v came back as %+v: %v", s, again, err)
			}
			track.Add(now, &s, &policy, 100*ms)
			if shown, _ := track.Show(now); !shown.Pos.Finite() || !shown.Vel.Finite() || math.IsNaN(shown.Yaw) {
				t.Fatalf("shows %+v", shown)
			}
		}
	})
}
