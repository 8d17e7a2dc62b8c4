package directory

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// retryFull is how long a node waits before asking for a place in a full zone again.
const retryFull = 3 * time.Second

// entry is the node's registration in one zone.
type entry struct {
	state.Listing
	zone zone.Index
	// want is what to register, and sent whether this connection has been told.
	want    signaling.Register
	sent    bool
	retryAt time.Duration
}

func (e *entry) isMember() bool { return e.want.Standing == signaling.Member }

func (d *Directory) subscribe(z zone.Index) {
	if d.st.IsPrivate(z) {
		d.st.Listings[z] = &state.Listing{Current: true, Live: true} // nobody else can be there
		return
	}
	d.register(z, signaling.Member, 0)
}

// register replaces the node's entry in a zone; since is a holder's.
func (d *Directory) register(z zone.Index, standing signaling.Standing, since time.Duration) {
	e := &entry{zone: z, want: signaling.Register{Zone: uint16(z), Standing: standing, Since: since.Milliseconds()}}
	if e.isMember() {
		e.want.Capacity = d.st.World.Zone(z).Capacity
	}
	d.entries.Set(z, e)
	d.st.Listings[z] = &e.Listing
	d.st.ReviewNow()
}

// registerCache is register, except in a zone where the node is waiting for a place.
func (d *Directory) registerCache(z zone.Index, standing signaling.Standing, since time.Duration) {
	if e := d.entries.Get(z); e == nil || !e.isMember() {
		d.register(z, standing, since)
	}
}

// relist asks for every listing afresh.
func (d *Directory) relist() {
	for _, e := range d.entries.Values() {
		if e.isMember() {
			e.Current = false
			e.Live = false
			e.sent = false
		}
	}
}

// subscription returns the entry that news of a zone is for, or nil.
func (d *Directory) subscription(z uint16) *entry {
	if e := d.entries.Get(zone.Index(z)); e != nil && e.want.WantsListing() && e.sent {
		return e
	}
	return nil
}

// listed takes the answer to a registration.
func (d *Directory) listed(l *signaling.Listing) {
	e := d.subscription(l.Zone)
	if e == nil || e.want.Ask != l.Ask {
		return
	}
	if l.Full {
		d.turnedAway(e)
		return
	}
	// Whoever an earlier listing may have lacked still gets the time to be back.
	earlier := e.CompleteAt
	e.Listing = state.Listing{Current: true, Live: true, CompleteAt: d.st.Now.Local}
	if !l.Complete {
		e.CompleteAt += signaling.ReturnTime
	}
	e.CompleteAt = max(e.CompleteAt, earlier)
	for _, p := range l.Members {
		d.apply(e, signaling.Change{Peer: p, Standing: signaling.Member})
	}
	for _, h := range slices.Backward(l.Holders) {
		d.apply(e, signaling.Change{Peer: h.Peer, Standing: signaling.Holder, Since: h.Since})
	}
}

// turnedAway has the node ask again later. The directory never evicts, so a node
// that is in the zone already stays meanwhile.
func (d *Directory) turnedAway(e *entry) {
	e.sent = false
	e.retryAt = d.st.Now.Local + retryFull
	isIn := e.Current || len(e.Members) > 0
	if !isIn && !e.Full {
		d.st.Post(state.ZoneFull{Zone: e.zone})
	}
	e.Full = !isIn
}

// changed takes an update to a listing.
func (d *Directory) changed(c *signaling.Change) {
	if e := d.subscription(c.Zone); e != nil {
		d.apply(e, *c)
	}
}

// forget strikes out a peer that has said that it is leaving the room, or has been removed.
func (d *Directory) forget(p peer.ID) {
	for _, e := range d.entries.Values() {
		d.apply(e, signaling.Change{Peer: p, Standing: signaling.Absent})
	}
}

func (d *Directory) apply(e *entry, c signaling.Change) {
	if c.Peer == d.st.Self.ID || c.Peer.IsZero() {
		return
	}
	e.Members, e.Holders = c.Apply(e.Members, e.Holders)
	e.Members = e.Members[:min(len(e.Members), signaling.MaxMembers)]
	e.Holders = e.Holders[:min(len(e.Holders), signaling.MaxHolders)]
}

// Review sends what the signaler hasn't been told.
func (d *Directory) Review() {
	// Departures first, so that the signaler's count never passes a limit.
	for _, standing := range [...]signaling.Standing{signaling.Absent, signaling.Holder, signaling.Member} {
		for _, e := range d.entries.Values() {
			if e.want.Standing == standing {
				d.reviewEntry(e)
			}
		}
	}
}

func (d *Directory) reviewEntry(e *entry) {
	if d.st.Signaler.Connected && !e.sent && d.st.Reached(e.retryAt, "directory: retry a full zone") {
		e.sent = true
		if e.want.WantsListing() {
			d.asks++
			e.want.Ask = d.asks
		}
		d.st.Post(state.Signal{Message: &signaling.Message{Register: new(e.want)}})
	}
	if e.want.Standing == signaling.Absent && !e.want.Observe {
		d.entries.Delete(e.zone)
		delete(d.st.Listings, e.zone)
	}
}
