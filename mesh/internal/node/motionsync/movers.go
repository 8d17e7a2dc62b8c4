package motionsync

import (
	"fmt"
	"maps"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	// MaxMovers limits the moving entities in all of a node's zones.
	MaxMovers = 1024
	// earlyLife is how long a portable's sample waits for the record that makes it count.
	earlyLife = sampling.IdleRefresh
)

var errTooManyMovers = fmt.Errorf("the zones of one peer can hold at most %d moving entities", MaxMovers)

// mover is an entity that has been moved. Its source is kept current on
// every member, so that whoever moves it next can carry on.
type mover struct {
	public state.Mover
	address
	source
	handOver
	ending
	drawing
	hasBeenSynced bool
	driven        bool          // by this node
	ceiling       time.Duration // of its zone
	// wake is where this node has driven it. It is kept only once the past of one of its riders has been asked for.
	wake *wake
	// urgentUntil is how long it may have a sample that can't wait for the others.
	urgentUntil time.Duration
	trackedFrom peer.ID
	track       sampling.Track
}

// address is how a sample names an entity, and who is sent it.
type address struct {
	// onward is zone.None, unless it is a portable on its way there.
	zone, onward zone.Index
	// key is zero, unless it is a portable. Then tag is the Turn.
	key wire.PortableKey
	tag uint16
}

func (a address) isSeenBy(p *state.Peer) bool { return p.IsMember(a.zone) || p.IsMember(a.onward) }

// standing is what the node's tables say of an entity that can be moved.
type standing struct {
	address
	// granted is whose samples count, and assumed who this node takes to be moving it. The sender
	// is that too, except that a node goes on sampling what it has handed back until that is granted.
	granted, assumed, sender state.Authority
	portable                 *state.Portable
}

func (s *Sync) portableStanding(p *state.Portable) (_ standing, exists bool) {
	if p == nil {
		return standing{}, false
	}
	sender := p.Assumed
	if p.Granted.Peer == s.st.Self.ID && p.Assumed.Peer != s.st.Self.ID {
		sender = p.Granted
	}
	at := address{zone: p.Zone, onward: p.Onward, key: p.Key, tag: sender.Turn}
	return standing{address: at, granted: p.Granted, assumed: p.Assumed, sender: sender, portable: p}, p.Exists()
}

func (s *Sync) fixedStanding(id string, key state.EntityKey) (_ standing, exists bool) {
	host := state.Authority{Peer: s.st.Host(key.Zone)}
	at := address{zone: key.Zone, onward: zone.None, tag: key.Tag}
	return standing{address: at, granted: host, assumed: host, sender: host}, id != "" && s.st.Tagged(key) == id
}

// standingOf returns that of any entity in the node's zones.
func (s *Sync) standingOf(id string) (_ standing, exists bool) {
	if _, isPortable := s.st.Trace(id); isPortable {
		return s.portableStanding(s.st.Portables.Get(id))
	}
	z := s.st.Zones.Get(s.st.Locate(id))
	if z == nil {
		return standing{}, false
	}
	return s.fixedStanding(id, state.EntityKey{Zone: z.Index, Tag: z.Replica.Tag(id)})
}

// moverFor returns an entity's, or a new one at the place where it lies. It is nil if there is no room.
func (s *Sync) moverFor(id string, as standing) *mover {
	m := s.movers.Get(id)
	if m != nil {
		return m
	}
	if s.movers.Len() == MaxMovers {
		s.st.Drop(stats.Full)
		return nil
	}
	m = &mover{public: state.Mover{ID: id}, address: as.address, ceiling: s.ceiling(as.zone), hasBeenSynced: s.st.Synced(as.zone)}
	m.granted = as.granted
	s.movers.Set(id, m)
	s.st.Movers[id] = &m.public
	if as.portable == nil {
		m.public.Shown.State, _ = s.restingPlace(id)
		m.State = m.public.Shown.State
		s.publish(m)
		return m
	}
	s.adoptRecord(m, as.portable)
	m.public.Shown.State = m.public.Latest
	if lay := as.portable.LyingAt; lay != nil {
		m.blend.Start(s.drawnAt, lay.State.Scale(1/s.st.World.UnitsPerMetre()))
		m.hasBeenSynced = true
	}
	return m
}

