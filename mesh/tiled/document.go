package tiled

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zonemesh/zonemesh/motion"
)

// The types here mirror the files, in XML and in JSON at once. Where the two
// differ in shape, a method reads the one into the other's. A number that an
// object may leave to its template is a pointer.

type mapFile struct {
	Orientation string       `xml:"orientation,attr"`
	Width       int          `xml:"width,attr"`
	Height      int          `xml:"height,attr"`
	TileWidth   float64      `xml:"tilewidth,attr"`
	TileHeight  float64      `xml:"tileheight,attr"`
	Infinite    bool         `xml:"infinite,attr"`
	Properties  propertyList `xml:"properties>property"`
	Tilesets    []tilesetRef `xml:"tileset"`
	Layers      []layer      `xml:",any"`

	Version         version `xml:"version,attr"`
	Class           string  `xml:"class,attr"`
	RenderOrder     string  `xml:"renderorder,attr"`
	BackgroundColor string  `xml:"backgroundcolor,attr"`
	ParallaxOriginX float64 `xml:"parallaxoriginx,attr"`
	ParallaxOriginY float64 `xml:"parallaxoriginy,attr"`
	StaggerAxis     string  `xml:"staggeraxis,attr"`
	StaggerIndex    string  `xml:"staggerindex,attr"`
	HexSideLength   float64 `xml:"hexsidelength,attr"`
	SkewX           float64 `xml:"skewx,attr"`
	SkewY           float64 `xml:"skewy,attr"`
}

// version is that of the format, which JSON had as a number before Tiled 1.6.
type version string

func (v *version) UnmarshalJSON(data []byte) error {
	*v = version(bytes.Trim(data, `"`))
	return nil
}

// classed has the class under the name that Tiled 1.9 gives it, and under the
// one that all other versions do.
type classed struct {
	Class      string       `xml:"class,attr"`
	Type       string       `xml:"type,attr"`
	Properties propertyList `xml:"properties>property"`
}

func (c classed) class() string { return clean(cmp.Or(c.Class, c.Type)) }

// layer is a layer of any kind, which XML gives as its name and JSON as its type.
type layer struct {
	XMLName xml.Name `json:"-"`
	classed
	Name    string   `xml:"name,attr"`
	OffsetX float64  `xml:"offsetx,attr"`
	OffsetY float64  `xml:"offsety,attr"`
	Opacity *float64 `xml:"opacity,attr"`
	Visible *bool    `xml:"visible,attr"`
	// X and Y are from before offsets: in cells for tiles, and in pixels for an image.
	X         float64  `xml:"x,attr"`
	Y         float64  `xml:"y,attr"`
	TintColor string   `xml:"tintcolor,attr"`
	ParallaxX *float64 `xml:"parallaxx,attr"`
	ParallaxY *float64 `xml:"parallaxy,attr"`
	Mode      string   `xml:"mode,attr"`

	Width  int      `xml:"width,attr"`
	Height int      `xml:"height,attr"`
	Data   tileData `xml:"data"`
	packing
	Chunks []chunk `xml:"-"`

	pictured
	RepeatX bool `xml:"repeatx,attr"`
	RepeatY bool `xml:"repeaty,attr"`

	DrawOrder string   `xml:"draworder,attr"`
	Objects   []object `xml:"object"`
	Layers    []layer  `xml:",any"`
}

// UnmarshalXML skips what is no layer, such as the editor's settings.
func (l *layer) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	if !isLayer(start.Name.Local) {
		return d.Skip()
	}
	type plain layer
	return d.DecodeElement((*plain)(l), &start)
}

func isLayer(element string) bool {
	return element == "layer" || element == "objectgroup" || element == "imagelayer" || element == "group"
}

type packing struct {
	Encoding    string `xml:"encoding,attr"`
	Compression string `xml:"compression,attr"`
}

type tileData struct {
	packing
	cells
	Chunks []chunk `xml:"chunk"`
}

// cells is tile numbers: as text, or in the oldest XML as elements.
type cells struct {
	Text  string `xml:",chardata" json:"-"`
	Tiles []struct {
		GID uint32 `xml:"gid,attr"`
	} `xml:"tile" json:"-"`
}

// UnmarshalJSON takes base64, or an array, which is CSV in brackets.
func (d *tileData) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		d.Text = string(data[1 : len(data)-1])
		return nil
	}
	return json.Unmarshal(data, &d.Text)
}

type chunk struct {
	X      int `xml:"x,attr"`
	Y      int `xml:"y,attr"`
	Width  int `xml:"width,attr"`
	Height int `xml:"height,attr"`
	cells
	Data tileData `xml:"-"`
}

type object struct {
	classed
	ID       int      `xml:"id,attr"`
	Name     string   `xml:"name,attr"`
	Template string   `xml:"template,attr"`
	X        float64  `xml:"x,attr"`
	Y        float64  `xml:"y,attr"`
	Width    *float64 `xml:"width,attr"`
	Height   *float64 `xml:"height,attr"`
	Rotation *float64 `xml:"rotation,attr"`
	Visible  *bool    `xml:"visible,attr"`
	Opacity  *float64 `xml:"opacity,attr"`
	GID      uint32   `xml:"gid,attr"`
	Ellipse  present  `xml:"ellipse"`
	Capsule  present  `xml:"capsule"`
	Polygon  *points  `xml:"polygon"`
	Polyline *points  `xml:"polyline"`
	Text     struct {
		Text string `xml:",chardata"`
	} `xml:"text"`
}

// present is an empty element, or true.
type present bool

func (p *present) UnmarshalXML(d *xml.Decoder, _ xml.StartElement) error {
	*p = true
	return d.Skip()
}

type points struct {
	Text    string `xml:"points,attr"`
	corners []motion.Vec
}

