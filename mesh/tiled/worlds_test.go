package tiled_test

import (
	"fmt"
	"image"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/zonemesh/zonemesh/mesh/tiled"
)

const sideBySide = `{"maps":[{"fileName":"west.tmx"},{"fileName":"east.tmx","x":64}]}`

func button(name, connection string) string {
	return fmt.Sprintf(`<object name=%q type="button" x="8" y="8"><properties><property name="OnPressed" value=%q/></properties></object>`, name, connection)
}

func TestAWorldByPatternIsTheSameAsByList(t *testing.T) {
	folder := files{
		"maps/at-0-0.tmx":      square(`<object name="a" type="door" x="16" y="16"/>`),
		"maps/at-1--1.tmx":     square(`<object name="b" type="door" x="16" y="16"/><object name="over" type="door" x="80"/>`),
		"maps/._at-5-5.tmx":    "what macOS leaves on a memory stick",
		"maps/pattern.world":   `{"patterns":[{"regexp":"at-(\\d+)-(-?\\d+)\\.tmx","multiplierX":64,"multiplierY":64,"offsetX":32}]}`,
		"elsewhere/list.WORLD": `{"type":"world","maps":[{"fileName":"..\\maps\\at-1--1.tmx","x":96,"y":-64},{"fileName":"../maps/at-0-0.tmx","x":32.0}]}`,
	}
	byPattern, byList := folder.mustLoad(t, "maps/pattern.world", tiled.Options{}), folder.mustLoad(t, "elsewhere/list.WORLD", tiled.Options{})
	if got := entitiesOf(byPattern); got != "a in at-0-0 at 3,1; b in at-1--1 at 7,-3; over in at-1--1 at 11,-4" || byList.World.Hash() != byPattern.World.Hash() {
		t.Errorf("by pattern it has %s, and by list %s", got, entitiesOf(byList))
	}
	second := byPattern.Maps[1]
	if lo, hi := byPattern.World.Zone(1).Area.Bounds(); lo != xy(6, -4) || hi != xy(10, 0) || second.Grid.CellAt(xy(7.5, -2.5)) != image.Pt(1, 1) {
		t.Errorf("the second map is from %v to %v", lo, hi)
	}
	if len(byPattern.Objects) != 3 || len(second.Objects) != 2 || second.Layers[0].Offset != xy(6, -4) || second.World != byPattern.World {
		t.Errorf("the second map is %+v", second)
	}
}

func TestMapsOfEveryGridFitTogetherInAWorld(t *testing.T) {
	for _, grid := range everyGrid() {
		one := `<map width="4" height="4" tilewidth="32" tileheight="17" ` + grid + `><objectgroup><object type="door" id="1" x="20" y="20"/></objectgroup></map>`
		alone := files{"m": one}.mustLoad(t, "m", tiled.Options{})
		step := alone.Grid.Foot(image.Pt(4, 0)).Sub(alone.Grid.Foot(image.Point{}))
		world := fmt.Sprintf(`{"maps":[{"fileName":"a.tmx"},{"fileName":"b.tmx","x":%.0f,"y":%.0f}]}`, step.X, step.Y)
		m := files{"a.tmx": one, "b.tmx": one, "w.world": world}.mustLoad(t, "w.world", tiled.Options{})
		a, b := m.Maps[0].Grid, m.Maps[1].Grid
		if !isNear(a.Centre(image.Pt(5, 1)), b.Centre(image.Pt(1, 1))) {
			t.Errorf("%s: the second map doesn't carry on the first one's grid", grid)
		}
		drawnAlone := alone.Grid.ToPixels(alone.World.Entity("1").Pos)
		if door := m.World.Entity("b/1"); door == nil || door.Zone != "b" || !isNear(m.Grid.ToPixels(door.Pos), drawnAlone.Add(step)) {
			t.Errorf("%s: it has %s", grid, entitiesOf(m))
		}
	}
}

func TestANameMeansItsOwnMapsEntityOrElseTheOnlyOne(t *testing.T) {
	const gate = `<object name="gate" type="door"/>`
	folder := files{
		"w.world":  sideBySide,
		"west.tmx": square(gate, button("own", "gate,Open"), button("far", "vault,Open"), button("spelt", "east/gate,Open")),
		"east.tmx": square(gate, `<object name="vault" type="door"/>`),
	}
	w := folder.mustLoad(t, "w.world", tiled.Options{}).World
	for id, want := range map[string]string{"own": "west/gate", "far": "vault", "spelt": "east/gate"} {
		if got := w.Entity(id).Connections[0].Target; got != want {
			t.Errorf("%s opens %s", id, got)
		}
	}
	folder["west.tmx"] = square(button("bell", "gate,Open"))
	folder["east.tmx"] = square(`<object id="4" name="gate" type="door"/><object id="9" name="gate" type="door"/>`)
	_, err := folder.load("w.world", tiled.Options{})
	expectError(t, err, `w.world: map "west.tmx": entity "bell": OnPressed: the target "gate" could be any of "east/gate#4", "east/gate#9"`)
}

