package sim

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/internal/bottleneck"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
)

const (
	helloLimit = 10 * time.Second
	idleLimit  = 45 * time.Second
	tcpTimeout = 200 * time.Millisecond
	// signalSize is the bytes that a message to or from the signaler is taken to have.
	signalSize = 400
)

var errDown = fmt.Errorf("%w: it is down, or this peer is cut off", session.ErrUnreachable)

// signaler is the real directory behind simulated sockets.
type signaler struct {
	directory *directory.Directory // nil while it is down
	rooms     *directory.Rooms
	issuer    *ticket.Issuer
	sockets   map[directory.Seat]*socket
	rechecks  map[directory.Key]time.Duration
	skew      time.Duration
}

// socket is one connection to the signaler. Like TCP, it keeps order and pays
// for loss with delay.
type socket struct {
	peer      *Peer
	seat      directory.Seat
	directory *directory.Directory
	up, down  time.Duration // when the last message in each direction arrives
	heard     time.Duration
	saidBye   bool
	broken    bool // something was lost in an outage, so nothing more gets through
	stranded  bool // its address is gone, so not even a reset does
	room      lobby.Room
	siblings  []*socket // the player's others, as of its admission
	isPinged  bool      // as the room's leader
}

// uplink is a peer's side of that.
type uplink struct {
	socket   *socket
	admitted bool
	redialer session.Redialer
	// readmittedAt is when it last came back after losing its connection.
	readmittedAt time.Duration
	// stalledUntil is when the last message arrives that a lost packet has held up.
	stalledUntil time.Duration
}

// listed reports whether the peer has a working connection to the running signaler.
func (p *Peer) listed() bool {
	k, s := p.socket, p.sim
	return k != nil && !k.broken && k.directory == s.directory && s.sockets[k.seat] == k
}

// StartSignaler starts the signaler with an empty directory, unless it is running.
func (s *Sim) StartSignaler() {
	if s.directory != nil {
		return
	}
	s.issuer, s.sockets = ticket.NewIssuer("simulated"), map[directory.Seat]*socket{}
	startedAt := s.Now() + s.skew
	if s.now == 0 && len(s.peers) == 0 {
		startedAt -= time.Hour // it was running before the simulation
	}
	s.rechecks = map[directory.Key]time.Duration{}
	s.rooms = directory.NewRooms(startedAt)
	s.directory = directory.New(startedAt, s.issuer, s.send)
}

// signalerTime returns the Unix time by the signaler's clock.
func (s *Sim) signalerTime() time.Duration { return s.Now() + s.skew }

func (s *Sim) send(to directory.Seat, m *signaling.Message) {
	k := s.sockets[to]
	news := func(n *node.Node) { n.Signaled(m) }
	switch {
	case k == nil, m.Notice != nil && k.peer.IgnoresNotices:
	case m.Refusal != nil:
		delete(s.sockets, to)
		k.toPeerAside(func(*node.Node) { k.peer.refused(m.Refusal) })
		if m.Refusal.IsRemoval() {
			k.saidBye = true
			s.After(0, k.release)
		}
	case m.Leadership != nil || m.Notice != nil || m.Outcome != nil:
		k.toPeerAside(news)
	default:
		k.toPeer(news)
	}
}

// refused ends a connection that had been welcomed.
func (p *Peer) refused(r *signaling.Refusal) {
	if r.Code == signaling.Moved {
		p.sim.After(0, func() { p.failed(session.Refused(r)) })
		p.hangUp()
		return
	}
	if err := session.Refused(r); session.IsRemoval(err) && !p.IgnoresNotices {
		p.sim.After(0, func() { p.failed(err) })
		p.socket = nil
		return
	}
	p.Reconnect()
}

// StopSignaler kills the signaler.
func (s *Sim) StopSignaler() {
	s.directory = nil
	for _, p := range s.peers {
		p.CutSocket()
	}
}

// SkewSignaler sets how far the signaler's clock is ahead of the true time.
func (s *Sim) SkewSignaler(skew time.Duration) { s.skew = skew }

// CutSocket ends the peer's connection to the signaler from the far end.
func (p *Peer) CutSocket() {
	if k := p.socket; k != nil {
		k.cut()
	}
}

func (k *socket) cut() {
	k.release()
	k.toPeer(func(*node.Node) { k.peer.Reconnect() })
}

// trip returns how long a message that leaves now takes, through one direction
// of the peer's line. Last is when the one before it arrives.
func (k *socket) trip(last *time.Duration, line func(size int) (time.Duration, bool)) time.Duration {
	s, wait := k.peer.sim, k.peer.network.Latency
	retransmission := tcpTimeout + 2*s.Network.Latency
	queueing, passed := line(signalSize)
	if !passed {
		queueing = retransmission + cmp.Or(k.peer.network.Buffer, s.Network.Buffer, bottleneck.DefaultBuffer)
	}
	wait += queueing
	for range 16 {
		if delays, copies := k.peer.path.Fate(&s.Network, s.random); copies > 0 {
			wait += delays[0]
			break
		}
		wait += retransmission
	}
	k.broken = k.broken || k.peer.offline()
	*last = max(*last, s.now+wait)
	if *last-s.now-s.Network.Latency >= retransmission {
		k.peer.stalledUntil = max(k.peer.stalledUntil, *last)
	}
	return *last - s.now
}

