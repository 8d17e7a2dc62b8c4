package sim

import (
	"context"
	"reflect"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/signaling"
)

// watchedStore stands between a peer and its store, and tells the checker what
// the store holds and when it fails.
type watchedStore struct {
	entity.Store
	peer *Peer
	// shelves holds what the store has under each name of a room, and is shared by all peers
	// that share the store. Holdings is that of the name that this peer last used.
	shelves  map[string]holdings
	holdings holdings

	failing  bool
	failedAt time.Duration // the last time that it was
}

func (p *Peer) watch(store entity.Store) *watchedStore {
	w := &watchedStore{Store: store, peer: p, shelves: map[string]holdings{}, holdings: holdings{}, failedAt: longAgo}
	if !reflect.ValueOf(store).Comparable() {
		return w
	}
	for _, q := range p.sim.peers {
		if q.store != nil && q.store.Store == store {
			w.shelves, w.holdings = q.store.shelves, q.store.holdings
		}
	}
	return w
}

func (w *watchedStore) use(room entity.Room) {
	name := signaling.NormalRoom(room.Name)
	if w.shelves[name] == nil {
		w.shelves[name] = holdings{}
	}
	w.holdings = w.shelves[name]
}

// hasAnywhere reports whether the store, which may be nil, has a commit under any name.
func (w *watchedStore) hasAnywhere(h *history, c *commit) bool {
	if w == nil {
		return false
	}
	for _, shelf := range w.shelves {
		if shelf.has(h, c) {
			return true
		}
	}
	return false
}

// servesSince reports whether there is a store, and none of its loads has been failing since a time.
func (w *watchedStore) servesSince(then time.Duration) bool {
	return w != nil && !w.failing && w.failedAt+catchingUp < then
}

func (w *watchedStore) Load(ctx context.Context, room entity.Room, q entity.Query) ([]*entity.Record, error) {
	w.use(room)
	records, err := w.Store.Load(ctx, room, q)
	w.noteLoad(err)
	return records, err
}

func (w *watchedStore) noteLoad(err error) {
	if w.failing || err != nil {
		w.failedAt = w.peer.sim.now
	}
	w.failing = err != nil
}

// Claim is for a store that has one. A load that fails here never gets to Load.
func (w *watchedStore) Claim(ctx context.Context, room entity.Room) (string, error) {
	owner, err := w.Store.(entity.OwnedStore).Claim(ctx, room)
	if err != nil {
		w.noteLoad(err)
	}
	return owner, err
}

func (w *watchedStore) Save(ctx context.Context, room entity.Room, batch []entity.Filed) error {
	w.use(room)
	if err := w.Store.Save(ctx, room, batch); err != nil {
		return err
	}
	for _, f := range batch {
		h := w.peer.history(f.ID)
		w.holdings.take(h, h.commits[f.Stamp], w.peer.sim.now)
	}
	return nil
}
