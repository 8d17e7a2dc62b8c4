package wire

import (
	"math"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// Carried goes between two peers by way of a carrier, who has a direct link to
// each. It is a control message, or without an Op a frame.
//
//	flags Onward, peer Peer, u8 Op, bytes Body
type Carried struct {
	// Onward marks the leg to the carrier, where Peer is the recipient. On the
	// leg from the carrier, Peer is the sender.
	Onward bool
	Peer   peer.ID
	Op     Op
	Body   string
}

// Op is what a Carried message is for.
type Op uint8

// The operations. Receivers ignore any other.
const (
	OpRelay Op = iota // Body is a signaling.Relay, as JSON
	OpReach           // onward: "could you carry to Peer?"; back: "yes"
	OpOpen            // OpRelay, and asks the carrier for a circuit
	OpData            // Body is sealed, and needs the circuit
	OpClose           // the circuit is gone, or was refused
)

// MaxCarried limits a Body. It holds a relay, or a sealed chunk.
const MaxCarried = signaling.MaxMessage

func (*Carried) kind() kind { return kindCarried }

func (m *Carried) write(w *writer) {
	w.flags(m.Onward)
	w.peer(m.Peer)
	w.u8(uint8(m.Op))
	w.bytes(m.Body)
}

func (m *Carried) read(r *reader) {
	r.flags(&m.Onward)
	m.Peer, m.Op, m.Body = r.peer(), Op(r.u8()), r.bytes(MaxCarried)
}

// Resume is the first message on a direct link that takes over from a tunnel.
// The chunks that follow repeat the tunnel's, from that number on.
//
//	uvarint From
type Resume struct{ From uint64 }

func (*Resume) kind() kind        { return kindResume }
func (m *Resume) write(w *writer) { w.uvarint(m.From) }
func (m *Resume) read(r *reader)  { m.From = r.uvarint(math.MaxUint64) }

// Seek asks a neighbour whom it knows in some zones, while the signaler is down.
//
//	count, count x u16 Zone
type Seek struct{ Zones []zone.Index }

func (*Seek) kind() kind { return kindSeek }

func (m *Seek) write(w *writer) { w.zones(m.Zones) }
func (m *Seek) read(r *reader)  { m.Zones = r.zones() }

// Introduce answers a Seek with peers that its sender can carry relays to.
//
//	count, count x peer
type Introduce struct{ Peers []peer.ID }

func (*Introduce) kind() kind { return kindIntroduce }

func (m *Introduce) write(w *writer) {
	w.count(len(m.Peers))
	for _, p := range m.Peers {
		w.peer(p)
	}
}

func (m *Introduce) read(r *reader) {
	r.each(signaling.MaxMembers, func() { m.Peers = append(m.Peers, r.peer()) })
}
