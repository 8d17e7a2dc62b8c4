package entity

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Window is how far apart the numbers of a peer's unanswered inputs to one
// zone may be: as far as a receipt remembers.
//
// Deprecated: Only the library commits records. A game or a store has no use for this.
const Window = 64

// InputID identifies an input across retries and hosts.
type InputID struct {
	// Origin is the start of the sender's ID, or an output's ID.
	Origin uint64
	// Seq counts the sender's inputs from 1. It is 0 for an output.
	Seq uint32
}

// InputFrom returns the ID of a peer's input number seq.
//
// Deprecated: Only the library commits records. A game or a store has no use for this.
func InputFrom(p peer.ID, seq uint32) InputID { return InputID{binary.BigEndian.Uint64(p[:]), seq} }

// Receipt remembers what a record has applied from one origin. However fast a
// peer sends, it takes up one receipt.
type Receipt struct {
	// InputID is the origin's latest applied input.
	InputID
	// Earlier has bit i set if input Seq-1-i was applied too.
	Earlier uint64
	// At is the room time of the latest.
	At time.Duration
}

// Memory is what a record knows of an input.
//
// Deprecated: Only the library commits records. A game or a store has no use for this.
type Memory uint8

// What [Record.Recall] can answer.
//
// Deprecated: Only the library commits records. A game or a store has no use for this.
const (
	Unseen    Memory = iota // not applied, and may be
	Applied                 // applied already
	Overtaken               // not applied, and too late: a later one from its sender was
	Forgotten               // further back than the receipt reaches
)

func (r *Record) receipt(id InputID) int {
	return slices.IndexFunc(r.Receipts, func(c Receipt) bool { return c.Origin == id.Origin && (c.Seq == 0) == (id.Seq == 0) })
}

// Recall says whether the input is already part of r.
//
// Deprecated: Only the library commits records. A game or a store has no use for this.
func (r *Record) Recall(id InputID) Memory {
	i := r.receipt(id)
	if i < 0 || id.Seq > r.Receipts[i].Seq {
		return Unseen
	}
	switch back := r.Receipts[i].Seq - id.Seq; {
	case back > Window:
		return Forgotten
	case back == 0 || r.Receipts[i].Earlier>>(back-1)&1 == 1:
		return Applied
	}
	return Overtaken
}

// remember notes an input that was Unseen.
func (r *Record) remember(id InputID, now time.Duration) {
	i := r.receipt(id)
	if i < 0 {
		r.Receipts = append(r.Receipts, Receipt{InputID: id, At: now})
		return
	}
	old := r.Receipts[i]
	r.Receipts[i] = Receipt{id, (old.Earlier<<1 | 1) << (id.Seq - old.Seq - 1), now}
}
