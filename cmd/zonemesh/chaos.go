package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/chaos"
	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/progress"
)

const chaosUsage = `[flags]

Plays random games with random faults in the simulator, checks the invariants,
then heals the faults and demands that the room comes to rest. A seed always
gives the same run, and a failure prints the command that replays it.`

func runChaos(ctx context.Context, std cli.IO, args []string) error {
	f := cli.NewFlags("zonemesh chaos", chaosUsage)
	seeds := f.Int("seeds", 0, "the number `N` of seeds to run (default 100, or 1 with --seed)")
	first := f.Uint64("seed", 1, "the first seed `S`")
	verbose := f.BoolP("verbose", "v", false, "tell what happens in each run")
	failFast := f.Bool("fail-fast", false, "start no further seed once one has failed")
	only := f.String("game", "", "play only the `GAME` doors, trade or carry; a seed otherwise plays all three")
	asJSON := f.Bool("json", false, "end with the totals as one JSON object")
	if err := f.Parse(std, args, 0); err != nil {
		return err
	}
	switch {
	case f.Changed("seeds") && *seeds < 1:
		return f.Misuse("--seeds must be at least 1")
	case f.Changed("seeds"):
	case f.Changed("seed"):
		*seeds = 1
	default:
		*seeds = 100
	}
	if *only != "" && !chaos.HasGame(*only) {
		return f.Misuse("--game must be doors, trade or carry")
	}
	var log *slog.Logger
	workers := runtime.GOMAXPROCS(0)
	if *verbose {
		log, workers = slog.New(slog.NewTextHandler(std.Out, &slog.HandlerOptions{Level: slog.LevelDebug})), 1
	}

	var (
		next           atomic.Int64
		running        sync.WaitGroup
		mu             sync.Mutex
		total          chaos.Tally
		passed, failed int
	)
	bar := progress.New(std, "seeds", *seeds)
	for range workers {
		running.Go(func() {
			for n := next.Add(1); n <= int64(*seeds) && ctx.Err() == nil; n = next.Add(1) {
				seed := *first + uint64(n) - 1
				tally, err := chaos.Run(seed, *only, log)
				mu.Lock()
				total = total.Add(tally)
				if err != nil {
					failed++
					if *failFast {
						next.Store(int64(*seeds))
					}
					std.Warnf("seed %d: %v\n  replay: zonemesh chaos --seed %d --verbose", seed, err, seed)
				} else {
					passed++
				}
				mu.Unlock()
				bar.Step()
			}
		})
	}
	running.Wait()
	bar.Finish()
	if *asJSON {
		line := chaosLine{Seeds: passed + failed, Failed: failed, Applied: total.Applied, Exempt: total.Exempt}
		line.Transfers, line.Markets, line.ExemptMarkets = total.Transfers, total.Markets, total.ExemptMarkets
		line.Grabs, line.Crossings, line.Warehouses, line.ExemptWarehouses = total.Grabs, total.Crossings, total.Warehouses, total.ExemptWarehouses
		if err := json.NewEncoder(std.Out).Encode(line); err != nil {
			return err
		}
	} else {
		printChaos(std, total, passed, failed)
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d seeds failed", failed, passed+failed)
	}
	return ctx.Err()
}

// chaosLine is what --json prints. Scripts depend on it: add to it, but rename nothing.
type chaosLine struct {
	Seeds   int `json:"seeds"`
	Failed  int `json:"failed"`
	Applied int `json:"applied"`
	Exempt  int `json:"exempt"`

	Transfers     int `json:"transfers"`
	Markets       int `json:"markets"`
	ExemptMarkets int `json:"exempt_markets"`

	Grabs            int `json:"grabs"`
	Crossings        int `json:"crossings"`
	Warehouses       int `json:"warehouses"`
	ExemptWarehouses int `json:"exempt_warehouses"`
}

func printChaos(std cli.IO, total chaos.Tally, passed, failed int) {
	std.Printf("%d peers played for %v through %d faults, and sent %d inputs.\n",
		total.Peers, total.Simulated.Round(time.Second), total.Faults, total.Inputs)
	std.Printf("%d were applied. All had to survive, except %d (%.1f%%) that a fault could have lost.\n",
		total.Applied, total.Exempt, 100*float64(total.Exempt)/float64(max(total.Applied, 1)))
	std.Printf("%d transfers were made in %d markets. Each item had to be in one place, except in %d markets where a store was missed.\n",
		total.Transfers, total.Markets, total.ExemptMarkets)
	std.Printf("%d grabs were made, and %d borders crossed, in %d warehouses. Each thing had to have one confirmed copy, except in %d where a store was missed.\n",
		total.Grabs, total.Crossings, total.Warehouses, total.ExemptWarehouses)
	std.Printf("seeds: %d passed, %d failed\n", passed, failed)
}
