package sim

import (
	"context"
	"encoding/binary"
	"log/slog"
	"time"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// socketBuffer is how many datagrams the kernel keeps for a paused process.
const socketBuffer = 256

// Peer is one simulated machine with one session. It is that session's Driver.
type Peer struct {
	Session *session.Session
	ID      peer.ID
	// Tap, if set, sees each datagram and control chunk that reaches it on a link.
	Tap func(from peer.ID, data []byte)
	// IgnoresNotices makes it a changed client, to which no notice gets through, and which never takes no for an answer.
	IgnoresNotices bool
	// OnNextLevel, if set, is given the Peer that takes this one's place.
	OnNextLevel func(*Peer)

	interval time.Duration
	frame    func()
	seed     [32]byte
	tape     *Tape // nil unless it is being recorded

	sim     *Sim
	node    *node.Node   // for the checker, which is called with the session's mutex held
	st      *state.State // that node's
	account directory.Account
	ends    map[state.Link]*end
	line
	uplink
	sent, received stats.Traffic

	// Local time is base at the true time since, and runs at 1+drift from there.
	base, since time.Duration
	drift       float64
	slept       time.Duration
	alarm       time.Duration // true time

	// disturbedAt is when a fault of its own last ended.
	disturbedAt time.Duration

	left                      <-chan struct{} // nil until Close
	finish                    func()
	ended, crashed            bool
	paused, asleep, unplugged bool
	stalled                   bool
	backlog                   []func(*node.Node) // what came while paused
	receiving, holding        bool
	held                      held
	stopwatch                 stopwatch
	dossier
}

// Join adds a peer, whose frame is called at an interval. The account's Player
// and Role go into its ticket.
func (s *Sim) Join(settings session.Settings, account directory.Account, interval time.Duration, frame func()) (*Peer, error) {
	p, err := s.newPeer(settings, account)
	if err == nil {
		p.start(interval, frame)
	}
	return p, err
}

func (s *Sim) newPeer(settings session.Settings, account directory.Account) (*Peer, error) {
	p := &Peer{
		sim: s, account: account, line: line{network: settings.Network.Conditions}, ends: map[state.Link]*end{}, alarm: state.Never, dossier: newDossier(),
		base: time.Second + time.Duration(s.random.Int64N(int64(time.Hour))), since: s.now,
	}
	p.disturbedAt, p.readmittedAt, p.stalledUntil = longAgo, longAgo, longAgo
	if settings.Store != nil {
		p.store = p.watch(settings.Store)
		settings.Store = p.store
	}
	if settings.PlayerStore != nil {
		settings.PlayerStore = p.watch(settings.PlayerStore)
	}
	if settings.OwnedStore != nil {
		settings.OwnedStore = p.store
	}
	for i := 0; i < len(p.seed); i += 8 {
		binary.BigEndian.PutUint64(p.seed[i:], s.random.Uint64())
	}
	if settings.Logger == nil && s.log != nil {
		settings.Logger = slog.New(virtualTime{s.log.Handler(), s}).With("name", settings.Node.Name)
	}
	var err error
	if p.Session, err = session.New(settings, p.seed, p, p); err != nil {
		return nil, err
	}
	p.Session.Peek(func(n *node.Node) { p.node, p.st = n, n.State() })
	p.ID = p.st.Self.ID
	return p, nil
}

func (p *Peer) start(interval time.Duration, frame func()) {
	s := p.sim
	p.interval, p.frame = interval, frame
	s.peers, s.byID[p.ID] = append(s.peers, p), p
	p.connect()

	var tick func()
	tick = func() {
		if p.ended {
			return
		}
		s.After(interval, tick)
		if p.Active() {
			p.recordTurn(turn{isFrame: true})
			frame()
		}
		if s.byID[p.ID] == p {
			p.audit()
		}
	}
	s.After(time.Duration(s.random.Int64N(int64(interval))), tick)
}

// Name returns what the peer calls itself.
func (p *Peer) Name() string { return p.Session.Settings().Node.Name }

// Running reports whether the peer has neither left nor crashed.
func (p *Peer) Running() bool { return !p.ended && p.Session.Err() == nil }

// Active reports whether the peer's game is getting frames.
func (p *Peer) Active() bool {
	return !p.ended && p.left == nil && !p.paused && !p.asleep && !p.stalled
}

// deliver gives the peer's node news from outside the game.
func (p *Peer) deliver(news func(*node.Node)) {
	switch {
	case p.ended:
	case p.paused || p.asleep:
		p.backlog = append(p.backlog, news)
	default:
		p.recordTurn(turn{news: news})
		p.receiving = true
		_ = p.Session.Turn(news) // a session that has failed has no use for it
		p.receiving = false
		p.checkClock()
		p.endIfLeft()
	}
}

// Now returns the local time.
func (p *Peer) Now() time.Duration {
	if p.asleep {
		return p.base
	}
	elapsed := p.sim.now - p.since
	return p.base + elapsed + time.Duration(float64(elapsed)*p.drift)
}

// Suspended returns how long the peer has slept since it was last asked.
func (p *Peer) Suspended() time.Duration {
	slept := p.slept
	p.slept = 0
	return slept
}

// WakeAt sets the timer, if that brings it forward.
func (p *Peer) WakeAt(local time.Duration) {
	if p.holding || local == state.Never {
		p.held.wake = local
		return
	}
	wait := local - p.Now()
	if p.drift != 0 {
		wait = time.Duration(float64(wait)/(1+p.drift)) + 2
	}
	if at := p.sim.now + wait; at < p.alarm {
		p.alarm = at
		p.sim.After(wait, func() {
			if p.alarm == at {
				p.alarm = state.Never
				p.logTimer()
				p.deliver(nil)
			}
		})
	}
}

// LevelTimers is the log level at which each wake-up is named.
const LevelTimers = slog.LevelDebug - 4

func (p *Peer) logTimer() {
	if ctx, log := context.Background(), p.Session.Settings().Logger; log.Enabled(ctx, LevelTimers) {
		log.Log(ctx, LevelTimers, "timer", "for", p.node.Timer())
	}
}

// Describe adds the modelled packets to a snapshot.
func (p *Peer) Describe(s *stats.Session, links []state.Link) {
	s.Sent, s.Received = s.Sent.Add(p.sent), s.Received.Add(p.received)
	for i, id := range links {
		if l, e := &s.Links[i], p.ends[id]; e != nil {
			l.Sent, l.Received = l.Sent.Add(e.sent), l.Received.Add(e.received)
		}
	}
}

// SetNetwork sets the conditions of the peer's own connection, which add to the network's.
func (p *Peer) SetNetwork(c netem.Conditions) { p.network = c }

// Go does the work half way through a round trip. A request that has left is
// carried out even if its sender has crashed since.
func (p *Peer) Go(_ time.Duration, work func(context.Context) func(*node.Node)) {
	s := p.sim
	s.After(s.Network.Latency, func() {
		news := work(context.Background())
		s.After(s.Network.Latency, func() { p.deliver(news) })
	})
}

// Insist tries once, since no time can pass in a Close.
func (p *Peer) Insist(try func(context.Context) error) error { return try(context.Background()) }

// Shutdown stops the game's frames. No time can pass in a Close, so the peer runs
// on until its node has left, and then its links drain by themselves.
func (p *Peer) Shutdown(left <-chan struct{}, finish func()) {
	p.left, p.finish = left, finish
	p.endIfLeft()
}

func (p *Peer) endIfLeft() {
	select {
	case <-p.left:
		p.finish()
		p.ended = true
		p.hangUp()
	default:
	}
}

// virtualTime stamps log records with the simulation's time.
type virtualTime struct {
	slog.Handler
	sim *Sim
}

func (h virtualTime) Handle(ctx context.Context, r slog.Record) error {
	r.Time = time.Unix(0, int64(h.sim.now)).UTC()
	return h.Handler.Handle(ctx, r)
}

func (h virtualTime) WithAttrs(attrs []slog.Attr) slog.Handler {
	return virtualTime{h.Handler.WithAttrs(attrs), h.sim}
}
