package match

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

const ms = time.Millisecond

const tickLength = time.Second / 60

// cart rolls along a line. A command sets its speed.
type cart struct{ X, Speed int32 }

func (c cart) Position() motion.Vec { return motion.Vec{X: float64(c.X)} }

func roll(c cart, speed uint16) cart {
	if speed != 0 {
		c.Speed = int32(speed)
	}
	return cart{c.X + c.Speed, c.Speed}
}

type litter [5]int32

func (l litter) Position() motion.Vec { return motion.Vec{X: float64(l[0])} }

type cartRules = Rules[cart, uint16, litter]

var carting = cartRules{Zone: "z", Step: roll}

type obeyed struct {
	command uint16
	ago     int
}

// yard has a cart for each viewer, a clock whose X counts ticks, and some clutter.
type yard struct {
	carts                 map[peer.ID]*Avatar[cart, uint16]
	log                   map[peer.ID][]obeyed
	ticks, clutter, noise int32
	notice                string
}

func (y *yard) Join(v peer.Info)                        { y.carts[v.ID] = carting.NewAvatar(cart{}) }
func (y *yard) Leave(id peer.ID)                        { delete(y.carts, id) }
func (y *yard) Avatar(id peer.ID) *Avatar[cart, uint16] { return y.carts[id] }
func (y *yard) Status(peer.ID) string                   { return cmp.Or(y.notice, "open") }

func (y *yard) Tick() {
	y.ticks++
	for id, f := range y.carts {
		f.Advance(func(_ cart, c uint16, ago int) {
			if c != 0 {
				y.log[id] = append(y.log[id], obeyed{c, ago})
			}
		})
	}
}

func (y *yard) View(peer.ID) iter.Seq2[uint32, litter] {
	return func(yield func(uint32, litter) bool) {
		for i := range y.clutter + 1 {
			noise := y.noise * i * y.ticks
			if !yield(uint32(i), litter{y.ticks, i * y.ticks, noise, noise, noise}) {
				return
			}
		}
	}
}

