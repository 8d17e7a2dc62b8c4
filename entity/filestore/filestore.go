//go:build !js

// Package filestore keeps rooms in a file, for an owner's desktop game or a
// dedicated bot.
//
//	store, err := filestore.Open(dir)
//	if err != nil {
//		return err
//	}
//	defer store.Close()
//	s, err := mesh.Join(ctx, mesh.Config{Signaler: url, Room: "home", World: w, Store: store})
//
// One file holds any number of games and rooms. One process at a time can have
// it open, and any number of its sessions can use it.
package filestore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/zonemesh/zonemesh/entity"
)

// The file is a bbolt database with two buckets. No name holds a zero byte.
//
//	meta     "format"                    the format, in decimal
//	         "sum"                       u32: the XOR of all checksums
//	         "owner" 0 game 0 room       the player whose save that is, if it has been claimed
//	records  game 0 room 0 zone 0 ID     u32 CRC-32 of key and record, the record
//
// The zone is empty for a placed entity. bbolt checks none of its data pages,
// so the checksums show a changed record, and their sum a missing one.
const format = 1

var metaBucket, recordsBucket, formatKey, sumKey = []byte("meta"), []byte("records"), []byte("format"), []byte("sum")

// Store is an [entity.Store].
type Store struct{ db *bbolt.DB }

// Close waits for the calls that are under way, and frees the file.
func (s *Store) Close() error { return s.db.Close() }

func key(room entity.Room, zone, id string) []byte {
	return fmt.Appendf(nil, "%s\x00%s\x00%s\x00%s", room.Game, room.Name, zone, id)
}

func checksum(key, record []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, record)
}

// decode also returns the checksum.
func decode(key, value []byte) (*entity.Record, uint32, error) {
	if len(value) < 4 || binary.BigEndian.Uint32(value) != checksum(key, value[4:]) {
		return nil, 0, fmt.Errorf("%w: the checksum of %.100q is wrong", entity.ErrDamaged, key)
	}
	r := &entity.Record{}
	return r, binary.BigEndian.Uint32(value), r.UnmarshalBinary(value[4:])
}

// change is a transaction that keeps the sum.
type change struct {
	*bbolt.Bucket
	sum uint32
}

func (s *Store) update(f func(*change) error) error {
	return s.db.Update(func(tx *bbolt.Tx) error {
		meta := tx.Bucket(metaBucket)
		c := &change{tx.Bucket(recordsBucket), binary.BigEndian.Uint32(meta.Get(sumKey))}
		if err := f(c); err != nil {
			return err
		}
		return meta.Put(sumKey, binary.BigEndian.AppendUint32(nil, c.sum))
	})
}

// Claim implements [entity.OwnedStore].
func (s *Store) Claim(ctx context.Context, room entity.Room) (owner string, err error) {
	claimKey := fmt.Appendf(nil, "owner\x00%s\x00%s", room.Game, room.Name)
	read := func(tx *bbolt.Tx) error {
		owner = string(tx.Bucket(metaBucket).Get(claimKey))
		return nil
	}
	if err := s.call(ctx, func() error { return s.db.View(read) }); err != nil || owner != "" {
		return owner, err
	}
	// On a full disk this fails, and is left to the next visit.
	_ = s.call(ctx, func() error {
		return s.db.Update(func(tx *bbolt.Tx) error {
			if err := read(tx); err != nil || owner != "" {
				return err
			}
			return tx.Bucket(metaBucket).Put(claimKey, []byte(room.Owner))
		})
	})
	return cmp.Or(owner, room.Owner), nil
}

