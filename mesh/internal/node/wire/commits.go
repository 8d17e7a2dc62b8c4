package wire

import (
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/zone"
)

// maxResults limits those in one message. A host takes no more inputs from a peer at once.
const maxResults = 2 * entity.Window

// Commits carries what has changed in a zone since the last, to a peer with
// [TakesPatches], and then the results of that peer's inputs.
//
//	u16 Zone, flags (Fetched, and whether each of these follows: Records, Patches, Results, Checkpoint, Seals),
//	count x record, count x Patch, count x (a Result without its Zone), time Horizon, u32 Sum, count x Seal
type Commits struct {
	Zone zone.Index
	// Fetched says that the records of the last Fetch are in this message, or were in those before it.
	Fetched bool
	Records []*entity.Record
	// Patches is in the order of IDs, with none twice.
	Patches    []Patch
	Results    []Result
	Checkpoint *Checkpoint
	// Seals are those of the records, and of what the patches make.
	Seals []*Seal
}

// Checkpoint is what the receiver's replica should sum to once it has taken the
// message. Unlike a digest in a datagram, it can't overtake a commit.
type Checkpoint struct {
	// Horizon leaves out the records that expire before it, which one of the two may have forgotten.
	Horizon time.Duration
	Sum     uint32
}

func (*Commits) kind() kind { return kindCommits }

func (m *Commits) write(w *writer) {
	w.zone(m.Zone)
	w.flags(m.Fetched, len(m.Records) > 0, len(m.Patches) > 0, len(m.Results) > 0, m.Checkpoint != nil, len(m.Seals) > 0)
	if len(m.Records) > 0 {
		w.records(m.Records)
	}
	if len(m.Patches) > 0 {
		w.count(len(m.Patches))
	}
	for _, p := range m.Patches {
		w.bytes(p.ID)
		w.u32(p.Checksum)
		w.bytes(p.Edits)
	}
	if len(m.Results) > 0 {
		w.count(len(m.Results))
	}
	for i := range m.Results {
		m.Results[i].writeOutcome(w)
	}
	if c := m.Checkpoint; c != nil {
		w.time(c.Horizon)
		w.u32(c.Sum)
	}
	w.seals(m.Seals)
}

func (m *Commits) read(r *reader) {
	m.Zone = r.zone()
	var hasRecords, hasPatches, hasResults, hasCheckpoint, hasSeals bool
	r.flags(&m.Fetched, &hasRecords, &hasPatches, &hasResults, &hasCheckpoint, &hasSeals)
	if hasRecords {
		m.Records = r.records()
	}
	if hasPatches {
		r.each(MaxRecords, func() { m.readPatch(r) })
	}
	if hasResults {
		r.each(maxResults, func() {
			result := Result{Zone: m.Zone}
			result.readOutcome(r)
			m.Results = append(m.Results, result)
		})
	}
	if hasCheckpoint {
		m.Checkpoint = &Checkpoint{Horizon: r.time(), Sum: r.u32()}
	}
	if hasSeals {
		m.Seals = r.seals()
	}
}

func (m *Commits) readPatch(r *reader) {
	p := Patch{ID: r.name(), Checksum: r.u32(), Edits: r.bytes(entity.MaxRecord)}
	// Or a few bytes, over and over, would have a large record copied each time.
	if n := len(m.Patches); n > 0 && p.ID <= m.Patches[n-1].ID {
		r.fail(ErrMalformed)
	}
	m.Patches = append(m.Patches, p)
}

// Fetch asks for the records whose patches didn't fit. The answer is a Commits that says Fetched.
//
//	u16 Zone, count, count x name
type Fetch struct {
	Zone zone.Index
	IDs  []string
}

func (*Fetch) kind() kind { return kindFetch }

func (m *Fetch) write(w *writer) {
	w.zone(m.Zone)
	w.count(len(m.IDs))
	for _, id := range m.IDs {
		w.bytes(id)
	}
}

func (m *Fetch) read(r *reader) {
	m.Zone = r.zone()
	r.each(MaxRecords, func() { m.IDs = append(m.IDs, r.name()) })
}
