package zone_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

func at(x, y float64) motion.Vec { return motion.Vec{X: x, Y: y} }

var ell = zone.Polygon(at(0, 0), at(10, 0), at(10, 4), at(4, 4), at(4, 10), at(0, 10))

func TestAConcavePolygonKnowsItsInside(t *testing.T) {
	for p, want := range map[motion.Vec]float64{at(2, 8): 0, at(8, 2): 0, at(7, 6): 2, at(13, 8): 5, at(-1, 5): 1, {X: 2, Y: 2, Z: 50}: 0} {
		if got := ell.Distance(p); got != want || ell.Contains(p) != (want == 0) {
			t.Errorf("%v is %v away, want %v", p, got, want)
		}
	}
}

func TestABadShapeSaysWhatIsWrong(t *testing.T) {
	for says, s := range map[string]zone.Shape{
		"has 2 corners":  zone.Polygon(at(0, 0), at(1, 1)),
		"has no area":    zone.Rect(0, 0, 5, 0),
		"crosses itself": zone.Polygon(at(0, 0), at(4, 4), at(4, 0), at(0, 4)),
		"not a position": zone.Rect(0, 0, math.NaN(), 1),
	} {
		if err := s.Validate(); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%v doesn't say %q", err, says)
		}
	}
}

func TestTouchingIsNotOverlapping(t *testing.T) {
	for name, c := range map[string]struct {
		other zone.Shape
		want  bool
	}{
		"in the notch":       {zone.Rect(4, 4, 6, 6), false},
		"alongside":          {zone.Rect(10, 0, 5, 5), false},
		"within rounding":    {zone.Rect(9.999, 0, 5, 4), false},
		"the same":           {ell, true},
		"wholly inside":      {zone.Rect(1, 1, 1, 1), true},
		"wholly around":      {zone.Rect(-5, -5, 30, 30), true},
		"across, no corners": {zone.Rect(6, -5, 1, 20), true},
		"by a tip":           {zone.Polygon(at(9.5, 2), at(15, -20), at(15, 20)), true},
	} {
		if got := zone.NewMap([]zone.Shape{ell, c.other}).Overlaps(0.01, 5); len(got) == 1 != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestTheIndexAgreesWithTryingEveryZone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	shapes := []zone.Shape{{}}
	for i := range 400 {
		x, y := float64(i%20*30), float64(i/20*30)
		if random.IntN(4) > 0 {
			shapes = append(shapes, zone.Polygon(at(x, y), at(x+30, y), at(x+30*random.Float64(), y+30)))
		}
	}
	m := zone.NewMap(shapes)
	for range 2000 {
		p := at(700*random.Float64()-50, 700*random.Float64()-50)
		holder, nearest, near := zone.None, zone.Index(0), []zone.Index{}
		for i, s := range shapes {
			if s.Contains(p) {
				holder = zone.Index(i)
			}
			if s.Distance(p) < shapes[nearest].Distance(p) {
				nearest = zone.Index(i)
			}
			if s.Distance(p) <= 16 {
				near = append(near, zone.Index(i))
			}
		}
		if len(near) == 0 {
			near = append(near, nearest)
		}
		in := zone.NewInterest(m, 16)
		in.Move(p)
		if m.Locate(p) != holder || in.Occupied() != nearest || !slices.Equal(in.Nearby(), near) {
			t.Fatalf("at %v: in %v, occupying %v, near %v; want %v, %v, %v", p, m.Locate(p), in.Occupied(), in.Nearby(), holder, nearest, near)
		}
	}
}

func TestInterestLagsBehindThePosition(t *testing.T) {
	in := zone.NewInterest(zone.NewMap([]zone.Shape{zone.Rect(0, 0, 40, 40), zone.Rect(40, 0, 40, 40)}), 16)
	for _, step := range []struct {
		x        float64
		occupied zone.Index
		nearby   int
		changed  bool
	}{
		{10, 0, 1, true}, {23, 0, 1, false}, {25, 0, 2, true}, {21, 0, 2, false}, {19, 0, 1, true},
		{40.9, 0, 2, true}, {41.1, 1, 2, true}, {39.1, 1, 2, false}, {500, 1, 1, true}, {-500, 1, 1, false},
	} {
		if changed := in.Move(at(step.x, 20)); in.Occupied() != step.occupied || len(in.Nearby()) != step.nearby || changed != step.changed {
			t.Errorf("%+v: occupies %v, near %v, changed %t", step, in.Occupied(), in.Nearby(), changed)
		}
	}
	in.Jump(at(-500, 20))
	if in.Occupied() != 0 {
		t.Error("a jump outside every zone should take the nearest")
	}
}
