package escrow

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/effects"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// This file is the target's side.

const (
	// maxOffers limits those that wait in one zone. Their senders repeat the rest.
	maxOffers = 2 * ledger.MaxArrivals
	// offerLife is how long one waits for its verdict without being repeated.
	offerLife = 5 * offerInterval
)

type offer struct {
	*wire.Offer
	from peer.ID
	at   time.Duration
}

// receiveOffer keeps it even if this node doesn't host yet, as it may be about to.
func (es *Escrows) receiveOffer(from peer.ID, m *wire.Offer) {
	z := es.zones.Get(m.Zone)
	if z == nil || es.isFarFuture(max(m.Clock, m.MadeAt)) {
		return
	}
	if es.st.World.Zone(m.Zone).Signed && es.st.Info(from).Role != peer.Dedicated {
		es.st.Drop(stats.Forged)
		return
	}
	z.received = slices.DeleteFunc(z.received, func(o offer) bool { return o.from == from && o.ID == m.ID })
	if len(z.received) == maxOffers {
		es.st.Drop(stats.Flood)
		return
	}
	z.received = append(z.received, offer{Offer: m, from: from, at: es.st.Now.Local})
	es.st.ReviewNow()
}

// isStale reports whether an offer could be of a parcel that the ledger has taken, and since forgotten.
func (o offer) isStale(h *ledger.Head) bool {
	return !o.Release && h.Arrival(o.ID) == nil && o.Clock < h.Fence
}

// isUndecidable reports whether the ledger may have forgotten the parcel though its source had yet to settle. It gets no answer.
func (o offer) isUndecidable(h *ledger.Head) bool { return o.MadeAt <= h.Horizon }

// verdictOn returns the answer that a ledger has for an offer, or zero.
func verdictOn(o offer, log *ledger.Log) wire.VerdictKind {
	arrival := log.Confirmed.Arrival(o.ID)
	isUnknown := arrival == nil && log.Tip().Arrival(o.ID) == nil
	isReleased := arrival != nil && arrival.IsReleased()
	switch {
	case o.Release && (isUnknown || isReleased):
		return wire.ParcelReleased
	case o.Release:
		return 0
	case arrival != nil && arrival.Refused:
		return wire.ParcelRefused
	case arrival != nil:
		return wire.ParcelTaken
	case o.isStale(&log.Tip().Head):
		return wire.OfferStale
	}
	return 0
}

func (es *Escrows) sendVerdicts(z *depot) {
	log := z.Replica.Ledger
	z.received = slices.DeleteFunc(z.received, func(o offer) bool {
		if verdict := verdictOn(o, log); verdict != 0 && z.Writing() && z.LedgerIsOpen {
			es.st.Send(o.from, &wire.Verdict{ID: o.ID, Says: verdict, Fence: log.Tip().Fence})
			return true
		}
		return es.st.Now.Local > o.at+offerLife
	})
}

func (es *Escrows) judgeOffers(z *depot) {
	for _, o := range z.received {
		if !z.MayAddEntry() {
			return
		}
		tip := &z.Replica.Ledger.Tip().Head
		switch arrival := tip.Arrival(o.ID); {
		case o.Release && arrival != nil && !arrival.IsReleased():
			d := es.st.Draft(z.Zone)
			d.Release(o.ID, o.Clock)
			_ = es.st.AddEntry(z.Zone, d, entity.InputID{}) // it writes nothing, so it passes no limit
		case !o.Release && arrival == nil && !o.isStale(tip) && !o.isUndecidable(tip):
			es.judge(z, o)
		}
	}
}

func (es *Escrows) take(z *depot, d *ledger.Draft, o offer) error {
	if o.Traveller != nil {
		return es.admit(z, d, o)
	}
	return es.receive(z, d, o.Target, entity.Input{ID: entity.InputID{Origin: o.ID}, Name: effects.Arrival, Arg: o.Parcel, Source: o.Source})
}

// judge runs the target's handler. If anything stops that from being committed, the parcel is refused.
func (es *Escrows) judge(z *depot, o offer) {
	d := es.st.Draft(z.Zone)
	if len(d.Arrivals) == ledger.MaxArrivals {
		return // it waits for a release
	}
	d.Arrivals = append(d.Arrivals, ledger.Arrival{ID: o.ID, Clock: o.MadeAt})
	if es.take(z, d, o) == nil && es.st.AddEntry(z.Zone, d, entity.InputID{}) == nil {
		return
	}
	d = es.st.Draft(z.Zone)
	d.Arrivals = append(d.Arrivals, ledger.Arrival{ID: o.ID, Refused: true, Clock: o.MadeAt})
	_ = es.st.AddEntry(z.Zone, d, entity.InputID{}) // it writes nothing, so it passes no limit
}
