package bench

import (
	"runtime"
	"runtime/debug"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
)

// recording is a player whose session can be run again by itself.
type recording struct {
	*player
	*meshtest.Replay
}

// record must come before the simulation next runs.
func record(p *player) recording { return recording{player: p, Replay: p.machine.Record()} }

// loneCost is the mean of some nodes, each as on a machine of its own.
type loneCost struct {
	// processor is microseconds a second, without garbage collection.
	processor float64
	// allocated is all the bytes since joining, and so bounds both what is kept and what is collected.
	allocated float64
}

// costAlone replays each player, and times it between two times of the simulation.
func costAlone(recordings []recording, from, to time.Duration) (loneCost, error) {
	// A collection would walk the whole simulation, which the recordings keep alive.
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var sum time.Duration
	before := allocatedBytes()
	for _, r := range recordings {
		took, err := r.replay(from, to)
		if err != nil {
			return loneCost{}, err
		}
		sum += took
	}
	n := float64(len(recordings))
	return loneCost{
		processor: float64(sum.Microseconds()) / n / (to - from).Seconds(),
		allocated: float64(allocatedBytes()-before) / n,
	}, nil
}

func allocatedBytes() uint64 {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return memory.TotalAlloc
}

func (r recording) replay(from, to time.Duration) (took time.Duration, err error) {
	again := mover{path: r.path, began: r.began}
	frame := func(s *mesh.Session) {
		again.Session = s
		again.frame(time.Time{})
	}
	if err := r.RunUntil(from, frame); err != nil {
		return 0, err
	}
	took = timeWork(func() { err = r.RunUntil(to, frame) })
	return took, err
}
