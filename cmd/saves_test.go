package cmd_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// saves runs that command, and checks its status and what it says.
func saves(t *testing.T, env []string, wantStatus int, says string, args ...string) {
	t.Helper()
	stdout, stderr, status := finish(t, command(t, env, "saves", args...), "")
	if status != wantStatus || !strings.Contains(stdout+stderr, says) {
		t.Fatalf("saves %v: status %d, want %d and %q:\n%s%s", args, status, wantStatus, says, stdout, stderr)
	}
}

func TestARoomIsExportedEditedAndPutBack(t *testing.T) {
	dir, file := t.TempDir(), filepath.Join(t.TempDir(), "home.json")
	visit := func(script string) {
		signaler, url := startSignaler(t, nil)
		defer signaler.kill()
		run(t, script, "zonemesh", botArgs(url, "owner", "--saves", dir)...)
	}
	export := []string{"export", file, "--saves", dir, "--game", "plaza", "--room", "r"}
	saves(t, nil, 1, "there are no saves in", export...)
	visit("input gate Open\n")
	saves(t, nil, 0, "(records: 1)", export...)
	saves(t, nil, 1, "exists", export...)
	visit("input gate Close\ninput hatch Unlock\n")

	text, err := os.ReadFile(file)
	must(t, err)
	edited := strings.Replace(string(text), `"attributes": [`, `"attributes": [{"name": "locked", "kind": "bool", "value": "true"},`, 1)
	must(t, os.WriteFile(file, []byte(edited), 0o600))
	saves(t, nil, 1, "nothing was changed. Give --replace", "import", file, "--saves", dir)
	saves(t, nil, 0, "Imported", "import", file, "--saves", dir, "--replace")

	_, url := startSignaler(t, nil)
	owner := startBot(t, url, "owner", "--saves", dir, "--watch-all")
	owner.until("the room as the file has it", func(s botState) bool {
		return s.has("gate", "open", "true") && s.has("gate", "locked", "true") && s.has("hatch", "locked", "true")
	})
	owner.does("gate Unlock")
	owner.until("the next save", func(s botState) bool { return s.Unsaved == 0 && s.has("gate", "locked", "false") })
}
