package tiled

import (
	"encoding/hex"
	"image/color"
	"strings"
)

var white = color.NRGBA{R: 255, G: 255, B: 255, A: 255}

// colour reads #RRGGBB or #AARRGGBB. It returns zero for none.
func (l *loader) colour(text, owner string) color.NRGBA {
	b, err := hex.DecodeString(strings.TrimPrefix(text, "#"))
	switch {
	case err == nil && len(b) == 3:
		return color.NRGBA{R: b[0], G: b[1], B: b[2], A: 255}
	case err == nil && len(b) == 4:
		return color.NRGBA{R: b[1], G: b[2], B: b[3], A: b[0]}
	case text != "":
		l.warn("%s: the colour %.20q is neither #RRGGBB nor #AARRGGBB, and is left out", owner, text)
	}
	return color.NRGBA{}
}

// tint is colour, but returns white for none.
func (l *loader) tint(text, owner string) color.NRGBA {
	if c := l.colour(text, owner); c != (color.NRGBA{}) || text == "#00000000" {
		return c
	}
	return white
}

func multiply(a, b color.NRGBA) color.NRGBA {
	channel := func(x, y uint8) uint8 { return uint8((int(x)*int(y) + 127) / 255) }
	return color.NRGBA{R: channel(a.R, b.R), G: channel(a.G, b.G), B: channel(a.B, b.B), A: channel(a.A, b.A)}
}
