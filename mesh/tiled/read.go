package tiled

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// Limits of a map, with its tilesets and templates.
const (
	maxBytes = 32 << 20
	maxFiles = 1024
	// maxItems counts elements and JSON values but for tiles, and again each
	// property and corner that an object ends up with.
	maxItems = 1 << 18
	// A layer or a tileset counts for this many.
	heavy    = 32
	maxTiles = 1 << 24 // cells of all layers
	// maxNesting is for groups within groups, and maxDepth for anything in a file.
	maxNesting, maxDepth = 32, 100
)

var errTooDeep = fmt.Errorf("is nested more than %d deep", maxDepth)

// allowance is what is left of the limits.
type allowance struct {
	bytes, files, items int
	tiles               int64
}

var mapLimits = allowance{bytes: maxBytes, files: maxFiles, items: maxItems, tiles: maxTiles}

// addSpent counts what one map of a world has taken.
func (a *allowance) addSpent(left allowance) error {
	a.bytes += maxBytes - left.bytes
	a.files += maxFiles - left.files
	a.items += maxItems - left.items
	a.tiles += maxTiles - max(left.tiles, 0)
	switch {
	case a.bytes > worldShare*maxBytes:
		return fmt.Errorf("with it the world is over the limit of %d MiB", worldShare*maxBytes>>20)
	case a.files > worldShare*maxFiles:
		return fmt.Errorf("with it the world is over the limit of %d files", worldShare*maxFiles)
	case a.items > worldShare*maxItems:
		return fmt.Errorf("with it the world has over %d layers, objects, properties and corners", worldShare*maxItems)
	case a.tiles > worldShare*maxTiles:
		return fmt.Errorf("with it the world is over the limit of %d tiles", worldShare*maxTiles)
	}
	return nil
}

func (a *allowance) spend(items int) error {
	a.items -= items
	if a.items < 0 {
		return fmt.Errorf("the map has over %d layers, objects, properties and corners", maxItems)
	}
	return nil
}

// read decodes a file in XML or JSON, which must be of a kind: a map, a tileset or a template.
func read[T any](l *loader, name, kind string) (*T, error) {
	data, err := l.readText(name)
	if err != nil {
		return nil, err
	}
	if startsWith(data, "{") {
		return decodeKind[T](&l.left, data, kind)
	}
	var v T
	return &v, decodeXML(&l.left, data, kind, &v)
}

// readJSON is read for the kinds that have no XML form.
func readJSON[T any](l *loader, name, kind string) (*T, error) {
	data, err := l.readText(name)
	if err != nil {
		return nil, err
	}
	if !startsWith(data, "{") {
		return nil, fmt.Errorf("is not a Tiled %s: it is not a JSON object in UTF-8", kind)
	}
	return decodeKind[T](&l.left, data, kind)
}

func startsWith(data []byte, prefix string) bool {
	return bytes.HasPrefix(bytes.TrimSpace(data), []byte(prefix))
}

func decodeKind[T any](left *allowance, data []byte, kind string) (*T, error) {
	var head struct{ Type string }
	if err := decodeJSON(left, data, &head); err != nil {
		return nil, err
	}
	if head.Type != "" && head.Type != kind {
		return nil, fmt.Errorf("is not a Tiled %s: its type is %.40q", kind, head.Type)
	}
	var v T
	return &v, unmarshal(data, &v)
}

func decodeJSON[T any](left *allowance, data []byte, v *T) error {
	// Package json would make question marks of the bytes that aren't, and so change names.
	if _, valid, err := transform.Bytes(encoding.UTF8Validator, data); err != nil {
		return fmt.Errorf("line %d is not UTF-8; save the file as that", lineAt(data, valid))
	}
	if err := left.scanJSON(data); err != nil {
		return err
	}
	return unmarshal(data, v)
}

func unmarshal[T any](data []byte, v *T) error {
	err := json.Unmarshal(data, v)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("near line %d: %w", lineAt(data, int(syntax.Offset)), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%.100s can't be a JSON %.40s", strings.ReplaceAll(strings.ToLower(wrong.Field), "tilesetfile.", ""), wrong.Value)
	}
	return err
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

// readText returns a file without its byte-order mark, and if it had one, as UTF-8.
func (l *loader) readText(name string) ([]byte, error) {
	l.left.files--
	if l.left.files < 0 {
		return nil, fmt.Errorf("a map can use at most %d files", maxFiles)
	}
	f, err := l.files.Open(name)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer f.Close() //nolint:errcheck // it was only read
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), int64(l.left.bytes)+1))
	l.left.bytes -= len(data)
	if l.left.bytes < 0 {
		return nil, fmt.Errorf("the map and its files are over the limit of %d MiB", maxBytes>>20)
	}
	return data, withoutPath(err)
}

