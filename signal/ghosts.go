package signal

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// A player who comes back after a crash is a new peer. The old one, its ghost, may still
// hold the last place in the room or in a zone. If its machine lost power, its socket even
// looks open. So before a player is turned away for want of space, their other connections
// are pinged, and those that don't answer are ended. A second window answers, and plays on.

const (
	// ghostWait is how long a player waits for a ghost to be found out.
	ghostWait = directory.ProbeLimit + time.Second
	ghostPoll = 200 * time.Millisecond
)

// siblings are the other connections of a peer's player.
type siblings struct {
	connected map[peer.ID]directory.Place
	// instance is this one's name, to tell which are here.
	instance string
	// mayBeMore says that the room has places that it only counts.
	mayBeMore bool
}

// enterNamedRoom takes a place, if need be from the player's ghost.
func (a *application) enterNamedRoom(room string) error {
	if err := a.askOperator(room); err != nil {
		return err
	}
	err := a.takePlace(room)
	if !a.mayBeHaunted(err) {
		return err
	}
	a.probeSiblings()
	a.pollUntil(func() bool {
		err = a.takePlace(room)
		return !a.mayBeHaunted(err)
	})
	if a.applicant.HasReclaimed && isRefusal(err, signaling.RoomFull) {
		return a.takePlace(room)
	}
	return err
}

// mayBeHaunted reports whether a refusal is for want of a place that the same player may be holding.
func (a *application) mayBeHaunted(err error) bool {
	if !isRefusal(err, signaling.RoomFull) {
		return false
	}
	if a.siblings.mayBeMore {
		// If this fails, the room is simply full.
		freed, connected, _ := a.h.lobbies.Reclaim(a.ctx, a.seat.Key, a.applicant.Player)
		a.applicant.HasReclaimed = freed
		if len(connected) > 0 {
			maps.Copy(connected, a.siblings.connected)
			a.siblings.connected = connected
		}
	}
	return a.applicant.HasReclaimed || len(a.siblings.connected) > 0
}

// clearZone gives a ghost the time to be found out, if it may be keeping the peer out of a
// zone. It takes and returns the zone's entries elsewhere. A connection waits only once.
func (c *connection) clearZone(ctx context.Context, reg *signaling.Register, elsewhere *directory.Snapshot) (_ *directory.Snapshot, err error) {
	if !c.isKeptOutBySibling(reg, elsewhere) {
		return elsewhere, nil
	}
	c.probeSiblings()
	c.pollUntil(func() bool {
		elsewhere, err = c.h.cfg.Backend.List(ctx, c.seat.Key, reg.Zone)
		return err != nil || !c.isKeptOutBySibling(reg, elsewhere)
	})
	c.siblings = siblings{}
	return elsewhere, err
}

func (c *connection) isKeptOutBySibling(reg *signaling.Register, elsewhere *directory.Snapshot) bool {
	if len(c.siblings.connected) == 0 {
		return false
	}
	c.h.mu.Lock()
	defer c.h.mu.Unlock()
	return slices.ContainsFunc(c.h.directory.InTheWay(c.seat, reg, elsewhere), func(id peer.ID) bool {
		_, isSibling := c.siblings.connected[id]
		return isSibling
	})
}

// pollUntil gives up after ghostWait.
func (c *connection) pollUntil(isDone func() bool) {
	ctx, cancel := context.WithTimeout(c.ctx, ghostWait)
	defer cancel()
	for {
		select {
		case <-time.After(ghostPoll):
			if isDone() {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

func (c *connection) probeSiblings() {
	for id, place := range c.siblings.connected {
		seat := directory.Seat{Key: c.seat.Key, Peer: id, Conn: place.Conn}
		if place.Instance == c.siblings.instance {
			c.h.probe(seat)
		} else {
			c.h.lobbies.Probe(place.Instance, seat)
		}
	}
}

// probe ends a connection, in the background, unless it answers a ping.
func (h *Handler) probe(seat directory.Seat) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c := h.clients[seat]
	if c == nil {
		return
	}
	h.inBackground(func() {
		ctx, cancel := context.WithTimeout(c.ctx, directory.ProbeLimit)
		defer cancel()
		if c.conn.Ping(ctx) != nil {
			c.hangUp()
		}
	})
}
