// Package world describes the content that every peer of a room loads: zones
// and entities.
//
//	w, err := world.New(world.Spec{
//		UnitsPerMetre: 16, // the game thinks in pixels
//		Zones: []world.Zone{
//			{Name: "hall", Area: zone.Rect(0, 0, 640, 640)},
//			{Name: "yard", Area: zone.Rect(640, 0, 640, 640)},
//		},
//		Entities: []world.Entity{{ID: "gate", Class: "door", Pos: motion.Vec{X: 630, Y: 320}}},
//	})
//
// Package tiled builds the same from a map file.
package world

import (
	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// Limits of a world.
const (
	MaxZones        = 16384
	MaxRoomWide     = 16   // zones without an area
	MaxZoneEntities = 4096 // placed in one zone, spawned ones aside
	MaxCapacity     = 256
	MaxPlayerZones  = 1024
)

// DefaultZone names the zone of a world that declares none.
const DefaultZone = "world"

// Spec is a world before it is checked. Lengths are in the game's own units
// unless a field says otherwise. The order within its lists doesn't matter,
// but for Spawns and an entity's Connections.
type Spec struct {
	// UnitsPerMetre is how many of the game's units make a metre, which is
	// about half a player's height. Zero means 1. It sets the precision on
	// the wire, a centimetre, and the scale of every tolerance.
	UnitsPerMetre float64
	// Margin is how many metres before its border a zone is watched. Zero
	// means 16. Make it the distance at which players can be seen plus a
	// second of running: less, and they appear out of nothing; more, and each
	// peer keeps more links.
	Margin float64
	// Zones must not overlap. With none, the world is one unbounded zone.
	Zones    []Zone
	Entities []Entity
	// Classes adds to, or replaces, [entity.Builtin].
	Classes []*entity.Class
	// Spawns are the places to start at.
	Spawns []motion.Vec
	// Players, unless it is zero, gives each player an entity of their own.
	Players Players
}

// Players describes the entity that each player has, such as a pack or a character. Its ID is
// [entity.OfPlayer]. It is in a zone without an area, of which its player is always a member.
type Players struct {
	// Class must be Confirmed.
	Class string
	// Zones is how many zones the entities are spread over. Zero means one, in which everyone is linked to
	// everyone else, and one handler can change several players' entities. That suits a few dozen players, and
	// 96 can be in it. Choose the number once: a save isn't found under another.
	Zones int
	// OwnStore keeps each entity in its player's mesh.Config.PlayerStore, and not with the room, so that it follows
	// them from room to room. No other peer then sees it, and it deals with the room by transfers alone.
	OwnStore bool
}

// Zone is an area whose members are linked to one another.
type Zone struct {
	Name string
	// Area is where the zone lies. The zero Shape makes it room-wide: everyone
	// watches it, and so is linked to everyone else. That suits the score of a
	// small room.
	Area zone.Shape
	// Rate is the most samples a second that something in the zone sends,
	// from 10 to 30. Zero means 10.
	Rate int
	// Dedicated lets only a peer with the dedicated role host the zone. While
	// one does, no other peer's word for a record is taken.
	Dedicated bool
	// Signed is Dedicated, and has the host sign what it commits. Then no member, cache or store can
	// forge a record, even while the host is away. Outputs, parcels and portables enter only
	// from other signed zones. The first release can't join such a world.
	Signed bool
	// Capacity is the most members, watchers included. Zero means 96.
	Capacity int
}

// Entity places a shared thing.
type Entity struct {
	ID    string
	Class string
	// Zone names the entity's zone. Empty means the one that holds Pos.
	Zone string
	// Pos is the centre. Size is the game's to use, for drawing and collision.
	Pos, Size motion.Vec
	// Attributes overrides the class's defaults.
	Attributes  entity.Attributes
	Connections []entity.Connection
	// Portable lets it be held, and cross from zone to zone, whatever its class; see [entity.Class].
	Portable bool
}
