package session

import (
	"context"
	"crypto/ed25519"
	"log/slog"
	"time"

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
	Hello      signaling.Hello
	Network    Network
	Store      entity.Store
	SaveSecret string
	// OwnedStore is the Store, if that remembers whose its saves are.
	OwnedStore entity.OwnedStore
	// PlayerStore has the player's own entity, in a world that keeps it so.
	PlayerStore entity.Store
	Logger      *slog.Logger // may be nil

	// These are handed on from the session of the level before.
	key       ed25519.PrivateKey
	notBefore time.Duration // room time
	redirects int
	retiring  map[string]chan struct{} // by the level's name; each is closed once its session has saved
}

// Network is the part of the settings that a driver goes by.
type Network struct {
	Signaler string
	Token    func(context.Context) (string, error)
	// GuestKey, if set, returns the key of a guest who is to be the same player each time.
	GuestKey         func() (ed25519.PrivateKey, error)
	RelayOnly        bool
	MinPort, MaxPort uint16
	Conditions       netem.Conditions
}

// Asker gets a signaler's answer to a query.
type Asker func(*signaling.Query) (*signaling.Page, error)

// Package mesh sets these. They let meshtest and doctor run a session on another
// driver, without mesh exporting a way to. They can't name the types of mesh,
// which imports this package.
var (
	// SettingsOf checks a mesh.Config.
	SettingsOf func(meshConfig any) (Settings, error)
	// ListRooms and FindRoom are those of package mesh, with another way to the signaler.
	ListRooms func(ask Asker, meshConfig, meshRoomQuery any) (meshRoomPage any, err error)
	FindRoom  func(ask Asker, meshConfig any) (meshRoomInfo any, err error)
	// Publish returns the *mesh.Session of a session.
	Publish func(core *Session, meshConfig any) (meshSession any)
)
