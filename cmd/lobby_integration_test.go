//go:build integration

package cmd_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/internal/emulators"
)

func TestLobbiesOnTwoInstances(t *testing.T) {
	env := []string{"FIRESTORE_EMULATOR_HOST=" + emulators.Firestore(t, "signaler/firestore.rules"), "ZONEMESH_SECRET=long enough for a test"}
	args := []string{"--backend", "firestore", "--project", emulators.Project, "--dev"}
	_, here := startSignaler(t, env, args...)
	_, there := startSignaler(t, env, args...)
	t.Run("list", func(t *testing.T) { listsPublicRooms(t, here, there) })
	t.Run("quick match", func(t *testing.T) { matchesEightInTwoRooms(t, here, there) })
	t.Run("leader", func(t *testing.T) { keepsOrder(t, here, there) })

	t.Run("a leader that freezes is replaced, and leads again once it runs", func(t *testing.T) {
		ada, bo := startBot(t, here, "ada", "--room", "frozen"), startBot(t, there, "bo", "--room", "frozen")
		bo.until("ada", ledBy("ada"))
		began := time.Now()
		must(t, ada.cmd.Process.Signal(syscall.SIGSTOP))
		bo.await(`^{"event":"leader","name":"bo"`)
		t.Logf("it was replaced in %v", time.Since(began))
		must(t, ada.cmd.Process.Signal(syscall.SIGCONT))
		bo.await(`^{"event":"leader","name":"ada"`)
	})

	t.Run("an instance of the first release admits to a room, and leaves its lobby whole", func(t *testing.T) {
		must(t, buildRelease())
		old := start(t, command(t, env, filepath.Join(string(released), "signaler"), append(args, "--listen", "127.0.0.1:0")...)).await(`ws://127\.0\.0\.1:\d+`)[0]
		room := []string{"--room", "mixed", "--password", "sesame"}
		ada := startBot(t, here, "ada", append(room, "--public", "--tag", "mode=mixed")...)
		eve := startBot(t, old, "eve", room...)
		ada.until("eve", seeing(1))
		awaitRooms(t, there, `{"room":"MIXED","players":2,"capacity":4096,"password":true,"locked":false,"tags":{"mode":"mixed"}}`, "--tag", "mode=mixed")
		ada.tell("kick eve")
		ada.await(`^{"event":"left","name":"eve".*"reason":"kicked"}`)
		ada.tell("sleep 1")
		if s := ada.state(); s.Links != 0 {
			t.Errorf("ada still has a link: %+v", s)
		}
		eve.kill()
	})
}

func TestWhatIsNewFailsClearlyOnAnOldSignaler(t *testing.T) {
	t.Parallel()
	url := released.signaler(t)
	for _, args := range [][]string{
		{"rooms", "--signaler", url},
		{"bot", "--signaler", url, "--name", "ada", "--quick"},
		botArgs(url, "ada", "--public"),
		botArgs(url, "ada", "--tag", "mode=co-op"),
		botArgs(url, "ada", "--owner", "me"),
	} {
		if _, stderr, status := run(t, "", "zonemesh", args...); status != 1 || !strings.Contains(stderr, "the signaler is of an earlier release") {
			t.Errorf("%v: status %d: %s", args, status, stderr)
		}
	}
	key := []string{"--identity", filepath.Join(t.TempDir(), "key")}
	ada := current.bot(t, url, "ada", key...)
	ada.tell("lock on")
	ada.await("the signaler is of an earlier release")
	if window := current.bot(t, url, "ada", key...); !strings.Contains(window.seen[len(window.seen)-1], `"role":"owner"`) {
		t.Errorf("her key doesn't make her the same player: %v", window.seen)
	}
}

// A client of the first release knows no notices, and so is one that ignores them.
func TestABannedPeerOfTheFirstReleaseIsLeftWithItsOwnKind(t *testing.T) {
	t.Parallel()
	signaler, url := startSignaler(t, nil)
	ada, cy := current.bot(t, url, "ada"), current.bot(t, url, "cy")
	eve, old := released.bot(t, url, "eve"), released.bot(t, url, "old")
	for _, b := range []bot{ada, cy, eve, old} {
		b.until("everyone", seeing(3))
	}
	ada.tell("ban eve")
	eve.await(`"event":"directory","status":"down".*the room's leader has banned this player`)
	late := current.bot(t, url, "late")
	late.until("all but eve", seeing(3))

	// With the signaler down she asks her one neighbour, who introduces the others and carries her offers.
	signaler.kill()
	eve.await(`"event":"link-failed"`)
	eve.tell("sleep 8")
	if s := eve.state(); len(s.Players) != 1 || s.Players[0].Name != "old" {
		t.Errorf("she sees %+v", s.Players)
	}
	for i, b := range []bot{ada, cy, late} {
		s := b.state()
		if joins := strings.Count(strings.Join(b.seen, "\n"), `"event":"joined","name":"eve"`); s.Links != 3 || joins != []int{1, 1, 0}[i] {
			t.Errorf("eve has joined %d times, and it has %+v", joins, s)
		}
	}
}

// The places in plaza's lobby and on its list of players, from the middle of the window.
var (
	firstRoom     = [2]int{100, -122}
	quickMatch    = [2]int{-180, -83}
	newPublicRoom = [2]int{-180, -42}
	// kickSecond and banSecond are on the row below the player's own.
	kickSecond = [2]int{117, -70}
	banSecond  = [2]int{177, -70}
)

