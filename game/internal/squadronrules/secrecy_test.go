package squadronrules

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh/match"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// unfiltered shows everyone what the first player sees.
type unfiltered struct{ *Battle }

func (u unfiltered) View(peer.ID) iter.Seq2[uint32, Thing] {
	return u.Battle.View(u.squadrons[0].pilot)
}

type arrival struct {
	at   time.Duration
	from peer.ID
	data string
}

// capture is one run of a round.
type capture struct {
	// orders has what the first flagship was told in each tick.
	orders map[int]Command
	// received has all that reached the opponent, and the spectator.
	received [2][]arrival
	// lost is when a flagship was.
	lost time.Duration
}

// watch plays a round in which the first player steers one of three ships by a
// fixed script. Her wingmen repeat the orders of an earlier run, so all ships move
// the same whichever it is. With no orders given, it is that earlier run.
func watch(t *testing.T, flagship int, orders map[int]Command, filter bool) capture {
	l, c := lane(3, 6, 14), capture{orders: map[int]Command{}}
	l.Hull = 20
	var b *Battle
	b = NewBattle(l, 1, func(int) int {
		if b.squadrons[1] == nil {
			return flagship
		}
		return 0
	})
	b.wingman = func(s *ship) Command {
		if s.squadron.team == 0 {
			return orders[b.now]
		}
		return 0
	}
	b.rules.Step = func(craft Craft, command Command) Craft {
		if command != 0 {
			c.orders[b.now] = command
		}
		return l.Step(craft, command)
	}
	var game match.Game[Craft, Command, Thing] = b
	if !filter {
		game = unfiltered{b}
	}
	r := open(t, l, game, steady)
	ada, opponent, spectator := r.enter("ada"), (*seat)(nil), (*seat)(nil)
	for i, s := range []**seat{&opponent, &spectator} {
		*s = r.join(fmt.Sprint(i))
		(*s).machine.Tap(func(from peer.ID, data []byte) {
			c.received[i] = append(c.received[i], arrival{r.Elapsed(), from, string(data)})
		})
		r.Run(10 * time.Second)
	}
	if orders == nil {
		b.flagship(1).hull = 1 << 30
	} else {
		opponent.Brain = NewBrain(l, 1)
	}
	for script, i := rand.New(rand.NewPCG(2, 2)), 0; i < 400; i++ {
		ada.Command(Command(1 + script.IntN(int(Trigger))))
		if r.Until(20*Tick, func() bool { return b.report.Over() }) == nil {
			c.lost = r.Elapsed()
			r.Run(time.Second)
			break
		}
	}
	return c
}

// parting returns when two captures first differ, and the bytes that came before.
func parting(a, b []arrival) (at time.Duration, same int) {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return min(a[i].at, b[i].at), same
		}
		same += len(a[i].data)
	}
	return 0, same
}

func TestNoByteThatOthersReceiveDependsOnWhichShipIsTheFlagship(t *testing.T) {
	orders := watch(t, 0, nil, true).orders
	for _, filter := range []bool{true, false} {
		a := watch(t, 0, orders, filter)
		for flagship := 1; flagship < 3; flagship++ {
			b := watch(t, flagship, orders, filter)
			lost := min(a.lost, b.lost)
			for i, who := range []string{"opponent", "spectator"} {
				at, same := parting(a.received[i], b.received[i])
				t.Logf("filter %v: the %s's first %d bytes are the same, until %v; a flagship is lost at %v", filter, who, same, at, lost)
				if kept := at > lost && same > 20_000; lost == 0 || kept != filter {
					t.Errorf("with the filter %v, the secret is kept from the %s: %v", filter, who, kept)
				}
			}
		}
	}
}
