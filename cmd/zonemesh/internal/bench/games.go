package bench

import (
	"context"
	"fmt"

	"github.com/zonemesh/zonemesh/game/headless"
)

func duel(ctx context.Context) (m Metrics, err error) {
	bands, forged, forgedAccepted, err := headless.Duel(ctx, 10_000)
	if err != nil {
		return nil, err
	}
	share, hits := m.add("honest_accepted_share", 0).atLeast(0.998), m.add("honest", 0)
	for _, b := range bands {
		share.Value, hits.Value = share.Value+float64(b.Accepted), hits.Value+float64(b.Hits)
		m.add(fmt.Sprintf("honest_accepted_share_rtt%d_%d", b.From.Milliseconds(), b.To.Milliseconds()), float64(b.Accepted)/float64(b.Hits)).atLeast(0.998)
	}
	share.Value, share.Baseline = share.Value/hits.Value, "a server-run game 0.9971"
	m.add("forged", float64(forged)).atLeast(1)
	m.add("forged_accepted", float64(forgedAccepted)).atMost(0)
	return m, nil
}

func match8(context.Context) (m Metrics, err error) {
	r, err := headless.Melee(warmUp, measured)
	if err != nil {
		return nil, err
	}
	m.add("up_bps", r.Up).atMost(1500).Baseline = "a Quake-style plan 3,000"
	m.add("down_bps", r.Down).atMost(3000).Baseline = "a Quake-style plan 6,000"
	m.add("down_without_delta_bps", r.Down+r.Saved)
	m.add("wire_up_bps", r.WireUp).atMost(5500)
	m.add("wire_down_bps", r.WireDown)
	m.add("flying_share", r.Flying).atLeast(1)
	m.add("corrections_per_minute", r.Corrections*60).atMost(0)
	return m, nil
}
