package replicate

import (
	"slices"

	"github.com/zonemesh/zonemesh/zone"
)

// Limits of the cache of zones that the node has left.
const (
	MaxCached      = 16
	MaxCachedBytes = 8 << 20
)

// keep puts a zone that was just left in the cache, if it has anything to keep.
func (r *Replicator) keep(j *joined) {
	if len(j.records) == 0 {
		return
	}
	// Passing through without catching up doesn't make a cache any newer.
	if j.synced {
		j.current = r.now.Room
	}
	r.cache = append(r.cache, j.Replica)
	r.port.Caching(j.zone, true, j.current)

	bytes := 0
	for _, p := range r.cache {
		bytes += p.bytes
	}
	for len(r.cache) > MaxCached || bytes > MaxCachedBytes {
		oldest := r.cache[0]
		r.cache, bytes = slices.Delete(r.cache, 0, 1), bytes-oldest.bytes
		for _, rec := range oldest.records {
			r.trace.Forgot(oldest.zone, rec)
		}
		r.port.Caching(oldest.zone, false, 0)
	}
}

func (r *Replicator) cached(z zone.Index) int {
	return slices.IndexFunc(r.cache, func(p *Replica) bool { return p.zone == z })
}

// uncache returns the replica to enter a zone with.
func (r *Replicator) uncache(z zone.Index) *Replica {
	i := r.cached(z)
	if i < 0 {
		return newReplica(r.world, z)
	}
	p := r.cache[i]
	r.cache = slices.Delete(r.cache, i, i+1)
	return p
}

// Held returns the records of a zone that the node is in or has cached, or nil.
func (r *Replicator) Held(z zone.Index) *Replica {
	if i := r.cached(z); i >= 0 {
		return r.cache[i]
	}
	return r.Replica(z)
}
