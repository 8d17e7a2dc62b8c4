package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/filing"
	"github.com/zonemesh/zonemesh/mesh/internal/migrate"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// migrations stands between the store and the node, which knows only today's classes.
// It is used on the store's goroutines.
type migrations struct {
	world *world.World

	mu sync.Mutex
	// loaded holds the names of the zones that the node has loaded.
	loaded map[string]bool
	// readLedgers holds the zones whose ledgers it has read.
	readLedgers map[zone.Index]bool
	// unconverted holds what each entity's save had that its class can't hold, and unreported
	// what the game has yet to hear of that.
	unconverted map[string][]entity.Attribute
	unreported  []state.Unconverted
	// failures says why an entity's save can't be migrated.
	failures map[string]error
}

func newMigrations(w *world.World) *migrations {
	return &migrations{
		world:       w,
		loaded:      map[string]bool{},
		readLedgers: map[zone.Index]bool{},
		unconverted: map[string][]entity.Attribute{},
		failures:    map[string]error{},
	}
}

// classOf returns nil if the world no longer has the entity.
func (m *migrations) classOf(r *entity.Record) *entity.Class { return filing.ClassOf(m.world, r) }

// isOrdinary reports whether a stored record is of an entity that is saved, and of no ledger.
func (m *migrations) isOrdinary(r *entity.Record) bool {
	class := m.classOf(r)
	return class != nil && (class.Saved || filing.IsPortable(m.world, r)) && !class.Confirmed && !filing.IsPassage(r)
}

// load returns a zone's records for the node. One that can't be migrated counts as skipped.
func (m *migrations) load(ctx context.Context, sh shelf, room entity.Room, q entity.Query) ([]*entity.Record, error) {
	records, err := m.read(ctx, sh, room, q)
	if isComplete(err) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.loaded[q.Zone] = true
	}
	return records, err
}

func (m *migrations) read(ctx context.Context, sh shelf, room entity.Room, q entity.Query) (records []*entity.Record, err error) {
	saved, err := sh.load(ctx, room, q)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range saved {
		if !m.isOrdinary(r) {
			continue
		}
		class := m.classOf(r)
		loaded, failure := migrate.Load(class, r)
		if failure != nil {
			m.failures[r.ID] = failure
			err = skip(err, r.ID, failure)
			continue
		}
		records = append(records, loaded.Record)
		m.keep(class, loaded)
	}
	return records, err
}

// keep has each value reported once. One whose attribute the class has lost is kept without a word.
func (m *migrations) keep(class *entity.Class, loaded migrate.Loaded) {
	id := loaded.Record.ID
	for _, a := range loaded.Unconverted {
		_, isAttribute := class.Attributes[a.Name]
		if isAttribute && !loaded.Record.Gone && !slices.Contains(m.unconverted[id], a) {
			m.unreported = append(m.unreported, state.Unconverted{Entity: filing.EntityOf(loaded.Record), Attribute: a})
		}
	}
	if len(loaded.Unconverted) == 0 {
		delete(m.unconverted, id)
	} else {
		m.unconverted[id] = loaded.Unconverted
	}
}

func (m *migrations) takeUnreported() (news []state.Unconverted) {
	m.mu.Lock()
	defer m.mu.Unlock()
	news, m.unreported = m.unreported, nil
	return news
}

// skip adds a record to an error that is nil, or a SkippedError. Only the first is explained.
func skip(err error, id string, why error) error {
	earlier, _ := errors.AsType[*entity.SkippedError](err)
	earlier = cmp.Or(earlier, &entity.SkippedError{Err: fmt.Errorf("entity %q: %w", id, why)})
	return &entity.SkippedError{IDs: append(earlier.IDs, id), Err: earlier.Err}
}

// save never replaces a record unread. A change can come from the host before this
// peer's own load has returned, and the stored record may hold more than is in play.
func (m *migrations) save(ctx context.Context, sh shelf, room entity.Room, batch []entity.Filed) error {
	for _, q := range m.unread(batch) {
		if _, err := m.read(ctx, sh, room, q); !isComplete(err) {
			return err
		}
	}
	batch, left := m.forStore(batch)
	err := sh.save(ctx, room, batch)
	if !isComplete(err) {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(left)) {
		err = skip(err, id, left[id])
	}
	return err
}

// unread returns the queries for those of a batch whose zones haven't been loaded.
func (m *migrations) unread(batch []entity.Filed) (queries []entity.Query) {
	m.mu.Lock()
	defer m.mu.Unlock()
	placed := map[string][]string{} // by zone
	for _, f := range batch {
		zoneName, ids := f.Zone, []string{}
		if f.Birth == nil {
			zoneName, ids = m.world.Entity(f.ID).Zone, []string{f.ID}
		}
		if !m.loaded[zoneName] {
			placed[zoneName] = append(placed[zoneName], ids...)
		}
	}
	for _, zoneName := range slices.Sorted(maps.Keys(placed)) {
		queries = append(queries, entity.Query{Zone: zoneName, Placed: placed[zoneName]})
	}
	return queries
}

// forStore returns a batch as it is saved, and apart the entities whose saves are left as they are.
func (m *migrations) forStore(batch []entity.Filed) (saved []entity.Filed, left map[string]error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	left = map[string]error{}
	for _, f := range batch {
		if failure := m.failures[f.ID]; failure != nil {
			left[f.ID] = failure
			continue
		}
		f.Record = migrate.ForStore(m.classOf(f.Record), f.Record, m.unconverted[f.ID])
		saved = append(saved, f)
	}
	return saved, left
}