// withoutPath leaves it to the caller to name the file.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func decodeXML[T any](left *allowance, data []byte, root string, v *T) error {
	source := xml.NewDecoder(bytes.NewReader(data))
	source.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf") {
			return r, nil // its mark has been acted on
		}
		return charset.NewReaderLabel(label, r)
	}
	for d := xml.NewTokenDecoder(&metered{source: source, left: left}); ; {
		token, err := d.Token()
		switch start, ok := token.(xml.StartElement); {
		case errors.Is(err, io.EOF):
			return fmt.Errorf("is not a Tiled %s: it is not JSON, and has no <%s> element", root, root)
		case err != nil:
			return err
		case !ok:
		case start.Name.Local != root:
			return fmt.Errorf("is not a Tiled %s: it starts with <%.40s>", root, start.Name.Local)
		default:
			if err := d.DecodeElement(v, &start); err != nil {
				line, _ := source.InputPos()
				return fmt.Errorf("near line %d: %w", line, err)
			}
			return nil
		}
	}
}

// metered holds XML to the limits as it is read.
type metered struct {
	source *xml.Decoder
	left   *allowance
	open   []string
}

func (m *metered) Token() (xml.Token, error) {
	token, err := m.source.Token()
	switch t := token.(type) {
	case xml.EndElement:
		m.open = m.open[:len(m.open)-1]
	case xml.StartElement:
		n := len(m.open)
		m.open = append(m.open, t.Name.Local)
		switch parent := m.open[max(n-1, 0)]; {
		case n == maxDepth:
			err = errTooDeep
		case t.Name.Local == "tile" && (parent == "data" || parent == "chunk"):
		case parent == "map" || parent == "group":
			err = m.left.spend(heavy)
		default:
			err = m.left.spend(1)
		}
	}
	if err != nil {
		return nil, err
	}
	return token, nil
}

// scanJSON holds JSON to the limits before it is decoded, since each few bytes
// of an array can become a whole structure. On the way it makes 40 of 40.0, which
// scripts write, and which wouldn't decode as an integer.
func (a *allowance) scanJSON(data []byte) error {
	var costs []int // of an item, for each array or object that is open
	var key []byte
	for i := 0; i < len(data) && a.items >= 0; i++ {
		switch c := data[i]; c {
		case '"':
			start := i + 1
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
			key = data[start:min(i, len(data))]
		case '[', '{':
			cost := 1
			switch {
			case c == '{' && !bytes.HasPrefix(bytes.ToLower(key[:min(len(key), 4)]), []byte("tile")):
				cost = 0 // only the old lists of tiles are objects with many fields
			case c == '[' && string(key) == "data":
				cost = 0
			case bytes.EqualFold(key, []byte("layers")) || bytes.EqualFold(key, []byte("tilesets")):
				cost = heavy
			}
			if costs, key = append(costs, cost), nil; len(costs) > maxDepth {
				return errTooDeep
			}
			a.items -= cost
		case '.':
			if i+2 < len(data) && data[i+1] == '0' && strings.IndexByte(",]} \r\n", data[i+2]) >= 0 {
				data[i], data[i+1] = ' ', ' '
			}
		case ']', '}':
			costs = costs[:max(len(costs)-1, 0)]
		case ',':
			if len(costs) > 0 {
				a.items -= costs[len(costs)-1]
			}
		}
	}
	return a.spend(0)
}

// beside resolves a path that one file gives for another.
func beside(file, ref string) string {
	if ref = strings.ReplaceAll(ref, `\`, "/"); ref == "" || path.IsAbs(ref) {
		return strings.TrimPrefix(ref, "/")
	}
	return path.Join(path.Dir(file), ref)
}

// clean makes names that look the same be the same, however they were typed.
func clean(name string) string { return norm.NFC.String(strings.TrimSpace(name)) }
