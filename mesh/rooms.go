package mesh

import (
	"context"
	"fmt"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/live"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// RoomInfo is a room as it is seen from outside. Its name, version and tags are single printable lines.
type RoomInfo struct {
	// Room and Version are for the Config that joins it. Room is in capitals, without spaces, so put a title to show in a tag.
	Room, Version string
	// Players counts the peers that are connected, spectators too.
	Players, Capacity   int
	HasPassword, Locked bool
	Tags                map[string]string
	Setup               string
}

// RoomQuery picks public rooms. The zero value asks for the first 50.
type RoomQuery struct {
	// Tags are those that a room must have, with the same values.
	Tags map[string]string
	// Joinable leaves out rooms that are full or locked, that have another Version than the
	// Config, or, unless the Config's World is nil, another world.
	Joinable bool
	// After is the Next of the page before.
	After string
	// Limit is the most rooms on the page, up to 100. Rooms with long tags or set-ups make it shorter.
	Limit int
}

// RoomPage is some rooms, in the order of their names.
type RoomPage struct {
	Rooms []RoomInfo
	// Next is empty on the last page.
	Next string
}

// ListRooms returns a page of the public rooms of cfg.Game, without joining one. It needs no
// sign-in. It waits for cfg.Signaler for up to 10 s, so call it off the game's loop. Its errors
// are those of [Join].
func ListRooms(ctx context.Context, cfg Config, q RoomQuery) (RoomPage, error) {
	return listRooms(askerOf(ctx, cfg), cfg, q)
}

// FindRoom is [ListRooms] for the one room that cfg.Room names, so that a game can build its
// world from the Setup before it joins. A private room is found too, given its Password.
func FindRoom(ctx context.Context, cfg Config) (RoomInfo, error) {
	return findRoom(askerOf(ctx, cfg), cfg)
}

func askerOf(ctx context.Context, cfg Config) session.Asker {
	return func(q *signaling.Query) (*signaling.Page, error) { return live.Query(ctx, cfg.Signaler, q) }
}

func listRooms(ask session.Asker, cfg Config, q RoomQuery) (RoomPage, error) {
	query := &signaling.Query{Game: cfg.Game, Tags: q.Tags, After: q.After, Limit: q.Limit}
	if q.Joinable {
		query.Joinable = &signaling.Terms{Version: cfg.Version}
		if cfg.World != nil {
			query.Joinable.Protocol, query.Joinable.World = protocolOf(cfg.World), cfg.World.Hash()
		}
	}
	page, err := askForPage(ask, query)
	if err != nil {
		return RoomPage{}, fmt.Errorf("listing rooms: %w", err)
	}
	return page, nil
}

func findRoom(ask session.Asker, cfg Config) (RoomInfo, error) {
	if err := peer.CheckName(signaling.CanonicalRoom(cfg.Room)); err != nil {
		return RoomInfo{}, fmt.Errorf("%w: Room %w", ErrConfig, err)
	}
	page, err := askForPage(ask, &signaling.Query{Game: cfg.Game, Room: cfg.Room, Password: cfg.Password})
	if err == nil && len(page.Rooms) == 0 {
		err = ErrNoRoom
	}
	if err != nil {
		return RoomInfo{}, fmt.Errorf("finding room %q: %w", cfg.Room, err)
	}
	return page.Rooms[0], nil
}

func askForPage(ask session.Asker, q *signaling.Query) (RoomPage, error) {
	if err := q.Check(); err != nil {
		return RoomPage{}, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	answer, err := ask(q)
	if err != nil {
		return RoomPage{}, err
	}
	page := RoomPage{Next: answer.Next}
	for _, s := range answer.Rooms {
		if err := s.Check(); err != nil {
			return RoomPage{}, fmt.Errorf("%w: %w", ErrNotSignaler, err)
		}
		page.Rooms = append(page.Rooms, RoomInfo{
			Room:        s.Room,
			Version:     s.Terms.Version,
			Players:     s.Players,
			Capacity:    s.Capacity,
			HasPassword: s.Password,
			Locked:      s.Locked,
			Tags:        s.Tags,
			Setup:       string(s.Setup),
		})
	}
	return page, nil
}
