package live_test

import (
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pion/transport/v5/vnet"
	"github.com/pion/turn/v5"

	"github.com/zonemesh/zonemesh/internal/bubble"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/signal"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	serverIP   = "192.0.2.200"
	turnSecret = "shared with the signaler"
)

var (
	fullCone   = &vnet.NATType{MappingBehavior: vnet.EndpointIndependent, FilteringBehavior: vnet.EndpointIndependent}
	restricted = &vnet.NATType{MappingBehavior: vnet.EndpointIndependent, FilteringBehavior: vnet.EndpointAddrPortDependent}
	symmetric  = &vnet.NATType{MappingBehavior: vnet.EndpointAddrPortDependent, FilteringBehavior: vnet.EndpointAddrPortDependent}

	withSTUN = signal.Config{STUN: []string{"stun:" + serverIP + ":3478"}}
	withTURN = signal.Config{STUN: withSTUN.STUN, TURN: []string{"turn:" + serverIP + ":3478"}, TURNSecret: turnSecret}
)

// inLab runs a test in a lab that has a STUN and TURN server, whether or not the
// signaler names it.
func inLab(t *testing.T, cfg signal.Config, test func(*testing.T, *lab)) {
	t.Helper()
	bubble.Test(t, func(t *testing.T) {
		l := newLab(t)
		l.startSignaler(cfg)
		host := l.host(l.router, serverIP)
		turnConfig := turn.ServerConfig{Realm: "lab", AuthHandler: turn.LongTermTURNRESTAuthHandler(turnSecret, silence.NewLogger("")), LoggerFactory: silence}
		for _, port := range []string{":3478", ":3479", ":3480"} {
			conn, err := host.ListenPacket("udp4", serverIP+port)
			must(t, err)
			relays := &turn.RelayAddressGeneratorStatic{RelayAddress: net.ParseIP(serverIP), Address: serverIP, Net: host}
			turnConfig.PacketConnConfigs = append(turnConfig.PacketConnConfigs, turn.PacketConnConfig{PacketConn: conn, RelayAddressGenerator: relays})
		}
		var err error
		l.turn, err = turn.NewServer(turnConfig)
		must(t, err)
		t.Cleanup(func() {
			l.closePlayers()
			must(t, l.turn.Close())
		})
		test(t, l)
	})
}

var nearby = mesh.Config{Network: netem.Conditions{Latency: 10 * time.Millisecond}}

func (p *player) path(to *player) stats.Path {
	for _, l := range p.Stats().Links {
		if l.Peer.ID == to.Self().ID {
			return l.Path
		}
	}
	return ""
}

// meet waits until two see each other, and checks the path that each reports.
func (l *lab) meet(a, b *player, want stats.Path) {
	l.t.Helper()
	l.until("a link", func() bool { return a.sees(b) && b.sees(a) })
	l.run(time.Second)
	if a.path(b) != want || b.path(a) != want {
		l.t.Errorf("the paths are %q and %q, want %q", a.path(b), b.path(a), want)
	}
}

func first[E mesh.Event](p *player) (E, bool) {
	for _, ev := range p.events {
		if e, ok := ev.(E); ok {
			return e, true
		}
	}
	return *new(E), false
}

func TestEveryPairingOfNATsConnectsAndDirectlyWhereItCan(t *testing.T) {
	nats := map[string]*vnet.NATType{"full-cone": fullCone, "port-restricted": restricted, "symmetric": symmetric}
	for aName, aNAT := range nats {
		for bName, bNAT := range nats {
			want := stats.Direct
			if aNAT != fullCone && bNAT != fullCone && (aNAT == symmetric || bNAT == symmetric) {
				want = stats.TURN
			}
			t.Run(aName+" to "+bName, func(t *testing.T) {
				inLab(t, withTURN, func(t *testing.T, l *lab) {
					a, b := l.joinBehind(aNAT, nearby), l.joinBehind(bNAT, nearby)
					l.meet(a, b, want)
					// Without ICE keepalives, the beats must hold the mappings and the allocation.
					l.run(time.Minute)
					if a.Stats().Opened != 1 || a.Stats().Links[0].Silence > time.Second {
						t.Errorf("a minute later: %+v", a.Stats())
					}
				})
			})
		}
	}
}

func TestALinkThroughTURNOutlivesItsFirstAllocation(t *testing.T) {
	inLab(t, withTURN, func(t *testing.T, l *lab) {
		a, b := l.joinBehind(symmetric, nearby), l.joinBehind(symmetric, nearby)
		l.meet(a, b, stats.TURN)
		time.Sleep(25 * time.Minute)
		if s := a.Stats(); s.Opened != 1 || s.Restarts > 0 || len(s.Links) != 1 {
			t.Errorf("25 minutes later: %+v", s)
		}
	})
}

