package session

import (
	"cmp"
	"crypto/ed25519"

	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
)

// Credentials say who the player is. Any of them may be missing.
type Credentials struct {
	Token    string
	GuestKey ed25519.PrivateKey
	// Host is the signaler's.
	Host string
}

// Hello returns the answer to a signaler's challenge. It fails if this is the first, and the
// signaler is too old for what the game asks of it.
func (s *Session) Hello(challenge *signaling.Challenge, who Credentials) (*signaling.Hello, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h, st := s.settings.Hello, s.node.State()
	hasLobbies := challenge.Capabilities.Has(signaling.Lobbies)
	h.Ticket = cmp.Or(st.Signaler.Ticket, h.Ticket)
	switch {
	case h.Ticket != nil:
		// Once in, the peer goes back to the same room, and makes it again if the
		// signaler has forgotten it.
		now := st.Lobby.Notices.Settings()
		claims, _ := h.Ticket.Read() // it was read when it came
		h.Room = claims.Room
		h.Mode = signaling.JoinOrCreate
		h.Settings = lobby.Settings{Public: now.Public, Setup: now.Setup, Tags: now.Tags}
	case h.NeedsLobbies() && !hasLobbies:
		return nil, node.ErrOldSignaler
	}
	h.Prove(s.key, challenge.Nonce)
	h.Token = who.Token
	if who.GuestKey == nil || who.Token != "" {
		return &h, nil
	}
	// A session that an old signaler knew by a token stays that player through an upgrade.
	s.isGuestByToken = s.isGuestByToken || !hasLobbies && st.Signaler.Ticket == nil
	if hasLobbies && !s.isGuestByToken {
		h.Guest = signaling.NewGuest(who.GuestKey, h.Key, challenge.Nonce)
	} else {
		h.Token = signaling.GuestToken(who.GuestKey, who.Host)
	}
	return &h, nil
}
