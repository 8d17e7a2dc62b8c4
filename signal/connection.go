package signal

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/signal/internal/local"
)

const (
	// backendLimit is how long one message may wait for the backend.
	backendLimit = 5 * time.Second
	// tidyLimit is how long a connection's entries are tried to be deleted.
	// It outlasts a lease, whose lapse removes them anyway.
	tidyLimit = 45 * time.Second
	// maxPairs is how many recipients' limits one connection remembers.
	maxPairs = 2048
)

// These end a connection that has done nothing wrong.
var (
	errBye      = errors.New("goodbye")
	errAnswered = errors.New("its query is answered")
)

// connection is one peer's stay, from its hello to the tidying up after it.
// Only its own goroutine uses it.
type connection struct {
	*client
	h       *Handler
	address netip.Addr
	here    local.Servers

	seat   directory.Seat // its Conn is zero until the room may hold a place for it
	ticket ticket.Ticket
	room   lobby.Room
	// siblings are as of its admission.
	siblings siblings
	// stopWatching ends the watch on its room, if that has begun.
	stopWatching func()
	orders       *rate.Limiter // nil until the first
	// zones holds those where the backend may have an entry, and for each that
	// the peer is a member of, the end of its watch.
	zones    map[uint16]func()
	messages *rate.Limiter
	pairs    map[peer.ID]*rate.Limiter
}

func (h *Handler) serve(socket *websocket.Conn, address netip.Addr, here local.Servers) {
	c := &connection{
		client: &client{conn: socket, backlog: h.cfg.Limits.Backlog}, h: h, address: address, here: here,
		zones: map[uint16]func(){}, messages: newLimiter(h.cfg.Limits.Messages, 30), pairs: map[peer.ID]*rate.Limiter{},
	}
	c.ctx, c.hangUp = context.WithCancel(h.ctx)
	socket.SetReadLimit(signaling.MaxMessage)
	deadline := time.AfterFunc(h.cfg.Limits.Hello, c.hangUp)

	// Admission needs a deep stack, which this goroutine would keep for hours.
	admitted := make(chan error)
	go func() { admitted <- c.admit() }()
	err := <-admitted
	deadline.Stop()
	h.noteAdmission(err)
	for err == nil {
		c.heard()
		err = c.next()
	}

	h.mu.Lock()
	if h.clients[c.seat] == c.client {
		if errors.Is(err, errBye) {
			h.directory.Leave(c.seat)
		} else {
			h.directory.Lose(c.seat, unixNow())
		}
		delete(h.clients, c.seat)
	}
	h.mu.Unlock()
	refusal := &signaling.Refusal{}
	switch {
	case errors.Is(err, errAnswered):
		deadline.Reset(h.cfg.Limits.Hello)
	case errors.As(err, &refusal):
		// Not the reason, which may quote the client.
		h.cfg.Logger.Info("refused", "code", refusal.Code, "address", address)
		c.send(&signaling.Message{Refusal: refusal})
		deadline.Reset(time.Second)
	default:
		c.hangUp()
	}
	c.writer.Wait()
	deadline.Stop()
	c.hangUp()
	c.stopPinging()
	_ = socket.CloseNow() // it may be closed already
	if c.slow {
		refusal.Code = "slow-reader"
	}
	c.tidy(errors.Is(err, errBye) || c.isRemoved || c.ticket.Claims == nil)
	h.closed(refusal.Code)
}

// next handles one message.
func (c *connection) next() error {
	m, size, err := c.read()
	switch {
	case err != nil:
		return err
	case !c.messages.AllowN(time.Now(), 1+size/1024):
		return signaling.Refuse(signaling.TooFast, "the connection sent too many messages")
	case m.Bye:
		return errBye
	case m.Register != nil:
		return c.register(m.Register)
	case m.Relay != nil:
		return c.relay(m)
	case m.Order != nil:
		return c.obey(m.Order)
	case m.Notice != nil:
		return c.restore(m.Notice)
	}
	c.h.mu.Lock()
	defer c.h.mu.Unlock()
	return badRequest(c.h.directory.Handle(c.seat, m, unixNow()))
}

func badRequest(err error) error {
	if err != nil {
		return signaling.Refuse(signaling.BadRequest, err.Error())
	}
	return nil
}

// unavailable logs a fault of the service's own, and tells the peer to come back.
func (c *connection) unavailable(doing string, err error) error {
	if c.ctx.Err() == nil {
		c.h.cfg.Logger.Warn(doing+" failed", "error", err)
	}
	return signaling.Refuse(signaling.Unavailable, "the service is busy or disturbed; try again")
}

