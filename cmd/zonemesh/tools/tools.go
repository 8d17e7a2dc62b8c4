// Package tools gives a game its own check, bot and swarm: those of the zonemesh
// command, with the game's classes. This is a whole program:
//
//	func main() {
//		tools.Main(tools.Game{Name: "my-game", Map: tiled.Options{Classes: rules.Classes}})
//	}
package tools

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/play"
	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// Game is what the tools must know to check a game's maps and to join its rooms.
type Game struct {
	// Name and Version are the Game and Version of its mesh.Config.
	Name, Version string
	// Map is how it loads its maps. With Pixels, the commands' positions are pixels too.
	Map tiled.Options
	// Scenery names the classes of the objects that it reads from the map itself,
	// so that check points out only the others, and near misses of these.
	Scenery []string
	// World or Generate, as in mesh.Config, is played and checked when no map is named.
	World    *world.World
	Generate func(setup string) (*world.World, error)
}

// Main runs the command that the program's arguments name, and exits.
func Main(g Game) {
	game := play.Game{
		Program:  filepath.Base(os.Args[0]),
		Name:     g.Name,
		Version:  g.Version,
		Load:     g.load,
		Scenery:  g.Scenery,
		World:    g.World,
		Generate: g.Generate,
	}
	cli.Main(game.Program, func(ctx context.Context, std cli.IO, args []string) error {
		return cli.Dispatch(ctx, std, game.Program, game.Commands(), args)
	})
}

func (g Game) load(path, project string) (*tiled.Map, error) {
	options := g.Map
	options.Project = cmp.Or(project, options.Project)
	return tiled.LoadFile(path, options)
}
