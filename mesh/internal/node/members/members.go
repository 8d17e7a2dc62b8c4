// Package members knows who is on the other end of each link: where they are,
// whether they are alive, and so who hosts each zone.
package members

import (
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// Port is what Members needs of its node.
type Port interface {
	Send(to peer.ID, m wire.Message)
	Ping(to peer.ID)
	// Evict closes the link to a peer that has been silent for too long.
	Evict(peer.ID)
	// Suspecting notes that a peer has just come under suspicion.
	Suspecting(peer.ID)
	// Isolated says that this node has just stopped hearing from anyone.
	Isolated()
	// Synced reports whether this node holds a zone's state.
	Synced(zone.Index) bool
	// Demoted says that this node's seniority has restarted everywhere.
	Demoted()
	Drop(stats.Reason)
}

// Member is this node or a linked peer. Others may read it, but not keep it
// past the link.
type Member struct {
	peer.Info
	Profile string
	wire.Presence
	// Introduced says that a Presence has come.
	Introduced bool
	Suspected  bool

	// outdated keeps a peer that was suspected out of the ranking until it has
	// said again where it stands. Its first sign of life would otherwise
	// overtake the news that it has stood down.
	outdated bool
	heard    time.Duration
	probing  bool
	probed   time.Duration // since when it is being pinged urgently, if probing
	pinged   time.Duration
}

// Members is one node's view of itself and its linked peers.
type Members struct {
	wire.Alarm
	port  Port
	world *world.World
	now   *wire.Time

	self    Member
	others  ordered.Map[peer.ID, *Member]
	hosts   map[zone.Index]peer.ID
	changed bool // self.Presence has, since it was last sent

	willing   bool
	updated   time.Duration // when the game last called Update, if running
	running   bool
	isolated  bool
	seniority uint64 // the highest seen
}

// New returns the view of a node that is in no zone and has no link.
func New(port Port, w *world.World, now *wire.Time, self peer.Info) *Members {
	return &Members{
		port: port, world: w, now: now, willing: true,
		self:   Member{Info: self, Presence: wire.Presence{Occupied: zone.None}, Introduced: true},
		others: ordered.New[peer.ID, *Member](peer.ID.Compare),
		hosts:  map[zone.Index]peer.ID{},
	}
}

// Self returns this node.
func (ms *Members) Self() *Member { return &ms.self }

// Get returns a linked peer, or nil.
func (ms *Members) Get(id peer.ID) *Member { return ms.others.Get(id) }

// Others returns the linked peers in the order of their IDs.
func (ms *Members) Others() []*Member { return ms.others.Values() }

// Shares reports whether m and this node are members of a common zone.
func (ms *Members) Shares(m *Member) bool {
	return slices.ContainsFunc(ms.self.Zones, func(z wire.Membership) bool { return m.In(z.Zone) != nil })
}

// Admitted takes what the signaler's ticket says of this node.
func (ms *Members) Admitted(info peer.Info) { ms.self.Player, ms.self.Role = info.Player, info.Role }

// Add introduces this node on a link that has just opened.
func (ms *Members) Add(info peer.Info) {
	ms.others.Set(info.ID, &Member{Info: info, Presence: wire.Presence{Occupied: zone.None}, heard: ms.now.Local})
	ms.port.Send(info.ID, &wire.Profile{Name: ms.self.Name, Data: ms.self.Profile})
	ms.port.Send(info.ID, &ms.self.Presence)
}

// Remove forgets a peer whose link has closed.
func (ms *Members) Remove(id peer.ID) { ms.others.Delete(id) }

// SetProfile changes this node's profile.
func (ms *Members) SetProfile(data string) {
	if data != ms.self.Profile {
		ms.self.Profile = data
		ms.broadcast(&wire.Profile{Name: ms.self.Name, Data: data})
	}
}

// SetZones changes where this node is. The zones are in rising order.
func (ms *Members) SetZones(occupied zone.Index, zones []zone.Index) {
	same := func(m wire.Membership, z zone.Index) bool { return m.Zone == z }
	if occupied == ms.self.Occupied && slices.EqualFunc(ms.self.Zones, zones, same) {
		return
	}
	next := wire.Presence{Occupied: occupied, Zones: make([]wire.Membership, len(zones))}
	for i, z := range zones {
		if next.Zones[i].Zone = z; ms.self.In(z) != nil {
			next.Zones[i] = *ms.self.In(z)
		}
	}
	ms.self.Presence, ms.changed = next, true
}

// Receive takes a Presence, Profile or Recheck from a linked peer.
func (ms *Members) Receive(from peer.ID, message wire.Message) {
	m := ms.others.Get(from)
	switch message := message.(type) {
	case *wire.Profile:
		m.Name, m.Profile = message.Name, message.Data
	case *wire.Recheck:
		ms.port.Send(from, &ms.self.Presence)
	case *wire.Presence:
		horizon := uint64((ms.now.Room + 24*time.Hour).Milliseconds())
		for _, z := range message.Zones {
			switch {
			case ms.world.Zone(z.Zone).Name == "":
				ms.port.Drop(stats.Malformed)
				return
			case z.Seniority > horizon:
				ms.port.Drop(stats.FarFuture)
				return
			}
			ms.seniority = max(ms.seniority, z.Seniority)
		}
		m.Presence, m.Introduced, m.outdated = *message, true, false
	}
}

func (ms *Members) broadcast(m wire.Message) {
	for _, to := range ms.others.Values() {
		ms.port.Send(to.ID, m)
	}
}

// Review probes, suspects and evicts as is due, ranks the hosts afresh, and
// tells the others if this node's presence has changed.
func (ms *Members) Review() {
	ms.watchSilence()
	ms.probe()
	ms.stand()
	hosts := maps.Clone(ms.hosts)
	ms.elect()
	if !maps.Equal(hosts, ms.hosts) {
		ms.WakeBy(ms.now.Local)
	}
	if ms.changed {
		ms.changed = false
		ms.broadcast(&ms.self.Presence)
	}
}
