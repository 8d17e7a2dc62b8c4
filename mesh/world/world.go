package world

import (
	"iter"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// World is a checked [Spec]. It is immutable, so any number of sessions can
// share one. Zones are numbered in the order of their names, and then come those of [Players].
type World struct {
	unitsPerMetre float64
	margin        float64
	zones         []Zone
	zoneIndex     map[string]zone.Index
	roomWide      []zone.Index
	geometry      *zone.Map
	classes       map[string]*entity.Class
	ownClasses    []*entity.Class
	signed        []zone.Index
	defs          map[string]*entity.Def
	placed        [][]*entity.Def // by zone, sorted by ID
	spawns        []motion.Vec
	players       Players
	hasPortables  bool
	// firstPlayerZone is the index after those of the spec's own zones.
	firstPlayerZone zone.Index
	hash            string
}

// Hash identifies what peers must agree on: zones, entities and the shape of
// classes, measured in metres. Spawns, sizes, the margin and the code of
// handlers are not part of it.
func (w *World) Hash() string { return w.hash }

// UnitsPerMetre returns how many of the game's units make a metre.
func (w *World) UnitsPerMetre() float64 { return w.unitsPerMetre }

// Zones yields each zone with its index. Defaults have been filled in.
func (w *World) Zones() iter.Seq2[zone.Index, Zone] {
	return func(yield func(zone.Index, Zone) bool) {
		for i, z := range w.zones {
			if !yield(zone.Index(i), z) {
				return
			}
		}
	}
}

// Zone returns the zone with an index, or the zero Zone if there is none.
func (w *World) Zone(z zone.Index) Zone {
	if int(z) >= len(w.zones) {
		return Zone{}
	}
	return w.zones[z]
}

// Index returns the index of the named zone, or [zone.None].
func (w *World) Index(name string) zone.Index {
	if z, ok := w.zoneIndex[name]; ok {
		return z
	}
	return zone.None
}

// Locate returns the index of the zone whose area holds p, or [zone.None].
func (w *World) Locate(p motion.Vec) zone.Index { return w.geometry.Locate(p) }

// RoomWide yields the zones that have no area.
func (w *World) RoomWide() iter.Seq[zone.Index] { return slices.Values(w.roomWide) }

// SignedZones yields the zones that are.
func (w *World) SignedZones() iter.Seq[zone.Index] { return slices.Values(w.signed) }

// NewInterest returns a tracker of the zones around one position.
func (w *World) NewInterest() *zone.Interest {
	return zone.NewInterest(w.geometry, w.margin*w.unitsPerMetre)
}

// Entity returns the definition of a placed entity or of a player's own, or nil.
func (w *World) Entity(id string) *entity.Def {
	if w.players.Class != "" && entity.IsOfPlayer(id) {
		return w.playerEntity(id)
	}
	return w.defs[id]
}

// Entities yields the placed entities, by zone and then by ID.
func (w *World) Entities() iter.Seq[*entity.Def] { return slices.Values(slices.Concat(w.placed...)) }

// Placed returns the entities of one zone, sorted by ID. Don't change the slice.
func (w *World) Placed(z zone.Index) []*entity.Def {
	if int(z) >= len(w.placed) {
		return nil
	}
	return w.placed[z]
}

// HasPortables reports whether any entity or class is portable.
func (w *World) HasPortables() bool { return w.hasPortables }

// Class returns the class of that name, or nil.
func (w *World) Class(name string) *entity.Class { return w.classes[name] }

// Classes yields the game's own classes, in the order of their names.
func (w *World) Classes() iter.Seq[*entity.Class] { return slices.Values(w.ownClasses) }

// Spawn returns the nth place to start at, counting round. In a world that
// names none it is the middle of the first zone that has an area, or the origin.
func (w *World) Spawn(n int) motion.Vec {
	if len(w.spawns) > 0 {
		return w.spawns[uint(n)%uint(len(w.spawns))]
	}
	for _, z := range w.zones {
		if !z.Area.IsZero() {
			lo, hi := z.Area.Bounds()
			return lo.Add(hi).Scale(0.5)
		}
	}
	return motion.Vec{}
}
