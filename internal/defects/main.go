// Defects proves that the checker can fail. It builds zonemesh with one deliberate
// defect at a time, through an overlay that leaves the source alone, and reports
// the first seed that catches each.
//
// Run it from the top of the repository, for all defects or for those named:
//
//	go run ./internal/defects [NAME]...
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

// seeds is how many a defect may survive.
const seeds = 50

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "defects:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "zonemesh-defects")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // it holds nothing of value

	if err := checkControls(ctx, dir, chosen); err != nil {
		return err
	}
	missed := 0
	for _, d := range chosen {
		c, err := firstCatch(ctx, dir, d)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", d.name, err)
		case c == nil:
			missed++
			fmt.Printf("%-26s MISSED\n", d.name)
		default:
			fmt.Printf("%-26s seed %2d  %.110s\n", d.name, c.seed, c.why)
		}
	}
	if missed > 0 {
		return fmt.Errorf("%d of %d defects survived %d seeds", missed, len(chosen), seeds)
	}
	return nil
}

// checkControls runs without a defect: a seed that fails anyway would seem to catch them all.
func checkControls(ctx context.Context, dir string, chosen []defect) error {
	checked := map[defect]bool{}
	for _, d := range chosen {
		control := defect{test: d.test, part: d.part, game: d.game}
		if checked[control] {
			continue
		}
		checked[control] = true
		c, err := firstCatch(ctx, dir, control)
		if err != nil {
			return err
		}
		if c != nil {
			return fmt.Errorf("seed %d fails without a defect: %s", c.seed, c.why)
		}
	}
	return nil
}

func choose(names []string) (chosen []defect, err error) {
	if len(names) == 0 {
		return defects, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(defects, func(d defect) bool { return d.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no defect %q; they are listed in internal/defects/defects.go", name)
		}
		chosen = append(chosen, defects[i])
	}
	return chosen, nil
}

// apply returns the defect's file, under the repository's top, with the defect in it.
func (d defect) apply(top string) ([]byte, error) {
	source, err := os.ReadFile(filepath.Join(top, d.file))
	if err != nil {
		return nil, err
	}
	if n := bytes.Count(source, []byte(d.right)); n != 1 {
		return nil, fmt.Errorf("%s has %q %d times, not once; bring the defect up to date", d.file, d.right, n)
	}
	return bytes.Replace(source, []byte(d.right), []byte(d.wrong), 1), nil
}

// writeOverlay returns the path of one for the go command. That of the zero defect is empty.
func writeOverlay(dir string, d defect) (string, error) {
	var overlay struct{ Replace map[string]string }
	if d.file != "" {
		source, err := d.apply(".")
		if err != nil {
			return "", err
		}
		replacement := filepath.Join(dir, d.name+".go")
		if err := os.WriteFile(replacement, source, 0o600); err != nil {
			return "", err
		}
		overlay.Replace = map[string]string{d.file: replacement}
	}
	text, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, text, 0o600)
}

// catch is a seed that failed.
type catch struct {
	seed int
	why  string
}

var (
	chaosFailure = regexp.MustCompile(`(?m)^seed (\d+): (.*)`)
	testFailure  = regexp.MustCompile(`--- FAIL: \S+?(?:/seed_(\d+))? .*\n\s+\S+\.go:\d+: (.*)`)
)

// firstCatch returns the least seed that fails with a defect, or nil.
func firstCatch(ctx context.Context, dir string, d defect) (*catch, error) {
	overlay, err := writeOverlay(dir, d)
	if err != nil {
		return nil, err
	}
	args := []string{"run", "-overlay", overlay, "./cmd/zonemesh", "chaos", "--game", cmp.Or(d.game, "doors"), "--fail-fast", "--seeds", strconv.Itoa(seeds)}
	failure := chaosFailure
	if d.test != "" {
		args = []string{"test", "-overlay", overlay, d.testedPackage(), "-short", "-run", "^" + d.test + "$"}
		failure = testFailure
	}
	out, err := exec.CommandContext(ctx, "go", args...).CombinedOutput()
	var first *catch
	for _, match := range failure.FindAllSubmatch(out, -1) {
		seed, _ := strconv.Atoi(string(match[1])) // it is digits, or empty for a story without seeds
		if first == nil || seed < first.seed {
			first = &catch{seed: seed, why: string(match[2])}
		}
	}
	if err != nil && first == nil {
		return nil, fmt.Errorf("%w\n%s", err, out)
	}
	return first, nil
}