func (s *Sync) remove(m *mover) {
	s.stopDriving(m)
	s.movers.Delete(m.public.ID)
	delete(s.st.Movers, m.public.ID)
}

// publish shows the other parts a mover's newest state. If its parent is out of sight, its last place in the world stands.
func (s *Sync) publish(m *mover) {
	m.public.Parent, m.public.Offset = m.Parent, m.State
	switch carrier := s.flows.Get(m.trackedFrom); {
	case m.Parent != sampling.Avatar || m.driven:
		if place, isKnown := s.inWorld(m.Subject); isKnown {
			m.public.Latest = place
		}
	case carrier != nil && carrier.sampledAt != 0:
		m.public.Latest = m.On(carrier.Avatar.Latest)
	}
}

// MoveEntity sets the state, which must be valid, of an entity that this node moves. With a parent, it is in that one's frame.
func (s *Sync) MoveEntity(id string, to motion.State, parent string, teleport bool) error {
	as, exists := s.standingOf(id)
	switch {
	case !exists && s.st.World.Entity(id) != nil && s.st.Zones.Get(s.st.Locate(id)) == nil:
		return ErrNotHost
	case !exists:
		return fmt.Errorf("there is no entity %.70q to move", id)
	case as.assumed.Peer != s.st.Self.ID && as.portable != nil:
		return fmt.Errorf("%w; grab it or touch it first", ErrNoAuthority)
	case as.assumed.Peer != s.st.Self.ID:
		return ErrNotHost
	}
	if err := s.checkMount(id, parent); err != nil {
		return err
	}
	m := s.moverFor(id, as)
	if m == nil {
		return errTooManyMovers
	}
	s.follow(m, as)
	m.isMovedHere, m.isAsRecorded, m.heardAt = true, false, s.st.Now.Local
	if isJolt := m.set(s.st.Now.Local, to, parent, teleport); isJolt {
		s.makeUrgent(m)
	}
	s.publish(m)
	s.noteWake(m)
	s.flushSoon()
	return nil
}

// PutDown leaves an entity that this node's player is carrying where it is.
func (s *Sync) PutDown(id string) {
	if m := s.movers.Get(id); m != nil && m.driven && m.Parent == sampling.Avatar {
		s.publish(m)
		s.dismount(m, m.public.Latest)
		s.flushSoon()
	}
}

// dismount is for an entity that this node moves.
func (s *Sync) dismount(m *mover, at motion.State) {
	at.Vel = motion.Vec{}
	m.set(s.st.Now.Local, at, "", false)
	s.makeUrgent(m)
	s.publish(m)
}

// urgentFor covers an urgent sample and its echoes.
const urgentFor = 100 * time.Millisecond

func (s *Sync) makeUrgent(m *mover) {
	m.urgentUntil = s.st.Now.Local + urgentFor
	s.urgentUntil = m.urgentUntil
}

func (s *Sync) reviewMovers() {
	for _, p := range s.st.Portables.Values() {
		s.reviewLying(p)
	}
	for _, m := range s.movers.Values() {
		if as, exists := s.currentStanding(m); exists {
			m.ending, m.public.IsEnding = ending{}, false
			s.follow(m, as)
		} else {
			s.end(m)
		}
	}
	s.takeEarlySamples()
}

// reviewLying gives a portable a mover once its record alone has moved it, or has it on a parent, which may move.
func (s *Sync) reviewLying(p *state.Portable) {
	place := p.State().Place
	hasMoved := p.LyingAt != nil && *p.LyingAt != place
	if as, exists := s.portableStanding(p); exists && (hasMoved || place.Parent != "") {
		s.moverFor(p.Def.ID, as)
	}
	if hasMoved || p.LyingAt == nil && s.st.Synced(p.Zone) {
		p.LyingAt = &place
	}
}

