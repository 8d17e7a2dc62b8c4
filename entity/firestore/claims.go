package firestore

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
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
	// Parent is the ID of the room's claim, in that of a generated level. Its writers count for both.
	Parent string `firestore:"parent,omitempty"`
}

func (s *Store) byName(r entity.Room) *firestore.DocumentRef {
	return s.db.Collection(rooms).Doc(hashed(r.Game + "\n" + r.Name))
}

func (s *Store) byOwner(r entity.Room) *firestore.DocumentRef {
	sum := sha256.Sum256([]byte(r.Owner))
	return s.db.Collection(rooms).Doc(s.byName(r).ID + "-" + hex.EncodeToString(sum[:]))
}

// isDedicated goes by the player's token. Firestore checks that; here it only picks a claim.
func (s *Store) isDedicated(ctx context.Context) (bool, error) {
	var claims struct {
		Dedicated bool `json:"dedicated"`
	}
	token, err := s.cfg.Token(ctx)
	if parts := strings.Split(token, "."); len(parts) == 3 {
		// Firestore will refuse a token that is malformed.
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &claims)
	}
	return claims.Dedicated, err
}

// save is where a room is stored.
type save struct {
	*firestore.DocumentRef
	// claim is for making that, if it doesn't exist.
	claim claim
	// earlier, unless nil, is where a game of the first release saves the same owner's room.
	earlier *save
}

func (sv save) record(id string) *firestore.DocumentRef {
	return sv.Collection(records).Doc(hashed(id))
}

var levelName = regexp.MustCompile(`^(.+)@[0-9A-F]{16}$`)

// locate finds a save, or where it is to be made. It costs two reads, and four for a level.
func (s *Store) locate(ctx context.Context, room entity.Room) (save, error) {
	sv, err := s.locateAlone(ctx, room)
	level := levelName.FindStringSubmatch(room.Name)
	if err != nil || level == nil {
		return sv, err
	}
	room.Name = level[1]
	parent, err := s.locateAlone(ctx, room)
	if err != nil {
		return save{}, err
	}
	sv.claim.Parent = parent.ID
	return sv, nil
}

func (s *Store) locateAlone(ctx context.Context, room entity.Room) (save, error) {
	isDedicated, err := s.isDedicated(ctx)
	if err != nil {
		return save{}, fmt.Errorf("getting the player's token: %w", err)
	}
	read, err := s.db.GetAll(ctx, []*firestore.DocumentRef{s.byName(room), s.byOwner(room)})
	if err != nil {
		return save{}, explain(err)
	}
	own := claim{Game: room.Game, Room: room.Name, Owner: room.Owner}
	byName, byOwner := save{DocumentRef: read[0].Ref, claim: own}, save{DocumentRef: read[1].Ref, claim: own}
	isNameOwners := read[0].Exists() && read[0].Data()["owner"] == room.Owner
	switch {
	case read[1].Exists() && isNameOwners:
		byOwner.earlier = &byName
	case read[1].Exists():
	case isNameOwners || isDedicated || room.Owner == "":
		// A keeper has one save of a name, whichever player happens to make the room.
		return byName, nil
	}
	return byOwner, nil
}

// Share lets other players save a room and its levels too, in place of those whom it was shared with before.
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
