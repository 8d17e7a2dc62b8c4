package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/newest"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// shelf is the store, and what decides the names that the room has in it.
type shelf struct {
	store entity.Store
	claim *claim // nil unless the store remembers owners
	// spellings are those of the room's name, the normal one first. The first release saved
	// a room under its name as that was typed. Most names have one.
	spellings []string
	// visitor is this peer's player, if the room is that of another who has a save of it.
	visitor string
	// level follows each name.
	level  string
	sealer sealer
}

// claim is whose the store's save under the room's name is. That never changes, so it is asked until it has answered once.
type claim struct {
	store entity.OwnedStore
	known atomic.Pointer[string]
}

func (c *claim) owner(ctx context.Context, room entity.Room) (string, error) {
	if known := c.known.Load(); known != nil {
		return *known, nil
	}
	owner, err := c.store.Claim(ctx, room)
	if err == nil {
		c.known.Store(&owner)
	}
	return owner, err
}

// shelf is called with the mutex held.
func (s *Session) shelf() shelf {
	claims := &s.node.State().Signaler.Claims
	sh := shelf{store: s.settings.Store, claim: s.claim, spellings: signaling.Spellings(claims.Room, s.settings.Hello.Room)}
	sh.level, sh.sealer = s.settings.Node.LevelName, s.sealer()
	if claims.OwnerSaves && claims.Owner != claims.Player && !state.MayKeep(claims.Role) {
		sh.visitor = claims.Player
	}
	return sh
}

// names returns those to load from. The first is also the one to save under.
func (sh shelf) names(ctx context.Context, room entity.Room) ([]string, error) {
	names, err := sh.namesOfRoom(ctx, room)
	if sh.level != "" {
		names = []string{names[0] + sh.level} // the first release had no levels
	}
	return names, err
}

// MaxLevelledRoom leaves space in a room's name for a level's.
const MaxLevelledRoom = peer.MaxName - len("@0123456789ABCDEF")

// LevelName returns what follows a room's name in the save of a generated world. A
// party that comes back to a set-up finds it as they left it, by whichever way they came.
func LevelName(l signaling.Level) string {
	sum := sha256.Sum256(l.Setup)
	return fmt.Sprintf("@%X", sum[:8])
}

func (sh shelf) namesOfRoom(ctx context.Context, room entity.Room) ([]string, error) {
	if sh.claim == nil {
		return sh.spellings, nil
	}
	owner, err := sh.claim.owner(ctx, room)
	if isOverOwnSave := sh.visitor != "" && owner == sh.visitor; isOverOwnSave {
		return []string{room.Name + " of " + room.Owner}, err // no room's name has a space
	}
	return sh.spellings, err
}

func (sh shelf) save(ctx context.Context, room entity.Room, batch []entity.Filed) error {
	names, err := sh.names(ctx, room)
	if err != nil {
		return err
	}
	room.Name = names[0]
	return sh.store.Save(ctx, room, sh.sealer.seal(room, batch))
}

// replace is for a store that the settings have been checked for: an [entity.ConfirmingStore].
func (sh shelf) replace(ctx context.Context, room entity.Room, was entity.Stamp, batch []entity.Filed) error {
	names, err := sh.names(ctx, room)
	if err != nil {
		return err
	}
	room.Name = names[0]
	return sh.store.(entity.ConfirmingStore).Replace(ctx, room, was, sh.sealer.seal(room, batch))
}

// isComplete reports whether a call to the store has done all that can be done.
func isComplete(err error) bool {
	_, isPartial := errors.AsType[*entity.SkippedError](err)
	return err == nil || isPartial
}

// load returns the newest record of each entity under any of the room's names.
func (sh shelf) load(ctx context.Context, room entity.Room, q entity.Query) (records []*entity.Record, skipped error) {
	names, err := sh.names(ctx, room)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		room.Name = name
		found, err := sh.sealer.load(ctx, sh.store, room, q)
		if !isComplete(err) {
			return nil, err
		}
		skipped = cmp.Or(skipped, err)
		records = append(records, found...)
	}
	return newest.Records(records), skipped
}
