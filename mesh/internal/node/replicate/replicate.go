// Package replicate keeps the records of a node's zones in agreement with the
// other members', and runs inputs where the node is host.
//
// Everything rests on one rule: of two records the greater stamp wins. Any
// member may pass on any record at any time. The rest, rounds of merging before
// a host writes and receipts for what it wrote, is there so that in the
// ordinary run of things no two records compete.
package replicate

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// Port is what a Replicator needs of its node.
type Port interface {
	Send(to peer.ID, m wire.Message)
	// Broadcast sends to the linked members of a zone.
	Broadcast(zone.Index, wire.Message)
	// Backlog returns the bytes that wait to be sent to a peer.
	Backlog(peer.ID) int

	// Host returns who ranks first in a zone, or nobody.
	Host(zone.Index) peer.ID
	// Listed reports whether the directory has listed a zone since this node
	// entered it or woke.
	Listed(zone.Index) bool
	// Contacts returns the peers that may hold a zone's records. The slice is
	// valid until the next call.
	Contacts(zone.Index) []Contact
	// Contact describes any one peer in the same way.
	Contact(zone.Index, peer.ID) Contact
	// Info describes this node or a linked peer.
	Info(peer.ID) peer.Info
	// Position returns where an entity was last moved to, in the game's units.
	Position(z zone.Index, tag uint16) (motion.Vec, bool)

	// Caching says that a zone which this node has left is in its cache, as of
	// a room time, or that it no longer is.
	Caching(z zone.Index, cached bool, since time.Duration)
	// Refresh has a zone loaded from the node's store, if it has one, and Awaited
	// reports whether that is worth waiting for. Changed offers the store a record.
	Refresh(zone.Index)
	Awaited(zone.Index) bool
	Changed(zone.Index, *entity.Record)
	// Ended gives one of the game's inputs its one result.
	Ended(Outcome)
	Drop(stats.Reason)
}

// Contact is what the node knows of a peer with regard to one zone.
type Contact struct {
	Peer peer.ID
	// Linked says that a link is open and the peer has introduced itself, and
	// Member that by its own word it is in the zone.
	Linked, Member bool
	// Responsive says that a linked peer isn't suspected, or that an unlinked
	// one hasn't failed to link.
	Responsive bool
	// Listed and Holder are the directory's word, and Since dates the cache.
	Listed, Holder bool
	Since          int64
}

// Tracer is told of every change to a replica, so that invariants can be
// checked from outside.
type Tracer interface {
	// Committed reports a record that this node wrote. The input is the one that
	// it applied, or zero.
	Committed(z zone.Index, before, after *entity.Record, in entity.InputID)
	// Merged reports a record that came from elsewhere and won.
	Merged(zone.Index, *entity.Record)
	// Restored reports a record from the store, ahead of its merging.
	Restored(zone.Index, *entity.Record)
	// Forgot reports a record that expired or fell out of the cache.
	Forgot(zone.Index, *entity.Record)
	// TakingOver reports that this node has come to rank first in a zone.
	TakingOver(zone.Index)
	// GaveUp reports a round of merging that ended without every answer.
	GaveUp(zone.Index)
}

type noTracer struct{}

func (noTracer) Committed(_ zone.Index, _, _ *entity.Record, _ entity.InputID) {}
func (noTracer) Merged(zone.Index, *entity.Record)                             {}
func (noTracer) Restored(zone.Index, *entity.Record)                           {}
func (noTracer) Forgot(zone.Index, *entity.Record)                             {}
func (noTracer) TakingOver(zone.Index)                                         {}
func (noTracer) GaveUp(zone.Index)                                             {}

// Replicator is one node's entities.
type Replicator struct {
	wire.Alarm
	port  Port
	trace Tracer
	world *world.World
	self  peer.ID
	now   *wire.Time

	zones   ordered.Map[zone.Index, *joined]
	cache   []*Replica // least recently left first
	debts   []*debt
	lanes   ordered.Map[zone.Index, *lane]
	doubts  map[peer.ID]*doubt
	counter uint32 // numbers pulls
	runs    uint32 // numbers runs
	seq     uint32 // numbers the game's inputs
	repairs uint64
}

// joined is a zone that the node is a member of.
type joined struct {
	*Replica
	merging
	hosting
}

// New returns a Replicator that is in no zone. The tracer may be nil.
func New(port Port, trace Tracer, w *world.World, now *wire.Time, self peer.ID) *Replicator {
	if trace == nil {
		trace = noTracer{}
	}
	return &Replicator{
		port: port, trace: trace, world: w, self: self, now: now,
		zones:  ordered.New[zone.Index, *joined](cmp.Compare),
		lanes:  ordered.New[zone.Index, *lane](cmp.Compare),
		doubts: map[peer.ID]*doubt{},
	}
}

