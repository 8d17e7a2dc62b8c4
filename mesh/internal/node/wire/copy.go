package wire

import (
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// Copy is one part of a ledger's confirmed snapshot. The receiver takes all the parts or none.
//
// A deposit has the same form. It asks a keeper to store a snapshot that isn't confirmed yet.
//
//	u16 Zone, flags (First, Last, Deposit, Handover), version Since, count x record,
//	and in the last part, a head that is encoded against an empty one
type Copy struct {
	Zone        zone.Index
	First, Last bool
	Deposit     bool
	// Handover asks a peer to cache the ledger of a zone that it may not hold, since the sender is quitting.
	Handover bool
	// Since is what the records are to be written over: what the receiver has, or the store must have.
	// If it is zero, they are all of the snapshot's.
	Since   ledger.Version
	Records []*entity.Record
	Head    ledger.Head
}

func (*Copy) kind() kind { return kindCopy }

func (m *Copy) write(w *writer) {
	w.zone(m.Zone)
	w.flags(m.First, m.Last, m.Deposit, m.Handover)
	w.version(m.Since)
	w.records(m.Records)
	if m.Last {
		w.head(&ledger.Head{}, &m.Head)
	}
}

func (m *Copy) read(r *reader) {
	m.Zone = r.zone()
	r.flags(&m.First, &m.Last, &m.Deposit, &m.Handover)
	m.Since, m.Records = r.version(), r.records()
	if m.Last {
		m.Head = r.head(&ledger.Head{})
	}
}

// CopyOf returns what takes a peer from one version to a snapshot, in one part.
func CopyOf(z zone.Index, s *ledger.Snapshot, since ledger.Version) Copy {
	return Copy{Zone: z, Since: since, Records: s.Since(since), Head: s.Head}
}

// Parts splits a whole copy into messages with about so many bytes of records.
func (m Copy) Parts(bytes int) (parts []*Copy) {
	for rest := m.Records; len(rest) > 0 || parts == nil; {
		n := 0
		for size := 0; n < len(rest) && size < bytes; n++ {
			size += rest[n].Size()
		}
		part := m
		part.First, part.Last = parts == nil, n == len(rest)
		part.Records, rest = rest[:n], rest[n:]
		parts = append(parts, &part)
	}
	return parts
}

// WantCopy asks for a Copy. One that didn't fit what the sender holds is asked for again, whole.
//
//	u16 Zone, version Since
type WantCopy struct {
	Zone  zone.Index
	Since ledger.Version
}

func (*WantCopy) kind() kind { return kindWantCopy }

func (m *WantCopy) write(w *writer) {
	w.zone(m.Zone)
	w.version(m.Since)
}

func (m *WantCopy) read(r *reader) { m.Zone, m.Since = r.zone(), r.version() }

// maxAssembled limits the bytes of one peer's copies that are yet to be completed.
const maxAssembled = 8 << 20

// Assembler undoes [Copy.Parts] for one peer. The zero value is ready.
type Assembler struct {
	records map[zone.Index][]*entity.Record
	bytes   int
}

// Add takes the next part. It returns the whole copy after the last, and otherwise nil.
func (a *Assembler) Add(part *Copy) (*Copy, error) {
	earlier, hasBegun := a.records[part.Zone]
	delete(a.records, part.Zone)
	a.bytes -= ledger.Size(earlier)
	if part.First {
		earlier = nil
	} else if !hasBegun {
		return nil, nil // a later copy has overtaken this one
	}
	whole := *part
	whole.Records = slices.Concat(earlier, part.Records)
	size := ledger.Size(whole.Records)
	if a.bytes+size > maxAssembled || len(whole.Records) > ledger.MaxRecords {
		return nil, ErrOversized
	}
	if part.Last {
		return &whole, nil
	}
	if a.records == nil {
		a.records = map[zone.Index][]*entity.Record{}
	}
	a.records[part.Zone] = whole.Records
	a.bytes += size
	return nil, nil
}

// Assemblers has an [Assembler] for each sender.
type Assemblers map[peer.ID]*Assembler

// Add gives a part to its sender's.
func (all Assemblers) Add(from peer.ID, part *Copy) (*Copy, error) {
	if all[from] == nil {
		all[from] = &Assembler{}
	}
	return all[from].Add(part)
}
