// Package saves is a node's side of its store. It loads each zone that the node
// enters, and saves every record of a saved class that the node comes to hold,
// whoever wrote it. The store works at its own pace, and only a sync waits for it.
package saves

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/backoff"
	"github.com/zonemesh/zonemesh/mesh/internal/filing"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	// interval is the least time from one save to the next, unless a full batch
	// waits. Firestore takes about one write a second to a document.
	interval = time.Second
	// MaxBytes limits the records that wait to be saved.
	MaxBytes = 64 << 20
)

var retry = backoff.Policy{First: 250 * time.Millisecond, Last: 8 * time.Second}

// Saves is what a node has yet to save, and is waiting to load.
type Saves struct {
	st     *state.State
	random *rand.Rand

	loads   ordered.Map[zone.Index, *load]
	loading map[zone.Index]bool // with the store at this moment
	reads   failures

	unsaved  map[string]entity.Filed
	queue    []string // their IDs, longest waiting first
	bytes    int
	lost     int            // records that there was no room for
	batch    []entity.Filed // with the store at this moment
	saveAt   time.Duration
	writes   failures
	readOnly bool

	// eras holds that of each stored record whose stamp was once far ahead.
	eras map[string]uint64
	// unreadable holds the entities whose stored records are left as they are,
	// and whether each has changed since. Skipped says why, for the first.
	unreadable map[string]bool
	skipped    error
	unsavable  int // how many have

	version, acknowledged uint64
}

// failures is a run of failed calls to the store.
type failures struct {
	err            error
	count          int
	since, retryAt time.Duration
}

// New returns a Saves, which does nothing without a store.
func New(st *state.State, random *rand.Rand) *Saves {
	return &Saves{
		st:         st,
		random:     random,
		loads:      ordered.New[zone.Index, *load](cmp.Compare),
		loading:    map[zone.Index]bool{},
		eras:       map[string]uint64{},
		unreadable: map[string]bool{},
		unsaved:    map[string]entity.Filed{},
	}
}

// Handle takes an event.
func (s *Saves) Handle(e state.Event) {
	if !s.st.Store.Present {
		return
	}
	switch e := e.(type) {
	case state.Committed:
		s.changed(e.Zone, e.After)
	case state.Merged:
		if !e.FromStore {
			s.changed(e.Zone, e.Record)
		}
	case state.Saved:
		s.saved(e.Err)
	case state.SyncStarted:
		s.refresh(e.Zone)
		if e.Zone.Hosting {
			s.retryForTakeover(e.Zone)
		}
	case state.Reload:
		s.refresh(e.Zone)
	case state.ZoneKept:
		s.refresh(e.Zone)
	case state.ZoneReleased:
		if l := s.loads.Get(e.Zone.Index); l != nil && l.Zone == e.Zone {
			s.loads.Delete(l.Index)
		}
	case state.Unusable:
		_ = s.noteSkipped(&entity.SkippedError{
			IDs: []string{e.Entity},
			Err: fmt.Errorf("entity %q: %w: its record %w", e.Entity, entity.ErrDamaged, e.Err),
		})
	case state.Loaded:
		s.loaded(e)
	case state.ZoneLeft:
		s.loads.Delete(e.Zone.Index)
	case state.Woke:
		// No load counts as fresh, since local time may have stood still.
		for _, l := range s.loads.Values() {
			l.loadedAt = 0
			l.OwnRoot = stamps.Unrooted
		}
	}
}

// Review starts the loads and the save that are due.
func (s *Saves) Review() {
	if s.st.Closing {
		// The session saves the rest, and nothing more is worth loading.
		for _, l := range s.loads.Values() {
			l.AwaitStoreUntil = 0
		}
		return
	}
	s.reviewLoads()
	s.reviewSave()
}

// note takes the outcome of a call to the store.
func (s *Saves) note(f *failures, doing string, err error) {
	s.st.ReviewNow()
	if err == nil {
		*f = failures{}
		return
	}
	now := s.st.Now.Local
	if now < f.retryAt {
		return // it failed along with another
	}
	f.retryAt = now + retry.Wait(f.count, s.random.Float64())
	f.err = fmt.Errorf("%s: %w", doing, err)
	f.since = cmp.Or(f.since, now)
	f.count++
}

// noteSkipped takes down the records that a call to the store couldn't read, and
// returns its error if it failed for any other reason.
func (s *Saves) noteSkipped(err error) error {
	skipped, isPartial := errors.AsType[*entity.SkippedError](err)
	if !isPartial {
		return err
	}
	s.skipped = cmp.Or(s.skipped, fmt.Errorf("some records are left as they are, and not saved: %w", err))
	for _, id := range skipped.IDs {
		if _, isKnown := s.unreadable[id]; !isKnown {
			s.unreadable[id] = false
		}
		if f, isWaiting := s.unsaved[id]; isWaiting {
			s.stored([]*entity.Record{f.Record})
			s.noteUnsavable(id)
		}
	}
	return nil
}

