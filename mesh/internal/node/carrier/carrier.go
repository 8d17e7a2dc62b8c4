// Package carrier passes messages between two of a node's neighbours: relays
// when they can't use the signaler, and a tunnel when they have no path of their
// own. It can read the first, though not alter them, and can do neither to the
// second. Its job is to keep the favour within the node's means.
package carrier

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

const (
	// circuitCost is the bytes a second, on the wire, that two players at 10 Hz
	// take to carry, with the acknowledgements.
	circuitCost = 4400
	maxCircuits = 64
	// idle is how long a circuit outlasts its traffic. Its ends send every second.
	idle = 10 * time.Second
	// maxBacklog is what may wait on a link before nothing more is put on it for others.
	maxBacklog = 1 << 20
)

var (
	// relays is for all of one neighbour's. The burst covers entering a full zone.
	relays = wire.Quota{PerSecond: 32 << 10, Burst: 1 << 20, Overhead: 128}
	// control is for one direction of a circuit, and is above what its ends send.
	control = wire.Quota{PerSecond: 48 << 10, Burst: 1 << 20, Overhead: 128}
)

// Port is what a Carrier needs of its node.
type Port interface {
	// Neighbour reports whether a peer has a direct link and isn't suspected.
	Neighbour(peer.ID) bool
	Send(to peer.ID, m wire.Message)
	Backlog(to peer.ID) int
	// Forward sends a datagram that holds a carried frame.
	Forward(to peer.ID, datagram []byte)
	Drop(stats.Reason)
}

// circuit is the carrier's leave for two peers to tunnel through it.
type circuit struct {
	ends            [2]peer.ID
	control, motion [2]wire.Meter // from each end
	usedAt          time.Duration
}

// Carrier holds one node's circuits.
type Carrier struct {
	wire.Alarm
	port      Port
	now       *wire.Time
	allowance int
	circuits  []*circuit
	relayed   map[peer.ID]*wire.Meter
	buffer    []byte
}

// New returns a carrier that spends at most half of an upload budget on the
// datagrams of others.
func New(port Port, now *wire.Time, budget int) *Carrier {
	return &Carrier{port: port, now: now, allowance: budget / 2, relayed: map[peer.ID]*wire.Meter{}}
}

// Load returns the bytes a second to set aside for the circuits.
func (c *Carrier) Load() int { return len(c.circuits) * circuitCost }

// Ends calls want with each peer that has a circuit.
func (c *Carrier) Ends(want func(peer.ID)) {
	for _, k := range c.circuits {
		want(k.ends[0])
		want(k.ends[1])
	}
}

// find returns the circuit between two peers, or nil, and which end the first is.
func (c *Carrier) find(from, to peer.ID) (*circuit, int) {
	for _, k := range c.circuits {
		if end := slices.Index(k.ends[:], from); end >= 0 && k.ends[1-end] == to {
			return k, end
		}
	}
	return nil, 0
}

// Carry takes a control message that a neighbour has marked Onward.
func (c *Carrier) Carry(from peer.ID, m *wire.Carried) {
	k, end := c.find(from, m.Peer)
	reaches := m.Peer != from && c.port.Neighbour(m.Peer)
	willing := reaches && (k != nil || c.Load()+circuitCost <= c.allowance && len(c.circuits) < maxCircuits)
	switch m.Op {
	case wire.OpReach:
		if willing {
			c.port.Send(from, &wire.Carried{Peer: m.Peer, Op: wire.OpReach})
		}
	case wire.OpRelay:
		if reaches {
			c.relay(from, m)
		}
	case wire.OpOpen:
		if !willing || !c.relay(from, m) {
			c.port.Send(from, &wire.Carried{Peer: m.Peer, Op: wire.OpClose})
			return
		}
		if k == nil {
			k = &circuit{ends: [2]peer.ID{from, m.Peer}}
			c.circuits = append(c.circuits, k)
		}
		k.usedAt = c.now.Local
		c.WakeBy(c.now.Local)
	case wire.OpData:
		switch {
		case k == nil:
			c.port.Send(from, &wire.Carried{Peer: m.Peer, Op: wire.OpClose})
		case c.pass(from, m, &k.control[end], control):
			k.usedAt = c.now.Local
		default:
			c.close(k) // with a gap in it, the channel is of no use
		}
	case wire.OpClose:
		if k != nil {
			c.close(k, from)
		}
	}
}

func (c *Carrier) relay(from peer.ID, m *wire.Carried) bool {
	if c.relayed[from] == nil {
		c.relayed[from] = &wire.Meter{}
	}
	return c.pass(from, m, c.relayed[from], relays)
}

func (c *Carrier) pass(from peer.ID, m *wire.Carried, meter *wire.Meter, q wire.Quota) bool {
	switch {
	case c.port.Backlog(m.Peer) > maxBacklog:
		c.port.Drop(stats.Full)
	case !meter.Take(q, c.now.Local, len(m.Body)):
		c.port.Drop(stats.Flood)
	default:
		c.port.Send(m.Peer, &wire.Carried{Peer: from, Op: m.Op, Body: m.Body})
		return true
	}
	return false
}

// CarryFrame takes a frame that a neighbour has marked Onward. The circuits
// share the allowance equally, so a greedy one starves only itself.
func (c *Carrier) CarryFrame(from peer.ID, m *wire.Carried) {
	k, end := c.find(from, m.Peer)
	if k == nil {
		return
	}
	c.buffer = wire.AppendCarried(c.buffer[:0], &wire.Carried{Peer: from, Body: m.Body})
	_, cost := wire.Cost(len(c.buffer))
	share := c.allowance / (2 * len(c.circuits))
	if !k.motion[end].Take(wire.Quota{PerSecond: share, Burst: share, Overhead: wire.GuardCost + wire.AckCost/2}, c.now.Local, cost) {
		c.port.Drop(stats.Backpressure)
		return
	}
	k.usedAt = c.now.Local
	c.port.Forward(m.Peer, c.buffer)
}

// close ends a circuit, and tells those of its ends that don't know.
func (c *Carrier) close(k *circuit, knowing ...peer.ID) {
	c.circuits = slices.DeleteFunc(c.circuits, func(other *circuit) bool { return other == k })
	for end, id := range k.ends {
		if !slices.Contains(knowing, id) {
			c.port.Send(id, &wire.Carried{Peer: k.ends[1-end], Op: wire.OpClose})
		}
	}
}

// Unlinked ends the circuits of a peer whose link has closed.
func (c *Carrier) Unlinked(id peer.ID) {
	delete(c.relayed, id)
	for _, k := range slices.Clone(c.circuits) {
		if slices.Contains(k.ends[:], id) {
			c.close(k, id)
		}
	}
}

// Review ends the circuits that have fallen idle.
func (c *Carrier) Review() {
	for _, k := range slices.Clone(c.circuits) {
		if c.Reached(c.now.Local, k.usedAt+idle) {
			c.close(k)
		}
	}
}
