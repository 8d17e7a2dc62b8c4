package sim

import (
	"bytes"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/links"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sctp"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// drainLimit is how long a closing link waits for its last acknowledgement, as in package rtc.
const drainLimit = time.Second

// end is one side of a link.
type end struct {
	id          state.Link
	owner       *Peer
	other       *end
	route       *route // towards the other
	description string
	open        bool
	closeBy     time.Duration // zero until the node has closed it
	gone        bool
	pathless    bool          // nothing passes until an ICE restart has found a path
	pathAt      time.Duration // when it opened, or last found a path

	next, expected uint64            // numbers of control messages, out and in
	early          map[uint64][]byte // those that overtook a lost one
	unacknowledged int

	guard    sctp.Guard
	recovery sctp.Recovery
	acks     sctp.Acks
	// answeredAt is when the last acknowledgement of this end's packets set out, and delay how long
	// that and its packet took beyond the path's latency, smoothed.
	answeredAt, delay time.Duration
	// ackQueueing and ackPassed are the fate of the last one.
	ackQueueing    time.Duration
	ackPassed      bool
	sent, received stats.Traffic
}

func (e *end) alive() bool { return !e.gone && !e.owner.crashed }

func (e *end) hasPath() bool { return !e.pathless && !e.other.pathless }

func (e *end) countSent(packets, size int) {
	t := stats.Traffic{Wire: uint64(size), Datagrams: uint64(packets)}
	e.sent, e.owner.sent = e.sent.Add(t), e.owner.sent.Add(t)
}

func (e *end) countReceived(packets, size int) {
	t := stats.Traffic{Wire: uint64(size), Datagrams: uint64(packets)}
	e.received, e.owner.received = e.received.Add(t), e.owner.received.Add(t)
}

// transmit counts packets as sent, and returns their fate.
func (e *end) transmit(packets, size int) ([2]time.Duration, int) {
	e.countSent(packets, size)
	if !e.hasPath() {
		return [2]time.Duration{}, 0
	}
	return e.owner.sim.fate(e.owner, e.other.owner, size)
}

// arrive counts a packet of data as received, and acknowledges it: one
// acknowledgement covers two packets if they come close enough together. It
// returns how long that queues on its way back, and false if a full buffer drops it.
func (e *end) arrive(size int, travel time.Duration) (time.Duration, bool) {
	e.countReceived(1, size)
	if e.acks.Next(e.owner.sim.now) {
		e.ackQueueing, e.ackPassed = e.sendBare(sctp.AckCost)
	}
	if e.ackPassed {
		sender := e.other
		sender.answeredAt = e.owner.sim.now
		sender.delay += (max(travel-e.owner.sim.latency(sender.owner, e.owner), 0) + e.ackQueueing - sender.delay) / 4
	}
	return e.ackQueueing, e.ackPassed
}

// sendBare sends a packet that holds no message, and returns how long it queues,
// and false if a full buffer drops it.
func (e *end) sendBare(size int) (time.Duration, bool) {
	e.countSent(1, size)
	e.other.countReceived(1, size)
	return e.owner.sim.queueing(e.owner, e.other.owner, e.route, size)
}

// skipGap sends what a message costs beyond the usual while an earlier one is missing.
func (e *end) skipGap() {
	e.sendBare(sctp.SkipCost)
	e.other.sendBare(sctp.AckCost)
	e.other.acks = sctp.Acks{} // the message's own isn't held back for the next
}

func (e *end) listening() bool { return e.open && e.alive() && !e.owner.asleep }

func isNotice(chunk []byte) bool {
	m, _ := wire.Decode(chunk) // if it is bad, it is none
	_, is := m.(*wire.Notice)
	return is
}

func (e *end) tamper(c Channel, message []byte) []byte {
	if c == Control && e.other.owner.IgnoresNotices && isNotice(message) {
		return nil
	}
	message = bytes.Clone(message)
	if tamper := e.owner.sim.Tamper; tamper != nil {
		return tamper(e.owner, e.other.owner, c, message)
	}
	return message
}

// SendMotion sends a datagram, once.
func (p *Peer) SendMotion(id state.Link, datagram []byte, rtt time.Duration) bool {
	defer p.resumeStopwatch(p.pauseStopwatch())
	p.recordSent(datagram)
	e := p.ends[id]
	if p.holding {
		p.held.bytes = append(p.held.bytes, datagram...)
		p.held.sends = append(p.held.sends, heldSend{id, len(datagram), rtt})
	} else if datagram = e.tamper(Motion, datagram); datagram != nil {
		e.sendMotion(datagram, rtt)
	}
	return true
}

// held is what a peer has asked of the simulator while it is holding.
type held struct {
	bytes []byte
	sends []heldSend
	wake  time.Duration
}

type heldSend struct {
	link state.Link
	size int
	rtt  time.Duration
}

// Hold puts off the simulator's work for a peer's datagrams and timer, until it
// is called with false at the same instant. In between, what the session itself
// costs can be measured.
func (p *Peer) Hold(on bool) {
	p.holding = on
	if on {
		p.held = held{slices.Grow(p.held.bytes[:0], 1<<16), slices.Grow(p.held.sends[:0], 1<<10), state.Never}
		return
	}
	rest := p.held.bytes
	for _, send := range p.held.sends {
		p.SendMotion(send.link, rest[:send.size], send.rtt)
		rest = rest[send.size:]
	}
	p.WakeAt(p.held.wake)
}

func (e *end) sendMotion(datagram []byte, rtt time.Duration) {
	s, to := e.owner.sim, e.other
	packets, size := sctp.Cost(len(datagram))
	if e.guard.Next(s.now, rtt) {
		size += sctp.GuardCost
	}
	delays, copies := e.transmit(packets, size)
	isRecovering := e.recovery.Next(s.now, rtt)
	if copies == 0 {
		e.recovery.Lost()
	}
	for _, delay := range delays[:copies] {
		s.After(delay, func() {
			if to.listening() && len(to.owner.backlog) < socketBuffer {
				if isRecovering && e.alive() {
					e.skipGap()
				}
				to.arrive(size, delay)
				to.note(datagram)
				to.owner.deliver(func(n *node.Node) { n.ReceiveMotion(to.id, datagram) })
			}
		})
	}
}

// note tells the trace, and any tap, of a message that has arrived.
func (e *end) note(message []byte) {
	e.owner.sim.record(e.owner, message)
	if e.owner.Tap != nil {
		e.owner.Tap(e.other.owner.ID, message)
	}
}

// Close drains a link, then tells the other end in one packet that may be lost.
func (p *Peer) Close(id state.Link) {
	e := p.ends[id]
	delete(p.ends, id)
	delete(p.sim.offers, e.description)
	e.closeBy = p.sim.now + drainLimit
	e.drain()
}

func (e *end) drain() {
	s, to := e.owner.sim, e.other
	if e.alive() && e.unacknowledged > 0 && s.now < e.closeBy {
		s.After(50*time.Millisecond, e.drain)
		return
	}
	notify := e.open && e.alive()
	e.gone = true
	if !notify {
		return
	}
	if delays, copies := e.transmit(1, sctp.AckCost); copies > 0 {
		s.After(delays[0], func() {
			if to.listening() {
				to.owner.deliver(func(n *node.Node) { n.Lost(to.id, links.ErrClosed) })
			}
		})
	}
}

// Inject sends any bytes on p's open link to another peer, as a program other
// than zonemesh might. It reports whether there is such a link.
func (p *Peer) Inject(to *Peer, c Channel, message []byte) bool {
	for _, e := range p.ends {
		if e.open && e.other.owner == to {
			if c == Control {
				e.sendControl(message)
			} else {
				e.sendMotion(message, 0)
			}
			return true
		}
	}
	return false
}
