package liveness

import (
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/parttest"
)

// talk lets time pass while one peer sends a heartbeat every 100 ms.
func talk(r *parttest.Rig, p *state.Peer, d time.Duration) {
	for end := r.Now.Local + d; r.Now.Local < end; {
		r.Give(state.Heard{Peer: p})
		r.Wait(min(100*time.Millisecond, end-r.Now.Local))
	}
}

func TestWhenASilentPeerIsSuspected(t *testing.T) {
	for name, c := range map[string]struct {
		hosts bool
		after time.Duration
		pings int
	}{
		"a host":   {hosts: true, after: 2 * time.Second, pings: 17},
		"a member": {after: 4 * time.Second, pings: 4},
	} {
		r := parttest.New(t)
		r.Part = New(r.State)
		silent, talker := r.Link(1), r.Link(2)
		if c.hosts {
			r.Enter(parttest.Hall).Host = silent.ID
		}
		talk(r, talker, c.after-1)
		if pings := len(parttest.Posted[*state.SendDatagram](r)); silent.Suspected || pings != c.pings {
			t.Errorf("%s: just before %v it is suspected: %v, after %d pings; want %d", name, c.after, silent.Suspected, pings, c.pings)
		}
		r.Wait(1)
		if !silent.Suspected || talker.Suspected {
			t.Errorf("%s: at %v the suspects are %v", name, c.after, parttest.Posted[state.Suspected](r))
		}
	}
}

func TestAPeerThatIsHeardAgainIsOutdatedUntilItsPresence(t *testing.T) {
	r := parttest.New(t)
	r.Part = New(r.State)
	p := r.Link(1)
	r.Wait(suspectAt)
	parttest.Only(r, parttest.Posted[state.Isolated](r))

	r.Give(state.Heard{Peer: p})
	parttest.Only(r, parttest.Sent[*wire.Recheck](r, p))
	if p.Suspected || !p.Outdated {
		t.Errorf("once heard, suspected is %v and outdated %v", p.Suspected, p.Outdated)
	}
	r.Give(state.PresenceChanged{Peer: p})
	if p.Outdated {
		t.Error("it is still outdated")
	}
}

func TestSilenceEvictsUnlessItWasTheNodesOwn(t *testing.T) {
	r := parttest.New(t)
	r.Part = New(r.State)
	r.Link(1)
	r.Skip(time.Minute)
	r.Give(state.Woke{})
	r.Wait(state.SilenceLimit - 1)
	if evicted := parttest.Posted[state.Evict](r); len(evicted) > 0 {
		t.Fatal("the pause counted against the peer")
	}
	r.Wait(1)
	parttest.Only(r, parttest.Posted[state.Evict](r))
}
