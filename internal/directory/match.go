package directory

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

const (
	// PartyLife is how long places are kept for the rest of a party.
	PartyLife = 30 * time.Second
	// foundingLife is how long a new room is pointed to. By then every instance lists it.
	foundingLife = 10 * time.Second
	// maxListedTries limits the listed rooms that one quick match tries, and maxMatchTries all of them.
	maxListedTries = 8
	maxMatchTries  = 256
	// maxReservations limits the parties that one room remembers.
	maxReservations = 64
)

// Reservation keeps places for a party.
type Reservation struct {
	// Party is the key of its Rendezvous.
	Party   string        `json:"party"`
	Size    int           `json:"size"`
	Arrived []peer.ID     `json:"arrived"`
	Until   time.Duration `json:"until"`
}

func (res Reservation) unclaimed() int { return max(res.Size-len(res.Arrived), 0) }

// wish returns a hash of what a quick match looks for, for a party with some key or for anyone.
func wish(h *signaling.Hello, party string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %x %q %q", h.Game, digestOf(wantedTerms(h, signaling.Terms{})), h.Settings.Tags.Normal(), party))
	return hex.EncodeToString(sum[:16])
}

func (a Applicant) isInParty() bool { return a.Hello.Mode == signaling.Quick && a.Hello.Party.Size > 0 }

// reservationOf returns that of the applicant's party, or nil.
func (r *Room) reservationOf(a Applicant) *Reservation {
	if !a.isInParty() {
		return nil
	}
	party := wish(a.Hello, a.Hello.Party.Key)
	for i := range r.Lobby.Reservations {
		if r.Lobby.Reservations[i].Party == party {
			return &r.Lobby.Reservations[i]
		}
	}
	return nil
}

// placesNeededBy returns how many free places the applicant takes: its party's, if it is the first of one.
func (r *Room) placesNeededBy(a Applicant) int {
	switch res := r.reservationOf(a); {
	case res != nil && res.unclaimed() > 0:
		return 0
	case res == nil && a.isInParty():
		return a.Hello.Party.Size
	}
	return 1
}

// suits reports whether a quick match may put the applicant in the room, space aside.
func (r *Room) suits(a Applicant) bool {
	if r.reservationOf(a) != nil {
		return true
	}
	canReserve := !a.isInParty() || len(r.Lobby.Reservations) < maxReservations
	return r.IsPublic() && r.hasTags(a.Hello.Settings.Tags.Normal()) && canReserve
}

// reserve notes that one of a party has arrived, and keeps places for the rest.
func (r *Room) reserve(a Applicant, now time.Duration) {
	if !a.isInParty() {
		return
	}
	if r.reservationOf(a) == nil {
		made := Reservation{Party: wish(a.Hello, a.Hello.Party.Key), Size: a.Hello.Party.Size, Until: now + PartyLife}
		r.Lobby.Reservations = append(r.Lobby.Reservations, made)
	}
	if res := r.reservationOf(a); res.unclaimed() > 0 && !slices.Contains(res.Arrived, a.id()) {
		res.Arrived = append(res.Arrived, a.id())
		r.Lobby.touch(now)
	}
}

// giveBackReservation keeps a leaver's place for its party, which may well ask again at once.
func (r *Room) giveBackReservation(id peer.ID, now time.Duration) {
	for i := range r.Lobby.Reservations {
		res := &r.Lobby.Reservations[i]
		if at := slices.Index(res.Arrived, id); at >= 0 {
			res.Arrived = slices.Delete(res.Arrived, at, at+1)
			r.Lobby.touch(now)
		}
	}
}

// Rendezvous names the room that those with one wish are to try next. It is how
// people who ask at the same moment, at any instances, choose the same.
type Rendezvous struct {
	Room string
	// Until is the Unix time up to which it holds.
	Until time.Duration
}

// Proposal is a room for a Rendezvous, from someone who has been turned away by others.
type Proposal struct {
	// Wish is the rendezvous's key.
	Wish  string
	Room  string
	Life  time.Duration
	Tried []string
}

// Consider returns the rendezvous after a proposal at a Unix time.
func (rv Rendezvous) Consider(p Proposal, now time.Duration) Rendezvous {
	if now < rv.Until && !slices.Contains(p.Tried, rv.Room) {
		return rv
	}
	return Rendezvous{Room: p.Room, Until: now + p.Life}
}

// Market is where a quick match looks.
type Market interface {
	// PublicRooms returns those that pass a filter. They may be a moment out of date.
	PublicRooms(Filter) (iter.Seq[signaling.Summary], error)
	// Propose has a rendezvous consider a proposal, atomically, and returns its room.
	Propose(Proposal) (room string, err error)
	NewCode() string
	// Try asks a room for a place. One that must exist isn't made.
	Try(room string, mustExist bool) error
}

// Match finds a room for a hello that asks for a quick match. It returns nil once a Try has.
func Match(m Market, h *signaling.Hello) error {
	listed, err := m.PublicRooms(Filter{Game: h.Game, Tags: h.Settings.Tags.Normal()})
	if err != nil {
		return err
	}
	candidates := rankCandidates(listed, h)
	var tried []string
	for range maxMatchTries {
		candidates = slices.DeleteFunc(candidates, func(room string) bool { return slices.Contains(tried, room) })
		room, err := choose(m, h, candidates, tried)
		if err != nil {
			return err
		}
		isListed := slices.Contains(candidates, room)
		err = m.Try(room, isListed)
		refusal, isRefusal := errors.AsType[*signaling.Refusal](err)
		canFollow := isRefusal && refusal.Code == signaling.Moved && h.Level != nil
		if !isRefusal || canFollow || !concernsOneRoom(refusal.Code, isListed) {
			return err
		}
		tried = append(tried, room)
	}
	return signaling.Refuse(signaling.Unavailable, "every room filled up before this player was in; try again")
}

// rankCandidates returns the names of the rooms that fit, fullest first.
func rankCandidates(listed iter.Seq[signaling.Summary], h *signaling.Hello) (names []string) {
	var rooms []signaling.Summary
	for s := range listed {
		if s.Terms == wantedTerms(h, s.Terms) && !s.Locked && !s.Password && s.Free >= max(h.Party.Size, 1) {
			rooms = append(rooms, s)
		}
	}
	slices.SortFunc(rooms, func(a, b signaling.Summary) int {
		return cmp.Or(cmp.Compare(b.Capacity-b.Free, a.Capacity-a.Free), cmp.Compare(a.Room, b.Room))
	})
	for _, s := range rooms[:min(len(rooms), maxListedTries)] {
		names = append(names, signaling.NormalRoom(s.Room))
	}
	return names
}

// choose returns the room to try next: the party's, else the best candidate, else the one that is being founded.
func choose(m Market, h *signaling.Hello, candidates, tried []string) (room string, err error) {
	if len(candidates) > 0 {
		room = candidates[0]
	} else {
		room, err = m.Propose(Proposal{Wish: wish(h, ""), Room: m.NewCode(), Life: foundingLife, Tried: tried})
	}
	if err != nil || h.Party.Size == 0 {
		return room, err
	}
	return m.Propose(Proposal{Wish: wish(h, h.Party.Key), Room: room, Life: PartyLife, Tried: tried})
}

// concernsOneRoom reports whether another room might answer otherwise. An operator's denial
// is taken to be of the player, unless it is for a room that someone else has listed.
func concernsOneRoom(code signaling.Code, isListed bool) bool {
	switch code {
	case signaling.Unavailable, signaling.TooFast:
		return false
	case signaling.Denied:
		return isListed
	default:
		return true
	}
}
