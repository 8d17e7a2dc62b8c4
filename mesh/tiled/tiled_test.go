package tiled_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/motion"
)

const threeZones = "../../testdata/maps/three-zones.tmx"

func TestThreeZonesLoadsByTheConventions(t *testing.T) {
	m, err := tiled.LoadFile(threeZones, tiled.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for e := range m.World.Entities() {
		got = append(got, fmt.Sprint(e.ID, " ", e.Class.Name, " ", e.Zone, " ", e.Pos.X, e.Pos.Y))
	}
	want := "hatch door cellar 220.5 20.5; bell button hall 10.5 10.5; gate door hall 39 20; rings counter hall 12.5 10.5; shed door yard 71 10.5"
	if strings.Join(got, "; ") != want || m.World.Spawn(0) != (motion.Vec{X: 5, Y: 20}) {
		t.Errorf("got %q, starting at %v", got, m.World.Spawn(0))
	}
	bell, rings := m.World.Entity("bell").Connections, m.World.Entity("rings")
	if len(bell) != 3 || bell[0].Arg != "1" || bell[2] != (entity.Connection{Output: "OnPressed", Target: "gate", Input: "Close", Delay: 3 * time.Second}) ||
		rings.Connections[0].Times != 1 || rings.Values(nil).Int("max") != 3 || !m.World.Entity("hatch").Values(nil).Bool("locked") {
		t.Errorf("the bell has %+v, and the counter %+v", bell, rings)
	}

	pixels, err := tiled.LoadFile(threeZones, tiled.Options{Pixels: true})
	if err != nil || pixels.World.Hash() != m.World.Hash() || pixels.World.Entity("gate").Pos != (motion.Vec{X: 624, Y: 320}) {
		t.Errorf("in pixels it should be the same world: %v", err)
	}
}

func load(body string) (*tiled.Map, error) {
	return tiled.Load(fstest.MapFS{
		"maps/m.tmx": {Data: []byte(`<map orientation="orthogonal" width="10" height="10" tilewidth="10" tileheight="10">` + body + `</map>`)},
		"art/set.tsx": {Data: []byte(`<tileset tilewidth="10" tileheight="20">
			<tile id="1" type="door"><properties><property name="locked" type="bool" value="true"/></properties></tile></tileset>`)},
		"art/door.tx": {Data: []byte(`<template><tileset firstgid="1" source="set.tsx"/><object name="d" gid="2" width="10" height="20"/></template>`)},
	}, "maps/m.tmx", tiled.Options{})
}

func TestOneDoorSavedInManyWaysIsTheSameDoor(t *testing.T) {
	const locked = `<properties><property name="locked" type="bool" value="true"/></properties>`
	const set = `<tileset firstgid="1" name="other"/><tileset firstgid="5" source="../art/set.tsx"/>`
	hashes := map[string][]string{}
	for name, body := range map[string]string{
		"a rectangle": `<objectgroup><object name="d" type="door" x="20" y="30" width="10" height="20">` + locked + `</object></objectgroup>`,
		"Tiled 1.9":   `<objectgroup><object name="d" class="Door" x="20" y="30" width="10" height="20">` + locked + `</object></objectgroup>`,
		"a point":     `<objectgroup><object name="d" type="door" x="25" y="40"><point/>` + locked + `</object></objectgroup>`,
		"rotated":     `<objectgroup><object name="d" type="door" x="30" y="30" width="20" height="10" rotation="90">` + locked + `</object></objectgroup>`,
		"an ellipse":  `<objectgroup><object name="d" type="door" x="20" y="30" width="10" height="20"><ellipse/>` + locked + `</object></objectgroup>`,
		"a polygon":   `<objectgroup><object name="d" type="door" x="25" y="30"><polygon points="0,0 5,20 -5,20"/>` + locked + `</object></objectgroup>`,
		"in groups": `<layer width="1" height="1"><data encoding="csv">0</data></layer><group offsetx="15"><group offsety="30"><objectgroup offsetx="5">
			<object name="d" type="door" width="10" height="20">` + locked + `</object></objectgroup></group></group>`,
		"a flipped tile": set + `<objectgroup><object name="d" gid="2147483654" x="20" y="50"/></objectgroup>`,
		"a template":     `<objectgroup><object template="../art/door.tx" x="20" y="50"/></objectgroup>`,
		"scaled": `<properties><property name="metres_per_tile" type="float" value="0.5"/></properties>
			<objectgroup><object name="d" type="door" x="50" y="80">` + locked + `</object></objectgroup>`,
	} {
		m, err := load(body)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if d := m.World.Entity("d"); d == nil || d.Pos.Dist(motion.Vec{X: 2.5, Y: 4}) > 1e-9 || !d.Values(nil).Bool("locked") {
			t.Errorf("%s: %+v", name, d)
		}
		hashes[m.World.Hash()] = append(hashes[m.World.Hash()], name)
	}
	if len(hashes) != 1 {
		t.Errorf("the hashes differ: %v", hashes)
	}
}

func TestOtherObjectsAreHandedToTheGame(t *testing.T) {
	m, err := load(`<objectgroup><object id="7" type="door"/><object id="8" type="lava" width="20" height="10">
		<properties><property name="heat" value="9"/></properties></object></objectgroup>`)
	if err != nil {
		t.Fatal(err)
	}
	if lava := m.Objects[1]; m.World.Entity("7") == nil || m.World.Entity("8") != nil || lava.Class != "lava" || lava.Properties.Int("Heat") != 9 || lava.Size.X != 2 {
		t.Errorf("the objects are %+v", m.Objects)
	}
}

func TestEveryProblemIsNamedWithItsFileAndObject(t *testing.T) {
	_, err := load(`<tileset firstgid="1" source="gone.tsx"/><objectgroup>
		<object name="a" type="door"><properties><property name="open" value="maybe"/><property name="OnOpened" value="a,Close"/></properties></object>
		<object name="b" type="button"><properties><property name="OnPressed">a
a,Open,,soon
a,Explode
c,Open</property></properties></object>
		<object name="t" template="gone.tx"/><object name="g" gid="1"/>
		<object name="z" type="zone" x="-10" y="-10" width="50" height="50"/><object name="y" type="zone" x="30" width="50" height="50"/>
		<object name="far" type="door" x="900"/>
		<object name="rock"><properties><property name="mass" type="int" value="heavy"/></properties></object></objectgroup>`)
	for _, says := range []string{
		`maps/m.tmx: object "t": template "gone.tx": file does not exist`,
		`maps/m.tmx: tileset "gone.tsx": file does not exist`,
		`maps/m.tmx: entity "a": property "open": "maybe" is not true or false`,
		`maps/m.tmx: entity "a": class door has no output "OnOpened"`,
		`maps/m.tmx: entity "b": OnPressed: "a": write target,input`,
		`maps/m.tmx: entity "b": OnPressed: "a,Open,,soon": the delay "soon"`,
		`maps/m.tmx: entity "b": OnPressed: the target "c" is not an entity`,
		`maps/m.tmx: entity "b": OnPressed: target "a": class door has no input "Explode"`,
		`maps/m.tmx: entity "far": its centre (90, 0) is outside every zone`,
		`maps/m.tmx: zone "y": overlaps zone "z"`,
		`maps/m.tmx: object "rock": property "mass": "heavy" is not a whole number`,
	} {
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("no line says %s in:\n%v", says, err)
		}
	}
}

