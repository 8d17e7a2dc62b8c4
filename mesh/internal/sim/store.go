package sim

import (
	"context"
	"reflect"
	"time"

	"github.com/zonemesh/zonemesh/entity"
)

// watchedStore stands between a peer and its store, and tells the checker what
// the store holds and when it fails.
type watchedStore struct {
	entity.Store
	peer *Peer
	// holdings is shared by all peers that share the store.
	holdings holdings

	failing  bool
	failedAt time.Duration // the last time that it was
}

func (p *Peer) watch(store entity.Store) *watchedStore {
	w := &watchedStore{Store: store, peer: p, holdings: holdings{}, failedAt: longAgo}
	if !reflect.ValueOf(store).Comparable() {
		return w
	}
	for _, q := range p.sim.peers {
		if q.store != nil && q.store.Store == store {
			w.holdings = q.store.holdings
		}
	}
	return w
}

// servesSince reports whether there is a store, and none of its loads has been failing since a time.
func (w *watchedStore) servesSince(then time.Duration) bool {
	return w != nil && !w.failing && w.failedAt+catchingUp < then
}

func (w *watchedStore) Load(ctx context.Context, room entity.Room, q entity.Query) ([]*entity.Record, error) {
	records, err := w.Store.Load(ctx, room, q)
	if w.failing || err != nil {
		w.failedAt = w.peer.sim.now
	}
	w.failing = err != nil
	return records, err
}

func (w *watchedStore) Save(ctx context.Context, room entity.Room, batch []entity.Filed) error {
	if err := w.Store.Save(ctx, room, batch); err != nil {
		return err
	}
	for _, f := range batch {
		h := w.peer.history(f.ID)
		w.holdings.take(h, h.commits[f.Stamp], w.peer.sim.now)
	}
	return nil
}
