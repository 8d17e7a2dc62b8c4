package firebase

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"cloud.google.com/go/firestore"
	"google.golang.org/api/option"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/signal"
	"github.com/zonemesh/zonemesh/signal/internal/backend"
)

// The documents. Each has an expires field, for a TTL policy to clear up what
// nothing else did; no behaviour depends on it.
//
//	zonemesh_rooms/ROOM                                   a directory.Room
//	zonemesh_rooms/ROOM/zonemesh_places/PEER              a place in a large room
//	zonemesh_rooms/ROOM/zones/ZONE/zonemesh_entries/CONN  a connection's standing in a zone
//	zonemesh_instances/INSTANCE                           its lease
//	zonemesh_instances/INSTANCE/zonemesh_inbox/N          a batch of relays for it
//	zonemesh_rendezvous/WISH                              the room that a quick match is to try
const (
	rooms      = "zonemesh_rooms"
	places     = "zonemesh_places"
	entries    = "zonemesh_entries"
	instances  = "zonemesh_instances"
	inbox      = "zonemesh_inbox"
	rendezvous = "zonemesh_rendezvous"

	// keep outlasts any connection, since a peer renews its ticket twice a day.
	keep = 48 * time.Hour
)

// Backend is a [signal.Backend] on Firestore, for one Handler.
type Backend struct {
	db    *firestore.Client
	log   *slog.Logger
	lease time.Duration
	sink  backend.Sink

	listeners  pool
	isDraining atomic.Bool

	ctx     context.Context // ends with Close
	stop    context.CancelFunc
	running sync.WaitGroup
	usage   struct{ reads, writes, deletes atomic.Uint64 }

	mu sync.Mutex
	// epoch ends whenever the listeners should start again.
	epoch    context.Context
	endEpoch context.CancelFunc
	leases
	post
	watches     map[zoneKey]*watch
	turns       map[directory.Key]*turn
	blocks      map[directory.Key]*block
	roomWatches map[directory.Key]*roomWatch
	lists       map[string]*list // by game
}

var (
	_ signal.Backend      = (*Backend)(nil)
	_ backend.Checker     = (*Backend)(nil)
	_ backend.Splitter    = (*Backend)(nil)
	_ backend.Drainer     = (*Backend)(nil)
	_ backend.LobbyKeeper = (*Backend)(nil)
)

// Usage counts the operations that Firestore bills.
type Usage struct{ Reads, Writes, Deletes uint64 }

// NewBackend connects to the project's default database and takes a lease.
func NewBackend(ctx context.Context, c Config) (*Backend, error) {
	b := &Backend{
		log: cmp.Or(c.Logger, slog.New(slog.DiscardHandler)), lease: cmp.Or(c.Lease, 30*time.Second),
		watches: map[zoneKey]*watch{}, turns: map[directory.Key]*turn{}, blocks: map[directory.Key]*block{}, post: newPost(),
		roomWatches: map[directory.Key]*roomWatch{}, lists: map[string]*list{},
	}
	if b.lease < time.Second || b.lease > 40*time.Second {
		return nil, fmt.Errorf("the lease is %v; it must be from 1s to 40s", b.lease)
	}
	app, err := c.app(ctx, firestoreEmulator)
	if err != nil {
		return nil, err
	}
	// Each client of this one is a single connection, whose streams can be counted.
	single, err := c.app(ctx, firestoreEmulator, option.WithGRPCConnectionPool(1))
	if err != nil {
		return nil, err
	}
	b.listeners.connect = func() (*firestore.Client, error) { return single.Firestore(b.ctx) }
	b.listeners.taken = make(chan struct{}, maxListeners)
	b.ctx, b.stop = context.WithCancel(context.Background())
	b.epoch, b.endEpoch = context.WithCancel(b.ctx)
	if b.db, err = app.Firestore(b.ctx); err != nil {
		b.stop()
		return nil, fmt.Errorf("setting up Firestore: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if err := b.renew(ctx); err != nil {
		b.Close()
		return nil, fmt.Errorf("can't write to Firestore in project %s; check that it has a database, and that this account may use it: %w", c.Project, err)
	}
	return b, nil
}

// Attach is for the Handler.
func (b *Backend) Attach(s backend.Sink) {
	b.sink = s
	b.running.Go(b.keepLease)
	b.running.Go(b.readInbox)
	b.running.Go(b.keepBlocksTrim)
}

// Check is for the Handler.
func (b *Backend) Check() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.renewalFailed:
		return errors.New("the lease can't be renewed in Firestore; see the log")
	case b.listeners.isExhausted():
		return fmt.Errorf("all %d Firestore listeners are in use; add an instance", maxListeners)
	}
	return nil
}

// Usage returns the operations so far.
func (b *Backend) Usage() Usage {
	return Usage{b.usage.reads.Load(), b.usage.writes.Load(), b.usage.deletes.Load()}
}

// Close stops the backend, after its Handler has been closed. The lease is left
// to run out, which keeps the peers' places while they move to other instances.
func (b *Backend) Close() {
	b.stop()
	b.running.Wait()
	b.listeners.close()
	_ = b.db.Close() // nothing is pending
}

// roomIn returns a room's document. Its ID is a hash, so no name can reach outside the path.
func roomIn(db *firestore.Client, k directory.Key) *firestore.DocumentRef {
	return db.Collection(rooms).Doc(hashed(k.Game + "\n" + k.Room))
}

func hashed(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:16])
}

func (b *Backend) query(ctx context.Context, q firestore.Query) ([]*firestore.DocumentSnapshot, error) {
	docs, err := q.Documents(ctx).GetAll()
	b.usage.reads.Add(uint64(max(len(docs), 1)))
	return docs, err
}

func (b *Backend) delete(ctx context.Context, doc *firestore.DocumentRef, only ...firestore.Precondition) error {
	b.usage.deletes.Add(1)
	_, err := doc.Delete(ctx, only...)
	return err
}

// pause waits, and reports false if the context ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
