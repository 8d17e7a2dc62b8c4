package replica

import (
	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// In a dedicated zone that isn't signed, a member who isn't believed may yet be honest; see [state.State.Trusts].
// What it holds and the host doesn't, the host overrules, which is what still brings all replicas to agree.

// maxDisputed limits the records that wait for that. Repair brings the rest again.
const maxDisputed = 256

func (r *Replicas) dispute(j *joined, rec *entity.Record) {
	if !j.Writing() {
		r.st.Drop(stats.NotShared) // routine: the host's own copy is on its way
		return
	}
	r.st.Drop(stats.Forged)
	j.addDisputed(rec)
}

func (h *hosting) addDisputed(rec *entity.Record) {
	if len(h.disputed) < maxDisputed {
		h.disputed = append(h.disputed, rec)
	}
}

func (r *Replicas) overrule(j *joined) {
	if !j.writer.Firm {
		j.disputed = nil // they may be another host's, who had the majority
	}
	for _, rec := range j.disputed {
		held := j.Replica.Get(rec.ID)
		if held == nil {
			held = &entity.Record{ID: rec.ID, Birth: rec.Birth, Gone: rec.Birth != nil}
		}
		if held.Stamp.Compare(rec.Stamp) > 0 || r.mayBeOwnSave(j, rec) {
			continue
		}
		if next := held.Overrule(rec.Stamp, r.st.Writer(j.Zone)); j.Replica.Fits(state.ForMerges, next) {
			next.Stamp = r.standing(j, next).Next(rec.Stamp)
			r.writeStamped(j, held, next, entity.InputID{})
		}
	}
	j.disputed = nil
}

// mayBeOwnSave reports whether a record could be one that the host's store has yet
// to bring. To overrule it now would be to replace the save. Repair brings it again.
func (r *Replicas) mayBeOwnSave(j *joined, rec *entity.Record) bool {
	return r.st.Store.Present && j.OwnRoot != stamps.Rooted && j.isSaved(rec) && stamps.IsRooted(rec.Stamp)
}

// mustSetAside reports whether a guest's saved record has to stay in its store for now.
// A host that hasn't seen the save wouldn't believe it, and would overrule it.
func (r *Replicas) mustSetAside(j *joined, stored *entity.Record) bool {
	if !r.st.World.Zone(j.Index).Dedicated || r.st.StoreRoot() == stamps.Rooted || !stamps.IsRooted(stored.Stamp) {
		return false
	}
	host := r.st.Peers.Get(j.Host)
	if host == nil {
		return !j.Synced // its link may not be open yet
	}
	return host.ClaimsToHost(j.Index) && host.KnowsStanding() && host.In(j.Index).Root != stamps.Rooted
}

// restoreSetAside restores those records once no such host is in the way.
func (r *Replicas) restoreSetAside(j *joined) {
	if len(j.setAside) > 0 && !r.mustSetAside(j, j.setAside[0]) {
		r.restore(j, j.setAside)
	}
}
