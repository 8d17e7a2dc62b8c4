package sim

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/sctp"
)

// This file is a link's reliable channel, which behaves as pion's does with the
// settings of package rtc.

// usualTimeout is the longest that a loss goes unnoticed while acknowledgements come back
// promptly, since those of the samples show it too.
const usualTimeout = 500 * time.Millisecond

// timeout returns how long a packet waits for its acknowledgement before it is sent again.
func (e *end) timeout() time.Duration {
	latency := e.owner.sim.latency(e.owner, e.other.owner)
	usual := min(3*latency+sctp.AckDelay, usualTimeout)
	return min(max(usual, 2*latency+2*e.delay), sctp.MaxTimeout)
}

// chunk is a control message on its way.
type chunk struct {
	from   *end
	number uint64
	data   []byte
	// missing counts its packets that haven't arrived.
	missing int
}

// packet is one of a chunk's.
type packet struct {
	*chunk
	size    int
	arrived bool
	// acknowledgedAt is when the sender learns that it has, or Never.
	acknowledgedAt time.Duration
	// sentAt is when it last left, and backoff how long it then waits unless the peer is heard from.
	sentAt, backoff time.Duration
}

// SendControl sends a chunk until it gets through. So loss costs delay, for
// that chunk and for all behind it, and each retransmission costs its bytes.
func (p *Peer) SendControl(id state.Link, data []byte) {
	defer p.resumeStopwatch(p.pauseStopwatch())
	p.recordSent(data)
	e := p.ends[id]
	data = e.tamper(Control, data)
	if data != nil {
		e.sendControl(data)
	}
}

func (e *end) sendControl(data []byte) {
	packets, size := sctp.Cost(len(data))
	c := &chunk{from: e, number: e.next, data: data, missing: packets}
	e.next++
	e.unacknowledged += len(data)
	for range packets {
		(&packet{chunk: c, size: size / packets, acknowledgedAt: state.Never}).transmit()
	}
}

// transmit sends the packet, and again after each timeout until it is
// acknowledged. A copy that is merely late, in a full buffer, is repeated too:
// the sender can't tell.
func (p *packet) transmit() {
	e := p.from
	s := e.owner.sim
	if !e.alive() || s.now >= p.acknowledgedAt {
		return
	}
	timeout := e.timeout()
	if e.answeredAt > p.sentAt {
		p.backoff = 0
	}
	if s.now < p.sentAt+p.backoff {
		s.After(min(timeout, p.sentAt+p.backoff-s.now), p.transmit)
		return
	}
	p.sentAt, p.backoff = s.now, min(max(2*p.backoff, timeout), sctp.MaxTimeout)
	var delays [2]time.Duration
	var copies int
	if !e.owner.paused {
		delays, copies = e.transmit(1, p.size)
	}
	if copies == 0 {
		s.After(timeout, p.transmit)
		return
	}
	if late := delays[0] >= timeout; late {
		s.After(timeout, p.transmit)
		s.After(delays[0], func() { p.land(0, delays[0]) })
		return
	}
	retryAt := s.now + timeout
	s.After(delays[0], func() { p.land(retryAt, delays[0]) })
}

// land delivers a copy of the packet. Unless retryAt is zero, the next copy has
// yet to be scheduled, which spares the usual packet a timer.
func (p *packet) land(retryAt, travel time.Duration) {
	e := p.from
	s, to := e.owner.sim, e.other
	if !to.open && to.alive() && e.alive() {
		s.After(5*time.Millisecond, func() { p.land(retryAt, travel) }) // it has overtaken the end of the handshake
		return
	}
	if to.listening() {
		p.receive(travel)
	}
	if retryAt != 0 && p.acknowledgedAt > max(retryAt, s.now+s.latency(to.owner, e.owner)) {
		s.After(retryAt-s.now, p.transmit)
	}
}

func (p *packet) receive(travel time.Duration) {
	e := p.from
	s, to := e.owner.sim, e.other
	queueing, acknowledged := to.arrive(p.size, travel)
	if acknowledged {
		p.acknowledgedAt = min(p.acknowledgedAt, s.now+queueing+s.latency(to.owner, e.owner))
	}
	if p.arrived {
		return
	}
	p.arrived = true
	p.missing--
	if p.missing == 0 {
		to.receiveControl(p.number, p.data)
		e.awaitAck(len(p.data), queueing)
	}
}

func (e *end) receiveControl(number uint64, data []byte) {
	e.early[number] = data
	for {
		data, arrived := e.early[e.expected]
		if !arrived {
			return
		}
		delete(e.early, e.expected)
		e.expected++
		e.note(data)
		e.owner.deliver(func(n *node.Node) { n.ReceiveControl(e.id, data) })
	}
}

// awaitAck frees a chunk's place in the window once word of its arrival can get back.
func (e *end) awaitAck(size int, queueing time.Duration) {
	s, from := e.owner.sim, e.other.owner
	switch {
	case !e.alive() || !e.other.alive():
	case s.blocked(from, e.owner) || from.paused || !e.hasPath():
		s.After(usualTimeout, func() { e.awaitAck(size, queueing) })
	default:
		s.After(queueing+s.latency(from, e.owner), func() { e.unacknowledged -= size })
	}
}

// Unacknowledged returns the control bytes in flight.
func (p *Peer) Unacknowledged(id state.Link) int {
	bytes := p.ends[id].unacknowledged
	if p.tape != nil {
		p.tape.unacknowledged = append(p.tape.unacknowledged, bytes)
	}
	return bytes
}
