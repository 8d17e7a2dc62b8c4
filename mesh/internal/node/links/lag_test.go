package links

import (
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

func TestALineIsBackedUpOnlyWhenMostOfSeveralLinksAreLate(t *testing.T) {
	const rtt, frame = 100 * time.Millisecond, 10 * time.Millisecond
	const prompt, late = rtt + 200*time.Millisecond, rtt + 400*time.Millisecond
	for name, c := range map[string]struct {
		ackTimes   []time.Duration
		isBackedUp bool
	}{
		"delayed acknowledgements": {[]time.Duration{prompt, prompt, prompt, prompt}, false},
		"a full buffer":            {[]time.Duration{late, late, late, prompt}, true},
		"two bad links":            {[]time.Duration{late, late}, false},
		"half of the links":        {[]time.Duration{late, late, late, prompt, prompt, prompt}, false},
	} {
		s, _, _ := sides(t)
		const frames = 200
		for i, ackTime := range c.ackTimes {
			p := &pair{pipe: &pipe{peer: &state.Peer{RTT: rtt}}}
			s.pairs.Set(peer.ID{byte(i)}, p)
			// A byte goes in each frame.
			for n := range frames {
				p.handed, p.delivered = n, max(n-int(ackTime/frame), 0)
				p.lag.note(s.st.Now.Local-time.Duration(frames-1-n)*frame, p.handed, p.delivered)
			}
		}
		if got := s.lateness().isBackedUp(); got != c.isBackedUp {
			t.Errorf("%s: backed up is %v", name, got)
		}
	}
}

func TestALineIsFloodedOnlyWhenNearlyAllOfManyLinksAreLate(t *testing.T) {
	for acks, isFlooded := range map[lateness]bool{
		{waiting: 15, late: 14}: true,
		{waiting: 6, late: 6}:   true,
		{waiting: 15, late: 10}: false,
		{waiting: 5, late: 5}:   false,
	} {
		if acks.isFlooded() != isFlooded {
			t.Errorf("%+v: flooded is %v", acks, !isFlooded)
		}
	}
}
