// Package inputs gets a node's inputs, and the outputs of the zones that it
// hosts, to the host of their zone: in order, and again if that host changes.
// Each ends in exactly one result.
package inputs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/filing"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	// maxOutputs limits the outputs that wait here to reach one zone. The rest wait in their records.
	maxOutputs = 1024
	// retryPause follows "not host", which usually means "not yet".
	retryPause = 50 * time.Millisecond
	// linger keeps a node in a distant zone after its last result, in case
	// another input follows.
	linger = 2 * time.Second
)

// Inputs is one node's queues, one for each zone that it is sending to.
type Inputs struct {
	st        *state.State
	queues    ordered.Map[zone.Index, *queue]
	following queue  // requests to portables that are on their way
	lastSeq   uint32 // numbers the game's inputs
	lastRun   uint32
	applied   []*request // those that may yet need a replay, oldest first
	// atRiskAt is when the node last had cause to think that what was applied won't last.
	atRiskAt time.Duration
}

// New returns that of a node that has sent nothing.
func New(st *state.State) *Inputs {
	return &Inputs{st: st, following: queue{zone: zone.None}, queues: ordered.New[zone.Index, *queue](cmp.Compare)}
}

// Last returns the number of the game's latest input.
func (in *Inputs) Last() uint32 { return in.lastSeq }

// FollowOn numbers inputs from where an earlier node of the same peer stopped.
func (in *Inputs) FollowOn(last uint32) { in.lastSeq = last }

// Send queues one of the game's inputs and returns its number.
func (in *Inputs) Send(id, name, arg string) (uint32, error) {
	z := in.st.Locate(id)
	if z == zone.None {
		return 0, fmt.Errorf("there is no entity %.70q in the world, nor spawned in this peer's zones", id)
	}
	trail, _ := in.st.Trace(id)
	d := cmp.Or(trail.Def, in.st.World.Entity(id))
	if d == nil {
		d, _ = in.st.Zones.Get(z).Replica.Lookup(id)
	}
	if err := d.Class.CheckInput(name); err != nil {
		return 0, err
	}
	if in.st.IsPrivate(z) && !in.st.Store.HasPlayerStore {
		return 0, errors.New("this world keeps a player's own entity in Config.PlayerStore, and this peer has none")
	}
	if len(arg) > entity.MaxArg {
		return 0, fmt.Errorf("the argument is %d bytes long; the limit is %d", len(arg), entity.MaxArg)
	}
	return in.enqueue(d, z, name, arg, false), nil
}

func (in *Inputs) enqueue(d *entity.Def, z zone.Index, name, arg string, isClaim bool) (seq uint32) {
	in.lastSeq++
	input := entity.Input{ID: entity.InputID{Seq: in.lastSeq}, Name: name, Arg: arg}
	in.route(d, &request{
		Input:       wire.Input{Zone: z, Entity: d.ID, Input: input},
		isClaim:     isClaim,
		source:      zone.None,
		isConfirmed: d.Class.Confirmed,
		deadline:    in.st.Now.Local + entity.InputLife,
		replayUntil: in.st.Now.Local + replayLife,
	})
	return in.lastSeq
}

// queueFor returns the queue to add a request to.
func (in *Inputs) queueFor(z zone.Index) *queue {
	q := in.queues.Get(z)
	if q == nil {
		q = &queue{zone: z}
		in.queues.Set(z, q)
		in.st.InputZones = in.queues.Keys()
	}
	in.st.ReviewNow()
	return q
}

