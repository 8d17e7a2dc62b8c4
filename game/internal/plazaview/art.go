package plazaview

import (
	"bytes"
	_ "embed"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg" // for a map's own pictures
	_ "image/png"
	"io/fs"
	"math"
	"time"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/zonemesh/zonemesh/game/internal/paint"
	"github.com/zonemesh/zonemesh/game/internal/plazarules"
	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/motion"
)

// people has a row for each look: facing down, up and right, each standing and
// in two steps. Its last column has the icons.
//
//go:embed people.png
var people []byte

const (
	spriteSize = 16
	// maxPicture is the longest side of one that a map may bring.
	maxPicture = 4096
)

type icon int

const (
	appleIcon icon = iota
	gemIcon
	heartIcon
	noteIcon
	crownIcon
	diskIcon
	brokenIcon
	graveIcon
)

var itemIcons = map[string]icon{"apple": appleIcon, "gem": gemIcon, "crown": crownIcon}

// coats are the colours of the looks.
var coats = [plazarules.Looks]uint32{0xe4572e, 0x2e86de, 0x9b59b6, 0x17a589, 0xf2a13b, 0xe66fa0, 0xf3f0e8, 0x4b9450}

// Art is a canvas and the pictures to draw on it.
type Art struct {
	*paint.Canvas
	people   *ebiten.Image
	files    fs.FS
	pictures map[string]*ebiten.Image // nil for one that can't be read
	began    time.Time
}

// NewArt returns that of a level.
func NewArt(level *plazarules.Level) (*Art, error) {
	canvas, err := paint.New()
	if err != nil {
		return nil, err
	}
	sheet, _, err := image.Decode(bytes.NewReader(people))
	if err != nil {
		return nil, fmt.Errorf("loading the sprites: %w", err)
	}
	return &Art{canvas, ebiten.NewImageFromImage(sheet), level.Files, map[string]*ebiten.Image{}, time.Now()}, nil
}

func (a *Art) picture(path string) *ebiten.Image {
	if _, tried := a.pictures[path]; !tried {
		a.pictures[path] = nil
		data, _ := fs.ReadFile(a.files, path) // a tile without a picture is drawn as a box
		if size, _, err := image.DecodeConfig(bytes.NewReader(data)); err == nil && max(size.Width, size.Height) <= maxPicture {
			if decoded, _, err := image.Decode(bytes.NewReader(data)); err == nil && !decoded.Bounds().Empty() {
				a.pictures[path] = ebiten.NewImageFromImage(decoded)
			}
		}
	}
	return a.pictures[path]
}

// stamp draws part of a picture around a centre. A size below zero flips it.
func (a *Art) stamp(picture *ebiten.Image, part image.Rectangle, centre, size motion.Vec, transposed bool, tint color.Color) {
	var op ebiten.DrawImageOptions
	op.GeoM.Scale(1/float64(part.Dx()), 1/float64(part.Dy()))
	op.GeoM.Translate(-0.5, -0.5)
	if transposed {
		op.GeoM.Rotate(math.Pi / 2)
		op.GeoM.Scale(-1, 1)
	}
	op.GeoM.Scale(size.X, size.Y)
	op.GeoM.Translate(centre.X, centre.Y)
	op.ColorScale.ScaleWithColor(tint)
	sub := picture.RecyclableSubImage(part)
	a.Screen.DrawImage(sub, &op)
	sub.Recycle()
}

func white(opacity float64) color.NRGBA { return paint.Faded(paint.RGB(0xffffff), opacity) }

func (a *Art) tile(t tiled.Tile, centre, size motion.Vec, opacity float64) {
	path, part := t.Image(time.Since(a.began))
	picture := a.picture(path)
	if picture == nil || part.Empty() {
		a.Frame(centre.Sub(size.Scale(0.5)), size, 1, paint.Faded(paint.Ink, 0.3))
		return
	}
	if t.FlipX {
		size.X = -size.X
	}
	if t.FlipY {
		size.Y = -size.Y
	}
	a.stamp(picture, part, centre, size, t.Transposed, white(opacity))
}

func (a *Art) sprite(column, row int, centre, size motion.Vec, tint color.Color) {
	a.stamp(a.people, image.Rect(0, 0, spriteSize, spriteSize).Add(image.Pt(column, row).Mul(spriteSize)), centre, size, false, tint)
}

func (a *Art) icon(i icon, centre motion.Vec, size, opacity float64) {
	a.sprite(9, int(i), paint.XY(math.Round(centre.X), math.Round(centre.Y)), paint.XY(size, size), white(opacity))
}

// person draws one whose feet are at a pixel.
func (a *Art) person(look int, s motion.State, feet motion.Vec, height float64, tint color.Color) {
	size, column := paint.XY(height, height), 0
	switch sin, cos := math.Sincos(s.Yaw); {
	case math.Abs(cos) > 0.7:
		column, size.X = 6, math.Copysign(size.X, cos)
	case sin < 0:
		column = 3
	}
	if math.Hypot(s.Vel.X, s.Vel.Y) > 0.5 {
		column += [...]int{1, 0, 2, 0}[time.Since(a.began).Milliseconds()/90%4]
	}
	if s.Pose&(plazarules.Crouching|plazarules.Sitting) != 0 {
		size.Y *= 0.75
	}
	a.sprite(column, look, feet.Sub(paint.XY(0, size.Y/2)), size, tint)
}
