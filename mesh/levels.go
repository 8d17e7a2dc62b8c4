package mesh

import (
	"errors"
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// NextLevel takes the whole room to the world that [Config.Generate] builds from a set-up.
// Everyone gets [LevelChanged], and then [Ready] again. The room keeps its code, its leader, its
// bans and its lock, and each player their own entity. All else of the old level is left behind.
//
// It is an order like [Session.Kick]. Calls that follow before the change have no effect.
func (s *Session) NextLevel(setup string) error {
	if s.cfg.Generate == nil {
		return errors.New("only a session that has Config.Generate can change its level")
	}
	level := signaling.Level{Number: s.core.Settings().Hello.Level.Number + 1, Setup: []byte(setup)}
	// What is cheap to check goes first, since a game may ask in every frame.
	var isAdvancing bool
	err := s.core.Do(func(n *node.Node) error {
		isAdvancing = n.IsAdvancing()
		return n.MayOrder()
	})
	if err != nil || isAdvancing {
		return err
	}
	settings, err := s.settingsFor(level)
	if err != nil {
		return err
	}
	if err := s.core.CheckFit(settings.Node.World); err != nil {
		return err
	}
	return s.order(signaling.Order{Verb: signaling.Advance, Level: &level, Terms: settings.Hello.Terms})
}

// generated is a world, and the set-up that it was built from.
type generated struct {
	setup string
	world *world.World
}

func (c Config) generate(setup string) (generated, error) {
	if err := (&signaling.Level{Setup: []byte(setup)}).Check(); err != nil {
		return generated{}, fmt.Errorf("%w: the room %w", ErrConfig, err)
	}
	w, err := c.Generate(setup)
	if err == nil && w == nil {
		err = errors.New("it returned no world")
	}
	if err != nil {
		return generated{}, fmt.Errorf("%w: Generate(%.70q): %w", ErrConfig, setup, err)
	}
	return generated{setup: setup, world: w}, nil
}

// firstSettings returns those to join with. A peer that can't be the room's maker builds nothing before it has asked.
func (c Config) firstSettings() (session.Settings, error) {
	switch {
	case c.Generate == nil:
		return c.settings()
	case c.World != nil:
		return session.Settings{}, fmt.Errorf("%w: only one of World and Generate can be set", ErrConfig)
	case len(signaling.NormalRoom(c.Room)) > session.MaxLevelledRoom:
		return session.Settings{}, fmt.Errorf("%w: with Generate, a room's name has at most %d bytes", ErrConfig, session.MaxLevelledRoom)
	case c.JoinOnly:
		c.PlayerStore = nil
		return c.settingsOn(signaling.Level{IsUnknown: true}, nil)
	}
	first, err := c.generate(c.Setup)
	if err != nil {
		return session.Settings{}, err
	}
	return c.settingsOn(signaling.Level{Setup: []byte(c.Setup)}, first.world)
}

func (c Config) settingsOn(level signaling.Level, w *world.World) (session.Settings, error) {
	c.World = w
	if level.Number > 0 {
		c.Start = nil
	}
	settings, err := c.settings()
	settings.Hello.Level = &level
	settings.Node.LevelName = session.LevelName(level)
	settings.Node.LevelBegan = time.Duration(level.Began) * time.Millisecond
	return settings, err
}

func (s *Session) settingsFor(level signaling.Level) (session.Settings, error) {
	if setup := string(level.Setup); s.upcoming.world == nil || s.upcoming.setup != setup {
		next, err := s.cfg.generate(setup)
		if err != nil {
			return session.Settings{}, err
		}
		s.upcoming = next
	}
	if w := s.upcoming.world; s.view.room != "" && w.Players() != s.view.world.Players() {
		return session.Settings{}, fmt.Errorf("%w: all levels must have the same Players", ErrConfig)
	}
	return s.cfg.settingsOn(level, s.upcoming.world)
}

// followRoom moves the session to its room's level, if that has changed, and reports whether it has.
func (s *Session) followRoom() bool {
	level := s.core.NextLevel()
	if level == nil || s.core.Err() != nil {
		return false
	}
	settings, err := s.settingsFor(*level)
	if err != nil {
		s.core.Fail(err)
		return false
	}
	old := s.core
	if !s.replaceCore(settings) {
		return false
	}
	old.Update(s.view.emitNews)
	if s.view.hasPlayed {
		s.view.emit(LevelChanged{Setup: string(level.Setup)})
	}
	s.view = s.view.next(s.core)
	s.upcoming = generated{}
	return true
}

func (s *Session) replaceCore(settings session.Settings) bool {
	s.swapping.Lock()
	defer s.swapping.Unlock()
	next, err := s.core.Advance(settings)
	if err == nil {
		s.core = next
	}
	return err == nil
}

// fromAnyGoroutine asks the core, which isn't replaced meanwhile.
func fromAnyGoroutine[T any](s *Session, ask func(*session.Session) T) T {
	s.swapping.Lock()
	defer s.swapping.Unlock()
	return ask(s.core)
}

// next returns the view of a new level, which has what belongs to the room.
func (v *view) next(core *session.Session) view {
	next := newView(core)
	next.self, next.room, next.ownEntity = v.self, v.room, v.ownEntity
	next.lobby, next.roster, next.announcedLeader = v.lobby, v.roster, v.announcedLeader
	next.lobby.Setup = string(core.Settings().Hello.Level.Setup)
	next.events, next.hasPlayed = v.events, v.hasPlayed
	next.outage, next.storeErr = v.outage, v.storeErr
	return next
}
