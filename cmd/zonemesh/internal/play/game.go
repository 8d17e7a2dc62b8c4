// Package play has the commands that need to know a game's classes: check, bot and swarm.
package play

import (
	"math"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// Game is as in package tools.
type Game struct {
	// Program is what the command is called.
	Program       string
	Name, Version string
	// Load reads a map. The project may be "".
	Load     func(path, project string) (*tiled.Map, error)
	Scenery  []string
	World    *world.World
	Generate func(setup string) (*world.World, error)
}

// Commands returns the game's.
func (g Game) Commands() []cli.Command {
	return []cli.Command{
		{Name: "bot", Summary: "play one headless peer, by commands on standard input", Run: g.runBot},
		{Name: "swarm", Summary: "fill a room with wandering bots, and report on their links", Run: g.runSwarm},
		{Name: "check", Summary: "validate a map, and draw it", Run: g.runCheck},
	}
}

func addProject(f *cli.Flags) *string {
	return f.String("project", "", "take the classes' defaults from this .tiled-project `FILE`")
}

// millimetres rounds a length in metres for printing.
func millimetres(m float64) float64 { return math.Round(m*1000)/1000 + 0 }
