package tiled_test

import (
	"fmt"
	"image"
	"image/color"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/motion"
)

const cases = "../../testdata/maps/cases/"

func loadCase(t *testing.T, name string) *tiled.Map {
	t.Helper()
	m, err := tiled.LoadFile(cases+name, tiled.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// files is a folder, by name and text.
type files map[string]string

func (f files) load(name string, o tiled.Options) (*tiled.Map, error) {
	folder := fstest.MapFS{}
	for name, text := range f {
		folder[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return tiled.Load(folder, name, o)
}

func (f files) mustLoad(t *testing.T, name string, o tiled.Options) *tiled.Map {
	t.Helper()
	m, err := f.load(name, o)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// square is a map of 4 by 4 metres, with some objects.
func square(objects ...string) string {
	return `<map width="4" height="4" tilewidth="16" tileheight="16"><objectgroup>` + strings.Join(objects, "") + `</objectgroup></map>`
}

func entitiesOf(m *tiled.Map) string {
	var all []string
	for e := range m.World.Entities() {
		all = append(all, fmt.Sprintf("%s in %s at %g,%g", e.ID, e.Zone, e.Pos.X, e.Pos.Y))
	}
	return strings.Join(all, "; ")
}

func xy(x, y float64) motion.Vec { return motion.Vec{X: x, Y: y} }

func isNear(a, b motion.Vec) bool { return a.Dist(b) < 1e-6 }

func expectError(t *testing.T, err error, says ...string) {
	t.Helper()
	for _, words := range says {
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%v doesn't say %s", err, words)
		}
	}
}

func TestEachCaseHasItsEntities(t *testing.T) {
	for name, want := range map[string]string{
		"isometric.tmx":      "gate in world at 1.5,0.5",
		"staggered.tmx":      "gate in world at 1,1",
		"hexagonal.tmx":      "gate in world at 1,1.25",
		"same-name.tmx":      "Door#1 in world at 0.5,0.5; Door#2 in world at 2.5,0.5",
		"no-id.tmx":          "door@0:0 in world at 0.5,0.5; door@32:0 in world at 2.5,0.5",
		"template-twice.tmx": "gate#1 in world at 0.5,0.5; gate#2 in world at 2.5,0.5",
		"two-maps.world":     "east-gate in east at 5,1; west-gate in west at 1,1",
	} {
		if got := entitiesOf(loadCase(t, name)); got != want {
			t.Errorf("%s has %s", name, got)
		}
	}
}

func TestAGateIsAtItsPixelAndInItsCellOnEveryGrid(t *testing.T) {
	for name, want := range map[string]struct {
		pixel motion.Vec
		cell  image.Point
	}{
		"isometric.tmx": {xy(48, 16), image.Pt(1, 0)},
		"staggered.tmx": {xy(32, 16), image.Pt(0, 1)},
		"hexagonal.tmx": {xy(32, 40), image.Pt(0, 1)},
	} {
		m := loadCase(t, name)
		gate, g := m.World.Entity("gate").Pos, m.Grid
		if !isNear(g.ToPixels(gate), want.pixel) || !isNear(g.FromPixels(want.pixel), gate) {
			t.Errorf("%s: it is drawn at %v", name, g.ToPixels(gate))
		}
		if g.CellAt(gate) != want.cell || !isNear(g.Centre(want.cell), gate) {
			t.Errorf("%s: it is in %v, and the middle of %v is %v", name, g.CellAt(gate), want.cell, g.Centre(want.cell))
		}
	}
}

// The hashes are those that the first release gave.
func TestMapsOfTheFirstReleaseKeepTheirHashes(t *testing.T) {
	for name, want := range map[string]string{
		"../three-zones.tmx":      "7bc2a5842921c4a44dea2e97bc8cc532",
		"west.tmx":                "8f21fa0da33b7a2c14c2be8398da67aa",
		"project/defaults.tmx":    "6ff6bf568886c2c799ed3e4573a4fa4c",
		"list.tmj":                "0bc8c9021085eeb0e0ad35e5d20d9956",
		"shape-from-template.tmx": "0bc8c9021085eeb0e0ad35e5d20d9956",
	} {
		if got := loadCase(t, name).World.Hash(); got != want {
			t.Errorf("%s has the hash %s", name, got)
		}
	}
}

func TestACollisionShapeMayBeATemplates(t *testing.T) {
	floor := loadCase(t, "shape-from-template.tmx").Layers[0]
	for x := range 2 {
		shapes := floor.At(x, 0).Shapes()
		if len(shapes) != 1 {
			t.Fatalf("cell %d has %d shapes", x, len(shapes))
		}
		if lo, hi := shapes[0].Bounds(); lo != xy(0, 8) || hi != xy(16, 16) {
			t.Errorf("that of cell %d is from %v to %v", x, lo, hi)
		}
	}
}

func TestACollisionShapeOnAnIsometricGridIsInItsTilesPixels(t *testing.T) {
	m := files{"m": `<map width="1" height="1" tilewidth="32" tileheight="16" orientation="isometric">
		<tileset firstgid="1" tilewidth="32" tileheight="48" columns="1"><grid orientation="isometric" width="32" height="16"/>
		<tile id="0"><objectgroup><object width="16" height="16"/></objectgroup></tile></tileset>
		<layer width="1" height="1"><data encoding="csv">1</data></layer></map>`}.mustLoad(t, "m", tiled.Options{})
	want := []motion.Vec{xy(16, 32), xy(32, 40), xy(16, 48), xy(0, 40)}
	if got := m.Layers[0].At(0, 0).Shapes()[0].Corners(); !slices.Equal(got, want) {
		t.Errorf("the cell's diamond is %v", got)
	}
}

func TestAListIsTheSameInXMLAndJSON(t *testing.T) {
	for _, name := range []string{"list.tmx", "list.tmj"} {
		if got := loadCase(t, name).Objects[0].Properties.List("Loot"); !slices.Equal(got, []entity.Value{entity.Text("sword"), entity.Int(3)}) {
			t.Errorf("%s has %v", name, got)
		}
	}
}

func TestListsNestReplaceATemplatesAndMayHoldConnections(t *testing.T) {
	folder := files{
		"t.tx": `<template><object><properties><property name="loot" type="list"><item value="a"/><item value="b"/><item value="c"/></property></properties></object></template>`,
		"m.tmx": square(`<object name="gate" type="door"/><object name="bell" type="button" template="t.tx"><properties>
			<property name="loot" type="list"><item type="class"><properties><property name="weight" type="int" value="4"/></properties></item>
			<item type="list"><item type="bool" value="true"/></item></property>
			<property name="OnPressed" type="list"><item value="gate,Open"/><item value="gate,Close,,3"/></property></properties></object>`),
		"m.tmj": `{"tilewidth":16,"tileheight":16,"layers":[{"type":"objectgroup","objects":[{"name":"gate","type":"door"},{"name":"bell","type":"button","template":"t.tx","properties":[
			{"name":"loot","type":"list","value":[{"type":"class","value":{"weight":4}},{"type":"list","value":[{"type":"bool","value":true}]}]},
			{"name":"OnPressed","type":"list","value":[{"type":"string","value":"gate,Open"},{"type":"string","value":"gate,Close,,3"}]}]}]}]}`,
		"bad.tmx": square(`<object name="gate" type="door"><properties><property name="open" type="list"/></properties></object>`),
	}
	for _, name := range []string{"m.tmx", "m.tmj"} {
		m := folder.mustLoad(t, name, tiled.Options{})
		p := m.Objects[1].Properties
		if len(p.List("loot")) != 2 || p.Int("loot[0].weight") != 4 || !p.List("loot[1]")[0].Bool() || p.Text("loot[2]") != "" {
			t.Errorf("%s has %v", name, p)
		}
		if got := m.World.Entity("bell").Connections; len(got) != 2 {
			t.Errorf("%s connects %v", name, got)
		}
	}
	_, err := folder.load("bad.tmx", tiled.Options{})
	expectError(t, err, `property "open": is a list`)
}

func TestACapsuleHasRoundEnds(t *testing.T) {
	pond := loadCase(t, "capsule.tmx").World.Zone(0).Area
	if lo, hi := pond.Bounds(); !isNear(lo, xy(0, 0)) || !isNear(hi, xy(4, 2)) {
		t.Errorf("it is from %v to %v", lo, hi)
	}
	for p, isInside := range map[motion.Vec]bool{xy(0.1, 0.1): false, xy(3.9, 1.9): false, xy(0.05, 1): true, xy(1, 0.01): true, xy(3, 1.99): true} {
		if pond.Contains(p) != isInside {
			t.Errorf("that it holds %v should be %t", p, isInside)
		}
	}
	upright := files{"m": square(`<object name="z" type="zone" width="16" height="64"><capsule/></object>`)}.mustLoad(t, "m", tiled.Options{})
	if area := upright.World.Zone(0).Area; area.Contains(xy(0.05, 0.05)) || !area.Contains(xy(0.01, 0.5)) || !area.Contains(xy(0.5, 3.98)) {
		t.Errorf("an upright one is %v", area.Corners())
	}
}

func TestLayersHaveTheirLooks(t *testing.T) {
	if got := loadCase(t, "transparent.tmx").Layers[0].At(0, 0).Set.Transparent; got != (color.NRGBA{R: 255, B: 255, A: 255}) {
		t.Errorf("the transparent colour is %v", got)
	}
	if got := loadCase(t, "tint.tmx").Layers[0].Tint; got != (color.NRGBA{R: 0x80, A: 255}) {
		t.Errorf("the tint is %v", got)
	}
	m := loadCase(t, "parallax.tmx")
	if floor := m.Layers[0]; floor.Parallax != xy(0.25, 0.75) || m.ParallaxOrigin != xy(16, 8) || floor.Tint != (color.NRGBA{255, 255, 255, 255}) {
		t.Errorf("the factors are %v about %v, and the tint %v", floor.Parallax, m.ParallaxOrigin, floor.Tint)
	}
	for _, text := range []string{
		`<map tilewidth="16" tileheight="16" backgroundcolor="#80102030"><imagelayer x="32" y="16" repeatx="1"><image source="a.png" trans="00ff00"/></imagelayer></map>`,
		`{"tilewidth":16,"tileheight":16,"version":1,"backgroundcolor":"#80102030",
			"layers":[{"type":"imagelayer","x":32,"y":16,"repeatx":true,"image":"a.png","transparentcolor":"#00ff00"}]}`,
	} {
		m := files{"m": text}.mustLoad(t, "m", tiled.Options{})
		sky := m.Layers[0]
		if m.Background != (color.NRGBA{0x10, 0x20, 0x30, 0x80}) || sky.Offset != xy(2, 1) || !sky.RepeatX || sky.RepeatY || sky.Transparent.G != 255 {
			t.Errorf("%.20s has %+v on %v", text, sky, m.Background)
		}
	}
}

func TestWhatIsNotReadIsNamedInAWarning(t *testing.T) {
	const open = `<map tilewidth="16" tileheight="16">`
	for text, says := range map[string]string{
		`<map tilewidth="16" tileheight="16" version="1.13"/>`:                                                                  "version 1.13",
		`<map tilewidth="16" tileheight="16" renderorder="left-up"/>`:                                                           `render order "left-up"`,
		`{"tilewidth":16,"tileheight":16,"layers":[{"name":"l","type":"hologram"}]}`:                                            `layer "l" is of the unknown type "hologram"`,
		open + `<objectgroup name="l" mode="multiply"/></map>`:                                                                  `layer "l": the blend mode "multiply"`,
		open + `<objectgroup name="l" x="3"/></map>`:                                                                            `layer "l": its x and y`,
		open + `<objectgroup name="l" tintcolor="red"/></map>`:                                                                  `the colour "red"`,
		open + `<layer name="l" width="1" height="1"><data encoding="csv">9</data></layer></map>`:                               "in none of the map's tilesets",
		open + `<tileset name="s" tilerendersize="grid"/></map>`:                                                                `tileset "s": the tile render size "grid"`,
		open + `<tileset name="s" fillmode="preserve-aspect-fit"/></map>`:                                                       "the fill mode",
		open + `<tileset name="s"><image format="png"><data>AAAA</data></image></tileset></map>`:                                "an embedded picture",
		open + `<tileset name="s" tilewidth="8"><image source="gone.png"/></tileset></map>`:                                     "how wide its picture is",
		open + `<tileset><tile><objectgroup><object template="gone.tx"/></objectgroup></tile></tileset></map>`:                  `template "gone.tx"`,
		open + `<tileset><tile><objectgroup><object><polyline points="0,0 1,1"/></object></objectgroup></tile></tileset></map>`: "collision lines",
		open + `<properties><property name="p" type="vector" value="1,2"/></properties></map>`:                                  `the unknown type "vector"`,
		square(`<object><text bold="1">Hello</text></object>`):                                                                  "the font",
	} {
		if got := strings.Join(files{"m": text}.mustLoad(t, "m", tiled.Options{}).Warnings, "\n"); !strings.Contains(got, says) {
			t.Errorf("%s warns of %q", text, got)
		}
	}
	if got := loadCase(t, "../three-zones.tmx").Warnings; got != nil {
		t.Errorf("a plain map warns of %q", got)
	}
}
