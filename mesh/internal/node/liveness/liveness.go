// Package liveness is the failure detector. It pings a peer that falls silent,
// suspects it if that brings nothing, and in the end evicts it.
package liveness

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Every link carries something each second, so silence is counted from there.
const (
	// A host is pinged urgently once its heartbeat is late, and suspected if
	// that brings nothing: it takes 17 lost round trips to depose one by bad luck.
	late               = 1150 * time.Millisecond
	urgentPingInterval = 50 * time.Millisecond
	suspectHostAt      = 2 * time.Second
	probeTimeout       = suspectHostAt - late

	// Nothing waits on the others, so they get longer.
	quiet        = 3 * time.Second
	pingInterval = 250 * time.Millisecond
	suspectAt    = 4 * time.Second
)

// monitor watches one peer.
type monitor struct {
	*state.Peer
	probeBeganAt time.Duration // when urgent pings last began
	pingedAt     time.Duration
}

func (m *monitor) isProbing() bool { return m.probeBeganAt > m.HeardAt }

// Liveness watches a node's linked peers.
type Liveness struct {
	st       *state.State
	monitors ordered.Map[peer.ID, *monitor]
	isolated bool
}

// New returns one that watches nobody.
func New(st *state.State) *Liveness {
	return &Liveness{st: st, monitors: ordered.New[peer.ID, *monitor](peer.ID.Compare)}
}

// Handle takes an event.
func (l *Liveness) Handle(e state.Event) {
	switch e := e.(type) {
	case state.Heard:
		l.heard(e.Peer)
	case state.LinkOpened:
		e.Peer.HeardAt = l.st.Now.Local
		l.monitors.Set(e.Peer.ID, &monitor{Peer: e.Peer})
	case state.LinkClosed:
		l.monitors.Delete(e.Peer.ID)
	case state.Depose:
		l.suspect(e.Host)
		e.Host.Outdated = true
		l.st.ReviewNow()
	case state.PresenceChanged:
		e.Peer.Outdated = false
	case state.Woke:
		// The silence was this node's own, so the others get a fresh start.
		for _, m := range l.monitors.Values() {
			m.HeardAt = l.st.Now.Local
		}
	}
}

func (l *Liveness) heard(p *state.Peer) {
	p.HeardAt = l.st.Now.Local
	l.isolated = false
	if p.Suspected {
		p.Suspected = false
		l.st.Send(p.ID, &wire.Recheck{})
		l.st.ReviewNow()
	}
	// Deadlines only recede here, so an alarm that is already set will do.
	l.st.WakeBy(p.HeardAt+late, "liveness: heartbeat late")
}

// Review pings, suspects and evicts as is due.
func (l *Liveness) Review() {
	lastHeard := l.lastHeard()
	if !l.isolated && l.st.Reached(lastHeard+suspectHostAt, "liveness: isolated") {
		l.isolated = true
		l.st.Post(state.Isolated{})
	}
	// Before taking itself for cut off, a node asks: with one other peer, a
	// single lost heartbeat is two seconds of hearing no one.
	hearsNobody := !l.isolated && l.st.Reached(lastHeard+late, "liveness: heartbeat late")
	for _, m := range l.monitors.Values() {
		if l.st.Reached(m.HeardAt+state.SilenceLimit, "liveness: evict") {
			l.st.Post(state.Evict{Peer: m.Peer})
			continue
		}
		isHost := l.hostsAny(m.ID)
		l.suspectIfDue(m, isHost)
		l.pingIfDue(m, !m.Suspected && (isHost || hearsNobody || m.Watched))
	}
}

// lastHeard returns when anything last arrived from anyone.
func (l *Liveness) lastHeard() time.Duration {
	if l.monitors.Len() == 0 {
		return l.st.Now.Local
	}
	var last time.Duration
	for _, m := range l.monitors.Values() {
		last = max(last, m.HeardAt)
	}
	return last
}

// hostsAny counts a former host too, while inputs wait for its answer.
func (l *Liveness) hostsAny(id peer.ID) bool {
	return slices.ContainsFunc(l.st.Zones.Values(), func(z *state.Zone) bool { return z.Host == id || z.SentTo == id })
}

func (l *Liveness) suspectIfDue(m *monitor, isHost bool) {
	due := m.HeardAt + suspectAt
	if isHost && m.isProbing() {
		// It counts from the first ping, so that one who has only just become host gets them all.
		due = min(due, max(m.probeBeganAt+probeTimeout, m.HeardAt+suspectHostAt))
	}
	if !m.Suspected && l.st.Reached(due, "liveness: suspect") {
		l.suspect(m.Peer)
	}
	// While others hear a host, only the link to it has failed, and it keeps its rank.
	if m.Suspected && l.st.Reached(m.HeardElsewhereUntil, "liveness: depose") {
		m.Outdated = true
	}
}

func (l *Liveness) suspect(p *state.Peer) {
	if !p.Suspected {
		p.Suspected = true
		l.st.Post(state.Suspected{Peer: p.ID})
	}
}

func (l *Liveness) pingIfDue(m *monitor, urgent bool) {
	now := l.st.Now.Local
	after, interval := quiet, pingInterval
	if urgent {
		after, interval = late, urgentPingInterval
		if m.Watched {
			after = 0
		}
		if m.WatchPingGap > interval && !l.st.Reached(m.HeardAt+late, "liveness: heartbeat late") {
			interval = m.WatchPingGap
		}
	}
	if !l.st.Reached(m.HeardAt+after, "liveness: heartbeat late") {
		return
	}
	if urgent && !m.isProbing() {
		m.probeBeganAt = now
	}
	if timeoutAt := m.probeBeganAt + probeTimeout; m.isProbing() && timeoutAt > now {
		l.st.WakeBy(timeoutAt, "liveness: suspect")
	}
	if l.st.Reached(m.pingedAt+interval, "liveness: ping") {
		m.pingedAt = now
		l.ping(m.Peer)
		l.st.WakeBy(now+interval, "liveness: ping")
	}
}

func (l *Liveness) ping(p *state.Peer) {
	d := l.st.NewDatagram(p)
	d.Frames = wire.AppendPing(d.Frames)
	d.Payload.Control = uint64(len(d.Frames))
	l.st.Post(d)
}
