// Command saves exports a room's save as JSON, and imports it again. It is apart
// from zonemesh so that bots and games needn't link Firestore.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/entity/backup"
)

const usage = `export|import FILE (--saves DIR | --project ID) [flags]

Exports a room's save to a new JSON file, or imports one. Do it while nobody is playing the room.

  saves export home.json --saves DIR --game plaza --room home
  saves import home.json --project ID --api-key KEY --email ADDRESS --owner PLAYER

An import goes to the game and the room that the file names, unless told otherwise.`

type options struct {
	flags   *cli.Flags
	path    string
	room    entity.Room
	replace bool
	source
}

func main() { cli.Main("saves", run) }

func run(ctx context.Context, std cli.IO, args []string) error {
	f := cli.NewFlags("saves", usage)
	o := &options{flags: f}
	f.StringVar(&o.room.Game, "game", "", "the `NAME` of the game")
	f.StringVar(&o.room.Name, "room", "", "the `NAME` of the room")
	f.BoolVar(&o.replace, "replace", false, "import over the save that the store has; export that first")
	f.StringVar(&o.dir, "saves", "", "the store is the file in this `DIR`")
	f.StringVar(&o.project, "project", "", "the store is the Firestore of the project with this `ID`")
	f.StringVar(&o.room.Owner, "owner", "", "with --project: the `PLAYER` whose save it is, unless it is a dedicated account's")
	o.signIn = f.AddSignIn()
	if err := f.Parse(std, args, 2); err != nil {
		return err
	}
	verb := f.Arg(0)
	o.path = f.Arg(1)
	switch {
	case verb != "export" && verb != "import" || o.path == "":
		return f.Misuse("say export or import, and name the file")
	case (o.dir == "") == (o.project == ""):
		return f.Misuse("name one store, with --saves or --project")
	case verb == "import":
		return importSave(ctx, std, o)
	case o.room.Name == "":
		return f.Misuse("an export needs --room")
	case o.replace:
		return f.Misuse("--replace is for an import")
	}
	return exportSave(ctx, std, o)
}

func exportSave(ctx context.Context, std cli.IO, o *options) error {
	if err := o.checkExists(); err != nil {
		return err
	}
	store, err := o.open(ctx)
	if err != nil {
		return err
	}
	defer store.Close() //nolint:errcheck // it was only read
	save, err := backup.Export(ctx, store, o.room)
	if errors.Is(err, backup.ErrNoSave) {
		return fmt.Errorf("%w; check --game and --room, and in Firestore --owner", err)
	}
	if err != nil {
		return err
	}
	if err := writeNew(o.path, save); err != nil {
		return err
	}
	std.Printf("Exported the room %q to %s (records: %d).\n", save.Room, o.path, len(save.Records))
	return nil
}

// writeNew replaces no file, since that may be the only backup.
func writeNew(path string, save *backup.Save) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(save.Write(file), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func importSave(ctx context.Context, std cli.IO, o *options) error {
	save, err := read(o.path)
	if err != nil {
		return err
	}
	if !o.flags.Changed("game") {
		o.room.Game = save.Game
	}
	if !o.flags.Changed("room") {
		o.room.Name = save.Room
	}
	store, err := o.open(ctx)
	if err != nil {
		return err
	}
	defer store.Close() //nolint:errcheck // each save was stored when it returned
	if o.replace {
		err = save.Replace(ctx, store, o.room, time.Now())
	} else {
		err = save.Import(ctx, store, o.room)
	}
	if errors.Is(err, backup.ErrOtherSave) {
		return fmt.Errorf("%w; nothing was changed. Give --replace, or another --room", err)
	}
	if err != nil {
		return err
	}
	std.Printf("Imported the room %q of the game %q (records: %d).\n", o.room.Name, o.room.Game, len(save.Records))
	return nil
}

func read(path string) (*backup.Save, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	save, err := backup.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return save, nil
}
