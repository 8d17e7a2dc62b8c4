// Package relay makes a node the carrier between two of its neighbours. It passes
// on the set-up of their link when they can't use the signaler, and a tunnel when
// they have no path of their own. It can read the first, though not alter it, and
// can do neither to the second. Its job is to keep that within the node's means.
package relay

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/quota"
	"github.com/zonemesh/zonemesh/mesh/internal/sctp"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

const (
	// circuitCost is the bytes a second, on the wire, that two players at 10 Hz
	// take to carry, with the acknowledgements.
	circuitCost = 4400
	maxCircuits = 64
	// idleTimeout is how long a circuit outlasts its traffic. Its ends send every second.
	idleTimeout = 10 * time.Second
	// maxBacklog is what may wait on a link before nothing more is put on it for others.
	maxBacklog = 1 << 20
)

var (
	// setUpRate is for all of one neighbour's set-ups. The burst covers entering a full zone.
	setUpRate = quota.Rate{PerSecond: 32 << 10, Burst: 1 << 20, Overhead: 128}
	// controlRate is for one direction of a circuit, and is above what its ends send.
	controlRate = quota.Rate{PerSecond: 48 << 10, Burst: 1 << 20, Overhead: 128}
)

// circuit is the carrier's leave for two peers to tunnel through it.
type circuit struct {
	ends            [2]peer.ID
	control, motion [2]quota.Meter // from each end
	usedAt          time.Duration
}

// end returns which of the two a peer is, or -1.
func (c *circuit) end(id peer.ID) int { return slices.Index(c.ends[:], id) }

// Relay holds one node's circuits.
type Relay struct {
	st        *state.State
	allowance int
	circuits  []*circuit
	setUps    map[peer.ID]*quota.Meter
}

// New returns a relay that spends at most half of an upload budget on the
// datagrams of others.
func New(st *state.State, budget int) *Relay {
	return &Relay{st: st, allowance: budget / 2, setUps: map[peer.ID]*quota.Meter{}}
}

// Handle takes an event.
func (r *Relay) Handle(e state.Event) {
	switch e := e.(type) {
	case state.Received:
		if m, is := e.Message.(*wire.Carried); is && m.Onward {
			r.carry(e.From.ID, m)
		}
	case state.CarriedFrameReceived:
		if e.Carried.Onward {
			r.carryFrame(e.From, &e.Carried)
		}
	case state.LinkClosed:
		r.linkClosed(e.Peer.ID)
	}
}

// Review ends the circuits that have fallen idle, and keeps the others' links.
func (r *Relay) Review() {
	for _, c := range slices.Clone(r.circuits) {
		if r.st.Reached(c.usedAt+idleTimeout, "relay: circuit idle") {
			r.close(c, peer.ID{})
			continue
		}
		r.st.WantLink(c.ends[0])
		r.st.WantLink(c.ends[1])
	}
	r.st.RelayLoad = len(r.circuits) * circuitCost
}

// between returns the circuit of two peers, or nil.
func (r *Relay) between(a, b peer.ID) *circuit {
	for _, c := range r.circuits {
		if c.ends == [2]peer.ID{a, b} || c.ends == [2]peer.ID{b, a} {
			return c
		}
	}
	return nil
}

func (r *Relay) canReach(from, to peer.ID) bool {
	p := r.st.Peers.Get(to)
	return to != from && p != nil && p.IsNeighbour()
}

func (r *Relay) canTunnel(from, to peer.ID) bool {
	hasRoom := len(r.circuits) < maxCircuits && (len(r.circuits)+1)*circuitCost <= r.allowance
	return r.canReach(from, to) && (hasRoom || r.between(from, to) != nil)
}

