package mesh

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// playersView is the other peers' part of a view.
type playersView struct {
	// players and those of the frame before are in the order of their IDs.
	players, before []shownPlayer
	linked          []linkedPeer
}

type shownPlayer struct {
	Player
	link *state.Peer // says why it closed; to be read only in Update
}

// linkedPeer has an avatar or not. A presence is replaced, never changed, so the
// view can share it with the node.
type linkedPeer struct {
	peer.Info
	wire.Presence
}

// advanceTo drops the players whose IDs are less than id, and returns the rest,
// and whether the first of those is id's.
func advanceTo(players []shownPlayer, id peer.ID) (rest []shownPlayer, found bool) {
	for ; len(players) > 0; players = players[1:] {
		if players[0].ID == id {
			return players, true
		}
		if players[0].ID.Compare(id) > 0 {
			break
		}
	}
	return players, false
}

func (v *view) updatePlayers(st *state.State) {
	v.players, v.before = v.before[:0], v.players
	v.linked = v.linked[:0]
	before := v.before
	for _, link := range st.Peers.Values() {
		v.linked = append(v.linked, linkedPeer{Info: link.Info, Presence: link.Presence})
		if !st.InSight(link) || !link.Avatar.IsShown {
			continue
		}
		v.show(link)
		p := &v.players[len(v.players)-1].Player
		var wasShown bool
		before, wasShown = advanceTo(before, p.ID)
		if !wasShown {
			v.emit(PlayerJoined{Player: *p})
		} else if before[0].Profile != p.Profile || before[0].Name != p.Name {
			v.emit(ProfileChanged{Player: *p})
		}
	}
}

func (v *view) show(link *state.Peer) {
	avatar, units := &link.Avatar, v.world.UnitsPerMetre()
	v.players = append(v.players, shownPlayer{link: link, Player: Player{
		Info:       link.Info,
		State:      avatar.Shown.Scale(units),
		Zone:       v.zoneName(link.Occupied),
		Profile:    avatar.Profile,
		Parent:     avatar.Shown.Parent,
		Time:       time.Unix(0, int64(avatar.Shown.Time)),
		Held:       avatar.Shown.Held,
		Latest:     avatar.Latest.Pos.Scale(units),
		LatestTime: time.Unix(0, int64(avatar.LatestTime)),
	}})
}

func (v *view) emitDepartures() {
	players := v.players
	for i := range v.before {
		p := &v.before[i]
		var isShown bool
		players, isShown = advanceTo(players, p.ID)
		if !isShown {
			v.emit(PlayerLeft{Player: p.Player, Reason: leaveReason(p.link.Closed)})
		}
	}
}

func leaveReason(closed state.Cause) LeaveReason {
	switch closed {
	case state.Left:
		return Quit
	case state.Silent:
		return TimedOut
	case state.Broken:
		return LinkLost
	case state.Abusive:
		return Misbehaved
	case state.Kicked:
		return Kicked
	case state.Banned:
		return Banned
	default:
		return OutOfInterest
	}
}
