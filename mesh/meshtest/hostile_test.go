package meshtest

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// The indexes of the stories' zones.
const (
	cellarZone zone.Index = iota
	hallZone
	yardZone
)

// soon is a room time a minute into any story.
const soon = (1_800_000_000 + 60) * time.Second

type injection struct {
	channel sim.Channel
	chunks  [][]byte
}

func control(m wire.Message) injection {
	return injection{sim.Control, wire.Split(wire.Append(nil, m))}
}
func rawControl(b ...byte) injection { return injection{sim.Control, [][]byte{b}} }
func datagram(b ...byte) injection   { return injection{sim.Motion, [][]byte{b}} }

func record(r entity.Record) injection {
	if r.Stamp.Counter == 0 {
		r.Stamp.Counter = uint64(soon.Milliseconds())
	}
	return control(&wire.Records{Zone: hallZone, Records: []*entity.Record{&r}})
}

func sample(s sampling.Sample) injection {
	b, _ := s.Append(nil) // the state is zero
	return datagram(b...)
}

func (a *actor) inject(to *actor, in injection) {
	for _, chunk := range in.chunks {
		a.machine.Inject(to.machine, in.channel, chunk)
	}
}

type badMessage struct {
	name string
	injection
	reason stats.Reason
}

func badMessages() []badMessage {
	attribute := func(name string, v entity.Value) []entity.Attribute {
		return []entity.Attribute{{Name: name, Value: v}}
	}
	return []badMessage{
		{"an empty chunk", rawControl([]byte{}...), stats.Malformed},
		{"a truncated message", rawControl(wire.Append(nil, &wire.Profile{Name: "eve"})[:3]...), stats.Malformed},
		{"a type from a later version", rawControl(200, 1, 2, 3), stats.Unknown},
		{"an oversized chunk", rawControl(bytes.Repeat([]byte{11}, wire.MaxChunk+1)...), stats.Oversized},
		{"an oversized message", control(&wire.Game{Topic: "t", Data: strings.Repeat("x", 2*wire.MaxMessage)}), stats.Oversized},
		{"an oversized profile", control(&wire.Profile{Data: strings.Repeat("x", wire.MaxProfile+1)}), stats.Oversized},
		{"an escape code in a name", control(&wire.Profile{Name: "\x1b[2J"}), stats.Malformed},
		{"presence in no such zone", control(&wire.Presence{Occupied: 9, Zones: []wire.Membership{{Zone: 9}}}), stats.Malformed},
		{"far-future seniority", control(&wire.Presence{Occupied: hallZone, Zones: []wire.Membership{{Zone: hallZone, Seniority: math.MaxUint64}}}), stats.FarFuture},
		{"a pull of no such zone", control(&wire.Pull{Zone: 999}), stats.Malformed},
		{"records of an unshared zone", control(&wire.Records{Zone: cellarZone}), stats.NotShared},
		{"a record of no entity", record(entity.Record{ID: "nothing"}), stats.Malformed},
		{"a record of another zone's entity", record(entity.Record{ID: "shed"}), stats.Malformed},
		{"a record of no such class", record(entity.Record{ID: "~1", Birth: &entity.Birth{Class: "dragon"}}), stats.Malformed},
		{"a record that stands nowhere", record(entity.Record{ID: "~1", Birth: &entity.Birth{Class: "loot", Pos: motion.Vec{X: math.NaN()}}}), stats.Malformed},
		{"a placed entity posing as spawned", record(entity.Record{ID: "gate", Birth: &entity.Birth{Class: "loot"}}), stats.Malformed},
		{"an attribute of the wrong kind", record(entity.Record{ID: "gate", Attributes: attribute("open", entity.Int(1))}), stats.Malformed},
		{"an unknown attribute", record(entity.Record{ID: "gate", Attributes: attribute("colour", yes)}), stats.Malformed},
		{"a far-future stamp", record(entity.Record{ID: "gate", Stamp: entity.Stamp{Counter: uint64((soon + 25*time.Hour).Milliseconds())}}), stats.FarFuture},
		{"the greatest stamp", record(entity.Record{ID: "gate", Stamp: entity.Stamp{Counter: math.MaxUint64}}), stats.FarFuture},
		{"an input posing as the zone's own output", control(&wire.Input{
			Zone: hallZone, Run: 9, First: true, Expires: soon, Entity: "chest", Input: entity.Input{Name: "Drop", Source: "chest"},
		}), stats.Forged},
		{"a short sample", datagram(0x20, 1, 2), stats.Malformed},
		{"a sample of a later kind", datagram(bytes.Repeat([]byte{0xe0}, 32)...), stats.Unknown},
		{"a sample from no such zone", sample(sampling.Sample{Zone: 77, Time: soon}), stats.Malformed},
		{"a far-future sample", sample(sampling.Sample{Zone: uint16(hallZone), Time: soon + 2*time.Hour}), stats.FarFuture},
		{"an entity moved by a peer that doesn't host", sample(sampling.Sample{Entity: true, Zone: uint16(hallZone), Seq: 1000, Time: soon}), stats.NotShared},
		{"an oversized datagram", datagram(bytes.Repeat([]byte{byte(wire.FramePing)}, wire.MaxDatagram+1)...), stats.Oversized},
	}
}

