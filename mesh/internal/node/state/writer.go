package state

import (
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/effects"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// Writer is the entity.Host of one commit.
type Writer struct {
	// Effects are those of the handler, if it has succeeded.
	Effects effects.Of[*entity.Record]

	st       *State
	replica  *Replica
	reserved []uint16
}

// Writer returns one for a commit in a zone.
func (s *State) Writer(z *Zone) *Writer { return &Writer{st: s, replica: z.Replica} }

// Self returns the node's ID.
func (w *Writer) Self() peer.ID { return w.st.Self.ID }

// Now returns the room time.
func (w *Writer) Now() time.Duration { return w.st.Now.Room }

// Class returns the world's class of that name, or nil.
func (w *Writer) Class(name string) *entity.Class { return w.st.World.Class(name) }

// Lookup is [Replica.Lookup].
func (w *Writer) Lookup(id string) (*entity.Def, *entity.Record) { return w.replica.Lookup(id) }

// TakeEffects keeps what a handler has done beyond its own record.
func (w *Writer) TakeEffects(e effects.Of[*entity.Record]) { w.Effects = e }

// Position returns where an entity is now.
func (w *Writer) Position(d *entity.Def) motion.Vec {
	if m := w.st.Movers[d.ID]; m != nil {
		return m.Latest.Pos.Scale(w.st.World.UnitsPerMetre())
	}
	return Trail{Def: d, Record: w.replica.Get(d.ID)}.State().Place.Pos
}

// MayShareReceipts reports whether every member would know a shared receipt, should it come to host.
func (w *Writer) MayShareReceipts() bool {
	return !slices.ContainsFunc(w.st.Peers.Values(), func(p *Peer) bool { return !p.TakesPatches() && p.IsMember(w.replica.Zone) })
}

// Reserve refuses an ID whose tag is another entity's.
func (w *Writer) Reserve(id string) bool {
	tag := w.replica.Tag(id)
	isTaken := w.replica.Tagged(tag) != "" || slices.Contains(w.reserved, tag)
	if isTaken && w.replica.Get(id) == nil {
		return false
	}
	w.reserved = append(w.reserved, tag)
	return true
}

// NewSpawns leaves out those that exist already: the input ran before, and they may have changed.
func (w *Writer) NewSpawns(c entity.Commit) []*entity.Record {
	return slices.DeleteFunc(c.Spawned, func(s *entity.Record) bool { return w.replica.Get(s.ID) != nil })
}

// AddTo adds all that the handler of a Confirmed class has done to a draft.
func (w *Writer) AddTo(d *ledger.Draft, c entity.Commit) error {
	d.Written = slices.Concat([]*entity.Record{c.Record}, w.Effects.Group, w.NewSpawns(c))
	for _, t := range w.Effects.Transfers {
		to, err := w.destination(t.Target)
		if err != nil {
			return err
		}
		e := ledger.Escrow{ID: t.ID, Source: t.Source, Target: t.Target, Zone: w.st.World.Zone(to).Name, Parcel: t.Parcel, MadeAt: d.Clock}
		if w.mayOutlast(to) {
			e.Room = w.st.Whereabouts(to)
		}
		d.Escrows = append(d.Escrows, e)
	}
	return nil
}

// mayOutlast reports whether the zone being written may go on to another room or level than a target's.
func (w *Writer) mayOutlast(target zone.Index) bool {
	from := w.replica.Zone
	return w.st.IsPrivate(from) || w.st.World.IsPlayerZone(from) && w.st.Whereabouts(from) != w.st.Whereabouts(target)
}

// destination returns the zone that will give the verdict on a parcel.
func (w *Writer) destination(target string) (zone.Index, error) {
	z := w.st.Route(target)
	if d := w.st.World.Entity(target); d != nil && d.Class.Receive == nil {
		return z, fmt.Errorf("%q can't take a parcel, since class %s has no Receive handler", target, d.Class.Name)
	}
	if z == zone.None {
		return z, fmt.Errorf("there is no Confirmed entity %q to take a parcel", target)
	}
	if !w.st.MayEnter(w.replica.Zone, z) {
		return z, fmt.Errorf("%q is in a signed zone, which takes parcels only from others like it", target)
	}
	// Parcels for players who never come back would fill the zone's escrow for good.
	if w.st.IsPrivate(z) && len(w.st.HoldersOf(target, w.replica.Zone)) == 0 {
		return z, fmt.Errorf("%q is in the store of a player who isn't here", target)
	}
	return z, nil
}
