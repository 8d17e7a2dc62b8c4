// Package escrow carries parcels between Confirmed entities, and portables between zones. Each step is an entry of the
// source's ledger or the target's, and the next is taken only once that is confirmed; see
// package ledger. All that matters is in those ledgers, so whoever hosts next carries on.
package escrow

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/zone"
)

// Escrows is the parcels that a node is sending and receiving, as host.
type Escrows struct {
	st    *state.State
	zones ordered.Map[zone.Index, *depot]
	// neededUntil is how long the node stays in each zone for the sake of parcels.
	neededUntil ordered.Map[zone.Index, time.Duration]
}

// depot is one of the node's zones that has a ledger.
type depot struct {
	*state.Zone
	sent     map[uint64]*shipment // by the escrow's ID
	received []offer
	// movedAt is when the ledger last changed.
	movedAt time.Duration
	// pausedUntil is when each portable may next set out.
	pausedUntil map[string]time.Duration
	applied     passagesApplied
}

// New returns that of a node that is in no zone.
func New(st *state.State) *Escrows {
	return &Escrows{
		st:          st,
		zones:       ordered.New[zone.Index, *depot](cmp.Compare),
		neededUntil: ordered.New[zone.Index, time.Duration](cmp.Compare),
	}
}

// Handle takes an event.
func (es *Escrows) Handle(e state.Event) {
	switch e := e.(type) {
	case state.ZoneEntered:
		if e.Zone.Replica.Ledger != nil {
			es.zones.Set(e.Zone.Index, &depot{Zone: e.Zone, sent: map[uint64]*shipment{}, movedAt: es.st.Now.Local, pausedUntil: map[string]time.Duration{}})
		}
	case state.ZoneLeft:
		es.zones.Delete(e.Zone.Index)
	case state.LedgerConfirmed:
		if z := es.zones.Get(e.Zone); z != nil {
			z.movedAt = es.st.Now.Local
		}
	case state.Received:
		switch m := e.Message.(type) {
		case *wire.Offer:
			es.receiveOffer(e.From.ID, m)
		case *wire.Verdict:
			es.receiveVerdict(e.From.ID, m)
		}
	}
}

// farFuture is how far ahead of room time another ledger's clock may be. It may have been set by a wrong one.
const farFuture = 20 * 365 * 24 * time.Hour

// isFarFuture keeps a made-up clock from using up the numbers.
func (es *Escrows) isFarFuture(clock uint64) bool {
	if clock <= uint64((es.st.Now.Room + farFuture).Milliseconds()) {
		return false
	}
	es.st.Drop(stats.FarFuture)
	return true
}

// Review sends the offers and the verdicts that are due. It runs no handler.
func (es *Escrows) Review() {
	for _, z := range es.zones.Values() {
		es.stayForParcels(z)
		es.sendOffers(z)
		es.sendVerdicts(z)
	}
	for _, z := range slices.Clone(es.neededUntil.Keys()) {
		if es.st.Reached(es.neededUntil.Get(z), "escrow: leave a zone") {
			es.neededUntil.Delete(z)
		}
	}
	if zones := es.neededUntil.Keys(); !slices.Equal(zones, es.st.EscrowZones) {
		es.st.EscrowZones = slices.Clone(zones)
		es.st.ReviewNow()
	}
}

// RunHandlers takes the next step of each parcel that has had an offer or a verdict, and sends portables on their way.
func (es *Escrows) RunHandlers() {
	for _, z := range es.zones.Values() {
		es.judgeOffers(z)
		es.takeVerdicts(z)
		es.endVoidJourneys(z)
		es.applyPassages(z)
	}
	es.beginJourneys()
}
