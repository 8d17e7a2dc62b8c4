package replica

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// A keeper is a peer whose store roots the room. The host of a zone that it isn't
// in pulls that zone's save from it, and then sends it the commits to save.

const (
	// maxKept limits the zones that a keeper holds for others at once, and
	// maxKeptLinks the links that it keeps open for them. A host whose link it lets
	// go dials again, and catches it up.
	maxKept, maxKeptLinks = 256, 64
	// keptLinger is how long a zone is held after its hosts have gone.
	keptLinger = 5 * time.Second
)

// kept is a zone that the node saves for others.
type kept struct {
	*joined
	users  []peer.ID
	usedAt time.Duration
}

// open returns a zone that the node is a member of or keeps, or nil.
func (r *Replicas) open(z zone.Index) *joined {
	if k := r.kept.Get(z); k != nil {
		return k.joined
	}
	return r.zones.Get(z)
}

// remoteKeepers returns the linked keepers that aren't members of a zone.
func (r *Replicas) remoteKeepers(z zone.Index) (keepers []*state.Peer) {
	for _, listed := range r.st.Keepers() {
		if p := r.st.Peers.Get(listed.Peer); p != nil && state.MayKeep(p.Role) && r.st.MayStore(z, p.Role) && !p.IsMember(z) {
			keepers = append(keepers, p)
		}
	}
	return keepers
}

// keepFor has a keeper hold a zone for one of its members.
func (r *Replicas) keepFor(user peer.ID, index zone.Index) {
	st := r.st
	p := st.Peers.Get(user)
	if !st.IsKeeper() || st.Zones.Get(index) != nil || p == nil || !p.IsMember(index) {
		return
	}
	k := r.kept.Get(index)
	if k == nil {
		k = r.startKeeping(index)
	}
	if !slices.Contains(k.users, user) {
		k.users = append(k.users, user)
		st.ReviewNow()
	}
	k.usedAt = st.Now.Local
}

func (r *Replicas) startKeeping(index zone.Index) *kept {
	if r.kept.Len() == maxKept {
		oldest := slices.MinFunc(r.kept.Values(), func(a, b *kept) int { return cmp.Compare(a.usedAt, b.usedAt) })
		r.stopKeeping(oldest.Index)
	}
	k := &kept{joined: newJoined(state.NewZone(r.st.World, index))}
	r.uncache(k.Zone)
	r.kept.Set(index, k)
	r.st.Kept.Set(index, k.Zone)
	r.st.Post(state.ZoneKept{Zone: k.Zone})
	return k
}

// stopKeeping moves a zone to the cache, if it is kept.
func (r *Replicas) stopKeeping(index zone.Index) {
	if k := r.kept.Get(index); k != nil {
		r.kept.Delete(index)
		r.st.Kept.Delete(index)
		r.st.Post(state.ZoneReleased{Zone: k.Zone})
		r.cache(k.Zone)
	}
}

func (r *Replicas) reviewKept() {
	links := 0
	for _, k := range r.kept.Values() {
		r.expire(k.joined)
		k.users = slices.DeleteFunc(k.users, func(id peer.ID) bool {
			p := r.st.Peers.Get(id)
			return p == nil || !p.IsMember(k.Index)
		})
		for _, id := range k.users {
			k.usedAt = r.st.Now.Local
			if links < maxKeptLinks {
				links++
				r.st.WantLink(id)
			}
		}
		if len(k.users) == 0 && r.st.Reached(k.usedAt+keptLinger, "replica: stop keeping a zone") {
			r.stopKeeping(k.Index)
		}
	}
}
