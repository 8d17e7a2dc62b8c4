package main

import (
	"fmt"
	"image"
	"math"
	"math/rand/v2"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

// A floor is a grid of cells, each a metre wide. It has one chamber in each of six plots.
const (
	floorWidth, floorHeight = 30, 16
	plotWidth, plotHeight   = 10, 8
	corridorWidth           = 2
)

// tour is the order in which corridors join the plots.
var tour = []image.Point{{0, 0}, {1, 0}, {2, 0}, {2, 1}, {1, 1}, {0, 1}}

var treasures = []string{"ruby", "pearl", "opal", "amber", "jade", "onyx"}

// setup is all that a floor is made from. The room has it as text.
type setup struct {
	seed  uint64
	depth int
}

const setupFormat = "seed %d, floor %d"

func (s setup) String() string { return fmt.Sprintf(setupFormat, s.seed, s.depth) }

func (s setup) below() setup { return setup{seed: s.seed, depth: s.depth + 1} }

// floor is one level of the dungeon. Walls never change, so they aren't shared: every peer digs the same ones.
type floor struct {
	setup
	isOpen   map[image.Point]bool
	entrance motion.Vec
	stairs   motion.Vec
	entities []world.Entity
}

// generate is the session's Config.Generate.
func generate(text string) (*world.World, error) {
	f, err := newFloor(text)
	if err != nil {
		return nil, err
	}
	return world.New(world.Spec{
		Classes:  []*entity.Class{pack, chest, monster},
		Players:  world.Players{Class: pack.Name},
		Entities: f.entities,
		Spawns:   []motion.Vec{f.entrance},
	})
}

// newFloor draws all its chances from the set-up, in a fixed order, so that it gives every peer the same floor.
func newFloor(text string) (*floor, error) {
	f := &floor{isOpen: map[image.Point]bool{}}
	if _, err := fmt.Sscanf(text, setupFormat, &f.seed, &f.depth); err != nil {
		return nil, fmt.Errorf("the set-up is not a floor of this game: %w", err)
	}
	random := rand.New(rand.NewPCG(f.seed, uint64(f.depth)))

	var chambers []image.Rectangle
	for i, plot := range tour {
		chambers = append(chambers, chamberIn(plot, random))
		f.dig(chambers[i])
		if i > 0 {
			f.digCorridor(middleOf(chambers[i-1]), middleOf(chambers[i]))
		}
	}
	f.entrance = centreOf(middleOf(chambers[0]))
	f.stairs = centreOf(middleOf(chambers[len(chambers)-1]))
	for i, chamber := range chambers[1 : len(chambers)-1] {
		f.furnish(chamber, i, random)
	}
	return f, nil
}

func chamberIn(plot image.Point, random *rand.Rand) image.Rectangle {
	size := image.Pt(4+random.IntN(plotWidth-5), 3+random.IntN(plotHeight-4))
	corner := image.Pt(
		plot.X*plotWidth+1+random.IntN(plotWidth-1-size.X),
		plot.Y*plotHeight+1+random.IntN(plotHeight-1-size.Y),
	)
	return image.Rectangle{Min: corner, Max: corner.Add(size)}
}

func (f *floor) dig(area image.Rectangle) {
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			f.isOpen[image.Pt(x, y)] = true
		}
	}
}

func (f *floor) digCorridor(from, to image.Point) {
	bend := image.Pt(to.X, from.Y)
	for _, leg := range []image.Rectangle{{Min: from, Max: bend}, {Min: bend, Max: to}} {
		leg = leg.Canon()
		leg.Max = leg.Max.Add(image.Pt(corridorWidth, corridorWidth))
		f.dig(leg)
	}
}

// furnish puts a monster in a chamber, and in every other one a chest.
func (f *floor) furnish(chamber image.Rectangle, number int, random *rand.Rand) {
	anywhere := func() motion.Vec {
		return centreOf(chamber.Min.Add(image.Pt(random.IntN(chamber.Dx()), random.IntN(chamber.Dy()))))
	}
	f.entities = append(f.entities, world.Entity{
		ID:         fmt.Sprint("monster-", number),
		Class:      monster.Name,
		Pos:        anywhere(),
		Attributes: entity.Attributes{"health": entity.Int(int64(1 + f.depth))},
	})
	if number%2 == 0 {
		return
	}
	f.entities = append(f.entities, world.Entity{
		ID:         fmt.Sprint("chest-", number),
		Class:      chest.Name,
		Pos:        anywhere(),
		Attributes: entity.Attributes{"treasure": entity.Text(treasures[random.IntN(len(treasures))])},
	})
}

// walk returns where a step ends. What a wall stops along one axis still slides along the other.
func (f *floor) walk(from, step motion.Vec) motion.Vec {
	for _, part := range []motion.Vec{{X: step.X}, {Y: step.Y}} {
		if f.hasRoomAt(from.Add(part)) {
			from = from.Add(part)
		}
	}
	return from
}

const bodyRadius = 0.3

func (f *floor) hasRoomAt(p motion.Vec) bool {
	for _, corner := range []motion.Vec{{X: -1, Y: -1}, {X: 1, Y: -1}, {X: -1, Y: 1}, {X: 1, Y: 1}} {
		if !f.isOpen[cellAt(p.Add(corner.Scale(bodyRadius)))] {
			return false
		}
	}
	return true
}

func middleOf(r image.Rectangle) image.Point { return r.Min.Add(r.Max).Div(2) }

func centreOf(cell image.Point) motion.Vec {
	return motion.Vec{X: float64(cell.X) + 0.5, Y: float64(cell.Y) + 0.5}
}

func cellAt(p motion.Vec) image.Point { return image.Pt(int(math.Floor(p.X)), int(math.Floor(p.Y))) }
