package filestore

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/signal"
)

// visitVariable makes the test's program play a visit, with the saves in that directory.
const visitVariable = "ZONEMESH_TEST_VISIT"

func TestMain(m *testing.M) {
	if dir := os.Getenv(visitVariable); dir != "" {
		panic(visit(dir))
	}
	m.Run()
}

// hoard is what a visit tells of its room. All of it only grows.
type hoard struct{ dropped, taken, ticks int64 }

// mine has a chest that drops loot, of which every other piece is taken.
func mine() (*world.World, error) {
	return world.New(world.Spec{
		Entities: []world.Entity{{ID: "chest", Class: "chest"}},
		Classes: []*entity.Class{{
			Name: "chest", Saved: true, Attributes: entity.Attributes{"dropped": entity.Int(0)},
			Inputs: map[string]entity.Handler{"Drop": func(tx *entity.Tx) error {
				tx.Set("dropped", entity.Int(tx.Int("dropped")+1))
				id := tx.Spawn(entity.Spawn{Class: "loot"})
				if tx.Int("dropped")%2 == 0 {
					tx.Send(id, "Take", nil)
				}
				return nil
			}},
		}, {
			Name: "loot", Saved: true,
			Inputs: map[string]entity.Handler{"Take": func(tx *entity.Tx) error { tx.Despawn(); return nil }},
		}},
	})
}

// visit is a whole room, until it is killed: a signaler, a guest who hosts and
// plays, and an owner who saves. It prints what the owner sees whenever nothing
// is unsaved. Beside that it saves without a pause, so that most kills come in
// the middle of a write.
func visit(dir string) error {
	ctx := context.Background()
	store, err := Open(dir)
	w, worldErr := mine()
	server, listenErr := signal.Listen("127.0.0.1:0", signal.Config{})
	if err := errors.Join(err, worldErr, listenErr); err != nil {
		return err
	}
	go func() {
		room := entity.Room{Name: "CLOCK"}
		last, err := store.Load(ctx, room, entity.Query{Zone: "z", Placed: []string{"tick"}})
		for n := append(last, &entity.Record{})[0].Stamp.Counter; err == nil; n++ {
			fmt.Println("tick", n)
			err = store.Save(ctx, room, []entity.Filed{{Record: &entity.Record{ID: "tick", Stamp: entity.Stamp{Counter: n + 1}}}})
		}
		panic(err)
	}()
	owner, err := mesh.Join(ctx, mesh.Config{Signaler: server.URL(), Room: "mine", World: w, Store: store, NoHost: true})
	if err != nil {
		return err
	}
	guest, err := mesh.Start(mesh.Config{Signaler: server.URL(), Room: "mine", World: w})
	if err != nil {
		return err
	}
	bot.Run(ctx, func() {
		owner.Update()
		if owner.Unsaved() == 0 {
			lying := -1 // the chest isn't loot
			for range owner.Entities() {
				lying++
			}
			fmt.Println("room", owner.Entity("chest").Int("dropped"), lying)
		}
		guest.Update()
		if guest.Hosts(world.DefaultZone) && rand.IntN(6) == 0 {
			_, _ = guest.Input("chest", "Drop", nil) // the room's totals tell what came of it
		}
	})
	return nil
}

// killVisit kills a visit a while after its first report. It checks that report
// against what earlier visits had had acknowledged, and returns what this one has.
func killVisit(t *testing.T, dir string, after time.Duration, acknowledged hoard) hoard {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), visitVariable+"="+dir), os.Stderr
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	kill := func() { _ = cmd.Process.Kill() }
	timer, reported := time.AfterFunc(time.Minute, kill), false
	if after < 0 { // while it starts, and opens the file
		timer.Reset(-after)
	}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		now, lying := acknowledged, int64(0)
		if _, err := fmt.Sscanf(lines.Text(), "room %d %d", &now.dropped, &lying); err == nil {
			// Without its tombstone, a piece that was taken would be lying there again.
			now.taken = now.dropped - lying
			if now.taken != now.dropped/2 {
				t.Fatalf("of %d pieces, %d are lying there", now.dropped, lying)
			}
			if !reported && after >= 0 {
				timer.Reset(after)
			}
			reported = true
		} else {
			_, _ = fmt.Sscanf(lines.Text(), "tick %d", &now.ticks)
		}
		if now.dropped < acknowledged.dropped || now.ticks < acknowledged.ticks {
			t.Fatalf("%+v was acknowledged, and now there is %+v", acknowledged, now)
		}
		acknowledged = now
	}
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() == 2 || !reported && after >= 0 {
		t.Fatalf("the visit ended by itself, or never began: %v", cmd.ProcessState)
	}
	return acknowledged
}

func TestNothingAcknowledgedIsLostWhenEverythingIsKilled(t *testing.T) {
	const lanes = 8
	kills := 200
	if testing.Short() {
		kills = lanes
	}
	var running sync.WaitGroup
	var kept [lanes]hoard
	for lane := range lanes {
		running.Go(func() {
			t.Run(fmt.Sprint(lane), func(t *testing.T) {
				dir, random := t.TempDir(), rand.New(rand.NewPCG(uint64(lane), 0))
				for range kills / lanes {
					kept[lane] = killVisit(t, dir, time.Duration(random.Int64N(int64(800*time.Millisecond)))-100*time.Millisecond, kept[lane])
				}
				kept[lane] = killVisit(t, dir, 0, kept[lane])
			})
		})
	}
	running.Wait()
	var total hoard
	for _, h := range kept {
		total.dropped, total.taken, total.ticks = total.dropped+h.dropped, total.taken+h.taken, total.ticks+h.ticks
	}
	t.Logf("acknowledged and kept: %+v", total)
	if !testing.Short() && (total.taken == 0 || total.ticks == 0) {
		t.Error("so little was saved that nothing was shown")
	}
}
