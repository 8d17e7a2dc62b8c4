package entity_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// A sofa that only the room's owner can move.
func ExampleClass() {
	sofa := &entity.Class{
		Name:       "sofa",
		Attributes: entity.Attributes{"place": entity.Text("hall")},
		Inputs: map[string]entity.Handler{"Move": func(tx *entity.Tx) error {
			if tx.Sender().Role != peer.Owner {
				return errors.New("only the owner can move the furniture")
			}
			tx.Set("place", entity.Text(string(tx.Arg())))
			return nil
		}},
	}
	w, err := world.New(world.Spec{Classes: []*entity.Class{sofa}, Entities: []world.Entity{{ID: "sofa", Class: "sofa"}}})
	if err != nil {
		log.Fatal(err)
	}
	sim := meshtest.New(meshtest.Options{})
	for _, role := range []peer.Role{peer.Owner, peer.Guest} {
		_, err := sim.JoinAs(meshtest.Account{Role: role}, mesh.Config{World: w}, func(s *mesh.Session) {
			for _, ev := range s.Update() {
				switch ev := ev.(type) {
				case mesh.Ready:
					if _, err := s.Input("sofa", "Move", []byte(role.String()+"'s room")); err != nil {
						log.Fatal(err)
					}
				case mesh.InputResult:
					fmt.Printf("%s %q: it is in the %s\n", ev.Status, ev.Reason, s.Entity("sofa").Text("place"))
				}
			}
		})
		if err != nil {
			log.Fatal(err)
		}
		sim.Run(5 * time.Second)
	}
	// Output:
	// applied "": it is in the owner's room
	// refused "only the owner can move the furniture": it is in the owner's room
}

// A pack that holds a list of structs, and takes one as an argument.
func ExampleField() {
	type Item struct {
		Name  string
		Count int
	}
	const items entity.Field[[]Item] = "items"
	pack := &entity.Class{
		Name:       "pack",
		Attributes: entity.Attributes{"items": entity.Data([]Item{})},
		Inputs: map[string]entity.Handler{
			"Put": entity.Taking(func(tx *entity.Tx, item Item) error {
				items.Set(tx, append(items.Get(tx), item))
				return nil
			}),
		},
	}
	w, err := world.New(world.Spec{Classes: []*entity.Class{pack}, Entities: []world.Entity{{ID: "pack", Class: "pack"}}})
	if err != nil {
		log.Fatal(err)
	}
	arrows, err := entity.Encode(Item{Name: "arrow", Count: 20})
	if err != nil {
		log.Fatal(err)
	}
	sim := meshtest.New(meshtest.Options{})
	_, err = sim.Join(mesh.Config{World: w}, func(s *mesh.Session) {
		for _, ev := range s.Update() {
			switch ev.(type) {
			case mesh.Ready:
				if _, err := s.Input("pack", "Put", arrows); err != nil {
					log.Fatal(err)
				}
			case mesh.InputResult:
				fmt.Println(items.Get(s.Entity("pack")))
			}
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	sim.Run(5 * time.Second)
	// Output: [{arrow 20}]
}

// A purse that an earlier release of the game saved in gold, and that now counts pence.
func ExampleClass_migrate() {
	purse := &entity.Class{
		Name:       "purse",
		Saved:      true,
		Attributes: entity.Attributes{"pence": entity.Int(0)},
		Version:    1,
		Migrate: func(from int, saved entity.Attributes) error {
			if gold, wasWritten := saved["gold"]; wasWritten && from < 1 {
				saved["pence"] = entity.Int(100 * gold.Int())
				delete(saved, "gold")
			}
			return nil
		},
	}
	// A migration is a plain function, which a test can call.
	saved := entity.Attributes{"gold": entity.Int(7)}
	err := purse.Migrate(0, saved)
	fmt.Println(saved, err)
	// Output: map[pence:700] <nil>
}
