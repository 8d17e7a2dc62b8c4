package tiled

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// Object is something from an object layer, with its template, its tile and
// the offsets of its layers applied.
type Object struct {
	// ID is Tiled's, which is also the Name of an object that has none.
	ID          int
	Name, Class string
	// Entity is the ID of the entity that it became, or "". That is its Name unless another has the same.
	Entity     string
	Properties Properties
	// Pos is the centre, and Size the extent, of the rectangle around it.
	Pos, Size motion.Vec
	// Area is zero for a point, a line or a rectangle without a size.
	Area zone.Shape
	// Line is the corners of a polyline.
	Line []motion.Vec
	// Rotation is in radians, clockwise. Area and Line have had it applied.
	Rotation float64
	Visible  bool
	Opacity  float64
	// Tile is that of a tile object, and Text that of a text object.
	Tile Tile
	Text string
	// Drawn is the rectangle that such a one fills, in pixels. On an isometric map a
	// tile object stands upright, and its Pos, Size and Area are those of the ground under it.
	Drawn zone.Shape

	isUnnamed bool
	inFile    motion.Vec // its origin, as the file has it
}

// prototype is a template that has been read.
type prototype struct {
	object
	tile       Tile
	properties bequest
}

func (l *loader) prototype(ref, user string) *prototype {
	name := beside(l.file, ref)
	if ref == "" || l.templates[name] != nil {
		return cmp.Or(l.templates[name], &prototype{})
	}
	p := &prototype{}
	l.templates[name] = p
	doc, err := read[template](l, name, "template")
	if err != nil {
		l.note(fmt.Errorf("%s: template %.200q: %w", user, ref, err))
		return p
	}
	p.object = doc.Object
	p.properties = l.bequest(doc.Object.Properties, fmt.Sprintf("template %.200q", ref), name)
	if doc.Tileset != nil {
		p.tile = l.palette([]tilesetRef{*doc.Tileset}, name).tile(p.GID)
	}
	return p
}

// shapeTemplate returns the template of a tile's collision shape, of which only the geometry counts.
// The world doesn't depend on it, so one that can't be read is only a warning.
func (l *loader) shapeTemplate(ref, user, file string) *object {
	name := beside(file, ref)
	if ref == "" || l.shapeTemplates[name] != nil {
		return cmp.Or(l.shapeTemplates[name], &object{})
	}
	doc, err := read[template](l, name, "template")
	if err != nil {
		l.warn("%s: the collision shape of template %.200q is left out: %v", user, ref, err)
		doc = &template{}
	}
	l.shapeTemplates[name] = &doc.Object
	return &doc.Object
}

// fillFrom takes the geometry and looks that an object leaves to its template.
func (o *object) fillFrom(base *object) {
	o.Width = cmp.Or(o.Width, base.Width)
	o.Height = cmp.Or(o.Height, base.Height)
	o.Rotation = cmp.Or(o.Rotation, base.Rotation)
	o.Ellipse = o.Ellipse || base.Ellipse
	o.Capsule = o.Capsule || base.Capsule
	o.Polygon = cmp.Or(o.Polygon, base.Polygon)
	o.Polyline = cmp.Or(o.Polyline, base.Polyline)
	o.Visible = cmp.Or(o.Visible, base.Visible)
	o.Opacity = cmp.Or(o.Opacity, base.Opacity)
	o.Text.Text = cmp.Or(o.Text.Text, base.Text.Text)
}

// fitTo gives a tile object its tile's size, unless it has one, and its origin.
func (o *figure) fitTo(tile Tile, g Grid) {
	_, part := tile.Image(0)
	o.Width = new(cmp.Or(orZero(o.Width), float64(part.Dx())))
	o.Height = new(cmp.Or(orZero(o.Height), float64(part.Dy())))
	switch alignment := tile.Set.alignment; {
	case alignment != "" && alignment != "unspecified":
		o.alignment = alignment
	case g.Orientation == "isometric":
		o.alignment = "bottom"
	default:
		o.alignment = "bottomleft"
	}
}

// object fills in what an object leaves to its template, that to its tile, and that to its class.
func (l *loader) object(o object, in *Layer) Object {
	base := l.prototype(o.Template, fmt.Sprintf("object %.70q", cmp.Or(o.Name, strconv.Itoa(o.ID))))
	o.fillFrom(&base.object)
	name := cmp.Or(clean(o.Name), clean(base.Name))
	tile := cmp.Or(in.palette.tile(o.GID), base.tile)
	out := Object{
		ID:        o.ID,
		Name:      cmp.Or(name, strconv.Itoa(o.ID)),
		Class:     cmp.Or(o.class(), base.class(), tile.Class()),
		Rotation:  o.radians(),
		Visible:   in.Visible && *cmp.Or(o.Visible, new(true)),
		Opacity:   orOne(o.Opacity),
		Tile:      tile,
		Text:      o.Text.Text,
		isUnnamed: name == "",
		inFile:    motion.Vec{X: o.X, Y: o.Y},
	}
	owner := fmt.Sprintf("object %.70q", out.Name)
	f := figure{object: &o}
	if tile.Set != nil {
		f.fitTo(tile, in.Grid)
	}
	out.place(f, l.corners(f, owner, in.Grid), in.Grid)
	l.warnOfObject(&out, owner)

	inherited := l.defaults(out.Class, "object")
	inherited = l.inherit(inherited, tile.info().own)
	inherited = l.inherit(inherited, base.properties)
	out.Properties = l.properties(inherited, o.Properties, owner, l.file)
	return out
}

func (out *Object) place(o figure, corners []motion.Vec, g Grid) {
	if len(corners) == 0 {
		return
	}
	if o.isUpright() {
		out.Drawn = g.drawn(corners)
	}
	if out.Tile.Set != nil && g.Orientation == "isometric" {
		corners = footprint(out.Drawn, g)
	}
	if out.Tile.Set != nil {
		out.Drawn = shifted(out.Drawn, out.tileOffset(o))
	}
	lo, hi := zone.Polygon(corners...).Bounds()
	out.Pos = lo.Add(hi).Scale(0.5)
	out.Size = hi.Sub(lo)
	out.Area = areaOf(o, corners)
	if o.Polyline != nil {
		out.Line = corners
	}
}

// tileOffset returns its tileset's, which is stretched and turned with the object.
func (out *Object) tileOffset(o figure) motion.Vec {
	_, part := out.Tile.Image(0)
	if part.Empty() {
		return motion.Vec{}
	}
	x := float64(out.Tile.Set.Offset.X) * orZero(o.Width) / float64(part.Dx())
	y := float64(out.Tile.Set.Offset.Y) * orZero(o.Height) / float64(part.Dy())
	sin, cos := math.Sincos(out.Rotation)
	return motion.Vec{X: x*cos - y*sin, Y: x*sin + y*cos}
}

func shifted(shape zone.Shape, by motion.Vec) zone.Shape {
	if by == (motion.Vec{}) {
		return shape
	}
	var corners []motion.Vec
	for _, corner := range shape.Corners() {
		corners = append(corners, corner.Add(by))
	}
	return zone.Polygon(corners...)
}

func orZero(f *float64) float64 { return *cmp.Or(f, new(0.0)) }
func orOne(f *float64) float64  { return *cmp.Or(f, new(1.0)) }
