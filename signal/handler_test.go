package signal_test

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/zonemesh/zonemesh/internal/bubble"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/signal"
)

var lobbyHello = signaling.Hello{Room: "lobby"}

// never is a rate at which nothing is earned back during a test.
const never = 0.001

func TestHooksDecideWhoIsAdmittedAndNoSecretReachesTheLog(t *testing.T) {
	var log bytes.Buffer
	s := listen(t, signal.Config{
		Secrets: []string{"SECRET-1"}, DedicatedToken: "SECRET-2", TURN: []string{"turn:turn.invalid"}, TURNSecret: "SECRET-3",
		Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Auth: func(_ context.Context, token string) (signal.Account, error) {
			if token == "SECRET-flaky" {
				return signal.Account{}, fmt.Errorf("%w: the database is down", signal.ErrRetry)
			} else if name, ok := strings.CutPrefix(token, "SECRET-of-"); ok {
				return signal.Account{Player: name, Role: peer.Player}, nil
			}
			return signal.Account{}, errors.New("who is " + token)
		},
		Admit: func(_ context.Context, a *signal.Applicant) error {
			if a.Player == "eve" || a.Room != "LOBBY" || !a.Address.IsLoopback() {
				return errors.New("banned")
			}
			return nil
		},
	})
	for _, c := range []struct {
		token string
		code  signaling.Code
		role  peer.Role
	}{
		{"SECRET-of-ada", "", peer.Owner}, {"SECRET-of-bo", "", peer.Player}, {"SECRET-2", "", peer.Dedicated},
		{"SECRET-of-eve", signaling.Denied, 0}, {"SECRET-wrong", signaling.Denied, 0}, {"SECRET-flaky", signaling.Unavailable, 0},
	} {
		p := newClient(t)
		if code := p.try(s.URL(), signaling.Hello{Room: "lobby", Token: c.token, Password: "SECRET-4"}); code != c.code || p.claims.Role != c.role {
			t.Errorf("%s: %q as %v", c.token, code, p.claims.Role)
		} else if code == "" {
			turn, mac := p.welcome.ICE[0], hmac.New(sha1.New, []byte("SECRET-3"))
			mac.Write([]byte(turn.Username))
			if turn.Credential != base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
				t.Errorf("TURN wouldn't take %+v", turn)
			}
		}
	}
	s.Close()
	if strings.Contains(log.String(), "SECRET") || !strings.Contains(log.String(), "the database is down") || s.Stats().Refused["denied"] != 2 {
		t.Errorf("it counts %+v, and logged:\n%s", s.Stats(), &log)
	}
}

func TestARoomThatTheSignalerHasForgottenKeepsItsOwnerAndCapacity(t *testing.T) {
	first := listen(t, signal.Config{Secrets: []string{"old"}})
	ada := newClient(t).join(first.URL(), signaling.Hello{Room: "r", Capacity: 2})
	bo := newClient(t).join(first.URL(), signaling.Hello{Room: "r"})
	first.Close()

	url := listen(t, signal.Config{Secrets: []string{"new", "old"}}).URL()
	bo, ada = bo.again().join(url, signaling.Hello{Room: "r", Ticket: &bo.ticket}), ada.again().join(url, signaling.Hello{Room: "r", Ticket: &ada.ticket})
	if bo.claims.Role != peer.Guest || ada.claims.Role != peer.Owner || newClient(t).try(url, signaling.Hello{Room: "r"}) != signaling.RoomFull {
		t.Errorf("bo is %v, and ada %v", bo.claims.Role, ada.claims.Role)
	}
	// Where nobody's word can be checked, the room has no owner.
	url = listen(t, signal.Config{}).URL()
	if bo = bo.again().join(url, signaling.Hello{Room: "r", Ticket: &bo.ticket}); bo.claims.Role != peer.Guest {
		t.Errorf("bo has become %v", bo.claims.Role)
	}
}

func TestARoomMayAskForMoreThanTheDefaultCapacityUpToALimit(t *testing.T) {
	url := listen(t, signal.Config{}).URL()
	if ada := newClient(t).join(url, signaling.Hello{Room: "vast", Capacity: 16_384}); ada.claims.Capacity != 16_384 {
		t.Errorf("its capacity is %d", ada.claims.Capacity)
	}
	if code := newClient(t).try(url, signaling.Hello{Room: "vaster", Capacity: 16_385}); code != signaling.BadRequest {
		t.Errorf("one more is met with %q", code)
	}
}

func from(t *testing.T, forwarded string) *client {
	t.Helper()
	c := newClient(t)
	c.header = http.Header{"X-Forwarded-For": {forwarded}}
	return c
}

