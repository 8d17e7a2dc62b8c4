// Package saves is a node's side of its store. It loads each zone that the node
// enters, and saves every record of a saved class that the node comes to hold,
// whoever wrote it. The store works at its own pace, and is never waited for
// but by a round of merging.
package saves

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	// interval is the least time from one save to the next, unless a full batch
	// waits. Firestore takes about one write a second to a document.
	interval = time.Second
	// Failures are retried from firstRetry, doubling, up to lastRetry apart.
	firstRetry, lastRetry = 250 * time.Millisecond, 8 * time.Second
	// MaxBytes limits the records that wait to be saved.
	MaxBytes = 64 << 20
)

// Driver reaches the store. Each call is answered once, by Loaded or Saved, in
// a later turn.
type Driver interface {
	Load(z zone.Index, room entity.Room, q entity.Query)
	Save(room entity.Room, batch []entity.Filed)
}

// Port is what Saves needs of its node.
type Port interface {
	// Restore merges records from the store into one of the node's zones.
	Restore(zone.Index, []*entity.Record)
	Drop(stats.Reason)
}

// Saves is what a node owes its store, and is waiting for from it.
type Saves struct {
	wire.Alarm
	driver Driver // nil without a store
	port   Port
	world  *world.World
	now    *wire.Time
	random *rand.Rand

	room entity.Room
	role peer.Role

	loads   ordered.Map[zone.Index, *load]
	loading map[zone.Index]bool // with the store at this moment
	reads   trouble

	unsaved  map[string]entity.Filed
	queue    []string // their IDs, longest waiting first
	bytes    int
	lost     int            // records that there was no room for
	batch    []entity.Filed // with the store at this moment
	saveAt   time.Duration
	writes   trouble
	readOnly bool

	version, acknowledged uint64
}

// trouble is a run of failures.
type trouble struct {
	err            error
	failures       int
	since, retryAt time.Duration
}

// New returns a Saves that does nothing if the driver is nil.
func New(driver Driver, port Port, w *world.World, now *wire.Time, random *rand.Rand) *Saves {
	return &Saves{
		driver: driver, port: port, world: w, now: now, random: random,
		loads: ordered.New[zone.Index, *load](cmp.Compare), loading: map[zone.Index]bool{}, unsaved: map[string]entity.Filed{},
	}
}

// Admitted says which room the node is in, and as what.
func (s *Saves) Admitted(room entity.Room, role peer.Role) { s.room, s.role = room, role }

// note takes the outcome of a call to the store.
func (s *Saves) note(t *trouble, doing string, err error) {
	now := s.now.Local
	switch s.WakeBy(now); {
	case err == nil:
		*t = trouble{}
	case now >= t.retryAt: // or else it failed along with another
		wait := min(firstRetry<<min(t.failures, 8), lastRetry)
		wait = wait/2 + time.Duration(s.random.Int64N(int64(wait/2)))
		*t = trouble{fmt.Errorf("%s: %w", doing, err), t.failures + 1, cmp.Or(t.since, now), now + wait}
	}
}

// Changed takes a record that the node has just written or merged.
func (s *Saves) Changed(z zone.Index, r *entity.Record) {
	if s.driver == nil || s.readOnly {
		return
	}
	f := entity.Filed{Record: r}
	var class *entity.Class
	if r.Birth == nil {
		class = s.world.Entity(r.ID).Class
	} else {
		class, f.Zone = s.world.Class(r.Birth.Class), s.world.Zone(z).Name
	}
	switch old, waiting := s.unsaved[r.ID]; {
	case !class.Saved || waiting && old.Stamp.Compare(r.Stamp) >= 0:
		return
	case waiting:
		s.bytes -= old.Size()
	case s.bytes+r.Size() > MaxBytes:
		s.lost++
		s.port.Drop(stats.Full)
		return
	default:
		s.queue = append(s.queue, r.ID)
		s.version++
	}
	s.unsaved[r.ID], s.bytes = f, s.bytes+r.Size()
	s.WakeBy(max(s.saveAt, s.writes.retryAt))
}

// stored strikes out what the store is known to have.
func (s *Saves) stored(records []*entity.Record) {
	for _, r := range records {
		if f, waiting := s.unsaved[r.ID]; waiting && f.Stamp.Compare(r.Stamp) <= 0 {
			delete(s.unsaved, r.ID)
			s.bytes -= f.Size()
			s.version++
		}
	}
	s.queue = slices.DeleteFunc(s.queue, func(id string) bool { return s.unsaved[id].Record == nil })
}

// Review starts the loads and the save that are due.
func (s *Saves) Review(zones []zone.Index) {
	s.reviewLoads(zones)
	if len(s.queue) == 0 {
		s.writes = trouble{}
		return
	}
	due := s.writes.retryAt
	if len(s.queue) < entity.MaxBatch {
		due = max(due, s.saveAt)
	}
	if s.batch != nil || !s.Reached(s.now.Local, due) {
		return
	}
	// They go to the back, so that records which keep changing can't starve the rest.
	n := min(len(s.queue), entity.MaxBatch)
	s.batch, s.queue = s.records(s.queue[:n]), slices.Concat(s.queue[n:], s.queue[:n])
	s.saveAt = s.now.Local + interval
	s.driver.Save(s.room, s.batch)
}

func (s *Saves) records(ids []string) (filed []entity.Filed) {
	for _, id := range ids {
		filed = append(filed, s.unsaved[id])
	}
	return filed
}

// Excused reports whether an error only means that this node isn't one that saves.
func (s *Saves) Excused(err error) bool {
	return errors.Is(err, entity.ErrReadOnly) && s.role != peer.Owner && s.role != peer.Dedicated
}

// Saved takes the answer to a Save.
func (s *Saves) Saved(err error) {
	batch := s.batch
	if s.batch = nil; s.Excused(err) {
		s.readOnly, batch, err = true, s.records(s.queue), nil
	} else if err == nil {
		s.acknowledged += uint64(len(batch))
	}
	if s.note(&s.writes, "saving", err); err == nil {
		var records []*entity.Record
		for _, f := range batch {
			records = append(records, f.Record)
		}
		s.stored(records)
	}
}

// Rest returns all that is unsaved, for a node that is leaving.
func (s *Saves) Rest() (entity.Room, []entity.Filed) { return s.room, s.records(s.queue) }

// Status is how a node stands with its store.
type Status struct {
	// IDs are those of the unsaved records. Version changes whenever they do.
	IDs     []string
	Version uint64
	// Lost counts further records that will never be saved, and Acknowledged
	// those that have been.
	Lost         int
	Acknowledged uint64
	// Err is why the store is failing, or nil.
	Err error
}

var errOverflow = fmt.Errorf("over %d MiB of changes were waiting for the store, and some were dropped", MaxBytes>>20)

// Status returns one that is valid until the next turn.
func (s *Saves) Status() Status {
	status := Status{s.queue, s.version, s.lost, s.acknowledged, cmp.Or(s.reads.err, s.writes.err)}
	if s.lost > 0 {
		status.Err = cmp.Or(status.Err, errOverflow)
	}
	return status
}
