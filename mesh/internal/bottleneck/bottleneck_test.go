package bottleneck

import (
	"testing"
	"time"
)

func TestPacketsQueueUntilTheBufferIsFull(t *testing.T) {
	const ms, speed, buffer = time.Millisecond, 80_000, 200 * time.Millisecond // 1,000 bytes take 100 ms
	var q Queue
	for i, step := range []struct {
		at, delay time.Duration
		passes    bool
	}{
		{0, 100 * ms, true},
		{0, 200 * ms, true},
		{0, 300 * ms, true},
		{0, 0, false},
		{100 * ms, 300 * ms, true}, // the dropped one took no place
		{time.Second, 100 * ms, true},
	} {
		delay, passes := q.Pass(step.at, 1000, speed, buffer)
		if delay != step.delay || passes != step.passes {
			t.Errorf("packet %d: %v, %t; want %v, %t", i, delay, passes, step.delay, step.passes)
		}
	}
}
