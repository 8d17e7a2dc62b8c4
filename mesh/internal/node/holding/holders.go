package holding

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// This file says whether the peer who has a portable is still there. Each node works that out
// for itself, so a thing is free even while no host can write that down.

const (
	// The host pings a holder that it hasn't heard for probeAfter, and gives up on it after probeTime and two round trips.
	probeAfter, probeTime = 400 * time.Millisecond, 600 * time.Millisecond
	probeInterval         = 50 * time.Millisecond
	// absenceLimit is how long a holder may be outside the portable's zone. It follows one that travels within a round trip.
	absenceLimit = 2 * time.Second
)

// probe is a host's pinging of one peer.
type probe struct{ beganAt, pingedAt time.Duration }

// assign works out who moves a portable.
func (h *Holding) assign(it *item) {
	st, granted := h.st, it.State()
	z := st.Zones.Get(it.Zone)
	it.Granted = state.Authority{Peer: granted.Authority, Turn: granted.Turn}
	if granted.Authority.IsZero() || !it.Exists() || h.isLost(it, z, granted.Authority) {
		it.Granted.Peer = z.Host
	}
	h.assume(it)
	if !h.hasOwnAuthority(it) {
		return
	}
	// A host's own silence is watched by its heir.
	watcher := z.Host
	if z.Hosting {
		watcher = z.Heir
	}
	if p := st.Peers.Get(watcher); p != nil {
		p.NeedsHeartbeat = true
	}
}

func (h *Holding) isLost(it *item, z *state.Zone, id peer.ID) bool {
	st := h.st
	p := st.Peers.Get(id)
	if !st.HasLeft(id, it.Zone) || !st.HasLeft(id, it.Destination()) {
		it.absentSince = 0
	} else if it.absentSince == 0 {
		it.absentSince = st.Now.Local
	}
	switch {
	case p == nil:
		return it.absentSince != 0
	case p.Suspected || it.absentSince != 0 && st.Reached(it.absentSince+absenceLimit, "holding: a holder has left"):
		return true
	}
	p.HasAuthority = true
	return z.Hosting && h.isSilent(p)
}

// isSilent counts from the first ping, so that a pause of this node's own isn't held against the peer.
func (h *Holding) isSilent(p *state.Peer) bool {
	st := h.st
	if !st.Reached(p.HeardAt+probeAfter, "holding: a holder is quiet") {
		return false
	}
	pr := h.probes[p.ID]
	if pr == nil || pr.beganAt <= p.HeardAt {
		pr = &probe{beganAt: st.Now.Local}
		h.probes[p.ID] = pr
	}
	if st.Reached(pr.pingedAt+probeInterval, "holding: ping") {
		pr.pingedAt = st.Now.Local
		d := st.NewDatagram(p)
		d.Frames = wire.AppendPing(d.Frames)
		d.Payload.Control = uint64(len(d.Frames))
		st.Post(d)
		st.WakeBy(st.Now.Local+probeInterval, "holding: ping")
	}
	return st.Reached(pr.beganAt+probeTime+2*p.RoundTrip(), "holding: a holder is silent")
}
