package inputs

import (
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/parttest"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
)

// sending returns a node that has sent the hall's host some inputs.
func sending(t *testing.T, n int) (r *parttest.Rig, z *state.Zone, host *state.Peer) {
	r = parttest.New(t)
	in := New(r.State)
	r.Part = in
	z, host = r.Enter(parttest.Hall), r.Link(1, parttest.Hall)
	z.Host = host.ID
	for range n {
		if _, err := in.Send("count", "Add", ""); err != nil {
			t.Fatal(err)
		}
	}
	r.Review()
	return r, z, host
}

func TestAWindowOfInputsIsInFlightAndEachResultFreesOne(t *testing.T) {
	r, _, host := sending(t, entity.Window+5)
	sent := parttest.Sent[*wire.Input](r, host)
	if len(sent) != entity.Window || !sent[0].First || sent[1].First {
		t.Fatalf("it sent %d, the first two being %+v and %+v", len(sent), sent[0], sent[1])
	}
	r.Receive(host, &wire.Result{Zone: parttest.Hall, Run: sent[0].Run, ID: sent[0].ID, Status: wire.Applied})
	r.Review()
	ended, next := parttest.Only(r, parttest.Posted[state.InputEnded](r)), parttest.Only(r, parttest.Sent[*wire.Input](r, host))
	if ended.Seq != 1 || ended.Status != wire.Applied || next.ID.Seq != entity.Window+1 {
		t.Errorf("%+v ended, and %+v followed", ended, next)
	}
}

func TestInputsGoToANewHostOnlyOnceTheOldOneIsOutOfTheWay(t *testing.T) {
	for name, getOut := range map[string]func(r *parttest.Rig, old *state.Peer, run uint32){
		"it says so": func(r *parttest.Rig, old *state.Peer, run uint32) {
			r.Receive(old, &wire.NotHost{Zone: parttest.Hall, Run: run})
		},
		"it is suspected": func(_ *parttest.Rig, old *state.Peer, _ uint32) { old.Suspected = true },
		"its link closes": func(r *parttest.Rig, old *state.Peer, _ uint32) { r.Unlink(old) },
	} {
		r, z, old := sending(t, 1)
		first := parttest.Only(r, parttest.Sent[*wire.Input](r, old))
		next := r.Link(2, parttest.Hall)
		z.Host = next.ID
		r.Review()
		if early := parttest.Sent[*wire.Input](r, next); len(early) > 0 {
			t.Fatalf("%s: two hosts have the input", name)
		}
		getOut(r, old, first.Run)
		r.Review()
		r.Wait(retryPause)
		if again := parttest.Only(r, parttest.Sent[*wire.Input](r, next)); !again.Retry || !again.First || again.ID != first.ID {
			t.Errorf("%s: the new host got %+v", name, again)
		}
	}
}

func TestAnUnansweredInputEndsAsUnknown(t *testing.T) {
	for name, happen := range map[string]func(*parttest.Rig){
		"in time":      func(r *parttest.Rig) { r.Wait(entity.InputLife) },
		"in a suspend": func(r *parttest.Rig) { r.Give(state.Woke{Pause: entity.InputLife, ClockStopped: true}) },
		"on leaving":   func(r *parttest.Rig) { r.Give(state.Leave{}) },
	} {
		r, _, _ := sending(t, 1)
		happen(r)
		r.Review()
		if ended := parttest.Only(r, parttest.Posted[state.InputEnded](r)); ended.Status != wire.Unknown {
			t.Errorf("%s: it ended as %+v", name, ended)
		}
		r.Wait(linger)
		if len(r.InputZones) > 0 {
			t.Errorf("%s: it still needs %v", name, r.InputZones)
		}
	}
}

func TestAnAppliedInputIsSentAgainIfTheRecordThatWinsLacksIt(t *testing.T) {
	receipt := entity.Receipt{InputID: entity.InputFrom(parttest.Self, 1)}
	for name, c := range map[string]struct {
		receipts []entity.Receipt
		after    time.Duration
		replays  int
	}{
		"it lacks it":         {replays: 1},
		"it has it":           {receipts: []entity.Receipt{receipt}},
		"too late to be sure": {after: replayLife},
	} {
		r, z, host := sending(t, 1)
		z.Firm = true
		answer := func(in *wire.Input) {
			r.Receive(host, &wire.Result{Zone: parttest.Hall, Run: in.Run, ID: in.ID, Status: wire.Applied})
			r.Review()
		}
		answer(parttest.Only(r, parttest.Sent[*wire.Input](r, host)))
		r.Wait(c.after)
		r.Give(state.Merged{Zone: parttest.Hall, Record: &entity.Record{ID: "count", Receipts: c.receipts}})
		r.Review()
		again := parttest.Sent[*wire.Input](r, host)
		for _, in := range again {
			answer(in)
		}
		if results := parttest.Posted[state.InputEnded](r); len(again) != c.replays || len(results) != 1 {
			t.Errorf("%s: it was sent again %d times, and had %d results", name, len(again), len(results))
		}
	}
}

func TestAnInputWhoseReceiptHasArrivedIsAppliedWhateverALaterHostSays(t *testing.T) {
	r, z, host := sending(t, 1)
	sent := parttest.Only(r, parttest.Sent[*wire.Input](r, host))
	z.Replica.Put(&entity.Record{
		ID:       "count",
		Stamp:    entity.Stamp{Counter: 1, Writer: host.ID},
		Receipts: []entity.Receipt{{InputID: entity.InputFrom(parttest.Self, 1)}},
	})
	r.Receive(host, &wire.Result{Zone: parttest.Hall, Run: sent.Run, ID: sent.ID, Status: wire.Refused, Reason: "no"})
	if ended := parttest.Only(r, parttest.Posted[state.InputEnded](r)); ended.Status != wire.Applied || ended.Reason != "" {
		t.Errorf("it ended as %+v", ended)
	}
}

func TestTheNextHostIsOfferedWhatAFirmOneAppliedWithAProvisionalStamp(t *testing.T) {
	for isFirmStamp, want := range map[bool]int{true: 1, false: 2} {
		r, z, old := sending(t, 1)
		z.Firm = true
		r.Wait(100 * time.Millisecond)
		sent := parttest.Only(r, parttest.Sent[*wire.Input](r, old))
		record := parttest.Count("count", 10, 1)
		record.Stamp = stamps.Writer{ID: old.ID, Firm: isFirmStamp}.Next(record.Stamp)
		z.Replica.Put(record)
		r.Receive(old, &wire.Result{Zone: parttest.Hall, Run: sent.Run, ID: sent.ID, Status: wire.Applied})

		next := r.Link(2, parttest.Hall)
		z.Host, old.Suspected = next.ID, true
		if _, err := r.Part.(*Inputs).Send("count", "Add", ""); err != nil {
			t.Fatal(err)
		}
		r.Review()
		if got := parttest.Sent[*wire.Input](r, next); len(got) != want {
			t.Errorf("with a firm stamp %t, the next host got %d inputs, want %d", isFirmStamp, len(got), want)
		}
	}
}
