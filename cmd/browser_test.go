//go:build integration

package cmd_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// browser is a headless Chromium, driven by its DevTools protocol on a pair of pipes.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *os.File
	reader   *bufio.Reader
	calls    int
}

// reply has the fields that the tests read, of all the methods that they call.
type reply struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value json.RawMessage }
}

func (m machine) chromium() *browser {
	m.t.Helper()
	cmd := exec.CommandContext(m.t.Context(), "chromium", "--headless", "--remote-debugging-pipe", "--user-data-dir="+m.t.TempDir(), "--window-size=640,500",
		"--no-sandbox", // which it can't have as root, and the namespace takes root
		"--use-angle=swiftshader", "--enable-unsafe-swiftshader",
		"--no-first-run", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--disable-features=MediaRouter")
	theirIn, commands, err := os.Pipe()
	must(m.t, err)
	replies, theirOut, err := os.Pipe()
	must(m.t, err)
	cmd.ExtraFiles = []*os.File{theirIn, theirOut}
	p := start(m.t, m.inside(cmd))
	must(m.t, theirIn.Close())
	must(m.t, theirOut.Close())
	m.t.Cleanup(func() {
		// Its helpers write to the profile until they have all closed its output.
		_ = commands.Close()
		for range p.lines {
			continue
		}
		_ = replies.Close()
	})
	return &browser{t: m.t, commands: commands, replies: replies, reader: bufio.NewReader(replies)}
}

func (b *browser) call(session, method, params string) reply {
	b.t.Helper()
	b.calls++
	_, err := fmt.Fprintf(b.commands, `{"id":%d,"sessionId":%q,"method":%q,"params":%s}`+"\x00", b.calls, session, method, params)
	must(b.t, err)
	must(b.t, b.replies.SetReadDeadline(time.Now().Add(patience)))
	for {
		var m struct {
			ID     int
			Result reply
			Error  json.RawMessage
		}
		line, err := b.reader.ReadBytes(0)
		must(b.t, err)
		must(b.t, json.Unmarshal(line[:len(line)-1], &m))
		if m.Error != nil {
			b.t.Fatalf("%s: %s", method, m.Error)
		} else if m.ID == b.calls {
			return m.Result
		}
	}
}

type tab struct {
	*browser
	session string
}

// open returns a new tab, which hides the others.
func (b *browser) open(url string) tab {
	target := b.call("", "Target.createTarget", fmt.Sprintf(`{"url":%q}`, url)).TargetID
	return tab{b, b.call("", "Target.attachToTarget", fmt.Sprintf(`{"targetId":%q,"flatten":true}`, target)).SessionID}
}

func (t tab) eval(script string) string {
	return string(t.call(t.session, "Runtime.evaluate", fmt.Sprintf(`{"expression":%q,"awaitPromise":true}`, script)).Result.Value)
}

// key sends a "keyDown" or a "keyUp", and lets a frame see it.
func (t tab) key(event, letter string) {
	t.call(t.session, "Input.dispatchKeyEvent", fmt.Sprintf(`{"type":%q,"key":%q,"code":"Key%s"}`, event, letter, strings.ToUpper(letter)))
	t.eval(`new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))`)
}

// shoot saves a screenshot, if ZONEMESH_SCREENSHOTS names a directory for it.
func (t tab) shoot(name string) {
	if dir := os.Getenv("ZONEMESH_SCREENSHOTS"); dir != "" {
		must(t.t, os.WriteFile(filepath.Join(dir, name+".png"), t.call(t.session, "Page.captureScreenshot", "{}").Data, 0o600))
	}
}

// isMiddling reports whether at least a quarter of all IDs are on each side of one, so that a bot on either is soon found.
func isMiddling(id string) bool { return "4" <= id && id < "c" }

func TestABrowserPlaysWithDesktopPeers(t *testing.T) {
	n := newInternet(t)
	web := n.command("zonemesh", "web", "--listen", serverIP+":8080")
	web.Dir = ".."
	start(t, web).await(`^Open http://`)
	desktop := n.public()
	join := func(name string) bot { return desktop.bot(name, "--room", "plaza", "--map", plazaMap, "--at", "24,22") }
	first := join("first")
	chromium := n.behind(homeRouter).chromium()
	const url = "http://" + serverIP + ":8080/?name=ada&room=plaza"
	const joined = `"event":"joined","name":"ada","peer":"(\w+)"`
	page := chromium.open(url)
	ada := first.await(joined)[1]
	for !isMiddling(ada) {
		page.call(page.session, "Page.navigate", fmt.Sprintf(`{"url":%q}`, url))
		ada = first.await(joined)[1]
	}

	t.Log("the browser offers to a bot whose ID is greater, and answers one whose ID is less")
	bots := []bot{first}
	for offers := first.state().Peer > ada; len(bots) == 1; {
		if b := join("second"); b.state().Peer > ada != offers {
			bots = append(bots, b)
		} else {
			b.tell("quit")
		}
	}
	everyone := func(what string, so func(botState) bool) {
		t.Helper()
		for _, b := range bots {
			b.until(what, so)
		}
	}
	everyone("ada", standing("ada", 23, 17))

	t.Log("she walks to the door and opens it")
	page.eval(`document.querySelector("canvas").focus()`)
	page.click(22-23, 20-17)
	everyone("ada to walk to the click", standing("ada", 22, 20))
	page.key("keyDown", "s")
	everyone("the door to stop her", standing("ada", 22, 22.85))
	page.key("keyUp", "s")
	page.key("keyDown", "e")
	page.key("keyUp", "e")
	everyone("her to open it", func(s botState) bool { return s.has("lounge-door", "open", "true") })
	bots[0].tell("goto 20 21")
	bots[1].until("the bot to walk", standing("first", 20, 21))
	page.shoot("browser")

	t.Log("a hidden tab stays connected, and hands over hosting")
	for _, b := range bots {
		b.tell("host off")
	}
	everyone("ada to host", func(s botState) bool { return s.Host == "ada" })
	bots[1].does("lounge-door Close")
	bots[0].tell("host on")
	chromium.open("about:blank")
	everyone("the handover", func(s botState) bool { return s.Host == "first" })
	bots[1].tell("sleep 10") // a silent peer is dropped after 8 s
	bots[1].does("lounge-door Open")
	everyone("ada to be there still", standing("ada", 22, 22.85))
	if state := page.eval("document.visibilityState"); state != `"hidden"` {
		t.Errorf("the tab is %s", state)
	}

	t.Log("shown again, she finds the door open")
	page.call(page.session, "Page.bringToFront", "{}")
	page.key("keyDown", "s")
	everyone("her to walk through", func(s botState) bool { _, y := s.find("ada"); return y > 25 })
	for _, b := range bots {
		if said := strings.Join(b.seen, "\n"); strings.Contains(said, `"event":"left","name":"ada","peer":"`+ada) {
			t.Errorf("ada was dropped:\n%s", said)
		}
	}
}

// click clicks so many metres from the player, who is in the middle.
func (t tab) click(dx, dy float64) {
	var width, height float64
	_, err := fmt.Sscanf(t.eval("innerWidth+' '+innerHeight"), `"%g %g"`, &width, &height)
	must(t.t, err)
	for _, event := range []string{"mouseMoved", "mousePressed", "mouseReleased"} {
		t.call(t.session, "Input.dispatchMouseEvent", fmt.Sprintf(`{"type":%q,"button":"left","x":%g,"y":%g}`, event, math.Round(width/2+32*dx), math.Round(height/2+32*dy)))
		t.eval(`new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))`)
	}
}
