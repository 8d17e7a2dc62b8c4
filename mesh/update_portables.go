package mesh

import (
	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/filing"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// A portable has a record in each zone that it has been in. The game is shown the latest, as one entity.

// portableView is what the view of a portable has beyond any other's.
type portableView struct {
	// entry is the node's, or nil while it is out of sight. A zone that was left and entered again has new ones.
	entry *state.Portable
	// source is the node's record that the view's was made from.
	source  *entity.Record
	filedAs string
	// holder and hasAuthority change as soon as the game grabs or drops it, and reportedHolder with the next event.
	holder         peer.Info
	hasAuthority   bool
	reportedHolder peer.ID
}

// withoutPortables returns a zone's other records. It notes where the placed portables that are out of sight have gone.
func (v *view) withoutPortables(st *state.State, records []*entity.Record) (others []*entity.Record) {
	if !v.world.HasPortables() {
		return records
	}
	for _, r := range records {
		switch {
		case !filing.IsPortable(v.world, r):
			others = append(others, r)
		case r.Birth == nil && r.Portable.HasLeft() && st.Portables.Get(r.ID) == nil:
			v.relocate(st, v.entityView(r.ID))
		}
	}
	return others
}

func (v *view) relocate(st *state.State, e *entityView) {
	moved := *e.def
	moved.Zone = v.zoneName(st.Locate(moved.ID))
	e.def = &moved
}

func (v *view) updatePortables(f session.Frame) {
	st := f.Node.State()
	for _, e := range v.portables {
		if st.Portables.Get(e.def.ID) != e.entry {
			v.loseSightOf(f, e)
		}
	}
	v.portables = v.portables[:0]
	for _, p := range st.Portables.Values() {
		if e := v.updatePortable(f, p); e != nil {
			v.portables = append(v.portables, e)
		}
	}
}

// updatePortable returns nil for a spawned one that is gone.
func (v *view) updatePortable(f session.Frame, p *state.Portable) *entityView {
	st, id := f.Node.State(), p.Def.ID
	e, isNew := v.entityView(id), false
	// Until its zone is synced, a portable that seems to be there may have left long ago.
	if wasInSight := e != nil && e.entry == p; !wasInSight && !st.Synced(p.Zone) {
		return nil
	}
	if e == nil && !p.Exists() {
		return nil
	}
	if e == nil {
		e, isNew = v.addEntity(p.Def), true
		e.record, e.source = arrived(p.Record), p.Record
	}
	e.def, e.entry = p.Def, p
	if m := st.Movers[id]; m != nil {
		v.place(e, m)
	} else if p.Exists() {
		e.state, e.parent = st.PlaceOf(p).State.Scale(v.world.UnitsPerMetre()), ""
	}
	v.showClaims(st, id)
	if isNew {
		v.emit(Spawned{Entity: v.entity(id)})
	}
	if p.Record != e.source {
		e.source = p.Record
		v.updateOrEnd(f, id, arrived(p.Record), func(*entity.Record) *entity.Def { return p.Def })
	}
	if p.Record != nil && len(v.unsaved) > 0 {
		e.filedAs = filing.ID(v.world, p.Def.Zone, p.Record)
	}
	v.reportHolder(e)
	if entity.Spawned(id) && !p.Exists() {
		return nil
	}
	return e
}

// arrived returns a record as it will be once the portable has, which is how one on its way is shown.
func arrived(r *entity.Record) *entity.Record {
	if r == nil || !r.Portable.HasLeft() {
		return r
	}
	alive := *r
	alive.Gone = false
	return &alive
}

// showClaims shows who holds and moves a portable.
func (v *view) showClaims(st *state.State, id string) {
	p, e := st.Portables.Get(id), v.entities[id]
	if p == nil || e == nil || e.entry != p {
		return
	}
	e.holder, e.hasAuthority = st.Info(p.Holder), p.Assumed.Peer == st.Self.ID && p.Exists()
	e.holder.ID = p.Holder // who may not be linked yet
}

func (v *view) reportHolder(e *entityView) {
	if e.holder.ID != e.reportedHolder {
		e.reportedHolder = e.holder.ID
		v.emit(HolderChanged{Entity: e.def.ID, Holder: e.holder})
	}
}

// loseSightOf keeps a placed portable as it was last seen, and in the zone that it has gone to.
func (v *view) loseSightOf(f session.Frame, e *entityView) {
	id := e.def.ID
	e.entry, e.hasAuthority, e.holder = nil, false, peer.Info{}
	if entity.Spawned(id) {
		v.updateOrEnd(f, id, nil, nil)
		return
	}
	v.relocate(f.Node.State(), e)
	v.reportHolder(e)
}
