//go:build integration

package cmd_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var packLine = regexp.MustCompile(`^(?:the pack has|on floor .* with) \[(.*)\]`)

// packsOf returns what a delver has said that it carries, each time.
func packsOf(runs ...*process) (packs [][]string) {
	for _, p := range runs {
		for _, line := range p.seen {
			if found := packLine.FindStringSubmatch(line); found != nil {
				packs = append(packs, strings.Fields(found[1]))
			}
		}
	}
	return packs
}

func TestFourDelveWhileOneCrashesOnTheStairsAndAFifthComesLate(t *testing.T) {
	t.Parallel()
	keys := t.TempDir()
	delve := func(name string, args ...string) *process {
		return start(t, command(t, nil, "delve", append(args, "--name", name, "--identity", filepath.Join(keys, name), "--bot", "4")...))
	}
	ada := delve("ada", "--seed", "7")
	invitation := strings.Fields(ada.await(`To join: delve (.*)`)[1])
	bo, cy, di := delve("bo", invitation...), delve("cy", invitation...), delve("di", invitation...)

	cy.await(`on the stairs`)
	cy.kill()
	ada.await(`on floor 2`)
	cyAgain := delve("cy", invitation...)
	ada.await(`on floor 3`)
	ed := delve("ed", invitation...)

	for name, runs := range map[string][]*process{"ada": {ada}, "bo": {bo}, "cy": {cy, cyAgain}, "di": {di}, "ed": {ed}} {
		last := runs[len(runs)-1]
		last.await(`on floor 4 of room ` + invitation[3])
		last.await(`the pack has`)
		packs := packsOf(runs...)
		for i, pack := range packs[1:] {
			if before := packs[i]; len(pack) < len(before) || !slices.Equal(pack[:len(before)], before) {
				t.Errorf("%s had %s, and then %s", name, before, pack)
			}
		}
		took := regexp.MustCompile(`the stairs took (.*)`).FindAllString(strings.Join(last.seen, "\n"), -1)
		t.Logf("%s ends with %s; %s", name, packs[len(packs)-1], strings.Join(took, ", "))
	}
}