// Handle takes an event.
func (in *Inputs) Handle(e state.Event) {
	switch e := e.(type) {
	case state.Received:
		in.receive(e.From.ID, e.Message)
	case state.Merged:
		in.replayMissing(e.Record)
	case state.Committed:
		if e.Before.Portable.Hops() != e.After.Portable.Hops() {
			in.replayMissing(e.After) // it is a passage, which may be from before this node took over
		}
	case *state.Claim:
		in.claim(e)
	case state.LedgerConfirmed:
		in.endConfirmed(e)
	case state.Demoted:
		in.atRiskAt = in.st.Now.Local
	case state.Probe:
		in.probe(e.Zone)
	case state.SendOutput:
		in.sendOutput(e)
	case state.SteppedDown:
		if !in.st.Closing { // the next host may be leaving too
			in.withdrawOutputs(e.Zone.Index)
		}
	case state.LinkClosed:
		for _, q := range in.queues.Values() {
			if q.host == e.Peer.ID {
				q.endRun()
			}
		}
	case state.Woke:
		for _, q := range in.queues.Values() {
			q.waitingFor = peer.ID{} // the pause was this node's own
		}
		if e.ClockStopped {
			in.age(e.Pause)
		}
	case state.Leave:
		for _, q := range in.allQueues() {
			in.abandon(q)
		}
	}
}

func (in *Inputs) receive(from peer.ID, m wire.Message) {
	switch m := m.(type) {
	case *wire.Result:
		if q := in.queues.Get(m.Zone); q.isInRun(from, m.Run) {
			in.answered(q, m)
		}
	case *wire.NotHost:
		if q := in.queues.Get(m.Zone); q.isInRun(from, m.Run) {
			q.endRun()
			q.retryAt = in.st.Now.Local + retryPause
			in.st.ReviewNow()
		}
	}
}

func (in *Inputs) answered(q *queue, m *wire.Result) {
	i := slices.IndexFunc(q.requests[:q.sent], func(r *request) bool { return r.ID == m.ID })
	if i < 0 {
		return
	}
	q.waitingSince = in.st.Now.Local
	switch r := q.requests[i]; m.Status {
	case wire.Pending:
		r.isPending = true
		in.st.ReviewNow()
	case wire.Moved:
		in.follow(q, i)
	default:
		r.reply = m.Reply
		in.end(q, i, m.Status, m.Reason)
	}
}

// endConfirmed ends the requests that a ledger has confirmed. Its host needn't say so, and may be gone.
func (in *Inputs) endConfirmed(e state.LedgerConfirmed) {
	q := in.queues.Get(e.Zone)
	for i := 0; q != nil && i < len(q.requests); {
		r := q.requests[i]
		if id := in.idOf(r); e.Snapshot.HasApplied(r.Entity, id) && !in.isPassage(e.Snapshot.Get(r.Entity)) {
			r.reply = e.Snapshot.ReplyTo(id)
			in.end(q, i, wire.Applied, "")
		} else {
			i++
		}
	}
}

// isPassage is for a ledger's record. A passage has receipts too, but a result must come behind the portable's own record.
func (in *Inputs) isPassage(r *entity.Record) bool {
	if r == nil || r.Portable == nil {
		return false
	}
	class := filing.ClassOf(in.st.World, r)
	return class != nil && !class.Confirmed
}

// idOf returns the ID that a record remembers a request by.
func (in *Inputs) idOf(r *request) entity.InputID {
	if r.IsOutput() {
		return r.ID
	}
	return entity.InputFrom(in.st.Self.ID, r.ID.Seq)
}

// probe sends an input to no entity, unless one is on its way that serves as well.
func (in *Inputs) probe(z zone.Index) {
	q := in.queueFor(z)
	if len(q.requests) > 0 {
		return
	}
	in.lastSeq++
	input := entity.Input{ID: entity.InputID{Seq: in.lastSeq}, Name: "Probe"}
	q.add(&request{
		Input:    wire.Input{Zone: z, Entity: entity.SpawnPrefix, Input: input},
		source:   zone.None,
		isProbe:  true,
		deadline: in.st.Now.Local + entity.InputLife,
	})
}

func (in *Inputs) sendOutput(e state.SendOutput) {
	q := in.queueFor(e.Input.Zone)
	if len(q.requests) >= maxOutputs {
		in.st.Post(state.OutputEnded{From: e.From, ID: e.Input.ID.Origin, Target: e.Input.Entity, FoundNoRoom: true})
		return
	}
	now := in.st.Now
	q.add(&request{Input: e.Input, source: e.From, deadline: now.Local + e.Input.Expires - now.Room})
}

