package tiled

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"io"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// Tileset is a set of tiles.
type Tileset struct {
	Name, Class string
	Properties  Properties
	// Transparent is the colour in its picture that isn't drawn, or zero.
	Transparent color.NRGBA
	// Offset is how many pixels from its cell each tile is drawn.
	Offset image.Point

	image                    string
	size                     image.Point
	columns, margin, spacing int
	count                    int // zero if the file doesn't say
	alignment                string
	tiles                    map[int]*tileInfo // those that the file says more of
}

type tileInfo struct {
	class string
	// own is without its class's defaults, which an object of another class doesn't inherit.
	own        bequest
	properties Properties
	image      string
	part       image.Rectangle
	frames     []frame
	shapes     []zone.Shape
}

type frame struct {
	id  int
	end time.Duration // from the start of the animation
}

// Tile is one tile of a set, as it is laid. The zero Tile is an empty cell.
type Tile struct {
	Set *Tileset
	ID  int
	// To draw it, swap X and Y if it is transposed, and then flip it.
	Transposed, FlipX, FlipY bool
	// Rotation is that of a cell of a hexagonal map, in radians clockwise. It follows the flips.
	Rotation float64
}

var plainTile tileInfo

func (t Tile) info() *tileInfo {
	if t.Set == nil {
		return &plainTile
	}
	return cmp.Or(t.Set.tiles[t.ID], &plainTile)
}

// Class returns the tile's, or "".
func (t Tile) Class() string { return t.info().class }

// Properties returns the tile's. Don't change them.
func (t Tile) Properties() Properties { return t.info().properties }

// Shapes returns what Tiled's collision editor has drawn on the tile, in pixels
// from its top left, before any flipping.
func (t Tile) Shapes() []zone.Shape { return slices.Clone(t.info().shapes) }

// Image returns the path of the tile's picture among [Map.Files], and the part
// of it to draw once its animation has run for a time. A tile is drawn with its
// bottom left at [Grid.Foot].
func (t Tile) Image(elapsed time.Duration) (path string, part image.Rectangle) {
	if frames := t.info().frames; len(frames) > 0 {
		at := elapsed.Abs() % frames[len(frames)-1].end
		t.ID = frames[sort.Search(len(frames), func(i int) bool { return frames[i].end > at })].id
	}
	s := t.Set
	if own := t.info(); s == nil || own.image != "" {
		return own.image, own.part
	}
	column, row := t.ID%s.columns, t.ID/s.columns
	corner := image.Pt(s.margin+column*(s.size.X+s.spacing), s.margin+row*(s.size.Y+s.spacing))
	return s.image, image.Rectangle{corner, corner.Add(s.size)}
}

// The flags in a tile's number.
const (
	flipX, flipY, transposed = 1 << 31, 1 << 30, 1 << 29
	turned120                = 1 << 28
	tileBits                 = 1<<28 - 1
)

// palette is the tilesets of one file, by their first numbers.
type palette []numbered

type numbered struct {
	first uint32
	set   *Tileset
}

// unknownSet stands in for a tileset that the file doesn't name.
var unknownSet = Tileset{columns: 1}

func (p palette) tile(gid uint32) Tile {
	n, set := gid&tileBits, numbered{1, &unknownSet}
	if n == 0 {
		return Tile{}
	}
	if i := sort.Search(len(p), func(i int) bool { return p[i].first > n }); i > 0 {
		set = p[i-1]
	}
	return Tile{Set: set.set, ID: int(n - set.first), Transposed: gid&transposed != 0, FlipX: gid&flipX != 0, FlipY: gid&flipY != 0}
}

// isStray reports whether a tile lies beyond its set, as when that was made smaller.
func (t Tile) isStray() bool {
	if t.Set == nil || t.Set.tiles[t.ID] != nil {
		return false
	}
	return t.Set == &unknownSet || t.Set.count > 0 && t.ID >= t.Set.count
}

func (l *loader) palette(refs []tilesetRef, file string) (p palette) {
	for i := range refs {
		ref := &refs[i]
		if ref.Source == "" {
			p = append(p, numbered{ref.FirstGID, l.tileset(&ref.tilesetFile, file)})
			continue
		}
		name := beside(file, ref.Source)
		if l.tilesets[name] == nil {
			l.tilesets[name] = &unknownSet
			if doc, err := read[tilesetFile](l, name, "tileset"); err != nil {
				l.note(fmt.Errorf("tileset %.200q: %w", ref.Source, err))
			} else {
				l.tilesets[name] = l.tileset(doc, name)
			}
		}
		p = append(p, numbered{ref.FirstGID, l.tilesets[name]})
	}
	slices.SortStableFunc(p, func(a, b numbered) int { return cmp.Compare(a.first, b.first) })
	return p
}

