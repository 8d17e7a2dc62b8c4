package signin_test

import (
	"context"
	"fmt"
	"log"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/signal/signin"
)

// A player with no account makes a room, and gets a code to tell their friends.
func Example() {
	const key = "the project's web API key"
	const url = "https://signaler.example.com"
	ctx := context.Background()
	account, err := signin.Client{APIKey: key}.Anonymous(ctx)
	if err != nil {
		log.Fatal(err)
	}
	s, err := mesh.Join(ctx, mesh.Config{Signaler: url, Create: true, Token: account.Token})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	fmt.Println("the room's code is", s.Room())
}
