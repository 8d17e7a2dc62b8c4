// Package tiled builds a world from a map made in the Tiled editor, or from a .world of many maps.
//
// An object's class says what it is: a zone, a spawn, or an entity of a
// built-in or registered class. Its name is its ID, and its properties set
// attributes and connect outputs. The game gets the tile layers and all other
// objects, to draw and collide with. docs/maps.md has the conventions.
package tiled

import (
	"fmt"
	"image/color"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// Options says how to read a map. The zero value knows the built-in classes,
// and measures in metres.
type Options struct {
	// Classes are the game's own. Objects of these classes become entities.
	Classes []*entity.Class
	// Players gives each player an entity of one of them.
	Players world.Players
	// Pixels makes the map's pixels the world's units. On an isometric map a
	// tile is then its height in pixels along each axis, as Tiled counts.
	Pixels bool
	// Project names a .tiled-project, in the same way as the map is named. Its
	// classes give the defaults, which a map doesn't store.
	Project string
}

// Map is a loaded map, or a whole .world. Lengths are in the world's units unless a field says otherwise.
type Map struct {
	World *world.World
	// File is its path among Files.
	File       string
	Class      string
	Properties Properties
	// Size is the map's, which an infinite one may outgrow. Cell is that of one
	// of its cells, and Pixel that of a pixel of its art, if it is orthogonal.
	Size, Cell, Pixel motion.Vec
	// Area is where its cells lie.
	Area zone.Shape
	// Grid converts between positions, pixels and cells.
	Grid Grid
	// Background is zero if it has none.
	Background color.NRGBA
	// ParallaxOrigin is in pixels. While the middle of the view is there, no layer is shifted.
	ParallaxOrigin motion.Vec
	// Layers is in the order of drawing.
	Layers []*Layer
	// Objects holds every object in the order of the file, those that became
	// zones, spawns and entities included.
	Objects []Object
	// Maps holds those of a .world, whose Layers and Objects are all of theirs. Its Grid is the first one's.
	Maps []*Map
	// Files is where its pictures are. Loading doesn't need them.
	Files fs.FS
	// Warnings names what the files have that wasn't read, one thing each, up to 100.
	Warnings []string
}

// Load reads a map or a .world, and the tilesets and templates that it names, each in XML
// or JSON. The error lists every problem found, one a line, with the file's name.
func Load(files fs.FS, name string, o Options) (*Map, error) {
	return load(files, source{name, name}, source{o.Project, o.Project}, o)
}

// LoadFile is Load for a path of the operating system's.
func LoadFile(path string, o Options) (*Map, error) {
	root, file, err := fromRoot(path)
	if err != nil {
		return nil, err
	}
	var project source
	if o.Project != "" {
		var projectRoot string
		if projectRoot, project, err = fromRoot(o.Project); err != nil {
			return nil, err
		}
		if !strings.EqualFold(projectRoot, root) {
			return nil, fmt.Errorf("%s: is not on the same drive as the map", o.Project)
		}
	}
	return load(os.DirFS(root), file, project, o)
}

// fromRoot names a file from the root of its volume, since a tileset may lie above the map.
func fromRoot(path string) (root string, file source, err error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", source{}, fmt.Errorf("%s: %w", path, err)
	}
	root = filepath.VolumeName(abs) + string(filepath.Separator)
	return root, source{file: filepath.ToSlash(strings.TrimPrefix(abs, root)), shownAs: path}, nil
}
