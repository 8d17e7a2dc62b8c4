package state

import (
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// This file says whose word counts in a zone that demands a dedicated host, which is its referee.

// Trusts reports whether a peer's word for a zone's records is taken without a seal.
//
// In a signed zone only a dedicated peer's ever is. In another dedicated zone a member's is too while
// the referee is gone or has yet to catch up, since the members then hold the only copy.
func (s *State) Trusts(z *Zone, from peer.Info) bool {
	described := s.World.Zone(z.Index)
	isOnlyKept := s.Zones.Get(z.Index) != z
	isSucceedingAnother := z.Syncing && z.Referee != s.Self.ID
	switch {
	case s.MayHost(z.Index, from.Role):
		return true
	case described.Signed || isOnlyKept:
		return false
	case z.Hosting && (!z.HasBeenFirm || isSucceedingAnother):
		return true // it is taking over, and the members may hold more than it does
	case z.Host == s.Self.ID || z.Host.IsZero():
		return !s.isRefereeAround(z)
	}
	return false
}

// isRefereeAround reports whether a referee who holds the zone's state is still in it, though it may be stalled.
func (s *State) isRefereeAround(z *Zone) bool {
	switch {
	case z.Referee == s.Self.ID:
		return true
	case z.Referee.IsZero() && s.Self.Role != peer.Dedicated:
		return slices.ContainsFunc(s.Members(z.Index), func(p *Peer) bool { return p.Role == peer.Dedicated })
	}
	p := s.Peers.Get(z.Referee)
	return p != nil && p.IsMember(z.Index) || slices.Contains(s.Listing(z.Index).Members, z.Referee)
}

// MayHost reports whether a peer of some role may host a zone.
func (s *State) MayHost(z zone.Index, role peer.Role) bool {
	return role == peer.Dedicated || !s.World.Zone(z).Dedicated
}

// MayStore reports whether a zone is loaded from, and saved in, the store of a peer of some role.
func (s *State) MayStore(z zone.Index, role peer.Role) bool {
	return role == peer.Dedicated || !s.World.Zone(z).Signed
}

// StoreRootOf is [State.StoreRoot] for one zone.
func (s *State) StoreRootOf(z zone.Index) stamps.Root {
	if !s.MayStore(z, s.Self.Role) {
		return stamps.Unrooted
	}
	return s.StoreRoot()
}

// RootOf returns how far a member says that a zone is rooted, as far as that is believed.
func (s *State) RootOf(p *Peer, z zone.Index) stamps.Root {
	if !s.MayStore(z, p.Role) {
		return stamps.Unrooted
	}
	return p.In(z).Root
}

// MayEnter reports whether outputs, parcels and portables may go from one zone to another.
// A referee who hosts an unsigned zone can't vouch for what its members have put there.
func (s *State) MayEnter(from, to zone.Index) bool {
	return !s.World.Zone(to).Signed || s.World.Zone(from).Signed
}

// MayHaveEmitted reports whether a peer can be the host of the entity that an output names as its source.
func (s *State) MayHaveEmitted(from *Peer, in *wire.Input) bool {
	if s.MayHost(in.Zone, from.Role) {
		return true
	}
	if s.World.Zone(in.Zone).Signed {
		return false
	}
	source := s.World.Entity(in.Source)
	if source == nil && !entity.Spawned(in.Source) {
		return false
	}
	if source != nil && !s.mayEmit(source, in) {
		return false
	}
	mayBeHosting := func(z zone.Index) bool { return from.IsMember(z) && s.MayHost(z, from.Role) }
	isPortable := s.World.HasPortables() // a spawned one may be
	if source != nil {
		isPortable = source.Portable
	}
	if z := s.Route(in.Source); z != zone.None && !isPortable {
		return mayBeHosting(z) || s.IsPrivate(z)
	}
	// A portable may be anywhere, and so may what the first release has spawned.
	return slices.ContainsFunc(from.Zones, func(m wire.Membership) bool { return mayBeHosting(m.Zone) })
}

// mayEmit holds a built-in class to its connections. The handlers of a game's own can send anything.
func (s *State) mayEmit(source *entity.Def, in *wire.Input) bool {
	isOwnClass := slices.Contains(slices.Collect(s.World.Classes()), source.Class)
	return isOwnClass || slices.ContainsFunc(source.Connections, func(c entity.Connection) bool {
		return c.Target == in.Entity && c.Input == in.Name
	})
}
