package links

import (
	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// This file keeps out a player whom the leader has removed. Every link and tunnel
// starts with a ticket, and a node carries only for those it is linked to.

// isExcluded goes by the last ticket of the pair's peer, and is false until one has been seen.
func (ls *Links) isExcluded(p *pair) bool {
	_, isExcluded := ls.st.Lobby.Notices.Excluding(p.info, int64(p.admittedAt))
	return isExcluded
}

// admits reports whether a step of a link's set-up, which came with a ticket, may go on.
func (ls *Links) admits(p *pair, claims ticket.Claims) bool {
	_, isTicketExcluded := ls.st.Lobby.Notices.Excluding(claims.Info(), claims.Since)
	if isTicketExcluded || ls.isExcluded(p) {
		p.identify(claims) // in the second case, it has been admitted anew
	}
	if isTicketExcluded {
		ls.st.Drop(stats.Forged)
		ls.expel(p)
	}
	return !isTicketExcluded
}

// expelAll follows a new notice. Tunnels go first, while their carriers are there.
func (ls *Links) expelAll() {
	for _, direct := range [...]bool{false, true} {
		for _, p := range ls.pairs.Values() {
			if (p.stage == open) == direct && ls.isExcluded(p) {
				ls.expel(p)
			}
		}
	}
}

// expel ends all that the node has with an excluded peer. It tells the peer why,
// in case the signaler couldn't.
func (ls *Links) expel(p *pair) {
	if p.pipe != nil && p.peer.Capabilities.Has(wire.HoldsNotices) {
		notice := &wire.Notice{Signed: *ls.st.Lobby.Signed[p.info.Player]}
		ls.hand(p, wire.Append(nil, notice))
	}
	cause := state.Kicked
	if ls.st.Lobby.Notices.About(p.info.Player).Verdict == lobby.Banned {
		cause = state.Banned
	}
	ls.close(p, cause)
	ls.st.Unreachable[p.info.ID] = true
	ls.st.Post(state.Expelled{Peer: p.info.ID})
}
