package escrow

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/effects"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/zone"
)

// This file is the source's side. No time-out ever refunds: a target that is silent may have taken the parcel.

const (
	// offerInterval is how often an offer is repeated.
	offerInterval = time.Second
	// stayFor is how long a peer stays in a zone whose parcels make no progress, wherever its player is.
	stayFor = 40 * time.Second
	// linger keeps it in a zone after the last parcel, in case another follows.
	linger = 2 * time.Second
)

// shipment is the last offer of one escrow.
type shipment struct {
	to     peer.ID
	offer  wire.Offer
	sentAt time.Duration
	// verdict waits for the next frame.
	verdict    *wire.Verdict
	isAnswered bool
}

// destination returns the zone that an escrow is for, or zone.None if that can't be reached from this room.
func (es *Escrows) destination(e ledger.Escrow) zone.Index {
	to := es.st.World.Index(e.Zone)
	if e.Room != "" && e.Room != es.st.Whereabouts(to) {
		return zone.None
	}
	return to
}

func (es *Escrows) need(z zone.Index) {
	if !es.st.IsPrivate(z) {
		es.neededUntil.Set(z, es.st.Now.Local+linger)
	}
}

// stayForParcels keeps a host in a zone until its parcels have arrived, and a player until their own have.
func (es *Escrows) stayForParcels(z *depot) {
	needsThisNode := func(e ledger.Escrow) bool {
		to := es.destination(e)
		if to == zone.None {
			return false
		}
		isForOwnPlayer := es.st.IsPrivate(to) && e.Target == es.st.OwnEntity()
		return z.Hosting || isForOwnPlayer
	}
	if es.st.Now.Local < z.movedAt+stayFor && slices.ContainsFunc(z.Replica.Ledger.Tip().Escrows, needsThisNode) {
		es.need(z.Index)
	}
}

// recipient returns who is to judge a parcel, or nobody. Of a player's windows, one may have
// no store, so an offer that has had no answer goes to the next.
func (es *Escrows) recipient(z *depot, to zone.Index, e ledger.Escrow) peer.ID {
	if !es.st.IsPrivate(to) {
		return es.st.Host(to)
	}
	holders, last := es.st.HoldersOf(e.Target, z.Index), z.sent[e.ID]
	if len(holders) == 0 {
		return peer.ID{}
	}
	if last == nil {
		return holders[0]
	}
	i := slices.Index(holders, last.to)
	if isUnanswered := !last.isAnswered && es.st.Now.Local >= last.sentAt+offerInterval; isUnanswered || i < 0 {
		i++
	}
	return holders[i%len(holders)]
}

func (es *Escrows) sendOffers(z *depot) {
	log := z.Replica.Ledger
	maps.DeleteFunc(z.sent, func(id uint64, _ *shipment) bool { return !z.Writing() || log.Tip().Escrow(id) == nil })
	mayYieldToSave := z.LedgerNeedsStore && !log.Confirmed.Stored
	if !z.Writing() || es.st.Closing || mayYieldToSave {
		return
	}
	for _, e := range log.Tip().Escrows {
		to := es.destination(e)
		if to == zone.None || !es.st.MayEnter(z.Index, to) {
			continue
		}
		es.need(to) // already while the escrow is being confirmed
		confirmed := log.Confirmed.Escrow(e.ID)
		isVoid := e.IsJourney() && travellerOf(log.Confirmed, e) == nil
		if recipient := es.recipient(z, to, e); confirmed != nil && *confirmed == e && !recipient.IsZero() && !isVoid {
			es.offer(z, recipient, offerOf(e, to, log.Confirmed))
		}
	}
}

func offerOf(e ledger.Escrow, to zone.Index, confirmed *ledger.Snapshot) wire.Offer {
	if !e.IsOpen() {
		return wire.Offer{Zone: to, ID: e.ID, Release: true, Clock: e.SettledAt}
	}
	m := wire.Offer{Zone: to, ID: e.ID, Clock: confirmed.Clock, MadeAt: e.MadeAt, Source: e.Source, Target: e.Target, Parcel: e.Parcel}
	if e.IsJourney() {
		m.Traveller = travellerOf(confirmed, e)
	}
	return m
}

