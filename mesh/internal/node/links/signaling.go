package links

import (
	"bytes"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// maxCandidates limits what one attempt or restart takes from the peer.
const maxCandidates = 64

// sign makes r a relay from this node to the pair's peer.
func (ls *Links) sign(p *pair, r signaling.Relay) *signaling.Relay {
	r.From, r.To = ls.st.Self.ID, p.info.ID
	if r.Kind != signaling.Candidate {
		r.Ticket = ls.st.Signaler.Ticket
	}
	r.Sign(ls.cfg.Key)
	return &r
}

func (ls *Links) canRelay(p *pair) bool { return ls.st.Signaler.Connected || ls.isDirect(p.route) }

// relay sends a step of a link's set-up the way that the peer's last one came.
// That of a restart prefers the signaler, since other links may be dead too.
func (ls *Links) relay(p *pair, step signaling.Relay) {
	if !ls.st.Signaler.Capabilities.Has(signaling.NewAttributes) {
		step.KeepListed()
	}
	switch r := ls.sign(p, step); {
	case r.Check() != nil:
		ls.st.Drop(stats.Oversized) // the signaler would hang up on it
	case ls.isDirect(p.route) && (r.Round == 0 || !ls.st.Signaler.Connected):
		ls.carry(p.route, p, wire.OpRelay, r.Encode())
	default:
		ls.st.Post(state.Signal{Message: &signaling.Message{Relay: r}})
	}
}

// relayed takes a step of a link's set-up from the neighbour who carried it, or
// with the zero ID from the signaler.
func (ls *Links) relayed(r *signaling.Relay, via peer.ID) {
	isTunnelWithoutCarrier := r.Kind.OfTunnel() && via.IsZero()
	if r.To != ls.st.Self.ID || r.Check() != nil || isTunnelWithoutCarrier {
		ls.st.Drop(stats.Malformed)
		return
	}
	if r.Kind == signaling.Candidate {
		ls.candidate(r)
		return
	}
	claims, authentic := ls.authenticate(r)
	if !authentic {
		ls.st.Drop(stats.Forged)
		return
	}
	if ls.pairs.Get(r.From) == nil && ls.pairs.Len() >= 4*ls.cfg.MaxLinks+signaling.MaxMembers {
		ls.st.Drop(stats.Full)
		return
	}
	p := ls.pair(r.From)
	p.wantedAt, p.route = ls.st.Now.Local, via
	p.ticket = verified{signed: r.Ticket.Claims, claims: claims}
	ls.st.ReviewNow()
	if ls.admits(p, claims) {
		ls.step(p, r, via, claims)
	}
}

// authenticate reports whether a relay is signed by a peer of this room, and is
// of a kind that its side of the pair may send.
func (ls *Links) authenticate(r *signaling.Relay) (ticket.Claims, bool) {
	claims, err := ls.verifyTicket(r)
	isOnAnotherLevel := claims.Level != ls.st.Signaler.Claims.Level
	if err != nil || !claims.SharesBirth(ls.st.Signaler.Claims) || isOnAnotherLevel || !r.SignedBy(claims.Key) {
		return ticket.Claims{}, false
	}
	isOfferersKind := r.Kind == signaling.Offer || r.Kind == signaling.Knock
	senderOffers := r.From.Compare(ls.st.Self.ID) <= 0
	return claims, isOfferersKind == senderOffers
}

// verified is a ticket whose signature has been checked.
type verified struct {
	signed []byte
	claims ticket.Claims
}

// verifyTicket checks a peer's ticket once, however many relays carry it. A
// signature is the dearest part of making a link.
func (ls *Links) verifyTicket(r *signaling.Relay) (ticket.Claims, error) {
	now, own := ls.st.Now.Room, &ls.st.Signaler
	p := ls.pairs.Get(r.From)
	if p != nil && bytes.Equal(p.ticket.signed, r.Ticket.Claims) && !p.ticket.claims.HasExpired(now) {
		return p.ticket.claims, nil
	}
	return r.Ticket.Verify(own.Keys, own.Claims.Game, own.Claims.Room, now)
}

// step acts on a relay that is known to be the peer's.
func (ls *Links) step(p *pair, r *signaling.Relay, via peer.ID, claims ticket.Claims) {
	switch {
	case ls.st.Now.Local < p.bannedUntil:
		ls.st.Drop(stats.Flood)
	case r.Kind == signaling.Knock:
		ls.knocked(p, r, via, claims)
	case r.Kind == signaling.Greet:
		ls.greeted(p, r, claims)
	case r.Round > 0:
		ls.restart(p, r)
	case r.Kind == signaling.Ask && r.Attempt > p.lastAsk:
		ls.asked(p, r)
	case r.Kind == signaling.Offer && r.Attempt > p.attempt:
		ls.offered(p, r, claims)
	case r.Kind == signaling.Answer && r.Attempt == p.attempt && p.stage == Signaling:
		p.identify(claims)
		ls.driver.Complete(p.link, r.Body)
		ls.enter(p, ICE)
	}
}

func (ls *Links) asked(p *pair, r *signaling.Relay) {
	p.lastAsk = r.Attempt
	crossedTheOffer := p.stage != idle && ls.st.Now.Local-p.since <= crossingTime
	if !crossedTheOffer && ls.hasRoom(p) {
		ls.dial(p)
	}
}

func (ls *Links) offered(p *pair, r *signaling.Relay, claims ticket.Claims) {
	isBeingSetUp := p.link != 0 && p.stage != open
	if isBeingSetUp && ls.st.Now.Local-p.since < redial.First/2 {
		ls.st.Drop(stats.Flood) // each offer costs a connection's worth of work
		return
	}
	if !ls.hasRoom(p) {
		return
	}
	ls.renew(p)
	p.identify(claims)
	p.attempt = r.Attempt
	ls.driver.Accept(p.link, r.From, r.Body)
	ls.enter(p, ICE)
}

func (ls *Links) candidate(r *signaling.Relay) {
	p := ls.pairs.Get(r.From)
	switch {
	case p == nil || p.link == 0 || p.stage == Signaling || r.Attempt != p.attempt || r.Round != p.round:
	case p.trickled == maxCandidates:
		ls.st.Drop(stats.Flood)
	case !r.SignedBy(p.key):
		ls.st.Drop(stats.Forged)
	default:
		p.trickled++
		ls.driver.AddCandidate(p.link, r.Body)
	}
}
