package state

import (
	"slices"
	"time"
)

// staleLease is the age beyond which the members may have chosen another host.
const staleLease = time.Second

// HasQuorum reports whether enough fellows are present to make a majority with this node.
func (z *Zone) HasQuorum() bool { return len(z.Supporters) >= z.Quorum }

// Lease returns the room time at which a majority of the zone was last heard.
func (z *Zone) Lease(now Time) time.Duration {
	if z.Quorum == 0 {
		return now.Room
	}
	if !z.HasQuorum() {
		return 0
	}
	ages := make([]time.Duration, len(z.Supporters))
	for i, p := range z.Supporters {
		ages[i] = now.Local - max(p.ConfirmedAt, z.source(p.ID).AskedAt)
	}
	slices.Sort(ages)
	return now.Room - ages[z.Quorum-1]
}

// LeaseAge returns how long ago a majority of the zone was last heard.
func (z *Zone) LeaseAge(now Time) time.Duration { return now.Room - z.Lease(now) }

// HasStaleLease reports whether the node may have been cut off, and not know it yet.
func (z *Zone) HasStaleLease(now Time) bool { return z.LeaseAge(now) > staleLease }

// WritesFirm reports whether a host's commits get firm stamps.
//
// Such a stamp passes every commit from before the lease, including those that the host lacks.
// It can lack some only while a peer is unread. It then needs a majority that it has both
// read from and heard lately, or it might undo what the real majority holds.
func (z *Zone) WritesFirm(now Time) bool {
	if !z.Firm || z.HasFirmRival {
		return false
	}
	if !slices.ContainsFunc(z.Sources, z.isUnread) {
		return true
	}
	return z.hasReadMajority() && !z.HasStaleLease(now)
}

// isUnread reports whether a peer may hold commits that this node hasn't pulled.
// A supporter who has only just entered has nothing that a firm zone lacks.
func (z *Zone) isUnread(s Source) bool {
	isSupporter := func(p *Peer) bool { return p.ID == s.Peer }
	return s.OwesSync || !s.Answered && !slices.ContainsFunc(z.Supporters, isSupporter)
}

func (z *Zone) hasReadMajority() bool {
	read := 0
	for _, p := range z.Supporters {
		if !z.source(p.ID).OwesSync {
			read++
		}
	}
	return read >= z.Quorum
}
