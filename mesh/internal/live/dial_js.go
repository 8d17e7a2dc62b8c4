package live

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"syscall/js"

	"github.com/coder/websocket"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
)

// dial opens a WebSocket to the signaler.
func (u *uplink) dial(ctx context.Context) (*websocket.Conn, error) {
	conn, _, err := websocket.Dial(ctx, u.address.String(), nil)
	if err == nil {
		return conn, nil
	}
	// A browser doesn't tell a page why its WebSocket was refused, so the page asks.
	question := strings.Replace(u.address.String(), signaling.Path, signaling.OriginPath, 1)
	question = strings.Replace(question, "ws", "http", 1)
	if fetchStatus(ctx, question) == http.StatusForbidden {
		host := js.Global().Get("location").Get("host").String()
		return nil, fmt.Errorf("%w: pages from %s may not connect; start the signaler with --origin %[2]s", session.ErrDenied, host)
	}
	return nil, u.unreachable(err)
}

// fetchStatus returns 0 if there is no answer. Package http would add megabytes to every game.
func fetchStatus(ctx context.Context, url string) int {
	status := make(chan int, 1)
	var settled js.Func
	settled = js.FuncOf(func(_ js.Value, outcome []js.Value) any {
		defer settled.Release()
		if outcome[0].InstanceOf(js.Global().Get("Response")) {
			status <- outcome[0].Get("status").Int()
		}
		close(status)
		return nil
	})
	js.Global().Call("fetch", url).Call("then", settled, settled)
	select {
	case s := <-status:
		return s
	case <-ctx.Done():
		return 0
	}
}
