package holding

import (
	"errors"
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/internal/portable"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// This file is the side of a peer who grabs, throws and touches.

const (
	// maxUnanswered limits the claims on one portable that are on their way.
	maxUnanswered = 16
	// dropInterval is the least time between a drop and its repeat.
	dropInterval = time.Second
)

// Why a claim isn't made.
var (
	ErrNotHolder     = errors.New("this peer doesn't hold the entity")
	ErrTooManyClaims = fmt.Errorf("%d grabs and drops of the entity have had no answer", maxUnanswered)
)

// intent is what this node's last claim on a portable would make of it. It stands until all have been answered.
type intent struct {
	unanswered   int
	holds, moves bool
	claimedAt    time.Duration
	// hasDropped is set from a drop until the next grab.
	hasDropped bool
}

func (h *Holding) find(id string) (*item, error) {
	it := h.items.Get(id)
	switch {
	case it == nil || !it.Exists():
		return nil, fmt.Errorf("there is no portable %.70q in this peer's zones", id)
	case it.unanswered >= maxUnanswered:
		return nil, ErrTooManyClaims
	}
	return it, nil
}

// Grab claims a portable. The claim has its number once the queue has been drained.
func (h *Holding) Grab(id string) (*state.Claim, error) {
	it, err := h.find(id)
	if err != nil {
		return nil, err
	}
	// One that another holds is left to the host to refuse, and isn't shown as taken meanwhile.
	isFree := it.Holder.IsZero() || it.Holder == h.st.Self.ID
	return h.claim(it, portable.Grab, isFree, isFree), nil
}

// Drop lets go of a portable. This node goes on moving it until it rests.
func (h *Holding) Drop(id string) error {
	it, err := h.find(id)
	if err != nil {
		return err
	}
	if it.Holder != h.st.Self.ID {
		return ErrNotHolder
	}
	h.claim(it, portable.Drop, false, true)
	return nil
}

// Touch claims the moving of a portable, unless that is held or is this node's to move already.
func (h *Holding) Touch(id string) error {
	it, err := h.find(id)
	if err == nil && it.Holder.IsZero() && it.Assumed.Peer != h.st.Self.ID {
		h.claim(it, portable.Touch, false, true)
	}
	return err
}

func (h *Holding) claim(it *item, name string, holds, moves bool) *state.Claim {
	seen := it.State()
	c := &state.Claim{Entity: it.Def, Zone: it.Destination(), Name: name, Arg: wire.EncodeClaim(portable.Claim{Grabs: seen.Grabs, Turn: seen.Turn, Place: h.placeOf(it)})}
	hasDropped := name == portable.Drop || it.hasDropped && name != portable.Grab
	it.intent = intent{unanswered: it.unanswered + 1, holds: holds, moves: moves, claimedAt: h.st.Now.Local, hasDropped: hasDropped}
	h.assume(it)
	h.st.Post(c)
	h.st.ReviewNow()
	return c
}

// assume applies this node's intent to what has been granted.
func (h *Holding) assume(it *item) {
	self, granted := h.st.Self.ID, it.State()
	it.Assumed, it.Holder = it.Granted, peer.ID{}
	if it.Granted.Peer == granted.Holder && it.Exists() {
		it.Holder = granted.Holder
	}
	isAnothers := !it.Holder.IsZero() && it.Holder != self
	switch {
	case it.unanswered == 0 || isAnothers:
		return
	case it.moves && granted.Authority != self:
		it.Assumed = state.Authority{Peer: self, Turn: granted.Turn + 1}
	case !it.moves && granted.Authority == self:
		it.Assumed = state.Authority{Peer: h.st.Host(it.Zone), Turn: granted.Turn + 1}
	}
	it.Holder = peer.ID{}
	if it.holds {
		it.Holder = self
	}
}

// hasOwnAuthority reports whether this node moves a portable by a claim, and not as host.
func (h *Holding) hasOwnAuthority(it *item) bool {
	if it.unanswered > 0 {
		return it.moves
	}
	return it.Exists() && it.State().Authority == h.st.Self.ID
}

// repeatLostDrop is for a drop that has expired, or been rolled back. The game gets no result for one, so it can't repeat it itself.
func (h *Holding) repeatLostDrop(it *item) {
	isLost := it.hasDropped && it.unanswered == 0 && it.Exists() && it.Holder == h.st.Self.ID
	if isLost && h.st.Reached(it.claimedAt+dropInterval, "holding: drop again") {
		h.claim(it, portable.Drop, false, true)
	}
}

// returnIfAtRest hands a portable back to its host.
func (h *Holding) returnIfAtRest(it *item) {
	if it.unanswered > 0 || !it.Holder.IsZero() || !h.hasOwnAuthority(it) {
		return
	}
	it.observe(h.placeOf(it), h.st)
	if h.st.Reached(max(it.stillSince, it.claimedAt)+restTime, "holding: at rest") {
		h.claim(it, portable.Rest, false, false)
	}
}

// LetGo leaves everything where it is, as the node quits.
func (h *Holding) LetGo() {
	for _, it := range h.items.Values() {
		switch z := h.st.Zones.Get(it.Zone); {
		case !it.Exists():
		case h.mayAmend(z, it):
			h.amend(z, it, h.hasOwnAuthority(it))
		case h.hasOwnAuthority(it) && !it.IsOnItsWay():
			h.claim(it, portable.Rest, false, false)
		}
	}
}
