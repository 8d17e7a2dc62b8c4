package mesh

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// lobbyView is the room as a whole, in a view.
type lobbyView struct {
	lobby Lobby
	// roster is the other peers that the signaler has named, the leader first.
	roster       []peer.Info
	lobbyVersion uint64
	// announcedLeader is that of the last LeaderChanged.
	announcedLeader peer.ID
}

func (v *view) updateLobby(st *state.State) {
	v.lobby.Owner = st.Signaler.Claims.Owner
	v.lobby.Capacity = cmp.Or(st.Signaler.Claims.Capacity, signaling.DefaultPeers)
	isChanged := v.ready && v.lobby.SaveAway != st.Store.IsSaveAway
	if isChanged {
		v.lobby.SaveAway = st.Store.IsSaveAway
	}
	if st.Lobby.Version != v.lobbyVersion {
		v.lobbyVersion = st.Lobby.Version
		isChanged = v.updateSettings(&st.Lobby) || isChanged
		v.updateRoster(&st.Lobby.Leadership)
	}
	if isChanged {
		v.emit(LobbyChanged{})
	}
	leader := &v.lobby.Leader
	// A peer of the first release tells its name only to those that it is linked to.
	if link := st.Peers.Get(leader.ID); link != nil && leader.Name == "" {
		leader.Name = link.Name
	}
	if v.ready && leader.ID != v.announcedLeader && !leader.ID.IsZero() {
		v.announcedLeader = leader.ID
		v.emit(LeaderChanged{Leader: *leader})
	}
}

// updateSettings reports whether the game has been shown other settings before.
func (v *view) updateSettings(now *state.Lobby) (isChanged bool) {
	before, settings := v.lobby, now.Notices.Settings()
	l := &v.lobby
	l.Public, l.Locked = settings.Public, settings.Locked
	l.Tags = maps.Clone(settings.Tags)
	l.Setup = string(settings.Setup)
	if v.level != nil {
		l.Setup = string(v.level.Setup)
	}
	l.Bans = nil
	for _, n := range now.Notices.Bans() {
		l.Bans = append(l.Bans, Ban{Player: n.Player, Name: n.Name, Message: n.Reason})
	}
	hasBeenShown := !v.announcedLeader.IsZero()
	isSame := l.Locked == before.Locked && maps.Equal(l.Tags, before.Tags) && slices.Equal(l.Bans, before.Bans)
	return hasBeenShown && !isSame
}

func (v *view) updateRoster(now *signaling.Leadership) {
	v.lobby.Leader = now.Leader.Info()
	v.roster = v.roster[:0]
	for _, p := range slices.Concat([]signaling.Person{now.Leader}, now.Roster) {
		if p.Peer != v.self.ID && !p.Peer.IsZero() {
			v.roster = append(v.roster, p.Info())
		}
	}
}

// named returns a peer as its link has it, if there is one and that has told a name.
func (v *view) named(who peer.Info) peer.Info {
	for i := range v.linked {
		if p := &v.linked[i]; p.ID == who.ID && p.Name != "" {
			return p.Info
		}
	}
	return who
}

func removedBy(e *session.RemovedError) Removed {
	if e.IsBanned {
		return Removed{Reason: Banned, Message: e.Reason}
	}
	return Removed{Reason: Kicked, Message: e.Reason}
}

func orderError(e state.OrderFailed) error {
	switch {
	case e.Refusal == nil:
		return fmt.Errorf("the order to %s had no answer: %w", e.Order.Verb, ErrUnreachable)
	case e.Refusal.Code == signaling.BadRequest:
		return fmt.Errorf("can't %s: %s", e.Order.Verb, wire.Reason(e.Refusal.Reason))
	}
	return fmt.Errorf("can't %s: %w", e.Order.Verb, session.Refused(e.Refusal))
}
