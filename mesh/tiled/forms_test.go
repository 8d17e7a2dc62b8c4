package tiled_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	"github.com/zonemesh/zonemesh/mesh/tiled"
)

// describe says all that a game can learn of a map but its files' names.
func describe(m *tiled.Map) string {
	var b strings.Builder
	tile := func(t tiled.Tile) string {
		_, part := t.Image(150 * time.Millisecond)
		return fmt.Sprint(t.ID, t.FlipX, t.FlipY, t.Transposed, part, t.Class(), t.Properties(), len(t.Shapes()))
	}
	fmt.Fprintln(&b, m.World.Hash(), m.Cell, m.Properties)
	for _, l := range m.Layers {
		fmt.Fprintln(&b, l.Name, l.Offset, l.Opacity, l.Visible, l.Bounds, l.Properties)
		for cell, t := range l.Tiles() {
			fmt.Fprintln(&b, " ", cell, tile(t), l.At(cell.X, cell.Y) == t)
		}
		for _, o := range l.Objects {
			fmt.Fprintf(&b, "  %s %s %.3f %.3f %v %.3f %q %s\n", o.Name, strings.ToLower(o.Class), o.Pos, o.Size, o.Properties, o.Line, o.Text, tile(o.Tile))
		}
	}
	return b.String()
}

func pack(compression string, data []byte) string {
	var b bytes.Buffer
	var w io.WriteCloser
	switch compression {
	case "zlib":
		w = zlib.NewWriter(&b)
	case "gzip":
		w = gzip.NewWriter(&b)
	case "zstd":
		w, _ = zstd.NewWriter(&b)
	default:
		return base64.StdEncoding.EncodeToString(data)
	}
	_, _ = w.Write(data)
	_ = w.Close()
	return pack("", b.Bytes())
}

// One small world, with tiles of 16 by 8 pixels.
const (
	csv        = `<data encoding="csv">1,0,` + "\n" + `2147483650,3</data>`
	xmlTileset = `name="set" tilewidth="16" tileheight="8" columns="2" margin="1" spacing="2"><image source="set.png" width="36" height="20"/>
		<tile id="1" type="door"><properties><property name="locked" type="bool" value="true"/></properties>
		<objectgroup><object width="4" height="4"/></objectgroup></tile>
		<tile id="2"><animation><frame tileid="2" duration="100"/><frame tileid="3" duration="100"/></animation></tile></tileset>`
	xmlDoor = `<object name="дверь" gid="2" x="16" y="16" width="16" height="8"/>`
	xmlMap  = `<?xml version="1.0" encoding="UTF-8"?>
<map orientation="orthogonal" width="2" height="2" tilewidth="16" tileheight="8" infinite="0">
 <properties><property name="stats" type="class"><properties><property name="speed" type="float" value="1.5"/></properties></property></properties>
 <tileset firstgid="1" ` + xmlTileset + `
 <group offsetx="16" opacity="0.5"><properties><property name="solid" type="bool" value="true"/></properties>
  <layer name="ground" width="2" height="2" offsety="8" visible="0">` + csv + `</layer></group>
 <objectgroup name="things">
  <object name="café" type="zone"><polygon points="0,0 64,0 0,64"/></object>` + xmlDoor + `
  <object name="鈴" type="button" x="8" y="8" width="8" height="4" rotation="90"><properties><property name="OnPressed">дверь,Unlock
дверь,Open,,0.5</property></properties></object>
  <object id="9"><polyline points="0,0 16,8"/></object><object name="sign" width="8" height="8"><text>Hello</text></object>
 </objectgroup>
</map>`
	jsonTileset = `"name":"set","tilewidth":16,"tileheight":8,"columns":2,"margin":1,"spacing":2,"image":"set.png","imagewidth":36,"tiles":[
		{"id":1,"class":"Door","properties":[{"name":"locked","type":"bool","value":true}],"objectgroup":{"objects":[{"width":4,"height":4}]}},
		{"id":2,"animation":[{"tileid":2,"duration":100},{"tileid":3,"duration":100}]}]}`
	jsonCells = `"data":[1,0,2147483650,3]`
	jsonDoor  = `{"name":"дверь","type":"","gid":2,"x":16,"y":16,"width":16,"height":8}`
	jsonMap   = `{"type":"map","orientation":"orthogonal","width":2,"height":2,"tilewidth":16,"tileheight":8,"infinite":false,
"properties":[{"name":"stats","type":"class","value":{"speed":1.5}}],"tilesets":[{"firstgid":1,` + jsonTileset + `],
"layers":[{"type":"group","offsetx":16,"opacity":0.5,"properties":{"solid":true},"layers":[
 {"type":"tilelayer","name":"ground","width":2,"height":2,"offsety":8,"visible":false,` + jsonCells + `}]},
 {"type":"objectgroup","name":"things","objects":[
  {"name":"café","type":"zone","polygon":[{"x":0,"y":0},{"x":64,"y":0},{"x":0,"y":64}]},` + jsonDoor + `,
  {"name":"鈴","class":"BUTTON","x":8,"y":8,"width":8,"height":4,"rotation":90,"properties":[{"name":"OnPressed","type":"string","value":"дверь,Unlock\r\nдверь,Open,,0.5"}]},
  {"id":9,"polyline":[{"x":0,"y":0},{"x":16,"y":8}]},{"name":"sign","width":8,"height":8,"text":{"text":"Hello"}}]}]}`
)

