package wire

import (
	"math"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// Presence says where its sender is. It goes out when a link opens and when it
// changes.
//
//	u16 Occupied, count, count x (u16 Zone, uvarint Seniority),
//	and for each zone: flags (Firm, Hosting, Delayed), with Root in bits 3 and 4, and Strained in bit 5
//
// The flags end where the rest would repeat the last, or all be zero.
type Presence struct {
	// Occupied is the zone of the sender's avatar, or zone.None for a spectator.
	Occupied zone.Index
	// Zones is in rising order.
	Zones []Membership
}

// Membership is a peer's place in one zone.
type Membership struct {
	Zone zone.Index
	// Seniority is zero unless the peer is ready to host the zone.
	Seniority uint64
	Standing
}

// Standing is how a peer stands in one zone. One without [KnowsStanding] says nothing of it.
type Standing struct {
	// Firm says that it has a majority of the zone, and Hosting that it ranks itself first.
	Firm, Hosting bool
	// Delayed says that its takeover is waiting for an answer, so inputs are too.
	Delayed bool
	Root    stamps.Root
	// Strained says that its line has been too thin to host on.
	Strained bool
}

func rootOf(kept, rooted bool) stamps.Root {
	switch {
	case rooted:
		return stamps.Rooted
	case kept:
		return stamps.Kept
	}
	return stamps.Unrooted
}

// In returns the membership of a zone, or nil. Every review calls it for each peer
// and zone, and a peer is in few, so a scan beats a search.
func (m *Presence) In(z zone.Index) *Membership {
	for i := range m.Zones {
		if m.Zones[i].Zone == z {
			return &m.Zones[i]
		}
	}
	return nil
}

func (*Presence) kind() kind { return kindPresence }

func (m *Presence) write(w *writer) {
	w.zone(m.Occupied)
	w.count(len(m.Zones))
	for _, z := range m.Zones {
		w.zone(z.Zone)
		w.uvarint(z.Seniority)
	}
	for _, z := range m.Zones[:m.countFlagged()] {
		w.flags(z.Firm, z.Hosting, z.Delayed, z.Root == stamps.Kept, z.Root == stamps.Rooted, z.Strained)
	}
}

// countFlagged returns how many zones need their flags written.
func (m *Presence) countFlagged() (count int) {
	var last Standing
	for i, z := range m.Zones {
		if z.Standing != last {
			count, last = i+1, z.Standing
		}
	}
	return count
}

func (m *Presence) read(r *reader) {
	m.Occupied = r.zone()
	r.each(signaling.MaxZones, func() {
		z := Membership{Zone: r.zone(), Seniority: r.uvarint(math.MaxUint64)}
		if n := len(m.Zones); n > 0 && z.Zone <= m.Zones[n-1].Zone {
			r.fail(ErrMalformed)
		}
		m.Zones = append(m.Zones, z)
	})
	if m.Occupied != zone.None && m.In(m.Occupied) == nil {
		r.fail(ErrMalformed)
	}
	var last Standing
	for i := range m.Zones {
		if len(r.rest) > 0 {
			var kept, rooted bool
			r.flags(&last.Firm, &last.Hosting, &last.Delayed, &kept, &rooted, &last.Strained)
			last.Root = rootOf(kept, rooted)
		}
		m.Zones[i].Standing = last
	}
}

// Profile is how its sender wants to be shown. It precedes the first Presence.
//
//	text Name, bytes Data, and unless it is zero, uvarint Capabilities
type Profile struct {
	Name, Data   string
	Capabilities Capabilities
}

// Capabilities is a set of things that a peer understands, and one of the first
// release didn't. A bit keeps its meaning for good, and unknown bits are ignored.
type Capabilities uint64

// The capabilities.
const (
	// KnowsStanding covers a presence's standing, Dissent, the shun frame, and
	// the messages of a failover.
	KnowsStanding Capabilities = 1 << iota
	// DigestsContent is digests that cover a record's content as well as its stamp.
	DigestsContent
	// TakesPatches covers Commits, Fetch, shared receipts, and a download that takes its time.
	TakesPatches
	// SharesUpload covers the poll and tally frames, entities at paces beyond
	// 800 ms, and the Strained flag.
	SharesUpload
	// Relaxes is [sampling.Relaxed], which a peer offers unless its game has a policy of its own.
	Relaxes
	// HoldsNotices covers NoticeDigest and Notice.
	HoldsNotices
	// TakesReplies covers a result that has a handler's reply.
	TakesReplies
	// Rides covers the rider frame, and Places.
	Rides
	// Predicts says that its game has given it a [motion.Physics].
	Predicts

	// Supported is those of this release.
	Supported = KnowsStanding | DigestsContent | TakesPatches | SharesUpload | Relaxes | HoldsNotices | TakesReplies | Rides | Predicts
)

// Has reports whether the set includes all of another.
func (c Capabilities) Has(all Capabilities) bool { return c&all == all }

func (*Profile) kind() kind { return kindProfile }

func (m *Profile) write(w *writer) {
	w.bytes(m.Name)
	w.bytes(m.Data)
	if m.Capabilities != 0 {
		w.uvarint(uint64(m.Capabilities))
	}
}

func (m *Profile) read(r *reader) {
	m.Name, m.Data = r.text(peer.MaxName), r.bytes(MaxProfile)
	if len(r.rest) > 0 {
		m.Capabilities = Capabilities(r.uvarint(math.MaxUint64))
	}
}

// Recheck asks for a Presence. It has no fields.
type Recheck struct{}

func (*Recheck) kind() kind    { return kindRecheck }
func (*Recheck) write(*writer) {}
func (*Recheck) read(*reader)  {}

// Bye is the last message on a link.
//
//	flags Leaving
type Bye struct {
	// Leaving says that the sender is leaving the room, not just the link.
	Leaving bool
}

func (*Bye) kind() kind        { return kindBye }
func (m *Bye) write(w *writer) { w.flags(m.Leaving) }
func (m *Bye) read(r *reader)  { r.flags(&m.Leaving) }

// Game is a message of the game's own.
//
//	name Topic, bytes Data
type Game struct{ Topic, Data string }

func (*Game) kind() kind { return kindGame }

func (m *Game) write(w *writer) {
	w.bytes(m.Topic)
	w.bytes(m.Data)
}

func (m *Game) read(r *reader) { m.Topic, m.Data = r.name(), r.bytes(MaxReliable) }
