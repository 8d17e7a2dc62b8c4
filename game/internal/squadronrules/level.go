// Package squadronrules is squadron without its window: the levels, the battle
// that a referee runs, and a player's side of it.
//
// Lengths are whole thousandths of a tile and times are ticks, so that a
// prediction comes out exactly as the referee's flight does.
package squadronrules

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"image"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// Tile is the length of one.
const Tile = 1000

// Limits of a level.
const (
	maxShips    = 8 // in a team
	maxBarriers = 1024
	maxSide     = 256 // tiles
	maxProblems = 20
)

// Zone is the world's only one.
const Zone = "battle"

// Looks is those that a team can have. Since no two share one, it also limits the teams.
var Looks = []string{"dart", "crab", "moth", "kite", "ray", "wasp", "gull", "star"}

//go:embed maps
var builtin embed.FS

// Level is an arena. Its edges are barriers too.
type Level struct {
	Size     image.Point
	Barriers []image.Rectangle
	Teams    []Team
	// Hull is the damage that destroys a ship.
	Hull int
}

// Team is the ships that one player gets.
type Team struct {
	Name string
	// Look is an index of Looks.
	Look   int
	Starts []image.Point
}

// Load reads a Tiled map, or a built-in one by its name. The error has a line
// for each problem.
func Load(path string) (*Level, error) {
	name := "maps/" + cmp.Or(path, "crossroads") + ".tmx"
	load := func() (*tiled.Map, error) { return tiled.Load(builtin, name, tiled.Options{}) }
	if _, err := fs.Stat(builtin, name); err != nil {
		load = func() (*tiled.Map, error) { return tiled.LoadFile(path, tiled.Options{}) }
	}
	m, err := load()
	if err != nil {
		return nil, err
	}
	if m.Grid.Orientation != "orthogonal" {
		return nil, fmt.Errorf("%s: the map is %s, and squadron plays only orthogonal ones", path, m.Grid.Orientation)
	}
	r := reading{Level: Level{Hull: 10}, file: path}
	r.barriers(m)
	if r.problems == nil {
		r.ships(m)
		r.balance()
	}
	if r.problems != nil {
		return nil, errors.Join(r.problems...)
	}
	return &r.Level, nil
}

type reading struct {
	Level
	file     string
	problems []error
}

func (r *reading) refuse(problem string) {
	if len(r.problems) < maxProblems {
		r.problems = append(r.problems, errors.New(r.file+": "+problem))
	}
}

func (r *reading) barriers(m *tiled.Map) {
	r.Size = point(m, m.Size)
	if max(r.Size.X, r.Size.Y) > maxSide*Tile {
		r.refuse(fmt.Sprintf("it is over %d tiles across", maxSide))
	}
	add := func(corner, size motion.Vec) {
		if len(r.Barriers) <= maxBarriers {
			r.Barriers = append(r.Barriers, image.Rectangle{point(m, corner), point(m, corner.Add(size))})
		}
	}
	for _, o := range m.Objects {
		if strings.EqualFold(o.Class, "barrier") {
			add(o.Pos.Sub(o.Size.Scale(0.5)), o.Size)
		}
	}
	for _, layer := range m.Layers {
		for cell, tile := range layer.Tiles() {
			if tile.Properties().Bool("solid") {
				add(layer.Offset.Add(motion.Vec{X: float64(cell.X) * m.Cell.X, Y: float64(cell.Y) * m.Cell.Y}), m.Cell)
			}
		}
	}
	if len(r.Barriers) > maxBarriers {
		r.refuse(fmt.Sprintf("it has over %d barriers and solid tiles; cover them with fewer, larger barriers", maxBarriers))
	}
}

// point keeps what lies far outside the map in the range of an int32.
func point(m *tiled.Map, v motion.Vec) image.Point {
	scale := func(x float64) int { return int(math.Round(min(max(x/m.Cell.X, -2*maxSide), 2*maxSide) * Tile)) }
	return image.Pt(scale(v.X), scale(v.Y))
}

func (r *reading) ships(m *tiled.Map) {
	for _, o := range m.Objects {
		if !strings.EqualFold(o.Class, "ship") {
			continue
		}
		name, looks, at := o.Properties.Text("team"), o.Properties.Text("look"), point(m, o.Pos)
		ship, look := fmt.Sprintf("ship %.64q", o.Name), slices.Index(Looks, strings.ToLower(looks))
		team := slices.IndexFunc(r.Teams, func(t Team) bool { return t.Name == name })
		twin := slices.IndexFunc(r.Teams, func(t Team) bool { return t.Look == look })
		switch err := peer.CheckName(name); {
		case err != nil:
			r.refuse(fmt.Sprintf(`%s needs a property "team" that names one: %v`, ship, err))
		case look < 0:
			r.refuse(fmt.Sprintf("%s has the look %.64q, which isn't one of %s", ship, looks, strings.Join(Looks, ", ")))
		case team >= 0 && twin != team:
			r.refuse(fmt.Sprintf("%s is a %s, but team %q is of %ss; ships that differ would give the flagship away", ship, Looks[look], name, Looks[r.Teams[team].Look]))
		case team < 0 && twin >= 0:
			r.refuse(fmt.Sprintf("%s gives team %q the look of team %q", ship, name, r.Teams[twin].Name))
		case !r.free(at):
			r.refuse(ship + " is in a barrier, or off the map")
		case team < 0:
			r.Teams = append(r.Teams, Team{name, look, []image.Point{at}})
		default:
			r.Teams[team].Starts = append(r.Teams[team].Starts, at)
		}
	}
}

func (r *reading) balance() {
	if r.problems != nil {
		return // the counts would leave out the ships at fault
	}
	if len(r.Teams) < 2 {
		r.refuse(fmt.Sprintf(`a match takes two teams, and it has %d; place objects of the class ship, with the properties "team" and "look"`, len(r.Teams)))
	}
	for _, t := range r.Teams {
		if first := r.Teams[0]; len(t.Starts) != len(first.Starts) {
			r.refuse(fmt.Sprintf("team %q has %d ships and team %q has %d, but teams must be of equal size", first.Name, len(first.Starts), t.Name, len(t.Starts)))
		} else if len(t.Starts) > maxShips {
			r.refuse(fmt.Sprintf("team %q has over %d ships", t.Name, maxShips))
		}
	}
}

// Config returns that of a session for this level. Its Version differs for another.
func (l *Level) Config() mesh.Config {
	w, err := world.New(world.Spec{Zones: []world.Zone{{Name: Zone, Area: zone.Rect(0, 0, 1, 1), Dedicated: true}}})
	if err != nil {
		panic(err) // the spec is fixed
	}
	sum := sha256.Sum256(fmt.Append(nil, *l))
	return mesh.Config{Game: "squadron", Version: fmt.Sprintf("2, map %x", sum[:4]), World: w, Spectator: true, Capacity: 32}
}
