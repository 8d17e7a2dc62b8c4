package meshtest

import (
	"github.com/zonemesh/zonemesh/internal/replay"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
)

func init() {
	replay.Record = func(peer any) replay.Tape {
		p := peer.(*Peer)
		return tape{recorded: p.machine.Record(), cfg: p.cfg}
	}
}

type tape struct {
	recorded *sim.Tape
	cfg      mesh.Config
}

func (t tape) Load() (replay.Player, error) {
	playback, err := t.recorded.Load()
	if err != nil {
		return nil, err
	}
	return player{Playback: playback, published: session.Publish(playback.Session, t.cfg)}, nil
}

type player struct {
	*sim.Playback
	published any
}

func (p player) Session() any { return p.published }
