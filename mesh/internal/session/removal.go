package session

import (
	"errors"
	"fmt"

	"github.com/zonemesh/zonemesh/internal/lobby"
)

// RemovedError is why a session has ended, or can't begin, whose player the leader has kicked or banned.
type RemovedError struct {
	IsBanned bool
	// Reason is the leader's, and may be empty.
	Reason string
}

func (e *RemovedError) Unwrap() error {
	if e.IsBanned {
		return ErrBanned
	}
	return ErrKicked
}

func (e *RemovedError) Error() string {
	if e.Reason == "" {
		return fmt.Sprintf("%v by its leader", e.Unwrap())
	}
	return fmt.Sprintf("%v by its leader: %s", e.Unwrap(), e.Reason)
}

// IsRemoval reports whether an error is a RemovedError.
func IsRemoval(err error) bool {
	_, is := errors.AsType[*RemovedError](err)
	return is
}

// endIfRemoved reports whether it has ended the session.
func (s *Session) endIfRemoved() bool {
	if s.err != nil {
		return false
	}
	notice, isRemoved := s.node.Removal()
	if isRemoved {
		s.end(&RemovedError{IsBanned: notice.Verdict == lobby.Banned, Reason: notice.Reason})
	}
	return isRemoved
}
