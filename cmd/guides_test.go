//go:build integration

package cmd_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestAnotherModuleRunsTheGuidesPrograms(t *testing.T) {
	const module = "github.com/zonemesh/zonemesh"
	root, err := filepath.Abs("..")
	must(t, err)
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(root, name))
		must(t, err)
		return strings.ReplaceAll(string(data), "\r", "")
	}
	goMod := strings.Replace(read("go.mod"), "module "+module, "module example.com/game", 1)
	goMod += fmt.Sprintf("\nrequire %s v0.0.0\n\nreplace %s => %q\n", module, module, root)

	for page, says := range map[string]string{"docs/combat.md": "a hit, 1.6 m above the feet", "docs/matches.md": "bo wins"} {
		dir := t.TempDir()
		program := regexp.MustCompile("(?s)```go\n(package main.*?)```").FindStringSubmatch(read(page))[1]
		for name, text := range map[string]string{"go.mod": goMod, "go.sum": read("go.sum"), "main.go": program} {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		out, err := exec.CommandContext(t.Context(), "go", "-C", dir, "run", ".").CombinedOutput()
		if err != nil || !strings.Contains(string(out), says) {
			t.Errorf("%s: %v\n%s", page, err, out)
		}
	}
}
