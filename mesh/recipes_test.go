package mesh_test

import (
	"encoding/binary"
	"fmt"
	"log"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

type arrow struct {
	From, Vel motion.Vec
	Fired     int64 // room time, in Unix milliseconds
}

func (a arrow) at(now time.Time) motion.Vec {
	return a.From.Add(a.Vel.Scale(now.Sub(time.UnixMilli(a.Fired)).Seconds()))
}

func shoot(s *mesh.Session, from, vel motion.Vec) (arrow, error) {
	a := arrow{From: from, Vel: vel, Fired: s.Now().UnixMilli()}
	data, err := binary.Append(nil, binary.BigEndian, a)
	if err != nil {
		return arrow{}, err
	}
	return a, s.SendUnreliable(mesh.ToZone(s.Zone()), "arrow", data)
}

// readArrow reports false for another topic, and for whatever a changed client might send.
func readArrow(m mesh.Message) (arrow, bool) {
	if m.Topic != "arrow" {
		return arrow{}, false
	}
	var a arrow
	if _, err := binary.Decode(m.Data, binary.BigEndian, &a); err != nil {
		return arrow{}, false
	}
	return a, a.From.Finite() && a.Vel.Finite()
}

// A projectile takes one message, since every peer can work out where it is.
func ExampleSession_SendUnreliable() {
	sim := meshtest.New(meshtest.Options{Network: netem.Conditions{Latency: 80 * time.Millisecond}})
	var seen arrow
	ada, err := sim.Join(mesh.Config{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	bo, err := sim.Join(mesh.Config{}, func(s *mesh.Session) {
		for _, ev := range s.Update() {
			m, isMessage := ev.(mesh.Message)
			if !isMessage {
				continue
			}
			if a, ok := readArrow(m); ok {
				seen = a
			}
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := sim.Settle(time.Minute); err != nil {
		log.Fatal(err)
	}

	shot, err := shoot(ada.Session, motion.Vec{}, motion.Vec{X: 10})
	if err != nil {
		log.Fatal(err)
	}
	sim.Run(time.Second)
	fmt.Printf("ada has it at %.0f m, and bo at %.0f m\n", shot.at(ada.Now()).X, seen.at(bo.Now()).X)
	// Output: ada has it at 10 m, and bo at 10 m
}

func take(tx *entity.Tx) error {
	tx.Send("score", "Add", []byte("10"))
	tx.Despawn()
	return nil
}

var coin = &entity.Class{
	Name:   "coin",
	Saved:  true,
	Inputs: map[string]entity.Handler{"Take": take},
}

func collect(s *mesh.Session, me motion.Vec) error {
	for e := range s.Entities() {
		isCoinInReach := e.Class == "coin" && e.Pos.Dist(me) < 1
		if !isCoinInReach || s.Pending(e.ID) {
			continue
		}
		if _, err := s.Input(e.ID, "Take", nil); err != nil {
			return err
		}
	}
	return nil
}

// A guest who stands on a coin asks for it once, and the score is there on a later visit.
func ExampleSession_Pending() {
	w, err := world.New(world.Spec{
		Classes:  []*entity.Class{coin},
		Entities: []world.Entity{{ID: "coin", Class: "coin"}, {ID: "score", Class: "counter"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	saves := &meshtest.Store{}
	sim := meshtest.New(meshtest.Options{Network: netem.Cellular()})
	_, err = sim.Join(mesh.Config{World: w, Store: saves}, nil)
	if err != nil {
		log.Fatal(err)
	}
	if err := sim.Settle(time.Minute); err != nil {
		log.Fatal(err)
	}
	_, err = sim.Join(mesh.Config{World: w}, func(s *mesh.Session) {
		for _, ev := range s.Update() {
			if r, ok := ev.(mesh.InputResult); ok {
				fmt.Println(r.Input, r.Status)
			}
		}
		if err := collect(s, motion.Vec{}); err != nil {
			log.Print(err)
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	sim.Run(10 * time.Second)

	later := meshtest.New(meshtest.Options{Start: sim.Now().Add(time.Hour)})
	ada, err := later.Join(mesh.Config{World: w, Store: saves}, nil)
	if err != nil {
		log.Fatal(err)
	}
	if err := later.Settle(time.Minute); err != nil {
		log.Fatal(err)
	}
	fmt.Println("score", ada.Entity("score").Int("value"), "after", ada.Now().Sub(sim.Now()).Round(time.Hour))
	// Output:
	// Take applied
	// score 10 after 1h0m0s
}
