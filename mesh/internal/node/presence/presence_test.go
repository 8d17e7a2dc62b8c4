package presence

import (
	"math"
	"slices"
	"testing"

	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/parttest"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

func TestPresenceGoesOutWhenALinkOpensAndOnceForEachChange(t *testing.T) {
	r := parttest.New(t)
	r.Part = New(r.State)
	p := r.Link(1)
	if profile := parttest.Only(r, parttest.Sent[*wire.Profile](r, p)); profile.Name != r.Self.Name || profile.Capabilities != wire.Supported {
		t.Errorf("the profile is %+v", profile)
	}
	parttest.Only(r, parttest.Sent[*wire.Presence](r, p))

	r.Enter(parttest.Hall).Seniority = 7
	r.Occupied = parttest.Hall
	r.Review()
	r.Review()
	m := parttest.Only(r, parttest.Sent[*wire.Presence](r, p))
	if m.Occupied != parttest.Hall || !slices.Equal(m.Zones, []wire.Membership{{Zone: parttest.Hall, Seniority: 7}}) {
		t.Errorf("the presence is %+v", m)
	}
}

func TestAPresenceThatCantBeTrueChangesNothing(t *testing.T) {
	for reason, m := range map[stats.Reason]wire.Membership{
		stats.Malformed: {Zone: 99},
		stats.FarFuture: {Zone: parttest.Yard, Seniority: math.MaxUint64},
	} {
		r := parttest.New(t)
		r.Part = New(r.State)
		p := r.Link(1, parttest.Hall)
		r.Receive(p, &wire.Presence{Occupied: m.Zone, Zones: []wire.Membership{m}})
		if p.Occupied != parttest.Hall || r.Drops.Of(reason) != 1 {
			t.Errorf("%+v left the peer in %v, and counts %+v", m, p.Occupied, r.Drops)
		}
	}
}

func TestAPeersCapabilitiesAreTheBitsAfterItsProfile(t *testing.T) {
	for name, c := range map[string]struct {
		appended []byte
		want     wire.Capabilities
	}{
		"the first release": {nil, 0},
		"this one":          {[]byte{1}, 1},
		"a later one, with more bits and another field": {[]byte{0x81, 0x40, 7}, 1<<13 | 1},
	} {
		r := parttest.New(t)
		r.Part = New(r.State)
		p := r.Link(1)
		m, err := wire.Decode(append(wire.Append(nil, &wire.Profile{Name: "bo"}), c.appended...))
		if err != nil {
			t.Fatal(err)
		}
		r.Receive(p, m)
		if p.Capabilities != c.want || p.Name != "bo" {
			t.Errorf("%s: %q has %b, want %b", name, p.Name, p.Capabilities, c.want)
		}
	}
}
