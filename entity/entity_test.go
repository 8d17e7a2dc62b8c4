package entity_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// bench hosts one entity.
type bench struct {
	def    *entity.Def
	record *entity.Record
	now    time.Duration
	seq    uint32
	commit entity.Commit
}

func (*bench) Self() peer.ID                     { return peer.ID{9} }
func (b *bench) Now() time.Duration              { return b.now }
func (*bench) Position(d *entity.Def) motion.Vec { return d.Pos }
func (*bench) Reserve(string) bool               { return true }

func (*bench) Class(name string) *entity.Class {
	for _, c := range entity.Builtin() {
		if c.Name == name {
			return c
		}
	}
	return nil
}

// newBench connects every output of the class to an input of the same name.
func newBench(c *entity.Class, attributes entity.Attributes) *bench {
	d := &entity.Def{ID: "it", Class: c, Attributes: attributes}
	for _, output := range c.Outputs {
		d.Connections = append(d.Connections, entity.Connection{Output: output, Target: "other", Input: output})
	}
	return &bench{def: d, record: &entity.Record{ID: "it"}, now: time.Hour}
}

func (b *bench) send(from byte, name, arg string) error {
	b.seq++
	sender := peer.Info{ID: peer.ID{from}}
	c, err := b.def.Apply(b.record, entity.Input{ID: entity.InputFrom(sender.ID, b.seq), Name: name, Arg: arg, Sender: sender}, b)
	if err == nil {
		b.record, b.commit = c.Record, c
	}
	return err
}

func TestBuiltinClasses(t *testing.T) {
	for _, c := range []struct {
		class      string
		attributes entity.Attributes
		inputs     string // each is the sender's number, the input and its argument; one with ! is refused
		want       string
		fired      string
	}{
		{"door", nil, "1Open 1Open 1Toggle 1Close 1Toggle", "map[locked:false open:true]", "OnOpen OnClose OnOpen"},
		{"door", nil, "1Open 1Lock 1Open 1Close !1Open !1Toggle 1Unlock", "map[locked:false open:false]", "OnOpen OnClose"},
		{"button", nil, "1Press 2Press !1Push", "map[]", "OnPressed OnPressed"},
		{"counter", nil, "1Add 1Add=-5 !1Add=x !1Set 1Add=9223372036854775807 !1Add=5 1Set=7", "map[max:0 value:7]", ""},
		{"counter", entity.Attributes{"max": entity.Int(3)}, "1Add=2 1Add=5 1Add 1Set=0 1Set=3", "map[max:3 value:3]", "OnMax OnMax"},
		{"trigger", nil, "1Enter 1Enter 2Enter 3Leave 1Disable !3Enter 1Leave", "map[enabled:false inside:1]", "OnEnter OnEnter OnLeave"},
		{"seat", nil, "1Sit 1Sit !2Sit !2Stand 1Stand 2Sit", `map[sitter:"02000000000000000000000000000000"]`, ""},
	} {
		b := newBench((*bench)(nil).Class(c.class), c.attributes)
		for _, word := range strings.Fields(c.inputs) {
			word, refused := strings.CutPrefix(word, "!")
			name, arg, _ := strings.Cut(word[1:], "=")
			if err := b.send(word[0]-'0', name, arg); (err != nil) != refused {
				t.Errorf("%s: %s: %v", c.class, word, err)
			}
		}
		var fired []string
		for _, o := range b.record.Pending {
			fired = append(fired, o.Input)
		}
		if got := fmt.Sprint(maps.Collect(b.def.Values(b.record).All())); got != c.want || strings.Join(fired, " ") != c.fired {
			t.Errorf("%s after %s is %s and fired %q", c.class, c.inputs, got, fired)
		}
	}
}

func custom(h entity.Handler) *bench {
	return newBench(&entity.Class{
		Name: "thing", Outputs: []string{"OnDo"}, Inputs: map[string]entity.Handler{"Do": h},
		Attributes: entity.Attributes{"f": entity.Float(0), "s": entity.Text("")},
	}, nil)
}

func TestATxThatBreaksARuleIsRefusedWhateverTheHandlerReturns(t *testing.T) {
	times := func(n int, f func(*entity.Tx)) func(*entity.Tx) {
		return func(tx *entity.Tx) {
			for range n {
				f(tx)
			}
		}
	}
	for says, misstep := range map[string]func(*entity.Tx){
		`no attribute "g" (it has f, s)`: func(tx *entity.Tx) { tx.Set("g", entity.Int(1)) },
		"takes float, not int":           func(tx *entity.Tx) { tx.Set("f", entity.Int(1)) },
		"is NaN":                         func(tx *entity.Tx) { tx.Set("f", entity.Float(math.NaN())) },
		"not valid UTF-8":                func(tx *entity.Tx) { tx.Set("s", entity.Text("\xff")) },
		"1025 bytes long":                func(tx *entity.Tx) { tx.Set("s", entity.Text(strings.Repeat("x", 1025))) },
		`no output "OnDid"`:              func(tx *entity.Tx) { tx.Fire("OnDid", nil) },
		`no input "Later"`:               func(tx *entity.Tx) { tx.After(time.Second, "Later", nil) },
		"not the names of an entity":     func(tx *entity.Tx) { tx.Send("", "Do", nil) },
		`no class "dragon"`:              func(tx *entity.Tx) { tx.Spawn(entity.Spawn{Class: "dragon"}) },
		"at most 32 entities":            times(33, func(tx *entity.Tx) { tx.Spawn(entity.Spawn{Class: "door"}) }),
		"129 pending outputs":            times(129, func(tx *entity.Tx) { tx.Fire("OnDo", nil) }),
		"the limit is 32768":             times(40, func(tx *entity.Tx) { tx.Fire("OnDo", make([]byte, 1000)) }),
		"panicked: runtime error":        func(tx *entity.Tx) { _ = tx.Arg()[3] },
	} {
		b := custom(func(tx *entity.Tx) error {
			tx.Set("s", entity.Text("written"))
			misstep(tx)
			return nil
		})
		if err := b.send(1, "Do", ""); err == nil || !strings.Contains(err.Error(), says) || len(b.record.Attributes) > 0 {
			t.Errorf("%v doesn't say %q, or it left %v", err, says, b.record.Attributes)
		}
	}
}

