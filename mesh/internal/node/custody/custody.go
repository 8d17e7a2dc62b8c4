// Package custody is the store's side of the ledgers. It reads each zone's as the node
// syncs, and writes the deposits of the zone's host, who may be this node.
//
// Only the store that roots the room holds ledgers. A guest's own would have some zones
// as they were at one time, and others at another, and so some items twice.
package custody

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/backoff"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	// freshFor is how long a read serves for the next sync too.
	freshFor = time.Second
	// privateInterval is how often a player's own entity is read again, since another window may have changed it.
	privateInterval = 30 * time.Second
	// maxReading limits the reads that are with the store at once.
	maxReading = 16
)

var retry = backoff.Policy{First: 250 * time.Millisecond, Last: 8 * time.Second}

// Custody is what a node has asked of its store for the ledgers.
type Custody struct {
	st       *state.State
	reads    ordered.Map[zone.Index, *read]
	reading  map[zone.Index]bool
	writing  map[zone.Index]write
	deposits wire.Assemblers
	writeErr error
}

// read is one of the zones that the node is in or keeps.
type read struct {
	*state.Zone
	isNeeded, isAsked bool
	askedAt, retryAt  time.Duration
	failures          int
	err               error
}

// needAfresh calls for a new read. One that is under way won't do.
func (r *read) needAfresh() { r.isNeeded, r.isAsked = true, false }

// write is a deposit that is with the store.
type write struct {
	from    peer.ID
	deposit *wire.Copy
}

// New returns one that does nothing without a store.
func New(st *state.State) *Custody {
	return &Custody{
		st:       st,
		reads:    ordered.New[zone.Index, *read](cmp.Compare),
		reading:  map[zone.Index]bool{},
		writing:  map[zone.Index]write{},
		deposits: wire.Assemblers{},
	}
}

// Err returns why the store is failing, or nil.
func (c *Custody) Err() error {
	for _, r := range c.reads.Values() {
		if r.err != nil {
			return r.err
		}
	}
	return c.writeErr
}

// Handle takes an event.
func (c *Custody) Handle(e state.Event) {
	switch e := e.(type) {
	case state.SyncStarted:
		c.refresh(e.Zone)
	case state.ZoneKept:
		c.refresh(e.Zone)
	case state.Reload:
		c.refresh(e.Zone)
	case state.ZoneLeft:
		c.forget(e.Zone)
	case state.ZoneReleased:
		c.forget(e.Zone)
	case state.Woke:
		for _, r := range c.reads.Values() {
			c.reread(r) // local time may have stood still
		}
	case state.LedgerRead:
		c.wasRead(e)
	case state.LedgerWritten:
		c.wasWritten(e)
	case state.LedgerConfirmed:
		if e.Snapshot.Stored {
			c.writeErr = nil // some host has got through
		}
	case state.LinkClosed:
		delete(c.deposits, e.Peer.ID)
	case state.Received:
		if m, is := e.Message.(*wire.Copy); is && m.Deposit {
			c.receiveDeposit(e.From, m)
		}
	}
}

func (c *Custody) hasStoreFor(z zone.Index) bool {
	return c.st.IsPrivate(z) || c.st.StoreRootOf(z) == stamps.Rooted
}

func (c *Custody) place(z zone.Index) state.LedgerPlace {
	place := state.LedgerPlace{Zone: z, Room: c.st.Room(), IsPrivate: c.st.IsPrivate(z)}
	if place.IsPrivate {
		place.Room.Name, place.Room.Owner = signaling.NormalRoom(c.st.OwnEntity()), c.st.Self.Player
	}
	return place
}

func (c *Custody) forget(z *state.Zone) {
	if r := c.reads.Get(z.Index); r != nil && r.Zone == z {
		c.reads.Delete(z.Index)
	}
}

func (c *Custody) refresh(z *state.Zone) {
	if z.Replica.Ledger == nil || !c.hasStoreFor(z.Index) {
		return
	}
	r := c.reads.Get(z.Index)
	if r == nil || r.Zone != z {
		r = &read{Zone: z}
		c.reads.Set(z.Index, r)
	} else if c.st.Now.Local < r.askedAt+freshFor {
		return
	}
	c.reread(r)
}

// reread has a sync wait for the answer, unless the store is failing.
func (c *Custody) reread(r *read) {
	r.needAfresh()
	if r.err == nil {
		r.AwaitLedgerUntil = state.Never
	}
	c.st.ReviewNow()
}

// Review starts the reads that are due.
func (c *Custody) Review() {
	for _, r := range c.reads.Values() {
		if c.st.IsPrivate(r.Index) && !r.isNeeded && c.st.Reached(r.askedAt+privateInterval, "custody: read the player's own again") {
			r.needAfresh()
		}
		if c.st.Closing {
			r.isNeeded, r.AwaitLedgerUntil = false, 0
		}
		mayStart := r.isNeeded && !c.reading[r.Index] && len(c.reading) < maxReading
		if mayStart && c.st.Reached(r.retryAt, "custody: retry a read") {
			r.isAsked, r.askedAt = true, c.st.Now.Local
			c.reading[r.Index] = true
			c.st.Post(state.ReadLedger{LedgerPlace: c.place(r.Index)})
		}
	}
}

