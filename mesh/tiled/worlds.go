package tiled

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// This file reads a .world, which puts maps side by side.

const (
	maxMaps     = 4096
	maxPatterns = 64
	// A world may take this many times what one map may.
	worldShare = 8
)

type worldFile struct {
	Maps []struct {
		FileName string
		X, Y     float64
	}
	Patterns   []pattern
	Properties propertyList
}

// pattern places the maps in the world's folder by two numbers in their names.
type pattern struct {
	Regexp                   string
	MultiplierX, MultiplierY *float64
	OffsetX, OffsetY         float64
}

// placement is where a world puts a map.
type placement struct {
	fileName      string // as the world gives it
	pixel         motion.Vec
	metresPerTile float64 // unless the map says otherwise
	// isLooseMatch is true if its name goes on after what a pattern matches.
	isLooseMatch bool
}

func (l *loader) readWorld() (*Map, []*part) {
	doc, err := readJSON[worldFile](l, l.file, "world")
	if err != nil {
		l.note(err)
		return nil, nil
	}
	whole := &Map{File: l.file, Files: l.files, Properties: l.properties(nil, doc.Properties, "the world", l.file)}
	metres := fields{l, "the world", whole.Properties}.get("metres_per_tile", entity.Float(1)).Float()
	placements, err := l.placements(doc)
	if err != nil {
		l.note(err)
		return nil, nil
	}

	var parts []*part
	var spent allowance
	for _, at := range placements {
		at.metresPerTile = metres
		one := l.open(source{file: beside(l.file, at.fileName), shownAs: fmt.Sprintf("%s: map %.200q", l.shownAs, at.fileName)})
		if p := one.readMap(&at); p != nil {
			p.fileName = at.fileName
			parts = append(parts, p)
		} else if at.isLooseMatch {
			one.note(errors.New("a pattern matches only part of its name; if it is no map, end the pattern with $"))
		}
		if err := spent.addSpent(one.left); err != nil {
			one.note(err)
			return nil, nil
		}
	}
	if len(parts) < len(placements) || !haveOneScale(parts) || !lieApart(parts) {
		return nil, nil
	}
	nameParts(parts)
	whole.gather(parts)
	return whole, parts
}

// placements returns the maps of the list, and then those that only a pattern names.
func (l *loader) placements(doc *worldFile) ([]placement, error) {
	var all []placement
	isPlaced := map[string]bool{}
	for i, listed := range doc.Maps {
		file := beside(l.file, listed.FileName)
		if file == "" {
			return nil, fmt.Errorf("map %d of the list has no fileName", i+1)
		}
		if isPlaced[file] {
			return nil, fmt.Errorf("map %.200q is listed twice", listed.FileName)
		}
		isPlaced[file] = true
		all = append(all, placement{fileName: listed.FileName, pixel: motion.Vec{X: listed.X, Y: listed.Y}})
	}
	if len(doc.Patterns) > maxPatterns {
		return nil, fmt.Errorf("the world has %d patterns; the limit is %d", len(doc.Patterns), maxPatterns)
	}
	for _, p := range doc.Patterns {
		matches, err := p.match(l.files, path.Dir(l.file))
		if err != nil {
			return nil, fmt.Errorf("the pattern %.100q: %w", p.Regexp, err)
		}
		if len(matches) == 0 {
			l.warn("the pattern %.100q matches no file in the world's folder", p.Regexp)
		}
		for _, at := range matches {
			if file := beside(l.file, at.fileName); !isPlaced[file] {
				isPlaced[file] = true
				all = append(all, at)
			}
		}
	}
	switch {
	case len(all) == 0:
		return nil, errors.New("the world lists no map, and has no pattern that matches one")
	case len(all) > maxMaps:
		return nil, fmt.Errorf("the world has %d maps; the limit is %d", len(all), maxMaps)
	}
	return all, nil
}

