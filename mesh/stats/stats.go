// Package stats holds what a session measures about its links. Counts start
// at Join, and again on each level, and only rise in between.
package stats

import (
	"fmt"
	"iter"
	"time"

	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Session is a snapshot of one peer's network.
type Session struct {
	// Links holds the open links, in the order of their peers' IDs.
	Links []Link
	// Sent and Received include links that have since closed.
	Sent, Received Traffic
	// Opened counts the links that have opened, and Restarts the times that an
	// open one has looked for a new path.
	Opened, Restarts uint64
	// Signals counts the messages to and from the signaler.
	Signals uint64
	// Repairs counts the repairs that this peer has started.
	Repairs uint64
	Drops   Drops
	Upload  Upload
}

// Upload is the budget for all that a peer sends, and what is spending it. The
// numbers are bytes a second on the wire, over about the last second.
type Upload struct {
	// Budget is the one that the game has set. Limit is what the peer keeps to: the
	// same, or less on a line that has been found to carry less.
	Budget, Limit int
	// LineLimited says that the line has lately been full, so that it is the limit.
	LineLimited bool
	// Strained says that it is too thin to host on, and the peer hands over where it can.
	Strained bool
	// OverBudget says that what can't be thinned takes more than the limit: heartbeats,
	// changes, results and the game's own messages.
	OverBudget bool

	// Motion is samples and heartbeats, Changes a host's commits and results, Game the game's
	// own messages, and Bulk other peers' downloads. Carried is tunnels, and Control the rest.
	// Motion and Control include the acknowledgements of what others send.
	Motion, Changes, Game, Bulk, Carried, Control int
}

// Total returns all that is spent.
func (u Upload) Total() int { return u.Motion + u.Changes + u.Game + u.Bulk + u.Carried + u.Control }

// Link is a snapshot of one link.
type Link struct {
	Peer peer.Info
	Path Path
	// Via is the neighbour that carries a link whose path is ViaPeer.
	Via peer.ID
	// RTT is the smoothed round trip, or zero before it has been measured.
	RTT time.Duration
	// Jitter is the mean deviation in the travel time of the peer's samples.
	Jitter time.Duration
	// LossIn and LossOut are the recent shares of motion messages lost.
	LossIn, LossOut float64
	// Interval is the shortest gap between the samples sent to this peer. It
	// grows when the upload budget can't give everyone the full rate.
	Interval time.Duration
	// Silence is the time since anything arrived. Above 1 s something was
	// lost; a host is suspected at 2 s and any other peer at 4 s, and at 8 s it is dropped.
	Silence        time.Duration
	Sent, Received Traffic
}

// Path is the way that a link's packets take.
type Path string

// The paths.
const (
	Direct  Path = "direct"
	TURN    Path = "turn" // through a TURN server
	ViaPeer Path = "peer" // sealed, inside the links to a common neighbour
)

// Traffic counts bytes in one direction.
type Traffic struct {
	// Motion is the payload of samples, Game that of the game's own messages,
	// and Control all other payload: beats, presence, records, inputs.
	Motion, Game, Control uint64
	// Carried is what goes through a neighbour, or for one. A link whose path
	// is ViaPeer counts its payload too, but no Wire.
	Carried uint64
	// Wire is the size of the IP packets that carried it all, with their
	// encryption and acknowledgements, and Datagrams their number. Real links
	// count them at the socket, the simulator models them, and a browser
	// doesn't tell.
	Wire, Datagrams uint64
}

// Payload returns the bytes of the peers' own messages.
func (t Traffic) Payload() uint64 { return t.Motion + t.Game + t.Control }

// Add returns t + u.
func (t Traffic) Add(u Traffic) Traffic {
	return Traffic{t.Motion + u.Motion, t.Game + u.Game, t.Control + u.Control, t.Carried + u.Carried, t.Wire + u.Wire, t.Datagrams + u.Datagrams}
}

// Sub returns the traffic since the earlier count u.
func (t Traffic) Sub(u Traffic) Traffic {
	return Traffic{t.Motion - u.Motion, t.Game - u.Game, t.Control - u.Control, t.Carried - u.Carried, t.Wire - u.Wire, t.Datagrams - u.Datagrams}
}

// Reason is why something was dropped.
type Reason uint8

// The reasons.
const (
	InvalidMotion Reason = iota // the game moved to a state that no sample can carry
	Stale                       // a sample came late, twice or out of order
	Backpressure                // a link was too busy for an unreliable message
	Malformed                   // a message didn't decode, or contradicted the world
	Oversized                   // a message was over its limit
	Unknown                     // a message was of a type from a later version
	Flood                       // a peer sent faster than the protocol allows
	FarFuture                   // a stamp or time was too far ahead
	NotShared                   // a message was about a zone that the two peers don't share
	Forged                      // a ticket or signature was wrong, or a peer overstepped its part
	Full                        // a zone, queue or table was at its limit
	Output                      // an entity's output was refused, or expired unanswered
	Overflow                    // events piled up while the game didn't call Update
	reasons
)

// String returns the reason's name, in lower case with hyphens.
func (r Reason) String() string {
	if r >= reasons {
		return fmt.Sprintf("reason(%d)", uint8(r))
	}
	return [reasons]string{
		"invalid-motion", "stale", "backpressure", "malformed", "oversized", "unknown",
		"flood", "far-future", "not-shared", "forged", "full", "output", "overflow",
	}[r]
}

// Drops counts what was dropped, by reason.
type Drops struct{ counts [reasons]uint64 }

// Add counts n more.
func (d *Drops) Add(r Reason, n uint64) { d.counts[r] += n }

// Of returns the count for one reason.
func (d Drops) Of(r Reason) uint64 {
	if r >= reasons {
		return 0
	}
	return d.counts[r]
}

// All yields the reasons whose count isn't zero.
func (d Drops) All() iter.Seq2[Reason, uint64] {
	return func(yield func(Reason, uint64) bool) {
		for r, n := range d.counts {
			if n > 0 && !yield(Reason(r), n) {
				return
			}
		}
	}
}
