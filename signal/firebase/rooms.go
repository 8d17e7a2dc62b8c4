package firebase

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"cloud.google.com/go/firestore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/zonemesh/zonemesh/internal/backoff"
	"github.com/zonemesh/zonemesh/internal/directory"
)

// roomDoc holds the room as JSON, in fields that need no index. An instance of the
// first release writes only Room and Expires, and leaves the others as they are.
type roomDoc struct {
	Room  []byte `firestore:"room"`
	Lobby []byte `firestore:"lobby"`
	// ListedIn is the [listOf] a public room's game, and else empty.
	ListedIn string    `firestore:"listedIn"`
	Expires  time.Time `firestore:"expires"`
}

// turn lines up this instance's changes to one room, so that they race only
// with those of other instances.
type turn struct {
	taken   chan struct{}
	waiting int
}

func (b *Backend) takeTurn(ctx context.Context, k directory.Key) (done func(), err error) {
	b.mu.Lock()
	t := b.turns[k]
	if t == nil {
		t = &turn{taken: make(chan struct{}, 1)}
		b.turns[k] = t
	}
	t.waiting++
	b.mu.Unlock()
	leave := func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		t.waiting--
		if t.waiting == 0 {
			delete(b.turns, k)
		}
	}
	select {
	case t.taken <- struct{}{}:
		return func() { <-t.taken; leave() }, nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}

// readRoom returns a room that has been swept, and its document, which may not exist.
func (b *Backend) readRoom(ctx context.Context, k directory.Key) (*directory.Room, *firestore.DocumentSnapshot, error) {
	b.usage.reads.Add(1)
	snapshot, err := roomIn(b.db, k).Get(ctx)
	if status.Code(err) == codes.NotFound {
		return &directory.Room{}, snapshot, nil
	}
	var r *directory.Room
	if err == nil {
		r, err = decodeRoom(snapshot)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("reading a room: %w", err)
	}
	b.sweep(r)
	return r, snapshot, nil
}

func decodeRoom(snapshot *firestore.DocumentSnapshot) (*directory.Room, error) {
	var doc roomDoc
	if err := snapshot.DataTo(&doc); err != nil {
		return nil, err
	}
	r := &directory.Room{}
	if err := json.Unmarshal(doc.Room, r); err != nil || doc.Lobby == nil {
		return r, err
	}
	if err := json.Unmarshal(doc.Lobby, &r.Lobby); err != nil {
		return nil, err
	}
	if r.Lobby.Born != r.First {
		r.Lobby = directory.Lobby{Version: r.Lobby.Version}
	}
	return r, nil
}

// sweep also counts the places in the room's blocks.
func (b *Backend) sweep(r *directory.Room) {
	r.Sweep(unixNow(), b.alive)
	c := censusOf(r)
	r.Unlisted = c.reserved - c.blocks
}

var conflictRetry = backoff.Policy{First: 8 * time.Millisecond, Last: 160 * time.Millisecond}

func unixNow() time.Duration { return time.Duration(time.Now().UnixNano()) }

// UpdateRoom is for the Handler.
func (b *Backend) UpdateRoom(ctx context.Context, k directory.Key, change func(*directory.Room, string) bool) error {
	return b.update(ctx, k, func() error {
		r, read, err := b.readRoom(ctx, k)
		if err != nil || !change(r, b.self()) {
			return err
		}
		return b.writeRoom(ctx, k, r, read)
	})
}

// update repeats an attempt until it meets no conflict. An attempt writes on the condition
// that a document hasn't changed since it was read. A transaction would do the same, but
// takes locks, and under contention is a thousand times slower.
func (b *Backend) update(ctx context.Context, k directory.Key, attempt func() error) error {
	done, err := b.takeTurn(ctx, k)
	if err != nil {
		return err
	}
	defer done()
	for conflicts := 0; ; conflicts++ {
		switch err := attempt(); status.Code(err) {
		case codes.FailedPrecondition, codes.AlreadyExists, codes.NotFound, codes.Aborted:
			if !pause(ctx, conflictRetry.Wait(conflicts, rand.Float64())) {
				return ctx.Err()
			}
		default:
			return err
		}
	}
}

// writeRoom leaves read with the time of the write, so that another can follow.
func (b *Backend) writeRoom(ctx context.Context, k directory.Key, r *directory.Room, read *firestore.DocumentSnapshot) error {
	r.Sweep(unixNow(), b.alive)
	switch {
	case !r.Exists() && !read.Exists():
		return nil
	case !r.Exists():
		return b.delete(ctx, read.Ref, firestore.LastUpdateTime(read.UpdateTime))
	}
	doc, err := encodeRoom(k, r)
	if err != nil {
		return err
	}
	b.usage.writes.Add(1)
	if !read.Exists() {
		_, err = read.Ref.Create(ctx, doc)
		return err
	}
	fields := []firestore.Update{
		{Path: "room", Value: doc.Room},
		{Path: "lobby", Value: doc.Lobby},
		{Path: "listedIn", Value: doc.ListedIn},
		{Path: "expires", Value: doc.Expires},
	}
	written, err := read.Ref.Update(ctx, fields, firestore.LastUpdateTime(read.UpdateTime))
	if err == nil {
		read.UpdateTime = written.UpdateTime
	}
	return err
}

func encodeRoom(k directory.Key, r *directory.Room) (doc roomDoc, err error) {
	doc.Expires = time.Now().Add(keep)
	if r.IsPublic() {
		doc.ListedIn = listOf(k.Game)
	}
	if doc.Room, err = json.Marshal(r); err != nil {
		return doc, err
	}
	doc.Lobby, err = json.Marshal(r.Lobby)
	return doc, err
}
