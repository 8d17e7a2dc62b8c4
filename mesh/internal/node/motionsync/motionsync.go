// Package motionsync runs the motion channel: it sends the samples of this node's
// player and of the entities that it moves, keeps a track of everyone else's,
// and measures each link from the same datagrams. Lengths are metres.
package motionsync

import (
	"cmp"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/internal/quota"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	// beatInterval is the longest that a link goes without a sample or a beat.
	beatInterval = sampling.IdleRefresh
	// watchedBeatInterval is that for a peer who would soon take a portable away from this node.
	watchedBeatInterval = 250 * time.Millisecond
	// stoppedAfter is how long after its last move a subject is taken to have stopped.
	stoppedAfter = 250 * time.Millisecond
	// tick paces sending while the game isn't moving anything.
	tick = 100 * time.Millisecond
	// coalesce is how long a move waits for the rest of its frame's moves.
	coalesce = 2 * time.Millisecond
	// trailInterval is no denser than the fastest zone's samples, so that the
	// player's own trail reaches as far back as anyone's track.
	trailInterval = time.Second / 32
)

// Sync is one node's motion, in and out.
type Sync struct {
	// Alarm is when to call Flush. It is apart from the node's, since samples
	// are due far more often than reviews.
	Alarm state.Alarm

	st *state.State
	// The game's policy, as it is and relaxed. The second of each has its physics.
	strict, relaxed [2]sampling.Policy

	player   source
	ownPlace motion.State // the player's, in the world
	own      drawing
	need     need
	trail    sampling.History // of the player, by room time
	trailAt  time.Duration
	flows    ordered.Map[peer.ID, *flow]
	movers   ordered.Map[string, *mover]
	early    map[earlyKey]*received
	// urgentUntil is the latest of the movers'.
	urgentUntil time.Duration
	// burst is the entities' samples of all links.
	burst    quota.Meter
	frames   uint32 // drawn so far
	drawnAt  time.Duration
	driving  int // movers that this node sends
	moved    bool
	sharedAt time.Duration // when the budget was last shared out, or zero if that is due
	rankedAt time.Duration // the same, whether due or not

	frame wire.Frame // scratch
	loads []load     // scratch
	due   []dueView  // scratch
}

// source is a subject that this node sends.
type source struct {
	sampling.Subject
	at time.Duration // local time of its last move
}

func (s *source) set(now time.Duration, to motion.State, parent string, teleport bool) (isJolt bool) {
	s.at = now
	return s.Set(to, parent, teleport)
}

// current returns the subject as of now.
func (s *source) current(now time.Duration) sampling.Subject {
	subject := s.Subject
	switch age := now - s.at; {
	case age > stoppedAfter:
		subject.Vel = motion.Vec{}
	case age > 0:
		subject.State = ahead(subject.State, age)
		if subject.Validate() != nil {
			return s.Subject
		}
	}
	return subject
}

// New returns a Sync with no links.
func New(st *state.State, policy motion.Policy) *Sync {
	if !sampling.MayRelax(&policy) {
		st.Capabilities &^= wire.Relaxes
	}
	if policy.Physics == nil {
		st.Capabilities &^= wire.Predicts
	}
	model := sampling.NewModel(policy.Physics, st.World.UnitsPerMetre())
	return &Sync{
		strict:  [2]sampling.Policy{{Policy: policy}, {Policy: policy, Model: model}},
		relaxed: [2]sampling.Policy{{Policy: policy, Relaxed: true}, {Policy: policy, Relaxed: true, Model: model}},
		st:      st,
		flows:   ordered.New[peer.ID, *flow](peer.ID.Compare),
		movers:  ordered.New[string, *mover](cmp.Compare),
		early:   map[earlyKey]*received{},
	}
}

// ceiling returns the shortest gap between samples in a zone.
func (s *Sync) ceiling(z zone.Index) time.Duration {
	return time.Second / time.Duration(cmp.Or(s.st.World.Zone(z).Rate, 10))
}

// policy returns that for a link, in a zone with a ceiling. A zone that asks for more
// than the usual rate is one to fight in, and isn't relaxed.
func (s *Sync) policy(with *state.Peer, ceiling time.Duration) *sampling.Policy {
	shared, policies := s.st.Capabilities&with.Capabilities, &s.strict
	if shared.Has(wire.Relaxes) && ceiling >= usual {
		policies = &s.relaxed
	}
	if shared.Has(wire.Predicts) {
		return &policies[1]
	}
	return &policies[0]
}

// rate returns what a link needs at a pace, and its interval. On a line that is full, more samples would only add to the loss.
func (s *Sync) rate(f *flow, policy *sampling.Policy, pace sampling.Pace, interval time.Duration) sampling.Rate {
	isFull := s.st.Upload.IsLineLimited
	return sampling.Rate{Interval: interval, Lossy: f.lossyOut && !isFull, Loss: f.LossOut, IsThinned: isFull || pace > 0}.Under(policy)
}

