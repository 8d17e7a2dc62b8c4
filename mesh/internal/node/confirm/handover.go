package confirm

import (
	"slices"

	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/zone"
)

// With no store, a ledger goes with its last holder, and its chests are full again while
// their items are in packs. So a node that quits hands what it holds to a few others, of whom one may stay.

const (
	maxHeirs = 3
	// maxHandedOver limits the bytes to all of them, which a home line sends before a session has closed.
	maxHandedOver = 512 << 10
)

func (c *Confirm) handOver() {
	held := c.st.AllHeld()
	room := maxHandedOver
	for _, heir := range c.heirs() {
		for _, replica := range slices.Backward(held) {
			if replica.HasUnsavedLedger() && replica.Ledger.Confirmed.Bytes() <= room {
				room -= replica.Ledger.Confirmed.Bytes()
				c.bequeath(heir, replica)
			}
		}
	}
}

func (c *Confirm) bequeath(heir *state.Peer, replica *state.Replica) {
	m := wire.CopyOf(replica.Zone, replica.Ledger.Confirmed, ledger.Version{})
	m.Handover = true
	for _, part := range m.Parts(wire.BatchBytes) {
		c.st.Send(heir.ID, part)
	}
}

// heirs prefers peers whom the directory lists, since that is how the next host finds them. Of those it
// prefers the leader, and then players who are elsewhere, since those who stand together often quit together.
func (c *Confirm) heirs() []*state.Peer {
	score := func(p *state.Peer) (score int) {
		if slices.ContainsFunc(c.st.Zones.Keys(), func(z zone.Index) bool { return c.st.Listing(z).Has(p.ID) }) {
			score += 4
		}
		if p.ID == c.st.Lobby.Leadership.Leader.Peer {
			score += 2
		}
		if p.Occupied != c.st.Occupied {
			score++
		}
		return score
	}
	heirs := slices.DeleteFunc(slices.Clone(c.st.Peers.Values()), func(p *state.Peer) bool { return !p.HasPresence || p.Suspected })
	slices.SortStableFunc(heirs, func(a, b *state.Peer) int { return score(b) - score(a) })
	return heirs[:min(len(heirs), maxHeirs)]
}
