// Package signaling defines the messages between a peer and the signaler: one
// JSON object to a WebSocket text message. docs/protocol/signaling.md specifies them.
package signaling

import (
	"crypto/ed25519"
	"slices"
	"sort"
	"time"

	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Version is that of this protocol. A later release can add fields to what
// the signaler sends without raising it, since peers ignore what they don't know.
const Version = 1

// Path is where the WebSocket is, under the signaler's base URL.
const Path = "/v1/connect"

// OriginPath answers a page with 403 if pages from its origin may not connect, and else with 204.
const OriginPath = "/v1/origin"

// Limits.
const (
	MaxMessage   = 16 << 10 // bytes, to the signaler
	MaxReply     = 64 << 10 // bytes, from it
	MaxSDP       = 8 << 10
	MaxCandidate = 512
	MaxZones     = 256 // that a peer is a member of
	MaxHeld      = 32  // zones that a peer holds in its cache
	MaxMembers   = 256 // of a zone
	MaxHolders   = 16  // in a listing
)

// Message has exactly one field set.
type Message struct {
	Challenge  *Challenge    `json:"challenge,omitempty"`
	Hello      *Hello        `json:"hello,omitempty"`
	Welcome    *Welcome      `json:"welcome,omitempty"`
	Refusal    *Refusal      `json:"refusal,omitempty"`
	Time       *Time         `json:"time,omitempty"`
	Register   *Register     `json:"register,omitempty"`
	Listing    *Listing      `json:"listing,omitempty"`
	Change     *Change       `json:"change,omitempty"`
	Relay      *Relay        `json:"relay,omitempty"`
	Query      *Query        `json:"query,omitempty"`
	Page       *Page         `json:"page,omitempty"`
	Leadership *Leadership   `json:"leadership,omitempty"`
	Order      *Order        `json:"order,omitempty"`
	Outcome    *Outcome      `json:"outcome,omitempty"`
	Notice     *lobby.Signed `json:"notice,omitempty"`
	// Bye gives up the sender's place in the room at once.
	Bye bool `json:"bye,omitempty"`
}

// Challenge is the signaler's first message.
type Challenge struct {
	Nonce        []byte       `json:"nonce"`
	Capabilities Capabilities `json:"capabilities,omitempty"`
}

// Hello asks for a place in a room.
type Hello struct {
	Version int    `json:"version"`
	Game    string `json:"game"`
	Room    string `json:"room"`
	Terms   Terms  `json:"terms"`
	// Key is the peer's, and Proof its signature of the challenge.
	Key      ed25519.PublicKey `json:"key"`
	Proof    []byte            `json:"proof"`
	Token    string            `json:"token,omitempty"`
	Password string            `json:"password,omitempty"`
	Mode     Mode              `json:"mode,omitempty"`
	// Capacity is for a room that this Hello makes. Zero means DefaultPeers.
	Capacity int `json:"capacity,omitempty"`
	// Ticket is the peer's last, when it reconnects.
	Ticket *ticket.Ticket `json:"ticket,omitempty"`

	// The rest is for a signaler with [Lobbies].

	// Capabilities has Lobbies if the peer is to be sent notices and the leadership.
	Capabilities Capabilities `json:"capabilities,omitempty"`
	// Name is how the peer is shown when it leads.
	Name string `json:"name,omitempty"`
	// Guest says who the player is, if there is no Token.
	Guest *Guest `json:"guest,omitempty"`
	// Owner is the player whose room it must be, and MustOwn says that this is the sender.
	Owner   string `json:"owner,omitempty"`
	MustOwn bool   `json:"mustOwn,omitempty"`
	// Saves says that the peer has a store.
	Saves bool `json:"saves,omitempty"`
	// Settings are for a room that this Hello makes. A quick match looks for their tags.
	Settings lobby.Settings `json:"settings,omitzero"`
	// Party is for a quick match.
	Party Party `json:"party,omitzero"`
	// Level is what the peer has built its world from, if it can follow the room to another.
	Level *Level `json:"level,omitempty"`
}

// NeedsLobbies reports whether a signaler without [Lobbies] would get the hello wrong.
func (h *Hello) NeedsLobbies() bool {
	return h.Mode == Quick || h.Owner != "" || h.MustOwn || !h.Settings.IsZero() || h.Level != nil
}

// Terms is what all peers of a room have in common. The first to join sets them.
type Terms struct {
	Protocol int    `json:"protocol"` // between peers
	Version  string `json:"version"`  // of the game
	World    string `json:"world"`    // its hash
}

// Welcome admits a peer.
type Welcome struct {
	Ticket ticket.Ticket `json:"ticket"`
	Keys   []ticket.Key  `json:"keys"`
	// Now is the signaler's Unix time in microseconds.
	Now          int64        `json:"now"`
	ICE          []ICEServer  `json:"ice,omitempty"`
	Capabilities Capabilities `json:"capabilities,omitempty"`
	// Notices is the digest of the room's notices, which follow.
	Notices uint32 `json:"notices,omitempty"`
}

// Capabilities is a set of things that a signaler does, and that of the first
// release didn't. A bit keeps its meaning for good, and unknown bits are ignored.
type Capabilities uint32

// The capabilities.
const (
	// NewAttributes is relaying descriptions and candidates with attributes that it doesn't know.
	NewAttributes Capabilities = 1 << iota
	// Observers is honouring Register.Observe.
	Observers
	// Lobbies is queries, quick matches, guests' keys, a leader, orders, notices and levels.
	Lobbies

	// Supported is those of this release.
	Supported = NewAttributes | Observers | Lobbies
)

// Has reports whether the set includes all of another.
func (c Capabilities) Has(all Capabilities) bool { return c&all == all }

// ICEServer is a STUN or TURN server.
type ICEServer struct {
	URL        string `json:"url"`
	Username   string `json:"username,omitempty"`
	Credential string `json:"credential,omitempty"`
}

// Time measures the signaler's clock. The answer repeats Sent and adds Now.
type Time struct {
	Sent int64 `json:"sent"`
	Now  int64 `json:"now,omitempty"`
}

// Standing is how the directory lists a peer in a zone.
type Standing string

// The standings.
const (
	Member Standing = "member"
	Holder Standing = "holder" // has left, and keeps the zone's records in its cache
	Absent Standing = "absent"
)

// Register sets the sender's standing in a zone. A member is answered with a
// Listing, and from then on is sent each Change.
type Register struct {
	Zone     uint16   `json:"zone"`
	Standing Standing `json:"standing"`
	// Ask and Capacity are a member's: a number for the Listing to repeat, and
	// the most members that the zone takes.
	Ask      uint32 `json:"ask,omitempty"`
	Capacity int    `json:"capacity,omitempty"`
	// Since is a holder's: the room time, in milliseconds, at which its
	// records were last known to be current.
	Since int64 `json:"since,omitempty"`
	// Observe asks for the Listing and the Changes of KeepersZone, without being a member.
	Observe bool `json:"observe,omitempty"`
}

// KeepersZone is no zone of any world. Its holders are the peers whose stores
// keep the whole room.
const KeepersZone = 0xfffe

// ReturnTime is how long a peer whose connection was cut may take to be listed again.
const ReturnTime = 8 * time.Second

// WantsListing reports whether the sender is answered, and then told of changes.
func (r *Register) WantsListing() bool { return r.Standing == Member || r.Observe }

// Listing says who else is in a zone, as of a moment after the registration.
type Listing struct {
	Zone uint16 `json:"zone"`
	Ask  uint32 `json:"ask"`
	// Full says that the registration was refused.
	Full bool `json:"full,omitempty"`
	// Complete says that nobody is missing from it who lost their connection, or
	// their signaler, within ReturnTime.
	Complete bool      `json:"complete,omitempty"`
	Members  []peer.ID `json:"members,omitempty"`
	Holders  []Cache   `json:"holders,omitempty"` // newest first
}

// Cache names a holder.
type Cache struct {
	Peer  peer.ID `json:"peer"`
	Since int64   `json:"since"`
}

// Change updates a Listing.
type Change struct {
	Zone     uint16   `json:"zone"`
	Peer     peer.ID  `json:"peer"`
	Standing Standing `json:"standing"`
	Since    int64    `json:"since,omitempty"`
}

// Apply brings a zone's members and holders up to date, in place.
func (c Change) Apply(members []peer.ID, holders []Cache) ([]peer.ID, []Cache) {
	members = slices.DeleteFunc(members, func(p peer.ID) bool { return p == c.Peer })
	holders = slices.DeleteFunc(holders, func(h Cache) bool { return h.Peer == c.Peer })
	switch c.Standing {
	case Member:
		members = append(members, c.Peer)
	case Holder:
		i := sort.Search(len(holders), func(i int) bool { return holders[i].Since <= c.Since })
		holders = slices.Insert(holders, i, Cache{c.Peer, c.Since})
	case Absent:
	}
	return members, holders
}
