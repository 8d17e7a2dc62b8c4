package tiled

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/klauspost/compress/zstd"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

const maxProblems = 100

// loader goes on past a problem wherever it can, so that all are told at once.
type loader struct {
	files   fs.FS
	file    string // the map's
	options Options

	left      allowance
	tilesets  map[string]*Tileset // by path
	templates map[string]*prototype
	zstd      *zstd.Decoder
	scale     motion.Vec // units per pixel
	infinite  bool
	problems  []error
}

func load(files fs.FS, name, shownAs string, o Options) (*Map, error) {
	l := &loader{
		files: files, file: name, options: o, left: allowance{maxBytes, maxFiles, maxItems, maxTiles},
		tilesets: map[string]*Tileset{}, templates: map[string]*prototype{},
	}
	m := l.load()
	if l.zstd != nil {
		l.zstd.Close()
	}
	if len(l.problems) == 0 {
		return m, nil
	}
	for i, err := range l.problems {
		l.problems[i] = fmt.Errorf("%s: %w", shownAs, err)
	}
	return nil, errors.Join(l.problems...)
}

func (l *loader) note(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			l.note(err)
		}
	} else if err != nil && len(l.problems) < maxProblems {
		l.problems = append(l.problems, err)
	}
}

// afford reports whether the map may have so many more items. It notes only the
// first time that it may not.
func (l *loader) afford(items int) bool {
	if l.left.items >= 0 {
		l.note(l.left.spend(items))
	}
	return l.left.items >= 0
}

// load notes its problems, and its result counts only if there are none.
func (l *loader) load() *Map {
	doc, err := read[mapFile](l, l.file, "map")
	switch {
	case err != nil:
	case doc.Orientation != "" && doc.Orientation != "orthogonal":
		err = fmt.Errorf("the map is %.20q; only orthogonal maps can be loaded", doc.Orientation)
	case !(doc.TileWidth > 0 && doc.TileHeight > 0):
		err = errors.New("the map has no tile size")
	}
	if err != nil {
		l.note(err)
		return nil
	}
	m := &Map{Files: l.files, Properties: l.properties(nil, doc.Properties, "the map", l.file, "")}
	settings := fields{l, "the map", m.Properties}
	metres := settings.get("metres_per_tile", entity.Float(1)).Float()
	if metres <= 0 {
		l.note(fmt.Errorf("the map: metres_per_tile is %v; it must be above 0", metres))
		return nil
	}
	spec := world.Spec{Classes: l.options.Classes, Players: l.options.Players, Margin: settings.get("margin", entity.Float(0)).Float()}
	if l.scale = (motion.Vec{X: metres / doc.TileWidth, Y: metres / doc.TileHeight}); l.options.Pixels {
		l.scale, spec.UnitsPerMetre = motion.Vec{X: 1, Y: 1}, doc.TileWidth/metres
	}
	l.infinite, m.Pixel, m.Cell = doc.Infinite, l.scale, motion.Vec{X: doc.TileWidth * l.scale.X, Y: doc.TileHeight * l.scale.Y}
	m.Size = motion.Vec{X: float64(doc.Width) * m.Cell.X, Y: float64(doc.Height) * m.Cell.Y}
	l.layers(m, doc.Layers, &Layer{Opacity: 1, Visible: true, palette: l.palette(doc.Tilesets, l.file)}, 0)
	if l.left.items < 0 {
		return nil // what was cut short would only add false problems
	}
	l.interpret(m.Objects, &spec)
	m.World, err = world.New(spec)
	l.note(err)
	return m
}
