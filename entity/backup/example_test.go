package backup_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/entity/backup"
	"github.com/zonemesh/zonemesh/entity/filestore"
)

const exported = `{
	"zonemeshSave": 1, "game": "my-game", "room": "HOME",
	"records": [{"record": {
		"format": 1, "id": "gate", "counter": 1798000000000, "writer": "aa0000000000000000000000000000bb",
		"attributes": [{"name": "open", "kind": "bool", "value": "true"}]
	}}]
}`

func restore(ctx context.Context, dir string) error {
	store, err := filestore.Open(dir)
	if err != nil {
		return err
	}
	defer store.Close()

	save, err := backup.Read(strings.NewReader(exported))
	if err != nil {
		return err
	}
	room := entity.Room{Game: save.Game, Name: save.Room}
	if err := save.Import(ctx, store, room); err != nil {
		return err
	}

	again, err := backup.Export(ctx, store, room)
	if err != nil {
		return err
	}
	fmt.Println("the store has", again.Records[0].ID)
	return nil
}

// An exported room goes into an empty store, and comes out again.
func Example() {
	dir, err := os.MkdirTemp("", "saves")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if err := restore(context.Background(), dir); err != nil {
		fmt.Println(err)
	}
	// Output: the store has gate
}
