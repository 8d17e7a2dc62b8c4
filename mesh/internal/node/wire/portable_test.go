package wire

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/portable"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

var lying = portable.Place{State: motion.State{Pos: motion.Vec{X: 1, Y: 2}, Yaw: 0.5, Pose: 4}}

func stub() *entity.Record {
	writer := peer.ID{0xaa, 15: 0xbb}
	state := &portable.State{Holder: writer, Authority: writer, Grabs: 2, Turn: 3, Hop: 1, Onward: "z", Place: lying}
	state.Place.Parent, state.Place.Offset.Pos.X = "b", 0.5
	return &entity.Record{ID: "a", Stamp: entity.Stamp{Counter: 5, Writer: writer}, Gone: true, Portable: state}
}

func portableMessages() map[string]Message {
	return map[string]Message{
		"moved":   &Result{Zone: 1, Run: 2, ID: entity.InputID{Seq: 9}, Status: Moved},
		"journey": &Offer{Zone: 1, ID: 9, Clock: 7, MadeAt: 3, Source: "a", Target: "a", Traveller: stub()},
		"places":  &Places{Zone: 1, IsFinal: true, Frames: "\xbe\xef"},
		"sealed":  &Records{Zone: 1, Seals: []*Seal{{Signer: peer.ID{0xaa}, Hashes: []RecordHash{{0xcc}}, Signature: [64]byte{0xdd}}}},
		"signer":  &Signer{Ticket: ticket.Ticket{Claims: []byte("{}")}},
	}
}

func TestAClaimMatchesItsVector(t *testing.T) {
	claim, want := portable.Claim{Grabs: 2, Turn: 3, Place: lying}, vectors(t)["claim"]
	if got, err := DecodeClaim(string(want)); err != nil || got != claim || !bytes.Equal([]byte(EncodeClaim(claim)), want) {
		t.Errorf("it decodes as %+v: %v", got, err)
	}
}

func TestAPatchCarriesAPortablesState(t *testing.T) {
	base, next := &entity.Record{ID: "a"}, stub()
	edits, ok := Diff(base, next)
	if got, err := (&Patch{ID: "a", Edits: edits}).Apply(base); !ok || err != nil || !reflect.DeepEqual(got, next) {
		t.Errorf("it makes %+v: %v", got, err)
	}
	base.Stamp.Counter = 6
	if _, ok := Diff(next, base); ok {
		t.Error("a patch can't take that state away")
	}
}

func FuzzClaim(f *testing.F) {
	f.Add(string(vectors(f)["claim"]))
	f.Fuzz(func(t *testing.T, arg string) {
		if c, err := DecodeClaim(arg); err == nil && c.Place.Check() != nil {
			t.Errorf("it took the unsound %+v", c)
		}
	})
}
