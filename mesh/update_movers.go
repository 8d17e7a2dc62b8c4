package mesh

import (
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
)

func (v *view) updateMovers(st *state.State) {
	for id, m := range st.Movers {
		if e := v.entityView(id); e != nil && (!e.def.Portable || m.IsEnding) {
			v.place(e, m)
		}
	}
}

func (v *view) place(e *entityView, m *state.Mover) {
	e.state, e.parent = m.Shown.Scale(v.world.UnitsPerMetre()), m.Shown.Parent
	if e.parent == sampling.Avatar {
		e.parent = ""
	}
}

// ending is a change that despawns an entity, and that waits.
type ending struct {
	id     string
	record *entity.Record // its tombstone, or nil
	define func(*entity.Record) *entity.Def
}

// updateOrEnd is updateEntity, but puts off the end of an entity that is shown in the past, and is still on its way.
func (v *view) updateOrEnd(f session.Frame, id string, r *entity.Record, define func(*entity.Record) *entity.Def) {
	v.endings = slices.DeleteFunc(v.endings, func(e ending) bool { return e.id == id })
	if isEnd := r == nil || r.Gone; isEnd && v.entity(id).Exists && mayLinger(f, id) {
		v.endings = append(v.endings, ending{id: id, record: r, define: define})
		return
	}
	v.updateEntity(id, r, define)
}

// mayLinger is false once the game is told the result of an input to the entity, since the view must then show its effect.
func mayLinger(f session.Frame, id string) bool {
	isResult := func(e state.Event) bool {
		result, is := e.(state.InputEnded)
		return is && result.Entity == id
	}
	m := f.Node.State().Movers[id]
	return m != nil && m.IsEnding && !slices.ContainsFunc(f.News, isResult)
}

func (v *view) updateEndings(f session.Frame) {
	v.endings = slices.DeleteFunc(v.endings, func(e ending) bool {
		if mayLinger(f, e.id) {
			return false
		}
		if m := f.Node.State().Movers[e.id]; m != nil {
			v.place(v.entityView(e.id), m)
		}
		v.updateEntity(e.id, e.record, e.define)
		return true
	})
}