func TestPeersWhoDialOrRestartAtTheSameInstantHaveOneLink(t *testing.T) {
	inLab(t, withSTUN, func(t *testing.T, l *lab) {
		a, b := l.joinBehind(restricted, nearby), l.joinBehind(restricted, nearby)
		l.meet(a, b, stats.Direct)
		// Both lose the path at once, and it isn't back until both have given it up.
		l.dropping(func(from, to string, _ int) bool { return from != serverIP && to != serverIP })
		l.until("restarts", func() bool { return a.Stats().Restarts > 0 && b.Stats().Restarts > 0 })
		l.dropping(nil)
		l.run(15 * time.Second)
		for _, p := range l.players {
			if s := p.Stats(); s.Opened != 1 || s.Restarts != 1 || len(s.Links) != 1 || s.Links[0].Silence > time.Second {
				t.Errorf("%+v", s)
			}
		}
	})
}

func TestALinkThatNeverOpensNamesItsStageAndIsRetried(t *testing.T) {
	const stun = 150 // bytes: larger packets are the handshake's
	for stage, c := range map[string]struct {
		largest int
		want    error
	}{"ice": {0, mesh.ErrNoPath}, "handshake": {stun, mesh.ErrHandshake}} {
		inLab(t, signal.Config{}, func(t *testing.T, l *lab) {
			l.dropping(func(_, _ string, size int) bool { return size > c.largest })
			a, b := l.join(nearby), l.join(nearby)
			l.run(10 * time.Second)
			for _, p := range l.players {
				if failed, _ := first[mesh.LinkFailed](p); failed.Stage != stage || !errors.Is(failed.Err, c.want) {
					t.Errorf("stuck at %s, the first failure is %+v", stage, failed)
				}
			}
			l.dropping(nil)
			l.meet(a, b, stats.Direct)
		})
	}
}

func TestARefusedTURNLoginIsToldAndDirectPathsAreStillTried(t *testing.T) {
	cfg := withTURN
	cfg.TURNSecret = "another"
	inLab(t, cfg, func(t *testing.T, l *lab) {
		a, b := l.joinBehind(restricted, nearby), l.joinBehind(restricted, nearby)
		l.meet(a, b, stats.Direct)
		if told, _ := first[mesh.TURNRefused](a); !errors.Is(told.Err, mesh.ErrTURNLogin) || !strings.Contains(told.Err.Error(), "refused the login") {
			t.Errorf("the player was told: %v", told.Err)
		}
		c := l.joinBehind(symmetric, nearby)
		l.run(10 * time.Second)
		if failed, _ := first[mesh.LinkFailed](c); !errors.Is(failed.Err, mesh.ErrNoPath) || !errors.Is(failed.Err, mesh.ErrTURNLogin) {
			t.Errorf("the one who needs TURN was told: %v", failed.Err)
		}
	})
}

func TestALinkTakesOneRelayAtEachEndHoweverManyURLsThereAre(t *testing.T) {
	dead := func(n int) []string { return slices.Repeat([]string{"turn:192.0.2.201:3478"}, n) }
	working := []string{"turn:" + serverIP + ":3478", "turn:" + serverIP + ":3479", "turn:" + serverIP + ":3480"}
	for _, urls := range [][]string{working, append(dead(1), working...), append(dead(7), working[0])} {
		inLab(t, signal.Config{TURN: urls, TURNSecret: turnSecret}, func(t *testing.T, l *lab) {
			// No delay is imposed, since a socket that closes drops what it is delaying.
			a, b := l.joinBehind(symmetric, mesh.Config{}), l.joinBehind(symmetric, mesh.Config{})
			l.meet(a, b, stats.TURN)
			l.run(10 * time.Second)
			if _, hasFailed := first[mesh.LinkFailed](a); hasFailed || l.turn.AllocationCount() != 2 {
				t.Errorf("with %v there are %d relays, and an attempt has failed: %t", urls, l.turn.AllocationCount(), hasFailed)
			}
		})
	}
}

func TestWhenEveryTURNServerIsDeadDirectLinksStillOpen(t *testing.T) {
	cfg := withTURN
	cfg.TURN = []string{"turn:192.0.2.201:3478", "turn:192.0.2.202:3478"}
	inLab(t, cfg, func(t *testing.T, l *lab) {
		a, b := l.joinBehind(restricted, nearby), l.joinBehind(restricted, nearby)
		l.meet(a, b, stats.Direct)
		if failed, hasFailed := first[mesh.LinkFailed](a); hasFailed {
			t.Errorf("the first attempt failed: %v", failed.Err)
		}
	})
}

