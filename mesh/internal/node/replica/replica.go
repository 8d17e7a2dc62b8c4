// Package replica keeps the records of a node's zones: it merges what arrives,
// runs inputs where the node is host, and caches the zones that the node leaves.
//
// Everything rests on one rule: of two records the greater stamp wins. Any
// member may pass on any record at any time. The rest, a sync before a host
// writes and receipts for what it wrote, is there so that in the ordinary run of
// things no two records compete.
package replica

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// Replicas is one node's records.
type Replicas struct {
	st    *state.State
	zones ordered.Map[zone.Index, *joined]
	kept  ordered.Map[zone.Index, *kept]
}

// joined is a zone that the node is a member of.
type joined struct {
	*state.Zone
	hosting
	// unsent holds the IDs of records that the members have yet to be sent.
	unsent []string
	// restampedAs is how the node stood when it last looked for stamps to raise,
	// unless one has come since.
	restampedAs *stamps.Writer
	doubtful    doubtful
}

// New returns the replicas of a node that is in no zone.
func New(st *state.State) *Replicas {
	return &Replicas{
		st:    st,
		zones: ordered.New[zone.Index, *joined](cmp.Compare),
		kept:  ordered.New[zone.Index, *kept](cmp.Compare),
	}
}

// Handle takes an event.
func (r *Replicas) Handle(e state.Event) {
	switch e := e.(type) {
	case state.Received:
		r.receive(e.From, e.Message)
	case state.ZoneEntered:
		r.stopKeeping(e.Zone.Index)
		r.uncache(e.Zone)
		r.zones.Set(e.Zone.Index, &joined{Zone: e.Zone})
	case state.ZoneLeft:
		r.stepDown(r.zones.Get(e.Zone.Index))
		r.zones.Delete(e.Zone.Index)
		r.cache(e.Zone)
	case state.Demoted:
		for _, j := range r.zones.Values() {
			r.stepDown(j)
		}
	case state.LinkClosed:
		for _, j := range r.zones.Values() {
			j.endRun(e.Peer.ID)
		}
	case state.OutputEnded:
		if j := r.zones.Get(e.From); j != nil && j.Hosting {
			j.exports[e.ID] = ended
		}
	case state.Restore:
		if j := r.open(e.Zone); j != nil {
			r.restore(j, e.Records)
		}
	}
}

func (r *Replicas) receive(from peer.Info, m wire.Message) {
	switch m := m.(type) {
	case *wire.Records:
		r.mergeAll(from, m)
	case *wire.Pull:
		if m.Keep {
			r.keepFor(from.ID, m.Zone)
		}
	case *wire.Input:
		r.enqueue(from.ID, m)
	}
}

// Review expires records, and takes up or lays down the host's role as the
// election says. It runs no handler.
func (r *Replicas) Review() {
	r.reviewKept()
	for _, j := range r.zones.Values() {
		r.expire(j)
		j.doubtful.review(j.Zone, r.st.Now)
		if j.Host == r.st.Self.ID {
			r.takeOver(j)
		} else {
			r.stepDown(j)
		}
	}
}

func (r *Replicas) expire(j *joined) {
	for _, rec := range j.Replica.Expire(r.st.Now.Room) {
		r.st.Post(state.Forgot{Zone: j.Index, Record: rec})
	}
	r.wakeForExpiry(j)
}

func (r *Replicas) wakeForExpiry(j *joined) {
	if at := j.Replica.NextExpiry(); at != state.Never {
		r.st.WakeBy(r.st.Now.Local+max(at-r.st.Now.Room, time.Millisecond), "replica: record expires")
	}
}

// put stores a record. A host passes on whatever is news to it: the last host's
// final commit may have reached only some.
func (r *Replicas) put(j *joined, rec *entity.Record) {
	j.Replica.Put(rec)
	if j.Hosting {
		j.unsent = append(j.unsent, rec.ID)
	}
	if rec.Gone {
		r.st.ReviewNow()
	} else if rec.Birth != nil {
		r.wakeForExpiry(j)
	}
}

// publish sends the members what is unsent. One message normally holds it all,
// so an entity and what it spawned arrive together.
func (r *Replicas) publish(j *joined) {
	if len(j.unsent) == 0 {
		return
	}
	slices.Sort(j.unsent)
	var records []*entity.Record
	for _, id := range slices.Compact(j.unsent) {
		if rec := j.Replica.Get(id); rec != nil {
			records = append(records, rec)
		}
	}
	j.unsent = j.unsent[:0]
	r.sendRecords(r.st.Members(j.Index), j.Index, records)
	if keepers := r.remoteKeepers(j.Index); len(keepers) > 0 {
		r.sendRecords(keepers, j.Index, slices.DeleteFunc(records, func(rec *entity.Record) bool { return !j.isSaved(rec) }))
	}
}

func (r *Replicas) sendRecords(to []*state.Peer, z zone.Index, records []*entity.Record) {
	batch := wire.Batch{Zone: z}
	for _, rec := range records {
		if batch.Full() {
			r.st.Multicast(to, batch.Take())
		}
		batch.Add(rec)
	}
	if !batch.Empty() {
		r.st.Multicast(to, batch.Take())
	}
}

func (j *joined) isSaved(rec *entity.Record) bool { return j.Replica.Define(rec).Class.Saved }
