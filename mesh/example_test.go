package mesh_test

import (
	"context"
	"fmt"
	"log"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/signal"
)

// Two players share a door over real WebRTC.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	signaler, err := signal.Listen("127.0.0.1:0", signal.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer signaler.Close()
	w, err := world.New(world.Spec{Entities: []world.Entity{{ID: "gate", Class: "door"}}})
	if err != nil {
		log.Fatal(err)
	}

	ada, err := mesh.Join(ctx, mesh.Config{Signaler: signaler.URL(), Room: "KQ7M", Name: "ada", World: w})
	if err != nil {
		log.Fatal(err)
	}
	defer ada.Close()
	bo, err := mesh.Join(ctx, mesh.Config{Signaler: signaler.URL(), Room: "KQ7M", Name: "bo", World: w})
	if err != nil {
		log.Fatal(err)
	}
	defer bo.Close()

	_, err = bo.Input("gate", "Open", nil)
	if err != nil {
		log.Fatal(err)
	}
	bot.Run(ctx, func() { // in place of two games' loops
		bo.Update()
		for _, ev := range ada.Update() {
			if ev, ok := ev.(mesh.AttributeChanged); ok {
				fmt.Printf("ada sees %s.%s = %v\n", ev.Entity, ev.Attribute, ev.Value)
				stop()
			}
		}
	})
	// Output: ada sees gate.open = true
}
