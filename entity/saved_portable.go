package entity

import (
	"github.com/zonemesh/zonemesh/internal/portable"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// Every later release must read the types below.

type savedPortable struct {
	Of     string     `json:"of,omitempty"`
	Place  savedPlace `json:"place"`
	Parent string     `json:"parent,omitempty"`
	Offset savedPlace `json:"offset,omitzero"`
	Hop    uint32     `json:"hop,omitempty"`
	Onward string     `json:"onward,omitempty"`

	Holder    peer.ID `json:"holder,omitzero"`
	Authority peer.ID `json:"authority,omitzero"`
	Grabs     uint16  `json:"grabs,omitempty"`
	Turn      uint16  `json:"turn,omitempty"`
}

type savedPlace struct {
	Pos   [3]float64 `json:"pos"`
	Yaw   float64    `json:"yaw,omitempty"`
	Pitch float64    `json:"pitch,omitempty"`
	Pose  uint8      `json:"pose,omitempty"`
}

func savePlace(s motion.State) savedPlace {
	return savedPlace{Pos: [3]float64{s.Pos.X, s.Pos.Y, s.Pos.Z}, Yaw: s.Yaw, Pitch: s.Pitch, Pose: s.Pose}
}

func (s savedPlace) state() motion.State {
	return motion.State{Pos: motion.Vec{X: s.Pos[0], Y: s.Pos[1], Z: s.Pos[2]}, Yaw: s.Yaw, Pitch: s.Pitch, Pose: s.Pose}
}

func savePortable(p *portable.State) *savedPortable {
	if p == nil {
		return nil
	}
	return &savedPortable{
		Of: p.Of, Hop: p.Hop, Onward: p.Onward,
		Place: savePlace(p.Place.State), Parent: p.Place.Parent, Offset: savePlace(p.Place.Offset),
		Holder: p.Holder, Authority: p.Authority, Grabs: p.Grabs, Turn: p.Turn,
	}
}

func (d *restorer) portable(id string, s *savedPortable) *portable.State {
	if s == nil {
		return nil
	}
	p := &portable.State{
		Of: s.Of, Hop: s.Hop, Onward: s.Onward,
		Place:  portable.Place{State: s.Place.state(), Parent: s.Parent, Offset: s.Offset.state()},
		Holder: s.Holder, Authority: s.Authority, Grabs: s.Grabs, Turn: s.Turn,
	}
	d.note("portable", id, p.Check())
	return p
}
