package signaling

import (
	"cmp"
	"fmt"

	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Limits on finding a room.
const (
	DefaultPage = 50
	MaxPage     = 100
	MaxParty    = 64
	MaxPartyKey = 128
)

// Query comes in place of a Hello. It is answered with one Page, or a Refusal.
type Query struct {
	Game string `json:"game"`

	// Room, unless empty, asks for that one, public or not, and gives its Password.
	Room     string `json:"room,omitempty"`
	Password string `json:"password,omitempty"`

	// Tags are those that a public room must have.
	Tags lobby.Tags `json:"tags,omitempty"`
	// Joinable, unless nil, leaves out the rooms that are full, locked or on other terms.
	// An empty World matches any, and so any Protocol.
	Joinable *Terms `json:"joinable,omitempty"`
	// After is the Next of the page before. Limit is the most rooms, and zero is DefaultPage.
	After string `json:"after,omitempty"`
	Limit int    `json:"limit,omitempty"`
}

// Check says what is wrong with the query, or returns nil.
func (q *Query) Check() error {
	if q.Limit < 0 || q.Limit > MaxPage {
		return fmt.Errorf("a page has up to %d rooms, and not %d", MaxPage, q.Limit)
	}
	if err := q.Tags.Check(); err != nil {
		return fmt.Errorf("the filter %w", err)
	}
	if err := peer.CheckText(q.Game, peer.MaxName); err != nil {
		return fmt.Errorf("the game's name %w", err)
	}
	if err := peer.CheckText(CanonicalRoom(q.Room), peer.MaxName); err != nil {
		return fmt.Errorf("the room's name %w", err)
	}
	if err := peer.CheckText(q.Password, MaxPassword); err != nil {
		return fmt.Errorf("the password %w", err)
	}
	return nil
}

// Page is some rooms, in the order of their names.
type Page struct {
	Rooms []Summary `json:"rooms"`
	// Next is empty on the last page.
	Next string `json:"next,omitempty"`
}

// Summary is a room as it is shown to those who aren't in it.
type Summary struct {
	Room     string `json:"room"`
	Terms    Terms  `json:"terms"`
	Players  int    `json:"players"`
	Capacity int    `json:"capacity"`
	// Free is the places that are neither taken nor kept for someone.
	Free     int        `json:"free"`
	Password bool       `json:"password,omitempty"`
	Locked   bool       `json:"locked,omitempty"`
	Tags     lobby.Tags `json:"tags,omitempty"`
	Setup    []byte     `json:"setup,omitempty"`
}

// Check says why the summary isn't safe to show, or returns nil.
func (s *Summary) Check() error {
	settings := lobby.Settings{Tags: s.Tags, Setup: s.Setup}
	if err := cmp.Or(peer.CheckName(s.Room), peer.CheckText(s.Terms.Version, peer.MaxName), settings.Check()); err != nil {
		return fmt.Errorf("the room %.70q %w", s.Room, err)
	}
	return nil
}

// Party is friends who are matched as one. Each gives the same. The zero value is none.
type Party struct {
	Key  string `json:"key"`
	Size int    `json:"size"`
}

// Check says, in words that follow "the party", why it can't make a room of some capacity, or returns nil.
func (p Party) Check(capacity int) error {
	largest := min(cmp.Or(capacity, DefaultPeers), MaxParty)
	switch {
	case p == Party{}:
		return nil
	case p.Size < 1 || p.Size > largest:
		return fmt.Errorf("has %d players; it can have from 1 to %d", p.Size, largest)
	case p.Key == "" || peer.CheckText(p.Key, MaxPartyKey) != nil:
		return fmt.Errorf("needs a key, which is one line of at most %d bytes", MaxPartyKey)
	}
	return nil
}
