package firebase

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"cloud.google.com/go/firestore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// placeDoc is a place that comes from a block. It tells other instances where its peer is.
type placeDoc struct {
	Conn     int64     `firestore:"conn"`
	Instance string    `firestore:"instance"`
	Until    int64     `firestore:"until"`
	Player   string    `firestore:"player"`
	Expires  time.Time `firestore:"expires"`
}

// placeIn returns the place in a document, or the zero Place if it no longer counts in a room.
func placeIn(r *directory.Room, snapshot *firestore.DocumentSnapshot) (directory.Place, error) {
	var doc placeDoc
	if err := snapshot.DataTo(&doc); err != nil {
		return directory.Place{}, err
	}
	place := directory.Place{Conn: uint64(doc.Conn), Instance: doc.Instance, Until: time.Duration(doc.Until), Player: doc.Player}
	_, blockExists := r.Places[blockID(place.Instance)]
	if !blockExists || place.Conn < r.First || place.HasLapsed(unixNow()) {
		return directory.Place{}, nil
	}
	return place, nil
}

// storedPlace is what Firestore has of a room and of one peer's place in it.
type storedPlace struct {
	key      directory.Key
	room     *directory.Room
	roomRead *firestore.DocumentSnapshot
	// place is zero if the peer has none.
	place    directory.Place
	isListed bool
	// placeRead is nil unless the place's own document was read.
	placeRead *firestore.DocumentSnapshot
}

func (s *storedPlace) isFromBlock() bool { return s.place.Conn != 0 && !s.isListed }

func (b *Backend) readPlace(ctx context.Context, k directory.Key, id peer.ID) (*storedPlace, error) {
	r, read, err := b.readRoom(ctx, k)
	if err != nil {
		return nil, err
	}
	s := &storedPlace{key: k, room: r, roomRead: read}
	s.place, s.isListed = r.Places[id]
	if c := censusOf(r); s.isListed || c.blocks == 0 && c.listed < listedPlaces {
		return s, nil
	}
	b.usage.reads.Add(1)
	s.placeRead, err = read.Ref.Collection(places).Doc(id.String()).Get(ctx)
	if status.Code(err) == codes.NotFound {
		return s, nil
	}
	if err == nil {
		s.place, err = placeIn(r, s.placeRead)
	}
	if err != nil {
		return nil, fmt.Errorf("reading a place: %w", err)
	}
	return s, nil
}

// view returns the room with the peer's place listed, and all the others counted.
func (s *storedPlace) view(id peer.ID, own *block) *directory.Room {
	view := *s.room
	view.Places = maps.Clone(s.room.Places)
	view.Lobby.Members = slices.Clone(s.room.Lobby.Members)
	c := censusOf(s.room)
	idle := max(own.sizeIn(s.room)-own.inUse(), 0)
	view.Unlisted = c.reserved - idle - c.blocks
	if s.isFromBlock() {
		view.Places[id] = s.place
		view.Unlisted--
		view.Last = max(view.Last, s.place.Conn)
	}
	return &view
}

// UpdatePlace is for the Handler.
func (b *Backend) UpdatePlace(ctx context.Context, k directory.Key, id peer.ID, change func(*directory.Room, string) bool) error {
	return b.update(ctx, k, func() error {
		s, err := b.readPlace(ctx, k, id)
		if err != nil {
			return err
		}
		own := b.blockOf(k)
		if !s.isFromBlock() || s.place.Instance != own.instance {
			delete(own.holders, id) // it has moved, or a write was lost
		}
		view := s.view(id, own)
		if !change(view, own.instance) {
			return nil
		}
		if isReborn := view.First != s.room.First; isReborn || b.belongsInList(s, own) {
			return b.writeRoom(ctx, k, view, s.roomRead)
		}
		if b.isDraining.Load() {
			return errors.New("this instance is shutting down")
		}
		if err := b.writeRest(ctx, s, view); err != nil || view.Places[id] == s.place {
			return err
		}
		b.keepBlock(k, own)
		return b.writePlace(ctx, s, own, id, view.Places[id])
	})
}

