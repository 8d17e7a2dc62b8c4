package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/saves"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
)

// storeTimeout is how long one call to the store may take. The driver makes the
// call, so that neither a frame nor a packet waits for it.
const storeTimeout = 15 * time.Second

func (s *Session) load(e state.Load) {
	spellings := signaling.Spellings(s.node.State().Signaler.Claims.Room, s.settings.Hello.Room)
	s.driver.Go(storeTimeout, func(ctx context.Context) func(*node.Node) {
		records, err := loadSpellings(ctx, s.settings.Store, e, spellings)
		return func(n *node.Node) { n.Loaded(e.Zone, records, err) }
	})
}

// loadSpellings returns the newest record of each entity under any spelling of the room's name.
// The first release saved a room under its name as that was typed. Most names have one spelling.
func loadSpellings(ctx context.Context, store entity.Store, e state.Load, spellings []string) (records []*entity.Record, skipped error) {
	indexes := map[string]int{}
	for _, name := range spellings {
		room := e.Room
		room.Name = name
		found, err := store.Load(ctx, room, e.Query)
		if _, isPartial := errors.AsType[*entity.SkippedError](err); err != nil && !isPartial {
			return nil, err
		}
		skipped = cmp.Or(skipped, err)
		for _, r := range found {
			if r == nil {
				continue
			}
			if i, isKnown := indexes[r.ID]; !isKnown {
				indexes[r.ID] = len(records)
				records = append(records, r)
			} else if r.Stamp.Compare(records[i].Stamp) > 0 {
				records[i] = r
			}
		}
	}
	return records, skipped
}

func (s *Session) save(e state.Save) {
	s.driver.Go(storeTimeout, func(ctx context.Context) func(*node.Node) {
		err := s.settings.Store.Save(ctx, e.Room, slices.Clone(e.Batch))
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
			err := s.settings.Store.Save(ctx, rest.Room, slices.Clone(rest.Batch[:n]))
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
