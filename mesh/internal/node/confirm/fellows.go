package confirm

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// This file says when a peer no longer counts towards a majority, though no majority has agreed to that.

// giveUpAfter is how long a fellow must be both silent and unlisted to be taken for dead.
// That is a bet, without which a lone survivor could never go on.
const giveUpAfter = 20 * time.Second

// fellow is a voter or a member that the node has known of during its stay.
type fellow struct {
	hasDeparted bool
	// absentSince is zero while it is heard or listed, and while there is no listing.
	absentSince time.Duration
}

func (c *Confirm) noteDeparture(id peer.ID) {
	for _, z := range c.zones.Values() {
		if f := z.fellows.Get(id); f != nil {
			f.hasDeparted = true
			c.st.ReviewNow()
		}
	}
}

func (z *visit) hasDeparted(id peer.ID) bool {
	f := z.fellows.Get(id)
	return f != nil && f.hasDeparted
}

func (c *Confirm) isInTouch(id peer.ID) bool {
	p := c.st.Peers.Get(id)
	return p != nil && p.IsInTouch()
}

func (c *Confirm) isHeardOrListed(z *visit, id peer.ID) bool {
	p := c.st.Peers.Get(id)
	return p != nil && !p.Suspected || c.st.Listing(z.Index).Has(id)
}

func (c *Confirm) reviewFellows(z *visit) {
	if z.log().Confirmed.Stored {
		return
	}
	meet := func(id peer.ID) {
		if z.fellows.Get(id) == nil {
			z.fellows.Set(id, &fellow{})
		}
	}
	for _, p := range c.st.Peers.Values() {
		if p.IsMember(z.Index) {
			meet(p.ID)
		}
	}
	// The first to reach a level mustn't take the others for gone because they aren't listed yet.
	if z.Replica.IsCarried {
		z.Replica.IsCarried, z.knowsParty = false, true
		for _, id := range votersOf(z.log().Confirmed, z.log().Tail) {
			if id != c.st.Self.ID {
				meet(id)
			}
		}
	}
	isFollower := z.Host != c.st.Self.ID && z.hasFollowed
	for _, id := range z.log().Tip().Voters {
		if id != c.st.Self.ID && (isFollower || c.isHeardOrListed(z, id)) {
			meet(id)
		}
	}
	for _, id := range z.fellows.Keys() {
		f := z.fellows.Get(id)
		if !c.st.Listing(z.Index).Live || c.isHeardOrListed(z, id) {
			f.absentSince = 0
		} else {
			f.absentSince = cmp.Or(f.absentSince, c.st.Now.Local)
		}
	}
}

// isGone reports whether a peer can't be voting elsewhere. One that this node has never
// known of in the zone is gone if the directory, having had time to hear from it, doesn't list it.
func (c *Confirm) isGone(z *visit, id peer.ID) bool {
	if z.term != nil {
		if f := z.term.followers.Get(id); f != nil && f.holdsNothing {
			return true
		}
	}
	f := z.fellows.Get(id)
	if f == nil {
		listing := c.st.Listing(z.Index)
		return listing.Live && !c.isHeardOrListed(z, id) && c.wasOnlineAt(c.completeAt(z))
	}
	return f.hasDeparted || f.absentSince != 0 && c.wasOnlineAt(f.absentSince+giveUpAfter)
}

// completeAt returns the local time by which the zone's listing has everyone who may hold its ledger.
// A newcomer can reach a level before the party does, which brings the players' ledgers with it.
func (c *Confirm) completeAt(z *visit) time.Duration {
	at := c.st.Listing(z.Index).CompleteAt
	if z.knowsParty || c.st.LevelBegan == 0 || !c.st.World.IsPlayerZone(z.Index) {
		return at
	}
	levelAge := max(c.st.Now.Room-c.st.LevelBegan, 0)
	return max(at, c.st.Now.Local-levelAge+giveUpAfter)
}

// testInterval is the least time between two tests of the signaler.
const testInterval = time.Second

// wasOnlineAt reports whether the signaler has answered something that was sent after a time, and so
// whether the listings reach that far. A socket can be dead for many seconds before that is noticed.
func (c *Confirm) wasOnlineAt(then time.Duration) bool {
	if c.st.Signaler.AnsweredAsOf >= then {
		return true
	}
	dueAt := then
	if c.testedAt >= then {
		dueAt = c.testedAt + testInterval
	}
	if c.st.Reached(dueAt, "confirm: test the signaler") {
		c.testedAt = c.st.Now.Local
		c.st.WakeBy(c.testedAt+testInterval, "confirm: test the signaler")
		c.st.Post(state.TestSignaler{})
	}
	return false
}

// forgetFormerMembers drops the fellows that a confirmed entry has done without.
func (z *visit) forgetFormerMembers(st *state.State) {
	log := z.log()
	voters := votersOf(log.Confirmed, log.Tail)
	for _, id := range slices.Clone(z.fellows.Keys()) {
		p := st.Peers.Get(id)
		if isMember := p != nil && p.IsMember(z.Index); isMember || slices.Contains(voters, id) {
			continue
		}
		z.fellows.Delete(id)
	}
	if z.term == nil {
		return
	}
	for _, id := range slices.Clone(z.term.followers.Keys()) {
		if st.Peers.Get(id) == nil && !slices.Contains(voters, id) {
			z.term.followers.Delete(id)
		}
	}
}
