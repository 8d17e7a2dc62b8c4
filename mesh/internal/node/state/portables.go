package state

import (
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/portable"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// A portable's record is like any other, so that holding it needs no majority. But a border is crossed
// through the two zones' ledgers. For a class that isn't Confirmed each ledger has a *passage*: a copy
// of the record as it left or arrived. The source's host writes the stub at once, so that its successors
// change the entity no more. Otherwise a confirmed passage with more hops than the record replaces that.

// IsSaved reports whether an entity is kept by any peer that has a store.
func IsSaved(d *entity.Def) bool { return d.Class.Saved || d.Portable }

// Trail is the latest that a node knows of a portable.
type Trail struct {
	Def *entity.Def
	// Record is nil if none was written, and a stub if the portable has left Zone for Onward.
	Record       *entity.Record
	Zone, Onward zone.Index
}

// Hop returns that of the record.
func (t Trail) Hop() uint32 { return hopOf(t.Record) }

// IsOnItsWay reports whether the portable has left a zone, and isn't known to have arrived.
func (t Trail) IsOnItsWay() bool { return t.Onward != zone.None }

// HasNowhereToGo reports whether the portable has left for a zone that an edit of the map has since removed or renamed.
func (t Trail) HasNowhereToGo() bool {
	return t.Record != nil && t.Record.Portable.HasLeft() && t.Onward == zone.None
}

// Exists reports whether the portable hasn't been despawned.
func (t Trail) Exists() bool { return t.Record == nil || !t.Record.Gone || t.Record.Portable.HasLeft() }

// Destination returns the zone to look for it in.
func (t Trail) Destination() zone.Index {
	if t.IsOnItsWay() {
		return t.Onward
	}
	return t.Zone
}

// State returns that of the record, or the one that the portable began with.
func (t Trail) State() portable.State {
	if t.Record != nil && t.Record.Portable != nil {
		return *t.Record.Portable
	}
	var first portable.State
	first.Place.Pos = t.Def.Pos
	return first
}

func hopOf(r *entity.Record) uint32 {
	if r == nil {
		return 0
	}
	return r.Portable.Hops()
}

// overrules reports whether a passage replaces a record. Either may be nil. At the same hop, the record is of a host whose own departure was never confirmed.
func overrules(passage, r *entity.Record) bool {
	if hopOf(passage) != hopOf(r) || hopOf(r) == 0 {
		return hopOf(passage) > hopOf(r)
	}
	return r.Portable.Onward != passage.Portable.Onward
}

// HasYetToLeave reports whether a stub has no journey in the ledger. Its host went before that was confirmed, or it is from a save with no ledger.
func (p *Replica) HasYetToLeave(stub *entity.Record) bool {
	return stub != nil && stub.Portable.HasLeft() && hopOf(p.Ledger.Tip().Get(stub.ID)) < stub.Portable.Hop
}

// Trail returns what one zone has of a portable. Its Def is nil if that is nothing.
func (p *Replica) Trail(id string) Trail {
	t := Trail{Zone: p.Zone, Onward: zone.None, Record: p.Get(id)}
	if passage := p.Ledger.Confirmed.Get(id); overrules(passage, t.Record) {
		t.Record = passage
	}
	if t.Record == nil {
		t.Def, _ = p.Lookup(id)
	} else {
		t.Def = p.Define(t.Record)
	}
	switch {
	case t.Def == nil || !t.Def.Portable:
		t.Def = nil
	case t.Record != nil && t.Record.Portable.HasLeft():
		t.Onward = p.world.Index(t.Record.Portable.Onward)
	}
	return t
}

// IsInTransit reports whether a portable has left the zone, or is about to leave or arrive. Nothing may change it then.
func (p *Replica) IsInTransit(id string) bool {
	if !p.world.HasPortables() {
		return false
	}
	r := p.Get(id)
	return r != nil && r.Portable.HasLeft() || hopOf(p.Ledger.Tip().Get(id)) > hopOf(r)
}

// Trace returns the latest of a portable's trails. It reports false for any other entity, and for a spawned one that is unknown.
func (s *State) Trace(id string) (latest Trail, isPortable bool) {
	if !s.World.HasPortables() {
		return latest, false
	}
	if d := s.World.Entity(id); d != nil {
		if !d.Portable {
			return latest, false
		}
		latest = Trail{Def: d, Zone: s.World.Index(d.Zone), Onward: zone.None}
	}
	if t, isDecided := s.traceSigned(id); isDecided {
		return t, t.Def != nil
	}
	consider := func(p *Replica) {
		t := p.Trail(id)
		if t.Def == nil {
			return
		}
		isLater := latest.Record == nil || t.Hop() > latest.Hop()
		hasExpired := t.Record != nil && t.Record.Expired(s.Now.Room)
		if isLater && !hasExpired {
			latest = t
		}
	}
	for _, z := range s.Zones.Values() {
		consider(z.Replica)
	}
	// A cache may be of a history that has lost, so it only points the way.
	if isInSight := latest.Def != nil && s.Synced(latest.Destination()); !isInSight {
		for _, cached := range s.Cache {
			consider(cached)
		}
	}
	return latest, latest.Def != nil
}

// traceSigned reports whether the node's signed zones have an entity. What any other zone says of it is then
// made up, since it can leave them only by a stub. The trail has no Def if the entity isn't portable.
func (s *State) traceSigned(id string) (latest Trail, isDecided bool) {
	for _, z := range s.Zones.Values() {
		if !z.Synced || !s.World.Zone(z.Index).Signed {
			continue
		}
		t := z.Replica.Trail(id)
		if t.Def == nil && z.Replica.Get(id) != nil {
			return t, true
		}
		if t.Def != nil && (latest.Def == nil || t.Hop() > latest.Hop()) {
			latest = t
		}
	}
	if latest.Def == nil || latest.Record != nil && latest.Record.Expired(s.Now.Room) {
		return latest, false
	}
	return latest, s.World.Zone(latest.Destination()).Signed && s.Synced(latest.Destination())
}

// Portable is one that is in the node's zones, or on its way between them.
type Portable struct {
	Trail
	Key wire.PortableKey
	// Granted is who moves it by its record: the host, if that names nobody who is still there.
	// Assumed and Holder also count this node's own claims that have had no answer.
	Granted, Assumed Authority
	Holder           peer.ID

	// Changed by motionsync.
	// LyingAt is where it is drawn while it has no mover, or nil until its zone is synced.
	LyingAt *portable.Place
}

// PlaceOf returns a portable's by its record, in metres. One that no sample could carry gives the place where it began.
func (s *State) PlaceOf(p *Portable) portable.Place {
	toMetres := 1 / s.World.UnitsPerMetre()
	place := p.State().Place.Scale(toMetres)
	if place.Validate() != nil || place.Offset.Validate() != nil {
		return Trail{Def: p.Def}.State().Place.Scale(toMetres)
	}
	return place
}

// Authority is who moves a portable. Samples count only from that peer, and with that Turn.
type Authority struct {
	Peer peer.ID
	Turn uint16
}

// Departure is a portable that should cross a border. With a To of zone.None, it should come back.
type Departure struct {
	Entity   string
	From, To zone.Index
	Place    portable.Place
}

// HasLeft reports whether a peer is no longer a member of a zone, nor about to be linked as one.
func (s *State) HasLeft(id peer.ID, z zone.Index) bool {
	if id == s.Self.ID {
		return false
	}
	if p := s.Peers.Get(id); p != nil && p.HasPresence {
		return !p.IsMember(z)
	}
	isBeingLinked := slices.Contains(s.Listing(z).Members, id) && s.Responsive(id)
	return !isBeingLinked
}

// JudgeClaim returns a portable's state after a claim, or says why that is refused. A holder who is lost doesn't stand in the way.
func (w *Writer) JudgeClaim(d *entity.Def, r *entity.Record, in entity.Input) (*portable.State, error) {
	claim, err := wire.DecodeClaim(in.Arg)
	if err != nil {
		return nil, err
	}
	was := Trail{Def: d, Record: r}.State()
	p := w.st.Portables.Get(d.ID)
	if isLost := p != nil && p.State().Authority == was.Authority && p.Granted.Peer != was.Authority; isLost && was.Authority != in.Sender.ID {
		was.Holder = peer.ID{}
	}
	granted, err := was.Grant(in.Name, claim, in.Sender.ID)
	return &granted, err
}
