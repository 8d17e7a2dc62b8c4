package sim

import (
	"fmt"

	"github.com/zonemesh/zonemesh/mesh/internal/session"
	"github.com/zonemesh/zonemesh/zone"
)

// Succeed starts the next level's session on the same machine. To the checker that is another Peer.
func (p *Peer) Succeed(settings session.Settings) (*session.Session, error) {
	s := p.sim
	next, err := s.newPeer(settings, p.account)
	if err != nil {
		return nil, err
	}
	next.Tap, next.IgnoresNotices, next.OnNextLevel = p.Tap, p.IgnoresNotices, p.OnNextLevel
	next.line = p.line
	next.drift = p.drift
	next.unplugged = p.unplugged
	next.stalled = p.stalled
	for _, other := range s.peers {
		s.copyRoute([2]*Peer{p, other}, [2]*Peer{next, other})
		s.copyRoute([2]*Peer{other, p}, [2]*Peer{other, next})
	}
	if p.st.Signaler.Ticket != nil {
		s.endedLevels[p.roomKey()] = true
	}
	p.Session.Retire(next.Session)
	next.start(p.interval, p.frame)
	if p.OnNextLevel != nil {
		p.OnNextLevel(next)
	}
	return next.Session, nil
}

func (s *Sim) copyRoute(from, to [2]*Peer) {
	if r := s.routes[from]; r != nil {
		s.routes[to] = new(*r)
	}
}

// isLeftBehind reports whether a book is of a level that is over. Nobody is meant to keep that, and what it holds stays there.
func (s *Sim) isLeftBehind(b *book) bool {
	return s.endedLevels[b.visit] && !b.world.IsPlayerZone(b.zone)
}

// reopen reports whether a book goes on for p. A party that returns to a level that wasn't saved finds it new.
func (p *Peer) reopen(b *book) bool {
	if !p.sim.isLeftBehind(b) || p.roomKey().level <= b.visit.level {
		return true
	}
	if b.confirmed.Stored {
		b.visit = p.roomKey()
		return true
	}
	b.key.room += fmt.Sprint(", level ", b.visit.level)
	p.sim.books[b.key] = b
	return false
}

// zoneOf returns the index that a book's zone has on p's level. The players' zones are on every level.
func (p *Peer) zoneOf(b *book) zone.Index { return p.st.World.Index(b.world.Zone(b.zone).Name) }
