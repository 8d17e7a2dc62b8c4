package tiled

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/zonemesh/zonemesh/motion"
)

// Layer is a layer of tiles, of objects or of one image. Groups aren't layers:
// their offset, opacity, visibility, tint, parallax and properties pass to what is in them.
type Layer struct {
	Name, Class string
	Properties  Properties
	// Offset is where the top left of cell (0, 0) lies, or that of the image.
	// Objects have had it applied, and so has Grid.
	Offset  motion.Vec
	Grid    Grid
	Opacity float64
	Visible bool
	// Tint multiplies all that the layer draws. It is white if it has none.
	Tint color.NRGBA
	// Parallax is how fast it scrolls along X and Y, where 1 is with the camera.
	Parallax motion.Vec
	// Bounds holds every cell that has a tile.
	Bounds image.Rectangle
	// Objects is this layer's part of [Map.Objects].
	Objects []Object
	// TopDown says that they are drawn from the top of the screen down, and not in their order.
	TopDown bool
	// Image is a path among [Map.Files], or "". Transparent is the colour
	// in it that isn't drawn, or zero.
	Image            string
	Transparent      color.NRGBA
	RepeatX, RepeatY bool

	blocks  map[image.Point]*block
	palette palette
}

// Cells are kept in squares, so that an infinite map costs only what it uses.
const blockBits, blockSize = 4, 1 << 4

type block [blockSize][blockSize]uint32

// At returns the tile in a cell, or the zero Tile.
func (l *Layer) At(x, y int) Tile {
	if b := l.blocks[image.Pt(x>>blockBits, y>>blockBits)]; b != nil {
		return l.tile(b[y&(blockSize-1)][x&(blockSize-1)])
	}
	return Tile{}
}

// Tiles yields each cell that has a tile, in a stable order.
func (l *Layer) Tiles() iter.Seq2[image.Point, Tile] {
	return func(yield func(image.Point, Tile) bool) {
		for _, at := range slices.SortedFunc(maps.Keys(l.blocks), func(a, b image.Point) int { return cmp.Or(a.Y-b.Y, a.X-b.X) }) {
			for y, row := range l.blocks[at] {
				for x, gid := range row {
					if gid&tileBits != 0 && !yield(at.Mul(blockSize).Add(image.Pt(x, y)), l.tile(gid)) {
						return
					}
				}
			}
		}
	}
}

func (l *Layer) tile(gid uint32) Tile {
	t := l.palette.tile(gid)
	if t.Set == nil || l.Grid.Orientation != "hexagonal" {
		return t
	}
	// A hexagon has no diagonal to flip about, so the flag turns it instead.
	if t.Transposed {
		t.Transposed = false
		t.Rotation += math.Pi / 3
	}
	if gid&turned120 != 0 {
		t.Rotation += 2 * math.Pi / 3
	}
	return t
}

// topGroup returns what a layer that is in no group inherits.
func topGroup(g Grid, p palette) *Layer {
	return &Layer{Grid: g, Opacity: 1, Visible: true, Tint: white, Parallax: motion.Vec{X: 1, Y: 1}, palette: p}
}

// layers adds those of a group to the map.
func (l *loader) layers(m *Map, docs []layer, group *Layer, depth int) {
	for i := range docs {
		doc := &docs[i]
		kind := cmp.Or(doc.XMLName.Local, doc.Type)
		if kind == "" {
			continue // it is an element of the editor's
		}
		owner := fmt.Sprintf("layer %.70q", doc.Name)
		out := l.layer(doc, group, owner)
		l.warnOfLayer(doc, kind, owner)
		switch kind {
		case "group":
			if depth == maxNesting {
				l.note(fmt.Errorf("groups are nested more than %d deep", maxNesting))
			} else {
				l.layers(m, doc.Layers, out, depth+1)
			}
			continue
		case "layer", "tilelayer":
			if err := l.fill(out, doc); err != nil {
				l.note(fmt.Errorf("%s: %w", owner, err))
			}
		case "objectgroup":
			out.TopDown = doc.DrawOrder != "index"
			for _, o := range doc.Objects {
				out.Objects = append(out.Objects, l.object(o, out))
			}
		case "imagelayer":
			l.addImage(out, doc, owner)
		default:
			l.warn("%s is of the unknown type %.20q, and is left out", owner, kind)
			continue
		}
		m.Layers = append(m.Layers, out)
	}
}