func (s *Sync) currentStanding(m *mover) (_ standing, exists bool) {
	if m.key != 0 {
		return s.portableStanding(s.st.Portables.Get(m.public.ID))
	}
	return s.fixedStanding(m.public.ID, state.EntityKey{Zone: m.zone, Tag: m.tag})
}

// received is an entity's sample, with what came ahead of it.
type received struct {
	sampling.Sample
	key  wire.PortableKey
	from *state.Peer
	at   time.Duration
}

// subjectOf returns the entity that a sample is of.
func (s *Sync) subjectOf(r *received) (id string, _ standing, exists bool) {
	if r.key != 0 {
		p := s.st.PortableByKey[r.key]
		as, exists := s.portableStanding(p)
		if exists {
			id = p.Def.ID
		}
		return id, as, exists
	}
	key := state.EntityKey{Zone: zone.Index(r.Zone), Tag: r.Tag}
	id = s.st.Tagged(key)
	as, exists := s.fixedStanding(id, key)
	if exists && s.st.World.HasPortables() {
		_, isPortable := s.st.Trace(id)
		exists = !isPortable
	}
	return id, as, exists
}

func (r *received) counts(as standing) bool {
	return r.from.ID == as.granted.Peer && (r.key == 0 || r.Tag == as.granted.Turn)
}

func (s *Sync) trackMover(r *received) {
	id, as, exists := s.subjectOf(r)
	if !exists || !r.counts(as) {
		s.st.Drop(stats.NotShared) // routine while a host changes or a spawn is on its way
		s.keepEarly(r)
		return
	}
	if m := s.moverFor(id, as); m != nil {
		s.follow(m, as)
		s.track(m, r)
	}
}

func (s *Sync) track(m *mover, r *received) {
	if _, isTracked := m.track.Latest(); !isTracked || r.from.ID != m.trackedFrom {
		m.track, m.trackedFrom, m.isHandOver = sampling.Track{}, r.from.ID, true
	}
	m.track.IsGentle = m.key != 0
	if !m.track.Add(r.at, &r.Sample, s.policy(r.from, m.ceiling), m.ceiling) {
		s.st.Drop(stats.Stale)
		return
	}
	m.isAsRecorded, m.heardAt, m.heardPace = false, r.at, r.Pace
	if !m.driven {
		m.Subject, _ = m.track.Latest()
		m.at = r.at
		s.publish(m)
	}
	if r.Vel != (motion.Vec{}) && r.Pace == 0 {
		s.noteMotion(r.from)
	}
}

type earlyKey struct {
	key  wire.PortableKey
	from peer.ID
}

// keepEarly keeps the newest sample of a peer whose claim may be about to be granted. It comes straight, and the record by way of the host.
func (s *Sync) keepEarly(r *received) {
	key := earlyKey{r.key, r.from.ID}
	if r.key != 0 && s.st.World.HasPortables() && (len(s.early) < MaxMovers || s.early[key] != nil) {
		s.early[key] = new(*r)
	}
}

func (s *Sync) takeEarlySamples() {
	if len(s.early) == 0 {
		return
	}
	for _, p := range s.st.Portables.Values() {
		key := earlyKey{p.Key, p.Granted.Peer}
		if r := s.early[key]; r != nil && r.Tag == p.Granted.Turn && p.Exists() {
			delete(s.early, key)
			s.trackMover(r)
		}
	}
	maps.DeleteFunc(s.early, func(_ earlyKey, r *received) bool { return s.st.Now.Local > r.at+earlyLife })
}

// noteMotion has a host's silence watched for, now that it has an entity in motion.
func (s *Sync) noteMotion(host *state.Peer) {
	if isNews := s.st.Now.Local > host.MoverAt+2*stoppedAfter; isNews {
		s.st.ReviewNow()
	}
	host.MoverAt = s.st.Now.Local
}
