// Package bubble runs tests in virtual time, on one processor.
package bubble

import (
	"runtime"
	"testing"
	"testing/synctest"
)

// Test is synctest.Test on one processor, where what happens at one instant of virtual time
// depends less on the machine's load. The number of processors is global, so the test must not be parallel.
//
// On more, the race detector can crash. Go 1.26 gives all the timers of a bubble one race
// context, and a goroutine that receives from a timer that is already due fires it on its own thread.
// Two that do so at once corrupt the context: see https://go.dev/issue/78156. The detector
// still finds races on one processor, since it goes by what is synchronized and not by what overlaps.
func Test(t *testing.T, test func(*testing.T)) {
	t.Helper()
	processors := runtime.GOMAXPROCS(1)
	defer runtime.GOMAXPROCS(processors)
	synctest.Test(t, test) //nolint:forbidigo // This is the one call.
}
