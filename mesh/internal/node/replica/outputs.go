package replica

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/outputid"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/zone"
)

// stayForOutputs is how long after an input a host stays in a zone that it would
// otherwise leave, for outputs that are still pending there. Without it, a bell
// pressed in passing would never close its gate.
const stayForOutputs = 40 * time.Second

// maxExports is how many exports are remembered before the ended ones are swept.
const maxExports = 1024

// export is how far an output has come that couldn't be run at once.
type export uint8

const (
	unsent   export = iota
	inFlight        // to another zone
	ended
	turnedAway // by a target that had no room
)

// dueOutput is a pending output whose time has come.
type dueOutput struct {
	source string
	entity.Output
}

// isTimer reports whether the entity sent it to itself.
func (o dueOutput) isTimer() bool { return o.Target == o.source }

// runOutputs runs the outputs that are due, then those that they caused, within
// the frame's budget.
func (r *Replicas) runOutputs(j *joined) {
	r.retryWaiting(j)
	for budget := frameBudget; budget > 0; {
		due := r.dueOutputs(j)
		if len(due) == 0 {
			break
		}
		for _, o := range due {
			if budget == 0 {
				break
			}
			r.runOutput(j, o)
			if j.exports[o.ID] != turnedAway {
				budget--
			}
		}
	}
	if len(j.exports) > maxExports {
		// Records from another host can take away outputs that were sent from here.
		maps.DeleteFunc(j.exports, func(_ uint64, e export) bool { return e == ended })
	}
}

// dueOutputs returns them longest due first.
func (r *Replicas) dueOutputs(j *joined) (due []dueOutput) {
	for _, id := range j.Replica.Busy() {
		if j.Replica.IsInTransit(id) {
			continue
		}
		for _, o := range j.Replica.Get(id).Pending {
			if o.Due > r.st.Now.Room {
				continue
			}
			output := dueOutput{source: id, Output: o}
			r.noteHeldBack(j, output)
			if j.mayTry(output) {
				due = append(due, output)
			}
		}
	}
	slices.SortStableFunc(due, func(a, b dueOutput) int {
		return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(outputid.Seq(a.ID), outputid.Seq(b.ID)))
	})
	return due
}

func (j *joined) mayTry(o dueOutput) bool {
	if j.awaitsLedger(o) {
		return false
	}
	switch j.exports[o.ID] {
	case inFlight, turnedAway:
		return false
	case ended:
		return true
	default:
		return o.isTimer() || !j.waits.full[o.Target] // it mustn't overtake those that wait
	}
}

func (r *Replicas) exportEnded(j *joined, e state.OutputEnded) {
	if !e.FoundNoRoom {
		j.waits.progressed(e.Target)
	} else if r.waitForRoom(j, e.ID, e.Target) {
		return
	}
	j.exports[e.ID] = ended
}

func (j *joined) isPending(o dueOutput) bool { return hasPending(j.Replica.Get(o.source), o.ID) }

// hasPending takes nil for a record that has expired.
func hasPending(r *entity.Record, output uint64) bool {
	return r != nil && slices.ContainsFunc(r.Pending, func(p entity.Output) bool { return p.ID == output })
}

func (r *Replicas) runOutput(j *joined, o dueOutput) {
	if !j.isPending(o) {
		return // a timer whose entity has just despawned
	}
	if j.awaitsLedger(o) {
		return // the ledger has filled up within this frame
	}
	in := entity.Input{ID: entity.InputID{Origin: o.ID}, Name: o.Input, Arg: o.Arg, Source: o.source, Depth: o.Depth}
	expires := max(o.Due, j.heldUntil[o.ID]) + entity.InputLife
	// A timer can't run twice, so it needn't expire: it waits out an empty zone.
	isExpired := !o.isTimer() && r.st.Now.Room >= expires
	target := j.Index
	if !o.isTimer() {
		target = r.st.Route(o.Target)
	}
	switch {
	case j.exports[o.ID] == ended:
		delete(j.exports, o.ID)
	case isExpired || !r.mayReach(j, target):
		r.st.Drop(stats.Output)
	case target == j.Index && (o.isTimer() || j.takesOutputsAtOnce(o.Target)):
		if foundNoRoom := r.deliver(j, o.Target, in); foundNoRoom && r.waitForRoom(j, o.ID, o.Target) {
			return
		}
	default:
		// One for a Confirmed entity of this zone goes the same way, so that it stays pending until it is confirmed.
		// So does one for a portable that is leaving, to follow it.
		j.exports[o.ID] = inFlight
		r.st.Post(state.SendOutput{From: j.Index, Input: wire.Input{Zone: target, Expires: expires, Entity: o.Target, Input: in}})
		return
	}
	r.settle(j, o)
}

// deliver runs an output on an entity of its own zone, unless that has had it.
func (r *Replicas) deliver(j *joined, target string, in entity.Input) (foundNoRoom bool) {
	d, rec := j.Replica.Lookup(target)
	if d == nil {
		r.st.Drop(stats.Output)
		return false
	}
	if rec.Recall(in.ID) != entity.Unseen {
		return false
	}
	switch _, err := r.apply(j, d, rec, in); {
	case err == nil:
		j.waits.progressed(target)
	case wire.SaysFull(err.Error()):
		return true
	default:
		r.st.Drop(stats.Output)
	}
	return false
}

// settle takes an output that is done with out of its source's record.
func (r *Replicas) settle(j *joined, o dueOutput) {
	delete(j.heldUntil, o.ID)
	switch rec := j.Replica.Get(o.source); {
	case !hasPending(rec, o.ID):
	case j.mayWrite(rec):
		r.write(j, rec, rec.Settle(o.ID, r.st.Writer(j.Zone)), entity.InputID{})
	default:
		j.exports[o.ID] = ended // it is settled once the ledger can take that
	}
	if !o.isTimer() {
		r.st.ReviewNow() // the zone may no longer be needed
	}
}

// mayReach reports whether a zone's outputs can go to another, or to itself.
func (r *Replicas) mayReach(j *joined, target zone.Index) bool {
	if target == zone.None {
		return false
	}
	if r.st.IsPrivate(target) && target != j.Index {
		return false
	}
	return r.st.MayEnter(j.Index, target)
}

// takesOutputsAtOnce reports whether an output to an entity of the zone needn't wait for a ledger.
func (j *joined) takesOutputsAtOnce(id string) bool {
	return !j.isConfirmed(id) && !j.Replica.IsInTransit(id)
}
