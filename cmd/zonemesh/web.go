package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/progress"
	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/site"
	"github.com/zonemesh/zonemesh/signal"
)

const webUsage = `[PACKAGE] [flags]

Builds a game for the browser, plaza unless another main package is named. It needs the Go tools.

By itself it serves the page with a signaler, to try the game. The game gets --signaler,
and the page's query as flags: /?name=ada gives it --name=ada.

With --out and --signaler it writes a static site, for itch.io or any other host. That
page passes on only room and name, since anyone can send a player a link.`

func runWeb(ctx context.Context, std cli.IO, args []string) error {
	f := cli.NewFlags("zonemesh web", webUsage)
	listen := f.String("listen", "localhost:8080", "the `HOST:PORT` to serve on")
	out := f.String("out", "", "write a static site into this `DIR`, and serve nothing")
	signaler := f.String("signaler", "", "the `URL` of the signaler that the static site uses")
	if err := f.Parse(std, args, 1); err != nil {
		return err
	}
	game := f.Arg(0)
	switch {
	case !f.Changed("out") && !f.Changed("signaler"):
		return tryInBrowser(ctx, std, game, *listen)
	case *out == "" || *signaler == "":
		return f.Misuse("a static site takes both --out and --signaler")
	case f.Changed("listen"):
		return f.Misuse("--out writes a site and --listen serves one; give one of them")
	}
	address, err := url.Parse(strings.TrimSpace(*signaler))
	if err != nil || address.Hostname() == "" || !slices.Contains([]string{"ws", "wss", "http", "https"}, address.Scheme) {
		return f.Misuse("--signaler is a URL like wss://play.example.com, not %q", *signaler)
	}
	return writeSite(ctx, std, game, *out, address)
}

// buildGame builds a main package, or plaza if that is empty.
func buildGame(ctx context.Context, std cli.IO, game string) (*site.Build, error) {
	spinner := progress.NewSpinner(std, "building")
	defer spinner.Finish()
	if game != "" {
		return site.Compile(ctx, site.Source{Package: game})
	}
	demo, err := site.Demo(ctx)
	if err != nil {
		return nil, err
	}
	return site.Compile(ctx, demo)
}

func writeSite(ctx context.Context, std cli.IO, game, dir string, signaler *url.URL) error {
	if err := site.CheckFolder(dir); err != nil {
		return err
	}
	build, err := buildGame(ctx, std, game)
	if err != nil {
		return err
	}
	size, err := build.Write(dir, signaler.String())
	if err != nil {
		return err
	}
	std.Printf("Wrote the site to %s: a download of %.1f MB. Link to a room with ?room=NAME\n", dir, float64(size)/1e6)
	if signaler.Scheme == "ws" || signaler.Scheme == "http" {
		std.Warnf("A page that is served over HTTPS, as on itch.io, can't reach %s. For that, use wss://; see zonemesh serve --domain.", signaler.Redacted())
	}
	return nil
}

func tryInBrowser(ctx context.Context, std cli.IO, game, address string) error {
	listener, err := listenOn(ctx, address)
	if err != nil {
		return fmt.Errorf("can't serve on %s: %w; choose another address with --listen", address, err)
	}
	defer listener.Close() //nolint:errcheck // the server has usually closed it
	build, err := buildGame(ctx, std, game)
	if err != nil {
		return err
	}
	signaler, err := signal.NewHandler(signal.Config{})
	if err != nil {
		return err
	}
	defer signaler.Close()

	routes := http.NewServeMux()
	routes.Handle("/", signaler)
	if err := build.Mount(routes); err != nil {
		return err
	}
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	std.Printf("Open http://%s in a browser. Desktop peers join with --signaler ws://%[1]s\n", listener.Addr())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// listenOn takes "localhost" for ::1 on a machine that has no 127.0.0.1.
func listenOn(ctx context.Context, address string) (net.Listener, error) {
	var system net.ListenConfig
	listener, err := system.Listen(ctx, "tcp", address)
	if port, isLocal := strings.CutPrefix(address, "localhost:"); isLocal && errors.Is(err, syscall.EADDRNOTAVAIL) {
		return system.Listen(ctx, "tcp", "[::1]:"+port)
	}
	return listener, err
}
