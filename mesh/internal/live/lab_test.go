package live_test

import (
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/pion/logging"
	"github.com/pion/transport/v5/vnet"
	"github.com/pion/turn/v5"

	"github.com/zonemesh/zonemesh/internal/pipes"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/live"
	"github.com/zonemesh/zonemesh/mesh/internal/rtc"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/signal"
)

const frame = time.Second / 60

// lab is the whole real stack, pion and the signaler included, on a network
// that exists only in memory. It runs inside a synctest bubble, so time is
// virtual; but goroutines are scheduled as they come, so tests assert ranges.
type lab struct {
	t       *testing.T
	router  *vnet.Router
	pipes   pipes.Listener
	players []*player
	// turn is nil outside inLab.
	turn *turn.Server

	mu      sync.Mutex
	handler *signal.Handler
	drop    func(from, to string, size int) bool // nil drops nothing
	sent    map[string]packets                   // as the router sees them, by source address
}

type packets struct{ count, bytes int }

type player struct {
	*mesh.Session
	ip     string // as the router sees it
	move   func(time.Duration) motion.State
	events []mesh.Event
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var silence = &logging.DefaultLoggerFactory{Writer: io.Discard}

func newLab(t *testing.T) *lab {
	t.Helper()
	router, err := vnet.NewRouter(&vnet.RouterConfig{CIDR: "192.0.2.0/24", LoggerFactory: silence})
	must(t, err)
	l := &lab{t: t, router: router, pipes: pipes.Listen(), sent: map[string]packets{}}
	router.AddChunkFilter(func(c vnet.Chunk) bool {
		from, _, _ := net.SplitHostPort(c.SourceAddr().String())
		to, _, _ := net.SplitHostPort(c.DestinationAddr().String())
		l.mu.Lock()
		defer l.mu.Unlock()
		l.sent[from] = packets{l.sent[from].count + 1, l.sent[from].bytes + len(c.UserData()) + 28}
		return l.drop == nil || !l.drop(from, to, len(c.UserData()))
	})
	must(t, router.Start())
	l.startSignaler(signal.Config{})
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		l.mu.Lock()
		handler := l.handler
		l.mu.Unlock()
		handler.ServeHTTP(w, r)
	})}
	go func() { _ = server.Serve(l.pipes) }()
	t.Cleanup(func() {
		l.closePlayers()
		must(t, server.Close())
		l.handler.Close()
		must(t, router.Stop())
	})
	return l
}

func (l *lab) closePlayers() {
	for _, p := range l.players {
		p.Close()
	}
}

// startSignaler replaces the signaler with one that knows nothing.
func (l *lab) startSignaler(cfg signal.Config) {
	l.t.Helper()
	cfg.Secrets = []string{"lab"}
	handler, err := signal.NewHandler(cfg)
	must(l.t, err)
	if l.handler != nil {
		l.handler.Close()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.handler = handler
}

func (l *lab) dropping(drop func(from, to string, size int) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.drop = drop
}

// host adds a machine to a router.
func (l *lab) host(router *vnet.Router, ip string) *vnet.Net {
	l.t.Helper()
	host, err := vnet.NewNet(&vnet.NetConfig{StaticIPs: []string{ip}})
	must(l.t, err)
	must(l.t, router.AddNet(host))
	return host
}

func (l *lab) join(cfg mesh.Config) *player {
	l.t.Helper()
	return l.joinBehind(nil, cfg)
}

// joinBehind gives the player a NAT of its own, unless that is nil.
func (l *lab) joinBehind(nat *vnet.NATType, cfg mesh.Config) *player {
	l.t.Helper()
	n := len(l.players) + 1
	p := &player{ip: fmt.Sprintf("192.0.2.%d", n), move: standing}
	router, ip := l.router, p.ip
	if nat != nil {
		var err error
		router, err = vnet.NewRouter(&vnet.RouterConfig{CIDR: fmt.Sprintf("10.%d.0.0/24", n), StaticIPs: []string{p.ip}, NATType: new(*nat), LoggerFactory: silence})
		must(l.t, err)
		must(l.t, l.router.AddRouter(router))
		must(l.t, router.Start())
		ip = fmt.Sprintf("10.%d.0.2", n)
	}
	cfg.Signaler, cfg.Room = "ws://signaler.invalid", "lab"
	settings, err := session.SettingsOf(cfg)
	must(l.t, err)
	s, err := live.Start(settings, live.Network{
		Platform: rtc.Platform{Net: l.host(router, ip)},
		HTTP:     l.pipes.Client(),
	})
	must(l.t, err)
	p.Session = session.Publish(s, cfg).(*mesh.Session)
	l.players = append(l.players, p)
	return p
}

// run plays frames for a while.
func (l *lab) run(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(frame) {
		for _, p := range l.players {
			if p.Err() == nil {
				must(l.t, p.Move(p.move(time.Duration(time.Now().UnixNano())%time.Hour)))
				p.events = append(p.events, p.Update()...)
			}
		}
	}
}

func (l *lab) until(what string, so func() bool) {
	l.t.Helper()
	for end := time.Now().Add(time.Minute); !so(); l.run(frame) {
		if time.Now().After(end) {
			l.t.Fatalf("waited a minute for %s", what)
		}
	}
}

// pair returns two players who see each other.
func (l *lab) pair(first mesh.Config) (a, b *player) {
	l.t.Helper()
	a, b = l.join(first), l.join(mesh.Config{})
	l.until("a link", func() bool { return a.sees(b) && b.sees(a) })
	return a, b
}

func (p *player) sees(other *player) bool {
	_, ok := p.Player(other.Self().ID)
	return ok
}

func (l *lab) routed(p *player) packets {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sent[p.ip]
}

func standing(time.Duration) motion.State { return motion.State{} }

func walking(t time.Duration) motion.State {
	return motion.State{Pos: motion.Vec{X: 4 * t.Seconds()}, Vel: motion.Vec{X: 4}}
}

func turning(t time.Duration) motion.State {
	sin, cos := math.Sincos(t.Seconds())
	return motion.State{Pos: motion.Vec{X: 4 * sin, Y: -4 * cos}, Vel: motion.Vec{X: 4 * cos, Y: 4 * sin}, Yaw: t.Seconds()}
}
