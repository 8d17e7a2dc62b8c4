package replica

import (
	"bytes"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// farFuture is how far ahead of room time a stamp or an expiry may be.
const farFuture = 24 * time.Hour

func (r *Replicas) receiveRecords(from peer.Info, m *wire.Records) {
	r.keepFor(from.ID, m.Zone)
	if j := r.open(m.Zone); j != nil {
		r.mergeAll(j, from, m.Records, m.Seals)
	} else {
		r.st.Drop(stats.NotShared)
	}
}

// mergeAll takes each of a peer's records that beats the one held.
func (r *Replicas) mergeAll(j *joined, from peer.Info, records []*entity.Record, seals []*wire.Seal) {
	isTrusted := r.st.Trusts(j.Zone, from)
	evidence := r.st.Evidence(r.st.Peers.Get(from.ID), j.Index, seals)
	var news []*entity.Record
	for _, rec := range records {
		if !r.isValid(j, rec) {
			continue
		}
		if r.isKept(j) && !j.isSaved(rec) {
			continue // a keeper holds only what it saves
		}
		if !j.isTwin(rec) && !r.isNews(j, rec) {
			continue
		}
		seal := evidence.SealOf(rec)
		switch isBelieved := isTrusted || seal != nil; {
		case !isBelieved && r.st.World.Zone(j.Index).Signed:
			r.st.Drop(stats.Forged) // no honest peer holds it, so there is nothing to overrule
		case j.isTwin(rec):
			r.resolveTwins(j, rec, isTrusted)
		case !isBelieved:
			r.dispute(j, rec)
		case r.merge(j, state.Merged{Zone: j.Index, Record: rec}):
			j.Replica.SetSeal(rec.ID, seal)
			news = append(news, rec)
		}
	}
	if len(news) > 0 && from.ID != j.InStepWith {
		j.InStepWith = peer.ID{}
	}
	r.publish(j)
	r.forwardToHost(j, from.ID, news)
}

// forwardToHost passes on the records of another writer that a member has had
// from elsewhere, before the host writes without them. They are those of a former
// host or of a side that was cut off, whose own link to the host may be down.
func (r *Replicas) forwardToHost(j *joined, from peer.ID, news []*entity.Record) {
	host := r.st.Peers.Get(j.Host)
	if host == nil || host.ID == from || !j.Synced || r.st.World.Zone(j.Index).Dedicated {
		return
	}
	news = slices.DeleteFunc(news, func(rec *entity.Record) bool { return rec.Stamp.Writer == host.ID })
	r.sendRecords(host, j.Replica, news)
}

// restore merges records from the store. Those that win go to every member at
// once, host or not, before anyone writes without them. Those of entities and
// classes that the world no longer has are left where they are.
func (r *Replicas) restore(j *joined, records []*entity.Record) {
	j.setAside = nil
	for _, stored := range records {
		d := j.Replica.Define(stored)
		if d == nil || !state.IsSaved(d) || d.Class.Confirmed {
			continue
		}
		if r.mustSetAside(j, stored) {
			j.setAside = append(j.setAside, stored)
			continue
		}
		rec := d.Restore(stored)
		if err := d.Check(rec); err != nil {
			r.st.Post(state.Unusable{Entity: rec.ID, Err: err})
			continue
		}
		r.st.Post(state.Restored{Zone: j.Index, Record: rec})
		if r.isNews(j, rec) && r.merge(j, state.Merged{Zone: j.Index, Record: rec, FromStore: true}) {
			r.share(j, rec, nil)
			j.adopt(rec)
			j.InStepWith = peer.ID{}
		}
	}
	r.publishNow(j)
	r.st.ReviewNow()
}

// isValid reports whether a host of the zone could have written a record. It
// counts one that fails as dropped.
func (r *Replicas) isValid(j *joined, rec *entity.Record) bool {
	if d := j.Replica.Define(rec); d == nil || d.Class.Confirmed || d.Check(rec) != nil {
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
	if held := j.Replica.Get(e.Record.ID); held != nil && !r.isKept(j) && r.rollsBack(j, held, e.Record) {
		r.st.Post(state.RolledBack{Entity: held.ID})
	}
	if !stamps.IsRooted(e.Record.Stamp) {
		j.restampedAs = nil
	}
	r.st.Post(e)
	r.put(j, e.Record)
	return true
}

func (r *Replicas) isKept(j *joined) bool { return r.st.Zones.Get(j.Index) != j.Zone }

// isTwin reports whether a record has the stamp of the one held, and other content.
// No host writes such a pair, but a store that was edited or a faulty peer can.
func (j *joined) isTwin(rec *entity.Record) bool {
	held := j.Replica.Get(rec.ID)
	return held != nil && held.Stamp == rec.Stamp && compareContent(held, rec) != 0
}

func compareContent(a, b *entity.Record) int {
	return bytes.Compare(wire.AppendRecord(nil, a), wire.AppendRecord(nil, b))
}

// resolveTwins has a host restamp its own, which settles it for stores and for
// peers of the first release too. Without a host, the greater content wins.
func (r *Replicas) resolveTwins(j *joined, rec *entity.Record, trusted bool) {
	switch {
	case j.Hosting:
		j.addDisputed(rec)
	case trusted && j.Host.IsZero() && compareContent(rec, j.Replica.Get(rec.ID)) > 0:
		r.merge(j, state.Merged{Zone: j.Index, Record: rec})
	}
}
