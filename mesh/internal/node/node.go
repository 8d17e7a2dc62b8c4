// Package node is the protocol: one peer as a single-threaded state machine.
//
// Game commands, packets, news of links and of the signaler, and the time go in.
// Packets, dial requests, events and one deadline come out. A node has no
// goroutine, clock or socket, so real WebRTC and the simulator drive the very
// same code.
//
// Every use is a turn: Begin, any number of calls, then Settle.
//
// The work is done by parts, which [New] lists in the order that they run. They
// share package state and nothing else: a part reads the tables there, changes
// its own share of them, and posts events. It never calls another.
package node

import (
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/budget"
	"github.com/zonemesh/zonemesh/mesh/internal/node/clock"
	"github.com/zonemesh/zonemesh/mesh/internal/node/confirm"
	"github.com/zonemesh/zonemesh/mesh/internal/node/custody"
	"github.com/zonemesh/zonemesh/mesh/internal/node/directory"
	"github.com/zonemesh/zonemesh/mesh/internal/node/discovery"
	"github.com/zonemesh/zonemesh/mesh/internal/node/election"
	"github.com/zonemesh/zonemesh/mesh/internal/node/escrow"
	"github.com/zonemesh/zonemesh/mesh/internal/node/failover"
	"github.com/zonemesh/zonemesh/mesh/internal/node/holding"
	"github.com/zonemesh/zonemesh/mesh/internal/node/inputs"
	"github.com/zonemesh/zonemesh/mesh/internal/node/interest"
	"github.com/zonemesh/zonemesh/mesh/internal/node/links"
	"github.com/zonemesh/zonemesh/mesh/internal/node/liveness"
	"github.com/zonemesh/zonemesh/mesh/internal/node/moderation"
	"github.com/zonemesh/zonemesh/mesh/internal/node/motionsync"
	"github.com/zonemesh/zonemesh/mesh/internal/node/presence"
	"github.com/zonemesh/zonemesh/mesh/internal/node/relay"
	"github.com/zonemesh/zonemesh/mesh/internal/node/repair"
	"github.com/zonemesh/zonemesh/mesh/internal/node/replica"
	"github.com/zonemesh/zonemesh/mesh/internal/node/saves"
	"github.com/zonemesh/zonemesh/mesh/internal/node/standing"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

const (
	// maxSleep is the longest that a node goes without a turn, so that it can tell a pause.
	maxSleep = 500 * time.Millisecond
	// overslept is how late a turn must come to count as one.
	overslept = time.Second
	// lateTurn is how late one must come for what has arrived meanwhile to be stale.
	lateTurn = 200 * time.Millisecond
	// closeTimeout is how long a closing node goes on delivering.
	closeTimeout = 5 * time.Second
	// maxReviews limits those of one turn. A review can call for another, as when
	// a sync makes the node a candidate. Chains are short; the limit only keeps a
	// fault from spinning.
	maxReviews = 32
)

// Config describes a node. Its fields are those of mesh.Config.
type Config struct {
	Name, Profile    string
	World            *world.World
	Start            motion.Vec
	Spectator        bool
	NoHost           bool
	HoldInputs       bool
	Store            state.Store
	Policy           motion.Policy
	Budget, MaxLinks int
	// LevelName and LevelBegan are as in [state.State], and Baggage is from the node of the level before.
	LevelName  string
	LevelBegan time.Duration
	Baggage    Baggage
}

// Driver connects a node to a network. No method may block or call back.
type Driver interface {
	links.Driver
	// Signal sends a message to the signaler.
	Signal(*signaling.Message)
	// Reconnect drops the connection to the signaler and makes another.
	Reconnect()
}

// part is one job of a node.
type part interface {
	// Handle takes each event, whoever posted it, and ignores most.
	Handle(state.Event)
	// Review looks at how things stand and does what is missing or due. Working
	// from state, and not from news, means that no order of events can strand a part.
	Review()
}

// Node is one peer.
type Node struct {
	st       *state.State
	driver   Driver
	observe  func(state.Event)
	parts    []part
	deadline state.Alarm
	leaveAt  time.Duration // at the latest, once it is closing
	signals  uint64        // messages to and from the signaler

	// The parts that take commands, or show something to the game.
	clock      *clock.Clock
	interest   *interest.Interest
	moderation *moderation.Moderation
	election   *election.Election
	holding    *holding.Holding
	presence   *presence.Presence
	replica    *replica.Replicas
	escrow     *escrow.Escrows
	custody    *custody.Custody
	repair     *repair.Repair
	inputs     *inputs.Inputs
	saves      *saves.Saves
	motionsync *motionsync.Sync
	links      *links.Links
}

// New returns a node that waits to be welcomed. Local time starts at now, which
// must be above zero. Observe sees every event after the parts have, and must
// not call back.
func New(cfg Config, key ed25519.PrivateKey, random *rand.Rand, driver Driver, observe func(state.Event), now time.Duration) (*Node, error) {
	id := peer.IDOf(ed25519.PublicKey(key[ed25519.SeedSize:]))
	st := state.New(cfg.World, peer.Info{ID: id, Name: cfg.Name}, now)
	st.Store, st.HoldInputs = cfg.Store, cfg.HoldInputs
	st.Key = key
	st.LevelName, st.LevelBegan = cfg.LevelName, cfg.LevelBegan
	n := &Node{
		st:         st,
		driver:     driver,
		observe:    observe,
		deadline:   state.Alarm{At: state.Never},
		clock:      clock.New(st),
		interest:   interest.New(st, cfg.Spectator),
		moderation: moderation.New(st),
		election:   election.New(st),
		holding:    holding.New(st),
		presence:   presence.New(st),
		replica:    replica.New(st),
		escrow:     escrow.New(st),
		custody:    custody.New(st),
		repair:     repair.New(st),
		inputs:     inputs.New(st),
		saves:      saves.New(st, random),
		motionsync: motionsync.New(st, cfg.Policy),
		links:      links.New(st, links.Config{Key: key, MaxLinks: cfg.MaxLinks, Random: random}, driver),
	}
	// Each part comes after those whose tables it goes by. The order is also that
	// in which messages must leave: presence goes ahead of pulls and inputs.
	n.parts = []part{
		n.clock,
		n.interest,
		directory.New(st),
		n.moderation,
		failover.New(st),
		liveness.New(st),
		budget.New(st, cfg.Budget),
		n.election,
		standing.New(st),
		n.presence,
		confirm.New(st),
		n.replica,
		n.holding,
		n.escrow,
		n.repair,
		n.inputs,
		n.saves,
		n.custody,
		relay.New(st, cfg.Budget),
		discovery.New(st),
		n.motionsync,
		n.links,
	}
	n.unpack(cfg.Baggage)
	n.SetWilling(!cfg.NoHost)
	if err := n.SetProfile(cfg.Profile); err != nil {
		return nil, err
	}
	if err := n.Move(motion.State{Pos: cfg.Start}, "", true); err != nil {
		return nil, fmt.Errorf("Config.Start: %w", err)
	}
	n.drain()
	return n, nil
}

// Begin starts a turn at a local time.
func (n *Node) Begin(now time.Duration) {
	gap := now - n.st.Now.Local
	n.clock.Advance(now)
	switch lateness := now - n.deadline.At; {
	case lateness > overslept:
		n.woke(state.Woke{Pause: gap})
	case lateness > lateTurn:
		n.post(state.RanLate{})
	}
}

// Slept tells the node of a pause that Begin couldn't notice, because local time
// stood still too, as it does in a suspend.
func (n *Node) Slept(pause time.Duration) { n.woke(state.Woke{Pause: pause, ClockStopped: true}) }

func (n *Node) woke(e state.Woke) {
	n.deadline.At = n.st.Now.Local
	n.st.ReviewNow()
	n.post(e)
}

// Settle ends a turn by doing all that is due. It returns the local time by
// which the node needs its next.
func (n *Node) Settle() time.Duration {
	n.reviewIfDue()
	if !n.st.Signaler.Admitted {
		return state.Never
	}
	now := n.st.Now.Local
	if n.st.Closing && n.mayLeave() {
		n.post(state.Leave{})
		return state.Never
	}
	if n.motionsync.Alarm.At <= now {
		n.motionsync.Flush()
		n.drain()
	}
	n.deadline = n.st.Alarm
	n.deadline.WakeBy(n.motionsync.Alarm.At, n.motionsync.Alarm.Timer)
	n.deadline.WakeBy(now+maxSleep, "node: watch for a pause")
	n.deadline.At = max(n.deadline.At, now+1)
	return n.deadline.At
}

// mayLeave reports whether a closing node has delivered all that it can. Each link
// closes as soon as nothing on it is outstanding.
func (n *Node) mayLeave() bool {
	isDone := !n.st.HasInputs && n.st.Peers.Len() == 0
	return isDone || n.st.Reached(n.leaveAt, "node: close timeout")
}

// Timer names what the deadline of the last Settle is for.
func (n *Node) Timer() state.Timer { return n.deadline.Timer }

func (n *Node) reviewIfDue() {
	n.drain()
	for i := 0; i < maxReviews && n.st.Signaler.Admitted && n.st.Alarm.At <= n.st.Now.Local; i++ {
		n.review()
	}
}

func (n *Node) review() {
	n.st.BeginReview()
	for _, p := range n.parts {
		p.Review()
		n.drain()
	}
}

// post handles an event from outside, and all that follows from it.
func (n *Node) post(e state.Event) {
	n.st.Post(e)
	n.drain()
}

func (n *Node) drain() { n.st.Drain(n.dispatch) }

func (n *Node) dispatch(e state.Event) {
	for _, p := range n.parts {
		p.Handle(e)
	}
	switch e := e.(type) {
	case state.Signal:
		if n.st.Signaler.Connected {
			n.signals++
			n.driver.Signal(e.Message)
		}
	case state.Reconnect:
		n.driver.Reconnect()
	}
	n.observe(e)
}
