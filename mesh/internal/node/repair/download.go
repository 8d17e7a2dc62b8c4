package repair

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// A newcomer pulls from one source at a time: from a member who holds the zone,
// and then from its host. The others then find little left to send.

const (
	// headStart is how long a lone pull may take to bring anything, beyond a round
	// trip, and stallTimeout how long it may then pause. After that everyone is asked.
	headStart, stallTimeout = 500 * time.Millisecond, 3 * time.Second
	// deferralPause is how long a source that was busy is left alone.
	deferralPause = 400 * time.Millisecond
	// maxDownload ends a sync that seems to make progress for ever. The largest zone
	// takes a third of it at the least rate that the default budget gives.
	maxDownload = 10 * time.Minute
)

// worth is how much of a zone a source can be expected to hold.
type worth uint8

const (
	unknown worth = iota // it may be a newcomer itself
	cached
	whole
	hosted
)

// download is how far a newcomer's lone pulls have come.
type download struct {
	from     peer.ID       // who is answering one
	stallsAt time.Duration // unless more of that arrives
	best     worth         // of the sources that have answered
	// linkedAt is when there first was anyone to ask.
	linkedAt time.Duration
	// progressAt is when records last came, or word that they would.
	progressAt time.Duration
}

func (r *Repair) worthOf(z *zoneSync, c contact) worth {
	if !c.isMember {
		if c.cache != noCache || c.isKeeper {
			return cached
		}
		return unknown
	}
	switch m := r.st.Peers.Get(c.peer).In(z.Index); {
	case m.Hosting:
		return hosted
	case m.Firm || m.Seniority != 0:
		return whole
	}
	return unknown
}

// pullFrom asks those of the linked contacts that are due a pull, or one of them, or none yet.
func (r *Repair) pullFrom(z *zoneSync, due []contact, awaitsLink bool) {
	if len(due) == 0 {
		return
	}
	if !z.Synced && !z.vouched && r.pullAlone(z, due, awaitsLink) {
		return
	}
	for _, c := range due {
		r.ask(z, c, false)
	}
}

// pullAlone reports whether the download is under way, and the other pulls must wait.
func (r *Repair) pullAlone(z *zoneSync, due []contact, awaitsLink bool) bool {
	d, now := &z.download, r.st.Now.Local
	if !d.from.IsZero() {
		return !r.st.Reached(d.stallsAt, "repair: download stalled")
	}
	if d.linkedAt == 0 {
		d.linkedAt = now
	}
	var chosen *contact
	best, isDeferred := d.best, false
	// Each newcomer starts somewhere else among equals, which spreads the load.
	first := int(r.st.Self.ID[0]) + int(r.lastPull)
	for i := range due {
		c := &due[(first+i)%len(due)]
		switch w := r.worthOf(z, *c); {
		case w <= best || !c.isResponsive:
		case !r.st.Reached(z.sources[c.peer].deferredUntil, "repair: ask a busy source again"):
			isDeferred = true
		default:
			chosen, best = c, w
		}
	}
	if chosen != nil {
		d.from, d.stallsAt = chosen.peer, now+headStart+r.st.Peers.Get(chosen.peer).RoundTrip()
		r.st.WakeBy(d.stallsAt, "repair: download stalled")
		r.ask(z, *chosen, true)
		return true
	}
	mayFindBetter := awaitsLink && d.best < whole && !r.st.Reached(d.linkedAt+headStart, "repair: wait for a better source")
	return isDeferred || mayFindBetter
}

// noteRecords takes records from a source that has been asked as progress.
func (r *Repair) noteRecords(z *zoneSync, from peer.ID) {
	s := z.sources[from]
	if s == nil || !s.isPending() || s.asked == 0 {
		return
	}
	z.download.progressAt = r.st.Now.Local
	if from == z.download.from {
		z.download.stallsAt = r.st.Now.Local + stallTimeout
	}
}

// endLonePull lets the next begin, if the one under way was to this source.
func (z *zoneSync) endLonePull(from peer.ID) {
	if from == z.download.from {
		z.download.from = peer.ID{}
	}
}

func (r *Repair) deferred(z *zoneSync, from peer.ID) {
	s := z.sources[from]
	s.asked = 0
	s.deferredUntil = r.st.Now.Local + deferralPause
	z.download.progressAt = r.st.Now.Local
	z.endLonePull(from)
}

// timeoutAt returns when a sync stops waiting. A newcomer's lasts while it makes progress.
func (z *zoneSync) timeoutAt() time.Duration {
	if z.Synced {
		return z.beganAt + state.SyncTimeout
	}
	return min(max(z.beganAt, z.download.progressAt)+state.SyncTimeout, z.beganAt+maxDownload)
}

// feedingHost returns a host whose every record this node has or is being sent, or nobody.
func (r *Repair) feedingHost(z *zoneSync) peer.ID {
	host, s := r.st.Peers.Get(z.Host), z.sources[z.Host]
	if host == nil || s == nil || s.isStale || s.isPending() || !host.TakesPatches() || !host.Supports(z.Index) {
		return peer.ID{}
	}
	if m := host.In(z.Index); !m.Firm || !m.Hosting {
		return peer.ID{}
	}
	return host.ID
}

// isDownloading reports whether a peer seems not to hold a zone yet, and to be seeing to that itself.
func isDownloading(p *state.Peer, z *state.Zone) bool {
	m := p.In(z.Index)
	return p.TakesPatches() && !m.Firm && m.Seniority == 0
}
