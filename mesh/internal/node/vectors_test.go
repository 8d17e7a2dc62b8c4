package node_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

var (
	// A JSON or text vector is a fenced block with its name after the language.
	namedBlock = regexp.MustCompile("(?s)```(?:json|text) ([\\w-]+)\n(.*?)\n```")
	// A hex block has several vectors. Each is a name and a colon, and then indented lines.
	hexVector = regexp.MustCompile(`(?m)^([\w-]+):\n((?:  .*\n)+)`)
	hexFiller = regexp.MustCompile(`#.*|\s`)
)

// page is the vectors of one page of the protocol's documentation, by name.
type page struct {
	t       *testing.T
	path    string
	vectors map[string]string
}

// readPage takes a path under docs.
func readPage(t *testing.T, path string) page {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", "..", "docs", path))
	must(t, err)
	text := strings.ReplaceAll(string(data), "\r", "")
	p := page{t: t, path: path, vectors: map[string]string{}}
	for _, match := range namedBlock.FindAllStringSubmatch(text, -1) {
		p.vectors[match[1]] = match[2]
	}
	for _, match := range hexVector.FindAllStringSubmatch(text, -1) {
		p.vectors[match[1]] = hexFiller.ReplaceAllString(match[2], "")
	}
	return p
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p page) text(name string) string {
	p.t.Helper()
	vector, exists := p.vectors[name]
	if !exists {
		p.t.Fatalf("%s has no vector %q", p.path, name)
	}
	return vector
}

func (p page) bytes(name string) []byte {
	p.t.Helper()
	decoded, err := hex.DecodeString(p.text(name))
	must(p.t, err)
	return decoded
}

// json returns a vector with the tickets in place of the strings that stand for them.
func (p page) json(name string) []byte {
	p.t.Helper()
	tickets := readPage(p.t, "protocol/tickets.md")
	expand := strings.NewReplacer(`"TICKET-A"`, tickets.text("ticket-a"), `"TICKET-B"`, tickets.text("ticket-b"))
	return []byte(expand.Replace(p.text(name)))
}

func (p page) expectText(name, got string) {
	p.t.Helper()
	if want := p.text(name); got != want {
		p.t.Errorf("%s, vector %s:\nthe page has %s\nthe code has %s", p.path, name, want, got)
	}
}

func (p page) expectBytes(name string, got []byte) {
	p.t.Helper()
	p.expectText(name, hex.EncodeToString(got))
}

// expectJSON compares every field, whatever their order and the white space.
func (p page) expectJSON(name string, value any) {
	p.t.Helper()
	got, err := json.Marshal(value)
	must(p.t, err)
	want := p.json(name)
	if !reflect.DeepEqual(decodeJSON(p.t, got), decodeJSON(p.t, want)) {
		p.t.Errorf("%s, vector %s:\nthe page has %s\nthe code has %s", p.path, name, want, got)
	}
}

func decodeJSON(t *testing.T, data []byte) any {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	must(t, decoder.Decode(&value))
	return value
}
