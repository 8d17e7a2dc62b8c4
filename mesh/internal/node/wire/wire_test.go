package wire

import (
	"bytes"
	"encoding/hex"
	"errors"
	"maps"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

const today = 1_800_000_000 * time.Second

// vectors reads the files of hex vectors, which were written from the
// specification and not by this package.
func vectors(t testing.TB) map[string][]byte {
	t.Helper()
	var text []byte
	for _, version := range []string{"v1", "v2"} {
		more, err := os.ReadFile("../../../../testdata/wire/" + version + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		text = append(text, more...)
	}
	all, name := map[string][]byte{}, ""
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		if heading, ok := strings.CutSuffix(strings.TrimSpace(line), ":"); ok {
			name = heading
		} else if b, err := hex.DecodeString(strings.Join(strings.Fields(line), "")); err != nil {
			t.Fatalf("%s: %v", name, err)
		} else if len(b) > 0 {
			all[name] = append(all[name], b...)
		}
	}
	return all
}

func messages() map[string]Message {
	writer := peer.ID{0xaa, 15: 0xbb}
	return map[string]Message{
		"presence": &Presence{Occupied: 2, Zones: []Membership{{Zone: 1, Seniority: 0}, {Zone: 2, Seniority: 300}}},
		"watching": &Presence{Occupied: zone.None},
		"profile":  &Profile{Name: "ada", Data: "\x00\xff"},
		"recheck":  &Recheck{},
		"bye":      &Bye{Leaving: true},
		"pull":     &Pull{Zone: 1, Round: 7, Mutual: true, Digests: [Buckets]uint32{1: 0x01020304, 63: 5}},
		"pulled":   &Pulled{Zone: 1, Round: 7, Hosting: true},
		"input":    &Input{Zone: 1, Run: 2, First: true, Expires: time.Second, Entity: "gate", Input: entity.Input{ID: entity.InputID{Seq: 9}, Name: "Open"}},
		"output": &Input{Zone: 1, Run: 2, Retry: true, Expires: time.Second, Entity: "n", Input: entity.Input{
			ID: entity.InputID{Origin: 0x1122334455667788}, Name: "Add", Arg: "1", Source: "bell", Depth: 3,
		}},
		"result":          &Result{Zone: 1, Run: 2, ID: entity.InputID{Seq: 9}, Status: Refused, Reason: "no"},
		"not-host":        &NotHost{Zone: 1, Run: 2},
		"carried":         &Carried{Onward: true, Peer: writer, Op: OpData, Body: "\xbe\xef"},
		"resume":          &Resume{From: 300},
		"seek":            &Seek{Zones: []zone.Index{1, 258}},
		"introduce":       &Introduce{Peers: []peer.ID{writer}},
		"game":            &Game{Topic: "chat", Data: "hi"},
		"dissent":         &Dissent{Zones: []zone.Index{1, 258}},
		"silence":         &Silence{Host: writer, Step: Agree},
		"complaint":       &Complaint{Zone: 1, Host: writer},
		"pull-keep":       &Pull{Zone: 1, Round: 7, Keep: true},
		"pulled-partial":  &Pulled{Zone: 1, Round: 7, Partial: true, Root: stamps.Rooted},
		"pull-download":   &Pull{Zone: 1, Round: 7, MayDefer: true},
		"pulled-deferred": &Pulled{Zone: 1, Round: 7, Deferred: true},
		"notice-digest":   &NoticeDigest{Digest: 0x01020304},
		"notice":          &Notice{Signed: lobby.Signed{Body: []byte("{}"), Signatures: []ticket.Signature{{KeyID: "k", Bytes: []byte{0xbe, 0xef}}}}},
		"fetch":           &Fetch{Zone: 1, IDs: []string{"gate", "n"}},
		"commits": &Commits{
			Zone:       1,
			Fetched:    true,
			Patches:    []Patch{{ID: "n", Checksum: 0x01020304, Edits: "\x01\x00"}},
			Results:    []Result{{Zone: 1, Run: 2, ID: entity.InputID{Seq: 9}, Status: Applied}},
			Checkpoint: &Checkpoint{Horizon: time.Second, Sum: 0xbeef},
		},
		"records": &Records{Zone: 1, Records: []*entity.Record{{
			ID: "gate", Stamp: entity.Stamp{Counter: 1000, Writer: writer},
			Attributes: []entity.Attribute{
				{Name: "b", Value: entity.Bool(true)}, {Name: "f", Value: entity.Float(1.5)}, {Name: "i", Value: entity.Int(-2)},
				{Name: "t", Value: entity.Text("é")}, {Name: "y", Value: entity.Bytes([]byte{0xff})},
			},
			Receipts: []entity.Receipt{{InputID: entity.InputID{Origin: 6, Seq: 9}, Earlier: 5, At: time.Second}},
			Pending:  []entity.Output{{ID: 7, Target: "n", Input: "Add", Arg: "1", Due: time.Second, Depth: 1}},
			Fired:    []entity.Mark{{Connection: 8, Count: 2}},
			Tied:     []peer.ID{writer},
		}, {
			ID: "~1", Stamp: entity.Stamp{Counter: 1, Writer: writer}, Gone: true,
			Birth: &entity.Birth{Class: "loot", Pos: motion.Vec{X: 1, Y: 2}, Expires: time.Second},
		}}},
	}
}

func TestControlMessagesMatchTheVectors(t *testing.T) {
	all := vectors(t)
	// The zeros that a sender leaves out.
	nobody := make([]byte, len(peer.ID{}))
	optional := map[string][]byte{"profile": {0}, "presence": {0, 0}, "pull": nobody, "pull-keep": nobody, "pull-download": nobody}
	written := messages()
	maps.Copy(written, ledgerMessages())
	maps.Copy(written, portableMessages())
	for name, m := range written {
		want := all[name]
		if got := Append(nil, m); !bytes.Equal(got, want) {
			t.Errorf("%s encodes as\n%x, want\n%x", name, got, want)
		}
		// A later version may append fields, after those that this one has.
		if got, err := Decode(slices.Concat(want, optional[name], []byte{1, 2, 3})); err != nil || !reflect.DeepEqual(got, m) {
			t.Errorf("%s decodes as %+v: %v", name, got, err)
		}
		for n := range len(want) {
			if _, err := Decode(want[:n]); !errors.Is(err, ErrMalformed) {
				t.Errorf("%s cut to %d bytes: %v", name, n, err)
			}
		}
	}
}

func TestFramesMatchTheVectorsAndUnknownOnesAreSteppedOver(t *testing.T) {
	all := vectors(t)
	sample := sampling.Sample{
		State: motion.State{Pos: motion.Vec{X: 1, Y: -2.5}, Vel: motion.Vec{X: 4, Z: -0.01}, Yaw: math.Pi / 2, Pitch: -math.Pi / 2, Pose: 3},
		Pace:  1, Teleports: 2, Zone: 1, Seq: 0x1234, Time: today, Tag: 0xbeef,
	}
	encoded, err := sample.Append(nil)
	beat, report, game := Beat{0x1234, 0xbeef}, Report{0x1234, 300 * time.Millisecond, 10.0 / 127, true}, Game{"aim", "\x01"}
	carried := Carried{Onward: true, Peer: peer.ID{0xaa, 15: 0xbb}, Body: "\xbe\xef"}
	var datagram []byte
	frames := []struct {
		name    string
		encoded []byte
		Frame
	}{
		{"sample", encoded, Frame{Kind: FrameSample, Sample: sample}},
		{"beat", AppendBeat(nil, beat), Frame{Kind: FrameBeat, Beat: beat}},
		{"ping", AppendPing(nil), Frame{Kind: FramePing}},
		{"report", AppendReport(nil, report), Frame{Kind: FrameReport, Report: report}},
		{"poll", AppendPoll(nil), Frame{Kind: FramePoll}},
		{"tally", AppendTally(nil, 300), Frame{Kind: FrameTally, Tally: 300}},
		{"unreliable", AppendGame(nil, &game), Frame{Kind: FrameGame, Game: game}},
		{"carried-frame", AppendCarried(nil, &carried), Frame{Kind: FrameCarried, Carried: carried}},
		{"portable", AppendPortable(nil, KeyOf("a")), Frame{Kind: FramePortable, Key: KeyOf("a")}},
		{"rider", AppendRider(nil, "b"), Frame{Kind: FrameRider, Parent: "b"}},
		{"carried-by-sender", AppendRider(nil, sampling.Avatar), Frame{Kind: FrameRider, Parent: sampling.Avatar}},
	}
	for _, f := range frames {
		if err != nil || !bytes.Equal(f.encoded, all[f.name]) {
			t.Errorf("%s encodes as\n%x, want\n%x", f.name, f.encoded, all[f.name])
		}
		datagram = append(append(datagram, all["later"]...), all[f.name]...)
	}
	for _, want := range frames {
		for range 2 {
			if datagram, err = new(Frame).Next(datagram, today); !errors.Is(err, ErrUnknown) {
				t.Fatalf("a frame from a later version: %v", err)
			}
		}
		var got Frame
		if datagram, err = got.Next(datagram, today); err != nil || got != want.Frame {
			t.Errorf("%s decodes as %+v: %v", want.name, got, err)
		}
	}
}

func TestAnOverlongMessageIsSkippedWholeAndTheNextArrives(t *testing.T) {
	var j Joiner
	for _, size := range []int{MaxChunk, MaxChunk + 1, MaxMessage + 1, 3 * MaxMessage, MaxMessage} {
		sent := bytes.Repeat([]byte{byte(kindGame)}, size)
		var got [][]byte
		var errs []error
		for _, chunk := range Split(sent) {
			if whole, err := j.Add(chunk); err != nil {
				errs = append(errs, err)
			} else if whole != nil {
				got = append(got, whole)
			}
		}
		if size <= MaxMessage && (len(got) != 1 || !bytes.Equal(got[0], sent) || errs != nil) || size > MaxMessage && (got != nil || len(errs) != 1) {
			t.Errorf("%d bytes gave %d messages and %v", size, len(got), errs)
		}
	}
}

func TestAnyTextMakesAReasonThatDecodes(t *testing.T) {
	for _, text := range []string{"a\nb\x1b\u202e", "\xff\xfe", "x" + strings.Repeat("é", 200)} {
		if _, err := Decode(Append(nil, &Result{Status: Refused, Reason: Reason(text)})); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzMessage(f *testing.F) {
	for _, b := range vectors(f) {
		f.Add(b)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		m, err := Decode(b)
		if err != nil {
			return
		}
		first := Append(nil, m)
		if again, err := Decode(first); err != nil || !bytes.Equal(Append(nil, again), first) || len(first) > len(b) {
			t.Errorf("%+v came back as %+v: %v", m, again, err)
		}
	})
}

func FuzzFrames(f *testing.F) {
	for _, b := range vectors(f) {
		f.Add(b)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		for len(b) > 0 {
			var frame Frame
			rest, err := frame.Next(b, today)
			if len(rest) >= len(b) || err == nil && (frame.Sample.Validate() != nil || len(frame.Game.Data) > MaxUnreliable || frame.Report.Loss > 1) {
				t.Fatalf("%x gave %+v, leaving %x", b, frame, rest)
			}
			b = rest
		}
	})
}

// FuzzJoiner takes pairs of bytes: a chunk's type, and its size in hundreds.
func FuzzJoiner(f *testing.F) {
	f.Add(append(bytes.Repeat([]byte{byte(kindPart), 159}, 20), byte(kindLastPart), 1, byte(kindBye), 0))
	f.Fuzz(func(t *testing.T, script []byte) {
		var j Joiner
		for ; len(script) >= 2; script = script[2:] {
			whole, _ := j.Add(append([]byte{script[0]}, make([]byte, 100*int(script[1]))...))
			if len(whole) > MaxMessage || len(j.parts) > MaxMessage {
				t.Fatalf("it returned %d bytes and holds %d", len(whole), len(j.parts))
			}
		}
	})
}

func TestAPresenceLeavesOutFlagsThatRepeat(t *testing.T) {
	hosting := Standing{Firm: true, Hosting: true, Root: stamps.Rooted}
	m := &Presence{Occupied: 2, Zones: []Membership{
		{Zone: 1, Standing: Standing{Firm: true}},
		{Zone: 2, Seniority: 300, Standing: hosting},
		{Zone: 3, Standing: hosting},
	}}
	want := vectors(t)["presence-flags"]
	if got := Append(nil, m); !bytes.Equal(got, want) {
		t.Errorf("it encodes as\n%x, want\n%x", got, want)
	}
	if got, err := Decode(want); err != nil || !reflect.DeepEqual(got, m) {
		t.Errorf("it decodes as %+v: %v", got, err)
	}
}

func TestAPullMayNameTheHostThatFeedsItsSender(t *testing.T) {
	m := &Pull{Zone: 1, Round: 7, FedBy: peer.ID{0xaa, 15: 0xbb}}
	want := vectors(t)["pull-fed"]
	if got := Append(nil, m); !bytes.Equal(got, want) {
		t.Errorf("it encodes as\n%x, want\n%x", got, want)
	}
	if got, err := Decode(want); err != nil || !reflect.DeepEqual(got, m) {
		t.Errorf("it decodes as %+v: %v", got, err)
	}
}
