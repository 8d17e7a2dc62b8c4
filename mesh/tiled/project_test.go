package tiled_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/zonemesh/zonemesh/mesh/tiled"
)

func TestAProjectGivesTheDefaultsOnlyIfItIsNamed(t *testing.T) {
	m, err := tiled.LoadFile(cases+"project/defaults.tmx", tiled.Options{Project: cases + "project/game.tiled-project"})
	if err != nil {
		t.Fatal(err)
	}
	ogre := m.Objects[1].Properties
	if !m.World.Entity("vault").Values(nil).Bool("locked") || ogre.Int("stats.health") != 50 || ogre.Int("stats.speed") != 2 {
		t.Errorf("the vault has %v, and the ogre %v", m.Objects[0].Properties, ogre)
	}
	if loadCase(t, "project/defaults.tmx").World.Entity("vault").Values(nil).Bool("locked") {
		t.Error("the vault is locked without the project")
	}
}

const project = `{"objectTypesFile":"types.xml","propertyTypes":[
{"type":"class","name":"Ogre","useAs":["object","tile"],"members":[
	{"name":"a","type":"string","value":"class"},{"name":"b","type":"string","value":"class"},
	{"name":"c","type":"string","value":"class"},{"name":"d","type":"string","value":"class"},
	{"name":"stats","type":"class","propertyType":"Stats","value":{"health":80}}]},
{"type":"class","name":"Stats","useAs":["property"],"members":[
	{"name":"health","type":"int","value":50},{"name":"speed","type":"float","value":1},{"name":"cry","type":"file","value":"grunt.ogg"}]},
{"type":"class","name":"Cave","useAs":["map","layer"],"members":[{"name":"metres_per_tile","type":"float","value":2}]},
{"type":"enum","name":"Mood","values":["calm"]}]}`

func projectFolder() files {
	return files{
		"game.tiled-project": project,
		"types.xml":          `<objecttypes><objecttype name="Crate"><property name="mass" type="float" default="9"/></objecttype></objecttypes>`,
		"maps/set.tsx": `<tileset><tile id="0" type="Ogre"><properties>
			<property name="b" value="tile"/><property name="c" value="tile"/><property name="d" value="tile"/></properties></tile></tileset>`,
		"maps/t.tx": `<template><tileset firstgid="1" source="set.tsx"/><object gid="1"><properties>
			<property name="c" value="template"/><property name="d" value="template"/></properties></object></template>`,
		"maps/m.tmj": `{"class":"Cave","width":1,"height":1,"tilewidth":16,"tileheight":16,"layers":[{"type":"objectgroup","class":"Cave","objects":[
			{"name":"é","template":"t.tx","properties":[{"name":"d","type":"string","value":"own"},
				{"name":"stats","type":"class","propertytype":"Stats","value":{"speed":3,"cry":"roar.ogg"}}]},
			{"type":"Crate"},{"type":"Stats"}]}]}`,
		"w.world": `{"maps":[{"fileName":"maps/m.tmj"}]}`,
	}
}

func TestAClassIsBeneathTheTileTheTemplateAndTheObject(t *testing.T) {
	m := projectFolder().mustLoad(t, "maps/m.tmj", tiled.Options{Project: "game.tiled-project"})
	const want = `map[a:"class" b:"tile" c:"template" d:"own" stats.cry:"maps/roar.ogg" stats.health:80 stats.speed:3] map[mass:9] map[]`
	if got := fmt.Sprint(m.Objects[0].Properties, m.Objects[1].Properties, m.Objects[2].Properties); got != want {
		t.Errorf("the objects have %s", got)
	}
	tile := m.Objects[0].Tile.Properties()
	if tile.Text("stats.cry") != "grunt.ogg" || m.Cell != xy(2, 2) || m.Layers[0].Properties.Float("metres_per_tile") != 2 {
		t.Errorf("the tile has %v, a cell is %v, and the layer has %v", tile, m.Cell, m.Layers[0].Properties)
	}
}

func TestWorldsAndProjectsSavedInOtherWaysAreTheSame(t *testing.T) {
	encode := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text) // it is valid text
			return encoded
		}
	}
	want := describe(projectFolder().mustLoad(t, "w.world", tiled.Options{Project: "game.tiled-project"}))
	for name, save := range map[string]func(string) string{
		"CRLF":      func(text string) string { return strings.ReplaceAll(text+"\n", "\n", "\r\n") },
		"a mark":    func(text string) string { return "\ufeff" + text },
		"UTF-16 LE": encode(unicode.LittleEndian),
		"UTF-16 BE": encode(unicode.BigEndian),
	} {
		folder := projectFolder()
		for file, text := range folder {
			folder[file] = save(text)
		}
		if got := describe(folder.mustLoad(t, "w.world", tiled.Options{Project: "game.tiled-project"})); got != want {
			t.Errorf("with %s it is %s", name, got)
		}
	}
}

func TestAFaultyProjectIsNamed(t *testing.T) {
	var doubling []string
	for i := range 30 {
		member := fmt.Sprintf(`"type":"class","propertyType":"c%d","value":{}`, i+1)
		doubling = append(doubling, fmt.Sprintf(`{"type":"class","name":"c%d","members":[{"name":"a",%s},{"name":"b",%[2]s},{"name":"n","value":1}]}`, i, member))
	}
	for text, says := range map[string]string{
		`{"propertyTypes":[{"type":"class","name":"A","members":[{"name":"a","type":"class","propertyType":"A","value":{}}]}]}`: `p: class "A": holds itself`,
		`{"propertyTypes":[{"type":"class","name":"A","members":[{"name":"n","type":"int","value":"x"}]}]}`:                     `p: class "A": property "n"`,
		`{"propertyTypes":[` + strings.Join(doubling, ",") + `]}`:                                                               "over 262144",
		`{"objectTypesFile":"gone.xml"}`: `p: object types "gone.xml": file does not exist`,
		`{"type":"map"}`:                 `p: is not a Tiled project`,
	} {
		_, err := files{"m": square(), "p": text}.load("m", tiled.Options{Project: "p"})
		expectError(t, err, says)
	}
	_, err := files{"m": square()}.load("m", tiled.Options{Project: "p"})
	expectError(t, err, "p: file does not exist")
}
