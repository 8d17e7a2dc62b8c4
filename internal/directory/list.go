package directory

import (
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Entry is one connection's standing in a zone. Of a peer's entries, that of
// its latest connection counts.
type Entry struct {
	signaling.Change
	Conn uint64
}

// Snapshot is all of a zone's entries on other instances.
type Snapshot struct {
	Entries []Entry
	// At orders snapshots, which may come out of order.
	At time.Time
}

// list is who is in one zone.
type list struct {
	zone          uint16
	local, remote map[peer.ID]Entry
	remoteAt      time.Time
	observers     []peer.ID // on this instance

	// What members have been told: each peer's standing, the members in order of
	// arrival, and the holders newest first.
	shown   map[peer.ID]signaling.Change
	members []peer.ID
	holders []signaling.Cache
}

// refresh brings what is shown of a peer up to date, and tells if that changed.
func (l *list) refresh(p peer.ID, tell func(signaling.Change)) {
	latest := l.local[p]
	if l.remote[p].Conn > latest.Conn {
		latest = l.remote[p]
	}
	if latest.Change == l.shown[p] {
		return
	}
	l.shown[p] = latest.Change
	if latest.Conn == 0 {
		delete(l.shown, p)
		latest.Change = signaling.Change{Zone: l.zone, Peer: p, Standing: signaling.Absent}
	}
	l.members, l.holders = latest.Apply(l.members, l.holders)
	tell(latest.Change)
}

func (l *list) sync(s *Snapshot, tell func(signaling.Change)) {
	if s.At.Before(l.remoteAt) {
		return
	}
	affected := slices.Collect(maps.Keys(l.remote))
	l.remote, l.remoteAt = map[peer.ID]Entry{}, s.At
	for _, e := range s.Entries {
		if e.Conn > l.remote[e.Peer].Conn {
			l.remote[e.Peer], affected = e, append(affected, e.Peer)
		}
	}
	slices.SortFunc(affected, peer.ID.Compare)
	for _, p := range slices.Compact(affected) {
		l.refresh(p, tell)
	}
}

// describe fills in a listing for one reader.
func (l *list) describe(listing *signaling.Listing, reader peer.ID) {
	listing.Members = slices.DeleteFunc(slices.Clone(l.members), func(p peer.ID) bool { return p == reader })
	holders := slices.DeleteFunc(slices.Clone(l.holders), func(h signaling.Cache) bool { return h.Peer == reader })
	listing.Holders = holders[:min(len(holders), signaling.MaxHolders)]
}
