package meshtest_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// docs/recipes.md quotes this file.

const price = 3

// buy is an input of the player's purse, which sends the price to the shop.
func buy(tx *entity.Tx) error {
	if tx.Int("coins") < price {
		return errors.New("not enough coins")
	}
	tx.Set("coins", entity.Int(tx.Int("coins")-price))
	tx.Transfer("shop", entity.Data(price))
	return nil
}

// sell is the shop's Receive. An error sends the coins back.
func sell(tx *entity.Tx, paid int64) error {
	if tx.Int("stock") == 0 {
		return errors.New("sold out")
	}
	tx.Set("stock", entity.Int(tx.Int("stock")-1))
	tx.Set("coins", entity.Int(tx.Int("coins")+paid))
	tx.Spawn(entity.Spawn{Class: "tomato", Pos: tx.Pos()})
	return nil
}

// takeCoins is the purse's Receive. It counts refunds, so that the game can say "sold out".
func takeCoins(tx *entity.Tx, coins int64) error {
	tx.Set("coins", entity.Int(tx.Int("coins")+coins))
	if tx.IsRefund() {
		tx.Set("refunds", entity.Int(tx.Int("refunds")+1))
	}
	return nil
}

var shopClasses = []*entity.Class{
	{
		Name:       "purse",
		Confirmed:  true,
		Attributes: entity.Attributes{"coins": entity.Int(10), "refunds": entity.Int(0)},
		Inputs:     map[string]entity.Handler{"Buy": buy},
		Receive:    entity.Taking(takeCoins),
	},
	{
		Name:       "shop",
		Confirmed:  true,
		Attributes: entity.Attributes{"coins": entity.Int(0), "stock": entity.Int(1)},
		Receive:    entity.Taking(sell),
	},
	{Name: "tomato", Confirmed: true, Portable: true},
}

// A player with a save pays twice for a shop's only tomato, and gets the second payment back.
func Example_shop() {
	w, err := world.New(world.Spec{
		Classes:  shopClasses,
		Players:  world.Players{Class: "purse"},
		Entities: []world.Entity{{ID: "shop", Class: "shop"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	sim := meshtest.New(meshtest.Options{})
	ada, err := sim.Join(mesh.Config{World: w, Store: &meshtest.Store{}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	sim.Run(time.Second)
	for range 2 {
		if _, err := ada.Input(ada.OwnEntity().ID, "Buy", nil); err != nil {
			log.Fatal(err)
		}
		sim.Run(2 * time.Second)
		purse := ada.OwnEntity()
		fmt.Println("coins", purse.Int("coins"), "refunds", purse.Int("refunds"), "stock", ada.Entity("shop").Int("stock"))
	}
	// Output:
	// coins 7 refunds 0 stock 0
	// coins 7 refunds 1 stock 0
}
