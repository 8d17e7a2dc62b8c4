package moderation

import (
	"time"

	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/quota"
)

// Peers usually have the same notices, straight from the signaler. So they compare
// digests, and send notices only where those differ.

// headStart is how long the signaler is given to tell the others of a new notice.
const headStart = 300 * time.Millisecond

// intakeRate limits the signatures that one peer can have this node check.
var intakeRate = quota.Rate{PerSecond: 64, Burst: 4 * lobby.MaxRemovals, Overhead: 1}

// exchange is what has passed on one link.
type exchange struct {
	// told is the last digest that this node sent, and heard the last that the peer did.
	// Zero is that of no notices, which goes without saying.
	told, heard uint32
	// sent holds when each notice was made that the peer has been sent, or is known to have.
	sent   map[string]int64
	intake quota.Meter
}

func (m *Moderation) exchangeWith(p *state.Peer) *exchange {
	if m.exchanges[p.ID] == nil {
		m.exchanges[p.ID] = &exchange{sent: map[string]int64{}}
	}
	return m.exchanges[p.ID]
}

func (m *Moderation) reviewExchanges() {
	if m.digest == 0 || !m.st.Reached(m.changedAt+headStart, "moderation: compare notices") {
		return
	}
	for _, p := range m.st.Peers.Values() {
		if p.Capabilities.Has(wire.HoldsNotices) && m.exchangeWith(p).told != m.digest {
			m.tell(p)
		}
	}
}

func (m *Moderation) tell(p *state.Peer) {
	m.exchangeWith(p).told = m.digest
	m.st.Send(p.ID, &wire.NoticeDigest{Digest: m.digest})
}

// compare takes a peer's digest. If that differs, each side sends the other its notices.
func (m *Moderation) compare(p *state.Peer, digest uint32) {
	x := m.exchangeWith(p)
	isNews := digest != x.heard
	x.heard = digest
	held := make(map[string]int64, len(m.st.Lobby.Notices))
	for _, n := range m.st.Lobby.Notices {
		held[n.Player] = n.At
		if digest != m.digest && x.sent[n.Player] != n.At {
			m.st.Send(p.ID, &wire.Notice{Signed: *m.st.Lobby.Signed[n.Player]})
		}
	}
	x.sent = held
	if isNews && digest != m.digest {
		m.tell(p)
	}
}
