package replica

import (
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/parttest"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

func inHall(t *testing.T) (*parttest.Rig, *Replicas, *state.Zone) {
	r := parttest.New(t)
	replicas := New(r.State)
	r.Part = replicas
	return r, replicas, r.Enter(parttest.Hall)
}

func hostingHall(t *testing.T) (*parttest.Rig, *Replicas, *state.Zone) {
	r, replicas, z := inHall(t)
	z.Host = parttest.Self
	r.Review()
	parttest.Only(r, parttest.Posted[state.TakingOver](r))
	return r, replicas, z
}

// firstInput returns a sender's first input, at the start of a run.
func firstInput(r *parttest.Rig, run uint32, id, name string) *wire.Input {
	return &wire.Input{
		Zone: parttest.Hall, Run: run, First: true, Expires: r.Now.Room + entity.InputLife,
		Entity: id, Input: entity.Input{ID: entity.InputID{Seq: 1}, Name: name},
	}
}

func frame(r *parttest.Rig, replicas *Replicas) {
	replicas.RunHandlers()
	r.Flush()
}

func count(z *state.Zone) int64 {
	d, rec := z.Replica.Lookup("count")
	return d.Values(rec).Int("value")
}

func TestWhichRecordsMerge(t *testing.T) {
	for name, c := range map[string]struct {
		record *entity.Record
		want   int64
	}{
		"a greater stamp":                     {parttest.Count("count", 11, 2), 2},
		"the same record":                     {parttest.Count("count", 10, 1), 1},
		"the same stamp, and lesser content":  {parttest.Count("count", 10, 0), 1},
		"the same stamp, and greater content": {parttest.Count("count", 10, 2), 2},
		"a lesser stamp":                      {parttest.Count("count", 9, 2), 1},
		"a far-future one":                    {parttest.Count("count", 1<<50, 2), 1},
		"another zone's":                      {parttest.Count("barrels", 11, 2), 1},
	} {
		r, _, z := inHall(t)
		r.Receive(r.Link(1, parttest.Hall), &wire.Records{Zone: parttest.Hall, Records: []*entity.Record{parttest.Count("count", 10, 1), c.record}})
		if held := len(z.Replica.Records()); count(z) != c.want || held != 1 {
			t.Errorf("%s: the count is %d in %d records, want %d in one", name, count(z), held, c.want)
		}
	}
}

func TestAHostRunsNothingUntilItsSyncHasEnded(t *testing.T) {
	r, replicas, z := hostingHall(t)
	p := r.Link(1, parttest.Hall)
	z.Syncing = true
	r.Receive(p, firstInput(r, 1, "count", "Add"))
	frame(r, replicas)
	if count(z) != 0 {
		t.Fatal("it wrote while taking over")
	}
	z.Syncing = false
	frame(r, replicas)
	parttest.Only(r, parttest.Sent[*wire.Records](r, p))
	if result := parttest.Only(r, parttest.Sent[*wire.Result](r, p)); result.Status != wire.Applied || count(z) != 1 {
		t.Errorf("the result is %+v, and the count %d", result, count(z))
	}
}

func TestARetryIsAnsweredFromItsReceipt(t *testing.T) {
	r, replicas, z := hostingHall(t)
	p := r.Link(1, parttest.Hall)
	for run := range uint32(2) {
		r.Receive(p, firstInput(r, run+1, "count", "Add"))
		frame(r, replicas)
		if result := parttest.Only(r, parttest.Sent[*wire.Result](r, p)); result.Status != wire.Applied || count(z) != 1 {
			t.Errorf("run %d: the result is %+v, and the count %d", run+1, result, count(z))
		}
	}
}

func TestAReceiptIsDatedByTheTrueTimeAfterASuspend(t *testing.T) {
	r, replicas, z := hostingHall(t)
	r.RoomLag = time.Hour
	r.Receive(r.Link(1, parttest.Hall), firstInput(r, 1, "count", "Add"))
	frame(r, replicas)
	receipt := parttest.Only(r, z.Replica.Get("count").Receipts)
	if ahead := receipt.At - r.Now.Room; ahead != time.Hour {
		t.Errorf("it is dated %v ahead of the host's clock", ahead)
	}
}

func TestAHostThatStepsDownTurnsItsSendersAway(t *testing.T) {
	r, replicas, z := hostingHall(t)
	p := r.Link(1, parttest.Hall)
	r.Receive(p, firstInput(r, 7, "count", "Add"))
	z.Host = p.ID
	r.Review()
	frame(r, replicas)
	if m := parttest.Only(r, parttest.Sent[*wire.NotHost](r, p)); m.Run != 7 || count(z) != 0 {
		t.Errorf("it sent %+v, and the count is %d", m, count(z))
	}
}

func TestAnOutputToAnotherZoneStaysPendingUntilItHasEnded(t *testing.T) {
	r, replicas, z := hostingHall(t)
	r.Receive(r.Link(1, parttest.Hall), firstInput(r, 1, "bell", "Press"))
	frame(r, replicas)
	frame(r, replicas)
	output := parttest.Only(r, parttest.Posted[state.SendOutput](r))
	if output.Input.Zone != parttest.Yard || len(z.Replica.Get("bell").Pending) != 1 {
		t.Fatalf("it sent %+v, and holds %+v", output, z.Replica.Get("bell"))
	}
	r.Give(state.OutputEnded{From: parttest.Hall, ID: output.Input.ID.Origin})
	frame(r, replicas)
	if pending := z.Replica.Get("bell").Pending; len(pending) > 0 {
		t.Errorf("%+v is still pending", pending)
	}
}

func TestAZoneThatIsEnteredAgainComesFromTheCache(t *testing.T) {
	r, _, z := inHall(t)
	z.Replica.Put(parttest.Count("count", 1, 5))
	r.Leave(z)
	parttest.Only(r, parttest.Posted[state.Cached](r))
	if again := r.Enter(parttest.Hall); count(again) != 5 || len(r.Cache) > 0 {
		t.Errorf("the count is %d, and %d zones are cached", count(again), len(r.Cache))
	}
}

func TestAHostThatMayLackCommitsPassesThemOnlyWithASoundMajority(t *testing.T) {
	const lately, longAgo = 100 * time.Millisecond, 1100 * time.Millisecond
	supporter, stranger := peer.ID{1}, peer.ID{2}
	read := state.Source{Peer: supporter, Answered: true}
	for name, c := range map[string]struct {
		sources         []state.Source
		heard           time.Duration
		wantProvisional bool
	}{
		"all have been read, and the lease is stale": {[]state.Source{read}, longAgo, false},
		"a newcomer is unread":                       {[]state.Source{{Peer: supporter}}, longAgo, false},
		"a holder is unread, and the lease is fresh": {[]state.Source{read, {Peer: stranger}}, lately, false},
		"a holder is unread, and the lease is stale": {[]state.Source{read, {Peer: stranger}}, longAgo, true},
		"the majority hasn't answered the takeover":  {[]state.Source{{Peer: supporter, Answered: true, OwesSync: true}}, lately, true},
	} {
		r, replicas, z := hostingHall(t)
		p := r.Link(supporter[0], parttest.Hall)
		p.ConfirmedAt = r.Now.Local - c.heard
		z.Firm, z.Quorum, z.Supporters, z.Sources = true, 1, []*state.Peer{p}, c.sources
		r.Receive(p, firstInput(r, 1, "count", "Add"))
		frame(r, replicas)
		if got := stamps.IsProvisional(z.Replica.Get("count").Stamp); got != c.wantProvisional {
			t.Errorf("%s: provisional is %t", name, got)
		}

		p.ConfirmedAt = r.Now.Local
		z.Sources[0] = read
		frame(r, replicas)
		if stamps.IsProvisional(z.Replica.Get("count").Stamp) || count(z) != 1 {
			t.Errorf("%s: once the majority has answered, the record is %+v", name, z.Replica.Get("count"))
		}
	}
}

func TestAHostInDoubtTurnsAwayAnInputThatMustNotBeRolledBack(t *testing.T) {
	r, replicas, z := hostingHall(t)
	p := r.Link(1, parttest.Hall)
	p.ConfirmedAt = r.Now.Local
	z.Firm, z.Quorum, z.Supporters = true, 1, []*state.Peer{p}
	z.Sources = []state.Source{{Peer: p.ID, OwesSync: true}}
	in := firstInput(r, 1, "count", "Add")
	in.FirmOnly = true
	r.Receive(p, in)
	frame(r, replicas)
	parttest.Only(r, parttest.Sent[*wire.NotHost](r, p))
	if count(z) != 0 {
		t.Error("the input ran")
	}
}

func TestAHostInDoubtDoesNotReleaseWhatALeaverWasTiedTo(t *testing.T) {
	r, replicas, z := hostingHall(t)
	record := parttest.Count("count", 10, 1)
	record.Tied = []peer.ID{{1}}
	z.Replica.Put(record)
	z.Firm, z.HasFirmRival = true, true
	frame(r, replicas)
	if len(z.Replica.Get("count").Tied) == 0 {
		t.Fatal("the leaver was released by a host that may itself be the one cut off")
	}

	z.HasFirmRival = false
	frame(r, replicas)
	if tied := z.Replica.Get("count").Tied; len(tied) > 0 {
		t.Errorf("with the rival gone, %v is still tied", tied)
	}
}
