package confirm

import (
	"slices"

	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/zone"
)

// With no store, a ledger goes with its last holder, and its chests are full again while
// their items are in packs. So a node that quits hands what it holds to one that stays.

// maxHandedOver limits the bytes of that, which a home line sends before a session has closed.
const maxHandedOver = 512 << 10

func (c *Confirm) handOver() {
	heir := c.heir()
	if heir == nil {
		return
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

// heir prefers a peer whom the directory lists, since that is how the next host finds it. Of those
// it prefers the leader, who is the likeliest to stay.
func (c *Confirm) heir() (best *state.Peer) {
	bestScore := 0
	for _, p := range c.st.Peers.Values() {
		score := 1
		if slices.ContainsFunc(c.st.Zones.Keys(), func(z zone.Index) bool { return c.st.Listing(z).Has(p.ID) }) {
			score += 2
		}
		if p.ID == c.st.Lobby.Leadership.Leader.Peer {
			score++
		}
		if p.HasPresence && !p.Suspected && score > bestScore {
			best, bestScore = p, score
		}
	}
	return best
}

// isFollowed reports whether another member of the zone votes on the ledger, and so has it.
func (c *Confirm) isFollowed(replica *state.Replica) bool {
	isVoter := func(p *state.Peer) bool {
		return !p.Suspected && slices.Contains(replica.Ledger.Confirmed.Voters, p.ID)
	}
	return slices.ContainsFunc(c.st.Members(replica.Zone), isVoter)
}
