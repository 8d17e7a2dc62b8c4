//go:build integration

package tiled_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	_ "image/png" // an old tileset doesn't say how wide its picture is
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zonemesh/zonemesh/mesh/tiled"
)

// run gives Tiled the object types of a project, unless that is "". Its exports take those from the user's folder only.
func run(t *testing.T, project, name string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	home := t.TempDir()
	if project != "" {
		run(t, "", "install", "-D", filepath.Join(filepath.Dir(project), "objecttypes.xml"), filepath.Join(home, "tiled", "objecttypes.xml"))
	}
	cmd.Env = append(os.Environ(), "XDG_DATA_HOME="+home, "QT_QPA_PLATFORM=offscreen", "HOME="+home, "XDG_CONFIG_HOME="+home, "XDG_RUNTIME_DIR="+home)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s, with Debian's package tiled: %v\n%s", name, err, out)
	}
}

// Each example is compared with two exports by Tiled itself: one as it stands,
// and one in which Tiled has applied the templates, types and tilesets.
func TestTiledsExamplesAgreeWithItsOwnExport(t *testing.T) {
	dir := t.TempDir()
	run(t, "", "cp", "-r", "/usr/share/doc/tiled/examples/.", dir)
	run(t, "", "gunzip", "-r", dir)
	var files []string
	for _, pattern := range []string{"*.tmx", "*/*.tmx", "*/*/*.tmx", "*/*/*.json"} {
		found, _ := filepath.Glob(filepath.Join(dir, pattern))
		files = append(files, found...)
	}
	project := filepath.Join(dir, "examples.tiled-project")
	orientations := map[string]bool{}
	for _, file := range files {
		for _, export := range []struct {
			options []string
			project string
		}{
			{},
			{options: []string{"--detach-templates", "--resolve-types-and-properties", "--embed-tilesets"}, project: project},
		} {
			m, err := tiled.LoadFile(file, tiled.Options{Pixels: true, Project: export.project})
			if err != nil {
				t.Fatal(err)
			}
			run(t, export.project, "tiled", append(export.options, "--export-map", "json", file, file+".tmj")...)
			exported, err := tiled.LoadFile(file+".tmj", tiled.Options{Pixels: true})
			if err != nil {
				t.Fatal(err)
			}
			got, want := strings.Split(describe(m), "\n"), strings.Split(describe(exported), "\n")
			for i := range got {
				if len(got) != len(want) || got[i] != want[i] {
					t.Fatalf("%s, exported with %v, has %d lines for %d:\n%s\n%s", file, export, len(want), len(got), want[i], got[i])
				}
			}
			if export.project == "" {
				checkAgainstCSV(t, file, m)
			}
			orientations[m.Grid.Orientation] = true
		}
	}
	if len(files) < 20 || len(orientations) != 4 {
		t.Errorf("there are only %d examples, which are %v", len(files), orientations)
	}
}

// checkAgainstCSV has Tiled decode the layers, and reads its numbers and its
// objects' places without this package.
func checkAgainstCSV(t *testing.T, file string, m *tiled.Map) {
	t.Helper()
	var doc struct {
		Layers []struct {
			Objects []struct{ X, Y, Width, Height, Rotation, GID float64 }
		}
	}
	text, _ := os.ReadFile(file + ".tmj")
	if err := json.Unmarshal(text, &doc); err != nil || len(doc.Layers) != len(m.Layers) {
		t.Fatalf("%s has %d layers, and Tiled %d: %v", file, len(m.Layers), len(doc.Layers), err)
	}
	out := filepath.Join(t.TempDir(), "map.csv")
	run(t, "", "tiled", "--export-map", "csv", file, out)
	for i, l := range m.Layers {
		for j, want := range doc.Layers[i].Objects {
			if want.GID != 0 {
				want.Y -= want.Height
			}
			if o := l.Objects[j]; want.Width > 0 && want.Rotation == 0 && math.Hypot(o.Pos.X-l.Offset.X-want.X-want.Width/2, o.Pos.Y-l.Offset.Y-want.Y-want.Height/2) > 1e-3 {
				t.Errorf("%s: %s is at %v, and in Tiled %+v", file, o.Name, o.Pos, want)
			}
		}
		// Of two layers with one name, the later has the file.
		if l.Bounds.Empty() || slices.ContainsFunc(m.Layers[i+1:], func(later *tiled.Layer) bool { return later.Name == l.Name }) {
			continue
		}
		rows, err := os.ReadFile(strings.TrimSuffix(out, ".csv") + "_" + l.Name + ".csv")
		if err != nil {
			rows, err = os.ReadFile(out)
		}
		for y, row := range bytes.Fields(rows) {
			for x, word := range strings.Split(string(row), ",") {
				var want int64
				_, _ = fmt.Sscan(word, &want)
				if tile := l.At(x, y); (tile.Set == nil) != (want == -1) || tile.Set != nil && (int64(tile.ID) != want&(1<<28-1) || tile.FlipX != (want>>31&1 == 1)) {
					t.Fatalf("%s: layer %s has %+v at (%d, %d), and Tiled %s", file, l.Name, tile, x, y, word)
				}
			}
		}
		if err != nil {
			t.Error(err)
		}
	}
}
