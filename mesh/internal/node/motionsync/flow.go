package motionsync

import (
	"math"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/internal/sctp"
)

const (
	// Loss is averaged over about this many datagrams. One loss makes a link
	// lossy, and it takes some 35 arrivals in a row to clear it.
	lossWindow          = 32
	lossyFrom, lossyTil = 0.03, 0.01
	// outageRun is the most datagrams in a row that ordinary loss takes in over a second.
	outageRun = 6

	// Reports are rare, but for a few in a row when there is news.
	reportInterval = 5 * time.Second
	urgentReports  = 2

	// tallyDelay is how long the answer to a poll waits for a datagram to ride on.
	tallyDelay = 350 * time.Millisecond
	// tallyLife is how long a tally serves to count loss from.
	tallyLife = 5 * time.Second
	// overtakeWindow is how far behind the newest a datagram may arrive and still count.
	overtakeWindow = 64

	// resync is the silence after which any sequence number is taken, since
	// the sender's may have gone half way round.
	resync = 2 * time.Second
	// backlogTime is how long it takes to read what has queued up in a pause.
	backlogTime = 50 * time.Millisecond
	// timedDatagrams is how many of the latest a report can give a round trip for.
	timedDatagrams = 64
)

// flow is the motion channel of one link.
type flow struct {
	*state.Peer

	// Outwards.
	sees   bool             // the peer is a member of the player's zone
	policy *sampling.Policy // for the player, as of the last flush
	sender sampling.Sender
	audience
	pace          sampling.Pace
	usualDistance float64
	shunning      bool          // as the last datagram said
	shunChanged   bool          // since then
	beatAt        time.Duration // when a digest last left
	lossyOut      bool
	polledAt      time.Duration
	tally         tally // the last

	// Inwards.
	drawing
	profiles  []pendingProfile
	inSight   bool
	sampledAt time.Duration
	started   bool
	lastSeq   uint16
	lastAt    time.Duration
	arrivals  uint64 // bit i is set if datagram lastSeq-i has arrived
	received  uint16
	tallyBy   time.Duration // when a poll must be answered, or zero
	deafUntil time.Duration
	// staleUntil is how long what arrives may have been sent during a pause of this
	// node's, and so doesn't show that the peer still follows it.
	staleUntil time.Duration
	lossIn     float64
	lossyIn    bool
	reportAt   time.Duration
	urgent     int

	sentAt     [timedDatagrams]time.Duration // of the latest datagrams, by number
	lastSentAt time.Duration
}

// tally is how many datagrams a peer had received by the time of one of them.
type tally struct {
	seq, received uint16
	at            time.Duration
}

func newFlow(p *state.Peer, now time.Duration) *flow {
	p.ArrivedAt, p.ConfirmedAt = now, now
	return &flow{Peer: p, beatAt: now, urgent: urgentReports}
}

// woke prepares for the burst of datagrams that queued up during a pause.
func (f *flow) woke(now time.Duration) {
	f.started = false
	f.deafUntil = now + backlogTime
	f.sentAt = [timedDatagrams]time.Duration{}
	f.DigestDiffersAt = 0
}

// order is where a datagram stands among those that have arrived.
type order uint8

const (
	repeated  order = iota // or too old to tell
	overtaken              // by a later one, which may have been about other subjects
	newest
)

// accept takes a datagram's number, and counts those that it skips as lost until they come.
func (f *flow) accept(now time.Duration, seq uint16) order {
	if now < f.deafUntil {
		return repeated
	}
	ahead := int(int16(seq - f.lastSeq))
	if f.started && ahead <= 0 && now-f.lastAt < resync {
		return f.acceptLate(-ahead)
	}
	// An outage isn't counted, since no rate of samples would have bridged it.
	loss := f.lossIn
	if outage := ahead > outageRun && now-f.lastAt > beatInterval; f.started && !outage {
		for range min(max(ahead, 1)-1, lossWindow) {
			loss += (1 - loss) / lossWindow
		}
	}
	f.setLoss(loss - loss/lossWindow)
	if f.started && ahead > 0 {
		f.arrivals = f.arrivals<<ahead | 1
	} else {
		f.arrivals = math.MaxUint64
	}
	f.received++
	f.started, f.lastSeq, f.lastAt = true, seq, now
	return newest
}

func (f *flow) acceptLate(behind int) order {
	if behind >= overtakeWindow || f.arrivals>>behind&1 == 1 {
		return repeated
	}
	f.arrivals |= 1 << behind
	f.received++
	f.setLoss(max(f.lossIn-1.0/lossWindow, 0))
	return overtaken
}

func (f *flow) setLoss(loss float64) {
	isLossy := loss >= lossyFrom || f.lossyIn && loss > lossyTil
	hasTurnedHeavy := loss >= sampling.HeavyLoss && f.lossIn < sampling.HeavyLoss
	if isLossy != f.lossyIn || hasTurnedHeavy {
		f.urgent = urgentReports
	}
	f.lossIn, f.lossyIn = loss, isLossy
}

func (f *flow) owesTally(now time.Duration) bool { return f.tallyBy != 0 && now >= f.tallyBy }

// appendFeedback adds the report, the tally and the poll that are due to a datagram.
func (f *flow) appendFeedback(frames []byte, now time.Duration) []byte {
	if f.started && (f.urgent > 0 || now >= f.reportAt || f.tallyBy != 0) {
		f.urgent, f.reportAt = max(f.urgent-1, 0), now+reportInterval
		frames = wire.AppendReport(frames, wire.Report{Seq: f.lastSeq, Held: now - f.lastAt, Loss: f.lossIn, Lossy: f.lossyIn})
		if f.tallyBy != 0 {
			frames = wire.AppendTally(frames, f.received)
		}
	}
	f.tallyBy = 0
	if f.PollInterval != 0 && now >= f.polledAt+f.PollInterval {
		f.polledAt = now
		frames = wire.AppendPoll(frames)
	}
	return frames
}

// tallied counts what has been lost since the last tally.
func (f *flow) tallied(t tally) {
	sent, received := int(int16(t.seq-f.tally.seq)), int(int16(t.received-f.tally.received))
	if f.tally.at != 0 && t.at < f.tally.at+tallyLife && sent >= 0 && received >= 0 {
		f.Feedback.Sent += sent
		f.Feedback.Lost += sent - received
	}
	f.tally = t
}

// datagramCost returns what one of a size takes on the wire, if it is guarded.
func (f *flow) datagramCost(size int) int {
	if !f.Direct {
		size += wire.TunnelCost
	}
	_, cost := sctp.Cost(size + sctp.GuardCost)
	return cost
}

func (f *flow) reported(now time.Duration, r wire.Report) {
	if now < f.deafUntil {
		return
	}
	f.LossOut, f.lossyOut = r.Loss, r.Lossy
	back := f.NextSeq - r.Seq
	sentAt := f.sentAt[r.Seq%timedDatagrams]
	rtt := now - sentAt - r.Held
	if back == 0 || back > timedDatagrams || sentAt == 0 || rtt < 0 {
		return
	}
	f.Feedback.RTT, f.Feedback.SentAt = rtt, sentAt
	if f.RTT == 0 {
		f.RTT = rtt
	}
	f.RTT += (rtt - f.RTT) / 4
}
