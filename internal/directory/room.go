package directory

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Grace is how long a place is kept for a peer whose connection ended without a
// goodbye. Sockets are cut routinely, and that must cost no one their place.
const Grace = 15 * time.Second

// longAgo is past by any instance's clock, and isn't zero.
const longAgo time.Duration = 1

// Key names a room. Games are kept apart by name.
type Key struct{ Game, Room string }

// Room is who may enter a room and who is in it. It exists for as long as it
// has a place taken; the zero Room doesn't exist. A backend stores it as JSON
// and changes it atomically, which is all that capacity takes.
type Room struct {
	Terms signaling.Terms `json:"terms"`
	// Owner is a player, usually the one who made the room, or "".
	Owner    string `json:"owner"`
	Capacity int    `json:"capacity"`
	// Password is a hash, salted with First.
	Password []byte `json:"password,omitempty"`
	// First and Last are connection numbers. The first is also the room's birth.
	First  uint64            `json:"first"`
	Last   uint64            `json:"last"`
	Places map[peer.ID]Place `json:"places"`
	// Unlisted is what a backend that doesn't list every place adds to len(Places) to count them.
	Unlisted int `json:"-"`
	// Lobby is stored apart, since an instance of the first release drops what it doesn't know of the rest.
	Lobby Lobby `json:"-"`
}

// Place is one peer's.
type Place struct {
	Conn     uint64 `json:"c"`
	Instance string `json:"i"`
	// Until is the Unix time up to which it is kept, or zero while connected.
	Until time.Duration `json:"u,omitempty"`
	// Player is a [PlayerTag].
	Player string `json:"p,omitempty"`
}

// PlayerTag is a short hash of a player's ID.
func PlayerTag(player string) string {
	sum := sha256.Sum256([]byte(player))
	return hex.EncodeToString(sum[:10])
}

// IsConnected reports whether the place's peer is, as far as its instance knows.
func (p Place) IsConnected() bool { return p.Until == 0 }

// HasLapsed reports whether the place's grace is over at a Unix time.
func (p Place) HasLapsed(now time.Duration) bool { return p.Until != 0 && now >= p.Until }

// Exists reports whether a room that has been swept does.
func (r *Room) Exists() bool { return len(r.Places) > 0 }

// Sweep frees the places whose grace is over or whose instance has died.
func (r *Room) Sweep(now time.Duration, alive func(instance string) bool) {
	isGone := func(p Place) bool { return p.HasLapsed(now) || !alive(p.Instance) }
	hasLostPeers := false
	maps.DeleteFunc(r.Places, func(_ peer.ID, p Place) bool {
		gone := isGone(p)
		hasLostPeers = hasLostPeers || gone && p.IsConnected()
		return gone
	})
	if !r.Exists() {
		*r = Room{}
		if hasLostPeers {
			r.Lobby.ForgottenAt = now
		}
		return
	}
	r.Lobby.Members = slices.DeleteFunc(r.Lobby.Members, func(m Member) bool { return isGone(m.Place) })
	r.Lobby.Reservations = slices.DeleteFunc(r.Lobby.Reservations, func(res Reservation) bool { return now >= res.Until })
}

// Limit returns how many places the room has.
func (r *Room) Limit() int { return cmp.Or(r.Capacity, signaling.DefaultPeers) }

// free returns how many places a stranger could have.
func (r *Room) free() int {
	free := r.Limit() - len(r.Places) - r.Unlisted
	for _, res := range r.Lobby.Reservations {
		free -= res.unclaimed()
	}
	return free
}

// placesOf returns the listed places of a player.
func (r *Room) placesOf(player string) map[peer.ID]Place {
	tag, places := PlayerTag(player), map[peer.ID]Place{}
	for id, p := range r.Places {
		if p.Player == tag {
			places[id] = p
		}
	}
	return places
}

// maxSiblings is the most windows that a player has. More are bots that share a token.
const maxSiblings = 16

// Siblings returns the listed places of the other peers of an applicant's player that seem to
// be connected, unless there are very many. One may be the ghost of a game that has crashed.
func (r *Room) Siblings(a Applicant) map[peer.ID]Place {
	places := r.placesOf(a.Player)
	delete(places, a.id())
	maps.DeleteFunc(places, func(_ peer.ID, p Place) bool { return !p.IsConnected() })
	if len(places) == 0 || len(places) > maxSiblings {
		return nil
	}
	return places
}

// Release ends a connection at a Unix time, and keeps its place for a grace unless it has
// left for good. It leaves a later connection of the same peer alone, and then reports false.
func (r *Room) Release(s Seat, now time.Duration, forGood bool) (isChanged bool) {
	until := now + Grace
	if forGood {
		until = longAgo
	}
	if place, has := r.Places[s.Peer]; has && place.Conn == s.Conn {
		place.Until = until
		r.Places[s.Peer] = place
		isChanged = true
	}
	if isChanged && forGood {
		r.giveBackReservation(s.Peer, now)
	}
	if m := r.Lobby.member(s.Peer); m != nil && m.Place.Conn == s.Conn {
		m.Place.Until = until
		m.AwayAt = cmp.Or(m.AwayAt, min(now+leaderGrace, until))
		r.Lobby.touch(now)
		isChanged = true
	}
	return isChanged
}
