package directory

import (
	"slices"
	"testing"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/parttest"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// subscribed returns a directory that has registered in the hall, and that registration.
func subscribed(t *testing.T) (*parttest.Rig, *signaling.Register) {
	r := parttest.New(t)
	r.Part = New(r.State)
	r.Give(state.Subscribe{Zone: parttest.Hall})
	return r, registration(r)
}

func registration(r *parttest.Rig) *signaling.Register {
	r.Review()
	return parttest.Only(r, parttest.Posted[state.Signal](r)).Register
}

func list(r *parttest.Rig, l signaling.Listing) {
	r.Give(state.Signaled{Message: &signaling.Message{Listing: &l}})
}

func TestAListingCountsOnlyIfItAnswersTheLatestRegistration(t *testing.T) {
	r, first := subscribed(t)
	r.Give(state.Woke{})
	second := registration(r)
	members := []peer.ID{{1}, parttest.Self}

	list(r, signaling.Listing{Ask: first.Ask, Members: members})
	if l := r.Listing(parttest.Hall); l.Current || len(l.Members) > 0 {
		t.Errorf("an answer from before the pause gave %+v", l)
	}
	list(r, signaling.Listing{Ask: second.Ask, Members: members})
	if l := r.Listing(parttest.Hall); !l.Current || !slices.Equal(l.Members, members[:1]) {
		t.Errorf("the answer gave %+v", l)
	}
}

func TestAFullZoneIsReportedOnceAndAskedForAgain(t *testing.T) {
	r, asked := subscribed(t)
	for range 3 {
		list(r, signaling.Listing{Ask: asked.Ask, Full: true})
		r.Wait(retryFull)
		asked = registration(r)
	}
	parttest.Only(r, parttest.Posted[state.ZoneFull](r))
	// A cache of the zone mustn't take the place of the registration.
	r.Give(state.Cached{Replica: state.NewReplica(r.World, parttest.Hall)})
	list(r, signaling.Listing{Ask: asked.Ask})
	if l := r.Listing(parttest.Hall); l.Full || !l.Current {
		t.Errorf("once there is room, the listing is %+v", l)
	}
}

func TestAListingOutlivesAnOutageAndIsAskedForAfterIt(t *testing.T) {
	r, asked := subscribed(t)
	list(r, signaling.Listing{Ask: asked.Ask, Members: []peer.ID{{1}, {2}}})
	r.Give(state.Disconnected{})
	r.Receive(r.Link(1), &wire.Bye{Leaving: true})
	if members := r.Listing(parttest.Hall).Members; !slices.Equal(members, []peer.ID{{2}}) {
		t.Errorf("the members are %v", members)
	}
	r.Give(state.Welcomed{Welcome: &signaling.Welcome{}})
	if again := registration(r); again.Standing != signaling.Member || again.Ask == asked.Ask {
		t.Errorf("it registered %+v", again)
	}
}
