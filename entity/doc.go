// Package entity defines the things that players share: doors, scores, loot.
//
// A [Class] gives an entity its attributes and a [Handler] for each input:
//
//	chest := &entity.Class{
//		Name:       "chest",
//		Attributes: entity.Attributes{"gold": entity.Int(10)},
//		Inputs: map[string]entity.Handler{
//			"Take": func(tx *entity.Tx) error {
//				if tx.Int("gold") == 0 {
//					return errors.New("the chest is empty")
//				}
//				tx.Set("gold", entity.Int(tx.Int("gold")-1))
//				return nil
//			},
//		},
//	}
//
// Handlers run on the host of the entity's zone. What one writes becomes the
// entity's next [Record], which is copied to every member. Of two records the
// one with the greater [Stamp] wins whole, so an entity is never half of two
// histories.
//
// A class that holds things of value is Confirmed. Its handlers move them with [Tx.With] and
// [Tx.Transfer], and none is ever doubled or lost.
//
// The package is pure. Games use classes, values and [Tx]; records and
// [Def.Apply] are there for the session and for each [Store].
package entity