// withdrawOutputs forgets those of a zone that this node no longer hosts. They
// are still in its records, for the next host to send.
func (in *Inputs) withdrawOutputs(source zone.Index) {
	for _, q := range in.allQueues() {
		for i := len(q.requests) - 1; i >= 0; i-- {
			if q.requests[i].source == source {
				in.remove(q, i)
			}
		}
	}
}

// age brings every request nearer to its expiry, by a time that local time missed.
func (in *Inputs) age(by time.Duration) {
	requests := slices.Clone(in.applied)
	for _, q := range in.allQueues() {
		requests = append(requests, q.requests...)
	}
	for _, r := range requests {
		r.deadline -= by
		r.replayUntil -= by
	}
}

// abandon ends a queue's requests, as the node closes.
func (in *Inputs) abandon(q *queue) {
	for len(q.requests) > 0 {
		// An output is still in its source's record, for that zone's next host to send.
		if r := q.requests[0]; r.IsOutput() && in.st.Host(r.source).IsZero() {
			in.st.Post(state.Undelivered{})
		}
		in.end(q, 0, wire.Unknown, "the session is closed")
	}
}

// giveUpWhatCantBeDelivered keeps a closing node from waiting in vain.
func (in *Inputs) giveUpWhatCantBeDelivered() {
	for _, q := range in.queues.Values() {
		z := in.st.Zones.Get(q.zone)
		isShutOut := z == nil
		if isShutOut || z.Synced && z.Host.IsZero() {
			in.abandon(q)
		}
	}
}

// end gives a request its one result.
func (in *Inputs) end(q *queue, i int, status wire.Status, reason string) {
	r := q.requests[i]
	in.remove(q, i)
	if r.IsOutput() {
		in.endOutput(r, status, reason)
		return
	}
	if r.isProbe {
		return
	}
	// The host that applied it may have been replaced, by one that had yet to hear of that.
	memory := in.recall(r)
	if memory == entity.Applied {
		status, reason = wire.Applied, ""
	}
	// The record that has shut a replay out may be rolled back in its turn.
	isShutOut := r.isReplay && memory != entity.Unseen
	if (status == wire.Applied || isShutOut) && !r.isConfirmed {
		in.keepForReplay(r, q.host)
		q.replayUntil = max(q.replayUntil, r.replayUntil)
	}
	if r.isClaim && !r.isReplay {
		in.st.Post(state.ClaimEnded{Entity: r.Entity})
	}
	if !r.isReplay && !r.isSilent() {
		in.st.Post(state.InputEnded{Zone: r.Zone, Seq: r.ID.Seq, Entity: r.Entity, Input: r.Name, Status: status, Reason: reason, Reply: r.reply})
	}
}

// recall returns what the node's own copy of an entity knows of one of the game's inputs.
func (in *Inputs) recall(r *request) entity.Memory {
	z := in.st.Zones.Get(r.Zone)
	if z == nil || r.isConfirmed {
		return entity.Unseen // what is shown of a ledger may not be confirmed
	}
	_, record := z.Replica.Lookup(r.Entity)
	if record == nil {
		return entity.Unseen
	}
	return record.Recall(in.idOf(r))
}

func (in *Inputs) endOutput(r *request, status wire.Status, reason string) {
	foundNoRoom := status == wire.Refused && wire.SaysFull(reason)
	if status != wire.Applied && !foundNoRoom {
		in.st.Drop(stats.Output)
	}
	in.st.Post(state.OutputEnded{From: r.source, ID: r.ID.Origin, Target: r.Entity, FoundNoRoom: foundNoRoom})
}

func (in *Inputs) remove(q *queue, i int) {
	q.requests = slices.Delete(q.requests, i, i+1)
	if i < q.sent {
		q.sent--
	}
	q.usedAt = in.st.Now.Local
	in.st.ReviewNow()
}
