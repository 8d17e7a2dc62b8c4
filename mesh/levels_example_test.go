package mesh_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"strconv"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

// generate builds the same world from the same seed, on every machine.
func generate(setup string) (*world.World, error) {
	seed, err := strconv.ParseUint(setup, 10, 64)
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(seed, 0))
	exit := motion.Vec{X: float64(random.IntN(40)), Y: float64(random.IntN(40))}
	return world.New(world.Spec{Entities: []world.Entity{{ID: "exit", Class: "door", Pos: exit}}})
}

func playLevels(s *mesh.Session) error {
	for _, event := range s.Update() {
		switch event.(type) {
		case mesh.LevelChanged:
			fmt.Println("loading")
		case mesh.Ready:
			fmt.Println("playing level", s.Lobby().Setup)
		}
	}
	if s.Leads() && s.Entity("exit").Bool("open") {
		return s.NextLevel(strconv.FormatUint(rand.Uint64(), 10))
	}
	return nil
}

func ExampleSession_NextLevel() {
	s, err := mesh.Join(context.Background(), mesh.Config{
		Signaler: "ws://127.0.0.1:8080",
		Room:     "cave",
		Setup:    "1",
		Generate: generate,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	// In each frame:
	if err := playLevels(s); err != nil {
		log.Print(err)
	}
}
