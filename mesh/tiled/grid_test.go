package tiled_test

import (
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/motion"
)

func everyGrid() []string {
	grids := []string{`orientation="orthogonal"`, `orientation="isometric"`, `orientation="oblique" skewx="7" skewy="-3"`}
	for _, kind := range []string{`orientation="staggered"`, `orientation="hexagonal" hexsidelength="9"`} {
		for _, axis := range []string{"x", "y"} {
			for _, index := range []string{"odd", "even"} {
				grids = append(grids, fmt.Sprintf(`%s staggeraxis=%q staggerindex=%q`, kind, axis, index))
			}
		}
	}
	return grids
}

func TestEveryPositionIsInTheAreaOfItsCell(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, grid := range everyGrid() {
		for _, o := range []tiled.Options{{}, {Pixels: true}} {
			text := `<map width="5" height="3" tilewidth="31" tileheight="18" ` + grid + `><objectgroup offsetx="5" offsety="-11"/></map>`
			m := files{"m": text}.mustLoad(t, "m", o)
			g := m.Layers[0].Grid
			if moved := g.Foot(image.Pt(2, 1)).Sub(m.Grid.Foot(image.Pt(2, 1))); !isNear(moved, xy(5, -11)) {
				t.Errorf("%s: the layer's offset moves a tile by %v", grid, moved)
			}
			for range 500 {
				pixel := xy(random.Float64()*400-200, random.Float64()*400-200)
				p := g.FromPixels(pixel)
				cell := g.CellAt(p)
				if !g.Area(cell).Contains(p) || g.CellAt(g.Centre(cell)) != cell || !isNear(g.ToPixels(p), pixel) {
					t.Fatalf("%s: pixel %v is at %v, in cell %v, which is %v", grid, pixel, p, cell, g.Area(cell).Corners())
				}
			}
			for cell := range 15 {
				if centre := m.Grid.Centre(image.Pt(cell%5, cell/5)); !m.Area.Contains(centre) {
					t.Errorf("%s: the map's area lacks %v", grid, centre)
				}
			}
		}
	}
}

func TestObjectsOnAnIsometricMap(t *testing.T) {
	folder := files{"m": `<map orientation="isometric" width="8" height="8" tilewidth="64" tileheight="32">
		<tileset firstgid="1" tilewidth="64" tileheight="96" columns="1"/><objectgroup>
		<object name="tree" type="door" gid="1" x="96" y="64"/>
		<object name="rug" type="door" x="32" y="64" width="64" height="32"/>
		<object name="arrow" rotation="90"><polyline points="0,0 32,-32"/></object>
		</objectgroup><objectgroup offsety="-32"><object name="raised" type="door" x="64" y="64"/></objectgroup></map>`}
	m := folder.mustLoad(t, "m", tiled.Options{})
	// A tall tile stands on the cell whose nearest corner is its foot.
	if got, want := entitiesOf(m), "raised in world at 1,1; rug in world at 2,2.5; tree in world at 2.5,1.5"; got != want {
		t.Errorf("it has %s", got)
	}
	if lo, hi := m.Objects[0].Drawn.Bounds(); !isNear(lo, xy(256, -16)) || !isNear(hi, xy(320, 80)) {
		t.Errorf("the tree is drawn from %v to %v", lo, hi)
	}
	// It points 64 pixels to the right, and is turned on the screen to point 64 down.
	if tip := m.Objects[2].Line[1]; !isNear(tip, motion.Vec{X: 2, Y: 2}) {
		t.Errorf("the arrow ends at %v", tip)
	}
	if inPixels := folder.mustLoad(t, "m", tiled.Options{Pixels: true}); inPixels.World.Hash() != m.World.Hash() {
		t.Error("in pixels it is another world")
	}
}

func TestAHexagonIsTurnedAndNotTransposed(t *testing.T) {
	m := files{"m": `<map orientation="hexagonal" width="3" height="1" tilewidth="8" tileheight="8" hexsidelength="4"><tileset firstgid="1"/>
		<layer width="3" height="1"><data encoding="csv">536870913,268435457,805306369</data></layer></map>`}.mustLoad(t, "m", tiled.Options{})
	for x, degrees := range []float64{60, 120, 180} {
		if tile := m.Layers[0].At(x, 0); tile.Transposed || tile.ID != 0 || math.Abs(tile.Rotation*180/math.Pi-degrees) > 1e-9 {
			t.Errorf("cell %d has %+v", x, tile)
		}
	}
}
