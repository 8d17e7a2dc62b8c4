// Command delve is a co-op dungeon, with generated floors, monsters, loot that is kept, and stairs.
// It uses only the library's public API, and is written to be copied.
//
// Run it, and then again with the flags that it prints.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"time"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/signal"
)

var (
	name     = flag.String("name", "delver", "what the others see you called")
	room     = flag.String("room", "", "join the party with this `code`; without one, start a party")
	signaler = flag.String("signaler", "", "the signaler's `URL`; without one, run a signaler")
	listen   = flag.String("listen", "localhost:0", "the `address` of that signaler")
	seed     = flag.Uint64("seed", 0, "the dungeon of a new party; 0 picks one")
	identity = flag.String("identity", "", "be the player whose key is in this `file`, which is made if it is missing")
	botDepth = flag.Int("bot", 0, "open no window, and play as a bot down to this `floor`")
	version  = flag.Bool("version", false, "show the version")
)

func main() {
	flag.CommandLine.SetOutput(os.Stdout)
	flag.Parse()
	if build, ok := debug.ReadBuildInfo(); ok && *version {
		fmt.Println("delve", build.Main.Version)
		return
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "delve:", err)
		os.Exit(1)
	}
}

func run() error {
	if *signaler == "" && *room != "" {
		return errors.New("to join a party, give its --signaler too")
	}
	if *signaler == "" {
		server, err := signal.Listen(*listen, signal.Config{})
		if err != nil {
			return err
		}
		defer server.Close()
		*signaler = server.URL()
	}
	if *seed == 0 {
		*seed = rand.Uint64()
	}

	cfg := config(*room, *seed)
	cfg.Signaler = *signaler
	cfg.Name = *name
	cfg.GuestKeyFile = *identity
	session, err := mesh.Join(context.Background(), cfg)
	if err != nil {
		return err
	}
	defer session.Close()
	fmt.Printf("To join: delve --signaler %s --room %s\n", *signaler, session.Room())

	g := &game{session: session, log: log.New(os.Stdout, "", 0)}
	if *botDepth > 0 {
		return runBot(g)
	}
	ebiten.SetWindowTitle("delve: " + *name)
	ebiten.SetWindowSize(screenWidth, screenHeight)
	return ebiten.RunGame(window{g})
}

// config joins the party with a code, on whichever floor that is by now. Without a code it starts one.
func config(code string, seed uint64) mesh.Config {
	return mesh.Config{
		Game:     "delve",
		Room:     code,
		JoinOnly: code != "",
		Create:   code == "",
		Capacity: 8,
		Setup:    setup{seed: seed, depth: 1}.String(),
		Generate: generate,
		// A player who comes back after a crash is the same player, and so has the same pack.
		RememberGuest: true,
	}
}

func runBot(g *game) error {
	ticker := time.NewTicker(frameTime)
	defer ticker.Stop()
	for {
		<-ticker.C
		if err := g.frame(g.autopilot(*botDepth)); err != nil {
			return err
		}
	}
}
