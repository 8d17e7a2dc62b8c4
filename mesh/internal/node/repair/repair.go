// Package repair brings replicas to agree by pulling. It syncs a zone with all
// who hold it on entering and on taking over, runs anti-entropy with a peer whose
// digest differs, and serves the pulls of others.
//
// It only asks for records and sends them. Package replica merges what comes.
package repair

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/internal/quota"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	// Digests differ for a moment whenever a commit is on its way. A repair
	// starts only if they go on differing for a heartbeat: a tenth less, or jitter
	// would put half of an idle link's repairs off by another.
	mismatchFor = 900 * time.Millisecond
	// repairInterval is the least time between two repairs with one peer.
	repairInterval = 2 * time.Second
)

// Repair is one node's pulls, made and served.
type Repair struct {
	st       *state.State
	zones    ordered.Map[zone.Index, *zoneSync]
	contacts []contact      // scratch
	sources  []state.Source // scratch
	lastPull uint32         // numbers them

	responses []*response
	bulk      quota.Meter

	nextRepairAt map[peer.ID]time.Duration
	repairs      uint64
}

// New returns that of a node that is in no zone.
func New(st *state.State) *Repair {
	return &Repair{
		st:           st,
		zones:        ordered.New[zone.Index, *zoneSync](cmp.Compare),
		nextRepairAt: map[peer.ID]time.Duration{},
	}
}

// Repairs returns how many repairs the node has started.
func (r *Repair) Repairs() uint64 { return r.repairs }

// Bounds returns the counts that this part must keep within limits.
func (r *Repair) Bounds() []state.Bound {
	return []state.Bound{{What: "unanswered pulls", Count: len(r.responses), Limit: r.st.Peers.Len() * signaling.MaxZones}}
}

// Handle takes an event.
func (r *Repair) Handle(e state.Event) {
	switch e := e.(type) {
	case state.Received:
		r.receive(e.From.ID, e.Message)
	case state.DigestDiffered:
		r.repairIfDue(e.Peer)
	case state.CheckpointDiffered:
		r.repair(e.Host, []*state.Zone{e.Zone})
	case state.ZoneEntered:
		z := &zoneSync{Zone: e.Zone, sources: map[peer.ID]*source{}}
		r.zones.Set(z.Index, z)
		r.startSync(z)
	case state.ZoneLeft:
		r.zones.Delete(e.Zone.Index)
	case state.TakingOver:
		// The node's presence is ahead of these pulls on every link. So whoever
		// answers has already seen that it is outranked, and stopped writing.
		r.startSync(r.zones.Get(e.Zone.Index))
	case state.Reload:
		r.reload(r.zones.Get(e.Zone.Index))
	case state.SteppedDown:
		if e.Zone.Synced {
			e.Zone.Syncing = false // it was only for the takeover
		}
	case state.LinkClosed:
		r.linkClosed(e.Peer.ID)
	case state.Woke:
		r.woke()
	}
}

func (r *Repair) receive(from peer.ID, m wire.Message) {
	switch m := m.(type) {
	case *wire.Pull:
		r.accept(from, m)
	case *wire.Pulled:
		r.pulled(from, m)
	case *wire.Records:
		if z := r.zones.Get(m.Zone); z != nil {
			r.noteRecords(z, from)
		}
	case *wire.Copy:
		if z := r.zones.Get(m.Zone); z != nil {
			r.noteRecords(z, from)
		}
	}
}

func (r *Repair) linkClosed(id peer.ID) {
	delete(r.nextRepairAt, id)
	r.responses = slices.DeleteFunc(r.responses, func(resp *response) bool { return resp.to == id })
	for _, z := range r.zones.Values() {
		z.endLonePull(id)
		if s := z.sources[id]; s != nil {
			s.isMember, s.isKeeper = false, false
			// A fellow that is still missing has to be dialed again, whatever it has answered.
			s.isStale = s.isStale || s.supports || slices.Contains(z.Missing, id)
			if s.isStale {
				r.needFreshAnswer(s)
			}
			s.supports = false
			s.asked = 0
		}
	}
}

// woke distrusts every replica, which may have missed anything.
func (r *Repair) woke() {
	clear(r.nextRepairAt)
	for _, z := range r.zones.Values() {
		z.Synced = false
		clear(z.sources)
		z.Sources = nil
		z.KeeperRoot = stamps.Unrooted
		r.startSync(z)
	}
}

// Review sends the pulls that are due, and serves those of others.
func (r *Repair) Review() {
	for _, z := range r.zones.Values() {
		r.reviewSync(z)
	}
	r.serve()
}

// repairIfDue repairs those of the zones in common with a peer that may be why
// their digests differ, once no better reason is left.
func (r *Repair) repairIfDue(p *state.Peer) {
	if r.st.Now.Local < p.DigestDiffersAt+mismatchFor {
		return
	}
	awaitsCommits := r.st.SharesBusyZone(p)
	var suspects []*state.Zone
	for _, z := range r.st.Zones.Values() {
		isLeftToCheckpoints := awaitsCommits && r.hasCheckpoints(z)
		if p.IsMember(z.Index) && z.Synced && !isDownloading(p, z) && !isLeftToCheckpoints {
			suspects = append(suspects, z)
		}
	}
	isExplained := awaitsCommits || slices.ContainsFunc(r.st.Zones.Values(), func(z *state.Zone) bool {
		return p.IsMember(z.Index) && (!z.Synced || isDownloading(p, z))
	})
	if len(suspects) > 0 || !isExplained {
		r.repair(p, suspects)
	}
}

func (r *Repair) hasCheckpoints(z *state.Zone) bool {
	host := r.st.Peers.Get(z.Host)
	return z.Hosting || host != nil && host.TakesPatches()
}

// repair pulls some zones from a peer, both ways, unless it has just done so.
func (r *Repair) repair(p *state.Peer, zones []*state.Zone) {
	now := r.st.Now.Local
	if now < r.nextRepairAt[p.ID] || isBusy(p) {
		return
	}
	r.nextRepairAt[p.ID] = now + repairInterval
	r.repairs++
	for _, z := range zones {
		r.pull(p, z, wire.Pull{Mutual: true})
	}
	r.st.Post(state.RepairStarted{Peer: p})
}

// pull fills in a Pull that has its flags, sends it, and returns its number.
func (r *Repair) pull(from *state.Peer, z *state.Zone, m wire.Pull) uint32 {
	r.lastPull++
	m.Zone, m.Round, m.Digests = z.Index, r.lastPull, z.Replica.Digests(from)
	m.Ledger = z.Replica.LedgerVersion()
	r.st.Send(from.ID, &m)
	return r.lastPull
}
