// Package clock keeps room time: the signaler's Unix time, run on the local
// monotonic clock and slewed by measurements. It may step forward, never back.
// The machine's own wall clock plays no part.
package clock

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
)

const (
	// The first few measurements on a connection come quickly. Later ones
	// double as the connection's keepalive.
	quickCount    = 3
	quickInterval = 250 * time.Millisecond
	interval      = 15 * time.Second
	// patience is how long an unanswered measurement takes to condemn the connection.
	patience = 10 * time.Second
	// doubtful is that when the network has probably changed.
	doubtful = 1500 * time.Millisecond

	// stepOver is how far behind room time must be to step and not slew.
	stepOver = 250 * time.Millisecond
	// A slew changes the clock's speed by 1 part in this many, or by more when
	// it is over a second ahead. Receivers of motion follow either unharmed.
	gentleSlew, urgentSlew = 100, 25
	// drift is the error, as 1 part in this many, that a measurement is assumed
	// to gather as it ages.
	drift = 2000
	kept  = 8
)

// Port is what a Clock needs of its node.
type Port interface {
	// AskTime sends the signaler a measurement that carries sent.
	AskTime(sent time.Duration)
	// Reconnect gives up on the connection to the signaler.
	Reconnect()
}

type measurement struct {
	at, offset, doubt time.Duration
}

func (m measurement) doubtAt(now time.Duration) time.Duration { return m.doubt + (now-m.at)/drift }

// Clock is one node's room time.
type Clock struct {
	wire.Alarm
	port Port

	// Room time is local time plus an offset, which has been moving from
	// start towards target ever since a local time.
	start, target, since time.Duration
	recent               []measurement

	connected bool
	quick     int
	nextAsk   time.Duration
	giveUp    time.Duration
}

// New returns a clock that reads as local time until it is first measured.
func New(port Port) *Clock { return &Clock{port: port} }

// Room returns the room time at a local time.
func (c *Clock) Room(now time.Duration) time.Duration {
	gap, slew := c.target-c.start, (now-c.since)/gentleSlew
	if gap < -time.Second {
		slew = (now - c.since) / urgentSlew
	}
	return now + c.start + min(max(gap, -slew), slew)
}

// Connected starts measuring on a new connection.
func (c *Clock) Connected(now time.Duration) {
	c.connected, c.quick, c.nextAsk, c.giveUp = true, quickCount, now, wire.Never
}

// Disconnected stops measuring. Room time runs on.
func (c *Clock) Disconnected() { c.connected = false }

// Woke forgets the measurements, since local time may have stood still.
func (c *Clock) Woke(now time.Duration) {
	c.recent = c.recent[:0]
	if c.connected {
		c.Connected(now)
		// The connection has probably not survived. Find out before a takeover stops waiting.
		c.giveUp = now + 2*time.Second
	}
}

// Doubt tests the connection at once. One whose address has changed gives no
// error, and links can't be mended until there is another.
func (c *Clock) Doubt(now time.Duration) {
	c.nextAsk, c.giveUp = now, min(c.giveUp, now+doubtful)
	c.WakeBy(now)
}

// Measured takes the signaler's time, read between the local times sent and now.
func (c *Clock) Measured(sent, now, signaler time.Duration) {
	if sent < 0 || sent > now {
		return
	}
	c.giveUp = wire.Never
	m := measurement{at: now, doubt: (now - sent) / 2}
	m.offset = signaler + m.doubt - now
	// Whatever contradicts the newest measurement is from before a clock was set.
	c.recent = slices.DeleteFunc(c.recent, func(old measurement) bool {
		return (old.offset - m.offset).Abs() > old.doubtAt(now)+m.doubt
	})
	c.recent = append(c.recent[max(len(c.recent)+1-kept, 0):], m)
	best := slices.MinFunc(c.recent, func(a, b measurement) int {
		return int(a.doubtAt(now)/time.Microsecond - b.doubtAt(now)/time.Microsecond)
	})

	c.start, c.target, c.since = c.Room(now)-now, best.offset, now
	if c.target-c.start > stepOver {
		// A step can't be taken back, so a doubtful measurement isn't followed all the way.
		c.start = max(c.start, c.target-max(best.doubt-stepOver, 0))
	}
}

// Review sends the measurement that is due.
func (c *Clock) Review(now time.Duration) {
	if !c.connected {
		return
	}
	if now >= c.nextAsk {
		c.port.AskTime(now)
		c.giveUp = min(c.giveUp, now+patience)
		if c.nextAsk = now + interval; c.quick > 1 {
			c.quick, c.nextAsk = c.quick-1, now+quickInterval
		}
	}
	c.WakeBy(c.nextAsk)
	if c.Reached(now, c.giveUp) {
		c.connected = false
		c.port.Reconnect()
	}
}
