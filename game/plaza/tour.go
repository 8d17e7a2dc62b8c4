package plaza

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/game/internal/plazarules"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/signal"
)

// sceneLimit is how long the tour waits for any one thing.
const sceneLimit = 30 * time.Second

// tour shows the library at work without a window. It says nothing that its
// bots haven't seen, and fails if they don't.
type tour struct {
	out     io.Writer
	level   *plazarules.Level
	network netem.Conditions
	local   *local
	cast    []*actor
	err     error
}

type actor struct {
	*mesh.Session
	body *bot.Bot
}

func (t *tour) say(line string) {
	if t.err == nil {
		_, t.err = fmt.Fprintln(t.out, line)
	}
}

// until plays frames until something is so.
func (t *tour) until(ctx context.Context, what string, so func() bool) {
	if t.err != nil {
		return
	}
	scene, end := context.WithTimeout(ctx, sceneLimit)
	defer end()
	done := false
	bot.Run(scene, func() {
		for _, a := range t.cast {
			a.body.Step(a.Session)
		}
		if done = so(); done {
			end()
		}
	})
	if !done {
		t.err = fmt.Errorf("the tour stopped while waiting for %s: %w", what, context.Cause(scene))
	}
}

func (t *tour) enter(ctx context.Context, name string, at motion.Vec) *actor {
	cfg := config(t.level, t.local.url, "tour", name)
	cfg.Start, cfg.Network = &at, t.network
	s, err := mesh.Start(cfg)
	if err != nil {
		panic(err) // the level and the network have been checked, and the rest is fixed
	}
	a := &actor{s, bot.New(at)}
	t.cast = append(t.cast, a)
	t.until(ctx, name+" to join", func() bool { return s.Synced(s.Zone()) && s.Host(s.Zone()).Name != "" })
	return a
}

func (a *actor) sees(other *actor) bool {
	p, ok := a.Player(other.Self().ID)
	return ok && p.Pos.Dist(other.body.State().Pos) < 0.02
}

// shutDoor returns the shut, unlocked door that is nearest to the start, or nil.
func (t *tour) shutDoor() (door *entity.Def) {
	start := t.level.World.Spawn(0)
	for d := range t.level.World.Entities() {
		v := d.Values(nil)
		if d.Class.Name == "door" && !v.Bool("open") && !v.Bool("locked") && (door == nil || d.Pos.Dist(start) < door.Pos.Dist(start)) {
			door = d
		}
	}
	return door
}

func (t *tour) run(ctx context.Context) (err error) {
	if t.local, err = openLocal("", "localhost:0", signal.Config{}); err != nil {
		return err
	}
	defer t.local.close()
	defer func() {
		for _, a := range t.cast {
			a.Close()
		}
	}()
	t.say("A signaler is listening on " + t.local.url + ". It only introduces peers.")

	door, stage := t.shutDoor(), t.level.World.Spawn(0)
	if door != nil {
		stage = door.Pos
	}
	first := t.enter(ctx, "bot-1", stage)
	zone := first.Zone()
	t.say(fmt.Sprintf("bot-1 joins in zone %q, and %s hosts it.", zone, first.Host(zone).Name))

	second := t.enter(ctx, "bot-2", stage)
	second.body.GoTo(stage.Add(motion.Vec{X: -0.6, Y: -0.6}))
	t.until(ctx, "the bots to meet", func() bool { return !second.body.Walking() && first.sees(second) && second.sees(first) })
	if p, ok := first.Player(second.Self().ID); ok {
		t.say(fmt.Sprintf("bot-2 joins, and they meet over WebRTC: bot-1 sees it walk to (%.1f, %.1f).", p.Pos.X, p.Pos.Y))
	}
	if door == nil {
		t.say("This map has no door to open, so that is all.")
		return t.err
	}

	open := func(a *actor) bool { return a.Entity(door.ID).Bool("open") }
	if t.err == nil {
		_, t.err = second.Input(door.ID, "Open", nil)
	}
	t.until(ctx, "the door to open", func() bool { return open(first) && open(second) })
	t.say(fmt.Sprintf("bot-2 opens the door %q, and both see it open.", door.ID))

	first.Close()
	t.until(ctx, "a new host", func() bool { return second.Hosts(zone) })
	t.say("bot-1, the host, leaves. bot-2 takes over.")

	late := t.enter(ctx, "bot-3", stage)
	if t.err == nil && !open(late) {
		return fmt.Errorf("the late joiner found the door %q shut", door.ID)
	}
	t.say("bot-3 joins late, and finds the door open.")
	return t.err
}
