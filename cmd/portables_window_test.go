//go:build integration

package cmd_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

// Both windows are on a cellular network. A bot says what the room sees of them.
func TestTwoWindowsThrowDriveAndRide(t *testing.T) {
	d := startDisplay(t)
	env := append([]string{"XDG_CONFIG_HOME=" + t.TempDir()}, d.env...)
	first := start(t, command(t, env, "plaza", "--name", "ada", "--bots", "0", "--net", "cellular"))
	invitation := strings.Fields(first.await(`plaza (--signaler .*)`)[1])
	start(t, command(t, env, "plaza", append(invitation, "--name", "bo", "--net", "cellular")...)).await(`--signaler`)
	witness := startBot(t, invitation[1], "witness", "--room", "plaza", "--map", plazaMap, "--spectator", "--watch-all", "--no-host")
	ada, bo := d.window("ada", 0), d.window("bo", 960)
	press := func(window, key string) { d.do("windowfocus", "--sync", window, "key", "--delay", "200", key) }
	// walk clicks on a place. A window has its player in the middle, at 32 pixels a metre.
	walk := func(window, name string, x, y float64) {
		fromX, fromY := witness.state().find(name)
		d.click(window, [2]int{int(math.Round(32 * (x - fromX))), int(math.Round(32 * (y - fromY)))})
		witness.until(name+" to get there", standing(name, x, y))
	}
	// film takes screenshots until something is so.
	film := func(scene string, so func(botState) bool) {
		frames := 0
		witness.until(scene, func(s botState) bool {
			frames++
			d.shoot(fmt.Sprintf("%s-%02d", scene, frames))
			return so(s)
		})
	}
	witness.does("garden-gate Open")
	witness.until("both to be seen", func(s botState) bool { return standing("ada", 23, 17)(s) && standing("bo", 23, 17)(s) })

	walk(bo, "bo", 24, 19)
	walk(ada, "ada", 26.5, 15.5)
	press(ada, "e")
	witness.until("ada to hold the crate", lying("crate-2", "square", 26.5, 15.5, "ada"))
	walk(ada, "ada", 29.5, 15.5)
	press(ada, "f")
	film("throw", func(s botState) bool { return s.Portables["crate-2"].Zone == "garden" })

	walk(bo, "bo", 26, 20.2)
	walk(ada, "ada", 28.3, 20.2)
	press(ada, "e")
	witness.until("ada to take the cart", func(s botState) bool { return s.Portables["cart"].Holder == "ada" })
	d.do("keydown", "a")
	film("drive", func(s botState) bool { return s.Portables["cart"].X < 20 })
	d.do("keyup", "a")
	witness.until("bo to have come along", func(s botState) bool {
		x, y := s.find("bo")
		return math.Hypot(x-s.Portables["cart"].X, y-s.Portables["cart"].Y) < 0.7
	})
}
