package backoff

import (
	"math"
	"testing"
	"time"
)

func TestWaitsDoubleUpToTheCapAndAreJitteredDownToHalf(t *testing.T) {
	p := Policy{First: time.Second, Last: 5 * time.Second}
	for earlier, limit := range map[int]time.Duration{0: time.Second, 1: 2 * time.Second, 2: 4 * time.Second, 3: p.Last, math.MaxInt: p.Last} {
		if least, most := p.Wait(earlier, 0), p.Wait(earlier, 1); least != limit/2 || most != limit {
			t.Errorf("after %d earlier failures it waits from %v to %v; the limit should be %v", earlier, least, most, limit)
		}
	}
}
