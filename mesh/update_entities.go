package mesh

import (
	"cmp"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// entitiesView is the zones' part of a view.
type entitiesView struct {
	zones    ordered.Map[zone.Index, *zoneView]
	entities map[string]*entityView // those that were written or moved
	// portables holds those in the peer's zones, in the order of their IDs. They are in no zone's records.
	portables []*entityView
	// endings holds the entities that have been despawned, and are shown until they get to where that happened.
	endings []ending
}

func newEntitiesView() entitiesView {
	return entitiesView{zones: ordered.New[zone.Index, *zoneView](cmp.Compare), entities: map[string]*entityView{}}
}

// zoneView is a zone that the peer is a member of.
type zoneView struct {
	index   zone.Index
	replica *state.Replica
	version uint64
	records []*entity.Record // as of that version, sorted by ID
	// confirmed is its ledger's, or nil.
	confirmed *ledger.Snapshot
	synced    bool
	// lacksLedger says that it is signed, and that no referee has been there to bring its Confirmed entities.
	lacksLedger bool
	// caughtUp says that it has been synced since it was entered.
	caughtUp bool
	host     peer.Info
	standing Standing // empty until it has caught up
}

type entityView struct {
	def    *entity.Def
	record *entity.Record // nil for the defaults
	state  motion.State
	parent string
	portableView
}

func (v *view) updateZones(f session.Frame) {
	st := f.Node.State()
	v.updateEndings(f)
	for _, zv := range v.zones.Values() {
		if st.Zones.Get(zv.index) == nil {
			v.leave(f, zv)
		}
	}
	for _, z := range st.Zones.Values() {
		zv := v.zones.Get(z.Index)
		if zv == nil {
			zv = v.enter(z.Index)
		}
		if log := z.Replica.Ledger; log != nil {
			zv.confirmed = log.Confirmed
		}
		if zv.replica != z.Replica || zv.version != z.Replica.Version() {
			zv.replica, zv.version = z.Replica, z.Replica.Version()
			v.updateRecords(f, zv, v.withoutPortables(st, z.Replica.Records()))
		}
	}
	v.updatePortables(f)
	for _, z := range st.Zones.Values() {
		zv := v.zones.Get(z.Index)
		if z.Synced && !zv.synced {
			zv.caughtUp = true
			v.emit(Synced{Zone: v.zoneName(z.Index)})
		}
		zv.synced = z.Synced
		zv.lacksLedger = v.world.Zone(z.Index).Signed && z.Host.IsZero() && z.Replica.LedgerVersion() == ledger.Version{}
	}
}

// enter starts the view of a zone from what the game last saw of it.
func (v *view) enter(z zone.Index) *zoneView {
	zv := &zoneView{index: z}
	for _, d := range v.world.Placed(z) {
		e := v.entities[d.ID]
		if e == nil || d.Portable {
			continue
		}
		// Where it had been moved to is for the zone's present host to say.
		e.state, e.parent = motion.State{Pos: d.Pos}, ""
		if e.record != nil {
			zv.records = append(zv.records, e.record)
		}
	}
	v.zones.Set(z, zv)
	return zv
}

// leave keeps what is placed as it was last seen. What was spawned goes out of sight.
func (v *view) leave(f session.Frame, zv *zoneView) {
	isSpawned := func(r *entity.Record) bool { return r.Birth != nil }
	v.updateRecords(f, zv, slices.DeleteFunc(slices.Clone(zv.records), isSpawned))
	v.zones.Delete(zv.index)
}

// entityView returns the view of a known entity, making one for a placed
// entity that has none yet.
func (v *view) entityView(id string) *entityView {
	if e := v.entities[id]; e != nil {
		return e
	}
	if d := v.world.Entity(id); d != nil {
		return v.addEntity(d)
	}
	return nil
}

func (v *view) addEntity(d *entity.Def) *entityView {
	e := &entityView{def: d, state: motion.State{Pos: d.Pos}}
	v.entities[d.ID] = e
	return e
}

// updateRecords moves a zone on to new records, and emits what that changes.
// Both lists are sorted by ID, and a record that is unchanged is the same pointer.
func (v *view) updateRecords(f session.Frame, zv *zoneView, records []*entity.Record) {
	old, now := zv.records, records
	for len(old) > 0 || len(now) > 0 {
		switch {
		case len(old) > 0 && len(now) > 0 && old[0] == now[0]:
			old, now = old[1:], now[1:]
		case len(now) == 0 || len(old) > 0 && old[0].ID < now[0].ID:
			v.updateOrEnd(f, old[0].ID, nil, zv.replica.Define)
			old = old[1:]
		case len(old) == 0 || now[0].ID < old[0].ID:
			v.updateOrEnd(f, now[0].ID, now[0], zv.replica.Define)
			now = now[1:]
		default:
			v.updateOrEnd(f, now[0].ID, now[0], zv.replica.Define)
			old, now = old[1:], now[1:]
		}
	}
	zv.records = append(zv.records[:0], records...)
}

// updateEntity takes an entity's new record, or nil if it no longer has one.
func (v *view) updateEntity(id string, r *entity.Record, define func(*entity.Record) *entity.Def) {
	before := v.entity(id)
	final := v.finalValues(id, r)
	e := v.entityView(id)
	hasChangedClass := e != nil && r != nil && r.Birth != nil && r.Birth.Class != e.def.Class.Name
	switch {
	case entity.Spawned(id) && (r == nil || r.Gone):
		delete(v.entities, id)
	case e == nil || hasChangedClass:
		v.addEntity(define(r)).record = r
	default:
		e.record = r
	}
	switch after := v.entity(id); {
	case before.Exists && after.Exists:
		for name, value := range after.All() {
			if value != before.Get(name) {
				v.emit(AttributeChanged{Entity: id, Attribute: name, Value: value})
			}
		}
	case after.Exists:
		v.emit(Spawned{Entity: after})
	case before.Exists:
		before.Values = final
		v.emit(Despawned{Entity: before})
	}
}

// finalValues returns an entity's attributes as last shown, under those of its
// tombstone if next is one. A tombstone lacks the large values that didn't change,
// and one that the first release wrote has none.
func (v *view) finalValues(id string, next *entity.Record) entity.Values {
	e := v.entityView(id)
	if e == nil {
		return entity.Values{}
	}
	if next == nil || !next.Gone {
		return e.def.Values(e.record)
	}
	attributes := slices.Clone(next.Attributes)
	if e.record != nil {
		attributes = append(attributes, e.record.Attributes...)
	}
	slices.SortStableFunc(attributes, func(a, b entity.Attribute) int { return cmp.Compare(a.Name, b.Name) })
	attributes = slices.CompactFunc(attributes, func(a, b entity.Attribute) bool { return a.Name == b.Name })
	return e.def.Values(&entity.Record{Attributes: attributes})
}

func (v *view) updateHosts(st *state.State) {
	for _, zv := range v.zones.Values() {
		// While its links open one by one, a newcomer's idea of the host is worthless.
		if !zv.caughtUp {
			continue
		}
		host := st.Info(st.Host(zv.index))
		if host.ID != zv.host.ID {
			v.emit(HostChanged{Zone: v.zoneName(zv.index), Host: host})
		}
		zv.host = host
	}
}

func (v *view) updateStandings(st *state.State) {
	for _, zv := range v.zones.Values() {
		standing := Provisional
		if st.IsFirm(st.Zones.Get(zv.index)) {
			standing = Firm
		}
		if zv.caughtUp && standing != zv.standing {
			zv.standing = standing
			v.emit(StandingChanged{Zone: v.zoneName(zv.index), Standing: standing})
		}
	}
}

// emitRollbacks reports each entity once, and only if the game has seen a record of it.
func (v *view) emitRollbacks(news []state.Event) {
	var reported map[string]bool
	for _, e := range news {
		rollback, is := e.(state.RolledBack)
		if !is || reported[rollback.Entity] {
			continue
		}
		if shown := v.entities[rollback.Entity]; shown == nil || shown.record == nil {
			continue
		}
		if reported == nil {
			reported = map[string]bool{}
		}
		reported[rollback.Entity] = true
		v.emit(RolledBack{Entity: v.entity(rollback.Entity)})
	}
}

// zoneNamed returns the view of one of the peer's zones, or nil.
func (v *view) zoneNamed(name string) *zoneView { return v.zones.Get(v.world.Index(name)) }

func (v *view) isSynced(name string) bool {
	zv := v.zoneNamed(name)
	return zv != nil && zv.synced
}

func (v *view) awaitsReferee(d *entity.Def) bool {
	return d.Class.Confirmed && v.zoneNamed(d.Zone).lacksLedger
}

func (v *view) entity(id string) Entity {
	var e entityView
	if known := v.entities[id]; known != nil {
		e = *known
	} else if d := v.world.Entity(id); d != nil && !v.isHidden(id) {
		e = entityView{def: d, state: motion.State{Pos: d.Pos}}
	} else {
		return Entity{ID: id}
	}
	return Entity{
		ID:       id,
		Class:    e.def.Class.Name,
		Zone:     e.def.Zone,
		State:    e.state,
		Size:     e.def.Size,
		Values:   e.def.Values(e.record),
		Exists:   e.record == nil || !e.record.Gone,
		Synced:   v.isSynced(e.def.Zone) && (!e.def.Portable || e.entry != nil) && !v.awaitsReferee(e.def),
		Unsaved:  v.unsaved[cmp.Or(e.filedAs, id)],
		Parent:   e.parent,
		Portable: e.def.Portable,
		Holder:   e.holder,

		Unconfirmed: v.isUnconfirmed(&e),
	}
}

// isHidden reports whether an entity is in another player's own store.
func (v *view) isHidden(id string) bool {
	return v.world.Players().OwnStore && entity.IsOfPlayer(id) && id != v.ownEntity
}

func (v *view) isUnconfirmed(e *entityView) bool {
	if !e.def.Class.Confirmed || e.record == nil {
		return false
	}
	zv := v.zoneNamed(e.def.Zone)
	if zv == nil || zv.confirmed == nil {
		return false
	}
	confirmed := zv.confirmed.Get(e.def.ID)
	return confirmed == nil || confirmed.Stamp != e.record.Stamp
}

func (v *view) eachEntity(yield func(Entity) bool) {
	for _, zv := range v.zones.Values() {
		for _, d := range v.world.Placed(zv.index) {
			if e := v.entity(d.ID); e.Exists && !d.Portable && !yield(e) {
				return
			}
		}
		for _, r := range zv.records {
			if r.Birth != nil && !r.Gone && !yield(v.entity(r.ID)) {
				return
			}
		}
	}
	for _, e := range v.portables {
		if shown := v.entity(e.def.ID); shown.Exists && !yield(shown) {
			return
		}
	}
	for _, ended := range v.endings {
		if entity.Spawned(ended.id) && !yield(v.entity(ended.id)) {
			return
		}
	}
}
