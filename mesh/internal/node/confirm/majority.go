package confirm

import (
	"cmp"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// This file confirms a ledger that has no store.

// promise is a tail that some peer had accepted when it promised to follow this host.
type promise struct {
	after  ledger.Version
	ballot ledger.Ballot
	tail   []*ledger.Snapshot
}

func (p *promise) beats(other *promise) bool {
	order := p.ballot.Compare(other.ballot)
	return order > 0 || order == 0 && len(p.tail) > len(other.tail)
}

func (c *Confirm) notePromise(z *visit, f *follower, m *wire.Vote) {
	confirmed := z.log().Confirmed
	if m.Promised != z.term.ballot || z.term.isRecovered {
		return
	}
	if m.Confirmed != confirmed.Version {
		f.isAsked = false // this node has learnt more since it asked
		return
	}
	tail, ok := c.decode(z.Replica, confirmed, m.Tail)
	if !ok {
		c.st.Drop(stats.Malformed)
		return
	}
	f.hasAnswered, f.promise = true, &promise{after: m.Confirmed, ballot: m.Accepted, tail: tail}
}

// votersOf returns all who are named in some snapshots.
func votersOf(confirmed *ledger.Snapshot, tail []*ledger.Snapshot) []peer.ID {
	voters := slices.Clone(confirmed.Voters)
	for _, s := range tail {
		voters = append(voters, s.Voters...)
	}
	slices.SortFunc(voters, peer.ID.Compare)
	return slices.Compact(voters)
}

// isMajority counts this node among those who agree.
func (c *Confirm) isMajority(voters []peer.ID, agrees func(peer.ID) bool) bool {
	count := 0
	for _, id := range voters {
		if id == c.st.Self.ID || agrees(id) {
			count++
		}
	}
	return 2*count > len(voters)
}

func (c *Confirm) isUnanimous(z *visit, peers []peer.ID, agrees func(peer.ID) bool) bool {
	return !slices.ContainsFunc(peers, func(id peer.ID) bool { return id != c.st.Self.ID && !agrees(id) && !c.isGone(z, id) })
}

// isQuorum reports whether a majority of some voters agree, or all of them who are left.
// Any two such sets overlap, unless a voter that was taken for gone is not.
func (c *Confirm) isQuorum(z *visit, voters []peer.ID, agrees func(peer.ID) bool) bool {
	return c.isMajority(voters, agrees) || c.isUnanimous(z, voters, agrees)
}

// isBlank reports whether this node has never accepted an entry of the ledger.
func (z *visit) isBlank() bool {
	return z.log().Confirmed.Version == ledger.Version{} && z.log().Accepted == ledger.Ballot{}
}

// recover gathers promises, and takes over the best tail once it has enough of them.
func (c *Confirm) recover(z *visit) {
	t, log := z.term, z.log()
	own := &promise{ballot: log.Accepted, tail: log.Tail}
	best := own
	// A signed zone has never been confirmed by its members, whose promises could be made up.
	if !log.Confirmed.Stored && !c.st.World.Zone(z.Index).Signed {
		hasPromised := func(id peer.ID) bool {
			f := t.followers.Get(id)
			return f != nil && f.promise != nil && f.promise.after == log.Confirmed.Version
		}
		for _, id := range t.followers.Keys() {
			if p := t.followers.Get(id).promise; hasPromised(id) && p.beats(best) {
				best = p
			}
		}
		if awaited, isEnough := c.awaitedPromises(z, best.tail, hasPromised); !isEnough {
			c.prepare(z, awaited, hasPromised)
			return
		}
	}
	if best != own && len(own.tail) > 0 {
		c.st.Post(state.TailDropped{Zone: z.Index})
	}
	log.Tail, log.Accepted = best.tail, t.ballot
	t.isRecovered, z.hasFollowed = true, true
	for _, f := range t.followers.Values() {
		f.isAsked, f.promise = false, nil
	}
	c.st.ShowLedger(z.Zone)
}

// awaitedPromises returns whom to ask, and whether enough have answered. That takes a majority of the voters
// of each snapshot. Where too many of them have gone, it takes everyone else who may know what they did last.
func (c *Confirm) awaitedPromises(z *visit, tail []*ledger.Snapshot, hasPromised func(peer.ID) bool) (awaited []peer.ID, isEnough bool) {
	confirmed := z.log().Confirmed
	awaited = votersOf(confirmed, tail)
	lacksMajority := func(s *ledger.Snapshot) bool { return !s.Stored && !c.isMajority(s.Voters, hasPromised) }
	if !lacksMajority(confirmed) && !slices.ContainsFunc(tail, lacksMajority) {
		return awaited, true
	}
	if !c.isUnanimous(z, awaited, hasPromised) {
		return awaited, false
	}
	listing := c.st.Listing(z.Index)
	awaited = slices.Concat(awaited, z.fellows.Keys(), listing.Members)
	if !z.hasFollowed {
		for _, h := range listing.Holders {
			awaited = append(awaited, h.Peer)
		}
	}
	// A room that has a store has nearly always had it, so nobody who is hidden by a cut socket has confirmed anything.
	mayStartAtOnce := z.LedgerNeedsStore && z.isBlank() && listing.Current
	if !z.Firm && !mayStartAtOnce || !c.isUnanimous(z, awaited, hasPromised) {
		z.term.unanimousAt = 0
		return awaited, false
	}
	z.term.unanimousAt = cmp.Or(z.term.unanimousAt, c.st.Now.Local)
	if z.hasFollowed || mayStartAtOnce {
		return awaited, true
	}
	return awaited, listing.Live && c.wasOnlineAt(max(z.term.unanimousAt, c.completeAt(z)))
}

func (c *Confirm) prepare(z *visit, awaited []peer.ID, hasPromised func(peer.ID) bool) {
	for _, p := range c.audience(z, awaited) {
		f := z.term.follower(p.ID)
		if hasPromised(p.ID) {
			continue
		}
		if f.promise != nil {
			f.isAsked, f.promise = false, nil // it was for an earlier snapshot
		}
		c.askAgainIfIgnored(z, p, f)
		if c.mayAsk(z, p, f) {
			c.st.Send(p.ID, &wire.Prepare{Zone: z.Index, Ballot: z.term.ballot, Confirmed: z.log().Confirmed.Version})
		}
	}
}

// changeVoters adds an entry that names today's members, one change at a time. Where
// the room has come to have a store, it adds one that hands the ledger over to that.
func (c *Confirm) changeVoters(z *visit) {
	log := z.log()
	needsNoHandover := z.LedgerNeedsStore && log.Tip().Version == ledger.Version{}
	if log.Tip().Stored || needsNoHandover || !slices.Equal(log.Tip().Voters, log.Confirmed.Voters) {
		return
	}
	voters := c.presentVoters(z)
	if !z.LedgerNeedsStore && slices.Equal(voters, log.Tip().Voters) {
		return
	}
	d := c.st.Draft(z.Zone)
	if !d.Stored {
		d.Voters = voters
	}
	isAccountedFor := func(id peer.ID) bool { return slices.Contains(voters, id) || c.isInTouch(id) || z.hasDeparted(id) }
	d.IsBet = !c.isMajority(log.Tip().Voters, isAccountedFor)
	// Changes that are yet to be confirmed rest on the bet too.
	d.IsUpkeep = !d.IsBet || log.Tip().Change == log.Confirmed.Change
	_ = c.st.AddEntry(z.Zone, d, entity.InputID{}) // it writes nothing, so it passes no limit
}

// presentVoters keeps a voter for as long as the zone's standing counts it. A newcomer is added once it has caught up.
func (c *Confirm) presentVoters(z *visit) []peer.ID {
	current := z.log().Tip().Voters
	voters := []peer.ID{c.st.Self.ID}
	for _, p := range c.st.Members(z.Index) {
		f := z.term.followers.Get(p.ID)
		staysVoter := slices.Contains(current, p.ID) && !p.Suspected
		hasCaughtUp := f != nil && f.hasAnswered && slices.Contains(z.Supporters, p)
		if staysVoter || hasCaughtUp {
			voters = append(voters, p.ID)
		}
	}
	for _, id := range z.Missing {
		if slices.Contains(current, id) && !c.isGone(z, id) {
			voters = append(voters, id)
		}
	}
	slices.SortFunc(voters, peer.ID.Compare)
	voters = slices.Compact(voters)
	return voters[:min(len(voters), ledger.MaxVoters)]
}

// isAccepted reports whether the voters before an entry of the tail, and those that it names, have accepted it.
func (c *Confirm) isAccepted(z *visit, depth int) bool {
	log := z.log()
	hasAccepted := func(id peer.ID) bool {
		f := z.term.followers.Get(id)
		if f == nil {
			return false
		}
		accepted, _ := log.Depth(f.accepted)
		return accepted >= depth
	}
	named := log.At(depth).Voters
	if len(named) == 0 {
		named = log.Tip().Voters // it was made before there were any
	}
	return c.isQuorum(z, log.At(depth-1).Voters, hasAccepted) && c.isQuorum(z, named, hasAccepted)
}

func (c *Confirm) confirmByMajority(z *visit) {
	log, depth := z.log(), 0
	for depth < len(log.Tail) && !log.Tail[depth].Stored && c.isAccepted(z, depth+1) {
		depth++
	}
	if depth > 0 {
		c.confirm(z, depth)
	}
}

// confirm sends the entries on before they leave the tail, for the sake of members who weren't needed for them.
func (c *Confirm) confirm(z *visit, depth int) {
	c.feed(z)
	z.log().Confirm(depth)
	c.announce(z.Replica, true)
}