func (k *socket) toPeer(news func(*node.Node)) {
	k.deliverAfter(k.trip(&k.down, k.peer.download), news)
}

// toPeerAside is for news of the lobby, which is rare. It draws no random number, so that a
// seed gives a game the same losses and delays whoever leads.
func (k *socket) toPeerAside(news func(*node.Node)) {
	s := k.peer.sim
	k.broken = k.broken || k.peer.offline()
	k.down = max(k.down, s.now+s.Network.Latency+k.peer.network.Latency)
	k.deliverAfter(k.down-s.now, news)
}

func (k *socket) deliverAfter(wait time.Duration, news func(*node.Node)) {
	p := k.peer
	if k.broken {
		return
	}
	p.sim.After(wait, func() {
		p.sim.record(p, nil)
		p.deliver(func(n *node.Node) {
			if p.socket == k {
				news(n)
			}
		})
	})
}

func (k *socket) toSignaler(act func()) {
	s := k.peer.sim
	wait := k.trip(&k.up, k.peer.upload)
	if !k.broken {
		s.After(wait, func() {
			k.heard = s.now
			if k.directory == s.directory {
				act()
			}
		})
	}
}

func (k *socket) release() {
	s := k.peer.sim
	if k.directory != s.directory {
		return
	}
	if k.saidBye {
		s.directory.Leave(k.seat)
	} else {
		s.directory.Lose(k.seat, s.signalerTime())
	}
	delete(s.sockets, k.seat)
	s.updateRoom(k.seat.Key, func(r *directory.Room) bool { return r.Release(k.seat, s.signalerTime(), k.saidBye) })
}

func (k *socket) watch() {
	s := k.peer.sim
	switch {
	case k.directory != s.directory || s.sockets[k.seat] != k:
	case s.now < k.heard+idleLimit:
		s.After(k.heard+idleLimit-s.now, k.watch)
	default:
		k.cut()
	}
}

// Signal sends the signaler a message.
func (p *Peer) Signal(m *signaling.Message) {
	defer p.resumeStopwatch(p.pauseStopwatch())
	s, k := p.sim, p.socket
	if k == nil {
		return
	}
	k.toSignaler(func() {
		if m.Bye {
			k.saidBye = true
		} else if err := k.handle(m); err != nil && s.sockets[k.seat] == k {
			s.violate("the signaler hung up on %s: %v", p.Name(), err)
		}
	})
	if (k.broken || k.directory != s.directory) && !p.offline() && !k.stranded {
		// The far end answers a connection that it doesn't know with a reset.
		s.After(2*s.Network.Latency, func() {
			if p.socket == k {
				p.Reconnect()
			}
		})
	}
}

func (p *Peer) hangUp() {
	if k := p.socket; k != nil {
		k.toSignaler(k.release)
		p.socket = nil
	}
}

// Reconnect drops the connection and makes another.
func (p *Peer) Reconnect() {
	if p.socket != nil {
		p.hangUp()
		p.redialer = session.Redialer{}
		p.failed(nil)
	}
}

func (p *Peer) failed(err error) {
	s := p.sim
	if p.Session.Redirect(err) {
		return
	}
	isFirstTry := !p.admitted && !p.Session.IsBetweenLevels()
	heedsRemoval := session.IsRemoval(err) && !p.IgnoresNotices
	if isFirstTry || heedsRemoval {
		p.Session.Fail(err)
		return
	}
	wait, outage := p.redialer.Next(err, s.random.Float64())
	if !p.admitted && errors.Is(outage, session.ErrGaveUp) {
		p.Session.Fail(outage)
		return
	}
	s.After(0, func() { p.deliver(func(n *node.Node) { n.Disconnected(outage) }) })
	if !errors.Is(outage, session.ErrGaveUp) {
		s.After(wait, p.connect)
	}
}

func (p *Peer) connect() {
	s := p.sim
	k := &socket{peer: p}
	// TCP and the WebSocket take a round trip each, and then the hello goes.
	var opening time.Duration
	for range 5 {
		opening += k.trip(new(time.Duration), p.upload)
	}
	s.After(opening, k.open)
}

// open is the hello's arrival.
func (k *socket) open() {
	p := k.peer
	switch {
	case p.ended:
	case p.paused || p.asleep:
		p.sim.After(tcpTimeout, p.connect)
	case p.sim.directory == nil || k.broken || p.offline():
		p.failed(errDown)
	default:
		k.greet()
	}
}
