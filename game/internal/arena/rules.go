// Package arena is plaza's rules of fighting: teams, protection, health and tags.
// Package lagcomp says what has hit. Health lives in entities, so it outlasts the host.
//
// A world has [Rules.Classes] and one entity of the class "arena", and each session a [Fight].
package arena

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/lagcomp"
	"github.com/zonemesh/zonemesh/motion"
)

// Rules is the same for all peers. Every field is needed but Teams and Blocked.
type Rules struct {
	// Arena is the ID of the entity in whose zone the fighting is.
	Arena string
	// Teams is how many there are. With none, everyone fights everyone.
	Teams int
	// A hit takes PlayerShare of Damage, which is what it would do to a monster.
	Health, Damage int
	PlayerShare    float64

	// Radius is a player's, and RunSpeed the fastest that one moves.
	Radius, RunSpeed float64
	Weapon           lagcomp.Weapon
	// Blocked reports whether a wall stands between two points.
	Blocked func(from, to motion.Vec) bool
}

const (
	// Protection is how long after arriving a player can neither hit nor be hit.
	Protection = 15 * time.Second
	// Tagging is how long after a hit neither of the two can teleport.
	Tagging = 15 * time.Second
	// Respawn is how long the dead stay so. They then arrive anew.
	Respawn = 3 * time.Second
	// Memory is how long a player must stay away to arrive anew.
	Memory = time.Minute
)

// The arena's own verdicts.
const (
	Dead      lagcomp.Verdict = "dead"
	SameTeam  lagcomp.Verdict = "same-team"
	Protected lagcomp.Verdict = "protected"
)
