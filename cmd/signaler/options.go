package main

import (
	"errors"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/signal"
	"github.com/zonemesh/zonemesh/signal/firebase"
)

const usage = `[flags]

Admits peers to rooms, lists who is in a zone, and passes WebRTC offers on.

Each flag has a variable, such as ZONEMESH_PROXY_HOPS for --proxy-hops; a list has
commas between its items. Secrets have only variables:

  ZONEMESH_SECRET           new[,old]: what ticket keys derive from
  ZONEMESH_TURN_SECRET      mints credentials for the TURN servers
  ZONEMESH_TURN_TOKEN       the bearer token for --turn-service
  ZONEMESH_DEDICATED_TOKEN  a peer that gives this token has the dedicated role`

type options struct {
	listen, metrics, backend, auth string
	singleInstance                 bool
	signal                         signal.Config
	firebase                       firebase.Config
}

func onCloudRun() bool { return os.Getenv("K_SERVICE") != "" }

func parse(std cli.IO, args []string) (*options, error) {
	o := &options{listen: "localhost:8080"}
	if port := os.Getenv("PORT"); port != "" {
		o.listen = "0.0.0.0:" + port
	}
	if onCloudRun() {
		o.signal.ProxyHops = 1
	}
	f, limits := cli.NewFlags("signaler", usage), &o.signal.Limits
	f.StringVar(&o.listen, "listen", o.listen, "the `HOST:PORT` to serve on; 0.0.0.0:$PORT if PORT is set")
	f.StringVar(&o.backend, "backend", "memory", "where rooms are kept: memory, or firestore for several instances")
	f.StringVar(&o.auth, "auth", "guest", "who is admitted: guest for anyone, or firebase for those signed in")
	f.StringVar(&o.firebase.Project, "project", "", "the Firebase project's `ID`")
	f.StringSliceVar(&o.signal.STUN, "stun", nil, "a STUN server's `URL` to hand out; may be repeated")
	f.StringSliceVar(&o.signal.TURN, "turn", nil, "a TURN server's `URL` to hand out; may be repeated")
	f.StringVar(&o.signal.TURNUsername, "turn-user", "", "the `NAME` of a fixed login for the TURN servers, in place of their secret")
	f.StringVar(&o.signal.TURNPassword, "turn-password", "", "that login's `PASSWORD`; its variable keeps it out of the list of processes")
	turnService := f.String("turn-service", "", "get TURN servers and logins from the service at this `URL`, such as Cloudflare's")
	f.BoolVar(&o.firebase.Dev, "dev", false, "use the Firebase emulators")
	f.StringSliceVar(&o.signal.Origins, "origin", nil, "a `HOST` whose web pages may connect, such as *.example.com; may be repeated")
	f.StringVar(&o.metrics, "metrics", "", "serve Prometheus metrics on this separate `HOST:PORT`")
	f.BoolVar(&o.singleInstance, "single-instance", false, "on Cloud Run, promise that there is one instance, and so allow the memory backend")
	f.IntVar(&o.signal.ProxyHops, "proxy-hops", o.signal.ProxyHops, "the `N` proxies in front that append to X-Forwarded-For; 1 on Cloud Run")
	f.DurationVar(&o.firebase.Lease, "lease", 30*time.Second, "how long an instance that has died counts as alive")
	f.IntVar(&limits.Sockets, "max-sockets", 0, "the most connections, `N` (default 10000)")
	f.Float64Var(&limits.Messages, "message-rate", 0, "`N` messages a second from one connection (default 50)")
	f.Float64Var(&limits.Joins, "join-rate", 0, "`N` newcomers a second from one address, and four times as many connections (default 5)")
	f.Float64Var(&limits.Guesses, "guess-rate", 0, "`N` wrong passwords or codes a second from one address (default 0.1)")
	err := f.Parse(std, args, 0)
	f.VisitAll(func(flag *pflag.Flag) {
		name := "ZONEMESH_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !flag.Changed && err == nil && flag.Name != "help" && flag.Name != "version" {
			if invalid := flag.Value.Set(value); invalid != nil {
				err = f.Misuse("%s: %w", name, invalid)
			}
		}
	})
	for secret := range strings.SplitSeq(os.Getenv("ZONEMESH_SECRET"), ",") {
		if secret = strings.TrimSpace(secret); secret != "" {
			o.signal.Secrets = append(o.signal.Secrets, secret)
		}
	}
	o.signal.TURNSecret, o.signal.DedicatedToken = strings.TrimSpace(os.Getenv("ZONEMESH_TURN_SECRET")), strings.TrimSpace(os.Getenv("ZONEMESH_DEDICATED_TOKEN"))
	if *turnService != "" {
		o.signal.ICE = signal.ICEService(*turnService, strings.TrimSpace(os.Getenv("ZONEMESH_TURN_TOKEN")))
	}
	o.signal.TURNPassword = strings.TrimSpace(o.signal.TURNPassword)
	switch {
	case err != nil:
	case *turnService != "" && !isWebAddress(*turnService):
		err = f.Misuse("--turn-service is a URL that starts with https://")
	case o.backend != "memory" && o.backend != "firestore":
		err = f.Misuse("--backend is memory or firestore, not %q", o.backend)
	case o.auth != "guest" && o.auth != "firebase":
		err = f.Misuse("--auth is guest or firebase, not %q", o.auth)
	case o.firebase.Project == "" && (o.backend == "firestore" || o.auth == "firebase"):
		err = f.Misuse("Firebase needs --project")
	}
	return o, err
}

func isWebAddress(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http")
}

// check refuses the set-ups that would seem to work, and then split players or let anyone in.
func (o *options) check(log *slog.Logger) error {
	switch secrets := o.signal.Secrets; {
	case len(secrets) == 0 && (onCloudRun() || o.backend == "firestore" && !o.firebase.Dev):
		return errors.New("ZONEMESH_SECRET is not set, so players on different instances couldn't link; set it to the same 32 random characters for all")
	case onCloudRun() && o.backend == "memory" && !o.singleInstance:
		return errors.New("on Cloud Run the memory backend would split a room between instances; use --backend firestore, or limit the service to one instance and give --single-instance")
	case len(o.signal.TURN) > 0 && o.signal.TURNSecret == "" && o.signal.TURNUsername == "":
		return errors.New("--turn needs ZONEMESH_TURN_SECRET, the secret that the TURN server has, or --turn-user and --turn-password")
	case slices.ContainsFunc(secrets, func(s string) bool { return len(s) < 16 }):
		log.Warn("a ZONEMESH_SECRET is short enough to guess; use 32 random characters")
	}
	return o.firebase.CheckEmulators()
}
