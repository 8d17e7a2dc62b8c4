package repair

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/quota"
	"github.com/zonemesh/zonemesh/mesh/internal/sctp"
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
	// pacedBatch is the size of one message of an answer that keeps to the budget, as
	// [entity.Record.Size] counts. The first goes at once, so a small answer never waits.
	pacedBatch = 16 << 10
	// bulkBurst is how far such answers may run ahead of the budget, in bytes.
	bulkBurst = 8 << 10
)

func isBusy(p *state.Peer) bool { return p.Backlog >= busyBacklog }

// response is a pull that hasn't been fully answered. A peer has at most one for
// each zone, and one pull to follow it.
type response struct {
	to               peer.ID
	pull             *wire.Pull
	hasBegun, isDone bool
	unsent           []string             // IDs, bucket by bucket, so that half an answer already saves half of the next
	began            [wire.Buckets]uint32 // the replica's digests when the answer did
	// unsentCopy is the parts of the ledger, which go first, and copied its version.
	unsentCopy []*wire.Copy
	copied     ledger.Version
	servedAt   time.Duration
	followUp   *wire.Pull
}

func (resp *response) hasMore() bool { return len(resp.unsent)+len(resp.unsentCopy) > 0 }

// accept queues a pull for the next review.
func (r *Repair) accept(from peer.ID, m *wire.Pull) {
	if r.st.World.Zone(m.Zone).Name == "" || r.st.IsPrivate(m.Zone) {
		r.st.Drop(stats.Malformed)
		return
	}
	r.st.ReviewNow()
	resp, others := r.responseTo(from, m.Zone)
	switch {
	case resp != nil && resp.hasBegun:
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
	// They take turns at the budget.
	slices.SortStableFunc(r.responses, func(a, b *response) int { return cmp.Compare(a.servedAt, b.servedAt) })
	for _, resp := range r.responses {
		resp.isDone = r.advance(resp)
	}
	r.responses = slices.DeleteFunc(r.responses, func(resp *response) bool { return resp.isDone })
	for _, resp := range r.responses {
		r.st.WantLink(resp.to) // it may share no zone, and only want this node's cache
	}
}

// advance answers as much as the link takes, and reports whether nothing is left.
func (r *Repair) advance(resp *response) (done bool) {
	if !resp.hasBegun && !r.mustWait(resp) {
		r.begin(resp)
		if r.mustDefer(resp) {
			r.st.Send(resp.to, &wire.Pulled{Zone: resp.pull.Zone, Round: resp.pull.Round, Deferred: true})
			return true
		}
		r.sendBatch(resp)
	}
	for resp.hasMore() && !r.mustWait(resp) && r.isWithinBudget(resp) {
		r.sendBatch(resp)
	}
	if !resp.hasBegun || resp.hasMore() {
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
	next.Digests, next.Ledger = resp.began, resp.copied
	*resp = response{to: resp.to, pull: next}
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

// begin lists the records of the buckets that differ.
func (r *Repair) begin(resp *response) {
	resp.hasBegun = true
	held := r.st.Held(resp.pull.Zone)
	if held == nil {
		return
	}
	resp.copied = held.LedgerVersion()
	if resp.copied.Compare(resp.pull.Ledger) > 0 {
		resp.unsentCopy = wire.CopyOf(held.Zone, held.Ledger.Confirmed, resp.pull.Ledger).Parts(pacedBatch)
	}
	ours, theirs := held.Digests(r.st.Peers.Get(resp.to)), resp.pull.Digests
	resp.began = ours
	if ours == theirs || r.addsNothing(resp.pull) {
		return
	}
	var buckets [wire.Buckets][]string
	for _, rec := range held.Records() {
		if b := state.Bucket(rec.ID); ours[b] != theirs[b] && !held.IsInLedger(rec) {
			buckets[b] = append(buckets[b], rec.ID)
		}
	}
	resp.unsent = slices.Concat(buckets[:]...)
}

// addsNothing reports whether all that this node holds reaches the puller from their host.
// In a busy zone their digests differ all the same, by the commits that are on their way.
func (r *Repair) addsNothing(pull *wire.Pull) bool {
	z := r.st.Zones.Get(pull.Zone)
	return z != nil && !pull.FedBy.IsZero() && z.InStepWith == pull.FedBy && z.Host == pull.FedBy
}

// isPaced reports whether an answer keeps to the budget. A host's can't wait, and
// a peer of the first release would give up after 5 s.
func (r *Repair) isPaced(resp *response) bool {
	to := r.st.Peers.Get(resp.to)
	return to.TakesPatches() && !to.ClaimsToHost(resp.pull.Zone)
}

func (r *Repair) bulkRate() quota.Rate {
	return quota.Rate{PerSecond: r.st.Upload.LeftForBulk(), Burst: bulkBurst}
}

func (r *Repair) isWithinBudget(resp *response) bool {
	return !r.isPaced(resp) || r.bulk.Available(r.bulkRate(), r.st.Now.Local) > 0
}

// mustDefer keeps a node to one download at a time. Each newcomer that has the zone
// then serves the next, so those who hold it double with every turn.
func (r *Repair) mustDefer(resp *response) bool {
	isOtherDownload := func(other *response) bool { return other != resp && !other.isDone && len(other.unsent) > 0 }
	if !resp.pull.MayDefer || len(resp.unsent) == 0 || !slices.ContainsFunc(r.responses, isOtherDownload) {
		return false
	}
	_, rest := r.nextBatch(resp)
	return len(rest) > 0
}

// nextBatch returns the records of an answer's next message, and the IDs that are left.
func (r *Repair) nextBatch(resp *response) (records []*entity.Record, rest []string) {
	held := r.st.Held(resp.pull.Zone)
	if held == nil {
		return nil, nil
	}
	room := wire.BatchBytes
	if r.isPaced(resp) {
		room = pacedBatch
	}
	for rest = resp.unsent; len(rest) > 0 && room > 0; rest = rest[1:] {
		if rec := held.Get(rest[0]); rec != nil {
			records = append(records, rec)
			room -= rec.Size() + r.st.SealOverhead(held.Zone)
		}
	}
	return records, rest
}

func (r *Repair) sendBatch(resp *response) {
	if len(resp.unsentCopy) > 0 {
		r.sendPart(resp, resp.unsentCopy[0])
		resp.unsentCopy = resp.unsentCopy[1:]
		return
	}
	var records []*entity.Record
	records, resp.unsent = r.nextBatch(resp)
	if len(records) > 0 {
		seals := r.st.SealsFor(r.st.Peers.Get(resp.to), r.st.Held(resp.pull.Zone), records)
		r.sendPart(resp, &wire.Records{Zone: resp.pull.Zone, Records: records, Seals: seals})
	}
}

func (r *Repair) sendPart(resp *response, m wire.Message) {
	resp.servedAt = r.st.Now.Local
	size := r.st.SendBulk(r.st.Peers.Get(resp.to), m)
	if r.isPaced(resp) {
		_, cost := sctp.Cost(size)
		r.bulk.Spend(r.bulkRate(), r.st.Now.Local, cost)
	}
}

// finish ends an answer, and pulls in return if that was asked for.
func (r *Repair) finish(resp *response) {
	pull, to := resp.pull, r.st.Peers.Get(resp.to)
	end := &wire.Pulled{Zone: pull.Zone, Round: pull.Round}
	z := r.st.Open(pull.Zone)
	if z != nil {
		end.Hosting, end.Root = z.Writing(), z.OwnRoot
		r.st.Post(state.AnswerEnding{To: to, Zone: z})
	}
	end.Partial = slices.ContainsFunc(r.st.Cache, func(cached *state.Replica) bool {
		return cached.Zone == pull.Zone && !cached.LeftFirm
	})
	r.st.Send(resp.to, end)
	// A newcomer picks its own sources.
	isNewcomer := z != nil && !z.Synced && r.st.Zones.Get(z.Index) == z
	if z == nil || !pull.Mutual || isNewcomer {
		return
	}
	if z.Replica.Digests(to) != pull.Digests || z.Replica.LedgerVersion().Compare(pull.Ledger) < 0 {
		r.pull(to, z, wire.Pull{})
	}
}
