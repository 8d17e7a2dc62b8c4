//go:build integration

package cmd_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	siteURL = "http://" + secondIP + ":8000/games/plaza/"
	// framed is a page of another origin, as on itch.io.
	framed = `<body style="margin:0;background:#fa5c5c"><h3>A page with a game in a frame</h3>
		<iframe style="border:0" width="600" height="300" src="` + siteURL + `?room=den&name=ada&bots=9"></iframe>`
	framedURL = "http://" + serverIP + ":8000/"
)

// buildSite returns a folder with plaza's site in games/plaza, and the page that frames it.
var buildSite = sync.OnceValues(func() (string, error) {
	root := filepath.Join(bin, "www")
	cmd := exec.CommandContext(context.Background(), filepath.Join(bin, "zonemesh"), "web", "--out", filepath.Join(root, "games", "plaza"), "--signaler", signalerURL)
	cmd.Dir = ".."
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return root, os.WriteFile(filepath.Join(root, "index.html"), []byte(framed), 0o600)
})

// hostSite serves it with a plain file server.
func (n *internet) hostSite() {
	must(n.t, build())
	root, err := buildSite()
	must(n.t, err)
	var listener net.Listener
	must(n.t, n.within(func() (err error) {
		listener, err = (&net.ListenConfig{}).Listen(n.t.Context(), "tcp4", ":8000")
		return err
	}))
	server := &http.Server{Handler: http.FileServer(http.Dir(root)), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	n.t.Cleanup(func() { must(n.t, server.Close()) })
}

// onPlaza starts a desktop peer in plaza's world.
func (m machine) onPlaza(room string, args ...string) bot {
	return m.bot("desktop", append(args, "--room", room, "--map", plazaMap, "--at", "24,22")...)
}

// neighbour returns a machine on the servers' network, with the default route that browsers need.
func (n *internet) neighbour() machine {
	m := n.public()
	m.sh("ip route add default via " + serverIP)
	return m
}

// behindFirewall returns a neighbour that takes no packet unasked. A browser that hides
// its address can link with it only if it resolves the browser's name.
func (n *internet) behindFirewall() machine {
	m := n.neighbour()
	m.sh(`nft 'table ip wall { chain input { type filter hook input priority 0; udp dport 5353 accept; meta l4proto udp ct state new drop; }; }'`)
	return m
}

func hasWalkedSouth(s botState) bool {
	_, y := s.find("ada")
	return y > 18
}

// walkAda presses keys until a desktop peer sees her walk. A page takes them only once it has the focus.
func walkAda(desktop bot, press func()) {
	desktop.t.Helper()
	desktop.until("ada", standing("ada", 23, 17))
	desktop.until("ada to walk", func(s botState) bool {
		press()
		return hasWalkedSouth(s)
	})
	desktop.tell("say Hello from the desktop")
	desktop.tell("goto 24 19")
	desktop.until("itself to arrive, with nobody else there", func(s botState) bool { return s.Y == 19 && len(s.Players) == 1 })
}

func TestTheStaticSitePlaysInAFrameInChromium(t *testing.T) {
	n := newInternet(t)
	n.hostSite()
	n.signaler("--origin", secondIP+":8000")
	desktop := n.behindFirewall().onPlaza("den")
	page := n.neighbour().chromium().open(framedURL)
	walkAda(desktop, func() {
		page.click(0, 0)
		page.key("keyDown", "s")
		page.key("keyUp", "s")
	})
	page.shoot("chromium-frame")
}

// firefox opens a page in a new profile, on a display of its own.
func (m machine) firefox(url string) display {
	m.t.Helper()
	d, home := startDisplay(m.t), m.t.TempDir()
	// These only skip the screens of a first run.
	const prefs = `user_pref("termsofuse.bypassNotification", true);
		user_pref("browser.preonboarding.enabled", false);
		user_pref("browser.aboutwelcome.enabled", false);
		user_pref("datareporting.policy.dataSubmissionEnabled", false);`
	must(m.t, os.WriteFile(filepath.Join(home, "user.js"), []byte(prefs), 0o600))
	cmd := exec.CommandContext(m.t.Context(), "firefox-esr", "--no-remote", "--profile", home, "--width", "700", "--height", "520", url)
	cmd.Env = append([]string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, d.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p := start(m.t, m.inside(cmd))
	m.t.Cleanup(func() {
		// Its helpers write to the profile until they have all closed its output.
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		for range p.lines {
			continue
		}
	})
	return d
}

func (d display) pressSouth() {
	d.do("mousemove", "300", "300", "click", "1", "key", "--delay", "200", "s")
}

func TestTheStaticSitePlaysInAFrameInFirefox(t *testing.T) {
	n := newInternet(t)
	n.hostSite()
	n.signaler("--origin", secondIP+":8000")
	desktop := n.behindFirewall().onPlaza("den")
	screen := n.neighbour().firefox(framedURL)
	walkAda(desktop, screen.pressSouth)
	screen.shoot("firefox-frame")
}

func TestFirefoxPlaysThroughASignalerOnLoopback(t *testing.T) {
	// The lesser ID offers. Firefox's is random, so 31 runs in 32 are as they are named.
	for name, firstDigit := range map[string]string{"the desktop offers": "0", "Firefox offers": "f"} {
		t.Run(name, func(t *testing.T) {
			laptop := newInternet(t).neighbour()
			web := laptop.command("zonemesh", "web")
			web.Dir = ".."
			url := start(t, web).await(`^Open (http://\S+)`)[1]
			desktop := laptop.onPlaza("plaza", "--signaler", url)
			for !strings.HasPrefix(desktop.state().Peer, firstDigit) {
				desktop.kill()
				desktop = laptop.onPlaza("plaza", "--signaler", url)
			}
			walkAda(desktop, laptop.firefox(url+"/?name=ada&room=plaza").pressSouth)
		})
	}
}

func TestABrowserSurvivesAChangeOfAddressWithTURN(t *testing.T) {
	n := newInternet(t)
	n.hostSite()
	n.serve()
	desktop := n.behind(strictRouter).onPlaza("den")
	home := n.behind(strictRouter)
	page := home.chromium().open(siteURL + "?name=ada&room=den")
	desktop.until("ada through TURN", by("ada", "turn"))
	if address := page.awaitText("location.search", "?room=DEN"); strings.Contains(address, "name") {
		t.Errorf("the address to pass on is %s", address)
	}
	n.move(home, strictRouter)
	page.eval(`document.querySelector("canvas").focus()`)
	page.key("keyDown", "s")
	desktop.until("ada to walk", hasWalkedSouth)
	if said := strings.Join(desktop.seen, "\n"); strings.Contains(said, `"event":"left"`) {
		t.Errorf("her link was replaced, and not restarted:\n%s", said)
	}
}

// awaitText returns an expression's value once it has some text in it.
func (t tab) awaitText(expression, text string) string {
	t.t.Helper()
	for poll, end := time.Tick(100*time.Millisecond), time.Now().Add(patience); ; <-poll {
		value := t.eval(expression)
		if strings.Contains(value, text) {
			return value
		}
		if time.Now().After(end) {
			t.t.Fatalf("%s is %s, without %q", expression, value, text)
		}
	}
}

func TestAPageShowsItsProgressAndWhyItsOriginIsRefused(t *testing.T) {
	n := newInternet(t)
	n.hostSite()
	n.signaler()
	page := n.neighbour().chromium().open("about:blank")
	throttle := func(bytesPerSecond int) {
		page.call(page.session, "Network.emulateNetworkConditions", fmt.Sprintf(`{"offline":false,"latency":0,"downloadThroughput":%d,"uploadThroughput":-1}`, bytesPerSecond))
	}
	page.call(page.session, "Network.enable", "{}")
	throttle(1_000_000)
	page.call(page.session, "Page.navigate", fmt.Sprintf(`{"url":%q}`, siteURL+"?room=den"))
	page.awaitText(`(bar => bar.position > 0.1 && bar.position < 1)(document.querySelector("progress"))`, "true")
	page.shoot("loading")
	throttle(-1)
	page.awaitText("document.body.innerText", "--origin "+secondIP+":8000")
	page.shoot("refused-origin")
}
