package motionsync

import (
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/parttest"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/motion"
)

func inHall(t *testing.T, budget int) (*parttest.Rig, *Sync) {
	r := parttest.New(t)
	r.Upload.Budget = budget
	s := New(r.State, motion.Policy{})
	r.Part = s
	r.Enter(parttest.Hall)
	r.Occupied = parttest.Hall
	return r, s
}

func flush(r *parttest.Rig, s *Sync) []*state.SendDatagram {
	r.Review()
	s.Flush()
	r.Flush()
	return parttest.Posted[*state.SendDatagram](r)
}

func receiveSample(t *testing.T, r *parttest.Rig, from *state.Peer, sample sampling.Sample) {
	t.Helper()
	sample.Time = r.Now.Room
	frames, err := sample.Append(nil)
	if err != nil {
		t.Fatal(err)
	}
	r.Give(&state.DatagramReceived{From: from, Frames: frames})
}

func at(x float64) motion.State { return motion.State{Pos: motion.Vec{X: x}} }

func TestMembersGetSamplesAndOtherPeersHeartbeats(t *testing.T) {
	r, s := inHall(t, 44_000)
	r.Link(1, parttest.Hall)
	r.Link(2, parttest.Yard)
	r.Skip(beatInterval)
	_ = s.Move(at(1), "", false)
	sent := flush(r, s)
	if len(sent) != 2 || sent[0].Payload != (stats.Traffic{Motion: 32}) || sent[1].Payload != (stats.Traffic{Control: wire.BeatSize}) {
		t.Errorf("it sent %+v", sent)
	}
}

func TestOnlyALinksNewestDatagramCounts(t *testing.T) {
	r, _ := inHall(t, 44_000)
	p := r.Link(1, parttest.Hall)
	receiveSample(t, r, p, sampling.Sample{Seq: 2, State: at(2)})
	r.Skip(10 * time.Millisecond)
	receiveSample(t, r, p, sampling.Sample{Seq: 1, State: at(1)})
	if latest, _ := p.Track.Latest(); latest.Pos.X != 2 || r.Drops.Of(stats.Stale) != 1 {
		t.Errorf("the player is at %v, and the counts are %+v", latest.Pos, r.Drops)
	}
}

func TestADigestIsReportedForAsLongAsItDiffers(t *testing.T) {
	r, _ := inHall(t, 44_000)
	p := r.Link(1, parttest.Hall)
	for seq, c := range []struct {
		offBy uint16
		since time.Duration
	}{{1, parttest.Start}, {1, parttest.Start}, {0, 0}} {
		beat := wire.Beat{Seq: uint16(seq), Digest: r.Digest(p, uint16(seq)) + c.offBy}
		r.Give(&state.DatagramReceived{From: p, Frames: wire.AppendBeat(nil, beat)})
		if reports := len(parttest.Posted[state.DigestDiffered](r)); reports != int(c.offBy) || p.DigestDiffersAt != c.since {
			t.Errorf("beat %d gave %d reports, and a difference since %v", seq, reports, p.DigestDiffersAt)
		}
		r.Skip(beatInterval)
	}
}

func TestOnlyItsZonesHostMovesAnEntity(t *testing.T) {
	r, _ := inHall(t, 44_000)
	host, member := r.Link(1, parttest.Hall), r.Link(2, parttest.Hall)
	z := r.Zones.Get(parttest.Hall)
	z.Host = host.ID
	key := state.EntityKey{Zone: parttest.Hall, Tag: z.Replica.Tag("count")}
	receiveSample(t, r, host, sampling.Sample{Entity: true, Tag: key.Tag, State: at(1)})
	r.Skip(time.Second)
	receiveSample(t, r, member, sampling.Sample{Entity: true, Tag: key.Tag, State: at(2)})
	if moved := r.Movers["count"]; moved == nil || moved.Latest.Pos.X != 1 {
		t.Errorf("the entity is at %+v", moved)
	}
}

func TestATightBudgetSlowsTheFurthestFirst(t *testing.T) {
	r, s := inHall(t, 20_000)
	for n := range byte(20) {
		receiveSample(t, r, r.Link(n+1, parttest.Hall), sampling.Sample{State: at(float64(n))})
	}
	_ = s.Move(at(0), "", false)
	flush(r, s)
	var paces []sampling.Pace
	for _, f := range s.flows.Values() {
		paces = append(paces, f.pace)
	}
	if paces[0] != 0 || paces[19] == 0 || !slices.IsSorted(paces) {
		t.Errorf("from the nearest to the furthest, the paces are %v", paces)
	}
}

func TestWhatQueuedUpInAShortPauseRenewsNoLease(t *testing.T) {
	r, _ := inHall(t, 44_000)
	p := r.Link(1, parttest.Hall)
	linkedAt := p.ConfirmedAt
	r.Skip(800 * time.Millisecond)
	r.Give(state.RanLate{})
	receiveSample(t, r, p, sampling.Sample{Seq: 1})
	if p.ConfirmedAt != linkedAt {
		t.Error("a datagram from the pause counts as fresh")
	}
	r.Skip(p.RoundTrip() + backlogTime)
	receiveSample(t, r, p, sampling.Sample{Seq: 2})
	if p.ConfirmedAt != r.Now.Local {
		t.Error("one from after it doesn't")
	}
}

func TestOnAFullLineOneAnswerServesSeveralPings(t *testing.T) {
	for isLineLimited, want := range map[bool]int{false: 10, true: 2} {
		r, _ := inHall(t, 44_000)
		r.Upload.IsLineLimited = isLineLimited
		p := r.Link(1, parttest.Hall)
		answers := 0
		for range 10 {
			r.Give(&state.DatagramReceived{From: p, Frames: wire.AppendPing(nil)})
			answers += len(parttest.Posted[*state.SendDatagram](r))
			r.Skip(50 * time.Millisecond)
		}
		if answers != want {
			t.Errorf("with the line full (%v), ten pings draw %d answers, want %d", isLineLimited, answers, want)
		}
	}
}

func TestEntitiesAreSampledAgainSoonAfterTheirAllowanceRecovers(t *testing.T) {
	var a audience
	a.setAllowance(200, 0)
	a.meter.Spend(a.allowance, 0, 3000)
	if available := a.meter.Available(a.allowance, time.Second); available > 0 {
		t.Fatalf("%d bytes are available while it is overspent", available)
	}
	a.setAllowance(4000, time.Second)
	if available := a.meter.Available(a.allowance, time.Second+reshare); available < sampleCost {
		t.Errorf("%d bytes are available", available)
	}
}
