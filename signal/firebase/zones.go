package firebase

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// entryDoc is named for its connection, so that deleting it can't touch the
// entry of a later one. Firestore has no uint64.
type entryDoc struct {
	Peer     []byte    `firestore:"peer"`
	Conn     int64     `firestore:"conn"`
	Instance string    `firestore:"instance"`
	Standing string    `firestore:"standing"`
	Since    int64     `firestore:"since"`
	Expires  time.Time `firestore:"expires"`
}

type zoneKey struct {
	directory.Key
	zone uint16
}

// watch is one listener, which all of a zone's members on this instance share.
type watch struct {
	members int
	stop    context.CancelFunc
	// docs is what it last heard, and at when.
	docs []*firestore.DocumentSnapshot
	at   time.Time
}

// entriesIn returns the zone's entries.
func (z zoneKey) entriesIn(db *firestore.Client) *firestore.CollectionRef {
	return roomIn(db, z.Key).Collection("zones").Doc(strconv.Itoa(int(z.zone))).Collection(entries)
}

// Publish is for the Handler.
func (b *Backend) Publish(ctx context.Context, s directory.Seat, c signaling.Change) error {
	doc := zoneKey{s.Key, c.Zone}.entriesIn(b.db).Doc(fmt.Sprintf("%v-%d", s.Peer, s.Conn))
	if c.Standing == signaling.Absent {
		return b.delete(ctx, doc)
	}
	b.usage.writes.Add(1)
	_, err := doc.Set(ctx, entryDoc{s.Peer[:], int64(s.Conn), b.self(), string(c.Standing), c.Since, time.Now().Add(keep)})
	return err
}

// List is for the Handler.
func (b *Backend) List(ctx context.Context, k directory.Key, zone uint16) (*directory.Snapshot, error) {
	docs, err := b.query(ctx, zoneKey{k, zone}.entriesIn(b.db).Query)
	if err != nil || len(docs) == 0 {
		return nil, err
	}
	return b.snapshot(zoneKey{k, zone}, docs, docs[0].ReadTime), nil
}

// snapshot keeps the entries of the other living instances, and learns from
// them where their peers are.
func (b *Backend) snapshot(z zoneKey, docs []*firestore.DocumentSnapshot, at time.Time) *directory.Snapshot {
	s, self := &directory.Snapshot{At: at}, b.self()
	for _, doc := range docs {
		var e entryDoc
		if doc.DataTo(&e) != nil || len(e.Peer) != len(peer.ID{}) || e.Instance == self || !b.alive(e.Instance) {
			continue
		}
		change := signaling.Change{Zone: z.zone, Peer: peer.ID(e.Peer), Standing: signaling.Standing(e.Standing), Since: e.Since}
		s.Entries = append(s.Entries, directory.Entry{Change: change, Conn: uint64(e.Conn)})
		b.learn(directory.Seat{Key: z.Key, Peer: change.Peer, Conn: uint64(e.Conn)}, e.Instance)
	}
	return s
}

// Watch is for the Handler.
func (b *Backend) Watch(k directory.Key, zone uint16) func() {
	z := zoneKey{k, zone}
	b.mu.Lock()
	defer b.mu.Unlock()
	w := b.watches[z]
	if w == nil {
		ctx, stop := context.WithCancel(b.ctx)
		w = &watch{stop: stop}
		b.watches[z] = w
		b.running.Go(func() {
			all := func(db *firestore.Client) firestore.Query { return z.entriesIn(db).Query }
			b.listen(ctx, b.queryListener(all, func(s *firestore.QuerySnapshot) { b.heard(z, w, s) }))
		})
	}
	w.members++
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		w.members--
		if w.members == 0 {
			w.stop()
			delete(b.watches, z)
		}
	}
}

func (b *Backend) heard(z zoneKey, w *watch, s *firestore.QuerySnapshot) {
	docs, _ := s.Documents.GetAll() // they are in memory
	b.mu.Lock()
	w.docs, w.at = docs, s.ReadTime
	b.mu.Unlock()
	b.sink.Sync(z.Key, z.zone, b.snapshot(z, docs, s.ReadTime))
}

// refilter goes over what the listeners last heard, since a lease may have ended.
func (b *Backend) refilter() {
	b.mu.Lock()
	watches := map[zoneKey]watch{}
	for z, w := range b.watches {
		watches[z] = *w
	}
	maps.DeleteFunc(b.routes, func(_ peerKey, r route) bool { return time.Since(r.learned) > routeLife })
	b.mu.Unlock()
	for z, w := range watches {
		b.sink.Sync(z.Key, z.zone, b.snapshot(z, w.docs, w.at))
	}
}
