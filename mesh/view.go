package mesh

import (
	"iter"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

// Player is another peer's avatar, as it should be drawn in this frame.
type Player struct {
	peer.Info
	// State is smoothed, and slightly in the past.
	motion.State
	// Zone is the one that the player occupies.
	Zone string
	// Profile is what the peer last gave [Session.SetProfile].
	Profile string
	// Parent is the entity that the player is riding, or "". State is in the world all the same.
	Parent string
	// Time is the room time at which the player really was in State.
	Time time.Time
	// Held says that samples have stopped coming, and the player stands frozen.
	Held bool
	// Latest is the position in the newest sample, unsmoothed, and LatestTime
	// the room time at which it was taken.
	Latest     motion.Vec
	LatestTime time.Time
}

// Entity is a shared thing as it stands in this frame.
type Entity struct {
	ID, Class, Zone string
	// State is where it was placed or spawned, unless it has been moved since.
	motion.State
	Size motion.Vec
	// Values reads its attributes.
	entity.Values
	// Exists is false for an entity that is unknown or despawned.
	Exists bool
	// Synced says that the peer holds the state of its zone. If not, the
	// attributes are those last seen, or the world's defaults.
	Synced bool
	// Unsaved says that this peer's store has yet to acknowledge what is shown.
	Unsaved bool
	// Unconfirmed says that its class is Confirmed, and that what is shown may yet be rolled back.
	Unconfirmed bool
	// Parent is the entity that it is riding, or "". State is in the world all the same.
	Parent string
	// Portable says that it can be held, and that its Zone can change. Holder has the zero ID unless someone holds it.
	Portable bool
	Holder   peer.Info
}

// World returns the session's world. With [Config.Generate] that is the room's from [Ready] on.
func (s *Session) World() *world.World { return s.view.world }

// Room returns the room's name or code as the signaler knows it, from [Ready] on.
func (s *Session) Room() string { return s.view.room }

// Self returns this peer. Its Player and Role are known from [Ready] on.
func (s *Session) Self() peer.Info { return s.view.self }

// Zone returns the zone that this peer's player occupies. That is "" for a
// spectator, and while the zone is full.
func (s *Session) Zone() string { return s.view.zoneName(s.view.occupied) }

// Zones yields the zones that this peer is a member of, in the order of their names.
func (s *Session) Zones() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, z := range s.view.zones.Keys() {
			if !yield(s.view.zoneName(z)) {
				return
			}
		}
	}
}

// Synced reports whether this peer holds a zone's state.
func (s *Session) Synced(zone string) bool { return s.view.isSynced(zone) }

// Standing returns that of one of this peer's zones. Any other is [Provisional].
func (s *Session) Standing(zone string) Standing {
	if zv := s.view.zoneNamed(zone); zv != nil && zv.standing == Firm {
		return Firm
	}
	return Provisional
}

// Host returns who hosts one of this peer's zones. The ID is zero if nobody does.
func (s *Session) Host(zone string) peer.Info {
	if zv := s.view.zoneNamed(zone); zv != nil {
		return zv.host
	}
	return peer.Info{}
}

// Hosts reports whether this peer hosts a zone, and so should move its entities.
func (s *Session) Hosts(zone string) bool { return s.Host(zone).ID == s.Self().ID }

// Members yields the other peers that occupy or watch one of this peer's zones,
// spectators included.
func (s *Session) Members(zone string) iter.Seq[peer.Info] {
	return func(yield func(peer.Info) bool) {
		z := s.view.world.Index(zone)
		for i := range s.view.linked {
			if p := &s.view.linked[i]; p.In(z) != nil && !yield(p.Info) {
				return
			}
		}
	}
}

// Players yields the other players in this peer's zones, in a stable order.
func (s *Session) Players() iter.Seq[Player] {
	return func(yield func(Player) bool) {
		for i := range s.view.players {
			if !yield(s.view.players[i].Player) {
				return
			}
		}
	}
}

// Player returns one of [Session.Players], if it is there.
func (s *Session) Player(id peer.ID) (Player, bool) {
	i, found := slices.BinarySearchFunc(s.view.players, id, func(p shownPlayer, id peer.ID) int { return p.ID.Compare(id) })
	if !found {
		return Player{}, false
	}
	return s.view.players[i].Player, true
}

// PlayerAt returns where a player, this peer's own included, was at a room
// time, by the samples that have arrived so far. Those reach back two seconds
// at least; for an earlier time, or an unknown peer, it reports false.
func (s *Session) PlayerAt(id peer.ID, at time.Time) (motion.State, bool) {
	var (
		metric motion.State
		known  bool
	)
	s.core.Read(func(n *node.Node) { metric, known = n.PlayerAt(id, at.Sub(time.Unix(0, 0))) })
	return metric.Scale(s.view.world.UnitsPerMetre()), known
}

// Entity returns an entity by its ID. It is safe to read any attribute of any
// ID: what isn't there reads as zero.
func (s *Session) Entity(id string) Entity { return s.view.entity(id) }

// OwnEntity returns this player's own entity, in a world that has [world.Players]. It is there from [Ready] on.
func (s *Session) OwnEntity() Entity { return s.view.entity(s.view.ownEntity) }

// Entities yields the entities of this peer's zones, in a stable order.
func (s *Session) Entities() iter.Seq[Entity] { return s.view.eachEntity }

// Directory returns why the signaler is out of reach, or nil. Play goes on
// without it, neighbours introduce each other, and the session keeps trying unless
// the error wraps [ErrGaveUp]. But nobody can join the room meanwhile.
func (s *Session) Directory() error { return s.view.outage }

// Unsaved returns how many entities have changes that [Config.Store] hasn't
// acknowledged. At zero, all that this frame shows of saved classes is stored.
func (s *Session) Unsaved() int { return s.view.countUnsaved() }

// Store returns why the store is failing, or nil. Play goes on without it, and
// the session keeps trying.
func (s *Session) Store() error { return s.view.storeErr }
