package replica

import (
	"slices"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
)

// Bounds returns the counts that this part must keep within limits. It counts
// afresh, and doesn't trust the running totals.
func (r *Replicas) Bounds() []state.Bound {
	bounds := []state.Bound{{What: "cached zones", Count: len(r.st.Cache), Limit: MaxCached}}
	replicas := slices.Clone(r.st.Cache)
	senders := r.st.Peers.Len() + 1
	for _, j := range r.zones.Values() {
		replicas = append(replicas, j.Replica)
		bounds = append(bounds, state.Bound{What: "queued inputs in a zone", Count: len(j.queue), Limit: senders * maxQueued})
	}
	bounds = append(bounds, state.Bound{What: "kept zones", Count: r.kept.Len(), Limit: maxKept})
	for _, k := range r.kept.Values() {
		replicas = append(replicas, k.Replica)
	}
	for _, p := range replicas {
		spawned := state.Bound{What: "spawned entities in a zone", Limit: int(state.ForMerges) * state.MaxSpawned}
		bytes := state.Bound{What: "bytes of records in a zone", Limit: int(state.ForMerges) * state.MaxBytes}
		for _, rec := range p.Records() {
			bytes.Count += rec.Size()
			if rec.Birth != nil {
				spawned.Count++
			}
		}
		bounds = append(bounds, spawned, bytes)
	}
	return bounds
}
