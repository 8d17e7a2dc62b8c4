package main

import (
	"image"

	"github.com/zonemesh/zonemesh/motion"
)

// autopilot returns what a bot does: it opens every chest, and then makes for the
// stairs, unless it is as deep as it means to go.
func (g *game) autopilot(lastFloor int) controls {
	if g.floor == nil {
		return controls{}
	}
	for e := range g.session.Entities() {
		if g.holdsMyShare(e) {
			return controls{heading: g.floor.wayTo(g.me.Pos, e.Pos), strike: true}
		}
	}
	if g.floor.depth >= lastFloor {
		return controls{strike: true}
	}
	return controls{heading: g.floor.wayTo(g.me.Pos, g.floor.stairs), strike: true}
}

// wayTo returns the heading to the next cell of a shortest path, or zero in the last.
func (f *floor) wayTo(from, goal motion.Vec) motion.Vec {
	start := cellAt(from)
	isSeen := map[image.Point]bool{cellAt(goal): true}
	for queue := []image.Point{cellAt(goal)}; len(queue) > 0 && !isSeen[start]; queue = queue[1:] {
		for _, side := range []image.Point{{1, 0}, {-1, 0}, {0, 1}, {0, -1}} {
			neighbour := queue[0].Add(side)
			if neighbour == start {
				return centreOf(queue[0]).Sub(from)
			}
			if f.isOpen[neighbour] && !isSeen[neighbour] {
				isSeen[neighbour] = true
				queue = append(queue, neighbour)
			}
		}
	}
	return motion.Vec{}
}
