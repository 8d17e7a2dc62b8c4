package links

import (
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// This file restores an open link whose path has gone, as when a player moves from
// Wi-Fi to a phone's network. An ICE restart finds a new path and keeps the
// connection, with all that waits on it. But it gives up the old path, so it
// takes both ends: the side that never offers asks once it suspects its peer,
// and the other offers only if it hears nothing either. The ask also shows that
// relays are getting through.

const (
	askAgain = time.Second
	// restartSilence is the silence in which an ask is believed, and the least time
	// between two restarts.
	restartSilence = 1500 * time.Millisecond
)

// restarts is the state of an open link's ICE restarts.
type restarts struct {
	round       uint32 // zero before the first
	restartedAt time.Duration
	askedAt     time.Duration
	unanswered  bool
}

// askForRestart asks until there has been one in this spell of silence.
func (ls *Links) askForRestart(p *pair) {
	hasRestarted := p.restartedAt > p.peer.HeardAt
	if ls.offers(p) || !p.peer.Suspected || hasRestarted || !ls.canRelay(p) {
		return
	}
	if ls.st.Reached(p.askedAt+askAgain, "links: ask for a restart") {
		p.askedAt = ls.st.Now.Local
		ls.st.WakeBy(p.askedAt+askAgain, "links: ask for a restart")
		ls.relay(p, signaling.Relay{Kind: signaling.Ask, Attempt: p.attempt, Round: p.round + 1})
	}
}

// restart takes an ask, offer or answer of a round above zero.
func (ls *Links) restart(p *pair, r *signaling.Relay) {
	if p.stage != open || r.Attempt != p.attempt {
		return
	}
	isNextRound := r.Round == p.round+1 && !p.unanswered
	isAskedWithCause := r.Kind == signaling.Ask && ls.st.Silence(p.peer) >= restartSilence
	switch {
	case r.Kind == signaling.Answer && r.Round == p.round && p.unanswered:
		p.unanswered = false
		ls.driver.Complete(p.link, r.Body)
	case isNextRound && ls.st.Now.Local-p.restartedAt < restartSilence:
		ls.st.Drop(stats.Flood)
	case isNextRound && (r.Kind == signaling.Offer || isAskedWithCause):
		p.restarts = restarts{round: r.Round, restartedAt: ls.st.Now.Local, unanswered: r.Kind == signaling.Ask}
		p.trickled = 0
		ls.restarted++
		ls.driver.Restart(p.link, r.Body)
	}
}
