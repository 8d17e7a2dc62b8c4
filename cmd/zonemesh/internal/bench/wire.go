package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/signal"
)

// rate is what the busier of two ends sends each second, at IP level.
type rate struct{ bytes, datagrams float64 }

func (r rate) max(o rate) rate { return rate{max(r.bytes, o.bytes), max(r.datagrams, o.datagrams)} }

// meter measures two ends, whose counts so far read gives, while wait lets time pass.
func meter(d time.Duration, wait func(time.Duration), read func(end int) (bytes, datagrams uint64)) (r rate) {
	var before [2][2]uint64
	for end := range before {
		before[end][0], before[end][1] = read(end)
	}
	wait(d)
	for end, was := range before {
		bytes, datagrams := read(end)
		r = r.max(rate{float64(bytes-was[0]) / d.Seconds(), float64(datagrams-was[1]) / d.Seconds()})
	}
	return r
}

// duo is two real sessions on loopback, with the conditions on the first one's sockets.
type duo struct {
	movers [2]*mover
	byID   map[peer.ID]*mover
	*quality
	mu *sync.Mutex // of the quality
}

func (d *duo) play(ctx context.Context, length time.Duration, observed bool) {
	ctx, stop := context.WithTimeout(ctx, length)
	defer stop()
	bot.Run(ctx, func() {
		for _, m := range d.movers {
			m.frame(time.Now())
			if observed {
				d.mu.Lock()
				d.observe(m, d.byID, time.Now())
				d.mu.Unlock()
			}
		}
	})
}

// join makes the two sessions, and returns the function that closes them.
func (d *duo) join(ctx context.Context, cfg mesh.Config, route path) (leave func(), err error) {
	leave = func() {
		for _, m := range d.byID {
			m.Close()
		}
	}
	began := time.Now()
	for i := range d.movers {
		s, err := mesh.Join(ctx, cfg)
		if err != nil {
			return leave, err
		}
		d.movers[i], cfg.Network = &mover{Session: s, path: route, began: began}, netem.Conditions{}
		d.byID[s.Self().ID] = d.movers[i]
	}
	return leave, nil
}

func (d *duo) sent(end int) (bytes, datagrams uint64) {
	sent := d.movers[end].Stats().Sent
	return sent.Wire, sent.Datagrams
}

// measure returns the rate in steady state, and from 5 s after an outage of 6 s.
func (d *duo) measure(ctx context.Context, cfg mesh.Config, route path) (steady, after rate, err error) {
	leave, err := d.join(ctx, cfg, route)
	defer leave()
	if err != nil {
		return steady, after, err
	}
	d.play(ctx, warmUp, false)
	steady = meter(measured, func(length time.Duration) { d.play(ctx, length, true) }, d.sent)
	first := d.movers[0]
	err = first.SetNetwork(netem.Conditions{Loss: 1})
	d.play(ctx, 6*time.Second, false)
	err = cmp.Or(err, first.SetNetwork(cfg.Network))
	d.play(ctx, 5*time.Second, false)
	after = meter(measured/2, func(length time.Duration) { d.play(ctx, length, false) }, d.sent)
	if s := first.Stats(); len(s.Links) != 1 || s.Opened != 1 {
		err = fmt.Errorf("the link didn't last: %d were opened", s.Opened)
	}
	return steady, after, cmp.Or(ctx.Err(), err)
}

