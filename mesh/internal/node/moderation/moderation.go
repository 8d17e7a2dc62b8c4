// Package moderation is a node's side of the room's leader. It keeps who that is,
// takes the leader's orders to the signaler, and holds the notices that result.
// It passes those on to its peers, so that a ban holds while the signaler is down,
// and back to a signaler that has lost them. Package links enforces them.
package moderation

import (
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// Moderation is one node's.
type Moderation struct {
	st *state.State
	orders
	digest    uint32
	changedAt time.Duration
	exchanges map[peer.ID]*exchange
}

// New returns one that knows no leader and holds no notice.
func New(st *state.State) *Moderation {
	return &Moderation{st: st, exchanges: map[peer.ID]*exchange{}}
}

// Keep takes over the lobby that the same peer had on the room's last level.
func (m *Moderation) Keep(l state.Lobby) {
	m.st.Lobby = l
	m.digest = l.Notices.Digest()
}

// Handle takes an event.
func (m *Moderation) Handle(e state.Event) {
	switch e := e.(type) {
	case state.Welcomed:
		m.welcomed(e)
	case state.Signaled:
		m.signaled(e.Message)
	case state.Received:
		if from := m.st.Peers.Get(e.From.ID); from != nil {
			m.receive(from, e.Message)
		}
	case state.LinkClosed:
		delete(m.exchanges, e.Peer.ID)
	}
}

// Review sends the orders and the digests that are due.
func (m *Moderation) Review() {
	m.reviewOrders()
	m.reviewExchanges()
}

func (m *Moderation) welcomed(e state.Welcomed) {
	m.resendOrders()
	if !e.Welcome.Capabilities.Has(signaling.Lobbies) {
		return // the notices hold between peers all the same
	}
	if room := lobby.RoomOf(e.Claims); room != m.st.Lobby.Room {
		m.digest = 0
		m.st.Lobby = state.Lobby{Room: room, Version: m.st.Lobby.Version + 1, Signed: map[string]*lobby.Signed{}}
	}
	if e.Welcome.Notices == m.digest {
		return
	}
	for _, n := range m.st.Lobby.Notices {
		m.tellSignaler(m.st.Lobby.Signed[n.Player])
	}
}

func (m *Moderation) tellSignaler(signed *lobby.Signed) {
	if m.st.Signaler.Capabilities.Has(signaling.Lobbies) {
		m.st.Post(state.Signal{Message: &signaling.Message{Notice: signed}})
	}
}

func (m *Moderation) signaled(message *signaling.Message) {
	switch {
	case message.Leadership != nil:
		m.led(message.Leadership)
	case message.Notice != nil:
		m.take(message.Notice)
	case message.Outcome != nil:
		m.answered(message.Outcome)
	}
}

func (m *Moderation) led(l *signaling.Leadership) {
	isUnprintable := func(p signaling.Person) bool { return !p.IsPrintable() }
	if len(l.Roster) > signaling.MaxRoster || isUnprintable(l.Leader) || slices.ContainsFunc(l.Roster, isUnprintable) {
		m.st.Drop(stats.Malformed)
		return
	}
	m.st.Lobby.Leadership = *l
	m.st.Lobby.Version++
}

// take reports whether a notice is news.
func (m *Moderation) take(signed *lobby.Signed) bool {
	own := &m.st.Lobby
	notice, err := signed.Verify(m.st.Signaler.Keys, own.Room)
	if err != nil || own.Signed == nil {
		m.st.Drop(stats.Forged)
		return false
	}
	board, isNews := own.Notices.Post(notice)
	if !isNews {
		return false
	}
	own.Notices = board
	own.Signed[notice.Player] = signed
	maps.DeleteFunc(own.Signed, func(player string, _ *lobby.Signed) bool { return board.About(player).At == 0 })
	own.Version++
	m.digest, m.changedAt = board.Digest(), m.st.Now.Local
	m.st.ReviewNow()
	if notice.Excludes(m.st.Self, m.st.Signaler.Claims.Since) {
		m.explainLeaving(signed)
	}
	m.st.Post(state.NoticePosted{Notice: notice})
	return true
}

// explainLeaving sends this node's own removal ahead of its goodbye, which could overtake the signaler's word.
func (m *Moderation) explainLeaving(removal *lobby.Signed) {
	for _, p := range m.st.Peers.Values() {
		if p.Capabilities.Has(wire.HoldsNotices) {
			m.st.Send(p.ID, &wire.Notice{Signed: *removal})
		}
	}
}

func (m *Moderation) receive(from *state.Peer, message wire.Message) {
	switch message := message.(type) {
	case *wire.NoticeDigest:
		m.compare(from, message.Digest)
	case *wire.Notice:
		if !m.exchangeWith(from).intake.Take(intakeRate, m.st.Now.Local, 0) {
			m.st.Drop(stats.Flood)
		} else if m.take(&message.Signed) {
			m.tellSignaler(&message.Signed)
		}
	}
}
