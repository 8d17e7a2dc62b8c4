package replicate

import (
	"maps"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	// patience is the longest that a round waits for answers.
	patience = 5 * time.Second
	// headStart is how long a newcomer's first pull goes alone. Once that is
	// answered, the others find little left to send.
	headStart = 500 * time.Millisecond
	// farFuture is how far ahead of room time a stamp may be.
	farFuture = 24 * time.Hour
)

// merging is how far a zone has caught up with the others who hold it, the
// store among them.
//
// A round pulls from everyone who may have something newer. One runs on
// entering a zone and after a pause, and ends in being synced; another runs on
// becoming host, and ends in writing.
type merging struct {
	synced  bool
	inRound bool
	// vouched says that a working host has answered this round.
	vouched  bool
	deadline time.Duration
	sources  map[peer.ID]*source
	// soloUntil holds further pulls back, and is zero before the first.
	soloUntil time.Duration
	sweep     uint32
}

// source is one other holder of a zone.
type source struct {
	// An answer is owed to a pull numbered need or later.
	need, asked, answered uint32
	member                bool
	since                 int64
	dial                  bool // it is only a cache, so nothing else would link to it
	sweep                 uint32
}

func (r *Replicator) beginRound(j *joined) {
	j.inRound, j.vouched, j.deadline = true, false, r.now.Local+patience
	r.port.Refresh(j.zone)
	for _, s := range j.sources {
		if s.since == 0 { // a cache doesn't change, so once is enough
			s.need = r.counter + 1
		}
	}
	r.again()
}

// gather sends the pulls that are due, and ends the round if it can.
func (r *Replicator) gather(j *joined) {
	j.sweep++
	waiting := !r.port.Listed(j.zone)
	for _, c := range r.port.Contacts(j.zone) {
		s := j.sources[c.Peer]
		if s == nil {
			s = &source{need: r.counter + 1}
			j.sources[c.Peer] = s
		}
		var since int64
		if c.Holder && !c.Member {
			since = c.Since + 1
		}
		if c.Member && !s.member || since != 0 && since != s.since {
			s.need = r.counter + 1
		}
		s.member, s.since, s.sweep = c.Member, since, j.sweep

		owed := s.answered < s.need && (c.Member || c.Holder || j.inRound)
		s.dial = owed && c.Holder && c.Responsive && (j.inRound || j.phase == writing)
		waiting = waiting || owed && c.Responsive
		if owed && c.Linked && s.asked < s.need && (j.synced || r.Reached(r.now.Local, j.soloUntil)) {
			if j.soloUntil == 0 {
				j.soloUntil = r.now.Local + headStart
			}
			s.asked = r.pull(c.Peer, j, j.phase != following)
		}
	}
	maps.DeleteFunc(j.sources, func(_ peer.ID, s *source) bool { return s.sweep != j.sweep })

	waiting = waiting && !j.vouched || r.port.Awaited(j.zone)
	if j.inRound && (!waiting || r.Reached(r.now.Local, j.deadline)) {
		if waiting {
			r.trace.GaveUp(j.zone)
		}
		r.endRound(j)
	}
}

func (r *Replicator) endRound(j *joined) {
	if j.inRound, j.synced = false, true; j.phase == takingOver {
		j.phase = writing
	}
	r.again()
}

// Partners calls want, in no particular order, with each peer that must be
// linked for a cache's sake: to get its records, or to finish giving it this node's.
func (r *Replicator) Partners(want func(peer.ID)) {
	for _, d := range r.debts {
		want(d.to)
	}
	for _, j := range r.zones.Values() {
		for p, s := range j.sources {
			if s.dial {
				want(p)
			}
		}
	}
}

func (r *Replicator) pull(from peer.ID, j *joined, mutual bool) uint32 {
	m := &wire.Pull{Zone: j.zone, Round: r.number(), Mutual: mutual, Digests: j.digests}
	r.port.Send(from, m)
	return m.Round
}

func (r *Replicator) pulled(from peer.ID, m *wire.Pulled) {
	j := r.zones.Get(m.Zone)
	if j == nil || j.sources[from] == nil || m.Round > r.counter {
		return
	}
	s := j.sources[from]
	s.answered, j.soloUntil = max(s.answered, m.Round), r.now.Local
	// A working host has merged with everyone, so a newcomer needn't wait on
	// a member that it can't reach.
	j.vouched = j.vouched || m.Hosting && m.Round >= s.need && !j.synced
	r.again()
}

// merge takes each record that beats the one held.
func (r *Replicator) merge(from peer.ID, m *wire.Records) {
	j := r.zones.Get(m.Zone)
	if j == nil {
		r.port.Drop(stats.NotShared)
		return
	}
	trusted := r.trusts(j, from)
	for _, rec := range m.Records {
		r.take(j, rec, trusted)
	}
	r.publish(j)
}

// take reports whether a record from elsewhere has won.
func (r *Replicator) take(j *joined, rec *entity.Record, trusted bool) bool {
	switch d, held := j.Define(rec), j.Get(rec.ID); {
	case d == nil || d.Check(rec) != nil:
		r.port.Drop(stats.Malformed)
	case rec.Stamp.Counter > uint64((r.now.Room + farFuture).Milliseconds()):
		r.port.Drop(stats.FarFuture)
	case rec.Expired(r.now.Room) || held != nil && rec.Stamp.Compare(held.Stamp) <= 0:
	case !trusted:
		r.dispute(j, rec)
	case !j.fits(2, rec):
		r.port.Drop(stats.Full)
	default:
		r.trace.Merged(j.zone, rec)
		r.store(j, rec)
		return true
	}
	return false
}

// Restore merges records from the store. Those that win go to every member at
// once, host or not, before anyone writes without them. Those of entities and
// classes that the world no longer has are left where they are.
func (r *Replicator) Restore(z zone.Index, records []*entity.Record) {
	j := r.zones.Get(z)
	for _, rec := range records {
		if d := j.Define(rec); d != nil && d.Class.Saved {
			rec = d.Restore(rec)
			if r.trace.Restored(z, rec); r.take(j, rec, true) {
				j.unsent = append(j.unsent, rec.ID)
			}
		}
	}
	r.publish(j)
	r.again()
}

// store puts a record in the replica. A host passes on whatever is news to it:
// the last host's final commit may have reached only some.
func (r *Replicator) store(j *joined, rec *entity.Record) {
	j.put(rec)
	r.port.Changed(j.zone, rec)
	if j.phase != following {
		j.unsent = append(j.unsent, rec.ID)
	}
	if rec.Gone {
		r.again()
	} else if rec.Birth != nil {
		r.wakeAtRoom(j.expires)
	}
}
