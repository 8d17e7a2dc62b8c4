package filestore

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/entity/storetest"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

var home = entity.Room{Game: "game", Name: "HOME"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func loot(n, size int) entity.Filed {
	return entity.Filed{Zone: "hall", Record: &entity.Record{
		ID: fmt.Sprintf("~%04d", n), Stamp: entity.Stamp{Counter: 1}, Birth: &entity.Birth{Class: "loot"},
		Attributes: []entity.Attribute{{Name: "note", Value: entity.Text(strings.Repeat("x", size))}},
	}}
}

func hall(t *testing.T, s *Store) []*entity.Record {
	t.Helper()
	found, err := s.Load(t.Context(), home, entity.Query{Zone: "hall", Placed: []string{"gate"}})
	must(t, err)
	return found
}

// dirWith returns a directory whose store's file has these bytes.
func dirWith(t *testing.T, data []byte) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, FileName), data, 0o600))
	return dir
}

func contents(t *testing.T, dir string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, FileName))
	must(t, err)
	return data
}

func TestConformance(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "made", "on demand"))
	storetest.Run(t, storetest.Subject{Open: func(*testing.T) entity.Store { return s }})
}

func TestAFileInUseIsLeftToItsUser(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	if _, err := Open(dir); !errors.Is(err, ErrInUse) || !strings.Contains(err.Error(), dir) {
		t.Errorf("opening it again: %v", err)
	}
	must(t, s.Save(t.Context(), home, []entity.Filed{loot(1, 1)}))
}

func TestAFileOfALaterFormatIsLeftAlone(t *testing.T) {
	later := []byte(`{"format":99,"id":["has another shape"]}`)
	for name, edit := range map[string]func(*bbolt.Tx) error{
		"file": func(tx *bbolt.Tx) error { return tx.Bucket(metaBucket).Put(formatKey, []byte("2")) },
		"record": func(tx *bbolt.Tx) error {
			sum := checksum([]byte("k"), later)
			return tx.Bucket(recordsBucket).Put([]byte("k"), append([]byte{byte(sum >> 24), byte(sum >> 16), byte(sum >> 8), byte(sum)}, later...))
		},
	} {
		dir := t.TempDir()
		s := open(t, dir)
		must(t, errors.Join(s.db.Update(edit), s.Close()))
		before := contents(t, dir)
		if _, err := Open(dir); !errors.Is(err, entity.ErrLaterFormat) || !bytes.Equal(contents(t, dir), before) {
			t.Errorf("a later %s: %v", name, err)
		}
	}
}

// Damage to a page that is out of use does no harm, and needn't be noticed.
func TestADamagedFileIsRefusedAndLeftAloneOrReadsWhole(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	var batch []entity.Filed
	for n := range 40 {
		batch = append(batch, loot(n, 10*n))
	}
	// Twice, so that either of bbolt's two headers leads to these records.
	must(t, errors.Join(s.Save(t.Context(), home, batch), s.Save(t.Context(), home, batch)))
	want, used := hall(t, s), 0
	must(t, s.db.View(func(tx *bbolt.Tx) error { used = int(tx.Size()); return nil }))
	sound, page := contents(t, dir), s.db.Info().PageSize

	cases := [][]byte{nil, []byte("a text file"), bytes.Repeat([]byte{0}, used), sound[:used-page], sound[:page+100], sound[page:]}
	random := rand.New(rand.NewPCG(1, 1))
	for range 400 {
		// Half of it hits the headers of pages and of their items.
		data, at := bytes.Clone(sound), random.IntN(used)
		if random.IntN(2) == 0 {
			at = at/page*page + random.IntN(48)
		}
		data[at] ^= byte(1 + random.IntN(255))
		cases = append(cases, data)
	}
	refused := 0
	for i, data := range cases {
		dir := dirWith(t, data)
		s, err := Open(dir)
		if err == nil {
			if !reflect.DeepEqual(hall(t, s), want) {
				t.Errorf("case %d opened with other records", i)
			}
			must(t, s.Close())
		} else if refused++; !errors.Is(err, entity.ErrDamaged) || !bytes.Equal(contents(t, dir), data) {
			t.Errorf("case %d: %v", i, err)
		}
	}
	if refused < len(cases)/4 {
		t.Errorf("only %d of %d cases were refused", refused, len(cases))
	}
}

func TestExpiredRecordsAreForgotten(t *testing.T) {
	dir, brief := t.TempDir(), loot(1, 1)
	brief.Birth.Expires = time.Hour
	s := open(t, dir)
	must(t, s.Save(t.Context(), home, []entity.Filed{brief, loot(2, 1)}))
	_, err := s.Load(t.Context(), home, entity.Query{Zone: "hall", Now: time.Hour})
	must(t, errors.Join(err, s.Close()))
	if left := hall(t, open(t, dir)); len(left) != 1 || left[0].ID != "~0002" {
		t.Errorf("what is left is %v", left)
	}
}

// released is what testdata/saves/v1 holds. Neither may ever change.
func released() []entity.Filed {
	stamp := entity.Stamp{Counter: 1_798_000_000_000, Writer: peer.ID{0xaa, 15: 0xbb}}
	return []entity.Filed{{Record: &entity.Record{
		ID: "gate", Stamp: stamp,
		Attributes: []entity.Attribute{
			{Name: "b", Value: entity.Bool(true)}, {Name: "f", Value: entity.Float(1.5)}, {Name: "i", Value: entity.Int(-2)},
			{Name: "t", Value: entity.Text("é")}, {Name: "y", Value: entity.Bytes([]byte{0xff})},
		},
		Receipts: []entity.Receipt{{InputID: entity.InputID{Origin: 6, Seq: 9}, Earlier: 5, At: time.Second}},
		Pending:  []entity.Output{{ID: 7, Target: "n", Input: "Add", Arg: "1", Due: time.Second, Depth: 1}},
		Fired:    []entity.Mark{{Connection: 8, Count: 2}},
		Tied:     []peer.ID{stamp.Writer},
	}}, {Zone: "hall", Record: &entity.Record{
		ID: "~1", Stamp: stamp, Gone: true, Birth: &entity.Birth{Class: "loot", Pos: motion.Vec{X: 1, Y: 2, Z: 3}, Expires: time.Hour},
	}}}
}

func TestAFileOfTheFirstFormatOpensWhole(t *testing.T) {
	s, want := open(t, dirWith(t, contents(t, "../../testdata/saves/v1"))), released()
	if got := hall(t, s); len(got) != 2 || !reflect.DeepEqual(got[0], want[0].Record) || !reflect.DeepEqual(got[1], want[1].Record) {
		t.Errorf("it holds %+v", got)
	}
	must(t, s.Save(t.Context(), home, []entity.Filed{loot(2, 1)}))
}
