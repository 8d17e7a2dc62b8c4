package links

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/sctp"
)

const (
	// lateBy is how far past the round trip an acknowledgement is late.
	lateBy = sctp.AckDelay + 50*time.Millisecond
	// leastLate is how many links must be late for the node's own line to be the likely cause.
	leastLate = 3
)

// lag times how long control data waits for its acknowledgement, one byte at a time.
type lag struct {
	// end is where in the stream the timed byte lies, and since when it has waited.
	end   int
	since time.Duration
	// last is how long the one before it took.
	last time.Duration
}

func (l *lag) note(now time.Duration, handed, delivered int) {
	switch {
	case delivered == handed:
		*l = lag{end: handed, since: now}
	case delivered >= l.end:
		*l = lag{end: handed, since: now, last: now - l.since}
	}
}

func (l *lag) exceeds(now, limit time.Duration) bool { return max(l.last, now-l.since) > limit }

// isBackedUp reports whether acknowledgements are late on most of the links that await one. That shows a
// filling buffer seconds before the budget's polls do, in which a busy host would overflow it.
func (ls *Links) isBackedUp() bool {
	waiting, late := 0, 0
	for _, p := range ls.pairs.Values() {
		if p.pipe == nil || p.tunnel != nil || p.handed == p.delivered || !p.peer.IsInTouch() {
			continue
		}
		waiting++
		if p.lag.exceeds(ls.st.Now.Local, p.peer.RoundTrip()+lateBy) {
			late++
		}
	}
	return late >= leastLate && late > waiting/2
}
