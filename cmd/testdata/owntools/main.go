// Owntools is the tools of a game whose levels each have one tree, named by the set-up.
package main

import (
	"github.com/zonemesh/zonemesh/cmd/zonemesh/tools"
	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/mesh/world"
)

var classes = []*entity.Class{{
	Name:       "tree",
	Attributes: entity.Attributes{"felled": entity.Bool(false)},
	Inputs: map[string]entity.Handler{
		"Fell": func(tx *entity.Tx) error {
			tx.Set("felled", entity.Bool(true))
			return nil
		},
	},
}}

func generate(setup string) (*world.World, error) {
	return world.New(world.Spec{Classes: classes, Entities: []world.Entity{{ID: setup, Class: "tree"}}})
}

func main() {
	tools.Main(tools.Game{Name: "woodcutter", Map: tiled.Options{Classes: classes}, Generate: generate})
}
