package firestore

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"cloud.google.com/go/firestore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/signaling"
)

// MaxWriters limits the players with whom an owner shares one save.
const MaxWriters = 64

// claim says whose a save is. The first save makes it, and its owner never changes.
//
// A claim's ID is the room's name and its owner, so nobody can take a name from anyone else.
// One whose ID is the name alone is a dedicated account's, or was made by the first release.
type claim struct {
	Game  string `firestore:"game"`
	Room  string `firestore:"room"`
	Owner string `firestore:"owner"`
	// Writers may save it too.
	Writers []string `firestore:"writers,omitempty"`
	// Kept says that a dedicated account saves it, whoever makes the room.
	Kept bool `firestore:"kept,omitempty"`
}

func (s *Store) byName(r entity.Room) *firestore.DocumentRef {
	return s.db.Collection(rooms).Doc(hashed(r.Game + "\n" + r.Name))
}

func (s *Store) byOwner(r entity.Room) *firestore.DocumentRef {
	sum := sha256.Sum256([]byte(r.Owner))
	return s.db.Collection(rooms).Doc(s.byName(r).ID + "-" + hex.EncodeToString(sum[:]))
}

// account is what the player's token says. Firestore checks the token; here it only picks a claim.
type account struct {
	Player      string `json:"sub"`
	IsDedicated bool   `json:"dedicated"`
}

func (s *Store) account(ctx context.Context) (a account, err error) {
	token, err := s.token(ctx)
	if parts := strings.Split(token, "."); len(parts) == 3 {
		// Firestore will refuse a token that is malformed.
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &a)
	}
	return a, err
}

// save is where a room is stored.
type save struct {
	*firestore.DocumentRef
	// claim is for making that, if it doesn't exist.
	claim claim
}

func (sv save) record(id string) *firestore.DocumentRef {
	return sv.Collection(records).Doc(hashed(id))
}

// locate finds a room's save, or where it is to be made. It costs two reads.
func (s *Store) locate(ctx context.Context, room entity.Room) (save, error) {
	me, err := s.account(ctx)
	if err != nil {
		return save{}, fmt.Errorf("getting the player's token: %w", err)
	}
	room.Owner = cmp.Or(room.Owner, me.Player)
	read, err := s.db.GetAll(ctx, []*firestore.DocumentRef{s.byName(room), s.byOwner(room)})
	if err != nil {
		return save{}, explain(err)
	}
	byName, byOwner := read[0], read[1]
	var named claim
	_ = byName.DataTo(&named) // one that is missing or unreadable is nobody's
	found := save{DocumentRef: byOwner.Ref, claim: claim{Game: room.Game, Room: room.Name, Owner: room.Owner}}
	isOperators := named.Kept || me.IsDedicated && (byName.Exists() || !byOwner.Exists())
	isFromFirstRelease := byName.Exists() && named.Owner == room.Owner && !byOwner.Exists()
	if isOperators || isFromFirstRelease {
		found.DocumentRef = byName.Ref
	}
	if me.IsDedicated && isOperators && !named.Kept {
		// The first fails if the claim exists, and the second under the rules of the first release.
		_, _ = byName.Ref.Create(ctx, found.claim)
		_, _ = byName.Ref.Update(ctx, []firestore.Update{{Path: "kept", Value: true}})
	}
	return found, nil
}

// Share lets other players save a room too, in place of those whom it was shared with before.
// It is for the room's owner. The others then give that player as mesh.Config.Owner, and so
// can play without them.
//
//	err := store.Share(ctx, entity.Room{Game: "my-game", Name: s.Room(), Owner: s.Lobby().Owner}, friends)
func (s *Store) Share(ctx context.Context, room entity.Room, players []string) error {
	if len(players) > MaxWriters {
		return fmt.Errorf("a save can be shared with %d players, and not with %d", MaxWriters, len(players))
	}
	room.Name = signaling.NormalRoom(room.Name)
	sv, err := s.locate(ctx, room)
	if err != nil {
		return err
	}
	// This fails if the claim exists. If it fails for another reason, so does the update.
	_, _ = sv.Create(ctx, sv.claim)
	_, err = sv.Update(ctx, []firestore.Update{{Path: "writers", Value: append([]string{}, players...)}})
	if status.Code(err) == codes.PermissionDenied {
		return fmt.Errorf("%w or share it, and Firestore's rules don't take this player for that; are they up to date?", entity.ErrReadOnly)
	}
	return explain(err)
}