func TestBadDataIsDroppedForACountedReasonAndPlayGoesOn(t *testing.T) {
	for _, bad := range badMessages() {
		t.Run(bad.name, func(t *testing.T) {
			s := newStory(t)
			ada, bo, eve := s.trio()
			ada.events = nil
			eve.inject(ada, bad.injection)
			s.Run(time.Second)
			if drops := ada.Stats().Drops; drops.Of(bad.reason) != 1 || len(ada.events) > 0 {
				t.Errorf("ada counts %+v, want one %v; her game saw %+v", drops, bad.reason, ada.events)
			}
			eve.does("gate", "Open", "")
			s.settle()
			s.expect("gate", "open", yes, ada, bo, eve)
		})
	}
}

func TestAControlFloodIsCutOffAndTheOthersPlayOn(t *testing.T) {
	for name, message := range map[string]wire.Message{
		"messages": &wire.Game{Topic: "spam"},
		"pulls":    &wire.Pull{Zone: hallZone, Mutual: true},
		"inputs":   &wire.Input{Zone: hallZone, Run: 99, First: true, Expires: soon, Entity: "chest", Input: entity.Input{ID: entity.InputID{Seq: 1}, Name: "Jam"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			ada, bo, eve := s.trio()
			ada.does("gate", "Open", "")
			flood := control(message)
			eve.each = func() {
				for range 200 {
					eve.inject(ada, flood)
				}
			}
			s.within(5*time.Second, "eve is cut off", func() bool { return !ada.sees(eve) })
			eve.each = nil
			bo.does("count", "Add", "")
			s.Run(25 * time.Second)
			left := events[mesh.PlayerLeft](ada)
			if len(left) != 1 || left[0].Reason != mesh.Misbehaved || ada.sees(eve) || ada.Stats().Drops.Of(stats.Flood) == 0 {
				t.Errorf("ada saw %+v leave, and counts %+v", left, ada.Stats().Drops)
			}
			s.within(30*time.Second, "the ban ends", func() bool { return ada.sees(eve) })
		})
	}
}

func TestADatagramFloodIsLimitedAndDrawsNoFloodInReturn(t *testing.T) {
	s := newStory(t)
	ada, bo, eve := s.trio()
	eve.each = func() {
		for range 200 {
			eve.inject(ada, datagram(bytes.Repeat([]byte{byte(wire.FramePing)}, 100)...))
		}
	}
	before := ada.Stats()
	s.Run(5 * time.Second)
	bo.does("count", "Add", "")
	after := ada.Stats()
	if dropped, answered := after.Drops.Of(stats.Flood), after.Sent.Sub(before.Sent).Control; dropped < 50_000 || answered > 40_000 {
		t.Errorf("of 60,000 datagrams ada dropped %d, and answered with %d bytes", dropped, answered)
	}
}

func TestAPeerCannotFillAReplicaWithoutBound(t *testing.T) {
	s := newStory(t)
	s.forged = true
	ada, _, eve := s.trio()
	for batch := range 10 {
		m := &wire.Records{Zone: hallZone}
		for i := range 1000 {
			m.Records = append(m.Records, &entity.Record{ID: fmt.Sprint("~", batch, "-", i), Stamp: entity.Stamp{Counter: 1}, Birth: &entity.Birth{Class: "loot"}})
		}
		eve.inject(ada, control(m))
		s.Run(time.Second)
	}
	if held := len(ada.loot()); held != 2*state.MaxSpawned || ada.Stats().Drops.Of(stats.Full) == 0 {
		t.Errorf("ada holds %d of 10,000, and counts %+v", held, ada.Stats().Drops)
	}
	ada.does("gate", "Open", "")
}

