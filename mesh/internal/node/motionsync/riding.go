package motionsync

import (
	"errors"
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/motion"
)

// A rider's state is in its parent's frame. Each screen puts it on the parent as that screen
// draws it, so it doesn't slide, however late either is shown.

// MaxDepth limits a chain of riders: a crate in the arms of a player in a cart on a ferry has 3.
const MaxDepth = 4

// Why a move is refused. Package mesh documents them.
var (
	ErrNoAuthority = errors.New("another peer moves the entity")
	ErrNotHost     = fmt.Errorf("this peer doesn't host the entity's zone, so %w", ErrNoAuthority)
	ErrCannotRide  = errors.New("it can't ride that")
)

// parentOf returns what an entity, or this node's own avatar, is riding. Another player counts as riding nothing.
func (s *Sync) parentOf(id string) string {
	if id == sampling.Avatar {
		return s.player.Parent
	}
	if m := s.movers.Get(id); m != nil && (m.driven || m.Parent != sampling.Avatar) {
		return m.Parent
	}
	return ""
}

// stepsTo returns how many parents lead from a rider to an ancestor, or with "" to the world. It reports false if they don't.
func (s *Sync) stepsTo(ancestor, rider string) (steps int, isReached bool) {
	for ; rider != ancestor && rider != "" && steps <= MaxDepth; steps++ {
		rider = s.parentOf(rider)
	}
	return steps, rider == ancestor
}

// checkMount says why an entity, or this node's avatar, can't ride a parent.
func (s *Sync) checkMount(rider, parent string) error {
	if parent == "" || parent == s.parentOf(rider) {
		return nil
	}
	if _, exists := s.standingOf(parent); !exists && parent != sampling.Avatar {
		return fmt.Errorf("%w: there is no entity %.70q in this peer's zones", ErrCannotRide, parent)
	}
	if _, isCycle := s.stepsTo(rider, parent); isCycle {
		return fmt.Errorf("%w: the one is riding on the other already", ErrCannotRide)
	}
	above, _ := s.stepsTo("", parent)
	below := 0
	for _, other := range append([]string{sampling.Avatar}, s.movers.Keys()...) {
		if steps, isRider := s.stepsTo(rider, other); isRider {
			below = max(below, steps)
		}
	}
	if above+below > MaxDepth {
		return fmt.Errorf("%w: riders can stand at most %d deep", ErrCannotRide, MaxDepth)
	}
	return nil
}

// restingPlace returns that of an entity which has no mover. It isn't known until its zone has been synced.
func (s *Sync) restingPlace(id string) (_ motion.State, isKnown bool) {
	as, exists := s.standingOf(id)
	switch {
	case !exists:
		return motion.State{}, false
	case as.portable != nil:
		return s.st.PlaceOf(as.portable).State, as.portable.LyingAt != nil
	}
	d, _ := s.st.Zones.Get(as.zone).Replica.Lookup(id)
	return motion.State{Pos: d.Pos.Scale(1 / s.st.World.UnitsPerMetre())}, s.st.Synced(as.zone)
}

// isOutOfSight reports whether a parent that can't be drawn is in a zone whose state the node doesn't hold.
func (s *Sync) isOutOfSight(parent string) bool {
	if as, isHere := s.standingOf(parent); isHere {
		return !s.st.Synced(as.zone)
	}
	if trail, isPortable := s.st.Trace(parent); isPortable {
		return trail.Exists()
	}
	return s.st.World.Entity(parent) != nil && s.st.Zones.Get(s.st.Locate(parent)) == nil
}

// inWorld takes a subject out of its parent's frame, by where this node's own game has that now.
// An avatar is this node's own. It reports false if a parent isn't there.
func (s *Sync) inWorld(subject sampling.Subject) (_ motion.State, isKnown bool) {
	for depth := 0; subject.Parent != ""; depth++ {
		parent, isThere := s.asParent(subject.Parent)
		if !isThere || depth > MaxDepth {
			return motion.State{}, false
		}
		subject.State, subject.Parent = subject.On(parent.State), parent.Parent
	}
	return subject.State, true
}

func (s *Sync) asParent(id string) (_ sampling.Subject, isThere bool) {
	now := s.st.Now.Local
	switch m := s.movers.Get(id); {
	case id == sampling.Avatar:
		return s.player.current(now), true
	case m == nil:
		place, exists := s.restingPlace(id)
		return sampling.Subject{State: place}, exists
	case m.driven:
		return m.current(now), true
	case m.isPlaced && now-s.drawnAt < stoppedAfter:
		return sampling.Subject{State: ahead(m.public.Shown.State, now-s.drawnAt)}, m.hasBeenSynced
	default:
		return sampling.Subject{State: m.public.Latest}, m.hasBeenSynced
	}
}

func ahead(s motion.State, by time.Duration) motion.State {
	s.Pos = s.Pos.Add(s.Vel.Scale(by.Seconds()))
	return s
}

// subjectFor returns a subject as a peer is sent it: in the world, unless that peer can draw its parent.
func (s *Sync) subjectFor(f *flow, subject sampling.Subject) sampling.Subject {
	if subject.Parent == "" || s.canDraw(f, subject.Parent) {
		return subject
	}
	if place, isKnown := s.inWorld(subject); isKnown {
		subject.State, subject.Parent = place, ""
	}
	return subject
}

func (s *Sync) canDraw(f *flow, parent string) bool {
	switch m := s.movers.Get(parent); {
	case !f.Capabilities.Has(wire.Rides):
		return false
	case parent == sampling.Avatar:
		return f.sees
	case m != nil:
		return f.IsMember(m.zone)
	default:
		return f.IsMember(s.st.Locate(parent))
	}
}

// wake is the recent past of an entity that this node moves.
type wake struct {
	sampling.History
	notedAt time.Duration
}

// noteWake keeps states far enough apart for the history to cover two seconds.
func (s *Sync) noteWake(m *mover) {
	const interval = 32 * time.Millisecond
	if now := s.st.Now.Room; m.wake != nil && m.driven && m.Parent == "" && now >= m.wake.notedAt+interval {
		m.wake.Add(now, m.State, false)
		m.wake.notedAt = now
	}
}

// pastOf returns where a parent was at a room time.
func (s *Sync) pastOf(parent string, at time.Duration) motion.State {
	m := s.movers.Get(parent)
	if m != nil && m.driven {
		if m.wake == nil {
			m.wake = &wake{}
		}
		if past, isKnown := m.wake.At(at, 0); isKnown && at <= m.wake.notedAt {
			return past
		}
	}
	if m == nil || m.driven {
		present, _ := s.inWorld(sampling.Subject{Parent: parent})
		return ahead(present, at-s.st.Now.Room)
	}
	if past, isKnown := m.track.Past(at); isKnown && past.Parent == "" {
		return past.State
	}
	return ahead(m.public.Shown.State, at-m.public.Shown.Time)
}
