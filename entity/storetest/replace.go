package storetest

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/zonemesh/zonemesh/entity"
)

// These checks are for an entity.ConfirmingStore.

func (t *trial) replace(store entity.Store, was entity.Stamp, batch ...entity.Filed) error {
	return store.(entity.ConfirmingStore).Replace(t.Context(), t.room, was, batch)
}

func (t *trial) replacing() {
	placed := []string{"head", "a", "b"}
	first := []entity.Filed{version("head", 1, 1), version("a", 1, 1)}
	second := []entity.Filed{version("head", 2, 1), version("a", 2, 1), version("b", 2, 1)}
	for _, step := range []struct {
		was         entity.Stamp
		batch, want []entity.Filed
		err         error
	}{
		{was: first[0].Stamp, batch: second, err: entity.ErrConflict},
		{batch: first, want: first},
		{batch: second, want: first, err: entity.ErrConflict},
		{was: version("head", 1, 2).Stamp, batch: second, want: first, err: entity.ErrConflict},
		{was: first[0].Stamp, batch: second, want: second},
		{was: first[0].Stamp, batch: second, want: second, err: entity.ErrConflict},
	} {
		if err := t.replace(t.store, step.was, step.batch...); !errors.Is(err, step.err) {
			t.Fatalf("replacing %v gave %v, want %v", step.was, err, step.err)
		}
		t.expect("hall", placed, step.want...)
	}
}

// replaceRace has two writers try each step with a group of their own. All of one must be stored, and none of the other.
func (t *trial) replaceRace() {
	const rounds, group = 6, 17
	stores := []entity.Store{t.Open(t.T), t.Open(t.T)}
	var placed []string
	for i := range group {
		placed = append(placed, fmt.Sprint("member", i))
	}
	var was entity.Stamp
	for round := uint64(1); round <= rounds; round++ {
		var writers sync.WaitGroup
		var winner atomic.Pointer[[]entity.Filed]
		for writer, store := range stores {
			var batch []entity.Filed
			for _, id := range placed {
				batch = append(batch, version(id, round, byte(writer)))
			}
			writers.Go(func() {
				err := t.replace(store, was, batch...)
				if err == nil && !winner.CompareAndSwap(nil, &batch) {
					t.Errorf("both writers replaced %v", was)
				} else if err != nil && !errors.Is(err, entity.ErrConflict) {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		if winner.Load() == nil {
			t.Fatalf("neither writer replaced %v", was)
		}
		t.expect("hall", placed, *winner.Load()...)
		was = (*winner.Load())[0].Stamp
	}
}
