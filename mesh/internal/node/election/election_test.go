package election

import (
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/parttest"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// running returns an election in a synced zone, whose game has called Update.
func running(t *testing.T, index zone.Index) (*parttest.Rig, *Election, *state.Zone) {
	r := parttest.New(t)
	el := New(r.State)
	r.Part = el
	z := r.Enter(index)
	z.Synced = true
	r.Occupied = index
	el.Updated()
	return r, el, z
}

func TestWhoHostsBetweenThisNodeAndASeniorPeer(t *testing.T) {
	senior := peer.ID{1}
	for name, c := range map[string]struct {
		zone zone.Index
		edit func(*state.Peer)
		want peer.ID
	}{
		"the senior":                   {parttest.Hall, func(*state.Peer) {}, senior},
		"not one that only watches":    {parttest.Hall, func(p *state.Peer) { p.Occupied = parttest.Yard }, parttest.Self},
		"not one that isn't ready":     {parttest.Hall, func(p *state.Peer) { p.Zones[0].Seniority = 0 }, parttest.Self},
		"not one that is outdated":     {parttest.Hall, func(p *state.Peer) { p.Outdated = true }, parttest.Self},
		"neither, in a dedicated zone": {parttest.Vault, func(*state.Peer) {}, peer.ID{}},
		"a dedicated peer there":       {parttest.Vault, func(p *state.Peer) { p.Role = peer.Dedicated }, senior},
	} {
		r, _, z := running(t, c.zone)
		p := r.Link(1, c.zone)
		p.Zones[0].Seniority = 1
		c.edit(p)
		r.Review()
		if z.Host != c.want {
			t.Errorf("%s: the host is %v, want %v", name, z.Host, c.want)
		}
	}
}

func TestANewCandidateIsJuniorToAllThatItHasSeen(t *testing.T) {
	r, _, z := running(t, parttest.Hall)
	p := r.Link(1, parttest.Hall)
	p.Zones[0].Seniority = uint64((r.Now.Room + time.Minute).Milliseconds()) // its clock is ahead
	r.Give(state.PresenceChanged{Peer: p})
	r.Review()
	if z.Seniority <= p.Zones[0].Seniority {
		t.Errorf("it took %d, after seeing %d", z.Seniority, p.Zones[0].Seniority)
	}
}

func TestWhatCostsANodeItsSeniority(t *testing.T) {
	for name, happen := range map[string]func(*parttest.Rig, *Election){
		"a stalled game": func(r *parttest.Rig, _ *Election) { r.Wait(stallTimeout) },
		"a pause":        func(r *parttest.Rig, _ *Election) { r.Give(state.Woke{}) },
		"isolation":      func(r *parttest.Rig, _ *Election) { r.Give(state.Isolated{}) },
		"opting out":     func(_ *parttest.Rig, el *Election) { el.SetWilling(false) },
	} {
		r, el, z := running(t, parttest.Hall)
		r.Review()
		before := z.Seniority
		happen(r, el)
		r.Flush()
		if demotions := parttest.Posted[state.Demoted](r); before == 0 || z.Seniority != 0 || len(demotions) != 1 {
			t.Errorf("%s: seniority went from %d to %d, with %d demotions", name, before, z.Seniority, len(demotions))
		}
	}
}
