package replica

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
)

// A record doesn't list its ancestors, so that it was rolled back has to be
// inferred when another replaces it. For 30 s its receipts tell exactly. After
// that, a record counts as rolled back if it was provisional, and what it shows is
// replaced without first having been restamped.

// atRisk is which of a zone's firm records may have reached no majority.
type atRisk struct {
	wasFirm bool
	// They are those with a receipt from after this room time, if it isn't zero.
	since time.Duration
	// leaseAt is the zone's lease when it was last firm.
	leaseAt time.Duration
}

func (d *atRisk) review(z *state.Zone, now state.Time) {
	switch {
	case z.Firm:
		d.since = 0
		if z.Hosting {
			d.leaseAt = z.Lease(now)
		}
	case d.wasFirm:
		d.since, d.leaseAt = d.leaseAt, 0
	}
	d.wasFirm = z.Firm
}

func (j *joined) isAtRisk(rec *entity.Record) bool {
	isUnconfirmed := func(c entity.Receipt) bool { return j.atRisk.since != 0 && c.At >= j.atRisk.since }
	return stamps.IsProvisional(rec.Stamp) || slices.ContainsFunc(rec.Receipts, isUnconfirmed)
}

// rollsBack reports whether next, which beats the record held, wasn't built on it.
func (r *Replicas) rollsBack(j *joined, held, next *entity.Record) bool {
	var newest *entity.Receipt
	for i, c := range held.Receipts {
		// The margin is for the clock of whoever wrote next.
		isLive := r.st.Now.Room-c.At < entity.ReceiptLife-2*time.Second
		if isLive && !remembers(next, c) {
			return true
		}
		if newest == nil || c.At > newest.At {
			newest = &held.Receipts[i]
		}
	}
	descends := newest != nil && remembers(next, *newest)
	showsTheSame := held.Gone == next.Gone && slices.Equal(held.Attributes, next.Attributes)
	if descends || showsTheSame || stamps.Continues(next.Stamp, held.Stamp) {
		return false
	}
	yieldsToSave := !stamps.IsRooted(held.Stamp) && stamps.IsRooted(next.Stamp)
	return yieldsToSave || j.isAtRisk(held)
}

func remembers(rec *entity.Record, c entity.Receipt) bool {
	memory := rec.Recall(c.InputID)
	return memory == entity.Applied || memory == entity.Forgotten
}
