package filestore_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/zonemesh/zonemesh/entity/filestore"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/signal"
)

func visit(ctx context.Context, dir, url string, w *world.World) error {
	store, err := filestore.Open(dir)
	if err != nil {
		return err
	}
	defer store.Close()
	s, err := mesh.Join(ctx, mesh.Config{Signaler: url, Room: "home", World: w, Store: store})
	if err != nil {
		return err
	}
	defer s.Close()

	before := s.Entity("visits").Int("value")
	fmt.Println("earlier visits:", before)
	if _, err := s.Input("visits", "Add", nil); err != nil {
		return err
	}
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	bot.Run(ctx, func() {
		s.Update()
		if s.Entity("visits").Int("value") > before {
			leave()
		}
	})
	return nil
}

// A room remembers its visits, though nobody is in it between them.
func Example() {
	w, err := world.New(world.Spec{Entities: []world.Entity{{ID: "visits", Class: "counter"}}})
	if err != nil {
		log.Fatal(err)
	}
	signaler, err := signal.Listen("127.0.0.1:0", signal.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer signaler.Close()
	dir, err := os.MkdirTemp("", "saves")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	for range 2 {
		if err := visit(context.Background(), dir, signaler.URL(), w); err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// earlier visits: 0
	// earlier visits: 1
}
