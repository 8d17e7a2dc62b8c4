// Package bubble runs tests in virtual time, in a way that the race detector survives.
package bubble

import (
	"runtime"
	"testing"
	"testing/synctest"
)

// Test is synctest.Test, on one processor if the race detector is on.
// The number of processors is global, so the test must not be parallel.
//
// Go 1.26 gives all the timers of a bubble one race context. A goroutine that
// receives from a timer that is already due fires the timer on its own thread.
// Two that do so at once corrupt the context, and the detector crashes: see
// https://go.dev/issue/78156. The detector still finds races on one processor,
// since it goes by what is synchronized and not by what overlaps.
func Test(t *testing.T, test func(*testing.T)) {
	t.Helper()
	if hasRaceDetector {
		processors := runtime.GOMAXPROCS(1)
		defer runtime.GOMAXPROCS(processors)
	}
	synctest.Test(t, test) //nolint:forbidigo // This is the one call.
}
