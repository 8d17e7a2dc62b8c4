package saves

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/parttest"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

var errDown = errors.New("the store is down")

func withStore(t *testing.T) (*parttest.Rig, *Saves) {
	r := parttest.New(t)
	r.Store.Present = true
	s := New(r.State, rand.New(rand.NewPCG(1, 1)))
	r.Part = s
	return r, s
}

func commit(r *parttest.Rig, counter uint64) {
	r.Give(state.Committed{Zone: parttest.Hall, After: parttest.Count("count", counter, 0)})
	r.Review()
}

func TestHowLongASyncWaitsForTheStore(t *testing.T) {
	for name, c := range map[string]struct {
		answers []error
		want    time.Duration
	}{
		"no answer": {nil, state.Never},
		"an answer": {[]error{nil}, 0},
		"a failure": {[]error{errDown}, parttest.Start + failureTimeout},
	} {
		r, _ := withStore(t)
		z := r.Enter(parttest.Hall)
		r.Give(state.SyncStarted{Zone: z})
		r.Review()
		parttest.Only(r, parttest.Posted[state.Load](r))
		for _, err := range c.answers {
			r.Give(state.Loaded{Zone: parttest.Hall, Err: err})
		}
		if z.AwaitStoreUntil != c.want {
			t.Errorf("%s: it waits until %v, want %v", name, z.AwaitStoreUntil, c.want)
		}
	}
}

func TestChangesDuringASaveGoAsOneInTheNext(t *testing.T) {
	r, s := withStore(t)
	commit(r, 1)
	parttest.Only(r, parttest.Posted[state.Save](r))
	commit(r, 2)
	commit(r, 3)
	r.Give(state.Saved{})
	r.Wait(interval)
	if saved := parttest.Only(r, parttest.Only(r, parttest.Posted[state.Save](r)).Batch); saved.Stamp.Counter != 3 {
		t.Errorf("it saved %+v", saved.Record)
	}
	r.Give(state.Saved{})
	if status := s.Status(); len(status.IDs) > 0 || status.Acknowledged != 2 {
		t.Errorf("the status is %+v", status)
	}
}

func TestAFailedSaveIsRetriedUnlessThePeerIsNotOneThatSaves(t *testing.T) {
	for _, c := range []struct {
		role    peer.Role
		err     error
		retries int
	}{
		{peer.Guest, errDown, 1},
		{peer.Guest, entity.ErrReadOnly, 0},
		{peer.Owner, entity.ErrReadOnly, 1},
	} {
		r, s := withStore(t)
		r.Self.Role = c.role
		commit(r, 1)
		parttest.Only(r, parttest.Posted[state.Save](r))
		r.Give(state.Saved{Err: c.err})
		r.Wait(time.Minute)
		retries, status := len(parttest.Posted[state.Save](r)), s.Status()
		if retries != c.retries || errors.Is(status.Err, c.err) != (c.retries > 0) {
			t.Errorf("a %v told %q retried %d times, and stands at %+v", c.role, c.err, retries, status)
		}
	}
}

func TestADedicatedZoneIsLoadedAgainWhenItLosesItsReferee(t *testing.T) {
	for index, want := range map[zone.Index]int{parttest.Vault: 1, parttest.Hall: 0} {
		r, _ := withStore(t)
		z := r.Enter(index)
		z.Host = peer.ID{1}
		r.Give(state.SyncStarted{Zone: z})
		answerLoads := func() int {
			loads := parttest.Posted[state.Load](r)
			for range loads {
				r.Give(state.Loaded{Zone: index})
			}
			return len(loads)
		}
		r.Review()
		answerLoads()
		r.Wait(time.Minute)

		z.Host = peer.ID{}
		r.Review()
		atOnce := answerLoads()
		r.Wait(lastSaveAfter)
		afterItsLastSave := answerLoads()
		r.Wait(time.Minute)
		if later := answerLoads(); atOnce != want || afterItsLastSave != want || later != 0 {
			t.Errorf("zone %d had %d, %d and %d loads, want %d, %[5]d and 0", index, atOnce, afterItsLastSave, later, want)
		}
	}
}

// failingForLong returns a node whose loads of the hall have failed until the next retry is seconds away.
func failingForLong(t *testing.T) (*parttest.Rig, *state.Zone) {
	r, s := withStore(t)
	z := r.Enter(parttest.Hall)
	r.Give(state.SyncStarted{Zone: z})
	r.Review()
	for range 8 {
		r.Wait(max(s.reads.retryAt-r.Now.Local, 0))
		parttest.Only(r, parttest.Posted[state.Load](r))
		r.Give(state.Loaded{Zone: parttest.Hall, Err: errDown})
	}
	r.Review()
	return r, z
}

func TestATakeoverTriesAFailingStoreAgainAndWaitsBrieflyForIt(t *testing.T) {
	for name, endWait := range map[string]func(*parttest.Rig){
		"it answers": func(r *parttest.Rig) { r.Give(state.Loaded{Zone: parttest.Hall}) },
		"it fails":   func(r *parttest.Rig) { r.Give(state.Loaded{Zone: parttest.Hall, Err: errDown}) },
		"it hangs":   func(r *parttest.Rig) { r.Wait(takeoverTimeout) },
	} {
		r, z := failingForLong(t)
		z.Hosting = true
		r.Give(state.SyncStarted{Zone: z})
		r.Review()
		if loads := len(parttest.Posted[state.Load](r)); loads != 1 || !z.AwaitsStore(r.Now) {
			t.Fatalf("the takeover began %d loads, and waits: %t", loads, z.AwaitsStore(r.Now))
		}
		if wakesIn := r.Alarm.At - r.Now.Local; wakesIn != takeoverTimeout {
			t.Errorf("the node wakes in %v", wakesIn)
		}
		endWait(r)
		if z.AwaitsStore(r.Now) {
			t.Errorf("%s, and the takeover still waits", name)
		}
	}
}

func TestATakeoverGetsItsTryAfterALoadThatBeganBeforeIt(t *testing.T) {
	r, z := failingForLong(t)
	r.Wait(retry.Last)
	parttest.Only(r, parttest.Posted[state.Load](r))
	z.Hosting = true
	r.Give(state.SyncStarted{Zone: z})
	r.Review()
	r.Give(state.Loaded{Zone: parttest.Hall, Err: errDown})
	r.Review()
	if loads := len(parttest.Posted[state.Load](r)); loads != 1 || !z.AwaitsStore(r.Now) {
		t.Errorf("the takeover began %d loads, and waits: %t", loads, z.AwaitsStore(r.Now))
	}
}

func TestAMembersSyncLeavesAFailingStoreToItsBackoff(t *testing.T) {
	r, z := failingForLong(t)
	r.Give(state.SyncStarted{Zone: z})
	r.Review()
	if loads := len(parttest.Posted[state.Load](r)); loads != 0 || z.AwaitsStore(r.Now) {
		t.Errorf("the sync began %d loads, and waits: %t", loads, z.AwaitsStore(r.Now))
	}
}
