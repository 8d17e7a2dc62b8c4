// Package links opens, feeds and closes a node's links. It decides who offers,
// checks whom it is talking to, retries what fails, and keeps each link's
// traffic within its limits. What is said on a link is not its concern.
//
// A link is direct, on a connection of the driver's, or else a tunnel through a
// neighbour. The rest of the node sees one peer, whichever carries it.
package links

import (
	"crypto/ed25519"
	"math/rand/v2"
	"time"

	"github.com/zonemesh/zonemesh/internal/backoff"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/internal/quota"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

const (
	// linger keeps a link that is no longer needed, in case it soon is again.
	linger = 5 * time.Second
	// banFor is how long a peer that floods is refused a link.
	banFor = 30 * time.Second
	// rememberFor is how long an unwanted peer's attempt numbers and failures are kept.
	rememberFor = 30 * time.Second
)

// Redials back off further while a tunnel serves.
var (
	redial          = backoff.Policy{First: 250 * time.Millisecond, Last: 8 * time.Second}
	redialTunnelled = backoff.Policy{First: redial.First, Last: time.Minute}
)

// Driver makes and runs the connections. No method may block or call back into
// the node, and none keeps a slice that it is given.
type Driver interface {
	// Dial makes an offer, and Accept an answer, for Links.Described.
	Dial(l state.Link, to peer.ID)
	Accept(l state.Link, from peer.ID, offer string)
	// Restart looks for a new path for an open link. It makes an offer, or if it
	// is given one an answer, for Links.Described.
	Restart(l state.Link, offer string)
	// Complete gives an offer its answer.
	Complete(l state.Link, answer string)
	AddCandidate(l state.Link, candidate string)
	SendControl(l state.Link, chunk []byte)
	// Unacknowledged returns the control bytes that the peer hasn't yet got.
	Unacknowledged(l state.Link) int
	// SendMotion reports false if it dropped the datagram rather than queue it.
	SendMotion(l state.Link, datagram []byte, rtt time.Duration) bool
	// Close gives the control channel a moment to drain, then closes the link.
	Close(l state.Link)
}

// Config is the fixed part of Links.
type Config struct {
	Key      ed25519.PrivateKey
	MaxLinks int
	Random   *rand.Rand
}

// pair is everything about one other peer, with or without a link.
type pair struct {
	info       peer.Info         // only the ID, until a ticket has been seen
	key        ed25519.PublicKey // from that ticket
	admittedAt uint64            // likewise
	ticket     verified          // the last that came with one of its relays

	// The direct link, or the attempt at one.
	stage       Stage
	link        state.Link
	since       time.Duration // when the stage began
	attempt     uint64        // the offerer's latest
	lastAsk     uint64        // the highest number that the peer has asked with
	trickled    int           // candidates taken in this attempt
	dialedAt    time.Duration
	turnRefusal error
	restarts
	indirect

	wanted      need
	wantedAt    time.Duration // the last time it was
	retryAt     time.Duration
	failures    int
	bannedUntil time.Duration

	*pipe // while there is a link of either kind
}

func (p *pair) identify(claims ticket.Claims) {
	p.info, p.key = claims.Info(), claims.Key
	p.admittedAt = uint64(max(claims.Since, 0))
}

// need is why a link is wanted, from least to most pressing.
type need uint8

const (
	none   need = iota
	mutual      // the peer has been told of this node too
	oneWay      // the peer doesn't know: it holds a cache that this node needs, say
)

// Links is the table of a node's links.
type Links struct {
	cfg    Config
	st     *state.State
	driver Driver

	pairs   ordered.Map[peer.ID, *pair]
	byLink  map[state.Link]*pair
	counter uint64 // numbers links, attempts and asks alike

	gameOut quota.Meter // of all links, on a line that is known

	datagram state.DatagramReceived // reused, so that receiving allocates nothing

	sent, received    stats.Traffic // on links that have closed
	opened, restarted uint64
}

// New returns an empty table.
func New(st *state.State, cfg Config, driver Driver) *Links {
	return &Links{
		cfg:    cfg,
		st:     st,
		driver: driver,
		pairs:  ordered.New[peer.ID, *pair](peer.ID.Compare),
		byLink: map[state.Link]*pair{},
	}
}

func (ls *Links) pair(id peer.ID) *pair {
	p := ls.pairs.Get(id)
	if p == nil {
		p = &pair{info: peer.Info{ID: id}, wantedAt: ls.st.Now.Local, since: ls.st.Now.Local}
		ls.pairs.Set(id, p)
	}
	return p
}

// isDirect reports whether a peer has an open link of its own.
func (ls *Links) isDirect(id peer.ID) bool {
	p := ls.pairs.Get(id)
	return p != nil && p.stage == open
}

// Handle takes an event.
func (ls *Links) Handle(e state.Event) {
	switch e := e.(type) {
	case *state.SendDatagram:
		ls.sendDatagram(e)
	case state.SendControl:
		if e.IsBulk {
			ls.sendFor(state.ForBulk, ls.of(e.To), e.Encoded)
		} else {
			ls.send(ls.of(e.To), e.Encoded)
		}
	case state.Received:
		ls.receive(e.From.ID, e.Message)
	case state.CarriedFrameReceived:
		if !e.Carried.Onward {
			ls.unwrapDatagram(e.From, &e.Carried)
		}
	case state.Signaled:
		ls.signaled(e.Message)
	case state.Introduced:
		if p := ls.pair(e.Peer); !ls.isDirect(p.route) {
			p.route = e.By
		}
	case state.Evict:
		if p := ls.of(e.Peer); p != nil {
			ls.close(p, state.Silent)
		}
	case state.NoticePosted:
		ls.expelAll()
	case state.Welcomed:
		// Attempts may have failed for want of a signaler, or of a fresh ticket.
		for _, p := range ls.pairs.Values() {
			p.retryAt = min(p.retryAt, ls.st.Now.Local)
			p.ticket = verified{} // the signaler's keys may have changed
		}
	case state.Woke:
		ls.woke(e.Pause)
	case state.Leave:
		bye := &wire.Bye{Leaving: true}
		if e.IsSilent {
			bye = nil
		}
		ls.leave(func(*pair) bool { return true }, bye)
	}
}

func (ls *Links) receive(from peer.ID, m wire.Message) {
	switch m := m.(type) {
	case *wire.Bye:
		cause := state.Unneeded
		if m.Leaving {
			cause = state.Left
		}
		ls.close(ls.pairs.Get(from), cause)
	case *wire.Carried:
		if !m.Onward {
			ls.delivered(from, m)
		}
	}
}

func (ls *Links) signaled(m *signaling.Message) {
	switch {
	case m.Relay != nil:
		ls.relayed(m.Relay, peer.ID{})
	case m.Change != nil && m.Change.Standing == signaling.Member:
		// The peer has just registered, so past failures to reach it say little.
		if p := ls.pairs.Get(m.Change.Peer); p != nil && p.pipe == nil {
			ls.forgetFailures(p)
			p.retryAt = 0
		}
	}
}

// woke forgets failures after a pause, and if that was long, the links too:
// their other ends have given up by now.
func (ls *Links) woke(pause time.Duration) {
	for _, p := range ls.pairs.Values() {
		if pause >= state.SilenceLimit {
			ls.close(p, state.Broken)
		} else if p.stage != open {
			ls.hangUp(p)
		}
		ls.forgetFailures(p)
		p.retryAt = 0
		if p.pipe != nil {
			p.progressAt = ls.st.Now.Local
		}
	}
}

// Review dials, retries, gives up and hangs up as is due.
func (ls *Links) Review() {
	// Until a closing node's inputs have their results, it may need any link, or a new one.
	if ls.st.Closing && !ls.st.HasInputs {
		ls.reviewClosing()
		return
	}
	ls.markWanted()
	// With the signaler down, a neighbour may be the only way to anyone new.
	keepUnwanted := !ls.st.Signaler.Connected && ls.places() <= ls.cfg.MaxLinks/2
	for _, p := range ls.pairs.Values() {
		switch {
		case p.pipe == nil:
		case !keepUnwanted && ls.hasLingered(p):
			ls.part(p, &wire.Bye{})
		default:
			ls.flush(p)
		}
		ls.reviewDirect(p)
		ls.reviewTunnel(p)
	}
	acks := ls.lateness()
	ls.st.Upload.IsBackedUp = acks.isBackedUp()
	ls.st.Upload.IsFlooded = acks.isFlooded()
	if ls.st.Upload.IsFlooded {
		ls.st.WakeBy(ls.st.Now.Local+floodPoll, "links: flooded")
	}
}

func (ls *Links) hasLingered(p *pair) bool {
	return p.wanted == none && ls.st.Reached(max(p.wantedAt, p.openedAt)+linger, "links: linger")
}

func (ls *Links) reviewDirect(p *pair) {
	if p.stage == open {
		ls.askForRestart(p)
	} else if p.stage != idle {
		ls.checkTimeout(p)
	}
	switch {
	case p.stage != idle:
	case p.wanted != none && ls.isExcluded(p):
	case p.wanted != none:
		ls.start(p)
	case p.tunnel == nil && ls.st.Reached(max(p.wantedAt+rememberFor, p.bannedUntil), "links: forget a peer"):
		ls.forgetFailures(p)
		ls.pairs.Delete(p.info.ID)
	}
}

// markWanted names everyone who shares a zone, by their own word or the
// directory's, those whom other parts want, and the carriers of tunnels.
func (ls *Links) markWanted() {
	for _, p := range ls.pairs.Values() {
		if p.wanted != none {
			p.wanted = none
			p.wantedAt = ls.st.Now.Local
		}
	}
	for _, p := range ls.st.Peers.Values() {
		if ls.st.SharesZone(p) {
			ls.want(p.ID, mutual)
		}
	}
	for _, z := range ls.st.Zones.Keys() {
		for _, id := range ls.st.Listing(z).Members {
			ls.want(id, mutual)
		}
	}
	for _, id := range ls.st.WantedLinks {
		ls.want(id, oneWay)
	}
	for _, p := range ls.pairs.Values() {
		if p.tunnel != nil && ls.isDirect(p.tunnel.via) {
			ls.want(p.tunnel.via, oneWay)
		}
	}
}

func (ls *Links) want(id peer.ID, why need) {
	p := ls.pair(id)
	isNewlyWanted := p.wantedAt != ls.st.Now.Local
	if isNewlyWanted && p.stage == idle && p.failures == 0 {
		p.since = ls.st.Now.Local
	}
	p.wanted = max(p.wanted, why)
}

// Bounds returns the counts that this part must keep within limits.
func (ls *Links) Bounds() []state.Bound {
	bounds := []state.Bound{{What: "links", Count: ls.st.Peers.Len(), Limit: ls.cfg.MaxLinks}}
	for _, p := range ls.st.Peers.Values() {
		bounds = append(bounds, state.Bound{What: "bytes waiting on one link", Count: p.Backlog, Limit: maxQueue + wire.MaxMessage + wire.MaxChunk})
	}
	return bounds
}

// Describe fills in the link-level figures of a snapshot, and returns the
// driver's name for each link in it: zero for a tunnel.
func (ls *Links) Describe(s *stats.Session) (names []state.Link) {
	s.Sent, s.Received = ls.sent, ls.received
	s.Opened, s.Restarts = ls.opened, ls.restarted
	for _, p := range ls.pairs.Values() {
		if p.pipe == nil {
			continue
		}
		l := stats.Link{Peer: p.peer.Info, Path: stats.Direct, Silence: ls.st.Silence(p.peer), Sent: p.sent, Received: p.allReceived()}
		name := p.link
		if p.tunnel != nil {
			l.Path, l.Via = stats.ViaPeer, p.tunnel.via
			name = 0
		}
		names = append(names, name)
		s.Links = append(s.Links, l)
		s.Sent = s.Sent.Add(l.Sent)
		s.Received = s.Received.Add(l.Received)
	}
	return names
}
