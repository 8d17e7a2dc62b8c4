package live

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/rtc"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
)

const (
	// helloLimit is how long connecting may take, a cold start included.
	helloLimit = 10 * time.Second
	// stableAfter is how long a connection must last for its loss not to count as one more failure.
	stableAfter = 5 * time.Second
	// outboxSize is the messages that may wait for the socket before it is given up on.
	outboxSize = 2048
)

// uplink is the connection to the signaler.
type uplink struct {
	address *url.URL
	client  *http.Client
	// sawSource, if set, is told this machine's address on each connection.
	sawSource func(netip.Addr)
	// guestKey is read once, so that the session stays one player.
	guestKey ed25519.PrivateKey

	// Those of the present connection, guarded by the session's mutex.
	outbox chan *signaling.Message
	hangUp context.CancelFunc
}

func (u *uplink) Signal(m *signaling.Message) {
	select {
	case u.outbox <- m:
	default:
		u.hangUp()
	}
}

func (u *uplink) Reconnect() { u.hangUp() }

// stayConnected fails the session if the first connection fails, or the player is removed. Otherwise
// losing the signaler is routine, until it refuses the peer for good.
func (d *driver) stayConnected(ctx context.Context) {
	var redialer session.Redialer
	admitted := false
	for {
		began := time.Now()
		welcomed, err := d.converse(ctx)
		admitted = admitted || welcomed
		if d.session.Redirect(err) {
			return
		}
		isFirstTry := !admitted && !d.session.IsBetweenLevels()
		if isFirstTry || session.IsRemoval(err) {
			d.session.Fail(err)
			return
		}
		d.session.Settings().Logger.Info("no connection to the signaler", "error", err)
		if welcomed {
			err = nil // not an outage unless the next try fails
			if time.Since(began) > stableAfter {
				redialer = session.Redialer{}
			}
		}
		wait, outage := redialer.Next(err, rand.Float64())
		if !admitted && errors.Is(outage, session.ErrGaveUp) {
			d.session.Fail(outage)
			return
		}
		ended := d.session.Turn(func(n *node.Node) { n.Disconnected(outage) })
		if ended != nil || errors.Is(outage, session.ErrGaveUp) {
			return
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

// converse runs one connection to its end.
func (d *driver) converse(ctx context.Context) (welcomed bool, err error) {
	ctx, hangUp := context.WithCancel(ctx)
	var writer sync.WaitGroup
	defer writer.Wait()
	defer hangUp()

	conn, welcome, rtt, err := d.greet(ctx)
	if conn != nil {
		defer func() { _ = conn.CloseNow() }() // it may be closed already
	}
	if err != nil {
		return false, err
	}
	outbox := make(chan *signaling.Message, outboxSize)
	ended := d.session.Turn(func(n *node.Node) {
		d.outbox, d.hangUp = outbox, hangUp
		// A peer that is in already keeps its links, and can't make new ones anyway.
		if err = d.SetServers(welcome.ICE); err == nil || n.State().Signaler.Admitted {
			err = n.Welcomed(welcome, rtt)
		}
	})
	if err = cmp.Or(ended, err); err != nil {
		return false, err
	}
	writer.Go(func() {
		defer hangUp()
		for {
			select {
			case m := <-outbox:
				if conn.Write(ctx, websocket.MessageText, m.Encode()) != nil || m.Bye {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	})
	for err == nil {
		var m *signaling.Message
		if m, err = d.read(ctx, conn); err == nil {
			// Once the session has ended, this goes on until its goodbye is out.
			_ = d.session.Turn(func(n *node.Node) { n.Signaled(m) })
		}
	}
	return true, err
}

// Visit is what a peer learns from being admitted.
type Visit struct {
	Welcome *signaling.Welcome
	At      time.Time
	RTT     time.Duration
	// Transport is the one that its links would have.
	Transport *rtc.Transport
}

// Call has a peer admitted to a room, and leaves at once.
func Call(ctx context.Context, settings session.Settings, network Network) (Visit, error) {
	d, err := newDriver(settings, network)
	if err != nil {
		return Visit{}, err
	}
	conn, welcome, rtt, err := d.greet(ctx)
	visit := Visit{welcome, time.Now(), rtt, d.Transport}
	if conn != nil {
		// Unless the goodbye gets through, the place is freed a little later.
		_ = conn.Write(ctx, websocket.MessageText, (&signaling.Message{Bye: true}).Encode())
		_ = conn.CloseNow()
	}
	return visit, err
}

// greet connects, answers the challenge and waits for the welcome.
func (d *driver) greet(ctx context.Context) (conn *websocket.Conn, w *signaling.Welcome, rtt time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, helloLimit)
	defer cancel()
	who, err := d.credentials(ctx)
	if err != nil {
		return nil, nil, 0, err
	}
	conn, challenge, err := d.open(ctx)
	if err != nil {
		return conn, nil, 0, err
	}
	hello, err := d.session.Hello(challenge, who)
	if err != nil {
		return conn, nil, 0, err
	}
	sent := time.Now()
	m, err := d.ask(ctx, conn, &signaling.Message{Hello: hello})
	if err == nil && m.Welcome == nil {
		err = d.notSignaler()
	}
	return conn, m.Welcome, time.Since(sent), err
}

func (d *driver) credentials(ctx context.Context) (who session.Credentials, err error) {
	cfg := &d.session.Settings().Network
	who.Host = d.address.Host
	if cfg.Token != nil {
		if who.Token, err = cfg.Token(ctx); err != nil {
			return who, fmt.Errorf("getting the sign-in token: %w", err)
		}
	}
	if cfg.GuestKey != nil && who.Token == "" && d.guestKey == nil {
		if d.guestKey, err = cfg.GuestKey(); err != nil {
			return who, fmt.Errorf("%w: %w", session.ErrGuestKey, err)
		}
	}
	who.GuestKey = d.guestKey
	return who, nil
}

// open connects and returns the challenge. Close the connection unless it is nil, even after an error.
func (u *uplink) open(ctx context.Context) (*websocket.Conn, *signaling.Challenge, error) {
	conn, err := u.dial(ctx)
	if err != nil {
		return nil, nil, err
	}
	conn.SetReadLimit(signaling.MaxReply)
	m, err := u.read(ctx, conn)
	if err == nil && m.Challenge == nil {
		err = u.notSignaler()
	}
	return conn, m.Challenge, err
}

// ask sends a message, and is then as read.
func (u *uplink) ask(ctx context.Context, conn *websocket.Conn, m *signaling.Message) (*signaling.Message, error) {
	if err := conn.Write(ctx, websocket.MessageText, m.Encode()); err != nil {
		return &signaling.Message{}, u.unreachable(err)
	}
	return u.read(ctx, conn)
}

func (u *uplink) notSignaler() error {
	return fmt.Errorf("%w: %s doesn't follow the signaling protocol", session.ErrNotSignaler, u.address.Redacted())
}

// read returns the next message, which is empty if there is an error.
func (u *uplink) read(ctx context.Context, conn *websocket.Conn) (*signaling.Message, error) {
	_, data, err := conn.Read(ctx)
	if err != nil {
		return &signaling.Message{}, u.unreachable(err)
	}
	m, err := signaling.Parse(data)
	switch {
	case err != nil:
		return &signaling.Message{}, fmt.Errorf("%w: %s sent something else: %s", session.ErrNotSignaler, u.address.Redacted(), wire.Reason(err.Error()))
	case m.Refusal != nil:
		return &signaling.Message{}, session.Refused(m.Refusal)
	}
	return m, nil
}

func (u *uplink) unreachable(err error) error {
	cause := err.Error()
	var urlErr *url.Error
	if errors.Is(err, context.DeadlineExceeded) {
		cause = fmt.Sprintf("no answer in %v", helloLimit)
	} else if errors.As(err, &urlErr) {
		cause = urlErr.Err.Error()
	}
	return fmt.Errorf("%w at %s: %s; check that it is running and that the URL is right", session.ErrUnreachable, u.address.Host, wire.Reason(cause))
}
