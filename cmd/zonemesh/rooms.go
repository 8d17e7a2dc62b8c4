package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/mesh"
)

const roomsUsage = `--signaler URL [flags]

Lists a game's public rooms, one a line.`

// roomLine is for scripts: add to it, but rename nothing.
type roomLine struct {
	Room     string            `json:"room"`
	Players  int               `json:"players"`
	Capacity int               `json:"capacity"`
	Password bool              `json:"password"`
	Locked   bool              `json:"locked"`
	Tags     map[string]string `json:"tags"`
}

func runRooms(ctx context.Context, std cli.IO, args []string) error {
	var cfg mesh.Config
	query := mesh.RoomQuery{Limit: 100}
	f := cli.NewFlags("zonemesh rooms", roomsUsage)
	f.StringVar(&cfg.Signaler, "signaler", "", "the signaler's base `URL`")
	f.StringVar(&cfg.Game, "game", plaza.Name, "the `NAME` of the game")
	f.Var((*cli.Tags)(&query.Tags), "tag", "list only rooms with this tag; may be repeated")
	f.BoolVar(&query.Joinable, "joinable", false, "leave out rooms that are full, locked or of another --game-version")
	f.StringVar(&cfg.Version, "game-version", "", "the `VERSION` of that game")
	asJSON := f.Bool("json", false, "print one JSON object a line")
	if err := f.Parse(std, args, 0, "signaler"); err != nil {
		return err
	}
	for {
		page, err := mesh.ListRooms(ctx, cfg, query)
		if errors.Is(err, mesh.ErrConfig) {
			return f.Misuse("%w", err)
		}
		if err != nil {
			return err
		}
		if len(page.Rooms) == 0 && query.After == "" && !*asJSON {
			std.Warnf("The game %q has no such public room.", cfg.Game)
		}
		for _, room := range page.Rooms {
			if err := printRoom(std, room, *asJSON); err != nil {
				return err
			}
		}
		if page.Next <= query.After {
			return nil
		}
		query.After = page.Next
	}
}

func printRoom(std cli.IO, room mesh.RoomInfo, asJSON bool) error {
	if asJSON {
		line := roomLine{Room: room.Room, Players: room.Players, Capacity: room.Capacity, Password: room.HasPassword, Locked: room.Locked, Tags: map[string]string{}}
		maps.Copy(line.Tags, room.Tags)
		return json.NewEncoder(std.Out).Encode(line)
	}
	words := []string{fmt.Sprintf("%-8s %d/%d", room.Room, room.Players, room.Capacity)}
	if room.HasPassword {
		words = append(words, "password")
	}
	if room.Locked {
		words = append(words, "locked")
	}
	for _, key := range slices.Sorted(maps.Keys(room.Tags)) {
		words = append(words, fmt.Sprintf("%q", key+"="+room.Tags[key]))
	}
	std.Printf("%s\n", strings.Join(words, "  "))
	return nil
}
