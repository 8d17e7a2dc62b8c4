package signal

import (
	"context"
	"time"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
)

// Each order is a write, and a message to the whole room.
const (
	ordersPerSecond = 2
	ordersAtOnce    = 64
)

// obey answers an order. If the backend fails the connection ends, and the peer gives the order again on its next.
func (c *connection) obey(o *signaling.Order) error {
	if c.orders == nil {
		c.orders = newLimiter(ordersPerSecond, ordersAtOnce/ordersPerSecond)
	}
	outcome := &signaling.Outcome{Number: o.Number}
	if !c.orders.Allow() {
		outcome.Refusal = signaling.Refuse(signaling.TooFast, "the leader has given too many orders; wait a little")
		c.send(&signaling.Message{Outcome: outcome})
		return nil
	}
	ctx, cancel := context.WithTimeout(c.ctx, backendLimit)
	defer cancel()
	err := c.h.updateRoom(ctx, c.seat.Key, func(r *directory.Room, _ string) bool {
		outcome.Refusal = r.Obey(c.seat, o, unixNow())
		return outcome.Refusal == nil
	})
	if err != nil {
		return c.unavailable("carrying out an order", err)
	}
	c.send(&signaling.Message{Outcome: outcome})
	return nil
}

// restore takes back a notice that a peer has held. One that can't be verified may
// only be signed with a secret that has been retired, and is ignored.
func (c *connection) restore(signed *lobby.Signed) error {
	h := c.h
	notice, invalid := signed.Verify(h.issuer.Keys(), c.room)
	h.mu.Lock()
	isNews := invalid == nil && !h.directory.Knows(c.seat.Key, notice)
	h.mu.Unlock()
	if !isNews {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.ctx, backendLimit)
	defer cancel()
	err := h.updateRoom(ctx, c.seat.Key, func(r *directory.Room, _ string) bool {
		return r.First == c.room.Born && r.Post(notice, unixNow())
	})
	if err != nil {
		return c.unavailable("restoring a notice", err)
	}
	return nil
}

// announce tells a room's peers here what has changed. A nil status stands for the last.
func (h *Handler) announce(k directory.Key, status *directory.Status) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.followUp(k, h.directory.Announce(k, status, unixNow()))
}

// followUp is called with the mutex held.
func (h *Handler) followUp(k directory.Key, f directory.Followup) {
	if f.RecheckAt != 0 && f.RecheckAt != h.rechecks[k] {
		h.rechecks[k] = f.RecheckAt
		time.AfterFunc(f.RecheckAt-unixNow(), func() { h.recheck(k, f.RecheckAt) })
	}
	if f.Volunteer != nil {
		h.inBackground(func() { h.enlist(k, *f.Volunteer) })
	}
	if seat, isWatched := h.directory.WatchedLeader(k); isWatched && !h.pinged[seat] {
		h.pinged[seat] = true
		h.inBackground(func() { h.pingLeader(seat) })
	}
}

func (h *Handler) recheck(k directory.Key, at time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.rechecks[k] == at {
		delete(h.rechecks, k)
		h.followUp(k, h.directory.Announce(k, nil, unixNow()))
	}
}

func (h *Handler) enlist(k directory.Key, m directory.Member) {
	seat := directory.Seat{Key: k, Peer: m.Peer, Conn: m.Place.Conn}
	h.amend(seat, func(r *directory.Room) bool { return r.Volunteer(m, unixNow()) })
}

// amend changes what a room knows of a seat. If that fails it hangs up, and the
// peer's next admission puts things right.
func (h *Handler) amend(seat directory.Seat, change func(*directory.Room) bool) {
	ctx, cancel := context.WithTimeout(h.ctx, backendLimit)
	defer cancel()
	if h.updatePlace(ctx, seat, func(r *directory.Room, _ string) bool { return change(r) }) == nil {
		return
	}
	if c := h.clientAt(seat); c != nil {
		c.hangUp()
	}
}

func (h *Handler) clientAt(seat directory.Seat) *client {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.clients[seat]
}

// pingLeader is how a leader whose machine has lost power is replaced within seconds. One
// that is merely cut off keeps its connection, and leads again once it answers.
func (h *Handler) pingLeader(seat directory.Seat) {
	setAway := func(isAway bool) {
		h.amend(seat, func(r *directory.Room) bool { return r.SetAway(seat, isAway, unixNow()) })
	}
	if c := h.clientAt(seat); c != nil {
		isMarked := make(chan struct{})
		overdue := time.AfterFunc(directory.LeaderTimeout, func() {
			defer close(isMarked)
			setAway(true)
		})
		isAnswered := c.conn.Ping(c.ctx) == nil
		if wasOverdue := !overdue.Stop(); wasOverdue {
			<-isMarked
			if isAnswered {
				setAway(false)
			}
		}
	}
	time.AfterFunc(directory.LeaderPing, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.pinged, seat)
		h.followUp(seat.Key, directory.Followup{})
	})
}