func edit(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

// forms returns that world as people and versions of Tiled save it.
func forms() map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(edit(xmlMap, "UTF-8", "UTF-16"))
	all := map[string]string{
		"XML": xmlMap, "JSON": jsonMap, "UTF-16": utf16,
		"XML from Windows":   "\ufeff" + edit(xmlMap, "\n", "\r\n"),
		"JSON from Windows":  "\ufeff" + edit(jsonMap, "\n", "\r\n"),
		"JSON from a script": edit(jsonMap, `"width":2,`, `"width":2.0,`, `[1,0,`, `[1.0,0,`),
		"decomposed names":   norm.NFD.String(xmlMap),
		"Tiled 1.9":          edit(xmlMap, `type="zone"`, `class="Zone"`, `type="door"`, `class=" door"`),
		"spaces":             edit(xmlMap, "1,0,", " 1 , 0 ,", "0,0 64,0", "0, 0  64, 0"),
		"tile elements":      edit(xmlMap, csv, `<data><tile gid="1"/><tile/><tile gid="2147483650"/><tile gid="3"/></data>`),
		"infinite XML": edit(xmlMap, `infinite="0"`, `infinite="1"`, csv,
			`<data encoding="csv"><chunk x="-1" y="0" width="2" height="2">0,1,0,2147483650</chunk><chunk x="1" y="1" width="1" height="1">3</chunk></data>`),
		"infinite JSON":           edit(jsonMap, `"infinite":false`, `"infinite":true`, jsonCells, `"chunks":[{"x":0,"y":-1,"width":2,"height":3,"data":[0,0,1,0,2147483650,3]}]`),
		"an external tileset":     edit(xmlMap, xmlTileset, `source="art\set.tsx"/>`),
		"one in JSON":             edit(xmlMap, xmlTileset, `source="art/set.tsj"/>`),
		"a template":              edit(xmlMap, xmlDoor, `<object template="art/door.tx" x="16" y="16"/>`),
		"a template in JSON":      edit(jsonMap, jsonDoor, `{"template":"art/door.tj","x":16,"y":16}`),
		"a tile without its size": edit(xmlMap, ` y="16" width="16" height="8"`, ` y="16"`),
	}
	cells, _ := binary.Append(nil, binary.LittleEndian, []uint32{1, 0, 2147483650, 3})
	for _, c := range []string{"", "zlib", "gzip", "zstd"} {
		all["XML, base64 "+c] = edit(xmlMap, csv, fmt.Sprintf("<data encoding=\"base64\" compression=%q>\n   %s\n  </data>", c, pack(c, cells)))
		all["JSON, base64 "+c] = edit(jsonMap, jsonCells, fmt.Sprintf(`"encoding":"base64","compression":%q,"data":%q`, c, pack(c, cells)))
	}
	return all
}

func loadText(text string) (*tiled.Map, error) {
	return tiled.Load(fstest.MapFS{
		"m":           {Data: []byte(text)},
		"art/set.tsx": {Data: []byte("<tileset " + xmlTileset)},
		"art/set.tsj": {Data: []byte(`{"type":"tileset",` + jsonTileset)},
		"art/door.tx": {Data: []byte(`<template><tileset firstgid="7" source="set.tsx"/><object name="дверь" gid="8" width="16" height="8"/></template>`)},
		"art/door.tj": {Data: []byte(`{"type":"template","tileset":{"firstgid":1,"source":"set.tsj"},"object":` + jsonDoor + "}")},
		"art/many.tx": {Data: []byte(`<template><object><polygon points="` + strings.Repeat("0,0 ", 100_000) + `"/></object></template>`)},
	}, "m", tiled.Options{})
}