func (p pattern) match(files fs.FS, folder string) ([]placement, error) {
	names, err := regexp.Compile(p.Regexp)
	if err != nil {
		return nil, err
	}
	if n := names.NumSubexp(); n != 2 {
		return nil, fmt.Errorf("has %d groups; it takes two, for X and Y", n)
	}
	entries, err := fs.ReadDir(files, folder)
	if err != nil {
		return nil, err
	}
	step := motion.Vec{X: orOne(p.MultiplierX), Y: orOne(p.MultiplierY)}
	var matches []placement
	for _, entry := range entries {
		groups := names.FindStringSubmatch(entry.Name())
		isHidden := strings.HasPrefix(entry.Name(), ".")
		if groups == nil || entry.IsDir() || isHidden {
			continue
		}
		x, errX := strconv.Atoi(groups[1])
		y, errY := strconv.Atoi(groups[2])
		if errX != nil || errY != nil {
			return nil, fmt.Errorf("finds %.20q and %.20q in %.200q, and takes two whole numbers", groups[1], groups[2], entry.Name())
		}
		pixel := motion.Vec{X: float64(x)*step.X + p.OffsetX, Y: float64(y)*step.Y + p.OffsetY}
		matches = append(matches, placement{fileName: entry.Name(), pixel: pixel, isLooseMatch: !strings.HasSuffix(entry.Name(), groups[0])})
	}
	return matches, nil
}

// haveOneScale notes the maps in which a pixel is another step than in the first.
// They would be side by side in the editor, and not in the game.
func haveOneScale(parts []*part) bool {
	first, agree := parts[0], true
	for _, p := range parts[1:] {
		for _, pixel := range []motion.Vec{{X: 1}, {Y: 1}} {
			want := first.Grid.span(pixel).Scale(1 / first.unitsPerMetre)
			got := p.Grid.span(pixel).Scale(1 / p.unitsPerMetre)
			if !(got.Dist(want) <= 1e-9*want.Len()) {
				p.note(fmt.Errorf("it has %s, and map %.200q has %s; give them one projection, and set metres_per_tile so that a pixel is as long in both",
					p.describeScale(), first.fileName, first.describeScale()))
				agree = false
				break
			}
		}
	}
	return agree
}

func (p *part) describeScale() string {
	return fmt.Sprintf("%s tiles of %g by %g pixels and %g m", p.Grid.Orientation, p.Grid.tile.X, p.Grid.tile.Y, p.Cell.X/p.unitsPerMetre)
}

// lieApart notes the maps that overlap.
func lieApart(parts []*part) bool {
	centimetre := parts[0].unitsPerMetre / 100
	overlaps := layout(parts).Overlaps(centimetre, maxProblems)
	for _, pair := range overlaps {
		one, other := parts[pair[0]], parts[pair[1]]
		var hint string
		if one.infinite || other.infinite {
			hint = "; an infinite map reaches as far as its tiles do"
		}
		one.note(fmt.Errorf("it overlaps map %.200q%s", other.fileName, hint))
	}
	return len(overlaps) == 0
}

// layout indexes the maps' areas.
func layout(parts []*part) *zone.Map {
	areas := make([]zone.Shape, len(parts))
	for i, p := range parts {
		if p.Area.Validate() == nil {
			areas[i] = p.Area
		}
	}
	return zone.NewMap(areas)
}

// nameParts names each map after its file, with the folder only where that is needed.
func nameParts(parts []*part) {
	stem := func(file string) string { return clean(strings.TrimSuffix(file, path.Ext(file))) }
	uses := map[string]int{}
	for _, p := range parts {
		p.name = cmp.Or(stem(path.Base(p.file)), "map")
		uses[p.name]++
	}
	for _, p := range parts {
		if uses[p.name] > 1 {
			p.name = cmp.Or(stem(beside("", p.fileName)), p.name)
		}
	}
}

// gather makes m the whole of some maps. Their objects are added once they have their IDs.
func (m *Map) gather(parts []*part) {
	lo := motion.Vec{X: math.Inf(1), Y: math.Inf(1)}
	hi := lo.Scale(-1)
	for _, p := range parts {
		m.Maps = append(m.Maps, p.Map)
		m.Layers = append(m.Layers, p.Layers...)
		from, to := p.Area.Bounds()
		lo = motion.Vec{X: min(lo.X, from.X), Y: min(lo.Y, from.Y)}
		hi = motion.Vec{X: max(hi.X, to.X), Y: max(hi.Y, to.Y)}
	}
	first := parts[0]
	m.Grid, m.Cell, m.Pixel = first.Grid, first.Cell, first.Pixel
	m.Size = hi.Sub(lo)
	m.Area = zone.Rect(lo.X, lo.Y, m.Size.X, m.Size.Y)
}
