package links

import (
	"encoding/json"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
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
	// Searches for a carrier are from firstSearch, doubling, up to lastRetry apart.
	firstSearch = time.Second
	// knockLimit is how long a tunnel may take to open.
	knockLimit = 3 * time.Second
)

// detour is a pair's dealings with neighbours.
type detour struct {
	// route is the neighbour to send relays through, or nobody.
	route  peer.ID
	tunnel *tunnel // from the knock until it closes or a direct link takes over

	searching bool
	searches  int
	searchAt  time.Duration
	shunned   peer.ID // carried the last tunnel, which failed
	tunnelled bool    // the last link was a tunnel, so the next will likely be
	lastKnock uint64
}

// Introduced notes that a neighbour can carry relays to a peer.
func (ls *Links) Introduced(id, by peer.ID) {
	if p := ls.pair(id); !ls.Direct(p.route) {
		p.route = by
	}
}

// Carriers calls want with each neighbour that carries one of the tunnels.
func (ls *Links) Carriers(want func(peer.ID)) {
	for _, p := range ls.pairs.Values() {
		if p.tunnel != nil && ls.Direct(p.tunnel.via) {
			want(p.tunnel.via)
		}
	}
}

func (ls *Links) carry(via peer.ID, p *pair, op wire.Op, body string) {
	if ls.Direct(via) {
		ls.Send(via, wire.Append(nil, &wire.Carried{Onward: true, Peer: p.info.ID, Op: op, Body: body}))
	}
}

// reviewDetour gives up on a tunnel, or looks for one, as is due.
func (ls *Links) reviewDetour(p *pair) {
	now := ls.now.Local
	switch t := p.tunnel; {
	case t == nil:
	case !ls.Direct(t.via):
		ls.collapse(p)
	case p.pipe == nil && ls.Reached(now, t.since+knockLimit):
		p.shunned = t.via
		ls.unlink(p, Broken)
	}
	if p.tunnel != nil || p.pipe != nil || !ls.offers(p) || p.wanted == none && p.stage == idle {
		p.searching = false
		return
	}
	due := max(p.searchAt, p.banned)
	if p.failures == 0 && !p.tunnelled {
		due = max(due, p.dialedAt+headStart)
	}
	if p.dialedAt == 0 || !ls.Reached(now, due) {
		return
	}
	p.searching, p.searchAt = true, now+min(firstSearch<<min(p.searches, 8), lastRetry)
	p.searches++
	ls.WakeBy(p.searchAt)
	for _, neighbour := range ls.pairs.Values() {
		if neighbour.stage == open && neighbour.info.ID != p.shunned {
			ls.carry(neighbour.info.ID, p, wire.OpReach, "")
		}
	}
	p.shunned = peer.ID{} // it may be the only one
}

// collapse ends a tunnel that has lost its carrier, while its far end lives on.
func (ls *Links) collapse(p *pair) {
	ls.port.Suspecting(p.info.ID)
	p.tunnel.via = peer.ID{}
	ls.unlink(p, Broken)
}

// Delivered takes what a neighbour has carried to this node. It returns the
// control chunk that has come out of the sender's tunnel, or nil.
func (ls *Links) Delivered(via peer.ID, m *wire.Carried) []byte {
	p := ls.pairs.Get(m.Peer)
	switch through := p != nil && p.tunnel != nil && p.tunnel.via == via; {
	case m.Op == wire.OpRelay || m.Op == wire.OpOpen:
		var r signaling.Relay
		if json.Unmarshal([]byte(m.Body), &r) != nil || r.From != m.Peer {
			ls.port.Drop(stats.Malformed)
		} else {
			ls.Relayed(&r, via)
		}
	case m.Op == wire.OpReach && p != nil && p.searching:
		ls.knock(p, via)
	case m.Op == wire.OpClose && through:
		ls.collapse(p)
	case m.Op == wire.OpData && through:
		return ls.unwrapChunk(p, m.Body)
	}
	return nil
}

func (ls *Links) knock(p *pair, via peer.ID) {
	if p.searching = false; p.tunnel != nil || p.pipe != nil || !ls.fits(p) {
		return
	}
	ls.counter++
	t := &tunnel{via: via, number: ls.counter, since: ls.now.Local, secret: newSecret(ls.cfg.Random)}
	p.tunnel, p.route = t, via
	ls.WakeBy(t.since + knockLimit)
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
		ls.port.Drop(stats.Malformed)
		return
	}
	if p.tunnel != nil && p.tunnel.via == via {
		p.tunnel.via = peer.ID{} // its circuit is now the new one's, and mustn't be closed
	}
	ls.unlink(p, Broken)
	p.lastKnock, p.info, p.key = r.Attempt, claims.Info(), claims.Key
	p.tunnel = &tunnel{via: via, number: r.Attempt, since: ls.now.Local, seal: s}
	ls.carry(via, p, wire.OpRelay, ls.sign(p, signaling.Relay{Kind: signaling.Greet, Attempt: r.Attempt, Body: share(secret)}).Encode())
}

func (ls *Links) greeted(p *pair, r *signaling.Relay, claims ticket.Claims) {
	t := p.tunnel
	if t == nil || t.seal != nil || t.number != r.Attempt {
		return
	}
	s, err := agree(t.secret, r.Body)
	if err != nil {
		ls.port.Drop(stats.Malformed)
		return
	}
	t.seal, t.secret, p.info, p.key = s, nil, claims.Info(), claims.Key
	ls.begin(p)
	ls.port.Opened(p.info)
}
