package mesh_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/world"
)

func gatehouse(string) (*world.World, error) {
	return world.New(world.Spec{Entities: []world.Entity{{ID: "gate", Class: "door"}}})
}

// descend returns once a session is ready on the next level.
func descend(t *testing.T, s *mesh.Session, setup string) {
	t.Helper()
	play(t, []*mesh.Session{s}, "the lead", s.Leads)
	before := s.World()
	must(t, s.NextLevel(setup))
	play(t, []*mesh.Session{s}, "level "+setup, func() bool { return s.World() != before && s.Synced(s.Zone()) })
}

func TestAnotherGoroutineNeverSeesTheEndOfALevel(t *testing.T) {
	s := join(t, mesh.Config{Signaler: listen(t), Room: "r", Generate: gatehouse})
	var isOver atomic.Bool
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer isOver.Store(true)
	watcher.Go(func() {
		for last := s.Now(); !isOver.Load(); {
			now := s.Now()
			if err := s.Err(); err != nil || now.Before(last) {
				t.Errorf("the time is %v after %v, and the error %v", now, last, err)
				return
			}
			last = now
		}
	})
	for i := range 8 {
		descend(t, s, fmt.Sprint(i))
	}
}

func TestATokenThatFailsOnceDoesNotEndTheChange(t *testing.T) {
	var calls atomic.Int32
	token := func(context.Context) (string, error) {
		if calls.Add(1) == 2 {
			return "", errors.New("the refresh timed out")
		}
		return "ada", nil
	}
	descend(t, join(t, mesh.Config{Signaler: listen(t), Room: "r", Generate: gatehouse, Token: token}), "2")
}

type slowStore struct{ entity.Store }

func (s slowStore) Save(ctx context.Context, room entity.Room, batch []entity.Filed) error {
	select {
	case <-time.After(200 * time.Millisecond):
		return s.Store.Save(ctx, room, batch)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestALevelIsLoadedAgainOnlyOnceItHasBeenSaved(t *testing.T) {
	s := join(t, mesh.Config{Signaler: listen(t), Room: "r", Setup: "1", Generate: gatehouse, Store: slowStore{&meshtest.Store{}}})
	_, err := s.Input("gate", "Open", nil)
	must(t, err)
	isOpen := func() bool { return s.Entity("gate").Bool("open") }
	play(t, []*mesh.Session{s}, "the gate to open", isOpen)
	descend(t, s, "1")
	play(t, []*mesh.Session{s}, "the gate to be open still", isOpen)
}
