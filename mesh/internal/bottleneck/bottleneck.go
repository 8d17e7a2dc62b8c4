// Package bottleneck models a line of limited speed with a drop-tail buffer, as
// a home router has. The simulator and the conditioner of real sockets share it.
package bottleneck

import (
	"cmp"
	"time"
)

// DefaultBuffer stands in for a buffer of zero.
const DefaultBuffer = 250 * time.Millisecond

// Queue is one direction of a line. The zero value is empty.
type Queue struct {
	// emptyAt is when the last packet in it will have left.
	emptyAt time.Duration
}

// Pass puts a packet of size bytes on the line, and returns how long it takes to
// get through. It reports false for a packet that would wait longer than the
// buffer lasts, which is dropped. A speed of zero is no limit.
func (q *Queue) Pass(now time.Duration, size, bitsPerSecond int, buffer time.Duration) (time.Duration, bool) {
	if bitsPerSecond == 0 {
		return 0, true
	}
	wait := max(q.emptyAt-now, 0)
	if wait > cmp.Or(buffer, DefaultBuffer) {
		return 0, false
	}
	sending := time.Duration(size) * 8 * time.Second / time.Duration(bitsPerSecond)
	q.emptyAt = now + wait + sending
	return wait + sending, true
}
