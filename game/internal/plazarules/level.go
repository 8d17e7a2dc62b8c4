// Package plazarules is plaza without its window: the level, what a player can
// do in it, and what the bots do. Lengths are metres.
package plazarules

import (
	"cmp"
	"embed"
	"image"
	"slices"
	"strings"
	"time"

	"github.com/zonemesh/zonemesh/game/internal/arena"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/lagcomp"
	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

// Radius is half an avatar's width.
const Radius = 0.4

//go:embed level
var files embed.FS

// Level is a map, and what plaza makes of it.
//
// A tile whose property "solid" is true can't be walked through, nor can an
// object of the class wall, or a door that is shut. Shots pass over what is also
// "low". A tile that is "lava" kills. Objects of the class respawn are where the
// dead come back, and a portal leads to the one that its property "to" names.
type Level struct {
	*tiled.Map
	// Combat is nil if the map has no arena.
	Combat *arena.Rules

	solids, walls, lava []box
	objects             map[string]*tiled.Object // by name
	portals             []*tiled.Object
	respawns            []motion.Vec
	grounds             map[string]string // by zone
}

// Load reads a map file, or with "" the built-in one. The Tiled project may be "".
//
// Only a map whose property "game" is "plaza" gets plaza's own classes. Any other
// has the same hash as it has for a program that knows only the built-in ones.
func Load(path, project string) (*Level, error) {
	read := func(o tiled.Options) (*tiled.Map, error) {
		if path == "" {
			return tiled.Load(files, "level/plaza.tmx", o)
		}
		o.Project = project
		return tiled.LoadFile(path, o)
	}
	l := &Level{objects: map[string]*tiled.Object{}, grounds: map[string]string{}}
	rules := &arena.Rules{
		Teams: 2, Health: 100, Damage: 48, PlayerShare: 0.25, Radius: Radius + 0.1, RunSpeed: Speed,
		Weapon:  lagcomp.Weapon{Speed: 18, Range: 12.6, Cooldown: 300 * time.Millisecond},
		Blocked: func(from, to motion.Vec) bool { return !unobstructed(l.walls, from, to) },
	}
	var err error
	own := tiled.Options{Classes: slices.Concat(classes(), goodsClasses(), portableClasses(), rules.Classes()), Players: world.Players{Class: "pack"}}
	if l.Map, err = read(own); err != nil || !isPlazas(l.Map) {
		if plain, plainErr := read(tiled.Options{}); plainErr == nil && !isPlazas(plain) {
			l.Map, err = plain, nil
		}
	}
	if err != nil {
		return nil, err
	}
	l.survey()
	for d := range l.World.Entities() {
		switch d.Class.Name {
		case "arena":
			l.Combat, rules.Arena = rules, d.ID
		case "ground":
			l.grounds[d.Zone] = d.ID
		}
	}
	return l, nil
}

func isPlazas(m *tiled.Map) bool {
	return m.Properties.Text("game") == "plaza" || slices.ContainsFunc(m.Maps, isPlazas)
}

func (l *Level) survey() {
	l.solids = l.boxes(Radius, func(p tiled.Properties) bool { return p.Bool("solid") })
	l.walls = l.boxes(0, func(p tiled.Properties) bool { return p.Bool("solid") && !p.Bool("low") })
	l.lava = l.boxes(0, func(p tiled.Properties) bool { return p.Bool("lava") })
	for i := range l.Objects {
		o := &l.Objects[i]
		l.objects[cmp.Or(o.Entity, o.Name)] = o
		switch strings.ToLower(o.Class) {
		case "wall":
			l.solids, l.walls = append(l.solids, around(o.Pos, o.Size, Radius)), append(l.walls, around(o.Pos, o.Size, 0))
		case "portal":
			l.portals = append(l.portals, o)
		case "respawn":
			l.respawns = append(l.respawns, o.Pos)
		}
	}
}

// boxes covers the tiles that have some property with few rectangles: runs along
// a row, each joined to an equal run in the row above.
func (l *Level) boxes(margin float64, has func(tiled.Properties) bool) (boxes []box) {
	for _, layer := range l.Layers {
		var runs []image.Rectangle
		var cells []image.Point
		for cell, tile := range layer.Tiles() {
			if has(tile.Properties()) {
				cells = append(cells, cell)
			}
		}
		slices.SortFunc(cells, func(a, b image.Point) int { return cmp.Or(a.Y-b.Y, a.X-b.X) })
		above := map[[3]int]int{} // the run that ends above a row, between two columns
		for len(cells) > 0 {
			run := image.Rectangle{cells[0], cells[0].Add(image.Pt(0, 1))}
			for ; len(cells) > 0 && cells[0] == image.Pt(run.Max.X, run.Min.Y); cells = cells[1:] {
				run.Max.X++
			}
			i, joins := above[[3]int{run.Min.Y, run.Min.X, run.Max.X}]
			if !joins {
				i, runs = len(runs), append(runs, run)
			}
			runs[i].Max, above[[3]int{run.Max.Y, run.Min.X, run.Max.X}] = run.Max, i
		}
		for _, r := range runs {
			lo, _ := layer.Grid.Area(r.Min).Bounds()
			_, hi := layer.Grid.Area(r.Max.Sub(image.Pt(1, 1))).Bounds()
			boxes = append(boxes, box{lo, hi}.grown(margin))
		}
	}
	return boxes
}

// Object returns the one of that name, or nil.
func (l *Level) Object(name string) *tiled.Object { return l.objects[name] }

// Portals returns them all.
func (l *Level) Portals() []*tiled.Object { return l.portals }

// Where returns where an entity stands. Furniture keeps how far it has been
// moved in its record, so that this is saved.
func Where(e mesh.Entity) motion.Vec {
	return e.Pos.Add(motion.Vec{X: e.Float("dx"), Y: e.Float("dy")})
}

// respawn returns a place to come back at in a zone, counting round.
func (l *Level) respawn(zone string, n int) motion.Vec {
	places := slices.DeleteFunc(slices.Clone(l.respawns), func(p motion.Vec) bool { return l.World.Locate(p) != l.World.Index(zone) })
	if len(places) == 0 {
		return l.World.Spawn(n)
	}
	return places[n%len(places)]
}
