package session

import (
	"context"
	"log/slog"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/netem"
)

// Settings is what a mesh.Config comes to once it has been checked and given its
// defaults, sorted by who needs it.
type Settings struct {
	Node node.Config
	// Hello says which room to join. Each connection adds a token, a ticket and a proof.
	Hello   signaling.Hello
	Network Network
	Store   entity.Store
	Logger  *slog.Logger // may be nil
}

// Network is the part of the settings that a driver goes by.
type Network struct {
	Signaler         string
	Token            func(context.Context) (string, error)
	RelayOnly        bool
	MinPort, MaxPort uint16
	Conditions       netem.Conditions
}

// Package mesh sets these. They let meshtest and doctor run a session on another
// driver, without mesh exporting a way to. They can't name the types of mesh,
// which imports this package.
var (
	// SettingsOf checks a mesh.Config.
	SettingsOf func(meshConfig any) (Settings, error)
	// Publish returns the *mesh.Session of a session.
	Publish func(*Session) (meshSession any)
)

// Hello returns the answer to a signaler's challenge.
func (s *Session) Hello(nonce []byte, token string) *signaling.Hello {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.settings.Hello
	h.Token = token
	// Once in, the peer goes back to the same room, and makes it again if the
	// signaler has forgotten it.
	if signaler := &s.node.State().Signaler; signaler.Ticket != nil {
		h.Ticket = signaler.Ticket
		h.Room = signaler.Claims.Room
		h.Mode = signaling.JoinOrCreate
	}
	h.Prove(s.key, nonce)
	return &h
}
