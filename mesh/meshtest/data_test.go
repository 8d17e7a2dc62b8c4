package meshtest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/world"
)

const packed entity.Field[[]string] = "items"

func withPack(spec *world.Spec, _ *Options) {
	spec.Classes = append(spec.Classes, &entity.Class{
		Name:       "pack",
		Saved:      true,
		Attributes: entity.Attributes{"items": entity.Data([]string{})},
		Inputs: map[string]entity.Handler{
			"Put": entity.Taking(func(tx *entity.Tx, item string) error {
				packed.Set(tx, append(packed.Get(tx), item))
				return nil
			}),
			"Copy": func(tx *entity.Tx) error {
				other, _ := tx.Entity(string(tx.Arg()))
				packed.Set(tx, packed.Get(other))
				return nil
			},
			"Look": func(tx *entity.Tx) error {
				other, isThere := tx.Entity(string(tx.Arg()))
				if !isThere {
					return errors.New("not here")
				}
				return fmt.Errorf("open: %t", other.Bool("open"))
			},
		},
	})
	spec.Entities = append(spec.Entities, world.Entity{ID: "pack", Class: "pack", Pos: hall})
}

func TestAListReachesEveryMemberTheNextHostAndTheNextVisit(t *testing.T) {
	store := &Store{}
	s, ada := visit(t, store, 0, withPack)
	bo := s.enter("bo", hall)
	var want []string
	put := func(a *actor) {
		want = append(want, fmt.Sprintf("a sword of the %dth age, much notched and too long to be packed by hand", len(want)))
		arg, err := entity.Encode(want[len(want)-1])
		must(t, err)
		a.does("pack", "Put", string(arg))
	}
	for range 40 {
		put(bo)
	}
	cy := s.enter("cy", hall)
	s.expect("pack", "items", entity.Data(want), ada, bo, cy)
	ada.Crash()
	put(cy)
	s.settle()
	s.expect("pack", "items", entity.Data(want), bo, cy)

	_, ada = visit(t, store, 1, withPack)
	if got := packed.Get(ada.Entity("pack")); !slices.Equal(got, want[:40]) {
		t.Errorf("the next visit finds %d items", len(got))
	}
}

func TestAHandlerReadsTheOtherEntitiesOfItsZone(t *testing.T) {
	s := newStory(t, withPack)
	ada := s.enter("ada", hallDoor)
	ada.does("gate", "Open", "")
	ada.does("chest", "Drop", "")
	ada.does("chest", "Drop", "")
	lying, taken := ada.loot()[0].ID, ada.loot()[1].ID
	ada.does(taken, "Take", "")
	for id, want := range map[string]string{
		"gate":    "open: true",
		"count":   "open: false",
		lying:     "open: false",
		taken:     "not here",
		"shed":    "not here", // though its host watches that zone
		"nothing": "not here",
	} {
		if r := ada.result(ada.send("pack", "Look", id)); r.Status != mesh.Refused || r.Reason != want {
			t.Errorf("looking at %s: %+v, want %q", id, r, want)
		}
	}
}

func TestAHandlerThatCannotReadAnotherEntitysValueIsRefused(t *testing.T) {
	s := newStory(t, withPack, func(spec *world.Spec, _ *Options) {
		odd := entity.Attributes{"items": entity.Data(map[string]int{"sword": 1})}
		spec.Entities = append(spec.Entities, world.Entity{ID: "odd", Class: "pack", Pos: hall, Attributes: odd})
	})
	ada := s.enter("ada", hall)
	if r := ada.result(ada.send("pack", "Copy", "odd")); r.Status != mesh.Refused || !strings.Contains(r.Reason, "can't be read as []string") {
		t.Errorf("the result is %+v", r)
	}
}
