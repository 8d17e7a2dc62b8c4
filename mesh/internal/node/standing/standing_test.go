package standing

import (
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/parttest"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// firmWith returns a synced, firm hall that this node hosts for some members.
func firmWith(t *testing.T, members int) (r *parttest.Rig, z *state.Zone, peers []*state.Peer) {
	r = parttest.New(t)
	r.Part = New(r.State)
	z = r.Enter(parttest.Hall)
	z.Synced, z.Host = true, parttest.Self
	listing := &state.Listing{Current: true, Live: true}
	r.Listings[parttest.Hall] = listing
	for n := range byte(members) {
		p := r.Link(n+1, parttest.Hall)
		peers = append(peers, p)
		listing.Members = append(listing.Members, p.ID)
		z.Sources = append(z.Sources, state.Source{Peer: p.ID, Answered: true})
	}
	r.Review()
	if !z.Firm {
		t.Fatal("it isn't firm with everyone there")
	}
	return r, z, peers
}

func lose(z *state.Zone, peers ...*state.Peer) {
	for _, p := range peers {
		p.Suspected = true
		z.Sources[p.ID[0]-1].Answered = false
	}
}

func TestWhichLossesLeaveAZoneFirm(t *testing.T) {
	for name, c := range map[string]struct {
		members, lost int
		witness       bool
		reconnected   bool
		firm          bool
	}{
		"one of three":                  {members: 2, lost: 1, firm: true},
		"two of three":                  {members: 2, lost: 2, witness: true},
		"a tie":                         {members: 1, lost: 1},
		"a tie that the signaler sees":  {members: 1, lost: 1, witness: true, firm: true},
		"the same, on a new connection": {members: 1, lost: 1, witness: true, reconnected: true},
	} {
		r, z, peers := firmWith(t, c.members)
		r.Wait(2 * time.Second)
		lose(z, peers[:c.lost]...)
		r.Review()
		if c.witness {
			r.Signaler.AnsweredAsOf = r.Now.Local
		}
		if c.reconnected {
			r.Signaler.ConnectedAt = r.Now.Local
		}
		r.Review()
		r.Wait(time.Second)
		if z.Firm != c.firm {
			t.Errorf("%s: firm is %v", name, z.Firm)
		}
	}
}

func TestAWitnessSaysNothingOfALaterSilence(t *testing.T) {
	r, z, peers := firmWith(t, 1)
	r.Wait(2 * time.Second)
	lose(z, peers[0])
	r.Review()
	r.Wait(time.Second)
	peers[0].Suspected, peers[0].HeardAt = false, r.Now.Local
	r.Signaler.AnsweredAsOf = r.Now.Local
	r.Review()
	r.Wait(time.Second)
	lose(z, peers[0])
	r.Review()
	if z.Firm {
		t.Error("it has won the first tie")
	}
}

func TestAProvisionalZoneNeedsEveryFellowsAnswerOrAbsence(t *testing.T) {
	r, z, peers := firmWith(t, 2)
	lose(z, peers...)
	r.Review()
	peers[0].Suspected = false
	z.Sources[0].Answered = true
	r.Review()
	r.Wait(time.Minute)
	if z.Firm {
		t.Fatal("it is firm, with one who is listed still missing")
	}
	r.Listings[parttest.Hall].Members = []peer.ID{peers[0].ID}
	r.Peers.Delete(peers[1].ID)
	r.Review()
	r.Wait(giveUpAfter)
	if reloads := parttest.Posted[state.Reload](r); !z.Firm || len(reloads) != 1 {
		t.Errorf("firm is %v, after %d reloads", z.Firm, len(reloads))
	}
}

func TestAMemberThatFollowsAnotherHostIsNoSupport(t *testing.T) {
	r, z, peers := firmWith(t, 2)
	for _, p := range peers {
		r.Receive(p, &wire.Dissent{Zones: []zone.Index{parttest.Hall}})
	}
	r.Review()
	if z.Firm {
		t.Error("it is firm")
	}
}

func TestAHostWhoseTakeoverWasSlowWritesOnlyOnceItHearsAMajority(t *testing.T) {
	r, z, peers := firmWith(t, 2)
	z.Hosting, z.Syncing = true, true
	r.Wait(3 * time.Second)
	z.Syncing = false
	r.Review()
	if !z.Contested {
		t.Error("it may write, though it has heard nobody for 3 s")
	}
	peers[0].ConfirmedAt = r.Now.Local
	r.Review()
	if z.Contested {
		t.Error("it may not write, though it has just heard a majority")
	}
	r.Wait(1500 * time.Millisecond)
	if z.Contested {
		t.Error("a late heartbeat stops a host that has begun")
	}
}

func TestATieIsNotWonWithAnAllyWhoWasLostAndCameBack(t *testing.T) {
	for _, allyWasLost := range []bool{false, true} {
		r, z, peers := firmWith(t, 3)
		ally := peers[2]
		r.Wait(2 * time.Second)
		lose(z, peers[:2]...)
		r.Review()
		ally.Suspected = allyWasLost
		r.Review()
		ally.Suspected = false
		ally.ConfirmedAt, r.Signaler.AnsweredAsOf = r.Now.Local, r.Now.Local
		r.Review()
		r.Wait(time.Second)
		if z.Firm == allyWasLost {
			t.Errorf("the ally was lost: %t, and the zone is firm: %t", allyWasLost, z.Firm)
		}
	}
}

func TestAFirmRivalPutsAHostInDoubtForAWhile(t *testing.T) {
	for name, c := range map[string]struct {
		claim       wire.Standing
		isSuspected bool
		wantDoubt   bool
	}{
		"a firm one":        {claim: wire.Standing{Hosting: true, Firm: true}, wantDoubt: true},
		"a provisional one": {claim: wire.Standing{Hosting: true}},
		"one that is lost":  {claim: wire.Standing{Hosting: true, Firm: true}, isSuspected: true},
		"a firm follower":   {claim: wire.Standing{Firm: true}},
	} {
		r, z, peers := firmWith(t, 3)
		z.Hosting = true
		peers[0].In(parttest.Hall).Standing, peers[0].Suspected = c.claim, c.isSuspected
		r.Review()
		if isInDoubt := !z.WritesFirm(r.Now); isInDoubt != c.wantDoubt {
			t.Errorf("%s: doubt is %t", name, isInDoubt)
		}
		r.Wait(contestTimeout)
		if !z.WritesFirm(r.Now) {
			t.Errorf("%s: the doubt lasts", name)
		}
	}
}

func TestAHostWhoseRootRisesWritesNothingUntilItHasHeardAMajority(t *testing.T) {
	r, z, peers := firmWith(t, 2)
	z.Host, z.Hosting = parttest.Self, true
	hear := func() {
		peers[0].ConfirmedAt = r.Now.Local
		r.Wait(leasePoll)
	}
	hear()
	r.Review()
	for _, root := range []stamps.Root{stamps.Kept, stamps.Rooted} {
		z.OwnRoot = root
		r.Review()
		r.Wait(contestTimeout + leasePoll)
		if !z.Contested {
			t.Fatalf("with root %d it may write, though it may have been cut off", root)
		}
		hear()
		if z.Contested {
			t.Fatalf("with root %d it has heard a majority, and may not write", root)
		}
	}
}

func TestANewHostWaitsForARivalWhoHasAnsweredItsTakeover(t *testing.T) {
	for name, c := range map[string]struct {
		hasAnswered, stepsDown bool
		want                   time.Duration
	}{
		"one that is lost":    {},
		"one that steps down": {hasAnswered: true, stepsDown: true, want: 4 * leasePoll},
		"one that stays":      {hasAnswered: true, want: contestTimeout},
	} {
		r, z, peers := firmWith(t, 2)
		rival, supporter := peers[0], peers[1]
		rival.In(parttest.Hall).Hosting, rival.Suspected = true, true
		z.Sources[0] = state.Source{Peer: rival.ID, AskedAt: r.Now.Local, OwesSync: !c.hasAnswered}
		z.Hosting, supporter.ConfirmedAt = true, r.Now.Local
		r.Review()
		var waited time.Duration
		for z.Contested && waited < time.Minute {
			waited += leasePoll
			rival.In(parttest.Hall).Hosting = !c.stepsDown || waited < c.want
			supporter.ConfirmedAt = r.Now.Local
			r.Wait(leasePoll)
		}
		if waited != c.want {
			t.Errorf("for %s it waited %v, want %v", name, waited, c.want)
		}
	}
}
