package tiled

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/motion"
)

// source is a file, and what messages call it.
type source struct{ file, shownAs string }

// job is what the files of one call of Load share. It goes on past a problem
// wherever it can, so that all are told at once.
type job struct {
	files   fs.FS
	options Options
	classes map[string]*customClass // the project's

	tilesets       map[string]*Tileset // by path
	templates      map[string]*prototype
	shapeTemplates map[string]*object
	zstd           *zstd.Decoder

	findings
}

// loader reads one file, and those that it names.
type loader struct {
	*job
	source
	left     allowance
	infinite bool
}

// part is a map that has been read, and is yet to be made part of the world.
type part struct {
	*loader
	*Map
	// name qualifies the IDs of its zones and entities. It is "" outside a .world.
	name string
	// fileName is what its .world calls it.
	fileName      string
	unitsPerMetre float64
	// asZone is the zone that it is, if it is in a .world and has none of its own.
	asZone *entry
}

func (p *part) isInWorld() bool { return p.name != "" }

func load(files fs.FS, top, project source, o Options) (*Map, error) {
	j := &job{
		files:          files,
		options:        o,
		classes:        map[string]*customClass{},
		tilesets:       map[string]*Tileset{},
		templates:      map[string]*prototype{},
		shapeTemplates: map[string]*object{},
	}
	if project.file != "" {
		j.open(project).readProject()
	}
	l := j.open(top)
	m, parts := l.readParts()
	if j.zstd != nil {
		j.zstd.Close()
	}
	if m != nil {
		l.buildWorld(m, parts)
	}
	if len(j.problems) > 0 {
		return nil, errors.Join(j.problems...)
	}
	m.Warnings = j.warningLines()
	return m, nil
}

func (j *job) open(s source) *loader { return &loader{job: j, source: s, left: mapLimits} }

// readParts returns nil if something is missing, whose lack would only add false problems.
func (l *loader) readParts() (*Map, []*part) {
	if strings.EqualFold(path.Ext(l.file), ".world") {
		return l.readWorld()
	}
	p := l.readMap(nil)
	if p == nil {
		return nil, nil
	}
	return p.Map, []*part{p}
}

// afford reports whether the map may have so many more items. It notes only the
// first time that it may not.
func (l *loader) afford(items int) bool {
	if l.left.items >= 0 {
		l.note(l.left.spend(items))
	}
	return l.left.items >= 0
}

// readMap reads the loader's file. The placement is nil outside a .world.
func (l *loader) readMap(at *placement) *part {
	doc, err := read[mapFile](l, l.file, "map")
	if err != nil {
		l.note(err)
		return nil
	}
	m := &Map{File: l.file, Files: l.files, Class: clean(doc.Class)}
	m.Properties = l.properties(l.defaults(m.Class, "map"), doc.Properties, "the map", l.file)
	metres := 1.0
	if at != nil {
		metres = at.metresPerTile
	}
	metres = fields{l, "the map", m.Properties}.get("metres_per_tile", entity.Float(metres)).Float()
	if m.Grid, err = newGrid(doc, metres, l.options.Pixels); err != nil {
		l.note(err)
		return nil
	}
	if at != nil {
		m.Grid = m.Grid.placed(at.pixel)
		m.ParallaxOrigin = at.pixel
	}
	m.ParallaxOrigin = m.ParallaxOrigin.Add(motion.Vec{X: doc.ParallaxOriginX, Y: doc.ParallaxOriginY})
	m.Background = l.colour(doc.BackgroundColor, "the map")
	m.Pixel = m.Grid.scale
	m.Cell = m.Grid.cellSize()
	m.Size = m.Grid.size(doc.Width, doc.Height)
	l.warnOfMap(doc)

	l.infinite = doc.Infinite
	l.layers(m, doc.Layers, topGroup(m.Grid, l.palette(doc.Tilesets, l.file)), 0)
	if l.left.items < 0 {
		return nil
	}
	m.Area = m.Grid.extent(usedCells(m, doc))
	p := &part{loader: l, Map: m, unitsPerMetre: 1}
	if l.options.Pixels {
		p.unitsPerMetre = m.Cell.X / metres
	}
	return p
}
