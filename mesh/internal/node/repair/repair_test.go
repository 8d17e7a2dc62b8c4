package repair

import (
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/parttest"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// entering returns a node that has just entered the hall, which is listed with two members.
func entering(t *testing.T) (r *parttest.Rig, z *state.Zone, first, second *state.Peer) {
	r = parttest.New(t)
	r.Part = New(r.State)
	first, second = r.Link(1, parttest.Hall), r.Link(2, parttest.Hall)
	r.Listings[parttest.Hall] = &state.Listing{Current: true, Members: []peer.ID{first.ID, second.ID}}
	z = r.Enter(parttest.Hall)
	r.Review()
	return r, z, first, second
}

// answer ends the one pull that a peer has been sent.
func answer(r *parttest.Rig, p *state.Peer, hosting bool) {
	pull := parttest.Only(r, parttest.Sent[*wire.Pull](r, p))
	r.Receive(p, &wire.Pulled{Zone: pull.Zone, Round: pull.Round, Hosting: hosting})
	r.Review()
}

func TestWhatEndsANewcomersSync(t *testing.T) {
	for name, c := range map[string]struct {
		happen func(r *parttest.Rig, first, second *state.Peer)
		synced bool
	}{
		"one answer of two":  {func(r *parttest.Rig, a, _ *state.Peer) { answer(r, a, false) }, false},
		"both answers":       {func(r *parttest.Rig, a, b *state.Peer) { answer(r, a, false); answer(r, b, false) }, true},
		"a working host's":   {func(r *parttest.Rig, a, _ *state.Peer) { answer(r, a, true) }, true},
		"one, and a suspect": {func(r *parttest.Rig, a, b *state.Peer) { b.Suspected = true; answer(r, a, false) }, true},
		"the timeout":        {func(r *parttest.Rig, _, _ *state.Peer) { r.Wait(state.SyncTimeout) }, true},
		"a host's, with the store awaited": {func(r *parttest.Rig, a, _ *state.Peer) {
			r.Zones.Get(parttest.Hall).AwaitStoreUntil = state.Never
			answer(r, a, true)
		}, false},
	} {
		r, z, first, second := entering(t)
		c.happen(r, first, second)
		if z.Synced != c.synced || z.Syncing == c.synced {
			t.Errorf("%s: synced is %v, and syncing %v", name, z.Synced, z.Syncing)
		}
	}
}

func TestATakeoverPullsFromEveryoneAfresh(t *testing.T) {
	r, z, first, second := entering(t)
	answer(r, first, false)
	answer(r, second, false)
	z.Hosting = true
	r.Give(state.TakingOver{Zone: z})
	r.Review()
	answer(r, first, true) // the last host's word isn't enough for the next
	if z.Writing() {
		t.Fatal("it writes with an answer missing")
	}
	answer(r, second, false)
	if !z.Writing() {
		t.Error("it doesn't write with every answer in")
	}
}

func TestAPullIsAnsweredWithWhatDiffersOnceTheLinkHasDrained(t *testing.T) {
	r, z, p, _ := entering(t)
	theirs := state.NewReplica(r.World, parttest.Hall)
	theirs.Put(parttest.Count("bell", 1, 0))
	z.Replica.Put(parttest.Count("bell", 1, 0))
	z.Replica.Put(parttest.Count("count", 1, 5))

	p.Backlog = busyBacklog
	r.Receive(p, &wire.Pull{Zone: parttest.Hall, Round: 9, Digests: theirs.Digests(p)})
	r.Wait(time.Second)
	if early := parttest.Sent[*wire.Records](r, p); len(early) > 0 {
		t.Fatal("it added to a busy link")
	}
	p.Backlog = 0
	r.Wait(drainPoll)
	sent := parttest.Only(r, parttest.Only(r, parttest.Sent[*wire.Records](r, p)).Records)
	if end := parttest.Only(r, parttest.Sent[*wire.Pulled](r, p)); sent.ID != "count" || end.Round != 9 {
		t.Errorf("it sent %q, and then %+v", sent.ID, end)
	}
}

func TestARepairNeedsALastingDifferenceAndIsNotRepeatedAtOnce(t *testing.T) {
	r, z, p, _ := entering(t)
	z.Synced = true
	p.DigestDiffersAt = r.Now.Local
	for _, step := range []struct {
		after   time.Duration
		repairs int
	}{{mismatchFor - 1, 0}, {1, 1}, {repairInterval - 1, 0}, {1, 1}} {
		r.Skip(step.after)
		r.Give(state.DigestDiffered{Peer: p})
		if got := len(parttest.Posted[state.RepairStarted](r)); got != step.repairs {
			t.Errorf("%v into the difference it started %d repairs, want %d", r.Now.Local-p.DigestDiffersAt, got, step.repairs)
		}
	}
}

func TestWhichCachesASyncGoesTo(t *testing.T) {
	r := parttest.New(t)
	r.Part = New(r.State)
	listing := &state.Listing{Current: true}
	for n := range byte(6) {
		listing.Holders = append(listing.Holders, signaling.Cache{Peer: peer.ID{n + 1}, Since: int64(10 - n)})
	}
	r.Listings[parttest.Hall] = listing
	r.Unreachable[peer.ID{1}] = true
	r.Link(6)
	r.Enter(parttest.Hall)
	r.Review()
	if want := []peer.ID{{2}, {3}, {4}, {6}}; !slices.Equal(r.WantedLinks, want) {
		t.Errorf("it wants %v; want the three newest within reach, and the one that is linked: %v", r.WantedLinks, want)
	}
}
