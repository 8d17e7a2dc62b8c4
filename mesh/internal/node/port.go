package node

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/links"
	"github.com/zonemesh/zonemesh/mesh/internal/node/replicate"
	"github.com/zonemesh/zonemesh/mesh/internal/node/stream"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// port is the node as its parts see it. It implements the Port of each, and is
// the whole of the wiring between them.
type port Node

// Towards the signaler.

func (p *port) AskTime(sent time.Duration) {
	(*Node)(p).signal(&signaling.Message{Time: &signaling.Time{Sent: sent.Microseconds()}})
}
func (p *port) Register(r *signaling.Register) { (*Node)(p).signal(&signaling.Message{Register: r}) }
func (p *port) Relay(r *signaling.Relay) {
	p.afterLinks(func() { (*Node)(p).signal(&signaling.Message{Relay: r}) })
}
func (p *port) CanRelay() bool { return p.up }
func (p *port) Reconnect()     { p.driver.Reconnect() }

func (p *port) Caching(z zone.Index, cached bool, since time.Duration) {
	switch {
	case slices.Contains(p.registered, z): // it is waiting for a place there
	case cached:
		p.roster.Set(z, signaling.Holder, since)
	default:
		p.roster.Set(z, signaling.Absent, 0)
	}
}

// Towards the links.

func (p *port) Send(to peer.ID, m wire.Message) { p.links.Send(to, wire.Append(nil, m)) }
func (p *port) Backlog(to peer.ID) int          { return p.links.Backlog(to) }
func (p *port) Ping(to peer.ID)                 { p.stream.Ping(to) }
func (p *port) Direct(id peer.ID) bool          { return p.links.Direct(id) }
func (p *port) Introduced(id, by peer.ID)       { p.links.Introduced(id, by) }
func (p *port) Evict(id peer.ID)                { p.links.Close(id, links.Silent) }

func (p *port) SendDatagram(to peer.ID, datagram []byte, payload stats.Traffic, rtt time.Duration) bool {
	return p.links.SendDatagram(to, datagram, payload, rtt)
}

func (p *port) Forward(to peer.ID, datagram []byte) {
	p.links.SendDatagram(to, datagram, stats.Traffic{Carried: uint64(len(datagram))}, p.stream.RoundTrip(to))
}

func (p *port) Broadcast(z zone.Index, m wire.Message) {
	encoded := wire.Append(nil, m)
	for _, member := range p.members.Others() {
		if member.In(z) != nil {
			p.links.Send(member.ID, encoded)
		}
	}
}

// From the links.

func (p *port) Opened(info peer.Info) {
	p.stream.Add(info.ID)
	p.members.Add(info)
	p.dirty = true
}

func (p *port) Closed(id peer.ID, cause links.Cause) {
	p.afterLinks(func() { p.carrier.Unlinked(id) })
	p.hearsay.Unlinked(id)
	p.stream.Remove(id)
	p.members.Remove(id)
	p.replicate.Unlinked(id)
	p.listener.Unlinked(id, cause)
	p.dirty = true
}

func (p *port) Failed(id peer.ID, stage links.Stage, err error) {
	p.Suspecting(id)
	p.listener.LinkFailed(id, stage, err)
	p.dirty = true
}

// To and from the store.

func (p *port) Refresh(z zone.Index)                           { p.saves.Refresh(z) }
func (p *port) Awaited(z zone.Index) bool                      { return p.saves.Awaited(z) }
func (p *port) Changed(z zone.Index, r *entity.Record)         { p.saves.Changed(z, r) }
func (p *port) Restore(z zone.Index, records []*entity.Record) { p.replicate.Restore(z, records) }

// Between the rest.

func (p *port) Drop(r stats.Reason)       { p.drops.Add(r, 1) }
func (p *port) Host(z zone.Index) peer.ID { return p.members.Host(z) }
func (p *port) Synced(z zone.Index) bool  { return p.replicate.Synced(z) }
func (p *port) Listed(z zone.Index) bool  { return p.roster.Listing(z).Current }
func (p *port) Demoted()                  { p.replicate.Demoted() }
func (p *port) Ended(o replicate.Outcome) { p.listener.Ended(o) }

