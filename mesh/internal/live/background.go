package live

import (
	"context"
	"sync"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node"
)

// A closing session insists for up to closeLimit, with pauses between tries.
const closeLimit, pause = 5 * time.Second, 250 * time.Millisecond

// background is the slow work that runs beside a session.
type background struct {
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

func (d *driver) Go(limit time.Duration, work func(context.Context) func(*node.Node)) {
	d.background.running.Go(func() {
		ctx, cancel := context.WithTimeout(d.background.ctx, limit)
		defer cancel()
		_ = d.session.Turn(work(ctx)) // a session that has ended has no use for it
	})
}

func (d *driver) Insist(try func(context.Context) error) error {
	d.background.stop() // whatever it was saving is about to be saved again
	ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
	defer cancel()
	for err := try(ctx); err != nil; err = try(ctx) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		}
	}
	return nil
}
