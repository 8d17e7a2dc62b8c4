package mesh

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/live"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

// Config says which room to join, and as whom. Only Signaler and Room are
// needed. Names are one line of at most 64 bytes.
type Config struct {
	// Signaler is the signaler's base URL, with ws, wss, http or https. If it
	// is on this machine's loopback address, so is all of the session's traffic.
	Signaler string
	// Room is the room's name or code, in which case and spaces don't count. A
	// room that doesn't exist is made, and this player is its owner. It is empty with QuickMatch.
	Room string
	// Name is what others see this player called.
	Name string
	// Game keeps this game's rooms apart from those of others on the same
	// signaler. Version must match the room's: change it whenever the code of a
	// handler or the meaning of a message does.
	Game, Version string
	// World must have the same hash as the room's. Nil means one unbounded zone
	// with no entities, measured in metres.
	World *world.World
	// Generate, in place of World, builds the world from the room's set-up, and must build the same one on
	// every machine. Join and Update call it: for Setup, unless JoinOnly is set, for the level that the
	// room turns out to be on, and for each that follows. See [Session.NextLevel].
	Generate func(setup string) (*world.World, error)
	// Start is where the player is until the first Move, and so which zone Join
	// waits for. Nil means the world's first spawn, as it does on every later level.
	Start *motion.Vec
	// Profile is the first value of [Session.SetProfile].
	Profile string
	// Spectator joins without an avatar. Move then only says where it looks.
	Spectator bool
	// NoHost starts the peer unwilling to host; see [Session.SetHosting].
	NoHost bool
	// Store, if set, is where this peer loads each zone from as it enters, and
	// saves every change to a saved class that it sees. That of the room's owner,
	// or of a dedicated peer, also keeps the zones that only others are in. Close it
	// after the session.
	Store entity.Store
	// SaveSecret is for the dedicated peer of a world with a signed zone, if players share its Store. It seals
	// that zone's saved records, and those without its seal aren't believed. Make it long and random, and never change it.
	SaveSecret string
	// PlayerStore keeps the player's own entity, in a world whose Players have OwnStore. It may be the
	// same as Store. The entity is found again by the player's ID, so sign in or set RememberGuest.
	PlayerStore entity.ConfirmingStore
	// HoldInputs keeps this peer's inputs back while their zone is [Provisional],
	// so that they aren't applied only to be rolled back. One that is still held
	// after 10 s is refused.
	HoldInputs bool

	// Token, if set, returns the player's sign-in token. It is called before
	// each connection to the signaler, on another goroutine.
	Token func(context.Context) (string, error)
	// RememberGuest makes a player who has no token the same player each time. The library
	// keeps a key for the Game, in the user's configuration folder or in the browser. Games
	// that run at once take different keys, and all sessions of one process share theirs.
	RememberGuest bool
	// GuestKeyFile is RememberGuest with the key in this file, which is made if it is missing.
	GuestKeyFile string
	// Password is that of the room to join, or is set on the room that is made. A room
	// that has none refuses one, since it can't be the room that was meant.
	Password string
	// Create insists on a new room; if Room is empty, the signaler picks a short
	// code, which [Session.Room] tells. JoinOnly insists on one that exists.
	// A room ends with its last peer, or 15 s after that one vanished without Close.
	Create, JoinOnly bool
	// Capacity is the most peers in the room, if this peer makes it. Zero means
	// 4,096. The limit is 16,384.
	Capacity int
	// Owner is for a visitor: the ID of the player whose room it must be. If the room doesn't exist, it is made
	// for that player, and its Confirmed entities wait for her store. Empty accepts any owner.
	Owner string
	// MustOwn is for the player who has the save. It refuses a room that someone else owns, so that
	// a stranger's room of the same name isn't played over her Store.
	MustOwn bool

	// Public lists the room, if this peer makes it; see [ListRooms]. Tags are then what it is
	// found by: up to 16, with keys of 32 bytes and values of 64. Setup is up to 1,024 bytes, such as
	// a seed, which others can read with [FindRoom] before they join. Only [Session.NextLevel] changes it.
	Public bool
	Tags   map[string]string
	Setup  string
	// QuickMatch joins the fullest public room that has these Tags, this Version and World (any, with Generate), no
	// password, and a place. If there is none it makes one, under a new code.
	QuickMatch bool
	// Party has friends who ask for a quick match placed together.
	Party Party

	// Motion tunes how often samples go out and how they are shown.
	Motion motion.Policy
	// UploadBudget is the bytes a second, headers and acknowledgements included,
	// that this peer uploads. Zero means 44,000, which gives some 20 players the
	// full rate; past that the furthest players and entities get less. Only a
	// host's changes and results, and the game's own messages, may pass it. On a
	// line that carries less, the peer finds that out and keeps to the line.
	UploadBudget int
	// MaxLinks limits the peers that this one is linked to. Zero means 128, and
	// the most is 1,024. Peers beyond it aren't seen; each gives a [LinkFailed].
	MaxLinks int
	// RelayOnly hides the player's address from other players, by sending
	// everything through TURN. That costs delay, and the TURN server's bandwidth.
	RelayOnly bool
	// MinPort and MaxPort bound the UDP ports of links, for a firewall in front
	// of a dedicated peer. Zero means any. Each link takes one for each address
	// of the machine, and one for each STUN or TURN server. A browser ignores them.
	MinPort, MaxPort uint16

	// Network makes this peer's connection worse on purpose, in both
	// directions. The zero value leaves it alone. It has no effect in a browser,
	// or on TURN over TCP.
	Network netem.Conditions
	// Logger is told of failed links and outages, never of a token. Nil is silent.
	Logger *slog.Logger
}

// Party is friends who each give the same one, with the same Tags. The first to ask
// has places kept for the others for 30 s.
type Party struct {
	// Key is a secret of theirs of up to 128 bytes, such as the code of the room that they met in.
	Key string
	// Size is how many they are, up to 64.
	Size int
}

// Join enters a room. It returns once the peer holds the state of the zone that
// it starts in, or with an error that wraps one of this package's or the
// context's. The context bounds the wait, not the session.
//
// The session can be read at once. Its first Update returns the events of that view.
func Join(ctx context.Context, cfg Config) (*Session, error) {
	s, err := Start(cfg)
	if err != nil {
		return nil, err
	}
	if err := s.awaitReady(ctx); err != nil {
		s.Close()
		if cfg.QuickMatch {
			return nil, fmt.Errorf("finding a quick match: %w", err)
		}
		return nil, fmt.Errorf("joining room %q: %w", cfg.Room, err)
	}
	s.core.Update(s.view.update)
	s.primed = true
	return s, nil
}

func (s *Session) awaitReady(ctx context.Context) error {
	for {
		select {
		case <-s.core.Settled():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if !s.followRoom() {
			return s.Err()
		}
	}
}

// Start is Join without the wait, for a menu that mustn't freeze. It fails only
// with [ErrConfig]. Call Update as usual, and one of [Ready] and [Failed] follows.
// Close the session in either case.
func Start(cfg Config) (*Session, error) {
	settings, err := cfg.firstSettings()
	if err != nil {
		return nil, err
	}
	core, err := live.Start(settings, live.Network{})
	if err != nil {
		return nil, err
	}
	return newSession(core, cfg), nil
}
