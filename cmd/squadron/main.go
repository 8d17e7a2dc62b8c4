// Command squadron is a game of hidden flagships, which a dedicated referee runs.
package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/game/squadron"
	"github.com/zonemesh/zonemesh/mesh"
)

const usage = `[flags]

Opens a window on a battle. Each player has a squadron of ships that look alike,
and steers one of them, the flagship. The last flagship wins.

By itself it also runs a signaler, a referee and a bot. With no display a bot
plays in the player's place for one round, and it prints the result.
Run it again within 30 s to get a squadron back.`

func main() { cli.Main("squadron", run) }

func run(ctx context.Context, std cli.IO, args []string) error {
	o := squadron.Options{Say: func(line string) { std.Printf("%s\n", line) }}
	f := cli.NewFlags("squadron", usage)
	checkSignaler := f.AddSignaler(&o.Signaler, &o.Listen)
	f.StringVar(&o.Room, "room", "squadron", "the `ROOM` to join")
	f.StringVar(&o.Name, "name", "pilot", "the player's `NAME`")
	f.StringVar(&o.Map, "map", "", "a Tiled map `FILE`, or a built-in one: crossroads (the default) or melee")
	f.IntVar(&o.Bots, "bots", 0, "the number `N` of bots to run (default 1, or 0 with --signaler or --referee)")
	f.BoolVar(&o.Referee, "referee", false, "run round after round for others, with no window; with --signaler it needs a dedicated --token")
	f.AddNetwork(&o.Network)
	signIn := f.AddSignIn()
	err := cmp.Or(f.Parse(std, args, 0), checkSignaler())
	switch {
	case err != nil:
		return err
	case o.Bots < 0:
		return f.Misuse("--bots can't be negative")
	}
	if o.Token, err = signIn.Token(ctx); err != nil {
		return err
	}
	if o.Signaler == "" && !o.Referee && !f.Changed("bots") {
		o.Bots = 1
	}
	o.Invite = func(signaler string) {
		std.Printf("To join, run this with a name of your own:\n  %s --name rival\n", cli.Invitation("squadron", signaler, o.Room, o.Map))
	}
	if err = squadron.Run(ctx, o); errors.Is(err, mesh.ErrConfig) {
		return f.Misuse("%w", err)
	}
	return err
}