func (p *points) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &p.corners) }

type property struct {
	Name string `xml:"name,attr"`
	Type string `xml:"type,attr"`
	// PropertyType names one of the project's classes or enums.
	PropertyType string       `xml:"propertytype,attr"`
	Value        *string      `xml:"value,attr"`
	Default      *string      `xml:"default,attr"` // the value, in a file of object types
	Text         string       `xml:",chardata"`    // a value of several lines
	Members      propertyList `xml:"properties>property"`
	Items        propertyList `xml:"item"`
	// isUntyped says that Type was told from a JSON value's looks.
	isUntyped bool
}

type propertyList []property

type jsonProperty struct {
	Name, Type, PropertyType string
	Value                    json.RawMessage
}

// UnmarshalJSON takes a list, or an object: that is how the members of a class
// are written, and all properties before Tiled 1.2.
func (list *propertyList) UnmarshalJSON(data []byte) error {
	var entries []jsonProperty
	var byName map[string]json.RawMessage
	if json.Unmarshal(data, &byName) != nil {
		if err := json.Unmarshal(data, &entries); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		entries = append(entries, jsonProperty{Name: name, Value: byName[name]})
	}
	for _, e := range entries {
		p, err := e.decode()
		if err != nil {
			return err
		}
		*list = append(*list, p)
	}
	return nil
}

func (e jsonProperty) decode() (property, error) {
	p := property{Name: e.Name, Type: e.Type, PropertyType: e.PropertyType, Text: string(e.Value), isUntyped: e.Type == ""}
	var err error
	switch {
	case startsWith(e.Value, "{"):
		p.Type = "class"
		err = json.Unmarshal(e.Value, &p.Members)
	case startsWith(e.Value, `"`):
		err = json.Unmarshal(e.Value, &p.Text)
	case e.Type == "list":
		err = json.Unmarshal(e.Value, &p.Items)
	case p.isUntyped:
		p.Type, p.Items = looksOf(e.Value)
	}
	return p, err
}

// looksOf tells the type of a JSON value that has none. What is none of Tiled's stays text.
func looksOf(value json.RawMessage) (typeName string, items propertyList) {
	text := string(value)
	_, notNumber := strconv.ParseFloat(text, 64)
	switch {
	case text == "true" || text == "false":
		return "bool", nil
	case notNumber == nil && strings.ContainsAny(text, ".eE"):
		return "float", nil
	case notNumber == nil:
		return "int", nil
	case startsWith(value, "[") && json.Unmarshal(value, &items) == nil && !slices.ContainsFunc(items, func(p property) bool { return p.isUntyped }):
		return "list", items
	}
	return "", nil
}

type tilesetRef struct {
	tilesetFile
	FirstGID uint32 `xml:"firstgid,attr"`
	Source   string `xml:"source,attr"`
}

type tilesetFile struct {
	pictured
	Name       string       `xml:"name,attr"`
	Class      string       `xml:"class,attr"`
	RenderSize string       `xml:"tilerendersize,attr" json:"tilerendersize"`
	FillMode   string       `xml:"fillmode,attr"`
	TileWidth  int          `xml:"tilewidth,attr"`
	TileHeight int          `xml:"tileheight,attr"`
	Columns    int          `xml:"columns,attr"`
	TileCount  int          `xml:"tilecount,attr"`
	Margin     int          `xml:"margin,attr"`
	Spacing    int          `xml:"spacing,attr"`
	Alignment  string       `xml:"objectalignment,attr" json:"objectalignment"`
	Properties propertyList `xml:"properties>property"`
	Offset     struct {
		X int `xml:"x,attr"`
		Y int `xml:"y,attr"`
	} `xml:"tileoffset" json:"tileoffset"`
	// Grid is what the tiles' collision shapes were drawn on.
	Grid struct {
		Orientation string  `xml:"orientation,attr"`
		Width       float64 `xml:"width,attr"`
		Height      float64 `xml:"height,attr"`
	} `xml:"grid"`
	Tiles tileList `xml:"tile"`
	// TileProperties is from before Tiled 1.2.
	TileProperties map[int]propertyList `xml:"-"`
}

type tileList []tileFile

// UnmarshalJSON also takes tiles by their IDs, as they were before Tiled 1.2.
func (list *tileList) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*[]tileFile)(list))
	}
	var byID map[int]tileFile
	err := json.Unmarshal(data, &byID)
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		t := byID[id]
		t.ID = id
		*list = append(*list, t)
	}
	return err
}

type pictured struct {
	Image            picture `xml:"image"`
	ImageWidth       int     `xml:"-"`
	ImageHeight      int     `xml:"-"`
	TransparentColor string  `xml:"-"`
}

func (p pictured) transparent() string { return cmp.Or(p.Image.Trans, p.TransparentColor) }

type picture struct {
	Source     string  `xml:"source,attr"`
	Width      int     `xml:"width,attr"`
	Height     int     `xml:"height,attr"`
	Trans      string  `xml:"trans,attr"`
	IsEmbedded present `xml:"data"`
}

func (p *picture) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &p.Source) }

type tileFile struct {
	classed
	pictured
	ID int `xml:"id,attr"`
	// The part of its own image that the tile is, unless it is all of it.
	X         int `xml:"x,attr"`
	Y         int `xml:"y,attr"`
	Width     int `xml:"width,attr"`
	Height    int `xml:"height,attr"`
	Animation []struct {
		TileID   int `xml:"tileid,attr"`
		Duration int `xml:"duration,attr"`
	} `xml:"animation>frame"`
	Collision struct {
		Objects []object `xml:"object"`
	} `xml:"objectgroup" json:"objectgroup"`
}

type template struct {
	Tileset *tilesetRef `xml:"tileset"`
	Object  object      `xml:"object"`
}
