package cmd_test

import (
	"strings"
	"testing"
)

func TestPlazasRefereeHostsForOthers(t *testing.T) {
	t.Parallel()
	referee := start(t, command(t, nil, "plaza", "--referee", "--listen", "127.0.0.1:0", "--room", "r", "--map", threeZones))
	url := referee.await(`ws://127\.0\.0\.1:\d+`)[0]
	ada := startBot(t, url, "ada")
	ada.until("the referee to host", func(s botState) bool { return s.Host == "referee" })

	_, stderr, status := run(t, "", "plaza", "--referee", "--signaler", url)
	if status != 1 || !strings.Contains(stderr, "needs the dedicated role") {
		t.Errorf("a referee with no token, status %d: %s", status, stderr)
	}
}
