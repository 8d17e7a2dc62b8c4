package bubble_test

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/internal/bubble"
)

// In a plain synctest bubble this crashes the race detector.
func TestManyGoroutinesMayReceiveFromDueTimersAtOnce(t *testing.T) {
	const goroutines, timers = 8, 20_000
	processors := runtime.GOMAXPROCS(0)
	var fired atomic.Int64
	bubble.Test(t, func(*testing.T) {
		var group sync.WaitGroup
		for range goroutines {
			group.Go(func() {
				for range timers {
					<-time.After(0)
					fired.Add(1)
				}
			})
		}
		group.Wait()
	})
	if fired.Load() != goroutines*timers {
		t.Errorf("%d timers fired, want %d", fired.Load(), goroutines*timers)
	}
	if after := runtime.GOMAXPROCS(0); after != processors {
		t.Errorf("there were %d processors before the test, and there are %d after it", processors, after)
	}
}
