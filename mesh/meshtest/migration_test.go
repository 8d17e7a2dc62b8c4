package meshtest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// purse puts one in the hall, as some release of a game has it. Its input Set takes
// NAME=VALUE, and Touch changes the record and none of those attributes.
func purse(version int, defaults entity.Attributes, migrate func(from int, saved entity.Attributes) error) func(*world.Spec, *Options) {
	attributes := entity.Attributes{"touches": entity.Int(0)}
	maps.Copy(attributes, defaults)
	class := &entity.Class{
		Name: "purse", Saved: true, Version: version, Migrate: migrate, Attributes: attributes,
		Inputs: map[string]entity.Handler{
			"Set": func(tx *entity.Tx) error {
				name, text, _ := strings.Cut(string(tx.Arg()), "=")
				v, err := entity.Parse(attributes[name].Kind(), text)
				tx.Set(name, v)
				return err
			},
			"Touch": func(tx *entity.Tx) error {
				tx.Set("touches", entity.Int(tx.Int("touches")+1))
				return nil
			},
		},
	}
	return func(spec *world.Spec, _ *Options) {
		spec.Classes = append(spec.Classes, class)
		spec.Entities = append(spec.Entities, world.Entity{ID: "purse", Class: "purse", Pos: hall})
	}
}

var (
	goldAsInt  = entity.Attributes{"gold": entity.Int(0)}
	goldAsText = entity.Attributes{"gold": entity.Text("")}
)

// savedBy returns a shared store, in which a release of the game has saved one input.
func savedBy(t *testing.T, release func(*world.Spec, *Options), set string) *Store {
	t.Helper()
	store := &Store{}
	store.SetShared(true)
	_, ada := visit(t, store, 0, release)
	ada.does("purse", "Set", set)
	ada.Close()
	return store
}

func storedPurse(t *testing.T, store *Store) *entity.Record {
	t.Helper()
	for key, f := range store.records {
		if key.id == "purse" {
			return f.Record
		}
	}
	t.Fatal("the purse isn't saved")
	return nil
}

func TestASaveIsMigratedOnceThoughTwoPeersLoadIt(t *testing.T) {
	store := savedBy(t, purse(0, goldAsInt, nil), "gold=7")
	inPence := purse(1, goldAsInt, func(_ int, saved entity.Attributes) error {
		saved["gold"] = entity.Int(100 * saved["gold"].Int()) // which would show if it ran twice
		return nil
	})
	for day := 1; day <= 3; day++ {
		s, ada := visit(t, store, day, inPence)
		bo := s.keeper("bo", peer.Guest, store, hall)
		cy := s.enter("cy", hall)
		s.expect("purse", "gold", entity.Int(700), ada, bo, cy)
		if day > 1 {
			cy.does("purse", "Touch", "")
		}
		ada.Crash()
		s.settle()
		s.expect("purse", "gold", entity.Int(700), bo, cy)
		bo.Close()
	}
	if r := storedPurse(t, store); r.Version != 1 {
		t.Errorf("the store has %+v", r)
	}
}

func TestANumberChangesItsKindWhereThatLosesNothing(t *testing.T) {
	store := savedBy(t, purse(0, goldAsInt, nil), "gold=7")
	s, ada := visit(t, store, 1, purse(0, entity.Attributes{"gold": entity.Float(0)}, nil))
	s.expect("purse", "gold", entity.Float(7), ada)
	ada.does("purse", "Set", "gold=7.5")
	ada.Close()

	_, ada = visit(t, store, 2, purse(0, goldAsInt, nil))
	if told := events[mesh.Unconverted](ada); len(told) != 1 || told[0].Value != entity.Float(7.5) {
		t.Errorf("told %v", told)
	}
}

func TestAValueThatDoesNotFitIsReportedAndKeptForALaterMigration(t *testing.T) {
	store := savedBy(t, purse(0, goldAsText, nil), "gold=a dozen")

	s, ada := visit(t, store, 1, purse(0, goldAsInt, nil))
	s.expect("purse", "gold", entity.Int(0), ada)
	ada.does("purse", "Touch", "")
	s.settle()
	want := mesh.Unconverted{Entity: "purse", Attribute: "gold", Value: entity.Text("a dozen")}
	if told := events[mesh.Unconverted](ada); !slices.Equal(told, []mesh.Unconverted{want}) {
		t.Errorf("told %v", told)
	}
	ada.Close()

	s, ada = visit(t, store, 2, purse(1, goldAsInt, func(_ int, saved entity.Attributes) error {
		if saved["gold"].Text() == "a dozen" {
			saved["gold"] = entity.Int(12)
		}
		return nil
	}))
	s.expect("purse", "gold", entity.Int(12), ada)
	s.expect("purse", "touches", entity.Int(1), ada)
	if told := events[mesh.Unconverted](ada); len(told) > 0 {
		t.Errorf("once it is migrated, told %v", told)
	}
}