func TestIDsDoNotDependOnTheOrderInTheFile(t *testing.T) {
	long := strings.Repeat("é", 32)
	objects := []string{
		`<object id="1" name="a" type="door"/>`, `<object id="2" name="a" type="door" x="1"/>`, `<object id="3" name="a#1" type="door" x="2"/>`,
		`<object id="1" name="a" type="door" x="3"/>`, `<object name="a" type="door"/>`, `<object name="a" type="button"/>`,
		`<object type="door"/>`, `<object type="door"/>`, `<object id="7" type="door"/>`, `<object id="8" name="7" type="door" x="4"/>`,
		`<object id="10" name="` + long + `" type="door"/>`, `<object id="11" name="` + long + `" type="door" x="5"/>`,
		`<object name="z" type="zone" width="32" height="64"/>`, `<object name="z" type="zone" x="32" width="32" height="64"/>`,
	}
	first := files{"m": square(objects...)}.mustLoad(t, "m", tiled.Options{})
	if e := first.World.Entity("a#1"); e == nil || e.Pos != xy(0.125, 0) {
		t.Errorf("a name that is unique must stay its entity's ID: %s", entitiesOf(first))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		random.Shuffle(len(objects), func(i, j int) { objects[i], objects[j] = objects[j], objects[i] })
		if m := (files{"m": square(objects...)}).mustLoad(t, "m", tiled.Options{}); m.World.Hash() != first.World.Hash() {
			t.Fatalf("%s\nbecame\n%s", entitiesOf(first), entitiesOf(m))
		}
	}
}

func TestMapsOfOtherTileSizesJoinOnceTheirPixelsAreAsLong(t *testing.T) {
	const coarse = `<map width="2" height="2" tilewidth="32" tileheight="32">%s<objectgroup><object name="d" type="door" x="16" y="16"/></objectgroup></map>`
	folder := files{"w.world": sideBySide, "west.tmx": square(), "east.tmx": fmt.Sprintf(coarse, "")}
	_, err := folder.load("w.world", tiled.Options{})
	expectError(t, err, `map "east.tmx": it has orthogonal tiles of 32 by 32 pixels and 1 m, and map "west.tmx"`, "set metres_per_tile")
	folder["east.tmx"] = fmt.Sprintf(coarse, `<properties><property name="metres_per_tile" value="2"/></properties>`)
	if got := entitiesOf(folder.mustLoad(t, "w.world", tiled.Options{})); got != "d in east at 5,1" {
		t.Errorf("it has %s", got)
	}
}

func TestAFaultyWorldNamesTheFile(t *testing.T) {
	var crowd []string
	for i := range 4097 {
		crowd = append(crowd, fmt.Sprintf(`{"fileName":"%d.tmx"}`, i))
	}
	for world, says := range map[string]string{
		`{"maps":[{"fileName":"gone.tmx"}]}`:                                  `w.world: map "gone.tmx": file does not exist`,
		`{"maps":[{"fileName":"west.tmx"},{"fileName":"east.tmx","x":63}]}`:   `w.world: map "west.tmx": it overlaps map "east.tmx"`,
		`{"maps":[{"fileName":"west.tmx"},{"fileName":"./west.tmx","x":64}]}`: `w.world: map "./west.tmx" is listed twice`,
		`{"maps":[{"fileName":"west.tmx"},{"fileName":"lost.tmx","x":64}]}`:   `w.world: map "lost.tmx": entity "bell": OnPressed: the target "nothing"`,
		`{"maps":[{"fileName":"w.world"}]}`:                                   `w.world: map "w.world": the map has no tile size`,
		`{"maps":[` + strings.Join(crowd, ",") + `]}`:                         "w.world: the world has 4097 maps; the limit is 4096",
		`{"maps":[{}]}`:                          "map 1 of the list has no fileName",
		`{}`:                                     "lists no map",
		`{"patterns":[{"regexp":"(\\d+)"}]}`:     "has 1 groups",
		`{"patterns":[{"regexp":"(?=x)(a)"}]}`:   `the pattern "(?=x)(a)"`,
		`{"patterns":[{"regexp":"(w)(est)"}]}`:   `finds "w" and "est" in "west.tmx"`,
		"{\n\"maps\":[{\"fileName\":\"\xe9\"}]}": "w.world: line 2 is not UTF-8",
		square():                                 "is not a Tiled world",
	} {
		folder := files{"w.world": world, "west.tmx": square(), "east.tmx": square(), "lost.tmx": square(button("bell", "nothing,Open"))}
		_, err := folder.load("w.world", tiled.Options{})
		expectError(t, err, says)
	}
}

