// Package directory is the signaler's state: who is in which room, and who is
// listed in which zone. It is pure and not safe for concurrent use; the
// signaler and the simulator both run it.
//
// The directory only suggests whom to dial. It never evicts a peer from a
// zone, ranks hosts, or sees an entity.
package directory

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Seat is one connection of one peer. A peer that reconnects gets a greater
// Conn, and whatever is then done in the name of its old seat has no effect.
type Seat struct {
	Key
	Peer peer.ID
	Conn uint64
}

// Directory is one signaler instance's view of the zones: the entries of its
// own connections, and those of other instances as it has been told of them.
type Directory struct {
	send      func(Seat, *signaling.Message)
	issuer    *ticket.Issuer
	rooms     map[Key]*room
	startedAt time.Duration
	absences  absences
}

type room struct {
	seats map[peer.ID]*occupant
	zones map[uint16]*list
	// foundedAt is when it was given its code, if that was here.
	foundedAt time.Duration
	announced announced
}

type occupant struct {
	Seat
	Attendee
	zones map[uint16]signaling.Standing
}

func (o *occupant) count(s signaling.Standing) (n int) {
	for _, standing := range o.zones {
		if standing == s {
			n++
		}
	}
	return n
}

// New returns an empty directory at a Unix time. It speaks through send, which
// must not call back into it. A seat that is sent a refusal has ended.
func New(now time.Duration, issuer *ticket.Issuer, send func(Seat, *signaling.Message)) *Directory {
	return &Directory{send: send, issuer: issuer, rooms: map[Key]*room{}, startedAt: now, absences: absences{byZone: map[zoneKey]absence{}}}
}

// Uptime returns how long the directory has run at a Unix time.
func (d *Directory) Uptime(now time.Duration) time.Duration { return now - d.startedAt }

// Founded notes that a room with a seat here has just been given a new code.
func (d *Directory) Founded(k Key, now time.Duration) { d.rooms[k].foundedAt = now }

// Join adds a seat that its Room has admitted. It reports false if the peer has
// a later one already. Send the welcome next, and then call Brief.
func (d *Directory) Join(s Seat, who Attendee, now time.Duration) bool {
	d.Supersede(s, now)
	r := d.rooms[s.Key]
	if r == nil {
		r = &room{seats: map[peer.ID]*occupant{}, zones: map[uint16]*list{}}
		d.rooms[s.Key] = r
	}
	if r.seats[s.Peer] != nil {
		return false
	}
	r.seats[s.Peer] = &occupant{Seat: s, Attendee: who, zones: map[uint16]signaling.Standing{}}
	return true
}

// Supersede ends an earlier seat of the same peer, and tells it why.
func (d *Directory) Supersede(by Seat, now time.Duration) {
	if old, ok := d.Find(by.Key, by.Peer); ok && old.Conn < by.Conn {
		d.send(old, &signaling.Message{Refusal: signaling.Refuse(signaling.Replaced, "the same peer has connected again")})
		d.Lose(old, now)
	}
}

// Find returns a peer's seat on this instance.
func (d *Directory) Find(k Key, id peer.ID) (Seat, bool) {
	if r := d.rooms[k]; r != nil && r.seats[id] != nil {
		return r.seats[id].Seat, true
	}
	return Seat{}, false
}

func (d *Directory) occupant(s Seat) (*room, *occupant) {
	if current, ok := d.Find(s.Key, s.Peer); ok && current == s {
		return d.rooms[s.Key], d.rooms[s.Key].seats[s.Peer]
	}
	return nil, nil
}

// Lose is Leave for a connection that ended without a goodbye.
func (d *Directory) Lose(s Seat, now time.Duration) {
	if _, o := d.occupant(s); o != nil {
		for z := range o.zones {
			d.absences.add(zoneKey{s.Key, o.Level, z}, s.Peer, now)
		}
	}
	d.Leave(s)
}

// Leave gives up a seat and its entries.
func (d *Directory) Leave(s Seat) {
	r, o := d.occupant(s)
	if o == nil {
		return
	}
	for _, z := range slices.Sorted(maps.Keys(o.zones)) {
		d.set(r, o, signaling.Change{Zone: z, Peer: s.Peer, Standing: signaling.Absent})
	}
	if keepers := r.zones[signaling.KeepersZone]; keepers != nil {
		keepers.observers = slices.DeleteFunc(keepers.observers, func(p peer.ID) bool { return p == s.Peer })
		r.dropIfEmpty(keepers)
	}
	delete(r.seats, s.Peer)
	if len(r.seats) == 0 {
		delete(d.rooms, s.Key)
	}
}

// Rooms returns how many rooms have a seat on this instance.
func (d *Directory) Rooms() int { return len(d.rooms) }

// Handle acts on a message from a seat at a Unix time, as far as this instance
// alone can. An error means that the sender has broken the protocol.
func (d *Directory) Handle(s Seat, m *signaling.Message, now time.Duration) error {
	switch {
	case m.Time != nil:
		d.send(s, &signaling.Message{Time: &signaling.Time{Sent: m.Time.Sent, Now: now.Microseconds()}})
		return nil
	case m.Register != nil:
		change, err := d.Propose(s, m.Register, now)
		if err == nil {
			d.Register(s, m.Register, change, nil, now)
		}
		return err
	case m.Relay != nil:
		_, err := d.Relay(s, m)
		return err
	}
	return errors.New("the signaler takes only time, register, relay, order and notice messages")
}

// Relay passes on a message from a seat, and reports whether its recipient is
// on this instance.
func (d *Directory) Relay(from Seat, m *signaling.Message) (delivered bool, err error) {
	if _, o := d.occupant(from); o == nil {
		return false, errors.New("the peer has lost its seat")
	}
	if m.Relay.From != from.Peer {
		return false, errors.New("a peer can relay only in its own name")
	}
	if err := m.Relay.Check(); err != nil {
		return false, err
	}
	return d.Deliver(from.Key, m), nil
}

