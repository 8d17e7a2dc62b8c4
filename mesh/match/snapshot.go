package match

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"github.com/zonemesh/zonemesh/mesh"
)

// A snapshot's first items are the mechanism's own, so they are delta-coded like
// the rest: a receipt, and the viewer's settled avatar if it steers one. The game's
// IDs are raised to make room.
const (
	receiptID, avatarID, firstID = 0, 1, 2

	maxID    = firstID + math.MaxUint32
	maxItems = firstID + maxThings
)

// receipt tells a viewer how its commands fare.
type receipt struct {
	// The avatar is as it was after tick settled, with all orders up to number obeyed.
	obeyed, settled tick
	// The newest packet was sent in tick echo. To be on time, it had to be for due or later.
	echo, due tick
}

func (r receipt) encode(at tick) string {
	w := words{int32(at - r.obeyed), int32(at - r.settled), int32(at - r.echo), int32(r.due - r.echo)}
	return w.data(16)
}

type snapshot struct {
	at    tick
	items []item // sorted by ID
}

func (s *snapshot) receipt() receipt {
	data, _ := s.find(receiptID)
	w := wordsOf(data)
	echo := s.at - tick(w[2])
	return receipt{obeyed: s.at - tick(w[0]), settled: s.at - tick(w[1]), echo: echo, due: echo + tick(w[3])}
}

func (s *snapshot) find(id uint64) (data string, isFound bool) {
	i, isFound := slices.BinarySearchFunc(s.items, id, func(it item, id uint64) int { return cmp.Compare(it.id, id) })
	if !isFound {
		return "", false
	}
	return s.items[i].data, true
}

// stateIn returns an item's, if the snapshot has it and it decodes.
func stateIn[S State](s *snapshot, id uint64) (state S, isFound bool) {
	data, isFound := s.find(id)
	if !isFound {
		return state, false
	}
	return decode[S](data)
}

// things returns the game's items.
func (s *snapshot) things() []item {
	items := s.items
	for len(items) > 0 && items[0].id < firstID {
		items = items[1:]
	}
	return items
}

// ring holds the newest snapshots, oldest first.
type ring []snapshot

func (r *ring) add(s snapshot, size int) {
	if len(*r) == size {
		*r = slices.Delete(*r, 0, 1)
	}
	*r = append(*r, s)
}

func (r ring) find(at tick) *snapshot {
	if i := slices.IndexFunc(r, func(s snapshot) bool { return s.at == at }); i >= 0 {
		return &r[i]
	}
	return nil
}

// A snapshot is sent in as many parts as it takes.
//
//	u16 tick, u8 ticks since the base or 0 for none, u8 part, u8 parts, a piece of the delta
const (
	partHeader = 5
	partSize   = mesh.MaxUnreliableMessage - partHeader
)

func split(at tick, sinceBase byte, delta []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		parts := max((len(delta)+partSize-1)/partSize, 1)
		for i := range parts {
			piece := delta[i*partSize : min((i+1)*partSize, len(delta))]
			part := binary.BigEndian.AppendUint16(make([]byte, 0, partHeader+len(piece)), uint16(at))
			part = append(part, sinceBase, byte(i), byte(parts))
			if !yield(append(part, piece...)) {
				return
			}
		}
	}
}

// inbox makes snapshots of parts.
type inbox struct {
	timing
	ring
	// partial holds a few, since the parts of one may overtake those of another.
	partial [4]struct {
		at     tick
		pieces [][]byte
	}
	// coded is the size of the newest one's delta.
	coded int
}

func (in *inbox) newest() *snapshot {
	if len(in.ring) == 0 {
		return nil
	}
	return &in.ring[len(in.ring)-1]
}

// take reports whether a part has completed a snapshot that is newer than any other.
func (in *inbox) take(part []byte, now tick) bool {
	if len(part) < partHeader || part[3] >= part[4] {
		return false
	}
	at := now.nearest(binary.BigEndian.Uint16(part))
	sinceBase, index, parts := tick(part[2]), part[3], int(part[4])
	if newest := in.newest(); newest != nil && at <= newest.at {
		return false
	}
	p := &in.partial[uint64(at/in.snapshotEvery)%uint64(len(in.partial))]
	if p.at != at || len(p.pieces) != parts {
		p.at, p.pieces = at, make([][]byte, parts)
	}
	p.pieces[index] = part[partHeader:]
	if slices.ContainsFunc(p.pieces, func(piece []byte) bool { return piece == nil }) {
		return false
	}
	base := &snapshot{}
	if sinceBase > 0 {
		base = in.find(at - sinceBase)
	}
	if base == nil {
		return false
	}
	delta := slices.Concat(p.pieces...)
	items, isSound := readDelta(delta, base.items)
	if isSound {
		in.add(snapshot{at, items}, in.ringSize())
		in.coded = len(delta)
	}
	return isSound
}
