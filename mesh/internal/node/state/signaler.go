package state

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// Signaler is how the node stands with its signaler.
type Signaler struct {
	// Admitted holds from the first welcome until the node leaves. Before it,
	// room time means nothing.
	Admitted  bool
	Connected bool
	// HasReconnected says that the present connection isn't the first.
	HasReconnected bool
	// ConnectedAt is when the connection was made, and AnsweredAsOf when the
	// last measurement of time that it answered was sent.
	ConnectedAt, AnsweredAsOf time.Duration
	// Outage is why the signaler can't be reached, or nil.
	Outage error
	// Capabilities are those of the instance that last welcomed the node.
	Capabilities signaling.Capabilities

	// Ticket is the node's latest, Claims what it says, and Keys check those of others.
	Ticket *ticket.Ticket
	Claims ticket.Claims
	Keys   []ticket.Key
}

// Listing is what the directory last said of a zone. It outlives an outage.
type Listing struct {
	// Current says that it was listed after this node last entered or woke.
	Current bool
	// Live says that it is being kept up to date, on the present connection.
	// CompleteAt is the local time by which any peer that was hidden by a cut
	// socket will be back in it.
	Live       bool
	CompleteAt time.Duration
	// Full says that the directory has turned this node away.
	Full    bool
	Members []peer.ID
	Holders []signaling.Cache
}

// Has reports whether it names a peer, as a member or a holder.
func (l Listing) Has(id peer.ID) bool {
	return slices.Contains(l.Members, id) || slices.ContainsFunc(l.Holders, func(h signaling.Cache) bool { return h.Peer == id })
}

// Keepers returns the peers who say that their stores keep the whole room.
func (s *State) Keepers() []signaling.Cache { return s.Listing(signaling.KeepersZone).Holders }

// MayKeep reports whether a peer of some role is one whose store roots the room.
func MayKeep(role peer.Role) bool { return role == peer.Owner || role == peer.Dedicated }

// IsKeeper reports whether this node's store keeps the whole room.
func (s *State) IsKeeper() bool { return s.Store.Present && MayKeep(s.Self.Role) }

// Store is what kind of store the node has.
type Store struct {
	Present bool
	// Shared says that all the room's players have the same one.
	Shared bool
	// HasPlayerStore says that there is one for the player's own entity.
	HasPlayerStore bool
	// IsSaveAway says that the ledgers need a store which no peer of the room has. Part confirm sets it.
	IsSaveAway bool
}

// StoreRoot returns what a load from the node's own store makes of a zone.
func (s *State) StoreRoot() stamps.Root {
	switch {
	case !s.Store.Present:
		return stamps.Unrooted
	case s.Store.Shared || MayKeep(s.Self.Role):
		return stamps.Rooted
	}
	return stamps.Kept
}

// Listing returns what is known of a zone, or the zero Listing.
func (s *State) Listing(z zone.Index) Listing {
	if l := s.Listings[z]; l != nil {
		return *l
	}
	return Listing{}
}
