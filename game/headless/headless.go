// Package headless gives the command-line tools what they need of the games,
// without Ebitengine. It is no part of the library.
package headless

import (
	"context"
	"time"

	"github.com/zonemesh/zonemesh/game/internal/duel"
	"github.com/zonemesh/zonemesh/game/internal/melee"
	"github.com/zonemesh/zonemesh/game/internal/plazarules"
	"github.com/zonemesh/zonemesh/mesh/lagcomp"
	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// LoadWorld reads a map with the built-in classes, and if it says that it is
// plaza's, with those of plaza.
func LoadWorld(path string) (*world.World, error) {
	m, err := LoadMap(path, "")
	if err != nil {
		return nil, err
	}
	return m.World, nil
}

// LoadMap is LoadWorld for the whole map, with the defaults of a Tiled project unless that is "".
func LoadMap(path, project string) (*tiled.Map, error) {
	level, err := plazarules.Load(path, project)
	if err != nil {
		return nil, err
	}
	return level.Map, nil
}

// Duel plays until so many shots have hit on their shooters' screens. It returns
// how they fared by round trip, and how many claims were forged and got through.
func Duel(ctx context.Context, hits int) (bands []duel.Band, forged, accepted int, err error) {
	r, err := duel.Run(ctx, hits)
	for _, n := range r.Forged {
		forged += n
	}
	return r.Bands, forged, r.Forged[lagcomp.Accepted], err
}

// Melee measures a match of eight in the simulator.
func Melee(warmUp, measured time.Duration) (melee.Result, error) { return melee.Run(warmUp, measured) }
