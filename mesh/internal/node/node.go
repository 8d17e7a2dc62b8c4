// Package node is the protocol: one peer as a single-threaded state machine.
//
// Game commands, packets, news of links and of the directory, and the time go
// in. Packets, dial requests, events and one deadline come out. A node has no
// goroutine, clock or socket, so real WebRTC and the simulator drive the very
// same code.
//
// Every use is Begin, any number of calls, then Settle. The node itself only
// routes between its parts:
//
//	clock      room time
//	roster     this node's entries in the directory, and its zones' listings
//	links      offers, retries, tunnels and each link's limits
//	carrier    what it passes on between two neighbours
//	hearsay    introductions while the signaler is down
//	members    presence, liveness and who hosts
//	stream     motion
//	replicate  entities
//	saves      loading zones from the store, and saving their records
//
// Each owns its state and its deadline, and states in a Port what it needs of
// the others. Parts work from state, not from news: a review looks at how
// things stand and does what is missing, so no order of events can strand one.
package node

import (
	"crypto/ed25519"
	"math/rand/v2"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/carrier"
	"github.com/zonemesh/zonemesh/mesh/internal/node/clock"
	"github.com/zonemesh/zonemesh/mesh/internal/node/hearsay"
	"github.com/zonemesh/zonemesh/mesh/internal/node/links"
	"github.com/zonemesh/zonemesh/mesh/internal/node/members"
	"github.com/zonemesh/zonemesh/mesh/internal/node/replicate"
	"github.com/zonemesh/zonemesh/mesh/internal/node/roster"
	"github.com/zonemesh/zonemesh/mesh/internal/node/saves"
	"github.com/zonemesh/zonemesh/mesh/internal/node/stream"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	// pulse is the longest that a node sleeps, so that it can tell a pause.
	pulse = 500 * time.Millisecond
	// overslept is how late a turn must come to count as one.
	overslept = time.Second
)

// Config describes a node. Every field but Store and Tracer is needed.
type Config struct {
	Key              ed25519.PrivateKey
	Random           *rand.Rand
	Name             string
	World            *world.World
	Policy           sampling.Policy
	Spectator        bool
	Budget, MaxLinks int
	Store            saves.Driver
	Tracer           Tracer
}

// Driver connects a node to a network. No method may block or call back.
type Driver interface {
	links.Driver
	// Signal sends a message to the signaler, if it is connected.
	Signal(*signaling.Message)
	// Reconnect drops the connection to the signaler and makes another.
	Reconnect()
}

// Listener hears what happens at a moment. Whatever lasts is read off the node.
// No method may call back.
type Listener interface {
	Message(from peer.Info, m wire.Game, reliable bool)
	Ended(replicate.Outcome)
	Unlinked(peer.ID, links.Cause)
	LinkFailed(peer.ID, links.Stage, error)
	TURNRefused(error)
	ZoneFull(zone.Index)
}

// Tracer watches a node's inner workings, for checking invariants.
type Tracer interface {
	replicate.Tracer
	// Suspected reports a peer that has fallen silent, or failed to link.
	Suspected(peer.ID)
}

// Node is one peer.
type Node struct {
	cfg      Config
	id       peer.ID
	driver   Driver
	listener Listener

	now      wire.Time
	deadline time.Duration
	dirty    bool // a review is due, whatever the deadlines say

	clock     *clock.Clock
	roster    *roster.Roster
	links     *links.Links
	carrier   *carrier.Carrier
	hearsay   *hearsay.Hearsay
	members   *members.Members
	stream    *stream.Stream
	replicate *replicate.Replicator
	saves     *saves.Saves

	inLinks   bool
	postponed []func() // until the links' step has ended

	place
	directory
	drops      stats.Drops
	frame      wire.Frame          // scratch
	contacts   []replicate.Contact // scratch
	neighbours []peer.ID           // scratch
}

// New returns a node that waits to be welcomed. Local time starts at now, which
// must be above zero.
func New(cfg Config, driver Driver, listener Listener, now time.Duration) *Node {
	n := &Node{cfg: cfg, driver: driver, listener: listener, now: wire.Time{Local: now, Room: now}, deadline: wire.Never}
	n.id = peer.IDOf(ed25519.PublicKey(cfg.Key[ed25519.SeedSize:]))
	n.interest = cfg.World.NewInterest()
	p := (*port)(n)
	n.clock = clock.New(p)
	n.roster = roster.New(p, cfg.World, n.id)
	n.links = links.New(links.Config{Key: cfg.Key, MaxLinks: cfg.MaxLinks, Random: cfg.Random}, driver, p, &n.now)
	n.carrier = carrier.New(p, &n.now, cfg.Budget)
	n.hearsay = hearsay.New(p, &n.now, n.id)
	n.members = members.New(p, cfg.World, &n.now, peer.Info{ID: n.id, Name: cfg.Name})
	n.stream = stream.New(stream.Config{Self: n.id, World: cfg.World, Policy: cfg.Policy, Budget: cfg.Budget}, p, &n.now)
	n.replicate = replicate.New(p, cfg.Tracer, cfg.World, &n.now, n.id)
	n.saves = saves.New(cfg.Store, p, cfg.World, &n.now, cfg.Random)
	return n
}

