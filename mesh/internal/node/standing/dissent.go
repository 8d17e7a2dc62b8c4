package standing

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// tellDissent tells each peer where it says that it hosts, and isn't followed.
func (s *Standing) tellDissent() {
	for _, z := range s.zones.Values() {
		s.reviewClaims(z)
	}
	for _, p := range s.st.Peers.Values() {
		var zones []zone.Index
		for _, z := range s.zones.Values() {
			if s.dissentsFrom(z, p) {
				zones = append(zones, z.Index)
			}
		}
		if !slices.Equal(zones, s.dissent[p.ID]) {
			s.dissent[p.ID] = zones
			s.st.Send(p.ID, &wire.Dissent{Zones: zones})
		}
	}
}

func (s *Standing) reviewClaims(z *standing) {
	isRival := func(p *state.Peer) bool { return p != nil && p.ID != z.Host && p.ClaimsToHost(z.Index) }
	maps.DeleteFunc(z.claimedAt, func(id peer.ID, _ time.Duration) bool { return !isRival(s.st.Peers.Get(id)) })
	z.HasFirmRival = false
	for _, p := range s.st.Peers.Values() {
		if isRival(p) {
			z.claimedAt[p.ID] = cmp.Or(z.claimedAt[p.ID], s.st.Now.Local)
			z.HasFirmRival = z.HasFirmRival || s.isFirmRival(z, p)
		}
	}
}

// isFirmRival reports whether a peer's claim puts a host's majority in doubt. A host that hears the
// members and isn't heard keeps its lease until they have all turned away, and by then the rival has written.
func (s *Standing) isFirmRival(z *standing, p *state.Peer) bool {
	isCredible := s.st.MayHost(z.Index, p.Role) && p.In(z.Index).Firm && !p.Suspected && !p.Outdated && !s.st.IsBarred(p)
	return z.Hosting && isCredible && !s.st.Reached(z.claimedAt[p.ID]+contestTimeout, "standing: rival")
}

// dissentsFrom waits for a sign of life from the host that the node follows. A
// rival is often just the first to have noticed that there is none, and dissent
// would cost it a majority that it does have.
func (s *Standing) dissentsFrom(z *standing, rival *state.Peer) bool {
	claimedAt, isRival := z.claimedAt[rival.ID]
	if !isRival || !z.Synced {
		return false
	}
	host := s.st.Peers.Get(z.Host)
	return host == nil || host.HeardAt > claimedAt
}

// heard reviews the dissent that may have been waiting for a host.
func (s *Standing) heard(p *state.Peer) {
	for _, z := range s.zones.Values() {
		if len(z.claimedAt) == 0 || z.Host != p.ID {
			continue
		}
		for rival := range z.claimedAt {
			if z.Synced && !slices.Contains(s.dissent[rival], z.Index) {
				s.st.ReviewNow()
			}
		}
	}
}
