package replica

import (
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// farFuture is how far ahead of room time a stamp or an expiry may be.
const farFuture = 24 * time.Hour

// mergeAll takes each record of a message that beats the one held.
func (r *Replicas) mergeAll(from peer.Info, m *wire.Records) {
	j := r.zones.Get(m.Zone)
	if j == nil {
		r.st.Drop(stats.NotShared)
		return
	}
	trusted := r.trusts(j, from)
	for _, rec := range m.Records {
		switch {
		case !r.isValid(j, rec) || !r.isNews(j, rec):
		case trusted:
			r.merge(j, state.Merged{Zone: j.Index, Record: rec})
		default:
			r.dispute(j, rec)
		}
	}
	r.publish(j)
}

// restore merges records from the store. Those that win go to every member at
// once, host or not, before anyone writes without them. Those of entities and
// classes that the world no longer has are left where they are.
func (r *Replicas) restore(j *joined, records []*entity.Record) {
	for _, stored := range records {
		d := j.Replica.Define(stored)
		if d == nil || !d.Class.Saved {
			continue
		}
		rec := d.Restore(stored)
		r.st.Post(state.Restored{Zone: j.Index, Record: rec})
		if r.isValid(j, rec) && r.isNews(j, rec) && r.merge(j, state.Merged{Zone: j.Index, Record: rec, FromStore: true}) {
			j.unsent = append(j.unsent, rec.ID)
		}
	}
	r.publish(j)
	r.st.ReviewNow()
}

// isValid reports whether a host of the zone could have written a record. It
// counts one that fails as dropped.
func (r *Replicas) isValid(j *joined, rec *entity.Record) bool {
	if d := j.Replica.Define(rec); d == nil || d.Check(rec) != nil {
		r.st.Drop(stats.Malformed)
		return false
	}
	if rec.Stamp.Counter > uint64((r.st.Now.Room + farFuture).Milliseconds()) {
		r.st.Drop(stats.FarFuture)
		return false
	}
	return true
}

// isNews reports whether a record is live and beats the one held.
func (r *Replicas) isNews(j *joined, rec *entity.Record) bool {
	if rec.Expired(r.st.Now.Room) {
		return false
	}
	held := j.Replica.Get(rec.ID)
	return held == nil || rec.Stamp.Compare(held.Stamp) > 0
}

// merge stores a record that has won, and reports whether there was room for it.
func (r *Replicas) merge(j *joined, e state.Merged) bool {
	if !j.Replica.Fits(state.ForMerges, e.Record) {
		r.st.Drop(stats.Full)
		return false
	}
	r.st.Post(e)
	r.put(j, e.Record)
	return true
}