func TestAPeerCannotSpeakAsAnotherNorClaimARole(t *testing.T) {
	s := newStory(t, func(spec *world.Spec, _ *Options) { spec.Zones[1].Dedicated = true })
	ada := s.enter("ada", hallDoor)
	owner := s.arrive(Account{Player: "owner", Role: peer.Owner}, mesh.Config{Name: "owner"}, hallDoor)
	eve := s.arrive(Account{Player: "eve"}, mesh.Config{Name: "eve"}, hallDoor)
	s.settle()

	// No field of an input names its sender, so the most she can do is to take the owner's name.
	eve.inject(ada, control(&wire.Profile{Name: "owner"}))
	if r := eve.result(eve.send("chest", "Who", "")); r.Reason != "owner eve guest " {
		t.Errorf("the handler took her for %q", r.Reason)
	}
	// She stands for a zone that only a dedicated peer may host.
	eve.inject(ada, control(&wire.Presence{Occupied: yardZone, Zones: []wire.Membership{{Zone: hallZone}, {Zone: yardZone, Seniority: 1}}}))
	// And she answers for the host.
	s.Cut(ada.Peer, owner.Peer)
	sent := owner.send("gate", "Open", "")
	s.Run(100 * ms)
	for run := range uint32(50) {
		eve.inject(owner, control(&wire.Result{Zone: hallZone, Run: run, ID: entity.InputID{Seq: uint32(sent)}, Status: wire.Refused}))
	}
	s.Run(500 * ms)
	if host := ada.Host("yard"); !host.ID.IsZero() {
		t.Errorf("%q hosts the dedicated zone", host.Name)
	}
	s.Heal()
	if r := owner.result(sent); r.Status != mesh.Applied {
		t.Errorf("the owner's result is %+v", r)
	}
}

// FuzzLiveNode feeds a hosting node whatever a linked peer might send. Nothing
// may panic, every bound must hold, and an honest peer must still get answers.
func FuzzLiveNode(f *testing.F) {
	pack := func(ins ...injection) (script []byte) {
		for _, in := range ins {
			if chunk := in.chunks[0]; len(chunk) < 256 {
				script = append(append(script, byte(in.channel), byte(len(chunk))), chunk...)
			}
		}
		return script
	}
	for _, bad := range badMessages() {
		f.Add(pack(bad.injection))
	}
	pending := []entity.Output{{ID: 1, Target: "barrels", Input: "Add", Due: soon - time.Minute}, {ID: 2, Target: "~1", Input: "Take"}}
	f.Add(pack(
		record(entity.Record{ID: "~1", Birth: &entity.Birth{Class: "loot", Expires: soon}, Pending: pending, Tied: []peer.ID{{1}}}),
		record(entity.Record{ID: "~1", Stamp: entity.Stamp{Counter: 1 << 41}, Birth: &entity.Birth{Class: "seat"}, Gone: true}),
		record(entity.Record{ID: "plate", Tied: []peer.ID{{1}, {1}}, Receipts: []entity.Receipt{{At: soon}}}),
		control(&wire.Presence{Occupied: hallZone, Zones: []wire.Membership{{Zone: hallZone, Seniority: 1}}}),
		sample(sampling.Sample{Entity: true, Zone: uint16(hallZone), Seq: 500, Time: soon}),
		control(&wire.Pull{Zone: hallZone, Mutual: true}), control(&wire.Pulled{Zone: hallZone, Hosting: true}),
		control(&wire.Input{Zone: hallZone, First: true, Expires: soon, Entity: "bell", Input: entity.Input{ID: entity.InputID{Seq: 3}, Name: "Press"}}),
		control(&wire.NotHost{Zone: hallZone}), control(&wire.Recheck{}), control(&wire.Bye{}),
	))
	f.Fuzz(func(t *testing.T, script []byte) {
		s := newStory(t, func(_ *world.Spec, o *Options) { o.Frame = 50 * ms })
		ada, eve := s.enter("ada", hall), s.enter("eve", hall)
		s.forged = true
		for len(script) >= 2 {
			n := min(int(script[1]), len(script)-2)
			eve.machine.Inject(ada.machine, sim.Channel(script[0]&1), script[2:2+n])
			s.Run(time.Duration(script[0]>>5) * 20 * ms)
			script = script[2+n:]
		}
		s.Run(200 * ms)
		eve.Close()
		s.Run(time.Second)
		// A lie may have despawned the gate, or stuffed its receipts; but there is an answer.
		ada.result(ada.send("gate", "Toggle", ""))
		if err := s.Err(); err != nil && strings.Contains(err.Error(), "the limit is") {
			t.Error(err)
		}
	})
}
