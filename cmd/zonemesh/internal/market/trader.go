package market

import (
	"math/rand/v2"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
)

// Trader does something at random with the items that it can see.
type Trader struct {
	Random *rand.Rand
	// Others are the players who may be sent an item.
	Others []string
}

// Act sends one input, and returns its number. That is zero if there was nothing to do.
func (t Trader) Act(s *mesh.Session) (mesh.InputID, error) {
	own := s.OwnEntity()
	near := slices.DeleteFunc(slices.Collect(s.Entities()), func(e mesh.Entity) bool {
		return entity.IsOfPlayer(e.ID) || !e.Synced
	})
	if len(near) == 0 || !own.Synced {
		return 0, nil
	}
	e := pick(t, near)
	switch roll := t.Random.IntN(20); {
	case roll < 5:
		return t.move(s, own, "Send", chest(t.Random.IntN(Zones*chestsPerZone)))
	case roll < 7:
		return t.move(s, own, pick(t, []string{"Send", "Hand"}), entity.OfPlayer(pick(t, t.Others)))
	case e.Class == "button" && roll < 9:
		return s.Input(e.ID, "Press", nil)
	case e.Class == "loot" || roll < 14:
		return t.move(s, e, "Send", own.ID)
	case e.Class == "chest" && roll == 14:
		return s.Input(e.ID, pick(t, []string{"Spill", "Fuse"}), nil)
	case roll < 17:
		return t.move(s, e, "Send", pick(t, near).ID)
	}
	return t.move(s, e, "Hand", chest(int(s.World().Index(e.Zone))*chestsPerZone+t.Random.IntN(chestsPerZone)))
}

// HandOver moves an item from one chest of a zone to another.
func (t Trader) HandOver(s *mesh.Session, z int) (mesh.InputID, error) {
	order := t.Random.Perm(chestsPerZone)
	return t.move(s, s.Entity(chest(z*chestsPerZone+order[0])), "Hand", chest(z*chestsPerZone+order[1]))
}

func (t Trader) move(s *mesh.Session, from mesh.Entity, input, to string) (mesh.InputID, error) {
	held := items.Get(from)
	if len(held) == 0 {
		return 0, nil
	}
	arg, err := entity.Encode(order{Item: pick(t, held), To: to})
	if err != nil {
		return 0, err
	}
	return s.Input(from.ID, input, arg)
}

func pick[T any](t Trader, from []T) T { return from[t.Random.IntN(len(from))] }
