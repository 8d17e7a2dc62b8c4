package directory

import (
	"bytes"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
)

// levelOf returns the level that a hello is for. A peer that can't follow is on the first.
func levelOf(h *signaling.Hello) signaling.Level {
	if h.Level != nil {
		return *h.Level
	}
	return signaling.Level{Setup: h.Settings.Setup}
}

// wantedTerms returns the terms that a quick match looks for. A peer that follows can build any world.
func wantedTerms(h *signaling.Hello, room signaling.Terms) signaling.Terms {
	terms := h.Terms
	if h.Level != nil {
		terms.World, terms.Protocol = room.World, room.Protocol
	}
	return terms
}

// fitsTicket reports whether a hello is on the terms of its ticket, or on its way to a later level.
func fitsTicket(h *signaling.Hello, level uint32, terms []byte) bool {
	if number := levelOf(h).Number; number != level {
		return number > level
	}
	return terms == nil || bytes.Equal(terms, digestOf(h.Terms))
}

// isOnAnotherLevel reports whether the applicant must build another world first.
func (r *Room) isOnAnotherLevel(a Applicant, now time.Duration) bool {
	have, level := levelOf(a.Hello), r.Lobby.Level
	switch {
	case r.isBehind(a, now):
		return false
	case have.IsUnknown || have.Number != level.Number:
		return true
	case a.Hello.Level == nil, level.Number == 0 && r.isResuming(a):
		return false // the terms decide
	}
	return !have.Equal(level)
}

// isBehind reports whether a straggler has restored the room on a level that the applicant knows to be over.
func (r *Room) isBehind(a Applicant, now time.Duration) bool {
	have := levelOf(a.Hello)
	if have.IsUnknown || have.Number <= r.Lobby.Level.Number || !r.isResuming(a) {
		return false
	}
	isJustRestored := r.Lobby.RestoredAt != 0 && now < r.Lobby.RestoredAt+Amnesia
	return a.Earlier.Level == have.Number || isJustRestored
}

// vetWorld says why the applicant's world isn't the room's. Whoever is told the level has passed every other check, but that for space.
func (r *Room) vetWorld(a Applicant, now time.Duration) (mismatch, moved *signaling.Refusal) {
	terms := a.Hello.Terms
	if r.isOnAnotherLevel(a, now) {
		moved = signaling.MovedTo(r.Lobby.Level)
	}
	if moved != nil || r.isBehind(a, now) {
		terms.World, terms.Protocol = r.Terms.World, r.Terms.Protocol
	}
	return r.Terms.Admit(terms), moved
}

// advance carries out the order to go to the next level.
func (r *Room) advance(o *signaling.Order, now time.Duration) *signaling.Refusal {
	switch current := r.Lobby.Level.Number; {
	case o.Level.Number <= current:
		return nil // it is a repeat, or another leader was first
	case o.Level.Number != current+1 || o.Terms.Version != r.Terms.Version:
		return cannot("that is not the next level of this room")
	}
	level := *o.Level
	level.Began = now.Milliseconds()
	r.moveTo(level, o.Terms, now)
	return nil
}

func (r *Room) moveTo(level signaling.Level, terms signaling.Terms, now time.Duration) {
	r.setLevel(level, now)
	r.Terms = terms
	r.Lobby.touch(now)
}

func (r *Room) setLevel(level signaling.Level, now time.Duration) {
	level.Began = min(max(level.Began, 0), now.Milliseconds())
	r.Lobby.Level = level
}

// vetFounder sends a peer back to its own set-up, if it has built another room's level and found that room full or gone.
func vetFounder(h *signaling.Hello) *signaling.Refusal {
	own := signaling.Level{Setup: h.Settings.Setup}
	if h.Ticket != nil || levelOf(h).Equal(own) {
		return nil
	}
	return signaling.MovedTo(own)
}
