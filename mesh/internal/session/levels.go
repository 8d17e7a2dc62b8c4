package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// This file hands a peer over from the session of one level to that of the next.

// maxRedirects limits the levels that a peer is sent to in a row without being admitted to one.
const maxRedirects = 16

var (
	errLevelEnded = errors.New("the level has ended")
	errMisfit     = fmt.Errorf("%w: the players' entities don't fit the next level's classes", ErrConfig)
)

// movedError is the signaler's word that the room is on another level.
type movedError struct {
	level  signaling.Level
	reason string
}

func (e *movedError) Unwrap() error { return ErrWorldMismatch }
func (e *movedError) Error() string { return fmt.Sprintf("%v: %s", ErrWorldMismatch, e.reason) }

func moved(r *signaling.Refusal) error {
	if r.Level == nil || r.Level.IsUnknown || r.Level.Check() != nil {
		return fmt.Errorf("%w: it names no level", ErrNotSignaler)
	}
	return &movedError{level: *r.Level, reason: wire.Reason(r.Reason)}
}

// Redirect takes the error that has ended a connection to the signaler. If that is a change of
// level it reports true, and there is to be no other connection. Play goes on until the next frame.
func (s *Session) Redirect(err error) bool {
	e, isMoved := errors.AsType[*movedError](err)
	if !isMoved {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.turn(func(n *node.Node) { n.Disconnected(nil) }) // one that has left has no use for it
	switch {
	case s.settings.Hello.Level == nil:
		s.end(err)
	case s.settings.redirects == maxRedirects:
		s.end(fmt.Errorf("%w: the room's level changed %d times while this peer was joining", ErrUnreachable, maxRedirects))
	case s.err == nil:
		s.nextLevel.Store(&e.level)
		s.settle()
	}
	return true
}

// NextLevel returns the level that the room has gone on to, or nil.
func (s *Session) NextLevel() *signaling.Level { return s.nextLevel.Load() }

// IsBetweenLevels reports whether a session that has yet to be admitted is in the room already.
// It then treats a failed connection as any peer does that has lost one.
func (s *Session) IsBetweenLevels() bool { return s.settings.Hello.Ticket != nil && s.Err() == nil }

// CheckFit says why the players' entities couldn't go on to a world.
func (s *Session) CheckFit(w *world.World) error {
	return s.Do(func(n *node.Node) error {
		if !n.Pack().Fits(w) {
			return errMisfit
		}
		return nil
	})
}

// Advance ends the session, and returns the one that goes on from it with some settings.
// The game gets its last results from one more Update. If it fails, the session has ended with that error.
func (s *Session) Advance(settings Settings) (*Session, error) {
	if err := s.handOn(&settings); err != nil {
		return nil, err
	}
	next, err := s.driver.Succeed(settings)
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.err = err
	}
	return next, err
}

func (s *Session) handOn(settings *Settings) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nextLevel.Store(nil)
	baggage := s.node.Pack()
	if !baggage.Fits(settings.Node.World) {
		s.end(errMisfit)
	}
	if s.err != nil {
		return s.err
	}
	st := s.node.State()
	settings.key, settings.notBefore = s.key, s.settings.notBefore
	settings.Node.Baggage = baggage
	settings.retiring = s.stillRetiring()
	settings.redirects = s.settings.redirects + 1
	settings.Hello.Ticket = s.settings.Hello.Ticket
	if st.Signaler.Admitted {
		settings.notBefore = max(settings.notBefore, st.Now.Room)
		settings.redirects = 0
		settings.Hello.Ticket = st.Signaler.Ticket
	}
	s.err = errLevelEnded
	_ = s.turn((*node.Node).Abandon) // it hasn't left yet
	return nil
}

// Retire closes a session that has been advanced from. What it can't save is reported by its heir's Close.
func (s *Session) Retire(heir *Session) {
	s.Close()
	close(s.retired)
	err := s.Err()
	if errors.Is(err, ErrUnsaved) {
		s.settings.Logger.Warn("a level wasn't saved", "error", err)
		heir.mu.Lock()
		defer heir.mu.Unlock()
		heir.earlierLoss = err
	}
}

// stillRetiring returns the sessions, this one included, that may yet write to their levels' saves.
func (s *Session) stillRetiring() map[string]chan struct{} {
	retiring := map[string]chan struct{}{}
	for level, retired := range s.settings.retiring {
		select {
		case <-retired:
		default:
			retiring[level] = retired
		}
	}
	retiring[s.settings.Node.LevelName] = s.retired
	return retiring
}

// awaitLastVisit lets a level be loaded only once this peer has saved what it did there before.
func (s *Session) awaitLastVisit(ctx context.Context) {
	if retired := s.settings.retiring[s.settings.Node.LevelName]; retired != nil {
		select {
		case <-retired:
		case <-ctx.Done():
		}
	}
}

// notBefore keeps room time from going back between levels, or to zero.
func (s *Session) notBefore(room time.Duration) time.Time {
	room = max(room, s.settings.notBefore)
	if room == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(room))
}