// layer returns what every kind of layer has.
func (l *loader) layer(doc *layer, group *Layer, owner string) *Layer {
	out := &Layer{
		Name:     clean(doc.Name),
		Class:    clean(doc.Class),
		Grid:     group.Grid.shifted(motion.Vec{X: doc.OffsetX, Y: doc.OffsetY}),
		Opacity:  group.Opacity * orOne(doc.Opacity),
		Visible:  group.Visible && *cmp.Or(doc.Visible, new(true)),
		Tint:     multiply(group.Tint, l.tint(doc.TintColor, owner)),
		Parallax: times(group.Parallax, motion.Vec{X: orOne(doc.ParallaxX), Y: orOne(doc.ParallaxY)}),
		palette:  group.palette,
	}
	out.Offset = out.Grid.origin
	inherited := l.inherit(l.defaults(out.Class, "layer"), bequest{set: group.Properties})
	out.Properties = l.properties(inherited, doc.Properties, owner, l.file)
	return out
}

func (l *loader) addImage(out *Layer, doc *layer, owner string) {
	out.Image = beside(l.file, doc.Image.Source)
	out.Transparent = l.colour(doc.transparent(), owner)
	out.RepeatX, out.RepeatY = doc.RepeatX, doc.RepeatY
	// An image starts at the corner of the map's picture, which on an isometric map is no cell's.
	corner := motion.Vec{X: -out.Grid.indent}
	if doc.OffsetX == 0 && doc.OffsetY == 0 {
		corner = corner.Add(motion.Vec{X: doc.X, Y: doc.Y})
	}
	out.Offset = out.Grid.shifted(corner).origin
}

// usedCells returns the map's. Those of an infinite one are the ones that have tiles, if any do.
func usedCells(m *Map, doc *mapFile) image.Rectangle {
	var used image.Rectangle
	for _, layer := range m.Layers {
		used = used.Union(layer.Bounds)
	}
	if doc.Infinite && !used.Empty() {
		return used
	}
	return image.Rect(0, 0, doc.Width, doc.Height)
}

// fill decodes a layer's tiles.
func (l *loader) fill(out *Layer, doc *layer) error {
	chunks := slices.Concat(doc.Chunks, doc.Data.Chunks)
	if len(chunks) == 0 && !l.infinite {
		chunks = []chunk{{Width: doc.Width, Height: doc.Height, cells: doc.Data.cells}}
	}
	out.blocks = map[image.Point]*block{}
	for _, c := range chunks {
		const far = 1 << 24
		c.X += int(min(max(doc.X, -far), far))
		c.Y += int(min(max(doc.Y, -far), far))
		if min(c.Width, c.Height, c.X+far, c.Y+far) < 0 || max(c.Width, c.Height, c.X, c.Y) > far {
			return fmt.Errorf("%d by %d tiles at (%d, %d) is out of range", c.Width, c.Height, c.X, c.Y)
		}
		// It is charged for the most squares that it can touch.
		l.left.tiles -= (int64(c.Width) + blockSize) * (int64(c.Height) + blockSize)
		if l.left.tiles < 0 {
			return fmt.Errorf("the map's layers are over the limit of %d tiles", maxTiles)
		}
		c.Text = cmp.Or(c.Text, c.Data.Text)
		gids, err := l.unpack(c.cells, cmp.Or(doc.Data.packing, doc.packing), c.Width*c.Height)
		if err != nil {
			return err
		}
		hasStray := false
		for i, gid := range gids {
			if gid&tileBits != 0 {
				out.set(image.Pt(c.X+i%c.Width, c.Y+i/c.Width), gid)
				hasStray = hasStray || out.palette.tile(gid).isStray()
			}
		}
		if hasStray {
			l.warn("layer %.70q has tiles that are in none of the map's tilesets", doc.Name)
		}
	}
	return nil
}

func (l *Layer) set(cell image.Point, gid uint32) {
	at := image.Pt(cell.X>>blockBits, cell.Y>>blockBits)
	b := l.blocks[at]
	if b == nil {
		b = &block{}
		l.blocks[at] = b
	}
	b[cell.Y&(blockSize-1)][cell.X&(blockSize-1)] = gid
	l.Bounds = l.Bounds.Union(image.Rectangle{cell, cell.Add(image.Pt(1, 1))})
}
