package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	// SilenceLimit is how long either end of a link may be silent before the other closes it.
	SilenceLimit = 8 * time.Second
	// assumedRTT stands in until a link has been measured.
	assumedRTT = 100 * time.Millisecond
)

// Link names one attempt at a link, for the driver. Zero is none.
type Link uint64

// Cause is why an open link closed.
type Cause string

// The causes.
const (
	Unneeded Cause = "unneeded" // the two share no zone
	Left     Cause = "left"     // the peer left the room, and said so
	Silent   Cause = "silent"   // nothing came for too long
	Broken   Cause = "broken"   // the connection failed, stalled or was replaced
	Abusive  Cause = "abusive"  // the peer flooded
	Kicked   Cause = "kicked"   // by the room's leader
	Banned   Cause = "banned"   // likewise
)

// IsForGood reports whether the peer is out of the room.
func (c Cause) IsForGood() bool { return c == Left || c == Kicked || c == Banned }

// Peer is the other end of an open link. It leaves the table when the link
// closes, and a later link to the same peer has a new one.
type Peer struct {
	// Info is from the peer's ticket, but for the Name, which presence sets.
	peer.Info

	// Changed by links.
	AdmittedAt  uint64 // room time in ms, by its ticket; zero if that doesn't say
	Direct      bool   // the link is no tunnel
	Backlog     int    // bytes of the protocol's control messages that wait to be sent
	GameBacklog int    // those of the game's, with an overhead for each
	NextSeq     uint16 // one past the last numbered datagram that left
	Closed      Cause  // why the link did, once the peer has left the table

	// Changed by presence.
	wire.Presence
	HasPresence  bool
	Profile      string
	Capabilities wire.Capabilities // known by the time of its presence

	signers signers

	// Changed by standing.
	Dissent []zone.Index // where it follows another host than this node

	// Changed by budget.
	PollInterval time.Duration // how often it is asked how this node's datagrams arrive, or zero

	// Changed by failover.
	Watched bool // someone is waiting for it as host, so it is pinged urgently
	// WatchPingGap, unless zero, spaces those pings out until its heartbeat is late too.
	WatchPingGap time.Duration
	// HeardElsewhereUntil keeps it in the ranking though it is suspected.
	HeardElsewhereUntil time.Duration
	BarredUntil         time.Duration // it ranks last, for having answered no input

	// Changed by holding.
	HasAuthority   bool // over some portable, so its silence matters
	NeedsHeartbeat bool // more often than others, since it watches this node for that reason

	// Changed by liveness.
	HeardAt   time.Duration
	Suspected bool
	// Outdated says that the peer has been suspected since its last Presence.
	Outdated bool

	// Changed by motionsync.
	// Shuns says that its newest datagram said that it has suspected this node.
	// ConfirmedAt is when the last that didn't arrived.
	Shuns       bool
	ConfirmedAt time.Duration
	// MoverAt is when the last sample came of an entity that it has in motion.
	MoverAt         time.Duration
	ArrivedAt       time.Duration // when it was linked, or last came into sight
	RTT             time.Duration // zero until measured
	LossOut         float64       // the recent share of this node's datagrams that the peer has missed
	Feedback        Feedback
	DatagramPayload stats.Traffic // received
	DigestDiffersAt time.Duration // since when, or zero while it matches
	Avatar          Avatar
	Track           sampling.Track // of its avatar
}

// Feedback is what a peer has reported of this node's datagrams.
type Feedback struct {
	// RTT is the latest round trip, unsmoothed, of a datagram that left at SentAt.
	RTT, SentAt time.Duration
	// Sent and Lost count those that its tallies have covered.
	Sent, Lost int
}

// NewPeer returns a peer that has yet to say where it is.
func NewPeer(info peer.Info) *Peer {
	return &Peer{Info: info, Presence: wire.Presence{Occupied: zone.None}}
}

// IsMember reports whether the peer is in a zone, by its own word.
func (p *Peer) IsMember(z zone.Index) bool { return p.In(z) != nil }

// KnowsStanding reports whether the peer takes part in standing and in failover.
func (p *Peer) KnowsStanding() bool { return p.Capabilities.Has(wire.KnowsStanding) }

// TakesPatches reports whether the peer is sent Commits, in place of whole records.
func (p *Peer) TakesPatches() bool { return p.Capabilities.Has(wire.TakesPatches) }

// IsInTouch reports whether the two hear each other, and neither has missed news
// of the other.
func (p *Peer) IsInTouch() bool { return !p.Suspected && !p.Outdated && !p.Shuns }

// Supports reports whether the peer counts towards this node's majority in a zone.
func (p *Peer) Supports(z zone.Index) bool {
	return p.IsMember(z) && p.IsInTouch() && !slices.Contains(p.Dissent, z)
}

// ClaimsToHost reports whether the peer says that it hosts a zone.
func (p *Peer) ClaimsToHost(z zone.Index) bool {
	m := p.In(z)
	return m != nil && m.Hosting
}

// IsNeighbour reports whether the peer can carry messages for this node, and be
// carried to.
func (p *Peer) IsNeighbour() bool { return p.Direct && !p.Suspected }

// RoundTrip returns that of the link, or a guess at it.
func (p *Peer) RoundTrip() time.Duration { return cmp.Or(p.RTT, assumedRTT) }

// Info describes this node or a linked peer. Anyone else is nobody: the zero Info.
func (s *State) Info(id peer.ID) peer.Info {
	if id == s.Self.ID {
		return s.Self
	}
	if p := s.Peers.Get(id); p != nil {
		return p.Info
	}
	return peer.Info{}
}

// Silence returns how long it is since anything arrived from a peer.
func (s *State) Silence(p *Peer) time.Duration { return s.Now.Local - p.HeardAt }

// IsBarred reports whether a peer has lately failed as a host.
func (s *State) IsBarred(p *Peer) bool { return s.Now.Local < p.BarredUntil }

// Responsive reports whether a peer can be expected to answer: it is linked and
// not suspected, or a link to it can still be hoped for.
func (s *State) Responsive(id peer.ID) bool {
	if p := s.Peers.Get(id); p != nil {
		return !p.Suspected
	}
	return !s.Unreachable[id]
}

// SharesZone reports whether a peer is a member of one of this node's zones.
func (s *State) SharesZone(p *Peer) bool { return slices.ContainsFunc(s.Zones.Keys(), p.IsMember) }

// InSight reports whether a peer's avatar is in one of this node's zones.
func (s *State) InSight(p *Peer) bool { return s.Zones.Get(p.Occupied) != nil }

// Members returns the linked members of a zone.
func (s *State) Members(z zone.Index) (members []*Peer) {
	for _, p := range s.Peers.Values() {
		if p.IsMember(z) {
			members = append(members, p)
		}
	}
	return members
}
