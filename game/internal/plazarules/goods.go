package plazarules

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
)

// Each player has a pack, and chests stand about. Both are Confirmed, so no good is ever doubled or lost.
// A good goes between a pack and a chest by a transfer. All packs are in one zone, so a trade is a group.

// Kinds is what packs and chests can hold.
var Kinds = []string{"apple", "gem", "crown"}

// PackSize is the most goods in a pack.
const PackSize = 20

// Goods counts them by kind, and has no entry for none.
type Goods map[string]int

// Count returns how many there are in all.
func (g Goods) Count() (count int) {
	for _, n := range g {
		count += n
	}
	return count
}

// Plus returns g with more goods, or with a sign of -1 with fewer. It fails if there aren't enough.
func (g Goods) Plus(sign int, other Goods) (Goods, error) {
	sum := Goods{}
	for _, kind := range Kinds {
		switch n := g[kind] + sign*other[kind]; {
		case n < 0:
			return nil, fmt.Errorf("there is no %s to spare", kind)
		case n > 0:
			sum[kind] = n
		}
	}
	return sum, nil
}

// check is for goods that another player has named.
func (g Goods) check() error {
	for kind, n := range g {
		if !slices.Contains(Kinds, kind) || n < 1 || n > PackSize {
			return errors.New("there are no such goods")
		}
	}
	return nil
}

// Offer is a player's side of a trade.
type Offer struct {
	// To is the other player's pack, or "".
	To    string
	Gives Goods
	// HasAccepted says that the player agrees to this, in return for Takes.
	HasAccepted bool
	Takes       Goods
}

// Agrees reports whether the player has accepted the other side as that is now.
func (o Offer) Agrees(other Offer) bool { return o.HasAccepted && maps.Equal(o.Takes, other.Gives) }

// The attributes.
const (
	Holds  entity.Field[Goods] = "goods"
	Offers entity.Field[Offer] = "offer"
)

func goodsClasses() []*entity.Class {
	return []*entity.Class{{
		Name:       "pack",
		Confirmed:  true,
		Attributes: entity.Attributes{"goods": entity.Data(Goods{}), "offer": entity.Data(Offer{})},
		Inputs:     inputs{"Store": entity.Taking(store), "Offer": entity.Taking(offer), "Accept": entity.Taking(accept)},
		Receive:    entity.Taking(receive),
	}, {
		Name:       "chest",
		Confirmed:  true,
		Attributes: entity.Attributes{"goods": entity.Data(Goods{})},
		Inputs:     inputs{"Take": entity.Taking(loot)},
		Receive:    entity.Taking(receive),
	}}
}

// change adds goods to an entity, or takes them out.
func change(tx *entity.Tx, sign int, goods Goods) error {
	if err := goods.check(); err != nil {
		return err
	}
	held, err := Holds.Get(tx).Plus(sign, goods)
	if err != nil {
		return err
	}
	if sign > 0 && entity.IsOfPlayer(tx.ID()) && held.Count() > PackSize && !tx.IsRefund() {
		return fmt.Errorf("a pack holds only %d things", PackSize)
	}
	Holds.Set(tx, held)
	return nil
}

func receive(tx *entity.Tx, goods Goods) error { return change(tx, 1, goods) }

func loot(tx *entity.Tx, goods Goods) error {
	tx.Transfer(entity.OfPlayer(tx.Sender().Player), entity.Data(goods))
	return change(tx, -1, goods)
}

type deposit struct {
	Chest string
	Goods Goods
}

func store(tx *entity.Tx, d deposit) error {
	tx.Transfer(d.Chest, entity.Data(d.Goods))
	return change(tx, -1, d.Goods)
}

// offer withdraws any acceptance of this player's. The other's lapses, since it names what was offered before.
func offer(tx *entity.Tx, o Offer) error {
	if _, err := Holds.Get(tx).Plus(-1, o.Gives); err != nil {
		return err
	}
	if o.To == tx.ID() || o.To != "" && !entity.IsOfPlayer(o.To) {
		return errors.New("a trade is with another player")
	}
	Offers.Set(tx, Offer{To: o.To, Gives: o.Gives})
	return o.Gives.check()
}

// accept names what the player saw on the other side. The second acceptance makes the trade.
func accept(tx *entity.Tx, takes Goods) error {
	mine := Offers.Get(tx)
	partner, err := tx.With(mine.To)
	if err != nil {
		return err
	}
	theirs := Offers.Get(partner)
	if theirs.To != tx.ID() || !maps.Equal(theirs.Gives, takes) {
		return errors.New("the other side of the trade has changed")
	}
	mine.HasAccepted, mine.Takes = true, takes
	if !theirs.Agrees(mine) {
		Offers.Set(tx, mine)
		return nil
	}
	Offers.Set(tx, Offer{})
	Offers.Set(partner, Offer{})
	return errors.Join(change(tx, -1, mine.Gives), change(partner, -1, theirs.Gives), change(tx, 1, theirs.Gives), change(partner, 1, mine.Gives))
}
