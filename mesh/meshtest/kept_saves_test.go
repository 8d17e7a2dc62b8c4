package meshtest

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/entity/filestore"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

// Every later release must open these. They never change.
const (
	// keptFile is ada's, with a room of two levels and a character in her own store.
	keptFile = "../../testdata/saves/v2"
	// keptSealedRecord is a count of 1, as a referee with the secret "secret" saved it in a shared store.
	keptSealedRecord = "../../testdata/saves/signed/count.json"
)

const keptLoot entity.Field[[]string] = "loot"

func keptClasses() []*entity.Class {
	pocket := func(tx *entity.Tx) error {
		keptLoot.Set(tx, append(keptLoot.Get(tx), string(tx.Arg())))
		return nil
	}
	light := func(tx *entity.Tx) error {
		tx.Set("lit", entity.Bool(true))
		return nil
	}
	return []*entity.Class{
		{Name: "pack", Confirmed: true, Attributes: entity.Attributes{"loot": entity.Data([]string{})}, Inputs: map[string]entity.Handler{"Pocket": pocket}},
		{Name: "lamp", Saved: true, Version: 1, Attributes: entity.Attributes{"lit": entity.Bool(false), "colour": entity.Int(0)}, Inputs: map[string]entity.Handler{"Light": light}},
		{Name: "crate", Portable: true},
	}
}

func keptLevels(classes []*entity.Class, players world.Players) func(string) (*world.World, error) {
	return func(string) (*world.World, error) {
		placed := []world.Entity{{ID: "lamp", Class: "lamp"}, {ID: "crate", Class: "crate"}}
		return world.New(world.Spec{Classes: classes, Players: players, Entities: placed})
	}
}

// visitKept has a player enter a room alone, in some year.
func visitKept(t *testing.T, year int, player string, cfg mesh.Config) (*Sim, *Peer) {
	t.Helper()
	sim := New(Options{MakerOwns: true, Start: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)})
	p, err := sim.JoinAs(Account{Player: player}, cfg, nil)
	must(t, err)
	sim.Run(15 * time.Second)
	must(t, p.Err())
	must(t, p.Store())
	return sim, p
}

func openKeptFile(t *testing.T) *filestore.Store {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(keptFile)))
	store, err := filestore.Open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

func TestAKeptFileHasEachLevelAndThePlayersPack(t *testing.T) {
	for setup, want := range map[string]struct {
		isLit bool
		crate motion.Vec
	}{
		"cellar": {isLit: true},
		"attic":  {crate: motion.Vec{X: 3, Y: 4}},
	} {
		generate := keptLevels(keptClasses(), world.Players{Class: "pack"})
		_, ada := visitKept(t, 2030, "ada", mesh.Config{Room: "home", Setup: setup, Generate: generate, Store: openKeptFile(t)})
		if lamp, crate := ada.Entity("lamp"), ada.Entity("crate"); lamp.Bool("lit") != want.isLit || crate.Pos != want.crate {
			t.Errorf("in the %s the lamp is lit: %v, and the crate at %v", setup, lamp.Bool("lit"), crate.Pos)
		}
		if loot := keptLoot.Get(ada.OwnEntity()); !slices.Equal(loot, []string{"key"}) {
			t.Errorf("in the %s her pack has %q", setup, loot)
		}
	}
}

func TestAKeptFileKnowsItsOwner(t *testing.T) {
	owner, err := openKeptFile(t).Claim(t.Context(), entity.Room{Name: "HOME", Owner: "eve"})
	if err != nil || owner != "ada" {
		t.Errorf("it is %q's: %v", owner, err)
	}
}

func TestAKeptFileHasAValueThatOnlyALaterVersionConverts(t *testing.T) {
	classes := keptClasses()
	lamp := classes[1]
	lamp.Version = 2
	lamp.Migrate = func(from int, saved entity.Attributes) error {
		if from == 1 && saved["colour"].Text() == "red" {
			saved["colour"] = entity.Int(0xff0000)
		}
		return nil
	}
	generate := keptLevels(classes, world.Players{Class: "pack"})
	_, ada := visitKept(t, 2030, "ada", mesh.Config{Room: "home", Setup: "cellar", Generate: generate, Store: openKeptFile(t)})
	if colour := ada.Entity("lamp").Int("colour"); colour != 0xff0000 {
		t.Errorf("the colour is %#x", colour)
	}
}

func TestAKeptFileHasACharacterThatGoesFromRoomToRoom(t *testing.T) {
	generate := keptLevels(keptClasses(), world.Players{Class: "pack", OwnStore: true})
	_, ada := visitKept(t, 2030, "ada", mesh.Config{Room: "somewhere new", Generate: generate, PlayerStore: openKeptFile(t)})
	if loot := keptLoot.Get(ada.OwnEntity()); !slices.Equal(loot, []string{"heirloom"}) {
		t.Errorf("her pack has %q", loot)
	}
}

func TestAKeptSealIsBelieved(t *testing.T) {
	saved, err := os.ReadFile(keptSealedRecord)
	must(t, err)
	record, store := &entity.Record{}, sharedStore()
	must(t, record.UnmarshalBinary(saved))
	must(t, store.Save(t.Context(), testRoom, []entity.Filed{{Record: record}}))

	s := newStory(t, signed.edit)
	s.forged = true // the checker hasn't seen the record written
	referee := s.arrive(Account{Role: peer.Dedicated}, mesh.Config{Store: store, SaveSecret: "secret"}, hall)
	s.Run(10 * time.Second)
	s.expect("count", "value", entity.Int(1), referee)
}
