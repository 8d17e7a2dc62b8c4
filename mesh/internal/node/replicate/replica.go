package replicate

import (
	"encoding/binary"
	"hash/fnv"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// Limits of one zone, tombstones included. A host keeps within these. A replica
// takes twice as much, which is what two sides of a partition can add up to.
const (
	MaxSpawned = 2048
	MaxBytes   = 2 << 20
)

// Replica is one peer's copy of a zone's written records.
type Replica struct {
	world *world.World
	zone  zone.Index

	records []*entity.Record // sorted by ID
	// busy holds the IDs of records with pending outputs or tied peers, sorted.
	busy []string
	// tags holds the IDs of live spawned entities.
	tags map[uint16]string

	digests        [wire.Buckets]uint32
	digest         uint64
	spawned, bytes int
	version        uint64
	expires        time.Duration // no record expires before this room time
	current        time.Duration // in the cache: the room time at which it last was
}

func newReplica(w *world.World, z zone.Index) *Replica {
	return &Replica{world: w, zone: z, tags: map[uint16]string{}, expires: wire.Never}
}

// Records returns the written records, sorted by ID. The slice changes when
// the replica does.
func (p *Replica) Records() []*entity.Record { return p.records }

// Version changes whenever the records do.
func (p *Replica) Version() uint64 { return p.version }

func (p *Replica) find(id string) (int, bool) {
	return slices.BinarySearchFunc(p.records, id, func(r *entity.Record, id string) int { return strings.Compare(r.ID, id) })
}

// Get returns an entity's record, or nil if none was written.
func (p *Replica) Get(id string) *entity.Record {
	if i, ok := p.find(id); ok {
		return p.records[i]
	}
	return nil
}

// Define returns the definition of the entity that a record is of, or nil if
// the zone can have no such entity.
func (p *Replica) Define(r *entity.Record) *entity.Def {
	name := p.world.Zone(p.zone).Name
	if r.Birth == nil {
		if d := p.world.Entity(r.ID); d != nil && d.Zone == name {
			return d
		}
	} else if class := p.world.Class(r.Birth.Class); class != nil {
		return &entity.Def{ID: r.ID, Class: class, Zone: name, Pos: r.Birth.Pos}
	}
	return nil
}

// state returns an entity's definition and record, the default if none was
// written. The definition is nil if there is no such entity.
func (p *Replica) state(id string) (*entity.Def, *entity.Record) {
	r := p.Get(id)
	if r == nil {
		r = &entity.Record{ID: id}
	}
	return p.Define(r), r
}

// Tag returns the two bytes that name an entity in a sample: a placed one's
// rank in its zone, or for a spawned one a hash above all of those.
func (p *Replica) Tag(id string) uint16 {
	if entity.Spawned(id) {
		return world.MaxZoneEntities + uint16(hashID(id)%(math.MaxUint16+1-world.MaxZoneEntities))
	}
	i, _ := slices.BinarySearchFunc(p.world.Placed(p.zone), id, func(d *entity.Def, id string) int { return strings.Compare(d.ID, id) })
	return uint16(i)
}

// Tagged returns the live entity that a tag names, or "".
func (p *Replica) Tagged(tag uint16) string {
	placed := p.world.Placed(p.zone)
	if int(tag) >= len(placed) {
		return p.tags[tag]
	}
	if r := p.Get(placed[tag].ID); r != nil && r.Gone {
		return ""
	}
	return placed[tag].ID
}

// fits reports whether the records can be put without the replica growing past
// slack times its limits.
func (p *Replica) fits(slack int, records ...*entity.Record) bool {
	spawned, bytes := 0, 0
	for _, r := range records {
		bytes += r.Size()
		if old := p.Get(r.ID); old != nil {
			bytes -= old.Size()
		} else if r.Birth != nil {
			spawned++
		}
	}
	return (spawned == 0 || p.spawned+spawned <= slack*MaxSpawned) && (bytes <= 0 || p.bytes+bytes <= slack*MaxBytes)
}

// put stores a record in place of the entity's last.
func (p *Replica) put(r *entity.Record) {
	if i, ok := p.find(r.ID); ok {
		p.account(p.records[i], -1)
		p.records[i] = r
	} else {
		p.records = slices.Insert(p.records, i, r)
	}
	p.account(r, 1)
}

// account adds a record to the totals and indexes, or with a sign of -1 takes it out.
func (p *Replica) account(r *entity.Record, sign int) {
	p.version++
	sum := hashRecord(r)
	p.digest ^= sum
	p.digests[bucket(r.ID)] ^= uint32(sum)
	p.bytes += sign * r.Size()
	if len(r.Pending)+len(r.Tied) > 0 {
		if i, _ := slices.BinarySearch(p.busy, r.ID); sign > 0 {
			p.busy = slices.Insert(p.busy, i, r.ID)
		} else {
			p.busy = slices.Delete(p.busy, i, i+1)
		}
	}
	if r.Birth == nil {
		return
	}
	p.spawned += sign
	if r.Birth.Expires != 0 {
		p.expires = min(p.expires, r.Birth.Expires)
	}
	// Only a partition can give two entities one tag. The lesser ID keeps it.
	switch tag := p.Tag(r.ID); {
	case sign < 0 && p.tags[tag] == r.ID:
		delete(p.tags, tag)
	case sign > 0 && !r.Gone && (p.tags[tag] == "" || r.ID < p.tags[tag]):
		p.tags[tag] = r.ID
	}
}

// expire forgets the records whose time is up.
func (r *Replicator) expire(p *Replica) {
	if r.now.Room >= p.expires {
		p.records = slices.DeleteFunc(p.records, func(rec *entity.Record) bool {
			if !rec.Expired(r.now.Room) {
				return false
			}
			p.account(rec, -1)
			r.trace.Forgot(p.zone, rec)
			return true
		})
		p.expires = wire.Never
		for _, rec := range p.records {
			if rec.Birth != nil && rec.Birth.Expires != 0 {
				p.expires = min(p.expires, rec.Birth.Expires)
			}
		}
	}
	r.wakeAtRoom(p.expires)
}

// wakeAtRoom sets the alarm for a room time that hasn't come yet.
func (r *Replicator) wakeAtRoom(at time.Duration) {
	if at != wire.Never {
		r.WakeBy(r.now.Local + max(at-r.now.Room, time.Millisecond))
	}
}

// The hashes below are part of the protocol.

func hashID(id string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(id))
	return mix(h.Sum64())
}

func bucket(id string) int { return int(hashID(id) % wire.Buckets) }

func hashRecord(r *entity.Record) uint64 {
	w := r.Stamp.Writer
	return mix(mix(hashID(r.ID)^r.Stamp.Counter) ^ binary.BigEndian.Uint64(w[:8]) ^ binary.BigEndian.Uint64(w[8:]))
}

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
