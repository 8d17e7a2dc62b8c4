package replica

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// apply runs a handler, commits what it wrote, and returns its reply.
func (r *Replicas) apply(j *joined, d *entity.Def, rec *entity.Record, in entity.Input) (reply string, err error) {
	w := r.st.Writer(j.Zone)
	c, err := d.Apply(rec, in, w)
	if err != nil {
		return "", err
	}
	r.postdateNewReceipts(c.Record)
	if err := r.commit(j, rec, c, w, in.ID); err != nil {
		return "", err
	}
	return w.Effects.Reply, nil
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

func (r *Replicas) commit(j *joined, before *entity.Record, c entity.Commit, w *state.Writer, in entity.InputID) error {
	if j.Replica.IsInLedger(c.Record) {
		return r.addEntry(j, c, w, in)
	}
	c.Spawned = w.NewSpawns(c)
	if !j.Replica.Fits(state.ForCommits, append(c.Spawned, c.Record)...) {
		r.st.Drop(stats.Full)
		return state.ErrZoneFull
	}
	r.write(j, before, c.Record, in)
	for _, s := range c.Spawned {
		r.write(j, &entity.Record{ID: s.ID}, s, entity.InputID{})
	}
	return nil
}

func (r *Replicas) write(j *joined, before, after *entity.Record, in entity.InputID) {
	if j.Replica.IsInLedger(after) {
		// It is no larger than before, so it passes no limit.
		_ = r.addEntry(j, entity.Commit{Record: after}, r.st.Writer(j.Zone), in)
		return
	}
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

// amend writes a portable's record in place of the one held.
func (r *Replicas) amend(j *joined, rec *entity.Record) {
	_, before := j.Replica.Lookup(rec.ID)
	next := rec.Overrule(before.Stamp, r.st.Writer(j.Zone))
	if j.Replica.Define(next).Check(next) != nil || !j.mayWrite(next) {
		r.st.Drop(stats.Full)
		return
	}
	r.beginWriting(j)
	r.write(j, before, next, entity.InputID{})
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
	if !j.writer.Firm || !j.needsRestamp() {
		return
	}
	r.publishNow(j)
	budget := frameBudget
	for _, rec := range slices.Clone(j.Replica.Records()) {
		isAdopted := j.adopted[rec]
		if budget > 0 && (isAdopted || r.standing(j, rec).WouldRaise(rec.Stamp)) && !j.Replica.IsInLedger(rec) {
			budget--
			r.write(j, rec, rec.Overrule(rec.Stamp, r.st.Writer(j.Zone)), entity.InputID{})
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
	if !j.writer.Firm {
		j.restampedAs = nil
	}
	r.st.Post(state.Committed{Zone: j.Index, Before: before, After: after, Input: in})
	r.put(j, after)
}
