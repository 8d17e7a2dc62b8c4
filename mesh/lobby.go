package mesh

import (
	"iter"
	"maps"
	"slices"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Lobby is the room as a whole. Don't change its map or its slice.
type Lobby struct {
	// Leader is the room's owner if present, and else whoever has been there longest, unless the lead
	// has been handed over. While the signaler is down it is the last one known. The ID is zero if none is.
	Leader peer.Info
	// Owner is the player whose room it is.
	Owner          string
	Capacity       int
	Public, Locked bool
	Tags           map[string]string
	Setup          string
	Bans           []Ban
	// SaveAway says that the peer who has the room's save has been gone for 3 s, or has yet to come. Until it is back,
	// inputs to the room's Confirmed entities are refused, and portables stay in their zones. It is always false in
	// a world that has neither, and on a signaler of the first release.
	SaveAway bool
}

// Ban is a player whom the room keeps out, with the name and the message that the leader gave.
type Ban struct{ Player, Name, Message string }

// Lobby returns the room's, from [Ready] on.
func (s *Session) Lobby() Lobby { return s.view.lobby }

// Leads reports whether this peer is the room's leader.
func (s *Session) Leads() bool { return s.view.lobby.Leader.ID == s.view.self.ID }

// Roster yields the other peers that this one knows to be in the room: the leader, and those that
// it is linked to. The leader also knows the 64 who have been there longest, wherever they are.
func (s *Session) Roster() iter.Seq[peer.Info] {
	return func(yield func(peer.Info) bool) {
		v := &s.view
		for _, who := range v.roster {
			if !yield(v.named(who)) {
				return
			}
		}
		for i := range v.linked {
			p := &v.linked[i]
			isYielded := slices.ContainsFunc(v.roster, func(who peer.Info) bool { return who.ID == p.ID })
			if !isYielded && !yield(p.Info) {
				return
			}
		}
	}
}

// Kick puts a player out of the room, with all their windows. They are shown the message, a
// line of up to 200 bytes, and may come back. The room's owner and a dedicated peer can't be removed.
//
// Like the other orders below, it is for the leader, and else fails with [ErrNotLeader]. The
// signaler carries it out a moment later, or an [OrderFailed] says why not.
func (s *Session) Kick(who peer.Info, message string) error {
	return s.order(signaling.Order{Verb: signaling.Kick, Player: who.Player, Name: who.Name, Reason: message})
}

// Ban is Kick for as long as the room lasts, and works on a player who has left too. A room
// holds 256 bans. A guest who starts afresh is another player, whom only a lock or a password stops.
func (s *Session) Ban(who peer.Info, message string) error {
	return s.order(signaling.Order{Verb: signaling.Ban, Player: who.Player, Name: who.Name, Reason: message})
}

// Unban lifts one of [Lobby.Bans].
func (s *Session) Unban(ban Ban) error {
	return s.order(signaling.Order{Verb: signaling.Unban, Player: ban.Player})
}

// SetLocked keeps newcomers out, or lets them in again. The owner, a dedicated peer and
// a player who was in the room when it was locked can still enter.
func (s *Session) SetLocked(locked bool) error {
	if locked {
		return s.order(signaling.Order{Verb: signaling.Lock})
	}
	return s.order(signaling.Order{Verb: signaling.Unlock})
}

// SetTags replaces the room's tags.
func (s *Session) SetTags(tags map[string]string) error {
	return s.order(signaling.Order{Verb: signaling.Tag, Tags: maps.Clone(tags)})
}

// SetLeader makes another peer the leader, until it leaves or the owner returns from an absence.
func (s *Session) SetLeader(who peer.Info) error {
	return s.order(signaling.Order{Verb: signaling.HandOver, Peer: who.ID})
}

func (s *Session) order(o signaling.Order) error {
	return s.core.Do(func(n *node.Node) error { return n.Order(o) })
}
