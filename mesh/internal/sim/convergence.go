package sim

import (
	"fmt"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/zone"
)

// Disagreement says how the running peers differ from a room at rest, or returns nil.
func (s *Sim) Disagreement() error {
	type place struct {
		game, room string
		zone       zone.Index
	}
	var places []place
	members := map[place][]*Peer{}
	for _, p := range s.peers {
		if !p.Running() {
			continue
		}
		if err := p.unsettled(); err != nil {
			return fmt.Errorf("%s %w", p.Name(), err)
		}
		for _, m := range p.node.Members().Self().Zones {
			at := place{p.Session.Config().Game, p.node.Room(), m.Zone}
			if members[at] = append(members[at], p); len(members[at]) == 1 {
				places = append(places, at)
			}
		}
	}
	for _, at := range places {
		if err := s.disagreeOn(at.zone, members[at]); err != nil {
			return fmt.Errorf("in zone %q, %w", members[at][0].Session.Config().World.Zone(at.zone).Name, err)
		}
	}
	return nil
}

func (p *Peer) unsettled() error {
	if !p.node.Ready() && !p.node.ShutOut() {
		return fmt.Errorf("isn't ready (signaler: %v)", p.node.Outage()) //nolint:errorlint // it may be nil
	}
	if len(p.inputs) > 0 {
		return fmt.Errorf("has had no result for %d inputs", len(p.inputs))
	}
	if saves := p.node.Saves().Status(); len(saves.IDs) > 0 && saves.Err == nil {
		return fmt.Errorf("has %d records unsaved", len(saves.IDs))
	}
	for _, m := range p.node.Members().Others() {
		if q := p.sim.byID[m.ID]; !q.Running() {
			return fmt.Errorf("still has a link to %s, who is gone", q.Name())
		}
	}
	return nil
}

func (s *Sim) disagreeOn(z zone.Index, members []*Peer) error {
	first := members[0]
	host := first.node.Members().Host(z)
	for _, p := range members {
		for _, q := range members {
			if m := p.node.Members().Get(q.ID); p != q && (m == nil || m.In(z) == nil || m.Suspected) {
				return fmt.Errorf("%s doesn't have %s as a member", p.Name(), q.Name())
			}
		}
		sameStamp := func(a, b *entity.Record) bool { return a.ID == b.ID && a.Stamp == b.Stamp }
		switch entities := p.node.Entities(); {
		case !entities.Synced(z):
			return fmt.Errorf("%s isn't synced", p.Name())
		case p.node.Members().Host(z) != host:
			return fmt.Errorf("%s and %s differ on who hosts", first.Name(), p.Name())
		case host.IsZero() && p.node.Members().Willing(z):
			return fmt.Errorf("nobody hosts, though %s is willing", p.Name())
		case entities.Writing(z) != (host == p.ID):
			return fmt.Errorf("%s hasn't finished taking or handing over", p.Name())
		case !slices.EqualFunc(entities.Replica(z).Records(), first.node.Entities().Replica(z).Records(), sameStamp):
			return fmt.Errorf("the replicas of %s and %s differ", first.Name(), p.Name())
		}
		if err := p.lacksDemanded(z); err != nil {
			return err
		}
	}
	return nil
}

// Repairs returns how many repairs have been started, by anyone.
func (s *Sim) Repairs() (n uint64) {
	for _, p := range s.peers {
		n += p.node.Entities().Repairs()
	}
	return n
}
