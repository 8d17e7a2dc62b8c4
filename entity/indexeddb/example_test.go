//go:build js

package indexeddb_test

import (
	"context"
	"log"

	"github.com/zonemesh/zonemesh/entity/indexeddb"
	"github.com/zonemesh/zonemesh/mesh"
)

// A game in a web page keeps its room in the browser.
func Example() {
	ctx := context.Background()
	store, err := indexeddb.Open(ctx, "my-game")
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	session, err := mesh.Join(ctx, mesh.Config{
		Signaler:      "wss://play.example.com",
		Room:          "home",
		RememberGuest: true,
		Store:         store,
	})
	if err != nil {
		log.Print(err)
		return
	}
	defer session.Close()
}
