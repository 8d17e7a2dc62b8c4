package play

import (
	"context"
	"encoding/json"
	"runtime"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/progress"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// checkpoints is how often in a run the process is weighed.
const checkpoints = 10

type swarmReport struct {
	Bots    int     `json:"bots"`
	Seconds float64 `json:"seconds"`
	// Pairs counts the pairs of bots that share a zone at the end, and
	// LinkedPairs those of them that are linked.
	Pairs        int    `json:"pairs"`
	LinkedPairs  int    `json:"linked_pairs"`
	LinksOpened  uint64 `json:"links_opened"`
	LinkFailures int    `json:"link_failures"`
	Timeouts     int    `json:"timeouts"`
	// The rates are outbound, per bot.
	PayloadBPS     float64      `json:"payload_bps"`
	WireBPS        float64      `json:"wire_bps"`
	HeldShare      float64      `json:"held_share"`
	Checkpoints    []checkpoint `json:"checkpoints"`
	GoroutinesLeft int          `json:"goroutines_left"`
}

type checkpoint struct {
	Seconds    float64 `json:"seconds"`
	Links      int     `json:"links"`
	Goroutines int     `json:"goroutines"`
	HeapBytes  uint64  `json:"heap_bytes"`
}

// totals sums the bots' figures. Each link is counted at both ends.
func (s *swarm) totals() (sent stats.Traffic, open int, opened uint64) {
	for _, b := range s.bots {
		snapshot := b.Stats()
		sent, open, opened = sent.Add(snapshot.Sent), open+len(snapshot.Links), opened+snapshot.Opened
	}
	return sent, open, opened
}

// measure watches the swarm for a time, or until it is interrupted.
func (s *swarm) measure(ctx context.Context, std cli.IO, duration time.Duration) *swarmReport {
	const steps = 10 * checkpoints
	r, began := &swarmReport{Bots: len(s.bots)}, time.Now()
	before, _, _ := s.totals()
	bar := progress.New(std, "running", steps)
	defer bar.Finish()
	for step := 1; step <= steps && ctx.Err() == nil; step++ {
		select {
		case <-time.After(time.Until(began.Add(duration / steps * time.Duration(step)))):
		case <-ctx.Done():
		}
		bar.Step()
		if step%(steps/checkpoints) == 0 {
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			_, open, _ := s.totals()
			r.Checkpoints = append(r.Checkpoints, checkpoint{time.Since(began).Round(time.Millisecond).Seconds(), open / 2, runtime.NumGoroutine(), memory.HeapAlloc})
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	sent, _, opened := s.totals()
	sent, r.Seconds, r.LinksOpened = sent.Sub(before), time.Since(began).Seconds(), opened/2
	r.PayloadBPS, r.WireBPS = float64(sent.Payload())/r.Seconds/float64(r.Bots), float64(sent.Wire)/r.Seconds/float64(r.Bots)
	r.LinkFailures, r.Timeouts, r.HeldShare = s.tally.failures, s.tally.timeouts, float64(s.tally.held)/float64(max(s.tally.shown, 1))
	r.Pairs, r.LinkedPairs = s.pairs()
	return r
}

func (s *swarm) pairs() (sharing, linked int) {
	zones, links := make([][]string, len(s.bots)), map[[2]peer.ID]bool{}
	for i, b := range s.bots {
		zones[i] = slices.Collect(b.Zones())
		for _, l := range b.Stats().Links {
			links[[2]peer.ID{b.Self().ID, l.Peer.ID}] = true
		}
	}
	for i, a := range s.bots {
		for j, b := range s.bots[:i] {
			if !slices.ContainsFunc(zones[i], func(z string) bool { return slices.Contains(zones[j], z) }) {
				continue
			}
			sharing++
			if links[[2]peer.ID{a.Self().ID, b.Self().ID}] && links[[2]peer.ID{b.Self().ID, a.Self().ID}] {
				linked++
			}
		}
	}
	return sharing, linked
}

func (r *swarmReport) print(std cli.IO, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(std.Out).Encode(r)
	}
	std.Printf("%d bots for %.0f s\n", r.Bots, r.Seconds)
	std.Printf("linked: %d of the %d pairs that share a zone\n", r.LinkedPairs, r.Pairs)
	std.Printf("links opened: %d; attempts failed: %d; players timed out: %d\n", r.LinksOpened, r.LinkFailures, r.Timeouts)
	std.Printf("upload per bot: %.0f B/s of payload, %.0f B/s on the wire\n", r.PayloadBPS, r.WireBPS)
	std.Printf("players shown frozen: %.2f%% of the time\n", 100*r.HeldShare)
	std.Printf("%8s %6s %11s %9s\n", "seconds", "links", "goroutines", "heap MiB")
	for _, c := range r.Checkpoints {
		std.Printf("%8.0f %6d %11d %9.1f\n", c.Seconds, c.Links, c.Goroutines, float64(c.HeapBytes)/(1<<20))
	}
	std.Printf("goroutines left after closing: %d\n", r.GoroutinesLeft)
	return nil
}