// Load implements [entity.Store].
func (s *Store) Load(ctx context.Context, room entity.Room, q entity.Query) (found []*entity.Record, err error) {
	var expired [][]byte
	err = s.call(ctx, func() error {
		return s.db.View(func(tx *bbolt.Tx) (err error) {
			add := func(key, value []byte) {
				var r *entity.Record
				if err != nil || value == nil {
					return
				} else if r, _, err = decode(key, value); err == nil && r.Expired(q.Now) {
					expired = append(expired, bytes.Clone(key))
				} else {
					found = append(found, r)
				}
			}
			records := tx.Bucket(recordsBucket)
			for _, id := range q.Placed {
				add(key(room, "", id), records.Get(key(room, "", id)))
			}
			cursor, prefix := records.Cursor(), key(room, q.Zone, entity.SpawnPrefix)
			for k, v := cursor.Seek(prefix); bytes.HasPrefix(k, prefix); k, v = cursor.Next() {
				add(k, v)
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	if len(expired) > 0 {
		// On a full disk this fails, and is left to the next load.
		_ = s.call(ctx, func() error { return s.update(func(c *change) error { return c.forget(expired) }) })
	}
	return found, nil
}

// List implements [entity.ListingStore].
func (s *Store) List(ctx context.Context, room entity.Room) (found []entity.Filed, err error) {
	prefix := fmt.Appendf(nil, "%s\x00%s\x00", room.Game, room.Name)
	read := func(tx *bbolt.Tx) error {
		cursor := tx.Bucket(recordsBucket).Cursor()
		for k, v := cursor.Seek(prefix); bytes.HasPrefix(k, prefix); k, v = cursor.Next() {
			r, _, err := decode(k, v)
			if err != nil {
				return err
			}
			zone, _, _ := bytes.Cut(k[len(prefix):], []byte{0})
			found = append(found, entity.Filed{Record: r, Zone: string(zone)})
		}
		return nil
	}
	if err := s.call(ctx, func() error { return s.db.View(read) }); err != nil {
		return nil, err
	}
	return found, nil
}

func (c *change) forget(keys [][]byte) error {
	for _, k := range keys {
		if _, sum, err := decode(k, c.Get(k)); err == nil {
			c.sum ^= sum
			if err := c.Delete(k); err != nil {
				return err
			}
		}
	}
	return nil
}

// Save implements [entity.Store]. It stores all of a batch or none, and returns
// once that is on the disk.
func (s *Store) Save(ctx context.Context, room entity.Room, batch []entity.Filed) error {
	return s.call(ctx, func() error {
		return s.update(func(c *change) error { return c.mergeAll(room, batch) })
	})
}

// Replace implements [entity.ConfirmingStore].
func (s *Store) Replace(ctx context.Context, room entity.Room, was entity.Stamp, batch []entity.Filed) error {
	return s.call(ctx, func() error {
		return s.update(func(c *change) error {
			if err := c.expect(key(room, batch[0].Zone, batch[0].ID), was); err != nil {
				return err
			}
			return c.mergeAll(room, batch)
		})
	})
}

func (c *change) expect(key []byte, want entity.Stamp) error {
	var stored entity.Stamp
	if value := c.Get(key); value != nil {
		r, _, err := decode(key, value)
		if err != nil {
			return err
		}
		stored = r.Stamp
	}
	if stored != want {
		return entity.ErrConflict
	}
	return nil
}

func (c *change) mergeAll(room entity.Room, batch []entity.Filed) error {
	for _, f := range batch {
		if err := c.merge(key(room, f.Zone, f.ID), f.Record); err != nil {
			return err
		}
	}
	return nil
}

func (c *change) merge(key []byte, r *entity.Record) error {
	if value := c.Get(key); value != nil {
		old, sum, err := decode(key, value)
		if err != nil || old.Stamp.Compare(r.Stamp) >= 0 {
			return err
		}
		c.sum ^= sum
	}
	data, err := r.MarshalBinary()
	if err != nil {
		return err
	}
	sum := checksum(key, data)
	c.sum ^= sum
	return c.Put(key, slices.Concat(binary.BigEndian.AppendUint32(nil, sum), data))
}

// call runs f unless the context has ended. A disk can't be interrupted.
func (s *Store) call(ctx context.Context, f func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return explain(s.db.Path(), guarded(f))
}
