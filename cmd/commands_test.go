package cmd_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestThreeBotsShareAMapAndOutliveTheirHost(t *testing.T) {
	t.Parallel()
	_, url := startSignaler(t, nil)
	ada := startBot(t, url, "ada")
	ada.until("ada to host", func(s botState) bool { return s.Host == "ada" })
	bo, hermit := startBot(t, url, "bo", "--at", "8,30"), startBot(t, url, "hermit", "--at", "220,20")

	ada.tell("goto 7.77,21.23")
	bo.until("ada at rest, to 2 cm", func(s botState) bool {
		return len(s.Players) == 1 && math.Hypot(s.Players[0].X-7.77, s.Players[0].Y-21.23) <= 0.02 && s.Players[0].Path == "direct"
	})
	bo.does("gate Open")
	ada.await(`{"event":"attribute","entity":"gate","attribute":"open","value":true}`)
	bo.tell("say hello <b>there</b>")
	ada.await(`"event":"chat","name":"bo".*"text":"hello .*there`)

	cy := startBot(t, url, "cy", "--at", "38,20")
	if s := cy.state(); !s.has("gate", "open", "true") {
		t.Errorf("the late joiner is ready with %+v", s)
	}
	cy.tell("goto 44 20")
	cy.until("the crossing", func(s botState) bool { return s.Zone == "yard" && s.Host == "cy" && s.has("shed", "open", "true") })
	bo.await(`"event":"left","name":"cy".*"reason":"out of interest"`)

	ada.kill()
	cy.does("gate Close")
	bo.until("the new host", func(s botState) bool { return s.Host == "bo" && s.has("gate", "open", "false") })
	if s := hermit.state(); s.Links != 0 || len(s.Players) != 0 || s.Zone != "cellar" || len(s.Entities) != 1 || strings.Contains(strings.Join(hermit.seen, ""), "joined") {
		t.Errorf("the bot in the cellar has %+v", s)
	}
}

func TestABotRunsAScriptToItsEndAndSurvivesItsMistakes(t *testing.T) {
	t.Parallel()
	_, url := startSignaler(t, nil)
	script := "\ufeffwarp 12 13\r\nfly\ngoto NaN 1\ninput nothing Open\nsay " + strings.Repeat("x", 5000) + "\nstate\n" + strings.Repeat("input rings Add 0\n", 1500) + "input hatch Open"
	stdout, stderr, status := run(t, script, "zonemesh", "--json", "bot", "--name", "ada", "--map", threeZones, "--room", "r", "--signaler", url)
	for says, times := range map[string]int{
		`"x":12,"y":13`: 1, `"status":"applied"`: 1500, `"status":"refused","reason":"there is no entity`: 1, `"reason":"the door is locked"`: 1,
	} {
		if got := strings.Count(stdout, says); got != times {
			t.Errorf("it printed %s %d times, want %d", says, got, times)
		}
	}
	if status != 0 || strings.Count(stderr, "\n") != 3 {
		t.Errorf("status %d, with the errors:\n%s", status, stderr)
	}
}

func TestASwarmReportsItsLinksAndLeavesNoGoroutine(t *testing.T) {
	t.Parallel()
	_, url := startSignaler(t, nil)
	stdout, stderr, status := run(t, "", "zonemesh", "swarm", "--signaler", url, "--room", "r", "-n", "4", "--for", "1s", "--json")
	var report map[string]json.RawMessage
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || status != 0 || string(report["pairs"]) != "6" || string(report["goroutines_left"]) != "0" {
		t.Errorf("status %d: %s%s", status, stdout, stderr)
	}
}

func TestPlazaWithoutADisplayPlaysTheTour(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can be without a display")
	}
	t.Parallel()
	stdout, stderr, status := run(t, "", "plaza")
	if status != 0 || !strings.Contains(stdout, "no display") || !strings.HasSuffix(stdout, "finds the door open.\n") {
		t.Errorf("status %d: %s%s", status, stdout, stderr)
	}
}

func TestAStaticSiteReplacesNobodysOwnPage(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "index.html"), []byte("mine"), 0o600))
	if _, stderr, status := run(t, "", "zonemesh", "web", "--out", dir, "--signaler", "wss://example.com"); status != 1 || !strings.Contains(stderr, "would be lost") {
		t.Errorf("status %d: %s", status, stderr)
	}
}

func TestServeOnLoopbackRelaysBetweenPlayersWhoHideTheirAddresses(t *testing.T) {
	t.Parallel()
	url := start(t, command(t, nil, "zonemesh", "serve", "--listen", "127.0.0.1:0", "--state", t.TempDir())).await(`ws://\S+`)[0]
	ada, bo := startBot(t, url, "ada", "--relay-only"), startBot(t, url, "bo", "--relay-only")
	bo.until("ada through TURN", func(s botState) bool { return len(s.Players) == 1 && s.Players[0].Path == "turn" })
	bo.does("gate Open")
	ada.until("the gate", func(s botState) bool { return s.has("gate", "open", "true") })
}

func TestCheckPrintsTheMap(t *testing.T) {
	stdout, _, status := run(t, "", "zonemesh", "check", threeZones, "--json")
	if status != 0 || !strings.Contains(stdout, `{"id":"gate","class":"door","zone":"hall","x":39,"y":20}`) || !strings.Contains(stdout, `"zones":[{"name":"cellar"},`) {
		t.Errorf("status %d: %s", status, stdout)
	}
}

