// Package firestore keeps rooms in Cloud Firestore, as the player who is signed
// in. It needs no service account: the rules in cmd/signaler/firestore.rules let
// a room's visitors read it, and only its owner, those whom they have shared it with,
// or a dedicated account write it. Each owner has a save of their own under a name.
//
//	account, err := signin.Client{APIKey: key}.Resume(ctx, saved)
//	store, err := firestore.Open(firestore.Config{Project: "my-game", Token: account.Token})
//	defer store.Close()
//	s, err := mesh.Join(ctx, mesh.Config{Signaler: url, Room: code, World: w, Token: account.Token, Store: store})
//
// It speaks gRPC, which a browser can't.
package firestore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/firestore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/newest"
)

// The documents. The names are hashed, since Firestore forbids some.
//
//	zonemesh_saves/ROOM                         a claim
//	zonemesh_saves/ROOM/zonemesh_records/ID     a document
const rooms, records = "zonemesh_saves", "zonemesh_records"

// document has beside the record what the rules and the queries go by.
type document struct {
	Record  string    `firestore:"record"`
	Counter int64     `firestore:"counter"`
	Writer  string    `firestore:"writer"`
	Zone    string    `firestore:"zone"`
	Expires time.Time `firestore:"expires,omitempty"` // for a TTL policy
}

// Store is an [entity.Store].
type Store struct {
	db  *firestore.Client
	cfg *Config
}

// Close ends the connection.
func (s *Store) Close() error { return s.db.Close() }

// Shared implements [entity.SharedStore].
func (*Store) Shared() bool { return true }

// skipped gathers the documents that can't be read.
type skipped struct {
	ids  []string
	errs []error
}

// add takes the entity's ID, or "" if only the document could tell.
func (s *skipped) add(id string, err error) {
	if id != "" {
		s.ids = append(s.ids, id)
		err = fmt.Errorf("entity %q, %w", id, err)
	}
	s.errs = append(s.errs, err)
}

func (s *skipped) err() error {
	if len(s.errs) == 0 {
		return nil
	}
	return &entity.SkippedError{IDs: s.ids, Err: errors.Join(s.errs...)}
}

func hashed(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:16])
}

func decode(snapshot *firestore.DocumentSnapshot) (*entity.Record, error) {
	text, _ := snapshot.Data()["record"].(string) // anything else is no record
	r := &entity.Record{}
	if err := r.UnmarshalBinary([]byte(text)); err != nil {
		return nil, fmt.Errorf("the document %s: %w", snapshot.Ref.Path, err)
	}
	return r, nil
}