func (c *Custody) wasRead(e state.LedgerRead) {
	delete(c.reading, e.Zone)
	c.st.ReviewNow()
	r := c.reads.Get(e.Zone)
	if r == nil {
		return
	}
	if e.Err != nil {
		r.err = fmt.Errorf("loading the Confirmed entities of zone %q: %w", c.st.World.Zone(e.Zone).Name, e.Err)
		r.retryAt = c.st.Now.Local + retry.Wait(r.failures, 0.5)
		r.failures++
		r.AwaitLedgerUntil = 0
		return
	}
	r.err, r.failures = nil, 0
	if r.isAsked {
		r.isNeeded, r.AwaitLedgerUntil = false, 0
	}
	c.st.Post(state.LedgerFound{Zone: e.Zone, Snapshot: e.Snapshot})
}

// mayDeposit reports whether this node stores a zone's ledger for a peer.
func (c *Custody) mayDeposit(from peer.Info, z zone.Index) bool {
	if from.ID == c.st.Self.ID {
		return true
	}
	p := c.st.Peers.Get(from.ID)
	return c.st.IsKeeper() && c.st.MayStore(z, c.st.Self.Role) && p != nil && p.IsMember(z) && c.st.MayHost(z, from.Role)
}

func (c *Custody) receiveDeposit(from peer.Info, part *wire.Copy) {
	if !c.mayDeposit(from, part.Zone) {
		c.st.Drop(stats.NotShared)
		return
	}
	m, err := c.deposits.Add(from.ID, part)
	if err != nil {
		c.st.Drop(wire.Rejection(err))
	}
	if m == nil {
		return
	}
	_, isBusy := c.writing[m.Zone]
	switch {
	case !c.isSound(m):
		c.st.Drop(stats.Malformed)
	case isBusy:
		c.st.Send(from.ID, &wire.Deposited{Zone: m.Zone, Stamp: m.Head.Stamp, Outcome: wire.Failed, Reason: "another host is writing to it"})
	default:
		c.writing[m.Zone] = write{from: from.ID, deposit: m}
		c.st.Post(state.WriteLedger{LedgerPlace: c.place(m.Zone), Deposit: m})
	}
}

func (c *Custody) isSound(m *wire.Copy) bool {
	replica := c.st.Held(m.Zone)
	if replica == nil {
		replica = state.NewReplica(c.st.World, m.Zone)
	}
	ids := map[string]bool{}
	for _, r := range m.Records {
		ids[r.ID] = true
	}
	rises := m.Head.Stored && m.Head.Stamp.Counter > m.Since.Stamp.Counter
	return replica.Ledger != nil && rises && len(ids) == len(m.Records) && replica.FitLedger(m.Records)
}

func (c *Custody) wasWritten(e state.LedgerWritten) {
	w := c.writing[e.Zone]
	delete(c.writing, e.Zone)
	answer := &wire.Deposited{Zone: e.Zone, Stamp: w.deposit.Head.Stamp}
	c.writeErr = nil
	switch {
	case e.Err != nil:
		answer.Outcome, answer.Reason = wire.Failed, wire.Reason(e.Err.Error())
		if errors.Is(e.Err, entity.ErrReadOnly) {
			answer.Outcome = wire.ReadOnly
		}
		if answer.Outcome == wire.Failed || c.st.IsKeeper() || c.st.IsPrivate(e.Zone) {
			c.writeErr = fmt.Errorf("saving: %w", e.Err)
		}
	case e.Found != nil:
		answer.Outcome, answer.Found = wire.Conflict, e.Found.Version
		c.shareFound(w, e)
	default:
		answer.Outcome = wire.Stored
	}
	c.st.Send(w.from, answer)
	if answer.Outcome == wire.Stored {
		c.keepUp(w.deposit)
	}
}

// shareFound gives this node and the depositor what the store turned out to have.
func (c *Custody) shareFound(w write, e state.LedgerWritten) {
	c.st.Post(state.LedgerFound{Zone: e.Zone, Snapshot: e.Found})
	if w.from == c.st.Self.ID || e.Found.Compare(w.deposit.Since) <= 0 {
		return
	}
	for _, part := range wire.CopyOf(e.Zone, e.Found, w.deposit.Since).Parts(wire.BatchBytes) {
		c.st.Send(w.from, part)
	}
}

// keepUp brings this node's own copy up to what was just stored. The host who made the deposit may never hear of that.
func (c *Custody) keepUp(m *wire.Copy) {
	held := c.st.Held(m.Zone)
	if held == nil || held.LedgerVersion().Compare(m.Head.Version) >= 0 {
		return
	}
	if s := held.Ledger.Confirmed.Next(m.Head, m.Records); s.Sum == m.Head.Sum {
		c.st.Post(state.LedgerFound{Zone: m.Zone, Snapshot: s})
	} else if r := c.reads.Get(m.Zone); r != nil {
		r.needAfresh()
		c.st.ReviewNow()
	}
}
