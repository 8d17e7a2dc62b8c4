//go:build !js

package host

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/zonemesh/zonemesh/internal/addresses"
	"github.com/zonemesh/zonemesh/signal"
	"github.com/zonemesh/zonemesh/signal/internal/local"
)

// gamePort is the one that a game tries first, so that a port forwarded by hand stays right.
const gamePort = 7460

// downloadLimit is how long one of the site's files may take.
const downloadLimit = 15 * time.Minute

// Server is a running signaler with STUN and TURN.
type Server struct {
	cfg      Config
	port     *port
	signaler *signal.Handler
	// public is where players reach the server, and nearby where those on its network do.
	public, nearby endpoint
	// named says that public is known, and not a guess from the interfaces.
	named       bool
	unreachable error

	ctx     context.Context // ends with Close
	stop    context.CancelFunc
	running sync.WaitGroup
	// undo is what Close does, last first.
	undo    []func()
	closing sync.Once
}

// Serve starts a server on a machine that players can reach. The context limits only the start.
func Serve(ctx context.Context, cfg Config) (*Server, error) {
	if cfg.Domain != "" {
		cfg.Listen = cmp.Or(cfg.Listen, ":443")
	}
	cfg.Listen = cmp.Or(cfg.Listen, ":8080")
	return start(ctx, cfg, onInternet)
}

// FromHome starts a server on a player's machine. Unless that has a public address, or
// the Config names one, it asks the router to forward the port, by NAT-PMP or UPnP, which
// takes up to a few seconds. It renews the mapping, and Close gives it back.
//
// If the router doesn't help, the server still serves its own network, and
// [Server.Unreachable] says why. Its TURN relays only between its own players.
func FromHome(ctx context.Context, cfg Config) (*Server, error) { return start(ctx, cfg, atHome) }

// setting is where a server stands.
type setting uint8

const (
	onInternet setting = iota
	atHome
	onLAN
)

func start(ctx context.Context, cfg Config, where setting) (*Server, error) {
	if err := cfg.complete(); err != nil {
		return nil, err
	}
	s := &Server{cfg: cfg}
	s.ctx, s.stop = context.WithCancel(context.Background())
	if err := s.open(ctx, where); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) open(ctx context.Context, where setting) error {
	if err := completeSecrets(&s.cfg); err != nil {
		return err
	}
	if err := s.listen(ctx); err != nil {
		return err
	}
	relayIP, err := s.locate(ctx, where)
	if err != nil {
		return err
	}
	routes, err := s.routes()
	if err != nil {
		return err
	}
	relays := newRelays(relayIP, s.port.address.Addr(), s.cfg.Quotas, where == onInternet)
	if err := s.serveTURN(relays); err != nil {
		return err
	}
	s.serveHTTP(routes)
	var secure *tls.Config
	if s.cfg.Domain != "" {
		secure = s.keepCertificate()
	}
	s.running.Go(func() { s.port.accept(secure, s.newGate()) })
	return nil
}

// newGate allows each player a connection to the signaler, and one for each relay.
func (s *Server) newGate() *gate {
	g := &gate{
		limit:        s.cfg.Quotas.Relays + cmp.Or(s.cfg.Signal.Limits.Sockets, 10_000),
		addressLimit: playersPerAddress * (s.cfg.Quotas.PlayerRelays + 1),
		byAddress:    map[netip.Prefix]int{},
	}
	if s.cfg.Signal.ProxyHops > 0 {
		g.addressLimit = g.limit
	}
	return g
}

func (s *Server) listen(ctx context.Context) (err error) {
	s.port, err = openPort(ctx, cmp.Or(s.cfg.Listen, fmt.Sprintf(":%d", gamePort)))
	if err != nil && s.cfg.Listen == "" {
		s.port, err = openPort(ctx, ":0")
	}
	if err != nil {
		return err
	}
	s.undo = append(s.undo, s.port.close)
	return nil
}