func (p *port) Isolated() { p.clock.Doubt(p.now.Local) }

func (p *port) Suspected(id peer.ID) bool        { return p.members.Get(id).Suspected }
func (p *port) Silence(id peer.ID) time.Duration { return p.members.Silence(id) }
func (p *port) Neighbour(id peer.ID) bool        { return p.Direct(id) && !p.Suspected(id) }

func (p *port) Neighbours() []peer.ID {
	p.neighbours = p.neighbours[:0]
	for _, m := range p.members.Others() {
		if p.Neighbour(m.ID) {
			p.neighbours = append(p.neighbours, m.ID)
		}
	}
	return p.neighbours
}

func (p *port) Sees(id peer.ID, z zone.Index) bool { return p.members.Get(id).In(z) != nil }

func (p *port) Suspecting(id peer.ID) {
	if p.cfg.Tracer != nil {
		p.cfg.Tracer.Suspected(id)
	}
}

func (p *port) Info(id peer.ID) peer.Info {
	if m := p.members.Get(id); m != nil {
		return m.Info
	}
	if id == p.id {
		return p.members.Self().Info
	}
	return peer.Info{}
}

func (p *port) Digest(with peer.ID, salt uint16) uint16 {
	return p.replicate.Digest(&p.members.Get(with).Presence, salt)
}

func (p *port) Compare(with peer.ID, salt, digest uint16) {
	if p.replicate.Compare(with, &p.members.Get(with).Presence, salt, digest) {
		p.Send(with, &p.members.Self().Presence)
		p.Send(with, &wire.Recheck{})
	}
}

func (p *port) Exists(key stream.Key) bool {
	replica := p.replicate.Replica(key.Zone)
	return replica != nil && replica.Tagged(key.Tag) != ""
}

func (p *port) Position(z zone.Index, tag uint16) (motion.Vec, bool) {
	s, moved := p.stream.Latest(stream.Key{Zone: z, Tag: tag})
	return s.Pos.Scale(p.cfg.World.UnitsPerMetre()), moved
}

func (p *port) Contact(z zone.Index, id peer.ID) replicate.Contact {
	listing := p.roster.Listing(z)
	return p.contact(z, id, slices.Contains(listing.Members, id), listing.Holders)
}

func (p *port) contact(z zone.Index, id peer.ID, listed bool, holders []signaling.Cache) replicate.Contact {
	c := replicate.Contact{Peer: id, Listed: listed}
	if m := p.members.Get(id); m != nil {
		c.Linked, c.Member, c.Responsive = m.Introduced, m.In(z) != nil, !m.Suspected
	} else {
		c.Responsive = p.links.Reachable(id)
	}
	for _, h := range holders {
		if h.Peer == id {
			c.Holder, c.Since = true, h.Since
		}
	}
	return c
}

func (p *port) Contacts(z zone.Index) []replicate.Contact {
	listing := p.roster.Listing(z)
	p.contacts = p.contacts[:0]
	for _, m := range p.members.Others() {
		if m.In(z) != nil {
			// Whether a member is also listed makes no difference to a merge.
			p.contacts = append(p.contacts, p.contact(z, m.ID, true, nil))
		}
	}
	add := func(id peer.ID, listed bool) {
		if c := p.contact(z, id, listed, listing.Holders); !c.Member {
			p.contacts = append(p.contacts, c)
		}
	}
	for _, id := range listing.Members {
		add(id, true)
	}
	for _, h := range listing.Holders {
		add(h.Peer, false)
	}
	return p.contacts
}

// afterLinks calls f at once, unless the links are in the middle of a step.
func (p *port) afterLinks(f func()) {
	if p.inLinks {
		p.postponed = append(p.postponed, f)
	} else {
		f()
	}
}