func (b bot) quit() {
	b.tell("quit")
	b.status()
}

func (d display) click(window string, at [2]int) {
	d.t.Helper()
	d.do("windowfocus", "--sync", window, "mousemove", "--window", window, fmt.Sprint(480+at[0]), fmt.Sprint(270+at[1]), "sleep", "0.2", "click", "1", "sleep", "0.2")
}

// untilPrinted repeats an action, which takes effect only once the screen shows what it is aimed at.
// The pauses grow, since a repeat may start over what a slow machine had begun.
func (p *process) untilPrinted(pattern string, act func()) {
	p.t.Helper()
	end := time.Now().Add(patience)
	for pause := time.Second; time.Now().Before(end); pause *= 2 {
		act()
		for quiet := time.After(pause); quiet != nil; {
			select {
			case line := <-p.lines:
				if strings.Contains(line, pattern) {
					return
				}
			case <-quiet:
				quiet = nil
			}
		}
	}
	p.t.Fatalf("%v didn't print %s", p.cmd.Args, pattern)
}

func TestPlazasLobbyFindsAGameAndItsLeaderKeepsOrder(t *testing.T) {
	d := startDisplay(t)
	_, url := startSignaler(t, nil)
	env := append([]string{"XDG_CONFIG_HOME=" + t.TempDir()}, d.env...)
	open := func(name string, x int) (*process, string) {
		p := start(t, command(t, env, "plaza", "--lobby", "--signaler", url, "--name", name))
		return p, d.window(name, x)
	}
	_, ada := open("ada", 0)
	eveGame, eve := open("eve", 960)
	for _, tags := range [][]string{{"--tag", `title=<b>a "very" long title that %s doesn't fit on its row</b>`}, {"--password", "sesame"}} {
		startBot(t, url, "other", append(tags, "--room", "zz"+tags[0], "--public", "--game-version", "2")...)
	}
	d.click(ada, newPublicRoom)
	var code string
	for end := time.Now().Add(patience); code == "" && time.Now().Before(end); {
		listed, _, _ := run(t, "", "zonemesh", "rooms", "--signaler", url, "--tag", "title=ada")
		code, _, _ = strings.Cut(listed, " ")
	}
	witness := startBot(t, url, "witness", "--room", code, "--map", plazaMap)
	witness.until("ada to lead", ledBy("ada"))
	witness.tell("sleep 3") // the list is asked for every 2 s
	witness.state()
	d.shoot("lobby")
	witness.quit()

	eveGame.untilPrinted("--room "+code, func() { d.click(eve, firstRoom) })
	witness = startBot(t, url, "witness", "--room", code, "--map", plazaMap)
	witness.until("both", seeing(2))
	d.do("windowfocus", "--sync", ada, "key", "--delay", "200", "Tab")
	d.do("windowfocus", "--sync", eve, "key", "--delay", "200", "Tab")
	d.shoot("roster")
	d.click(ada, kickSecond)
	witness.await(`"event":"left","name":"eve".*"reason":"kicked"`)
	d.shoot("kicked")
	witness.quit()

	eveGame.untilPrinted("--room "+code, func() { d.click(eve, quickMatch) })
	witness = startBot(t, url, "witness", "--room", code, "--map", plazaMap)
	witness.until("both", seeing(2))
	d.click(ada, banSecond)
	witness.await(`"event":"left","name":"eve".*"reason":"banned"`)

	// She starts the game again, and takes the same key, since ada's window has the other.
	eveGame.kill()
	_, stderr, status := finish(t, command(t, env, "plaza", "--signaler", url, "--room", code, "--name", "not eve"), "")
	if status != 1 || !strings.Contains(stderr, "banned") {
		t.Errorf("status %d: %s", status, stderr)
	}
	d.shoot("banned")
}

func TestAPageOpensOnTheLobbyAndRemembersItsGuests(t *testing.T) {
	laptop := newInternet(t).neighbour()
	web := laptop.command("zonemesh", "web")
	web.Dir = ".."
	url := start(t, web).await(`^Open (http://\S+)`)[1]
	desktop := laptop.onPlaza("den", "--signaler", url, "--public", "--tag", "title=<i>The den</i>")
	chromium := laptop.chromium()
	page := chromium.open(url + "/?name=ada")
	page.awaitText(`!!document.querySelector("canvas")`, "true")
	desktop.tell("sleep 3")
	desktop.state()
	page.shoot("chromium-lobby")
	desktop.untilPrinted(`"event":"joined","name":"ada"`, func() { page.click(float64(firstRoom[0])/32, float64(firstRoom[1])/32) })
	page.awaitText("location.search", "?room=DEN")
	page.call(page.session, "Input.dispatchKeyEvent", `{"type":"keyDown","key":"Tab","code":"Tab"}`)
	page.key("keyUp", "x")
	page.shoot("chromium-roster")

	desktop.tell("ban ada")
	desktop.await(`"event":"left","name":"ada".*"reason":"banned"`)
	desktop.tell("sleep 1")
	desktop.state()
	page.shoot("chromium-banned")
	t.Log("a second tab is another player, while the first holds its key")
	chromium.open(url + "/?name=bo&room=den")
	desktop.await(`"event":"joined","name":"bo"`)
	t.Log("the first is the same player after a reload")
	page.call(page.session, "Page.bringToFront", "{}")
	page.call(page.session, "Page.navigate", fmt.Sprintf(`{"url":%q}`, url+"/?name=disguised&room=den"))
	page.awaitText("document.body.innerText", "banned from the room")
}
