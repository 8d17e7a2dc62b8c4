package meshtest

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
)

var lossy = netem.Conditions{Latency: 80 * ms, Loss: 0.2}

func TestAMessageSentJustBeforeCloseArrives(t *testing.T) {
	lost := 0
	for n := range 200 {
		s := newStory(t, seed(n))
		ada, bo := s.enter("ada", hall), s.enter("bo", hall)
		s.SetNetwork(lossy)
		must(t, ada.Send(mesh.ToZone("hall"), "score", make([]byte, 10_000)))
		ada.Close()
		s.Run(10 * time.Second)
		if topics(bo, "score") != 1 {
			lost++
		}
	}
	if lost > 1 {
		t.Errorf("%d of 200 were lost", lost)
	}
}

// ringAtOnce has the bell add to the cellar's barrels with no delay.
func ringAtOnce(spec *world.Spec, _ *Options) {
	bell := slices.IndexFunc(spec.Entities, func(e world.Entity) bool { return e.ID == "bell" })
	spec.Entities[bell].Connections[1].Delay = 0
}

func TestAnOutputFiredJustBeforeCloseReachesItsZone(t *testing.T) {
	lost := 0
	for n := range 200 {
		s := newStory(t, seed(n), ringAtOnce)
		ada, bo := s.enter("ada", hall), s.enter("bo", cellar)
		s.SetNetwork(lossy)
		ada.does("bell", "Press", "")
		ada.Close()
		s.Run(10 * time.Second)
		if bo.Entity("barrels").Int("value") != 10 {
			lost++
		}
	}
	if lost > 1 {
		t.Errorf("%d of 200 were lost", lost)
	}
}

func TestAHostsLastCommitOutlivesItsClose(t *testing.T) {
	lost := 0
	for n := range 200 {
		s := newStory(t, seed(n))
		ada, bo := s.enter("ada", hall), s.enter("bo", hall)
		s.SetNetwork(netem.Conditions{Latency: 30 * ms, Loss: 0.4})
		ada.does("count", "Add", "")
		ada.Close()
		s.Run(10 * time.Second)
		if bo.Entity("count").Int("value") != 1 {
			lost++
		}
	}
	if lost > 1 {
		t.Errorf("%d of 200 were lost", lost)
	}
}

func TestErrTellsWhatCloseCouldNotDeliver(t *testing.T) {
	for name, c := range map[string]struct {
		beforeClose func(s *story, ada, bo *actor)
		says        string
		leavesIn    time.Duration
	}{
		"nothing to deliver": {beforeClose: func(*story, *actor, *actor) {}},
		"a message that gets through": {
			beforeClose: func(s *story, ada, _ *actor) { must(s.t, ada.Send(mesh.ToZone("hall"), "bye", nil)) },
			leavesIn:    200 * ms,
		},
		"a message to a peer that is cut off": {
			beforeClose: func(s *story, ada, bo *actor) {
				bo.Unplug(true)
				must(s.t, ada.Send(mesh.ToZone("hall"), "bye", nil))
			},
			says:     "messages outstanding: 1; outputs: 0",
			leavesIn: 5 * time.Second,
		},
		"an output that the next host will send": {
			beforeClose: func(_ *story, ada, _ *actor) { ada.does("bell", "Press", "") },
			leavesIn:    time.Second,
		},
		"an output that nobody is left to run": {
			beforeClose: func(s *story, ada, bo *actor) {
				bo.Close()
				s.settle()
				ada.does("bell", "Press", "")
			},
			says:     "messages outstanding: 0; outputs: 1",
			leavesIn: 200 * ms,
		},
	} {
		s := newStory(t, ringAtOnce)
		ada, bo := s.enter("ada", hall), s.enter("bo", hall)
		c.beforeClose(s, ada, bo)
		ada.Close()
		s.Run(c.leavesIn)
		err := ada.Err()
		if !ada.Now().IsZero() {
			t.Errorf("%s: it hasn't left after %v", name, c.leavesIn)
		}
		if !errors.Is(err, mesh.ErrClosed) || errors.Is(err, mesh.ErrUndelivered) != (c.says != "") || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnInputSentJustBeforeCloseIsApplied(t *testing.T) {
	s := newStory(t)
	ada, bo := s.enter("ada", hall), s.enter("bo", cellar)
	id := ada.send("barrels", "Add", "")
	ada.Close()
	if results := ada.Update(); len(results) != 1 || results[0].(mesh.InputResult).ID != id {
		t.Errorf("the last Update gave %+v", results)
	}
	s.Run(2 * time.Second)
	s.expect("barrels", "value", entity.Int(1), bo)
	if more := ada.Update(); len(more) > 0 {
		t.Errorf("another gave %+v", more)
	}
}

func TestAnOutputReachesItsZoneThoughTheNextHostLeavesToo(t *testing.T) {
	s := newStory(t, ringAtOnce)
	ada, bo, cy := s.enter("ada", hall), s.enter("bo", hall), s.enter("cy", cellar)
	ada.does("bell", "Press", "")
	ada.Close()
	bo.Close()
	s.Run(5 * time.Second)
	s.expect("barrels", "value", entity.Int(10), cy)
}

func TestWhatChangesWhileASessionClosesIsSaved(t *testing.T) {
	s, store := newStory(t), &Store{}
	s.enter("bo", hall)
	ada := s.arrive(Account{Role: peer.Owner}, mesh.Config{Name: "ada", Store: store}, hall)
	s.settle()
	ada.send("count", "Add", "")
	ada.Close()
	s.Run(time.Second)
	saved, err := store.Load(t.Context(), entity.Room{Name: "TEST"}, entity.Query{Placed: []string{"count"}})
	if err != nil || len(saved) != 1 {
		t.Errorf("the store has %v (%v)", saved, err)
	}
}