// locate finds out where players reach the server, and returns the address of its relays.
func (s *Server) locate(ctx context.Context, where setting) (netip.Addr, error) {
	own := ownAddress(s.port.address.Addr(), where)
	s.nearby = endpoint{own.String(), s.port.address.Port()}
	s.public = s.nearby

	if given := cmp.Or(s.cfg.PublicAddress, s.cfg.Domain); given != "" {
		public, err := parseEndpoint(given, s.nearby.port)
		if err != nil {
			return netip.Addr{}, err
		}
		s.public = endpoint{cmp.Or(s.cfg.Domain, public.host), public.port}
		s.named = true
		return resolve(ctx, public.host, own)
	}

	switch {
	case addresses.IsPublic(own) || where == onLAN:
	case own.IsLoopback():
		s.unreachable = fmt.Errorf("only this machine can join: the server's address is %v", own)
	case where == onInternet:
		s.unreachable = fmt.Errorf("only its own network can join: this machine has just the private address %v", own)
	default:
		external, err := s.forwardPort(ctx, own)
		if err != nil {
			s.unreachable = fmt.Errorf("only players on this network can join: %w", err)
			return own, ctx.Err()
		}
		s.public = endpoint{external.Addr().String(), external.Port()}
		s.named = true
		return external.Addr(), nil
	}
	return own, nil
}

func (s *Server) routes() (http.Handler, error) {
	var err error
	if s.signaler, err = signal.NewHandler(s.cfg.Signal); err != nil {
		return nil, err
	}
	s.undo = append(s.undo, s.signaler.Close)
	signaler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.signaler.ServeHTTP(w, r.WithContext(local.WithServers(r.Context(), s.serversFor(r.Host))))
	})
	if s.cfg.Site == "" {
		return signaler, nil
	}
	site, err := openSite(s.cfg.Site, s.cfg.StateDir)
	if err != nil {
		return nil, err
	}
	s.undo = append(s.undo, site.close)
	routes := http.NewServeMux()
	routes.Handle("/health", signaler)
	routes.Handle("/v1/", signaler)
	routes.Handle("/", http.FileServerFS(site))
	return routes, nil
}

// serversFor names STUN and TURN to a client that asked for a host. One that came by an
// address of the machine's own keeps to it, since many routers don't loop a forwarded port back.
func (s *Server) serversFor(host string) local.Servers {
	at := s.public
	asked, err := parseEndpoint(host, s.nearby.port)
	if err == nil && s.cfg.Domain == "" && (!s.named || isOwnHost(asked.host)) {
		at = asked
	}
	servers := local.Servers{
		STUN: []string{"stun:" + at.String()},
		TURN: []string{"turn:" + at.String(), "turn:" + at.String() + "?transport=tcp"},
	}
	if s.cfg.Domain != "" {
		servers.TURN = append(servers.TURN, "turns:"+at.String()+"?transport=tcp")
	}
	return servers
}

func (s *Server) serveHTTP(routes http.Handler) {
	server := &http.Server{
		Handler:        routes,
		ReadTimeout:    greetingLimit,
		WriteTimeout:   downloadLimit,
		IdleTimeout:    time.Minute,
		MaxHeaderBytes: 16 << 10,
		ErrorLog:       slog.NewLogLogger(s.cfg.Signal.Logger.Handler(), slog.LevelWarn),
	}
	s.running.Go(func() {
		if err := server.Serve(s.port.web); !errors.Is(err, http.ErrServerClosed) {
			s.cfg.Signal.Logger.Error("the signaler has stopped", "error", err)
		}
	})
	s.undo = append(s.undo, func() { _ = server.Close() }) // it can only repeat the listener's error
}

// URL is the signaler's, to give to players.
func (s *Server) URL() string {
	if s.cfg.Domain == "" {
		return "ws://" + s.public.String()
	}
	if s.public.port == 443 {
		return "wss://" + s.public.host
	}
	return "wss://" + s.public.String()
}

// LocalURL is the signaler's for the game on this machine, and for others on its network.
func (s *Server) LocalURL() string {
	if s.cfg.Domain != "" {
		return s.URL()
	}
	return "ws://" + s.nearby.String()
}

// Port is the one that must be open, for TCP and for UDP.
func (s *Server) Port() int { return int(s.nearby.port) }

// Unreachable says why players on the internet can't reach the server, or returns nil if
// it knows of no reason. It can't see a firewall.
func (s *Server) Unreachable() error { return s.unreachable }

// Close stops the server. Direct links stay up, and those through its TURN break.
func (s *Server) Close() {
	s.closing.Do(func() {
		s.stop()
		for _, undo := range slices.Backward(s.undo) {
			undo()
		}
		s.running.Wait()
	})
}
