package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/signal/host"
)

const serveUsage = `[flags]

Runs a signaler with STUN and TURN, all on one port over TCP and UDP, and prints the
URL to give to games. It needs no configuration on a machine with a public address.
A page that is served over HTTPS can reach it only if it has --domain.

A peer whose token is ZONEMESH_DEDICATED_TOKEN has the dedicated role.`

func runServe(ctx context.Context, std cli.IO, args []string) error {
	var cfg host.Config
	f := cli.NewFlags("zonemesh serve", serveUsage)
	f.StringVar(&cfg.Listen, "listen", "", "the `HOST:PORT` to serve on (default :8080, or :443 with --domain)")
	f.StringVar(&cfg.PublicAddress, "public", "", "the `ADDRESS` at which players reach this machine, if that is not on one of its interfaces")
	f.StringVar(&cfg.Domain, "domain", "", "serve HTTPS, WSS and TURN over TLS as this `NAME`, accepting Let's Encrypt's terms for its certificate")
	f.StringVar(&cfg.Site, "web", "", "also serve the site in this `DIR`")
	f.StringVar(&cfg.StateDir, "state", "", "keep the secret and the certificates in this `DIR` (default zonemesh/serve in the user's configuration folder)")
	f.StringVar(&cfg.ACME, "acme", "", "the directory `URL` of another certificate authority")
	f.StringSliceVar(&cfg.Signal.Origins, "origin", nil, "a `HOST` whose web pages may connect; may be repeated (default any)")
	f.IntVar(&cfg.Signal.Limits.Sockets, "max-sockets", 0, "the most players, `N` (default 10000)")
	f.IntVar(&cfg.Quotas.Relays, "max-relays", 0, "the most TURN relays, `N` (default 10000)")
	f.IntVar(&cfg.Quotas.PlayerRelays, "player-relays", 0, "the most, `N`, for one player (default 256)")
	f.IntVar(&cfg.Quotas.Rate, "max-rate", 0, "`N` bytes a second through all relays (default 25000000)")
	f.IntVar(&cfg.Quotas.PlayerRate, "player-rate", 0, "`N` bytes a second through one player's (default 512000)")
	if err := f.Parse(std, args, 0); err != nil {
		return err
	}
	// systemd names a service's folder in STATE_DIRECTORY.
	cfg.StateDir = cmp.Or(cfg.StateDir, os.Getenv("STATE_DIRECTORY"))
	if cfg.StateDir == "" {
		dir, err := os.UserConfigDir()
		if err != nil {
			return fmt.Errorf("there is nowhere to keep the secret: %w; name a folder with --state", err)
		}
		cfg.StateDir = filepath.Join(dir, "zonemesh", "serve")
	}
	cfg.Signal.DedicatedToken = strings.TrimSpace(os.Getenv("ZONEMESH_DEDICATED_TOKEN"))
	cfg.Signal.Logger = slog.New(slog.NewTextHandler(std.Err, nil))

	server, err := host.Serve(ctx, cfg)
	if err != nil {
		return err
	}
	defer server.Close()
	std.Printf("Games join with --signaler %s\n", server.URL())
	std.Printf("Open port %d, for TCP and for UDP.\n", server.Port())
	if cfg.Site != "" {
		std.Printf("The site is at %s\n", strings.Replace(server.URL(), "ws", "http", 1))
	}
	if why := server.Unreachable(); why != nil {
		std.Warnf("For now %v. If players reach it at another, as with most cloud machines, give that with --public.", why)
	}
	<-ctx.Done()
	return nil
}
