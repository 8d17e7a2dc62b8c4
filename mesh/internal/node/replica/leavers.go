package replica

import (
	"errors"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// releaseLeavers runs the Left handler for each tied peer that has gone. It goes
// by who is a member now, not by news of departures, so it also frees the seat of
// a host that died, or of someone who left an empty zone.
func (r *Replicas) releaseLeavers(j *joined) {
	type tie struct {
		entity string
		peer   peer.ID
	}
	var broken []tie
	for _, id := range j.Replica.Busy() {
		for _, p := range j.Replica.Get(id).Tied {
			if r.st.HasLeft(p, j.Index) && !slices.Contains(j.Unheard, p) {
				broken = append(broken, tie{entity: id, peer: p})
			}
		}
	}
	for _, t := range broken {
		r.release(j, t.entity, t.peer)
	}
}

func (r *Replicas) release(j *joined, id string, leaver peer.ID) {
	d, rec := j.Replica.Lookup(id)
	if !slices.Contains(rec.Tied, leaver) || !j.mayWrite(rec) || j.Replica.IsInTransit(id) {
		return
	}
	w := r.st.Writer(j.Zone)
	c, err := d.Release(rec, leaver, w)
	if err != nil {
		r.st.Drop(stats.Output)
	}
	// In a full zone this fails, and is tried again each frame until there is room.
	err = r.commit(j, rec, c, w, entity.InputID{})
	if err != nil && !errors.Is(err, state.ErrZoneFull) {
		r.st.Drop(stats.Output) // as if the handler had failed
		untied := rec.Overrule(rec.Stamp, w)
		untied.Tied = slices.DeleteFunc(untied.Tied, func(p peer.ID) bool { return p == leaver })
		r.write(j, rec, untied, entity.InputID{})
	}
}