func TestADeadSTUNServerSlowsNothing(t *testing.T) {
	var took []time.Duration
	for _, servers := range [][]string{withSTUN.STUN, {"stun:192.0.2.201:3478", withSTUN.STUN[0]}} {
		inLab(t, signal.Config{STUN: servers}, func(_ *testing.T, l *lab) {
			began := time.Now()
			a, b := l.joinBehind(restricted, nearby), l.joinBehind(restricted, nearby)
			l.meet(a, b, stats.Direct)
			l.closePlayers()
			took = append(took, time.Since(began))
		})
	}
	// In virtual time. One more round of checks is chance; waiting for the server takes 5 s.
	if took[1] > took[0]+500*time.Millisecond {
		t.Errorf("linking and closing took %v, and with a dead server %v", took[0], took[1])
	}
}

func TestARelayOnlyPeerSendsOnlyToTURN(t *testing.T) {
	inLab(t, withTURN, func(t *testing.T, l *lab) {
		// No packet is sent to an address that hasn't been learnt.
		l.dropping(func(from, to string, _ int) bool {
			if hidden := "192.0.2.1"; from == hidden && to != serverIP || to == hidden && from != serverIP {
				t.Errorf("a packet from %s to %s", from, to)
			}
			return false
		})
		l.meet(l.join(mesh.Config{RelayOnly: true}), l.join(nearby), stats.TURN)
	})
	inLab(t, withSTUN, func(t *testing.T, l *lab) {
		p := l.join(mesh.Config{RelayOnly: true})
		time.Sleep(time.Second)
		if !errors.Is(p.Err(), mesh.ErrNoTURN) {
			t.Errorf("without TURN: %v", p.Err())
		}
	})
}

func twoRooms(t *testing.T) *world.World {
	t.Helper()
	w, err := world.New(world.Spec{
		Zones:    []world.Zone{{Name: "hall", Area: zone.Rect(-20, -20, 40, 40)}, {Name: "yard", Area: zone.Rect(20, -20, 60, 40)}},
		Entities: []world.Entity{{ID: "gate", Class: "door"}},
	})
	must(t, err)
	return w
}

func TestTwoWhoReachOnlyAThirdLinkThroughItAndAgreeOnOneHost(t *testing.T) {
	inLab(t, withSTUN, func(t *testing.T, l *lab) {
		cfg := nearby
		cfg.World, cfg.Start = twoRooms(t), &motion.Vec{}
		a, c := l.joinBehind(symmetric, cfg), l.joinBehind(fullCone, cfg)
		l.meet(a, c, stats.Direct)
		b := l.joinBehind(symmetric, cfg)
		l.meet(a, b, stats.ViaPeer)
		_, err := b.Input("gate", "Open", nil)
		must(t, err)
		l.run(30 * time.Second)
		for _, p := range l.players {
			if p.Host("hall") != a.Host("hall") || p.Host("hall").ID.IsZero() || !p.Entity("gate").Bool("open") || p.Stats().Opened != 2 {
				t.Errorf("one has the host %v, the gate %+v and %d links", p.Host("hall"), p.Entity("gate"), p.Stats().Opened)
			}
		}
	})
}

func TestPlayAndZoneCrossingsGoOnWithoutTheSignaler(t *testing.T) {
	inLab(t, withSTUN, func(t *testing.T, l *lab) {
		w := twoRooms(t)
		at := func(x float64) *player {
			cfg := nearby
			cfg.World, cfg.Start = w, &motion.Vec{X: x}
			p := l.joinBehind(restricted, cfg)
			p.move = func(time.Duration) motion.State { return motion.State{Pos: *cfg.Start} }
			return p
		}
		walker, _, stranger := at(-10), at(15), at(70)
		l.run(5 * time.Second)
		l.handler.Close()
		if walker.Stats().Opened != 1 || stranger.Stats().Opened != 1 {
			t.Fatal("each should have had only the link to the one between them")
		}
		walker.move = stranger.move
		l.meet(walker, stranger, stats.Direct)
		if walker.Directory() == nil {
			t.Error("the signaler is up")
		}
		l.startSignaler(withSTUN)
		newcomer := at(70)
		l.meet(newcomer, walker, stats.Direct)
		l.meet(newcomer, stranger, stats.Direct)
	})
}

// A path that swallows large packets lets the beats through, and hangs the
// reliable channel.
func TestALinkWhoseReliableChannelHangsIsReplaced(t *testing.T) {
	inLab(t, signal.Config{}, func(t *testing.T, l *lab) {
		a, b := l.pair(nearby)
		l.dropping(func(_, _ string, size int) bool { return size > 1000 })
		must(t, a.Send(mesh.ToPeer(b.Self().ID), "big", make([]byte, 5000)))
		l.until("the link's end", func() bool { return !a.sees(b) })
		if left, _ := first[mesh.PlayerLeft](a); left.Reason != mesh.LinkLost {
			t.Errorf("the player left because: %s", left.Reason)
		}
		l.dropping(nil)
		l.meet(a, b, stats.Direct)
	})
}