// Move sets the player's state, which must be valid. With a parent, it is in that one's frame.
func (s *Sync) Move(to motion.State, parent string, teleport bool) error {
	if err := s.checkMount(sampling.Avatar, parent); err != nil {
		return err
	}
	s.player.set(s.st.Now.Local, to, parent, teleport)
	if place, isKnown := s.inWorld(s.player.Subject); isKnown {
		s.setOwnPlace(place, teleport)
	}
	s.flushSoon()
	return nil
}

func (s *Sync) setOwnPlace(to motion.State, teleport bool) {
	now := s.st.Now
	s.ownPlace = to
	if teleport || now.Local-s.trailAt >= trailInterval {
		s.trail.Add(now.Room, to, teleport)
		s.trailAt = now.Local
	}
}

// Past returns where this node's player or a linked peer's was at a room time.
func (s *Sync) Past(id peer.ID, at time.Duration) (motion.State, bool) {
	if id == s.st.Self.ID {
		return s.trail.At(at, stoppedAfter)
	}
	p := s.st.Peers.Get(id)
	if p == nil {
		return motion.State{}, false
	}
	past, isKnown := p.Track.Past(at)
	if past.Parent != "" {
		return past.On(s.pastOf(past.Parent, at)), isKnown
	}
	return past.State, isKnown
}

// flushSoon has the moves sent: at once, unless the same frame may bring more.
func (s *Sync) flushSoon() {
	s.moved = true
	at := s.st.Now.Local
	if s.driving > 0 {
		at += coalesce
	}
	s.Alarm.WakeBy(at, "motionsync: moved")
}

// Handle takes an event.
func (s *Sync) Handle(e state.Event) {
	switch e := e.(type) {
	case *state.DatagramReceived:
		s.receive(s.flows.Get(e.From.ID), e.Frames)
	case state.Received:
		s.receiveControl(e)
	case state.AnswerEnding:
		s.tellNewcomer(e.To, e.Zone)
	case state.Forgot:
		if e.Record.Expired(s.st.Now.Room) {
			s.noteExpiry(e.Record.ID)
		}
	case state.RolledBack:
		s.noteRecordNews(e.Entity)
	case state.Merged:
		if e.FromStore {
			s.noteRecordNews(e.Record.ID)
		}
	case state.LinkOpened:
		s.flows.Set(e.Peer.ID, newFlow(e.Peer, s.st.Now.Local))
	case state.LinkClosed:
		s.flows.Delete(e.Peer.ID)
	case state.Woke:
		for _, f := range s.flows.Values() {
			f.woke(s.st.Now.Local)
		}
	case state.RanLate:
		for _, f := range s.flows.Values() {
			f.staleUntil = s.st.Now.Local + f.RoundTrip() + backlogTime
		}
	}
}

func (s *Sync) receiveControl(e state.Received) {
	f := s.flows.Get(e.From.ID)
	if f == nil {
		return
	}
	switch m := e.Message.(type) {
	case *wire.Profile:
		f.addProfile(m.Data, s.st.Now.Local)
	case *wire.Places:
		s.receivePlaces(f.Peer, m)
	}
}

// Review takes in changes of membership and hosts.
func (s *Sync) Review() {
	for _, f := range s.flows.Values() {
		s.reviewFlow(f)
	}
	s.reviewMovers()
	if s.flows.Len() > 0 {
		s.Alarm.WakeBy(s.st.Now.Local+tick, "motionsync: tick")
	}
}

func (s *Sync) reviewFlow(f *flow) {
	now := s.st.Now.Local
	if sees := f.IsMember(s.st.Occupied); sees != f.sees {
		f.sees = sees
		f.sender = sampling.Sender{}
		s.sharedAt = 0
		s.Alarm.WakeBy(now, "motionsync: new viewer")
	}
	if s.driving > 0 && f.followZones() {
		s.sharedAt = 0
	}
	f.shunChanged = f.shunning != f.isShunned()
	if f.shunChanged {
		s.Alarm.WakeBy(now, "motionsync: shun")
	}
	inSight := s.st.InSight(f.Peer)
	if inSight && !f.inSight && now-f.sampledAt > stoppedAfter {
		f.Track = sampling.Track{} // it is left over from an earlier visit
		f.ArrivedAt, f.Avatar.IsShown = now, false
	}
	f.inSight = inSight
}

// Describe fills in what has been measured of a link.
func (s *Sync) Describe(l *stats.Link) {
	f := s.flows.Get(l.Peer.ID)
	l.RTT, l.Jitter = f.RTT, f.Track.Jitter()
	l.LossIn, l.LossOut = f.lossIn, f.LossOut
	l.Interval = f.pace.Interval(s.ceiling(s.st.Occupied))
}
