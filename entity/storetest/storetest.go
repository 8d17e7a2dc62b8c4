// Package storetest checks that an [entity.Store] keeps the contract.
//
//	func TestMyStore(t *testing.T) {
//		storetest.Run(t, storetest.Subject{Open: func(t *testing.T) entity.Store { return openMine(t) }})
//	}
package storetest

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// Subject is a store to be checked.
type Subject struct {
	// Open returns a client of the store. All that it returns share their records,
	// and may be the same value. The store needn't be empty.
	Open func(*testing.T) entity.Store
	// Owner is the player whom the store lets write, if it cares.
	Owner string
	// LoseReply runs a save so that it is stored, and yet fails. Nil stands for
	// a store whose answer is simply thrown away.
	LoseReply func(save func(context.Context) error) error
}

// Run checks the subject, in subtests.
func Run(t *testing.T, s Subject) {
	checks := map[string]func(*trial){
		"a record comes back whole":         (*trial).whole,
		"the greater stamp wins":            (*trial).stamps,
		"games and rooms are kept apart":    (*trial).apart,
		"a query gets what it asks for":     (*trial).queries,
		"a full batch of the largest fits":  (*trial).largest,
		"a lost reply is harmless":          (*trial).lostReply,
		"two writers race":                  (*trial).race,
		"a context that has ended is heard": (*trial).cancelled,
	}
	if _, canList := s.Open(t).(entity.ListingStore); canList {
		checks["a room is listed whole"] = (*trial).listing
	}
	if _, confirms := s.Open(t).(entity.ConfirmingStore); confirms {
		checks["only the stamp that is named is replaced"] = (*trial).replacing
		checks["of two who replace it, one stores all and one nothing"] = (*trial).replaceRace
	}
	for name, check := range checks {
		t.Run(name, func(t *testing.T) {
			check(&trial{t, s, s.Open(t), entity.Room{Game: "game", Name: rand.Text(), Owner: s.Owner}})
		})
	}
}

// trial is one check, in a room of its own.
type trial struct {
	*testing.T
	Subject
	store entity.Store
	room  entity.Room
}

// version returns a record whose attribute tells its stamp.
func version(id string, counter uint64, writer byte) entity.Filed {
	return entity.Filed{Record: &entity.Record{
		ID: id, Stamp: entity.Stamp{Counter: counter, Writer: peer.ID{writer}},
		Attributes: []entity.Attribute{{Name: "stamp", Value: entity.Text(fmt.Sprint(counter, writer))}},
	}}
}

func spawned(id, zone string) entity.Filed {
	f := version(entity.SpawnPrefix+id, 1, 1)
	f.Zone, f.Birth = zone, &entity.Birth{Class: "loot"}
	return f
}

func (t *trial) save(batch ...entity.Filed) {
	t.Helper()
	if err := t.store.Save(t.Context(), t.room, batch); err != nil {
		t.Fatal(err)
	}
}

// expect loads a zone with some placed entities, through another client.
func (t *trial) expect(zone string, placed []string, want ...entity.Filed) {
	t.Helper()
	got, err := t.Open(t.T).Load(t.Context(), t.room, entity.Query{Zone: zone, Placed: placed, Now: time.Hour})
	if err != nil || len(got) != len(want) {
		t.Fatalf("loaded %d records, want %d: %v", len(got), len(want), err)
	}
	for _, w := range want {
		if i := slices.IndexFunc(got, func(r *entity.Record) bool { return r.ID == w.ID }); i < 0 {
			t.Errorf("%q is missing", w.ID)
		} else if !reflect.DeepEqual(got[i], w.Record) {
			t.Errorf("loaded\n%.1000v, want\n%.1000v", *got[i], *w.Record)
		}
	}
}

func (t *trial) listing() {
	want := []entity.Filed{version("gate", 2, 1), spawned("a", "hall"), spawned("b", "yard")}
	t.save(want...)
	room := t.room
	t.room.Name += "2"
	t.save(version("shed", 1, 1))

	got, err := t.store.(entity.ListingStore).List(t.Context(), room)
	slices.SortFunc(got, func(a, b entity.Filed) int { return strings.Compare(a.ID, b.ID) })
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("listed %v, want %v: %v", got, want, err)
	}
}

func (t *trial) whole() {
	const later = 4_000_000_000 * time.Second
	full := entity.Filed{Record: &entity.Record{
		ID: "__дверь/..__", Stamp: entity.Stamp{Counter: 1_700_000_000_001, Writer: peer.ID{0xff, 15: 1}},
		Attributes: []entity.Attribute{
			{Name: "bool", Value: entity.Bool(true)}, {Name: "bytes", Value: entity.Bytes([]byte{0, 0xff})}, {Name: "float", Value: entity.Float(0.1 + 1e-17)},
			{Name: "int", Value: entity.Int(math.MinInt64)}, {Name: "none", Value: entity.Text("")}, {Name: "text", Value: entity.Text(" \"é\"\n\x00<")},
		},
		Receipts: []entity.Receipt{{InputID: entity.InputID{Origin: math.MaxUint64, Seq: 3}, Earlier: math.MaxUint64 - 1, At: time.Minute}},
		Pending:  []entity.Output{{ID: math.MaxUint64, Target: "gate", Input: "Open", Arg: "\xff\x00", Due: later, Depth: 2}},
		Fired:    []entity.Mark{{Connection: math.MaxUint32, Count: 1}},
		Tied:     []peer.ID{{7}},
	}}
	loot, tombstone := spawned("loot", "hall"), spawned("taken", "hall")
	loot.Birth.Pos, loot.Birth.Expires = motion.Vec{X: 1.0 / 3, Y: -2, Z: 1e-9}, later
	tombstone.Gone, tombstone.Attributes = true, nil
	loot.Version = 3
	loot.Attributes = append(loot.Attributes, entity.Attribute{Name: "tags", Value: entity.Data([]string{"rare"})})
	loot.Unconverted = []entity.Attribute{{Name: "weight", Value: entity.Text("heavy")}}
	t.save(full, loot, tombstone)
	t.expect("hall", []string{full.ID}, full, loot, tombstone)
}

