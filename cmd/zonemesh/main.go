// Command zonemesh has the headless tools: bots, a map checker, benchmarks, fault
// runs, a network check, a builder of web pages, and a server for one machine.
package main

import (
	"context"
	"os"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/bench"
	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/play"
	"github.com/zonemesh/zonemesh/game/headless"
)

// plaza is the game that the tools play. Any map that doesn't say that it is plaza's gets the built-in classes.
var plaza = play.Game{Program: "zonemesh", Name: "plaza", Load: headless.LoadMap}

var commands = append(plaza.Commands(), []cli.Command{
	{Name: "rooms", Summary: "list a game's public rooms", Run: runRooms},
	{Name: "bench", Summary: "measure cost and quality against their bars", Run: runBench},
	{Name: "chaos", Summary: "run random faults in the simulator", Run: runChaos},
	{Name: "doctor", Summary: "say whether and how this machine can connect", Run: runDoctor},
	{Name: "web", Summary: "build a game for the browser: to try it, or as a static site", Run: runWeb},
	{Name: "serve", Summary: "run a signaler with STUN and TURN on this machine", Run: runServe},
}...)

func main() { cli.Main("zonemesh", run) }

func run(ctx context.Context, std cli.IO, args []string) error {
	if kind := os.Getenv(bench.ChildVariable); kind != "" {
		return bench.Child(ctx, kind, std.In, std.Out)
	}
	return cli.Dispatch(ctx, std, "zonemesh", commands, args)
}
