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
	feeds    ordered.Map[peer.ID, *feed]
	fetching map[peer.ID]*fetching
	// restampedAs is how the node stood when it last looked for stamps to raise,
	// unless one has come since.
	restampedAs *stamps.Writer
	atRisk      atRisk
	// setAside is the part of the last load that waits; see mustSetAside.
	setAside []*entity.Record
}

func newJoined(z *state.Zone) *joined {
	return &joined{Zone: z, feeds: ordered.New[peer.ID, *feed](peer.ID.Compare), fetching: map[peer.ID]*fetching{}}
}

// unlink forgets what was under way with a peer.
func (j *joined) unlink(id peer.ID) {
	j.endRun(id)
	j.feeds.Delete(id)
	delete(j.fetching, id)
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
		r.zones.Set(e.Zone.Index, newJoined(e.Zone))
	case state.ZoneLeft:
		r.publishNow(r.zones.Get(e.Zone.Index))
		r.stepDown(r.zones.Get(e.Zone.Index))
		r.zones.Delete(e.Zone.Index)
		r.cache(e.Zone)
	case state.Demoted:
		for _, j := range r.zones.Values() {
			r.stepDown(j)
		}
	case state.LinkClosed:
		for _, j := range r.zones.Values() {
			j.unlink(e.Peer.ID)
		}
		for _, k := range r.kept.Values() {
			k.unlink(e.Peer.ID)
		}
	case state.OutputEnded:
		if j := r.zones.Get(e.From); j != nil && j.Hosting {
			r.exportEnded(j, e)
		}
	case state.Inherited:
		e.Replica.CurrentAt = r.st.Now.Room
		r.addToCache(e.Replica)
	case state.LedgerConfirmed:
		if j := r.zones.Get(e.Zone); j != nil {
			j.ChangedAt = r.st.Now.Local
		}
	case state.TailDropped:
		if j := r.zones.Get(e.Zone); j != nil {
			r.turnAwayAll(j)
		}
	case state.Amend:
		r.amend(r.zones.Get(e.Zone), e.Record)
	case state.Restore:
		if j := r.open(e.Zone); j != nil {
			r.restore(j, e.Records)
		}
	}
}

func (r *Replicas) receive(from peer.Info, m wire.Message) {
	switch m := m.(type) {
	case *wire.Records:
		r.receiveRecords(from, m)
	case *wire.Commits:
		if p := r.st.Peers.Get(from.ID); p != nil {
			r.receiveCommits(p, m)
		}
	case *wire.Signer:
		if p := r.st.Peers.Get(from.ID); p != nil && state.HasSignedZone(r.st.World) {
			r.st.NoteSigner(p, &m.Ticket)
		}
	case *wire.Fetch:
		if p := r.st.Peers.Get(from.ID); p != nil {
			r.answerFetch(p, m)
		}
	case *wire.Pull:
		if m.Keep {
			r.keepFor(from.ID, m.Zone)
		}
	case *wire.Input:
		if from.ID == r.st.Self.ID || !r.st.IsPrivate(m.Zone) {
			r.enqueue(from.ID, m)
		}
	}
}

// Review expires records, and takes up or lays down the host's role as the
// election says. It runs no handler.
func (r *Replicas) Review() {
	r.reviewKept()
	for _, j := range r.zones.Values() {
		r.expire(j)
		r.restoreSetAside(j)
		j.atRisk.review(j.Zone, r.st.Now)
		if j.Host == r.st.Self.ID {
			r.takeOver(j)
		} else {
			r.stepDown(j)
		}
		r.releaseRefusals(j)
		r.publish(j)
		r.checkpointIfQuiet(j)
	}
}

func (r *Replicas) expire(j *joined) {
	for _, rec := range j.Replica.Expire(r.st.Now.Room) {
		r.st.Post(state.Forgot{Zone: j.Index, Record: rec})
		j.ChangedAt = r.st.Now.Local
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
	if j.Hosting {
		r.share(j, rec, j.Replica.Get(rec.ID))
	}
	j.Replica.Put(rec)
	j.ChangedAt = r.st.Now.Local
	if rec.Gone {
		r.st.ReviewNow()
	} else if rec.Birth != nil {
		r.wakeForExpiry(j)
	}
}

func (r *Replicas) sendRecords(to *state.Peer, held *state.Replica, records []*entity.Record) {
	batch := wire.Batch{Zone: held.Zone, Overhead: r.st.SealOverhead(held.Zone)}
	send := func() {
		m := batch.Take()
		m.Seals = r.st.SealsFor(to, held, m.Records)
		r.st.Send(to.ID, m)
	}
	for _, rec := range records {
		if batch.Full() {
			send()
		}
		batch.Add(rec)
	}
	if !batch.Empty() {
		send()
	}
}

func (j *joined) isSaved(rec *entity.Record) bool { return state.IsSaved(j.Replica.Define(rec)) }