type table struct {
	*meshtest.Sim
	*yard
	t       *testing.T
	config  mesh.Config
	host    *Host[cart, uint16, litter]
	referee *meshtest.Peer
	err     error
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTable(t *testing.T, network netem.Conditions) *table {
	w, err := world.New(world.Spec{Zones: []world.Zone{{Name: "z", Area: zone.Rect(0, 0, 1, 1), Dedicated: true}}})
	must(t, err)
	b := &table{
		Sim: meshtest.New(meshtest.Options{Seed: 1, Network: network}), t: t, config: mesh.Config{World: w, Spectator: true},
		yard: &yard{carts: map[peer.ID]*Avatar[cart, uint16]{}, log: map[peer.ID][]obeyed{}},
	}
	b.referee, err = b.JoinAs(meshtest.Account{Role: peer.Dedicated}, b.config, func(s *mesh.Session) { b.err = cmp.Or(b.err, b.host.Update(s.Update())) })
	must(t, err)
	b.host, err = NewHost(b.referee.Session, carting, b.yard)
	must(t, err)
	return b
}

type driver struct {
	*Client[cart, uint16, litter]
	peer *meshtest.Peer
}

// seat returns once the link's round trip has been measured.
func (b *table) seat(rules cartRules) *driver {
	d := &driver{}
	var err error
	d.peer, err = b.Sim.Join(b.config, func(s *mesh.Session) { d.Update(s.Update()) })
	must(b.t, err)
	d.Client, err = NewClient(d.peer.Session, rules)
	must(b.t, err)
	b.Run(12 * time.Second)
	return d
}

func (d *driver) sizes() (coded, full int) { return d.Stats().SnapshotBytes, d.Stats().FullBytes }

func orderOf(number tick, command uint16) order[uint16] {
	encoded, _ := encode(command, maxCommand) // its size is fixed
	return order[uint16]{number, command, encoded}
}

// clock returns where the yard's is shown.
func (d *driver) clock() float64 {
	for seen := range d.Things() {
		return seen.Pos.X
	}
	return math.NaN()
}

// cheat joins, and returns a way to send any packet.
func (b *table) cheat() (peer.ID, func(packet[uint16])) {
	p, err := b.Sim.Join(b.config, nil)
	must(b.t, err)
	b.Run(8 * time.Second)
	send := func(data []byte) { must(b.t, p.SendUnreliable(mesh.ToHost("z"), b.host.commandTopic, data)) }
	send(nil)
	b.Run(4 * time.Second)
	return p.Self().ID, func(p packet[uint16]) { send(p.append(nil)) }
}

func TestWithNoLossPredictionNeedsNoCorrection(t *testing.T) {
	for _, latency := range []time.Duration{0, 15 * ms, 50 * ms, 100 * ms, 220 * ms} {
		t.Run(latency.String(), func(t *testing.T) {
			b, random := newTable(t, netem.Conditions{Latency: latency, Jitter: latency / 10}), rand.New(rand.NewPCG(1, 1))
			d := b.seat(carting)
			for range 300 {
				speed := uint16(1 + random.IntN(99))
				must(t, d.Command(speed))
				b.Run(3 * tickLength)
				if ship, _, _ := d.Avatar(); ship.Speed != int32(speed) {
					t.Fatalf("an order of %d waited for the host", speed)
				}
				b.Run(time.Duration(random.IntN(200)) * ms)
			}
			b.Run(time.Second)
			log := b.log[d.peer.Self().ID]
			if d.Stats().Corrections != 0 || len(log) != 300 {
				t.Errorf("%d corrections, with %d commands obeyed", d.Stats().Corrections, len(log))
			}
			if latency >= 50*ms && !slices.ContainsFunc(log, func(o obeyed) bool { return o.ago > 0 }) {
				t.Error("none was backdated")
			}
		})
	}
}

func TestALateCommandIsCorrectedAndEasedOver100ms(t *testing.T) {
	b := newTable(t, netem.Conditions{Latency: 30 * ms})
	d := b.seat(carting)
	b.SetPair(b.referee, d.peer, netem.Conditions{Latency: 30 * ms, Loss: 1})
	must(t, d.Command(100))
	b.Run(300 * ms)
	b.SetPair(b.referee, d.peer, netem.Conditions{Latency: 30 * ms})
	var before float64
	must(t, b.Until(time.Second, func() bool {
		if d.Stats().Corrections == 0 {
			before = d.prediction.position(1).X
		}
		return d.Stats().Corrections > 0
	}))
	wrong := d.prediction.offset.X
	if jump := math.Abs(d.prediction.position(1).X - before); wrong < 1000 || jump > 200 {
		t.Errorf("a correction of %g made it jump by %g", wrong, jump)
	}
	b.Run(time.Second)
	d.prediction.offset.X = wrong
	b.Run(6 * tickLength)
	if left := d.prediction.offset.X / wrong; left < 0.03 || left > 0.07 {
		t.Errorf("%.2f of it is left after 100 ms", left)
	}
	if ship, _, _ := d.Avatar(); ship.X-b.carts[d.peer.Self().ID].State().X != 100*int32(d.pace.now-b.host.now) {
		t.Error("the prediction isn't on the host's path")
	}
}

func TestTheHostBackdatesByWhatItMeasuresWhateverIsClaimed(t *testing.T) {
	for latency, want := range map[time.Duration]int{0: 0, 2 * tickLength: 2, 50 * ms: 3, 100 * ms: 6, 300 * ms: 6} {
		b := newTable(t, netem.Conditions{Latency: latency})
		id, send := b.cheat()
		send(packet[uint16]{sent: b.host.now, orders: []order[uint16]{orderOf(b.host.now-50, 10)}})
		must(t, b.Until(time.Second, func() bool { return len(b.log[id]) > 0 }))
		if got, x := b.log[id][0].ago, b.carts[id].State().X; got != want || x != int32(10*(want+1)) {
			t.Errorf("at %v it was backdated by %d ticks, to be at %d; want %d", latency, got, x, want)
		}
	}
}

func TestAFastClockBuysNoSpeedAndARepeatCountsOnce(t *testing.T) {
	b := newTable(t, netem.Conditions{Latency: 20 * ms, Duplicate: 0.5})
	id, send := b.cheat()
	number, start := b.host.now, b.ticks
	for range 600 {
		for range 3 {
			number++
			send(packet[uint16]{sent: number, orders: []order[uint16]{orderOf(number-1, 1), orderOf(number, 1)}})
		}
		b.Run(tickLength)
	}
	if x, ticks, n := b.carts[id].State().X, b.ticks-start, len(b.log[id]); x > ticks+1 || x < ticks-4 || n > 100 || n < 60 {
		t.Errorf("in %d ticks it went %d, on %d commands", ticks, x, n)
	}
}

func TestAStalledHostDoesNotRaceToCatchUp(t *testing.T) {
	b := newTable(t, netem.LAN())
	d := b.seat(carting)
	b.referee.Stall(true)
	b.Run(900 * ms)
	b.referee.Stall(false)
	before := b.ticks
	must(t, b.Until(time.Second, func() bool { return b.ticks > before }))
	must(t, d.Command(7))
	if b.ticks-before != 15 {
		t.Errorf("one frame ran %d ticks", b.ticks-before)
	}
	must(t, b.Until(time.Second, func() bool { return len(b.log[d.peer.Self().ID]) == 1 }))
}

func TestNoneOfManyConcurrentCommandsIsLost(t *testing.T) {
	b := newTable(t, netem.Conditions{Latency: 40 * ms, Jitter: 15 * ms, Loss: 0.02, Duplicate: 0.1})
	var drivers []*driver
	for range 8 {
		drivers = append(drivers, b.seat(carting))
	}
	var want []uint16
	for range 60 {
		for range 10 { // at once, so that each must wait for a tick
			want = append(want, uint16(len(want)+1))
			for _, d := range drivers {
				must(t, d.Command(want[len(want)-1]))
			}
		}
		b.Run(11 * tickLength)
	}
	b.Run(time.Second)
	for i, d := range drivers {
		if log := b.log[d.peer.Self().ID]; !slices.EqualFunc(log, want, func(o obeyed, c uint16) bool { return o.command == c }) {
			t.Errorf("player %d had %d of %d obeyed, or not in order", i, len(log), len(want))
		}
	}
}

func TestOthersAreShownSmoothly100msBehindAndThenFreezeOrCoast(t *testing.T) {
	for _, goesOn := range []time.Duration{0, 500 * ms} {
		t.Run(fmt.Sprint("coast=", goesOn), func(t *testing.T) {
			b := newTable(t, netem.Conditions{Latency: 3 * tickLength, Jitter: 10 * ms, Loss: 0.03})
			d := b.seat(cartRules{Zone: "z", Step: roll, Horizon: goesOn, SnapDistance: 100})
			for range 300 {
				before := d.clock()
				b.Run(tickLength)
				// It is 6 ticks behind the snapshots, which take 3 and wait for a frame.
				if step, behind := d.clock()-before, float64(b.ticks)-d.clock(); math.Abs(step-1) > 0.1 || behind < 8 || behind > 11 {
					t.Fatalf("it moved by %.2f, to be %.2f ticks behind", step, behind)
				}
			}
			b.referee.Pause()
			b.Run(time.Second)
			last := wordsOf(d.inbox.newest().things()[0].data)[0]
			if past := d.clock() - float64(last); math.Abs(past-float64(goesOn)/float64(tickLength)) > 0.01 {
				t.Errorf("it stopped %.2f ticks past the last snapshot", past)
			}
		})
	}
}

func TestALargeViewArrivesAndAFullSnapshotFollowsAnOutage(t *testing.T) {
	b := newTable(t, netem.WiFi())
	b.clutter = 400
	d := b.seat(carting)
	if coded, full := d.sizes(); coded <= mesh.MaxUnreliableMessage || coded >= full || len(d.inbox.newest().things()) != 401 || d.Status() != "open" {
		t.Errorf("%d bytes of %d, and the notice %q", coded, full, d.Status())
	}
	b.SetPair(b.referee, d.peer, netem.Conditions{Loss: 1})
	b.Run(1500 * ms) // longer than the ring
	b.SetPair(b.referee, d.peer, netem.WiFi())
	last := d.inbox.newest().at
	must(t, b.Until(3*time.Second, func() bool { return d.inbox.newest().at > last }))
	if coded, full := d.sizes(); coded != full {
		t.Errorf("%d bytes of %d", coded, full)
	}
}

func TestALostHostIsNeverReplaced(t *testing.T) {
	b := newTable(t, netem.WiFi())
	d := b.seat(carting)
	var second *Host[cart, uint16, litter]
	spare, err := b.JoinAs(meshtest.Account{Role: peer.Dedicated}, b.config, func(s *mesh.Session) { must(t, second.Update(s.Update())) })
	must(t, err)
	second, err = NewHost(spare.Session, carting, b.yard)
	must(t, err)
	b.Run(3 * time.Second)
	if d.HostLost() {
		t.Fatal("it is lost already")
	}
	b.referee.Crash()
	must(t, b.Until(hostTimeout+time.Second, d.HostLost))
	b.Run(20 * time.Second)
	if !d.HostLost() || !spare.Hosts("z") || len(second.viewers) != 0 {
		t.Errorf("lost: %v; the spare has %d viewers", d.HostLost(), len(second.viewers))
	}
}

func TestAViewTooLargeForALinkIsCutAndKeepsComing(t *testing.T) {
	b := newTable(t, netem.Conditions{Latency: 20 * ms})
	b.clutter, b.noise = 2*maxThings, 1234567891
	d := b.seat(carting)
	if coded, _ := d.sizes(); coded < maxSnapshot/2 || coded > maxSnapshot || b.host.now-d.inbox.newest().at > 15 || b.err == nil {
		t.Errorf("the newest snapshot has %d bytes, and the host says %v", coded, b.err)
	}
}

func TestANoticeThatIsDroppedDuringALongStallComesAgain(t *testing.T) {
	b := newTable(t, netem.LAN())
	d := b.seat(carting)
	d.peer.Stall(true)
	b.notice = "shut"
	b.Run(3 * time.Minute)
	d.peer.Stall(false)
	b.Run(time.Second)
	if d.Status() != "shut" || d.HostLost() {
		t.Errorf("the notice is %q", d.Status())
	}
}

func TestRulesThatCannotWorkAreRefused(t *testing.T) {
	s := newTable(t, netem.LAN()).referee.Session
	for says, rules := range map[string]cartRules{
		"no zone":     {Zone: "moon", Step: roll},
		"no Step":     {Zone: "z"},
		"TickRate is": {Zone: "z", Step: roll, TickRate: 1000},
		"divide":      {Zone: "z", Step: roll, SnapshotRate: 25},
		"MaxBackdate": {Zone: "z", Step: roll, MaxBackdate: time.Second},
	} {
		if _, err := NewClient(s, rules); !errors.Is(err, mesh.ErrConfig) || !strings.Contains(err.Error(), says) {
			t.Errorf("%v doesn't say %q", err, says)
		}
	}
	for _, err := range []error{checkCoding[int](9), checkCoding[struct{ x int8 }](9), checkCoding[[10]byte](9)} {
		if err == nil {
			t.Error("a type that can't be sent passes")
		}
	}
}
