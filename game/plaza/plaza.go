// Package plaza is zonemesh's demonstration game: a small world to walk around,
// meet and fight in. It uses only the library's public API.
package plaza

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/game/internal/plazarules"
	"github.com/zonemesh/zonemesh/game/internal/stage"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/motion"
)

// Options says how to play.
type Options struct {
	// Signaler is the URL of one to join. If it is empty, the game runs its own on Listen.
	Signaler, Listen string
	Room, Name       string
	// Password and Token are as in mesh.Config. The bots use them too.
	Password string
	Token    func(context.Context) (string, error)
	// Store, unless it is nil, keeps the room between visits.
	Store entity.Store
	// Map is the path of a Tiled map, or empty for the built-in one.
	Map  string
	Bots int
	// Network is the conditions of the Preset, which may be "".
	Network netem.Conditions
	Preset  string
	// Menu has the start screen shown first.
	Menu bool
	// Lobby has it start in no room, on a menu that lists the public ones.
	Lobby bool
	// Owner and MustOwn are as in mesh.Config.
	Owner   string
	MustOwn bool
	// StandIn has a bot play until the context ends, in place of the tour, if there is no display.
	StandIn bool
	// Referee has it host every zone, and not play. A signaler that it starts gives its Token the dedicated role.
	Referee bool
	// Invite is told of each room that the player enters.
	Invite func(signaler, room string)
	// Out is the terminal, for the tour.
	Out io.Writer
}

// Run plays until the window is closed or the context ends. Without a display
// it shows a short tour in the terminal. Call it on the main goroutine.
func Run(ctx context.Context, o Options) error {
	level, err := plazarules.Load(o.Map, "")
	if err != nil {
		return err
	}
	if o.Referee {
		return referee(ctx, o, level)
	}
	w := &window{ctx: ctx, options: o, level: level}
	noWindow, err := stage.Show(w, "plaza: "+o.Name)
	err = errors.Join(err, w.close())
	if noWindow == nil {
		return err
	}
	if o.StandIn {
		return standIn(ctx, o, level, noWindow)
	}
	t := &tour{out: o.Out, level: level, network: o.Network}
	t.say(fmt.Sprintf("There is no display to open a window on (%v), so here is a tour in the terminal.", noWindow))
	return t.run(ctx)
}

// playerConfig is config for the player, and not for a bot.
func playerConfig(o Options, level *plazarules.Level, signaler, name string) mesh.Config {
	cfg := config(level, signaler, "", name)
	cfg.Password, cfg.Token, cfg.RememberGuest = o.Password, o.Token, true
	cfg.Owner, cfg.MustOwn = o.Owner, o.MustOwn
	cfg.Network, cfg.Store = o.Network, o.Store
	return cfg
}

// forgotten tells a player whose key can't be kept. They join as a stranger.
func forgotten(o Options, why error) {
	_, _ = fmt.Fprintf(o.Out, "You won't be known again after a restart: %v\n", why) // the game goes on unread
}

func config(level *plazarules.Level, signaler, room, name string) mesh.Config {
	return mesh.Config{Signaler: signaler, Game: "plaza", Room: room, Name: name, World: level.World, Motion: motion.Policy{Physics: level.Physics()}}
}
