package state

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/spawnid"
	"github.com/zonemesh/zonemesh/mesh/internal/filing"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// Limits of one zone, tombstones included.
const (
	MaxSpawned = 2048
	MaxBytes   = 2 << 20
)

// Allowance is how many times those limits a replica may grow to.
type Allowance int

const (
	// ForCommits keeps a host within the limits.
	ForCommits Allowance = 1
	// ForMerges takes what the two sides of a partition can add up to.
	ForMerges Allowance = 2
)

// Replica is one peer's copy of a zone's written records.
type Replica struct {
	Zone zone.Index
	// CurrentAt is, in the cache, the room time at which it was last up to date.
	CurrentAt time.Duration
	// LeftFirm says, in the cache, that the zone was firm when the node left it.
	LeftFirm bool
	// Ledger is nil in a world that has no Confirmed class. It is changed by confirm, and through [State.AddEntry].
	Ledger *ledger.Log
	// IsCarried says that the ledger has come from the room's last level, and that its voters are on their way too.
	IsCarried bool
	// OnlyPlayer is, in a private zone, the one player's entity that it has.
	OnlyPlayer string

	shown        *ledger.Snapshot
	hasConfirmed bool // by the world alone
	world        *world.World
	records      []*entity.Record // sorted by ID
	checksums    []uint32         // of each
	seals        map[string]*Seal // of those that have one, by ID
	busy         []string
	// tags holds the IDs of live spawned entities.
	tags map[uint16]string
	// despawned holds the tags of placed entities that are gone. Each frame asks about every mover.
	despawned map[uint16]bool

	stampSums, contentSums sums
	encoded                []byte // scratch
	spawned, bytes         int
	version                uint64
	expires                time.Duration // no record expires before this room time
}

// NewReplica returns one with no records.
func NewReplica(w *world.World, z zone.Index) *Replica {
	p := &Replica{Zone: z, world: w, tags: map[uint16]string{}, despawned: map[uint16]bool{}, seals: map[string]*Seal{}, expires: Never}
	if HasLedgers(w) && w.Zone(z).Name != "" {
		p.hasConfirmed = hasConfirmed(w, z)
		p.Ledger = ledger.NewLog()
		p.shown = p.Ledger.Tip()
	}
	return p
}

// Records returns the written records, sorted by ID. The slice changes when
// the replica does.
func (p *Replica) Records() []*entity.Record { return p.records }

// IsEmpty reports whether it has nothing that another peer could want.
func (p *Replica) IsEmpty() bool {
	return len(p.records) == 0 && (p.Ledger == nil || p.Ledger.Tip().Version == ledger.Version{})
}

// Version changes whenever the records do.
func (p *Replica) Version() uint64 { return p.version }

// Busy returns the IDs of the records with pending outputs or tied peers, sorted.
func (p *Replica) Busy() []string { return p.busy }

// Bytes returns the size of the records.
func (p *Replica) Bytes() int { return p.bytes }

// NextExpiry returns a room time before which no record expires.
func (p *Replica) NextExpiry() time.Duration { return p.expires }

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
	name := p.world.Zone(p.Zone).Name
	if r.Birth == nil || entity.IsOfPlayer(r.ID) {
		return p.definePlaced(r, name)
	}
	if class := p.world.Class(r.Birth.Class); class != nil && p.maySpawn(class) && !p.isImpostor(r) {
		return &entity.Def{ID: r.ID, Class: class, Zone: name, Pos: r.Birth.Pos, Portable: class.Portable}
	}
	return nil
}

// isImpostor reports whether a record has an ID that belongs to a signed zone elsewhere. It would take that one's place
// in a store. A portable that has come from there is filed under another.
func (p *Replica) isImpostor(r *entity.Record) bool {
	for z := range p.world.SignedZones() {
		if z != p.Zone && spawnid.EndsIn(r.ID, p.world.Zone(z).Name) {
			isVisitor := r.Portable.Hops() > 0 && p.world.Class(r.Birth.Class).Portable
			return !isVisitor
		}
	}
	return false
}

func (p *Replica) definePlaced(r *entity.Record, zoneName string) *entity.Def {
	switch d := p.world.Entity(r.ID); {
	case d == nil || p.OnlyPlayer != "" && p.OnlyPlayer != r.ID:
		return nil
	case d.Zone == zoneName:
		return d
	case d.Portable && r.Portable.Hops() > 0 && !p.world.IsPlayerZone(p.Zone):
		visitor := *d
		visitor.Zone = zoneName
		return &visitor
	}
	return nil
}