func TestAStampedRecordNeverChanges(t *testing.T) {
	var kept *entity.Tx
	b := custom(func(tx *entity.Tx) error {
		kept = tx
		tx.Set("s", entity.Text(string(tx.Arg())))
		return nil
	})
	_ = b.send(1, "Do", "first")
	first := b.record
	kept.Set("s", entity.Text("afterwards"))
	b.now -= time.Minute
	_ = b.send(1, "Do", "second")
	if got := b.def.Values(first).Text("s"); got != "first" || first.Stamp.Counter != 3_600_000 || b.record.Stamp.Counter != 3_600_001 {
		t.Errorf("the first record holds %q; the counters are %d and %d", got, first.Stamp.Counter, b.record.Stamp.Counter)
	}
}

func TestASecondRunOfAnInputDerivesTheSameIDs(t *testing.T) {
	run := func(seq uint32, now time.Duration) string {
		b := custom(func(tx *entity.Tx) error {
			tx.Spawn(entity.Spawn{Class: "door"})
			tx.Spawn(entity.Spawn{Class: "door"})
			tx.Fire("OnDo", nil)
			return nil
		})
		b.seq, b.now = seq, now
		if err := b.send(1, "Do", ""); err != nil || b.commit.Spawned[0].ID == b.commit.Spawned[1].ID {
			t.Fatalf("%v, %+v", err, b.commit)
		}
		return fmt.Sprint(b.commit.Spawned[0].ID, b.commit.Spawned[1].ID, b.record.Pending[0].ID)
	}
	if first, again, other := run(1, time.Hour), run(1, 2*time.Hour), run(2, time.Hour); first != again || first == other {
		t.Errorf("one input gave %s and %s, and another %s", first, again, other)
	}
}

func TestACountedConnectionFiresThatOftenAndNoMore(t *testing.T) {
	b := newBench((*bench)(nil).Class("button"), nil)
	b.def.Connections[0].Times, b.def.Connections[0].Delay = 2, time.Second
	for range 5 {
		_ = b.send(1, "Press", "")
	}
	if p := b.record.Pending; len(p) != 2 || p[0].Due != time.Hour+time.Second {
		t.Errorf("pending: %+v", p)
	}
}

func TestOneReceiptRecallsAWindowOfInputsForThirtySeconds(t *testing.T) {
	b, random, applied := custom(func(*entity.Tx) error { return nil }), rand.New(rand.NewPCG(3, 4)), map[uint32]bool{}
	for range 300 {
		b.seq += uint32([]int{0, 0, 1, 5, 63, 64, 200}[random.IntN(7)])
		_ = b.send(1, "Do", "")
		applied[b.seq] = true
		for seq := max(b.seq, 100) - 99; seq <= b.seq+1; seq++ {
			want := entity.Overtaken
			switch {
			case seq > b.seq:
				want = entity.Unseen
			case b.seq-seq > entity.Window:
				want = entity.Forgotten
			case applied[seq]:
				want = entity.Applied
			}
			if got := b.record.Recall(entity.InputFrom(peer.ID{1}, seq)); got != want {
				t.Fatalf("after input %d, input %d is %v, want %v", b.seq, seq, got, want)
			}
		}
	}
	for wait, want := range []int{2, 1} {
		b.now += time.Duration(wait)*time.Millisecond + time.Duration(1-wait)*entity.ReceiptLife
		_ = b.send(2, "Do", "")
		if len(b.record.Receipts) != want {
			t.Errorf("%d ms past 30 s there are %d receipts", wait, len(b.record.Receipts))
		}
	}
}

func TestAFailingLeftHandlerStillUnties(t *testing.T) {
	b := custom(func(tx *entity.Tx) error {
		tx.Tie(tx.Sender().ID)
		return nil
	})
	b.def.Class.Left = func(tx *entity.Tx) error {
		tx.Set("s", entity.Text("half done"))
		panic("no")
	}
	_ = b.send(1, "Do", "")
	if c, err := b.def.Release(b.record, peer.ID{1}, b); err == nil || len(c.Record.Tied)+len(c.Record.Attributes) > 0 {
		t.Errorf("%v, %+v", err, c.Record)
	}
}

func TestValuesParsePrintAndReadAsZeroWhenOfAnotherKind(t *testing.T) {
	for text, want := range map[string]entity.Value{
		" TRUE ": entity.Bool(true), "-7": entity.Int(-7), "2.5": entity.Float(2.5), " a\x1b ": entity.Text(" a\x1b "), "00ff": entity.Bytes([]byte{0, 255}),
	} {
		got, err := entity.Parse(want.Kind(), text)
		encoded, _ := json.Marshal(got)
		if err != nil || got != want || strings.Contains(got.String()+string(encoded), "\x1b") || !json.Valid(encoded) {
			t.Errorf("%q reads as %v (%s): %v", text, got, encoded, err)
		}
	}
	if _, err := entity.Parse(entity.KindFloat, "NaN"); err == nil || entity.Int(1).Bool() || entity.Text("x").Int() != 0 || (entity.Values{}).Bool("open") {
		t.Error("NaN should be refused, and the wrong kind read as zero")
	}
}
