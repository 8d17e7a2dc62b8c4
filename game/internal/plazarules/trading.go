package plazarules

import (
	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
)

// tradeReach is how near another player must be to trade with.
const tradeReach = 4

// HasPack reports whether the level gives players one.
func (l *Level) HasPack() bool { return l.World.Players().Class != "" }

func send[T any](p *Player, id, name string, arg T) {
	encoded, err := entity.Encode(arg)
	if err != nil {
		p.Refusal = err.Error()
		return
	}
	p.input(id, name, string(encoded), nil)
}

// Loot moves one good from the open chest to the player's pack.
func (p *Player) Loot(kind string) {
	if Holds.Get(p.Session.OwnEntity()).Count() >= PackSize {
		p.Refusal = "your pack is full"
		return
	}
	send(p, p.Chest, "Take", Goods{kind: 1})
}

// Stow moves one the other way.
func (p *Player) Stow(kind string) {
	send(p, p.Session.OwnEntity().ID, "Store", deposit{Chest: p.Chest, Goods: Goods{kind: 1}})
}

// Partner returns whom the player would trade with: someone in reach who is asking, or else the nearest.
func (p *Player) Partner() (partner mesh.Player, ok bool) {
	for other := range p.Session.Players() {
		if other.Pos.Dist(p.Pos) > tradeReach || other.Player == p.Session.Self().Player {
			continue
		}
		if p.IsAskedBy(other) {
			return other, true
		}
		if !ok || other.Pos.Dist(p.Pos) < partner.Pos.Dist(p.Pos) {
			partner, ok = other, true
		}
	}
	return partner, ok
}

// IsAskedBy reports whether another player has an offer open to this one.
func (p *Player) IsAskedBy(other mesh.Player) bool {
	return p.Level.HasPack() && Offers.Get(p.Session.Entity(entity.OfPlayer(other.Player))).To == p.Session.OwnEntity().ID
}

// MakeOffer sets the player's side of a trade. The zero Offer withdraws it.
func (p *Player) MakeOffer(o Offer) { send(p, p.Session.OwnEntity().ID, "Offer", o) }

// Accept agrees to a trade, in return for some goods.
func (p *Player) Accept(takes Goods) { send(p, p.Session.OwnEntity().ID, "Accept", takes) }
