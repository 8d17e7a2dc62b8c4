package plaza

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/zonemesh/zonemesh/game/internal/plazarules"
	"github.com/zonemesh/zonemesh/game/internal/stage"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/signal"
)

// local is what this process runs besides its own player: bots, and perhaps the signaler.
type local struct {
	url          string
	stopSignaler func()
	// botsRoom is the room that the bots are in.
	botsRoom string
	dismiss  context.CancelFunc
	bots     sync.WaitGroup
}

// openLocal starts a signaler on an address, unless it is given the URL of one.
func openLocal(signaler, listen string, cfg signal.Config) (*local, error) {
	url, stop, err := stage.Signaler(signaler, listen, cfg)
	if err != nil {
		return nil, err
	}
	return &local{url: url, stopSignaler: stop, dismiss: func() {}}, nil
}

// moveBots replaces the bots with some in another room. Each is a peer of its
// own, with its own loop.
func (l *local) moveBots(level *plazarules.Level, cfg mesh.Config, n int) error {
	if cfg.Room == l.botsRoom {
		return nil
	}
	l.botsRoom = cfg.Room
	l.dismiss()
	var ctx context.Context
	ctx, l.dismiss = context.WithCancel(context.Background())
	for i := range n {
		home := level.BotHome(i)
		cfg.Name, cfg.Start = fmt.Sprintf("bot-%d", i+1), &home
		s, err := mesh.Start(cfg)
		if err != nil {
			return err
		}
		l.bots.Go(func() {
			defer s.Close()
			bot.Run(ctx, level.NewBot(s, home, rand.Uint64()).Frame)
		})
	}
	return nil
}

func (l *local) close() {
	l.dismiss()
	l.bots.Wait()
	l.stopSignaler()
}
