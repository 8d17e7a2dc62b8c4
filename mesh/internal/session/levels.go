package session

import (
	"errors"
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
)

// This file hands a peer over from the session of one level to that of the next.

// maxRedirects limits the levels that a peer is sent to in a row without being admitted to one.
const maxRedirects = 16

var errLevelEnded = errors.New("the level has ended")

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

// MayRetry reports whether a first connection that has failed is to be tried again.
// On its way to another level a peer is in the room already, and waits for the signaler.
func (s *Session) MayRetry(err error) bool {
	isPassing := errors.Is(err, ErrUnreachable) || errors.Is(err, ErrTooFast)
	return s.settings.Hello.Ticket != nil && isPassing && s.Err() == nil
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
		s.end(fmt.Errorf("%w: the players' entities don't fit the next level's classes", ErrConfig))
	}
	if s.err != nil {
		return s.err
	}
	st := s.node.State()
	settings.key, settings.notBefore = s.key, s.settings.notBefore
	settings.Node.Baggage = baggage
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
	err := s.Err()
	if errors.Is(err, ErrUnsaved) {
		s.settings.Logger.Warn("a level wasn't saved", "error", err)
		heir.mu.Lock()
		defer heir.mu.Unlock()
		heir.earlierLoss = err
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
