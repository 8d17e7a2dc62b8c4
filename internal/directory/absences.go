package directory

import (
	"maps"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// absences remembers whose entries went with a cut connection, for as long as
// they may be on their way back. A listing without them isn't complete.
type absences struct {
	byZone  map[zoneKey]absence
	sweepAt int // the size at which the old ones are next cleared out
}

type zoneKey struct {
	Key
	level uint32
	zone  uint16
}

type absence struct {
	peer  peer.ID // nobody, if there are several
	until time.Duration
}

func (as *absences) add(z zoneKey, p peer.ID, now time.Duration) {
	if len(as.byZone) >= as.sweepAt {
		maps.DeleteFunc(as.byZone, func(_ zoneKey, a absence) bool { return now >= a.until })
		as.sweepAt = 2*len(as.byZone) + 64
	}
	if as.hide(z, p, now) {
		p = peer.ID{}
	}
	as.byZone[z] = absence{peer: p, until: now + signaling.ReturnTime}
}

// hide reports whether anyone but the reader may be missing from a zone's listing.
func (as *absences) hide(z zoneKey, reader peer.ID, now time.Duration) bool {
	a := as.byZone[z]
	return now < a.until && a.peer != reader
}

// returned notes that a peer has registered in a zone again.
func (as *absences) returned(z zoneKey, p peer.ID) {
	if as.byZone[z].peer == p {
		delete(as.byZone, z)
	}
}
