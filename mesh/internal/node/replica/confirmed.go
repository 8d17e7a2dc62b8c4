package replica

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// A Confirmed entity's handlers run like any other's, but what they write becomes an entry of the
// zone's ledger. The sender is told only that its input is pending, and watches the ledger for the rest.

// refuseBefore is how long before it expires a parked input is refused, so that its sender hears in time.
const refuseBefore = time.Second

const ledgerIsFull = "too many changes are waiting to be confirmed"

// refusal is one that waits until an entry has been confirmed.
type refusal struct {
	from    peer.ID
	result  wire.Result
	counter uint64 // the entry's
}

func (j *joined) isConfirmed(id string) bool {
	if j.Replica.Ledger == nil {
		return false
	}
	d, _ := j.Replica.Lookup(id)
	return d != nil && d.Class.Confirmed
}

func (j *joined) mayWrite(rec *entity.Record) bool {
	return !j.Replica.IsInLedger(rec) || j.MayAddEntry()
}

// awaitsLedger reports whether an output's source is Confirmed, and its next step must wait. One that leaves
// the ledger does so only once its firing is confirmed. A timer's effects are in the same ledger, as is a settlement.
func (j *joined) awaitsLedger(o dueOutput) bool {
	switch {
	case !j.isConfirmed(o.source):
		return false
	case o.isTimer() || j.exports[o.ID] == ended:
		return !j.MayAddEntry()
	}
	return !hasPending(j.Replica.Ledger.Confirmed.Get(o.source), o.ID)
}

// noteHeldBack has the life of an output count from when it can first be sent. Only its
// own writer can tell that it hasn't been.
func (r *Replicas) noteHeldBack(j *joined, o dueOutput) {
	isOwn := j.Replica.Get(o.source).Stamp.Writer == r.st.Self.ID
	if isOwn && !o.isTimer() && j.exports[o.ID] == unsent && j.awaitsLedger(o) {
		j.heldUntil[o.ID] = r.st.Now.Room
	}
}

func (r *Replicas) addEntry(j *joined, c entity.Commit, w *state.Writer, in entity.InputID) error {
	d := r.st.Draft(j.Zone)
	if err := w.AddTo(d, c); err != nil {
		return err
	}
	if w.Effects.Reply != "" && in.Seq != 0 {
		d.Reply(in, w.Effects.Reply)
	}
	return r.st.AddEntry(j.Zone, d, in)
}

// runOrPark takes an input to a Confirmed entity from the queue.
func (r *Replicas) runOrPark(j *joined, q queued) wire.Result {
	if len(j.parked) > 0 || !j.MayAddEntry() {
		j.parked = append(j.parked, q)
		return q.result(wire.Pending, nil)
	}
	return r.runConfirmed(j, q)
}

func (r *Replicas) runConfirmed(j *joined, q queued) wire.Result {
	j.runs[q.from].queued--
	switch result := r.answer(j, q); {
	case result.Status == wire.Applied:
	case result.Status == wire.Refused && q.Retry:
		r.holdRefusal(j, q.from, result)
	default:
		return result
	}
	return q.result(wire.Pending, nil)
}

// holdRefusal is for an input that an earlier host may have applied. Once an empty
// entry has been confirmed on top of this history, that host's never can be.
func (r *Replicas) holdRefusal(j *joined, from peer.ID, result wire.Result) {
	if r.st.AddEntry(j.Zone, r.st.Draft(j.Zone), entity.InputID{}) == nil {
		j.refusals = append(j.refusals, refusal{from: from, result: result, counter: j.Replica.Ledger.Tip().Stamp.Counter})
	}
}

func (r *Replicas) releaseRefusals(j *joined) {
	for len(j.refusals) > 0 && j.refusals[0].counter <= j.Replica.LedgerVersion().Stamp.Counter {
		r.reply(j, j.refusals[0].from, j.refusals[0].result)
		j.refusals = j.refusals[1:]
	}
}

// runParked runs what the ledger can take, and ends the inputs that have waited too long.
func (r *Replicas) runParked(j *joined) {
	for len(j.parked) > 0 && j.MayAddEntry() {
		q := j.parked[0]
		j.parked = j.parked[1:]
		if result := r.runConfirmed(j, q); result.Status != wire.Pending {
			r.reply(j, q.from, result)
		}
	}
	j.parked = slices.DeleteFunc(j.parked, func(q queued) bool {
		if r.st.Now.Room < q.Expires-refuseBefore {
			return false
		}
		status := wire.Refused
		if q.Retry {
			status = wire.Unknown // an earlier host may have applied it
		}
		j.runs[q.from].queued--
		r.reply(j, q.from, q.result(status, errors.New(cmp.Or(j.LedgerHindrance, ledgerIsFull))))
		return true
	})
}
