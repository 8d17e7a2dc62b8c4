//go:build integration

package picture_test

import (
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/picture"
	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/motion"
)

func run(t *testing.T, name string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Env = append(os.Environ(), "QT_QPA_PLATFORM=offscreen", "HOME="+t.TempDir())
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s, with Debian's package tiled: %v\n%s", name, err, out)
	}
}

// This holds the grids' geometry against a renderer that shares no code with them.
func TestTilesAreDrawnWhereTiledDrawsThem(t *testing.T) {
	dir := t.TempDir()
	run(t, "cp", "-r", "/usr/share/doc/tiled/examples/.", dir)
	run(t, "gunzip", "-r", dir)
	for _, name := range []string{
		"desert", "sewers", "isometric_grass_and_water", "isometric_staggered_grass_and_water", "hexagonal-mini", "test_hexagonal_tile_60x60x30",
	} {
		file := filepath.Join(dir, name+".tmx")
		run(t, "tmxrasterizer", "--no-smoothing", file, file+".png")
		want := readPNG(t, file+".png")
		m, err := tiled.LoadFile(file, tiled.Options{})
		if err != nil {
			t.Fatal(err)
		}
		got := image.NewRGBA(want.Bounds())
		if warnings := picture.DrawTiles(got, m, motion.Vec{}, 1); warnings != nil {
			t.Fatal(warnings)
		}
		// The edges of a tile that is turned by 60° are sampled a little differently.
		if drawn, differing := compare(got, want); drawn == 0 || differing > drawn/50 {
			t.Errorf("%s: %d of %d pixels differ", name, differing, drawn)
		}
	}
}

func readPNG(t *testing.T, file string) image.Image {
	t.Helper()
	f, err := os.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close() //nolint:errcheck // it was only read
	decoded, err := png.Decode(f)
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

// compare counts the pixels that have anything on them, and those that differ.
func compare(got, want image.Image) (drawn, differing int) {
	isFar := func(a, b uint32) bool { return max(a, b)-min(a, b) > 0x0800 }
	for y := range want.Bounds().Dy() {
		for x := range want.Bounds().Dx() {
			r1, g1, b1, a1 := got.At(x, y).RGBA()
			r2, g2, b2, a2 := want.At(x, y).RGBA()
			if a1 > 0 || a2 > 0 {
				drawn++
			}
			if isFar(r1, r2) || isFar(g1, g2) || isFar(b1, b2) || isFar(a1, a2) {
				differing++
			}
		}
	}
	return drawn, differing
}