func TestOneWorldSavedInEveryFormIsTheSameMap(t *testing.T) {
	const want = ` {1 1 0} map[stats.speed:1.5]
ground {1 1 0} 0.5 false (0,0)-(2,2) map[solid:true]
  (0,0) 0 false false false (1,1)-(17,9)map[] 0 true
  (0,1) 1 true false false (19,1)-(35,9)doormap[locked:true] 1 true
  (1,1) 2 false false false (19,11)-(35,19)map[] 0 true
things {0 0 0} 1 true (0,0)-(0,0) map[]
  café zone {2.000 4.000 0.000} {4.000 8.000 0.000} map[] [] "" 0 false false false (0,0)-(0,0)map[] 0
  дверь door {1.500 1.500 0.000} {1.000 1.000 0.000} map[locked:true] [] "" 1 false false false (19,1)-(35,9)doormap[locked:true] 1
  鈴 button {0.375 1.500 0.000} {0.250 1.000 0.000} map[OnPressed:"дверь,Unlock\nдверь,Open,,0.5"] [] "" 0 false false false (0,0)-(0,0)map[] 0
  9  {0.500 0.500 0.000} {1.000 1.000 0.000} map[] [{0.000 0.000 0.000} {1.000 1.000 0.000}] "" 0 false false false (0,0)-(0,0)map[] 0
  sign  {0.250 0.500 0.000} {0.500 1.000 0.000} map[] [] "Hello" 0 false false false (0,0)-(0,0)map[] 0
`
	first, err := loadText(xmlMap)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range forms() {
		if m, err := loadText(text); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := edit(describe(m), "Doormap", "doormap"); got != first.World.Hash()+want {
			t.Errorf("%s:\n%s", name, got)
		}
	}
	for text, same := range map[string]bool{
		edit(xmlMap, "дверь,Open,,0.5", " дверь , Open , , 0.50 "):                           true,
		edit(xmlMap, "1,0,", "3,3,", "set.png", "new.png", "Hello", "Bye", `"0.5"`, `"0.9"`): true,
		edit(xmlMap, `x="16" y="16"`, `x="17" y="16"`):                                       false,
	} {
		if m, err := loadText(text); err != nil || (m.World.Hash() == first.World.Hash()) != same {
			t.Errorf("the hash should be the same (%t), with %v:\n%s", same, err, text)
		}
	}
}

// allocated returns the bytes that loading takes, which stand for its cost in time too.
func allocated(text string) (uint64, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := loadText(text)
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc, err
}

const emptyMap = `<map tilewidth="1" tileheight="1">`

func TestAMapPastALimitIsRefusedInBoundedMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("short runs are the race detector's, whose builds allocate more")
	}
	layer := func(side int, compression string) string {
		return fmt.Sprintf(`%s<layer width="%d" height="%[2]d"><data encoding="base64" compression=%q>%s</data></layer></map>`,
			emptyMap, side, compression, pack(compression, make([]byte, 64<<20)))
	}
	for _, c := range []struct {
		text, says string
		megabytes  uint64
	}{
		{emptyMap + strings.Repeat(" ", 33<<20), "32 MiB", 150},
		{emptyMap + strings.Repeat("<group>", 1<<20), "nested more than 100 deep", 40},
		{`{"layers":` + strings.Repeat("[", 1<<20), "nested more than 100 deep", 10},
		{`{"layers":[` + strings.Repeat("0,", 1<<20) + "0]}", "over 262144", 20},
		{emptyMap + strings.Repeat("<a/>", 1<<20), "over 262144", 40},
		{emptyMap + "<objectgroup>" + strings.Repeat("<object/>", 1<<20), "over 262144", 420},
		{emptyMap + "<objectgroup>" + strings.Repeat(`<object template="art/many.tx"/>`, 1000) + "</objectgroup></map>", "over 262144", 300},
		{layer(100_000, "zlib"), "limit of 16777216 tiles", 10},
		{layer(10, "zlib"), "more than the 100 tiles", 10},
		{layer(10, "gzip"), "more than the 100 tiles", 10},
		{layer(10, "zstd"), "more than the 100 tiles", 30},
	} {
		if bytes, err := allocated(c.text); err == nil || !strings.Contains(err.Error(), c.says) || bytes>>20 > c.megabytes {
			t.Errorf("%.60q took %d MiB, and gave: %.200v", c.text, bytes>>20, err)
		}
	}
}

// town is a row of zones, each with tiles, doors and buttons.
func town(zones int) string {
	var b strings.Builder
	fmt.Fprintf(&b, `%s<layer width="%d" height="32"><data encoding="csv">%s</data></layer><objectgroup>`, emptyMap, 32*zones, strings.Repeat("1,", 32*32*zones))
	for z := range zones {
		fmt.Fprintf(&b, `<object name="z%d" type="zone" x="%d" width="32" height="32"/>`, z, 32*z)
		for i := range 10 {
			fmt.Fprintf(&b, `<object name="d%d-%d" type="door" x="%d" y="9"/><object name="b%[1]d-%[2]d" type="button" x="%[3]d" y="1">
				<properties><property name="OnPressed" value="d%[1]d-%[2]d,Open"/></properties></object>`, z, i, 32*z+i)
		}
	}
	return b.String() + "</objectgroup></map>"
}

func TestTenTimesTheMapCostsTenTimesAsMuch(t *testing.T) {
	small, err := allocated(town(50))
	if large, largeErr := allocated(town(500)); err != nil || largeErr != nil || large > 13*small {
		t.Errorf("%d bytes, and then %d: %v, %v", small, large, err, largeErr)
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, zones := range []int{6, 60, 600} {
		text := town(zones)
		b.Run(fmt.Sprint(zones, "-zones"), func(b *testing.B) {
			files := fstest.MapFS{"m": {Data: []byte(text)}}
			for b.Loop() {
				if _, err := tiled.Load(files, "m", tiled.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
