//go:build integration

package cmd_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/zonemesh/zonemesh/internal/emulators"
)

func idToken(player string) string {
	return unsignedJWT(fmt.Appendf(nil, `{"sub":%q,"user_id":%[1]q,"aud":%q}`, player, emulators.Project))
}

func TestASaveOfTheFirstReleaseMovesToFirestoreAndBack(t *testing.T) {
	env := []string{"FIRESTORE_EMULATOR_HOST=" + emulators.Firestore(t, "signaler/firestore.rules")}
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../testdata/saves/v1")))
	before, after := filepath.Join(dir, "before.json"), filepath.Join(dir, "after.json")
	room := []string{"--game", "game", "--room", "home"}
	as := func(player string, args ...string) []string {
		return slices.Concat(args, room, []string{"--project", emulators.Project, "--owner", "ada", "--token", idToken(player)})
	}
	saves(t, env, 0, "Exported", append([]string{"export", before, "--saves", dir}, room...)...)
	saves(t, env, 1, "only the room's owner may save it", as("bo", "import", before)...)
	saves(t, env, 0, "Imported", as("ada", "import", before)...)
	saves(t, env, 0, "Exported", as("ada", "export", after)...)
	want, err := os.ReadFile(before)
	must(t, err)
	if got, err := os.ReadFile(after); err != nil || !bytes.Equal(got, want) {
		t.Errorf("it went in as\n%s\nand came out as\n%s: %v", want, got, err)
	}
	saves(t, env, 0, "Imported", as("ada", "import", before, "--replace")...)
}
