package confirm

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// This file is the host's side: its term, and what it sends to those who follow it.

const (
	// askAgainAfter is how long a peer may ignore this host before it is asked again.
	askAgainAfter = time.Second
	// drainPoll is how often a busy link is looked at again.
	drainPoll = 50 * time.Millisecond
)

// term is this node's time as host under one ballot.
type term struct {
	ballot ledger.Ballot
	// isRecovered says that its tail has all that an earlier host may have confirmed.
	isRecovered bool
	// unanimousAt is when all whom it knew of had promised, if that had to do for a majority.
	unanimousAt time.Duration
	followers   ordered.Map[peer.ID, *follower]
	deposit     deposit
}

// follower is what a host knows of one other holder of the ledger.
type follower struct {
	// isAsked says that it has been sent a Prepare, or a first Propose, at askedAt.
	isAsked bool
	askedAt time.Duration
	// lacks is what it holds, if it needs a copy, and notBefore when it may next be asked.
	lacks     *ledger.Version
	notBefore time.Duration
	// sent is the tip, and told the confirmed version, that it has been sent.
	sent, told ledger.Version

	promise *promise
	// hasAnswered says that it has promised or accepted in this term.
	hasAnswered  bool
	accepted     ledger.Version
	holdsNothing bool
}

func (t *term) follower(id peer.ID) *follower {
	f := t.followers.Get(id)
	if f == nil {
		f = &follower{}
		t.followers.Set(id, f)
	}
	return f
}

// unlink keeps what the peer has promised and accepted, which a lost link doesn't undo.
func (t *term) unlink(id peer.ID) {
	if f := t.followers.Get(id); f != nil {
		f.isAsked, f.lacks = false, nil
	}
	if t.deposit.keeper == id {
		t.deposit.end()
	}
}

func (z *visit) endTerm() { z.term, z.LedgerIsOpen, z.LedgerHindrance = nil, false, "" }

// dropTerm is for a host that has been overtaken. Its next review begins another.
func (c *Confirm) dropTerm(z *visit) {
	z.endTerm()
	c.st.Post(state.TailDropped{Zone: z.Index})
	c.st.ReviewNow()
}

func (c *Confirm) beginTerm(z *visit) {
	log := z.log()
	log.Promised = ledger.Ballot{Counter: log.Promised.Counter + 1, Writer: c.st.Self.ID}
	z.term = &term{ballot: log.Promised, followers: ordered.New[peer.ID, *follower](peer.ID.Compare)}
	z.greeted = peer.ID{}
}

func (c *Confirm) lead(z *visit) {
	if z.term == nil {
		c.beginTerm(z)
	}
	if !z.term.isRecovered {
		c.recover(z)
	}
	hindrance := "the zone's last host can't be reached, nor a majority of those who were with it"
	if z.isBlank() {
		// The host shows its entries meanwhile. They are of no ballot, so any that another has made beat them.
		hindrance = c.hindrance(z)
	} else if z.term.isRecovered {
		c.changeVoters(z)
		c.confirmByMajority(z)
		c.depositTail(z)
		c.feed(z)
		hindrance = c.hindrance(z)
	}
	z.LedgerIsOpen, z.LedgerHindrance = hindrance == "", hindrance
}

// hindrance says why a new entry couldn't be confirmed now, or returns "".
func (c *Confirm) hindrance(z *visit) string {
	lacksMajority := func(s *ledger.Snapshot) bool { return !s.Stored && !c.isQuorum(z, s.Voters, c.isInTouch) }
	switch log := z.log(); {
	case lacksMajority(log.Confirmed), lacksMajority(log.Tip()), z.LedgerNeedsStore && !z.mayDeposit():
		return "the host can't reach a majority of the zone"
	case z.LedgerNeedsStore:
		return c.storeHindrance(z)
	}
	return ""
}

// linked returns the peers among some that can be sent to, and asks for links to the rest.
func (c *Confirm) linked(z *visit, ids []peer.ID) (peers []*state.Peer) {
	for _, id := range ids {
		p := c.st.Peers.Get(id)
		if id == c.st.Self.ID || c.isGone(z, id) {
			continue
		}
		if p != nil || c.st.Listing(z.Index).Has(id) {
			c.st.WantLink(id)
		}
		if p != nil && p.HasPresence {
			peers = append(peers, p)
		}
	}
	return peers
}

// audience returns the members, and some others.
func (c *Confirm) audience(z *visit, others []peer.ID) []*state.Peer {
	peers := c.st.Members(z.Index)
	for _, p := range c.linked(z, others) {
		if !slices.Contains(peers, p) {
			peers = append(peers, p)
		}
	}
	return peers
}

