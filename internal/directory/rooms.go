package directory

import (
	"iter"
	"maps"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
)

// Rooms is all the rooms of a signaler that is the only instance. Times are Unix times.
type Rooms struct {
	rooms      map[Key]*Room
	catalogues map[string]Catalogue // by game
	// listedAs holds the name of each room that is in a catalogue.
	listedAs   map[Key]string
	rendezvous map[string]Rendezvous
	startedAt  time.Duration
	sweptAt    time.Duration
}

// NewRooms returns those of a signaler that starts now, and so has forgotten any from before.
func NewRooms(now time.Duration) *Rooms {
	return &Rooms{
		rooms:      map[Key]*Room{},
		catalogues: map[string]Catalogue{},
		listedAs:   map[Key]string{},
		rendezvous: map[string]Rendezvous{},
		startedAt:  now,
	}
}

func sweep(r *Room, now time.Duration) { r.Sweep(now, func(string) bool { return true }) }

// Update sweeps a room, which may not exist, and lets change alter it.
func (rs *Rooms) Update(k Key, now time.Duration, change func(*Room)) {
	rs.sweepIfDue(now)
	r := rs.rooms[k]
	if r == nil {
		r = &Room{}
	}
	sweep(r, now)
	if !r.Exists() {
		r.Lobby.ForgottenAt = rs.startedAt
	}
	change(r)
	rs.file(k, r, now)
}

// file keeps and lists a room, or drops it, as it now stands.
func (rs *Rooms) file(k Key, r *Room, now time.Duration) {
	sweep(r, now)
	rs.rooms[k] = r
	if !r.Exists() {
		delete(rs.rooms, k)
	}
	name := ""
	if r.IsPublic() {
		name = r.Lobby.Name
	}
	if name == rs.listedAs[k] {
		return
	}
	catalogue := rs.catalogues[k.Game]
	catalogue.Remove(rs.listedAs[k])
	delete(rs.listedAs, k)
	if name != "" {
		catalogue.Put(r)
		rs.listedAs[k] = name
	}
	rs.catalogues[k.Game] = catalogue
	if len(catalogue) == 0 {
		delete(rs.catalogues, k.Game)
	}
}

// sweepIfDue sees to the rooms that nobody comes back to, whose last place was being kept.
func (rs *Rooms) sweepIfDue(now time.Duration) {
	if now-rs.sweptAt <= Grace {
		return
	}
	rs.sweptAt = now
	for k, r := range rs.rooms {
		rs.file(k, r, now)
	}
	maps.DeleteFunc(rs.rendezvous, func(_ string, rv Rendezvous) bool { return now >= rv.Until })
}

// Public yields the public rooms that pass a filter, in the order of their names.
func (rs *Rooms) Public(f Filter, now time.Duration) iter.Seq[signaling.Summary] {
	return rs.catalogues[f.Game].Browse(f, func(r *Room) { sweep(r, now) })
}

// Propose has a rendezvous consider a proposal, and returns its room.
func (rs *Rooms) Propose(p Proposal, now time.Duration) string {
	rs.sweepIfDue(now)
	rs.rendezvous[p.Wish] = rs.rendezvous[p.Wish].Consider(p, now)
	return rs.rendezvous[p.Wish].Room
}