func (l *loader) tileset(doc *tilesetFile, file string) *Tileset {
	owner := fmt.Sprintf("tileset %.70q", doc.Name)
	s := &Tileset{
		Name:        doc.Name,
		Class:       clean(doc.Class),
		Transparent: l.colour(doc.transparent(), owner),
		Offset:      image.Pt(doc.Offset.X, doc.Offset.Y),
		image:       beside(file, doc.Image.Source),
		size:        image.Pt(doc.TileWidth, doc.TileHeight),
		columns:     doc.Columns,
		count:       doc.TileCount,
		margin:      doc.Margin,
		spacing:     doc.Spacing,
		alignment:   doc.Alignment,
		tiles:       map[int]*tileInfo{},
	}
	s.Properties = l.properties(l.defaults(s.Class, "tileset"), doc.Properties, owner, file)
	l.warnOfTileset(doc, owner)
	if step := s.size.X + s.spacing; s.columns == 0 && step > 0 && s.image != "" {
		width := l.imageSize(file, doc.pictured).X
		if width == 0 {
			l.warn("%s doesn't say how wide its picture is, and that can't be read; it is taken for one column", owner)
		}
		s.columns = (width - s.margin + s.spacing) / step
	}
	s.columns = max(s.columns, 1)
	for i := range doc.Tiles {
		t := &doc.Tiles[i]
		s.tiles[t.ID] = l.tileInfo(t, doc, fmt.Sprintf("%s, tile %d", owner, t.ID), file)
	}
	for _, id := range slices.Sorted(maps.Keys(doc.TileProperties)) {
		s.tiles[id] = cmp.Or(s.tiles[id], &tileInfo{})
		l.setProperties(s.tiles[id], doc.TileProperties[id], owner, file)
	}
	return s
}

func (l *loader) tileInfo(t *tileFile, set *tilesetFile, owner, file string) *tileInfo {
	size := l.imageSize(file, t.pictured)
	size = image.Pt(cmp.Or(t.Width, size.X), cmp.Or(t.Height, size.Y))
	info := &tileInfo{
		class: t.class(),
		image: beside(file, t.Image.Source),
		part:  image.Rectangle{Max: size}.Add(image.Pt(t.X, t.Y)),
	}
	l.setProperties(info, t.Properties, owner, file)
	var end time.Duration
	for _, f := range t.Animation {
		const longestFrame, longestAnimation = 1 << 30, 1 << 62
		end = min(end+time.Duration(min(max(f.Duration, 1), longestFrame))*time.Millisecond, longestAnimation)
		info.frames = append(info.frames, frame{f.TileID, end})
	}
	for _, o := range t.Collision.Objects {
		o.fillFrom(l.shapeTemplate(o.Template, owner, file))
		f := figure{object: &o}
		if area := areaOf(f, l.corners(f, owner, collisionGrid(set))); area.IsZero() {
			l.warn("tileset %.70q has collision lines or points, which Tile.Shapes leaves out", set.Name)
		} else {
			info.shapes = append(info.shapes, onTile(area, set, cmp.Or(size.Y, set.TileHeight)))
		}
	}
	return info
}

func (l *loader) setProperties(info *tileInfo, list propertyList, owner, file string) {
	info.own = l.bequest(list, owner, file)
	info.properties = info.own.set
	if defaults := l.defaults(info.class, "tile"); defaults != nil || len(info.own.unset) > 0 {
		info.properties = l.inherit(defaults, info.own)
	}
}

// collisionGrid returns one that has a tileset's shapes as the collision editor draws them, in pixels.
func collisionGrid(set *tilesetFile) Grid {
	g := Grid{projection: identity, scale: motion.Vec{X: 1, Y: 1}}
	if set.hasIsometricGrid() {
		g.projection = isometric(motion.Vec{X: set.Grid.Width, Y: set.Grid.Height})
	}
	return g
}

func (set *tilesetFile) hasIsometricGrid() bool {
	return set.Grid.Orientation == "isometric" && set.Grid.Width > 0 && set.Grid.Height > 0
}

// onTile returns a collision shape in pixels from its tile's top left. An isometric grid's cell is at the tile's bottom.
func onTile(area zone.Shape, set *tilesetFile, height int) zone.Shape {
	if !set.hasIsometricGrid() {
		return area
	}
	g := collisionGrid(set)
	g.zero = motion.Vec{X: set.Grid.Width / 2, Y: float64(height) - set.Grid.Height}
	return g.drawn(area.Corners())
}

// imageSize looks at a picture only for an old tileset that doesn't say. That
// takes the decoder that the game has linked for drawing it; without one it is zero.
func (l *loader) imageSize(file string, doc pictured) image.Point {
	size := image.Pt(cmp.Or(doc.Image.Width, doc.ImageWidth), cmp.Or(doc.Image.Height, doc.ImageHeight))
	if size.X > 0 || doc.Image.Source == "" {
		return size
	}
	f, err := l.files.Open(beside(file, doc.Image.Source))
	if err != nil {
		return size
	}
	defer f.Close() //nolint:errcheck // it was only read
	config, _, _ := image.DecodeConfig(io.LimitReader(f, 64<<10))
	return image.Pt(config.Width, config.Height)
}