func TestAFileThatIsNoUsableMapSaysWhy(t *testing.T) {
	const open = `<map tilewidth="1" tileheight="1">`
	for text, says := range map[string]string{
		"":                   "no <map> element",
		`{"type":"tileset"}`: `its type is "tileset"`,
		"{\n\"width\": 1,,}": "line 2",
		`{"layers":[{"objects":[{"x":"left"}]}]}`:                                                                 "layers.objects.x can't be a JSON string",
		open + `<layer name="l" width="2" height="1"><data encoding="csv">1</data></layer></map>`:                 `layer "l": its data has 1 tiles`,
		open + `<layer width="1" height="1"><data encoding="base64" compression="zlib">AAAA</data></layer></map>`: "its data is damaged",
		"<tileset/>": "starts with <tileset>",
		`<map orientation="round" tilewidth="1" tileheight="1"/>`: `the orientation "round"`,
		"<map/>":                 "no tile size",
		open + "\n<objectgroup>": "line 2",
		open + strings.Repeat("<group>", 40) + strings.Repeat("</group>", 40) + "</map>": "nested more than 32 deep",
	} {
		if _, err := tiled.Load(fstest.MapFS{"m": {Data: []byte(text)}}, "m", tiled.Options{}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%.40q: %v doesn't say %q", text, err, says)
		}
	}
}

func FuzzLoad(f *testing.F) {
	data, err := os.ReadFile(threeZones)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(data)
	for _, form := range forms() {
		f.Add([]byte(form))
	}
	f.Add([]byte(`<map tilewidth="1" tileheight="1"><tileset firstgid="1" source="m"/><group><objectgroup><object gid="1" template="m" rotation="9"/>` +
		`<object type="zone"><polygon points="0,0 9,0 0,9"/></object><object type="zone" name="e" width="2" height="2"><ellipse/></object></objectgroup></group></map>`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := tiled.Load(fstest.MapFS{"m": {Data: data}}, "m", tiled.Options{}); err == nil && (m.World.Hash() == "" || describe(m) == "") {
			t.Error("a map loaded without a world")
		}
	})
}

func TestAnEndlessAnimationLoads(t *testing.T) {
	frames := strings.Repeat(`<frame tileid="0" duration="2000000000"/>`, 17179)
	m, err := load(`<tileset firstgid="1"><tile id="0"><animation>` + frames + `</animation></tile></tileset><objectgroup><object gid="1"/></objectgroup>`)
	if err != nil || len(m.Objects) != 1 {
		t.Errorf("it gives %v", err)
	}
}

func TestATileObjectIsDrawnAtItsTilesetsOffset(t *testing.T) {
	m, err := load(`<tileset firstgid="1" tilewidth="8" tileheight="8"><tileoffset x="1" y="2"/></tileset><objectgroup><object gid="1" y="16" width="16" height="16"/></objectgroup>`)
	if err != nil {
		t.Fatal(err)
	}
	if lo, hi := m.Objects[0].Drawn.Bounds(); !isNear(lo, xy(2, 4)) || !isNear(hi, xy(18, 20)) {
		t.Errorf("it is drawn from %v to %v", lo, hi)
	}
}
