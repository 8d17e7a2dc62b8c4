package picture

import (
	"image"
	"image/color"
	"image/draw"
	"math"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
	"golang.org/x/image/vector"

	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

const fontSize, lineHeight = 13, 17

// canvas draws shapes and text, at pixels of its image.
type canvas struct {
	image      *image.RGBA
	face       font.Face
	rasterizer vector.Rasterizer
}

func newCanvas(width, height int) (*canvas, error) {
	regular, err := opentype.Parse(goregular.TTF)
	if err != nil {
		return nil, err
	}
	face, err := opentype.NewFace(regular, &opentype.FaceOptions{Size: fontSize, DPI: 72})
	return &canvas{image: image.NewRGBA(image.Rect(0, 0, width, height)), face: face}, err
}

func (c *canvas) fill(corners []motion.Vec, paint color.Color) {
	lo, hi := zone.Polygon(corners...).Bounds()
	box := image.Rect(int(lo.X), int(lo.Y), int(hi.X)+1, int(hi.Y)+1)
	if !box.In(c.image.Bounds()) {
		return // only an entity far larger than the world reaches out of the picture
	}
	r := &c.rasterizer
	r.Reset(box.Dx(), box.Dy())
	to := r.MoveTo
	for _, corner := range corners {
		to(float32(corner.X-float64(box.Min.X)), float32(corner.Y-float64(box.Min.Y)))
		to = r.LineTo
	}
	r.ClosePath()
	r.Draw(c.image, box, image.NewUniform(paint), image.Point{})
}

// line is drawn in pieces, since filling costs as much as the rectangle around a shape.
func (c *canvas) line(from, to motion.Vec, width float64, paint color.Color) {
	const longestPiece = 64
	length := from.Dist(to)
	if length == 0 || length > 2*mostSide {
		return
	}
	pieces := int(length/longestPiece) + 1
	step := to.Sub(from).Scale(1 / float64(pieces))
	side := sideways(to.Sub(from)).Scale(width / 2 / length)
	for i := range pieces {
		a := from.Add(step.Scale(float64(i)))
		b := a.Add(step)
		c.fill([]motion.Vec{a.Add(side), b.Add(side), b.Sub(side), a.Sub(side)}, paint)
	}
}

func sideways(v motion.Vec) motion.Vec { return motion.Vec{X: -v.Y, Y: v.X} }

func (c *canvas) stroke(corners []motion.Vec, width float64, paint color.Color) {
	for i, corner := range corners {
		c.line(corner, corners[(i+1)%len(corners)], width, paint)
	}
}

func (c *canvas) arrow(from, to motion.Vec, paint color.Color) {
	const gap, head = 5, 12
	length := from.Dist(to)
	if length < gap+head {
		return
	}
	along := to.Sub(from).Scale(1 / length)
	tip := to.Sub(along.Scale(gap))
	base, side := tip.Sub(along.Scale(head)), sideways(along).Scale(head/2.5)
	c.line(from, base, 1.5, paint)
	c.fill([]motion.Vec{tip, base.Add(side), base.Sub(side)}, paint)
}

func (c *canvas) dot(centre motion.Vec, radius float64, paint color.Color) {
	corners := make([]motion.Vec, 16)
	for i := range corners {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(corners)))
		corners[i] = centre.Add(motion.Vec{X: cos, Y: sin}.Scale(radius))
	}
	c.fill(corners, paint)
}

// label writes a line around a point, on a backing that keeps it legible over art.
func (c *canvas) label(text string, centre motion.Vec, paint color.Color) {
	width := font.MeasureString(c.face, text).Ceil()
	left := max(min(int(centre.X)-width/2, c.image.Bounds().Dx()-width), 0)
	top := int(centre.Y) - lineHeight/2
	draw.Draw(c.image, image.Rect(left-3, top, left+width+3, top+lineHeight), image.NewUniform(faded(paper, 0xc0)), image.Point{}, draw.Over)
	writer := font.Drawer{Dst: c.image, Src: image.NewUniform(paint), Face: c.face, Dot: fixed.P(left, top+fontSize)}
	writer.DrawString(text)
}