// province is a square world of maps, each with tiles, doors and buttons under the same names.
func province(side int, tiles string) fstest.MapFS {
	var objects string
	for i := range 10 {
		objects += fmt.Sprintf(`<object name="d%d" type="door" x="4"/>`, i) + button(fmt.Sprint("b", i), fmt.Sprintf("d%d,Open", i))
	}
	one := &fstest.MapFile{Data: []byte(`<map width="32" height="32" tilewidth="1" tileheight="1"><tileset firstgid="1" source="set.tsx"/>` +
		tiles + `<objectgroup>` + objects + `</objectgroup></map>`)}
	folder := fstest.MapFS{
		"set.tsx": {Data: []byte("<tileset/>")},
		"w.world": {Data: []byte(`{"patterns":[{"regexp":"(\\d+)_(\\d+)","multiplierX":32,"multiplierY":32}]}`)},
	}
	for i := range side * side {
		folder[fmt.Sprintf("%d_%d.tmx", i%side, i/side)] = one
	}
	return folder
}

var ground = `<layer width="32" height="32"><data encoding="csv">` + strings.Repeat("1,", 32*32) + `</data></layer>`

func TestAWorldOf400MapsCostsSixteenTimesOneOf25(t *testing.T) {
	cost := func(side int) uint64 {
		folder := province(side, ground)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		m, err := tiled.Load(folder, "w.world", tiled.Options{})
		runtime.ReadMemStats(&after)
		if err != nil || len(m.Maps) != side*side || len(m.Objects) != 20*side*side {
			t.Fatal(err)
		}
		return after.TotalAlloc - before.TotalAlloc
	}
	if small, large := cost(5), cost(20); large > 19*small {
		t.Errorf("%d bytes, and then %d", small, large)
	}
}

func TestAWorldPastItsLimitNamesTheMapThatPassesIt(t *testing.T) {
	// A chunk is charged for the squares that it could touch, so these are dear and quick to read.
	sparse := `<layer><data encoding="csv"><chunk width="1000000" height="0"/></data></layer>`
	_, err := tiled.Load(province(3, sparse), "w.world", tiled.Options{})
	expectError(t, err, `w.world: map "2_2.tmx": with it the world is over the limit of 134217728 tiles`)
}

func BenchmarkLoadWorld(b *testing.B) {
	for _, side := range []int{5, 20, 40} {
		b.Run(fmt.Sprint(side*side, "-maps"), func(b *testing.B) {
			folder := province(side, ground)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := tiled.Load(folder, "w.world", tiled.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzLoadWorld(f *testing.F) {
	f.Add(sideBySide, square(button("b", "b,Press")), project)
	f.Add(`{"patterns":[{"regexp":"(\\d)_(\\d)","multiplierX":-9}]}`, `<map orientation="hexagonal" tilewidth="4" tileheight="4" width="1" height="1"/>`, `{}`)
	f.Fuzz(func(t *testing.T, world, oneMap, project string) {
		folder := files{"w.world": world, "west.tmx": oneMap, "east.tmx": oneMap, "1_2.tmx": oneMap, "p": project, "types.xml": oneMap}
		if m, err := folder.load("w.world", tiled.Options{Project: "p"}); err == nil && (len(m.Maps) == 0 || describe(m) == "") {
			t.Error("a world loaded without a map")
		}
	})
}

func TestTiledsIDsMeanTheObjectsOfTheirOwnMap(t *testing.T) {
	const gates = `<object id="1" name="gate" type="door"/><object id="2" name="gate" type="door"/>`
	folder := files{"w.world": sideBySide, "west.tmx": square(gates, button("a", "gate#2,Open")), "east.tmx": square(`<object id="7" type="door"/>`)}
	if got := folder.mustLoad(t, "w.world", tiled.Options{}).World.Entity("a").Connections[0].Target; got != "west/gate#2" {
		t.Errorf("gate#2 is %q", got)
	}
	folder["west.tmx"] = square(button("a", "7,Open"))
	_, err := folder.load("w.world", tiled.Options{})
	expectError(t, err, `"7"`, "not an entity")
}

func TestOneMapsNarrowMarginLeavesTheOthersTheirs(t *testing.T) {
	narrow := edit(square(), "<objectgroup", `<properties><property name="margin" value="1"/></properties><objectgroup`)
	m := files{"w.world": sideBySide, "west.tmx": square(), "east.tmx": narrow}.mustLoad(t, "w.world", tiled.Options{})
	interest := m.World.NewInterest()
	interest.Jump(xy(0.5, 2))
	if got := interest.Nearby(); len(got) == 0 {
		t.Errorf("3.5 m from the border it watches %v", got)
	}
}
