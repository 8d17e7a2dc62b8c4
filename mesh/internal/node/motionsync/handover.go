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
	// place is a portable's by its record. isRecordNews says that the record has come from a save, or has replaced another history.
	place        portable.Place
	isRecordNews bool
	// isMovedHere says that this node's game has moved it since it took over.
	isMovedHere bool
}

// sampleLife is how long a sample at rest counts for more than a place that is written later.
const sampleLife = time.Second

// follow brings a mover up to date with its standing.
func (s *Sync) follow(m *mover, as standing) {
	self := s.st.Self.ID
	wasDriven, wasGranted := m.driven, m.granted
	m.granted = as.granted
	s.readdress(m, as.address)
	switch isDriven := as.assumed.Peer == self; {
	case isDriven && !wasDriven:
		s.takeOver(m)
	case wasDriven && !isDriven:
		s.giveUp(m, as, wasGranted.Peer == self)
	}
	if as.granted.Peer == self && wasGranted.Peer != self {
		m.track, m.trackedFrom = sampling.Track{}, self
	}
	if p := as.portable; p != nil {
		hasReturned := as.granted.Turn != wasGranted.Turn && !(wasDriven && m.driven)
		if p.State().Authority.IsZero() && as.assumed == as.granted && (hasReturned || m.isRecordNews || s.isOutdatedBy(m, p)) {
			s.adoptRecord(m, p)
		}
		m.place, m.isRecordNews = p.State().Place, false
	}
}

// isOutdatedBy reports whether a place has been written that no sample has told of.
func (s *Sync) isOutdatedBy(m *mover, p *state.Portable) bool {
	return !m.driven && p.State().Place != m.place && m.Vel == motion.Vec{} && s.st.Now.Local > m.at+sampleLife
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
	m.place = p.State().Place
	m.track, m.isHandOver, m.isMovedHere = sampling.Track{}, true, false
	s.publish(m)
}

// noteRecordNews is for an entity whose record doesn't follow on from the last.
func (s *Sync) noteRecordNews(id string) {
	if m := s.movers.Get(id); m != nil {
		m.isRecordNews = true
	}
}
