package match_test

import (
	"fmt"
	"iter"
	"log"
	"maps"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/match"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

type pawn struct{ Square int32 }

func (p pawn) Position() motion.Vec { return motion.Vec{X: float64(p.Square)} }

// advance is the command: how many squares to go.
type advance int8

var boardRules = match.Rules[pawn, advance, pawn]{
	Zone: "board",
	Step: func(p pawn, by advance) pawn { return pawn{Square: p.Square + int32(by)} },
}

// board is the host's game. Each viewer steers a pawn, and is shown no other.
type board map[peer.ID]*match.Avatar[pawn, advance]

func (b board) Join(viewer peer.Info)                          { b[viewer.ID] = boardRules.NewAvatar(pawn{}) }
func (b board) Leave(id peer.ID)                               { delete(b, id) }
func (b board) Avatar(id peer.ID) *match.Avatar[pawn, advance] { return b[id] }
func (b board) View(peer.ID) iter.Seq2[uint32, pawn]           { return maps.All(map[uint32]pawn{}) }
func (b board) Status(id peer.ID) string                       { return fmt.Sprint("square ", b[id].State().Square) }

func (b board) Tick() {
	for _, avatar := range b {
		avatar.Advance(nil)
	}
}

func joinAsHost(sim *meshtest.Sim, cfg mesh.Config) error {
	var host *match.Host[pawn, advance, pawn]
	p, err := sim.Join(cfg, func(s *mesh.Session) {
		if err := host.Update(s.Update()); err != nil {
			log.Print(err)
		}
	})
	if err != nil {
		return err
	}
	host, err = match.NewHost(p.Session, boardRules, board{})
	return err
}

func joinAsClient(sim *meshtest.Sim, cfg mesh.Config) (*match.Client[pawn, advance, pawn], error) {
	var client *match.Client[pawn, advance, pawn]
	p, err := sim.Join(cfg, func(s *mesh.Session) { client.Update(s.Update()) })
	if err != nil {
		return nil, err
	}
	client, err = match.NewClient(p.Session, boardRules)
	return client, err
}

// A client's command shows on its own screen at once, and the host agrees a round trip later.
func Example() {
	w, err := world.New(world.Spec{Zones: []world.Zone{{Name: "board", Area: zone.Rect(0, 0, 10, 10)}}})
	if err != nil {
		log.Fatal(err)
	}
	sim := meshtest.New(meshtest.Options{Network: netem.Conditions{Latency: 80 * time.Millisecond}})
	cfg := mesh.Config{World: w, Spectator: true}
	if err := joinAsHost(sim, cfg); err != nil {
		log.Fatal(err)
	}
	client, err := joinAsClient(sim, cfg)
	if err != nil {
		log.Fatal(err)
	}
	sim.Run(5 * time.Second)

	if err := client.Command(3); err != nil {
		log.Fatal(err)
	}
	for _, wait := range []time.Duration{50 * time.Millisecond, time.Second} {
		sim.Run(wait)
		predicted, _, _ := client.Avatar()
		fmt.Printf("the client predicts square %d, and the host says %s\n", predicted.Square, client.Status())
	}
	// Output:
	// the client predicts square 3, and the host says square 0
	// the client predicts square 3, and the host says square 3
}
