package directory

import (
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Attendee is who has a seat.
type Attendee struct {
	Member
	// Born, Level and AdmittedAt are as in its ticket.
	Born       uint64
	Level      uint32
	AdmittedAt int64
	// HearsLobby says that it has asked for notices and the leadership.
	HearsLobby bool
}

// announced is what a room's seats on this instance have been told of its lobby.
type announced struct {
	status *Status
	// signed holds the status's notices by player, from when each is first sent.
	signed     map[string]*signaling.Message
	leadership signaling.Leadership // with the roster
}

// Followup is what an instance has left to do for a room that it has announced.
type Followup struct {
	// RecheckAt, unless zero, is the Unix time at which to announce again.
	RecheckAt time.Duration
	// Volunteer, unless nil, has a seat here and the best claim to lead, and is to be enlisted.
	// That happens only in a room with more peers than members.
	Volunteer *Member
}

// Brief tells a seat that has just been welcomed how its room stands, and announces that to the rest.
func (d *Directory) Brief(s Seat, status *Status, now time.Duration) Followup {
	r, o := d.occupant(s)
	hears := o.HearsLobby
	o.HearsLobby = false
	followup := d.Announce(s.Key, status, now)
	o.HearsLobby = hears
	if r.seats[s.Peer] != o || d.evictIfDue(r, o, now) {
		return followup
	}
	for _, n := range r.announced.status.Notices {
		d.sendNotice(r, o, n)
	}
	d.sendLeadership(r, o)
	return followup
}

// Announce tells a room's seats here what has changed in its status, and ends those that no longer
// belong. Statuses may come out of order. Nil stands for the last, since time alone changes who leads.
func (d *Directory) Announce(k Key, status *Status, now time.Duration) Followup {
	r := d.rooms[k]
	if r == nil {
		return Followup{}
	}
	before := r.announced.status
	isVoid := status == nil || status.Born == 0
	if isVoid || before != nil && status.Version < before.Version {
		status = before
	}
	if status == nil {
		return Followup{}
	}
	r.announced.status = status
	if before == nil || before.Born != status.Born {
		r.announced = announced{status: status}
		d.announceNotices(r, nil, now)
	} else if before.Notices.Digest() != status.Notices.Digest() || before.Level.Number != status.Level.Number {
		d.announceNotices(r, before.Notices, now)
	}
	d.announceLeadership(r, now)
	followup := Followup{RecheckAt: status.nextChange(now)}
	if isRepeat := !isVoid && before != nil && before.Version == status.Version && len(before.Members) == len(status.Members); !isRepeat {
		followup.Volunteer = r.volunteer(now)
	}
	return followup
}

// Knows reports whether a room's seats here have been told of a notice, or of a later one.
func (d *Directory) Knows(k Key, n lobby.Notice) bool {
	r := d.rooms[k]
	return r != nil && r.announced.status != nil && r.announced.status.Notices.About(n.Player).At >= n.At
}

func (r *room) occupants() []*occupant {
	return slices.SortedFunc(maps.Values(r.seats), func(a, b *occupant) int { return a.Peer.Compare(b.Peer) })
}

func (d *Directory) announceNotices(r *room, before lobby.Board, now time.Duration) {
	status := r.announced.status
	r.announced.signed = nil
	news := slices.DeleteFunc(slices.Clone(status.Notices), func(n lobby.Notice) bool { return before.About(n.Player).At == n.At })
	occupants := r.occupants()
	// The notices go first, so that nobody takes a removal for a crash.
	for _, o := range occupants {
		for _, n := range news {
			d.sendNotice(r, o, n)
		}
	}
	for _, o := range occupants {
		d.evictIfDue(r, o, now)
	}
}

func (d *Directory) sendNotice(r *room, o *occupant, n lobby.Notice) {
	a := &r.announced
	if !o.HearsLobby || o.Born != a.status.Born {
		return
	}
	if a.signed == nil {
		a.signed = map[string]*signaling.Message{}
	}
	if a.signed[n.Player] == nil {
		a.signed[n.Player] = &signaling.Message{Notice: n.Sign(d.issuer, lobby.Room{Game: o.Game, Name: a.status.Name, Born: a.status.Born})}
	}
	d.send(o.Seat, a.signed[n.Player])
}

// evictIfDue ends a seat that has been removed, or whose room has given way to another or gone to another level, and reports whether it did.
func (d *Directory) evictIfDue(r *room, o *occupant, now time.Duration) bool {
	status := r.announced.status
	notice, isExcluded := status.Notices.Excluding(o.Info(), o.AdmittedAt)
	var refusal *signaling.Refusal
	switch {
	case o.Born != status.Born:
		refusal = signaling.Refuse(signaling.Replaced, "the room that had this name before the signaler's restart is back")
	case isExcluded:
		refusal = refusalFor(notice)
	case o.Level < status.Level.Number:
		refusal = signaling.MovedTo(status.Level)
	default:
		return false
	}
	d.send(o.Seat, &signaling.Message{Refusal: refusal})
	if refusal.Code == signaling.Replaced {
		d.Lose(o.Seat, now) // it will be back, with what it holds
	} else {
		d.Leave(o.Seat)
	}
	return true
}

// announceLeadership says nothing while nobody leads, so peers go on showing the last leader.
func (d *Directory) announceLeadership(r *room, now time.Duration) {
	status, before := r.announced.status, r.announced.leadership
	leader, isLed := status.leader(now)
	if !isLed {
		return
	}
	leadership := signaling.Leadership{Leader: leader.Person}
	for _, m := range status.Members {
		if m.Peer != leader.Peer && m.isPresent(now) {
			leadership.Roster = append(leadership.Roster, m.Person)
		}
	}
	r.announced.leadership = leadership
	switch {
	case leadership.Leader != before.Leader:
		for _, o := range r.occupants() {
			d.sendLeadership(r, o)
		}
	case !slices.Equal(leadership.Roster, before.Roster) && r.seats[leader.Peer] != nil:
		d.sendLeadership(r, r.seats[leader.Peer])
	}
}

func (d *Directory) sendLeadership(r *room, o *occupant) {
	leadership := r.announced.leadership
	if !o.HearsLobby || leadership.Leader.Peer.IsZero() {
		return
	}
	if leadership.Leader.Peer != o.Peer {
		leadership.Roster = nil
	}
	d.send(o.Seat, &signaling.Message{Leadership: &leadership})
}

// WatchedLeader returns the leader's seat, if that is here and someone could take over from it.
func (d *Directory) WatchedLeader(k Key) (Seat, bool) {
	r := d.rooms[k]
	if r == nil || len(r.announced.leadership.Roster) == 0 {
		return Seat{}, false
	}
	return d.Find(k, r.announced.leadership.Leader.Peer)
}

// volunteer returns the seat here that should lead, and isn't a member.
func (r *room) volunteer(now time.Duration) *Member {
	status := r.announced.status
	if now < status.undecidedUntil() {
		return nil
	}
	isMember := make(map[peer.ID]bool, len(status.Members))
	for _, m := range status.Members {
		isMember[m.Peer] = true
	}
	var volunteer *Member
	best, isLed := status.leader(now)
	for id, o := range r.seats {
		if !isMember[id] && (!isLed || status.compare(o.Member, best) < 0) {
			best, isLed = o.Member, true
			volunteer = new(o.Member)
		}
	}
	return volunteer
}
