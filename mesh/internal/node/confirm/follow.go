package confirm

import (
	"slices"

	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/zone"
)

// This file is a node's side of a ledger that another hosts. A voter that has left
// the zone answers from its cache, until the others have voted it out.

// greetHost asks a host to begin, in case this node has ignored it so far.
func (c *Confirm) greetHost(z *visit) {
	host := c.st.Peers.Get(z.Host)
	if host != nil && z.Synced && z.greeted != host.ID {
		z.greeted = host.ID
		c.vote(host, z.Replica, wire.IsOutOfStep)
	}
}

func (c *Confirm) vote(to *state.Peer, held *state.Replica, says wire.VoteKind) {
	log := held.Ledger
	m := &wire.Vote{Zone: held.Zone, Says: says, Promised: log.Promised, Accepted: log.Accepted, Confirmed: log.Confirmed.Version, Tip: log.Tip().Version}
	if says == wire.Promises {
		m.Tail = wire.EntriesAfter(log.Confirmed, log.Tail)
	}
	c.st.Send(to.ID, m)
}

// follow returns the replica that a host's message is for, having promised to follow
// its ballot. It returns nil if the node doesn't follow it.
func (c *Confirm) follow(host *state.Peer, index zone.Index, ballot ledger.Ballot) *state.Replica {
	held, z := c.shared(index), c.zones.Get(index)
	switch {
	case ballot.Writer != host.ID || !host.IsMember(index):
		return nil
	case held == nil:
		c.st.Send(host.ID, &wire.Vote{Zone: index, Says: wire.HoldsNothing})
		return nil
	case z != nil && (z.Host != host.ID || !z.Synced):
		if z.greeted == host.ID {
			z.greeted = peer.ID{}
		}
		return nil
	case !c.trusts(held, host):
		return nil
	case ballot.Compare(held.Ledger.Promised) < 0:
		c.vote(host, held, wire.IsOutOfStep)
		return nil
	}
	held.Ledger.Promised = ballot
	if z != nil {
		z.greeted = host.ID
	}
	return held
}

func (c *Confirm) promise(host *state.Peer, m *wire.Prepare) {
	held := c.follow(host, m.Zone, m.Ballot)
	if held == nil || host.Backlog >= busyBacklog {
		return
	}
	c.confirmThrough(held, m.Confirmed)
	if held.LedgerVersion() == m.Confirmed {
		c.vote(host, held, wire.Promises)
	} else {
		c.vote(host, held, wire.IsOutOfStep)
	}
}

func (c *Confirm) accept(host *state.Peer, m *wire.Propose) {
	held := c.follow(host, m.Zone, m.Ballot)
	if held == nil {
		return
	}
	log := held.Ledger
	depth, hasBase := log.Depth(m.Base)
	extendsTail := log.Accepted == m.Ballot && depth == len(log.Tail)
	isInStep := hasBase && (m.First || extendsTail)
	if !isInStep {
		c.vote(host, held, wire.IsOutOfStep)
		return
	}
	entries, ok := c.decode(held, log.At(depth), m.Entries)
	if !ok || depth+len(entries) > maxHeldTail {
		c.st.Drop(stats.Malformed)
		return
	}
	log.Tail, log.Accepted = slices.Concat(log.Tail[:depth], entries), m.Ballot
	c.confirmThrough(held, m.Confirmed)
	if z := c.zones.Get(m.Zone); z != nil {
		z.hasFollowed = true
		c.st.ShowLedger(z.Zone)
		c.st.ReviewNow()
	}
	if !log.Confirmed.Stored && (m.First || len(entries) > 0) {
		c.vote(host, held, wire.Accepts)
	}
}

// maxHeldTail is a host's full tail, on top of one that this node has yet to hear confirmed.
const maxHeldTail = 4 * ledger.MaxTail

// decode reports false for entries that no host could have made.
func (c *Confirm) decode(held *state.Replica, base *ledger.Snapshot, entries wire.Entries) ([]*ledger.Snapshot, bool) {
	tail, err := entries.Apply(base)
	isUnsound := func(s *ledger.Snapshot) bool { return !held.FitLedger(s.Written) || !isWithinLimits(s) }
	return tail, err == nil && !slices.ContainsFunc(tail, isUnsound)
}

// confirmThrough takes a host's word that a version is confirmed, if the tail leads to it.
func (c *Confirm) confirmThrough(held *state.Replica, v ledger.Version) {
	if depth, _ := held.Ledger.Depth(v); depth > 0 {
		held.Ledger.Confirm(depth)
		c.announce(held, false)
	}
}