// Portables returns the IDs of those that the zone began with, or has any record of.
func (p *Replica) Portables() (ids []string) {
	for _, d := range p.world.Placed(p.Zone) {
		if d.Portable {
			ids = append(ids, d.ID)
		}
	}
	for _, r := range slices.Concat(p.records, p.Ledger.Confirmed.Records) {
		if filing.IsPortable(p.world, r) {
			ids = append(ids, r.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (p *Replica) maySpawn(class *entity.Class) bool {
	if class.Confirmed {
		return p.Ledger != nil
	}
	return !p.world.IsPlayerZone(p.Zone)
}

// Lookup returns an entity's definition and record, the default if none was
// written. The definition is nil if there is no such entity.
func (p *Replica) Lookup(id string) (*entity.Def, *entity.Record) {
	r := p.Get(id)
	if r == nil {
		r = &entity.Record{ID: id}
		if entity.IsOfPlayer(id) {
			r.Birth = &entity.Birth{Class: p.world.Players().Class} // it is filed like a spawned one
		}
	}
	return p.Define(r), r
}

// Tag returns the two bytes that name an entity in a sample: a placed one's
// rank in its zone, or for a spawned one a hash above all of those.
func (p *Replica) Tag(id string) uint16 {
	if entity.Spawned(id) {
		return world.MaxZoneEntities + uint16(hashID(id)%(math.MaxUint16+1-world.MaxZoneEntities))
	}
	i, _ := slices.BinarySearchFunc(p.world.Placed(p.Zone), id, func(d *entity.Def, id string) int { return strings.Compare(d.ID, id) })
	return uint16(i)
}

// Tagged returns the live entity that a tag names, or "".
func (p *Replica) Tagged(tag uint16) string {
	placed := p.world.Placed(p.Zone)
	if int(tag) >= len(placed) {
		return p.tags[tag]
	}
	if p.despawned[tag] {
		return ""
	}
	return placed[tag].ID
}

// Fits reports whether the records can be put without the replica growing past
// an allowance.
func (p *Replica) Fits(a Allowance, records ...*entity.Record) bool {
	spawned, bytes := 0, 0
	for _, r := range records {
		bytes += r.Size()
		if old := p.Get(r.ID); old != nil {
			bytes -= old.Size()
		} else if r.Birth != nil {
			spawned++
		}
	}
	tooMany := spawned > 0 && p.spawned+spawned > int(a)*MaxSpawned
	tooLarge := bytes > 0 && p.bytes+bytes > int(a)*MaxBytes
	return !tooMany && !tooLarge
}

// Put stores a record in place of the entity's last.
func (p *Replica) Put(r *entity.Record) {
	checksum := p.ChecksumOf(r)
	if i, ok := p.find(r.ID); ok {
		p.account(p.records[i], p.checksums[i], -1)
		p.records[i], p.checksums[i] = r, checksum
	} else {
		p.records = slices.Insert(p.records, i, r)
		p.checksums = slices.Insert(p.checksums, i, checksum)
	}
	p.account(r, checksum, 1)
}

func (p *Replica) remove(id string) {
	if i, ok := p.find(id); ok {
		p.account(p.records[i], p.checksums[i], -1)
		p.records = slices.Delete(p.records, i, i+1)
		p.checksums = slices.Delete(p.checksums, i, i+1)
	}
}

// account adds a record to the totals and indexes, or with a sign of -1 takes it out.
func (p *Replica) account(r *entity.Record, checksum uint32, sign int) {
	p.version++
	delete(p.seals, r.ID)
	if !p.IsInLedger(r) {
		p.toggleSums(r, checksum)
	}
	p.bytes += sign * r.Size()
	if len(r.Pending)+len(r.Tied) > 0 && !r.Portable.HasLeft() {
		i, _ := slices.BinarySearch(p.busy, r.ID)
		if sign > 0 {
			p.busy = slices.Insert(p.busy, i, r.ID)
		} else {
			p.busy = slices.Delete(p.busy, i, i+1)
		}
	}
	if r.Birth == nil {
		if r.Gone && r.Portable == nil { // a portable's samples don't go by its tag
			p.despawned[p.Tag(r.ID)] = sign > 0
		}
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

// Expire removes the records whose time is up at a room time, and returns them.
func (p *Replica) Expire(now time.Duration) (expired []*entity.Record) {
	if now < p.expires {
		return nil
	}
	live := 0
	for i, r := range p.records {
		if !r.Expired(now) {
			p.records[live], p.checksums[live] = r, p.checksums[i]
			live++
			continue
		}
		p.account(r, p.checksums[i], -1)
		expired = append(expired, r)
	}
	clear(p.records[live:])
	p.records, p.checksums = p.records[:live], p.checksums[:live]
	p.expires = Never
	for _, r := range p.records {
		if r.Birth != nil && r.Birth.Expires != 0 {
			p.expires = min(p.expires, r.Birth.Expires)
		}
	}
	return expired
}
