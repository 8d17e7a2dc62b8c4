package links

import (
	"encoding/json"
	"time"

	"github.com/zonemesh/zonemesh/internal/backoff"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// This file sets up tunnels. The side that offers asks all its neighbours who
// could carry to the peer, and knocks through the first to say yes, who is the
// nearest with room. The knock and the greeting that answers it agree a seal.

const (
	// headStart is how long a first direct attempt goes alone. It is short
	// enough for a tunnel to open before a takeover stops waiting for the peer.
	headStart = 2500 * time.Millisecond
	// knockTimeout is how long a tunnel may take to open.
	knockTimeout = 3 * time.Second
)

var searchAgain = backoff.Policy{First: time.Second, Last: redial.Last}

// indirect is how a pair is reached through neighbours.
type indirect struct {
	// route is the neighbour to send relays through, or nobody.
	route  peer.ID
	tunnel *tunnel // from the knock until it closes or a direct link takes over

	searching     bool
	searches      int
	searchAt      time.Duration
	failedCarrier peer.ID // carried the last tunnel, which failed
	wasTunnelled  bool    // the last link was a tunnel, so the next will likely be
	lastKnock     uint64
}

func (ls *Links) carry(via peer.ID, p *pair, op wire.Op, body string) {
	if ls.isDirect(via) {
		ls.send(ls.pairs.Get(via), wire.Append(nil, &wire.Carried{Onward: true, Peer: p.info.ID, Op: op, Body: body}))
	}
}

// reviewTunnel gives up on a tunnel, or looks for one, as is due.
func (ls *Links) reviewTunnel(p *pair) {
	switch t := p.tunnel; {
	case t == nil:
	case !ls.isDirect(t.via):
		ls.collapse(p)
	case p.pipe == nil && ls.st.Reached(t.since+knockTimeout, "links: tunnel timeout"):
		p.failedCarrier = t.via
		ls.unlink(p, state.Broken)
	}
	if !ls.needsTunnel(p) {
		p.searching = false
		return
	}
	due := max(p.searchAt, p.bannedUntil)
	if p.failures == 0 && !p.wasTunnelled {
		due = max(due, p.dialedAt+headStart)
	}
	if p.dialedAt != 0 && ls.st.Reached(due, "links: search for a carrier") {
		ls.search(p)
	}
}

func (ls *Links) needsTunnel(p *pair) bool {
	isWanted := p.wanted != none || p.stage != idle
	return isWanted && ls.offers(p) && p.tunnel == nil && p.pipe == nil && !ls.isExcluded(p)
}

// search asks every neighbour whether it could carry to the peer.
func (ls *Links) search(p *pair) {
	p.searching = true
	p.searchAt = ls.st.Now.Local + searchAgain.Limit(p.searches)
	p.searches++
	ls.st.WakeBy(p.searchAt, "links: search for a carrier")
	for _, neighbour := range ls.pairs.Values() {
		if neighbour.stage == open && neighbour.info.ID != p.failedCarrier {
			ls.carry(neighbour.info.ID, p, wire.OpReach, "")
		}
	}
	p.failedCarrier = peer.ID{} // it may be the only one
}

// collapse ends a tunnel that has lost its carrier, while its far end lives on.
func (ls *Links) collapse(p *pair) {
	ls.st.Post(state.Suspected{Peer: p.info.ID})
	p.tunnel.via = peer.ID{}
	ls.unlink(p, state.Broken)
}

// tunnelsThrough reports whether a neighbour carries the pair's tunnel. The pair may be nil.
func (p *pair) tunnelsThrough(via peer.ID) bool {
	return p != nil && p.tunnel != nil && p.tunnel.via == via
}

// delivered takes what a neighbour has carried to this node.
func (ls *Links) delivered(via peer.ID, m *wire.Carried) {
	switch p := ls.pairs.Get(m.Peer); {
	case m.Op == wire.OpRelay || m.Op == wire.OpOpen:
		var r signaling.Relay
		if json.Unmarshal([]byte(m.Body), &r) != nil || r.From != m.Peer {
			ls.st.Drop(stats.Malformed)
			return
		}
		ls.relayed(&r, via)
	case m.Op == wire.OpReach && p != nil && p.searching:
		ls.knock(p, via)
	case m.Op == wire.OpClose && p.tunnelsThrough(via):
		ls.collapse(p)
	case m.Op == wire.OpData && p.tunnelsThrough(via):
		ls.unwrapChunk(p, m.Body)
	}
}

func (ls *Links) knock(p *pair, via peer.ID) {
	p.searching = false
	if p.tunnel != nil || p.pipe != nil || !ls.fits(p) {
		return
	}
	ls.counter++
	t := &tunnel{via: via, number: ls.counter, since: ls.st.Now.Local, secret: newSecret(ls.cfg.Random)}
	p.tunnel, p.route = t, via
	ls.st.WakeBy(t.since+knockTimeout, "links: tunnel timeout")
	ls.carry(via, p, wire.OpOpen, ls.sign(p, signaling.Relay{Kind: signaling.Knock, Attempt: t.number, Body: share(t.secret)}).Encode())
}

// knocked answers a knock. The tunnel opens when something comes out of it,
// which shows that the knock wasn't an old one, played again.
func (ls *Links) knocked(p *pair, r *signaling.Relay, via peer.ID, claims ticket.Claims) {
	if r.Attempt <= p.lastKnock || p.stage == open || !ls.fits(p) {
		return
	}
	secret := newSecret(ls.cfg.Random)
	s, err := agree(secret, r.Body)
	if err != nil {
		ls.st.Drop(stats.Malformed)
		return
	}
	if p.tunnelsThrough(via) {
		p.tunnel.via = peer.ID{} // its circuit is now the new one's, and mustn't be closed
	}
	ls.unlink(p, state.Broken)
	p.identify(claims)
	p.lastKnock = r.Attempt
	p.tunnel = &tunnel{via: via, number: r.Attempt, since: ls.st.Now.Local, seal: s}
	ls.carry(via, p, wire.OpRelay, ls.sign(p, signaling.Relay{Kind: signaling.Greet, Attempt: r.Attempt, Body: share(secret)}).Encode())
}

func (ls *Links) greeted(p *pair, r *signaling.Relay, claims ticket.Claims) {
	t := p.tunnel
	if t == nil || t.seal != nil || t.number != r.Attempt {
		return
	}
	s, err := agree(t.secret, r.Body)
	if err != nil {
		ls.st.Drop(stats.Malformed)
		return
	}
	t.seal, t.secret = s, nil
	p.identify(claims)
	ls.begin(p)
}
