package repair

import (
	"maps"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

const (
	// syncTimeout is the longest that a sync waits for answers.
	syncTimeout = 5 * time.Second
	// headStart is how long a newcomer's first pull goes alone. Once that is
	// answered, the others find little left to send.
	headStart = 500 * time.Millisecond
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
	timeoutAt time.Duration
	// vouched says that a working host has answered this sync.
	vouched bool
	sources map[peer.ID]*source
	// headStartUntil holds further pulls back, and is zero before the first.
	headStartUntil time.Duration
	reviews        uint32
}

// source is one other holder of a zone. Its numbers are those of pulls.
type source struct {
	needed, asked, answered uint32
	isMember                bool
	cache                   cacheVersion
	seenIn                  uint32 // the last review in which it was a contact
}

func (s *source) isPending() bool { return s.answered < s.needed }

// needFreshAnswer makes no earlier pull count.
func (r *Repair) needFreshAnswer(s *source) { s.needed = r.lastPull + 1 }

func (r *Repair) startSync(z *zoneSync) {
	z.Syncing = true
	z.vouched = false
	z.timeoutAt = r.st.Now.Local + syncTimeout
	for _, s := range z.sources {
		if s.cache == noCache { // a cache doesn't change, so once is enough
			r.needFreshAnswer(s)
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
	case r.st.Reached(z.timeoutAt, "repair: sync timeout"):
		r.st.Post(state.SyncTimedOut{Zone: z.Zone})
		r.finishSync(z)
	}
}

func (r *Repair) isComplete(z *zoneSync, awaitsPeers bool) bool {
	if z.AwaitsStore(r.st.Now) {
		return false
	}
	return z.vouched || r.st.Listing(z.Index).Current && !awaitsPeers
}

// pullFromSources reports whether an answer is still to be expected.
func (r *Repair) pullFromSources(z *zoneSync) (awaitsPeers bool) {
	z.reviews++
	for _, c := range r.contactsOf(z.Index) {
		s := r.sourceFor(z, c)
		// One that is only listed matters to a sync. Later it will say where it is.
		matters := c.isMember || c.cache != noCache || z.Syncing
		if !s.isPending() || !matters {
			continue
		}
		if c.isResponsive {
			awaitsPeers = true
		}
		if c.isResponsive && c.cache != noCache && (z.Syncing || z.Hosting) {
			r.st.WantLink(c.peer) // nothing else would link to a mere cache
		}
		if c.isLinked && s.asked < s.needed && r.mayPull(z) {
			r.ask(z, c.peer, s)
		}
	}
	maps.DeleteFunc(z.sources, func(_ peer.ID, s *source) bool { return s.seenIn != z.reviews })
	return awaitsPeers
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
	hasNewCache := c.cache != noCache && c.cache != s.cache
	if isNew || hasEntered || hasNewCache {
		r.needFreshAnswer(s)
	}
	s.isMember, s.cache, s.seenIn = c.isMember, c.cache, z.reviews
	return s
}

func (r *Repair) mayPull(z *zoneSync) bool {
	return z.Synced || r.st.Reached(z.headStartUntil, "repair: first pull's head start")
}

func (r *Repair) ask(z *zoneSync, id peer.ID, s *source) {
	if z.headStartUntil == 0 {
		z.headStartUntil = r.st.Now.Local + headStart
	}
	s.asked = r.pull(id, z.Zone, z.Hosting)
}

func (r *Repair) pulled(from peer.ID, m *wire.Pulled) {
	z := r.zones.Get(m.Zone)
	if z == nil || z.sources[from] == nil || m.Round > r.lastPull {
		return
	}
	s := z.sources[from]
	s.answered = max(s.answered, m.Round)
	z.headStartUntil = r.st.Now.Local
	// A working host has merged with everyone, so a newcomer needn't wait on
	// a member that it can't reach.
	if m.Hosting && m.Round >= s.needed && !z.Synced {
		z.vouched = true
	}
	r.st.ReviewNow()
}
