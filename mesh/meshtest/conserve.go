package meshtest

import (
	"github.com/fxamacker/cbor/v2"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/motion"
)

// Items tells the simulator where a game keeps its things of value. Each function
// counts them by a name of the game's choosing, such as "gold" or "sword #7".
type Items struct {
	// InEntity is given each entity of a Confirmed class. One that makes or uses up items can
	// keep a tally, and count what it has made as negative.
	InEntity func(mesh.Entity) map[string]int
	// InParcel is given what a handler gave [entity.Tx.Transfer]. It may be nil in a game without transfers.
	InParcel func(parcel entity.Value) map[string]int
}

// Conserve demands from now on that no item is duplicated or destroyed. That is checked at each change
// that is confirmed, over all rooms and players' own stores, and a breach is in [Sim.Err].
func (s *Sim) Conserve(items Items) {
	s.net.Conserve(sim.Rule{
		InEntity: func(d *entity.Def, r *entity.Record) sim.Goods {
			return items.InEntity(mesh.Entity{
				ID: d.ID, Class: d.Class.Name, Zone: d.Zone, State: motion.State{Pos: d.Pos}, Size: d.Size,
				Values: d.Values(r), Exists: true, Synced: true,
			})
		},
		InParcel: func(parcel string) sim.Goods {
			if items.InParcel == nil {
				return nil
			}
			return items.InParcel(entity.Data(cbor.RawMessage(parcel)))
		},
	})
}

// Audit counts what the simulation's checker has seen.
type Audit struct {
	// AppliedInputs counts those that were reported [mesh.Applied], and ExemptInputs those of them that needn't last.
	// An input is exempt if every peer that held its commit has gone and no store has it, or if a host worked
	// in its zone without the commit while a fault separated that host from all who held it.
	AppliedInputs, ExemptInputs int
	// ConfirmedInputs counts the inputs to Confirmed entities that were, and Transfers the parcels that were taken.
	ConfirmedInputs, Transfers int
	// Crossings counts the borders that portables have crossed.
	Crossings int
	// Duplicated and Destroyed are the most items that there have been too many, and too few; see [Sim.Conserve].
	Duplicated, Destroyed int
	// ItemsExempt says that something confirmed was lost, in a way that only a store could have prevented: each peer
	// that held it had gone or was long out of the signaler's reach, or a save came later. Items aren't counted after that.
	ItemsExempt bool
}

// Audit returns the figures so far.
func (s *Sim) Audit() Audit {
	a := s.net.Audit()
	applied, exempt := s.net.Survival()
	return Audit{
		AppliedInputs:   applied,
		ExemptInputs:    exempt,
		ConfirmedInputs: a.Inputs,
		Transfers:       a.Transfers,
		Crossings:       a.Crossings,
		Duplicated:      a.Duplicated,
		Destroyed:       a.Destroyed,
		ItemsExempt:     a.IsExempt,
	}
}
