// Command signaler serves zonemesh's signaler, on a laptop or on Cloud Run.
package main

import (
	"context"
	"io"
	"log/slog"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/signal"
	"github.com/zonemesh/zonemesh/signal/firebase"
)

func main() { cli.Main("signaler", run) }

func run(ctx context.Context, std cli.IO, args []string) error {
	o, err := parse(std, args)
	if err != nil {
		return err
	}
	log := newLogger(std.Err)
	o.signal.Logger, o.firebase.Logger = log, log
	if err := o.check(log); err != nil {
		return err
	}
	if o.auth == "firebase" {
		// The SDK keeps this context for fetching credentials, so it must not be the one that a signal ends.
		if o.signal.Auth, err = firebase.NewAuth(context.WithoutCancel(ctx), o.firebase); err != nil {
			return err
		}
	}
	var store *firebase.Backend
	if o.backend == "firestore" {
		if store, err = firebase.NewBackend(ctx, o.firebase); err != nil {
			return err
		}
		defer store.Close()
		o.signal.Backend = store
	}
	server, err := signal.Listen(o.listen, o.signal)
	if err != nil {
		return err
	}
	defer server.Close()
	if o.metrics != "" {
		stop, err := serveMetrics(ctx, o.metrics, server, store, log)
		if err != nil {
			return err
		}
		defer stop()
	}
	log.Info("listening", "url", server.URL(), "backend", o.backend, "auth", o.auth, "version", cli.Version())
	<-ctx.Done()
	log.Info("draining", "sockets", server.Stats().Sockets)
	return nil
}

// newLogger writes JSON lines with the field names that Cloud Logging reads.
func newLogger(w io.Writer) *slog.Logger {
	return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		switch a.Key {
		case slog.MessageKey:
			a.Key = "message"
		case slog.LevelKey:
			a.Key = "severity"
			if a.Value.String() == slog.LevelWarn.String() {
				a.Value = slog.StringValue("WARNING")
			}
		}
		return a
	}}))
}
