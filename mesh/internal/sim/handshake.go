package sim

import (
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// A link opens as one on pion does with the settings of package rtc: in seven
// one-way trips, of which ICE takes two.
const (
	openingTrips, iceTrips = 7, 2
	openingPacket          = 500 // bytes
	openingRetry           = 200 * time.Millisecond
)

func (p *Peer) newEnd(id state.Link) *end {
	p.sim.serial++
	e := &end{id: id, owner: p, description: fmt.Sprintf("v=0 %d", p.sim.serial), early: map[uint64][]byte{}}
	p.ends[id] = e
	e.describe()
	return e
}

func (e *end) describe() {
	e.owner.sim.After(time.Millisecond, func() {
		e.owner.deliver(func(n *node.Node) { n.Described(e.id, e.description) })
	})
}

// Dial makes an offer.
func (p *Peer) Dial(id state.Link, _ peer.ID) {
	e := p.newEnd(id)
	p.sim.offers[e.description] = e
}

// Accept answers an offer.
func (p *Peer) Accept(id state.Link, _ peer.ID, offer string) {
	if e, offerer := p.newEnd(id), p.sim.offers[offer]; offerer != nil {
		e.other, offerer.other = offerer, e
		e.route, offerer.route = p.sim.route(p, offerer.owner), p.sim.route(offerer.owner, p)
	}
}

// Restart gives up a link's path, and makes an offer or an answer for another.
func (p *Peer) Restart(id state.Link, _ string) {
	p.ends[id].pathless = true
	p.ends[id].describe()
}

// Complete starts the handshake, or an open link's search for a path.
func (p *Peer) Complete(id state.Link, answer string) {
	switch e := p.ends[id]; {
	case e.other == nil || e.other.description != answer:
	case e.open:
		e.findPath(1)
	default:
		e.shake(1)
	}
}

// findPath makes one trip of an ICE restart, from e.
func (e *end) findPath(trip int) {
	if !e.alive() || e.closeBy != 0 {
		return
	}
	s, to := e.owner.sim, e.other
	e.countSent(1, openingPacket)
	switch delays, copies := s.fate(e.owner, to.owner, openingPacket); {
	case copies == 0 || !to.alive() || to.owner.paused:
		s.After(openingRetry, func() { e.findPath(trip) })
	case trip <= iceTrips:
		s.After(delays[0], func() { to.findPath(trip + 1) })
	default:
		s.After(delays[0], func() {
			e.pathless, to.pathless = false, false
			e.pathAt = s.now
		})
	}
}

// AddCandidate does nothing: a simulated description holds all there is to know.
func (p *Peer) AddCandidate(state.Link, string) {}

// shake makes one trip of the handshake, from e.
func (e *end) shake(trip int) {
	if !e.alive() || e.closeBy != 0 {
		return
	}
	s, to := e.owner.sim, e.other
	delays, copies := e.transmit(1, openingPacket)
	if copies == 0 || !to.alive() || to.owner.paused {
		s.After(openingRetry, func() { e.shake(trip) })
		return
	}
	s.After(delays[0], func() {
		switch trip {
		case iceTrips, iceTrips + 1:
			to.owner.deliver(func(n *node.Node) { n.Connected(to.id) })
		case openingTrips - 1, openingTrips:
			to.open, to.pathAt = true, s.now
			to.owner.deliver(func(n *node.Node) { n.Opened(to.id) })
		}
		if trip < openingTrips {
			to.shake(trip + 1)
		}
	})
}
