//go:build integration

package cmd_test

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"github.com/zonemesh/zonemesh/internal/emulators"
	"github.com/zonemesh/zonemesh/internal/signaling"
)

// firstRelease is the commit that every later one must play with.
const firstRelease = "24eb447"

// version is the folder, under bin, that holds one build of the commands.
type version string

const (
	current  version = "."
	released version = firstRelease
)

func (v version) String() string {
	if v == current {
		return "current"
	}
	return "released"
}

func (v version) other() version {
	if v == current {
		return released
	}
	return current
}

// buildRelease builds the release's bot and signaler from the repository's history.
var buildRelease = sync.OnceValue(func() error {
	source, archive := filepath.Join(bin, "source"), filepath.Join(bin, "source.tar")
	if err := os.Mkdir(source, 0o700); err != nil {
		return err
	}
	for _, step := range [][]string{
		{"git", "-C", "..", "archive", "--output", archive, firstRelease},
		{"tar", "-C", source, "-xf", archive},
		{"go", "-C", source, "build", "-o", filepath.Join(bin, string(released)) + "/", "./cmd/zonemesh", "./cmd/signaler"},
	} {
		out, err := exec.CommandContext(context.Background(), step[0], step[1:]...).CombinedOutput()
		if err != nil {
			return fmt.Errorf("building %s takes a clone with its history: %q: %w\n%s", firstRelease, step, err, out)
		}
	}
	return nil
})

func (v version) start(t *testing.T, name string, args ...string) *process {
	t.Helper()
	must(t, buildRelease())
	return start(t, command(t, nil, filepath.Join(string(v), name), args...))
}

// signaler starts one, and returns its URL.
func (v version) signaler(t *testing.T) string {
	t.Helper()
	return v.start(t, "signaler", "--listen", "127.0.0.1:0").await(`ws://127\.0\.0\.1:\d+`)[0]
}

// bot starts one, and returns once it is ready.
func (v version) bot(t *testing.T, url, name string, args ...string) bot {
	t.Helper()
	b := bot{v.start(t, "zonemesh", botArgs(url, name, args...)...)}
	b.await(`^{"event":"ready"`)
	return b
}

func TestTheFrozenAPIListingIsTheReleasesOwn(t *testing.T) {
	want, err := exec.CommandContext(t.Context(), "git", "show", firstRelease+":testdata/api.txt").Output()
	must(t, err)
	frozen, err := os.ReadFile("../testdata/released/api-" + firstRelease + ".txt")
	must(t, err)
	if string(frozen) != string(want) {
		t.Error("the frozen listing has been edited")
	}
}

func TestOldAndNewPeersShareARoomAndOutliveItsHosts(t *testing.T) {
	for _, signaler := range []version{released, current} {
		for _, host := range []version{released, current} {
			t.Run(fmt.Sprintf("%v signaler, %v host", signaler, host), func(t *testing.T) {
				t.Parallel()
				playMixedRoom(t, signaler.signaler(t), host)
			})
		}
	}
}

func TestOldAndNewPeersShareADedicatedZone(t *testing.T) {
	tmx, err := os.ReadFile(threeZones)
	must(t, err)
	const hall = `name="hall" type="zone" x="0" y="0" width="640" height="640"`
	dedicated := strings.Replace(string(tmx), hall+"/>", hall+`><properties><property name="dedicated" value="true"/></properties></object>`, 1)
	file := filepath.Join(t.TempDir(), "dedicated.tmx")
	must(t, os.WriteFile(file, []byte(dedicated), 0o600))
	for _, host := range []version{released, current} {
		t.Run(fmt.Sprintf("%v referee", host), func(t *testing.T) {
			t.Parallel()
			const token = "a token that is long enough to be believed"
			signaler := start(t, command(t, []string{"ZONEMESH_DEDICATED_TOKEN=" + token}, "signaler", "--listen", "127.0.0.1:0"))
			url := signaler.await(`ws://127\.0\.0\.1:\d+`)[0]
			players := []bot{released.bot(t, url, "ada", "--map", file), current.bot(t, url, "bo", "--map", file)}
			if got := players[0].state().Host; got != "" {
				t.Errorf("%q hosts a dedicated zone", got)
			}
			sent := 0
			for _, name := range []string{"referee", "successor"} {
				referee := host.bot(t, url, name, "--map", file, "--token", token)
				for _, b := range players {
					b.until(name+" to host", func(s botState) bool { return s.Host == name })
					b.does("rings Add -1")
					sent++
				}
				for _, b := range append(players, referee) {
					b.until("each input to count once", func(s botState) bool { return s.has("rings", "value", strconv.Itoa(-sent)) })
				}
				referee.kill()
			}
		})
	}
}