func (es *Escrows) offer(z *depot, to peer.ID, m wire.Offer) {
	last := z.sent[m.ID]
	if last != nil && last.to == to && last.offer.Release == m.Release {
		isRenewed := last.verdict != nil && last.verdict.Says == wire.OfferStale && m.Clock >= last.verdict.Fence
		awaitsFrame := last.verdict != nil && last.verdict.Says != wire.OfferStale
		if awaitsFrame || !isRenewed && !es.st.Reached(last.sentAt+offerInterval, "escrow: offer again") {
			return
		}
	}
	z.sent[m.ID] = &shipment{to: to, offer: m, sentAt: es.st.Now.Local}
	es.st.WakeBy(es.st.Now.Local+offerInterval, "escrow: offer again")
	es.st.Send(to, &m)
}

func (es *Escrows) receiveVerdict(from peer.ID, m *wire.Verdict) {
	if es.isFarFuture(m.Fence) {
		return
	}
	for _, z := range es.zones.Values() {
		if s := z.sent[m.ID]; s != nil && s.to == from && s.offer.Release == (m.Says == wire.ParcelReleased) {
			s.verdict, s.isAnswered = m, true
		}
	}
}

func (es *Escrows) takeVerdicts(z *depot) {
	for _, e := range z.Replica.Ledger.Tip().Escrows {
		s := z.sent[e.ID]
		if s == nil || s.verdict == nil || s.offer.Release == e.IsOpen() || !z.MayAddEntry() {
			continue
		}
		if s.verdict.Says == wire.OfferStale {
			es.renew(z, s.verdict.Fence)
			continue
		}
		// If this fails the escrow stays as it is, and the next offer brings the same verdict.
		if es.settle(z, e, s.verdict.Says) != nil {
			es.st.Drop(stats.Output)
		}
		s.verdict = nil
	}
}

// renew moves the ledger's clock past a target's fence. Only a host who still has the ledger can get that confirmed.
func (es *Escrows) renew(z *depot, fence uint64) {
	if z.Replica.Ledger.Tip().Clock < fence {
		d := es.st.Draft(z.Zone)
		d.Clock = max(d.Clock, fence)
		_ = es.st.AddEntry(z.Zone, d, entity.InputID{}) // it writes nothing, so it passes no limit
	}
}

func (es *Escrows) settle(z *depot, e ledger.Escrow, verdict wire.VerdictKind) error {
	d := es.st.Draft(z.Zone)
	switch escrow := d.Escrow(e.ID); {
	case escrow == nil:
		return nil // an earlier step of this frame has made room
	case verdict == wire.ParcelReleased:
		d.Escrows = slices.DeleteFunc(d.Escrows, func(other ledger.Escrow) bool { return other.ID == e.ID })
	default:
		*escrow = e.Settled(d.Clock)
	}
	if verdict == wire.ParcelRefused && e.IsJourney() {
		es.takeBack(z, d, e)
	} else if verdict == wire.ParcelRefused {
		err := es.receive(z, d, e.Source, entity.Input{ID: entity.InputID{Origin: ^e.ID}, Name: effects.Refund, Arg: e.Parcel, Source: e.Target})
		hasExpired := errors.Is(err, errNoEntity) && entity.Spawned(e.Source) // the item goes the way of what held it
		if err != nil && !hasExpired {
			return err
		}
	}
	return es.st.AddEntry(z.Zone, d, entity.InputID{})
}

var errNoEntity = errors.New("there is no such entity")

// receive runs an entity's Receive handler, and adds what it did to a draft.
func (es *Escrows) receive(z *depot, d *ledger.Draft, id string, in entity.Input) error {
	def, record := z.Replica.Lookup(id)
	if def == nil {
		return errNoEntity
	}
	w := es.st.Writer(z.Zone)
	c, err := def.Apply(record, in, w)
	if err != nil {
		return err
	}
	return w.AddTo(d, c)
}