// Deliver hands a relay to its recipient, and reports whether that is on this instance.
func (d *Directory) Deliver(k Key, m *signaling.Message) bool {
	to, here := d.Find(k, m.Relay.To)
	if here {
		d.send(to, m)
	}
	return here
}

// Propose checks a registration, and returns the change that it would make.
func (d *Directory) Propose(s Seat, reg *signaling.Register, now time.Duration) (signaling.Change, error) {
	change, limit := signaling.Change{Zone: reg.Zone, Peer: s.Peer, Standing: reg.Standing}, signaling.MaxZones
	if reg.Standing == signaling.Holder {
		change.Since, limit = min(reg.Since, now.Milliseconds()), signaling.MaxHeld
	}
	switch _, o := d.occupant(s); {
	case o == nil:
		return change, errors.New("the same peer has connected again")
	case o.zones[reg.Zone] != reg.Standing && o.count(reg.Standing) >= limit:
		return change, fmt.Errorf("a peer can be a %s of at most %d zones", reg.Standing, limit)
	}
	return change, reg.Check()
}

// Register makes a proposed change, and answers a member with the listing.
// Elsewhere is the zone on other instances, unless that is nil. It reports false
// if the zone is full.
func (d *Directory) Register(s Seat, reg *signaling.Register, change signaling.Change, elsewhere *Snapshot, now time.Duration) bool {
	r, o := d.occupant(s)
	if o == nil {
		return true
	}
	z := zoneKey{s.Key, o.Level, reg.Zone}
	d.absences.returned(z, s.Peer)
	if !reg.WantsListing() {
		d.set(r, o, change)
		return true
	}
	l := r.list(reg.Zone)
	if elsewhere != nil {
		l.sync(elsewhere, d.teller(r, l))
	}
	if reg.Observe && !slices.Contains(l.observers, s.Peer) {
		l.observers = append(l.observers, s.Peer)
	}
	listing := &signaling.Listing{Zone: reg.Zone, Ask: reg.Ask}
	listing.Complete = d.knowsAll(r, elsewhere, now) && !d.absences.hide(z, s.Peer, now)
	l.describe(listing, s.Peer)
	if o.findsFull(reg, listing.Members) {
		*listing = signaling.Listing{Zone: reg.Zone, Ask: reg.Ask, Full: true}
		change.Standing = signaling.Absent
	}
	d.set(r, o, change)
	d.send(s, &signaling.Message{Listing: listing})
	return !listing.Full
}

func (o *occupant) findsFull(reg *signaling.Register, others []peer.ID) bool {
	isEntering := reg.Standing == signaling.Member && o.zones[reg.Zone] != signaling.Member
	return isEntering && len(others) >= max(min(reg.Capacity, signaling.MaxMembers), 1)
}

// InTheWay returns the members of a zone, if a registration would find it full. Elsewhere is as for Register.
func (d *Directory) InTheWay(s Seat, reg *signaling.Register, elsewhere *Snapshot) (members []peer.ID) {
	r, o := d.occupant(s)
	if o == nil {
		return nil
	}
	var entries []Entry
	if l := r.zones[reg.Zone]; l != nil {
		entries = slices.Collect(maps.Values(l.local))
	}
	if elsewhere != nil {
		entries = append(entries, elsewhere.Entries...)
	}
	for _, e := range entries {
		if e.Standing == signaling.Member && e.Peer != s.Peer {
			members = append(members, e.Peer)
		}
	}
	if !o.findsFull(reg, members) {
		return nil
	}
	return members
}

// knowsAll reports whether any connection that a room has lately lost was lost here.
func (d *Directory) knowsAll(r *room, elsewhere *Snapshot, now time.Duration) bool {
	isNewRoom := now < r.foundedAt+signaling.ReturnTime
	return isNewRoom || elsewhere == nil && d.Uptime(now) >= signaling.ReturnTime
}

// Sync takes a zone's entries on other instances.
func (d *Directory) Sync(k Key, zone uint16, elsewhere *Snapshot) {
	if r := d.rooms[k]; r != nil && r.zones[zone] != nil {
		r.zones[zone].sync(elsewhere, d.teller(r, r.zones[zone]))
	}
}

func (r *room) list(zone uint16) *list {
	if r.zones[zone] == nil {
		r.zones[zone] = &list{zone: zone, local: map[peer.ID]Entry{}, shown: map[peer.ID]signaling.Change{}}
	}
	return r.zones[zone]
}

// teller returns a function that tells a zone's members here of a change.
func (d *Directory) teller(r *room, l *list) func(signaling.Change) {
	return func(c signaling.Change) {
		news := &signaling.Message{Change: &c}
		for _, p := range l.members {
			if p != c.Peer && l.local[p].Standing == signaling.Member {
				d.send(r.seats[p].Seat, news)
			}
		}
		for _, p := range l.observers {
			if p != c.Peer {
				d.send(r.seats[p].Seat, news)
			}
		}
	}
}

func (d *Directory) set(r *room, o *occupant, c signaling.Change) {
	l := r.list(c.Zone)
	if c.Standing == signaling.Absent {
		delete(o.zones, c.Zone)
		delete(l.local, o.Peer)
	} else {
		o.zones[c.Zone], l.local[o.Peer] = c.Standing, Entry{c, o.Conn}
	}
	l.refresh(o.Peer, d.teller(r, l))
	r.dropIfEmpty(l)
}

func (r *room) dropIfEmpty(l *list) {
	if len(l.local) == 0 && len(l.observers) == 0 {
		delete(r.zones, l.zone)
	}
}
