package bench

import (
	"runtime"
	"runtime/debug"
	"time"

	"github.com/zonemesh/zonemesh/internal/replay"
	"github.com/zonemesh/zonemesh/mesh"
)

// recording is a player whose session can be run again by itself.
type recording struct {
	*player
	tape replay.Tape
}

// record must come before the simulation next runs.
func record(p *player) recording { return recording{player: p, tape: replay.Record(p.machine)} }

// processorAlone replays each player as on a machine of its own. It returns their mean
// processor time between two times of the simulation, in microseconds a second.
func processorAlone(recordings []recording, from, to time.Duration) (float64, error) {
	// A collection would walk the whole simulation, which the tapes keep alive.
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var sum time.Duration
	for _, r := range recordings {
		took, err := r.replay(from, to)
		if err != nil {
			return 0, err
		}
		sum += took
	}
	return float64(sum.Microseconds()) / float64(len(recordings)) / (to - from).Seconds(), nil
}

func (r recording) replay(from, to time.Duration) (time.Duration, error) {
	playback, err := r.tape.Load()
	if err != nil {
		return 0, err
	}
	again := mover{Session: playback.Session().(*mesh.Session), path: r.path, began: r.began}
	frame := func() { again.frame(time.Time{}) }
	playback.PlayUntil(from, frame)
	before := processorTime()
	playback.PlayUntil(to, frame)
	return processorTime() - before, playback.Err()
}
