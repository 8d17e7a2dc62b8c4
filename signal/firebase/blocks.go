package firebase

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// A room's document lists only its first places. For the rest, each instance reserves a
// block of places there, and hands them out without writing that document again. So the
// document stays small and cool, and the blocks never add up to more than the capacity.
//
// A block is stored as a directory.Place whose Conn is its size. It then goes with its
// instance's lease and keeps its room alive, also at an instance of the first release.
//
// An instance that shuts down retires its blocks, by giving them an Until. The instances
// to which its peers move then take their places over, and so don't count them twice.
const (
	// listedPlaces is how many places the document lists.
	listedPlaces = 64
	// A block grows by one part in growthShare of the free places, and by at most maxGrowth.
	// So a room that is nearly full has few places lying idle.
	growthShare = 64
	maxGrowth   = 64
	// drainLimit is a part of the 10 s that Cloud Run allows for shutting down.
	drainLimit = 3 * time.Second
)

// block is who holds the places of this instance's block in one room. It is guarded by
// the room's turn.
type block struct {
	instance string
	holders  map[peer.ID]directory.Place
	// earmarked places have been taken over, and wait for peers who are yet to move here.
	earmarked      int
	earmarkedUntil time.Duration
}

// inUse counts the places that a newcomer can't have.
func (bl *block) inUse() int { return len(bl.holders) + bl.earmarked }

func blockID(instance string) peer.ID {
	sum := sha256.Sum256([]byte("block\n" + instance))
	return peer.ID(sum[:len(peer.ID{})])
}

// census counts a room's places.
type census struct{ listed, blocks, reserved int }

func censusOf(r *directory.Room) (c census) {
	for id, place := range r.Places {
		if id == blockID(place.Instance) {
			c.blocks++
			c.reserved += int(place.Conn)
		} else {
			c.listed++
		}
	}
	return c
}

func (bl *block) sizeIn(r *directory.Room) int { return int(r.Places[blockID(bl.instance)].Conn) }

func (bl *block) resize(r *directory.Room, size int) {
	if size == 0 {
		delete(r.Places, blockID(bl.instance))
		return
	}
	r.Places[blockID(bl.instance)] = directory.Place{Conn: uint64(size), Instance: bl.instance}
}

// grow makes the block large enough for one more holder. It does so in a full room too,
// for a peer who is moving from another instance, and is counted twice for a while.
func (bl *block) grow(r *directory.Room) {
	c := censusOf(r)
	free := r.Limit() - c.listed - c.reserved
	bl.resize(r, bl.inUse()+min(max(free/growthShare, 1), maxGrowth))
}

// takeOver moves some places here from another instance's block, if that is retired, and
// returns how many. It leaves one, since the places' own documents count only while their block exists.
func (bl *block) takeOver(r *directory.Room, instance string) int {
	retired := r.Places[blockID(instance)]
	if retired.Until == 0 {
		return 0
	}
	taken := min(int(retired.Conn)-1, maxGrowth)
	retired.Conn -= uint64(taken)
	r.Places[blockID(instance)] = retired
	bl.resize(r, bl.sizeIn(r)+taken)
	return taken
}

// blockOf returns this instance's block in a room, without the holders whose grace is over.
func (b *Backend) blockOf(k directory.Key) *block {
	b.mu.Lock()
	bl, self := b.blocks[k], b.instance
	b.mu.Unlock()
	if bl == nil || bl.instance != self {
		return &block{instance: self, holders: map[peer.ID]directory.Place{}}
	}
	now := unixNow()
	maps.DeleteFunc(bl.holders, func(_ peer.ID, p directory.Place) bool { return p.HasLapsed(now) })
	if now >= bl.earmarkedUntil {
		bl.earmarked = 0
	}
	return bl
}

func (b *Backend) keepBlock(k directory.Key, bl *block) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.blocks[k] = bl
}

// forEachBlock gives a change its turn in each room. A room where it fails stays as it is.
func (b *Backend) forEachBlock(limit time.Duration, change func(context.Context, directory.Key) error) {
	b.mu.Lock()
	keys := slices.Collect(maps.Keys(b.blocks))
	b.mu.Unlock()
	ctx, cancel := context.WithTimeout(b.ctx, limit)
	defer cancel()
	for _, k := range keys {
		_ = b.update(ctx, k, func() error { return change(ctx, k) })
	}
}

// Drain is for the Handler.
func (b *Backend) Drain() {
	b.isDraining.Store(true)
	b.forEachBlock(drainLimit, b.retireBlock)
}

func (b *Backend) retireBlock(ctx context.Context, k directory.Key) error {
	bl := b.blockOf(k)
	r, read, err := b.readRoom(ctx, k)
	if err != nil || len(bl.holders) == 0 {
		return err
	}
	r.Places[blockID(bl.instance)] = directory.Place{Conn: uint64(len(bl.holders)), Instance: bl.instance, Until: unixNow() + b.lease}
	return b.writeRoom(ctx, k, r, read)
}

// keepBlocksTrim gives back the places that nobody holds, so that other instances can use them.
func (b *Backend) keepBlocksTrim() {
	for pause(b.ctx, b.lease/3) {
		b.forEachBlock(b.lease/3, b.trimBlock)
	}
}

func (b *Backend) trimBlock(ctx context.Context, k directory.Key) error {
	if b.isDraining.Load() {
		return nil
	}
	bl := b.blockOf(k)
	r, read, err := b.readRoom(ctx, k)
	if err != nil {
		return err
	}
	if bl.sizeIn(r) > bl.inUse() {
		bl.resize(r, bl.inUse())
		if err := b.writeRoom(ctx, k, r, read); err != nil {
			return err
		}
	}
	if bl.inUse() == 0 {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.blocks, k)
	}
	return nil
}
