package state

import (
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// Signaler is how the node stands with its signaler.
type Signaler struct {
	// Admitted holds from the first welcome until the node leaves. Before it,
	// room time means nothing.
	Admitted  bool
	Connected bool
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
	// Full says that the directory has turned this node away.
	Full    bool
	Members []peer.ID
	Holders []signaling.Cache
}

// Listing returns what is known of a zone, or the zero Listing.
func (s *State) Listing(z zone.Index) Listing {
	if l := s.Listings[z]; l != nil {
		return *l
	}
	return Listing{}
}
