// Command hello is a whole multiplayer game: players walk about, and share a
// door. Run it, and then again with the URL that it prints.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"strings"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/signal"
)

func main() {
	signalerURL := ""
	if len(os.Args) > 1 {
		signalerURL = os.Args[len(os.Args)-1]
	}
	if isFlag := strings.HasPrefix(signalerURL, "-"); isFlag {
		printUsage()
		return
	}
	if err := run(signalerURL); err != nil {
		log.Fatal(err)
	}
}

func printUsage() {
	if build, ok := debug.ReadBuildInfo(); ok {
		fmt.Println("hello", build.Main.Version)
	}
	fmt.Println("Usage: hello [SIGNALER-URL]")
}

// run plays until the window is closed. Without a URL, it starts a signaler of its own.
func run(signalerURL string) error {
	if signalerURL == "" {
		signaler, err := signal.Listen("localhost:0", signal.Config{})
		if err != nil {
			return err
		}
		defer signaler.Close()
		signalerURL = signaler.URL()
		fmt.Println("To join: go run ./cmd/hello", signalerURL)
	}

	w, err := newWorld()
	if err != nil {
		return err
	}
	session, err := mesh.Join(context.Background(), mesh.Config{
		Signaler: signalerURL,
		Room:     "hello",
		World:    w,
	})
	if err != nil {
		return err
	}
	defer session.Close()

	ebiten.SetWindowTitle("hello: arrows walk, space opens the door")
	return ebiten.RunGame(&window{session: session, player: newPlayer()})
}
