package play

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/progress"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

const maxSwarm = 1000

func (g Game) runSwarm(ctx context.Context, std cli.IO, args []string) error {
	f := cli.NewFlags(g.Program+" swarm", "--signaler URL --room ROOM -n N [flags]\n\nRuns wandering bots in one process on real WebRTC, spread over the map's zones,\nand ends with a report.")
	room := g.addRoomFlags(f)
	n := f.IntP("bots", "n", 8, "the number `N` of bots")
	duration := f.Duration("for", 30*time.Second, "how long to run once all have joined")
	asJSON := f.Bool("json", false, "print the report as one JSON object")
	if err := f.Parse(std, args, 0, "signaler", "room"); err != nil {
		return err
	}
	if *n < 1 || *n > maxSwarm || *duration <= 0 {
		return f.Misuse("-n must be from 1 to %d, and --for above 0", maxSwarm)
	}
	cfg, err := room.config(ctx)
	if err != nil {
		return err
	}
	idle := runtime.NumGoroutine()
	s := &swarm{}
	report, err := s.run(ctx, std, room, cfg, *n, *duration)
	s.close()
	if err != nil {
		return err
	}
	// The last of them are past their final statement, but may not have been reaped.
	for range 100 {
		report.GoroutinesLeft = max(runtime.NumGoroutine()-idle, 0)
		if report.GoroutinesLeft > 0 {
			time.Sleep(10 * time.Millisecond)
		}
	}
	return report.print(std, *asJSON)
}

// swarm is many bots in one frame loop.
type swarm struct {
	mu    sync.Mutex
	bots  []swarmBot
	tally tally
}

type swarmBot struct {
	*mesh.Session
	body *bot.Wanderer
}

// tally counts over all bots and frames.
type tally struct{ shown, held, timeouts, failures int }

func (s *swarm) frame() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.bots {
		for _, ev := range b.body.Step(b.Session) {
			switch ev := ev.(type) {
			case mesh.LinkFailed:
				s.tally.failures++
			case mesh.PlayerLeft:
				if ev.Reason == mesh.TimedOut {
					s.tally.timeouts++
				}
			}
		}
		for p := range b.Players() {
			s.tally.shown++
			if p.Held {
				s.tally.held++
			}
		}
	}
}

func (s *swarm) run(ctx context.Context, std cli.IO, room *roomFlags, cfg mesh.Config, n int, duration time.Duration) (*swarmReport, error) {
	ctx, stop := context.WithCancel(ctx)
	var frames sync.WaitGroup
	defer frames.Wait()
	defer stop()
	frames.Go(func() { bot.Run(ctx, s.frame) })

	joining := progress.New(std, "joining", n)
	defer joining.Finish()
	var places []motion.Vec
	if cfg.World != nil {
		places = starts(cfg.World, n)
	}
	for i := range n {
		cfg.Name = fmt.Sprintf("bot-%d", i+1)
		if places != nil {
			cfg.Start = &places[i]
		}
		session, err := room.join(ctx, cfg)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", cfg.Name, err)
		}
		if places == nil {
			places = starts(session.World(), n) // it is generated, and only now known
		}
		s.mu.Lock()
		s.bots = append(s.bots, swarmBot{session, bot.NewWanderer(places[i], rand.Uint64())})
		s.mu.Unlock()
		joining.Step()
	}
	return s.measure(ctx, std, duration), nil
}

// starts deals n places out over the zones.
func starts(w *world.World, n int) []motion.Vec {
	var areas []zone.Shape
	for _, z := range w.Zones() {
		if !z.Area.IsZero() {
			areas = append(areas, z.Area)
		}
	}
	if len(areas) == 0 {
		areas = append(areas, zone.Rect(-10, -10, 20, 20))
	}
	random := rand.New(rand.NewPCG(rand.Uint64(), 0))
	places := make([]motion.Vec, n)
	for i := range places {
		places[i] = bot.Somewhere(areas[i%len(areas)], random)
	}
	return places
}

func (s *swarm) close() {
	var closing sync.WaitGroup
	for _, b := range s.bots {
		closing.Go(b.Close)
	}
	closing.Wait()
}
