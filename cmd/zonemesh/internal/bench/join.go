package bench

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/signal"
)

const (
	residents = 7
	joinTries = 20
	// joinLimit is what a try that gets nowhere counts as.
	joinLimit = 20 * time.Second
)

// join puts the conditions on the newcomer's links. Its signaler is on loopback
// without delay, for the baseline too; a real one adds some five round trips.
func join(ctx context.Context) (m Metrics, err error) {
	server, err := signal.Listen("localhost:0", signal.Config{})
	if err != nil {
		return nil, err
	}
	defer server.Close()
	cfg := mesh.Config{Signaler: server.URL(), Room: "join"}
	playing, stop := context.WithCancel(ctx)
	var room sync.WaitGroup
	defer room.Wait()
	defer stop()
	for i := range residents {
		s, err := mesh.Join(ctx, cfg)
		if err != nil {
			return nil, err
		}
		resident := &mover{Session: s, path: circling(motion.Vec{}, float64(i)), began: time.Now()}
		room.Go(func() {
			defer s.Close()
			bot.Run(playing, func() { resident.frame(time.Now()) })
		})
	}

	for _, c := range []struct {
		prefix     string
		loss, rank float64
		bar        float64
	}{{"join", 0, 1, 1000}, {"join_p90_lossy", 0.2, 0.9, 4000}} {
		cfg.Network = netem.Conditions{Latency: 30 * ms, Loss: c.loss}
		var first, all, stock []float64
		for range joinTries {
			ours, everyone, err := joinOnce(ctx, cfg)
			theirs, stockErr := joinStock(ctx, cfg.Network)
			if err = cmp.Or(err, stockErr, ctx.Err()); err != nil {
				return nil, err
			}
			first, all, stock = append(first, millis(ours)), append(all, millis(everyone)), append(stock, millis(theirs))
		}
		m.add(c.prefix+"_ms", quantile(first, c.rank)).atMost(c.bar).Baseline = fmt.Sprintf("stock pion %.0f", quantile(stock, c.rank))
		m.add(c.prefix+"_all_seen_ms", quantile(all, c.rank))
	}
	for _, metric := range m {
		metric.Timed = true
	}
	return m, nil
}

// joinOnce returns how long it takes until a first player is shown, and all.
func joinOnce(ctx context.Context, cfg mesh.Config) (first, all time.Duration, err error) {
	began := time.Now()
	s, err := mesh.Start(cfg)
	if err != nil {
		return 0, 0, err
	}
	ctx, stop := context.WithTimeout(ctx, joinLimit)
	defer stop()
	first, all = joinLimit, joinLimit
	bot.Run(ctx, func() {
		s.Update()
		shown := 0
		for p := range s.Players() {
			if p.Vel != (motion.Vec{}) { // not an earlier newcomer, whose goodbye was lost
				shown++
			}
		}
		if shown > 0 {
			first = min(first, time.Since(began))
		}
		if shown == residents {
			all = time.Since(began)
			stop()
		}
	})
	err = cmp.Or(s.Err(), s.SetNetwork(netem.Conditions{}))
	s.Close()
	return first, all, err
}

// joinStock returns how long the fastest of as many links of stock pion takes
// to bring a sample.
func joinStock(ctx context.Context, c netem.Conditions) (time.Duration, error) {
	began := time.Now()
	ctx, stop := context.WithTimeout(ctx, joinLimit)
	defer stop()
	var links sync.WaitGroup
	var errs [residents]error
	for i := range residents {
		links.Go(func() {
			s, err := dialStock(c, false)
			defer s.close()
			errs[i] = err
			if err != nil {
				return
			}
			links.Go(func() { s.stream(ctx, make([]byte, sampleSize), 100*ms) })
			select {
			case <-s.received:
				stop()
			case <-ctx.Done():
			}
		})
	}
	<-ctx.Done()
	took := time.Since(began)
	links.Wait()
	return took, cmp.Or(errs[:]...)
}
