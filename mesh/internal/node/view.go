package node

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/budget"
	"github.com/zonemesh/zonemesh/mesh/internal/node/saves"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// This file is what a node shows.

// State returns the node's tables, to read between turns.
func (n *Node) State() *state.State { return n.st }

// Ready reports whether the node holds the state of the zone that it stands in, and its player's own entity;
// or as a spectator, of all that it watches.
func (n *Node) Ready() bool {
	if !n.st.Signaler.Admitted {
		return false
	}
	if own := n.st.Zones.Get(n.st.OwnZone()); own != nil && !own.Synced {
		return false
	}
	if n.st.Location != zone.None {
		return n.st.Synced(n.st.Location)
	}
	return !slices.ContainsFunc(n.st.Zones.Values(), func(z *state.Zone) bool { return !z.Synced })
}

// HasLeft reports whether a node that was closed needs no further turn.
func (n *Node) HasLeft() bool { return n.st.Closing && !n.st.Signaler.Admitted }

// Removal returns the notice that has put the node out of its room, if there is one.
func (n *Node) Removal() (lobby.Notice, bool) {
	return n.st.Lobby.Notices.Excluding(n.st.Self, n.st.Signaler.Claims.Since)
}

// ShutOut reports whether the zone that the node stands in is full.
func (n *Node) ShutOut() bool { return n.st.Listing(n.st.Location).Full }

// Willing reports whether the node offers to host a zone, and may.
func (n *Node) Willing(z zone.Index) bool { return n.election.Willing(z) }

// PlayerAt returns where the node's player or a linked peer's was at a room time, in metres.
func (n *Node) PlayerAt(id peer.ID, at time.Duration) (motion.State, bool) {
	return n.motionsync.Past(id, at)
}

// SaveStatus returns how the node stands with its store.
func (n *Node) SaveStatus() saves.Status {
	status := n.saves.Status()
	status.Err = cmp.Or(status.Err, n.custody.Err())
	return status
}

// Unsaved returns all that the store hasn't acknowledged.
func (n *Node) Unsaved() state.Save { return n.saves.Unsaved() }

// CheckBounds says which limit the node has passed, or returns nil.
func (n *Node) CheckBounds() error {
	zones := []state.Bound{{What: "zones", Count: n.st.Zones.Len(), Limit: signaling.MaxZones}}
	for _, b := range slices.Concat(zones, n.replica.Bounds(), n.repair.Bounds(), n.links.Bounds()) {
		if b.Count > b.Limit {
			return fmt.Errorf("has %d %s; the limit is %d", b.Count, b.What, b.Limit)
		}
	}
	return nil
}

// Stats returns the node's figures, and the driver's name for each link in them.
func (n *Node) Stats() (stats.Session, []state.Link) {
	s := stats.Session{Signals: n.signals, Repairs: n.repair.Repairs(), Drops: n.st.Drops, Upload: budget.Describe(&n.st.Upload)}
	names := n.links.Describe(&s)
	for i := range s.Links {
		n.motionsync.Describe(&s.Links[i])
	}
	return s, names
}
