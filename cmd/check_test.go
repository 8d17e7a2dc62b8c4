package cmd_test

import (
	"encoding/json"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	valley     = "../testdata/maps/isometric/valley.world"
	projectDir = "../testdata/maps/cases/project/"
)

func expectAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("this lacks %s:\n%s", part, text)
		}
	}
}

func TestCheckListsWhatItLeavesOutPointsOutSlipsAndDraws(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "valley.png")
	stdout, stderr, status := run(t, "", "zonemesh", "check", valley, "--picture", file)
	expectAll(t, stdout, "zone keep", "meadow/gate", `"tree"  "oak" in "meadow.tmx"`, "Zones: 2. Entities: 5.")
	expectAll(t, stderr, `the class "dorr" of "hatch" in "meadow.tmx" looks like a misspelling of "door"`, `the property "lockd" of entity "vault"`)
	if status != 0 || strings.Contains(stderr, "tree") {
		t.Errorf("it ended with %d, and said %s", status, stderr)
	}
	f, err := os.Open(file)
	must(t, err)
	defer f.Close() //nolint:errcheck // it was only read
	// Two diamonds of 640 by 320 pixels, half a diamond apart, are drawn 1,200 wide inside a border.
	if size, err := png.DecodeConfig(f); err != nil || size.Width != 1320 || size.Height != 720 {
		t.Errorf("the picture is %+v: %v", size, err)
	}
}

func TestAProjectAppliesOnlyIfItIsNamed(t *testing.T) {
	t.Parallel()
	const mapFile, project = projectDir + "defaults.tmx", projectDir + "game.tiled-project"
	var without, with struct {
		Hash     string
		Warnings []string
	}
	stdout, _, _ := run(t, "", "zonemesh", "check", "--json", mapFile)
	must(t, json.Unmarshal([]byte(stdout), &without))
	stdout, _, _ = run(t, "", "zonemesh", "check", "--json", "--project", project, mapFile)
	must(t, json.Unmarshal([]byte(stdout), &with))
	if len(without.Warnings) != 1 || !strings.Contains(without.Warnings[0], "game.tiled-project") || len(with.Warnings) > 0 || with.Hash == without.Hash {
		t.Errorf("without it: %+v; with it: %+v", without, with)
	}
	_, url := startSignaler(t, nil)
	if b := startBot(t, url, "ada", "--map", mapFile, "--project", project); !b.state().has("vault", "locked", "true") {
		t.Error("the bot's vault isn't locked")
	}
}

func TestAGameRunsTheToolsWithItsOwnClassesAndLevels(t *testing.T) {
	t.Parallel()
	must(t, build())
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "./testdata/owntools").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	stdout, stderr, _ := run(t, "", "owntools", "check", valley)
	expectAll(t, stdout, "oak", "Entities: 6.")
	expectAll(t, stderr, "owntools: warning:")

	_, url := startSignaler(t, nil)
	ada := start(t, command(t, nil, "owntools", "bot", "--signaler", url, "--room", "glade", "--name", "ada", "--json", "--setup", "elm"))
	ada.await(`"event":"leader"`)
	bot{ada}.does("elm Fell")
	bot{ada}.tell("level ash")
	bot{ada}.does("ash Fell")
	bo := bot{start(t, command(t, nil, "owntools", "bot", "--signaler", url, "--room", "glade", "--name", "bo", "--json"))}
	bo.until("the ash to be down", func(s botState) bool { return s.has("ash", "felled", "true") })

	stdout, stderr, status := run(t, "", "owntools", "swarm", "--signaler", url, "--room", "wood", "--setup", "yew", "-n", "2", "--for", "100ms", "--json")
	if status != 0 || !strings.Contains(stdout, `"bots":2`) {
		t.Errorf("the swarm ended with %d: %s%s", status, stdout, stderr)
	}
}
