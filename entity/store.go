package entity

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Store keeps records while nobody is in their room. Packages filestore, firestore
// and indexeddb have one each, and storetest checks any other.
//
// A store keeps one record for each game, room and entity: the one with the
// greatest stamp that it was ever given. So a retry is harmless, and so is a
// second writer. Its methods are called from several goroutines at once, and
// must return when their context ends.
type Store interface {
	// Load returns the records that a zone asks for, in any order. It may leave
	// out, and forget, those that have expired.
	Load(context.Context, Room, Query) ([]*Record, error)
	// Save merges at most [MaxBatch] records, of as many entities, by stamp. Nil
	// means that each, or a later one, will survive a crash. An error doesn't
	// mean that none was stored.
	Save(context.Context, Room, []Filed) error
}

// SharedStore is a Store that can say whether all of a room's players have the same
// one, as they do Firestore. Then any of them who has loaded a zone has its save.
// Otherwise that is so only for the room's owner and for a dedicated peer.
type SharedStore interface {
	Store
	Shared() bool
}

// OwnedStore is a player's own Store that remembers whose room each save is of. A player who owns
// a save, and enters a room of that name which another player has made with a store of theirs,
// then has that room saved apart, and not over their own.
type OwnedStore interface {
	Store
	// Claim returns the Owner of the room that it was first called with, for that game and name.
	Claim(context.Context, Room) (owner string, err error)
}

// ListingStore is a Store that can return a whole room, which package backup needs.
type ListingStore interface {
	Store
	// List returns all the room's records, in any order. It fails if it can't read one.
	List(context.Context, Room) ([]Filed, error)
}

// ConfirmingStore is a Store that can keep Confirmed classes. Of two hosts who build on the same
// save, it lets only the first go on. Every store in this module is one.
type ConfirmingStore interface {
	Store
	// Replace is Save for a batch of any length, which it stores whole or not at all. It does so only if the
	// stored record of the batch's first entity has the stamp was, or for the zero Stamp, if there is none.
	// Otherwise its error wraps [ErrConflict].
	Replace(ctx context.Context, room Room, was Stamp, batch []Filed) error
}

// SkippedError is the error of a Load or a Save that did all its work, except for
// stored records that it can't read. It has left those as they are, and Load
// returns the rest along with it.
type SkippedError struct {
	// IDs are those of the entities, as far as they are known.
	IDs []string
	// Err names the records, and wraps [ErrDamaged] or [ErrLaterFormat].
	Err error
}

func (e *SkippedError) Error() string { return e.Err.Error() }
func (e *SkippedError) Unwrap() error { return e.Err }

// MaxBatch limits the records in one [Store.Save].
const MaxBatch = 128

// What a store's errors may wrap.
var (
	// ErrReadOnly means that this player may not write the room. A visitor then
	// stops saving, while to an owner or a dedicated peer it is an outage.
	ErrReadOnly = errors.New("only the room's owner may save it")
	// ErrConflict means that someone else has saved first.
	ErrConflict = errors.New("the save has changed meanwhile")
	// ErrLaterFormat means that a later release wrote what is stored.
	ErrLaterFormat = errors.New("it was saved by a later release; update this program")
	// ErrDamaged means that what is stored can't be read.
	ErrDamaged = errors.New("it is damaged")
)

// Room names what is saved.
type Room struct {
	Game, Name string
	// Owner is the player whom the signaler takes for the owner. A store that is one
	// player's own ignores it. One that many share may keep a save for each owner.
	Owner string
}

// Query asks for a zone's records. Placed entities are asked for by ID, so they
// keep their state when an edit of the map moves them to another zone.
type Query struct {
	Placed []string
	// Zone is the one whose spawned entities are wanted.
	Zone string
	// Now is the room time.
	Now time.Duration
}

// Filed is a record on its way to a store.
type Filed struct {
	*Record
	// Zone is that of a spawned entity, and "" for a placed one.
	Zone string
}

// Restore returns a saved record of d as today's class can hold it: without the
// attributes that the class has lost, or that now have another kind.
//
// Deprecated: Only the library commits records. A game or a store has no use for this.
func (d *Def) Restore(r *Record) *Record {
	fitted := *r
	fitted.Attributes = slices.DeleteFunc(slices.Clone(r.Attributes), func(a Attribute) bool {
		return d.Class.CheckAttribute(a.Name, a.Value) != nil
	})
	return &fitted
}
