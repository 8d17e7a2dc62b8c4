package links

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/quota"
	"github.com/zonemesh/zonemesh/mesh/internal/sctp"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// Each link's limits. A sender keeps well inside what a receiver tolerates,
// even when the whole backlog of an outage or a pause arrives at once. Every
// message counts for its length plus an overhead, which caps small ones too.
var (
	controlOut = quota.Rate{PerSecond: 512 << 10, Burst: 128 << 10, Overhead: 512}
	controlIn  = quota.Rate{PerSecond: 768 << 10, Burst: 8 << 20, Overhead: 512}
	motionOut  = quota.Rate{PerSecond: 128 << 10, Burst: 32 << 10, Overhead: 128}
	motionIn   = quota.Rate{PerSecond: 192 << 10, Burst: 128 << 10, Overhead: 128}
)

const (
	// window is the most control data that the driver holds unacknowledged.
	window = 128 << 10
	// thinWindow is that on a line that is full, where more would only wait in the router.
	thinWindow = 16 << 10
	// maxQueue is the most that waits behind the window before the link is replaced.
	maxQueue = 8 << 20
	// stallTimeout is how long the control channel may make no progress. It is longer
	// than a peer may be silent, so it catches only a link that is half alive.
	stallTimeout = 12 * time.Second
	// poll is how often a full window is looked at.
	poll = 20 * time.Millisecond
)

// pipe is the traffic of an open link.
type pipe struct {
	peer     *state.Peer
	openedAt time.Duration

	queue  [][]byte // control chunks not yet given to the driver
	queued int
	game   gameQueue
	joiner wire.Joiner

	handed, delivered int // control bytes given to the driver, and acknowledged
	progressAt        time.Duration
	lag               lag
	// The last message of the game's, and the last records, end so many bytes in.
	messagesEnd, recordsEnd int
	// taken counts the chunks that came out of a tunnel, and once a direct link
	// has resumed, those of them that it has yet to repeat.
	taken   uint64
	resumed bool

	// These follow the driver, to know what it spends.
	acks       sctp.Acks
	guard      sctp.Guard
	datagramAt time.Duration

	controlOut, controlIn, motionOut, motionIn quota.Meter
	sent, controlReceived                      stats.Traffic
}

func (p *pipe) allReceived() stats.Traffic { return p.controlReceived.Add(p.peer.DatagramPayload) }

func (p *pipe) setQueue(queue [][]byte, bytes int) {
	p.queue, p.queued = queue, bytes
	p.peer.Backlog = bytes
}

// begin gives a pair its pipe, and its place in the peer table.
func (ls *Links) begin(p *pair) {
	p.pipe = &pipe{peer: state.NewPeer(p.info), openedAt: ls.st.Now.Local}
	p.peer.Direct = p.stage == open
	p.peer.AdmittedAt = p.admittedAt
	p.searches = 0
	ls.opened++
	ls.st.Peers.Set(p.info.ID, p.peer)
	ls.st.Post(state.LinkOpened{Peer: p.peer})
	ls.st.ReviewNow()
}

// of returns a peer's pair, or nil if that link has closed since.
func (ls *Links) of(peer *state.Peer) *pair {
	if p := ls.pairs.Get(peer.ID); p != nil && p.pipe != nil && p.peer == peer {
		return p
	}
	return nil
}

// send queues an encoded control message. The pair may be nil.
func (ls *Links) send(p *pair, message []byte) { ls.sendFor(useOf(message), p, message) }

func useOf(message []byte) state.Use {
	switch {
	case wire.IsGame(message):
		return state.ForGame
	case wire.IsRecords(message):
		return state.ForChanges
	case wire.IsCarried(message):
		return state.ForCarried
	}
	return state.ForControl
}

func (ls *Links) sendFor(use state.Use, p *pair, message []byte) {
	if p == nil {
		return
	}
	if use == state.ForGame {
		ls.sendGame(p, message)
		return
	}
	if p.queued > maxQueue {
		// Review closes the link; doing so here would pull it from under the caller.
		p.peer.Backlog = p.queued
		ls.st.Drop(stats.Full)
		return
	}
	countControl(&p.sent, message)
	chunks := wire.Split(message)
	for len(chunks) > 1 && p.game.isMidMessage {
		ls.admitGame(p) // a receiver joins one message at a time
	}
	for _, chunk := range chunks {
		p.setQueue(append(p.queue, chunk), p.queued+len(chunk))
		ls.charge(p, use, len(chunk))
	}
	if wire.IsRecords(message) {
		p.recordsEnd = p.handed + p.queued
	}
	if p.queued > maxQueue {
		ls.st.ReviewNow()
		return
	}
	ls.pump(p)
}

// charge counts a message against the budget. A tunnel's is counted on its carrier's link.
func (ls *Links) charge(p *pair, use state.Use, size int) {
	if p.tunnel == nil {
		_, cost := sctp.Cost(size)
		ls.st.Upload.Spent[use] += cost
	}
}

