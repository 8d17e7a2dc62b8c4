package escrow

import (
	"encoding/binary"
	"errors"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/zone"
)

// This file is a portable's journey across a border: a transfer whose parcel is the entity itself.
// The source's entry makes a stub of its record, and the target's revives that. A refusal revives it at the source.

const (
	// journeyPause is how long after a refusal a portable tries again, and after a journey that seems lost.
	journeyPause = 5 * time.Second
	// leastStay gives the inputs that have followed a portable time to reach it, before it goes on.
	leastStay = time.Second
)

// beginJourneys takes the departures that are due.
func (es *Escrows) beginJourneys() {
	for _, departure := range es.st.Departures {
		switch z := es.zones.Get(departure.From); {
		case z == nil:
		case departure.To == zone.None:
			es.recall(z, departure.Entity)
		case es.mayDepart(z, departure):
			es.depart(z, departure)
		}
	}
}

// recall revives a stub that leads nowhere. If the portable has gone on from there, that copy will absorb this one.
func (es *Escrows) recall(z *depot, id string) {
	stub, tip := z.Replica.Trail(id), z.Replica.Ledger.Tip()
	if z.MayAddEntry() && stub.HasNowhereToGo() && tip == z.Replica.Ledger.Confirmed && !hasOpenEscrow(tip, id) {
		d := es.st.Draft(z.Zone)
		d.Written = []*entity.Record{revived(stub.Record)}
		_ = es.st.AddEntry(z.Zone, d, entity.InputID{}) // in a full zone it is tried again
	}
}

func hasOpenEscrow(s *ledger.Snapshot, source string) bool {
	return slices.ContainsFunc(s.Escrows, func(e ledger.Escrow) bool { return e.Source == source && e.IsOpen() })
}

// mayDepart waits until the journey is likely to be quick, since inputs to the portable wait for its end.
func (es *Escrows) mayDepart(z *depot, departure state.Departure) bool {
	st, id := es.st, departure.Entity
	isBarred := !st.MayHost(departure.To, st.Self.Role) || !st.MayEnter(z.Index, departure.To)
	if isBarred || st.Closing || !z.MayAddEntry() || !z.Firm || z.Contested || st.Now.Local < z.pausedUntil[id] {
		return false
	}
	es.need(departure.To)
	target := st.Zones.Get(departure.To)
	if target == nil || !target.Synced || target.Host.IsZero() || !st.IsFirm(target) {
		return false
	}
	// A refund must find it here, and so must the answer to an output.
	tip, record := z.Replica.Ledger.Tip(), z.Replica.Get(id)
	hasEscrow := hasOpenEscrow(tip, id)
	if record != nil && record.Portable.HasLeft() {
		isCurrent := z.Replica.Trail(id).Record == record && tip == z.Replica.Ledger.Confirmed
		return !hasEscrow && (isCurrent || z.Replica.HasYetToLeave(record))
	}
	isSending := func(o entity.Output) bool { return o.Target != id && o.Due <= st.Now.Room }
	if hasEscrow || z.Replica.IsInTransit(id) {
		return false
	}
	if record == nil {
		return true
	}
	return !record.Gone && !slices.ContainsFunc(record.Pending, isSending)
}

// depart also repeats a journey whose target has lost its state. One that hasn't will know the stub for old.
func (es *Escrows) depart(z *depot, departure state.Departure) {
	def, record := z.Replica.Lookup(departure.Entity)
	if def == nil {
		return
	}
	stub := *record
	if !record.Portable.HasLeft() {
		left := state.Trail{Def: def, Record: record}.State()
		left.Hop++
		left.Onward, left.Place = es.st.World.Zone(departure.To).Name, departure.Place
		stub.Gone, stub.Portable = true, &left
	} else if !z.Replica.HasYetToLeave(record) {
		es.pause(z, stub.ID, journeyPause)
	}
	d := es.st.Draft(z.Zone)
	stub.Stamp.Counter = d.Clock // for the check; the entry has its own
	d.Written = []*entity.Record{&stub}
	d.Escrows = append(d.Escrows, ledger.Escrow{ID: es.journeyID(stub.ID, d.Clock), Source: stub.ID, Target: stub.ID, Zone: stub.Portable.Onward, MadeAt: d.Clock})
	switch {
	case def.Check(&stub) != nil || es.st.AddEntry(z.Zone, d, entity.InputID{}) != nil:
		es.pause(z, stub.ID, journeyPause)
	case !def.Class.Confirmed && !record.Portable.HasLeft():
		es.st.Post(state.Amend{Zone: z.Index, Record: &stub})
	}
}

func (es *Escrows) pause(z *depot, id string, d time.Duration) {
	now := es.st.Now.Local
	maps.DeleteFunc(z.pausedUntil, func(_ string, until time.Duration) bool { return until <= now })
	z.pausedUntil[id] = now + d
}

