package state

import (
	"math"
	"time"
)

// Never is the deadline of what isn't waited for.
const Never = time.Duration(math.MaxInt64)

// Time is one instant on both of a node's clocks.
type Time struct {
	// Local is monotonic, and counts from an arbitrary start. Deadlines use it.
	Local time.Duration
	// Room counts from the Unix epoch. Everything on the wire uses it.
	Room time.Duration
}

// Timer names what a deadline is for, so that a log can say why a node woke.
type Timer string

// Alarm is the earliest of some deadlines. That of the zero Alarm has long passed.
type Alarm struct {
	At    time.Duration // local time
	Timer Timer
}

// Clear forgets the deadline.
func (a *Alarm) Clear() { *a = Alarm{At: Never} }

// WakeBy brings the deadline forward to at, if that is sooner.
func (a *Alarm) WakeBy(at time.Duration, timer Timer) {
	if at < a.At {
		*a = Alarm{At: at, Timer: timer}
	}
}

// WakeBy asks for a review no later than a local time.
func (s *State) WakeBy(at time.Duration, timer Timer) { s.Alarm.WakeBy(at, timer) }

// ReviewNow asks for a review before this turn ends, because something that the
// parts go by has changed.
func (s *State) ReviewNow() { s.WakeBy(s.Now.Local, "state changed") }

// Reached reports whether local time has come to at. If it hasn't, there will be
// a review by then.
func (s *State) Reached(at time.Duration, timer Timer) bool {
	if s.Now.Local >= at {
		return true
	}
	s.WakeBy(at, timer)
	return false
}
