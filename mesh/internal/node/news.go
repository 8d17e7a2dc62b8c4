package node

import (
	"errors"
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/internal/node/clock"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/zone"
)

// This file is what a driver tells a node.

// Welcomed takes the signaler's welcome, which answers a hello that was sent a
// round trip ago.
func (n *Node) Welcomed(w *signaling.Welcome, rtt time.Duration) error {
	claims, err := w.Ticket.Read()
	if err != nil || claims.Info().ID != n.st.Self.ID || len(w.Keys) > ticket.MaxKeys || !clock.Plausible(w.Now) {
		return fmt.Errorf("the signaler's welcome is not valid for peer %v", n.st.Self.ID)
	}
	n.signals++
	hasMoved := n.isAnotherRoom(claims, w.Keys)
	n.post(state.Welcomed{Welcome: w, Claims: claims, RTT: rtt})
	if hasMoved {
		n.woke(state.Woke{}) // as after a pause, others have been playing without it
	}
	return nil
}

// isAnotherRoom reports whether a new ticket is for another room of the same name than the last. A
// signaler that has drawn a new secret can't tell, and gives everyone a new birth.
func (n *Node) isAnotherRoom(claims ticket.Claims, keys []ticket.Key) bool {
	last := &n.st.Signaler
	if last.Ticket == nil || claims.SharesBirth(last.Claims) {
		return false
	}
	_, err := last.Ticket.Verify(keys, claims.Game, last.Claims.Room, n.st.Now.Room)
	return !errors.Is(err, ticket.ErrSignature)
}

// Signaled takes a message from the signaler.
func (n *Node) Signaled(m *signaling.Message) {
	if n.st.Signaler.Connected {
		n.signals++
		n.post(state.Signaled{Message: m})
	}
}

// Disconnected notes that the signaler is out of reach. No link drops. Losing a
// connection is routine and comes without a reason; failing to get it back is
// an outage, and says why.
func (n *Node) Disconnected(why error) { n.post(state.Disconnected{Err: why}) }

// Loaded takes the store's answer to a [state.Load].
func (n *Node) Loaded(z zone.Index, records []*entity.Record, err error) {
	n.post(state.Loaded{Zone: z, Records: records, Err: err})
}

// Saved takes the store's answer to a [state.Save].
func (n *Node) Saved(err error) { n.post(state.Saved{Err: err}) }

// LedgerRead takes the store's answer to a [state.ReadLedger].
func (n *Node) LedgerRead(e state.LedgerRead) { n.post(e) }

// LedgerWritten takes the store's answer to a [state.WriteLedger].
func (n *Node) LedgerWritten(e state.LedgerWritten) { n.post(e) }

// Described takes the offer or the answer that the driver was asked for. Like
// the rest of a link's news, it is ignored once that link has been closed.
func (n *Node) Described(l state.Link, description string) { n.links.Described(l, description) }

// Gathered takes a local candidate. It must come after the description.
func (n *Node) Gathered(l state.Link, candidate string) { n.links.Gathered(l, candidate) }

// Refused notes that a TURN server has turned a link away.
func (n *Node) Refused(l state.Link, why error) { n.links.Refused(l, why) }

// Connected notes that ICE has found a path.
func (n *Node) Connected(l state.Link) { n.links.Connected(l) }

// Opened notes that a link's channels are open. It must come before any message.
func (n *Node) Opened(l state.Link) {
	n.links.Opened(l)
	n.drain()
}

// Lost notes that a link's connection has ended, or could not be made.
func (n *Node) Lost(l state.Link, err error) {
	n.links.Lost(l, err)
	n.drain()
}

// ReceiveControl takes a chunk from a link's control channel.
func (n *Node) ReceiveControl(l state.Link, chunk []byte) {
	n.links.ReceiveControl(l, chunk)
	n.drain()
}

// ReceiveMotion takes a datagram from a link's motion channel.
func (n *Node) ReceiveMotion(l state.Link, datagram []byte) {
	n.links.ReceiveMotion(l, datagram)
	n.drain()
}
