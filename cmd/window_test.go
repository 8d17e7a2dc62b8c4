//go:build integration

package cmd_test

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

const plazaMap = "../game/internal/plazarules/level/plaza.tmx"

// display is a virtual screen, with a keyboard and a mouse.
type display struct {
	t   *testing.T
	env []string
}

func startDisplay(t *testing.T) display {
	t.Helper()
	x := start(t, exec.CommandContext(t.Context(), "Xvfb", "-displayfd", "1", "-screen", "0", "1920x540x24", "-nolisten", "tcp", "-noreset"))
	return display{t, []string{"DISPLAY=:" + x.await(`^\d+$`)[0]}}
}

func (d display) do(args ...string) string {
	d.t.Helper()
	cmd := exec.CommandContext(d.t.Context(), "xdotool", args...)
	cmd.Env = d.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		d.t.Fatalf("xdotool %v: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// shoot saves a screenshot with ImageMagick, if ZONEMESH_SCREENSHOTS names a directory for it.
func (d display) shoot(name string) {
	d.t.Helper()
	if dir := os.Getenv("ZONEMESH_SCREENSHOTS"); dir != "" {
		cmd := exec.CommandContext(d.t.Context(), "import", "-window", "root", filepath.Join(dir, name+".png"))
		cmd.Env = d.env
		must(d.t, cmd.Run())
	}
}

// window puts a player's window at the left or the right of the screen.
func (d display) window(name string, x int) string {
	d.t.Helper()
	id := d.do("search", "--sync", "--onlyvisible", "--name", "plaza: "+name)
	d.do("windowmove", id, fmt.Sprint(x), "0")
	return id
}

// repeatUntil repeats an action, which takes effect only once a window shows what the bot has seen already.
// It leaves each try a long time, since a second click may mean something else after a first has counted.
func (b bot) repeatUntil(what string, so func(botState) bool, act func()) {
	b.t.Helper()
	var actedAt time.Time
	b.until(what, func(s botState) bool {
		if so(s) {
			return true
		}
		if time.Since(actedAt) > patience/4 {
			act()
			actedAt = time.Now()
		}
		return false
	})
}

func hasLeft(name string, x, y float64) func(botState) bool {
	return func(s botState) bool {
		px, py := s.find(name)
		return math.Hypot(px-x, py-y) > 0.5
	}
}

// A bot stands by to say what the room sees of the two windows.
func TestTwoWindowsWalkAndShareADoor(t *testing.T) {
	d := startDisplay(t)
	first := start(t, command(t, d.env, "plaza", "--name", "ada", "--bots", "0"))
	invitation := strings.Fields(first.await(`plaza (--signaler .*)`)[1])
	second := start(t, command(t, d.env, "plaza", append(invitation, "--name", "bo")...))
	second.await(`--signaler`)
	witness := startBot(t, invitation[1], "witness", "--room", "plaza", "--map", plazaMap)
	ada, bo := d.window("ada", 0), d.window("bo", 960)

	// Both start at (23, 17), in the middle of their windows, at 32 pixels a metre.
	d.do("mousemove", "--window", ada, "448", "366", "click", "1")
	witness.until("ada to walk to the click", standing("ada", 22, 20))
	d.do("windowfocus", "--sync", ada, "keydown", "s")
	witness.until("the door to stop her", standing("ada", 22, 22.85))
	d.do("keyup", "s", "key", "e")
	witness.until("her to open it", func(s botState) bool { return s.has("lounge-door", "open", "true") })

	// The other window can only walk through a door that it sees open.
	witness.repeatUntil("bo to set off", hasLeft("bo", 23, 17), func() {
		d.do("windowfocus", "--sync", bo, "mousemove", "--window", bo, "448", "526", "click", "1")
	})
	witness.until("bo to walk through", standing("bo", 22, 25))
	// Escape opens the menu, in the middle of the window. A click counts once a frame has shown it.
	d.do("key", "Escape")
	witness.until("bo to quit", func(s botState) bool {
		d.do("mousemove", fmt.Sprint(960+280+330), fmt.Sprint(55+297), "click", "1")
		return len(s.Players) == 1
	})
	if said := strings.Join(witness.seen, "\n"); !regexp.MustCompile(`"event":"left","name":"bo".*"reason":"quit"`).MatchString(said) {
		t.Errorf("bo didn't say goodbye:\n%s", said)
	}
}
