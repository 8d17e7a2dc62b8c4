package session

import (
	"errors"
	"fmt"

	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
)

// undelivered counts what a closing node has given up on.
type undelivered struct{ peers, outputs int }

func (u *undelivered) count(e state.Undelivered) {
	if e.Peer.IsZero() {
		u.outputs++
	} else {
		u.peers++
	}
}

// Fail ends a session that can't join.
func (s *Session) Fail(why error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end(why)
}

// end refuses the game's commands from now on. The node takes turns until it
// has delivered what it can.
func (s *Session) end(why error) {
	if s.err == nil {
		s.err = why
		s.settle()
		_ = s.turn(func(n *node.Node) { n.Close(IsRemoval(why)) }) // it hasn't left yet
	}
}

func (s *Session) becomeLeft() {
	s.hasLeft = true
	close(s.left)
	if u := s.undelivered; u != (undelivered{}) {
		s.err = fmt.Errorf("%w, and %w (peers with messages outstanding: %d; outputs: %d)", s.err, ErrUndelivered, u.peers, u.outputs)
	}
}

// Err returns why the session has ended, or nil.
func (s *Session) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Close leaves the room, saves what is left, and waits for the driver.
func (s *Session) Close() {
	s.Fail(ErrClosed)
	s.shutdown.Do(func() {
		// Saving doesn't wait for the node to leave, so the two limits run together.
		// What has changed by then is saved after.
		tried := s.saveRest(nil)
		s.driver.Shutdown(s.left, func() { s.saveRest(tried) })
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.earlierLoss != nil && !errors.Is(s.err, ErrUnsaved) {
			s.err = fmt.Errorf("%w; before that, %w", s.err, s.earlierLoss)
		}
	})
}
