//go:build !js

package live

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptrace"

	"github.com/coder/websocket"

	"github.com/zonemesh/zonemesh/internal/addresses"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
)

// dial opens a WebSocket to the signaler.
func (u *uplink) dial(ctx context.Context) (*websocket.Conn, error) {
	client := u.client
	if client == nil {
		// A transport of its own, so that a refusal leaves no idle connection behind.
		transport := &http.Transport{Proxy: http.ProxyFromEnvironment}
		defer transport.CloseIdleConnections()
		client = &http.Client{Transport: transport}
	}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		if u.sawSource != nil {
			u.sawSource(addresses.Of(got.Conn.LocalAddr()).Addr())
		}
	}})
	conn, response, err := websocket.Dial(ctx, u.address.String(), &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // Dial sees to the body
	switch {
	case err == nil:
		return conn, nil
	case response == nil || response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError:
		return nil, u.unreachable(err)
	}
	return nil, fmt.Errorf("%w: %s answered with HTTP status %d; give the signaler's base URL, under which /health answers",
		session.ErrNotSignaler, u.address.Redacted(), response.StatusCode)
}
