package ledger

import (
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// MaxWritten limits the records of one entry, a group and its spawns together. With the head, the
// origin and a room's claim, they stay within the 20 documents that Firestore's rules may look up for a commit.
const MaxWritten = 16

// Draft is an entry in the making. Its head is an unshared copy of the tip's.
type Draft struct {
	Head
	// Written holds new records, which [Log.Add] stamps.
	Written []*entity.Record
	// IsUpkeep says that it only changes the voters, and IsBet that it takes some of them for dead.
	IsUpkeep, IsBet bool

	base *Snapshot
}

// Draft begins the next entry at a room time.
func (l *Log) Draft(now time.Duration) *Draft {
	base := l.Tip()
	d := &Draft{Head: base.Head, base: base}
	d.At = now.Truncate(time.Millisecond)
	d.Clock = max(d.Clock+1, uint64(max(now.Milliseconds(), 0)))
	d.Voters = slices.Clone(d.Voters)
	d.Escrows = slices.Clone(d.Escrows)
	d.Arrivals = slices.Clone(d.Arrivals)
	d.forgetArrivals(now)
	d.Replies = slices.DeleteFunc(slices.Clone(d.Replies), func(r Reply) bool { return now > r.At+2*entity.InputLife })
	return d
}

// Reply notes a handler's answer to an input. The oldest make room for it.
func (d *Draft) Reply(to entity.InputID, data string) {
	d.Replies = append(d.Replies, Reply{Input: to, Data: data, At: d.At})
	for d.ReplyBytes() > MaxReplyBytes {
		d.Replies = d.Replies[1:]
	}
}

// Release notes that the source of an arrival has settled its escrow.
func (d *Draft) Release(id, settledAt uint64) {
	if a := d.Arrival(id); a != nil {
		a.Clock, a.ReleasedAt = settledAt, d.At
	}
}

// Add stamps a draft and adds it to the tail, or says which limit it would pass. Its counter passes
// every one that the writer has used, so an entry that was dropped lends its stamp to no other.
func (l *Log) Add(d *Draft, writer peer.ID) error {
	counter := max(d.Stamp.Counter+1, l.used+1, uint64(max(d.At.Milliseconds(), 0)))
	for _, r := range d.Written {
		// An edit of the map can bring a record from another zone's ledger.
		if was := d.base.Get(r.ID); was != nil {
			counter = max(counter, was.Stamp.Counter+1)
		}
	}
	d.Stamp = entity.Stamp{Counter: counter, Writer: writer}
	d.rank()
	for _, r := range d.Written {
		r.Stamp = d.Stamp
	}
	d.abandonReleases()
	next := d.base.Next(d.Head, d.Written)
	switch {
	case len(d.Written) > MaxWritten || Size(d.Written) > MaxEntryBytes:
		return fmt.Errorf("one input can change and spawn at most %d Confirmed entities, of %d bytes in all", MaxWritten, MaxEntryBytes)
	case next.Bytes() > max(MaxBytes, d.base.Bytes()):
		return fmt.Errorf("the zone is at its limit of %d bytes of Confirmed entities", MaxBytes)
	case d.HasTooManyEscrows():
		return fmt.Errorf("the zone is at its limit of %d parcels in escrow, or %d bytes of them", MaxEscrows, MaxEscrowBytes)
	case d.Check() != nil:
		return fmt.Errorf("the zone's ledger can't take it: %w", d.Check())
	}
	l.Tail, l.used = append(l.Tail, next), counter
	return nil
}

// rank sets what orders the entry against those of another history.
func (d *Draft) rank() {
	// To begin a ledger is to guess that nobody has one.
	if isFirst := d.base.Stamp.Counter == 0; isFirst || d.IsBet {
		d.NextBet = d.Stamp.Counter
	}
	switch {
	case d.Stored:
		d.Bet, d.Change, d.NextBet = 0, 0, 0
	case !d.IsUpkeep:
		d.Bet, d.Change = d.NextBet, d.Stamp.Counter
	}
}

// abandonReleases makes room by dropping the oldest escrows that are settled. Their targets
// are long out of reach, and keep the arrivals until they need the room too.
func (d *Draft) abandonReleases() {
	for d.HasTooManyEscrows() {
		oldest := slices.IndexFunc(d.Escrows, func(e Escrow) bool { return !e.IsOpen() })
		if oldest < 0 {
			return
		}
		d.Escrows = slices.Delete(d.Escrows, oldest, oldest+1)
	}
}
