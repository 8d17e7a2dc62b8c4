// Package market is a small game of packs and chests, for showing that no item is ever
// doubled or lost. Chaos, the benchmarks and a test with real processes all play it.
package market

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// The size of the game. Items are numbered, and start in the chests.
const (
	Items         = 100
	Zones         = 3
	chestsPerZone = 3
	// capacity is how many items make a pack or a chest refuse more.
	capacity = 14
	// maxSpills limits the tombstones that one chest leaves, in a game that goes on for long.
	maxSpills = 20
	side      = 30.0
)

const items entity.Field[[]int] = "items"

// order is the argument of every input.
type order struct {
	Item int
	To   string
}

func take(tx *entity.Tx, item int) error {
	held := items.Get(tx)
	if !slices.Contains(held, item) {
		return errors.New("it isn't there")
	}
	items.Set(tx, slices.DeleteFunc(held, func(other int) bool { return other == item }))
	return nil
}

func put(tx *entity.Tx, item int) error {
	held := items.Get(tx)
	if len(held) >= capacity && !tx.IsRefund() {
		return errors.New("it is full")
	}
	items.Set(tx, append(held, item))
	return nil
}

// send moves an item by a transfer.
func send(tx *entity.Tx, o order) error {
	tx.Transfer(o.To, entity.Data(o.Item))
	return take(tx, o.Item)
}

// hand moves one within a zone, as a group.
func hand(tx *entity.Tx, o order) error {
	other, err := tx.With(o.To)
	if err != nil {
		return err
	}
	tx.Reply(entity.Data(o.Item))
	return errors.Join(take(tx, o.Item), put(other, o.Item))
}

// spill drops a chest's first item on the floor, as an entity of its own.
func spill(tx *entity.Tx) error {
	held := items.Get(tx)
	if len(held) == 0 || tx.Int("spills") == maxSpills {
		return errors.New("it has nothing to spill")
	}
	tx.Set("spills", entity.Int(tx.Int("spills")+1))
	tx.Spawn(entity.Spawn{Class: "loot", Pos: tx.Pos(), Attributes: entity.Attributes{"items": entity.Data(held[:1])}})
	return take(tx, held[0])
}

func spillLater(tx *entity.Tx) error {
	tx.After(2*time.Second, "Spill", nil)
	return nil
}

func pickUp(tx *entity.Tx, o order) error {
	err := send(tx, o)
	if len(items.Get(tx)) == 0 {
		tx.Despawn()
	}
	return err
}

func container(name string, inputs map[string]entity.Handler) *entity.Class {
	return &entity.Class{
		Name:       name,
		Confirmed:  true,
		Attributes: entity.Attributes{"items": entity.Data([]int{}), "spills": entity.Int(0)},
		Inputs:     inputs,
		Receive:    entity.Taking(put),
	}
}

// World returns three zones in a row, of which the first two touch. Each has a lever that spills a chest in the next.
func World(players world.Players) (*world.World, error) {
	players.Class = "pack"
	spec := world.Spec{
		Players: players,
		Classes: []*entity.Class{
			container("pack", map[string]entity.Handler{"Send": entity.Taking(send), "Hand": entity.Taking(hand)}),
			container("chest", map[string]entity.Handler{"Send": entity.Taking(send), "Hand": entity.Taking(hand), "Spill": spill, "Fuse": spillLater}),
			container("loot", map[string]entity.Handler{"Send": entity.Taking(pickUp)}),
		},
	}
	var stock [Zones * chestsPerZone][]int
	for item := range Items {
		stock[item%len(stock)] = append(stock[item%len(stock)], item)
	}
	for z := range Zones {
		centre := Centre(z)
		spec.Zones = append(spec.Zones, world.Zone{Name: ZoneName(z), Area: zone.Rect(centre.X-side/2, 0, side, side)})
		spec.Entities = append(spec.Entities, world.Entity{
			ID: fmt.Sprint("lever", z), Class: "button", Pos: centre,
			Connections: []entity.Connection{{Output: "OnPressed", Target: chest((z + 1) % Zones * chestsPerZone), Input: "Spill"}},
		})
	}
	for i, held := range stock {
		spec.Entities = append(spec.Entities, world.Entity{
			ID: chest(i), Class: "chest", Pos: Centre(i / chestsPerZone), Attributes: entity.Attributes{"items": entity.Data(held)},
		})
	}
	return world.New(spec)
}

func chest(i int) string { return fmt.Sprint("chest", i) }

// ZoneName returns that of a zone, from 0.
func ZoneName(z int) string { return fmt.Sprint("zone", z) }

// Centre returns that of a zone.
func Centre(z int) motion.Vec {
	return motion.Vec{X: side * [Zones]float64{0.5, 1.5, 4.5}[z], Y: side / 2}
}

// Rule is the game's conservation rule.
func Rule() meshtest.Items {
	return meshtest.Items{
		InEntity: func(e mesh.Entity) map[string]int { return count(items.Get(e)...) },
		InParcel: func(parcel entity.Value) map[string]int {
			item, _ := entity.As[int](parcel) // the game sends nothing else
			return count(item)
		},
	}
}

func count(items ...int) map[string]int {
	counts := map[string]int{}
	for _, item := range items {
		counts["item "+strconv.Itoa(item)]++
	}
	return counts
}

// Census is where each item is.
type Census map[int][]string

// Add notes the items in an entity.
func (c Census) Add(e mesh.Entity) {
	for _, item := range items.Get(e) {
		c[item] = append(c[item], e.ID)
	}
}

// Check says which item isn't in exactly one place, or returns nil.
func (c Census) Check() error {
	for item := range Items {
		if len(c[item]) != 1 {
			return fmt.Errorf("item %d is in %d places: %v", item, len(c[item]), c[item])
		}
	}
	return nil
}