func (r *Replicator) number() uint32 {
	r.counter++
	return r.counter
}

// again asks the node for another review, since something that the other
// parts go by has changed.
func (r *Replicator) again() { r.WakeBy(r.now.Local) }

// Replica returns the records of one of the node's zones, or nil.
func (r *Replicator) Replica(z zone.Index) *Replica {
	if j := r.zones.Get(z); j != nil {
		return j.Replica
	}
	return nil
}

// Synced reports whether the node holds a zone's state.
func (r *Replicator) Synced(z zone.Index) bool {
	j := r.zones.Get(z)
	return j != nil && j.synced
}

// Writing reports whether the node hosts a zone and has finished taking over.
func (r *Replicator) Writing(z zone.Index) bool {
	j := r.zones.Get(z)
	return j != nil && j.phase == writing
}

// Repairs returns how many repairs the node has started.
func (r *Replicator) Repairs() uint64 { return r.repairs }

// Locate returns the zone of an entity of the world, or of a spawned one that
// is in one of the node's zones; otherwise zone.None.
func (r *Replicator) Locate(id string) zone.Index {
	if d := r.world.Entity(id); d != nil {
		return r.world.Index(d.Zone)
	}
	for _, j := range r.zones.Values() {
		if j.Get(id) != nil {
			return j.zone
		}
	}
	return zone.None
}

// SetZones changes which zones the node is a member of. They are in rising order.
func (r *Replicator) SetZones(zones []zone.Index) {
	for _, z := range zones {
		if r.zones.Get(z) == nil {
			j := &joined{Replica: r.uncache(z)}
			j.sources, j.runs = map[peer.ID]*source{}, map[peer.ID]*run{}
			r.zones.Set(z, j)
			r.beginRound(j)
		}
	}
	for _, j := range r.zones.Values() {
		if _, stays := slices.BinarySearch(zones, j.zone); !stays {
			r.stepDown(j)
			r.zones.Delete(j.zone)
			r.keep(j)
		}
	}
}

// Needs calls want with each zone that the node must stay in for its inputs'
// and outputs' sake, wherever its player is.
func (r *Replicator) Needs(want func(zone.Index)) {
	for _, l := range r.lanes.Values() {
		want(l.zone)
	}
	for _, j := range r.zones.Values() {
		if r.seeingThrough(j) {
			want(j.zone)
		}
	}
}

// Receive takes a message about entities from a linked peer, or from the node itself.
func (r *Replicator) Receive(from peer.ID, m wire.Message) {
	switch m := m.(type) {
	case *wire.Pull:
		r.owe(from, m)
	case *wire.Records:
		r.merge(from, m)
	case *wire.Pulled:
		r.pulled(from, m)
	case *wire.Input:
		r.enqueue(from, m)
	case *wire.Result:
		r.answered(from, m)
	case *wire.NotHost:
		r.turnedAway(from, m)
	}
}

// send lets a host treat its own inputs like anyone's.
func (r *Replicator) send(to peer.ID, m wire.Message) {
	if to == r.self {
		r.Receive(to, m)
	} else {
		r.port.Send(to, m)
	}
}

// Unlinked forgets what was under way on a link that has closed.
func (r *Replicator) Unlinked(p peer.ID) {
	delete(r.doubts, p)
	r.debts = slices.DeleteFunc(r.debts, func(d *debt) bool { return d.to == p })
	for _, j := range r.zones.Values() {
		if s := j.sources[p]; s != nil {
			s.member, s.asked = false, 0
		}
		j.endRun(p)
	}
	for _, l := range r.lanes.Values() {
		if l.host == p {
			l.restart()
		}
	}
}

// Demoted stops all hosting: the node's seniority has restarted.
func (r *Replicator) Demoted() {
	for _, j := range r.zones.Values() {
		r.stepDown(j)
	}
}

// Woke distrusts every replica, which may have missed anything.
func (r *Replicator) Woke() {
	clear(r.doubts)
	for _, j := range r.zones.Values() {
		j.synced = false
		clear(j.sources)
		r.beginRound(j)
	}
}

// Review does what is due, short of running handlers.
func (r *Replicator) Review() {
	for _, j := range r.zones.Values() {
		r.expire(j.Replica)
		r.followRanking(j)
	}
	for _, j := range r.zones.Values() {
		r.gather(j)
		r.publish(j)
		if r.seeingThrough(j) {
			r.WakeBy(j.stayUntil)
		}
	}
	r.pay()
	for _, l := range r.lanes.Values() {
		r.drive(l)
	}
}
