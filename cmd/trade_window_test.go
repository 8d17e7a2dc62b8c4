//go:build integration

package cmd_test

import (
	"strings"
	"testing"
)

// Places on the sheet of a pack, from the middle of a window.
var (
	besideTheChest         = [2]int{-58, 0}
	takeApple, takeGem     = [2]int{145, -63}, [2]int{145, -23}
	offerApple, offerGem   = [2]int{-125, -63}, [2]int{-125, -23}
	acceptTrade            = [2]int{0, 82}
	twoApples, oneGem      = `{"apple":2}`, `{"gem":1}`
	appleAndGem, justApple = `{"apple":1,"gem":1}`, `{"apple":1}`
)

// packs returns a test of whether, for each text, some pack has an attribute that holds it.
func packs(attribute string, texts ...string) func(botState) bool {
	return func(s botState) bool {
		for _, text := range texts {
			isFound := false
			for id, attributes := range s.Entities {
				isFound = isFound || strings.HasPrefix(id, "~player-") && strings.Contains(string(attributes[attribute]), text)
			}
			if !isFound {
				return false
			}
		}
		return true
	}
}

func TestTwoWindowsLootAChestAndTrade(t *testing.T) {
	d := startDisplay(t)
	env := append([]string{"XDG_CONFIG_HOME=" + t.TempDir()}, d.env...)
	first := start(t, command(t, env, "plaza", "--name", "ada", "--bots", "0", "--saves", t.TempDir()))
	invitation := strings.Fields(first.await(`plaza (--signaler .*)`)[1])
	start(t, command(t, env, "plaza", append(invitation, "--name", "bo")...)).await(`--signaler`)
	witness := startBot(t, invitation[1], "witness", "--room", "plaza", "--map", plazaMap, "--spectator", "--watch-all")
	ada, bo := d.window("ada", 0), d.window("bo", 960)
	press := func(window, key string) { d.do("windowfocus", "--sync", window, "key", "--delay", "200", key) }
	clickUntil := func(window string, at [2]int, what string, so func(botState) bool) {
		t.Helper()
		witness.repeatUntil(what, so, func() { d.click(window, at) })
	}

	d.click(ada, besideTheChest)
	d.click(bo, [2]int{besideTheChest[0] - 32, 32})
	witness.until("ada to reach the chest", standing("ada", 21.19, 17))
	witness.until("bo to reach it", standing("bo", 20.19, 18))
	press(ada, "e")
	press(bo, "e")
	clickUntil(ada, takeApple, "an apple to be in her pack", packs("goods", justApple))
	clickUntil(ada, takeApple, "another", packs("goods", twoApples))
	clickUntil(bo, takeGem, "a gem to be in his", packs("goods", twoApples, oneGem))
	d.shoot("chest")
	press(ada, "Escape")
	press(bo, "Escape")

	press(ada, "t")
	witness.until("ada to ask", packs("offer", "~player-"))
	d.shoot("asked")
	press(bo, "t")
	clickUntil(ada, offerApple, "her offer", packs("offer", justApple))
	clickUntil(bo, offerGem, "both offers", packs("offer", justApple, oneGem))
	clickUntil(ada, acceptTrade, "ada to accept, and nothing to move", func(s botState) bool {
		return packs("offer", `"HasAccepted":true,"Takes":`+oneGem)(s) && packs("goods", twoApples, oneGem)(s)
	})
	d.shoot("trade")
	clickUntil(bo, acceptTrade, "the goods to change hands", packs("goods", appleAndGem, justApple))
	d.shoot("traded")
}