// Load implements [entity.Store]. It costs two reads, one for each placed entity that is
// asked for, and one for each spawned one that is found.
func (s *Store) Load(ctx context.Context, room entity.Room, q entity.Query) (found []*entity.Record, err error) {
	sv, err := s.locate(ctx, room)
	if err != nil {
		return nil, err
	}
	var unread skipped
	for from := &sv; from != nil; from = from.earlier {
		more, err := s.load(ctx, *from, q, &unread)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	return newest.Records(found), unread.err()
}

func (s *Store) load(ctx context.Context, sv save, q entity.Query, unread *skipped) (found []*entity.Record, err error) {
	var refs []*firestore.DocumentRef
	placedIDs := map[string]string{} // by document
	for _, id := range q.Placed {
		refs = append(refs, sv.record(id))
		placedIDs[hashed(id)] = id
	}
	snapshots, err := sv.Collection(records).Where("zone", "==", q.Zone).Documents(ctx).GetAll()
	if err == nil && len(refs) > 0 {
		var placed []*firestore.DocumentSnapshot
		placed, err = s.db.GetAll(ctx, refs)
		snapshots = append(snapshots, placed...)
	}
	if err != nil {
		return nil, explain(err)
	}
	for _, snapshot := range snapshots {
		if !snapshot.Exists() {
			continue
		}
		r, err := decode(snapshot)
		if err != nil {
			unread.add(placedIDs[snapshot.Ref.ID], err)
			continue
		}
		found = append(found, r)
	}
	return found, nil
}

// List implements [entity.ListingStore]. It costs two reads, and one for each record.
func (s *Store) List(ctx context.Context, room entity.Room) (found []entity.Filed, err error) {
	sv, err := s.locate(ctx, room)
	if err != nil {
		return nil, err
	}
	var all []*entity.Record
	zones := map[string]string{} // by entity
	for from := &sv; from != nil; from = from.earlier {
		snapshots, err := from.Collection(records).Documents(ctx).GetAll()
		if err != nil {
			return nil, explain(err)
		}
		for _, snapshot := range snapshots {
			r, err := decode(snapshot)
			if err != nil {
				return nil, err
			}
			all = append(all, r)
			zones[r.ID], _ = snapshot.Data()["zone"].(string)
		}
	}
	for _, r := range newest.Records(all) {
		found = append(found, entity.Filed{Record: r, Zone: zones[r.ID]})
	}
	return found, nil
}

// maxCommit is the records, by their Size, that fit a request however their text
// is escaped.
const maxCommit = 512 << 10

// maxLookups is how many documents the rules may look up for one commit. Ours look up the
// room's claim for each record. Google says that a repeated look-up may be cached, and
// then isn't counted, but doesn't promise it.
const maxLookups = 20

// Save implements [entity.Store]. It costs three reads, and a read and a write for each record.
// A batch of up to half a megabyte is stored whole or not at all, unless Firestore's
// rules refuse it for its length. Then it is stored 20 records at a time.
func (s *Store) Save(ctx context.Context, room entity.Room, batch []entity.Filed) error {
	sv, err := s.locate(ctx, room)
	if err != nil {
		return err
	}
	var unread skipped
	maxRecords := len(batch)
	for len(batch) > 0 {
		n := fitting(batch[:min(len(batch), maxRecords)])
		switch err := s.merge(ctx, sv, batch[:n], nil, &unread); {
		case errors.Is(err, entity.ErrReadOnly) && n > maxLookups:
			maxRecords = maxLookups
		case err != nil:
			return err
		default:
			batch = batch[n:]
		}
	}
	return unread.err()
}

// Replace implements [entity.ConfirmingStore]. It costs what Save does, and is a single commit.
func (s *Store) Replace(ctx context.Context, room entity.Room, was entity.Stamp, batch []entity.Filed) error {
	sv, err := s.locate(ctx, room)
	if err != nil {
		return err
	}
	isUnchanged := func(documents []*firestore.DocumentSnapshot) error { return expect(documents, was) }
	return s.merge(ctx, sv, batch, isUnchanged, &skipped{})
}

// expect fails unless all of the documents can be read, and the first has a stamp.
func expect(documents []*firestore.DocumentSnapshot, want entity.Stamp) error {
	var first entity.Stamp
	for i, d := range documents {
		if !d.Exists() {
			continue
		}
		r, err := decode(d)
		if err != nil {
			return err
		}
		if i == 0 {
			first = r.Stamp
		}
	}
	if first != want {
		return entity.ErrConflict
	}
	return nil
}

// fitting returns how many of the records go in one commit: at least one.
func fitting(batch []entity.Filed) int {
	n, size := 1, batch[0].Size()
	for ; n < len(batch) && size+batch[n].Size() <= maxCommit; n++ {
		size += batch[n].Size()
	}
	return n
}

// merge writes on condition that nothing has changed since it read, and otherwise
// reads again. That settles a race far sooner than a transaction does. Check, unless
// it is nil, sees the batch's documents after each read.
func (s *Store) merge(ctx context.Context, sv save, batch []entity.Filed, check func([]*firestore.DocumentSnapshot) error, unread *skipped) error {
	refs := []*firestore.DocumentRef{sv.DocumentRef}
	for _, f := range batch {
		refs = append(refs, sv.record(f.ID))
	}
	var before []*firestore.DocumentSnapshot
	for refused := error(nil); ; {
		read, err := s.db.GetAll(ctx, refs)
		if err != nil {
			return explain(err)
		}
		if check != nil {
			if err := check(read[1:]); err != nil {
				return err
			}
		}
		// The rules refuse the loser of a race just as they do a guest.
		if slices.EqualFunc(read, before, func(a, b *firestore.DocumentSnapshot) bool { return a.UpdateTime.Equal(b.UpdateTime) }) {
			if status.Code(refused) == codes.PermissionDenied {
				return fmt.Errorf("%w, and Firestore's rules don't take this player for that", entity.ErrReadOnly)
			}
			return explain(refused)
		}
		switch refused, before = s.commit(ctx, sv, batch, read, unread), read; status.Code(refused) {
		case codes.PermissionDenied, codes.FailedPrecondition, codes.AlreadyExists, codes.Aborted:
		default:
			return explain(refused)
		}
	}
}

// commit writes what is newer than was read: the claim, and then the batch's documents.
func (s *Store) commit(ctx context.Context, sv save, batch []entity.Filed, read []*firestore.DocumentSnapshot, unread *skipped) error {
	writes, n := s.db.Batch(), 0 //nolint:staticcheck // its successors are not atomic, or take locks
	for i, f := range batch {
		there := read[i+1]
		if there.Exists() {
			old, err := decode(there)
			if err != nil && !slices.Contains(unread.ids, f.ID) {
				unread.add(f.ID, err)
			}
			if err != nil || old.Stamp.Compare(f.Stamp) >= 0 {
				continue
			}
		}
		data, err := f.MarshalBinary()
		if err != nil {
			return err
		}
		d := document{Record: string(data), Counter: int64(f.Stamp.Counter), Writer: f.Stamp.Writer.String(), Zone: f.Zone}
		if f.Birth != nil && f.Birth.Expires != 0 {
			d.Expires = time.Unix(0, int64(f.Birth.Expires))
		}
		n++
		if there.Exists() {
			changes := []firestore.Update{{Path: "record", Value: d.Record}, {Path: "counter", Value: d.Counter}, {Path: "writer", Value: d.Writer}}
			writes.Update(there.Ref, changes, firestore.LastUpdateTime(there.UpdateTime))
		} else {
			writes.Create(there.Ref, d)
		}
	}
	if n == 0 {
		return nil
	}
	if !read[0].Exists() {
		writes.Create(read[0].Ref, sv.claim)
	}
	_, err := writes.Commit(ctx)
	return err
}

func explain(err error) error {
	switch code := status.Code(err); {
	case err == nil:
		return nil
	case code == codes.PermissionDenied || code == codes.Unauthenticated:
		return fmt.Errorf("this player may not read from Firestore; sign in, and see that the rules are deployed (%w)", err)
	}
	return fmt.Errorf("no answer from Firestore: %w", err)
}