func stockRate(ctx context.Context, c netem.Conditions, reliable bool, message []byte, interval time.Duration) (rate, error) {
	s, err := dialStock(c, reliable)
	defer s.close()
	if err != nil {
		return rate{}, err
	}
	streaming, stop := context.WithCancel(ctx)
	var streams sync.WaitGroup
	defer streams.Wait()
	defer stop()
	streams.Go(func() { s.stream(streaming, message, interval) })
	wait := func(d time.Duration) {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	wait(2 * warmUp)
	select {
	case <-s.received:
	default:
		return rate{}, cmp.Or(ctx.Err(), errors.New("the link of stock pion didn't open"))
	}
	return meter(measured, wait, func(end int) (uint64, uint64) { return s.ends[end].bytes.Load(), s.ends[end].packets.Load() }), ctx.Err()
}

// modelled is the simulator's figure for the same link.
func modelled(ctx context.Context, c netem.Conditions, route path) (float64, error) {
	f := newField(c, world.Spec{})
	f.add(route)
	f.add(route)
	cost, err := f.settled(ctx, nil)
	return cost.worstWire, err
}

// wire runs all its links at once, since each takes a minute of mostly waiting.
func wire(ctx context.Context) (m Metrics, err error) {
	server, err := signal.Listen("localhost:0", signal.Config{})
	if err != nil {
		return nil, err
	}
	defer server.Close()
	rtts := []time.Duration{30 * ms, 120 * ms, 250 * ms}
	modes := []struct {
		name                string
		route               path
		interval            time.Duration
		bar, barAfterOutage float64
	}{
		{"idle", still(motion.Vec{}), time.Second, math.Inf(1), math.Inf(1)},
		{"walking", straight(motion.Vec{}, motion.Vec{X: speed}), 200 * ms, 800, 1200},
		{"turning", circling(motion.Vec{}, 0), 100 * ms, 2200, 2200},
	}
	var results [3][3]struct {
		steady, after, stock rate
		model                float64
		errs                 [3]error
	}
	var objects [3]rate
	var objectErrs [3]error
	var q quality
	var mu sync.Mutex
	var links sync.WaitGroup
	for i, rtt := range rtts {
		c := netem.Conditions{Latency: rtt / 2, Jitter: 2 * ms}
		links.Go(func() { objects[i], objectErrs[i] = stockRate(ctx, c, true, playerObject(), time.Second/30) })
		for j, mode := range modes {
			r, d := &results[j][i], &duo{byID: map[peer.ID]*mover{}, quality: &q, mu: &mu}
			r.model, r.errs[0] = modelled(ctx, c, mode.route)
			cfg := mesh.Config{Signaler: server.URL(), Room: fmt.Sprint(mode.name, rtt), Network: c}
			links.Go(func() { r.steady, r.after, r.errs[1] = d.measure(ctx, cfg, mode.route) })
			links.Go(func() { r.stock, r.errs[2] = stockRate(ctx, c, false, make([]byte, sampleSize), mode.interval) })
		}
	}
	lossy := lossyLinks()
	for _, l := range lossy {
		l.start(ctx, &links, server.URL())
	}
	links.Wait()

	err = errors.Join(objectErrs[:]...)
	modelError := 0.0
	for j, mode := range modes {
		var steady, after, stock rate
		for _, r := range results[j] {
			steady, after, stock = steady.max(r.steady), after.max(r.after), stock.max(r.stock)
			modelError, err = max(modelError, math.Abs(r.model/r.steady.bytes-1)), errors.Join(err, errors.Join(r.errs[:]...))
		}
		m.add(mode.name+"_bps", steady.bytes).atMost(mode.bar).Baseline = fmt.Sprintf("stock pion %.0f", stock.bytes)
		for i, r := range results[j] {
			m.add(fmt.Sprintf("%s_rtt%d_bps", mode.name, rtts[i]/ms), r.steady.bytes).Baseline = fmt.Sprintf("stock pion %.0f", r.stock.bytes)
		}
		m.add(mode.name+"_after_outage_bps", after.bytes).atMost(mode.barAfterOutage)
		datagrams := m.add(mode.name+"_datagrams_per_s", steady.datagrams)
		datagrams.Baseline = fmt.Sprintf("stock pion %.1f", stock.datagrams)
		if mode.name == "turning" {
			datagrams.atMost(17)
			m.add("turning_after_outage_datagrams_per_s", after.datagrams).atMost(17)
		}
	}
	m.Get("walking_rtt30_bps").atMost(700)
	m.add("json_30hz_bps", objects[0].max(objects[1]).max(objects[2]).bytes).Baseline = fmt.Sprintf("stock pion, a player object of %d bytes", len(playerObject()))
	m.add("model_error_share", modelError).atMost(0.1)
	err = errors.Join(err, reportLossy(&m, lossy))
	q.report(&m)
	return m, err
}
