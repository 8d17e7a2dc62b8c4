package failover

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// These count from when a host should have been heard.
const (
	// watchAfter is when it is pinged and its heir is told, or a little over a
	// round trip if that is longer.
	watchAfter = 150 * time.Millisecond
	// askAfter is when the heir asks the others.
	askAfter = 400 * time.Millisecond
	// deposeAfter is the least silence that deposes it. On a long link that is
	// askAfter and three round trips.
	deposeAfter = 700 * time.Millisecond
	// unwitnessed is added to that when there is nobody to ask.
	unwitnessed = 100 * time.Millisecond
)

const (
	// moverInterval is the usual gap between two samples of an entity in motion. One
	// whose last is older than moverLife has stopped, and hasn't just had one lost.
	moverInterval, moverLife = 250 * time.Millisecond, 700 * time.Millisecond
	// idleSlack is how long an idle host may go unheard before it counts as
	// silent: its heartbeat, and the rest of the time that liveness gives it.
	idleSlack = 1300 * time.Millisecond
	// witnessFor is the least that a member pings a host before it agrees.
	witnessFor = 200 * time.Millisecond
	// From so many other members on, each waits pingGapPerMember for every one of them between its pings.
	sharePingsFrom, pingGapPerMember = 6, 20 * time.Millisecond
	// An objection holds for objectionLife, and is asked for again after askAgain.
	askAgain, objectionLife = 500 * time.Millisecond, 1500 * time.Millisecond
)

// watch is one spell of a host's silence. Hearing the host ends it.
type watch struct {
	host    *state.Peer
	since   time.Duration // when it should have been heard
	beganAt time.Duration // when this node began to ping it
	alerted bool          // its heirs have been

	// As heir.
	askedAt time.Duration
	agreed  bool

	// As witness.
	askers []asker
}

type asker struct {
	id       peer.ID
	answered bool
}

func (f *Failover) watch(host *state.Peer, since time.Duration) *watch {
	since = max(since, host.HeardAt)
	w := f.watches.Get(host.ID)
	if w == nil {
		w = &watch{host: host, since: since, beganAt: f.st.Now.Local}
		f.watches.Set(host.ID, w)
		host.Watched = true
		f.st.ReviewNow()
	}
	w.since = min(w.since, since)
	return w
}

func (f *Failover) endWatch(w *watch) {
	w.host.Watched, w.host.WatchPingGap = false, 0
	f.watches.Delete(w.host.ID)
}

func (f *Failover) heard(p *state.Peer) {
	if hasEntitiesInMotion(p) || p.HasAuthority {
		// Its silence from now on would soon matter.
		f.st.WakeBy(f.st.Now.Local+moverInterval+watchAfter, "failover: watch")
	}
	if !p.Watched {
		return
	}
	w := f.watches.Get(p.ID)
	for _, a := range w.askers {
		f.st.Send(a.id, &wire.Silence{Host: p.ID, Step: wire.Object})
	}
	f.endWatch(w)
	f.st.ReviewNow()
}

// hasEntitiesInMotion reports whether a host had, when it was last heard.
func hasEntitiesInMotion(host *state.Peer) bool {
	return host.MoverAt != 0 && host.HeardAt < host.MoverAt+moverLife
}

// watchIfAwaited watches a zone's host once something is overdue from it.
func (f *Failover) watchIfAwaited(z *state.Zone, host *state.Peer) {
	if !host.KnowsStanding() {
		return // it couldn't be told that it had been replaced
	}
	isIdle := false
	switch {
	case z.WaitingSince != 0:
		f.watchFrom(host, max(z.WaitingSince, host.HeardAt), max(watchAfter, host.RoundTrip()+watchAfter/3))
	case hasEntitiesInMotion(host):
		f.watchFrom(host, max(host.MoverAt+moverInterval, host.HeardAt), watchAfter)
	case host.HasAuthority && z.Heir == f.st.Self.ID:
		f.watchFrom(host, host.HeardAt+moverInterval, watchAfter)
	default:
		isIdle = true
	}
	if isIdle && z.Heir == f.st.Self.ID {
		f.watchFrom(host, host.HeardAt+idleSlack, 0)
	}
	if f.hasRival(z) {
		f.watch(host, f.st.Now.Local).alerted = true
	}
}

func (f *Failover) watchFrom(host *state.Peer, since, after time.Duration) {
	if f.st.Reached(since+after, "failover: watch") {
		f.watch(host, since)
	}
}

// hasRival reports whether a zone's heir has taken over, though this node still
// follows the host.
func (f *Failover) hasRival(z *state.Zone) bool {
	heir := f.st.Peers.Get(z.Heir)
	return heir != nil && heir.ClaimsToHost(z.Index) && f.st.Now.Local > f.st.Peers.Get(z.Host).HeardAt+watchAfter
}

