package sim

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/bottleneck"
	"github.com/zonemesh/zonemesh/mesh/netem"
)

// route is one direction between two peers.
type route struct {
	path       netem.Path
	conditions *netem.Conditions // nil for the network's
	queue      bottleneck.Queue  // for conditions of its own
	cut        bool
	// disturbedAt is when it last stopped being cut, or a peer timed out on it.
	disturbedAt time.Duration
}

// line is a peer's connection to the network. All its links share it.
type line struct {
	network  netem.Conditions
	path     netem.Path
	up, down bottleneck.Queue
}

func (s *Sim) route(from, to *Peer) *route {
	r := s.routes[[2]*Peer{from, to}]
	if r == nil {
		r = &route{disturbedAt: longAgo}
		s.routes[[2]*Peer{from, to}] = r
	}
	return r
}

// SetRoute sets the conditions from one peer to another.
func (s *Sim) SetRoute(from, to *Peer, c netem.Conditions) { s.route(from, to).conditions = &c }

func (s *Sim) conditions(r *route) *netem.Conditions {
	if r.conditions != nil {
		return r.conditions
	}
	return &s.Network
}

// segments returns the conditions that a packet meets, in order.
func (s *Sim) segments(from, to *Peer) [3]*netem.Conditions {
	return [...]*netem.Conditions{&from.network, s.conditions(s.route(from, to)), &to.network}
}

func (p *Peer) offline() bool { return p.unplugged || p.asleep }

func (s *Sim) blocked(from, to *Peer) bool {
	return from.offline() || to.offline() || s.route(from, to).cut
}

func (s *Sim) latency(from, to *Peer) time.Duration {
	return from.network.Latency + s.conditions(s.route(from, to)).Latency + to.network.Latency
}

// upload puts a packet on the peer's line, at its own speed or else at that
// which the network gives every peer.
func (p *Peer) upload(size int) (time.Duration, bool) {
	c := &p.network
	if c.Uplink == 0 {
		c = &p.sim.Network
	}
	return p.pass(&p.up, size, c.Uplink, c.Buffer)
}

// download is upload for the other direction.
func (p *Peer) download(size int) (time.Duration, bool) {
	c := &p.network
	if c.Downlink == 0 {
		c = &p.sim.Network
	}
	return p.pass(&p.down, size, c.Downlink, c.Buffer)
}

func (p *Peer) pass(q *bottleneck.Queue, size, bitsPerSecond int, buffer time.Duration) (time.Duration, bool) {
	queueing, passed := q.Pass(p.sim.now, size, bitsPerSecond, buffer)
	if congested(queueing, passed) {
		p.disturbedAt = p.sim.now
	}
	return queueing, passed
}

// queueing puts a packet through each bottleneck between two peers, and returns
// how long it waits in all. It reports false if one of them drops it.
func (s *Sim) queueing(from, to *Peer, r *route, size int) (time.Duration, bool) {
	up, passed := from.upload(size)
	if !passed {
		return 0, false
	}
	var between time.Duration
	if c := r.conditions; c != nil {
		between, passed = r.queue.Pass(s.now, size, c.Uplink, c.Buffer)
		if congested(between, passed) {
			r.disturbedAt = s.now
		}
		if !passed {
			return 0, false
		}
	}
	down, passed := to.download(size)
	return up + between + down, passed
}

// fate is netem.Path.Fate through both peers' lines and the network between.
func (s *Sim) fate(from, to *Peer, size int) (delays [2]time.Duration, copies int) {
	r := s.route(from, to)
	if from.offline() || to.offline() || r.cut {
		return delays, 0
	}
	extra, passed := s.queueing(from, to, r, size)
	if !passed {
		return delays, 0
	}
	delays, copies = r.path.Fate(s.conditions(r), s.random)
	for _, p := range [...]*Peer{from, to} {
		if p.network != (netem.Conditions{}) {
			own, through := p.path.Fate(&p.network, s.random)
			extra += own[0]
			copies *= min(through, 1)
		}
	}
	delays[0] += extra
	delays[1] += extra
	return delays, copies
}
