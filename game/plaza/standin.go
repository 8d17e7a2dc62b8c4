package plaza

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/zonemesh/zonemesh/game/internal/plazarules"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/signal"
)

// standIn keeps the player's place where there is no display, and says whom it sees.
func standIn(ctx context.Context, o Options, level *plazarules.Level, noWindow error) error {
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(o.Out, format+"\n", args...) } // the game goes on unread
	say("There is no display to open a window on (%v), so a bot stands in for you until Ctrl-C.", noWindow)
	process, err := openLocal(o.Signaler, o.Listen, signal.Config{})
	if err != nil {
		return err
	}
	defer process.close()
	bots := config(level, process.url, o.Room, "")
	bots.Password, bots.Token = o.Password, o.Token
	cfg := playerConfig(o, level, process.url, o.Name)
	cfg.Room = o.Room
	s, err := mesh.Join(ctx, cfg)
	if errors.Is(err, mesh.ErrGuestKey) {
		forgotten(o, err)
		cfg.RememberGuest = false
		s, err = mesh.Join(ctx, cfg)
	}
	if err != nil {
		return fmt.Errorf("joining room %q: %w", o.Room, err)
	}
	defer s.Close()
	o.Invite(process.url, s.Room())
	if err := process.moveBots(level, bots, o.Bots); err != nil {
		return err
	}

	player := level.NewBot(s, level.World.Spawn(0), rand.Uint64())
	known := map[peer.ID]bool{}
	return runUntilDone(ctx, s, func() {
		player.Frame()
		for p := range s.Players() {
			if !known[p.ID] {
				known[p.ID] = true
				say("%q is here.", p.Name)
			}
		}
	})
}