func (f *Failover) receiveSilence(from *state.Peer, m *wire.Silence) {
	host := f.st.Peers.Get(m.Host)
	now := f.st.Now.Local
	switch w := f.watches.Get(m.Host); {
	case host == from || !f.st.SharesZone(from):
		f.st.Drop(stats.NotShared)
	case m.Step == wire.Ask && (host == nil || host.Outdated):
		f.st.Send(from.ID, &wire.Silence{Host: m.Host, Step: wire.Agree})
	case host == nil:
	case m.Step == wire.Ask:
		w = f.watch(host, now)
		w.alerted = true
		w.askers = slices.DeleteFunc(w.askers, func(a asker) bool { return a.id == from.ID })
		w.askers = append(w.askers, asker{id: from.ID})
	case m.Step == wire.Alert && host.KnowsStanding():
		f.watch(host, now-watchAfter)
	case m.Step == wire.Agree && w != nil && w.askedAt != 0:
		w.agreed = true
	case m.Step == wire.Object && w != nil && w.askedAt != 0:
		host.HeardElsewhereUntil = now + objectionLife
	}
	f.st.ReviewNow()
}

func (f *Failover) reviewWatch(w *watch) {
	hosted := f.zonesOf(w.host)
	if len(hosted) == 0 && !w.hasAskerWaiting() {
		f.endWatch(w)
		return
	}
	f.alertHeirs(w, hosted)
	isHeir := slices.ContainsFunc(hosted, func(z *state.Zone) bool { return z.Heir == f.st.Self.ID })
	f.pacePings(w, hosted, isHeir)
	f.witness(w, hosted)
	if isHeir {
		f.actAsHeir(w, hosted)
	}
}

// pacePings has the members of a large zone share the pinging, until one has to judge the host.
// SCTP acknowledges each ping, and from a whole room that would fill a thin line by itself.
func (f *Failover) pacePings(w *watch, hosted []*state.Zone, isHeir bool) {
	mustJudge := isHeir || len(w.askers) > 0 || slices.ContainsFunc(hosted, f.hasRival)
	others := len(f.othersIn(hosted, w.host))
	if !mustJudge && others >= sharePingsFrom {
		w.host.WatchPingGap = time.Duration(others) * pingGapPerMember
		return
	}
	if w.host.WatchPingGap != 0 {
		w.host.WatchPingGap = 0
		w.beganAt = f.st.Now.Local // the sparse pings so far are too few to judge by
	}
}

func (w *watch) hasAskerWaiting() bool {
	return slices.ContainsFunc(w.askers, func(a asker) bool { return !a.answered })
}

func (f *Failover) zonesOf(host *state.Peer) (hosted []*state.Zone) {
	for _, z := range f.st.Zones.Values() {
		if z.Host == host.ID {
			hosted = append(hosted, z)
		}
	}
	return hosted
}

func (f *Failover) alertHeirs(w *watch, hosted []*state.Zone) {
	if w.alerted {
		return
	}
	w.alerted = true
	var heirs []*state.Peer
	for _, z := range hosted {
		if heir := f.st.Peers.Get(z.Heir); heir != nil && heir.KnowsStanding() && !slices.Contains(heirs, heir) {
			heirs = append(heirs, heir)
		}
	}
	f.st.Multicast(heirs, &wire.Silence{Host: w.host.ID, Step: wire.Alert})
}

// witness agrees with those who asked, and follows an heir who has taken over,
// once this node's own pings have gone unanswered too.
func (f *Failover) witness(w *watch, hosted []*state.Zone) {
	hasRival := slices.ContainsFunc(hosted, f.hasRival)
	if !w.hasAskerWaiting() && !hasRival {
		return
	}
	if !f.st.Reached(w.beganAt+max(witnessFor, 2*w.host.RoundTrip()), "failover: agree") {
		return
	}
	for i := range w.askers {
		if a := &w.askers[i]; !a.answered {
			a.answered = true
			f.st.Send(a.id, &wire.Silence{Host: w.host.ID, Step: wire.Agree})
		}
	}
	if hasRival {
		f.st.Post(state.Depose{Host: w.host})
	}
}

func (f *Failover) actAsHeir(w *watch, hosted []*state.Zone) {
	now := f.st.Now.Local
	others := f.othersIn(hosted, w.host)
	askAt := w.since + askAfter
	if w.askedAt != 0 {
		askAt = w.askedAt + askAgain
	}
	if f.st.Reached(askAt, "failover: ask") {
		w.askedAt = now
		witnesses := slices.DeleteFunc(slices.Clone(others), func(p *state.Peer) bool { return !p.KnowsStanding() })
		f.st.Multicast(witnesses, &wire.Silence{Host: w.host.ID, Step: wire.Ask})
		f.st.WakeBy(now+askAgain, "failover: ask")
	}
	deposeAt := w.since + max(deposeAfter, askAfter+3*w.host.RoundTrip())
	switch {
	case len(others) == 0:
		deposeAt += unwitnessed
	case !w.agreed:
		return // it is left to liveness
	}
	if f.st.Reached(max(deposeAt, w.host.HeardElsewhereUntil), "failover: depose") {
		f.st.Post(state.Depose{Host: w.host})
	}
}

// othersIn returns the members of some zones, but for their host.
func (f *Failover) othersIn(zones []*state.Zone, host *state.Peer) (others []*state.Peer) {
	for _, p := range f.st.Peers.Values() {
		if p != host && slices.ContainsFunc(zones, func(z *state.Zone) bool { return p.IsMember(z.Index) }) {
			others = append(others, p)
		}
	}
	return others
}