func TestJoinsAndGuessesAreLimitedByAddressReadFromTheRight(t *testing.T) {
	url := listen(t, signal.Config{ProxyHops: 1, Limits: signal.Limits{Joins: 0.02, Guesses: never}}).URL()
	locked := signaling.Hello{Room: "locked", Password: "sesame"}
	from(t, "192.0.2.1").join(url, locked)
	for i, want := range []signaling.Code{signaling.WrongPassword, signaling.TooFast} {
		if got := from(t, fmt.Sprintf("198.51.100.%d, 2001:db8::%d", i, i)).try(url, signaling.Hello{Room: "locked", Password: "guess"}); got != want {
			t.Errorf("guess %d: %q", i+1, got)
		}
	}
	if got := from(t, "2001:db8::9").try(url, locked); got != signaling.TooFast {
		t.Errorf("the guesser can still tell the right password: %q", got)
	}
	from(t, "2001:db8::9").join(url, lobbyHello)
	if got := from(t, "2001:db8::9").try(url, lobbyHello); got != signaling.TooFast {
		t.Errorf("a fifth connection: %q", got)
	}
	from(t, "2001:db8::9, 192.0.2.2").join(url, locked)
}

func TestAConnectionIsHeldToItsLimits(t *testing.T) {
	for name, c := range map[string]struct {
		limits    signal.Limits
		misbehave func(*client)
		want      signaling.Code
	}{
		"rate": {signal.Limits{Messages: 1}, func(c *client) {
			for range 200 {
				c.send(signaling.Message{Time: &signaling.Time{}})
			}
		}, signaling.TooFast},
		"zones": {signal.Limits{}, func(c *client) {
			for z := range uint16(signaling.MaxZones + 1) {
				c.register(z, signaling.Member)
			}
		}, signaling.BadRequest},
		"not JSON": {signal.Limits{}, func(c *client) { _ = c.conn.Write(c.t.Context(), websocket.MessageText, []byte("{")) }, signaling.BadRequest},
	} {
		s := listen(t, signal.Config{Limits: c.limits})
		p := newClient(t).join(s.URL(), lobbyHello)
		c.misbehave(p)
		for p.read() != nil {
			continue
		}
		s.Close()
		if s.Stats().Refused[string(c.want)] != 1 {
			t.Errorf("%s: %+v", name, s.Stats())
		}
	}
}

func TestAClientThatSaysNoHelloIsDropped(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		const limit = 3 * time.Second
		silent := newClient(t)
		_, silent.http = serveInMemory(t, signal.Config{Limits: signal.Limits{Hello: limit}})
		began := time.Now()
		silent.dial("ws://signaler.invalid")
		for silent.read() != nil {
			continue
		}
		if took := time.Since(began); took != limit {
			t.Errorf("it was dropped after %v of virtual time, want %v", took, limit)
		}
	})
}

func TestOversizedAndSlowClientsAreDropped(t *testing.T) {
	s := listen(t, signal.Config{Limits: signal.Limits{Backlog: 64 << 10, Messages: 1e6, PairMessages: 1e6}})
	big := newClient(t).join(s.URL(), lobbyHello)
	_ = big.conn.Write(t.Context(), websocket.MessageText, make([]byte, signaling.MaxMessage+1))
	if big.read() != nil {
		t.Error("an oversized message was answered")
	}
	slow, talker := newClient(t).join(s.URL(), lobbyHello), newClient(t).join(s.URL(), lobbyHello)
	offer := talker.offer(slow, 1)
	for sent := 0; s.Stats().Refused["slow-reader"] == 0; sent++ {
		talker.send(offer)
		if sent > 1_000_000 {
			t.Fatal("a client that never reads was never dropped")
		}
	}
	talker.sync()
}

func TestOnlyAllowedOriginsAndSoManySocketsConnect(t *testing.T) {
	url := listen(t, signal.Config{Origins: []string{"*.example.com"}, Limits: signal.Limits{Sockets: 2}}).URL()
	for _, c := range []struct {
		origin string
		want   int
	}{{"https://example.org", http.StatusForbidden}, {"https://play.example.com", http.StatusSwitchingProtocols}, {"", http.StatusSwitchingProtocols}, {"", http.StatusServiceUnavailable}} {
		conn, response, _ := websocket.Dial(t.Context(), url+signaling.Path, &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {c.origin}}}) //nolint:bodyclose // Dial sees to the body
		if conn != nil {
			defer conn.CloseNow() //nolint:errcheck // the test is over
		}
		if response.StatusCode != c.want {
			t.Errorf("from %q: status %d, want %d", c.origin, response.StatusCode, c.want)
		}
	}
}

func TestABadConfigSaysWhy(t *testing.T) {
	for says, cfg := range map[string]signal.Config{
		"none empty":       {Secrets: []string{"a", ""}},
		"negative":         {Limits: signal.Limits{Joins: -1}},
		"need the secret":  {TURN: []string{"turn:example.com"}},
		"stun:example.com": {STUN: []string{"example.com:3478"}},
		"and a password":   {TURNUsername: "ada"},
		"not both":         {TURNUsername: "ada", TURNPassword: "p", TURNSecret: "s"},
		"not a pattern":    {Origins: []string{"["}},
	} {
		if _, err := signal.NewHandler(cfg); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%v doesn't say %q", err, says)
		}
	}
}
