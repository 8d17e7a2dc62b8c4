package plaza

import (
	"context"
	"errors"
	"fmt"

	"github.com/zonemesh/zonemesh/game/internal/plazarules"
	"github.com/zonemesh/zonemesh/game/internal/stage"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/lagcomp"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/signal"
)

// referee hosts every zone until the context ends, and says what it makes of each claim.
func referee(ctx context.Context, o Options, level *plazarules.Level) error {
	if o.Token == nil {
		return stage.ErrNotDedicated
	}
	token, err := o.Token(ctx)
	if err != nil {
		return err
	}
	process, err := openLocal(o.Signaler, o.Listen, signal.Config{DedicatedToken: token})
	if err != nil {
		return err
	}
	defer process.close()

	cfg := playerConfig(o, level, process.url, "referee")
	cfg.Room, cfg.Spectator, cfg.RememberGuest = o.Room, true, false
	s, err := mesh.Join(ctx, cfg)
	if err != nil {
		return fmt.Errorf("joining room %q: %w", o.Room, err)
	}
	defer s.Close()
	if s.Self().Role != peer.Dedicated {
		return stage.ErrNotDedicated
	}
	for _, z := range level.World.Zones() {
		if err := s.Watch(z.Name, true); err != nil {
			return fmt.Errorf("hosting zone %q: %w", z.Name, err)
		}
	}
	o.Invite(process.url, s.Room())
	bots := config(level, process.url, s.Room(), "")
	bots.Password = o.Password
	if err := process.moveBots(level, bots, o.Bots); err != nil {
		return err
	}

	host := level.NewPlayer(s, level.World.Spawn(0), 0)
	return runUntilDone(ctx, s, func() {
		for _, r := range host.Referee() {
			_, _ = fmt.Fprintln(o.Out, describe(s, r)) // the game goes on unread
		}
	})
}

func describe(s *mesh.Session, r lagcomp.Ruling) string {
	shooter, _ := s.Player(r.Shooter)
	target, _ := s.Player(r.Target.Player)
	if r.Verdict == lagcomp.Accepted {
		return fmt.Sprintf("%q hits %q.", shooter.Name, target.Name)
	}
	return fmt.Sprintf("%q claims a hit on %q, which fails: %s.", shooter.Name, target.Name, r.Verdict)
}

// runUntilDone calls frame until the context or the session ends, and then closes the session.
func runUntilDone(ctx context.Context, s *mesh.Session, frame func()) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	bot.Run(ctx, func() {
		frame()
		if s.Err() != nil {
			stop() // the leader has removed it
		}
	})
	s.Close()
	if errors.Is(s.Err(), mesh.ErrUnsaved) || !errors.Is(s.Err(), mesh.ErrClosed) {
		return s.Err()
	}
	return nil
}
