package arena

import (
	"maps"
	"slices"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// roster keeps the fighters in step with who stands in the zone. It works from
// what the host sees now, one input at a time, so a new host carries on from
// wherever the last one stopped.
type roster struct {
	awaited mesh.InputID // zero for none
}

func (s *roster) answered(r mesh.InputResult) {
	if r.ID == s.awaited {
		s.awaited = 0
	}
}

func (f *Fight) keepRoll() {
	if f.awaited != 0 {
		return
	}
	if id, input, arg := f.nextChore(); input != "" {
		f.awaited, _ = f.session.Input(id, input, arg) // on an error it is tried again
	}
}

func (f *Fight) nextChore() (entity, input string, arg []byte) {
	roll := slices.SortedFunc(maps.Keys(f.fighters), peer.ID.Compare)
	vacant, sizes := f.rules.Arena, make([]int, f.rules.Teams)
	for _, id := range roll {
		fighter, present := f.fighters[id], f.present(id)
		forgotten := fighter.away() && f.now.Sub(fighter.left) >= Memory
		switch {
		case present && forgotten, fighter.Health <= 0 && present && f.now.Sub(fighter.died) >= Respawn:
			return fighter.entity, "Arrive", arrivalOf(id, fighter.Team)
		case present && fighter.away():
			return fighter.entity, "Return", nil
		case !present && !fighter.away():
			return fighter.entity, "Leave", nil
		case forgotten:
			vacant = fighter.entity
		case present && fighter.Team >= 1 && fighter.Team <= len(sizes):
			sizes[fighter.Team-1]++
		}
	}
	here := []peer.ID{f.session.Self().ID}
	for p := range f.session.Players() {
		here = append(here, p.ID)
	}
	for _, id := range here {
		if _, known := f.fighters[id]; !known && f.present(id) {
			team := 0
			if len(sizes) > 0 {
				team = 1 + slices.Index(sizes, slices.Min(sizes))
			}
			return vacant, "Arrive", arrivalOf(id, team)
		}
	}
	return "", "", nil
}
