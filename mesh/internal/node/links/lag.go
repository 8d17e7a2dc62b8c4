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
	// leastFlooded is how many must be for random loss to be an unlikely one.
	leastFlooded = 6
	// floodPoll is how often the node looks whether a flood is over, since acknowledgements don't wake it.
	floodPoll = 100 * time.Millisecond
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

// lateness counts the links that await an acknowledgement, and those on which it is late. That shows a
// filling buffer seconds before the budget's polls do, in which a busy host would overflow it.
type lateness struct{ waiting, late int }

func (l lateness) isBackedUp() bool { return l.late >= leastLate && l.late > l.waiting/2 }

func (l lateness) isFlooded() bool { return l.late >= leastFlooded && l.late > l.waiting*3/4 }

func (ls *Links) lateness() (l lateness) {
	for _, p := range ls.pairs.Values() {
		if p.pipe == nil || p.tunnel != nil || p.handed == p.delivered || !p.peer.IsInTouch() {
			continue
		}
		l.waiting++
		if p.lag.exceeds(ls.st.Now.Local, p.peer.RoundTrip()+lateBy) {
			l.late++
		}
	}
	return l
}
