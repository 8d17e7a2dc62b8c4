package chaos

import (
	"os"
	"strconv"
	"strings"
	"testing"
)

func play(t *testing.T, game string, seed uint64) Tally {
	t.Helper()
	tally, err := Run(seed, game, nil)
	if err != nil {
		t.Errorf("%v\nreplay: zonemesh chaos --game %s --seed %d --verbose", err, game, seed)
	}
	return tally
}

func playFirst(t *testing.T, game string, seeds uint64) (total Tally) {
	t.Helper()
	for seed := range seeds {
		total = total.Add(play(t, game, seed+1))
	}
	return total
}

func TestTheFirstSeeds(t *testing.T) {
	t.Parallel()
	seeds := uint64(120)
	if testing.Short() {
		seeds = 10
	}
	total := playFirst(t, "doors", seeds)
	// Or else the runs have stopped testing anything.
	if n := int(seeds); total.Faults < 5*n || total.Counted < 5*n || total.Restored < n {
		t.Errorf("%d seeds came to only %+v", seeds, total)
	}
}

func TestTheFirstSeedsOfTrade(t *testing.T) {
	t.Parallel()
	seeds := uint64(40)
	if testing.Short() {
		seeds = 3
	}
	total := playFirst(t, "trade", seeds)
	if n := int(seeds); total.Transfers < 5*n || total.ExemptMarkets > n/2 {
		t.Errorf("%d seeds came to only %+v", seeds, total)
	}
}

func TestTheFirstSeedsOfCarry(t *testing.T) {
	t.Parallel()
	seeds := uint64(20)
	if testing.Short() {
		seeds = 2
	}
	total := playFirst(t, "carry", seeds)
	if n := int(seeds); total.Grabs < 3*n || total.Crossings < n || total.ExemptWarehouses > n/2 {
		t.Errorf("%d seeds came to only %+v", seeds, total)
	}
}

func TestEverySeedThatEverFailed(t *testing.T) {
	if testing.Short() {
		t.Skip("a long simulation")
	}
	t.Parallel()
	text, err := os.ReadFile("../../../../testdata/chaos-seeds.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		game := "doors"
		for word := range strings.FieldsSeq(line) {
			if HasGame(word) {
				game = word
				continue
			}
			seed, err := strconv.ParseUint(word, 10, 64)
			if err != nil {
				t.Fatal(err)
			}
			play(t, game, seed)
		}
	}
}

func TestASeedAlwaysGivesTheSameRun(t *testing.T) {
	for seed := range uint64(5) {
		if first, again := play(t, "", seed), play(t, "", seed); first != again {
			t.Errorf("seed %d gave %+v, then %+v", seed, first, again)
		}
	}
}
