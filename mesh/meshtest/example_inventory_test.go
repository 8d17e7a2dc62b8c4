package meshtest_test

import (
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/world"
)

const items entity.Field[[]string] = "items"

type Move struct{ Item, To string }

func give(tx *entity.Tx, m Move) error {
	held := items.Get(tx)
	i := slices.Index(held, m.Item)
	if i < 0 {
		return errors.New("it isn't there")
	}
	items.Set(tx, slices.Delete(held, i, i+1))
	tx.Transfer(m.To, entity.Data(m.Item))
	return nil
}

func receive(tx *entity.Tx, item string) error {
	held := items.Get(tx)
	if len(held) >= 20 && !tx.IsRefund() {
		return errors.New("it is full")
	}
	items.Set(tx, append(held, item))
	return nil
}

var container = &entity.Class{
	Name:       "container",
	Confirmed:  true,
	Attributes: entity.Attributes{"items": entity.Data([]string{})},
	Inputs:     map[string]entity.Handler{"Give": entity.Taking(give)},
	Receive:    entity.Taking(receive),
}

var spec = world.Spec{
	Classes: []*entity.Class{container},
	Players: world.Players{Class: "container"},
	Entities: []world.Entity{
		{ID: "chest", Class: "container", Attributes: entity.Attributes{"items": entity.Data([]string{"sword"})}},
	},
}

func takeSword(s *mesh.Session) error {
	arg, err := entity.Encode(Move{Item: "sword", To: s.OwnEntity().ID})
	if err != nil {
		return err
	}
	_, err = s.Input("chest", "Give", arg)
	return err
}

func count(items ...string) map[string]int {
	counts := map[string]int{}
	for _, item := range items {
		counts[item]++
	}
	return counts
}

// A sword goes from a chest to a player's pack, and is never in both or neither.
func ExampleSim_Conserve() {
	w, err := world.New(spec)
	if err != nil {
		log.Fatal(err)
	}
	sim := meshtest.New(meshtest.Options{})
	sim.Conserve(meshtest.Items{
		InEntity: func(e mesh.Entity) map[string]int { return count(items.Get(e)...) },
		InParcel: func(parcel entity.Value) map[string]int {
			item, err := entity.As[string](parcel)
			if err != nil {
				return nil // it is no item
			}
			return count(item)
		},
	})
	ada, err := sim.Join(mesh.Config{World: w}, nil)
	if err != nil {
		log.Fatal(err)
	}
	sim.Run(time.Second)
	if err := takeSword(ada.Session); err != nil {
		log.Fatal(err)
	}
	if err := sim.Settle(time.Minute); err != nil {
		log.Fatal(err)
	}
	fmt.Println("the chest has", items.Get(ada.Entity("chest")), "and the pack", items.Get(ada.OwnEntity()))
	// Output: the chest has [] and the pack [sword]
}
