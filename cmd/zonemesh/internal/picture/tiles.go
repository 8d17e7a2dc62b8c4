package picture

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // the formats that art comes in
	_ "image/jpeg"
	_ "image/png"
	"io/fs"
	"math"
	"path"
	"slices"

	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"

	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/motion"
)

const (
	// leastCell is the width, in the picture, below which tiles aren't worth their time.
	leastCell = 2
	// maxArt limits the pixels of all the pictures that are read.
	maxArt = 1 << 27
)

// DrawTiles draws a map's visible tile layers, with its pixel (0, 0) at an origin. It warns of the art that it can't read.
func DrawTiles(to draw.Image, m *tiled.Map, origin motion.Vec, zoom float64) (warnings []string) {
	art := &gallery{files: m.Files, pictures: map[artKey]image.Image{}}
	for _, layer := range m.Layers {
		cellWidth := layer.Grid.Foot(image.Pt(2, 0)).Dist(layer.Grid.Foot(image.Point{})) / 2
		if !layer.Visible || cellWidth*zoom < leastCell {
			continue
		}
		options := &draw.Options{}
		if layer.Opacity < 1 {
			options.SrcMask = image.NewUniform(color.Alpha{A: uint8(255 * max(layer.Opacity, 0))})
		}
		for _, t := range backToFront(layer) {
			file, part := t.Image(0)
			if source := art.get(file, t.Set.Transparent); source != nil {
				draw.NearestNeighbor.Transform(to, t.transform(part, origin, zoom), source, part, draw.Over, options)
			}
		}
	}
	if hasOtherArt(m) {
		return append(art.warnings, "the picture leaves out the art of tile objects and image layers")
	}
	return art.warnings
}

func hasOtherArt(m *tiled.Map) bool {
	isTileObject := func(o tiled.Object) bool { return o.Tile.Set != nil }
	isImage := func(layer *tiled.Layer) bool { return layer.Image != "" }
	return slices.ContainsFunc(m.Objects, isTileObject) || slices.ContainsFunc(m.Layers, isImage)
}

// laidTile is a tile, and the pixel of its bottom left.
type laidTile struct {
	tiled.Tile
	foot motion.Vec
}

func backToFront(layer *tiled.Layer) (tiles []laidTile) {
	for cell, t := range layer.Tiles() {
		tiles = append(tiles, laidTile{t, layer.Grid.Foot(cell)})
	}
	slices.SortFunc(tiles, func(a, b laidTile) int {
		return cmp.Or(cmp.Compare(math.Round(a.foot.Y), math.Round(b.foot.Y)), cmp.Compare(a.foot.X, b.foot.X))
	})
	return tiles
}

// transform maps a part of the tile's picture to its place.
func (t laidTile) transform(part image.Rectangle, origin motion.Vec, zoom float64) f64.Aff3 {
	size := motion.Vec{X: float64(part.Dx()), Y: float64(part.Dy())}
	middle := motion.Vec{X: float64(part.Min.X), Y: float64(part.Min.Y)}.Add(size.Scale(0.5))
	if t.Transposed {
		size.X, size.Y = size.Y, size.X
	}
	centre := t.foot.Add(motion.Vec{X: float64(t.Set.Offset.X) + size.X/2, Y: float64(t.Set.Offset.Y) - size.Y/2})
	x, y := t.turn(motion.Vec{X: zoom}), t.turn(motion.Vec{Y: zoom})
	shift := origin.Add(centre.Scale(zoom)).Sub(x.Scale(middle.X)).Sub(y.Scale(middle.Y))
	// Package draw takes a short cut for a shift by whole pixels, and in that mixes up the part's X and Y.
	const nudge = 1e-6
	return f64.Aff3{x.X, y.X, shift.X + nudge, x.Y, y.Y, shift.Y}
}

// turn flips and rotates a direction in the tile's picture.
func (t laidTile) turn(v motion.Vec) motion.Vec {
	if t.Transposed {
		v.X, v.Y = v.Y, v.X
	}
	if t.FlipX {
		v.X = -v.X
	}
	if t.FlipY {
		v.Y = -v.Y
	}
	sin, cos := math.Sincos(t.Rotation)
	return motion.Vec{X: v.X*cos - v.Y*sin, Y: v.X*sin + v.Y*cos}
}

// gallery reads each of a map's pictures once.
type gallery struct {
	files    fs.FS
	pictures map[artKey]image.Image
	pixels   int
	warnings []string
}

type artKey struct {
	file        string
	transparent color.NRGBA
}

// get returns nil for a picture that can't be read.
func (g *gallery) get(file string, transparent color.NRGBA) image.Image {
	key := artKey{file, transparent}
	picture, isKnown := g.pictures[key]
	if isKnown || file == "" {
		return picture
	}
	picture, err := g.read(key)
	if err != nil {
		g.warnings = append(g.warnings, fmt.Sprintf("the tiles of %q aren't drawn: %q", path.Base(file), err))
	}
	g.pictures[key] = picture
	return picture
}

func (g *gallery) read(key artKey) (image.Image, error) {
	data, err := fs.ReadFile(g.files, key.file)
	if err != nil {
		return nil, err
	}
	config, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if config.Width*config.Height > maxArt-g.pixels {
		return nil, fmt.Errorf("the map's art is over the limit of %d pixels", maxArt)
	}
	g.pixels += config.Width * config.Height
	decoded, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	picture := image.NewNRGBA(decoded.Bounds())
	draw.Copy(picture, picture.Rect.Min, decoded, picture.Rect, draw.Src, nil)
	for pixel := range slices.Chunk(picture.Pix, 4) {
		if key.transparent == (color.NRGBA{R: pixel[0], G: pixel[1], B: pixel[2], A: pixel[3]}) {
			clear(pixel)
		}
	}
	return picture, nil
}
