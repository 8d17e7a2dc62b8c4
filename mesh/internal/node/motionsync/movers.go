package motionsync

import (
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// MaxMovers limits the moving entities in all of a node's zones.
const MaxMovers = 1024

// maxAtOnce is the most entities sampled for one link at one time, which keeps
// within what a link may send. The rest go first the next time.
const maxAtOnce = 256

// mover is an entity that some host has moved. Its source is kept current on
// every member, so that the next host can carry on from the last sample.
type mover struct {
	state.EntityKey
	source
	track  sampling.Track
	driven bool // by this node
}

func (s *Sync) mover(key state.EntityKey) *mover {
	m := s.movers.Get(key)
	if m == nil && s.movers.Len() < MaxMovers {
		m = &mover{EntityKey: key}
		s.movers.Set(key, m)
		s.st.Moved[key] = &m.State
	}
	return m
}

// MoveEntity sets the state, which must be valid, of an entity whose zone this
// node hosts.
func (s *Sync) MoveEntity(key state.EntityKey, to motion.State, teleport bool) error {
	m := s.mover(key)
	if m == nil {
		s.st.Drop(stats.Full)
		return fmt.Errorf("the zones of one peer can hold at most %d moving entities", MaxMovers)
	}
	s.drive(m, true)
	m.set(s.st.Now.Local, to, teleport)
	s.flushSoon()
	return nil
}

func (s *Sync) drive(m *mover, driven bool) {
	if driven == m.driven {
		return
	}
	m.driven = driven
	m.track = sampling.Track{}
	s.sharedAt = 0
	if driven {
		s.driving++
		return
	}
	s.driving--
	for _, f := range s.flows.Values() {
		delete(f.movers, m.EntityKey)
	}
}

func (s *Sync) reviewMovers() {
	for _, m := range s.movers.Values() {
		exists := s.st.Tagged(m.EntityKey) != ""
		s.drive(m, exists && s.st.Host(m.Zone) == s.st.Self.ID)
		if !exists {
			s.movers.Delete(m.EntityKey)
			delete(s.st.Moved, m.EntityKey)
		}
	}
}

// addMovers adds the entities that are due. They join a datagram that is going
// out anyway, and otherwise get at most one of their own in each interval.
func (s *Sync) addMovers(out *outgoing) {
	now, f := s.st.Now.Local, out.flow
	riding := !out.isEmpty()
	movers := s.movers.Values()
	added := 0
	// Movers are in the order of their zones, and these change only with the zone.
	var (
		z          = zone.None
		rate       sampling.Rate
		sees, open bool
	)
	for i := range movers {
		m := movers[(f.firstMover+i)%len(movers)]
		if added == maxAtOnce {
			f.firstMover = (f.firstMover + i) % len(movers)
			break
		}
		if !m.driven {
			continue
		}
		if m.Zone != z {
			z, sees = m.Zone, f.IsMember(m.Zone)
			rate = sampling.Rate{Interval: f.pace.Interval(s.ceiling(z)), Lossy: f.lossyOut}
			open = riding || now-f.moversAt >= rate.Interval*9/10
		}
		sender := f.movers[m.EntityKey]
		switch {
		case !sees:
			delete(f.movers, m.EntityKey)
			continue
		case sender == nil:
			sender = &sampling.Sender{}
			f.movers[m.EntityKey] = sender
		}
		if subject := m.current(now); open && sender.Due(now, &subject, &s.cfg.Policy, rate) {
			out.addSample(&subject, m.EntityKey, true)
			sender.Sent(now, &subject, rate)
			added++
		}
	}
	if added > 0 {
		f.moversAt = now
	}
}

func (s *Sync) trackMover(from *state.Peer, sample *sampling.Sample) {
	key := state.EntityKey{Zone: zone.Index(sample.Zone), Tag: sample.Tag}
	if s.st.Host(key.Zone) != from.ID || s.st.Tagged(key) == "" {
		s.st.Drop(stats.NotShared) // routine while a host changes or a spawn is on its way
		return
	}
	switch m := s.mover(key); {
	case m == nil:
		s.st.Drop(stats.Full)
	case !m.track.Add(s.st.Now.Local, sample, &s.cfg.Policy, s.ceiling(key.Zone)):
		s.st.Drop(stats.Stale)
	default:
		m.source = source{Subject: sampling.Subject{State: sample.State, Teleports: sample.Teleports}, at: s.st.Now.Local}
		if sample.Vel != (motion.Vec{}) && sample.Pace == 0 {
			from.MoverAt = s.st.Now.Local
		}
	}
}

// ShowMovers calls show with each entity that has been moved, as it should be
// drawn now. On its host that is where it was last put.
func (s *Sync) ShowMovers(show func(state.EntityKey, sampling.Shown)) {
	for _, m := range s.movers.Values() {
		shown, tracked := m.track.Show(s.st.Now.Local, &s.cfg.Policy)
		if !tracked {
			shown = sampling.Shown{State: m.State, Time: s.st.Now.Room}
		}
		show(m.EntityKey, shown)
	}
}

// moverLoad returns how many of the entities that this node moves a peer sees,
// and the shortest ceiling among them. Those that have long stood still cost
// too little to count.
func (s *Sync) moverLoad(f *flow) (n int, ceiling time.Duration) {
	ceiling = time.Second
	for _, m := range s.movers.Values() {
		if m.driven && s.st.Now.Local-m.at < beatInterval && f.IsMember(m.Zone) {
			n, ceiling = n+1, min(ceiling, s.ceiling(m.Zone))
		}
	}
	return n, ceiling
}
