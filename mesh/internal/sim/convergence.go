package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// Disagreement says how the running peers differ from a room at rest, or returns nil.
func (s *Sim) Disagreement() error {
	var places []zoneKey
	members := map[zoneKey][]*Peer{}
	for _, p := range s.peers {
		if !p.Running() {
			continue
		}
		if p.Session.NextLevel() != nil {
			return fmt.Errorf("%s has yet to go to the room's level", p.Name())
		}
		if err := p.unsettled(); err != nil {
			return fmt.Errorf("%s %w", p.Name(), err)
		}
		for _, z := range p.st.Zones.Keys() {
			if p.st.IsPrivate(z) {
				continue
			}
			at := zoneKey{p.roomKey(), z}
			if members[at] == nil {
				places = append(places, at)
			}
			members[at] = append(members[at], p)
		}
	}
	for _, at := range places {
		if err := s.disagreeOn(at.zone, members[at]); err != nil {
			return fmt.Errorf("in zone %q, %w", members[at][0].st.World.Zone(at.zone).Name, err)
		}
	}
	return nil
}

func (p *Peer) unsettled() error {
	if !p.node.Ready() && !p.node.ShutOut() {
		return fmt.Errorf("isn't ready (signaler: %v)", p.st.Signaler.Outage) //nolint:errorlint // it may be nil
	}
	if len(p.inputs) > 0 {
		return fmt.Errorf("has had no result for %d inputs", len(p.inputs))
	}
	if p.st.World.HasPortables() && p.st.HasInputs {
		return errors.New("has had no answer to a claim on a portable")
	}
	if p.node.HasPlacesToWrite() {
		return errors.New("has yet to write where a portable lies")
	}
	if p.st.HasReplays {
		return errors.New("is sending inputs again")
	}
	if saves := p.node.SaveStatus(); len(saves.IDs) > 0 && saves.Err == nil {
		return fmt.Errorf("has %d records unsaved", len(saves.IDs))
	}
	for _, z := range p.st.Zones.Values() {
		if err := p.unsettledLedger(z); err != nil {
			return fmt.Errorf("%w, in zone %q", err, p.st.World.Zone(z.Index).Name)
		}
	}
	for _, m := range p.st.Peers.Values() {
		if q := p.sim.byID[m.ID]; !q.Running() {
			return fmt.Errorf("still has a link to %s, who is gone", q.Name())
		}
	}
	return nil
}

// parcelWait is how long a parcel keeps a room from being at rest. After that it is taken to be stuck.
const parcelWait = 15 * time.Second

// unsettledLedger lets a ledger wait for a store that is away or failing.
func (p *Peer) unsettledLedger(z *state.Zone) error {
	log := z.Replica.Ledger
	awaitsStore := z.LedgerNeedsStore && !z.LedgerIsOpen && z.Firm
	if log == nil || !z.Writing() || awaitsStore {
		return nil
	}
	isOnItsWay := func(e ledger.Escrow) bool { return p.sim.now < p.book(z.Index).escrowedAt[e.ID]+parcelWait }
	switch {
	case !z.LedgerIsOpen:
		return fmt.Errorf("can't confirm anything (%s)", z.LedgerHindrance)
	case len(log.Tail) > 0:
		return errors.New("has entries that are unconfirmed")
	case slices.ContainsFunc(log.Confirmed.Escrows, isOnItsWay):
		return errors.New("has parcels on their way")
	}
	return nil
}

func ordinaryRecords(z *state.Zone) []*entity.Record {
	if z.Replica.Ledger == nil {
		return z.Replica.Records()
	}
	return slices.DeleteFunc(slices.Clone(z.Replica.Records()), z.Replica.IsInLedger)
}

// ledgersDiffer allows for the tail of a last host, where there is no next.
func ledgersDiffer(a, b *state.Zone) bool {
	if a.Replica.LedgerVersion() != b.Replica.LedgerVersion() {
		return true
	}
	return a.Replica.Ledger != nil && !a.Host.IsZero() && a.Replica.Ledger.Tip().Version != b.Replica.Ledger.Tip().Version
}

func (s *Sim) disagreeOn(z zone.Index, members []*Peer) error {
	first := members[0]
	host := first.st.Host(z)
	for _, p := range members {
		for _, q := range members {
			if m := p.st.Peers.Get(q.ID); p != q && (m == nil || !m.IsMember(z) || m.Suspected) {
				return fmt.Errorf("%s doesn't have %s as a member", p.Name(), q.Name())
			}
		}
		sameStamp := func(a, b *entity.Record) bool { return a.ID == b.ID && a.Stamp == b.Stamp }
		switch in := p.st.Zones.Get(z); {
		case !in.Synced:
			return fmt.Errorf("%s isn't synced", p.Name())
		case p.st.Host(z) != host:
			return fmt.Errorf("%s and %s differ on who hosts", first.Name(), p.Name())
		case host.IsZero() && p.node.Willing(z):
			return fmt.Errorf("nobody hosts, though %s is willing", p.Name())
		case in.Writing() != (host == p.ID):
			return fmt.Errorf("%s hasn't finished taking or handing over", p.Name())
		case !slices.EqualFunc(ordinaryRecords(in), ordinaryRecords(first.st.Zones.Get(z)), sameStamp):
			return fmt.Errorf("the replicas of %s and %s differ", first.Name(), p.Name())
		case ledgersDiffer(in, first.st.Zones.Get(z)):
			return fmt.Errorf("the ledgers of %s and %s differ", first.Name(), p.Name())
		case in.Writing() && in.Firm && slices.ContainsFunc(in.Replica.Records(), isProvisional):
			return fmt.Errorf("%s is firm, and hasn't restamped what it wrote before", p.Name())
		case in.Writing() && awaitsTiedPeer(in):
			return fmt.Errorf("%s has yet to hear from, or give up on, a peer that is tied to an entity", p.Name())
		}
		if err := p.lacksDemanded(z); err != nil {
			return err
		}
	}
	return nil
}

func awaitsTiedPeer(z *state.Zone) bool {
	return slices.ContainsFunc(z.Replica.Records(), func(r *entity.Record) bool {
		return slices.ContainsFunc(z.Unheard, func(id peer.ID) bool { return slices.Contains(r.Tied, id) })
	})
}

func isProvisional(r *entity.Record) bool { return stamps.IsProvisional(r.Stamp) }

// Repairs returns how many repairs have been started, by anyone.
func (s *Sim) Repairs() (n uint64) {
	for _, p := range s.peers {
		figures, _ := p.node.Stats()
		n += figures.Repairs
	}
	return n
}
