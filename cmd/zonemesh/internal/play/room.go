package play

import (
	"context"
	"errors"
	"fmt"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// roomFlags say which room to join, for each command that joins one.
type roomFlags struct {
	game           Game
	project        *string
	flags          *cli.Flags
	cfg            mesh.Config
	mapFile, ports string
	signIn         *cli.SignIn
}

func (g Game) addRoomFlags(f *cli.Flags) *roomFlags {
	r := &roomFlags{game: g, flags: f}
	f.StringVar(&r.cfg.Signaler, "signaler", "", "the signaler's base `URL`")
	f.StringVar(&r.cfg.Room, "room", "", "the `ROOM` to join, which is made if need be")
	f.StringVar(&r.mapFile, "map", "", "the Tiled map or .world `FILE`; without one the room is the game's own world, or a single zone")
	r.project = addProject(f)
	f.StringVar(&r.cfg.Password, "password", "", "the room's password")
	f.IntVar(&r.cfg.Capacity, "capacity", 0, "the most peers, `N`, in a room that is made")
	f.BoolVar(&r.cfg.JoinOnly, "join-only", false, "fail if the room doesn't exist")
	f.BoolVar(&r.cfg.Public, "public", false, "list a room that is made")
	f.Var((*cli.Tags)(&r.cfg.Tags), "tag", "a tag of a room that is made, or that a quick match looks for; may be repeated")
	f.StringVar(&r.cfg.Setup, "setup", "", "the set-up, as `TEXT`, of a room that is made")
	f.AddOwner(&r.cfg.Owner, &r.cfg.MustOwn)
	r.signIn = f.AddSignIn()
	f.StringVar(&r.cfg.Game, "game", g.Name, "the `NAME` of the game whose room it is")
	f.StringVar(&r.cfg.Version, "game-version", g.Version, "the `VERSION` of that game")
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
	err = r.chooseWorld(&cfg)
	return cfg, err
}

func (r *roomFlags) chooseWorld(cfg *mesh.Config) (err error) {
	switch {
	case r.mapFile != "":
		m, err := r.game.Load(r.mapFile, *r.project)
		if err != nil {
			return err
		}
		cfg.World = m.World
	case *r.project != "":
		return r.flags.Misuse("--project goes with --map")
	case r.game.Generate != nil:
		cfg.Generate = r.game.Generate
		// Without a set-up there is nothing to make a room from.
		cfg.JoinOnly = cfg.JoinOnly || !r.flags.Changed("setup") && !cfg.QuickMatch
	case r.game.World != nil:
		cfg.World = r.game.World
	default:
		cfg.World, err = world.New(world.Spec{})
	}
	return err
}

// join blames a wrong configuration on the command line.
func (r *roomFlags) join(ctx context.Context, cfg mesh.Config) (*mesh.Session, error) {
	s, err := mesh.Join(ctx, cfg)
	if errors.Is(err, mesh.ErrConfig) {
		return nil, r.flags.Misuse("%w", err)
	}
	return s, err
}
