package directory

import (
	"maps"
	"time"

	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
)

// Rooms is all the rooms of a signaler that is the only instance. Times are Unix times.
type Rooms struct {
	rooms      map[Key]*Room
	public     map[Key]*Room
	rendezvous map[string]Rendezvous
	startedAt  time.Duration
	sweptAt    time.Duration
}

// NewRooms returns those of a signaler that starts now, and so has forgotten any from before.
func NewRooms(now time.Duration) *Rooms {
	return &Rooms{rooms: map[Key]*Room{}, public: map[Key]*Room{}, rendezvous: map[string]Rendezvous{}, startedAt: now}
}

// Update sweeps a room, which may not exist, and lets change alter it.
func (rs *Rooms) Update(k Key, now time.Duration, change func(*Room)) {
	rs.sweepIfDue(now)
	r := rs.rooms[k]
	if r == nil || rs.dropIfEnded(k, r, now) {
		r = &Room{Lobby: Lobby{ForgottenAt: rs.startedAt}}
	}
	change(r)
	rs.rooms[k] = r
	delete(rs.public, k)
	if r.IsPublic() {
		rs.public[k] = r
	}
	rs.dropIfEnded(k, r, now)
}

func (rs *Rooms) dropIfEnded(k Key, r *Room, now time.Duration) bool {
	r.Sweep(now, func(string) bool { return true })
	if r.Exists() {
		return false
	}
	delete(rs.rooms, k)
	delete(rs.public, k)
	return true
}

// sweepIfDue sees to the rooms that nobody comes back to, whose last place was being kept.
func (rs *Rooms) sweepIfDue(now time.Duration) {
	if now-rs.sweptAt <= Grace {
		return
	}
	rs.sweptAt = now
	for k, r := range rs.rooms {
		rs.dropIfEnded(k, r, now)
	}
	maps.DeleteFunc(rs.rendezvous, func(_ string, rv Rendezvous) bool { return now >= rv.Until })
}

// Public returns the public rooms of a game that have some tags, in any order.
func (rs *Rooms) Public(game string, tags lobby.Tags, now time.Duration) (found []signaling.Summary) {
	for k, r := range rs.public {
		if k.Game == game && r.HasTags(tags) && !rs.dropIfEnded(k, r, now) {
			found = append(found, r.Summary(k))
		}
	}
	return found
}

// Propose has a rendezvous consider a proposal, and returns its room.
func (rs *Rooms) Propose(p Proposal, now time.Duration) string {
	rs.sweepIfDue(now)
	rs.rendezvous[p.Wish] = rs.rendezvous[p.Wish].Consider(p, now)
	return rs.rendezvous[p.Wish].Room
}
