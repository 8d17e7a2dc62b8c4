package entity

import (
	"errors"
	"fmt"
	"math"
)

// Builtin returns the classes that every world has, unless it defines its own
// of the same name.
//
//	class    attributes       inputs                             outputs
//	door     open, locked     Open, Close, Toggle, Lock, Unlock  OnOpen, OnClose
//	button                    Press                              OnPressed
//	counter  value, max       Add, Set                           OnMax
//	trigger  enabled, inside  Enter, Leave, Enable, Disable      OnEnter, OnLeave
//	seat     sitter           Sit, Stand
//
// A door fires only when it moves, and refuses to open while locked. A counter
// takes a decimal argument (Add defaults to 1), stops at a max other than 0,
// and fires on reaching it. A trigger counts the peers inside, and refuses
// Enter while disabled. A seat holds its sitter's peer ID. A peer that leaves
// the zone leaves its triggers and its seat. All but seats are saved.
func Builtin() []*Class { return []*Class{door(), button(), counter(), trigger(), seat()} }

func setter(attribute string, on bool) Handler {
	return func(tx *Tx) error {
		tx.Set(attribute, Bool(on))
		return nil
	}
}

func door() *Class {
	swing := func(tx *Tx, open bool) error {
		switch {
		case open == tx.Bool("open"):
			return nil
		case open && tx.Bool("locked"):
			return errors.New("the door is locked")
		case open:
			tx.Fire("OnOpen", nil)
		default:
			tx.Fire("OnClose", nil)
		}
		tx.Set("open", Bool(open))
		return nil
	}
	return &Class{
		Name:       "door",
		Saved:      true,
		Attributes: Attributes{"open": Bool(false), "locked": Bool(false)},
		Outputs:    []string{"OnOpen", "OnClose"},
		Inputs: map[string]Handler{
			"Open":   func(tx *Tx) error { return swing(tx, true) },
			"Close":  func(tx *Tx) error { return swing(tx, false) },
			"Toggle": func(tx *Tx) error { return swing(tx, !tx.Bool("open")) },
			"Lock":   setter("locked", true),
			"Unlock": setter("locked", false),
		},
	}
}

func button() *Class {
	return &Class{
		Name:    "button",
		Saved:   true,
		Outputs: []string{"OnPressed"},
		Inputs: map[string]Handler{"Press": func(tx *Tx) error {
			tx.Fire("OnPressed", nil)
			return nil
		}},
	}
}

func counter() *Class {
	// count sets the value to base plus the number in text.
	count := func(tx *Tx, base int64, text string) error {
		v, err := Parse(KindInt, text)
		if err != nil {
			return fmt.Errorf("the argument %w", err)
		}
		n := v.Int()
		overflows := n > 0 && base > math.MaxInt64-n
		underflows := n < 0 && base < math.MinInt64-n
		if overflows || underflows {
			return errors.New("the counter would overflow")
		}
		n += base
		if limit := tx.Int("max"); limit != 0 && n >= limit {
			n = limit
			if tx.Int("value") < limit {
				tx.Fire("OnMax", nil)
			}
		}
		tx.Set("value", Int(n))
		return nil
	}
	return &Class{
		Name:       "counter",
		Saved:      true,
		Attributes: Attributes{"value": Int(0), "max": Int(0)},
		Outputs:    []string{"OnMax"},
		Inputs: map[string]Handler{
			"Set": func(tx *Tx) error { return count(tx, 0, string(tx.Arg())) },
			"Add": func(tx *Tx) error {
				if len(tx.Arg()) == 0 {
					return count(tx, tx.Int("value"), "1")
				}
				return count(tx, tx.Int("value"), string(tx.Arg()))
			},
		},
	}
}

func trigger() *Class {
	step := func(tx *Tx, by int64, output string) error {
		tx.Set("inside", Int(tx.Int("inside")+by))
		tx.Fire(output, nil)
		return nil
	}
	return &Class{
		Name:       "trigger",
		Saved:      true,
		Attributes: Attributes{"enabled": Bool(true), "inside": Int(0)},
		Outputs:    []string{"OnEnter", "OnLeave"},
		Left:       func(tx *Tx) error { return step(tx, -1, "OnLeave") },
		Inputs: map[string]Handler{
			"Enable":  setter("enabled", true),
			"Disable": setter("enabled", false),
			"Enter": func(tx *Tx) error {
				who := tx.Sender().ID
				switch {
				case !tx.Bool("enabled"):
					return errors.New("the trigger is disabled")
				case tx.Tied(who):
					return nil
				}
				tx.Tie(who)
				return step(tx, 1, "OnEnter")
			},
			"Leave": func(tx *Tx) error {
				who := tx.Sender().ID
				if tx.Int("inside") <= 0 || !who.IsZero() && !tx.Tied(who) {
					return nil
				}
				tx.Untie(who)
				return step(tx, -1, "OnLeave")
			},
		},
	}
}

func seat() *Class {
	sitting := func(tx *Tx) bool { return tx.Text("sitter") == tx.Sender().ID.String() }
	free := func(tx *Tx) error {
		if sitting(tx) {
			tx.Set("sitter", Text(""))
			tx.Untie(tx.Sender().ID)
			return nil
		}
		return errors.New("the sender is not sitting there")
	}
	return &Class{
		Name:       "seat",
		Attributes: Attributes{"sitter": Text("")},
		Left:       free,
		Inputs: map[string]Handler{
			"Stand": free,
			"Sit": func(tx *Tx) error {
				who := tx.Sender().ID
				switch {
				case who.IsZero():
					return errors.New("only a peer can sit")
				case tx.Text("sitter") != "" && !sitting(tx):
					return errors.New("the seat is taken")
				}
				tx.Set("sitter", Text(who.String()))
				tx.Tie(who)
				return nil
			},
		},
	}
}