// register publishes before it lists. So of two peers who enter a zone at once,
// through any instances, at least one sees the other.
func (c *connection) register(reg *signaling.Register) error {
	h, store, z := c.h, c.h.cfg.Backend, reg.Zone
	h.mu.Lock()
	change, err := h.directory.Propose(c.seat, reg, unixNow())
	h.mu.Unlock()
	if err != nil {
		return badRequest(err)
	}
	ctx, cancel := context.WithTimeout(c.ctx, backendLimit)
	defer cancel()
	var elsewhere *directory.Snapshot
	if err = c.publish(ctx, change); err == nil && reg.WantsListing() {
		elsewhere, err = store.List(ctx, c.seat.Key, z)
	}
	if err == nil {
		elsewhere, err = c.clearZone(ctx, reg, elsewhere)
	}
	if err != nil {
		return c.unavailable("registering", err)
	}
	h.mu.Lock()
	fits := h.directory.Register(c.seat, reg, change, elsewhere, unixNow())
	h.mu.Unlock()
	if !fits {
		if err := c.publish(ctx, signaling.Change{Zone: z, Peer: c.seat.Peer, Standing: signaling.Absent}); err != nil {
			return c.unavailable("registering", err)
		}
	} else if reg.WantsListing() && c.zones[z] == nil {
		c.zones[z] = store.Watch(c.seat.Key, z)
	}
	return nil
}

func (c *connection) publish(ctx context.Context, change signaling.Change) error {
	stop, published := c.zones[change.Zone]
	if change.Standing == signaling.Absent && !published {
		return nil
	}
	if stop != nil && change.Standing != signaling.Member {
		stop()
		stop = nil
	}
	c.zones[change.Zone] = stop
	err := c.h.cfg.Backend.Publish(ctx, c.seat, change)
	if err == nil && change.Standing == signaling.Absent {
		delete(c.zones, change.Zone)
	}
	return err
}

func (c *connection) relay(m *signaling.Message) error {
	h, r := c.h, m.Relay
	if err := r.CheckBody(); err != nil {
		return badRequest(err)
	}
	if r.Ticket != nil {
		r.Ticket = &c.ticket // whatever was there, so that it can't carry anything
	}
	allowed := c.pair(r.To).Allow()
	var delivered bool
	var err error
	h.mu.Lock()
	if !allowed {
		h.stats.Throttled++
	} else if delivered, err = h.directory.Relay(c.seat, m); err == nil {
		h.stats.Relayed++
	}
	h.mu.Unlock()
	if allowed && !delivered && err == nil {
		ctx, cancel := context.WithTimeout(c.ctx, backendLimit)
		defer cancel()
		h.cfg.Backend.Forward(ctx, c.seat, r)
	}
	return badRequest(err)
}

func (c *connection) pair(to peer.ID) *rate.Limiter {
	if c.pairs[to] == nil {
		if len(c.pairs) >= 64 {
			maps.DeleteFunc(c.pairs, func(_ peer.ID, l *rate.Limiter) bool { return rested(l) })
		}
		if len(c.pairs) >= maxPairs {
			return &rate.Limiter{} // it allows nothing
		}
		c.pairs[to] = newLimiter(c.h.cfg.Limits.PairMessages, 80)
	}
	return c.pairs[to]
}

// tidy takes the connection out of the backend. An instance that is shutting
// down doesn't: its peers are about to be back, and its lease will see to the rest.
func (c *connection) tidy(forGood bool) {
	if c.seat.Conn == 0 {
		return
	}
	if c.stopWatching != nil {
		c.stopWatching()
	}
	ctx, cancel := context.WithTimeout(c.h.ctx, tidyLimit)
	defer cancel()
	for z, stop := range c.zones {
		c.zones[z] = nil
		if stop != nil {
			stop()
		}
	}
	for ctx.Err() == nil && c.withdraw(ctx, forGood) != nil {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
}

func (c *connection) withdraw(ctx context.Context, forGood bool) error {
	for z := range c.zones {
		if err := c.publish(ctx, signaling.Change{Zone: z, Peer: c.seat.Peer, Standing: signaling.Absent}); err != nil {
			return err
		}
	}
	return c.h.updatePlace(ctx, c.seat, func(r *directory.Room, _ string) bool { return r.Release(c.seat, unixNow(), forGood) })
}
