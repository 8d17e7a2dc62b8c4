// Package ledger is the data of a zone's Confirmed entities.
//
// Ordinary records merge one by one, so two sides of a partition can each win some. That would
// double a sword that has moved from one record to another. So a zone's confirmed records have
// a single history: a line of snapshots, each made from the last by one entry. A peer holds some
// snapshot whole, and of two that compete, one wins whole.
package ledger

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Limits of one ledger.
const (
	MaxRecords = 8192 // the zone's own limits are lower
	MaxBytes   = 1 << 20
	MaxVoters  = 256
	// MaxCounter is far beyond any that a clock gives.
	MaxCounter = 1 << 62
)

// Version names a snapshot.
type Version struct {
	// Stored says that the room's store confirms this history, and not a majority.
	Stored bool
	// Bet and Change order the histories of a ledger without a store. Two can compete only if a host has
	// taken others for dead. Change is the counter of the last entry that was more than upkeep, and
	// Bet that of the last entry before it which was made on such a guess.
	Bet, Change uint64
	// Stamp is that of the last entry, and of the records that it wrote.
	Stamp entity.Stamp
	// Sum is the XOR of a hash of each record's ID and stamp.
	Sum uint64
}

// Compare returns -1, 0 or 1 as v loses to, equals or beats o. What was played without the save never replaces it.
// A side that was taken for dead loses to the other, unless that has changed nothing. Only an edit of the map or the save gives one stamp two sums.
func (v Version) Compare(o Version) int {
	switch {
	case v.Stored && !o.Stored:
		return 1
	case o.Stored && !v.Stored:
		return -1
	}
	return cmp.Or(cmp.Compare(v.Bet, o.Bet), cmp.Compare(v.Change, o.Change), v.Stamp.Compare(o.Stamp), cmp.Compare(v.Sum, o.Sum))
}

// Head is all of a snapshot but its records.
type Head struct {
	Version
	// Clock rises with each entry. Fence is the highest that a source's clock read when it released an
	// arrival that has since been forgotten. An offer from before that could be of the same parcel.
	Clock, Fence uint64
	// Horizon is the highest Clock at which an escrow was made whose arrival has been forgotten unreleased.
	// Nobody can tell any more whether a parcel that old has been taken.
	Horizon uint64
	// At is the room time of the last entry. The records that had expired by then are left out.
	At time.Duration
	// NextBet becomes the Bet with the next change.
	NextBet uint64
	// Voters are those of whom a majority must accept the next entry, unless the ledger is stored.
	Voters   []peer.ID
	Escrows  []Escrow
	Arrivals []Arrival
	Replies  []Reply
}

// Reply is what a handler answered, for the input's sender to find.
type Reply struct {
	Input entity.InputID
	Data  string
	At    time.Duration
}

// Snapshot is a ledger at one point of its history. It is immutable.
type Snapshot struct {
	Head
	// Records is sorted by ID.
	Records []*entity.Record
	// Written holds those that its last entry wrote, unless the snapshot came whole.
	Written []*entity.Record
}

// New returns a snapshot of some records, one for each entity. It works out the head's Sum.
func New(head Head, records []*entity.Record) *Snapshot {
	s := &Snapshot{Head: head, Records: slices.Clone(records)}
	slices.SortFunc(s.Records, func(a, b *entity.Record) int { return strings.Compare(a.ID, b.ID) })
	s.Sum = 0
	for _, r := range records {
		s.Sum ^= hash(r)
	}
	s.dropExpired()
	return s
}

// dropExpired goes by the head's time, so all peers drop a record at the same entry.
func (s *Snapshot) dropExpired() {
	s.Records = slices.DeleteFunc(s.Records, func(r *entity.Record) bool {
		hasExpired := r.Expired(s.At)
		if hasExpired {
			s.Sum ^= hash(r)
		}
		return hasExpired
	})
}

func hash(r *entity.Record) uint64 {
	h := fnv.New64a()
	h.Write(r.Stamp.Writer[:])
	h.Write(binary.BigEndian.AppendUint64(nil, r.Stamp.Counter))
	h.Write([]byte(r.ID))
	return h.Sum64()
}

func (s *Snapshot) find(id string) (int, bool) {
	return slices.BinarySearchFunc(s.Records, id, func(r *entity.Record, id string) int { return strings.Compare(r.ID, id) })
}

// Get returns an entity's record, or nil if none was written.
func (s *Snapshot) Get(id string) *entity.Record {
	if i, ok := s.find(id); ok {
		return s.Records[i]
	}
	return nil
}

// Bytes returns the size of the records.
func (s *Snapshot) Bytes() int { return Size(s.Records) }

// Size returns that of some records.
func Size(records []*entity.Record) (bytes int) {
	for _, r := range records {
		bytes += r.Size()
	}
	return bytes
}

// Next returns s under another head, with some records written over it. It works out the head's Sum.
func (s *Snapshot) Next(head Head, written []*entity.Record) *Snapshot {
	next := &Snapshot{Head: head, Records: slices.Clone(s.Records), Written: written}
	next.Sum = s.Sum
	for _, r := range written {
		next.Sum ^= hash(r)
		if i, ok := next.find(r.ID); ok {
			next.Sum ^= hash(next.Records[i])
			next.Records[i] = r
		} else {
			next.Records = slices.Insert(next.Records, i, r)
		}
	}
	next.dropExpired()
	return next
}

// Since returns the records that were written after an earlier snapshot of the same history.
// For the zero Version, that is all of them.
func (s *Snapshot) Since(earlier Version) (records []*entity.Record) {
	for _, r := range s.Records {
		if r.Stamp.Counter > earlier.Stamp.Counter {
			records = append(records, r)
		}
	}
	return records
}

// HasApplied reports whether an input to an entity is part of s, as far as its receipts go back.
func (s *Snapshot) HasApplied(id string, input entity.InputID) bool {
	r := s.Get(id)
	return r != nil && r.Recall(input) == entity.Applied
}

// ReplyTo returns what the handler of an input answered, or "".
func (h *Head) ReplyTo(input entity.InputID) string {
	for _, reply := range h.Replies {
		if reply.Input == input {
			return reply.Data
		}
	}
	return ""
}
