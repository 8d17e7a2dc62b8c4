package entity

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zonemesh/zonemesh/internal/effects"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// This file is what only the handlers of a Confirmed class can do.

func (tx *Tx) needConfirmed(what string) {
	if !tx.def.Class.Confirmed {
		tx.fail(fmt.Errorf("class %s can't %s, since it isn't Confirmed", tx.def.Class.Name, what))
	}
}

// With returns a Tx that changes another entity of the zone along with this one: both
// change, or neither does. Up to [MaxGroup] entities can join such a group, and their classes
// must be Confirmed. If the entity can't join, the error says why and the input is refused.
func (tx *Tx) With(id string) (*Tx, error) {
	if i := slices.IndexFunc(tx.group, func(member *Tx) bool { return member.def.ID == id }); i >= 0 {
		return tx.group[i], nil
	}
	tx.needConfirmed("change another entity")
	other, exists := tx.Entity(id)
	switch {
	case !exists:
		tx.fail(fmt.Errorf("there is no entity %.70q in zone %q; one in another zone takes a Transfer", id, tx.def.Zone))
	case !other.def.Class.Confirmed:
		tx.fail(fmt.Errorf("%q can't join a group, since class %s isn't Confirmed; Send it an input", id, other.def.Class.Name))
	case len(tx.group) == MaxGroup:
		tx.fail(fmt.Errorf("one input can change at most %d entities", MaxGroup))
	}
	if tx.err != nil {
		return nil, tx.err
	}
	return tx.join(other.def, other.record), nil
}

// Transfer sends a parcel, the [Data] of an item, to an entity in any zone. Take the
// item out of this entity in the same handler. The target's Receive handler then runs exactly
// once, however long that takes. If it refuses, this entity's own Receive gets the parcel back.
//
// A parcel takes up to [MaxArg] bytes, and both classes must be Confirmed.
func (tx *Tx) Transfer(target string, parcel Value) {
	tx.needConfirmed("make a transfer")
	switch err := parcel.check(); {
	case tx.def.Class.Receive == nil:
		tx.fail(fmt.Errorf("class %s can't make a transfer, since it has no Receive handler to take a refund", tx.def.Class.Name))
	case peer.CheckName(target) != nil:
		tx.fail(fmt.Errorf("%.70q is not the name of an entity", target))
	case parcel.kind != KindData:
		tx.fail(fmt.Errorf("a parcel is data, and not %v; make it with entity.Data", parcel.kind))
	case err != nil:
		tx.fail(fmt.Errorf("the parcel %w", err))
	case len(parcel.data) > MaxArg:
		tx.fail(fmt.Errorf("the parcel is %d bytes long; the limit is %d", len(parcel.data), MaxArg))
	case len(tx.transfers) == MaxTransfers:
		tx.fail(fmt.Errorf("one input can make at most %d transfers", MaxTransfers))
	default:
		tx.transfers = append(tx.transfers, effects.Transfer{ID: tx.derive(), Source: tx.def.ID, Target: target, Parcel: parcel.data})
	}
}

// IsRefund reports, in a Receive handler, whether the parcel is one of the entity's own that
// [Tx.Source] has refused. A refund brings a despawned entity back, with its class's defaults. One that the
// handler refuses too stays in escrow, and is tried again.
func (tx *Tx) IsRefund() bool { return tx.in.Name == effects.Refund }

// receive runs the Receive handler. It needs no receipt, since the zone's ledger notes each parcel.
func (d *Def) receive(r *Record, in Input, h Host) (Commit, error) {
	if d.Class.Receive == nil {
		return Commit{}, fmt.Errorf("class %s has no Receive handler", d.Class.Name)
	}
	if r.Gone && in.Name != effects.Refund {
		return Commit{}, ErrGone
	}
	tx := d.begin(r, in, h)
	if r.Gone {
		tx.revive()
	}
	return tx.run(d.Class.Receive)
}

// revive gives an entity its class's defaults. What it held when it was despawned went with it, or is in the parcel.
func (tx *Tx) revive() {
	tx.record.Gone, tx.record.Attributes = false, nil
	for name := range tx.def.Attributes {
		tx.record.set(name, tx.def.Class.Attributes[name])
	}
}

const playerPrefix = SpawnPrefix + "player-"

// OfPlayer returns the ID of a player's own entity, in a world that has such; see world.Spec.Players.
// The player is a [peer.Info.Player].
func OfPlayer(player string) string {
	sum := sha256.Sum256([]byte(player))
	return playerPrefix + hex.EncodeToString(sum[:16])
}

// IsOfPlayer reports whether id is that of a player's own entity.
func IsOfPlayer(id string) bool { return strings.HasPrefix(id, playerPrefix) }

var errNotOwn = errors.New("a player's own entity takes inputs from that player alone")

func (d *Def) checkSender(in Input) error {
	if IsOfPlayer(d.ID) && in.Source == "" && d.ID != OfPlayer(in.Sender.Player) {
		return errNotOwn
	}
	return nil
}
