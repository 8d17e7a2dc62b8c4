package squadron

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/zonemesh/zonemesh/game/internal/squadronrules"
	"github.com/zonemesh/zonemesh/mesh/bot"
)

// commentary tells a match in lines of text.
type commentary struct {
	level *squadronrules.Level
	say   func(string)
	last  squadronrules.Report
}

func (c *commentary) follow(r squadronrules.Report) {
	if r.Round != c.last.Round {
		c.say(fmt.Sprintf("Round %d.", r.Round))
		c.last = squadronrules.Report{Teams: make([]squadronrules.Standing, len(r.Teams))}
	}
	for team, t := range r.Teams {
		if !t.Peer.IsZero() && r.Status(team) != c.last.Status(team) {
			c.say(fmt.Sprintf("%s (%s): %s", t.Name, c.level.Teams[team].Name, r.Status(team)))
		}
	}
	if r.Over() && !c.last.Over() {
		c.say(r.Verdict())
		for team, t := range r.Teams {
			if !t.Peer.IsZero() {
				c.say(fmt.Sprintf("  %s: %s; %s", t.Name, r.Status(team), t.Score()))
			}
		}
	}
	c.last = r
}

// autoplay has a bot play until the end of a round, and then tells what is left.
func (g *game) autoplay(ctx context.Context, p *squadronrules.Player) (err error) {
	p.Brain = squadronrules.NewBrain(g.level, rand.Uint64())
	round, end := context.WithCancel(ctx)
	defer end()
	told, played := commentary{level: g.level, say: g.Say}, false
	g.Say("Waiting for the referee.")
	bot.Run(round, func() {
		if failed := g.frame(ctx, p); failed != nil {
			err = failed
			end()
		}
		r := p.Report()
		// One who joins between rounds waits for the next.
		if played = played || r.Round > 0 && !r.Over(); played {
			told.follow(r)
		}
		// Snapshots are shown a little late. The last ones have a wreck in them.
		shown := slices.ContainsFunc(p.Things, func(t squadronrules.Thing) bool { return t.Flagship && t.Hull == 0 })
		if played && r.Over() && shown {
			g.survivors(p)
			end()
		} else if p.HostLost() {
			err = errors.New("the referee has left, or can't be reached")
			end()
		}
	})
	return err
}

func (g *game) survivors(p *squadronrules.Player) {
	for _, t := range p.Things {
		if t.Flagship {
			g.Say(fmt.Sprintf("  %s's flagship ended at (%.1f, %.1f) with a hull of %d.", p.Report().Teams[t.Team].Name,
				float64(t.Pos.X)/squadronrules.Tile, float64(t.Pos.Y)/squadronrules.Tile, t.Hull))
		}
	}
}
