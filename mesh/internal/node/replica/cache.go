package replica

import (
	"slices"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
)

// Limits of the cache of zones that the node has left.
const (
	MaxCached      = 16
	MaxCachedBytes = 8 << 20
)

// cache keeps a zone that was just left, if it has anything to keep.
func (r *Replicas) cache(z *state.Zone) {
	st := r.st
	if z.Replica.IsEmpty() {
		return
	}
	// Passing through without catching up doesn't make a cache any newer.
	if z.Synced {
		z.Replica.CurrentAt = st.Now.Room
	}
	z.Replica.LeftFirm = z.Firm
	r.addToCache(z.Replica)
}

func (r *Replicas) addToCache(replica *state.Replica) {
	r.st.Cache = append(r.st.Cache, replica)
	r.st.Post(state.Cached{Replica: replica})
	for len(r.st.Cache) > MaxCached || r.cachedBytes() > MaxCachedBytes {
		r.evictOldest()
	}
}

func (r *Replicas) cachedBytes() (bytes int) {
	for _, cached := range r.st.Cache {
		bytes += cached.Bytes()
		if cached.Ledger != nil && len(cached.Records()) == 0 {
			bytes += cached.Ledger.Confirmed.Bytes() // it was inherited, and has never been shown
		}
	}
	return bytes
}

// evictOldest spares the ledgers that no store has, for as long as it can.
func (r *Replicas) evictOldest() {
	i := max(slices.IndexFunc(r.st.Cache, func(cached *state.Replica) bool { return !cached.HasUnsavedLedger() }), 0)
	oldest := r.st.Cache[i]
	r.st.Cache = slices.Delete(r.st.Cache, i, i+1)
	for _, rec := range oldest.Records() {
		r.st.Post(state.Forgot{Zone: oldest.Zone, Record: rec})
	}
	r.st.Post(state.Uncached{Zone: oldest.Zone})
}

// uncache gives a zone that was just entered the records of the last visit.
func (r *Replicas) uncache(z *state.Zone) {
	i := slices.IndexFunc(r.st.Cache, func(cached *state.Replica) bool { return cached.Zone == z.Index })
	if i >= 0 {
		z.Replica = r.st.Cache[i]
		r.st.Cache = slices.Delete(r.st.Cache, i, i+1)
	}
}
