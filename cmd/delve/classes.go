package main

import (
	"errors"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
)

const (
	loot    entity.Field[[]string] = "loot"
	looters entity.Field[[]string] = "looters"
)

// pack is each player's own entity, which goes with them from floor to floor.
var pack = &entity.Class{
	Name:       "pack",
	Confirmed:  true,
	Attributes: entity.Attributes{"loot": entity.Data([]string{})},
	Receive:    entity.Taking(stow),
}

func stow(tx *entity.Tx, treasure string) error {
	loot.Set(tx, append(loot.Get(tx), treasure))
	return nil
}

// chest has one treasure for each player. It is Confirmed, so no crash gives anyone two, or none.
var chest = &entity.Class{
	Name:       "chest",
	Confirmed:  true,
	Attributes: entity.Attributes{"treasure": entity.Text(""), "looters": entity.Data([]string{})},
	Inputs:     map[string]entity.Handler{"Open": openChest},
	Receive:    func(*entity.Tx) error { return nil }, // a treasure that a full pack sends back is lost
}

func openChest(tx *entity.Tx) error {
	player := tx.Sender().Player
	if hasLooted(tx, player) {
		return errors.New("you have had your share")
	}
	looters.Set(tx, append(looters.Get(tx), player))
	tx.Transfer(entity.OfPlayer(player), entity.Data(tx.Text("treasure")))
	return nil
}

func hasLooted(chest entity.Getter, player string) bool {
	return slices.Contains(looters.Get(chest), player)
}

// monster is an ordinary entity, which the floor's host moves.
var monster = &entity.Class{
	Name:       "monster",
	Attributes: entity.Attributes{"health": entity.Int(1)},
	Inputs:     map[string]entity.Handler{"Hit": hitMonster},
}

func hitMonster(tx *entity.Tx) error {
	health := tx.Int("health") - 1
	tx.Set("health", entity.Int(health))
	if health <= 0 {
		tx.Despawn()
	}
	return nil
}
