package state

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// Zone is one that the node is a member of. A later visit has a new one.
type Zone struct {
	Index zone.Index

	// Changed by election.
	Host      peer.ID // who ranks first, or nobody
	Seniority uint64  // this node's; zero unless it is ready to host

	// Changed by replica.
	Replica *Replica
	// Hosting says that this node has taken up the host's role.
	Hosting bool
	// StayUntil is how long it may stay for the sake of pending outputs.
	StayUntil time.Duration

	// Changed by repair.
	Synced  bool // the node holds the zone's state
	Syncing bool // it is pulling from all who may have something newer

	// Changed by saves.
	AwaitStoreUntil time.Duration
}

// NewZone returns a zone with no records and no host.
func NewZone(w *world.World, z zone.Index) *Zone { return &Zone{Index: z, Replica: NewReplica(w, z)} }

// Writing reports whether this node hosts the zone and has finished taking over.
func (z *Zone) Writing() bool { return z.Hosting && !z.Syncing }

// AwaitsStore reports whether a load from the store is still worth waiting for.
func (z *Zone) AwaitsStore(now Time) bool { return now.Local < z.AwaitStoreUntil }

// HasOutputsToDeliver reports whether the node should stay in the zone, wherever
// its player is, because an output to another entity will fall due in time.
func (z *Zone) HasOutputsToDeliver(now Time) bool {
	if now.Local >= z.StayUntil {
		return false
	}
	until := now.Room + z.StayUntil - now.Local
	for _, id := range z.Replica.Busy() {
		for _, o := range z.Replica.Get(id).Pending {
			if o.Target != id && o.Due < until {
				return true
			}
		}
	}
	return false
}

// Host returns who hosts one of this node's zones, or nobody.
func (s *State) Host(z zone.Index) peer.ID {
	if in := s.Zones.Get(z); in != nil {
		return in.Host
	}
	return peer.ID{}
}

// Synced reports whether the node holds a zone's state.
func (s *State) Synced(z zone.Index) bool {
	in := s.Zones.Get(z)
	return in != nil && in.Synced
}

// Held returns the records of a zone that the node is in or has cached, or nil.
func (s *State) Held(z zone.Index) *Replica {
	if in := s.Zones.Get(z); in != nil {
		return in.Replica
	}
	for _, cached := range s.Cache {
		if cached.Zone == z {
			return cached
		}
	}
	return nil
}

// Locate returns the zone of an entity of the world, or of a spawned one that
// is in one of the node's zones; otherwise zone.None.
func (s *State) Locate(id string) zone.Index {
	if d := s.World.Entity(id); d != nil {
		return s.World.Index(d.Zone)
	}
	for _, z := range s.Zones.Values() {
		if z.Replica.Get(id) != nil {
			return z.Index
		}
	}
	return zone.None
}

// EntityKey names an entity in a sample.
type EntityKey struct {
	Zone zone.Index
	Tag  uint16
}

// Tagged returns the live entity of the node's zones that a key names, or "".
func (s *State) Tagged(key EntityKey) string {
	if z := s.Zones.Get(key.Zone); z != nil {
		return z.Replica.Tagged(key.Tag)
	}
	return ""
}
