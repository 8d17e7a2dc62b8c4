package internal_test

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const (
	listing = "../testdata/api.txt"
	// releasedListings are frozen: nothing rewrites them.
	releasedListings = "../testdata/released/api-*.txt"
)

var update = flag.Bool("update", false, "rewrite "+listing)

func public(t *testing.T) (packages []*types.Package) {
	t.Helper()
	var paths []string
	for _, p := range list(t) {
		if !matches(`^(cmd|game|docs)|internal`, p.name) || p.name == "cmd/zonemesh/tools" {
			paths = append(paths, module+p.name)
		}
	}
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list", "-export", "-f", "{{.Export}}"}, paths...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	files := strings.Split(strings.TrimSpace(string(out)), "\n")
	for i, path := range paths {
		open := func(string) (io.ReadCloser, error) { return os.Open(files[i]) }
		p, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}

// promises returns a line for each exported name, field and method.
func promises(p *types.Package) (lines []string) {
	short := func(other *types.Package) string {
		if other == p {
			return ""
		}
		return other.Name()
	}
	add := func(o types.Object, line string) {
		if o.Exported() {
			lines = append(lines, strings.TrimPrefix(p.Path(), module)+": "+line)
		}
	}
	for _, name := range p.Scope().Names() {
		o := p.Scope().Lookup(name)
		named, isNamed := o.Type().(*types.Named)
		if c, ok := o.(*types.Const); ok {
			add(o, types.ObjectString(o, short)+" = "+c.Val().ExactString())
			continue
		} else if _, ok := o.(*types.TypeName); !ok || !isNamed || !o.Exported() {
			add(o, types.ObjectString(o, short))
			continue
		}
		if fields, ok := named.Underlying().(*types.Struct); ok {
			add(o, fmt.Sprintf("type %s struct, comparable: %v", name, types.Comparable(named)))
			for f := range fields.Fields() {
				add(f, fmt.Sprintf("field %s.%s %s", name, f.Name(), types.TypeString(f.Type(), short)))
			}
		} else {
			add(o, types.ObjectString(o, short))
		}
		for m := range named.Methods() {
			add(m, types.ObjectString(m, short))
		}
	}
	return lines
}

func currentAPI(t *testing.T) (lines []string) {
	t.Helper()
	for _, p := range public(t) {
		lines = append(lines, promises(p)...)
	}
	return lines
}

func splitListing(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
}

// missingFrom returns the lines that have lacks.
func missingFrom(have, lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(have, line) })
}

func TestEveryLineOfAReleasedAPIIsStillTrue(t *testing.T) {
	now := currentAPI(t)
	frozen := read(t, releasedListings)
	if len(frozen) == 0 {
		t.Fatalf("no file matches %s", releasedListings)
	}
	for path, text := range frozen {
		for _, line := range missingFrom(now, splitListing(text)) {
			t.Errorf("this line of %s has gone or changed, which breaks games that use it:\n%s", path, line)
		}
	}
}

// The listing makes each change to the API a deliberate one.
func TestThePublicAPIIsAsListed(t *testing.T) {
	now := currentAPI(t)
	if *update {
		if err := os.WriteFile(listing, []byte(strings.Join(now, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	listed := splitListing(read(t, listing)[listing])
	for _, line := range missingFrom(now, listed) {
		t.Errorf("this has gone or changed; if that is meant, run go test ./internal -update:\n%s", line)
	}
	for _, line := range missingFrom(listed, now) {
		t.Errorf("this is new; if it is to be kept for good, run go test ./internal -update:\n%s", line)
	}
}
