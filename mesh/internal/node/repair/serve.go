package repair

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	// busyBacklog is the backlog at which an answer waits for the link to drain.
	// So pulls, however many, can't make a queue grow.
	busyBacklog = 64 << 10
	// drainPoll is how often a waiting answer looks at its link again.
	drainPoll = 50 * time.Millisecond
)

func isBusy(p *state.Peer) bool { return p.Backlog >= busyBacklog }

// response is a pull that hasn't been fully answered. A peer has at most one for
// each zone, and one pull to follow it.
type response struct {
	to       peer.ID
	pull     *wire.Pull
	resumeAt string               // the first ID not yet looked at
	began    [wire.Buckets]uint32 // the replica's digests when the answer did
	followUp *wire.Pull
}

func (resp *response) hasBegun() bool { return resp.resumeAt != "" }

// accept queues a pull for the next review.
func (r *Repair) accept(from peer.ID, m *wire.Pull) {
	if r.st.World.Zone(m.Zone).Name == "" {
		r.st.Drop(stats.Malformed)
		return
	}
	r.st.ReviewNow()
	resp, others := r.responseTo(from, m.Zone)
	switch {
	case resp != nil && resp.hasBegun():
		resp.followUp = m // to start again would be to send the same first records for ever
	case resp != nil:
		resp.pull = m
	case others >= signaling.MaxZones:
		r.st.Drop(stats.Flood)
	default:
		r.responses = append(r.responses, &response{to: from, pull: m})
	}
}

// responseTo returns a peer's response for a zone, or nil, and how many others it has.
func (r *Repair) responseTo(id peer.ID, z zone.Index) (found *response, others int) {
	for _, resp := range r.responses {
		switch {
		case resp.to != id:
		case resp.pull.Zone == z:
			found = resp
		default:
			others++
		}
	}
	return found, others
}

func (r *Repair) serve() {
	r.responses = slices.DeleteFunc(r.responses, r.advance)
	for _, resp := range r.responses {
		r.st.WantLink(resp.to) // it may share no zone, and only want this node's cache
	}
}

// advance answers as much as the link takes, and reports whether nothing is left.
func (r *Repair) advance(resp *response) (done bool) {
	if r.mustWait(resp) || !r.sendRecords(resp) {
		r.st.WakeBy(r.st.Now.Local+drainPoll, "repair: answer waits")
		return false
	}
	r.finish(resp)
	next := resp.followUp
	if next == nil {
		return true
	}
	// That pull was made with half the answer to this one missing, which its
	// sender now has. So the answer has only to cover what has changed since.
	next.Digests = resp.began
	*resp = response{to: resp.to, pull: next, began: resp.began}
	r.st.ReviewNow()
	return false
}

func (r *Repair) mustWait(resp *response) bool {
	if isBusy(r.st.Peers.Get(resp.to)) {
		return true
	}
	// A newcomer that answered before its store had would speak for the defaults.
	z := r.st.Open(resp.pull.Zone)
	return z != nil && !z.Synced && z.AwaitsStore(r.st.Now)
}

// sendRecords sends one batch from the buckets that differ, and reports whether
// it was the last.
func (r *Repair) sendRecords(resp *response) (last bool) {
	held := r.st.Held(resp.pull.Zone)
	if held == nil {
		return true
	}
	ours, theirs := held.Digests(r.st.Peers.Get(resp.to)), resp.pull.Digests
	if ours == theirs {
		return true
	}
	if !resp.hasBegun() {
		resp.began = ours
	}
	batch := wire.Batch{Zone: held.Zone}
	for _, rec := range held.From(resp.resumeAt) {
		if b := state.Bucket(rec.ID); ours[b] == theirs[b] {
			continue
		}
		if batch.Full() {
			r.st.Send(resp.to, batch.Take())
			resp.resumeAt = rec.ID
			return false
		}
		batch.Add(rec)
	}
	if !batch.Empty() {
		r.st.Send(resp.to, batch.Take())
	}
	return true
}

// finish ends an answer, and pulls in return if that was asked for.
func (r *Repair) finish(resp *response) {
	pull, to := resp.pull, r.st.Peers.Get(resp.to)
	end := &wire.Pulled{Zone: pull.Zone, Round: pull.Round}
	z := r.st.Open(pull.Zone)
	if z != nil {
		end.Hosting, end.Root = z.Writing(), z.OwnRoot
	}
	end.Partial = slices.ContainsFunc(r.st.Cache, func(cached *state.Replica) bool {
		return cached.Zone == pull.Zone && !cached.LeftFirm
	})
	r.st.Send(resp.to, end)
	if z != nil && pull.Mutual && z.Replica.Digests(to) != pull.Digests {
		r.pull(to, z, wire.Pull{})
	}
}
