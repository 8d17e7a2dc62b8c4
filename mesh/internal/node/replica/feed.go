package replica

import (
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/quota"
)

const (
	// feedBurst is how many messages a member gets at once before commits begin to share them.
	feedBurst = 3
	// maxWaitingResults is how many may wait for a shared message. A sender's window is larger, so it goes on sending.
	maxWaitingResults = entity.Window / 4
	// maxResultGap is how long they may wait on a full line. It is less than the silence that deposes a host.
	maxResultGap = 400 * time.Millisecond
	// feedBacklog is the backlog at which changes wait, and merge, for the link to drain.
	feedBacklog = 8 << 10
	// fetchBacklog is the backlog at which the answer to a fetch does too.
	fetchBacklog = 256 << 10
	// A checkpoint rides on commits every checkpointInterval, and in a quiet zone
	// goes alone every quietCheckpointInterval.
	checkpointInterval, quietCheckpointInterval = 2 * time.Second, 5 * time.Second
	// checkpointHorizon is more than a checkpoint takes to arrive, and than clocks differ.
	checkpointHorizon = 5 * time.Second
)

// feed is what one member or keeper has yet to be sent of a zone.
type feed struct {
	to *state.Peer
	// bases has each changed record as the peer last got it, or nil if it must go whole.
	bases   map[string]*entity.Record
	results []wire.Result
	// fetched says that the peer awaits the answer to a fetch.
	fetched      bool
	pace         quota.Meter
	resultPace   quota.Meter
	checkpointAt time.Duration
}

func (f *feed) isEmpty() bool { return len(f.bases) == 0 && !f.isAwaited() }

func (f *feed) isAwaited() bool { return len(f.results) > 0 || f.fetched }

// note takes a change. Of several to one record the first base stands, so they merge.
func (f *feed) note(id string, base *entity.Record) {
	if _, isNoted := f.bases[id]; !isNoted || base == nil {
		f.bases[id] = base
	}
}

func (r *Replicas) feedTo(j *joined, p *state.Peer) *feed {
	f := j.feeds.Get(p.ID)
	if f == nil {
		f = &feed{to: p, bases: map[string]*entity.Record{}, checkpointAt: r.st.Now.Local}
		j.feeds.Set(p.ID, f)
	}
	return f
}

// share has a record passed on to the zone's members and keepers.
func (r *Replicas) share(j *joined, rec, base *entity.Record) {
	for _, p := range r.st.Peers.Values() {
		if p.IsMember(j.Index) {
			r.feedTo(j, p).note(rec.ID, base)
		}
	}
	if keepers := r.remoteKeepers(j.Index); len(keepers) > 0 && j.isSaved(rec) {
		for _, p := range keepers {
			r.feedTo(j, p).note(rec.ID, base)
		}
	}
}

// publish sends each feed that is due. A quiet zone's changes go at once. Under
// load they share a message, which a result normally doesn't wait for.
func (r *Replicas) publish(j *joined) {
	for _, f := range j.feeds.Values() {
		if !f.isEmpty() && r.isDue(f) {
			r.flush(j, f)
		}
	}
}

// publishNow sends every feed, ahead of whatever this node says next.
func (r *Replicas) publishNow(j *joined) {
	for _, f := range j.feeds.Values() {
		if !f.isEmpty() {
			r.flush(j, f)
		}
	}
}

// oneIn returns the rate of one message in each gap, and what a message counts for.
func oneIn(gap time.Duration) (rate quota.Rate, cost int) {
	cost = int(gap.Milliseconds())
	return quota.Rate{PerSecond: 1000, Burst: feedBurst * cost}, cost
}

func (r *Replicas) isDue(f *feed) bool {
	now, gap := r.st.Now.Local, r.st.Upload.CommitGap()
	rate, cost := oneIn(gap)
	mayAnswerFetch := f.fetched && f.to.Backlog < fetchBacklog
	switch {
	case r.areResultsDue(f) || r.st.Closing || mayAnswerFetch:
		f.pace.Take(rate, now, cost)
		return true
	case len(f.results) > 0:
		gap = r.resultGap()
	case f.to.Backlog < feedBacklog && f.pace.Take(rate, now, cost):
		return true
	}
	// The game's next frames normally see to it.
	r.st.WakeBy(now+gap, "replica: publish")
	return false
}

func (r *Replicas) resultGap() time.Duration { return min(r.st.Upload.CommitGap(), maxResultGap) }

