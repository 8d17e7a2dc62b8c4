package cmd_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// mapWithCrate returns three-zones.tmx with a portable counter in the hall, at (10, 20).
func mapWithCrate(t *testing.T) string {
	t.Helper()
	const crate = `<object id="10" name="crate" type="counter" x="152" y="312" width="16" height="16">
		<properties><property name="portable" type="bool" value="true"/></properties></object>`
	text, err := os.ReadFile(threeZones)
	must(t, err)
	path := filepath.Join(t.TempDir(), "crate.tmx")
	must(t, os.WriteFile(path, []byte(strings.Replace(string(text), `<object id="9"`, crate+`<object id="9"`, 1)), 0o600))
	return path
}

func lying(id, zone string, x, y float64, holder string) func(botState) bool {
	return func(s botState) bool {
		p, isThere := s.Portables[id]
		return isThere && p.Zone == zone && p.Holder == holder && math.Hypot(p.X-x, p.Y-y) < 0.15
	}
}

func TestBotsRaceForACrateCarryItNextDoorAndFindItWhereItFell(t *testing.T) {
	t.Parallel()
	signaler, url := startSignaler(t, nil)
	withCrate, dir := []string{"--map", mapWithCrate(t)}, t.TempDir()
	join := func(name, at string, more ...string) bot {
		return startBot(t, url, name, append(append(more, "--at", at), withCrate...)...)
	}
	owner := join("owner", "5,20", "--saves", dir)
	racers := map[string]bot{"ada": join("ada", "36,20"), "bo": join("bo", "36,20")}
	owner.does("crate Add 7")
	for _, b := range racers {
		b.tell("grab crate")
	}
	var winners []string
	for name, b := range racers {
		if b.await(`^{"event":"result","entity":"crate","input":"Grab","status":"(\w+)".*`)[1] == "applied" {
			winners = append(winners, name)
		}
	}
	if len(winners) != 1 {
		t.Fatalf("the grabs of %v were applied", winners)
	}
	holder := racers[winners[0]]
	holder.tell("goto 44 20")
	holder.until("the crate to be in the yard", lying("crate", "yard", 44, 20, winners[0]))
	isGone := func(s botState) bool { return len(s.Portables) == 0 && s.Entities["crate"] == nil }
	owner.until("it to be gone from the hall", isGone)
	if s := join("late", "5,20").state(); !isGone(s) {
		t.Errorf("a late joiner in the hall has %+v", s.Portables)
	}
	witness := join("witness", "70,20")
	witness.until("it to have its value", func(s botState) bool {
		return lying("crate", "yard", 44, 20, winners[0])(s) && s.has("crate", "value", "7")
	})

	holder.kill()
	killedAt := time.Now()
	witness.until("it to be free", lying("crate", "yard", 44, 20, ""))
	t.Logf("it was free after %v", time.Since(killedAt))
	witness.tell("grab crate")
	witness.until("it to be held again", lying("crate", "yard", 70, 20, "witness"))
	witness.tell("warp 220 20")
	witness.tell("drop crate")
	owner.tell("warp 221 20")
	owner.until("it to be saved in the cellar", func(s botState) bool { return lying("crate", "cellar", 220, 20, "")(s) && s.Unsaved == 0 })
	owner.kill()
	signaler.kill()

	_, url = startSignaler(t, nil)
	back := join("owner", "5,20", "--saves", dir, "--watch-all")
	back.until("it to be loaded", func(s botState) bool {
		return lying("crate", "cellar", 220, 20, "")(s) && s.has("crate", "value", "7")
	})
}