// Begin starts a turn at a local time.
func (n *Node) Begin(now time.Duration) {
	gap := now - n.now.Local
	n.now.Local = max(now, n.now.Local)
	n.now.Room = n.clock.Room(n.now.Local)
	if n.deadline != wire.Never && now-n.deadline > overslept {
		n.woke(gap)
	}
}

// Slept tells the node of a pause that Begin couldn't notice, because local time
// stood still too, as it does in a suspend.
func (n *Node) Slept(pause time.Duration) {
	n.replicate.Age(pause)
	n.woke(pause)
}

func (n *Node) woke(pause time.Duration) {
	n.deadline, n.dirty = n.now.Local, true
	n.clock.Woke(n.now.Local)
	n.roster.Woke()
	n.stepLinks(func() { n.links.Woke(pause >= members.EvictAt) })
	n.members.Woke()
	n.stream.Woke()
	n.saves.Woke()
	n.replicate.Woke()
}

// Settle ends a turn by doing all that is due. It returns the local time by
// which the node needs its next.
func (n *Node) Settle() time.Duration {
	if !n.admitted {
		return wire.Never
	}
	// A review can call for another, as when catching up makes the node a
	// candidate. Chains are short; the limit only keeps a fault from spinning.
	for i := 0; i < 32 && (n.dirty || n.nextReview() <= n.now.Local); i++ {
		n.review()
	}
	if n.stream.Deadline() <= n.now.Local {
		n.stream.Flush()
	}
	n.deadline = max(min(n.nextReview(), n.stream.Deadline(), n.now.Local+pulse), n.now.Local+1)
	return n.deadline
}

func (n *Node) nextReview() time.Duration {
	return min(n.clock.Deadline(), n.roster.Deadline(), n.links.Deadline(), n.carrier.Deadline(), n.hearsay.Deadline(),
		n.members.Deadline(), n.replicate.Deadline(), n.saves.Deadline())
}

// review gives each part a turn. The order is that in which their messages
// must leave: presence goes ahead of pulls and inputs.
func (n *Node) review() {
	n.dirty = false
	for _, a := range [...]*wire.Alarm{
		&n.clock.Alarm, &n.roster.Alarm, &n.links.Alarm, &n.carrier.Alarm,
		&n.hearsay.Alarm, &n.members.Alarm, &n.replicate.Alarm, &n.saves.Alarm,
	} {
		a.Clear()
	}
	n.clock.Review(n.now.Local)
	n.reviewZones()
	n.roster.Review(n.now.Local)
	n.members.Review()
	n.replicate.Review()
	n.saves.Review(n.zones)
	n.carrier.Review()
	n.hearsay.Review(n.up, n.zones)
	n.stream.Review(n.members.Self().Occupied, n.carrier.Load())
	n.links.Want(n.wantLinks)
	n.stepLinks(n.links.Review)
}

// wantLinks names everyone who shares a zone, by their own word or the
// directory's or a neighbour's, the holders of caches that are needed, and the
// links that tunnels run through.
func (n *Node) wantLinks(want func(peer.ID, links.Need)) {
	for _, m := range n.members.Others() {
		if n.members.Shares(m) {
			want(m.ID, links.Mutual)
		}
	}
	for _, z := range n.zones {
		for _, p := range n.roster.Listing(z).Members {
			want(p, links.Mutual)
		}
	}
	oneWay := func(p peer.ID) { want(p, links.OneWay) }
	for _, p := range n.hearsay.Peers() {
		oneWay(p)
	}
	n.replicate.Partners(oneWay)
	n.links.Carriers(oneWay)
	n.carrier.Ends(oneWay)
}

// Leave says goodbye to everyone. The node takes no further turn.
func (n *Node) Leave() {
	n.replicate.Abandon()
	n.stepLinks(n.links.Leave)
	n.signal(&signaling.Message{Bye: true})
	n.admitted = false
}

func (n *Node) stepLinks(step func()) {
	n.inLinks = true
	step()
	n.inLinks = false
	for _, f := range n.postponed {
		f()
	}
	n.postponed = nil
}