// mayAsk reports whether a follower is to be sent the start of this term now. It sends it any copy that it needs first.
func (c *Confirm) mayAsk(z *visit, p *state.Peer, f *follower) bool {
	if f.isAsked || !c.st.Reached(f.notBefore, "confirm: ask again") || c.isBusy(p) {
		return false
	}
	if f.lacks != nil {
		c.sendCopy(p, z.Replica, *f.lacks)
	}
	f.isAsked, f.askedAt, f.lacks = true, c.st.Now.Local, nil
	return true
}

func (c *Confirm) isBusy(p *state.Peer) bool {
	if p.Backlog < busyBacklog {
		return false
	}
	c.st.WakeBy(c.st.Now.Local+drainPoll, "confirm: a link is busy")
	return true
}

// askAgainIfIgnored is for a peer that has left the zone. A member says so itself once it follows this host.
func (c *Confirm) askAgainIfIgnored(z *visit, p *state.Peer, f *follower) {
	if f.isAsked && !p.IsMember(z.Index) && !p.Suspected && c.st.Reached(f.askedAt+askAgainAfter, "confirm: ask again") {
		f.isAsked = false
	}
}

// feed sends each follower the entries that it lacks, and how far they are confirmed.
func (c *Confirm) feed(z *visit) {
	t, log := z.term, z.log()
	var awaited []peer.ID
	if len(log.Tail) > 0 {
		awaited = votersOf(log.Confirmed, log.Tail)
	}
	for _, p := range c.audience(z, awaited) {
		f := t.follower(p.ID)
		if f.accepted != f.sent {
			c.askAgainIfIgnored(z, p, f)
		}
		if f.isAsked && f.sent != log.Tip().Version && c.hasFallenBehind(log, f) {
			f.isAsked, f.lacks = false, new(f.told)
		}
		isFirst := c.mayAsk(z, p, f)
		hasNews := f.sent != log.Tip().Version || f.told != log.Confirmed.Version
		isUpdateDue := !isFirst && f.isAsked && hasNews && !c.isBusy(p)
		if isFirst || isUpdateDue {
			c.propose(z, p, f, isFirst)
		}
	}
}

// hasFallenBehind reports whether entries that a follower was never sent have left the tail.
func (*Confirm) hasFallenBehind(log *ledger.Log, f *follower) bool {
	_, isInLog := log.Depth(f.sent)
	return !isInLog
}

func (c *Confirm) propose(z *visit, to *state.Peer, f *follower, isFirst bool) {
	log, depth := z.log(), 0
	if !isFirst {
		depth, _ = log.Depth(f.sent)
	}
	base := log.At(depth)
	c.st.Send(to.ID, &wire.Propose{
		Zone:      z.Index,
		Ballot:    z.term.ballot,
		First:     isFirst,
		Confirmed: log.Confirmed.Version,
		Base:      base.Version,
		Entries:   wire.EntriesAfter(base, log.Tail[depth:]),
	})
	f.sent, f.told = log.Tip().Version, log.Confirmed.Version
}

func (c *Confirm) countVote(from *state.Peer, m *wire.Vote) {
	z := c.zones.Get(m.Zone)
	if z == nil || z.term == nil || c.st.IsPrivate(m.Zone) {
		return
	}
	c.st.ReviewNow()
	t, log := z.term, z.log()
	if m.Promised.Compare(t.ballot) > 0 {
		c.outbid(z, m.Promised)
		return
	}
	f := t.follower(from.ID)
	f.holdsNothing = m.Says == wire.HoldsNothing
	switch m.Says {
	case wire.Promises:
		c.notePromise(z, f, m)
	case wire.Accepts:
		if m.Accepted == t.ballot {
			f.hasAnswered, f.accepted = true, m.Tip
		}
	case wire.IsOutOfStep:
		f.isAsked, f.lacks = false, nil
		switch m.Confirmed.Compare(log.Confirmed.Version) {
		case -1:
			f.lacks = &m.Confirmed
		case 1:
			f.notBefore = f.askedAt + askAgainAfter // its copy may not be believed
			c.st.Send(from.ID, &wire.WantCopy{Zone: z.Index, Since: log.Confirmed.Version})
		}
	case wire.HoldsNothing:
	}
}

// maxBallotRise keeps a made-up ballot from using up the numbers.
const maxBallotRise = 1 << 32

// outbid has the next term begin above a ballot that someone has promised to follow.
func (c *Confirm) outbid(z *visit, promised ledger.Ballot) {
	if promised.Counter > z.term.ballot.Counter+maxBallotRise {
		c.st.Drop(stats.FarFuture)
		return
	}
	z.log().Promised = promised
	c.dropTerm(z)
}
