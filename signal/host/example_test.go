//go:build !js

package host_test

import (
	"context"
	"log"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/signal/host"
)

// A player hosts for friends from their own machine.
func Example() {
	ctx := context.Background()
	server, err := host.FromHome(ctx, host.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	if why := server.Unreachable(); why != nil {
		log.Print(why)
	}
	log.Print("friends join at ", server.URL())
	s, err := mesh.Join(ctx, mesh.Config{Signaler: server.LocalURL(), Room: "ours"})
	if err != nil {
		log.Print(err)
		return
	}
	defer s.Close()
}

func ExampleFindOrServe() {
	ctx := context.Background()
	found, server, err := host.FindOrServe(ctx, "my-game", "lan", host.Config{})
	if err != nil {
		log.Fatal(err)
	}
	if server != nil {
		defer server.Close()
	}
	s, err := mesh.Join(ctx, mesh.Config{Signaler: found.Signaler, Game: "my-game", Room: found.Room})
	if err != nil {
		log.Print(err)
		return
	}
	defer s.Close()
}
