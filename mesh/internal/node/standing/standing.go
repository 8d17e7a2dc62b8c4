// Package standing decides, for each zone, whether this node can be sure that
// nobody is playing on without it, and whether it has seen the save. Everyone
// plays on either way. The answers only set the stamps of what it commits, so that
// what is written provisionally loses; see package stamps.
//
// A zone is firm while a majority of its fellows is in touch, or while its host
// says that it has one. Once provisional, it takes more to turn firm: every
// fellow must have answered afresh or been given up, since any of them may have
// been part of a majority meanwhile.
package standing

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// contestTimeout is how long a provisional host waits for news that is about
// to come, before it plays on regardless.
const contestTimeout = 2 * time.Second

// leasePoll is how often a stale lease is looked at again, since a heartbeat brings no review.
const leasePoll = 50 * time.Millisecond

// Standing is one node's, in all its zones.
type Standing struct {
	st    *state.State
	zones ordered.Map[zone.Index, *standing]
	// dissent is what each peer was last told.
	dissent map[peer.ID][]zone.Index
}

type standing struct {
	*state.Zone
	fellows ordered.Map[peer.ID, *fellow]
	// needsListing says that there may be fellows whom only the directory can name.
	needsListing bool
	// reloaded says that the stores have been asked since the zone was last provisional.
	reloaded    bool
	tie         *tie
	witness     witness
	contestedAt time.Duration
	// rootRoseAt is when the root of a working, firm host last rose, until it has heard a majority again.
	rootRoseAt time.Duration
	// hasBegun says that the node hosts, and has been free to write.
	hasBegun     bool
	unheardUntil map[peer.ID]time.Duration
	// claimedAt is since when each peer but the host has said that it hosts.
	claimedAt map[peer.ID]time.Duration
}

// New returns that of a node that is in no zone.
func New(st *state.State) *Standing {
	return &Standing{st: st, zones: ordered.New[zone.Index, *standing](cmp.Compare), dissent: map[peer.ID][]zone.Index{}}
}

// Handle takes an event.
func (s *Standing) Handle(e state.Event) {
	switch e := e.(type) {
	case state.Received:
		s.receive(e.From.ID, e.Message)
	case state.Heard:
		s.heard(e.Peer)
	case state.ZoneEntered:
		z := &standing{
			Zone:      e.Zone,
			fellows:   ordered.New[peer.ID, *fellow](peer.ID.Compare),
			claimedAt: map[peer.ID]time.Duration{},
		}
		z.startOver()
		s.zones.Set(z.Index, z)
	case state.ZoneLeft:
		s.zones.Delete(e.Zone.Index)
	case state.LinkClosed:
		delete(s.dissent, e.Peer.ID)
	case state.Expelled:
		s.forget(e.Peer)
	case state.Woke:
		for _, z := range s.zones.Values() {
			z.startOver()
		}
	}
}

func (s *Standing) receive(from peer.ID, m wire.Message) {
	switch m := m.(type) {
	case *wire.Bye:
		s.forget(from)
	case *wire.Dissent:
		if p := s.st.Peers.Get(from); p != nil {
			p.Dissent = m.Zones
			s.st.ReviewNow()
		}
	}
}

// forget is for a peer that can't be playing on elsewhere.
func (s *Standing) forget(id peer.ID) {
	for _, z := range s.zones.Values() {
		z.fellows.Delete(id)
	}
}

// startOver is for a zone that is about to be synced: anything may have happened there.
func (z *standing) startOver() {
	z.Firm, z.HasBeenFirm = false, false
	z.Root = stamps.Unrooted
	z.needsListing = true
	z.reloaded = true // the sync does that
	z.tie, z.witness = nil, witness{}
	for _, f := range z.fellows.Values() {
		f.present = false
	}
}

// Review brings each zone's standing up to date.
func (s *Standing) Review() {
	for _, z := range s.zones.Values() {
		wasFirm, root := z.Firm, z.Root
		s.reviewFellows(z)
		s.decide(z)
		s.publishFellows(z)
		s.reviewUnheard(z)
		s.reviewRoot(z)
		if z.Root > root && wasFirm && z.hasBegun {
			z.rootRoseAt = s.st.Now.Local
		}
		s.reviewContest(z)
		z.AwaitsAnswers = s.awaitsAnswers(z)
		if z.Firm != wasFirm || z.Root != root {
			s.st.ReviewNow()
		}
	}
	s.tellDissent()
}

