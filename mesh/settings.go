package mesh

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/internal/guestkey"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// Defaults and bounds of a Config.
const (
	defaultBudget, leastBudget = 44_000, 2_000
	defaultLinks, mostLinks    = 128, 1024
)

func init() {
	session.SettingsOf = func(cfg any) (session.Settings, error) { return cfg.(Config).firstSettings() }
	session.ListRooms = func(ask session.Asker, cfg, q any) (any, error) { return listRooms(ask, cfg.(Config), q.(RoomQuery)) }
	session.FindRoom = func(ask session.Asker, cfg any) (any, error) { return findRoom(ask, cfg.(Config)) }
	session.Publish = func(core *session.Session, cfg any) any { return newSession(core, cfg.(Config)) }
}

// settings fills in the defaults, and checks everything but the signaler's URL.
func (c Config) settings() (session.Settings, error) {
	if c.World == nil {
		var err error
		if c.World, err = world.New(world.Spec{}); err != nil {
			return session.Settings{}, err
		}
	}
	if c.Start == nil {
		c.Start = new(c.World.Spawn(0))
	}
	c.UploadBudget = cmp.Or(c.UploadBudget, defaultBudget)
	c.MaxLinks = cmp.Or(c.MaxLinks, defaultLinks)
	if err := c.check(); err != nil {
		return session.Settings{}, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	return session.Settings{
		Node: node.Config{
			Name:       c.Name,
			Profile:    c.Profile,
			World:      c.World,
			Start:      *c.Start,
			Spectator:  c.Spectator,
			NoHost:     c.NoHost,
			HoldInputs: c.HoldInputs,
			Store:      c.storeKind(),
			Policy:     c.Motion,
			Budget:     c.UploadBudget,
			MaxLinks:   c.MaxLinks,
		},
		Hello: signaling.Hello{
			Version:  signaling.Version,
			Game:     c.Game,
			Room:     c.Room,
			Mode:     c.mode(),
			Password: c.Password,
			Capacity: c.Capacity,
			Terms:    signaling.Terms{Protocol: protocolOf(c.World), Version: c.Version, World: c.World.Hash()},

			Capabilities: signaling.Lobbies,
			Name:         c.Name,
			Owner:        c.Owner,
			Saves:        c.Store != nil,
			MustOwn:      c.MustOwn,
			Settings:     c.lobbySettings(),
			Party:        signaling.Party(c.Party),
		},
		Network: session.Network{
			Signaler:   c.Signaler,
			Token:      c.Token,
			GuestKey:   c.guestKey(),
			RelayOnly:  c.RelayOnly,
			MinPort:    c.MinPort,
			MaxPort:    c.MaxPort,
			Conditions: c.Network,
		},
		Store:       c.Store,
		SaveSecret:  c.SaveSecret,
		OwnedStore:  c.ownedStore(),
		PlayerStore: c.PlayerStore,
		Logger:      c.Logger,
	}, nil
}

// protocolOf returns the earliest protocol that serves a world.
func protocolOf(w *world.World) int {
	if state.HasLedgers(w) || state.HasSignedZone(w) {
		return wire.Version2
	}
	for class := range w.Classes() {
		for _, v := range class.Attributes {
			if v.Kind() == entity.KindData {
				return wire.Version2
			}
		}
	}
	return wire.Version
}

// checkStores says why they don't suit the world.
func (c Config) checkStores() error {
	_, confirms := c.Store.(entity.ConfirmingStore)
	switch {
	case c.Store != nil && !confirms && state.HasLedgers(c.World):
		return errors.New("the world has a Confirmed class or a portable, so its Store must be an entity.ConfirmingStore")
	case c.PlayerStore != nil && !c.World.Players().OwnStore:
		return errors.New("a PlayerStore is for a world whose Players have OwnStore")
	}
	return nil
}

func (c Config) storeKind() state.Store {
	shared, canSay := c.Store.(entity.SharedStore)
	return state.Store{Present: c.Store != nil, Shared: canSay && shared.Shared(), HasPlayerStore: c.PlayerStore != nil}
}

// ownedStore is nil for a store that many share, which sees to owners itself.
func (c Config) ownedStore() entity.OwnedStore {
	if owned, ok := c.Store.(entity.OwnedStore); ok && !c.storeKind().Shared {
		return owned
	}
	return nil
}

func (c Config) lobbySettings() lobby.Settings {
	return lobby.Settings{Public: c.Public, Tags: maps.Clone(c.Tags), Setup: []byte(c.Setup)}
}

func (c Config) guestKey() func() (ed25519.PrivateKey, error) {
	switch {
	case c.GuestKeyFile != "":
		return func() (ed25519.PrivateKey, error) { return guestkey.InFile(c.GuestKeyFile) }
	case c.RememberGuest:
		return func() (ed25519.PrivateKey, error) { return guestkey.FirstFree(c.Game) }
	}
	return nil
}

func (c Config) mode() signaling.Mode {
	switch {
	case c.QuickMatch:
		return signaling.Quick
	case c.Create:
		return signaling.Create
	case c.JoinOnly:
		return signaling.JoinOnly
	}
	return signaling.JoinOrCreate
}

// check returns all that is wrong with a Config that has its defaults.
func (c Config) check() error {
	field := func(name string, err error) error {
		if err != nil {
			return fmt.Errorf("%s %w", name, err)
		}
		return nil
	}
	problems := []error{
		field("Name", peer.CheckText(c.Name, peer.MaxName)),
		field("Game", peer.CheckText(c.Game, peer.MaxName)),
		field("Version", peer.CheckText(c.Version, peer.MaxName)),
		field("Password", peer.CheckText(c.Password, signaling.MaxPassword)),
		field("Owner", peer.CheckText(c.Owner, ticket.MaxPlayer)),
		field("the room", c.lobbySettings().Check()),
		field("the Party", signaling.Party(c.Party).Check(c.Capacity)),
		c.checkWayIn(),
		c.checkStores(),
		sampling.Validate(&c.Motion),
		c.Network.Validate(),
	}
	if room := signaling.CanonicalRoom(c.Room); room != "" || !c.Create && !c.QuickMatch {
		problems = append(problems, field("Room", peer.CheckName(room)))
	}
	if c.Capacity < 0 || c.Capacity > signaling.MaxPeers {
		problems = append(problems, fmt.Errorf("the room's Capacity is %d; it must be from 0 to %d", c.Capacity, signaling.MaxPeers))
	}
	if c.UploadBudget < leastBudget {
		problems = append(problems, fmt.Errorf("UploadBudget is %d bytes a second; the least is %d", c.UploadBudget, leastBudget))
	}
	if c.MaxLinks < 1 || c.MaxLinks > mostLinks {
		problems = append(problems, fmt.Errorf("MaxLinks is %d; it must be from 1 to %d", c.MaxLinks, mostLinks))
	}
	if c.MinPort > c.MaxPort || c.MinPort == 0 && c.MaxPort != 0 {
		problems = append(problems, fmt.Errorf("MinPort and MaxPort are %d and %d; they must be a range of ports, or both 0", c.MinPort, c.MaxPort))
	}
	return errors.Join(problems...)
}

// checkWayIn says which of the fields that choose a room contradict each other.
func (c Config) checkWayIn() error {
	switch {
	case c.Create && c.JoinOnly:
		return errors.New("only one of Create and JoinOnly can be set")
	case c.Owner != "" && c.MustOwn:
		return errors.New("only one of Owner and MustOwn can be set")
	case c.QuickMatch && (c.Room != "" || c.Create || c.JoinOnly):
		return errors.New("a quick match chooses the room, so it goes with none of Room, Create and JoinOnly")
	case c.QuickMatch && (c.Password != "" || c.Owner != "" || c.MustOwn):
		return errors.New("a quick match is with strangers, so it goes with none of Password, Owner and MustOwn")
	case !c.QuickMatch && c.Party != Party{}:
		return errors.New("a Party is for a quick match; set QuickMatch")
	}
	return nil
}
