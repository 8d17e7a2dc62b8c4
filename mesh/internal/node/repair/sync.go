package repair

import (
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

const (
	// barredTimeout is how long a sync waits for a host that was replaced for answering nothing.
	barredTimeout = time.Second
	// delayedAfter is when a takeover's sync is announced as slow.
	delayedAfter = time.Second
	// keeperFreshFor is how long a keeper's answer serves, and how soon it is asked
	// again if its store was failing.
	keeperFreshFor, keeperRetry = time.Second, 5 * time.Second
)

// zoneSync is how far a zone has caught up with the others who hold it, the
// store among them.
//
// A sync pulls from everyone who may have something newer. One runs on entering
// a zone and after a pause, and ends in being synced; another runs on becoming
// host, and ends in writing. Between syncs, each new member and cache is pulled
// from as it appears.
type zoneSync struct {
	*state.Zone
	beganAt time.Duration
	// vouched says that a working host has answered this sync.
	vouched  bool
	sources  map[peer.ID]*source
	download download
	reviews  uint32
}

// source is one other holder of a zone. Its numbers are those of pulls.
type source struct {
	needed, asked, answered      uint32
	isMember, supports, isKeeper bool
	// isStale says that it may have records that no answer so far has covered.
	isStale bool
	// owesSync says that it has yet to answer the last sync.
	owesSync bool
	// isPartial says that its cache may lack what an older one has.
	isPartial           bool
	askedAt, answeredAt time.Duration
	answeredAsOf        time.Duration // the askedAt of the last answer
	cache               cacheVersion
	worth               worth // when it was last asked
	deferredUntil       time.Duration
	seenIn              uint32 // the last review in which it was a contact
}

func (s *source) isPending() bool { return s.answered < s.needed }

// needFreshAnswer makes no earlier pull count.
func (r *Repair) needFreshAnswer(s *source) { s.needed = r.lastPull + 1 }

func (r *Repair) startSync(z *zoneSync) {
	z.Syncing = true
	z.vouched = false
	z.download = download{}
	z.beganAt = r.st.Now.Local
	for _, s := range z.sources {
		if s.cache == noCache || s.isKeeper { // a cache doesn't change, so once is enough
			r.needFreshAnswer(s)
			s.owesSync = true
		}
	}
	r.st.Post(state.SyncStarted{Zone: z.Zone})
	r.st.ReviewNow()
}

func (r *Repair) finishSync(z *zoneSync) {
	z.Syncing = false
	z.Synced = true
	r.st.ReviewNow()
}

// reviewSync sends the pulls that are due, and ends the sync if it can.
func (r *Repair) reviewSync(z *zoneSync) {
	awaitsPeers := r.pullFromSources(z)
	switch {
	case !z.Syncing:
	case r.isComplete(z, awaitsPeers):
		r.finishSync(z)
	case r.st.Reached(z.timeoutAt(), "repair: sync timeout"):
		r.st.Post(state.SyncTimedOut{Zone: z.Zone})
		r.finishSync(z)
	}
	delayed := z.Hosting && z.Syncing && r.st.Reached(z.beganAt+delayedAfter, "repair: takeover delayed")
	if delayed != z.Delayed {
		z.Delayed = delayed
		r.st.ReviewNow()
	}
}

func (r *Repair) isComplete(z *zoneSync, awaitsPeers bool) bool {
	if z.AwaitsStore(r.st.Now) {
		return false
	}
	// A takeover waits for no listing: the members that matter are known by then.
	knowsWhomToAsk := z.Synced || r.st.Listing(z.Index).Current
	return z.vouched || knowsWhomToAsk && !awaitsPeers
}

// pullFromSources reports whether an answer is still to be expected.
func (r *Repair) pullFromSources(z *zoneSync) (awaitsPeers bool) {
	z.reviews++
	awaitsKeeper, awaitsLink := false, false
	var due []contact
	sources := r.sources[:0]
	for _, c := range r.contactsOf(z) {
		s := r.sourceFor(z, c)
		if c.isRemoteKeeper() {
			r.reviewKeeper(z, c, s)
		}
		if !c.isMereKeeper() {
			sources = append(sources, state.Source{Peer: c.peer, Answered: !s.isStale, AskedAt: s.answeredAsOf, OwesSync: s.owesSync})
		}
		if !s.isPending() || !z.caresFor(c) {
			continue
		}
		if r.mayAwait(z, c) {
			awaitsPeers = true
			awaitsKeeper = awaitsKeeper || c.isRemoteKeeper()
			awaitsLink = awaitsLink || !c.isLinked
			r.dial(z, c)
		}
		if c.isLinked && s.asked < s.needed {
			due = append(due, c)
		}
	}
	r.pullFrom(z, due, awaitsLink)
	if len(z.sources) != len(r.contacts) {
		maps.DeleteFunc(z.sources, func(_ peer.ID, s *source) bool { return s.seenIn != z.reviews })
	}
	if !slices.Equal(sources, z.Sources) || awaitsKeeper != z.AwaitsKeeper {
		z.Sources = append(z.Sources[:0], sources...)
		z.AwaitsKeeper = awaitsKeeper
		if z.AwaitsAnswers {
			r.st.ReviewNow()
		}
	}
	r.sources = sources
	return awaitsPeers
}

func (c contact) isRemoteKeeper() bool { return c.isKeeper && !c.isMember }

// isMereKeeper reports whether nothing else speaks for the contact. A keeper that
// can't be reached leaves a zone unrooted, but not provisional.
func (c contact) isMereKeeper() bool {
	return c.isRemoteKeeper() && !c.isListed && !c.isMissing
}

// caresFor reports whether a contact is worth a pull. One that is only listed as
// a member matters to a sync; later it will say where it is.
func (z *zoneSync) caresFor(c contact) bool {
	if c.isMereKeeper() {
		return z.Syncing || z.Hosting || !z.Firm
	}
	return c.isMember || c.cache != noCache || c.isMissing || z.Syncing
}

// mayAwait reports whether an answer can be expected. Nobody can dial a missing
// fellow that isn't listed.
func (r *Repair) mayAwait(z *zoneSync, c contact) bool {
	if c.isBarred && r.st.Reached(z.beganAt+barredTimeout, "repair: stop waiting for a barred host") {
		return false
	}
	return c.isResponsive && (c.isLinked || c.isListed || c.isKeeper)
}

// dial asks for a link to a source that shares no zone, and that nothing else would link to.
func (r *Repair) dial(z *zoneSync, c contact) {
	if c.isMember || c.cache == noCache && !c.isKeeper {
		return
	}
	// A newcomer gets the save from the zone's host, if there is one.
	isLeftToHost := c.isMereKeeper() && !z.Synced && len(r.st.Listing(z.Index).Members) > 0 && !z.isAnsweredByMembers()
	if !isLeftToHost && (z.Syncing || z.Hosting || !z.Firm) {
		r.st.WantLink(c.peer)
	}
}

func (z *zoneSync) isAnsweredByMembers() bool {
	return slices.ContainsFunc(z.Sources, func(s state.Source) bool { return s.Answered })
}

// reviewKeeper keeps a host linked to a keeper, to send it the commits, and the
// heir too, so that its takeover needn't dial.
func (r *Repair) reviewKeeper(z *zoneSync, c contact, s *source) {
	if z.Hosting || z.Heir == r.st.Self.ID {
		r.st.WantLink(c.peer)
	}
	isUnrooted := z.Hosting && z.Root < stamps.Rooted
	if isUnrooted && !s.isPending() && r.st.Reached(s.answeredAt+keeperRetry, "repair: ask a keeper again") {
		r.needFreshAnswer(s)
	}
}

// reload asks the keepers afresh.
func (r *Repair) reload(z *zoneSync) {
	for _, s := range z.sources {
		if s.isKeeper && r.st.Now.Local > s.answeredAt+keeperFreshFor {
			r.needFreshAnswer(s)
			z.KeeperRoot = stamps.Unrooted
		}
	}
}

// sourceFor brings what is known of a source up to date with a contact.
func (r *Repair) sourceFor(z *zoneSync, c contact) *source {
	s := z.sources[c.peer]
	isNew := s == nil
	if isNew {
		s = &source{}
		z.sources[c.peer] = s
	}
	hasEntered := c.isMember && !s.isMember
	isBackInTouch := c.supports && !s.supports
	hasNewCache := c.cache != noCache && c.cache != s.cache
	isNewKeeper := c.isRemoteKeeper() && !s.isKeeper
	hasSlippedAway := c.isMissing && !c.isMember && s.isMember
	if isNew || hasEntered || isBackInTouch || hasNewCache || isNewKeeper || hasSlippedAway {
		r.needFreshAnswer(s)
		s.isStale = true
	}
	if c.isMember && !c.supports {
		s.isStale = true
	}
	s.isMember, s.supports, s.isKeeper = c.isMember, c.supports, c.isRemoteKeeper()
	s.cache, s.seenIn = c.cache, z.reviews
	return s
}

func (r *Repair) ask(z *zoneSync, c contact, mayDefer bool) {
	m := wire.Pull{Mutual: z.Hosting, Keep: c.isRemoteKeeper(), MayDefer: mayDefer}
	if c.isMember {
		m.FedBy = r.feedingHost(z)
	}
	s := z.sources[c.peer]
	s.askedAt, s.worth = r.st.Now.Local, r.worthOf(z, c)
	s.asked = r.pull(r.st.Peers.Get(c.peer), z.Zone, m)
}

func (r *Repair) pulled(from peer.ID, m *wire.Pulled) {
	z := r.zones.Get(m.Zone)
	if z == nil || z.sources[from] == nil || m.Round > r.lastPull {
		return
	}
	r.st.ReviewNow()
	if m.Deferred {
		r.deferred(z, from)
		return
	}
	s := z.sources[from]
	s.answered = max(s.answered, m.Round)
	s.answeredAt = r.st.Now.Local
	s.isPartial = m.Partial
	if m.Round == s.asked {
		s.answeredAsOf = s.askedAt
	}
	s.isStale = s.isStale && s.isPending()
	s.owesSync = s.owesSync && s.isPending()
	if role := r.st.Info(from).Role; s.isKeeper && state.MayKeep(role) && r.st.MayStore(z.Index, role) {
		z.KeeperRoot = max(z.KeeperRoot, m.Root)
	}
	z.download.best = max(z.download.best, s.worth)
	z.endLonePull(from)
	// A working host has merged with everyone, so a newcomer needn't wait on
	// a member that it can't reach.
	if m.Hosting && m.Round >= s.needed && !z.Synced {
		z.vouched = true
	}
}
