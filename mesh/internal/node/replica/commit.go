package replica

import (
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/motion"
)

// apply runs a handler and commits what it wrote.
func (r *Replicas) apply(j *joined, d *entity.Def, rec *entity.Record, in entity.Input) error {
	c, err := d.Apply(rec, in, r.writer(j))
	if err != nil {
		return err
	}
	r.postdateNewReceipts(c.Record)
	return r.commit(j, rec, c, in.ID)
}

// postdateNewReceipts allows for a clock that is behind. The next host would otherwise
// take these receipts for old, and drop them while their inputs can still be sent again.
func (r *Replicas) postdateNewReceipts(rec *entity.Record) {
	now := r.st.Now.Room.Truncate(time.Millisecond)
	for i, c := range rec.Receipts {
		if c.At == now {
			rec.Receipts[i].At += r.st.RoomLag.Truncate(time.Millisecond)
		}
	}
}

func (r *Replicas) commit(j *joined, before *entity.Record, c entity.Commit, in entity.InputID) error {
	// Skip spawns that already exist: this input ran before, and they may have changed.
	c.Spawned = slices.DeleteFunc(c.Spawned, func(s *entity.Record) bool { return j.Replica.Get(s.ID) != nil })
	if !j.Replica.Fits(state.ForCommits, append(c.Spawned, c.Record)...) {
		r.st.Drop(stats.Full)
		return fmt.Errorf("the zone is at its limit of %d spawned entities or %d bytes", state.MaxSpawned, state.MaxBytes)
	}
	r.write(j, before, c.Record, in)
	for _, s := range c.Spawned {
		r.write(j, &entity.Record{ID: s.ID}, s, entity.InputID{})
	}
	return nil
}

func (r *Replicas) write(j *joined, before, after *entity.Record, in entity.InputID) {
	w := r.standing(j, after)
	switch now := r.st.Now.Room; {
	case after.Birth == nil || after.Birth.Expires == 0:
		after.Stamp = w.Next(before.Stamp)
	case before.Stamp.Counter == 0:
		after.Stamp = w.Birth(now)
	default:
		after.Stamp = w.NextExpiring(before.Stamp, after.Birth.Expires-now)
	}
	r.writeStamped(j, before, after, in)
}

// standing returns how the node stands as the writer of a record.
func (r *Replicas) standing(j *joined, rec *entity.Record) stamps.Writer {
	w := j.writer
	if !j.isSaved(rec) {
		w.Root = stamps.Rooted // there is no save to have missed
	}
	return w
}

// restamp gives the records that have survived the stamps that they would get now.
func (r *Replicas) restamp(j *joined) {
	if !j.needsRestamp() {
		return
	}
	r.publishNow(j)
	budget := frameBudget
	for _, rec := range slices.Clone(j.Replica.Records()) {
		isAdopted := j.adopted[rec]
		if budget > 0 && (isAdopted || r.standing(j, rec).WouldRaise(rec.Stamp)) {
			budget--
			r.write(j, rec, rec.Overrule(rec.Stamp, r.writer(j)), entity.InputID{})
		}
	}
	if budget > 0 {
		j.restampedAs = new(j.writer)
		clear(j.adopted)
	}
	// On their own, so that the members can tell this from a rollback.
	r.publishNow(j)
}

// adopt is for a record that only the store had. In a zone that had its save already,
// that is the work of a side that was cut off, and the last host may be playing on
// without it. The members are about to be shown it, so it gets this host's stamp.
func (j *joined) adopt(rec *entity.Record) {
	if j.Hosting && j.HasBeenFirm && j.Root == stamps.Rooted {
		j.adopted[rec] = true
		j.restampedAs = nil
	}
}

func (j *joined) needsRestamp() bool {
	return j.Firm && (j.restampedAs == nil || j.restampedAs.Root != j.Root)
}

func (r *Replicas) writeStamped(j *joined, before, after *entity.Record, in entity.InputID) {
	if !j.Firm {
		j.restampedAs = nil
	}
	r.st.Post(state.Committed{Zone: j.Index, Before: before, After: after, Input: in})
	r.put(j, after)
}

// writer is the entity.Host of one commit.
type writer struct {
	st       *state.State
	replica  *state.Replica
	reserved []uint16
}

func (r *Replicas) writer(j *joined) *writer { return &writer{st: r.st, replica: j.Replica} }

func (w *writer) Self() peer.ID                   { return w.st.Self.ID }
func (w *writer) Now() time.Duration              { return w.st.Now.Room }
func (w *writer) Class(name string) *entity.Class { return w.st.World.Class(name) }

func (w *writer) Lookup(id string) (*entity.Def, *entity.Record) { return w.replica.Lookup(id) }

func (w *writer) Position(d *entity.Def) motion.Vec {
	key := state.EntityKey{Zone: w.replica.Zone, Tag: w.replica.Tag(d.ID)}
	if moved := w.st.Moved[key]; moved != nil {
		return moved.Pos.Scale(w.st.World.UnitsPerMetre())
	}
	return d.Pos
}

// MayShareReceipts reports whether every member would know a shared receipt, should it come to host.
func (w *writer) MayShareReceipts() bool {
	return !slices.ContainsFunc(w.st.Peers.Values(), func(p *state.Peer) bool { return !p.TakesPatches() && p.IsMember(w.replica.Zone) })
}

// Reserve refuses an ID whose tag is another entity's.
func (w *writer) Reserve(id string) bool {
	tag := w.replica.Tag(id)
	isTaken := w.replica.Tagged(tag) != "" || slices.Contains(w.reserved, tag)
	if isTaken && w.replica.Get(id) == nil {
		return false
	}
	w.reserved = append(w.reserved, tag)
	return true
}
