package mesh_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"go.uber.org/goleak"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/signal"
)

// Every test here uses real sockets, and none may leave a goroutine behind.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T) string {
	t.Helper()
	server, err := signal.Listen("127.0.0.1:0", signal.Config{})
	must(t, err)
	t.Cleanup(server.Close)
	return server.URL()
}

func join(t *testing.T, cfg mesh.Config) *mesh.Session {
	t.Helper()
	s, err := mesh.Join(t.Context(), cfg)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// play runs frames until something is so. The limit only keeps a failure from hanging.
func play(t *testing.T, sessions []*mesh.Session, what string, so func() bool) {
	t.Helper()
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	done := false
	bot.Run(ctx, func() {
		for _, s := range sessions {
			s.Update()
		}
		if done = so(); done {
			stop()
		}
	})
	if !done {
		t.Fatalf("gave up waiting for %s", what)
	}
}

// occupyAsLaterRelease makes a room whose peers speak another protocol.
func occupyAsLaterRelease(t *testing.T, url, room string) {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), url+signaling.Path, nil) //nolint:bodyclose // Dial sees to the body
	must(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	read := func() *signaling.Message {
		_, data, err := conn.Read(t.Context())
		must(t, err)
		m, err := signaling.Parse(data)
		must(t, err)
		return m
	}
	hello := &signaling.Hello{Version: signaling.Version, Room: room, Terms: signaling.Terms{Protocol: 99}}
	hello.Prove(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), read().Challenge.Nonce)
	must(t, conn.Write(t.Context(), websocket.MessageText, (&signaling.Message{Hello: hello}).Encode()))
	if m := read(); m.Welcome == nil {
		t.Fatalf("not welcomed: %+v", m.Refusal)
	}
}

func TestEachWayOfFailingToJoinHasItsOwnError(t *testing.T) {
	url := listen(t)
	join(t, mesh.Config{Signaler: url, Room: "r", Version: "1.0"})
	occupyAsLaterRelease(t, url, "later")
	other, err := world.New(world.Spec{Entities: []world.Entity{{ID: "gate", Class: "door"}}})
	must(t, err)
	website := httptest.NewServer(http.NotFoundHandler())
	defer website.Close()
	dead := httptest.NewServer(nil)
	dead.Close()

	all := []error{mesh.ErrConfig, mesh.ErrUnreachable, mesh.ErrNotSignaler, mesh.ErrProtocolMismatch, mesh.ErrVersionMismatch, mesh.ErrWorldMismatch}
	for name, c := range map[string]struct {
		cfg  mesh.Config
		want error
		says string
	}{
		"no signaler":      {mesh.Config{Signaler: dead.URL, Room: "r"}, mesh.ErrUnreachable, "check that it is running"},
		"not a URL":        {mesh.Config{Signaler: "127.0.0.1:8080", Room: "r"}, mesh.ErrConfig, "must start with ws://"},
		"a website":        {mesh.Config{Signaler: website.URL, Room: "r"}, mesh.ErrNotSignaler, "404"},
		"a wrong path":     {mesh.Config{Signaler: url + "/game", Room: "r"}, mesh.ErrNotSignaler, "base URL"},
		"another world":    {mesh.Config{Signaler: url, Room: "r", Version: "1.0", World: other}, mesh.ErrWorldMismatch, other.Hash()},
		"another version":  {mesh.Config{Signaler: url, Room: "r", Version: "1.1"}, mesh.ErrVersionMismatch, `"1.0" and this program "1.1"`},
		"another protocol": {mesh.Config{Signaler: url, Room: "later"}, mesh.ErrProtocolMismatch, "protocol 99"},
		"a slow refresh":   {mesh.Config{Signaler: url, Room: "r", Motion: motion.Policy{Refresh: time.Second}}, mesh.ErrConfig, "outlasts Horizon"},
		"no room":          {mesh.Config{Signaler: url}, mesh.ErrConfig, "Room is empty"},
		"an escape code":   {mesh.Config{Signaler: url, Room: "r", Name: "\x1b[2J"}, mesh.ErrConfig, "U+001B"},
		"starting nowhere": {mesh.Config{Signaler: url, Room: "r", Start: &motion.Vec{X: math.NaN()}}, mesh.ErrConfig, "Start"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := mesh.Join(t.Context(), c.cfg)
			for _, kind := range all {
				if errors.Is(err, kind) != errors.Is(c.want, kind) {
					t.Errorf("got %v, want only %v", err, c.want)
				}
			}
			if err == nil || !strings.Contains(err.Error(), c.says) {
				t.Errorf("%v doesn't say %q", err, c.says)
			}
		})
	}
}

func TestStartReportsFailureAsAnEvent(t *testing.T) {
	dead := httptest.NewServer(nil)
	dead.Close()
	s, err := mesh.Start(mesh.Config{Signaler: dead.URL, Room: "r"})
	must(t, err)
	defer s.Close()
	var events []mesh.Event
	play(t, nil, "an event", func() bool {
		events = s.Update()
		return events != nil
	})
	if failed, ok := events[0].(mesh.Failed); !ok || len(events) != 1 || !errors.Is(failed.Err, mesh.ErrUnreachable) {
		t.Errorf("got %v", events)
	}
	if again := s.Update(); again != nil {
		t.Errorf("then got %v", again)
	}
}

func TestJoinEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer silent.Close()
	if _, err := mesh.Join(ctx, mesh.Config{Signaler: silent.URL, Room: "r"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSixteenPeersLinkAllPairsAndCloseCleanly(t *testing.T) {
	url := listen(t)
	var sessions []*mesh.Session
	for range 16 {
		s, err := mesh.Start(mesh.Config{Signaler: url, Room: "crowd"})
		must(t, err)
		defer s.Close()
		sessions = append(sessions, s)
	}
	play(t, sessions, "all 120 pairs", func() bool {
		seen := 0
		for _, s := range sessions {
			for range s.Players() {
				seen++
			}
		}
		return seen == 2*120
	})
	sessions[0].Close()
	if err := sessions[0].Move(motion.State{}); !errors.Is(err, mesh.ErrClosed) {
		t.Errorf("moving after Close: %v", err)
	}
}

func TestPlayGoesOnWithoutTheSignalerAndNewcomersFindEveryoneAfterwards(t *testing.T) {
	first, err := signal.Listen("127.0.0.1:0", signal.Config{})
	must(t, err)
	defer first.Close()
	w, err := world.New(world.Spec{Entities: []world.Entity{{ID: "gate", Class: "door"}}})
	must(t, err)
	cfg := mesh.Config{Signaler: first.URL(), Room: "r", World: w}
	a, b := join(t, cfg), join(t, cfg)
	both := []*mesh.Session{a, b}

	first.Close()
	play(t, both, "the outage", func() bool { return a.Directory() != nil && b.Directory() != nil })
	_, err = b.Input("gate", "Open", nil)
	must(t, err)
	play(t, both, "the gate", func() bool { return a.Entity("gate").Bool("open") && b.Entity("gate").Bool("open") })

	// It comes back with new keys and an empty directory.
	second, err := signal.Listen(strings.TrimPrefix(first.URL(), "ws://"), signal.Config{})
	must(t, err)
	defer second.Close()
	play(t, both, "the signaler", func() bool { return a.Directory() == nil && b.Directory() == nil })
	c := join(t, cfg)
	play(t, append(both, c), "the newcomer", func() bool { return len(c.Stats().Links) == 2 && c.Entity("gate").Bool("open") })
	if opened := a.Stats().Opened; opened != 2 {
		t.Errorf("a has opened %d links, want one to each of the others", opened)
	}
}

func TestAJoinedSessionCanBeReadBeforeItsFirstUpdate(t *testing.T) {
	server, err := signal.Listen("127.0.0.1:0", signal.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	s, err := mesh.Join(t.Context(), mesh.Config{Signaler: server.URL(), Create: true})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if s.Room() == "" || s.Self().Role != peer.Owner || !s.Synced(s.Zone()) {
		t.Errorf("it is %+v in room %q, zone %q", s.Self(), s.Room(), s.Zone())
	}
	if events := s.Update(); !slices.Contains(events, mesh.Event(mesh.Ready{Zone: s.Zone()})) {
		t.Errorf("the first events are %v", events)
	}
}

// The first release drops a record that holds data, so it mustn't share such a room.
func TestOnlyAWorldWithDataSpeaksTheSecondProtocol(t *testing.T) {
	url := listen(t)
	occupyAsLaterRelease(t, url, "later")
	for says, value := range map[string]entity.Value{"this program 1": entity.Int(0), "this program 2": entity.Data([]int{})} {
		w, err := world.New(world.Spec{Classes: []*entity.Class{{Name: "pack", Attributes: entity.Attributes{"items": value}}}})
		must(t, err)
		if _, err := mesh.Join(t.Context(), mesh.Config{Signaler: url, Room: "later", World: w}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("with %v: %v, want %q", value.Kind(), err, says)
		}
	}
}

func TestAPrivateRoomIsFoundByItsNameAndPassword(t *testing.T) {
	cfg := mesh.Config{Signaler: listen(t), Room: "den", Password: "sesame", Setup: "seed 7"}
	join(t, cfg)
	found, err := mesh.FindRoom(t.Context(), cfg)
	if err != nil || found.Setup != "seed 7" || found.Players != 1 {
		t.Errorf("found %+v: %v", found, err)
	}
	cfg.Room = "attic"
	if _, err := mesh.FindRoom(t.Context(), cfg); !errors.Is(err, mesh.ErrNoRoom) {
		t.Errorf("a room that doesn't exist gave %v", err)
	}
}

// A guest's saves and rooms are theirs by this ID, so no later release may change it.
func TestAKeptGuestKeyIsTheSamePlayer(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../testdata/saves/guest")))
	s := join(t, mesh.Config{Signaler: listen(t), Room: "den", GuestKeyFile: filepath.Join(dir, "ada.key")})
	if player := s.Self().Player; player != "guest-92b4a101efa65699d46f79fb7ba52f2c" {
		t.Errorf("the player is %s", player)
	}
}
