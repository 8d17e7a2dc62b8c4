package wire

import (
	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/zone"
)

// BatchBytes is about the most that one message holds of records.
const BatchBytes = 128 << 10

// Batch gathers a zone's records into one message.
type Batch struct {
	Zone zone.Index
	// Overhead is what each record may add besides itself.
	Overhead int
	records  []*entity.Record
	bytes    int
}

// Empty reports whether it has no record.
func (b *Batch) Empty() bool { return len(b.records) == 0 }

// Full reports whether it must be taken before another record is added.
func (b *Batch) Full() bool { return b.bytes >= BatchBytes }

// Add adds a record.
func (b *Batch) Add(rec *entity.Record) {
	b.records = append(b.records, rec)
	b.bytes += rec.Size() + b.Overhead
}

// Take returns the message, and empties the batch.
func (b *Batch) Take() *Records {
	m := &Records{Zone: b.Zone, Records: b.records}
	*b = Batch{Zone: b.Zone, Overhead: b.Overhead}
	return m
}