func TestEveryCommandHasTheSameManners(t *testing.T) {
	for line, want := range map[string]struct {
		status int
		says   string
	}{
		"zonemesh --help":                 {0, "swarm"},
		"zonemesh --version":              {0, "zonemesh "},
		"zonemesh bot --help":             {0, "goto X Y"},
		"signaler --version":              {0, "signaler "},
		"saves --help":                    {0, "--replace"},
		"saves export a.json --room r":    {2, "name one store"},
		"squadron --help":                 {0, "--referee"},
		"hello --version":                 {0, "hello "},
		"squadron --bots 5":               {2, "4 teams"},
		"plaza -h":                        {0, "--bots"},
		"zonemesh chaos --seed 3":         {0, "1 passed, 0 failed"},
		"zonemesh chaos --seeds 2 --json": {0, `{"seeds":2,"failed":0,"applied":`},
		"zonemesh":                        {2, "name a command"},
		"zonemesh dance":                  {2, `no command "dance"`},
		"zonemesh check":                  {2, "name the map"},
		"zonemesh bot --room r":           {2, "--signaler is required"},
		"plaza --net dialup":              {2, "lan, wifi, cellular, awful"},
		"signaler --colour":               {2, "unknown flag"},
		"zonemesh serve --help":           {0, "--domain"},
		"zonemesh web --out site":         {2, "both --out and --signaler"},
		"zonemesh web --out site --signaler example.com":             {2, "a URL like wss://"},
		"plaza --host --lan":                                         {2, "not both"},
		"plaza --public 203.0.113.7":                                 {2, "goes with --host"},
		"signaler --turn-service example.com":                        {2, "starts with https://"},
		"zonemesh check missing.tmx":                                 {1, "missing.tmx: "},
		"signaler --listen nowhere":                                  {1, "can't listen on nowhere"},
		"zonemesh bot --room r --name a --signaler localhost":        {2, "must start with ws://"},
		"zonemesh bot --room r --name a --signaler ws://127.0.0.1:1": {1, "can't reach the signaler"},
	} {
		words := strings.Fields(line)
		said, other, status := run(t, "", words[0], words[1:]...)
		if want.status != 0 {
			said, other = other, said
		}
		if status != want.status || !strings.Contains(said, want.says) || other != "" {
			t.Errorf("%s: status %d, want %d and %q:\n%s%s", line, status, want.status, want.says, said, other)
		}
	}
}

func TestWithTheSignalerKilledABotMeetsAStrangerAndAfterARestartNewcomersFindEveryone(t *testing.T) {
	signaler, url := startSignaler(t, nil)
	ada, bo, cy := startBot(t, url, "ada", "--at", "5,20"), startBot(t, url, "bo", "--at", "38,20"), startBot(t, url, "cy", "--at", "75,20")
	bo.until("both", func(s botState) bool { return s.Links == 2 })
	signaler.kill()
	ada.until("the outage", func(s botState) bool { return s.Directory == "down" })
	if links := ada.state().Links; links != 1 {
		t.Fatalf("ada has %d links before she sets out", links)
	}
	ada.tell("warp 22 20")
	ada.tell("goto 43 20")
	ada.until("cy", standing("cy", 75, 20))
	cy.until("ada", standing("ada", 43, 20))

	startSignaler(t, nil, "--listen", strings.TrimPrefix(url, "ws://"))
	startBot(t, url, "di", "--at", "42,20").until("everyone", func(s botState) bool { return len(s.Players) == 3 })
}

func TestTheDoctorSaysWhatIsMissingAndFailsWithoutASignaler(t *testing.T) {
	signaler, url := startSignaler(t, nil, "--stun", "stun:192.0.2.1:3478")
	out, _, status := run(t, "", "zonemesh", "doctor", "--signaler", url)
	for _, phrase := range []string{"ok       signaler", "ok       clock", "stays on this machine", "--turn", "its own network"} {
		if status != 0 || !strings.Contains(out, phrase) {
			t.Errorf("status %d, and no %q in:\n%s", status, phrase, out)
		}
	}
	signaler.kill()
	if out, _, status := run(t, "", "zonemesh", "doctor", "--signaler", url); status != 1 || !strings.Contains(out, "can't reach the signaler") {
		t.Errorf("status %d:\n%s", status, out)
	}
}

func TestAKeeperSavesWhatAGuestDoesAnywhere(t *testing.T) {
	dir := t.TempDir()
	signaler, url := startSignaler(t, nil)
	keeper, guest := startBot(t, url, "keeper", "--saves", dir, "--watch-all", "--spectator"), startBot(t, url, "guest", "--at", "220,20")
	guest.does("gate Open")
	guest.does("hatch Unlock")
	keeper.until("the saves", func(s botState) bool {
		return s.has("gate", "open", "true") && s.has("hatch", "locked", "false") && s.Unsaved == 0
	})
	if _, stderr, status := run(t, "", "zonemesh", botArgs(url, "second", "--saves", dir)...); status != 1 || !strings.Contains(stderr, "another program has it open") {
		t.Errorf("a second keeper ended with %d: %s", status, stderr)
	}
	for _, p := range []*process{keeper.process, guest.process, signaler} {
		p.kill()
	}

	// This one leaves straight after its input, which is saved on the way out.
	_, url = startSignaler(t, nil)
	run(t, "input hatch Open\n", "zonemesh", botArgs(url, "owner", "--saves", dir)...)
	owner := startBot(t, url, "owner", "--saves", dir)
	if s := owner.state(); !s.has("gate", "open", "true") {
		t.Errorf("the next visit starts with %+v", s)
	}
	owner.tell("warp 220 20")
	owner.until("the hatch", func(s botState) bool { return s.has("hatch", "open", "true") })
}
