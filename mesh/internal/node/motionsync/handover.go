package motionsync

import (
	"time"

	"github.com/zonemesh/zonemesh/internal/portable"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/motion"
)

// This file is an entity's passing from one peer to another. Whoever takes it over carries on from
// where its own screen has it, so that screen shows no jump. Every other screen blends.

// handOver is what a mover last saw of its standing.
type handOver struct {
	granted state.Authority
	// recorded is a portable's state by its record. isRecordNews says that the record has come from a save, or has replaced another history.
	recorded     portable.State
	isRecordNews bool
	// isAsRecorded says that nothing has moved it since it was put where its record has it.
	isAsRecorded bool
	// heardAt is when it was last sampled or moved, and heardPace that of the sample.
	heardAt   time.Duration
	heardPace sampling.Pace
	// isMovedHere says that this node's game has moved it since it took over.
	isMovedHere bool
}

const (
	// sampleLife is how long a sample counts for more than a place that is written later.
	sampleLife = time.Second
	// sampleTimeout is how long past its interval it counts at all. Whoever moves an entity samples it more often, even at rest.
	sampleTimeout = 5 * time.Second
)

// follow brings a mover up to date with its standing.
func (s *Sync) follow(m *mover, as standing) {
	self := s.st.Self.ID
	wasDriven, wasGranted := m.driven, m.granted
	m.granted = as.granted
	s.readdress(m, as.address)
	switch isDriven := as.sender.Peer == self; {
	case isDriven && !wasDriven:
		s.takeOver(m)
	case wasDriven && !isDriven:
		s.giveUp(m, as, wasGranted.Peer == self)
	}
	if as.granted.Peer == self && wasGranted.Peer != self {
		m.track, m.trackedFrom = sampling.Track{}, self
	}
	p := as.portable
	if p == nil {
		return
	}
	hasStayedHere := wasDriven && m.driven
	hasReturned := as.granted.Turn != wasGranted.Turn && !hasStayedHere
	hasRecordMoved := p.State().Place != m.recorded.Place
	followsRecord := m.isAsRecorded && hasRecordMoved
	isRecordRight := p.State().Authority.IsZero() && (hasReturned || m.isRecordNews || followsRecord)
	isSampleOutdated := !wasDriven && s.isOutdated(m, p)
	if as.assumed == as.granted && (isRecordRight || isSampleOutdated) {
		s.adoptRecord(m, p)
	} else if hasRecordMoved {
		m.isAsRecorded = false
	}
	m.recorded, m.isRecordNews = p.State(), false
}

// isOutdated reports whether a portable's record knows better than its last sample.
func (s *Sync) isOutdated(m *mover, p *state.Portable) bool {
	record, age := p.State(), s.st.Now.Local-m.heardAt
	isCarried := m.Parent == sampling.Avatar && m.trackedFrom == p.Holder
	isAtRecordedPlace := m.isAsRecorded && record.Place == m.recorded.Place
	if isCarried || age < sampleLife || isAtRecordedPlace {
		return false
	}
	// A far one that is sampled slowly is better extrapolated than put at a checkpoint.
	isNews := record.Place != m.recorded.Place && (m.Vel == motion.Vec{} || record.Hop != m.recorded.Hop)
	return isNews || age > sampleTimeout+m.heardPace.EntityInterval(m.ceiling)
}

// readdress has every viewer sent a fresh sample, since those under the last address may no longer count.
func (s *Sync) readdress(m *mover, to address) {
	if to == m.address {
		return
	}
	m.address, m.ceiling = to, s.ceiling(to.zone)
	m.blend.Settle(s.st.Now.Local)
	if m.driven {
		s.forgetViews(m)
		s.announce(m)
	}
}

func (s *Sync) announce(m *mover) {
	s.sharedAt = 0
	s.makeUrgent(m)
	s.Alarm.WakeBy(s.st.Now.Local+coalesce, "motionsync: hand-over")
}

func (s *Sync) takeOver(m *mover) {
	now := s.st.Now.Local
	// Otherwise its source is the better guess.
	if isOnScreen := m.isPlaced && !m.isHandOver && now-s.drawnAt < stoppedAfter; isOnScreen {
		m.State, m.Parent, m.at = m.unblended.State, m.unblended.Parent, now
		m.public.Latest = m.public.Shown.State
	}
	if m.Parent == sampling.Avatar {
		m.State, m.Parent = m.public.Latest, ""
		m.Vel = motion.Vec{} // that was its carrier's
	}
	m.driven, m.isMovedHere, m.isHandOver = true, false, true
	s.driving++
	s.publish(m)
	s.announce(m)
}

// giveUp leaves an entity where it is until its next mover is heard. After a claim that has failed, it goes back.
func (s *Sync) giveUp(m *mover, as standing, wasGranted bool) {
	if m.Parent == sampling.Avatar {
		s.publish(m)
		m.State, m.Parent = m.public.Latest, ""
	}
	m.Vel, m.isHandOver = motion.Vec{}, true
	s.stopDriving(m)
	if latest, isTracked := m.track.Latest(); isTracked {
		m.Subject = latest
	} else if !wasGranted && as.portable != nil {
		s.adoptRecord(m, as.portable)
	}
	s.publish(m)
}

func (s *Sync) stopDriving(m *mover) {
	if m.driven {
		m.driven = false
		s.driving--
		s.sharedAt = 0
		s.forgetViews(m)
	}
}

func (s *Sync) forgetViews(m *mover) {
	for _, f := range s.flows.Values() {
		f.forget(m)
	}
}

// adoptRecord puts a portable where its record has it.
func (s *Sync) adoptRecord(m *mover, p *state.Portable) {
	place := s.st.PlaceOf(p)
	m.State, m.Parent, m.public.Latest = place.State, "", place.State
	if place.Parent != "" {
		m.State, m.Parent = place.Offset, place.Parent
	}
	m.recorded, m.isAsRecorded = p.State(), true
	m.track, m.isHandOver, m.isMovedHere = sampling.Track{}, true, false
	s.publish(m)
}

// noteRecordNews is for an entity whose record doesn't follow on from the last.
func (s *Sync) noteRecordNews(id string) {
	if m := s.movers.Get(id); m != nil {
		m.isRecordNews = true
	}
}
