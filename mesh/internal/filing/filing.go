// Package filing says under which ID and zone a store has each record.
//
// A store keeps one record for each ID, and finds a spawned entity's by its zone. A portable has a record in
// each zone that it has been in, and those that have crossed a border have one in that zone's ledger too. So all but
// the first are filed as spawned entities, under IDs of their own, and any store can hold them.
package filing

import (
	"hash/fnv"
	"strings"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/spawnid"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// These start the IDs of a visitor's record, and of the ledger's note on a portable that isn't Confirmed.
const visitorPrefix, passagePrefix = entity.SpawnPrefix + "visitor", entity.SpawnPrefix + "passage"

func alias(prefix, id, zone string) string {
	h := fnv.New64a()
	h.Write([]byte(id))
	return prefix + spawnid.New(h.Sum64(), zone)
}

// ID returns the one that a zone's record is filed under.
func ID(w *world.World, zone string, r *entity.Record) string {
	if r.Portable.Hops() == 0 || spawnid.IsOf(r.ID, zone) {
		return r.ID
	}
	if d := w.Entity(r.ID); d != nil && d.Zone == zone {
		return r.ID
	}
	return alias(visitorPrefix, r.ID, zone)
}

// File returns a zone's record as a store takes it.
func File(w *world.World, zone string, r *entity.Record) entity.Filed {
	return fileAs(ID(w, zone, r), w, zone, r)
}

// FileFromLedger is File for a record of the zone's ledger.
func FileFromLedger(w *world.World, zone string, r *entity.Record) entity.Filed {
	if ClassOf(w, r).Confirmed {
		return File(w, zone, r)
	}
	return fileAs(alias(passagePrefix, r.ID, zone), w, zone, r)
}

func fileAs(id string, w *world.World, zone string, r *entity.Record) entity.Filed {
	if id != r.ID {
		filed := *r
		filed.ID, filed.Portable = id, new(*r.Portable)
		filed.Portable.Of = r.ID
		if r.Birth == nil {
			filed.Birth = &entity.Birth{Class: ClassOf(w, r).Name}
		}
		r = &filed
	}
	if r.Birth == nil {
		return entity.Filed{Record: r}
	}
	return entity.Filed{Record: r, Zone: zone}
}

// EntityOf returns the ID of the entity that a stored record is of.
func EntityOf(stored *entity.Record) string {
	if p := stored.Portable; p != nil && p.Of != "" {
		return p.Of
	}
	return stored.ID
}

// IsPassage reports whether a stored record is a ledger's note on a portable that isn't Confirmed.
func IsPassage(stored *entity.Record) bool { return strings.HasPrefix(stored.ID, passagePrefix) }

// ClassOf returns that of a record, stored or in play, or nil if the world no longer has the entity.
func ClassOf(w *world.World, r *entity.Record) *entity.Class {
	if d := w.Entity(EntityOf(r)); d != nil {
		return d.Class
	}
	if r.Birth == nil || !entity.Spawned(EntityOf(r)) {
		return nil
	}
	return w.Class(r.Birth.Class)
}

// IsPortable reports whether the entity of a record, stored or in play, is portable in today's world.
func IsPortable(w *world.World, r *entity.Record) bool {
	if d := w.Entity(EntityOf(r)); d != nil {
		return d.Portable
	}
	class := ClassOf(w, r)
	return class != nil && class.Portable
}

// Unfile undoes File. An entity that is no longer portable is back in its first zone, as it last was there,
// and its other records give nil. So does one that an import has emptied.
func Unfile(w *world.World, stored *entity.Record) *entity.Record {
	hasAlias := IsPassage(stored) || strings.HasPrefix(stored.ID, visitorPrefix)
	r := *stored
	switch isPortable := IsPortable(w, stored); {
	case hasAlias && (!isPortable || EntityOf(stored) == stored.ID):
		return nil
	case hasAlias:
		r.ID, r.Portable = EntityOf(stored), new(*stored.Portable)
		r.Portable.Of = ""
		if !entity.Spawned(r.ID) {
			r.Birth = nil
		}
	case stored.Portable != nil && !isPortable:
		r.Gone, r.Portable = r.Gone && !r.Portable.HasLeft(), nil
	default:
		return stored
	}
	return &r
}
