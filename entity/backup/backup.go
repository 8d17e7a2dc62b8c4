// Package backup copies a room's save out of a store and into one, by way of a JSON
// file that a person can read and edit. Nobody may be playing the room meanwhile.
package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Errors.
var (
	// ErrNoSave means that the store has nothing of the room.
	ErrNoSave = errors.New("there is no such save")
	// ErrOtherSave means that the store has a save of the room, which isn't the one to be imported.
	ErrOtherSave = errors.New("the store has another save of the room")
)

// Save is all that is stored of a room.
type Save struct {
	Game, Room string
	Records    []entity.Filed
}

// Export reads a room's save, in the order of its entities' IDs.
func Export(ctx context.Context, store entity.ListingStore, room entity.Room) (*Save, error) {
	stored, err := list(ctx, store, room)
	if err != nil {
		return nil, err
	}
	if len(stored) == 0 {
		return nil, fmt.Errorf("%w: of the room %q in the game %q", ErrNoSave, room.Name, room.Game)
	}
	return &Save{Game: room.Game, Room: signaling.NormalRoom(room.Name), Records: inOrder(stored)}, nil
}

// list returns the newest record of each entity, under any name that a session loads the room from.
func list(ctx context.Context, store entity.ListingStore, room entity.Room) (map[string]entity.Filed, error) {
	if err := peer.CheckText(room.Game, peer.MaxName); err != nil {
		return nil, fmt.Errorf("the game's name %w", err)
	}
	if err := peer.CheckName(signaling.NormalRoom(room.Name)); err != nil {
		return nil, fmt.Errorf("the room's name %w", err)
	}
	stored := map[string]entity.Filed{}
	for _, room.Name = range signaling.Spellings(room.Name) {
		found, err := store.List(ctx, room)
		if err != nil {
			return nil, err
		}
		for _, f := range found {
			if old, isKnown := stored[f.ID]; !isKnown || f.Stamp.Compare(old.Stamp) > 0 {
				stored[f.ID] = f
			}
		}
	}
	return stored, nil
}

func inOrder(records map[string]entity.Filed) []entity.Filed {
	return slices.SortedFunc(maps.Values(records), func(a, b entity.Filed) int { return cmp.Compare(a.ID, b.ID) })
}

// Import gives a save to a store that has none of the room. If it is interrupted, call it again.
func (s *Save) Import(ctx context.Context, store entity.ListingStore, room entity.Room) error {
	stored, err := list(ctx, store, room)
	if err != nil {
		return err
	}
	wanted := s.byID()
	for _, f := range inOrder(stored) {
		if !isSameState(f, wanted[f.ID]) {
			return fmt.Errorf("%w: they differ in the entity %q", ErrOtherSave, f.ID)
		}
	}
	return write(ctx, store, room, s.Records)
}

// Replace makes the room as the save has it, whatever the store holds. Entities that the save
// lacks return to their defaults, or are despawned. If it is interrupted, call it again.
//
// Each record is stamped as written now, so it also beats the copies in players' own stores.
// The exception is a portable that isn't Confirmed, and that such a store has further along its travels.
func (s *Save) Replace(ctx context.Context, store entity.ListingStore, room entity.Room, now time.Time) error {
	stored, err := list(ctx, store, room)
	if err != nil {
		return err
	}
	wanted := s.byID()
	for id, f := range stored {
		if _, isWanted := wanted[id]; !isWanted {
			wanted[id] = erased(f)
		}
	}
	records := inOrder(wanted)
	for i, f := range records {
		counter := max(uint64(max(now.UnixMilli(), 0)), f.Stamp.Counter)
		if old, isStored := stored[f.ID]; isStored {
			if old.Zone != f.Zone {
				return fmt.Errorf("the entity %q can't move from the zone %q to %q", f.ID, old.Zone, f.Zone)
			}
			counter = max(counter, old.Stamp.Counter+1)
		}
		records[i].Record = new(*f.Record)
		records[i].Stamp = entity.Stamp{Counter: counter, Writer: importer}
	}
	return write(ctx, store, room, records)
}

// importer stands in a stamp for the peer that wrote it.
var importer = peer.ID([]byte("zonemesh import."))

func (s *Save) byID() map[string]entity.Filed {
	records := make(map[string]entity.Filed, len(s.Records))
	for _, f := range s.Records {
		records[f.ID] = f
	}
	return records
}

// isSameState reports whether two records differ in their stamps at most. The second may be missing.
func isSameState(a, b entity.Filed) bool {
	if b.Record == nil {
		return false
	}
	restamped := *b.Record
	restamped.Stamp = a.Stamp
	return a.Zone == b.Zone && reflect.DeepEqual(*a.Record, restamped)
}

// erased returns the nearest thing to no record, since a store deletes none.
func erased(f entity.Filed) entity.Filed {
	isGone := f.Birth != nil && !entity.IsOfPlayer(f.ID) // a player's own returns to its defaults
	return entity.Filed{Record: &entity.Record{ID: f.ID, Birth: f.Birth, Gone: isGone, Version: f.Version}, Zone: f.Zone}
}

func write(ctx context.Context, store entity.Store, room entity.Room, records []entity.Filed) error {
	room.Name = signaling.NormalRoom(room.Name)
	for batch := range slices.Chunk(records, entity.MaxBatch) {
		if err := store.Save(ctx, room, batch); err != nil {
			return err
		}
	}
	return nil
}
