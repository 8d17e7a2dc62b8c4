package confirm

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/backoff"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// This file confirms a ledger that has a store. The host sends its deposits to a keeper, which may be itself.

// depositTimeout outlasts a call to the store.
const depositTimeout = 20 * time.Second

var retry = backoff.Policy{First: 250 * time.Millisecond, Last: 4 * time.Second}

// deposit is a host's dealings with the store. One is on its way at a time.
type deposit struct {
	// keeper has the one that leads from since to version, or is zero.
	keeper         peer.ID
	since, version ledger.Version
	sentAt         time.Duration
	// storeHas is set when the store has turned out to be behind what is confirmed.
	storeHas *ledger.Version

	failure  string
	failures int
	retryAt  time.Duration
}

func (d *deposit) end() { d.keeper = peer.ID{} }

// mayDeposit keeps a host that is cut off from racing the main side's. The store would settle that, but at random.
func (z *visit) mayDeposit() bool { return z.Firm || z.HasQuorum() }

// keeper returns the peer through whom the room's store is written, or nobody.
// Should the room have several, all hosts pick the same: a dedicated peer's before the owner's.
func (c *Confirm) keeper(z *visit) peer.ID {
	st := c.st
	if st.IsPrivate(z.Index) || st.Store.Shared && !c.isReadOnly {
		return st.Self.ID
	}
	var keepers []peer.Info
	if st.StoreRoot() == stamps.Rooted && !c.isReadOnly {
		keepers = append(keepers, st.Self)
	}
	for _, listed := range st.Keepers() {
		if p := st.Peers.Get(listed.Peer); p != nil && state.MayKeep(p.Role) && st.MayStore(z.Index, p.Role) && p.HasPresence && !p.Suspected {
			keepers = append(keepers, p.Info)
		}
	}
	if len(keepers) == 0 {
		return peer.ID{}
	}
	return slices.MinFunc(keepers, compareKeepers).ID
}

// saveAwayAfter outlasts a keeper's reconnecting to the signaler.
const saveAwayAfter = 3 * time.Second

// reviewSave notes whether the room has a save that nobody present can write. Without the signaler, the last answer stands.
func (c *Confirm) reviewSave() {
	st := c.st
	keepers := st.Listing(signaling.KeepersZone)
	writesOwnStore := st.StoreRoot() == stamps.Rooted && !c.isReadOnly
	switch {
	case writesOwnStore || len(keepers.Holders) > 0:
		st.Store.IsSaveAway, c.lacksKeeperSince = false, 0
	case !keepers.Live || !slices.ContainsFunc(c.zones.Values(), c.needsRoomsStore):
		c.lacksKeeperSince = 0
	default:
		c.lacksKeeperSince = cmp.Or(c.lacksKeeperSince, st.Now.Local)
		if st.Reached(max(c.lacksKeeperSince+saveAwayAfter, keepers.CompleteAt), "confirm: the save is away") {
			st.Store.IsSaveAway = true
		}
	}
}

func (c *Confirm) needsRoomsStore(z *visit) bool {
	return z.LedgerNeedsStore && !c.st.IsPrivate(z.Index)
}

func compareKeepers(a, b peer.Info) int {
	if a.Role == b.Role {
		return a.ID.Compare(b.ID)
	}
	if a.Role == peer.Dedicated {
		return -1
	}
	return 1
}

func (c *Confirm) storeHindrance(z *visit) string {
	switch {
	case !c.keeper(z).IsZero():
		return z.term.deposit.failure
	case c.st.World.Zone(z.Index).Signed:
		return "a signed zone confirms only through the store of a dedicated peer"
	case c.isReadOnly:
		return "the host may not write the room's save, and its owner is out of reach"
	}
	return "the peer who has the room's save is out of reach"
}

func (c *Confirm) depositTail(z *visit) {
	d, log := &z.term.deposit, z.log()
	if !d.keeper.IsZero() && (!c.st.Responsive(d.keeper) || c.st.Reached(d.sentAt+depositTimeout, "confirm: deposit timeout")) {
		d.end()
	}
	if len(log.Tail) == 0 {
		d.failure, d.failures = "", 0
		return
	}
	if !d.keeper.IsZero() || !log.Tail[0].Stored || !z.mayDeposit() || !c.isAccepted(z, 1) {
		return
	}
	keeper := c.keeper(z)
	if keeper.IsZero() || !c.st.Reached(d.retryAt, "confirm: retry a deposit") {
		return
	}
	m := nextDeposit(z)
	d.keeper, d.sentAt = keeper, c.st.Now.Local
	d.since, d.version = m.Since, m.Head.Version
	for _, part := range m.Parts(wire.BatchBytes) {
		c.st.Send(keeper, part)
	}
}

// nextDeposit returns as many of the tail's entries as one commit of a store can take. An entry is never split.
func nextDeposit(z *visit) wire.Copy {
	log := z.log()
	m := wire.Copy{Zone: z.Index, Deposit: true, Since: log.Confirmed.Version}
	for _, s := range log.Tail {
		records := slices.Clone(s.Written)
		for _, earlier := range m.Records {
			if !slices.ContainsFunc(s.Written, func(r *entity.Record) bool { return r.ID == earlier.ID }) {
				records = append(records, earlier)
			}
		}
		if len(records) > ledger.MaxWritten {
			break
		}
		m.Head, m.Records = s.Head, records
	}
	if has := z.term.deposit.storeHas; has != nil || !log.Confirmed.Stored {
		// The store gets all that was confirmed without it.
		depth, _ := log.Depth(m.Head.Version)
		m.Since, m.Records = ledger.Version{}, log.At(depth).Records
		if has != nil {
			m.Since = *has
		}
	}
	return m
}

func (c *Confirm) deposited(from peer.ID, m *wire.Deposited) {
	z := c.zones.Get(m.Zone)
	if z == nil || z.term == nil || z.term.deposit.keeper != from || z.term.deposit.version.Stamp != m.Stamp {
		return
	}
	d, log := &z.term.deposit, z.log()
	d.end()
	c.st.ReviewNow()
	switch m.Outcome {
	case wire.Stored:
		depth, _ := log.Depth(d.version)
		*d = deposit{}
		if depth > 0 {
			c.confirm(z, depth)
		}
	case wire.Conflict:
		c.resolveConflict(z, m.Found)
	case wire.ReadOnly:
		if isOwnStoreAsGuest := from == c.st.Self.ID && !c.st.IsKeeper() && !c.st.IsPrivate(z.Index); isOwnStoreAsGuest {
			c.isReadOnly = true
		}
		c.noteFailure(d, m.Reason)
	case wire.Failed:
		c.noteFailure(d, m.Reason)
	}
}

func (c *Confirm) resolveConflict(z *visit, found ledger.Version) {
	d, confirmed := &z.term.deposit, z.log().Confirmed.Version
	switch {
	case found == d.since:
		c.noteFailure(d, "it has refused to replace what it holds")
	case found.Stored && found.Stamp == confirmed.Stamp:
		*d = deposit{} // an earlier deposit was stored after all
	case found.Compare(confirmed) < 0 && (d.storeHas == nil || *d.storeHas != found):
		d.storeHas = &found
	default:
		c.noteFailure(d, "it holds what this host has yet to get")
	}
}

func (c *Confirm) noteFailure(d *deposit, reason string) {
	d.failure = "the room's store is failing: " + reason
	d.retryAt = c.st.Now.Local + retry.Wait(d.failures, 0.5)
	d.failures++
}
