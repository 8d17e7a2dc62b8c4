//go:build integration

package firestore

import (
	"errors"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// bank has two tills, of which the first has 9 coins. Its inputs move one coin to the entity that they name.
func bank(t *testing.T, players world.Players) *world.World {
	t.Helper()
	add := func(tx *entity.Tx, coins int64) error {
		tx.Set("coins", entity.Int(tx.Int("coins")+coins))
		return nil
	}
	till := &entity.Class{
		Name: "till", Confirmed: true, Attributes: entity.Attributes{"coins": entity.Int(0)},
		Receive: entity.Taking(add),
		Inputs: map[string]entity.Handler{
			"Hand": func(tx *entity.Tx) error {
				other, err := tx.With(string(tx.Arg()))
				if err != nil {
					return err
				}
				return errors.Join(add(tx, -1), add(other, 1))
			},
			"Send": func(tx *entity.Tx) error {
				tx.Transfer(string(tx.Arg()), entity.Data(1))
				return add(tx, -1)
			},
		},
	}
	w, err := world.New(world.Spec{Classes: []*entity.Class{till}, Players: players, Entities: []world.Entity{
		{ID: "left", Class: "till", Attributes: entity.Attributes{"coins": entity.Int(9)}}, {ID: "right", Class: "till"},
	}})
	must(t, err)
	return w
}

func (ev evening) enter(player string, cfg mesh.Config) *meshtest.Peer {
	ev.t.Helper()
	p, err := ev.JoinAs(meshtest.Account{Player: player, Role: peer.Player}, cfg, nil)
	must(ev.t, err)
	must(ev.t, ev.Settle(time.Minute))
	return p
}

func (ev evening) move(p *meshtest.Peer, input, to string) {
	ev.t.Helper()
	_, err := p.Input("left", input, []byte(to))
	must(ev.t, err)
	must(ev.t, ev.Settle(time.Minute))
}

func (e emulator) groups(t *testing.T) {
	w := bank(t, world.Players{})
	first := e.evening(t)
	first.enter("ada", mesh.Config{Room: "bank", World: w, Store: e.as(t, "ada"), NoHost: true})
	// The rules refuse this host, so its entries go through the owner.
	first.move(first.enter("bo", mesh.Config{Room: "bank", World: w, Store: e.as(t, "bo")}), "Hand", "right")
	ada := e.evening(t).enter("ada", mesh.Config{Room: "bank", World: w, Store: e.as(t, "ada")})
	if left, right := ada.Entity("left").Int("coins"), ada.Entity("right").Int("coins"); left != 8 || right != 1 {
		t.Errorf("the tills have %d and %d", left, right)
	}

	// The rules refuse the last record, whose stamp is too far ahead, and so all of them.
	store, room := e.as(t, "ada"), entity.Room{Game: "game", Name: "REFUSED", Owner: "ada"}
	record := func(id string, counter uint64) entity.Filed {
		return entity.Filed{Record: &entity.Record{ID: id, Stamp: entity.Stamp{Counter: counter, Writer: peer.ID{1}}}}
	}
	err := store.Replace(t.Context(), room, entity.Stamp{}, []entity.Filed{record("head", 1), record("a", 1), record("b", 1<<42)})
	found, listErr := store.List(t.Context(), room)
	if err == nil || listErr != nil || len(found) > 0 {
		t.Errorf("the save gave %v, and left %d records (%v)", err, len(found), listErr)
	}
}

func (e emulator) packs(t *testing.T) {
	w := bank(t, world.Players{Class: "till", OwnStore: true})
	for i, room := range []string{"here", "there"} {
		ev := e.evening(t)
		ev.enter("host", mesh.Config{Room: room, World: w})
		cy := ev.enter("cy", mesh.Config{Room: room, World: w, PlayerStore: e.as(t, "cy")})
		ev.move(cy, "Send", cy.OwnEntity().ID)
		if coins := cy.OwnEntity().Int("coins"); coins != int64(i+1) || cy.Store() != nil {
			t.Errorf("in room %s the pack has %d coins, and the store says %v", room, coins, cy.Store())
		}
	}
}
