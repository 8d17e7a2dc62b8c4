package signaling

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// MaxRoster is how many of a room's peers its leader is told of: the owner's, and those who have been there longest.
const MaxRoster = 64

// Leadership says who leads the room. It follows the Welcome, and comes again when it changes.
type Leadership struct {
	Leader Person `json:"leader"`
	// Roster is sent only to the leader, and is everyone else.
	Roster []Person `json:"roster,omitempty"`
}

// Person is a peer of the room.
type Person struct {
	Peer   peer.ID   `json:"peer"`
	Player string    `json:"player"`
	Role   peer.Role `json:"role"`
	Name   string    `json:"name,omitempty"`
}

// Info returns the person as a game sees it.
func (p Person) Info() peer.Info {
	return peer.Info{ID: p.Peer, Player: p.Player, Role: p.Role, Name: p.Name}
}

// IsPrintable reports whether the person's text is safe to show.
func (p Person) IsPrintable() bool {
	return cmp.Or(peer.CheckText(p.Player, ticket.MaxPlayer), peer.CheckText(p.Name, peer.MaxName)) == nil
}

// Verb is what an Order asks for.
type Verb string

// The verbs.
const (
	Kick     Verb = "kick"
	Ban      Verb = "ban"
	Unban    Verb = "unban"
	Lock     Verb = "lock"
	Unlock   Verb = "unlock"
	Tag      Verb = "tag"
	HandOver Verb = "hand-over"
	Advance  Verb = "advance"
)

// Order is a leader's. It is answered with an Outcome, behind any notice that it gives rise to.
type Order struct {
	// Number is for the Outcome to repeat.
	Number uint32 `json:"number"`
	Verb   Verb   `json:"verb"`
	// Player is whom to kick, ban or unban. Name and Reason go into the notice.
	Player string `json:"player,omitempty"`
	Name   string `json:"name,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Tags replace the room's.
	Tags lobby.Tags `json:"tags,omitempty"`
	// Peer is whom to hand over to.
	Peer peer.ID `json:"peer,omitzero"`
	// Level is the one to advance to, and Terms are those of its world.
	Level *Level `json:"level,omitempty"`
	Terms Terms  `json:"terms,omitzero"`
}

// Check says what is wrong with the order, or returns nil.
func (o *Order) Check() error {
	switch o.Verb {
	case Kick, Ban, Unban:
		if o.Player == "" {
			return errors.New("no player is named")
		}
	case HandOver:
		if o.Peer.IsZero() {
			return errors.New("no peer is named")
		}
	case Advance:
		if o.Level == nil || o.Level.IsUnknown || peer.CheckName(o.Terms.World) != nil {
			return errors.New("no level is named")
		}
		if err := o.Level.Check(); err != nil {
			return fmt.Errorf("the room %w", err)
		}
	case Lock, Unlock, Tag:
	default:
		return fmt.Errorf("%.20q is not an order", o.Verb)
	}
	return lobby.Notice{Player: o.Player, Name: o.Name, Reason: o.Reason, Settings: lobby.Settings{Tags: o.Tags}}.Check()
}

// Outcome answers an Order. The connection goes on, even after a Refusal in it.
type Outcome struct {
	Number  uint32   `json:"number"`
	Refusal *Refusal `json:"refusal,omitempty"`
}
