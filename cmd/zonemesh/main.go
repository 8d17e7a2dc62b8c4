// Command zonemesh has the headless tools: bots, a map checker, benchmarks, fault
// runs, a network check, a builder of web pages, and a server for one machine.
package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/bench"
)

var commands = []struct {
	name, summary string
	run           cli.Func
}{
	{"bot", "play one headless peer, by commands on standard input", runBot},
	{"rooms", "list a game's public rooms", runRooms},
	{"swarm", "fill a room with wandering bots, and report on their links", runSwarm},
	{"bench", "measure cost and quality against their bars", runBench},
	{"chaos", "run random faults in the simulator", runChaos},
	{"check", "validate a map", runCheck},
	{"doctor", "say whether and how this machine can connect", runDoctor},
	{"web", "build a game for the browser: to try it, or as a static site", runWeb},
	{"serve", "run a signaler with STUN and TURN on this machine", runServe},
}

func main() { cli.Main("zonemesh", run) }

func run(ctx context.Context, std cli.IO, args []string) error {
	if kind := os.Getenv(bench.ChildVariable); kind != "" {
		return bench.Child(ctx, kind, std.In, std.Out)
	}
	usage := "COMMAND [flags]\n\nCommands:\n"
	for _, c := range commands {
		usage += fmt.Sprintf("  %-7s %s\n", c.name, c.summary)
	}
	// Flags may come before the command too.
	for i, arg := range args {
		for _, c := range commands {
			if arg == c.name {
				return c.run(ctx, std, append(args[:i:i], args[i+1:]...))
			}
		}
		if i == 0 && !strings.HasPrefix(arg, "-") {
			break
		}
	}
	f := cli.NewFlags("zonemesh", usage)
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		return f.Misuse("there is no command %q", args[0])
	}
	if err := f.Parse(std, args, 0); err != nil {
		return err
	}
	return f.Misuse("name a command")
}

// millimetres rounds a length in metres for printing.
func millimetres(m float64) float64 { return math.Round(m*1000)/1000 + 0 }
