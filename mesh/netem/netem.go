// Package netem describes imperfect networks, for the simulator in meshtest
// and for making real links worse on purpose.
package netem

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// Conditions is how a network treats each packet, in each direction. The zero
// value is a perfect network.
type Conditions struct {
	// Latency is the mean one-way delay. Each packet takes up to Jitter more
	// or less, which reorders packets that are sent close together.
	Latency, Jitter time.Duration
	// Loss is the share of packets that vanish, from 0 to 1.
	Loss float64
	// Burst is the mean number of packets lost in a row. Up to 1, losses are
	// independent.
	Burst float64
	// Reorder is the share of packets held back by a further Latency.
	Reorder float64
	// Duplicate is the share of packets that arrive twice.
	Duplicate float64

	// Uplink and Downlink are the speeds of a peer's line in bits a second, with
	// all headers. Its links share them. Zero means no limit, and the least is 8,000.
	Uplink, Downlink int
	// Buffer is how long a packet may queue for such a line. One that would wait
	// longer is dropped. Zero means 250 ms, and the most is 10 s.
	Buffer time.Duration
}

const ms = time.Millisecond

// leastSpeed catches a speed that was given in kbit/s or Mbit/s.
const leastSpeed = 8000

// LAN is a wired local network.
func LAN() Conditions { return Conditions{Latency: ms} }

// WiFi is two homes in one country.
func WiFi() Conditions {
	return Conditions{Latency: 20 * ms, Jitter: 8 * ms, Loss: 0.01, Burst: 2}
}

// Cellular is a phone with a fair signal.
func Cellular() Conditions {
	return Conditions{Latency: 60 * ms, Jitter: 20 * ms, Loss: 0.03, Burst: 2, Reorder: 0.005}
}

// Awful is about the worst that anyone would keep playing on.
func Awful() Conditions {
	return Conditions{Latency: 120 * ms, Jitter: 50 * ms, Loss: 0.15, Burst: 3, Reorder: 0.02, Duplicate: 0.01}
}

// Presets returns the names that [Preset] knows, from best to worst.
func Presets() []string { return []string{"lan", "wifi", "cellular", "awful"} }

// Preset returns the conditions of that name.
func Preset(name string) (Conditions, error) {
	for i, conditions := range []func() Conditions{LAN, WiFi, Cellular, Awful} {
		if strings.EqualFold(name, Presets()[i]) {
			return conditions(), nil
		}
	}
	return Conditions{}, fmt.Errorf("there is no network preset %q; choose from %s", name, strings.Join(Presets(), ", "))
}

// Validate says what is wrong with c, or returns nil.
func (c Conditions) Validate() error {
	share := func(f float64) bool { return f >= 0 && f <= 1 }
	speed := func(bits int) bool { return bits == 0 || bits >= leastSpeed }
	switch {
	case c.Jitter < 0 || c.Jitter > c.Latency || c.Latency > 10*time.Second:
		return fmt.Errorf("network conditions need 0 <= Jitter <= Latency <= 10s, not %v and %v", c.Jitter, c.Latency)
	case !share(c.Loss) || !share(c.Reorder) || !share(c.Duplicate):
		return fmt.Errorf("network conditions need Loss, Reorder and Duplicate from 0 to 1, not %v, %v and %v", c.Loss, c.Reorder, c.Duplicate)
	case !(c.Burst >= 0):
		return fmt.Errorf("network conditions need a Burst of 0 or more, not %v", c.Burst)
	case !speed(c.Uplink) || !speed(c.Downlink):
		return fmt.Errorf("network conditions need Uplink and Downlink in bits a second, 0 or from %d, not %d and %d", leastSpeed, c.Uplink, c.Downlink)
	case c.Buffer < 0 || c.Buffer > 10*time.Second:
		return fmt.Errorf("network conditions need a Buffer from 0 to 10s, not %v", c.Buffer)
	}
	return nil
}

// Path is one direction between two hosts. It remembers whether a burst of
// loss is under way. The zero value is ready.
type Path struct{ losing bool }

// Fate decides what happens to the next packet: the first n delays, of none,
// one or two, are when its copies arrive. The speed of a line plays no part here,
// since all of a peer's paths share it.
func (p *Path) Fate(c *Conditions, random *rand.Rand) (delays [2]time.Duration, n int) {
	chance := c.Loss
	if c.Burst > 1 && c.Loss > 0 && c.Loss < 1 {
		// Two states, with the odds that give this mean loss and mean run.
		chance = c.Loss / (1 - c.Loss) / c.Burst
		if p.losing {
			chance = 1 - 1/c.Burst
		}
	}
	happens := func(chance float64) bool { return chance > 0 && random.Float64() < chance }
	p.losing = happens(chance)
	if p.losing {
		return delays, 0
	}
	n = 1
	if happens(c.Duplicate) {
		n = 2
	}
	for i := range n {
		delays[i] = c.Latency
		if c.Jitter > 0 {
			delays[i] += time.Duration(random.Int64N(2*int64(c.Jitter)+1)) - c.Jitter
		}
		if happens(c.Reorder) {
			delays[i] += c.Latency
		}
	}
	return delays, n
}
