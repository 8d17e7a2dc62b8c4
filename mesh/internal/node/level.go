package node

import (
	"maps"
	"slices"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// Each level of a room gets a node of its own, with the same key. The old one stops dead, and the
// new one starts as though that had been restarted with its disk intact.

// Baggage is what a peer takes to the next level.
type Baggage struct {
	// Lobby has the notices, which a signaler that has just restarted needs back.
	Lobby state.Lobby
	// Orders are those that have had no answer.
	Orders []signaling.Order
	// LastInput keeps new inputs from being taken for those that a player's entity has had.
	LastInput uint32
	// Ledgers are those of the players' entities, by the zone's name. They are whole, since a
	// voter must remember all that it has promised and accepted.
	Ledgers    map[string]*ledger.Log
	IsSaveAway bool
}

// IsAdvancing reports whether the node has ordered a change of level, and waits for it.
func (n *Node) IsAdvancing() bool { return n.moderation.IsAdvancing() }

// Pack returns the node's baggage, which shares the ledgers with it. Abandon it before another node takes that.
func (n *Node) Pack() Baggage {
	st := n.st
	b := Baggage{Lobby: st.Lobby, Orders: n.moderation.Unanswered(), LastInput: n.inputs.Last(), Ledgers: map[string]*ledger.Log{}}
	b.IsSaveAway = st.Store.IsSaveAway
	b.Lobby.Signed = maps.Clone(b.Lobby.Signed)
	for _, replica := range st.AllHeld() {
		if st.World.IsPlayerZone(replica.Zone) && !st.IsPrivate(replica.Zone) {
			b.Ledgers[st.World.Zone(replica.Zone).Name] = replica.Ledger
		}
	}
	return b
}

// Fits reports whether a world can have the players' entities.
func (b Baggage) Fits(w *world.World) bool {
	for name, log := range b.Ledgers {
		z := w.Index(name)
		if !w.IsPlayerZone(z) || !state.NewReplica(w, z).FitLedger(log.Tip().Records) {
			return false
		}
	}
	return true
}

// unpack takes baggage that fits.
func (n *Node) unpack(b Baggage) {
	n.moderation.Keep(b.Lobby)
	for _, o := range b.Orders {
		n.moderation.Order(o)
	}
	n.inputs.FollowOn(b.LastInput)
	n.st.Store.IsSaveAway = b.IsSaveAway
	for _, name := range slices.Sorted(maps.Keys(b.Ledgers)) {
		replica := state.NewReplica(n.st.World, n.st.World.Index(name))
		replica.Ledger, replica.IsCarried = b.Ledgers[name], true
		n.st.Cache = append(n.st.Cache, replica)
		n.st.Post(state.Cached{Replica: replica})
	}
}

// Abandon ends the node at once, and without a goodbye. The signaler keeps its place, and a
// peer that is still on this level goes on counting it, so that it confirms nothing alone.
func (n *Node) Abandon() {
	n.post(state.Disconnected{})
	n.st.Closing = true
	n.post(state.Leave{IsSilent: true})
}