func (es *Escrows) journeyID(id string, clock uint64) uint64 {
	h := fnv.New64a()
	h.Write(es.st.Self.ID[:])
	h.Write(binary.BigEndian.AppendUint64(nil, clock))
	h.Write([]byte(id))
	return h.Sum64()
}

// travellerOf returns the stub that a journey carries, or nil if it has expired, or the world no longer has it.
func travellerOf(s *ledger.Snapshot, e ledger.Escrow) *entity.Record {
	if r := s.Get(e.Source); r != nil && r.Portable.HasLeft() {
		return r
	}
	return nil
}

// revived returns the record that a stub has once it has arrived.
func revived(stub *entity.Record) *entity.Record {
	r := *stub
	r.Gone, r.Portable = false, new(*stub.Portable)
	r.Portable.Hop++
	r.Portable.Onward = ""
	return &r
}

var errUnwelcome = errors.New("the zone can't have that entity")

// admit adds a traveller to a draft, unless the zone has had it since.
func (es *Escrows) admit(z *depot, d *ledger.Draft, o offer) error {
	here := es.st.World.Zone(z.Index)
	isBoundHere := o.Traveller.Portable.HasLeft() && o.Traveller.Portable.Onward == here.Name
	isFromTrustedHost := es.st.MayHost(z.Index, es.st.Info(o.from).Role)
	if !isBoundHere || !isFromTrustedHost {
		return errUnwelcome
	}
	r := revived(o.Traveller)
	if !z.Replica.FitLedger([]*entity.Record{r}) {
		return errUnwelcome
	}
	isAsRecent := func(held *entity.Record) bool {
		return held != nil && held.Portable.Hops() >= o.Traveller.Portable.Hop && !es.winsSwap(o, held)
	}
	if isAsRecent(z.Replica.Get(r.ID)) || isAsRecent(z.Replica.Ledger.Tip().Get(r.ID)) || r.Expired(es.st.Now.Room) {
		return nil
	}
	d.Written = []*entity.Record{r}
	es.pause(z, r.ID, leastStay)
	// If it is back before its last journey from here was settled, that one has plainly been taken.
	for i, e := range d.Escrows {
		if e.IsJourney() && e.Source == r.ID {
			d.Escrows[i] = e.Settled(d.Clock)
		}
	}
	return nil
}

// winsSwap is for two equal copies that have each left for the other's zone. If both were absorbed, none would be left.
// That comes of moving a portable's start in the map, which takes its latest record along, so the copy from there wins.
func (es *Escrows) winsSwap(o offer, held *entity.Record) bool {
	from, to := held.Portable.Onward, o.Traveller.Portable.Onward
	if held.Portable.Hop != o.Traveller.Portable.Hop {
		return false
	}
	if d := es.st.World.Entity(held.ID); d != nil && (d.Zone == from || d.Zone == to) {
		return d.Zone == from
	}
	return from < to
}

// takeBack adds a traveller that was refused to a draft.
func (es *Escrows) takeBack(z *depot, d *ledger.Draft, e ledger.Escrow) {
	if stub := travellerOf(z.Replica.Ledger.Tip(), e); stub != nil {
		d.Written = []*entity.Record{revived(stub)}
		es.pause(z, stub.ID, journeyPause)
	}
}

// endVoidJourneys settles those that have nothing left to carry, and takes back those to a zone that the map has lost.
func (es *Escrows) endVoidJourneys(z *depot) {
	for _, e := range z.Replica.Ledger.Tip().Escrows {
		if !e.IsJourney() || !z.MayAddEntry() {
			continue
		}
		if travellerOf(z.Replica.Ledger.Tip(), e) == nil || es.st.World.Zone(es.destination(e)).Area.IsZero() {
			_ = es.settle(z, e, wire.ParcelRefused) // it writes no more than the ledger has, so it passes no limit
		}
	}
}

// applyPassages has the records of portables catch up with what the ledger has confirmed.
func (es *Escrows) applyPassages(z *depot) {
	if !z.Writing() || z.Contested || !es.st.World.HasPortables() {
		return
	}
	now := passagesApplied{confirmed: z.Replica.Ledger.Confirmed, version: z.Replica.Version()}
	if z.applied == now {
		return
	}
	z.applied = now
	for _, passage := range now.confirmed.Records {
		isAhead := passage.Portable != nil && z.Replica.Trail(passage.ID).Record == passage && z.Replica.Get(passage.ID) != passage
		if isAhead && !passage.Expired(es.st.Now.Room) {
			es.st.Post(state.Amend{Zone: z.Index, Record: passage})
		}
	}
}

// passagesApplied is how a zone stood when that was last done.
type passagesApplied struct {
	confirmed *ledger.Snapshot
	version   uint64
}
