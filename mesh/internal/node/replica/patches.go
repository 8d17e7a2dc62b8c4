package replica

import (
	"maps"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// maxHeldResults limits those that wait for one fetch. A sender has half as many inputs in flight.
const maxHeldResults = 2 * entity.Window

// gap is some patches that didn't fit, and the results that must wait for their records.
type gap struct {
	ids     map[string]bool
	results []wire.Result
}

// fetching is the gaps in one peer's commits. One fetch is on its way at a time.
type fetching struct{ asked, next gap }

func (f *fetching) miss(id string) {
	if f.asked.ids[id] || len(f.next.ids) == wire.MaxRecords {
		return // a checkpoint will find what is left over
	}
	if f.next.ids == nil {
		f.next.ids = map[string]bool{}
	}
	f.next.ids[id] = true
}

func (f *fetching) hold(results []wire.Result) {
	last := &f.asked
	if len(f.next.ids) > 0 {
		last = &f.next
	}
	if len(last.results) < maxHeldResults {
		last.results = append(last.results, results...)
	}
}

// receiveCommits merges what a message has changed, and then passes its results on.
func (r *Replicas) receiveCommits(from *state.Peer, m *wire.Commits) {
	r.keepFor(from.ID, m.Zone)
	j := r.open(m.Zone)
	if j == nil {
		r.st.Drop(stats.NotShared)
		return
	}
	patched, missed := r.applyPatches(j, m.Patches)
	r.mergeAll(j, from.Info, append(m.Records, patched...), m.Seals)

	f := j.fetching[from.ID]
	if f == nil && len(missed) == 0 {
		r.postResults(from, m.Results)
		r.check(j, from, m.Checkpoint)
		return
	}
	if f == nil {
		f = &fetching{}
		j.fetching[from.ID] = f
	}
	if m.Fetched {
		r.postResults(from, f.asked.results)
		f.asked = gap{}
	}
	for _, id := range missed {
		f.miss(id)
	}
	f.hold(m.Results)
	if len(f.asked.ids) == 0 {
		r.fetchNext(j, from, f)
	}
}

// applyPatches returns the records that patches make, and the IDs of those that didn't fit.
func (r *Replicas) applyPatches(j *joined, patches []wire.Patch) (patched []*entity.Record, missed []string) {
	// A record that a download has yet to bring will come as it is by then.
	awaitsDownload := !j.Synced && !r.st.HasInputs && !r.isKept(j)
	for _, p := range patches {
		held, checksum := j.Replica.GetSummed(p.ID)
		if held == nil {
			if !awaitsDownload {
				missed = append(missed, p.ID)
			}
			continue
		}
		if checksum == p.Checksum {
			continue
		}
		if next, err := p.Apply(held); err == nil && j.Replica.ChecksumOf(next) == p.Checksum {
			patched = append(patched, next)
		} else {
			missed = append(missed, p.ID)
		}
	}
	return patched, missed
}

func (r *Replicas) fetchNext(j *joined, from *state.Peer, f *fetching) {
	if len(f.next.ids) == 0 {
		r.postResults(from, f.asked.results)
		delete(j.fetching, from.ID)
		return
	}
	f.asked, f.next = f.next, gap{}
	r.st.Send(from.ID, &wire.Fetch{Zone: j.Index, IDs: slices.Sorted(maps.Keys(f.asked.ids))})
}

func (r *Replicas) postResults(from *state.Peer, results []wire.Result) {
	for i := range results {
		r.st.Post(state.Received{From: from.Info, Message: &results[i]})
	}
}

// check compares a zone with its host's checkpoint, which may be nil.
func (r *Replicas) check(j *joined, from *state.Peer, c *wire.Checkpoint) {
	switch {
	case c == nil || !j.Synced || j.Host != from.ID:
	case j.Replica.Checkpoint(c.Horizon) == *c:
		j.InStepWith = from.ID
	default:
		j.InStepWith = peer.ID{}
		r.st.Post(state.CheckpointDiffered{Host: from, Zone: j.Zone})
	}
}
