// Package bot has headless players, for filling a room and for tests.
//
// A [Bot] is the body: it walks where it is told, by room time, so it does the
// same on a real network and in meshtest. Whoever holds it is the mind.
//
//	b := bot.New(start)
//	b.GoTo(door)
//	bot.Run(ctx, func() { b.Step(session) })
package bot

import (
	"context"
	"math"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/motion"
)

// WalkingSpeed is in metres a second.
const WalkingSpeed = 4

// Bot walks in straight lines, and knows nothing of walls. Positions are in the
// game's units.
type Bot struct {
	// Speed is in metres a second.
	Speed float64

	state  motion.State
	goal   motion.Vec
	warped bool
	last   time.Time
}

// New returns a bot that stands at a place.
func New(at motion.Vec) *Bot {
	return &Bot{Speed: WalkingSpeed, state: motion.State{Pos: at}, goal: at, warped: true}
}

// State returns the bot's motion as of its last step.
func (b *Bot) State() motion.State { return b.state }

// Walking reports whether the bot has yet to reach its goal.
func (b *Bot) Walking() bool { return b.state.Pos != b.goal }

// GoTo starts the bot walking.
func (b *Bot) GoTo(goal motion.Vec) { b.goal = goal }

// Warp puts the bot somewhere at once.
func (b *Bot) Warp(to motion.Vec) { b.state.Pos, b.goal, b.warped = to, to, true }

// Step is one frame: it moves the bot, and returns what Update does. On a new level the bot starts at the first spawn.
func (b *Bot) Step(s *mesh.Session) []mesh.Event {
	now := s.Now()
	// Time that passed in a pause, or before joining, isn't walked.
	elapsed := min(now.Sub(b.last), time.Second)
	if b.last.IsZero() {
		elapsed = 0
	}
	b.last = now

	way, speed := b.goal.Sub(b.state.Pos), b.Speed*s.World().UnitsPerMetre()
	if left := way.Len(); left > speed*elapsed.Seconds() {
		b.state.Vel, b.state.Yaw = way.Scale(speed/left), math.Atan2(way.Y, way.X)
		b.state.Pos = b.state.Pos.Add(b.state.Vel.Scale(elapsed.Seconds()))
	} else {
		b.state.Pos, b.state.Vel = b.goal, motion.Vec{}
	}
	move := s.Move
	if b.warped {
		move, b.warped = s.Teleport, false
	}
	_ = move(b.state) // the session counts a goal that is out of range
	events := s.Update()
	for _, event := range events {
		if _, isNewLevel := event.(mesh.LevelChanged); isNewLevel {
			b.Warp(s.World().Spawn(0))
		}
	}
	return events
}

// Run calls frame 60 times a second until the context ends.
func Run(ctx context.Context, frame func()) {
	ticker := time.NewTicker(time.Second / 60)
	defer ticker.Stop()
	for ctx.Err() == nil {
		frame()
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}
