//go:build integration

package cmd_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/game/headless"
	"github.com/zonemesh/zonemesh/mesh"
	meshbot "github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/motion"
)

// A room of 16 who walk about and send three inputs a second between them, and
// whose first host has a thin line.
const (
	thinPlayers = 16
	thinBits    = 256_000
	thinBeat    = time.Second / 3
	thinBeats   = 120
)

// strain is what became of that room.
type strain struct {
	// offered is what the first host tried to send, as a multiple of its line.
	offered float64
	// split says that the members disagreed on who hosts.
	split bool
}

// isCollapse reports whether retransmissions have run away. How far they do on
// real links, and whether the room splits in so short a run, varies with the machine's load.
func (s strain) isCollapse() bool { return s.offered > 1.5 }

// thinRoom is one way of running it.
type thinRoom struct {
	walk  func(player int, to motion.Vec)
	input func(player int)
	wait  func()
	host  func(player int) string
	// sent returns the bytes that the first host has offered so far.
	sent func() uint64
}

func (r thinRoom) play() (s strain) {
	random := rand.New(rand.NewPCG(1, 1))
	before := r.sent()
	for beat := range thinBeats {
		for player := range thinPlayers {
			if random.IntN(3) == 0 {
				r.walk(player, motion.Vec{X: 2 + 18*random.Float64(), Y: 2 + 36*random.Float64()})
			}
		}
		r.input(beat % thinPlayers)
		r.wait()
		s.split = s.split || r.host(0) != r.host(1)
	}
	s.offered = float64(r.sent()-before) * 8 / (thinBeats * thinBeat).Seconds() / thinBits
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
	return thinRoom{
		walk: func(i int, to motion.Vec) { bodies[i].GoTo(to) },
		input: func(i int) {
			_, err := peers[i].Input("rings", "Add", []byte("-1"))
			must(t, err)
		},
		wait: func() { sim.Run(thinBeat) },
		host: func(i int) string { return peers[i].Host("hall").Name },
		sent: func() uint64 { return peers[0].Stats().Sent.Wire },
	}
}

func realThinRoom(t *testing.T) thinRoom {
	n := newInternet(t)
	n.signaler()
	thin, others := n.public(), n.public()
	bots := []bot{thin.bot("p0")}
	for i := 1; i < thinPlayers; i++ {
		bots = append(bots, others.bot(fmt.Sprint("p", i)))
	}
	for _, b := range bots {
		b.until("a whole room", func(s botState) bool { return s.Host == "p0" && len(s.Players) == thinPlayers-1 })
	}
	thin.sh(fmt.Sprintf("tc qdisc add dev wan root tbf rate %dbit burst 3000 limit %d", thinBits, thinBits/8),
		`nft 'add table ip tally; add chain ip tally out { type filter hook output priority 0; }; add rule ip tally out meta l4proto udp counter'`)
	beats := time.NewTicker(thinBeat)
	t.Cleanup(beats.Stop)
	return thinRoom{
		walk:  func(i int, to motion.Vec) { bots[i].tell(fmt.Sprintf("goto %g %g", to.X, to.Y)) },
		input: func(i int) { bots[i].tell("input rings Add -1") },
		wait:  func() { <-beats.C },
		host:  func(i int) string { return bots[i].state().Host },
		sent: func() uint64 {
			out, err := thin.inside(exec.CommandContext(t.Context(), "nft", "list", "table", "ip", "tally")).Output()
			must(t, err)
			bytes, err := strconv.ParseUint(string(regexp.MustCompile(`bytes (\d+)`).FindSubmatch(out)[1]), 10, 64)
			must(t, err)
			return bytes
		},
	}
}

// This keeps the simulator honest. Whatever a thin line does to a room on real
// links, it must do in the simulator too.
func TestAThinLineStrainsASimulatedRoomAsItDoesARealOne(t *testing.T) {
	simulated, measured := simulatedThinRoom(t).play(), realThinRoom(t).play()
	t.Logf("simulated: %+v; behind tc tbf: %+v", simulated, measured)
	if simulated.isCollapse() != measured.isCollapse() {
		t.Errorf("the simulator shows %+v, and real links %+v", simulated, measured)
	}
}
