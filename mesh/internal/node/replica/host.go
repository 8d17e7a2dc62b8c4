package replica

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/spawnid"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

const (
	// maxQueued limits one peer's inputs that wait for the host's next frame.
	// It is twice what a sender has in flight.
	maxQueued = 2 * entity.Window
	// frameBudget limits the commits of one zone in one Update. The rest wait.
	frameBudget = 1024
)

var (
	errOvertaken = errors.New("a later input from the same peer was applied first")
	errExpired   = errors.New("the input expired on its way to the host")
)

// hosting is the state of a zone that matters only to its host.
type hosting struct {
	runs  map[peer.ID]*run
	queue []queued
	// parked holds the inputs to Confirmed entities that wait for the ledger to take them, in order.
	parked   []queued
	refusals []refusal
	disputed []*entity.Record
	adopted  map[*entity.Record]bool // from the store, and yet to be restamped
	exports  map[uint64]export       // by the output's ID
	// heldUntil is the room time at which an output last had to wait for its firing to be confirmed.
	heldUntil map[uint64]time.Duration
	waits     waits
	writer    stamps.Writer // as of this frame
}

// run is a sender's current pass through its inputs.
type run struct {
	number uint32
	queued int
}

type queued struct {
	from peer.ID
	*wire.Input
}

func (h *hosting) endRun(p peer.ID) {
	delete(h.runs, p)
	isTheirs := func(q queued) bool { return q.from == p }
	h.queue = slices.DeleteFunc(h.queue, isTheirs)
	h.parked = slices.DeleteFunc(h.parked, isTheirs)
	h.refusals = slices.DeleteFunc(h.refusals, func(r refusal) bool { return r.from == p })
}

// takeOver begins to queue inputs. They run once the sync that follows has ended.
func (r *Replicas) takeOver(j *joined) {
	if j.Hosting {
		return
	}
	j.Hosting = true
	j.hosting = hosting{
		runs:      map[peer.ID]*run{},
		adopted:   map[*entity.Record]bool{},
		exports:   map[uint64]export{},
		heldUntil: map[uint64]time.Duration{},
		waits:     newWaits(),
	}
	j.InStepWith = peer.ID{}
	r.st.Post(state.TakingOver{Zone: j.Zone})
}

// stepDown drops the queue. Its senders will try the next host, and what they
// do after that must not be undone by a stale input from here.
func (r *Replicas) stepDown(j *joined) {
	if !j.Hosting {
		return
	}
	r.publishNow(j)
	for _, p := range slices.SortedFunc(maps.Keys(j.runs), peer.ID.Compare) {
		r.st.Send(p, &wire.NotHost{Zone: j.Index, Run: j.runs[p].number})
	}
	j.Hosting = false
	j.hosting = hosting{}
	r.st.Post(state.SteppedDown{Zone: j.Zone})
	r.st.ReviewNow()
}

func (r *Replicas) enqueue(from peer.ID, in *wire.Input) {
	j := r.zones.Get(in.Zone)
	if j == nil || !j.Hosting {
		if in.First {
			r.st.Send(from, &wire.NotHost{Zone: in.Zone, Run: in.Run})
		}
		return
	}
	if in.First {
		j.endRun(from)
		j.runs[from] = &run{number: in.Run}
	}
	switch current := j.runs[from]; {
	case current == nil || current.number != in.Run: // the rest of a run that was turned away
	case in.IsOutput() && from != r.st.Self.ID && r.st.Locate(in.Source) == in.Zone:
		r.st.Drop(stats.Forged) // a zone's own outputs never cross a link
	case in.IsOutput() && from != r.st.Self.ID && !r.mayHaveEmitted(from, in):
		r.st.Drop(stats.Forged)
		r.turnAway(j, from, in.Run) // an honest sender has just left the source's zone, and has inputs behind this
	case in.Expires > r.st.Now.Room+farFuture:
		r.st.Drop(stats.FarFuture)
	case current.queued == maxQueued:
		r.st.Drop(stats.Flood)
		r.turnAway(j, from, in.Run)
	default:
		current.queued++
		j.queue = append(j.queue, queued{from: from, Input: in})
	}
}

func (r *Replicas) mayHaveEmitted(from peer.ID, in *wire.Input) bool {
	p := r.st.Peers.Get(from)
	return p != nil && r.st.MayHaveEmitted(p, in)
}

// RunHandlers runs the inputs and outputs that are due in the zones that the
// node hosts. It is the only way into the game's code.
func (r *Replicas) RunHandlers() {
	for _, j := range r.zones.Values() {
		if j.Writing() && !j.Contested && j.hasWork() {
			r.runHandlers(j)
		}
		r.publish(j)
	}
}

func (j *joined) hasWork() bool {
	return j.needsRestamp() || len(j.queue) > 0 || len(j.parked) > 0 || len(j.disputed) > 0 || len(j.Replica.Busy()) > 0
}

