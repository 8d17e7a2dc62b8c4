package tools_test

import (
	"github.com/zonemesh/zonemesh/cmd/zonemesh/tools"
	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/tiled"
)

var lever = &entity.Class{
	Name:       "lever",
	Attributes: entity.Attributes{"pulled": entity.Bool(false)},
	Inputs: map[string]entity.Handler{
		"Pull": func(tx *entity.Tx) error {
			tx.Set("pulled", entity.Bool(true))
			return nil
		},
	},
}

func Example() {
	tools.Main(tools.Game{
		Name:    "my-game",
		Map:     tiled.Options{Classes: []*entity.Class{lever}},
		Scenery: []string{"wall"},
	})
}
