package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/saves"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
)

// storeTimeout is how long one call to the store may take. The driver makes the
// call, so that neither a frame nor a packet waits for it.
const storeTimeout = 15 * time.Second

func (s *Session) load(e state.Load) {
	shelf := s.shelf()
	s.driver.Go(storeTimeout, func(ctx context.Context) func(*node.Node) {
		s.awaitLastVisit(ctx)
		records, err := s.migrations.load(ctx, shelf, e.Room, e.Query)
		return func(n *node.Node) {
			s.reportUnconverted()
			n.Loaded(e.Zone, records, err)
		}
	})
}

func (s *Session) reportUnconverted() {
	for _, u := range s.migrations.takeUnreported() {
		s.settings.Logger.Warn("a saved value doesn't fit its class", "entity", u.Entity, "attribute", u.Name, "kind", u.Value.Kind())
		s.push(u)
	}
}

func (s *Session) save(e state.Save) {
	shelf := s.shelf()
	s.driver.Go(storeTimeout, func(ctx context.Context) func(*node.Node) {
		err := s.migrations.save(ctx, shelf, e.Room, e.Batch)
		return func(n *node.Node) { n.Saved(err) }
	})
}

type savedAs struct {
	id    string
	stamp entity.Stamp
}

// saveRest saves what a session that has ended still holds unsaved, and adds to
// its error if it can't. It returns the records that it tried, for a second call
// to leave out.
func (s *Session) saveRest(earlier map[savedAs]bool) (tried map[savedAs]bool) {
	s.mu.Lock()
	rest, status, role := s.node.Unsaved(), s.node.SaveStatus(), s.node.State().Self.Role
	shelf := s.shelf()
	s.mu.Unlock()
	if earlier != nil {
		rest.Batch = slices.DeleteFunc(rest.Batch, func(f entity.Filed) bool { return earlier[savedAs{f.ID, f.Stamp}] })
		status.Lost = 0 // they have been reported
	}
	tried = map[savedAs]bool{}
	for _, f := range rest.Batch {
		tried[savedAs{f.ID, f.Stamp}] = true
	}
	err := s.driver.Insist(func(ctx context.Context) error {
		for len(rest.Batch) > 0 {
			n := min(len(rest.Batch), entity.MaxBatch)
			err := s.migrations.save(ctx, shelf, rest.Room, rest.Batch[:n])
			switch skipped, isPartial := errors.AsType[*entity.SkippedError](err); {
			case isPartial:
				status.Lost += len(skipped.IDs)
				status.Err = err
				rest.Batch = rest.Batch[n:]
			case err == nil:
				rest.Batch = rest.Batch[n:]
			case saves.IsExcused(err, role):
				rest.Batch = nil
			default:
				return err
			}
		}
		return nil
	})
	if n := len(rest.Batch) + status.Lost; n > 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.err = fmt.Errorf("%w, and %w (records: %d): %w", s.err, ErrUnsaved, n, cmp.Or(err, status.Err))
	}
	return tried
}