func TestASaveThatCannotBeMigratedIsLeftAsItIs(t *testing.T) {
	fails := func(int, entity.Attributes) error { return errors.New("no such coin") }
	panics := func(int, entity.Attributes) error { panic("no such coin") }
	bulky := entity.Attributes{}
	for _, name := range strings.Fields("a b c d e") {
		bulky[name] = entity.Data(strings.Repeat("x", 8000))
	}
	swells := func(_ int, saved entity.Attributes) error {
		maps.Copy(saved, bulky)
		return nil
	}
	for want, release := range map[string]func(*world.Spec, *Options){
		"migrated from version 2 of class purse, it takes": purse(3, bulky, swells),
		"version 2 of class purse, and the game has 1":     purse(1, goldAsInt, nil),
		"from version 2 of class purse: no such coin":      purse(3, goldAsInt, fails),
		"it panicked: no such coin":                        purse(3, goldAsInt, panics),
	} {
		store := savedBy(t, purse(2, goldAsInt, nil), "gold=7")
		before := storedPurse(t, store)
		s, ada := visit(t, store, 1, release)
		ada.does("purse", "Touch", "")
		ada.does("gate", "Open", "")
		s.Run(5 * time.Second)
		if err := ada.Store(); err == nil || !strings.Contains(err.Error(), want) || storedPurse(t, store) != before {
			t.Errorf("%s: the store says %v, and has %+v", want, err, storedPurse(t, store))
		}
		if ada.Entity("gate").Unsaved {
			t.Errorf("%s: the rest isn't saved", want)
		}
	}
}

// slowStart fails each load of a whole zone, as if that were still under way.
type slowStart struct{ *Store }

func (s slowStart) Load(ctx context.Context, room entity.Room, q entity.Query) ([]*entity.Record, error) {
	if q.Now != 0 {
		return nil, errStore
	}
	return s.Store.Load(ctx, room, q)
}

func TestAPeerThatHasYetToLoadSavesOverNothingUnread(t *testing.T) {
	for name, c := range map[string]struct {
		earlier func(*world.Spec, *Options)
		isWhole func(*entity.Record) bool
	}{
		"a later version":        {purse(1, goldAsText, nil), func(r *entity.Record) bool { return r.Version == 1 }},
		"a value that won't fit": {purse(0, goldAsText, nil), func(r *entity.Record) bool { return len(r.Unconverted) == 1 }},
	} {
		store := savedBy(t, c.earlier, "gold=a dozen")
		s, ada := visit(t, &Store{}, 1, purse(0, goldAsInt, nil))
		ada.does("purse", "Touch", "")
		bo := s.keeper("bo", peer.Guest, slowStart{store}, hall)
		s.within(time.Minute, "bo's save", func() bool { return bo.Unsaved() <= 1 && !bo.Entity("purse").Unsaved })
		if r := storedPurse(t, store); !c.isWhole(r) {
			t.Errorf("%s: the store has %+v", name, r)
		}
	}
}

func TestAGuestsCopyOfPlayWithoutASkippedRecordNeverReplacesIt(t *testing.T) {
	fails := func(int, entity.Attributes) error { return errors.New("no such coin") }
	for name, mistake := range map[string]func(*world.Spec, *Options){
		"a migration that fails": purse(3, goldAsInt, fails),
		"an earlier release":     purse(1, goldAsInt, nil),
	} {
		t.Run(name, func(t *testing.T) {
			owners, guests := savedBy(t, purse(2, goldAsInt, nil), "gold=7"), &Store{}
			s, ada := visit(t, owners, 1, mistake)
			bo := s.keeper("bo", peer.Guest, guests, hall)
			bo.does("purse", "Touch", "")
			bo.does("gate", "Open", "")
			s.Run(5 * time.Second)
			bo.Close()
			ada.Close()

			s, ada = visit(t, owners, 2, purse(3, goldAsInt, nil))
			s.expect("gate", "open", yes, ada)
			bo = s.keeper("bo", peer.Guest, guests, hall)
			s.settle()
			s.expect("purse", "gold", entity.Int(7), ada, bo)
		})
	}
}

func TestAValueThatPlayHasReplacedIsKeptApartAndDoesNotComeBack(t *testing.T) {
	goldAsFloat := entity.Attributes{"gold": entity.Float(0)}
	store := savedBy(t, purse(0, goldAsFloat, nil), "gold=7.5")
	_, ada := visit(t, store, 1, purse(0, goldAsInt, nil))
	ada.does("purse", "Set", "gold=3")
	ada.Close()

	var found entity.Attributes
	startsAfresh := purse(1, goldAsFloat, func(_ int, saved entity.Attributes) error {
		found = maps.Clone(saved)
		delete(saved, "gold")
		return nil
	})
	for day := 2; day <= 3; day++ {
		s, ada := visit(t, store, day, startsAfresh)
		s.expect("purse", "gold", entity.Float(0), ada)
		ada.does("purse", "Touch", "")
		ada.Close()
	}
	if want := (entity.Attributes{"gold": entity.Int(3), "gold~1": entity.Float(7.5)}); !maps.Equal(found, want) {
		t.Errorf("the migration found %v", found)
	}
}