func (r *Replicas) beginWriting(j *joined) {
	j.writer = stamps.Writer{ID: r.st.Self.ID, Firm: j.WritesFirm(r.st.Now), Lease: j.Lease(r.st.Now), Root: j.Root}
}

func (r *Replicas) runHandlers(j *joined) {
	r.beginWriting(j)
	r.overrule(j)
	r.restamp(j)
	if !j.writer.Firm || !r.st.IsFirm(j.Zone) {
		r.turnAwayFirmOnly(j)
	}
	n := min(len(j.queue), frameBudget)
	inputs := j.queue[:n]
	j.queue = j.queue[n:]
	r.runParked(j)
	var results []wire.Result
	for _, q := range inputs {
		if j.isConfirmed(q.Entity) {
			results = append(results, r.runOrPark(j, q))
			continue
		}
		j.runs[q.from].queued--
		results = append(results, r.answer(j, q))
	}
	// A provisional host may be the one who has left.
	if j.writer.Firm {
		r.releaseLeavers(j)
	}
	r.runOutputs(j)
	for i, result := range results {
		r.reply(j, inputs[i].from, result)
	}
}

// reply puts a result behind the records that its input wrote.
func (r *Replicas) reply(j *joined, to peer.ID, result wire.Result) {
	if to == r.st.Self.ID {
		r.st.Send(to, &result)
		return
	}
	p := r.st.Peers.Get(to)
	if !p.Capabilities.Has(wire.TakesReplies) {
		result.Reply = ""
	}
	f := r.feedTo(j, p)
	f.results = append(f.results, result)
}

// turnAwayFirmOnly ends the runs of senders who would rather wait than be rolled back.
func (r *Replicas) turnAwayFirmOnly(j *joined) {
	for {
		i := slices.IndexFunc(j.queue, func(q queued) bool { return q.FirmOnly })
		if i < 0 {
			return
		}
		r.turnAway(j, j.queue[i].from, j.queue[i].Run)
	}
}

// turnAwayAll has every sender send its inputs again.
func (r *Replicas) turnAwayAll(j *joined) {
	clear(j.heldUntil)
	for _, p := range slices.SortedFunc(maps.Keys(j.runs), peer.ID.Compare) {
		r.turnAway(j, p, j.runs[p].number)
	}
}

// turnAway ends a sender's run, behind the results that it has had so far.
func (r *Replicas) turnAway(j *joined, sender peer.ID, run uint32) {
	j.endRun(sender)
	if f := j.feeds.Get(sender); f != nil && f.isAwaited() {
		r.flush(j, f)
	}
	r.st.Send(sender, &wire.NotHost{Zone: j.Index, Run: run})
}

// answer runs one input from the queue.
func (r *Replicas) answer(j *joined, q queued) wire.Result {
	in := q.Input.Input
	if !q.IsOutput() {
		in.ID = entity.InputFrom(q.from, in.ID.Seq)
		in.Sender = r.st.Info(q.from)
	}
	d, rec := j.Replica.Lookup(q.Entity)
	if d == nil && r.mayBeElsewhere(j, q.Entity) {
		return q.result(wire.Moved, nil)
	}
	if d == nil {
		err := fmt.Errorf("there is no entity %q", q.Entity)
		if q.Retry {
			return q.result(wire.Unknown, err) // only a receipt could tell what an earlier host did with it
		}
		return q.result(wire.Refused, err)
	}
	switch memory := rec.Recall(in.ID); {
	case memory == entity.Applied:
		if sender := r.st.Peers.Get(q.from); sender != nil && !d.Class.Confirmed {
			r.feedTo(j, sender).note(rec.ID, nil) // it may have missed the commit
		}
		return q.result(wire.Applied, nil)
	case j.Replica.IsInTransit(q.Entity):
		return q.result(wire.Moved, nil)
	case memory == entity.Overtaken:
		return q.result(wire.Refused, errOvertaken)
	case memory == entity.Forgotten || r.st.Now.Room >= q.Expires:
		return q.result(wire.Unknown, errExpired)
	}
	j.StayUntil = r.st.Now.Local + stayForOutputs
	reply, err := r.apply(j, d, rec, in)
	if err != nil {
		return q.result(wire.Refused, err)
	}
	result := q.result(wire.Applied, nil)
	result.Reply = reply
	return result
}

// mayBeElsewhere reports whether an entity that the zone doesn't have could be a portable that is on its way here.
func (r *Replicas) mayBeElsewhere(j *joined, id string) bool {
	w := r.st.World
	if d := w.Entity(id); d != nil {
		return d.Portable
	}
	return w.HasPortables() && len(id) > len(entity.SpawnPrefix) && entity.Spawned(id) && !spawnid.IsOf(id, w.Zone(j.Index).Name)
}

func (q queued) result(status wire.Status, reason error) wire.Result {
	result := wire.Result{Zone: q.Zone, Run: q.Run, ID: q.ID, Status: status}
	if reason != nil {
		result.Reason = wire.Reason(reason.Error())
	}
	return result
}
