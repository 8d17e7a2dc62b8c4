package meshtest

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/entity/backup"
	"github.com/zonemesh/zonemesh/entity/filestore"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// keptPortables has a placed, a Confirmed and a spawned portable, each blasted once and left in the yard. Every later release must open it.
const keptPortables = "../../testdata/saves/portables/yard.json"

func TestAKeptSaveHasItsPortablesWhereTheyWereLeft(t *testing.T) {
	file, err := os.Open(keptPortables)
	must(t, err)
	save, err := backup.Read(file)
	must(t, err)
	must(t, file.Close())
	store, err := filestore.Open(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	must(t, save.Import(t.Context(), store, entity.Room{Name: "depot"}))

	s := newStory(t, withPortables, func(_ *world.Spec, o *Options) {
		o.MakerOwns, o.Start = true, time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	})
	ada := s.arrive(Account{Player: "ada"}, mesh.Config{Name: "ada", Room: "depot", Store: store}, hallDoor)
	s.settle()
	blasted := slices.DeleteFunc(slices.Collect(ada.Entities()), func(e mesh.Entity) bool { return e.Int("blasts") != 1 })
	if len(blasted) != 3 {
		t.Fatalf("the save gave %+v", blasted)
	}
	for _, e := range blasted {
		s.expectPortable(e.ID, "yard", insideYard.Add(inArms.Pos), nil, ada)
	}
}
