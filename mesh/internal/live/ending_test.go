package live_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/internal/bubble"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/signal"
)

func TestASessionThatIsRefusedForGoodStopsTryingAndPlaysOn(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l := newLab(t)
		a, b := l.pair(mesh.Config{})
		var tries atomic.Int64
		l.startSignaler(signal.Config{Admit: func(context.Context, *signal.Applicant) error {
			tries.Add(1)
			return errors.New("the season is over")
		}})
		l.run(time.Minute)
		soFar := tries.Load()
		l.run(time.Minute)
		if more := tries.Load() - soFar; more > 0 {
			t.Fatalf("after %d refusals they tried %d times more", soFar, more)
		}

		var last mesh.DirectoryChanged
		for _, ev := range a.events {
			if e, is := ev.(mesh.DirectoryChanged); is {
				last = e
			}
		}
		if !errors.Is(last.Err, mesh.ErrGaveUp) || !errors.Is(last.Err, mesh.ErrDenied) || !errors.Is(a.Directory(), mesh.ErrGaveUp) {
			t.Errorf("the game was last told %v", last.Err)
		}
		must(t, a.Send(mesh.ToPeer(b.Self().ID), "still here", nil))
		l.until("the message", func() bool { return len(b.messages("still here")) == 1 })
	})
}

func TestCloseDeliversALastMessageOverALossyLink(t *testing.T) {
	runs, lost := 200, 0
	if testing.Short() {
		runs = 10
	}
	for range runs {
		bubble.Test(t, func(t *testing.T) {
			l := newLab(t)
			a, b := l.pair(mesh.Config{})
			must(t, a.SetNetwork(netem.Conditions{Latency: 30 * time.Millisecond, Loss: 0.2}))
			must(t, a.Send(mesh.ToPeer(b.Self().ID), "score", make([]byte, 10_000)))
			began := time.Now()
			a.Close()
			took := time.Since(began)
			l.run(time.Second)
			if len(b.messages("score")) == 0 {
				lost++
				if !errors.Is(a.Err(), mesh.ErrUndelivered) {
					t.Errorf("it was lost, and Err is %v", a.Err())
				}
			}
			if took > 7*time.Second {
				t.Errorf("Close took %v of virtual time", took)
			}
		})
	}
	t.Logf("%d of %d were lost", lost, runs)
	if lost > 1 {
		t.Errorf("%d of %d were lost", lost, runs)
	}
}
