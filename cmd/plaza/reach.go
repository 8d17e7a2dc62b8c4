//go:build !js

package main

import (
	"context"
	"log/slog"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/game/plaza"
	"github.com/zonemesh/zonemesh/signal/host"
)

const defaultSaves = ""

// reach is how far away the other players are.
type reach struct {
	flags     *cli.Flags
	host, lan bool
	public    string
}

func addReachFlags(f *cli.Flags) *reach {
	r := &reach{flags: f}
	f.BoolVar(&r.host, "host", false, "host for friends from this machine, and print the command by which they join")
	f.StringVar(&r.public, "public", "", "with --host, your public `ADDRESS`, if you have forwarded the port yourself")
	f.BoolVar(&r.lan, "lan", false, "join a game on the local network, or start and announce one")
	return r
}

func (r *reach) check() error {
	switch {
	case r.host && r.lan:
		return r.flags.Misuse("give --host or --lan, and not both")
	case (r.host || r.lan) && r.flags.Changed("signaler"):
		return r.flags.Misuse("--signaler joins a game by its address, so it goes with neither --host nor --lan")
	case r.public != "" && !r.host:
		return r.flags.Misuse("--public goes with --host")
	}
	return nil
}

// open starts or finds the signaler that the flags ask for, and points the game at it.
func (r *reach) open(ctx context.Context, std cli.IO, o *plaza.Options) (stop func(), err error) {
	cfg := host.Config{PublicAddress: r.public}
	cfg.Signal.Logger = slog.New(slog.NewTextHandler(std.Err, &slog.HandlerOptions{Level: slog.LevelWarn}))
	if r.flags.Changed("listen") {
		cfg.Listen = o.Listen
	}
	if o.Referee && (r.host || r.lan) {
		if cfg.Signal.DedicatedToken, err = o.Token(ctx); err != nil {
			return nil, err
		}
	}
	o.StandIn = r.host || r.lan
	switch {
	case r.host:
		return hostForFriends(ctx, std, cfg, o)
	case r.lan:
		return r.meetOnLAN(ctx, std, cfg, o)
	}
	return func() {}, nil
}

func hostForFriends(ctx context.Context, std cli.IO, cfg host.Config, o *plaza.Options) (stop func(), err error) {
	server, err := host.FromHome(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if why := server.Unreachable(); why != nil {
		std.Warnf("plaza: %v.\nIf you have forwarded the port yourself, add --public and your public address.", why)
	}
	o.Signaler = server.LocalURL()
	o.Invite = func(_, room string) {
		if server.Unreachable() == nil {
			std.Printf("Friends join by running:\n  %s\n", cli.Invitation("plaza", server.URL(), room, o.Map))
		}
		if server.Unreachable() != nil || server.URL() != server.LocalURL() {
			std.Printf("On this network, they run:\n  %s\n", cli.Invitation("plaza", server.LocalURL(), room, o.Map))
		}
		if o.Password != "" {
			std.Printf("They must add the room's --password.\n")
		}
	}
	return server.Close, nil
}

func (r *reach) meetOnLAN(ctx context.Context, std cli.IO, cfg host.Config, o *plaza.Options) (stop func(), err error) {
	game, server, err := host.FindOrServe(ctx, "plaza", o.Room, cfg)
	if err != nil {
		return nil, err
	}
	o.Signaler = game.Signaler
	if !r.flags.Changed("room") {
		o.Room = game.Room
	}
	if server == nil {
		std.Printf("Found a game at %s.\n", game.Signaler)
		return func() {}, nil
	}
	std.Printf("Started a game. Others on this network join it with --lan.\n")
	return server.Close, nil
}
