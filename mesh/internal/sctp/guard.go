package sctp

import "time"

// Guard decides which of a link's motion messages go behind a guard byte.
//
// pion gives up on an unretransmitted message as it sends it. Should the
// acknowledgement of an earlier one come back while this one is in flight, pion
// tells the receiver to skip it, which draws another acknowledgement, and so on
// for as long as anything is in flight (pion/sctp issue 505). A reliable byte
// just ahead of the message can't be skipped, and so stops all that.
//
// The zero value has sent nothing.
type Guard struct {
	last time.Duration
	// alone says that the receiver is probably holding back the last message's
	// acknowledgement, to cover the next one too.
	alone   bool
	chances uint8
}

// guardMargin allows for jitter.
const guardMargin = 30 * time.Millisecond

// Overlaps reports whether messages that are sent gap apart on a link with that
// round trip are always in flight, and so must all be guarded.
func Overlaps(gap, rtt time.Duration) bool { return gap < rtt+guardMargin }

// Next reports whether a message that is sent now needs the guard.
func (g *Guard) Next(now, rtt time.Duration) bool {
	gap := now - g.last
	soon, needed := gap < AckDelay-5*time.Millisecond, Overlaps(gap, rtt)
	if !soon && Overlaps(gap, rtt+AckDelay) {
		// A held acknowledgement would come back now. Once that has caused a
		// skip, the receiver pairs messages the other way round and it happens
		// every time; so now and then, guard even if none is expected.
		g.chances++
		needed = needed || g.alone || g.chances%4 == 0
	}
	g.last, g.alone = now, !g.alone || !soon
	return needed
}
