//go:build js

package indexeddb

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"syscall/js"

	"github.com/zonemesh/zonemesh/entity"
)

// The database has two object stores.
//
//	records  [game, room, zone, ID]   the record, as text
//	owners   [game, room]             the player whose save that is
//
// The zone is empty for a placed entity.
const (
	format          = 1
	records, owners = "records", "owners"
)

// Store is an [entity.Store].
type Store struct{ db js.Value }

// Close frees the database, once the calls that are under way have ended.
func (s *Store) Close() error {
	s.db.Call("close")
	return nil
}

func key(room entity.Room, zone, id string) []any { return []any{room.Game, room.Name, zone, id} }

// startingWith returns the range of the keys that have a prefix. An array sorts after any text.
func startingWith(prefix ...any) js.Value {
	last := slices.Concat(prefix, []any{[]any{}})
	return js.Global().Get("IDBKeyRange").Call("bound", prefix, last)
}

// each calls visit with the key and the value of each record in a range.
func (t *transaction) each(keys js.Value, visit func(key, value js.Value)) {
	table := t.table(records)
	t.then(table.Call("getAllKeys", keys), func(found js.Value) {
		t.then(table.Call("getAll", keys), func(values js.Value) {
			for i := range found.Length() {
				visit(found.Index(i), values.Index(i))
			}
		})
	})
}

// skipped gathers the records that can't be read.
type skipped struct{ first *entity.SkippedError }

// decode returns nil for those.
func (s *skipped) decode(id string, value js.Value) *entity.Record {
	r := &entity.Record{}
	err := r.UnmarshalBinary([]byte(value.String()))
	if err == nil {
		return r
	}
	if s.first == nil {
		s.first = &entity.SkippedError{Err: fmt.Errorf("entity %q, in the browser's storage: %w", id, err)}
	}
	s.first.IDs = append(s.first.IDs, id)
	return nil
}

func (s *skipped) err() error {
	if s.first == nil {
		return nil
	}
	return s.first
}

// Load implements [entity.Store].
func (s *Store) Load(ctx context.Context, room entity.Room, q entity.Query) ([]*entity.Record, error) {
	var found []*entity.Record
	var unread skipped
	err := s.transact(ctx, "readwrite", func(t *transaction) {
		for _, id := range q.Placed {
			t.then(t.table(records).Call("get", key(room, "", id)), func(value js.Value) {
				if value.IsUndefined() {
					return
				}
				if r := unread.decode(id, value); r != nil {
					found = append(found, r)
				}
			})
		}
		if q.Zone == "" {
			return
		}
		t.each(startingWith(room.Game, room.Name, q.Zone), func(key, value js.Value) {
			switch r := unread.decode(key.Index(3).String(), value); {
			case r == nil:
			case r.Expired(q.Now):
				t.table(records).Call("delete", key)
			default:
				found = append(found, r)
			}
		})
	})
	if err != nil {
		return nil, err
	}
	return found, unread.err()
}

// List implements [entity.ListingStore].
func (s *Store) List(ctx context.Context, room entity.Room) ([]entity.Filed, error) {
	var found []entity.Filed
	var unread skipped
	err := s.transact(ctx, "readonly", func(t *transaction) {
		t.each(startingWith(room.Game, room.Name), func(key, value js.Value) {
			found = append(found, entity.Filed{Record: unread.decode(key.Index(3).String(), value), Zone: key.Index(2).String()})
		})
	})
	if err != nil {
		return nil, err
	}
	if err := unread.err(); err != nil {
		return nil, err
	}
	return found, nil
}

// Save implements [entity.Store]. It stores a batch in one transaction, and returns once
// the browser has that on the disk.
func (s *Store) Save(ctx context.Context, room entity.Room, batch []entity.Filed) error {
	texts, err := marshal(batch)
	if err != nil {
		return err
	}
	var unread skipped
	err = s.transact(ctx, "readwrite", func(t *transaction) {
		t.readAll(room, batch, &unread, func(stored []*entity.Record) { t.putNewer(room, batch, texts, stored) })
	})
	return cmp.Or(err, unread.err())
}

// Replace implements [entity.ConfirmingStore].
func (s *Store) Replace(ctx context.Context, room entity.Room, was entity.Stamp, batch []entity.Filed) error {
	texts, err := marshal(batch)
	if err != nil {
		return err
	}
	var unread skipped
	var refusal error
	err = s.transact(ctx, "readwrite", func(t *transaction) {
		t.readAll(room, batch, &unread, func(stored []*entity.Record) {
			switch {
			case unread.first != nil:
				refusal = unread.first.Err
			case stored[0].Stamp != was:
				refusal = entity.ErrConflict
			default:
				t.putNewer(room, batch, texts, stored)
			}
		})
	})
	return cmp.Or(err, refusal)
}

func marshal(batch []entity.Filed) (texts []string, err error) {
	for _, f := range batch {
		data, err := f.MarshalBinary()
		if err != nil {
			return nil, err
		}
		texts = append(texts, string(data))
	}
	return texts, nil
}

// readAll calls then with the stored record of each of a batch: an empty one if there is none,
// and nil if it can't be read. A transaction's requests are answered in order.
func (t *transaction) readAll(room entity.Room, batch []entity.Filed, unread *skipped, then func(stored []*entity.Record)) {
	var stored []*entity.Record
	for _, f := range batch {
		t.then(t.table(records).Call("get", key(room, f.Zone, f.ID)), func(value js.Value) {
			r := &entity.Record{}
			if !value.IsUndefined() {
				r = unread.decode(f.ID, value)
			}
			stored = append(stored, r)
			if len(stored) == len(batch) {
				then(stored)
			}
		})
	}
}

func (t *transaction) putNewer(room entity.Room, batch []entity.Filed, texts []string, stored []*entity.Record) {
	for i, f := range batch {
		if stored[i] != nil && f.Stamp.Compare(stored[i].Stamp) > 0 {
			t.table(records).Call("put", texts[i], key(room, f.Zone, f.ID))
		}
	}
}

// Claim implements [entity.OwnedStore].
func (s *Store) Claim(ctx context.Context, room entity.Room) (string, error) {
	owner, k := room.Owner, []any{room.Game, room.Name}
	err := s.transact(ctx, "readwrite", func(t *transaction) {
		t.then(t.table(owners).Call("get", k), func(value js.Value) {
			if value.Truthy() {
				owner = value.String()
			} else {
				t.table(owners).Call("put", owner, k)
			}
		})
	})
	if err != nil {
		return "", err
	}
	return owner, nil
}
