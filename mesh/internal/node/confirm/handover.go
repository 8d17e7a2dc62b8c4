package confirm

import (
	"slices"

	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
)

// With no store, a ledger goes with its last holder, and its chests are full again while
// their items are in packs. So a node that quits hands what it holds to one that stays.

// maxHandedOver limits the bytes of that, which a home line sends before a session has closed.
const maxHandedOver = 512 << 10

func (c *Confirm) handOver() {
	i := slices.IndexFunc(c.st.Peers.Values(), func(p *state.Peer) bool { return p.HasPresence && !p.Suspected })
	if i < 0 {
		return
	}
	heir := c.st.Peers.Values()[i]
	if leader := c.st.Peers.Get(c.st.Lobby.Leadership.Leader.Peer); leader != nil && !leader.Suspected {
		heir = leader // who is the likeliest to stay
	}
	held := slices.Clone(c.st.Cache)
	for _, z := range c.zones.Values() {
		held = append(held, z.Replica)
	}
	room := maxHandedOver
	for _, replica := range slices.Backward(held) {
		if !replica.HasUnsavedLedger() || replica.Ledger.Confirmed.Bytes() > room || c.isFollowed(replica) {
			continue
		}
		room -= replica.Ledger.Confirmed.Bytes()
		m := wire.CopyOf(replica.Zone, replica.Ledger.Confirmed, ledger.Version{})
		m.Handover = true
		for _, part := range m.Parts(wire.BatchBytes) {
			c.st.Send(heir.ID, part)
		}
	}
}

// isFollowed reports whether another member of the zone votes on the ledger, and so has it.
func (c *Confirm) isFollowed(replica *state.Replica) bool {
	isVoter := func(p *state.Peer) bool {
		return !p.Suspected && slices.Contains(replica.Ledger.Confirmed.Voters, p.ID)
	}
	return slices.ContainsFunc(c.st.Members(replica.Zone), isVoter)
}
