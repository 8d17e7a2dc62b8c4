package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/spawnid"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// SyncTimeout is the longest that a sync waits for answers.
const SyncTimeout = 5 * time.Second

// Zone is one that the node is a member of. A later visit has a new one.
type Zone struct {
	Index zone.Index

	// Changed by election.
	Host peer.ID // who ranks first, or nobody
	Heir peer.ID // who would next
	// Referee is the last host of a dedicated zone, or nobody. This node counts once it has been firm, until it declines to host.
	Referee   peer.ID
	Seniority uint64 // this node's; zero unless it is ready to host

	// Changed by standing.
	Firm        bool // this node has a majority, or a host's word for one
	HasBeenFirm bool
	Root        stamps.Root
	// Contested says that this node hosts, and must not write for now: it is about to learn
	// of a history that would undo its work, or it may have been cut off and would undo others'.
	Contested bool
	// HasFirmRival says that another peer has just said that it hosts with a majority.
	HasFirmRival bool
	// AwaitsAnswers says that a source's answer could change any of this.
	AwaitsAnswers bool
	// Supporters are the fellows who are present, and Quorum how many of them
	// make a majority with this node. Missing are the others.
	Supporters []*Peer
	Quorum     int
	Missing    []peer.ID
	// Unheard were missing when a host vouched, and may have been with it all along.
	Unheard []peer.ID

	// Changed by confirm.
	// LedgerIsOpen says that this node hosts, and can expect a new entry to be confirmed. If it
	// hosts and can't, LedgerHindrance says why.
	LedgerIsOpen     bool
	LedgerHindrance  string
	LedgerNeedsStore bool

	// Changed by custody.
	AwaitLedgerUntil time.Duration // it is being read from the store

	// Changed by replica.
	Replica *Replica
	// Hosting says that this node has taken up the host's role.
	Hosting bool
	// StayUntil is how long it may stay for the sake of pending outputs.
	StayUntil time.Duration
	// ChangedAt is when a record last did, or zero.
	ChangedAt time.Duration
	// InStepWith is a host who is known to have had every record that this node holds.
	InStepWith peer.ID

	// Changed by repair.
	Synced  bool     // the node holds the zone's state
	Syncing bool     // it is pulling from all who may have something newer
	Delayed bool     // and has been for long, as host
	Sources []Source // keepers aside
	// KeeperRoot is what a keeper's answer has made of the zone, and AwaitsKeeper
	// says that one is on its way.
	KeeperRoot   stamps.Root
	AwaitsKeeper bool

	// Changed by inputs.
	WaitingSince time.Duration // for the host's next result, or zero
	SentTo       peer.ID       // who has this node's inputs in flight, which may be a former host

	// Changed by saves.
	AwaitStoreUntil time.Duration
	OwnRoot         stamps.Root // what the node's own store has made of the zone
}

// Source is another peer that may hold a zone's records.
type Source struct {
	Peer peer.ID
	// Answered says that it has answered a pull since it was last out of touch.
	Answered bool
	// AskedAt is when the last pull that it answered was sent.
	AskedAt time.Duration
	// OwesSync says that it has yet to answer the zone's last sync, which may have ended without it.
	OwesSync bool
}

// HasAnswer reports whether the node has all that a peer held of the zone when
// they were last out of touch.
func (z *Zone) HasAnswer(id peer.ID) bool {
	return z.source(id).Answered
}

func (z *Zone) source(id peer.ID) Source {
	for _, s := range z.Sources {
		if s.Peer == id {
			return s
		}
	}
	return Source{}
}

// IsFirm reports whether an input that is sent to a zone now can be expected to
// last, as far as this node can tell.
func (s *State) IsFirm(z *Zone) bool {
	awaitsOwnSave := s.StoreRootOf(z.Index) == stamps.Rooted && z.Root < stamps.Rooted
	if !z.Firm || awaitsOwnSave {
		return false
	}
	host := s.Peers.Get(z.Host)
	if host == nil || !host.KnowsStanding() {
		return true
	}
	return host.IsMember(z.Index) && host.In(z.Index).Firm
}

// Open returns a zone that the node is a member of, or keeps for others, or nil.
func (s *State) Open(z zone.Index) *Zone { return cmp.Or(s.Zones.Get(z), s.Kept.Get(z)) }

// NewZone returns a zone with no records and no host.
func NewZone(w *world.World, z zone.Index) *Zone { return &Zone{Index: z, Replica: NewReplica(w, z)} }

// Writing reports whether this node hosts the zone and has finished taking over.
func (z *Zone) Writing() bool { return z.Hosting && !z.Syncing }

// settleTime is how long after a change its commit may still be on its way to some member.
const settleTime = 2 * time.Second

// SharesBusyZone reports whether commits may be on their way in a zone that a peer
// is in too. Its digests then say nothing, and checkpoints stand in for them.
func (s *State) SharesBusyZone(p *Peer) bool {
	return slices.ContainsFunc(s.Zones.Values(), func(z *Zone) bool {
		return z.ChangedAt != 0 && s.Now.Local < z.ChangedAt+settleTime && p.IsMember(z.Index)
	})
}

// AwaitsStore reports whether a load from the store is still worth waiting for.
func (z *Zone) AwaitsStore(now Time) bool {
	return now.Local < max(z.AwaitStoreUntil, z.AwaitLedgerUntil)
}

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

// Held returns the records of a zone that the node is in, keeps or has cached, or nil.
func (s *State) Held(z zone.Index) *Replica {
	if in := s.Open(z); in != nil {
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
// is in one of the node's zones; otherwise zone.None. A portable's is the last that the node knows of.
func (s *State) Locate(id string) zone.Index {
	if trail, isPortable := s.Trace(id); isPortable {
		return trail.Destination()
	}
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

// Route is Locate for an output, whose target may have been spawned anywhere.
func (s *State) Route(id string) zone.Index {
	if z := s.Locate(id); z != zone.None || !entity.Spawned(id) {
		return z
	}
	for z, described := range s.World.Zones() {
		if spawnid.IsOf(id, described.Name) {
			return z
		}
	}
	// The first release's IDs don't say where they are.
	for _, cached := range s.Cache {
		if cached.Get(id) != nil {
			return cached.Zone
		}
	}
	return zone.None
}

// EntityKey names an entity in a sample, unless it is portable.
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

// AllHeld returns the replicas of the cache, oldest first, and then those of the node's zones.
func (s *State) AllHeld() []*Replica {
	held := slices.Clone(s.Cache)
	for _, z := range s.Zones.Values() {
		held = append(held, z.Replica)
	}
	return held
}
