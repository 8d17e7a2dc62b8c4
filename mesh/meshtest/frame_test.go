package meshtest

import (
	"fmt"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/motion"
)

// crowdedFrames puts a viewer among 32 players who turn all the time, and lets
// around measure each of the viewer's frames. The simulator's own work is
// held back until afterwards.
func crowdedFrames(t testing.TB, around func(frame func())) *story {
	t.Helper()
	s := newStory(t, openField(10))
	circle := func(session *mesh.Session, phase float64) {
		sin, cos := math.Sincos(s.Elapsed().Seconds() + phase)
		_ = session.Move(motion.State{Pos: motion.Vec{X: 4 * sin, Y: -4 * cos}, Vel: motion.Vec{X: 4 * cos, Y: 4 * sin}})
		session.Update()
	}
	for i := range 32 {
		_, err := s.Join(mesh.Config{Name: fmt.Sprint(i), World: s.world}, func(session *mesh.Session) { circle(session, float64(i)) })
		must(t, err)
	}
	var viewer *Peer
	var shown int
	frame := func() {
		circle(viewer.Session, 0)
		shown = 0
		for p := range viewer.Players() {
			if p.Pos.Len() > 3 {
				shown++
			}
		}
	}
	warm := false
	viewer, err := s.Join(mesh.Config{World: s.world}, func(*mesh.Session) {
		if !warm {
			frame()
			return
		}
		viewer.machine.Hold(true)
		around(frame)
		viewer.machine.Hold(false)
		if shown != 32 {
			t.Fatalf("%d players are shown", shown)
		}
	})
	must(t, err)
	s.settle()
	s.Run(3 * time.Second)
	warm = true
	return s
}

func TestAFrameWithThirtyTwoPlayersAllocatesNothing(t *testing.T) {
	longRun(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // as testing.AllocsPerRun does
	var before, after runtime.MemStats
	frames, allocating := 0, 0
	s := crowdedFrames(t, func(frame func()) {
		runtime.ReadMemStats(&before)
		frame()
		runtime.ReadMemStats(&after)
		frames++
		if after.Mallocs != before.Mallocs {
			allocating++
		}
	})
	// The runtime's own allocations can land in a frame, but not in many.
	s.Run(5 * time.Second)
	if frames < 299 || allocating > 2 {
		t.Errorf("%d of %d frames allocated", allocating, frames)
	}
}

func BenchmarkFrameWithThirtyTwoPlayers(b *testing.B) {
	var took time.Duration
	frames := 0
	s := crowdedFrames(b, func(frame func()) {
		began := time.Now()
		frame()
		took, frames = took+time.Since(began), frames+1
	})
	for b.Loop() {
		s.Run(time.Second / 60)
	}
	b.ReportMetric(float64(took)/float64(frames), "ns/op")
	b.ReportMetric(100*float64(took)/float64(frames)/float64(time.Second/60), "%-of-frame")
}
