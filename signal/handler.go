// Package signal is the signaler: the small service through which peers find
// each other. It lists public rooms, admits peers to them, says who leads, lists who
// is in a zone, and passes WebRTC offers between them. No motion, entity or chat goes through it.
//
// A game can run one inside its own process:
//
//	srv, err := signal.Listen("localhost:0", signal.Config{})
//	if err != nil {
//		return err
//	}
//	defer srv.Close()
//	s, err := mesh.Join(ctx, mesh.Config{Signaler: srv.URL(), Room: "lobby"})
//
// or mount a [Handler] in a server that it already has. Command signaler serves
// one by itself.
package signal

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/signal/internal/backend"
	"github.com/zonemesh/zonemesh/signal/internal/local"
)

// Handler serves the signaler's routes: the WebSocket, and GET /health, which fails
// while no peer could be admitted.
type Handler struct {
	cfg       Config
	issuer    *ticket.Issuer
	lobbies   backend.Lobbies
	routes    http.ServeMux
	addresses addresses
	ice       iceCache

	ctx     context.Context // ends with Close
	stop    context.CancelFunc
	running sync.WaitGroup

	mu        sync.Mutex
	directory *directory.Directory
	clients   map[directory.Seat]*client
	// rechecks holds when each room is next to be announced, and pinged the leaders that are being watched.
	rechecks map[directory.Key]time.Duration
	pinged   map[directory.Seat]bool
	resets   int
	failures failureRun
	stats    Stats
}

// Stats is what a Handler has done. Sockets and Rooms are those of the moment.
type Stats struct {
	Sockets, Rooms int
	Admitted       uint64
	// Relayed counts the offers, answers and candidates that were passed on,
	// and Throttled those dropped for the limit on a pair.
	Relayed, Throttled uint64
	// Refused counts connections that were turned away or ended, by reason.
	Refused map[string]uint64
}

// NewHandler returns a signaler. Close it when done.
func NewHandler(cfg Config) (*Handler, error) {
	if err := cfg.complete(); err != nil {
		return nil, err
	}
	h := &Handler{
		cfg:      cfg,
		issuer:   ticket.NewIssuer(cfg.Secrets...),
		lobbies:  lobbiesOf(&cfg),
		clients:  map[directory.Seat]*client{},
		rechecks: map[directory.Key]time.Duration{},
		pinged:   map[directory.Seat]bool{},
	}
	h.addresses.limits, h.stats.Refused = cfg.Limits, map[string]uint64{}
	h.ctx, h.stop = context.WithCancel(context.Background())
	h.directory = directory.New(unixNow(), h.issuer, func(to directory.Seat, m *signaling.Message) { h.clients[to].send(m) })
	h.routes.HandleFunc("GET /health", h.health)
	h.routes.HandleFunc("GET "+signaling.Path, h.connect)
	h.routes.HandleFunc("GET "+signaling.OriginPath, h.origin)
	cfg.Backend.Attach((*sink)(h))
	if cfg.ICE != nil {
		h.ice.firstTry = make(chan struct{})
		h.running.Go(h.keepServersFresh)
	}
	return h, nil
}

func lobbiesOf(cfg *Config) backend.Lobbies {
	if keeper, ok := cfg.Backend.(backend.LobbyKeeper); ok {
		return keeper.Lobbies()
	}
	cfg.Logger.Warn("the backend is wrapped in a type that hides its Lobbies method, so no room is listed, and instances don't share leaders or bans")
	return backend.NewMemory()
}

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) { h.routes.ServeHTTP(w, r) }

func (h *Handler) connect(w http.ResponseWriter, r *http.Request) {
	if !h.open() {
		http.Error(w, "this instance takes no more connections", http.StatusServiceUnavailable)
		return
	}
	if !h.allowsOrigin(r) {
		refuseOrigin(w)
		h.closed("origin")
		return
	}
	socket, err := websocket.Accept(smallBuffers{w}, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // of the origin
	if err != nil {
		h.closed("not-websocket") // Accept has answered
		return
	}
	// Returning frees the request and the stack that served it.
	go h.serve(socket, clientAddress(r, h.cfg.ProxyHops), local.ServersOf(r.Context()))
}

// open counts a socket, unless there is no room for it.
func (h *Handler) open() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil || h.stats.Sockets >= h.cfg.Limits.Sockets {
		h.stats.Refused["sockets"]++
		return false
	}
	h.stats.Sockets++
	h.running.Add(1)
	return true
}

// closed undoes open, and counts the reason if there is one.
func (h *Handler) closed(reason signaling.Code) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stats.Sockets--
	if reason != "" {
		h.stats.Refused[string(reason)]++
	}
	h.running.Done()
}

// inBackground runs some work that Close waits for, unless that has begun. The caller holds the mutex.
func (h *Handler) inBackground(work func()) {
	if h.ctx.Err() == nil {
		h.running.Go(work)
	}
}

// Stats returns a snapshot.
func (h *Handler) Stats() Stats {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.stats
	s.Rooms, s.Refused = h.directory.Rooms(), maps.Clone(s.Refused)
	return s
}

// Close disconnects every peer and waits until that is done. Their links stay
// up, and they resume on another instance. [http.Server.Shutdown] doesn't do
// this, since it ignores WebSockets. The Backend is left to its maker.
func (h *Handler) Close() {
	if drainer, ok := h.cfg.Backend.(backend.Drainer); ok && h.ctx.Err() == nil {
		drainer.Drain()
	}
	h.mu.Lock()
	h.stop()
	h.mu.Unlock()
	h.running.Wait()
}

func unixNow() time.Duration { return time.Duration(time.Now().UnixNano()) }

// sink is the handler as its backend sees it.
type sink Handler

func (s *sink) Sync(k directory.Key, zone uint16, snapshot *directory.Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.directory.Sync(k, zone, snapshot)
}

func (s *sink) Deliver(k directory.Key, r *signaling.Relay) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.directory.Deliver(k, &signaling.Message{Relay: r})
}

func (s *sink) Supersede(by directory.Seat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.directory.Supersede(by, unixNow())
}

func (s *sink) Announce(k directory.Key, status *directory.Status) { (*Handler)(s).announce(k, status) }

func (s *sink) Probe(seat directory.Seat) { (*Handler)(s).probe(seat) }

func (s *sink) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resets++
	for _, c := range s.clients {
		c.hangUp()
	}
}
