package inputs

import (
	"cmp"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// An input that was applied can still be rolled back, when a history without it
// wins. Its sender then sends it again, to run on the record that won. Receipts
// make that safe: if the input is part of that record after all, it doesn't run.

const (
	// replayLife is how long after it was first sent an input may still be applied.
	// The outputs that it fires then have InputLife to arrive, so they too find the
	// receipts of their first run.
	replayLife = entity.ReceiptLife - entity.InputLife
	// maxApplied limits the inputs that are kept for a replay. The oldest go first.
	maxApplied = 4096
)

// keepForReplay remembers one of the game's inputs that has been applied.
func (in *Inputs) keepForReplay(r *request, host peer.ID) {
	r.appliedBy, r.appliedAt = host, in.st.Now.Local
	if in.isHeldProvisionally(r) {
		in.atRiskAt = in.st.Now.Local
	}
	for len(in.applied) > 0 && (len(in.applied) == maxApplied || in.isTooOldToReplay(in.applied[0])) {
		in.applied[0] = nil
		in.applied = in.applied[1:]
	}
	in.applied = append(in.applied, r)
}

// isHeldProvisionally goes by the stamp of an input's entity, since a host in doubt
// writes provisionally before it says that its zone is.
func (in *Inputs) isHeldProvisionally(r *request) bool {
	z := in.st.Zones.Get(r.Zone)
	if z == nil {
		return false
	}
	record := z.Replica.Get(r.Entity)
	return record != nil && stamps.IsProvisional(record.Stamp)
}

func (in *Inputs) isTooOldToReplay(r *request) bool { return in.st.Now.Local >= r.replayUntil }

// replayMissing queues again the inputs that a record which has just won is without.
func (in *Inputs) replayMissing(winner *entity.Record) {
	in.replay(func(r *request) bool {
		return r.Entity == winner.ID && winner.Recall(entity.InputFrom(in.st.Self.ID, r.ID.Seq)) == entity.Unseen
	})
}

func (in *Inputs) noteRisk() {
	isProvisional := func(z *state.Zone) bool { return !in.st.IsFirm(z) }
	if slices.ContainsFunc(in.st.Zones.Values(), isProvisional) {
		in.atRiskAt = in.st.Now.Local
	}
}

// replayProvisional has a new host offered what an earlier one applied provisionally. To wait for
// the rollback would be too late: by then a newer input may have run, and shut these out.
func (in *Inputs) replayProvisional(q *queue) {
	if q.host.IsZero() {
		return
	}
	in.replay(func(r *request) bool {
		return r.Zone == q.zone && r.appliedBy != q.host && r.appliedAt <= in.atRiskAt
	})
}

// isKnownToHost reports whether a replay is part of a record that its host has written, and so needn't be sent.
// After a takeover that is most of them. On a thin line they would hold up the few that matter, and new inputs.
func (in *Inputs) isKnownToHost(q *queue, r *request) bool {
	z := in.st.Zones.Get(q.zone)
	if !r.isReplay || z == nil {
		return false
	}
	record := z.Replica.Get(r.Entity)
	if record == nil || record.Stamp.Writer != q.host {
		return false
	}
	memory := record.Recall(in.idOf(r))
	return memory == entity.Applied || memory == entity.Forgotten
}

// replay queues again those of the applied inputs that are wanted, and not too old.
func (in *Inputs) replay(isWanted func(*request) bool) {
	in.applied = slices.DeleteFunc(in.applied, func(r *request) bool {
		if in.isTooOldToReplay(r) || !isWanted(r) {
			return false
		}
		r.isReplay = true
		r.deadline = r.replayUntil
		in.queueFor(r.Zone).insertInOrder(r)
		return true
	})
}

// insertInOrder puts a request ahead of the later inputs that haven't been sent,
// since a record takes none behind its sender's newest.
func (q *queue) insertInOrder(r *request) {
	at := q.sent
	for at < len(q.requests) && q.requests[at].ID.Seq < r.ID.Seq {
		at++
	}
	q.requests = slices.Insert(q.requests, at, r)
}

func (q *queue) hasReplays() bool {
	return slices.ContainsFunc(q.requests, func(r *request) bool { return r.isReplay })
}

// restoreOrder moves replays ahead of the later inputs that an ended run had taken.
func (q *queue) restoreOrder() {
	if q.hasReplays() {
		slices.SortStableFunc(q.requests, func(a, b *request) int { return cmp.Compare(a.ID.Seq, b.ID.Seq) })
	}
}

// awaitsRollback reports whether the node should stay in a zone, wherever its player
// is, to see whether the inputs that were applied there while it was provisional last.
func (in *Inputs) awaitsRollback(q *queue) bool {
	z := in.st.Zones.Get(q.zone)
	if z == nil || in.st.IsFirm(z) {
		return false
	}
	return !in.st.Reached(q.replayUntil, "inputs: stop waiting for a rollback")
}
