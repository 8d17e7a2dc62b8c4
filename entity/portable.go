package entity

import (
	"errors"

	"github.com/zonemesh/zonemesh/internal/portable"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Holder returns who holds the entity, or the zero ID. In a class's Grab handler that is the sender.
func (tx *Tx) Holder() peer.ID {
	if p := tx.record.Portable; p != nil {
		return p.Holder
	}
	return peer.ID{}
}

// claimJudge is a [Host] that knows who is still there to hold an entity. An interface that was released can't grow.
type claimJudge interface {
	JudgeClaim(d *Def, r *Record, in Input) (*portable.State, error)
}

// handler returns the one for an input, or says why the entity has none.
func (d *Def) handler(in Input, h Host) (Handler, error) {
	judge, canJudge := h.(claimJudge)
	if isClaim := d.Portable && portable.IsClaim(in.Name) && in.Source == ""; !isClaim || !canJudge {
		return d.Class.Inputs[in.Name], d.Class.CheckInput(in.Name)
	}
	return func(tx *Tx) error {
		granted, err := judge.JudgeClaim(d, tx.record, in)
		if err != nil {
			return err
		}
		isNewHolder := in.Name == portable.Grab && tx.Holder() != granted.Holder
		tx.record.Portable = granted
		tx.in.Arg = ""
		if !isNewHolder || d.Class.Grab == nil {
			return nil
		}
		return d.Class.Grab(tx)
	}, nil
}

func (d *Def) checkPortable(r *Record) error {
	switch p := r.Portable; {
	case p == nil:
		return nil
	case !d.Portable:
		return errors.New("is that of a portable, which its entity isn't")
	case p.Of != "" || p.HasLeft() && !r.Gone:
		return errors.New("is in two places")
	default:
		return p.Check()
	}
}