func (s *Saves) noteUnsavable(id string) {
	if !s.unreadable[id] {
		s.unreadable[id] = true
		s.unsavable++
	}
}

// changed takes a record that the node has just written or merged.
func (s *Saves) changed(z zone.Index, r *entity.Record) {
	w := s.st.World
	if isSaved := filing.ClassOf(w, r).Saved || filing.IsPortable(w, r); !isSaved || s.readOnly || !s.st.MayStore(z, s.st.Self.Role) {
		return
	}
	filed := s.file(z, r)
	r = filed.Record
	if _, isUnreadable := s.unreadable[r.ID]; isUnreadable {
		s.noteUnsavable(r.ID)
		return
	}
	switch old, isWaiting := s.unsaved[r.ID]; {
	case isWaiting && old.Stamp.Compare(r.Stamp) >= 0:
		return
	case isWaiting:
		s.bytes -= old.Size()
	case s.bytes+r.Size() > MaxBytes:
		s.lost++
		s.st.Drop(stats.Full)
		return
	default:
		s.queue = append(s.queue, r.ID)
		s.version++
	}
	s.unsaved[r.ID] = filed
	s.bytes += r.Size()
	s.st.WakeBy(max(s.saveAt, s.writes.retryAt), "saves: save")
}

// file returns a record as the store takes it. All that waits here goes by the ID that it has there.
func (s *Saves) file(z zone.Index, r *entity.Record) entity.Filed {
	return filing.File(s.st.World, s.st.World.Zone(z).Name, r)
}

// stored strikes out what the store is known to have.
func (s *Saves) stored(records []*entity.Record) {
	for _, r := range records {
		if f, isWaiting := s.unsaved[r.ID]; isWaiting && f.Stamp.Compare(r.Stamp) <= 0 {
			delete(s.unsaved, r.ID)
			s.bytes -= f.Size()
			s.version++
		}
	}
	s.queue = slices.DeleteFunc(s.queue, func(id string) bool { return s.unsaved[id].Record == nil })
}

func (s *Saves) reviewSave() {
	if len(s.queue) == 0 {
		s.writes = failures{}
		return
	}
	due := s.writes.retryAt
	if len(s.queue) < entity.MaxBatch {
		due = max(due, s.saveAt)
	}
	if s.batch != nil || !s.st.Reached(due, "saves: save") {
		return
	}
	n := min(len(s.queue), entity.MaxBatch)
	s.batch = s.records(s.queue[:n])
	// They go to the back, so that records which keep changing can't starve the rest.
	s.queue = slices.Concat(s.queue[n:], s.queue[:n])
	s.saveAt = s.st.Now.Local + interval
	s.st.Post(state.Save{Room: s.st.Room(), Batch: s.forStore(s.batch)})
}

func (s *Saves) records(ids []string) (filed []entity.Filed) {
	for _, id := range ids {
		filed = append(filed, s.unsaved[id])
	}
	return filed
}

func (s *Saves) forStore(batch []entity.Filed) (filed []entity.Filed) {
	for _, f := range batch {
		filed = append(filed, s.toStore(f))
	}
	return filed
}

// IsExcused reports whether an error only means that a peer of some role isn't
// one that saves.
func IsExcused(err error, role peer.Role) bool {
	return errors.Is(err, entity.ErrReadOnly) && !state.MayKeep(role)
}

func (s *Saves) saved(err error) {
	batch := s.batch
	s.batch = nil
	if IsExcused(err, s.st.Self.Role) {
		s.becomeReadOnly()
		return
	}
	err = s.noteSkipped(err)
	s.note(&s.writes, "saving", err)
	if err != nil {
		return
	}
	s.acknowledged += uint64(len(batch))
	var records []*entity.Record
	for _, f := range batch {
		records = append(records, f.Record)
	}
	s.stored(records)
}

func (s *Saves) becomeReadOnly() {
	s.readOnly = true
	s.writes = failures{}
	s.queue = nil
	s.bytes = 0
	clear(s.unsaved)
	s.version++
}

// Unsaved returns all that the store hasn't acknowledged, for a node that is leaving.
func (s *Saves) Unsaved() state.Save {
	return state.Save{Room: s.st.Room(), Batch: s.forStore(s.records(s.queue))}
}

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
	status := Status{IDs: s.queue, Version: s.version, Lost: s.lost + s.unsavable, Acknowledged: s.acknowledged, Err: cmp.Or(s.reads.err, s.writes.err, s.skipped)}
	if s.lost > 0 {
		status.Err = cmp.Or(status.Err, errOverflow)
	}
	return status
}
