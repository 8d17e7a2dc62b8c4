package backup

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/entity/filestore"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

var home = entity.Room{Game: "game", Name: "CAFÉ"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func storeWith(t *testing.T, room entity.Room, records ...entity.Filed) *filestore.Store {
	t.Helper()
	store, err := filestore.Open(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	must(t, store.Save(t.Context(), room, records))
	return store
}

func placed(id string, counter uint64, value int64) entity.Filed {
	return entity.Filed{Record: &entity.Record{
		ID: id, Stamp: entity.Stamp{Counter: counter, Writer: peer.ID{1}},
		Attributes: []entity.Attribute{{Name: "items", Value: entity.Data([]string{"épée"})}, {Name: "value", Value: entity.Int(value)}},
	}}
}

func spawned(id string, counter uint64) entity.Filed {
	f := placed(entity.SpawnPrefix+id, counter, 0)
	f.Birth, f.Zone = &entity.Birth{Class: "loot"}, "hall"
	return f
}

func textOf(t testing.TB, records ...entity.Filed) string {
	t.Helper()
	var text strings.Builder
	must(t, (&Save{Game: home.Game, Room: home.Name, Records: records}).Write(&text))
	return text.String()
}

func export(t *testing.T, store entity.ListingStore) *Save {
	t.Helper()
	save, err := Export(t.Context(), store, home)
	must(t, err)
	return save
}

func TestASaveOfManyBatchesMovesWholeToAnotherStore(t *testing.T) {
	records := []entity.Filed{placed("gate", 5, 1)}
	for n := range 3 * entity.MaxBatch {
		records = append(records, spawned(fmt.Sprintf("%03d", n), 7))
	}
	var file bytes.Buffer
	must(t, export(t, storeWith(t, home, records...)).Write(&file))
	save, err := Read(&file)
	must(t, err)

	// As an interrupted import leaves it.
	other := storeWith(t, home, records[:entity.MaxBatch]...)
	must(t, save.Import(t.Context(), other, entity.Room{Game: "game", Name: "café"}))
	if got := export(t, other).Records; !reflect.DeepEqual(got, records) {
		t.Errorf("the other store has %d records of %d, or others", len(got), len(records))
	}
}

func TestAnExportFindsEachSpellingOfItsRoomAndNoOtherRoom(t *testing.T) {
	store := storeWith(t, home, placed("gate", 5, 1), placed("shed", 9, 1))
	must(t, store.Save(t.Context(), entity.Room{Game: "game", Name: "CAFE\u0301"}, []entity.Filed{placed("gate", 6, 2), placed("shed", 8, 2)}))
	if got, want := export(t, store).Records, []entity.Filed{placed("gate", 6, 2), placed("shed", 9, 1)}; !reflect.DeepEqual(got, want) {
		t.Errorf("exported %s", textOf(t, got...))
	}
	if _, err := Export(t.Context(), store, entity.Room{Game: "game", Name: "CAF"}); !errors.Is(err, ErrNoSave) {
		t.Errorf("another room: %v", err)
	}
}

func TestOnlyReplaceOverwritesAnotherSave(t *testing.T) {
	const ahead = 1 << 44
	now := time.UnixMilli(1_800_000_000_000)
	later := []entity.Filed{placed("gate", ahead, 2), placed("shed", 9, 2), spawned("new", 9)}
	later[1].Version = 2 // which it keeps, or else it would be migrated
	store := storeWith(t, home, later...)
	earlier := &Save{Records: []entity.Filed{placed("gate", 5, 1), spawned("old", 5)}}
	if err := earlier.Import(t.Context(), store, home); !errors.Is(err, ErrOtherSave) || !reflect.DeepEqual(export(t, store).Records, later) {
		t.Fatalf("an import over another save: %v", err)
	}

	must(t, earlier.Replace(t.Context(), store, home, now))
	want := []entity.Filed{
		placed("gate", 0, 1),
		{Record: &entity.Record{ID: "shed", Version: 2}},
		{Record: &entity.Record{ID: "~new", Birth: &entity.Birth{Class: "loot"}, Gone: true}, Zone: "hall"},
		spawned("old", 0),
	}
	for _, f := range want {
		f.Stamp = entity.Stamp{Counter: uint64(now.UnixMilli()), Writer: importer}
	}
	want[0].Stamp.Counter = ahead + 1
	if got := export(t, store).Records; !reflect.DeepEqual(got, want) {
		t.Errorf("the store has %s", textOf(t, got...))
	}
}

func TestAFileAsAnEditorSavesItReadsTheSame(t *testing.T) {
	want := []entity.Filed{placed("gate", 5, 1), spawned("a", 7)}
	text := textOf(t, want...)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	must(t, err)
	reordered := placed("gate", 5, 1)
	reordered.Attributes[0], reordered.Attributes[1] = reordered.Attributes[1], reordered.Attributes[0]
	for name, edited := range map[string]string{
		"CRLF":                  strings.ReplaceAll(text, "\n", "\r\n"),
		"a byte order mark":     "\ufeff" + text,
		"UTF-16":                utf16,
		"attributes reordered":  textOf(t, reordered, want[1]),
		"a default written out": strings.Replace(text, `"id"`, `"gone": false, "tied": [], "id"`, 1),
	} {
		if save, err := Read(strings.NewReader(edited)); err != nil || !reflect.DeepEqual(save.Records, want) {
			t.Errorf("%s: %+v, %v", name, save, err)
		}
	}
}

func TestAMistakeInAFileIsNamed(t *testing.T) {
	text := textOf(t, placed("gate", 5, 1), placed("shed", 5, 2), spawned("a", 7))
	for _, c := range []struct{ from, to, says string }{
		{`"value": "1"`, `"value": "one"`, `record 1, of the entity "gate": it is damaged: the attribute "value": "one" is not`},
		{`"value": "2"`, `"value": 2`, `record 2, of the entity "shed"`},
		{`"kind": "int"`, `"kind": "integer"`, `"integer" is not a kind`},
		{`"attributes"`, `"attribs"`, `there is no field "attribs"`},
		{`"records"`, `"record"`, `there is no field "record"`},
		{`"name": "items"`, `"name": "value"`, `the attribute "value" twice`},
		{`"shed"`, `"gate"`, `record 2 is the second of the entity "gate"`},
		{`"zone": "hall",`, ``, `the name of its "zone"`},
		{`"counter": 5`, `"counter": 18446744073709551615`, "its counter is too large"},
		{`"game": "game",`, `"game": "game"`, "line 4 is not JSON"},
		{"É", "\xc9", "line 4 is not UTF-8"},
		{`"zonemeshSave": 1`, `"zonemeshSave": 2`, "a later release"},
		{text, `{"tiledversion": "1.8"}`, "no exported save"},
		{text, ``, "line 1 is not JSON"},
	} {
		if _, err := Read(strings.NewReader(strings.Replace(text, c.from, c.to, 1))); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("with %q: %v, want %q", c.to, err, c.says)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(textOf(f, placed("gate", 5, 1), spawned("a", 7)))
	f.Fuzz(func(t *testing.T, text string) {
		first, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		var written bytes.Buffer
		must(t, first.Write(&written))
		if again, err := Read(&written); err != nil || len(again.Records) != len(first.Records) {
			t.Errorf("what was read can't be read again: %v", err)
		}
	})
}