// areResultsDue holds back only those of a fast sender, and only while changes are heavy or the line is backed up.
// A packet for each would then take more than all that the results carry.
func (r *Replicas) areResultsDue(f *feed) bool {
	if len(f.results) == 0 {
		return false
	}
	rate, cost := oneIn(r.resultGap())
	isWithinPace := f.resultPace.Take(rate, r.st.Now.Local, cost)
	isPressed := r.st.Upload.IsHeavyWithChanges() || r.st.Upload.IsBackedUp
	return isWithinPace || len(f.results) >= maxWaitingResults || !isPressed
}

// flush empties a feed. One message normally holds it all, so an entity and what it
// spawned arrive together. Results come last, so that a sender sees the effect by then.
func (r *Replicas) flush(j *joined, f *feed) {
	ids := slices.Sorted(maps.Keys(f.bases))
	if f.to.TakesPatches() {
		r.sendCommits(j, f, ids)
	} else {
		r.sendWhole(j, f, ids)
	}
	clear(f.bases)
	f.results, f.fetched = nil, false
}

func (r *Replicas) sendCommits(j *joined, f *feed, ids []string) {
	m, size := &wire.Commits{Zone: j.Index}, 0
	var sent []*entity.Record
	for _, id := range ids {
		rec, checksum := j.Replica.GetSummed(id)
		if rec == nil {
			continue // it has expired
		}
		if size >= wire.BatchBytes || len(m.Patches) == wire.MaxRecords {
			m.Seals = r.st.SealsFor(f.to, j.Replica, sent)
			r.st.Send(f.to.ID, m)
			m, size, sent = &wire.Commits{Zone: j.Index}, 0, nil
		}
		if overhead := r.st.SealOverhead(j.Index); overhead > 0 {
			size += overhead
			sent = append(sent, rec)
		}
		if edits, ok := editsTo(rec, f.bases[id]); ok {
			m.Patches = append(m.Patches, wire.Patch{ID: id, Checksum: checksum, Edits: edits})
			size += len(id) + len(edits)
		} else {
			m.Records = append(m.Records, rec)
			size += rec.Size()
		}
	}
	m.Seals = r.st.SealsFor(f.to, j.Replica, sent)
	m.Results, m.Fetched = f.results, f.fetched
	if now := r.st.Now; j.Writing() && f.to.IsMember(j.Index) && now.Local >= f.checkpointAt+checkpointInterval {
		m.Checkpoint = new(j.Replica.Checkpoint(now.Room + checkpointHorizon))
		f.checkpointAt = now.Local
	}
	r.st.Send(f.to.ID, m)
}

func editsTo(rec, base *entity.Record) (edits string, ok bool) {
	if base == nil {
		return "", false
	}
	return wire.Diff(base, rec)
}

// sendWhole serves a peer of the first release.
func (r *Replicas) sendWhole(j *joined, f *feed, ids []string) {
	var records []*entity.Record
	for _, id := range ids {
		if rec := j.Replica.Get(id); rec != nil {
			records = append(records, rec)
		}
	}
	r.sendRecords(f.to, j.Replica, records)
	for i := range f.results {
		r.st.Send(f.to.ID, &f.results[i])
	}
}

// checkpointIfQuiet keeps a zone in which nothing changes from going unchecked,
// while a busy one beside it makes the digests useless.
func (r *Replicas) checkpointIfQuiet(j *joined) {
	if !j.Writing() {
		return
	}
	for _, p := range r.st.Peers.Values() {
		if !p.IsMember(j.Index) || !p.TakesPatches() || !r.st.SharesBusyZone(p) {
			continue
		}
		if f := r.feedTo(j, p); f.isEmpty() && r.st.Reached(f.checkpointAt+quietCheckpointInterval, "replica: checkpoint") {
			r.flush(j, f)
		}
	}
}

// answerFetch has the records go whole, in their place among the patches.
func (r *Replicas) answerFetch(to *state.Peer, m *wire.Fetch) {
	j := r.zones.Get(m.Zone)
	if j == nil {
		// The node has left the zone, and has told its senders so.
		r.st.Send(to.ID, &wire.Commits{Zone: m.Zone, Fetched: true})
		return
	}
	f := r.feedTo(j, to)
	for _, id := range m.IDs {
		if rec := j.Replica.Get(id); rec != nil && !j.Replica.IsInLedger(rec) {
			f.note(id, nil)
		}
	}
	f.fetched = true
	r.publish(j)
}
