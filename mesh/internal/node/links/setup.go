package links

import (
	"errors"
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

const (
	// askDelay is how long the side that never offers waits before it asks,
	// when the other side has been told of it anyway.
	askDelay = time.Second
	// crossingTime is how long after a link opens an ask is taken to have crossed
	// with the offer, and not to mean that the other end has lost the link.
	crossingTime = 2 * time.Second
)

// Stage is how far a direct link has come.
type Stage string

// The stages.
const (
	idle      Stage = ""
	Limit     Stage = "limit"     // not tried: the node has all the links it may
	Signaling Stage = "signaling" // exchanging descriptions
	ICE       Stage = "ice"       // looking for a path
	Handshake Stage = "handshake" // DTLS and SCTP
	open      Stage = "open"
)

// What it means to fail at each stage. Package mesh documents them.
var (
	ErrLinkLimit = errors.New("this peer has all the links that it may")
	ErrNoAnswer  = errors.New("the peer's offer or answer didn't come")
	ErrNoPath    = errors.New("no network path to the peer was found, which may take a TURN server")
	ErrHandshake = errors.New("a path was found, but the encrypted connection didn't open")
)

// limit returns how long a stage may take, and its error.
func (s Stage) limit() (time.Duration, error) {
	switch s {
	case Limit:
		return 0, ErrLinkLimit
	case Signaling:
		return 4 * time.Second, ErrNoAnswer
	case ICE:
		return 8 * time.Second, ErrNoPath
	default:
		return 6 * time.Second, ErrHandshake
	}
}

// offers reports whether this node is the side of the pair that offers. It is
// always the same side, because pion can't roll an offer back.
func (ls *Links) offers(p *pair) bool { return ls.st.Self.ID.Compare(p.info.ID) < 0 }

func (ls *Links) setStage(p *pair, stage Stage) {
	p.stage, p.since = stage, ls.st.Now.Local
	if stage == ICE || stage == Handshake {
		ls.st.Linking[p.info.ID] = true
	} else {
		delete(ls.st.Linking, p.info.ID)
	}
}

func (ls *Links) enter(p *pair, stage Stage) {
	ls.setStage(p, stage)
	if stage != open {
		ls.checkTimeout(p)
	}
}

func (ls *Links) checkTimeout(p *pair) {
	if limit, _ := p.stage.limit(); ls.st.Reached(p.since+limit, "links: attempt timeout") {
		ls.fail(p, p.stage, fmt.Errorf("waited %v", limit))
	}
}

// fail ends an attempt. A tunnel, if there is one, carries on.
func (ls *Links) fail(p *pair, stage Stage, cause error) {
	_, meaning := stage.limit()
	err := fmt.Errorf("%w (%w)", meaning, cause)
	if p.turnRefusal != nil && stage == ICE {
		err = fmt.Errorf("%w; %w", err, p.turnRefusal)
	}
	if stage == Signaling && ls.st.Signaler.Connected {
		p.route = peer.ID{}
	}
	ls.hangUp(p)
	ls.backOff(p)
	// The peer of a link that nobody wants any more has simply gone away.
	if p.wanted != none && p.pipe == nil {
		ls.st.Post(state.Suspected{Peer: p.info.ID})
		ls.st.Post(state.LinkFailed{Peer: p.info.ID, Stage: string(stage), Err: err})
	}
}

// places returns how many pairs have a link or a tunnel, open or not.
func (ls *Links) places() (n int) {
	for _, p := range ls.pairs.Values() {
		if p.link != 0 || p.tunnel != nil {
			n++
		}
	}
	return n
}

// fits reports whether the pair has a place, or can be given one.
func (ls *Links) fits(p *pair) bool {
	return p.link != 0 || p.tunnel != nil || ls.places() < ls.cfg.MaxLinks
}

// hasRoom is fits, but fails the attempt that doesn't.
func (ls *Links) hasRoom(p *pair) bool {
	if ls.fits(p) {
		return true
	}
	ls.st.Drop(stats.Full)
	ls.fail(p, Limit, fmt.Errorf("MaxLinks is %d", ls.cfg.MaxLinks))
	return false
}

// start begins an attempt on an idle pair, once one is due.
func (ls *Links) start(p *pair) {
	due := max(p.retryAt, p.bannedUntil)
	switch {
	case ls.offers(p):
	case p.tunnel != nil:
		return // the other side knows, and keeps trying
	case p.wanted == mutual:
		due = max(due, p.since+askDelay)
	}
	if !ls.canRelay(p) || !ls.st.Reached(due, "links: dial") || !ls.hasRoom(p) {
		return
	}
	if ls.offers(p) {
		ls.dial(p)
		return
	}
	ls.counter++
	ls.relay(p, signaling.Relay{Kind: signaling.Ask, Attempt: ls.counter})
	ls.enter(p, Signaling)
}

// renew gives the pair a fresh direct link, closing the old one first.
func (ls *Links) renew(p *pair) {
	if p.stage == open {
		ls.unlink(p, state.Broken)
	}
	ls.hangUp(p)
	ls.counter++
	p.link = state.Link(ls.counter)
	ls.byLink[p.link] = p
}

func (ls *Links) dial(p *pair) {
	ls.renew(p)
	p.attempt, p.dialedAt = ls.counter, ls.st.Now.Local
	ls.driver.Dial(p.link, p.info.ID)
	ls.enter(p, Signaling)
}

// The rest is the driver's news of a link. Any of it may come after the link
// was closed, and is then ignored.

// Described takes the offer or the answer that the driver was asked for.
func (ls *Links) Described(l state.Link, description string) {
	if p := ls.byLink[l]; p != nil {
		kind := signaling.Answer
		if ls.offers(p) {
			kind = signaling.Offer
		}
		ls.relay(p, signaling.Relay{Kind: kind, Attempt: p.attempt, Round: p.round, Body: description})
	}
}

// Gathered takes a local candidate. It must come after the description.
func (ls *Links) Gathered(l state.Link, candidate string) {
	if p := ls.byLink[l]; p != nil {
		ls.relay(p, signaling.Relay{Kind: signaling.Candidate, Attempt: p.attempt, Round: p.round, Body: candidate})
	}
}

// Refused notes that a TURN server has turned a link away. That doesn't end the
// attempt, but would explain its finding no path.
func (ls *Links) Refused(l state.Link, why error) {
	ls.st.Post(state.TURNRefused{Err: why})
	if p := ls.byLink[l]; p != nil {
		p.turnRefusal = why
	}
}

// Connected notes that ICE has found a path.
func (ls *Links) Connected(l state.Link) {
	if p := ls.byLink[l]; p != nil && p.stage == ICE {
		ls.enter(p, Handshake)
	}
}

// Opened notes that the channels are open. It must come before any message.
func (ls *Links) Opened(l state.Link) {
	p := ls.byLink[l]
	if p == nil || p.stage != ICE && p.stage != Handshake {
		return
	}
	ls.forgetFailures(p)
	p.wasTunnelled = false
	ls.enter(p, open)
	if p.pipe != nil {
		ls.resume(p)
		return
	}
	p.tunnel = nil
	ls.begin(p)
}

// ErrClosed is the driver's news when the other end has closed the connection.
var ErrClosed = errors.New("the peer closed the connection")

// Lost notes that the connection has ended or could not be made.
func (ls *Links) Lost(l state.Link, err error) {
	switch p := ls.byLink[l]; {
	case p == nil:
	case p.stage == open:
		ls.close(p, state.Broken)
	default:
		ls.fail(p, p.stage, err)
	}
}
