package plazarules

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// Items is what can be carried.
var Items = []string{"apple", "gem"}

const (
	itemLife = 5 * time.Minute
	regrowth = time.Second
	// furnitureRange is how far from where the map has it a piece can be moved.
	furnitureRange = 40
)

type inputs = map[string]entity.Handler

// classes returns plaza's own, but for those of arena.
func classes() []*entity.Class {
	zero := entity.Int(0)
	return []*entity.Class{
		// Each zone has a ground, which is what things are dropped on.
		{Name: "ground", Inputs: inputs{"Drop": drop}},
		{Name: "item", Attributes: entity.Attributes{"kind": entity.Text("")}, Inputs: inputs{"Take": func(tx *entity.Tx) error {
			tx.Despawn() // so that a second taker is refused
			return nil
		}}},
		{Name: "source", Attributes: entity.Attributes{"item": entity.Text("apple"), "taken": zero}, Inputs: inputs{"Take": func(tx *entity.Tx) error {
			if tx.Now().Sub(time.UnixMilli(tx.Int("taken"))) < regrowth {
				return errors.New("wait a moment")
			}
			return stamp(tx, "taken")
		}}},
		{Name: "creature", Attributes: entity.Attributes{"petted": zero}, Inputs: inputs{"Pet": func(tx *entity.Tx) error { return stamp(tx, "petted") }}},
		{
			// It is saved because the plates that it counts for are.
			Name: "pair", Saved: true, Attributes: entity.Attributes{"left": zero, "right": zero}, Outputs: []string{"OnBoth"},
			Inputs: inputs{"Left": weigh("left"), "Right": weigh("right")},
		},
		{Name: "jukebox", Saved: true, Attributes: entity.Attributes{"track": zero, "since": zero}, Inputs: inputs{"Next": func(tx *entity.Tx) error {
			track, _ := Playing(tx.Values, tx.Now())
			tx.Set("track", entity.Int(int64(track+1)))
			return stamp(tx, "since")
		}}},
		{Name: "furniture", Saved: true, Attributes: entity.Attributes{"dx": entity.Float(0), "dy": entity.Float(0)}, Inputs: inputs{"Move": rearrange}},
	}
}

func stamp(tx *entity.Tx, attribute string) error {
	tx.Set(attribute, entity.Int(tx.Now().UnixMilli()))
	return nil
}

func drop(tx *entity.Tx) error {
	var kind string
	var at motion.Vec
	if _, err := fmt.Sscan(string(tx.Arg()), &kind, &at.X, &at.Y); err != nil || !slices.Contains(Items, kind) {
		return errors.New("that can't be dropped")
	}
	tx.Spawn(entity.Spawn{Class: "item", Pos: at, Attributes: entity.Attributes{"kind": entity.Text(kind)}, Lifetime: itemLife})
	return nil
}

// weigh counts those who stand on one of two plates.
func weigh(plate string) entity.Handler {
	return func(tx *entity.Tx) error {
		change, err := entity.Parse(entity.KindInt, string(tx.Arg()))
		if err != nil || tx.Source() == "" {
			return errors.New("only a plate can weigh")
		}
		tx.Set(plate, entity.Int(max(tx.Int(plate)+change.Int(), 0)))
		if change.Int() > 0 && tx.Int("left") > 0 && tx.Int("right") > 0 {
			tx.Fire("OnBoth", nil)
		}
		return nil
	}
}

func rearrange(tx *entity.Tx) error {
	var to motion.Vec
	switch _, err := fmt.Sscan(string(tx.Arg()), &to.X, &to.Y); {
	case tx.Sender().Role != peer.Owner:
		return errors.New("only the room's owner can move the furniture")
	case err != nil || !(to.Dist(tx.Pos()) <= furnitureRange):
		return errors.New("it can't go there")
	}
	tx.Set("dx", entity.Float(to.X-tx.Pos().X))
	tx.Set("dy", entity.Float(to.Y-tx.Pos().Y))
	return nil
}

// Track is one of the jukebox's.
type Track struct {
	Title  string
	Length time.Duration
	// Beat is the time from one of its notes to the next.
	Beat time.Duration
}

// Tracks is what the jukebox plays, round and round.
var Tracks = []Track{
	{"Round Trip Waltz", 48 * time.Second, 600 * time.Millisecond},
	{"Jitter Bug", 36 * time.Second, 300 * time.Millisecond},
	{"Unordered, Unreliable", 60 * time.Second, 450 * time.Millisecond},
}

// Playing returns which track a jukebox is at, and how far into it. That follows
// from room time alone, so nothing is sent while it plays.
func Playing(jukebox entity.Values, now time.Time) (track int, at time.Duration) {
	var all time.Duration
	for _, t := range Tracks {
		all += t.Length
	}
	track, at = int(uint64(jukebox.Int("track"))%uint64(len(Tracks))), max(now.Sub(time.UnixMilli(jukebox.Int("since"))), 0)%all
	for ; at >= Tracks[track].Length; track = (track + 1) % len(Tracks) {
		at -= Tracks[track].Length
	}
	return track, at
}

// herd moves a creature one tick, for the peer that hosts it. Its goal follows
// from room time, so the next host carries on towards the same one.
func herd(s *mesh.Session, e mesh.Entity) {
	const speed, pasture, whim = 1.2, 3.0, 5 // m/s, m, s
	n := float64(s.Now().Unix() / whim % 1000)
	goal := s.World().Entity(e.ID).Pos.Add(motion.Vec{X: math.Sin(2.4 * n), Y: math.Cos(3.9 * n)}.Scale(pasture))
	state := motion.State{Pos: e.Pos, Yaw: e.Yaw}
	if way := goal.Sub(e.Pos); way.Len() > speed*Tick && !Petted(e, s.Now()) {
		state.Vel, state.Yaw = way.Scale(speed/way.Len()), math.Atan2(way.Y, way.X)
		state.Pos = state.Pos.Add(state.Vel.Scale(Tick))
	}
	_ = s.MoveEntity(e.ID, state) // the host may have changed since this frame's view
}

// Petted reports whether a creature is still enjoying it.
func Petted(e mesh.Entity, now time.Time) bool {
	return now.Sub(time.UnixMilli(e.Int("petted"))) < 2*time.Second
}
