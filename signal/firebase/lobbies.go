package firebase

import (
	"context"
	"maps"
	"time"

	"cloud.google.com/go/firestore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/signal/internal/backend"
)

// lobbies is the backend's side that lists and matches.
type lobbies struct{ *Backend }

// Lobbies is for the Handler.
func (b *Backend) Lobbies() backend.Lobbies { return lobbies{b} }

// roomWatch is one listener, which all of a room's peers on this instance share.
type roomWatch struct {
	peers int
	stop  context.CancelFunc
	// doc is what it last heard, or nil.
	doc *firestore.DocumentSnapshot
}

func (b lobbies) WatchRoom(k directory.Key) func() {
	b.mu.Lock()
	defer b.mu.Unlock()
	w := b.roomWatches[k]
	if w == nil {
		ctx, stop := context.WithCancel(b.ctx)
		w = &roomWatch{stop: stop}
		b.roomWatches[k] = w
		heard := func(doc *firestore.DocumentSnapshot) { b.heardOfRoom(k, w, doc) }
		b.running.Go(func() { b.listen(ctx, b.roomListener(k, heard)) })
	}
	w.peers++
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		w.peers--
		if w.peers == 0 {
			w.stop()
			delete(b.roomWatches, k)
		}
	}
}

func (b *Backend) heardOfRoom(k directory.Key, w *roomWatch, doc *firestore.DocumentSnapshot) {
	if !doc.Exists() {
		return
	}
	b.mu.Lock()
	w.doc = doc
	b.mu.Unlock()
	b.announce(k, doc)
}

func (b *Backend) announce(k directory.Key, doc *firestore.DocumentSnapshot) {
	r, err := decodeRoom(doc)
	if err != nil {
		b.log.Warn("a room's document is unreadable", "id", doc.Ref.ID, "error", err)
		return
	}
	b.sweep(r)
	b.sink.Announce(k, r.Status())
}

// resweepRooms goes over what the rooms' listeners last heard, since a leader's instance may have died.
func (b *Backend) resweepRooms() {
	b.mu.Lock()
	docs := map[directory.Key]*firestore.DocumentSnapshot{}
	for k, w := range b.roomWatches {
		docs[k] = w.doc
	}
	b.mu.Unlock()
	maps.DeleteFunc(docs, func(_ directory.Key, doc *firestore.DocumentSnapshot) bool { return doc == nil })
	for k, doc := range docs {
		b.announce(k, doc)
	}
}

type rendezvousDoc struct {
	Room    string    `firestore:"room"`
	Until   int64     `firestore:"until"`
	Expires time.Time `firestore:"expires"`
}

func (b lobbies) Propose(ctx context.Context, p directory.Proposal) (room string, err error) {
	ref := b.db.Collection(rendezvous).Doc(p.Wish)
	// No room's name holds a newline.
	err = b.update(ctx, directory.Key{Room: "\n" + p.Wish}, func() error {
		b.usage.reads.Add(1)
		var doc rendezvousDoc
		read, err := ref.Get(ctx)
		if err == nil {
			err = read.DataTo(&doc)
		}
		if err != nil && status.Code(err) != codes.NotFound {
			return err
		}
		before := directory.Rendezvous{Room: doc.Room, Until: time.Duration(doc.Until)}
		after := before.Consider(p, unixNow())
		room = after.Room
		if after == before {
			return nil
		}
		return b.writeRendezvous(ctx, after, read)
	})
	return room, err
}

func (b *Backend) writeRendezvous(ctx context.Context, rv directory.Rendezvous, read *firestore.DocumentSnapshot) (err error) {
	b.usage.writes.Add(1)
	doc := rendezvousDoc{Room: rv.Room, Until: int64(rv.Until), Expires: time.Now().Add(keep)}
	if !read.Exists() {
		_, err = read.Ref.Create(ctx, doc)
		return err
	}
	fields := []firestore.Update{{Path: "room", Value: doc.Room}, {Path: "until", Value: doc.Until}, {Path: "expires", Value: doc.Expires}}
	_, err = read.Ref.Update(ctx, fields, firestore.LastUpdateTime(read.UpdateTime))
	return err
}
