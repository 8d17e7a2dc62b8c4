package tiled

import (
	"fmt"
	"slices"
)

// This file names what Tiled's formats can say about a map's looks, and a game isn't handed.
// What only steers the editor, such as terrain sets, locks and export settings, is passed over in silence.

// newestFormat is the minor version of the latest format that this package was written against.
const newestFormat = 12

func (l *loader) warnOfMap(doc *mapFile) {
	var major, minor int
	_, _ = fmt.Sscanf(string(doc.Version), "%d.%d", &major, &minor) // what isn't a number counts as old
	if major > 1 || major == 1 && minor > newestFormat {
		l.warn("its format is version %d.%d; whatever is new since 1.%d isn't read", major, minor, newestFormat)
	}
	if isOtherThan(doc.RenderOrder, "right-down") {
		l.warn("the render order %.20q isn't read", doc.RenderOrder)
	}
}

func (l *loader) warnOfLayer(doc *layer, kind, owner string) {
	if isOtherThan(doc.Mode, "normal") {
		l.warn("%s: the blend mode %.20q isn't read", owner, doc.Mode)
	}
	if doc.Image.IsEmbedded {
		l.warn("%s: an embedded picture isn't read", owner)
	}
	if (kind == "objectgroup" || kind == "group") && (doc.X != 0 || doc.Y != 0) {
		l.warn("%s: its x and y aren't read; give it an offset instead", owner)
	}
}

func (l *loader) warnOfTileset(doc *tilesetFile, owner string) {
	if isOtherThan(doc.RenderSize, "tile") {
		l.warn("%s: the tile render size %.20q isn't read", owner, doc.RenderSize)
	}
	if isOtherThan(doc.FillMode, "stretch") {
		l.warn("%s: the fill mode %.20q isn't read", owner, doc.FillMode)
	}
	isEmbedded := func(t tileFile) bool { return bool(t.Image.IsEmbedded) }
	if bool(doc.Image.IsEmbedded) || slices.ContainsFunc(doc.Tiles, isEmbedded) {
		l.warn("%s: an embedded picture isn't read", owner)
	}
	hasOwnKey := func(t tileFile) bool { return t.transparent() != "" }
	if slices.ContainsFunc(doc.Tiles, hasOwnKey) {
		l.warn("%s: the transparent colour of a single tile's picture isn't read", owner)
	}
}

func (l *loader) warnOfObject(o *Object, owner string) {
	if o.Text != "" {
		l.warn("the font, colour and alignment of text objects aren't read")
	}
	if o.Tile.isStray() {
		l.warn("%s: its tile is in none of the map's tilesets", owner)
	}
}

func isOtherThan(value, usual string) bool { return value != "" && value != usual }
