package cmd_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// awaitRooms asks until the list is as wanted.
func awaitRooms(t *testing.T, url, want string, args ...string) {
	t.Helper()
	for end := time.Now().Add(patience); ; {
		got, stderr, _ := run(t, "", "zonemesh", append([]string{"rooms", "--signaler", url, "--json"}, args...)...)
		if strings.TrimSpace(got) == want {
			return
		}
		if time.Now().After(end) {
			t.Fatalf("the rooms are %s%s, want %s", got, stderr, want)
		}
	}
}

func ledBy(name string) func(botState) bool { return func(s botState) bool { return s.Leader == name } }

func (b bot) status() int {
	_ = b.cmd.Wait() // the status says it
	return b.cmd.ProcessState.ExitCode()
}

// These three take a signaler at two URLs, which are two instances if it has several.

func listsPublicRooms(t *testing.T, here, there string) {
	startBot(t, here, "hermit", "--room", "private", "--tag", "mode=co-op")
	ada := startBot(t, here, "ada", "--room", "den", "--public", "--capacity", "8", "--tag", "mode=co-op")
	bo := startBot(t, there, "bo", "--room", "den")
	const den = `{"room":"DEN","players":2,"capacity":8,"password":false,"locked":false,"tags":{"mode":"co-op"}}`
	awaitRooms(t, here, den, "--tag", "mode=co-op")
	awaitRooms(t, there, den, "--tag", "mode=co-op")
	awaitRooms(t, there, "", "--tag", "mode=duel")
	awaitRooms(t, there, "", "--game", "chess")
	bo.kill()
	ada.tell("lock on")
	awaitRooms(t, there, strings.NewReplacer(`"players":2`, `"players":1`, `"locked":false`, `"locked":true`).Replace(den), "--tag", "mode=co-op")
}

func matchesEightInTwoRooms(t *testing.T, here, there string) {
	var bots []*process
	for i := range 8 {
		url := []string{here, there}[i%2]
		bots = append(bots, start(t, command(t, nil, "zonemesh", "bot", "--signaler", url, "--name", "b", "--json", "--quick", "--capacity", "4", "--tag", "mode=quick")))
	}
	players := map[string]int{}
	for _, b := range bots {
		players[b.await(`^{"event":"ready".*"room":"(\w+)"`)[1]]++
	}
	if !slices.Equal(slices.Collect(maps.Values(players)), []int{4, 4}) {
		t.Errorf("the rooms have %v", players)
	}
	for _, b := range bots {
		bot{b}.until("its three others", func(s botState) bool { return len(s.Players) == 3 })
	}
}

func keepsOrder(t *testing.T, here, there string) {
	keys := t.TempDir()
	as := func(name string) []string { return []string{"--identity", filepath.Join(keys, name)} }
	ada, bo := startBot(t, here, "ada", as("ada")...), startBot(t, there, "bo")
	cy, eve := startBot(t, here, "cy"), startBot(t, there, "eve", as("eve")...)
	for _, b := range []bot{ada, bo, cy} {
		b.until("everyone", func(s botState) bool { return len(s.Players) == 3 && s.Leader == "ada" })
	}

	bo.tell("kick eve")
	bo.await(`^zonemesh: "kick eve": this peer doesn't lead the room; "ada" does`)
	eve.does("gate Open")

	began := time.Now()
	ada.tell("kick eve")
	for _, b := range []bot{ada, bo, cy} {
		b.await(`^{"event":"left","name":"eve".*"reason":"kicked"}`)
	}
	eve.await(`^{"event":"removed","reason":"kicked"}$`)
	t.Logf("the kick reached every screen in %v", time.Since(began))
	if status := eve.status(); status != 1 {
		t.Errorf("she exits with %d", status)
	}

	eve = startBot(t, there, "eve", as("eve")...)
	ada.until("eve", func(s botState) bool { return len(s.Players) == 3 })
	ada.tell("ban eve")
	eve.await(`^{"event":"removed","reason":"banned"}$`)
	if _, stderr, status := run(t, "", "zonemesh", botArgs(here, "not eve", as("eve")...)...); status != 1 || !strings.Contains(stderr, "banned") {
		t.Errorf("under another name, status %d: %s", status, stderr)
	}

	began = time.Now()
	ada.kill()
	bo.await(`^{"event":"leader","name":"bo","peer":"\w+"}`)
	cy.await(`^{"event":"leader","name":"bo"`)
	t.Logf("a leader that was killed was replaced in %v", time.Since(began))
	ada = startBot(t, there, "ada", as("ada")...)
	for _, b := range []bot{ada, bo, cy} {
		b.until("the owner to lead again", ledBy("ada"))
	}
	ada.tell("unban eve")
	ada.await(`^{"event":"lobby".*"banned":\[\]`)
	startBot(t, here, "eve", as("eve")...)
}

func TestLobbies(t *testing.T) {
	for name, test := range map[string]func(*testing.T, string, string){"list": listsPublicRooms, "quick match": matchesEightInTwoRooms, "leader": keepsOrder} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, url := startSignaler(t, nil)
			test(t, url, url)
		})
	}
}

func TestAnIdentityIsTheSameAtAnySignalerHoweverItsFileWasSaved(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "new folder", "ada.key")
	play := func(args ...string) (player, stderr string) {
		_, url := startSignaler(t, nil)
		stdout, stderr, _ := run(t, "", "zonemesh", botArgs(url, "ada", args...)...)
		_, rest, _ := strings.Cut(stdout, `"player":"`)
		player, _, _ = strings.Cut(rest, `"`)
		return player, stderr
	}
	first, _ := play("--identity", file)
	text, err := os.ReadFile(file)
	must(t, err)
	must(t, os.WriteFile(file, []byte("\ufeff "+strings.ToUpper(strings.TrimSpace(string(text)))+"\r\n"), 0o600))
	second, _ := play("--identity", file)
	stranger, _ := play()
	if first == "" || second != first || stranger == first {
		t.Errorf("she is %q and then %q, and without the file %q", first, second, stranger)
	}

	must(t, os.WriteFile(file, text[:20], 0o600))
	if player, stderr := play("--identity", file); player != "" || !strings.Contains(stderr, file) {
		t.Errorf("with half a key she is %q, and is told: %s", player, stderr)
	}
	if after, err := os.ReadFile(file); err != nil || string(after) != string(text[:20]) {
		t.Errorf("the damaged file is now %q (%v)", after, err)
	}
}
