// Package confirm replicates each zone's ledger, and decides which of its entries will last.
//
// Where the room has a store, that decides. The host deposits its entries there, naming the
// version that they replace, so of two hosts only one can go on.
//
// Otherwise a majority does, as in Paxos. A new host has a majority promise to follow it,
// and takes over the best tail among theirs. An entry is confirmed once a majority has accepted
// it. Each entry names the voters for the next, so a majority has to agree that one has gone.
//
// Either way the members are sent each entry at once, to show it.
package confirm

import (
	"cmp"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// Confirm is one node's part in that.
type Confirm struct {
	st     *state.State
	zones  ordered.Map[zone.Index, *visit]
	copies wire.Assemblers
	// roomHasStore stays true once the node has heard of one, so that items wait while it is away.
	roomHasStore bool
	// isReadOnly says that the node's own store has refused it.
	isReadOnly bool
	// lacksKeeperSince is when the directory began to list no keeper of a store that is needed, or zero.
	lacksKeeperSince time.Duration
	// testedAt is when the signaler was last asked for a sign of life.
	testedAt time.Duration
}

// visit is the node's stay in a zone that has a ledger.
type visit struct {
	*state.Zone
	fellows ordered.Map[peer.ID, *fellow]
	// hasFollowed says that the node has been part of the ledger's upkeep during this stay.
	hasFollowed bool
	// knowsParty says that the node has brought the ledger from the last level, and has its voters for fellows.
	knowsParty bool
	// greeted is the host who has been told where this node stands.
	greeted peer.ID
	// term is nil unless the node hosts.
	term *term
}

func (z *visit) log() *ledger.Log { return z.Replica.Ledger }

// New returns that of a node that is in no zone.
func New(st *state.State) *Confirm {
	return &Confirm{st: st, zones: ordered.New[zone.Index, *visit](cmp.Compare), copies: wire.Assemblers{}}
}

// Handle takes an event.
func (c *Confirm) Handle(e state.Event) {
	switch e := e.(type) {
	case state.Received:
		c.receive(e.From, e.Message)
	case state.ZoneEntered:
		if e.Zone.Replica.Ledger != nil {
			c.zones.Set(e.Zone.Index, &visit{Zone: e.Zone, fellows: ordered.New[peer.ID, *fellow](peer.ID.Compare)})
		}
	case state.ZoneLeft:
		c.zones.Delete(e.Zone.Index)
	case state.SteppedDown:
		if z := c.zones.Get(e.Zone.Index); z != nil {
			z.endTerm()
		}
	case state.LedgerFound:
		c.adopt(e.Zone, e.Snapshot)
	case state.LinkClosed:
		c.unlink(e.Peer.ID)
	case state.Quitting:
		c.handOver()
	case state.Expelled:
		c.noteDeparture(e.Peer)
	case state.Woke:
		for _, z := range c.zones.Values() {
			z.hasFollowed = false
		}
	}
}

func (c *Confirm) receive(from peer.Info, m wire.Message) {
	if m, is := m.(*wire.Deposited); is {
		c.deposited(from.ID, m) // it may be from this node's own store
		return
	}
	p := c.st.Peers.Get(from.ID)
	if p == nil {
		return
	}
	switch m := m.(type) {
	case *wire.Prepare:
		c.promise(p, m)
	case *wire.Propose:
		c.accept(p, m)
	case *wire.Vote:
		c.countVote(p, m)
	case *wire.Copy:
		if !m.Deposit {
			c.receiveCopy(p, m)
		}
	case *wire.WantCopy:
		if held := c.shared(m.Zone); held != nil {
			c.sendCopy(p, held, m.Since)
		}
	case *wire.Bye:
		if m.Leaving {
			c.noteDeparture(p.ID)
		}
	}
}

func (c *Confirm) unlink(id peer.ID) {
	delete(c.copies, id)
	for _, z := range c.zones.Values() {
		if z.greeted == id {
			z.greeted = peer.ID{}
		}
		if z.term != nil {
			z.term.unlink(id)
		}
	}
}

// shared returns the replica of a zone whose ledger the node holds and may speak of, or nil.
func (c *Confirm) shared(z zone.Index) *state.Replica {
	if held := c.st.Held(z); held != nil && held.Ledger != nil && !c.st.IsPrivate(z) {
		return held
	}
	return nil
}

// Review leads the ledgers of the zones that the node hosts, and follows the rest.
func (c *Confirm) Review() {
	st := c.st
	c.roomHasStore = c.roomHasStore || st.StoreRoot() == stamps.Rooted || st.Signaler.Claims.OwnerSaves || len(st.Keepers()) > 0
	for _, z := range c.zones.Values() {
		z.LedgerNeedsStore = c.roomHasStore || st.IsPrivate(z.Index) || z.log().Tip().Stored || st.World.Zone(z.Index).Signed
		c.reviewFellows(z)
		switch {
		case z.Replica.IsLedgerIdle():
			z.LedgerIsOpen = z.Writing() // it is led once it has an entry
		case z.Writing():
			c.lead(z)
		default:
			z.endTerm()
			c.greetHost(z)
		}
		st.ShowLedger(z.Zone)
	}
	c.reviewSave()
}

// adopt takes a snapshot that was confirmed elsewhere, if it beats the one held.
func (c *Confirm) adopt(index zone.Index, s *ledger.Snapshot) {
	held := c.st.Held(index)
	if held == nil || s.Compare(held.LedgerVersion()) <= 0 {
		return
	}
	isInLog := held.Ledger.Adopt(s)
	switch z := c.zones.Get(index); {
	case z == nil:
	case z.Hosting && !isInLog:
		c.dropTerm(z)
	case !isInLog || s.Stamp.Writer != z.Host:
		z.greeted = peer.ID{} // the host may not have it
	}
	c.announce(held, false)
}

// announce follows each change to what is confirmed.
func (c *Confirm) announce(held *state.Replica, isOwn bool) {
	if z := c.zones.Get(held.Zone); z != nil {
		c.st.ShowLedger(z.Zone)
		z.forgetFormerMembers(c.st)
		if z.term != nil {
			for _, f := range z.term.followers.Values() {
				f.notBefore = 0 // it may have been what this node has just learnt that put the follower ahead
			}
		}
	}
	c.st.Post(state.LedgerConfirmed{Zone: held.Zone, Snapshot: held.Ledger.Confirmed, IsOwn: isOwn})
	c.st.ReviewNow()
}
