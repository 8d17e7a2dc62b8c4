package session

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zonemesh/zonemesh/internal/portable"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
)

// MaxInputs limits the inputs whose results the game hasn't had.
const MaxInputs = 1024

// pendingInput is one whose result the game has yet to get.
type pendingInput struct{ entity, name string }

// Input sends an entity an input.
func (s *Session) Input(id, name string, arg []byte) (seq uint32, err error) {
	return s.send(id, name, func(n *node.Node) (uint32, error) { return n.Input(id, name, string(arg)) })
}

// Grab sends the input that claims a portable.
func (s *Session) Grab(id string) (seq uint32, err error) {
	return s.send(id, portable.Grab, func(n *node.Node) (uint32, error) { return n.Grab(id) })
}

func (s *Session) send(id, name string, command func(*node.Node) (uint32, error)) (seq uint32, err error) {
	err = s.Do(func(n *node.Node) error {
		if len(s.inputs) == MaxInputs {
			return fmt.Errorf("%w: %d inputs have had no result", node.ErrBusy, MaxInputs)
		}
		if seq, err = command(n); err != nil {
			return err
		}
		s.inputs[seq] = pendingInput{entity: id, name: name}
		if s.tracer != nil {
			s.tracer.Sent(seq)
		}
		return nil
	})
	return seq, err
}

// Pending reports whether an input to an entity has had no result. Only the
// game's goroutine changes that.
func (s *Session) Pending(id string) bool {
	for _, in := range s.inputs {
		if in.entity == id {
			return true
		}
	}
	return false
}

// handOver notes that the game is getting a result, and reports false if it has
// had one for that input.
func (s *Session) handOver(result state.InputEnded) bool {
	if _, isPending := s.inputs[result.Seq]; !isPending && s.err != nil {
		return false
	}
	delete(s.inputs, result.Seq)
	if s.tracer != nil {
		s.tracer.Handed(result)
	}
	return true
}

// abandonInputs ends those that a closing node is still trying to deliver, since
// the game needn't call Update again.
func (s *Session) abandonInputs() (results []state.Event) {
	reason := ErrClosed
	if errors.Is(s.err, errLevelEnded) {
		reason = errLevelEnded
	}
	for _, seq := range slices.Sorted(maps.Keys(s.inputs)) {
		in := s.inputs[seq]
		result := state.InputEnded{Seq: seq, Entity: in.entity, Input: in.name, Status: wire.Unknown, Reason: reason.Error()}
		s.handOver(result)
		results = append(results, result)
	}
	return results
}