func (s *Standing) awaitsAnswers(z *standing) bool {
	isBetterRooted := func(p *state.Peer) bool { return s.st.RootOf(p, z.Index) > z.Root }
	return !z.Firm || len(z.Missing) > 0 || slices.ContainsFunc(z.Supporters, isBetterRooted)
}

func (s *Standing) decide(z *standing) {
	s.hearWitness(z)
	if z.tie != nil && z.tie.hasLostAnAlly() {
		z.tie = nil
	}
	present, missing := z.count()
	// The next loss would be a tie, and is often just slower to be noticed.
	if z.Firm && present == missing+2 && s.hasLostOnlySilentFellows(z) {
		s.callWitness(z)
	}
	switch {
	case !z.Synced:
	case s.isVouchedFor(z):
		if !z.Firm {
			s.noteUnheard(z)
		}
		z.becomeFirm()
		s.forgetMissing(z, present > missing)
	case z.Firm && present > missing && !s.isAloneOffline(z):
		s.forgetMissing(z, true)
	case z.Firm:
		s.becomeProvisional(z, present == missing)
	case s.hasWonTie(z):
		z.Root = z.tie.root
		z.dropFellows(func(f *fellow) bool { return !f.present })
		z.becomeFirm()
	case missing > 0 || s.awaitsListing(z):
		z.reloaded = false
	case !z.reloaded:
		// Those who were given up may have left their commits in a store.
		z.reloaded = true
		s.st.Post(state.Reload{Zone: z.Zone})
		s.st.ReviewNow()
	case !z.AwaitsStore(s.st.Now) && !z.AwaitsKeeper:
		z.becomeFirm()
	}
}

func (z *standing) becomeFirm() {
	z.Firm, z.HasBeenFirm = true, true
	z.needsListing = false
	z.tie = nil
}

func (s *Standing) becomeProvisional(z *standing, isTie bool) {
	z.Firm = false
	z.reloaded = false
	z.needsListing = s.isAloneOffline(z)
	if isTie {
		z.tie = newTie(z, s.st.Now.Local)
		s.callWitness(z)
		s.st.ReviewNow()
	}
}

// isVouchedFor reports whether the node has caught up with a firm host. One of
// the first release can't say, and writes as if it were.
func (s *Standing) isVouchedFor(z *standing) bool {
	host := s.st.Peers.Get(z.Host)
	if host == nil || !host.Supports(z.Index) || !z.HasAnswer(host.ID) {
		return false
	}
	m := host.In(z.Index)
	return m.Firm && m.Hosting || !host.KnowsStanding()
}

// isAloneOffline reports whether others could be entering the zone unseen.
func (s *Standing) isAloneOffline(z *standing) bool {
	return z.fellows.Len() == 0 && s.st.Signaler.Outage != nil && !s.st.IsPrivate(z.Index)
}

func (s *Standing) awaitsListing(z *standing) bool {
	if !z.needsListing {
		return false
	}
	l := s.st.Listing(z.Index)
	return !l.Live || !s.st.Reached(l.CompleteAt, "standing: listing complete")
}

// reviewRoot takes the best of what the stores have answered, here or to the
// members. Only a firm zone keeps that, or passes it on: while the node is cut
// off, the save may move on without it.
func (s *Standing) reviewRoot(z *standing) {
	if !z.Firm {
		z.Root = stamps.Unrooted
	}
	z.Root = max(z.Root, z.OwnRoot, z.KeeperRoot)
	if !z.Firm {
		return
	}
	for _, p := range z.Supporters {
		if root := s.st.RootOf(p, z.Index); root > z.Root && z.HasAnswer(p.ID) {
			z.Root = root
		}
	}
}

