package directory

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// maxInsiders limits the players whom a locked room lets back in without a ticket.
const maxInsiders = 256

func cannot(format string, args ...any) *signaling.Refusal {
	return signaling.Refuse(signaling.BadRequest, fmt.Sprintf(format, args...))
}

// Obey carries out an order from a seat at a Unix time, or says why not. To repeat it is harmless.
func (r *Room) Obey(s Seat, o *signaling.Order, now time.Duration) *signaling.Refusal {
	if err := o.Check(); err != nil {
		return cannot("%v", err)
	}
	settings := r.Lobby.Notices.Settings()
	leader, isLed := r.Status().leader(now)
	switch {
	case o.Verb == signaling.HandOver && isLed && leader.Peer == o.Peer && settings.Chosen == o.Peer:
		return nil // it is a repeat, from one who no longer leads
	case !isLed:
		return signaling.Refuse(signaling.NotLeader, "the signaler has just restarted, and is waiting for the room to return")
	case leader.Peer != s.Peer:
		return signaling.Refuse(signaling.NotLeader, fmt.Sprintf("%q leads it", leader.Name))
	}
	switch o.Verb {
	case signaling.Kick:
		return r.remove(leader, o, lobby.Kicked, now)
	case signaling.Ban:
		return r.remove(leader, o, lobby.Banned, now)
	case signaling.Unban:
		if r.Lobby.Notices.About(o.Player).Verdict == lobby.Banned {
			r.decide(lobby.Notice{Player: o.Player, Verdict: lobby.Pardoned}, now)
		}
		return nil
	case signaling.Advance:
		return r.advance(o, now)
	case signaling.HandOver:
		if !r.mayBePresent(o.Peer, now) {
			return cannot("that peer is not in the room")
		}
		settings.Chosen = o.Peer
	case signaling.Lock, signaling.Unlock:
		settings.Locked = o.Verb == signaling.Lock
	case signaling.Tag:
		settings.Tags = o.Tags.Normal()
	}
	r.decide(lobby.Notice{Settings: settings}, now)
	return nil
}

// mayBePresent gives the benefit of the doubt in a room whose places aren't all listed.
func (r *Room) mayBePresent(id peer.ID, now time.Duration) bool {
	if m := r.Lobby.member(id); m != nil {
		return m.isPresent(now)
	}
	if place, isListed := r.Places[id]; isListed {
		return place.IsConnected()
	}
	return r.Unlisted > 0
}

func (r *Room) remove(leader Member, o *signaling.Order, verdict lobby.Verdict, now time.Duration) *signaling.Refusal {
	hasRole := func(role peer.Role) bool {
		return slices.ContainsFunc(r.Lobby.Members, func(m Member) bool { return m.Player == o.Player && m.Role == role })
	}
	switch {
	case o.Player == leader.Player:
		return cannot("that is the leader's own player")
	case o.Player == r.Owner || hasRole(peer.Owner):
		return cannot("the room's owner can't be removed")
	case hasRole(peer.Dedicated):
		return cannot("a dedicated peer can't be removed")
	case r.Lobby.Notices.About(o.Player).Verdict == lobby.Banned:
		return nil
	case !r.decide(lobby.Notice{Player: o.Player, Verdict: verdict, Name: o.Name, Reason: o.Reason}, now):
		return cannot("the room has %d bans, which is the limit; lift one first", lobby.MaxRemovals)
	}
	return nil
}

// decide posts a new notice, and reports whether there was space for it.
func (r *Room) decide(n lobby.Notice, now time.Duration) bool {
	n.At = max(now.Milliseconds(), r.Lobby.Notices.Latest()+1)
	// A kick covers each peer that is here, even one that a faster clock has admitted.
	for _, m := range r.Lobby.Members {
		if m.Player == n.Player {
			n.At = max(n.At, m.ArrivedAt/1000)
		}
	}
	return r.Post(n, now)
}

// Post takes a notice of this room at a Unix time, and reports whether it is news.
func (r *Room) Post(n lobby.Notice, now time.Duration) bool {
	l := &r.Lobby
	board, isNews := l.Notices.Post(n)
	if !isNews {
		return false
	}
	isNewlyLocked := board.Settings().Locked && !l.Notices.Settings().Locked
	l.Notices = board
	l.Members = slices.DeleteFunc(l.Members, func(m Member) bool { return n.Excludes(m.Info(), m.ArrivedAt/1000) })
	l.Insiders = slices.DeleteFunc(l.Insiders, func(tag string) bool { return !board.Settings().Locked || tag == PlayerTag(n.Player) })
	if isNewlyLocked {
		r.noteInsiders(now)
	}
	r.rank()
	l.touch(now)
	return true
}

// noteInsiders takes down who is in the room. A place may still be that of a player who has just been removed.
func (r *Room) noteInsiders(now time.Duration) {
	isRemoved := map[string]bool{"": true}
	for _, n := range r.Lobby.Notices {
		isRemoved[PlayerTag(n.Player)] = true
	}
	for _, m := range r.Lobby.Members {
		r.noteInsider(m.Place.Player, now)
	}
	for _, id := range slices.SortedFunc(maps.Keys(r.Places), peer.ID.Compare) {
		if tag := r.Places[id].Player; !isRemoved[tag] {
			r.noteInsider(tag, now)
		}
	}
}

// noteInsider lets the player with some tag, who is in a locked room, come back after a crash.
func (r *Room) noteInsider(tag string, now time.Duration) {
	l := &r.Lobby
	if l.Notices.Settings().Locked && len(l.Insiders) < maxInsiders && !slices.Contains(l.Insiders, tag) {
		l.Insiders = append(l.Insiders, tag)
		l.touch(now)
	}
}
