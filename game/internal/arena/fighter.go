package arena

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Fighter is a player's standing in the arena.
type Fighter struct {
	// Team is from 1, or 0 if there are none.
	Team, Health int
	// The player is protected, and tagged, until these room times.
	Protected, Tagged time.Time

	entity     string
	died, left time.Time // the epoch if not
}

func fighterOf(id string, v entity.Values) Fighter {
	at := func(name string) time.Time { return time.UnixMilli(v.Int(name)) }
	return Fighter{int(v.Int("team")), int(v.Int("health")), at("protected"), at("tagged"), id, at("died"), at("left")}
}

func (f Fighter) away() bool { return f.left.UnixMilli() != 0 }

// Classes returns "arena", and "fighter", of which the arena spawns one for each
// player. A fighter is never despawned: it goes to the next to arrive, so that
// no tombstones pile up. Only the host's own game can send either an input.
func (r *Rules) Classes() []*entity.Class {
	zero := entity.Int(0)
	return []*entity.Class{{
		Name: "arena",
		Inputs: map[string]entity.Handler{"Arrive": hostOnly(func(tx *entity.Tx) error {
			tx.Spawn(entity.Spawn{Class: "fighter", Pos: tx.Pos(), Attributes: r.arrival(tx)})
			return nil
		})},
	}, {
		Name: "fighter",
		Attributes: entity.Attributes{
			"peer": entity.Text(""), "team": zero, "health": zero, "protected": zero, "tagged": zero, "died": zero, "left": zero,
		},
		Inputs: map[string]entity.Handler{
			"Arrive": hostOnly(func(tx *entity.Tx) error {
				for name, v := range r.arrival(tx) {
					tx.Set(name, v)
				}
				return nil
			}),
			"Leave":  hostOnly(func(tx *entity.Tx) error { return set(tx, "left", tx.Now()) }),
			"Return": hostOnly(func(tx *entity.Tx) error { return set(tx, "left", time.UnixMilli(0)) }),
			"Hit":    hostOnly(r.strike),
			"Tag":    hostOnly(func(tx *entity.Tx) error { return set(tx, "tagged", tx.Now().Add(Tagging)) }),
		},
	}}
}

func hostOnly(h entity.Handler) entity.Handler {
	return func(tx *entity.Tx) error {
		if !tx.FromHost() {
			return errors.New("only the host can")
		}
		return h(tx)
	}
}

func set(tx *entity.Tx, name string, t time.Time) error {
	tx.Set(name, entity.Int(t.UnixMilli()))
	return nil
}

// arrivalOf is the argument of Arrive.
func arrivalOf(id peer.ID, team int) []byte { return []byte(id.String() + " " + strconv.Itoa(team)) }

func (r *Rules) arrival(tx *entity.Tx) entity.Attributes {
	id, number, _ := strings.Cut(string(tx.Arg()), " ")
	team, _ := strconv.Atoi(number) // the host wrote it
	return entity.Attributes{
		"peer": entity.Text(id), "team": entity.Int(int64(team)), "health": entity.Int(int64(r.Health)),
		"protected": entity.Int(tx.Now().Add(Protection).UnixMilli()), "tagged": entity.Int(0), "died": entity.Int(0), "left": entity.Int(0),
	}
}

func (r *Rules) strike(tx *entity.Tx) error {
	f := fighterOf(tx.ID(), tx.Values)
	if f.Health <= 0 {
		return errors.New("the fighter is dead already")
	}
	health := max(f.Health-int(math.Round(float64(r.Damage)*r.PlayerShare)), 0)
	tx.Set("health", entity.Int(int64(health)))
	if health == 0 {
		tx.Set("died", entity.Int(tx.Now().UnixMilli()))
	}
	return set(tx, "tagged", tx.Now().Add(Tagging))
}
