package signal_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/internal/bubble"
	"github.com/zonemesh/zonemesh/internal/pipes"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/signal"
)

// inMemory starts a signaler for a test in virtual time, and returns a way to join it.
func inMemory(t *testing.T, cfg signal.Config) (handler *signal.Handler, join func() *client) {
	t.Helper()
	handler, transport := serveInMemory(t, cfg)
	return handler, func() *client {
		c := newClient(t)
		c.http = transport
		return c.join("ws://signaler.invalid", lobbyHello)
	}
}

// serveInMemory returns a signaler, and an HTTP client whose every request goes to it.
func serveInMemory(t *testing.T, cfg signal.Config) (*signal.Handler, *http.Client) {
	t.Helper()
	handler, err := signal.NewHandler(cfg)
	must(t, err)
	listener := pipes.Listen()
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		must(t, server.Close())
		handler.Close()
	})
	return handler, listener.Client()
}

func TestFetchedLoginsAreSharedAndOutlastAnOutageUntilTheyExpire(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		var fetches atomic.Int32
		var isDown atomic.Bool
		_, join := inMemory(t, signal.Config{
			TURN: []string{"turn:fixed.invalid"}, TURNUsername: "fixed", TURNPassword: "password",
			ICE: func(context.Context) ([]signal.ICEServer, error) {
				if isDown.Load() {
					return nil, errors.New("down")
				}
				return []signal.ICEServer{{URL: "turn:hosted.invalid", Username: fmt.Sprint(fetches.Add(1)), Credential: "c"}}, nil
			},
		})
		for _, step := range []struct {
			isDown bool
			wait   time.Duration
			want   string
		}{
			{false, 0, "1:c fixed:password"},
			{false, 59 * time.Minute, "1:c fixed:password"},
			{false, 2 * time.Minute, "2:c fixed:password"},
			{true, 23 * time.Hour, "2:c fixed:password"},
			{true, time.Hour, "fixed:password"},
			{false, time.Minute, "3:c fixed:password"},
		} {
			isDown.Store(step.isDown)
			time.Sleep(step.wait)
			var logins []string
			for _, s := range join().welcome.ICE {
				logins = append(logins, s.Username+":"+s.Credential)
			}
			if got := strings.Join(logins, " "); got != step.want {
				t.Errorf("%+v: the logins are %s", step, got)
			}
		}
	})
}

func TestATURNServiceThatHangsKeepsNobodyOut(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		hang := func(ctx context.Context) ([]signal.ICEServer, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		_, join := inMemory(t, signal.Config{STUN: []string{"stun:fixed.invalid"}, ICE: hang})
		if got := join().welcome.ICE; !slices.Equal(got, []signaling.ICEServer{{URL: "stun:fixed.invalid"}}) {
			t.Errorf("the servers are %v", got)
		}
	})
}

func TestATURNServiceIsAskedAndReadAsCloudflareHasIt(t *testing.T) {
	replies := map[string]string{
		"/list":  `{"iceServers":[{"urls":["stun:a"]},{"urls":["turn:b","turns:b:443"],"username":"u","credential":"c"}]}`,
		"/one":   `{"iceServers":{"urls":"turn:b","username":"u","credential":"c"}}`,
		"/other": `<html>`,
	}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method != http.MethodPost || string(body) != `{"ttl":86400}` || r.Header.Get("Authorization") != "Bearer right" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.WriteHeader(http.StatusCreated)
		_, _ = io.WriteString(w, replies[r.URL.Path])
	}))
	defer service.Close()
	for _, c := range []struct{ path, token, want string }{
		{"/list", "right", "[{stun:a  } {turn:b u c} {turns:b:443 u c}] <nil>"},
		{"/one", "right", "[{turn:b u c}] <nil>"},
		{"/other", "right", "not a list of iceServers"},
		{"/list", "wrong", "status 401"},
	} {
		if got := fmt.Sprintln(signal.ICEService(service.URL+c.path, c.token)(t.Context())); !strings.Contains(got, c.want) {
			t.Errorf("%+v: %s", c, got)
		}
	}
}
