package meshtest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/zonemesh/zonemesh/entity"
)

// Store is an [entity.Store] in memory, which fails on demand. The zero value
// is empty and working. Peers may share one, as they do Firestore, and it can
// outlive a simulation. Give the next a later Options.Start, or its peers get
// the same IDs, and their inputs are taken for those that were applied already.
//
// The simulator takes any other store too. It makes each call last a round trip.
type Store struct {
	mu      sync.Mutex
	fault   StoreFault
	shared  bool
	records map[storeKey]entity.Filed
	owners  map[storeKey]string
}

type storeKey struct{ game, room, id string }

// StoreFault is how a Store fails.
type StoreFault uint8

// The faults.
const (
	StoreWorks    StoreFault = iota
	StoreDown                // every call fails
	StoreForgets             // a save is stored, and fails all the same: its reply was lost
	StoreReadOnly            // a save fails with [entity.ErrReadOnly]
)

var errStore = errors.New("the simulated store didn't answer")

// SetFault makes the store fail in some way from now on, or work again.
func (s *Store) SetFault(f StoreFault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = f
}

// SetShared says whether the store stands for one that all of a room's players
// have, such as Firestore, and not for a player's own file. Call it before Join.
func (s *Store) SetShared(shared bool) { s.shared = shared }

// Shared implements [entity.SharedStore].
func (s *Store) Shared() bool { return s.shared }

// Claim implements [entity.OwnedStore].
func (s *Store) Claim(ctx context.Context, room entity.Room) (owner string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fault == StoreDown {
		return "", errStore
	}
	if s.owners == nil {
		s.owners = map[storeKey]string{}
	}
	k := storeKey{game: room.Game, room: room.Name}
	s.owners[k] = cmp.Or(s.owners[k], room.Owner)
	return s.owners[k], ctx.Err()
}

// Load implements [entity.Store].
func (s *Store) Load(ctx context.Context, room entity.Room, q entity.Query) (found []*entity.Record, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fault == StoreDown {
		return nil, errStore
	}
	for _, k := range slices.SortedFunc(maps.Keys(s.records), func(a, b storeKey) int { return cmp.Compare(a.id, b.id) }) {
		f := s.records[k]
		isOfRoom := k.game == room.Game && k.room == room.Name
		isSpawnedInZone := f.Zone != "" && f.Zone == q.Zone
		if isOfRoom && (isSpawnedInZone || slices.Contains(q.Placed, k.id)) {
			found = append(found, f.Record)
		}
	}
	return found, ctx.Err()
}

// Save implements [entity.Store].
func (s *Store) Save(ctx context.Context, room entity.Room, batch []entity.Filed) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkWritable(); err != nil {
		return err
	}
	return s.merge(ctx, room, batch)
}

// Replace implements [entity.ConfirmingStore].
func (s *Store) Replace(ctx context.Context, room entity.Room, was entity.Stamp, batch []entity.Filed) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkWritable(); err != nil {
		return err
	}
	var stored entity.Stamp
	if old, has := s.records[storeKey{room.Game, room.Name, batch[0].ID}]; has {
		stored = old.Stamp
	}
	if stored != was {
		return entity.ErrConflict
	}
	return s.merge(ctx, room, batch)
}

func (s *Store) checkWritable() error {
	switch s.fault {
	case StoreDown:
		return errStore
	case StoreReadOnly:
		return entity.ErrReadOnly
	default:
		return nil
	}
}

func (s *Store) merge(ctx context.Context, room entity.Room, batch []entity.Filed) error {
	if s.records == nil {
		s.records = map[storeKey]entity.Filed{}
	}
	for _, f := range batch {
		k := storeKey{room.Game, room.Name, f.ID}
		if old, has := s.records[k]; !has || f.Stamp.Compare(old.Stamp) > 0 {
			s.records[k] = f
		}
	}
	if s.fault == StoreForgets {
		return errStore
	}
	return ctx.Err()
}
