package inputs

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// queue is the node's unanswered inputs to one zone, in order.
//
// A run is one pass through them, to one host. A host takes a run whole or not at
// all, which is what keeps them in order.
type queue struct {
	zone     zone.Index
	requests []*request
	// The first sent requests have gone to host in this run, which is 0 between runs.
	host    peer.ID
	run     uint32
	sent    int
	retryAt time.Duration
	usedAt  time.Duration
	// replayUntil is that of the latest input that was applied.
	replayUntil time.Duration
	// waitingSince is when waitingFor was first sent a request, or last answered one.
	waitingFor   peer.ID
	waitingSince time.Duration
}

type request struct {
	wire.Input
	source  zone.Index // whose output it is, or zone.None
	isProbe bool
	isClaim bool
	// followAt is when one that has missed its portable may go after it.
	followAt time.Duration
	// isConfirmed says that it is one of the game's, to a Confirmed entity. Such a one is never replayed.
	isConfirmed bool
	// isPending says that the host has it in this run, and that it waits to be confirmed.
	isPending bool
	reply     string
	// isReplay says that it has had its result, and was then rolled back.
	isReplay    bool
	replayUntil time.Duration
	appliedBy   peer.ID
	appliedAt   time.Duration
	// deadline is in local time, which can be trusted even while room time is
	// waiting to be set after a suspend.
	deadline time.Duration
}

func (q *queue) add(r *request) { q.requests = append(q.requests, r) }

func (q *queue) endRun() {
	q.host = peer.ID{}
	q.run = 0
	q.sent = 0
	for _, r := range q.requests {
		r.isPending = false
	}
	q.restoreOrder()
}

// isInRun reports whether an answer belongs to the current run. The queue may be nil.
func (q *queue) isInRun(host peer.ID, run uint32) bool {
	return q != nil && q.host == host && q.run == run
}

// hasWindow reports whether the next request may be sent. A receipt remembers
// only so many inputs behind a sender's newest.
func (q *queue) hasWindow() bool {
	if q.sent >= min(len(q.requests), entity.Window) {
		return false
	}
	next := q.requests[q.sent]
	if next.IsOutput() {
		return true
	}
	oldest := q.requests[slices.IndexFunc(q.requests, func(r *request) bool { return !r.IsOutput() })]
	return next.ID.Seq-oldest.ID.Seq < entity.Window
}

// Review expires requests, and sends the rest to whoever hosts.
func (in *Inputs) Review() {
	if in.st.Closing {
		in.giveUpWhatCantBeDelivered()
	}
	in.noteRisk()
	in.reviewFollowing()
	in.st.HasReplays = in.following.hasReplays()
	for _, q := range in.queues.Values() {
		in.expire(q)
		if len(q.requests) > 0 {
			in.st.HasInputs = true
			in.send(q)
			in.st.HasReplays = in.st.HasReplays || q.hasReplays()
		} else if in.st.Reached(q.usedAt+linger, "inputs: leave a distant zone") && !in.awaitsRollback(q) {
			in.queues.Delete(q.zone)
			in.st.InputZones = in.queues.Keys()
			in.st.ReviewNow()
		}
		in.noteWaiting(q)
	}
}

// noteWaiting shows how long the zone's host has kept this node waiting.
func (in *Inputs) noteWaiting(q *queue) {
	z := in.st.Zones.Get(q.zone)
	if z == nil {
		return
	}
	var since time.Duration
	isWithFormerHost := q.sent > 0 && q.host != z.Host
	if len(q.requests) == 0 || in.isHeld(q) || isWithFormerHost || q.awaitsOnlyLedger() {
		q.waitingFor = peer.ID{}
	} else if q.waitingFor != z.Host {
		q.waitingFor, q.waitingSince = z.Host, in.st.Now.Local
	}
	if !q.waitingFor.IsZero() {
		since = q.waitingSince
	}
	var sentTo peer.ID
	if q.sent > 0 {
		sentTo = q.host
	}
	if since != z.WaitingSince || sentTo != z.SentTo {
		z.WaitingSince, z.SentTo = since, sentTo
		in.st.ReviewNow()
	}
}

// awaitsOnlyLedger reports whether the host has done its part. The rest is up to a majority, or a store.
func (q *queue) awaitsOnlyLedger() bool {
	return q.sent > 0 && !slices.ContainsFunc(q.requests[:q.sent], func(r *request) bool { return !r.isPending })
}

// isHeld reports whether a queue waits for its zone to be firm, with nothing in flight.
func (in *Inputs) isHeld(q *queue) bool { return q.sent == 0 && in.mustHold(q) }

// mustHold reports whether the next request is one of the game's, which has asked
// for those to wait while their zone is provisional.
func (in *Inputs) mustHold(q *queue) bool {
	if !in.st.HoldInputs || q.sent == len(q.requests) || !q.requests[q.sent].isGames() {
		return false
	}
	z := in.st.Zones.Get(q.zone)
	return z != nil && !in.st.IsFirm(z)
}

func (r *request) isGames() bool { return !r.IsOutput() && !r.isProbe }

func (in *Inputs) expire(q *queue) {
	for i := 0; i < len(q.requests); {
		switch r := q.requests[i]; {
		case !in.st.Reached(r.deadline, "inputs: timeout"):
			i++
		case r.isPending:
			in.end(q, i, wire.Unknown, "it wasn't confirmed in time")
		case q == &in.following:
			in.end(q, i, wire.Unknown, "the entity was on its way to another zone, and didn't arrive in time")
		case r.Retry:
			in.end(q, i, wire.Unknown, "the host didn't answer in time")
		case r.isGames() && in.isHeld(q):
			in.end(q, i, wire.Refused, "the zone was provisional, and the input was held until it expired")
		default:
			in.end(q, i, wire.Unknown, "the zone had no host")
		}
	}
}

func (in *Inputs) send(q *queue) {
	if host := in.st.Host(q.zone); host != q.host {
		// While the last host can still be heard, it gets to finish or to say
		// "not host". Otherwise it might yet apply what the next one refuses.
		if q.sent > 0 && in.canHear(q.host) {
			return
		}
		q.endRun()
		q.host = host
		in.replayProvisional(q)
	}
	if q.host.IsZero() || !in.st.Reached(q.retryAt, "inputs: retry") {
		return
	}
	for q.hasWindow() && !in.mustHold(q) {
		if in.isKnownToHost(q, q.requests[q.sent]) {
			in.end(q, q.sent, wire.Applied, "")
		} else {
			in.sendNext(q)
		}
	}
}

func (in *Inputs) canHear(id peer.ID) bool {
	p := in.st.Peers.Get(id)
	return p != nil && !p.Suspected && !in.st.IsBarred(p)
}

func (in *Inputs) sendNext(q *queue) {
	r := q.requests[q.sent]
	m := r.Input
	if q.run == 0 {
		in.lastRun++
		q.run = in.lastRun
		m.First = true
	}
	m.Run = q.run
	m.FirmOnly = in.st.HoldInputs && r.isGames()
	m.Expires = in.st.Now.Room + r.deadline - in.st.Now.Local
	in.st.Send(q.host, &m)
	r.Retry = true // should it be sent again
	q.sent++
}
