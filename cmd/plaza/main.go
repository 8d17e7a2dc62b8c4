// Command plaza is zonemesh's demonstration game.
package main

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/game/plaza"
	"github.com/zonemesh/zonemesh/mesh"
)

const usage = `[flags]

Opens a window on a small world with shared doors. By itself it also runs a
signaler and a few bots, and prints the command by which a second window joins.
It starts with a menu, unless it is given --name or --room. With --lobby that
menu lists the public rooms.
With no display it plays a short tour in the terminal.

With --host, friends in other homes can join. With --lan, players on one network
find each other. With either and no display, a bot stands in for the player.

With --referee it opens no window, and hosts every zone for others: it judges
hits, and moves the creature and the ferry.`

const maxBots = 32

func main() { cli.Main("plaza", run) }

func run(ctx context.Context, std cli.IO, args []string) error {
	o := plaza.Options{Out: std.Out}
	f := cli.NewFlags("plaza", usage)
	checkSignaler := f.AddSignaler(&o.Signaler, &o.Listen)
	reach := addReachFlags(f)
	f.StringVar(&o.Room, "room", "plaza", "the `ROOM` to join")
	f.BoolVar(&o.Lobby, "lobby", false, "open on a menu of rooms: a list, a quick match, a code or a new one")
	f.StringVar(&o.Name, "name", "", "the player's `NAME` (default player- and a number)")
	f.StringVar(&o.Map, "map", "", "a Tiled map `FILE` to play in place of the built-in one")
	f.IntVar(&o.Bots, "bots", 0, "the number `N` of bots to run (default 6, or 0 with --signaler, --host, --lan or --referee)")
	f.BoolVar(&o.Referee, "referee", false, "host for others and judge their hits, with no window; with --signaler it needs a dedicated --token")
	f.AddNetwork(&o.Network)
	f.StringVar(&o.Password, "password", "", "the room's password")
	f.AddOwner(&o.Owner, &o.MustOwn)
	saves := f.String("saves", defaultSaves, "load the room from, and save it in, this `DIR`")
	signIn := f.AddSignIn()
	err := cmp.Or(f.Parse(std, args, 0), checkSignaler(), reach.check())
	switch {
	case err != nil:
		return err
	case o.Lobby && f.Changed("room"):
		return f.Misuse("--lobby chooses the room; give it or --room, and not both")
	case o.Lobby && o.Referee:
		return f.Misuse("a referee has no menu; give --room in place of --lobby")
	case o.Bots < 0 || o.Bots > maxBots:
		return f.Misuse("--bots must be from 0 to %d", maxBots)
	}
	if o.Token, err = signIn.Token(ctx); err != nil {
		return err
	}
	if o.Referee && !f.Changed("signaler") {
		token := cryptorand.Text()
		o.Token = func(context.Context) (string, error) { return token, nil }
	}
	store, done, err := cli.OpenSaves(*saves)
	switch {
	case err == nil:
		defer done()
	case f.Changed("saves"):
		return err
	default:
		std.Warnf("This visit won't be saved: %v", err) // a browser may deny a page its storage
	}
	o.Store = store
	if o.Name == "" {
		o.Name = fmt.Sprintf("player-%d", 100+rand.IntN(900))
	}
	o.Preset = f.Lookup("net").Value.String()
	o.Menu = !f.Changed("name") && !f.Changed("room")
	o.Invite = func(signaler, room string) {
		std.Printf("To join from a second window, run:\n  %s\n", cli.Invitation("plaza", signaler, room, o.Map))
	}
	stop, err := reach.open(ctx, std, &o)
	if err != nil {
		return err
	}
	defer stop()
	if o.Signaler == "" && !o.Referee && !f.Changed("bots") {
		o.Bots = 6
	}
	if err = plaza.Run(ctx, o); errors.Is(err, mesh.ErrConfig) {
		return f.Misuse("%w", err)
	}
	return err
}
