package confirm

import (
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// A newcomer gets the ledger with the answer to its pull. These copies bring the little that has changed since.

// busyBacklog is the backlog at which a link gets no copy and no entries, so that neither can make a queue grow.
const busyBacklog = 256 << 10

// sendCopy leaves it to the peer to ask again, if the link is busy.
func (c *Confirm) sendCopy(to *state.Peer, held *state.Replica, since ledger.Version) {
	if to.Backlog >= busyBacklog {
		return
	}
	for _, part := range wire.CopyOf(held.Zone, held.Ledger.Confirmed, since).Parts(wire.BatchBytes) {
		c.st.Send(to.ID, part)
	}
}

func (c *Confirm) receiveCopy(from *state.Peer, part *wire.Copy) {
	held := c.shared(part.Zone)
	isNew := held == nil && part.Handover && !c.st.IsPrivate(part.Zone)
	if isNew {
		held = state.NewReplica(c.st.World, part.Zone)
	}
	if held == nil || held.Ledger == nil || !c.trusts(held, from) {
		c.st.Drop(stats.NotShared)
		return
	}
	m, err := c.copies.Add(from.ID, part)
	if err != nil {
		c.st.Drop(wire.Rejection(err))
	}
	if m == nil || m.Head.Compare(held.LedgerVersion()) <= 0 {
		return
	}
	isWhole := m.Since == ledger.Version{}
	base := held.Ledger.Confirmed
	if isWhole {
		base = &ledger.Snapshot{}
	}
	switch s := base.Next(m.Head, m.Records); {
	case s.Sum != m.Head.Sum && !isWhole:
		c.st.Send(from.ID, &wire.WantCopy{Zone: m.Zone}) // this node's history isn't the sender's
	case s.Sum != m.Head.Sum || !held.FitLedger(m.Records) || !isWithinLimits(s):
		c.st.Drop(stats.Malformed)
	case isNew:
		held.Ledger.Adopt(s)
		c.st.Post(state.Inherited{Replica: held})
		c.announce(held, false)
	default:
		c.adopt(m.Zone, s)
	}
}

// isWithinLimits allows for a save that was made before its classes were Confirmed.
func isWithinLimits(s *ledger.Snapshot) bool {
	return len(s.Records) <= ledger.MaxRecords && s.Bytes() <= state.MaxBytes
}

// trusts also takes the word of a keeper, who may answer a deposit with what its store has.
func (c *Confirm) trusts(held *state.Replica, from *state.Peer) bool {
	z := c.st.Open(held.Zone)
	if z == nil {
		z = &state.Zone{Index: held.Zone}
	}
	v := c.zones.Get(held.Zone)
	isAskedKeeper := v != nil && v.term != nil && v.term.deposit.keeper == from.ID
	return isAskedKeeper || c.st.Trusts(z, from.Info)
}