// writeRest stores what a change to a place from a block has done to the room's own document, which is usually nothing.
func (b *Backend) writeRest(ctx context.Context, s *storedPlace, view *directory.Room) error {
	listed := len(s.room.Places)
	maps.DeleteFunc(s.room.Places, func(id peer.ID, _ directory.Place) bool {
		_, isKept := view.Places[id]
		return !isKept
	})
	if view.Lobby.Version == s.room.Lobby.Version && len(s.room.Places) == listed {
		return nil
	}
	s.room.Lobby, s.room.Terms = view.Lobby, view.Terms
	return b.writeRoom(ctx, s.key, s.room, s.roomRead)
}

// belongsInList reports whether a place is to be kept in the room's own document.
func (b *Backend) belongsInList(s *storedPlace, own *block) bool {
	switch {
	case s.placeRead == nil:
		return true
	case s.isFromBlock() || own.sizeIn(s.room) > own.inUse():
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.allKnowBlocks {
		return censusOf(s.room).listed < listedPlaces
	}
	// An instance of the first release counts a block as one place.
	return len(s.room.Places) < signaling.DefaultPeers
}

// makeRoomInBlock leaves this instance's block with a free place.
func (b *Backend) makeRoomInBlock(ctx context.Context, s *storedPlace, own *block) error {
	if s.isFromBlock() && own.earmarked == 0 {
		if taken := own.takeOver(s.room, s.place.Instance); taken > 0 {
			if err := b.writeRoom(ctx, s.key, s.room, s.roomRead); err != nil {
				return err
			}
			own.earmarked, own.earmarkedUntil = taken-1, unixNow()+b.lease/3
			return nil
		}
	}
	if s.isFromBlock() && own.earmarked > 0 {
		own.earmarked--
	}
	if own.sizeIn(s.room) > own.inUse() {
		return nil
	}
	own.grow(s.room)
	return b.writeRoom(ctx, s.key, s.room, s.roomRead)
}

// writePlace stores a place that comes from this instance's block.
func (b *Backend) writePlace(ctx context.Context, s *storedPlace, own *block, id peer.ID, place directory.Place) error {
	if place.HasLapsed(unixNow()) {
		delete(own.holders, id)
		return b.delete(ctx, s.placeRead.Ref, firestore.LastUpdateTime(s.placeRead.UpdateTime))
	}
	if _, isHolder := own.holders[id]; !isHolder {
		if err := b.makeRoomInBlock(ctx, s, own); err != nil {
			return err
		}
	}
	// It counts from now, since a write that fails may have been stored.
	own.holders[id] = place
	b.usage.writes.Add(1)
	doc := placeDoc{Conn: int64(place.Conn), Instance: place.Instance, Until: int64(place.Until), Player: place.Player, Expires: time.Now().Add(keep)}
	if !s.placeRead.Exists() {
		_, err := s.placeRead.Ref.Create(ctx, doc)
		return err
	}
	fields := []firestore.Update{
		{Path: "conn", Value: doc.Conn},
		{Path: "instance", Value: doc.Instance},
		{Path: "until", Value: doc.Until},
		{Path: "player", Value: doc.Player},
		{Path: "expires", Value: doc.Expires},
	}
	_, err := s.placeRead.Ref.Update(ctx, fields, firestore.LastUpdateTime(s.placeRead.UpdateTime))
	return err
}

// maxPlayersPlaces limits the places of one player that are read in looking for their ghost.
const maxPlayersPlaces = 16

// Reclaim deletes the document of a place that is being kept. Its block counts it until its grace is over.
func (b lobbies) Reclaim(ctx context.Context, k directory.Key, player string) (freed bool, connected map[peer.ID]directory.Place, err error) {
	r, read, err := b.readRoom(ctx, k)
	if err != nil {
		return false, nil, err
	}
	docs, err := b.query(ctx, read.Ref.Collection(places).Where("player", "==", directory.PlayerTag(player)).Limit(maxPlayersPlaces))
	if err != nil {
		return false, nil, err
	}
	connected = map[peer.ID]directory.Place{}
	for _, doc := range docs {
		var id peer.ID
		place, err := placeIn(r, doc)
		switch {
		case err != nil || place.Conn == 0 || id.UnmarshalText([]byte(doc.Ref.ID)) != nil:
		case place.IsConnected():
			connected[id] = place
		case b.delete(ctx, doc.Ref, firestore.LastUpdateTime(doc.UpdateTime)) == nil:
			return true, nil, nil
		}
	}
	return false, connected, nil
}
