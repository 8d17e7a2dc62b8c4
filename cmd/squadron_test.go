package cmd_test

import (
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// startReferee returns it, and the flags by which a player joins.
func startReferee(t *testing.T, args ...string) (*process, []string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can be without a display")
	}
	t.Parallel()
	p := start(t, command(t, nil, "squadron", append([]string{"--referee", "--map", "melee"}, args...)...))
	return p, strings.Fields(p.await(`squadron (--signaler .*) --name rival`)[1])
}

func startPilot(t *testing.T, config string, flags []string, name string) *process {
	t.Helper()
	return start(t, command(t, []string{"XDG_CONFIG_HOME=" + config}, "squadron", slices.Concat(flags, []string{"--name", name})...))
}

func TestTwoPlayersFightUnderARefereeAndSeeTheSameEnd(t *testing.T) {
	referee, flags := startReferee(t)
	pilots := []*process{startPilot(t, t.TempDir(), flags, "ada"), startPilot(t, t.TempDir(), flags, "bo")}
	ending := func(p *process, lines int) string {
		text := p.await(`^(\w+ wins with the last flagship|It is a draw).*`)[0]
		for range lines {
			text += "\n" + p.await(`.+`)[0]
		}
		return text
	}
	judged, seen := ending(referee, 2), ending(pilots[0], 4)
	if other := ending(pilots[1], 4); seen != other || !strings.HasPrefix(seen, judged) ||
		!regexp.MustCompile(`(?s)(ada: destroyed by bo|bo: destroyed by ada);.*hull of 0`).MatchString(seen) || !strings.Contains(seen, "damage 10, kills 1") {
		t.Errorf("the referee says\n%s\nada\n%s\nand bo\n%s", judged, seen, other)
	}
	for _, p := range pilots {
		must(t, p.cmd.Wait())
	}
}

func TestAPlayerComesBackAfterARestartAndIsToldWhenTheRefereeIsLost(t *testing.T) {
	referee, flags := startReferee(t)
	config := t.TempDir()
	ada := startPilot(t, config, flags, "ada")
	ada.await(`^ada \(red\): flying`)
	ada.kill()
	ada = startPilot(t, config, flags, "ada")
	if team := ada.await(`^ada \((\w+)\): flying`)[1]; team != "red" {
		t.Errorf("she came back as %s", team)
	}
	if _, stderr, status := finish(t, command(t, []string{"XDG_CONFIG_HOME=" + config}, "squadron", slices.Concat(flags, []string{"--map", "crossroads"})...), ""); status != 1 || !strings.Contains(stderr, "the same --map") {
		t.Errorf("with another map, status %d: %s", status, stderr)
	}
	if _, stderr, status := run(t, "", "squadron", slices.Concat(flags, []string{"--referee"})...); status != 1 || !strings.Contains(stderr, "needs the dedicated role") {
		t.Errorf("a referee with no token, status %d: %s", status, stderr)
	}
	referee.kill()
	ada.await(`^The referee is lost`)
}
