package world

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/motion"
)

// digest hashes a canonical description of the world. Peers of different
// releases compare it, so the description of an existing world must not change.
func (w *World) digest() string {
	var b []byte
	// Hex, not %q, which escapes differently as Unicode grows.
	for _, z := range w.zones {
		b = fmt.Appendf(b, "zone %x %d %t %d %v\n", z.Name, z.Rate, z.Dedicated, z.Capacity, w.outline(z.Area.Corners()))
		if z.Signed {
			b = append(b, "signed\n"...)
		}
	}
	for _, c := range w.ownClasses {
		b = fmt.Appendf(b, "class %x %x %x %t\n", c.Name, slices.Sorted(maps.Keys(c.Inputs)), slices.Sorted(slices.Values(c.Outputs)), c.Left != nil)
		b = appendAttributes(b, c.Attributes, nil)
		if c.Version != 0 {
			b = fmt.Appendf(b, "version %d\n", c.Version)
		}
		if c.Confirmed {
			b = fmt.Appendf(b, "confirmed %t\n", c.Receive != nil)
		}
		if c.Portable {
			b = append(b, "portable class\n"...)
		}
	}
	if p := w.players; p.Class != "" {
		b = fmt.Appendf(b, "players %x %t\n", p.Class, p.OwnStore)
	}
	for d := range w.Entities() {
		b = fmt.Appendf(b, "entity %x %x %x %v\n", d.ID, d.Class.Name, d.Zone, w.centimetres(d.Pos))
		b = appendAttributes(b, d.Attributes, d.Class.Attributes)
		if d.Portable {
			b = append(b, "portable\n"...)
		}
		// Only the order within one output has an effect.
		byOutput := func(c, d entity.Connection) int { return strings.Compare(c.Output, d.Output) }
		for _, c := range slices.SortedStableFunc(slices.Values(d.Connections), byOutput) {
			b = fmt.Appendf(b, "connection %x %x %x %x %d %d\n", c.Output, c.Target, c.Input, c.Arg, c.Delay.Milliseconds(), c.Times)
		}
	}
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:16])
}

func appendAttributes(b []byte, attributes, defaults entity.Attributes) []byte {
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if v := attributes[name]; v != defaults[name] {
			b = fmt.Appendf(b, "attribute %x %d %t %d %x %x %x\n", name, v.Kind(), v.Bool(), v.Int(), math.Float64bits(v.Float()), v.Text(), v.Bytes())
		}
	}
	return b
}

func (w *World) centimetres(p motion.Vec) (cm [3]int64) {
	for i, units := range [...]float64{p.X, p.Y, p.Z} {
		// Rounding to micrometres first keeps an exact half centimetre, common
		// in pixel maps, from falling either way by the choice of units.
		cm[i] = int64(math.Round(math.Round(units/w.unitsPerMetre*1e6) / 1e4))
	}
	return cm
}

// outline lists corners in a way that doesn't depend on where the polygon was
// begun or which way round it was drawn.
func (w *World) outline(corners []motion.Vec) [][3]int64 {
	if len(corners) == 0 {
		return nil
	}
	points := make([][3]int64, len(corners))
	for i, c := range corners {
		points[i] = w.centimetres(c)
	}
	order := func(p, q [3]int64) int { return cmp.Or(cmp.Compare(p[0], q[0]), cmp.Compare(p[1], q[1])) }
	first := slices.Index(points, slices.MinFunc(points, order))
	points = slices.Concat(points[first:], points[:first])
	if order(points[1], points[len(points)-1]) > 0 {
		slices.Reverse(points[1:])
	}
	return points
}