// carry takes a control message that a neighbour has marked Onward.
func (r *Relay) carry(from peer.ID, m *wire.Carried) {
	switch m.Op {
	case wire.OpReach:
		if r.canTunnel(from, m.Peer) {
			r.tell(from, m.Peer, wire.OpReach)
		}
	case wire.OpRelay:
		if r.canReach(from, m.Peer) {
			r.passSetUp(from, m)
		}
	case wire.OpOpen:
		r.open(from, m)
	case wire.OpData:
		r.passData(from, m)
	case wire.OpClose:
		if c := r.between(from, m.Peer); c != nil {
			r.close(c, from)
		}
	}
}

// tell sends a neighbour this node's own word about a peer.
func (r *Relay) tell(to, about peer.ID, op wire.Op) {
	r.st.Send(to, &wire.Carried{Peer: about, Op: op})
}

func (r *Relay) open(from peer.ID, m *wire.Carried) {
	if !r.canTunnel(from, m.Peer) || !r.passSetUp(from, m) {
		r.tell(from, m.Peer, wire.OpClose)
		return
	}
	c := r.between(from, m.Peer)
	if c == nil {
		c = &circuit{ends: [2]peer.ID{from, m.Peer}}
		r.circuits = append(r.circuits, c)
	}
	c.usedAt = r.st.Now.Local
	r.st.ReviewNow()
}

func (r *Relay) passSetUp(from peer.ID, m *wire.Carried) bool {
	if r.setUps[from] == nil {
		r.setUps[from] = &quota.Meter{}
	}
	return r.pass(from, m, r.setUps[from], setUpRate)
}

func (r *Relay) passData(from peer.ID, m *wire.Carried) {
	switch c := r.between(from, m.Peer); {
	case c == nil:
		r.tell(from, m.Peer, wire.OpClose)
	case r.pass(from, m, &c.control[c.end(from)], controlRate):
		c.usedAt = r.st.Now.Local
	default:
		r.close(c, peer.ID{}) // with a gap in it, the channel is of no use
	}
}

// pass sends a message on to a linked peer, and reports whether the limits allowed it.
func (r *Relay) pass(from peer.ID, m *wire.Carried, meter *quota.Meter, rate quota.Rate) bool {
	switch {
	case r.st.Peers.Get(m.Peer).Backlog > maxBacklog:
		r.st.Drop(stats.Full)
	case !meter.Take(rate, r.st.Now.Local, len(m.Body)):
		r.st.Drop(stats.Flood)
	default:
		r.st.Send(m.Peer, &wire.Carried{Peer: from, Op: m.Op, Body: m.Body})
		return true
	}
	return false
}

// carryFrame takes a frame that a neighbour has marked Onward. The circuits
// share the allowance equally, so a greedy one starves only itself.
func (r *Relay) carryFrame(from peer.ID, m *wire.Carried) {
	c := r.between(from, m.Peer)
	if c == nil {
		return
	}
	d := r.st.NewDatagram(r.st.Peers.Get(m.Peer))
	d.Frames = wire.AppendCarried(d.Frames, &wire.Carried{Peer: from, Body: m.Body})
	d.Payload.Carried = uint64(len(d.Frames))
	_, cost := sctp.Cost(len(d.Frames))
	share := r.allowance / (2 * len(r.circuits))
	rate := quota.Rate{PerSecond: share, Burst: share, Overhead: sctp.GuardCost + sctp.AckCost/2}
	if !c.motion[c.end(from)].Take(rate, r.st.Now.Local, cost) {
		r.st.Drop(stats.Backpressure)
		return
	}
	c.usedAt = r.st.Now.Local
	r.st.Post(d)
}

// close ends a circuit and tells its ends, except one that knows already.
func (r *Relay) close(c *circuit, knows peer.ID) {
	r.circuits = slices.DeleteFunc(r.circuits, func(other *circuit) bool { return other == c })
	for end, id := range c.ends {
		if id != knows {
			r.tell(id, c.ends[1-end], wire.OpClose)
		}
	}
}

func (r *Relay) linkClosed(id peer.ID) {
	delete(r.setUps, id)
	for _, c := range slices.Clone(r.circuits) {
		if c.end(id) >= 0 {
			r.close(c, id)
		}
	}
}
