package bench

import (
	"context"
	"slices"
	"testing"
)

// tooSlowToTest are left to the bench command.
var tooSlowToTest = []string{"world-200", "world-2000", "world-10x200", "crowd-64", "crowd-64-play", "busy-64", "coop-signed", "coop-x10", "duel"}

// In the simulator everything but processor time is exact, so the bars are tests.
func TestTheSimulatedScenariosMeetTheirBars(t *testing.T) {
	for _, s := range Scenarios() {
		if s.Real || s.Long || slices.Contains(tooSlowToTest, s.Name) || testing.Short() && s.Name != "sparse" {
			continue
		}
		if s.Name == "trade" {
			s.Run = func(ctx context.Context) (Metrics, error) { return tradeOver(ctx, 5) }
		}
		if s.Name == "carry" {
			s.Run = func(context.Context) (Metrics, error) { return carryFor(carryTime / 4) }
		}
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			metrics, err := s.Run(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			barred := 0
			for _, m := range metrics {
				if m.Timed {
					continue
				}
				if m.Barred() {
					barred++
				}
				if !m.Met() {
					t.Errorf("%s is %v, and its bar %v to %v", m.Name, m.Value, m.Least, m.Most)
				}
			}
			// No bar may be met by showing players worse.
			if m := metrics.Get("error_p95_cm"); barred == 0 || m != nil && (m.Value > 5 && !m.Barred() || metrics.Get("held_share").Value > 0.03) {
				t.Errorf("it has %d bars, and the quality %+v", barred, m)
			}
		})
	}
}

// These are for profiles.
func BenchmarkScenario(b *testing.B) {
	for _, s := range Scenarios() {
		if s.Real {
			continue
		}
		b.Run(s.Name, func(b *testing.B) {
			for b.Loop() {
				if _, err := s.Run(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
