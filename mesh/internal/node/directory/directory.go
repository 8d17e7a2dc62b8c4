// Package directory is a node's side of the signaler: it holds the ticket, keeps
// the node's own entries registered, and mirrors the listings of its zones.
package directory

import (
	"cmp"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// renewRetry is the pause between tries for a new ticket.
const renewRetry = time.Minute

// Directory holds one node's entries.
type Directory struct {
	st      *state.State
	entries ordered.Map[zone.Index, *entry]
	asks    uint32        // numbers the registrations that want a listing
	renewAt time.Duration // room time
}

// New returns a directory with no entries and no connection.
func New(st *state.State) *Directory {
	return &Directory{st: st, entries: ordered.New[zone.Index, *entry](cmp.Compare)}
}

// Handle takes an event.
func (d *Directory) Handle(e state.Event) {
	switch e := e.(type) {
	case state.Welcomed:
		d.welcomed(e)
	case state.Disconnected:
		d.st.Signaler.Connected = false
		d.st.Signaler.Outage = e.Err
		for _, entry := range d.entries.Values() {
			entry.Live = false
		}
		d.st.ReviewNow()
	case state.Signaled:
		d.signaled(e.Message)
	case state.Subscribe:
		d.subscribe(e.Zone)
	case state.Unsubscribe:
		d.register(e.Zone, signaling.Absent, 0)
	case state.Cached:
		d.registerCache(e.Replica.Zone, signaling.Holder, e.Replica.CurrentAt)
	case state.Uncached:
		d.registerCache(e.Zone, signaling.Absent, 0)
	case state.Received:
		if bye, is := e.Message.(*wire.Bye); is && bye.Leaving {
			d.forget(e.From.ID)
		}
	case state.Expelled:
		d.forget(e.Peer)
	case state.Woke:
		d.relist()
	case state.Leave:
		d.st.Signaler.Admitted = false
		d.st.Post(state.Signal{Message: &signaling.Message{Bye: true}})
	}
}

func (d *Directory) welcomed(e state.Welcomed) {
	st := d.st
	st.Signaler = state.Signaler{
		Admitted:       true,
		HasReconnected: st.Signaler.Admitted,
		ConnectedAt:    st.Now.Local,
		Connected:      true,
		Capabilities:   e.Welcome.Capabilities,
		Ticket:         &e.Welcome.Ticket,
		Claims:         e.Claims,
		Keys:           e.Welcome.Keys,
	}
	info := e.Claims.Info()
	st.NotePlayer(info.Player)
	st.Self.Role = info.Role
	d.renewAt = st.Now.Room + ticket.Life/2
	// The signaler keeps nothing across connections, so everything is announced again.
	for _, entry := range d.entries.Values() {
		entry.sent = false
		entry.Live = false
	}
	d.observeKeepers()
	st.ReviewNow()
}

// observeKeepers asks who keeps the room, and says so if this node does.
func (d *Directory) observeKeepers() {
	st := d.st
	if !st.Signaler.Capabilities.Has(signaling.Observers) || !hasEntities(st.World) {
		d.register(signaling.KeepersZone, signaling.Absent, 0)
		d.entries.Get(signaling.KeepersZone).sent = true
		return
	}
	standing := signaling.Absent
	if st.IsKeeper() {
		standing = signaling.Holder
	}
	known := st.Keepers()
	d.register(signaling.KeepersZone, standing, 0)
	e := d.entries.Get(signaling.KeepersZone)
	e.want.Observe = true
	e.Holders = known
}

func hasEntities(w *world.World) bool {
	for z := range w.Zones() {
		if len(w.Placed(z)) > 0 || w.IsPlayerZone(z) {
			return true
		}
	}
	return false
}

func (d *Directory) signaled(m *signaling.Message) {
	switch {
	case m.Time != nil:
		d.st.Signaler.AnsweredAsOf = time.Duration(m.Time.Sent+1) * time.Microsecond // it was rounded down
		d.renewTicket()
	case m.Listing != nil:
		d.listed(m.Listing)
	case m.Change != nil:
		d.changed(m.Change)
	}
	d.st.ReviewNow()
}

// renewTicket reconnects once the ticket is half spent, since only a welcome
// brings a new one.
func (d *Directory) renewTicket() {
	if now := d.st.Now.Room; now > d.renewAt {
		d.renewAt = now + renewRetry
		d.st.Post(state.Reconnect{})
	}
}
