package sim

import (
	"time"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
)

// Query answers one at once.
func (s *Sim) Query(q *signaling.Query) (page *signaling.Page, err error) {
	if s.directory == nil {
		return nil, errDown
	}
	now := s.signalerTime()
	if q.Room == "" {
		return directory.Paginate(q, s.rooms.Public(directory.FilterOf(q), now)), nil
	}
	var refusal *signaling.Refusal
	key := directory.Key{Game: q.Game, Room: signaling.NormalRoom(q.Room)}
	s.rooms.Update(key, now, func(r *directory.Room) { page, refusal = r.LookUp(key, q) })
	if refusal != nil {
		return nil, session.Refused(refusal)
	}
	return page, nil
}

// handle acts on a message that has reached the signaler. An error means that it breaks the protocol.
func (k *socket) handle(m *signaling.Message) error {
	s := k.peer.sim
	switch {
	case m.Order != nil:
		outcome := &signaling.Outcome{Number: m.Order.Number}
		s.updateRoom(k.seat.Key, func(r *directory.Room) bool {
			outcome.Refusal = r.Obey(k.seat, m.Order, s.signalerTime())
			return outcome.Refusal == nil
		})
		s.send(k.seat, &signaling.Message{Outcome: outcome})
		return nil
	case m.Notice != nil:
		notice, invalid := m.Notice.Verify(s.issuer.Keys(), k.room)
		s.updateRoom(k.seat.Key, func(r *directory.Room) bool {
			return invalid == nil && r.First == k.room.Born && r.Post(notice, s.signalerTime())
		})
		return nil
	case m.Register != nil && len(k.siblings) > 0 && len(s.directory.InTheWay(k.seat, m.Register, nil)) > 0 && k.probeSiblings():
		s.After(directory.ProbeLimit, func() { k.toSignaler(func() { _ = k.handle(m) }) }) // its seat may have gone by then
		return nil
	}
	return s.directory.Handle(k.seat, m, s.signalerTime())
}

// updateRoom announces a change, if that reports that it has made one.
func (s *Sim) updateRoom(key directory.Key, change func(*directory.Room) bool) {
	var status *directory.Status
	s.rooms.Update(key, s.signalerTime(), func(r *directory.Room) {
		if change(r) {
			status = r.Status()
		}
	})
	if status != nil {
		s.followUp(key, s.directory.Announce(key, status, s.signalerTime()))
	}
}

// later runs f after a while, unless the signaler has been stopped by then.
func (s *Sim) later(wait time.Duration, f func()) {
	running := s.directory
	s.After(wait, func() {
		if s.directory == running {
			f()
		}
	})
}

func (s *Sim) followUp(key directory.Key, f directory.Followup) {
	if f.RecheckAt != 0 && f.RecheckAt != s.rechecks[key] {
		s.rechecks[key] = f.RecheckAt
		s.later(f.RecheckAt-s.signalerTime(), func() {
			if s.rechecks[key] == f.RecheckAt {
				delete(s.rechecks, key)
				s.followUp(key, s.directory.Announce(key, nil, s.signalerTime()))
			}
		})
	}
	if f.Volunteer != nil {
		s.updateRoom(key, func(r *directory.Room) bool { return r.Volunteer(*f.Volunteer, s.signalerTime()) })
	}
	if seat, isWatched := s.directory.WatchedLeader(key); isWatched && !s.sockets[seat].isPinged {
		s.sockets[seat].isPinged = true
		s.later(0, s.sockets[seat].pingLeader)
	}
}

// pingLeader looks for an answer until there is one, or the connection has ended.
func (k *socket) pingLeader() {
	const poll = 250 * time.Millisecond
	s := k.peer.sim
	sentAt := s.now
	var await func()
	await = func() {
		isAnswered := k.wouldAnswer()
		if s.now-sentAt >= directory.LeaderTimeout {
			s.updateRoom(k.seat.Key, func(r *directory.Room) bool { return r.SetAway(k.seat, !isAnswered, s.signalerTime()) })
		}
		if !isAnswered && s.sockets[k.seat] == k {
			s.later(poll, await)
			return
		}
		s.later(directory.LeaderPing, func() {
			k.isPinged = false
			s.followUp(k.seat.Key, directory.Followup{})
		})
	}
	await()
}
