package main

import (
	"context"
	"syscall/js"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/game/plaza"
)

// defaultSaves names the browser's database. A page is reloaded too easily to go unsaved.
const defaultSaves = "plaza"

// reach is that of a page, which can't host. Its invitation is its own address.
type reach struct{ flags *cli.Flags }

func addReachFlags(f *cli.Flags) reach { return reach{flags: f} }

func (reach) check() error { return nil }

func (r reach) open(_ context.Context, _ cli.IO, o *plaza.Options) (stop func(), err error) {
	o.Lobby = !r.flags.Changed("room")
	o.Invite = func(_, room string) {
		if show := js.Global().Get("zonemeshRoom"); show.Truthy() {
			show.Invoke(room)
		}
	}
	return func() {}, nil
}