func (t *trial) stamps() {
	for _, step := range []struct{ save, want entity.Filed }{
		{version("a", 10, 5), version("a", 10, 5)},
		{version("a", 9, 9), version("a", 10, 5)},
		{version("a", 10, 4), version("a", 10, 5)},
		{version("a", 10, 5), version("a", 10, 5)},
		{version("a", 10, 0xa0), version("a", 10, 0xa0)},
		{version("a", 11, 1), version("a", 11, 1)},
	} {
		t.save(step.save)
		t.expect("hall", []string{"a"}, step.want)
	}
	// One that loses doesn't keep the rest of its batch out.
	t.save(version("a", 1, 1), version("b", 1, 1))
	t.expect("hall", []string{"a", "b"}, version("a", 11, 1), version("b", 1, 1))
}

func (t *trial) apart() {
	name := t.room.Name
	rooms := [][2]string{{"game", name}, {"other", name}, {"game", name + "/2"}, {"gam", "e" + name}, {"", name}}
	for i, r := range rooms {
		t.room.Game, t.room.Name = r[0], r[1]
		t.save(version("a", uint64(100-i), 1))
	}
	for i, r := range rooms {
		t.room.Game, t.room.Name = r[0], r[1]
		t.expect("hall", []string{"a"}, version("a", uint64(100-i), 1))
	}
}

func (t *trial) queries() {
	t.expect("hall", []string{"gate"})
	gate, removed, here, there := version("gate", 1, 1), version("gate-2", 1, 1), spawned("1", "hall"), spawned("2", "hall-2")
	t.save(gate, removed, here, there)
	t.expect("hall", []string{"gate", "never written"}, gate, here)
	t.expect("hall-2", nil, there)
	t.expect("elsewhere", []string{"gate", "gate-2"}, gate, removed)
}

func (t *trial) largest() {
	var batch []entity.Filed
	for i := range entity.MaxBatch {
		f := spawned(fmt.Sprint(i), "hall")
		for n := 0; f.Size()+entity.MaxValue+20 < entity.MaxRecord; n++ {
			f.Attributes = append(f.Attributes, entity.Attribute{Name: fmt.Sprintf("z%02d", n), Value: entity.Text(strings.Repeat("x", entity.MaxValue))})
		}
		batch = append(batch, f)
	}
	t.save(batch...)
	t.expect("hall", nil, batch...)
}

func (t *trial) lostReply() {
	t.save(version("a", 1, 1))
	save := func(ctx context.Context) error { return t.store.Save(ctx, t.room, []entity.Filed{version("a", 2, 1)}) }
	if t.LoseReply == nil {
		_ = save(t.Context())
	} else if t.LoseReply(save) == nil {
		t.Fatal("the save succeeded, so its reply wasn't lost")
	}
	t.expect("hall", []string{"a"}, version("a", 2, 1))
	t.save(version("a", 2, 1))
	t.save(version("a", 3, 1))
	t.save(version("a", 2, 1))
	t.expect("hall", []string{"a"}, version("a", 3, 1))
}

func (t *trial) race() {
	const rounds = 15
	var writers sync.WaitGroup
	for writer := range byte(2) {
		store := t.Open(t.T)
		writers.Go(func() {
			for n := uint64(1); n <= rounds; n++ {
				batch := []entity.Filed{version("a", n, writer), version("b", n, 1-writer)}
				err := store.Save(t.Context(), t.room, batch)
				if err != nil {
					t.Error(err)
				}
				got, err := store.Load(t.Context(), t.room, entity.Query{Zone: "hall", Placed: []string{"a"}})
				if err != nil || len(got) != 1 || got[0].Stamp.Compare(batch[0].Stamp) < 0 {
					t.Errorf("after saving %v there is %v: %v", batch[0].Stamp, got, err)
				}
			}
		})
	}
	writers.Wait()
	t.expect("hall", []string{"a", "b"}, version("a", rounds, 1), version("b", rounds, 1))
}

func (t *trial) cancelled() {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := t.store.Load(ctx, t.room, entity.Query{Zone: "hall"})
	if saveErr := t.store.Save(ctx, t.room, []entity.Filed{version("a", 1, 1)}); err == nil || saveErr == nil {
		t.Errorf("loading gave %v, and saving %v", err, saveErr)
	}
}
