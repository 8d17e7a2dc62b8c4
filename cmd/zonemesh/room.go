package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/game/headless"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/world"
)

const defaultGame = "plaza"

// roomFlags say which room to join, for each command that joins one.
type roomFlags struct {
	flags          *cli.Flags
	cfg            mesh.Config
	mapFile, ports string
	signIn         *cli.SignIn
}

func addRoomFlags(f *cli.Flags) *roomFlags {
	r := &roomFlags{flags: f}
	f.StringVar(&r.cfg.Signaler, "signaler", "", "the signaler's base `URL`")
	f.StringVar(&r.cfg.Room, "room", "", "the `ROOM` to join, which is made if need be")
	f.StringVar(&r.mapFile, "map", "", "the Tiled map `FILE`; without one the room is a single zone")
	f.StringVar(&r.cfg.Password, "password", "", "the room's password")
	f.IntVar(&r.cfg.Capacity, "capacity", 0, "the most peers, `N`, in a room that is made")
	f.BoolVar(&r.cfg.JoinOnly, "join-only", false, "fail if the room doesn't exist")
	f.BoolVar(&r.cfg.Public, "public", false, "list a room that is made")
	f.Var((*tags)(&r.cfg.Tags), "tag", "a tag of a room that is made, or that a quick match looks for; may be repeated")
	f.StringVar(&r.cfg.Setup, "setup", "", "the set-up, as `TEXT`, of a room that is made")
	f.AddOwner(&r.cfg.Owner, &r.cfg.MustOwn)
	r.signIn = f.AddSignIn()
	f.StringVar(&r.cfg.Game, "game", defaultGame, "the `NAME` of the game whose room it is")
	f.StringVar(&r.cfg.Version, "game-version", "", "the `VERSION` of that game")
	f.AddNetwork(&r.cfg.Network)
	f.BoolVar(&r.cfg.RelayOnly, "relay-only", false, "hide this machine's address, by linking only through TURN")
	f.StringVar(&r.ports, "ports", "", "use only the UDP ports `MIN-MAX`")
	return r
}

func (r *roomFlags) config(ctx context.Context) (cfg mesh.Config, err error) {
	cfg = r.cfg
	if cfg.Token, err = r.signIn.Token(ctx); err != nil {
		return cfg, err
	}
	if r.ports != "" {
		if _, err = fmt.Sscanf(r.ports+"\n", "%d-%d\n", &cfg.MinPort, &cfg.MaxPort); err != nil {
			return cfg, r.flags.Misuse("--ports is written like 50000-50999, not %q", r.ports)
		}
	}
	if r.mapFile == "" {
		cfg.World, err = world.New(world.Spec{})
		return cfg, err
	}
	cfg.World, err = headless.LoadWorld(r.mapFile)
	return cfg, err
}

// join blames a wrong configuration on the command line.
func (r *roomFlags) join(ctx context.Context, cfg mesh.Config) (*mesh.Session, error) {
	s, err := mesh.Join(ctx, cfg)
	if errors.Is(err, mesh.ErrConfig) {
		return nil, r.flags.Misuse("%w", err)
	}
	return s, err
}
