package meshtest

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

// The stories of this world are about coins, in safes and in the players' purses.

// payment is the argument of a safe's inputs.
type payment struct {
	To    []string
	Coins int64
}

const safeSize = 50

func addCoins(tx *entity.Tx, coins int64) error {
	switch sum := tx.Int("coins") + coins; {
	case sum < 0:
		return errors.New("there aren't enough")
	case sum > safeSize && !tx.IsRefund():
		return errors.New("it is full")
	default:
		tx.Set("coins", entity.Int(sum))
		return nil
	}
}

func share(tx *entity.Tx, p payment) error {
	for _, id := range p.To {
		other, err := tx.With(id)
		if err != nil {
			return err
		}
		if err := errors.Join(addCoins(tx, -p.Coins), addCoins(other, p.Coins)); err != nil {
			return err
		}
	}
	tx.Reply(entity.Data(tx.Int("coins")))
	return nil
}

func remit(tx *entity.Tx, p payment) error {
	for _, id := range p.To {
		tx.Transfer(id, entity.Data(p.Coins))
	}
	return addCoins(tx, -p.Coins*int64(len(p.To)))
}

func safeClass(name string) *entity.Class {
	return &entity.Class{
		Name:       name,
		Confirmed:  true,
		Attributes: entity.Attributes{"coins": entity.Int(0), "rung": entity.Int(0)},
		Receive:    entity.Taking(addCoins),
		Inputs: map[string]entity.Handler{
			"Share": entity.Taking(share),
			"Remit": entity.Taking(remit),
			"Drop": entity.Taking(func(tx *entity.Tx, p payment) error {
				tx.Reply(entity.Data(tx.Spawn(entity.Spawn{Class: name, Attributes: entity.Attributes{"coins": entity.Int(p.Coins)}})))
				return addCoins(tx, -p.Coins)
			}),
			"Empty": entity.Taking(func(tx *entity.Tx, p payment) error {
				p.Coins = tx.Int("coins")
				tx.Despawn()
				return remit(tx, p)
			}),
			"Ring": func(tx *entity.Tx) error {
				tx.Set("rung", entity.Int(tx.Int("rung")+1))
				tx.Send("count", "Add", nil)
				return nil
			},
			"RingLater": func(tx *entity.Tx) error {
				tx.After(3*time.Second, "Ring", nil)
				return nil
			},
			"Sparkle": func(tx *entity.Tx) error {
				tx.Spawn(entity.Spawn{Class: "loot"})
				return nil
			},
		},
	}
}

// safes puts three in the hall, of which "safe" has 20 coins, and a "vault" with 45 in the cellar.
func safes(spec *world.Spec, _ *Options) {
	spec.Classes = append(spec.Classes, safeClass("safe"))
	spec.Players.Class = "safe"
	spec.Entities = append(spec.Entities,
		world.Entity{ID: "safe", Class: "safe", Pos: hall, Attributes: entity.Attributes{"coins": entity.Int(20)}},
		world.Entity{ID: "box", Class: "safe", Pos: hall},
		world.Entity{ID: "tin", Class: "safe", Pos: hall},
		world.Entity{ID: "vault", Class: "safe", Pos: cellar, Attributes: entity.Attributes{"coins": entity.Int(45)}},
		world.Entity{ID: "alarm", Class: "button", Pos: hall, Connections: []entity.Connection{{Output: "OnPressed", Target: "safe", Input: "Ring"}}},
	)
}

func ownStores(spec *world.Spec, _ *Options) { spec.Players.OwnStore = true }

var coinRule = Items{
	InEntity: func(e mesh.Entity) map[string]int { return map[string]int{"coin": int(e.Int("coins"))} },
	InParcel: func(parcel entity.Value) map[string]int {
		coins, _ := entity.As[int](parcel)
		return map[string]int{"coin": coins}
	},
}

// newBank starts a story in which no coin may be doubled or lost, with no excuse.
func newBank(t testing.TB, edits ...func(*world.Spec, *Options)) *story {
	t.Helper()
	s := newStory(t, append([]func(*world.Spec, *Options){safes}, edits...)...)
	s.Conserve(coinRule)
	t.Cleanup(func() {
		if s.Audit().ItemsExempt && !s.forged {
			t.Error("something that was confirmed was lost")
		}
	})
	return s
}

// sharedStore returns one that stands for Firestore.
func sharedStore() *Store {
	store := &Store{}
	store.SetShared(true)
	return store
}

// customer is enter for a player who is the same each time. It waits only until they are ready.
func (s *story) customer(name string, cfg mesh.Config, at motion.Vec) *actor {
	s.t.Helper()
	cfg.Name = name
	a := s.arrive(Account{Player: name, Role: peer.Player}, cfg, at)
	s.within(time.Minute, name+"'s being ready", func() bool { return len(events[mesh.Ready](a)) > 0 })
	return a
}

// customers has several enter the hall, of whom the first hosts.
func (s *story) customers(cfg mesh.Config, names ...string) (all []*actor) {
	s.t.Helper()
	for _, name := range names {
		all = append(all, s.customer(name, cfg, hall))
		s.settle()
	}
	s.within(time.Minute, "a firm hall", func() bool { return all[0].Standing("hall") == mesh.Firm })
	return all
}

func (a *actor) pay(from, input string, coins int64, to ...string) mesh.InputID {
	a.story.t.Helper()
	arg, err := entity.Encode(payment{To: to, Coins: coins})
	must(a.story.t, err)
	return a.send(from, input, string(arg))
}

// pays is pay, and waits for it to be applied.
func (a *actor) pays(from, input string, coins int64, to ...string) mesh.InputResult {
	a.story.t.Helper()
	r := a.result(a.pay(from, input, coins, to...))
	if r.Status != mesh.Applied {
		a.story.t.Fatalf("%s's %s on %s was %s: %s", a.name, input, from, r.Status, r.Reason)
	}
	return r
}

func (s *story) expectCoins(a *actor, want map[string]int64) {
	s.t.Helper()
	for id, coins := range want {
		s.expect(id, "coins", entity.Int(coins), a)
	}
}

func (a *actor) hasResult(id mesh.InputID) bool {
	return slices.ContainsFunc(events[mesh.InputResult](a), func(r mesh.InputResult) bool { return r.ID == id })
}

func machines(actors ...*actor) (peers []*Peer) {
	for _, a := range actors {
		peers = append(peers, a.Peer)
	}
	return peers
}
