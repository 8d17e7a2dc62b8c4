// Package tiled builds a world from a map made in the Tiled editor.
//
// An object's class says what it is: a zone, a spawn, or an entity of a
// built-in or registered class. Its name is its ID, and its properties set
// attributes and connect outputs. The game gets the tile layers and all other
// objects, to draw and collide with. docs/maps.md has the conventions.
package tiled

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

// Options says how to read a map. The zero value knows the built-in classes,
// and measures in metres.
type Options struct {
	// Classes are the game's own. Objects of these classes become entities.
	Classes []*entity.Class
	// Players gives each player an entity of one of them.
	Players world.Players
	// Pixels makes the map's pixels the world's units.
	Pixels bool
}

// Map is a loaded map. Lengths are in the world's units.
type Map struct {
	World      *world.World
	Properties Properties
	// Size is the map's, which an infinite one may outgrow. Cell is that of one
	// of its cells, and Pixel that of a pixel of its art.
	Size, Cell, Pixel motion.Vec
	// Layers is in the order of drawing.
	Layers []*Layer
	// Objects holds every object in the order of the file, those that became
	// zones, spawns and entities included.
	Objects []Object
	// Files is where its pictures are. Loading doesn't need them.
	Files fs.FS
}

// Load reads a map, and the tilesets and templates that it names, each in XML
// or JSON. The error lists every problem found, one a line, with the file's name.
func Load(files fs.FS, name string, o Options) (*Map, error) { return load(files, name, name, o) }

// LoadFile is Load for a path of the operating system's.
func LoadFile(path string, o Options) (*Map, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// From the root, since a tileset may lie above the map.
	root := filepath.VolumeName(abs) + string(filepath.Separator)
	return load(os.DirFS(root), filepath.ToSlash(strings.TrimPrefix(abs, root)), path, o)
}
