package meshtest

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// downloadTime returns how long a message of 100 kB takes from ada to each of the others.
func downloadTime(s *story, ada *actor, others ...*actor) time.Duration {
	began := s.Elapsed()
	must(s.t, ada.Send(mesh.ToZone("hall"), "level", make([]byte, 100_000)))
	s.within(time.Minute, "the download", func() bool {
		return !slices.ContainsFunc(others, func(a *actor) bool { return topics(a, "level") == 0 })
	})
	return s.Elapsed() - began
}

func TestAPeersLinksShareItsLine(t *testing.T) {
	const speed = 4_000_000 // 100 kB take 200 ms
	for name, c := range map[string]struct {
		sender, receivers netem.Conditions
		least, most       time.Duration
	}{
		"no limit":                 {most: 100 * ms},
		"each receiver's downlink": {receivers: netem.Conditions{Downlink: speed}, least: 200 * ms, most: 300 * ms},
		"the sender's uplink":      {sender: netem.Conditions{Uplink: speed, Buffer: time.Second}, least: 400 * ms, most: 600 * ms},
	} {
		s := newStory(t)
		ada, bo, cy := s.trio()
		must(t, errors.Join(ada.SetNetwork(c.sender), bo.SetNetwork(c.receivers), cy.SetNetwork(c.receivers)))
		if took := downloadTime(s, ada, bo, cy); took < c.least || took > c.most {
			t.Errorf("%s: it took %v, want from %v to %v", name, took, c.least, c.most)
		}
	}
}

func TestRetransmissionsCostBytes(t *testing.T) {
	cost := func(loss float64) float64 {
		s := newStory(t)
		ada, bo := s.enter("ada", hall), s.enter("bo", hall)
		s.SetNetwork(netem.Conditions{Latency: 30 * ms, Loss: loss})
		before := ada.Stats().Sent.Wire
		downloadTime(s, ada, bo)
		return float64(ada.Stats().Sent.Wire - before)
	}
	if ratio := cost(0.3) / cost(0); ratio < 1.3 {
		t.Errorf("at 30%% loss a message costs %.2f times as much", ratio)
	}
}

func TestTheMakerOfARoomOwnsItOnlyOnRequest(t *testing.T) {
	for makerOwns, want := range map[bool]peer.Role{false: peer.Guest, true: peer.Owner} {
		s := newStory(t, func(_ *world.Spec, o *Options) { o.MakerOwns = makerOwns })
		ada, bo := s.enter("ada", hall), s.enter("bo", hall)
		if ada.Self().Role != want || bo.Self().Role != peer.Guest {
			t.Errorf("with MakerOwns %v, the maker is a %v and the next a %v", makerOwns, ada.Self().Role, bo.Self().Role)
		}
	}
}
