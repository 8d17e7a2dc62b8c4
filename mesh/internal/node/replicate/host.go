package replicate

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/motion"
)

const (
	// maxQueued limits one peer's inputs that wait for the host's next frame.
	// It is twice what a sender has in flight.
	maxQueued = 2 * inFlight
	// frameBudget limits the commits of one zone in one Update. The rest wait.
	frameBudget = 1024
)

type phase uint8

const (
	following  phase = iota
	takingOver       // ranks first; queues inputs while its round runs
	writing
)

// hosting is the state of a zone that matters only to its host.
type hosting struct {
	phase    phase
	runs     map[peer.ID]*run
	queue    []queued
	unsent   []string // IDs of records that the members haven't been sent
	disputed []*entity.Record

	// exported holds the pending outputs that were sent to other zones, and
	// whether each has had its answer.
	exported  map[uint64]bool
	stayUntil time.Duration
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

func (j *joined) endRun(p peer.ID) {
	delete(j.runs, p)
	j.queue = slices.DeleteFunc(j.queue, func(q queued) bool { return q.from == p })
}

func (r *Replicator) followRanking(j *joined) {
	switch first := r.port.Host(j.zone) == r.self; {
	case !first:
		r.stepDown(j)
	case j.phase == following:
		// The node's presence is ahead of these pulls on every link. So whoever
		// answers has already seen that it is outranked, and stopped writing.
		j.phase, j.exported = takingOver, map[uint64]bool{}
		r.trace.TakingOver(j.zone)
		r.beginRound(j)
	}
}

// stepDown drops the queue. Its senders will try the next host, and what they
// do after that must not be undone by a stale input from here.
func (r *Replicator) stepDown(j *joined) {
	if j.phase == following {
		return
	}
	r.publish(j)
	runs := j.runs
	j.hosting = hosting{runs: map[peer.ID]*run{}, stayUntil: j.stayUntil}
	j.inRound = j.inRound && !j.synced
	for _, p := range slices.SortedFunc(maps.Keys(runs), peer.ID.Compare) {
		r.send(p, &wire.NotHost{Zone: j.zone, Run: runs[p].number})
	}
	r.recall(j)
	r.again()
}

func (r *Replicator) enqueue(from peer.ID, in *wire.Input) {
	j := r.zones.Get(in.Zone)
	if j == nil || j.phase == following {
		if in.First {
			r.send(from, &wire.NotHost{Zone: in.Zone, Run: in.Run})
		}
		return
	}
	if in.First {
		j.endRun(from)
		j.runs[from] = &run{number: in.Run}
	}
	switch current := j.runs[from]; {
	case current == nil || current.number != in.Run: // the rest of a run that was turned away
	case in.ID.Seq == 0 && r.Locate(in.Source) == in.Zone:
		r.port.Drop(stats.Forged) // a zone's own outputs never cross a link
	case in.Expires > r.now.Room+farFuture:
		r.port.Drop(stats.FarFuture)
	case current.queued == maxQueued:
		r.port.Drop(stats.Flood)
		j.endRun(from)
		r.send(from, &wire.NotHost{Zone: in.Zone, Run: in.Run})
	default:
		current.queued++
		j.queue = append(j.queue, queued{from, in})
	}
}

// Duty runs the handlers that are due in the zones that the node hosts.
func (r *Replicator) Duty() {
	var own []*wire.Result
	for _, j := range r.zones.Values() {
		if j.phase == writing && len(j.queue)+len(j.busy)+len(j.disputed) > 0 {
			own = append(own, r.duty(j)...)
		}
	}
	for _, result := range own {
		r.answered(r.self, result)
	}
}

// duty returns the results of the node's own inputs.
func (r *Replicator) duty(j *joined) (own []*wire.Result) {
	r.overrule(j)
	n := min(len(j.queue), frameBudget)
	var results []*wire.Result
	inputs := j.queue[:n]
	j.queue = j.queue[n:]
	for _, q := range inputs {
		j.runs[q.from].queued--
		results = append(results, r.answer(j, q))
	}
	r.runOutputs(j, frameBudget)
	// Records first, so that a sender sees the effect by the time of the result.
	r.publish(j)
	for i, result := range results {
		if inputs[i].from == r.self {
			own = append(own, result)
		} else {
			r.port.Send(inputs[i].from, result)
		}
	}
	return own
}

// answer runs one input from the queue.
func (r *Replicator) answer(j *joined, q queued) *wire.Result {
	in := q.Input.Input
	if in.ID.Seq != 0 {
		in.ID, in.Sender = entity.InputFrom(q.from, in.ID.Seq), r.port.Info(q.from)
	}
	result := &wire.Result{Zone: j.zone, Run: q.Run, ID: q.ID}
	// What an earlier host did with a retry can be told only from a receipt.
	doubtful := wire.Refused
	if q.Retry {
		doubtful = wire.Unknown
	}
	var err error
	d, rec := j.state(q.Entity)
	switch memory := rec.Recall(in.ID); {
	case d == nil:
		result.Status, err = doubtful, fmt.Errorf("there is no entity %q", q.Entity)
	case memory == entity.Applied:
		result.Status = wire.Applied
		j.unsent = append(j.unsent, rec.ID)
	case memory == entity.Overtaken:
		result.Status, err = wire.Refused, errOvertaken
	case memory == entity.Forgotten || r.now.Room >= q.Expires:
		result.Status, err = wire.Unknown, errExpired
	default:
		j.stayUntil = r.now.Local + seeThrough
		if result.Status, err = wire.Applied, r.apply(j, d, rec, in); err != nil {
			result.Status = wire.Refused
		}
	}
	if err != nil {
		result.Reason = wire.Reason(err.Error())
	}
	return result
}

// apply runs a handler and commits what it wrote.
func (r *Replicator) apply(j *joined, d *entity.Def, rec *entity.Record, in entity.Input) error {
	c, err := d.Apply(rec, in, &writer{Replicator: r, j: j})
	if err != nil {
		return err
	}
	return r.commit(j, rec, c, in.ID)
}

func (r *Replicator) commit(j *joined, before *entity.Record, c entity.Commit, in entity.InputID) error {
	// An entity that an earlier run of this input made has had a life since.
	c.Spawned = slices.DeleteFunc(c.Spawned, func(s *entity.Record) bool { return j.Get(s.ID) != nil })
	if !j.fits(1, append(c.Spawned, c.Record)...) {
		r.port.Drop(stats.Full)
		return fmt.Errorf("the zone is at its limit of %d spawned entities or %d bytes", MaxSpawned, MaxBytes)
	}
	r.write(j, before, c.Record, in)
	for _, s := range c.Spawned {
		r.write(j, &entity.Record{ID: s.ID}, s, entity.InputID{})
	}
	return nil
}

func (r *Replicator) write(j *joined, before, after *entity.Record, in entity.InputID) {
	r.trace.Committed(j.zone, before, after, in)
	r.store(j, after)
}

// writer is the entity.Host of one commit.
type writer struct {
	*Replicator
	j        *joined
	reserved []uint16
}

func (w *writer) Self() peer.ID                   { return w.self }
func (w *writer) Now() time.Duration              { return w.now.Room }
func (w *writer) Class(name string) *entity.Class { return w.world.Class(name) }

func (w *writer) Position(d *entity.Def) motion.Vec {
	if pos, moved := w.port.Position(w.j.zone, w.j.Tag(d.ID)); moved {
		return pos
	}
	return d.Pos
}

// Reserve refuses an ID whose tag is another entity's.
func (w *writer) Reserve(id string) bool {
	tag := w.j.Tag(id)
	if w.j.Get(id) == nil && (w.j.tags[tag] != "" || slices.Contains(w.reserved, tag)) {
		return false
	}
	w.reserved = append(w.reserved, tag)
	return true
}
