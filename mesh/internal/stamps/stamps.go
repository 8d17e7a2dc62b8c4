// Package stamps decides the stamp of a commit. Of two records the greater stamp
// wins, so a host that may have missed something writes stamps that lose.
//
// An ordinary stamp's counter follows the clock, on a scale that depends on how
// well the zone is rooted in a save:
//
//	Rooted     the room time in ms   above 2^39
//	Kept       an eighth of it       below 2^39 until the year 2109
//	Unrooted   a sixteenth of it
//
// A held stamp stays one above the ordinary stamp that it began from, however
// many commits follow, so it loses to any ordinary commit on that base. It orders
// those commits in the writer's field:
//
//	4 bytes  zero, which no peer's ID has but one in 2^32
//	5 bytes  an inner counter, which follows the clock as an ordinary one does
//	3 bytes  a sequence, for provisional commits
//	4 bytes  the start of the writer's ID
//
// Either is a valid stamp to a peer of the first release, and to a store.
package stamps

import (
	"encoding/binary"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Root is how well a zone's records are known to include what was saved.
type Root uint8

// The roots, from worst to best.
const (
	Unrooted Root = iota // no store has answered
	Kept                 // some player's own store has, which may be an old copy
	Rooted               // the owner's has, or a dedicated peer's, or a shared one
)

// rootedFrom is above every counter that was written without the save, and below
// every ordinary one that was written with it.
const rootedFrom = 1 << 39

const maxSequence = 1<<24 - 1

// Writer is a host, as it stands at one commit.
type Writer struct {
	ID peer.ID
	// Firm says that it has a majority, and Lease is the room time at which that
	// was last heard. A host that has just been cut off doesn't know it yet, but
	// its lease stops, and so its successor's stamps pass its own.
	Firm  bool
	Lease time.Duration
	Root  Root
}

func (w Writer) clock() uint64 {
	ms := uint64(max(w.Lease.Milliseconds(), 0))
	return ms / [...]uint64{Unrooted: 16, Kept: 8, Rooted: 1}[w.Root]
}

// writesOrdinary reports whether w may pass the stamps of those who had base too.
func (w Writer) writesOrdinary(base entity.Stamp) bool {
	return w.Firm && (w.Root == Rooted || base.Counter < rootedFrom)
}

// Next returns the stamp of a commit on base.
func (w Writer) Next(base entity.Stamp) entity.Stamp {
	if w.writesOrdinary(base) {
		return entity.Stamp{Counter: max(base.Counter+1, w.clock()), Writer: w.ID}
	}
	h, isHeld := parse(base)
	if !isHeld {
		h = held{counter: base.Counter + 1}
	}
	if w.Root == Rooted {
		// What is written on the save, even provisionally, beats what was written without.
		h.counter = max(h.counter, rootedFrom)
		h.inner = max(h.inner, rootedFrom)
	}
	switch {
	case w.Firm:
		h.inner, h.sequence = max(h.inner+1, w.clock()), 0
	case h.sequence < maxSequence:
		h.sequence++
	default:
		h.inner, h.sequence = h.inner+1, 1
	}
	if h.inner >= 2*rootedFrom { // only a made-up record gets here
		h = held{counter: h.counter + 1, sequence: 1}
	}
	return h.stamp(w.ID)
}

// Birth returns the first stamp of a record that will expire. Its spawn may run
// again once it has been forgotten, and must not repeat the stamps of that life.
func (w Writer) Birth(now time.Duration) entity.Stamp {
	if w.Firm {
		return w.Next(entity.Stamp{})
	}
	w.Lease = now
	return w.Next(held{counter: 1, inner: w.clock()}.stamp(w.ID))
}

// NextExpiring is Next for a record with some time left to live. A peer that has forgotten it
// can be sent a rival that expires later, and must not repeat the stamps that it wrote on that.
// So towards the end, a provisional stamp's sequence counts the milliseconds too.
func (w Writer) NextExpiring(base entity.Stamp, left time.Duration) entity.Stamp {
	next := w.Next(base)
	h, isHeld := parse(next)
	if !isHeld || h.sequence == 0 {
		return next
	}
	h.sequence = max(h.sequence, uint64(max(maxSequence/2-max(left.Milliseconds(), 0), 0)))
	return h.stamp(w.ID)
}

// WouldRaise reports whether a record that has survived deserves a better stamp,
// now that w stands as it does.
func (w Writer) WouldRaise(s entity.Stamp) bool {
	if !w.Firm {
		return false
	}
	h, isHeld := parse(s)
	if w.writesOrdinary(s) {
		return isHeld || w.isOnLowerScale(s.Counter)
	}
	return isHeld && (h.sequence > 0 || w.isOnLowerScale(h.inner))
}

func (w Writer) isOnLowerScale(counter uint64) bool {
	switch w.Root {
	case Rooted:
		return counter < rootedFrom
	case Kept:
		return counter < w.clock()*2/3 // which tells the scales apart for 18 years
	default:
		return false
	}
}

// IsProvisional reports whether a stamp was written without a majority.
func IsProvisional(s entity.Stamp) bool {
	h, isHeld := parse(s)
	return isHeld && h.sequence > 0
}

// IsRooted reports whether a stamp is an ordinary one, written with the save.
func IsRooted(s entity.Stamp) bool {
	_, isHeld := parse(s)
	return !isHeld && s.Counter >= rootedFrom
}

// Continues reports whether next is held at the same counter as s, by the same writer.
func Continues(next, s entity.Stamp) bool {
	_, isHeld := parse(next)
	return isHeld && next.Counter == s.Counter && [4]byte(next.Writer[12:]) == [4]byte(s.Writer[12:])
}

type held struct{ counter, inner, sequence uint64 }

func parse(s entity.Stamp) (h held, isHeld bool) {
	if s.Counter == 0 || binary.BigEndian.Uint32(s.Writer[:]) != 0 {
		return held{}, false
	}
	order := binary.BigEndian.Uint64(s.Writer[4:])
	return held{counter: s.Counter, inner: order >> 24, sequence: order & maxSequence}, true
}

func (h held) stamp(writer peer.ID) entity.Stamp {
	s := entity.Stamp{Counter: h.counter}
	binary.BigEndian.PutUint64(s.Writer[4:], h.inner<<24|h.sequence)
	copy(s.Writer[12:], writer[:])
	return s
}
