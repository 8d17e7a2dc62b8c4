// Package standing decides, for each zone, whether this node can be sure that
// nobody is playing on without it, and whether it has seen the save. Everyone
// plays on either way. The answers only set the stamps of what it commits, so that
// what is written in doubt loses; see package stamps.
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

const (
	// tieWindow is how long after a loss a tie can still be won.
	tieWindow = 5 * time.Second
	// tieGrace is how long the other half gets to reappear, once the signaler has
	// answered. This node may just have been plugged in again itself.
	tieGrace = 500 * time.Millisecond
	// contestTimeout is how long a provisional host waits for news that is about
	// to come, before it plays on regardless.
	contestTimeout = 2 * time.Second
)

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
	// reloaded says that the stores have been asked since the last doubt.
	reloaded    bool
	tie         *tie
	contestedAt time.Duration
}

// tie is a loss of exactly half. The half that can still reach the signaler goes on.
type tie struct {
	at, witnessedAt time.Duration
	root            stamps.Root // as it was before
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
	case state.ZoneEntered:
		z := &standing{Zone: e.Zone, fellows: ordered.New[peer.ID, *fellow](peer.ID.Compare)}
		z.startOver()
		s.zones.Set(z.Index, z)
	case state.ZoneLeft:
		s.zones.Delete(e.Zone.Index)
	case state.LinkClosed:
		delete(s.dissent, e.Peer.ID)
	case state.Woke:
		for _, z := range s.zones.Values() {
			z.startOver()
		}
	}
}

func (s *Standing) receive(from peer.ID, m wire.Message) {
	switch m := m.(type) {
	case *wire.Bye:
		for _, z := range s.zones.Values() {
			z.fellows.Delete(from)
		}
	case *wire.Dissent:
		if p := s.st.Peers.Get(from); p != nil {
			p.Dissent = m.Zones
			s.st.ReviewNow()
		}
	}
}

// startOver is for a zone that is about to be synced: anything may have happened there.
func (z *standing) startOver() {
	z.Firm, z.HasBeenFirm = false, false
	z.Root = stamps.Unrooted
	z.needsListing = true
	z.reloaded = true // the sync does that
	z.tie = nil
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
		s.reviewRoot(z)
		s.reviewContest(z)
		if z.Firm != wasFirm || z.Root != root {
			s.st.ReviewNow()
		}
	}
	s.tellDissent()
}

func (s *Standing) decide(z *standing) {
	present, missing := z.count()
	switch {
	case !z.Synced:
	case s.isVouchedFor(z):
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
		z.tie = &tie{at: s.st.Now.Local, root: z.Root}
		s.st.Post(state.TestSignaler{})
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
	return z.fellows.Len() == 0 && s.st.Signaler.Outage != nil
}

func (s *Standing) awaitsListing(z *standing) bool {
	if !z.needsListing {
		return false
	}
	l := s.st.Listing(z.Index)
	return !l.Live || !s.st.Reached(l.CompleteAt, "standing: listing complete")
}

func (s *Standing) hasWonTie(z *standing) bool {
	t, now := z.tie, s.st.Now.Local
	if t == nil || now > t.at+tieWindow {
		return false
	}
	if t.witnessedAt == 0 && s.st.Signaler.AnsweredAsOf >= t.at {
		t.witnessedAt = now
	}
	if t.witnessedAt == 0 || !s.st.Reached(t.witnessedAt+tieGrace, "standing: tie") {
		return false
	}
	// The driver gives no news of a heartbeat, which may be all that is awaited.
	s.st.WakeBy(now+tieGrace/2, "standing: tie")
	present, missing := z.count()
	return missing > 0 && present >= missing && !slices.ContainsFunc(z.fellows.Values(), func(f *fellow) bool { return s.spoilsTie(f, t) })
}

func (s *Standing) spoilsTie(f *fellow, t *tie) bool {
	p := s.st.Peers.Get(f.id)
	if f.present {
		return p.ConfirmedAt < t.at // it may be lost as well, and not yet missed
	}
	if p != nil && !p.Suspected {
		return true // it is there, and has chosen otherwise
	}
	// A new connection shows only that this node is online now, not that it was then.
	return s.st.Signaler.ConnectedAt > f.heardAt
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
		if root := p.In(z.Index).Root; root > z.Root && z.HasAnswer(p.ID) {
			z.Root = root
		}
	}
}

// reviewContest keeps a provisional host from writing what is about to be undone:
// by a rival within reach, or by the answer of a fellow that is on its way.
func (s *Standing) reviewContest(z *standing) {
	isRival := func(p *state.Peer) bool { return p.ClaimsToHost(z.Index) && !p.Suspected && !s.st.IsBarred(p) }
	isOnItsWay := func(id peer.ID) bool { return s.st.Responsive(id) && s.mayHold(z, id) && !z.HasAnswer(id) }
	isProvisionalHost := !z.Firm && z.Host == s.st.Self.ID
	if !isProvisionalHost || !slices.ContainsFunc(s.st.Peers.Values(), isRival) && !slices.ContainsFunc(z.Missing, isOnItsWay) {
		z.Contested, z.contestedAt = false, 0
		return
	}
	z.contestedAt = cmp.Or(z.contestedAt, s.st.Now.Local)
	z.Contested = !s.st.Reached(z.contestedAt+contestTimeout, "standing: contest")
}

// tellDissent tells each peer where it says that it hosts, and isn't followed.
func (s *Standing) tellDissent() {
	for _, p := range s.st.Peers.Values() {
		var zones []zone.Index
		for _, z := range s.zones.Values() {
			if z.Synced && z.Host != p.ID && p.ClaimsToHost(z.Index) {
				zones = append(zones, z.Index)
			}
		}
		if !slices.Equal(zones, s.dissent[p.ID]) {
			s.dissent[p.ID] = zones
			s.st.Send(p.ID, &wire.Dissent{Zones: zones})
		}
	}
}
