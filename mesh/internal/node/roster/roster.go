// Package roster is a node's side of the directory: it keeps the node's own
// entries registered, and mirrors the listings of its zones.
package roster

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// retryFull is how long a peer waits before knocking at a full zone again.
const retryFull = 3 * time.Second

// Port is what a Roster needs of its node.
type Port interface {
	// Register sends a registration to the directory.
	Register(*signaling.Register)
}

// Listing is what the directory last said of a zone. It outlives an outage.
type Listing struct {
	// Current says that it was listed after this peer last entered or woke.
	Current bool
	// Full says that the directory has turned this peer away.
	Full    bool
	Members []peer.ID
	Holders []signaling.Cache
}

type entry struct {
	Listing
	zone zone.Index
	// want is what to register, and sent whether this connection has been told.
	want    signaling.Register
	sent    bool
	retryAt time.Duration
}

// Roster holds one node's entries.
type Roster struct {
	wire.Alarm
	port    Port
	world   *world.World
	self    peer.ID
	entries ordered.Map[zone.Index, *entry]
	up      bool
	asks    uint32
}

// New returns a roster with no entries and no connection.
func New(port Port, w *world.World, self peer.ID) *Roster {
	return &Roster{port: port, world: w, self: self, entries: ordered.New[zone.Index, *entry](cmp.Compare)}
}

// SetUp notes a new connection, or the loss of one. The directory keeps
// nothing across connections, so everything is announced again.
func (r *Roster) SetUp(up bool) {
	r.up = up
	for _, e := range r.entries.Values() {
		e.sent = false
	}
}

// Woke asks for every listing afresh.
func (r *Roster) Woke() {
	for _, e := range r.entries.Values() {
		if e.want.Standing == signaling.Member {
			e.Current, e.sent = false, false
		}
	}
}

// Set states this peer's standing in a zone; since is a holder's.
func (r *Roster) Set(z zone.Index, standing signaling.Standing, since time.Duration) {
	want := signaling.Register{Zone: uint16(z), Standing: standing, Since: since.Milliseconds()}
	if standing == signaling.Member {
		want.Capacity = r.world.Zone(z).Capacity
	}
	r.entries.Set(z, &entry{zone: z, want: want})
	r.WakeBy(0)
}

// Listing returns what is known of a zone, or the zero Listing.
func (r *Roster) Listing(z zone.Index) Listing {
	if e := r.entries.Get(z); e != nil {
		return e.Listing
	}
	return Listing{}
}

func (r *Roster) member(z uint16) *entry {
	if e := r.entries.Get(zone.Index(z)); e != nil && e.want.Standing == signaling.Member && e.sent {
		return e
	}
	return nil
}

// Listed takes the answer to a registration.
func (r *Roster) Listed(now time.Duration, l *signaling.Listing) {
	e := r.member(l.Zone)
	if e == nil || e.want.Ask != l.Ask {
		return
	}
	if l.Full {
		// The directory never evicts: whoever is in already stays, and keeps asking.
		e.Full, e.sent, e.retryAt = !e.Current && len(e.Members) == 0, false, now+retryFull
		return
	}
	e.Listing = Listing{Current: true}
	for _, p := range l.Members {
		r.apply(e, signaling.Change{Peer: p, Standing: signaling.Member})
	}
	for _, h := range slices.Backward(l.Holders) {
		r.apply(e, signaling.Change{Peer: h.Peer, Standing: signaling.Holder, Since: h.Since})
	}
}

// Changed takes an update to a listing.
func (r *Roster) Changed(c *signaling.Change) {
	if e := r.member(c.Zone); e != nil {
		r.apply(e, *c)
	}
}

// Forget strikes out a peer that is known to have left the room.
func (r *Roster) Forget(p peer.ID) {
	for _, e := range r.entries.Values() {
		r.apply(e, signaling.Change{Peer: p, Standing: signaling.Absent})
	}
}

func (r *Roster) apply(e *entry, c signaling.Change) {
	if c.Peer == r.self || c.Peer.IsZero() {
		return
	}
	e.Members, e.Holders = c.Apply(e.Members, e.Holders)
	e.Members = e.Members[:min(len(e.Members), signaling.MaxMembers)]
	e.Holders = e.Holders[:min(len(e.Holders), signaling.MaxHolders)]
}

// Review sends what the directory hasn't been told.
func (r *Roster) Review(now time.Duration) {
	// Departures first, so that the directory's count never passes a limit.
	for _, standing := range [...]signaling.Standing{signaling.Absent, signaling.Holder, signaling.Member} {
		for _, e := range r.entries.Values() {
			if e.want.Standing != standing {
				continue
			}
			if r.up && !e.sent && r.Reached(now, e.retryAt) {
				if e.sent = true; standing == signaling.Member {
					r.asks++
					e.want.Ask = r.asks
				}
				r.port.Register(new(e.want))
			}
			if standing == signaling.Absent {
				r.entries.Delete(e.zone)
			}
		}
	}
}
