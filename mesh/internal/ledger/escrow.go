package ledger

import (
	"cmp"
	"slices"
	"time"
)

// A transfer takes four entries, each made once the last is confirmed:
//
//	source  takes the item out, and notes an Escrow
//	target  runs its handler, and notes an Arrival: taken or refused
//	source  settles the escrow, and has the item back if it was refused
//	target  notes that the arrival is released, after which both ends forget it

// Limits of one ledger. Together they keep a head within one saved record.
const (
	MaxEscrows     = 128
	MaxEscrowBytes = 18 << 10
	MaxArrivals    = 256
	MaxReplies     = 128
	MaxReplyBytes  = 4 << 10
)

// Escrow is a parcel that has left its source. It never expires.
type Escrow struct {
	ID             uint64
	Source, Target string
	// Zone is where the target was, by name. If an edit of the map moves it, that zone still gives the verdict.
	Zone string
	// Room is the room and level that the parcel was sent to, from an entity that goes from one to another.
	Room   string
	Parcel string
	// MadeAt is the ledger's Clock when the parcel left. SettledAt is that when the verdict was taken in, or zero while the escrow is open.
	MadeAt, SettledAt uint64
}

// IsOpen reports whether the escrow still holds its parcel.
func (e Escrow) IsOpen() bool { return e.SettledAt == 0 }

// IsJourney reports whether the escrow is open, and its parcel is its source: a portable, whose stub the ledger has.
func (e Escrow) IsJourney() bool { return e.IsOpen() && e.Parcel == "" }

// Settled returns the escrow once it no longer holds its parcel.
func (e Escrow) Settled(at uint64) Escrow {
	e.Parcel, e.SettledAt = "", at
	return e
}

// Size is a little more than it takes in a save.
func (e Escrow) Size() int {
	return 96 + len(e.Source) + len(e.Target) + len(e.Zone) + len(e.Room) + len(e.Parcel)
}

// Arrival is a target's verdict on a parcel, which it keeps until the source has taken that in.
type Arrival struct {
	ID      uint64
	Refused bool
	// Clock is the escrow's MadeAt, and then its SettledAt once the source has said that. It did so at the room time ReleasedAt.
	Clock      uint64
	ReleasedAt time.Duration
}

// IsReleased reports whether the source has taken the verdict in.
func (a Arrival) IsReleased() bool { return a.ReleasedAt != 0 }

// Escrow returns the one with an ID, or nil.
func (h *Head) Escrow(id uint64) *Escrow {
	if i := slices.IndexFunc(h.Escrows, func(e Escrow) bool { return e.ID == id }); i >= 0 {
		return &h.Escrows[i]
	}
	return nil
}

// Arrival returns the one with an ID, or nil.
func (h *Head) Arrival(id uint64) *Arrival {
	if i := slices.IndexFunc(h.Arrivals, func(a Arrival) bool { return a.ID == id }); i >= 0 {
		return &h.Arrivals[i]
	}
	return nil
}

// HasTooManyEscrows reports whether they are past their limits.
func (h *Head) HasTooManyEscrows() bool {
	bytes := 0
	for _, e := range h.Escrows {
		bytes += e.Size()
	}
	return len(h.Escrows) > MaxEscrows || bytes > MaxEscrowBytes
}

// ReplyBytes is a little more than the replies take in a save.
func (h *Head) ReplyBytes() (bytes int) {
	for _, reply := range h.Replies {
		bytes += MaxReplyBytes/MaxReplies + len(reply.Data)
	}
	return bytes
}

// arrivalLinger is how long a released arrival is kept all the same. Forgetting it raises the
// fence, and a fence that lags behind the sources' clocks turns few honest offers away.
const arrivalLinger = 5 * time.Second

// forgetArrivals drops those that have been released for long enough, or all that are released if room is short.
func (h *Head) forgetArrivals(now time.Duration) {
	isCrowded := len(h.Arrivals) >= MaxArrivals
	h.Arrivals = slices.DeleteFunc(h.Arrivals, func(a Arrival) bool {
		mayForget := a.IsReleased() && (isCrowded || now >= a.ReleasedAt+arrivalLinger)
		if mayForget {
			h.Fence = max(h.Fence, a.Clock)
		}
		return mayForget
	})
	if len(h.Arrivals) >= MaxArrivals {
		h.forgetAbandonedArrival(now)
	}
}

// abandonedAfter is the age at which an unreleased arrival gives way to a new one.
const abandonedAfter = time.Hour

// forgetAbandonedArrival drops the oldest, whose source has most likely gone for good: a player
// with a store of their own, or a room. Should that be back, the horizon keeps its parcel in escrow.
func (h *Head) forgetAbandonedArrival(now time.Duration) {
	oldest := slices.MinFunc(h.Arrivals, func(a, b Arrival) int { return cmp.Compare(a.Clock, b.Clock) })
	if oldest.Clock <= uint64(max((now-abandonedAfter).Milliseconds(), 0)) {
		h.Horizon = max(h.Horizon, oldest.Clock)
		h.Arrivals = slices.DeleteFunc(h.Arrivals, func(a Arrival) bool { return a == oldest })
	}
}
