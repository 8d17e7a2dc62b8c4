//go:build !js

package host

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pion/logging"
	"github.com/pion/turn/v5"

	"github.com/zonemesh/zonemesh/internal/bubble"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, cfg Config) *Server {
	t.Helper()
	cfg.Listen = "127.0.0.1:0"
	s, err := Serve(t.Context(), cfg)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// allocate takes a relay for a player, with a login that a server has minted.
func allocate(t *testing.T, s, minter *Server, player string) (net.PacketConn, error) {
	t.Helper()
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	username, password, err := turn.GenerateLongTermTURNRESTCredentials(minter.cfg.Signal.TURNSecret, player, time.Hour)
	must(t, err)
	client, err := turn.NewClient(&turn.ClientConfig{
		Conn: conn, TURNServerAddr: s.nearby.String(), Username: username, Password: password,
		LoggerFactory: &logging.DefaultLoggerFactory{Writer: io.Discard},
	})
	must(t, err)
	t.Cleanup(func() {
		client.Close()
		must(t, conn.Close())
	})
	must(t, client.Listen())
	relay, err := client.Allocate()
	if err == nil {
		t.Cleanup(func() { _ = relay.Close() }) // the test may have closed it
	}
	return relay, err
}

func TestRelaysAreLimitedForEachPlayerAndInAll(t *testing.T) {
	s := serve(t, Config{Quotas: Quotas{PlayerRelays: 2, Relays: 3}})
	var relays []net.PacketConn
	for i, step := range []struct {
		player    string
		isGranted bool
	}{{"ada", true}, {"ada", true}, {"ada", false}, {"bo", true}, {"cy", false}} {
		relay, err := allocate(t, s, s, step.player)
		if (err == nil) != step.isGranted {
			t.Fatalf("request %d, by %s: %v", i+1, step.player, err)
		}
		relays = append(relays, relay)
	}
	must(t, relays[0].Close())
	_, err := allocate(t, s, s, "cy")
	must(t, err)
}

func TestBytesAreLimitedForEachPlayerEachAddressAndInAll(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l := newLedger(Quotas{Relays: 100, PlayerRelays: 100, PlayerRate: 10_000, Rate: 85_000})
		spendAll := func(player, address string) (bytes int) {
			for charged := l.open(player, netip.MustParseAddr(address)); charged.spend(1000); {
				bytes += 1000
			}
			return bytes
		}
		for _, player := range strings.Split("abcdefgh", "") {
			if got := spendAll(player, "192.0.2.1"); got != 10_000 {
				t.Errorf("one player got %d bytes", got)
			}
		}
		if got := spendAll("ninth", "192.0.2.1"); got != 0 {
			t.Errorf("a ninth at that address got %d", got)
		}
		if got := spendAll("far", "192.0.2.2"); got != 5000 {
			t.Errorf("one elsewhere got %d, of the 5000 that were left", got)
		}
		time.Sleep(500 * time.Millisecond)
		if got := spendAll("a", "192.0.2.1"); got != 5000 {
			t.Errorf("half a second earned %d", got)
		}
	})
}

func TestOneAddressCannotTakeEveryConnection(t *testing.T) {
	g := &gate{limit: 3, addressLimit: 2, byAddress: map[netip.Prefix]int{}}
	enter := func(address string) func() { return g.enter(netip.MustParseAddr(address)) }
	leave := enter("2001:db8::1")
	if enter("2001:db8::2") == nil || enter("2001:db8::3") != nil {
		t.Error("one subscriber should get two")
	}
	if enter("192.0.2.1") == nil || enter("192.0.2.2") != nil {
		t.Error("there should be three in all")
	}
	leave()
	leave()
	if enter("2001:db8::3") == nil || enter("192.0.2.2") != nil {
		t.Error("one that ends should free one")
	}
}

func TestALoginOutlastsARestartOnlyWithTheSameStateFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	first := serve(t, Config{StateDir: dir})
	first.Close()
	_, err := allocate(t, serve(t, Config{StateDir: dir}), first, "ada")
	must(t, err)
	if _, err := allocate(t, serve(t, Config{StateDir: t.TempDir()}), first, "ada"); err == nil {
		t.Error("another server took it")
	}
}

func TestASiteShowsItsFilesAndNothingElse(t *testing.T) {
	outside := t.TempDir()
	dir := filepath.Join(outside, "site")
	for _, name := range []string{"site/index.html", "site/maps/a.txt", "site/.git/config", "private"} {
		must(t, writeWhole(filepath.Join(outside, name), []byte(name)))
	}
	must(t, os.Symlink("../private", filepath.Join(dir, "link")))
	s := serve(t, Config{Site: dir})
	for path, want := range map[string]int{
		"/": http.StatusOK, "/maps/a.txt": http.StatusOK, "/health": http.StatusOK,
		"/maps/": http.StatusNotFound, "/.git/config": http.StatusNotFound, "/link": http.StatusNotFound, "/../private": http.StatusNotFound,
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+s.nearby.String()+path, nil)
		must(t, err)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		must(t, response.Body.Close())
		if response.StatusCode != want {
			t.Errorf("%s: status %d, want %d", path, response.StatusCode, want)
		}
	}
}

func TestABadConfigSaysWhy(t *testing.T) {
	dir, damaged := t.TempDir(), t.TempDir()
	must(t, writeWhole(filepath.Join(damaged, "secret"), []byte("\n")))
	for says, cfg := range map[string]Config{
		"without a scheme":      {Domain: "https://play.example.com", StateDir: dir},
		"needs a state folder":  {Domain: "play.example.com"},
		"without a domain":      {ACME: "https://127.0.0.1"},
		"is not one like":       {PublicAddress: "ws://203.0.113.7"},
		"negative":              {Quotas: Quotas{Rate: -1}},
		"can't serve the site":  {Site: filepath.Join(dir, "absent")},
		"give away its secrets": {Site: dir, StateDir: filepath.Join(dir, "state")},
		"delete it":             {StateDir: damaged},
		"can't listen":          {Listen: serve(t, Config{}).nearby.String()},
	} {
		cfg.Listen = cmp.Or(cfg.Listen, "127.0.0.1:0")
		if _, err := Serve(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%v doesn't say %q", err, says)
		}
	}
}

func FuzzPublicAddress(f *testing.F) {
	for _, text := range []string{"203.0.113.7", "play.example.com:443", "[2001:db8::1]:80", "[::]", "ws://x"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, err := parseEndpoint(text, 8080)
		if err != nil {
			return
		}
		if again, err := parseEndpoint(first.String(), 1); err != nil || again != first {
			t.Errorf("%v came back as %v: %v", first, again, err)
		}
	})
}
