package links

import (
	"errors"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// Each link's limits. A sender keeps well inside what a receiver tolerates,
// even when the whole backlog of an outage or a pause arrives at once. Every
// message counts for its length plus an overhead, which caps small ones too.
var (
	controlOut = wire.Quota{PerSecond: 512 << 10, Burst: 128 << 10, Overhead: 512}
	controlIn  = wire.Quota{PerSecond: 768 << 10, Burst: 8 << 20, Overhead: 512}
	motionOut  = wire.Quota{PerSecond: 128 << 10, Burst: 32 << 10, Overhead: 128}
	motionIn   = wire.Quota{PerSecond: 192 << 10, Burst: 128 << 10, Overhead: 128}
)

const (
	// window is the most control data that the driver holds unacknowledged.
	window = 128 << 10
	// MaxQueue is the most that waits behind the window before the link is replaced.
	MaxQueue = 8 << 20
	// stall is how long the control channel may make no progress. It is longer
	// than a peer may be silent, so it catches only a link that is half alive.
	stall = 12 * time.Second
	// poll is how often a full window is looked at.
	poll = 20 * time.Millisecond
)

// pipe is the traffic of an open link.
type pipe struct {
	openedAt time.Duration

	queue  [][]byte // control chunks not yet given to the driver
	queued int
	joiner wire.Joiner

	handed, delivered int // control bytes given to the driver, and acknowledged
	progressAt        time.Duration
	// taken counts the chunks that came out of a tunnel, and once a direct link
	// has resumed, those of them that it has yet to repeat.
	taken   uint64
	resumed bool

	controlOut, controlIn, motionOut, motionIn wire.Meter
	sent, received                             stats.Traffic
}

// begin gives a pair its pipe. The caller then tells the port.
func (ls *Links) begin(p *pair) {
	p.pipe, p.searches = &pipe{openedAt: ls.now.Local}, 0
	ls.opened++
}

func (ls *Links) linked(id peer.ID) *pair {
	if p := ls.pairs.Get(id); p != nil && p.pipe != nil {
		return p
	}
	return nil
}

// Backlog returns the control bytes that wait to be sent to a peer.
func (ls *Links) Backlog(id peer.ID) int {
	if p := ls.linked(id); p != nil {
		return p.queued
	}
	return 0
}

// Send queues an encoded control message, which the caller must not change
// afterwards. Without a link to the peer it does nothing.
func (ls *Links) Send(to peer.ID, message []byte) {
	p := ls.linked(to)
	if p == nil {
		return
	}
	if p.queued > MaxQueue {
		// Review closes the link; doing so here would pull it from under the caller.
		ls.port.Drop(stats.Full)
		return
	}
	countControl(&p.sent, message)
	for _, chunk := range wire.Split(message) {
		p.queue, p.queued = append(p.queue, chunk), p.queued+len(chunk)
	}
	if p.queued > MaxQueue {
		ls.WakeBy(ls.now.Local)
		return
	}
	ls.pump(p)
}

func countControl(t *stats.Traffic, message []byte) {
	switch n := uint64(len(message)); {
	case wire.IsGame(message):
		t.Game += n
	case wire.IsCarried(message):
		t.Carried += n
	default:
		t.Control += n
	}
}

// flush pumps a link, or replaces it if it has stalled.
func (ls *Links) flush(p *pair) {
	if t := p.tunnel; t != nil && t.ackAt != 0 && ls.Reached(ls.now.Local, t.ackAt) {
		ls.wrapChunk(p, nil)
	}
	if p.queued <= MaxQueue && p.handed == p.delivered && len(p.queue) == 0 {
		return
	}
	if p.queued > MaxQueue || !ls.pump(p) {
		ls.close(p, Broken)
	}
}

// pump gives the driver what the limits allow, and reports whether the control
// channel is still making progress.
func (ls *Links) pump(p *pair) bool {
	var flying int
	now, window, quota := ls.now.Local, window, controlOut
	if p.tunnel != nil {
		window, quota, flying = tunnelWindow, tunnelOut, p.tunnel.flying
	} else {
		flying = ls.driver.Unacknowledged(p.link)
	}
	if delivered := p.handed - flying; delivered > p.delivered || delivered == p.handed {
		p.delivered, p.progressAt = delivered, now
	}
	for len(p.queue) > 0 {
		chunk := p.queue[0]
		if p.handed-p.delivered+len(chunk) > window {
			ls.WakeBy(now + poll)
			break
		}
		if !p.controlOut.Take(quota, now, len(chunk)) {
			ls.WakeBy(max(p.controlOut.Free(quota, len(chunk)), now+poll))
			break
		}
		ls.hand(p, chunk)
		p.queue[0] = nil
		p.queue, p.queued, p.handed = p.queue[1:], p.queued-len(chunk), p.handed+len(chunk)
	}
	if p.handed == p.delivered {
		return true
	}
	if now-p.progressAt >= stall {
		ls.WakeBy(now)
		return false
	}
	ls.WakeBy(p.progressAt + stall)
	return true
}

func (ls *Links) hand(p *pair, chunk []byte) {
	if p.tunnel != nil {
		ls.wrapChunk(p, chunk)
	} else {
		ls.driver.SendControl(p.link, chunk)
	}
}

// SendDatagram sends frames whose bytes are of the kinds in payload. It reports
// false if they were dropped: a stale sample is worth nothing, so none is queued.
func (ls *Links) SendDatagram(to peer.ID, datagram []byte, payload stats.Traffic, rtt time.Duration) bool {
	p := ls.linked(to)
	if p == nil {
		return false
	}
	sent := ls.emit(p, datagram, payload, rtt)
	if !sent {
		ls.port.Drop(stats.Backpressure)
	}
	return sent
}

func (ls *Links) emit(p *pair, datagram []byte, payload stats.Traffic, rtt time.Duration) (sent bool) {
	q := motionOut
	if payload.Game+payload.Carried > 0 {
		q.Burst /= 2 // neither can crowd out the link's own samples and beats
	}
	switch {
	case !p.motionOut.Take(q, ls.now.Local, len(datagram)):
	case p.tunnel != nil:
		sent = ls.wrapDatagram(p, datagram, rtt)
	default:
		sent = ls.driver.SendMotion(p.link, datagram, rtt)
	}
	if sent {
		p.sent = p.sent.Add(payload)
	}
	return sent
}

// ReceiveControl takes a chunk from an open link. It returns the message that
// the chunk completes, or nil. A flood closes the link, since dropping part of
// a reliable channel would corrupt the rest.
func (ls *Links) ReceiveControl(from peer.ID, chunk []byte) wire.Message {
	p := ls.linked(from)
	if !p.controlIn.Take(controlIn, ls.now.Local, len(chunk)) {
		ls.port.Drop(stats.Flood)
		ls.close(p, Abusive)
		return nil
	}
	if p.tunnel == nil && ls.repeats(p, chunk) {
		return nil
	}
	whole, err := p.joiner.Add(chunk)
	var m wire.Message
	if whole != nil {
		countControl(&p.received, whole)
		m, err = wire.Decode(whole)
	}
	if err != nil {
		ls.port.Drop(Rejection(err))
	}
	return m
}

// AdmitDatagram reports whether a datagram of n bytes from an open link is
// within the limits.
func (ls *Links) AdmitDatagram(from peer.ID, n int) bool {
	switch p := ls.linked(from); {
	case n > wire.MaxDatagram:
		ls.port.Drop(stats.Oversized)
	case !p.motionIn.Take(motionIn, ls.now.Local, n):
		ls.port.Drop(stats.Flood)
	default:
		return true
	}
	return false
}

// CountDatagram adds a decoded datagram to a link's figures.
func (ls *Links) CountDatagram(from peer.ID, payload stats.Traffic) {
	if p := ls.linked(from); p != nil {
		p.received = p.received.Add(payload)
	}
}

// Rejection returns the reason to count an error of package wire under.
func Rejection(err error) stats.Reason {
	switch {
	case errors.Is(err, wire.ErrOversized):
		return stats.Oversized
	case errors.Is(err, wire.ErrUnknown):
		return stats.Unknown
	}
	return stats.Malformed
}
