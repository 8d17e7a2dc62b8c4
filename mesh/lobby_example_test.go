package mesh_test

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
)

func ExampleListRooms() {
	ctx := context.Background()
	cfg := mesh.Config{Signaler: "wss://play.example.com", Game: "my-game", Name: "ada", RememberGuest: true}
	page, err := mesh.ListRooms(ctx, cfg, mesh.RoomQuery{Tags: map[string]string{"mode": "co-op"}, Joinable: true})
	if err != nil {
		log.Fatal(err)
	}
	for _, room := range page.Rooms {
		fmt.Printf("%s: %d of %d\n", room.Room, room.Players, room.Capacity)
	}
}

func ExampleJoin_quickMatch() {
	s, err := mesh.Join(context.Background(), mesh.Config{
		Signaler:      "wss://play.example.com",
		Game:          "my-game",
		RememberGuest: true,
		QuickMatch:    true,
		Tags:          map[string]string{"mode": "co-op"},
		Capacity:      4,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	fmt.Println("playing in", s.Room())
}

// everyoneIsReady is for the leader, whose roster also has those who aren't in sight yet.
func everyoneIsReady(s *mesh.Session) bool {
	others := 0
	for who := range s.Roster() {
		if p, isInSight := s.Player(who.ID); !isInSight || p.Profile != "ready" {
			return false
		}
		others++
	}
	return others > 0
}

// start is what the leader's button does.
func start(s *mesh.Session) error {
	if err := s.SetLocked(true); err != nil {
		return err
	}
	at := s.Now().Add(3 * time.Second).UnixMilli()
	return s.SetTags(map[string]string{"mode": "co-op", "starts": strconv.FormatInt(at, 10)})
}

// hasStarted is for everyone, in each frame.
func hasStarted(s *mesh.Session) bool {
	at, err := strconv.ParseInt(s.Lobby().Tags["starts"], 10, 64)
	return err == nil && s.Now().UnixMilli() >= at
}

// Three strangers are matched, say that they are ready, and start together.
func ExampleSession_Lobby() {
	sim := meshtest.New(meshtest.Options{Network: netem.Cellular()})
	cfg := mesh.Config{QuickMatch: true, Tags: map[string]string{"mode": "co-op"}, Capacity: 4}
	var peers []*meshtest.Peer
	for range 3 {
		p, err := sim.Join(cfg, nil)
		if err != nil {
			log.Fatal(err)
		}
		if err := sim.Settle(time.Minute); err != nil {
			log.Fatal(err)
		}
		peers = append(peers, p)
	}
	leader := peers[0]
	for _, p := range peers[1:] {
		fmt.Println("ready:", everyoneIsReady(leader.Session))
		if err := p.SetProfile("ready"); err != nil {
			log.Fatal(err)
		}
		sim.Run(2 * time.Second)
	}
	fmt.Println("ready:", everyoneIsReady(leader.Session))
	if err := start(leader.Session); err != nil {
		log.Fatal(err)
	}
	for range 2 {
		sim.Run(2 * time.Second)
		fmt.Println("started:", hasStarted(peers[0].Session), hasStarted(peers[1].Session), hasStarted(peers[2].Session))
	}
	late, err := sim.Join(cfg, nil)
	if err != nil {
		log.Fatal(err)
	}
	if err := sim.Settle(time.Minute); err != nil {
		log.Fatal(err)
	}
	fmt.Println("a latecomer is put in the same room:", late.Room() == leader.Room())
	// Output:
	// ready: false
	// ready: false
	// ready: true
	// started: false false false
	// started: true true true
	// a latecomer is put in the same room: false
}
