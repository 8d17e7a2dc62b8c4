package sim

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/filing"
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
	// replaced holds the stamp of each record that the store has had through Replace, and is shared likewise.
	replaced map[replacedKey]entity.Stamp

	failing  bool
	failedAt time.Duration // the last time that it was
}

type replacedKey struct {
	book bookKey
	id   string
}

func (p *Peer) watch(store entity.Store) *watchedStore {
	w := &watchedStore{Store: store, peer: p, shelves: map[string]holdings{}, holdings: holdings{}, replaced: map[replacedKey]entity.Stamp{}, failedAt: longAgo}
	for _, other := range p.sim.stores {
		if other.isSameAs(w) {
			w.shelves, w.holdings, w.replaced = other.shelves, other.holdings, other.replaced
		}
	}
	p.sim.stores = append(p.sim.stores, w)
	return w
}

func (w *watchedStore) isSameAs(other *watchedStore) bool {
	return w == other || reflect.ValueOf(w.Store).Comparable() && other.Store == w.Store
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

// Replace is for a store that has one. An entry is confirmed once the store has it, whether or not its answer arrives.
func (w *watchedStore) Replace(ctx context.Context, room entity.Room, was entity.Stamp, batch []entity.Filed) error {
	err := w.Store.(entity.ConfirmingStore).Replace(ctx, room, was, batch)
	if head := batch[0]; err == nil || w.has(ctx, room, head) {
		w.noteReplaced(w.peer.book(w.peer.st.World.Index(head.Zone)), batch)
	}
	return err
}

func (w *watchedStore) has(ctx context.Context, room entity.Room, head entity.Filed) bool {
	found, _ := w.Store.Load(ctx, room, entity.Query{Zone: head.Zone}) // if it fails, it has stored nothing either
	return slices.ContainsFunc(found, func(r *entity.Record) bool { return r.ID == head.ID && r.Stamp == head.Stamp })
}

// noteReplaced demands that the store now has the whole of a snapshot that some host wrote.
func (w *watchedStore) noteReplaced(b *book, batch []entity.Filed) {
	p := w.peer
	for _, f := range batch {
		w.replaced[replacedKey{b.key, filing.EntityOf(f.Record)}] = f.Stamp
	}
	e := b.entries[batch[0].Stamp]
	if e == nil {
		p.sim.violate("%s stored a ledger of %q that no host wrote", p.Name(), b.key.zone)
		return
	}
	if e.isConfirmed {
		return
	}
	for _, r := range e.Records {
		writtenBy := b.entries[r.Stamp]
		if writtenBy != nil && writtenBy.writer != nil && w.replaced[replacedKey{b.key, r.ID}] != r.Stamp {
			p.sim.violate("%s stored part of a snapshot of the ledger of %q, without its change to %q", p.Name(), b.key.zone, r.ID)
		}
	}
	e.store = w
	p.confirmEntry(b, e)
}
