package signal_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/signal"
)

// patience only keeps a failing test from hanging.
const patience = time.Minute

const description = "v=0\r\nm=application 9 UDP/DTLS/SCTP webrtc-datachannel\r\na=fingerprint:sha-256 00\r\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T, cfg signal.Config) *signal.Server {
	t.Helper()
	s, err := signal.Listen("127.0.0.1:0", cfg)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// client speaks the signaling protocol by hand, and so can break it.
type client struct {
	t      *testing.T
	key    ed25519.PrivateKey
	id     peer.ID
	header http.Header
	http   *http.Client
	conn   *websocket.Conn

	ticket  ticket.Ticket
	claims  ticket.Claims
	welcome *signaling.Welcome
}

func newClient(t *testing.T) *client {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	return &client{t: t, key: private, id: peer.IDOf(public)}
}

// again returns the same peer, ready for another connection.
func (c *client) again() *client { return &client{t: c.t, key: c.key, id: c.id, ticket: c.ticket} }

func (c *client) dial(url string) {
	c.t.Helper()
	conn, _, err := websocket.Dial(c.t.Context(), url+signaling.Path, &websocket.DialOptions{HTTPHeader: c.header, HTTPClient: c.http}) //nolint:bodyclose // Dial sees to the body
	must(c.t, err)
	c.t.Cleanup(func() { _ = conn.CloseNow() })
	c.conn = conn
}

// read returns nil once the connection has ended.
func (c *client) read() *signaling.Message {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	_, data, err := c.conn.Read(ctx)
	must(c.t, ctx.Err())
	if err != nil {
		return nil
	}
	m, err := signaling.Parse(data)
	must(c.t, err)
	return m
}

// send ignores a connection that has ended, which the next read shows.
func (c *client) send(m signaling.Message) {
	_ = c.conn.Write(c.t.Context(), websocket.MessageText, m.Encode())
}

// await skips messages until one is wanted.
func (c *client) await(wanted func(*signaling.Message) bool) *signaling.Message {
	c.t.Helper()
	for {
		if m := c.read(); m == nil || m.Refusal != nil && !wanted(m) {
			c.t.Fatalf("the connection ended: %+v", m)
		} else if wanted(m) {
			return m
		}
	}
}

func (c *client) refusal() signaling.Code {
	c.t.Helper()
	return c.await(func(m *signaling.Message) bool { return m.Refusal != nil }).Refusal.Code
}

// try says hello, and returns the code of the refusal or "".
func (c *client) try(url string, h signaling.Hello, tamper ...func(*signaling.Hello)) signaling.Code {
	c.t.Helper()
	c.dial(url)
	m := c.read()
	if m.Challenge != nil {
		h.Version = signaling.Version
		h.Prove(c.key, m.Challenge.Nonce)
		for _, f := range tamper {
			f(&h)
		}
		c.send(signaling.Message{Hello: &h})
		m = c.read()
	}
	if m.Refusal != nil {
		return m.Refusal.Code
	}
	var err error
	c.welcome, c.ticket = m.Welcome, m.Welcome.Ticket
	c.claims, err = c.ticket.Read()
	must(c.t, err)
	_, err = c.ticket.Verify(m.Welcome.Keys, h.Game, c.claims.Room, time.Duration(time.Now().UnixNano()))
	must(c.t, err)
	return ""
}

func (c *client) join(url string, h signaling.Hello) *client {
	c.t.Helper()
	if code := c.try(url, h); code != "" {
		c.t.Fatalf("refused: %s", code)
	}
	return c
}

func (c *client) register(zone uint16, standing signaling.Standing) {
	c.send(signaling.Message{Register: &signaling.Register{Zone: zone, Standing: standing, Capacity: 3, Since: 5}})
}

func (c *client) enter(zone uint16) *signaling.Listing {
	c.t.Helper()
	c.register(zone, signaling.Member)
	return c.await(func(m *signaling.Message) bool { return m.Listing != nil }).Listing
}

func (c *client) awaitChange(of *client, standing signaling.Standing) {
	c.t.Helper()
	c.await(func(m *signaling.Message) bool {
		return m.Change != nil && m.Change.Peer == of.id && m.Change.Standing == standing
	})
}

func (c *client) offer(to *client, attempt uint64) signaling.Message {
	r := &signaling.Relay{Kind: signaling.Offer, From: c.id, To: to.id, Attempt: attempt, Body: description, Ticket: &c.ticket}
	r.Sign(c.key)
	return signaling.Message{Relay: r}
}

func (c *client) nextRelay() *signaling.Relay {
	c.t.Helper()
	return c.await(func(m *signaling.Message) bool { return m.Relay != nil }).Relay
}

// sync returns once the signaler has handled everything sent so far.
func (c *client) sync() {
	c.t.Helper()
	c.send(signaling.Message{Time: &signaling.Time{Sent: 1}})
	c.await(func(m *signaling.Message) bool { return m.Time != nil })
}

// notice waits until c is told that another has entered zone 1, and keeps that
// one saying so meanwhile. Firestore's emulator can miss a write that is made just
// as a listener starts. Once c has been told, its listener is known to work.
func (c *client) notice(other *client) {
	c.t.Helper()
	told, stop := context.WithCancel(c.t.Context())
	var repeating sync.WaitGroup
	defer repeating.Wait()
	defer stop()
	repeating.Go(func() {
		for again := time.Tick(2 * time.Second); ; other.register(1, signaling.Member) {
			select {
			case <-again:
			case <-told.Done():
				return
			}
		}
	})
	c.awaitChange(other, signaling.Member)
}
