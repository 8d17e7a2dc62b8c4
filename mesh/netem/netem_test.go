package netem_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh/netem"
)

func TestAPathDoesWhatItsConditionsSay(t *testing.T) {
	const packets = 200_000
	c := netem.Conditions{Latency: 100 * time.Millisecond, Jitter: 20 * time.Millisecond, Loss: 0.15, Burst: 3, Reorder: 0.05, Duplicate: 0.02}
	var path netem.Path
	var lost, bursts, twice, late float64
	random, losing := rand.New(rand.NewPCG(1, 1)), false
	for range packets {
		delays, n := path.Fate(&c, random)
		switch {
		case n == 0 && !losing:
			bursts, lost = bursts+1, lost+1
		case n == 0:
			lost++
		case delays[0] < 80*time.Millisecond || delays[0] > 220*time.Millisecond:
			t.Fatalf("a delay of %v", delays[0])
		case delays[0] > 120*time.Millisecond:
			late++
		}
		losing = n == 0
		if n == 2 {
			twice++
		}
	}
	for what, ratio := range map[string]float64{
		"loss": lost / packets / c.Loss, "burst": lost / bursts / c.Burst,
		"reordering": late / (packets - lost) / c.Reorder, "duplication": twice / (packets - lost) / c.Duplicate,
	} {
		if math.Abs(ratio-1) > 0.05 {
			t.Errorf("%s is %.2f times what was asked", what, ratio)
		}
	}
}

func TestEveryPresetIsValidAndOthersAreRefused(t *testing.T) {
	for _, name := range netem.Presets() {
		if c, err := netem.Preset(name); err != nil || c.Validate() != nil || c.Latency == 0 {
			t.Errorf("%s: %+v, %v", name, c, err)
		}
	}
	if _, err := netem.Preset("dialup"); err == nil || (netem.Conditions{Loss: 2}).Validate() == nil || (netem.Conditions{Jitter: 1}).Validate() == nil {
		t.Error("nonsense was accepted")
	}
}

func TestALineThatCantBeMeantIsRefused(t *testing.T) {
	for says, c := range map[string]netem.Conditions{
		"bits a second": {Uplink: 256},
		"and -1":        {Downlink: -1},
		"Buffer":        {Uplink: 256_000, Buffer: time.Minute},
	} {
		if err := c.Validate(); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
