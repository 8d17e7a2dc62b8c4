package replica

import (
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// An output whose target is at one of its limits waits in its source's record.
// Once that is full too, the inputs that would fire more are refused.

const (
	// waitRetry is how often the waiting outputs are tried again.
	waitRetry = 250 * time.Millisecond
	// renewAfter is the age at which they are dated afresh, so as not to expire.
	renewAfter = entity.InputLife / 2
	// maxWait is how long a target may take nothing at all. It outlasts a receipt, so
	// only entities that have filled each other up get that far.
	maxWait = 2 * entity.ReceiptLife
)

// waits is the targets that a zone's outputs are waiting for.
type waits struct {
	// full holds those that have turned one away since the last retry.
	full map[string]bool
	// stuckAt is since when each has taken none.
	stuckAt map[string]time.Duration
	retryAt time.Duration
}

func newWaits() waits { return waits{full: map[string]bool{}, stuckAt: map[string]time.Duration{}} }

func (w *waits) progressed(target string) { delete(w.stuckAt, target) }

// waitForRoom has an output that was turned away tried again, and reports false
// if it is to be given up.
func (r *Replicas) waitForRoom(j *joined, id uint64, target string) bool {
	now, w := r.st.Now.Local, &j.waits
	if w.stuckAt[target] == 0 {
		w.stuckAt[target] = now
	}
	if now >= w.stuckAt[target]+maxWait {
		r.st.Drop(stats.Output)
		return false
	}
	if len(w.full) == 0 {
		w.retryAt = now + waitRetry
	}
	w.full[target] = true
	j.exports[id] = turnedAway
	j.StayUntil = max(j.StayUntil, now+stayForOutputs)
	return true
}

// retryWaiting lets the outputs that were turned away be tried again, when it is time.
func (r *Replicas) retryWaiting(j *joined) {
	w := &j.waits
	if len(w.full) == 0 || r.st.Now.Local < w.retryAt {
		return
	}
	if r.hasOldWaiting(j) {
		for _, id := range slices.Clone(j.Replica.Busy()) {
			if rec := j.Replica.Get(id); rec != nil {
				r.renew(j, rec)
			}
		}
	}
	maps.DeleteFunc(j.exports, func(_ uint64, e export) bool { return e == turnedAway })
	maps.DeleteFunc(w.stuckAt, func(_ string, at time.Duration) bool { return r.st.Now.Local > at+2*maxWait })
	clear(w.full)
}

// mayRenew reports whether an output that can expire is known not to have been run.
// For any other, a later date could outlast the receipt of its first run.
func (j *joined) mayRenew(o dueOutput) bool { return j.exports[o.ID] == turnedAway && !o.isTimer() }

func (r *Replicas) hasOldWaiting(j *joined) bool {
	for _, id := range j.Replica.Busy() {
		for _, o := range j.Replica.Get(id).Pending {
			if r.st.Now.Room-o.Due > renewAfter && j.mayRenew(dueOutput{source: id, Output: o}) {
				return true
			}
		}
	}
	return false
}

// renew halves the age of a record's waiting outputs, which keeps them in order.
func (r *Replicas) renew(j *joined, rec *entity.Record) {
	next := rec.Overrule(rec.Stamp, r.st.Writer(j.Zone))
	for i, o := range next.Pending {
		if j.mayRenew(dueOutput{source: rec.ID, Output: o}) {
			next.Pending[i].Due += ((r.st.Now.Room - o.Due) / 2).Truncate(time.Millisecond)
		}
	}
	if !slices.Equal(next.Pending, rec.Pending) && j.mayWrite(rec) {
		r.write(j, rec, next, entity.InputID{})
	}
}
