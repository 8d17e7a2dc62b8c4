//go:build integration

package cmd_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/game/headless"
	"github.com/zonemesh/zonemesh/mesh"
	meshbot "github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/motion"
)

// A room of 16 who walk about and send an input on every beat, and whose first host has a thin line.
const (
	thinPlayers = 16
	thinBits    = 256_000
	thinBeat    = time.Second / 10
	thinBeats   = 400
)

// strain is what became of that room.
type strain struct {
	// offered is what the first host tried to send, as a multiple of its line.
	offered float64
	// split is how long the members disagreed on who hosts.
	split time.Duration
	// handedOver says that another hosts in the end.
	handedOver bool
}

// isCollapse reports whether retransmissions have run away.
func (s strain) isCollapse() bool { return s.offered > 1.1 }

// thinRoom is one way of running it.
type thinRoom struct {
	walk  func(player int, to motion.Vec)
	input func(player int)
	// wait returns at the next beat, with the time since the first.
	wait func() time.Duration
	// hosts returns who each player takes for the host.
	hosts func() []string
	// sent returns the bytes that the first host has offered so far.
	sent func() uint64
}

// play has so many of the players send an input on each beat, in turn.
func (r thinRoom) play(senders int) (s strain) {
	random := rand.New(rand.NewPCG(1, 1))
	before := r.sent()
	var elapsed time.Duration
	for beat := range thinBeats {
		for player := range thinPlayers {
			if random.IntN(10) == 0 {
				r.walk(player, motion.Vec{X: 2 + 18*random.Float64(), Y: 2 + 36*random.Float64()})
			}
		}
		for i := range senders {
			r.input((beat + i) % thinPlayers)
		}
		now := r.wait()
		if isSplit := len(slices.Compact(r.hosts())) > 1; isSplit {
			s.split += now - elapsed
		}
		elapsed = now
	}
	s.offered = float64(r.sent()-before) * 8 / elapsed.Seconds() / thinBits
	s.handedOver = r.hosts()[0] != "p0"
	return s
}

func simulatedThinRoom(t *testing.T) thinRoom {
	w, err := headless.LoadWorld(threeZones)
	must(t, err)
	sim := meshtest.New(meshtest.Options{Seed: 1, Network: netem.LAN()})
	var peers []*meshtest.Peer
	var bodies []*meshbot.Bot
	for i := range thinPlayers {
		body := meshbot.New(w.Spawn(0))
		p, err := sim.Join(mesh.Config{Name: fmt.Sprint("p", i), World: w}, func(s *mesh.Session) { body.Step(s) })
		must(t, err)
		must(t, sim.Settle(time.Minute))
		peers, bodies = append(peers, p), append(bodies, body)
	}
	must(t, peers[0].SetNetwork(netem.Conditions{Uplink: thinBits, Buffer: time.Second}))
	t.Cleanup(func() { must(t, sim.Err()) })
	began := sim.Elapsed()
	return thinRoom{
		walk: func(i int, to motion.Vec) { bodies[i].GoTo(to) },
		input: func(i int) {
			_, err := peers[i].Input("rings", "Add", []byte("-1"))
			must(t, err)
		},
		wait: func() time.Duration {
			sim.Run(thinBeat)
			return sim.Elapsed() - began
		},
		hosts: func() (names []string) {
			for _, p := range peers {
				names = append(names, p.Host("hall").Name)
			}
			return names
		},
		sent: func() uint64 { return peers[0].Stats().Sent.Wire },
	}
}

func realThinRoom(t *testing.T) (room thinRoom, thin machine, bots []bot) {
	n := newInternet(t)
	n.signaler()
	thin, others := n.public(), n.public()
	bots = []bot{thin.bot("p0")}
	for i := 1; i < thinPlayers; i++ {
		bots = append(bots, others.bot(fmt.Sprint("p", i)))
	}
	for _, b := range bots {
		b.until("a whole room", func(s botState) bool { return s.Host == "p0" && len(s.Players) == thinPlayers-1 })
	}
	thin.sh(fmt.Sprintf("tc qdisc add dev wan root tbf rate %dbit burst 3000 limit %d", thinBits, thinBits/8))
	thin.countUDP()
	began, beats := time.Now(), time.NewTicker(thinBeat)
	t.Cleanup(beats.Stop)
	return thinRoom{
		walk:  func(i int, to motion.Vec) { bots[i].tell(fmt.Sprintf("goto %g %g", to.X, to.Y)) },
		input: func(i int) { bots[i].tell("input rings Add -1") },
		wait:  func() time.Duration { return (<-beats.C).Sub(began) },
		hosts: func() []string { return hostsOf(bots) },
		sent:  thin.sentUDP,
	}, thin, bots
}

// hostsOf asks all before it waits for any, since each answers in its next frame.
func hostsOf(bots []bot) (names []string) {
	for _, b := range bots {
		b.tell("state")
	}
	for _, b := range bots {
		names = append(names, b.await(`^{"event":"state".*?"host":"(\w*)"`)[1])
	}
	return names
}

// droppedShare returns that of the packets which have come to the machine's tbf.
func (m machine) droppedShare() float64 {
	counts := m.numbers(`(\d+) pkt \(dropped (\d+)`, "tc", "-s", "qdisc", "show", "dev", "wan")
	passed, dropped := counts[0], counts[1]
	return float64(dropped) / float64(passed+dropped)
}

func (b bot) countApplied() int {
	return strings.Count(strings.Join(b.seen, "\n"), `"status":"applied"`)
}

// logSetbacks shows what tells a lost input from one that was never applied.
func logSetbacks(t *testing.T, bots []bot) {
	setback := regexp.MustCompile(`"status":"(unknown|refused)"|"event":"(rolled-back|host|standing|left)"`)
	for i, b := range bots {
		for _, line := range b.seen {
			if setback.MatchString(line) {
				t.Logf("p%d: %s", i, line)
			}
		}
	}
}

// The simulator runs the same room, which keeps it honest.
func TestAHostBehindAThinLineLosesNoInputAndDoesNotFloodIt(t *testing.T) {
	for name, senders := range map[string]int{"ten inputs a second": 1, "ten from each player": thinPlayers} {
		t.Run(name, func(t *testing.T) {
			simulated := simulatedThinRoom(t).play(senders)
			room, thin, bots := realThinRoom(t)
			defer logSetbacks(t, bots)
			measured := room.play(senders)
			dropped := thin.droppedShare()
			t.Logf("simulated: %+v; behind tc tbf: %+v, with %.1f%% dropped", simulated, measured, 100*dropped)
			if simulated.isCollapse() || measured.isCollapse() || simulated.split > 2*time.Second || dropped >= 0.15 {
				t.Error("the host doesn't keep to its line")
			}

			inputs := senders * thinBeats
			for _, b := range bots {
				b.until("every input, once", func(s botState) bool { return s.has("rings", "value", strconv.Itoa(-inputs)) })
				b.until("every result", func(botState) bool { return b.countApplied() == inputs/thinPlayers })
			}
		})
	}
}
