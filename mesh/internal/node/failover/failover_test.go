package failover

import (
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/parttest"
)

// waiting returns a node that is the hall's heir, and has just sent its host an input.
func waiting(t *testing.T, witnesses int) (r *parttest.Rig, host *state.Peer, others []*state.Peer) {
	r = parttest.New(t)
	r.Part = New(r.State)
	link := func(n int) *state.Peer {
		p := r.Link(byte(n), parttest.Hall)
		p.Capabilities, p.RTT = wire.Supported, 60*time.Millisecond
		return p
	}
	host = link(1)
	for n := range witnesses {
		others = append(others, link(n+2))
	}
	z := r.Enter(parttest.Hall)
	z.Host, z.Heir, z.WaitingSince = host.ID, parttest.Self, r.Now.Local
	return r, host, others
}

func TestWhenAnHeirDeposesASilentHost(t *testing.T) {
	for name, c := range map[string]struct {
		witnesses int
		answers   []wire.SilenceStep
		at        time.Duration // or zero for not within 1.5 s
	}{
		"with nobody to ask":       {at: 800 * time.Millisecond},
		"when one agrees":          {witnesses: 2, answers: []wire.SilenceStep{wire.Agree}, at: 700 * time.Millisecond},
		"not when another objects": {witnesses: 2, answers: []wire.SilenceStep{wire.Agree, wire.Object}},
		"not when nobody answers":  {witnesses: 2},
	} {
		r, host, others := waiting(t, c.witnesses)
		r.Wait(askAfter)
		for i, step := range c.answers {
			parttest.Only(r, parttest.Sent[*wire.Silence](r, others[i]))
			r.Receive(others[i], &wire.Silence{Host: host.ID, Step: step})
		}
		var at time.Duration
		for elapsed := askAfter; at == 0 && elapsed < 1500*time.Millisecond; {
			r.Wait(50 * time.Millisecond)
			elapsed += 50 * time.Millisecond
			if len(parttest.Posted[state.Depose](r)) > 0 {
				at = elapsed
			}
		}
		if at != c.at {
			t.Errorf("%s: at %v, want %v", name, at, c.at)
		}
	}
}

func TestOneComplaintOnlyHasTheHostProbed(t *testing.T) {
	r, host, others := waiting(t, 2)
	r.Zones.Get(parttest.Hall).WaitingSince = 0
	for i, p := range others {
		r.Receive(p, &wire.Complaint{Zone: parttest.Hall, Host: host.ID})
		r.Review()
		if isBarred := r.IsBarred(host); isBarred != (i == 1) {
			t.Errorf("after %d complaints, barred is %v", i+1, isBarred)
		}
	}
	parttest.Only(r, parttest.Posted[state.Probe](r))
}

func TestAHostStandsBackOnceAllWhomItHearsHaveComplained(t *testing.T) {
	r, complainer, others := waiting(t, 2)
	z := r.Zones.Get(parttest.Hall)
	z.Host, z.WaitingSince = parttest.Self, 0
	r.Receive(complainer, &wire.Complaint{Zone: parttest.Hall, Host: parttest.Self})
	for i, p := range others {
		p.Suspected = true
		r.Review()
		if isBlamed := len(parttest.Posted[state.Blamed](r)) > 0; isBlamed != (i == 1) {
			t.Errorf("with %d of its 3 members silent, blamed is %v", i+1, isBlamed)
		}
	}
}

func TestABarEndsWithItsHostsClaim(t *testing.T) {
	r, host, others := waiting(t, 2)
	host.Zones[0].Hosting = true
	for _, p := range others {
		r.Receive(p, &wire.Complaint{Zone: parttest.Hall, Host: host.ID})
	}
	r.Review()
	for _, claims := range []bool{true, false} {
		host.Zones[0].Hosting = claims
		r.Give(state.PresenceChanged{Peer: host})
		if r.IsBarred(host) != claims {
			t.Errorf("with a claim of %v, barred is %v", claims, r.IsBarred(host))
		}
	}
}

// A host whose line is choked takes seconds to get its own word out, that it has stood back.
func TestInAProvisionalZoneABarStandsIfAMajorityFollowsTheSuccessor(t *testing.T) {
	for supporters, wantBarred := range map[int]bool{1: false, 2: true} {
		r, host, others := waiting(t, 3)
		host.Zones[0].Hosting = true
		for _, p := range others {
			r.Receive(p, &wire.Complaint{Zone: parttest.Hall, Host: host.ID})
		}
		r.Review()

		z := r.Zones.Get(parttest.Hall)
		z.Host, z.WaitingSince = parttest.Self, 0
		z.Firm = false
		z.Supporters, z.Quorum = others[:supporters], 2
		r.Wait(2 * successorWithin)
		if r.IsBarred(host) != wantBarred {
			t.Errorf("with %d supporters of 4, barred is %v", supporters, r.IsBarred(host))
		}
	}
}

func TestAMemberOfALargeZonePingsSeldomUntilItIsAskedToJudge(t *testing.T) {
	r, host, others := waiting(t, 14)
	heir := others[0]
	r.Zones.Get(parttest.Hall).Heir = heir.ID
	r.Wait(askAfter)
	if !host.Watched || host.WatchPingGap != 280*time.Millisecond {
		t.Fatalf("watched is %v, with pings %v apart", host.Watched, host.WatchPingGap)
	}
	hasAgreed := func() bool {
		return slices.ContainsFunc(parttest.Sent[*wire.Silence](r, heir), func(m *wire.Silence) bool { return m.Step == wire.Agree })
	}
	r.Receive(heir, &wire.Silence{Host: host.ID, Step: wire.Ask})
	r.Wait(witnessFor - time.Millisecond)
	if host.WatchPingGap != 0 || hasAgreed() {
		t.Fatalf("once asked, its pings are %v apart, or it has agreed too soon", host.WatchPingGap)
	}
	r.Wait(time.Millisecond)
	if !hasAgreed() {
		t.Error("it hasn't agreed")
	}
}
