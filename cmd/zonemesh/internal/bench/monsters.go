package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// This file is the scenarios in which a host moves entities.

func (s *stage) roaming() path {
	return roaming(motion.Vec{X: stageSide / 2, Y: stageSide / 2}, stageSide, s.random)
}

func horde(ctx context.Context) (m Metrics, err error) {
	s := newStage(netem.WiFi(), 200)
	s.cast(8, s.roaming)
	s.releaseMonsters()
	var delay time.Duration
	var sightings float64
	c, err := s.measure(ctx, func() {
		s.watchMonsters()
		host := s.players[0]
		for _, viewer := range s.players[1:] {
			if shown, ok := viewer.Player(host.Self().ID); ok {
				delay += s.Now().Add(host.ahead).Sub(shown.Time)
				sightings++
			}
		}
	})
	if err != nil {
		return nil, err
	}
	s.reportHost(&m, c, 48_000)
	m.add("avatar_delay_ms", millis(delay)/sightings).atMost(crowdDelay).Baseline = "the host's"
	s.reportMonsters(&m)
	s.report(&m)
	return m, nil
}

const coopMonsters, coopInputs = 40, 20

func coop(ctx context.Context) (Metrics, error) {
	m, err := coopWith(ctx, coopMonsters, coopInputs)
	if err == nil {
		m.Get("result_p95_ms").atMost(300)
	}
	return m, err
}

func coopWith(ctx context.Context, monsters int, inputs float64) (Metrics, error) {
	return playCoop(ctx, coopStage(monsters), inputs)
}

func coopStage(monsters int) *stage {
	network := netem.WiFi()
	network.Uplink, network.Downlink = 1_000_000, 1_000_000
	return newStage(network, monsters)
}

// coopSigned takes the cost of signing to be all that it adds to a referee's work.
func coopSigned(ctx context.Context) (m Metrics, err error) {
	play := func(isSigned bool) (Metrics, error) {
		s := coopStage(coopMonsters)
		s.referee(world.Zone{Name: "stage", Area: zone.Rect(-stageSide, -stageSide, 3*stageSide, 3*stageSide), Dedicated: true, Signed: isSigned})
		return playCoop(ctx, s, coopInputs)
	}
	plain, errPlain := play(false)
	signed, errSigned := play(true)
	if err := errors.Join(errPlain, errSigned); err != nil {
		return nil, err
	}
	added := signed.Get("host_cpu_us_per_s").Value - plain.Get("host_cpu_us_per_s").Value
	m.add("signing_core_share", added/1e6).atMost(0.05).Timed = true
	for _, name := range []string{"host_cpu_us_per_s", "host_bps", "result_p95_ms"} {
		figure := m.add(name, signed.Get(name).Value)
		figure.Baseline, figure.Timed = fmt.Sprintf("unsigned %.0f", plain.Get(name).Value), signed.Get(name).Timed
	}
	m.Get("result_p95_ms").atMost(300)
	return m, nil
}

func playCoop(ctx context.Context, s *stage, inputs float64) (m Metrics, err error) {
	const players = 8
	s.cast(players, func() path {
		s.config.Store = &meshtest.Store{}
		return lookingAround(s.playing(), 7*s.random.Float64())
	})
	s.releaseMonsters()
	s.keepSending(inputs/players, s.hitAnyMonster)
	c, err := s.measure(ctx, s.watchMonsters)
	if err != nil {
		return nil, err
	}
	s.reportHost(&m, c, 48_000)
	m.add("result_p95_ms", quantile(s.resultMS, 0.95))
	s.reportMonsters(&m)
	s.report(&m)
	m.Get("held_share").atMost(0.02)
	m.Get("delay_ms").atMost(crowdDelay)
	return m, nil
}

func coopTimesTen(ctx context.Context) (m Metrics, err error) {
	base, err := coopWith(ctx, coopMonsters, coopInputs)
	if err != nil {
		return nil, err
	}
	for _, load := range []struct {
		prefix   string
		monsters int
		inputs   float64
	}{
		{prefix: "monsters_", monsters: 10 * coopMonsters, inputs: coopInputs},
		{prefix: "inputs_", monsters: coopMonsters, inputs: 10 * coopInputs},
	} {
		heavy, err := coopWith(ctx, load.monsters, load.inputs)
		if err != nil {
			return nil, err
		}
		for _, name := range []string{"host_cpu_us_per_s", "host_memory_kb"} {
			was, is := base.Get(name), heavy.Get(name)
			grown := m.add(load.prefix+name, is.Value).atMost(10 * was.Value)
			grown.Baseline, grown.Timed = fmt.Sprintf("coop %.0f", was.Value), is.Timed
		}
		for _, name := range []string{"host_bps", "result_p95_ms", "near_monsters_held_share"} {
			m.add(load.prefix+name, heavy.Get(name).Value)
		}
		for _, name := range []string{"held_share", "delay_ms"} {
			m.add(load.prefix+name, heavy.Get(name).Value).atMost(heavy.Get(name).Most)
		}
		m.add(load.prefix+"host_kept_zone", heavy.Get("host_kept_zone").Value).atLeast(1)
	}
	return m, nil
}
