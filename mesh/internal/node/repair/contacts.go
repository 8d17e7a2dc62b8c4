package repair

import (
	"slices"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// maxDialed is how many holders of a cache are worth making a link for. The newest
// caches nearly always contain the older ones.
const maxDialed = 3

// cacheVersion tells one of a peer's caches of a zone from the next.
type cacheVersion int64

const noCache cacheVersion = 0

// contact is a peer that may hold a zone's records.
type contact struct {
	peer peer.ID
	// isLinked says that a link is open and the peer has said where it is, and
	// isMember that this is in the zone.
	isLinked, isMember     bool
	isResponsive, isBarred bool
	isListed               bool // by the directory, and not a member by its own word
	// cache is the directory's word, of a peer that isn't a member.
	cache cacheVersion
	// isKeeper says that its store keeps the room, and isMissing that the zone's
	// standing waits for it.
	isKeeper, isMissing bool
	// supports says that it is a member that counts towards the majority.
	supports bool
}

// contactsOf returns a zone's members by their own word, then the others that
// the directory lists, the missing fellows and the keepers. The next call overwrites them.
func (r *Repair) contactsOf(in *zoneSync) []contact {
	z := in.Index
	r.contacts = r.contacts[:0]
	if r.st.IsPrivate(z) {
		return nil
	}
	for _, p := range r.st.Peers.Values() {
		if p.IsMember(z) {
			r.contacts = append(r.contacts, contact{
				peer:         p.ID,
				isLinked:     true,
				isMember:     true,
				isResponsive: !p.Suspected,
				isBarred:     r.st.IsBarred(p),
				supports:     p.Supports(z),
			})
		}
	}
	listing := r.st.Listing(z)
	for _, id := range listing.Members {
		r.addListed(z, id, noCache)
	}
	dialed := 0
	for _, h := range listing.Holders {
		// After a partition the newest may have missed what an older one has. So one
		// that is out of reach or partial takes no place, and one that is linked needs none.
		if dialed < maxDialed || r.st.Peers.Get(h.Peer) != nil || slices.Contains(in.Missing, h.Peer) {
			r.addListed(z, h.Peer, cacheVersion(h.Since+1))
		}
		source := in.sources[h.Peer]
		isPartial := source != nil && source.isPartial
		if r.st.Responsive(h.Peer) && !isPartial {
			dialed++
		}
	}
	for _, id := range in.Missing {
		r.find(z, id).isMissing = true
	}
	if !in.Synced && r.mayListingsLackHolders() {
		r.addLinked(z)
	}
	if r.hasSaves(in.Zone) {
		for _, k := range r.st.Keepers() {
			r.find(z, k.Peer).isKeeper = true
		}
	}
	return r.contacts
}

// mayListingsLackHolders reports whether the directory is out of reach, or has
// been so lately that others may not be back in it.
func (r *Repair) mayListingsLackHolders() bool {
	signaler := &r.st.Signaler
	return !signaler.Connected || signaler.HasReconnected && r.st.Now.Local < signaler.ConnectedAt+signaling.ReturnTime
}

// addLinked adds every linked peer, since any of them may have a cache.
func (r *Repair) addLinked(z zone.Index) {
	for _, p := range r.st.Peers.Values() {
		r.find(z, p.ID)
	}
}

// hasSaves reports whether a zone can have records to save. Whatever is spawned
// there comes from something that was placed, or is a player's own.
func (r *Repair) hasSaves(z *state.Zone) bool {
	return len(r.st.World.Placed(z.Index)) > 0 || z.Replica.Ledger != nil
}

// find returns a peer's contact, which it adds if need be.
func (r *Repair) find(z zone.Index, id peer.ID) *contact {
	i := slices.IndexFunc(r.contacts, func(c contact) bool { return c.peer == id })
	if i < 0 {
		i = len(r.contacts)
		r.addListed(z, id, noCache)
		r.contacts[i].isListed = false
	}
	return &r.contacts[i]
}

func (r *Repair) addListed(z zone.Index, id peer.ID, cache cacheVersion) {
	p := r.st.Peers.Get(id)
	if p != nil && p.IsMember(z) {
		return
	}
	r.contacts = append(r.contacts, contact{
		peer:         id,
		isLinked:     p != nil && p.HasPresence,
		isResponsive: r.st.Responsive(id),
		cache:        cache,
		isListed:     true,
	})
}
