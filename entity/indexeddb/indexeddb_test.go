//go:build js

// These need a browser. The integration tests of package cmd run them in one.
package indexeddb

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"syscall/js"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/entity/storetest"
)

// The listing of the API can't see a package that builds only for a browser.
var (
	_ func(context.Context, string) (*Store, error) = Open
	_ interface {
		entity.OwnedStore
		entity.ListingStore
		io.Closer
	} = (*Store)(nil)
)

var home = entity.Room{Game: "game", Name: "HOME", Owner: "ada"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, name string) *Store {
	t.Helper()
	s, err := Open(t.Context(), name)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func placed(id string, counter uint64) entity.Filed {
	return entity.Filed{Record: &entity.Record{ID: id, Stamp: entity.Stamp{Counter: counter}}}
}

func TestItKeepsTheContract(t *testing.T) {
	storetest.Run(t, storetest.Subject{Open: func(t *testing.T) entity.Store { return open(t, "contract") }})
}

func TestTheFirstClaimHolds(t *testing.T) {
	s := open(t, t.Name())
	for _, claimant := range []string{"ada", "bo"} {
		if owner, err := s.Claim(t.Context(), entity.Room{Game: "game", Name: "HOME", Owner: claimant}); owner != "ada" || err != nil {
			t.Errorf("%s is told that it is %q's: %v", claimant, owner, err)
		}
	}
}

func TestWhatHasExpiredIsForgotten(t *testing.T) {
	s, loot := open(t, t.Name()), placed("~1", 1)
	loot.Zone, loot.Birth = "hall", &entity.Birth{Class: "loot", Expires: time.Minute}
	must(t, s.Save(t.Context(), home, []entity.Filed{loot}))
	_, err := s.Load(t.Context(), home, entity.Query{Zone: "hall", Now: time.Hour})
	must(t, err)
	if left, err := s.List(t.Context(), home); len(left) > 0 || err != nil {
		t.Errorf("%v is left: %v", left, err)
	}
}

func TestARecordThatCannotBeReadIsLeftAsItIs(t *testing.T) {
	s := open(t, t.Name())
	must(t, s.transact(t.Context(), "readwrite", func(tx *transaction) { tx.table(records).Call("put", 7, key(home, "", "gate")) }))
	saveErr := s.Save(t.Context(), home, []entity.Filed{placed("gate", 9), placed("shed", 9)})
	found, loadErr := s.Load(t.Context(), home, entity.Query{Zone: "hall", Placed: []string{"gate", "shed"}})
	for _, err := range []error{saveErr, loadErr} {
		if skipped, isPartial := errors.AsType[*entity.SkippedError](err); !isPartial || !slices.Equal(skipped.IDs, []string{"gate"}) || !errors.Is(err, entity.ErrDamaged) {
			t.Errorf("the error is %v", err)
		}
	}
	if len(found) != 1 || found[0].ID != "shed" {
		t.Errorf("loaded %v", found)
	}
}

func TestAStepThatThrowsUndoesItsTransaction(t *testing.T) {
	s := open(t, t.Name())
	err := s.transact(t.Context(), "readwrite", func(tx *transaction) {
		tx.then(tx.table(records).Call("put", "text", key(home, "", "gate")), func(js.Value) { tx.table("no such table") })
	})
	if left, listErr := s.List(t.Context(), home); err == nil || !strings.Contains(err.Error(), "NotFoundError") || len(left) > 0 || listErr != nil {
		t.Errorf("it fails with %v, and leaves %v: %v", err, left, listErr)
	}
}

func TestALaterReleaseInAnotherTabTakesTheDatabase(t *testing.T) {
	s, later := open(t, t.Name()), newOperation()
	request := js.Global().Get("indexedDB").Call("open", t.Name(), format+1)
	later.on(request, "success", func() { later.end(nil) })
	must(t, later.wait(t.Context()))
	if err := s.Save(t.Context(), home, []entity.Filed{placed("gate", 1)}); err == nil || !strings.Contains(err.Error(), "reload the page") {
		t.Errorf("saving: %v", err)
	}
	if _, err := Open(t.Context(), t.Name()); !errors.Is(err, entity.ErrLaterFormat) {
		t.Errorf("opening it again: %v", err)
	}
}