// reviewContest keeps a host from writing what is about to be undone, or to undo others' work.
func (s *Standing) reviewContest(z *standing) {
	if !s.awaitsMajorityForRoot(z) {
		z.rootRoseAt = 0
	}
	isProvisionalHost := !z.Firm && z.Host == s.st.Self.ID
	switch {
	case z.rootRoseAt != 0:
		// This needs no timeout, since a host that hears no majority turns provisional.
		z.Contested, z.contestedAt = true, 0
		s.st.WakeBy(s.st.Now.Local+leasePoll, "standing: root rose")
		return
	case isProvisionalHost && s.expectsBetterHistory(z):
	case !s.beginsOnStaleLease(z) && !s.beginsBesideARival(z):
		z.Contested, z.contestedAt = false, 0
		z.hasBegun = z.Writing()
		return
	case z.Syncing:
		z.Contested, z.contestedAt = true, 0 // the wait counts from the end of the sync
		return
	default:
		s.st.WakeBy(s.st.Now.Local+leasePoll, "standing: about to begin")
	}
	z.contestedAt = cmp.Or(z.contestedAt, s.st.Now.Local)
	z.Contested = !s.st.Reached(max(z.contestedAt+contestTimeout, s.strangersDueAt(z)), "standing: contest")
}

// awaitsMajorityForRoot reports whether a firm host has yet to hear a majority since its root rose.
// A better root's stamps win however old their lease is, so a host that has just been cut off would undo the main side's play.
func (s *Standing) awaitsMajorityForRoot(z *standing) bool {
	if z.rootRoseAt == 0 || !z.Hosting || !z.Firm {
		return false
	}
	return z.LeaseAge(s.st.Now) > s.st.Now.Local-z.rootRoseAt
}

// strangersDueAt returns how long to wait for fellows that have yet to be linked to, in a zone that
// has never been firm. One that was listed too late for the sync gets as long as that would have given it.
func (s *Standing) strangersDueAt(z *standing) (due time.Duration) {
	if z.HasBeenFirm {
		return 0
	}
	for _, f := range z.fellows.Values() {
		if f.heardAt != 0 || !s.st.Responsive(f.id) {
			continue
		}
		timeout := state.SyncTimeout
		if s.st.Linking[f.id] {
			timeout += contestTimeout // it is known to be there
		}
		due = max(due, min(f.missingSince, z.contestedAt+contestTimeout)+timeout)
	}
	return due
}

// beginsOnStaleLease is true after a slow takeover, until a majority has been heard afresh.
// The node may have been cut off meanwhile, and has a whole queue of inputs to run at once.
func (s *Standing) beginsOnStaleLease(z *standing) bool {
	return z.isAboutToBegin() && z.Firm && z.HasStaleLease(s.st.Now)
}

// beginsBesideARival is true while a peer that has answered the takeover still says that it hosts.
// It was only taken for lost or stuck, and goes on writing until one of the two steps down.
func (s *Standing) beginsBesideARival(z *standing) bool {
	isRival := func(source state.Source) bool {
		hasAnswered := source.AskedAt != 0 && !source.OwesSync
		p := s.st.Peers.Get(source.Peer)
		return hasAnswered && p != nil && p.ClaimsToHost(z.Index)
	}
	return z.isAboutToBegin() && slices.ContainsFunc(z.Sources, isRival)
}

func (z *standing) isAboutToBegin() bool { return z.Hosting && (z.Syncing || !z.hasBegun) }

// expectsBetterHistory reports whether a rival is within reach, or the answer of a
// fellow is on its way, or a tie is being decided. A tie in a pair doesn't count,
// since every failover there is one.
func (s *Standing) expectsBetterHistory(z *standing) bool {
	isRival := func(p *state.Peer) bool { return p.ClaimsToHost(z.Index) && !p.Suspected && !s.st.IsBarred(p) }
	isOnItsWay := func(id peer.ID) bool {
		p := s.st.Peers.Get(id)
		isBarred := p != nil && s.st.IsBarred(p)
		return s.st.Responsive(id) && !isBarred && s.mayHold(z, id) && !z.HasAnswer(id)
	}
	awaitsTie := z.tie != nil && len(z.Supporters) > 0
	return awaitsTie || slices.ContainsFunc(s.st.Peers.Values(), isRival) || slices.ContainsFunc(z.Missing, isOnItsWay)
}
