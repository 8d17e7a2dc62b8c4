// Package squadron is zonemesh's second demonstration game, which a dedicated
// peer runs: each player has a squadron of ships that look alike, and only they
// know which is their flagship. It uses only the library's public API.
package squadron

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"sync"

	"github.com/zonemesh/zonemesh/game/internal/squadronrules"
	"github.com/zonemesh/zonemesh/game/internal/stage"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/match"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/signal"
)

// Options says how to play.
type Options struct {
	// Signaler is the URL of one to join. If it is empty, the game runs its own
	// on Listen, and a referee.
	Signaler, Listen string
	Room, Name       string
	// Token is as in mesh.Config. Without one a player is known again by a guest's key. It is
	// what gives a referee on another's signaler the dedicated role.
	Token func(context.Context) (string, error)
	// Map is the path of a Tiled map, or the name of a built-in one.
	Map  string
	Bots int
	// Referee has it run the match, and not play.
	Referee bool
	Network netem.Conditions
	// Invite is told where others can join, and Say how a match without a window goes.
	Invite func(signaler string)
	Say    func(line string)
}

// game is what one process runs. Each peer in it has a loop of its own.
type game struct {
	Options
	level *squadronrules.Level
	loops sync.WaitGroup
	// botsJoined has the outcome of their joining, once that has begun.
	botsJoined chan error
}

// Run plays until the window is closed or the context ends. Without a display a
// bot plays one round. Call it on the main goroutine.
func Run(ctx context.Context, o Options) (err error) {
	g := &game{Options: o}
	if g.level, err = squadronrules.Load(o.Map); err != nil {
		return err
	}
	if teams := len(g.level.Teams); o.Bots > teams {
		return fmt.Errorf("%w: the map has %d teams, too few for %d bots", mesh.ErrConfig, teams, o.Bots)
	}
	var stop func()
	refereeToken := rand.Text()
	if g.Signaler, stop, err = stage.Signaler(o.Signaler, o.Listen, signal.Config{DedicatedToken: refereeToken}); err != nil {
		return err
	}
	defer stop()
	defer g.loops.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()

	switch {
	case o.Signaler == "":
		err = g.referee(ctx, func(context.Context) (string, error) { return refereeToken, nil })
	case o.Referee:
		err = g.referee(ctx, o.Token)
	}
	if err != nil {
		return err
	}
	o.Invite(g.Signaler)
	if !o.Referee {
		return g.play(ctx)
	}
	if err = g.bots(ctx); err == nil {
		<-ctx.Done()
	}
	return err
}

func (g *game) config(name string) mesh.Config {
	cfg := g.level.Config()
	cfg.Signaler, cfg.Room, cfg.Name = g.Signaler, g.Room, name
	return cfg
}

func join(ctx context.Context, cfg mesh.Config) (*mesh.Session, error) {
	s, err := mesh.Join(ctx, cfg)
	if errors.Is(err, mesh.ErrVersionMismatch) {
		return nil, fmt.Errorf("%w; give the same --map as the referee", err)
	}
	return s, err
}

func (g *game) loop(ctx context.Context, s *mesh.Session, frame func()) {
	g.loops.Go(func() {
		defer s.Close()
		bot.Run(ctx, frame)
	})
}

func (g *game) referee(ctx context.Context, token func(context.Context) (string, error)) error {
	cfg := g.config("referee")
	cfg.Token = token
	if g.Referee {
		cfg.Network = g.Network
	}
	s, err := join(ctx, cfg)
	if err != nil {
		return err
	}
	if s.Self().Role != peer.Dedicated {
		s.Close()
		return stage.ErrNotDedicated
	}
	battle := squadronrules.NewBattle(g.level, mathrand.Uint64(), mathrand.IntN)
	host, err := match.NewHost(s, g.level.Rules(), battle)
	if err != nil {
		s.Close()
		return err
	}
	told := commentary{level: g.level, say: g.Say}
	var warning sync.Once
	g.loop(ctx, s, func() {
		if err := host.Update(s.Update()); err != nil {
			warning.Do(func() { g.Say(fmt.Sprintf("Players aren't shown everything: %v", err)) })
		}
		if g.Referee {
			told.follow(battle.Report())
		}
	})
	return nil
}

func (g *game) bots(ctx context.Context) error {
	for i := range g.Bots {
		s, err := join(ctx, g.config(fmt.Sprintf("bot-%d", i+1)))
		if err != nil {
			return err
		}
		p := g.level.NewPlayer(s)
		p.Brain = squadronrules.NewBrain(g.level, mathrand.Uint64())
		g.loop(ctx, s, p.Frame)
	}
	return nil
}

// frame is the player's. The bots join once the player has a team, so as not to
// take the last one, or to attack before there is a picture.
func (g *game) frame(ctx context.Context, p *squadronrules.Player) error {
	p.Frame()
	if g.botsJoined == nil && p.Report().Round > 0 {
		g.botsJoined = make(chan error, 1)
		g.loops.Go(func() { g.botsJoined <- g.bots(ctx) })
	}
	select {
	case err := <-g.botsJoined:
		return err
	default:
		return p.Session.Err() // which is set if the room's leader has removed the player
	}
}

func (g *game) play(ctx context.Context) error {
	cfg := g.config(g.Name)
	cfg.Token, cfg.Network, cfg.RememberGuest = g.Token, g.Network, true
	s, err := join(ctx, cfg)
	if errors.Is(err, mesh.ErrGuestKey) {
		g.Say(fmt.Sprintf("You won't be known again after a restart: %v", err))
		cfg.RememberGuest = false
		s, err = join(ctx, cfg)
	}
	if err != nil {
		return err
	}
	defer s.Close()
	w := &window{ctx: ctx, game: g, player: g.level.NewPlayer(s)}
	noWindow, err := stage.Show(w, "squadron: "+g.Name)
	if noWindow == nil {
		return err
	}
	g.Say(fmt.Sprintf("There is no display to open a window on (%v), so a bot plays as %s.", noWindow, g.Name))
	return g.autoplay(ctx, w.player)
}
