package lobby

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

const signedAs = "zonemesh notice 1\n"

// Verdict is what a notice says of a player.
type Verdict string

// The verdicts.
const (
	// Kicked removes the peers that the player had in the room at the time.
	Kicked Verdict = "kicked"
	// Banned removes those, and any that come later.
	Banned Verdict = "banned"
	// Pardoned lifts a ban.
	Pardoned Verdict = "pardoned"
)

// Notice is a decision about one player or, if it names none, the room's settings.
// It replaces an earlier one about the same.
type Notice struct {
	// At is when it was made, in Unix milliseconds.
	At int64 `json:"at"`

	Player  string  `json:"player,omitempty"`
	Verdict Verdict `json:"verdict,omitempty"`
	// Name and Reason are the leader's words.
	Name   string `json:"name,omitempty"`
	Reason string `json:"reason,omitempty"`

	Settings Settings `json:"settings,omitzero"`
}

// Excludes reports whether the notice keeps out the holder of a ticket. The room's
// owner and a dedicated peer are never kept out.
func (n Notice) Excludes(who peer.Info, admittedAt int64) bool {
	if who.Player != n.Player || who.Role == peer.Owner || who.Role == peer.Dedicated {
		return false
	}
	return n.Verdict == Banned || n.Verdict == Kicked && admittedAt <= n.At
}

// Check says what is wrong with the notice, or returns nil.
func (n Notice) Check() error {
	if err := peer.CheckText(n.Player, ticket.MaxPlayer); err != nil {
		return fmt.Errorf("the player's ID %w", err)
	}
	if err := peer.CheckText(n.Name, peer.MaxName); err != nil {
		return fmt.Errorf("the player's name %w", err)
	}
	if err := peer.CheckText(n.Reason, MaxReason); err != nil {
		return fmt.Errorf("the reason %w", err)
	}
	if err := n.Settings.Check(); err != nil {
		return fmt.Errorf("the room %w", err)
	}
	return nil
}

// Room names one birth of a room.
type Room struct {
	Game string `json:"game"`
	Name string `json:"room"`
	Born uint64 `json:"born"`
}

// RoomOf returns the room that a ticket is for.
func RoomOf(c ticket.Claims) Room { return Room{Game: c.Game, Name: c.Room, Born: c.Born} }

// Signed is a notice with the signaler's signatures.
type Signed struct {
	Body       []byte             `json:"body"` // as JSON
	Signatures []ticket.Signature `json:"signatures"`
}

type body struct {
	Room
	Notice Notice `json:"notice"`
}

// Sign returns the notice as one of a room.
func (n Notice) Sign(issuer *ticket.Issuer, room Room) *Signed {
	encoded, err := json.Marshal(body{Room: room, Notice: n})
	if err != nil {
		panic(err) // no field can fail to encode
	}
	return &Signed{Body: encoded, Signatures: issuer.Sign(signedAs, encoded)}
}

// ErrForged means that a notice isn't the signaler's, or is another room's.
var ErrForged = errors.New("the notice is not signed for this room")

// Verify returns the notice, if one of the keys has signed it for a room.
func (s *Signed) Verify(keys []ticket.Key, room Room) (Notice, error) {
	if len(s.Signatures) > ticket.MaxKeys || !ticket.IsSigned(keys, signedAs, s.Body, s.Signatures) {
		return Notice{}, ErrForged
	}
	var b body
	if err := json.Unmarshal(s.Body, &b); err != nil {
		return Notice{}, fmt.Errorf("the notice is unreadable: %w", err)
	}
	if b.Room != room {
		return Notice{}, ErrForged
	}
	return b.Notice, b.Notice.Check()
}
