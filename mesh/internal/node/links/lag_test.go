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
		if got := s.isBackedUp(); got != c.isBackedUp {
			t.Errorf("%s: backed up is %v", name, got)
		}
	}
}