// chargeAcks counts what acknowledging a message that has arrived takes.
func (ls *Links) chargeAcks(p *pair, use state.Use, size int) {
	packets, _ := sctp.Cost(size)
	for range packets {
		if p.acks.Next(ls.st.Now.Local) {
			ls.st.Upload.Spent[use] += sctp.AckCost
		}
	}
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

// flush pumps a link, or replaces it if it has overflowed or stalled.
func (ls *Links) flush(p *pair) {
	if t := p.tunnel; t != nil && t.ackAt != 0 && ls.st.Reached(t.ackAt, "links: acknowledge in a tunnel") {
		ls.wrapChunk(p, nil)
	}
	if len(p.queue)+len(p.game.chunks) == 0 && p.handed == p.delivered {
		return
	}
	if p.queued > maxQueue || !ls.pump(p) {
		ls.close(p, state.Broken)
	}
}

// pump gives the driver what the limits allow, and reports whether the control
// channel is still making progress.
func (ls *Links) pump(p *pair) bool {
	ls.noteProgress(p)
	for {
		if ls.mayAdmitGame(p) {
			ls.admitGame(p)
		}
		if len(p.queue) == 0 || !ls.mayHand(p, len(p.queue[0])) {
			break
		}
		chunk := p.queue[0]
		ls.hand(p, chunk)
		p.handed += len(chunk)
		p.queue[0] = nil
		p.setQueue(p.queue[1:], p.queued-len(chunk))
	}
	if p.handed > p.delivered && ls.st.Reached(p.progressAt+stallTimeout, "links: control channel stalled") {
		ls.st.ReviewNow()
		return false
	}
	return true
}

func (ls *Links) noteProgress(p *pair) {
	delivered := p.handed - ls.unacknowledged(p)
	if delivered > p.delivered || delivered == p.handed {
		p.delivered = delivered
		p.progressAt = ls.st.Now.Local
	}
	p.lag.note(ls.st.Now.Local, p.handed, p.delivered)
}

func (ls *Links) unacknowledged(p *pair) int {
	if p.tunnel != nil {
		return p.tunnel.flying
	}
	return ls.driver.Unacknowledged(p.link)
}

// limitsOf returns the window and the rate of a link's control channel.
func (ls *Links) limitsOf(p *pair) (int, quota.Rate) {
	switch {
	case p.tunnel != nil:
		return tunnelWindow, tunnelOut
	case ls.st.Upload.IsLineLimited:
		return thinWindow, controlOut
	}
	return window, controlOut
}

// mayHand reports whether a chunk fits the window and the rate, and if so counts it.
func (ls *Links) mayHand(p *pair, size int) bool {
	now := ls.st.Now.Local
	limit, rate := ls.limitsOf(p)
	if p.handed-p.delivered+size > limit {
		ls.st.WakeBy(now+poll, "links: window full")
		return false
	}
	if !p.controlOut.Take(rate, now, size) {
		ls.st.WakeBy(max(p.controlOut.Free(rate, size), now+poll), "links: rate limit")
		return false
	}
	return true
}

func (ls *Links) hand(p *pair, chunk []byte) {
	if p.tunnel != nil {
		ls.wrapChunk(p, chunk)
	} else {
		ls.driver.SendControl(p.link, chunk)
	}
}

// sendDatagram drops what can't go at once, since a stale sample is worth nothing.
// One that is dropped here doesn't use up its number, and so doesn't pass for loss.
func (ls *Links) sendDatagram(d *state.SendDatagram) {
	p := ls.of(d.To)
	switch {
	case p == nil:
	case d.Payload.Game > 0 && !ls.fitsLine(len(d.Frames)):
		ls.st.Drop(stats.Backpressure)
	case !ls.emit(p, d.Frames, d.Payload, p.peer.RoundTrip()):
		ls.st.Drop(stats.Backpressure)
	case d.Numbered:
		p.peer.NextSeq = d.Seq + 1
	}
}

func (ls *Links) emit(p *pair, datagram []byte, payload stats.Traffic, rtt time.Duration) (sent bool) {
	rate := motionOut
	if payload.Game+payload.Carried > 0 {
		rate.Burst /= 2 // neither can crowd out the link's own samples and beats
	}
	switch {
	case !p.motionOut.Take(rate, ls.st.Now.Local, len(datagram)):
	case p.tunnel != nil:
		sent = ls.wrapDatagram(p, datagram, rtt)
	default:
		sent = ls.driver.SendMotion(p.link, datagram, rtt)
		if sent {
			ls.chargeDatagram(p, len(datagram), payload, rtt)
		}
	}
	if sent {
		p.sent = p.sent.Add(payload)
	}
	return sent
}

func (ls *Links) chargeDatagram(p *pair, size int, payload stats.Traffic, rtt time.Duration) {
	use := state.ForMotion
	if payload.Game > 0 {
		use = state.ForGame
	} else if payload.Carried > 0 {
		use = state.ForCarried
	}
	if p.guard.Next(ls.st.Now.Local, rtt) {
		size += sctp.GuardCost
	}
	ls.charge(p, use, size)
	ls.st.Upload.Spent[use] += int(sctp.RecoveryCost(p.peer.LossOut, ls.st.Now.Local-p.datagramAt, rtt))
	p.datagramAt = ls.st.Now.Local
}
