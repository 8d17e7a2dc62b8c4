package bench

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/motion"
)

func TestAReplayMustSendWhatWasRecorded(t *testing.T) {
	f, random := newField(internet(0.02), grid(2, 2, 40)), rand.New(rand.NewPCG(1, 1))
	var recordings []recording
	for range 6 {
		recordings = append(recordings, record(f.add(roaming(motion.Vec{X: 40, Y: 40}, 70, random))))
	}
	f.run(t.Context(), 10*time.Second, nil)
	if cost, err := costAlone(recordings[1:], time.Second, f.Elapsed()); err != nil || cost.allocated == 0 {
		t.Errorf("the replays cost %+v, and ended with %v", cost, err)
	}

	recordings[0].path = still(motion.Vec{X: 40, Y: 40})
	if _, err := costAlone(recordings[:1], time.Second, f.Elapsed()); err == nil {
		t.Error("a player who stood still passed for the one who had roamed")
	}
}
