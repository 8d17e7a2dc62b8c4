//go:build integration

package cmd_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	stunFlag    = "--stun=stun:" + secondIP + ":3478"
	turnFlag    = "--turn=turn:" + serverIP + ":3478"
	turnTCPFlag = turnFlag + "?transport=tcp"
	turnTLSFlag = "--turn=turns:" + serverIP + ":5349"
)

// by is true of a bot that sees a player over a path.
func by(name, path string) func(botState) bool {
	return func(s botState) bool {
		for _, p := range s.Players {
			if p.Name == name && p.Path == path {
				return true
			}
		}
		return false
	}
}

// play checks that ada and bo are linked by a path, and that a door works over it.
func play(ada, bo bot, path string) {
	ada.t.Helper()
	ada.until("bo by the path "+path, by("bo", path))
	bo.until("ada by the path "+path, by("ada", path))
	bo.does("gate Open")
	ada.until("the gate", func(s botState) bool { return s.has("gate", "open", "true") })
}

func (m machine) expectDoctor(status int, phrases ...string) {
	m.t.Helper()
	out, _, got := finish(m.t, m.command("zonemesh", "doctor", "--signaler", signalerURL), "")
	m.t.Log("\n" + out)
	for _, phrase := range phrases {
		if got != status || !strings.Contains(out, phrase) {
			m.t.Errorf("the doctor ended with %d; want %d, and %q said", got, status, phrase)
		}
	}
}

func TestTwoHomesConnectAndTheDoctorSaysHow(t *testing.T) {
	for name, c := range map[string]struct {
		router
		turn, path string
		doctor     []string
	}{
		"directly":         {homeRouter, turnFlag, "direct", []string{"cone NAT", "directly where possible"}},
		"through TURN":     {strictRouter, turnFlag, "turn", []string{"symmetric NAT", "mostly through TURN"}},
		"by TURN over TCP": {officeRouter, turnTCPFlag, "turn", []string{"blocks UDP", "transport=tcp relays", "mostly through TURN"}},
		"by TURN over TLS": {officeRouter, turnTLSFlag, "turn", []string{"blocks UDP", "5349 relays", "mostly through TURN"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newInternet(t)
			n.coturn(turnSecret)
			n.signaler(slices.Compact([]string{stunFlag, turnFlag, c.turn})...)
			home := n.behind(c.router)
			play(home.bot("ada"), n.behind(c.router).bot("bo"), c.path)
			home.expectDoctor(0, c.doctor...)
		})
	}
}

func TestCoturnRefusesALoginFromAnotherSecret(t *testing.T) {
	t.Parallel()
	n := newInternet(t)
	n.coturn("another secret")
	n.signaler(stunFlag, turnFlag)
	home := n.behind(homeRouter)
	ada := home.bot("ada")
	play(ada, n.behind(homeRouter).bot("bo"), "direct")
	ada.until("word of the refusal", func(botState) bool {
		return strings.Contains(strings.Join(ada.seen, "\n"), `"event":"turn-refused","reason":"the TURN server refused the login`)
	})
	home.expectDoctor(1, "refused the login", "static-auth-secret")
}

func TestTheDoctorFindsWhatIsWrongWithCoturnOnACloudMachine(t *testing.T) {
	for name, c := range map[string]struct {
		externalIP string
		status     int
		says       string
	}{
		"as documented":       {"PUBLIC/PRIVATE", 0, "a packet got through"},
		"without external-ip": {"", 1, "private address"},
		"with a wrong one":    {"198.51.100.250", 1, "no packet passed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newInternet(t)
			n.certify()
			server, public, private := n.cloudMachine()
			args := []string{"--listening-ip", private}
			if c.externalIP != "" {
				args = append(args, "--external-ip", strings.NewReplacer("PUBLIC", public, "PRIVATE", private).Replace(c.externalIP))
			}
			n.startCoturn(server, turnSecret, args...)
			server.await("ss -Hlnu | grep -q :3478")
			n.signaler("--turn=turn:" + public + ":3478")
			n.behind(strictRouter).expectDoctor(c.status, c.says)
		})
	}
}

func TestAMachineWithManyAddressesUsesFewSocketsAndTheRightOne(t *testing.T) {
	t.Parallel()
	n := newInternet(t)
	n.signaler()
	crowded := newMachine(t, n.env)
	for i := range 30 {
		crowded.sh(fmt.Sprintf("ip address add 172.17.%d.1/32 dev lo", i))
	}
	crowded.sh(fmt.Sprintf("ip address add 198.51.100.%d/24 dev wan", n.plug(crowded)))
	play(crowded.bot("ada"), n.public().bot("bo"), "direct")
	crowded.sh(`test "$(ss -Hanu | wc -l)" -le 4`)
}

func TestAMachineWithOnlyIPv6LoopbackPlaysLocally(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.sh("ip address delete 127.0.0.1/8 dev lo")
	url := start(t, m.command("signaler")).await(`ws://\[::1\]:\d+`)[0]
	play(m.bot("ada", "--signaler", url), m.bot("bo", "--signaler", url), "direct")
	if out, errs, status := finish(t, m.command("plaza"), ""); status != 0 {
		t.Errorf("the tour ended with %d:\n%s%s", status, out, errs)
	}
}

func TestWithoutTURNTwoStrictHomesPlayThroughAThirdPeer(t *testing.T) {
	t.Parallel()
	n := newInternet(t)
	n.coturn(turnSecret)
	n.signaler(stunFlag)
	ada := n.behind(strictRouter).bot("ada")
	// Its firewall leaves only the range of ports open.
	server := n.public()
	server.sh(`nft 'table ip wall { chain input { type filter hook input priority 0; udp dport != 50000-50019 drop; }; }'`)
	cy := server.bot("cy", "--ports", "50000-50019")
	bo := n.behind(strictRouter).bot("bo")
	play(ada, bo, "peer")
	for _, b := range []bot{ada, bo, cy} {
		b.until("one host", func(s botState) bool { return s.Host == "ada" && len(s.Players) == 2 })
	}
}

func TestPeersConnectOverIPv6Alone(t *testing.T) {
	t.Parallel()
	n := newInternet(t)
	n.signaler()
	var bots []bot
	for _, name := range []string{"ada", "bo"} {
		m := newMachine(t, nil)
		m.sh(fmt.Sprintf("ip address add 2001:db8::%d/64 dev wan nodad", n.plug(m)))
		bots = append(bots, m.bot(name, "--signaler", "ws://[2001:db8::1]:8080"))
	}
	play(bots[0], bots[1], "direct")
}

func TestAPlayerWhoseAddressChangesIsBackAsTheSamePeer(t *testing.T) {
	t.Parallel()
	n := newInternet(t)
	n.coturn(turnSecret)
	n.signaler(stunFlag, turnFlag)
	homes := []machine{n.behind(homeRouter), n.behind(homeRouter)}
	bots := []bot{homes[0].bot("ada"), homes[1].bot("bo")}
	play(bots[0], bots[1], "direct")
	// One of them is the side that offers, and one isn't.
	for i, mover := range bots {
		peer, began := mover.state().Peer, time.Now()
		n.move(homes[i], homeRouter)
		mover.tell("warp 7 9")
		bots[1-i].until("the mover", func(s botState) bool {
			return len(s.Players) == 1 && s.Players[0].Peer == peer && s.Players[0].X == 7 && s.Players[0].Y == 9
		})
		t.Logf("back after %v", time.Since(began).Round(time.Millisecond))
		mover.does("gate Toggle")
	}
}