// playMixedRoom has the two versions alternate in seniority, so that each takes
// over from the other.
func playMixedRoom(t *testing.T, url string, first version) {
	ada := first.bot(t, url, "ada")
	ada.until("ada to host", func(s botState) bool { return s.Host == "ada" })
	bo := first.other().bot(t, url, "bo")
	bo.until("ada to host", func(s botState) bool { return s.Host == "ada" })
	cy := first.bot(t, url, "cy")
	cy.until("ada to host", func(s botState) bool { return s.Host == "ada" })
	di := first.other().bot(t, url, "di")

	// The counter stops at 3, so it counts downwards.
	sent := 0
	everyoneCounts := func(host string, bots ...bot) {
		t.Helper()
		for _, b := range bots {
			b.until("a whole room", func(s botState) bool { return s.Host == host && len(s.Players) >= len(bots)-1 })
		}
		for _, b := range bots {
			b.does("rings Add -1")
			sent++
		}
		for _, b := range bots {
			b.until("each input to count once", func(s botState) bool { return s.has("rings", "value", strconv.Itoa(-sent)) })
		}
	}
	everyoneCounts("ada", ada, bo, cy, di)

	cy.tell("goto 7 22")
	di.until("cy's walk", standing("cy", 7, 22))
	di.tell("goto 8 19")
	cy.until("di's walk", standing("di", 8, 19))
	cy.tell("say hello")
	di.await(`"event":"chat","name":"cy".*"text":"hello"`)
	di.tell("say welcome")
	cy.await(`"event":"chat","name":"di".*"text":"welcome"`)

	ada.kill()
	cy.does("gate Open")
	everyoneCounts("bo", bo, cy, di)

	bo.kill()
	di.does("hatch Unlock")
	everyoneCounts("cy", cy, di)

	for _, v := range []version{released, current} {
		late := v.bot(t, url, v.String())
		late.until("the room's state", func(s botState) bool {
			return s.has("gate", "open", "true") && s.has("rings", "value", strconv.Itoa(-sent))
		})
	}
}

func TestAnOldAndANewInstanceShareARoomDuringADeploy(t *testing.T) {
	must(t, buildRelease())
	env := []string{"FIRESTORE_EMULATOR_HOST=" + emulators.Firestore(t, "signaler/firestore.rules"), "ZONEMESH_SECRET=the same for both revisions"}
	var urls []string
	for _, v := range []version{released, current} {
		instance := start(t, command(t, env, filepath.Join(string(v), "signaler"), "--listen", "127.0.0.1:0", "--backend", "firestore", "--project", emulators.Project, "--dev"))
		urls = append(urls, instance.await(`ws://127\.0\.0\.1:\d+`)[0])
	}
	ada, bo := released.bot(t, urls[0], "ada"), current.bot(t, urls[1], "bo")
	bo.until("ada", seeing(1))
	bo.does("gate Open")
	ada.until("the gate", func(s botState) bool { return s.has("gate", "open", "true") })

	t.Log("both count the same places, also beyond those that a new instance would list by itself")
	room := signaling.Hello{Room: "large", Capacity: 100}
	for i := range room.Capacity {
		if answer := greet(t, urls[min(i%5, 1)], room, nil); answer.Welcome == nil {
			t.Fatalf("peer %d was refused: %+v", i+1, answer.Refusal)
		}
	}
	for _, url := range urls {
		if answer := greet(t, url, room, nil); answer.Refusal == nil || answer.Refusal.Code != signaling.RoomFull {
			t.Errorf("one too many is met with %+v", answer)
		}
	}
}

// greet connects a new peer for the rest of the test, and returns the signaler's answer.
func greet(t *testing.T, url string, hello signaling.Hello, client *http.Client) *signaling.Message {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), url+signaling.Path, &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // Dial sees to the body
	must(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	read := func() *signaling.Message {
		_, data, err := conn.Read(t.Context())
		must(t, err)
		m, err := signaling.Parse(data)
		must(t, err)
		return m
	}
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	hello.Version = signaling.Version
	hello.Prove(key, read().Challenge.Nonce)
	must(t, conn.Write(t.Context(), websocket.MessageText, (&signaling.Message{Hello: &hello}).Encode()))
	return read()
}

func TestASaveOfTheReleaseOpensAndBeatsAGuestsWrites(t *testing.T) {
	dir := t.TempDir()
	old := released.bot(t, released.signaler(t), "ada", "--saves", dir)
	old.does("rings Set -1000")
	old.does("gate Open")
	old.until("the saves", func(s botState) bool { return s.Unsaved == 0 })
	old.kill()

	url := current.signaler(t)
	guest := current.bot(t, url, "guest")
	guest.does("rings Add -1")
	keeper := current.bot(t, url, "ada", "--saves", dir)
	// The guest's write is rolled back. If that is soon enough, its input runs again on the save.
	showsSave := func(s botState) bool {
		hasSavedCount := s.has("rings", "value", "-1000") || s.has("rings", "value", "-1001")
		return hasSavedCount && s.has("gate", "open", "true")
	}
	keeper.until("the save", showsSave)
	guest.until("the save", showsSave)
}
