package motionsync

import (
	"errors"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// This file is the samples that go on the reliable channel: an entity's first for a newcomer, and its last.

// maxEnding is how long an entity that has been despawned may still be shown.
const maxEnding = 500 * time.Millisecond

// ending is the last moments of an entity that has been despawned while it was shown in the past.
type ending struct {
	// endsAt is when that happened, on its sender's clock, and noticedAt when this node heard of it.
	endsAt, noticedAt  time.Duration
	hasFinal, hasEnded bool
}

// tellNewcomer gives a peer that is syncing a zone the places of its entities, ahead of the word that it is synced.
// The host does, and the heir in case the host is out of reach. With no host, each member does.
func (s *Sync) tellNewcomer(to *state.Peer, z *state.Zone) {
	self, theirs := s.st.Self.ID, to.In(z.Index)
	isNewcomer := theirs == nil || !theirs.Firm && theirs.Seniority == 0
	isTeller := z.Host == self || z.Heir == self || z.Host.IsZero()
	if !isNewcomer || !isTeller || !to.Capabilities.Has(wire.Rides) {
		return
	}
	var frames []byte
	for _, m := range s.movers.Values() {
		if m.zone != z.Index || m.noticedAt != 0 {
			continue
		}
		subject := m.current(s.st.Now.Local)
		if subject.Parent == sampling.Avatar {
			subject.State, subject.Parent = m.public.Latest, ""
		}
		frames = s.appendEntitySample(frames, m.address, &subject, 0)
	}
	if len(frames) > 0 {
		s.st.Send(to.ID, &wire.Places{Zone: z.Index, Frames: string(frames)})
	}
}

// appendEntitySample dates the sample some time from now.
func (s *Sync) appendEntitySample(frames []byte, at address, subject *sampling.Subject, after time.Duration) []byte {
	sample := sampleOf(subject, at, s.st.Now.Room+after)
	sample.Entity = true
	frames, err := appendSample(frames, at.key, &sample)
	if err != nil {
		s.st.Drop(stats.InvalidMotion)
	}
	return frames
}

func (s *Sync) receivePlaces(from *state.Peer, m *wire.Places) {
	z := s.st.Zones.Get(m.Zone)
	if z == nil {
		return
	}
	isNeededForSync := !z.Synced && s.st.Trusts(z, from.Info)
	if !m.IsFinal && !isNeededForSync {
		return
	}
	var ahead prefix
	for frames := []byte(m.Frames); len(frames) > 0; {
		var err error
		frames, err = s.frame.Next(frames, s.st.Now.Room)
		switch {
		case errors.Is(err, wire.ErrUnknown):
		case err != nil:
			s.st.Drop(wire.Rejection(err))
			return
		case s.frame.Kind != wire.FrameSample:
			ahead.take(&s.frame)
		case m.IsFinal:
			s.takeFinal(ahead.sample(&s.frame, from, s.st.Now.Local))
		default:
			s.takeFirst(ahead.sample(&s.frame, from, s.st.Now.Local), z.Index)
		}
	}
}

func (s *Sync) takeFirst(r received, in zone.Index) {
	id, as, exists := s.subjectOf(&r)
	if !exists || as.zone != in || r.Parent == sampling.Avatar {
		return
	}
	m := s.moverFor(id, as)
	if m == nil || m.driven {
		return
	}
	if r.Parent == "" {
		m.public.Latest = r.State // in case it is tracked on a carrier who isn't in sight
	}
	if _, isTracked := m.track.Latest(); !isTracked {
		m.State, m.Parent, m.at = r.State, r.Parent, r.at
		m.isRecordNews, m.isAsRecorded, m.heardAt = false, false, r.at
		s.publish(m)
	}
}

// end is for a mover whose entity has been despawned, or has gone out of sight.
func (s *Sync) end(m *mover) {
	now := s.st.Now.Local
	isDespawned := s.st.Zones.Get(m.zone) != nil && (m.key == 0 || m.endsAt != 0 || s.st.Portables.Get(m.public.ID) != nil)
	_, isTracked := m.track.Latest()
	switch {
	case m.noticedAt != 0:
		if now > m.noticedAt+2*maxEnding {
			s.remove(m) // the game isn't drawing
		}
	case isDespawned && m.driven:
		s.sendFinal(m)
		s.remove(m)
	case isDespawned && isTracked && (m.Vel != motion.Vec{} || m.public.Shown.Time < m.track.LatestTime()):
		m.noticedAt, m.public.IsEnding = now, true
		if m.endsAt == 0 {
			m.endsAt = m.track.SentAt(now)
		}
	default:
		s.remove(m)
	}
}

// noteExpiry is for an entity whose end each peer reads off its own clock, before the last samples have come.
func (s *Sync) noteExpiry(id string) {
	if m := s.movers.Get(id); m != nil && !m.hasFinal {
		m.endsAt = s.st.Now.Room
		s.st.ReviewNow()
	}
}

func (s *Sync) sendFinal(m *mover) {
	if s.st.Now.Local > m.at+maxEnding {
		return // it has long been shown where it is
	}
	last := m.Subject
	last.Vel = motion.Vec{}
	for _, f := range s.flows.Values() {
		if f.viewOf[m] == nil || !f.Capabilities.Has(wire.Rides) {
			continue
		}
		subject := s.subjectFor(f, last)
		// It must be later than a sample of this very frame.
		frames := s.appendEntitySample(nil, m.address, &subject, time.Millisecond)
		s.st.Send(f.ID, &wire.Places{Zone: m.zone, IsFinal: true, Frames: string(frames)})
	}
}

func (s *Sync) takeFinal(r received) {
	for _, m := range s.movers.Values() {
		hasItsTag := m.zone == zone.Index(r.Zone) && m.tag == r.Tag
		isItsSubject := m.key == r.key && (r.key != 0 || hasItsTag)
		if isItsSubject && m.trackedFrom == r.from.ID && !m.driven {
			s.track(m, &r)
			m.endsAt, m.hasFinal = r.Time, true
		}
	}
}

// reviewEnding ends a mover once it has been drawn for long enough.
func (s *Sync) reviewEnding(m *mover) {
	if !m.public.IsEnding || m.public.Shown.Time < m.endsAt && s.drawnAt < m.noticedAt+maxEnding {
		return
	}
	m.hasEnded, m.public.IsEnding = true, false
	if m.hasFinal {
		m.public.Shown.Pos = m.public.Latest.Pos
	}
}
