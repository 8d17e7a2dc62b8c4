package relay

import (
	"testing"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/parttest"
)

// carrying returns a relay with a budget for one circuit, which a and b have.
func carrying(t *testing.T) (r *parttest.Rig, a, b *state.Peer) {
	r = parttest.New(t)
	r.Part = New(r.State, 2*circuitCost)
	a, b = r.Link(1), r.Link(2)
	r.Receive(a, &wire.Carried{Onward: true, Peer: b.ID, Op: wire.OpOpen})
	parttest.Only(r, parttest.Sent[*wire.Carried](r, b))
	r.Review()
	return r, a, b
}

func TestACircuitCarriesBothWaysUnderTheSendersName(t *testing.T) {
	r, a, b := carrying(t)
	r.Receive(b, &wire.Carried{Onward: true, Peer: a.ID, Op: wire.OpData, Body: "sealed"})
	if m := parttest.Only(r, parttest.Sent[*wire.Carried](r, a)); *m != (wire.Carried{Peer: b.ID, Op: wire.OpData, Body: "sealed"}) {
		t.Errorf("a got %+v", m)
	}
	r.Give(state.CarriedFrameReceived{From: a.ID, Carried: wire.Carried{Onward: true, Peer: b.ID}})
	if d := parttest.Only(r, parttest.Posted[*state.SendDatagram](r)); d.To != b {
		t.Errorf("the datagram went to %v", d.To.ID)
	}
	if r.RelayLoad != circuitCost || len(r.WantedLinks) != 2 {
		t.Errorf("it sets aside %d bytes a second, and wants links to %v", r.RelayLoad, r.WantedLinks)
	}
}

func TestACircuitBeyondTheBudgetIsRefused(t *testing.T) {
	r, a, _ := carrying(t)
	c := r.Link(3)
	r.Receive(c, &wire.Carried{Onward: true, Peer: a.ID, Op: wire.OpReach})
	r.Receive(c, &wire.Carried{Onward: true, Peer: a.ID, Op: wire.OpOpen})
	if m := parttest.Only(r, parttest.Sent[*wire.Carried](r, c)); m.Op != wire.OpClose || len(parttest.Sent[*wire.Carried](r, a)) > 0 {
		t.Errorf("c got %+v, or a got something", m)
	}
}

func TestTheOtherEndIsToldWhenACircuitEnds(t *testing.T) {
	for name, end := range map[string]func(r *parttest.Rig, a, b *state.Peer){
		"closed": func(r *parttest.Rig, a, b *state.Peer) {
			r.Receive(a, &wire.Carried{Onward: true, Peer: b.ID, Op: wire.OpClose})
		},
		"unlinked": func(r *parttest.Rig, a, _ *state.Peer) { r.Unlink(a) },
		"idle":     func(r *parttest.Rig, _, _ *state.Peer) { r.Wait(idleTimeout) },
	} {
		r, a, b := carrying(t)
		end(r, a, b)
		r.Review()
		if m := parttest.Only(r, parttest.Sent[*wire.Carried](r, b)); m.Op != wire.OpClose || m.Peer != a.ID || r.RelayLoad != 0 {
			t.Errorf("%s: b got %+v, and the load is %d", name, m, r.RelayLoad)
		}
	}
}
