// Package links opens, feeds and closes a node's links. It decides who offers,
// checks whom it is talking to, retries what fails, and keeps each link's
// traffic within its limits. What is said on a link is not its concern.
//
// A link is direct, on a connection of the driver's, or else a tunnel through a
// neighbour. The rest of the node sees one pipe, whichever carries it.
package links

import (
	"crypto/ed25519"
	"math/rand/v2"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

const (
	// linger keeps a link that is no longer needed, in case it soon is again.
	linger = 5 * time.Second
	// Redials wait from firstRetry, doubling, up to lastRetry, or while a
	// tunnel serves up to idleRetry.
	firstRetry, lastRetry, idleRetry = 250 * time.Millisecond, 8 * time.Second, time.Minute
	// ban is how long a peer that floods is refused a link.
	ban = 30 * time.Second
	// memory is how long an unwanted peer's attempt numbers and failures are kept.
	memory = 30 * time.Second
)

// Driver makes and runs the connections. No method may block or call back into
// the node, and none keeps a slice that it is given.
type Driver interface {
	// Dial makes an offer, and Accept an answer, for Links.Described.
	Dial(l wire.Link, to peer.ID)
	Accept(l wire.Link, from peer.ID, offer string)
	// Restart looks for a new path for an open link. It makes an offer, or if it
	// is given one an answer, for Links.Described.
	Restart(l wire.Link, offer string)
	// Complete gives an offer its answer.
	Complete(l wire.Link, answer string)
	AddCandidate(l wire.Link, candidate string)
	SendControl(l wire.Link, chunk []byte)
	// Unacknowledged returns the control bytes that the peer hasn't yet got.
	Unacknowledged(l wire.Link) int
	// SendMotion reports false if it dropped the datagram rather than queue it.
	SendMotion(l wire.Link, datagram []byte, rtt time.Duration) bool
	// Close gives the control channel a moment to drain, then closes the link.
	Close(l wire.Link)
}

// Port is what Links needs of its node.
type Port interface {
	// Relay sends a step of a link's set-up through the signaler.
	Relay(*signaling.Relay)
	// CanRelay reports whether that is connected.
	CanRelay() bool
	Opened(peer.Info)
	Closed(peer.ID, Cause)
	// Failed reports an attempt that never opened.
	Failed(peer.ID, Stage, error)
	// Suspected and Silence tell of a linked peer's liveness. Suspecting notes
	// that a peer is lost to this node though it may be alive.
	Suspected(peer.ID) bool
	Silence(peer.ID) time.Duration
	Suspecting(peer.ID)
	Drop(stats.Reason)
}

// Config is the fixed part of Links.
type Config struct {
	Key      ed25519.PrivateKey
	MaxLinks int
	Random   *rand.Rand
}

// pair is everything about one other peer, with or without a link.
type pair struct {
	info peer.Info         // only the ID, until a ticket has been seen
	key  ed25519.PublicKey // from that ticket

	// The direct link, or the attempt at one.
	stage     Stage
	link      wire.Link
	since     time.Duration // when the stage began
	attempt   uint64        // the offerer's latest
	lastAsk   uint64        // the highest number that the peer has asked with
	trickled  int           // candidates taken in this attempt
	dialedAt  time.Duration
	hindrance error
	restarts
	detour

	wanted   Need
	wantedAt time.Duration // the last time it was
	retryAt  time.Duration
	failures int
	banned   time.Duration // until

	*pipe // while there is a link of either kind
}

// Links is the table of a node's links.
type Links struct {
	wire.Alarm
	cfg    Config
	self   peer.ID
	driver Driver
	port   Port
	now    *wire.Time

	ticket  *ticket.Ticket
	claims  ticket.Claims
	keys    []ticket.Key
	pairs   ordered.Map[peer.ID, *pair]
	byLink  map[wire.Link]*pair
	counter uint64 // numbers links, attempts and asks alike

	sent, received    stats.Traffic // on links that have closed
	opened, restarted uint64
}

// New returns an empty table that reads the time from now.
func New(cfg Config, driver Driver, port Port, now *wire.Time) *Links {
	return &Links{
		cfg: cfg, self: peer.IDOf(ed25519.PublicKey(cfg.Key[ed25519.SeedSize:])), driver: driver, port: port, now: now,
		pairs: ordered.New[peer.ID, *pair](peer.ID.Compare), byLink: map[wire.Link]*pair{},
	}
}

// Admitted takes a new ticket, what it says, and the keys that check those of others.
func (ls *Links) Admitted(t ticket.Ticket, claims ticket.Claims, keys []ticket.Key) {
	ls.ticket, ls.claims, ls.keys = &t, claims, keys
	for _, p := range ls.pairs.Values() {
		p.retryAt = min(p.retryAt, ls.now.Local)
	}
}

// Need is why a link is wanted.
type Need uint8

// The needs, from least to most pressing.
const (
	none   Need = iota
	Mutual      // the peer has been told of this node too
	OneWay      // the peer doesn't know: it holds a cache that this node needs
)

func (ls *Links) pair(id peer.ID) *pair {
	p := ls.pairs.Get(id)
	if p == nil {
		p = &pair{info: peer.Info{ID: id}, wantedAt: ls.now.Local, since: ls.now.Local}
		ls.pairs.Set(id, p)
	}
	return p
}

// Want sets the peers to be linked with: those that list calls want with.
func (ls *Links) Want(list func(want func(peer.ID, Need))) {
	for _, p := range ls.pairs.Values() {
		if p.wanted != none {
			p.wanted, p.wantedAt = none, ls.now.Local
		}
	}
	list(func(id peer.ID, need Need) {
		p := ls.pair(id)
		if p.stage == idle && p.failures == 0 && p.wantedAt != ls.now.Local {
			p.since = ls.now.Local
		}
		p.wanted = max(p.wanted, need)
	})
}

// Announced notes that a peer has just registered, so past failures to reach
// it say little.
func (ls *Links) Announced(id peer.ID) {
	if p := ls.pairs.Get(id); p != nil && p.pipe == nil {
		p.failures, p.retryAt = 0, 0
	}
}

// Reachable reports whether a link to the peer is open or can be hoped for:
// the last attempt didn't fail, nor did the last link fall silent.
func (ls *Links) Reachable(id peer.ID) bool {
	p := ls.pairs.Get(id)
	return p == nil || p.failures == 0
}

// Woke forgets failures after a pause, and if that was long, the links too:
// their other ends have given up by now.
func (ls *Links) Woke(long bool) {
	for _, p := range ls.pairs.Values() {
		if long {
			ls.close(p, Broken)
		} else if p.stage != open {
			ls.hangUp(p)
		}
		p.failures, p.retryAt = 0, 0
		if p.pipe != nil {
			p.progressAt = ls.now.Local
		}
	}
}

// Review dials, retries, gives up and hangs up as is due.
func (ls *Links) Review() {
	now := ls.now.Local
	// With the signaler down, a neighbour may be the only way to anyone new.
	hoard := !ls.port.CanRelay() && ls.places() <= ls.cfg.MaxLinks/2
	for _, p := range ls.pairs.Values() {
		switch {
		case p.pipe == nil:
		case p.wanted == none && !hoard && ls.Reached(now, max(p.wantedAt, p.openedAt)+linger):
			ls.part(p, &wire.Bye{})
		default:
			ls.flush(p)
		}
		if p.stage == open {
			ls.mend(p)
		} else if p.stage != idle {
			ls.watch(p)
		}
		switch {
		case p.stage != idle:
		case p.wanted != none:
			ls.start(p)
		case p.tunnel == nil && ls.Reached(now, max(p.wantedAt+memory, p.banned)):
			ls.pairs.Delete(p.info.ID)
		}
		ls.reviewDetour(p)
	}
}

// Direct reports whether a peer has an open link of its own.
func (ls *Links) Direct(id peer.ID) bool {
	p := ls.pairs.Get(id)
	return p != nil && p.stage == open
}

// Describe fills in the link-level figures of a snapshot, and returns the
// driver's name for each link in it: zero for a tunnel.
func (ls *Links) Describe(s *stats.Session) (links []wire.Link) {
	s.Sent, s.Received, s.Opened, s.Restarts = ls.sent, ls.received, ls.opened, ls.restarted
	for _, p := range ls.pairs.Values() {
		if p.pipe == nil {
			continue
		}
		l, name := stats.Link{Peer: p.info, Path: stats.Direct, Sent: p.sent, Received: p.received}, p.link
		if p.tunnel != nil {
			l.Path, l.Via, name = stats.ViaPeer, p.tunnel.via, 0
		}
		s.Links, links = append(s.Links, l), append(links, name)
		s.Sent, s.Received = s.Sent.Add(p.sent), s.Received.Add(p.received)
	}
	return links
}
