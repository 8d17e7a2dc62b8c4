package firebase

import (
	"context"
	"iter"
	"sync"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/signaling"
)

// An instance answers queries from a copy of a game's public rooms, which a listener keeps
// up to date. So reads grow with the rooms and their changes, and not with the queries.
const (
	// listIdleLife is how long a copy is kept after its last query.
	listIdleLife = 5 * time.Minute
	// maxLists limits the games that have a copy. One more takes the place of the longest unused.
	maxLists = 64
)

// listOf returns what the documents of a game's public rooms are found by.
func listOf(game string) string { return hashed(game) }

// list is the copy of one game's public rooms.
type list struct {
	stop   context.CancelFunc
	usedAt time.Time     // guarded by the backend's mutex
	loaded chan struct{} // closed once the listener has first answered

	mu        sync.Mutex
	documents map[string]listedRoom // by ID
	catalogue directory.Catalogue
}

type listedRoom struct {
	name      string
	updatedAt time.Time
}

func (b lobbies) PublicRooms(ctx context.Context, f directory.Filter) (iter.Seq[signaling.Summary], error) {
	l := b.listFor(f.Game)
	select {
	case <-l.loaded:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return func(yield func(signaling.Summary) bool) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.catalogue.Browse(f, b.sweep)(yield)
	}, nil
}

func (b *Backend) listFor(game string) *list {
	b.mu.Lock()
	defer b.mu.Unlock()
	l := b.lists[game]
	if l == nil {
		if len(b.lists) == maxLists {
			b.dropList(b.leastUsedList())
		}
		ctx, stop := context.WithCancel(b.ctx)
		l = &list{stop: stop, loaded: make(chan struct{})}
		b.lists[game] = l
		public := func(db *firestore.Client) firestore.Query {
			return db.Collection(rooms).Where("listedIn", "==", listOf(game))
		}
		b.running.Go(func() { b.listen(ctx, b.queryListener(public, l.take)) })
	}
	l.usedAt = time.Now()
	return l
}

func (b *Backend) leastUsedList() (game string) {
	oldest := time.Now()
	for name, l := range b.lists {
		if !l.usedAt.After(oldest) {
			game, oldest = name, l.usedAt
		}
	}
	return game
}

func (b *Backend) dropList(game string) {
	b.lists[game].stop()
	delete(b.lists, game)
}

func (b *Backend) dropIdleLists() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for game, l := range b.lists {
		if time.Since(l.usedAt) > listIdleLife {
			b.dropList(game)
		}
	}
}

// take goes by all of a snapshot's documents, since a listener that has started
// again doesn't say which were deleted meanwhile.
func (l *list) take(s *firestore.QuerySnapshot) {
	docs, _ := s.Documents.GetAll() // they are in memory
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.documents == nil {
		defer close(l.loaded)
	}
	current := make(map[string]listedRoom, len(docs))
	for _, doc := range docs {
		if known := l.documents[doc.Ref.ID]; known.updatedAt.Equal(doc.UpdateTime) {
			current[doc.Ref.ID] = known
		} else if r, err := decodeRoom(doc); err == nil && r.IsPublic() {
			current[doc.Ref.ID] = listedRoom{name: r.Lobby.Name, updatedAt: doc.UpdateTime}
			l.catalogue.Put(r)
		}
	}
	for id, before := range l.documents {
		if current[id].name != before.name {
			l.catalogue.Remove(before.name)
		}
	}
	l.documents = current
}
