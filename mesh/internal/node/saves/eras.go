package saves

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
)

// A record that was saved while the signaler's clock was days ahead has a stamp
// that no peer accepts, and that no later save could beat. So a stored counter may
// be the room's plus a multiple of eraLength. Such a record is brought back to the
// present as it loads, and saved from then on in the next era.

const (
	// eraLength is past any room time in milliseconds, until the year 2248.
	eraLength = 1 << 43
	// farFuture is how far ahead of room time a peer accepts a stamp.
	farFuture = 24 * time.Hour
	// recent is the age of a commit that is taken to have been built on the save.
	recent = time.Hour
)

// fromStore returns a stored record as the room takes it, and whether it had to be
// brought back. It is nil if the zone has moved on from it already.
func (s *Saves) fromStore(z *state.Zone, stored *entity.Record) (rec *entity.Record, wasAhead bool) {
	era := stored.Stamp.Counter / eraLength
	rec = stored
	if era > 0 {
		rec = new(*stored)
		rec.Stamp.Counter %= eraLength
	}
	now := s.st.Now.Room
	ahead := time.Duration(rec.Stamp.Counter)*time.Millisecond - now.Truncate(time.Millisecond)
	wasAhead = ahead > farFuture
	if wasAhead {
		era++
		rec = earlier(rec, ahead)
	}
	if id := s.file(z.Index, rec).ID; era > s.eras[id] {
		s.eras[id] = era
	}
	held := z.Replica.Get(rec.ID)
	if wasAhead && held != nil && stamps.IsRooted(held.Stamp) && held.Stamp.Counter > uint64((now-recent).Milliseconds()) {
		return nil, true
	}
	return rec, wasAhead
}

// earlier returns a copy of a record with all its times moved back.
func earlier(r *entity.Record, by time.Duration) *entity.Record {
	back := func(t time.Duration) time.Duration { return max(t-by, time.Millisecond) }
	moved := *r
	moved.Stamp.Counter -= uint64(by.Milliseconds())
	moved.Receipts, moved.Pending = slices.Clone(r.Receipts), slices.Clone(r.Pending)
	for i := range moved.Receipts {
		moved.Receipts[i].At = back(moved.Receipts[i].At)
	}
	for i := range moved.Pending {
		moved.Pending[i].Due = back(moved.Pending[i].Due)
	}
	if r.Birth != nil && r.Birth.Expires != 0 {
		moved.Birth = new(*r.Birth)
		moved.Birth.Expires = back(r.Birth.Expires)
	}
	return &moved
}

// toStore returns a record in the era of the one that it must beat.
func (s *Saves) toStore(f entity.Filed) entity.Filed {
	if era := s.eras[f.ID]; era > 0 {
		f.Record = new(*f.Record)
		f.Stamp.Counter += era * eraLength
	}
	return f
}
