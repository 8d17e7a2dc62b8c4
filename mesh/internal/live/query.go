package live

import (
	"context"
	"fmt"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
)

// Query asks the signaler at a base URL about rooms, on a connection of its own.
func Query(ctx context.Context, signaler string, q *signaling.Query) (*signaling.Page, error) {
	address, err := connectURL(signaler)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", session.ErrConfig, err)
	}
	limited, cancel := context.WithTimeout(ctx, helloLimit)
	defer cancel()
	page, err := (&uplink{address: address}).query(limited, q)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return page, err
}

func (u *uplink) query(ctx context.Context, q *signaling.Query) (*signaling.Page, error) {
	conn, challenge, err := u.open(ctx)
	if conn != nil {
		defer func() { _ = conn.CloseNow() }() // it may be closed already
	}
	if err != nil {
		return nil, err
	}
	if !challenge.Capabilities.Has(signaling.Lobbies) {
		return nil, node.ErrOldSignaler
	}
	m, err := u.ask(ctx, conn, &signaling.Message{Query: q})
	if err == nil && m.Page == nil {
		err = u.notSignaler()
	}
	return m.Page, err
}
