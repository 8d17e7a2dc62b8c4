package signal_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/internal/bubble"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/signal"
)

// get returns the status and the body of a route of a signaler.
func get(t *testing.T, url, path, origin string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.Replace(url, "ws", "http", 1)+path, nil)
	must(t, err)
	request.Header.Set("Origin", origin)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close() //nolint:errcheck // it was only read
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(body)
}

func TestHealthFailsWhileNobodyCanBeAdmitted(t *testing.T) {
	var isDown atomic.Bool
	auth := func(_ context.Context, token string) (signal.Account, error) {
		if token == "bad" {
			return signal.Account{}, errors.New("no")
		}
		if isDown.Load() {
			return signal.Account{}, signal.ErrRetry
		}
		return signal.Account{}, nil
	}
	url := listen(t, signal.Config{Auth: auth}).URL()
	expect := func(url string, want int, says string) {
		t.Helper()
		if status, body := get(t, url, "/health", ""); status != want || !strings.Contains(body, says) {
			t.Errorf("status %d, %q; want %d, %q", status, body, want, says)
		}
	}
	for range 3 {
		newClient(t).try(url, signaling.Hello{Room: "lobby", Token: "bad"})
	}
	expect(url, http.StatusOK, "ok")
	isDown.Store(true)
	for range 3 {
		newClient(t).try(url, lobbyHello)
	}
	expect(url, http.StatusServiceUnavailable, "admissions failed")
	isDown.Store(false)
	newClient(t).join(url, lobbyHello).sync()
	expect(url, http.StatusOK, "ok")

	full := listen(t, signal.Config{Limits: signal.Limits{Sockets: 1}}).URL()
	newClient(t).join(full, lobbyHello)
	expect(full, http.StatusServiceUnavailable, "sockets are in use")
}

func TestAPageCanAskWhetherItsOriginIsAllowed(t *testing.T) {
	url := listen(t, signal.Config{Origins: []string{"*.example.com"}}).URL()
	for origin, want := range map[string]int{"https://play.example.com": http.StatusNoContent, "https://example.org": http.StatusForbidden} {
		if status, _ := get(t, url, signaling.OriginPath, origin); status != want {
			t.Errorf("%s: status %d, want %d", origin, status, want)
		}
	}
}

func TestATabWhoseTimersHaveStoppedStaysAndADeadClientGoes(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		handler, join := inMemory(t, signal.Config{})
		hidden := join()
		hidden.conn.CloseRead(t.Context()) // answers pings and nothing else, as a browser does
		join()
		time.Sleep(10 * time.Minute)
		if sockets := handler.Stats().Sockets; sockets != 1 {
			t.Errorf("%d sockets are open", sockets)
		}
	})
}
