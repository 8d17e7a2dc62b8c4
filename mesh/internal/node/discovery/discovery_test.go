package discovery

import (
	"slices"
	"testing"

	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/parttest"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

func TestNeighboursAreAskedAndBelievedOnlyWhileTheSignalerIsDown(t *testing.T) {
	for _, connected := range []bool{true, false} {
		r := parttest.New(t)
		r.Part = New(r.State)
		r.Signaler.Connected = connected
		r.Enter(parttest.Hall)
		neighbour := r.Link(1)
		r.Wait(startAfter)
		asked := len(parttest.Sent[*wire.Seek](r, neighbour)) > 0

		stranger := peer.ID{2}
		r.Receive(neighbour, &wire.Introduce{Peers: []peer.ID{stranger, parttest.Self}})
		r.Review()
		believed := slices.Equal(r.WantedLinks, []peer.ID{stranger})
		if asked == connected || believed == connected {
			t.Errorf("with connected %v, asked is %v, and it wants %v", connected, asked, r.WantedLinks)
		}
		r.Wait(introductionLife)
		if len(r.WantedLinks) > 0 {
			t.Errorf("it wants %v for ever", r.WantedLinks)
		}
	}
}

func TestAnAnswerNamesOnlyNeighboursInTheZonesAskedAbout(t *testing.T) {
	r := parttest.New(t)
	r.Part = New(r.State)
	asker, member := r.Link(1, parttest.Hall), r.Link(2, parttest.Hall)
	r.Link(3, parttest.Yard)
	r.Link(4, parttest.Hall).Suspected = true
	r.Link(5, parttest.Hall).Direct = false
	r.Receive(asker, &wire.Seek{Zones: []zone.Index{parttest.Hall}})
	if m := parttest.Only(r, parttest.Sent[*wire.Introduce](r, asker)); !slices.Equal(m.Peers, []peer.ID{member.ID}) {
		t.Errorf("it introduced %v", m.Peers)
	}
}
